// The passes, in order. Each takes all the nests before the next starts, since one nest's reads
// decide what an earlier one must bring back.
#include "codegen/nest/passes.h"

#include "codegen/nest/analysis.h"
#include "codegen/nest/columns/columns.h"
#include "codegen/nest/fusion/pass.h"
#include "codegen/nest/spread/inner_loops.h"
#include "codegen/nest/spread/spreading.h"
#include "frontend/ast/linkage.h"
#include "frontend/support/work/timing.h"

#include <string.h>

typedef void NestPass(Work *work, Nest *nest);

// One of `build`, `on_region` and `on_nest` is its work. With -fdisable-pass, `instead` makes the
// safe assumption in its place; a pass that has none cannot be switched off.
typedef struct Pass {
    const char *name;
    NestPass *on_nest, *instead;
    void (*build)(Work *work);
    void (*on_region)(Work *work, Region *region);
} Pass;

static void nothing(Work *work, Nest *nest) {
    (void)work;
    (void)nest;
}

static const Pass passes[] = {
    {"directives", .build = build_directives},
    {"arrays", .build = build_array_statements},
    {"data", .on_nest = find_data},
    {"carries", find_carried_values, .instead = assume_carried_values},
    {"last-values", find_last_values, .instead = keep_last_values},
    {"inner-loops", share_inner_loops, .instead = nothing},
    {"roles", .on_region = list_region_data},
    {"accesses", find_accesses, .instead = nothing},
    {"interchange", interchange_loops, .instead = nothing},
    {"fuse", .build = fuse_nests, .instead = nothing},
    {"grid", map_to_grid, .instead = map_to_one_thread},
    {"products", tile_products, .instead = nothing},
    {"transposes", tile_transposes, .instead = nothing},
    {"recurrences", tile_columns, .instead = nothing},
    {"groups", group_iterations, .instead = nothing},
    {"planes", group_planes, .instead = nothing},
    {"vectors", choose_vectors, .instead = nothing},
    {"hold", hold_elements, .instead = nothing},
    {"sweeps", alternate_sweeps, .instead = nothing},
    {"outline", .on_nest = outline_nest},
};

// These are parts of `fuse`, or work on whole kernels, mostly on LLVM's IR. They ask pass_is_on.
static const char *const later_passes[] = {
    "recompute",  "work-arrays", "spread",    "batches",  "overlap", "polling",
    "updates",    "powers",      "divisions", "coarsen",  "columns", "windows",
    "components", "registers",   "unroll",    "pipeline", "unset",   "sincos",
};

const char *nest_check_pass_name(Arena *arena, const char *name, bool to_disable) {
    Buffer names = {.arena = arena};
    for (const Pass *pass = passes; pass < passes + COUNT_OF(passes); pass++) {
        if (to_disable && !pass->instead)
            continue;
        if (strcmp(pass->name, name) == 0)
            return NULL;
        buffer_format(&names, "%s%s", names.length ? ", " : "", pass->name);
    }
    for (int i = 0; to_disable && i < COUNT_OF(later_passes); i++) {
        if (strcmp(later_passes[i], name) == 0)
            return NULL;
        buffer_format(&names, ", %s", later_passes[i]);
    }
    return buffer_text(&names);
}

// A nest with errors still has its data found, which reports what no kernel could be given.
static void run_on_region(Work *work, const Pass *pass, Region *region) {
    NestPass *on_nest = pass_is_disabled(&work->checker.context->options, pass->name)
                            ? pass->instead
                            : pass->on_nest;
    if (pass->on_region)
        pass->on_region(work, region);
    VEC_EACH (nest, region->nests)
        if (on_nest && (!(*nest)->has_errors || on_nest == find_data))
            on_nest(work, *nest);
}

static void run_pass(Work *work, const Pass *pass) {
    if (pass->build)
        pass->build(work);
    VEC_EACH (region, work->regions)
        run_on_region(work, pass, *region);
}

void run_passes_before_fusion(Work *work, Region *region) {
    for (const Pass *pass = passes; pass->build != fuse_nests; pass++)
        run_on_region(work, pass, region);
}

static const Procedure *definition_of(void *state, Procedure *procedure) {
    Checker *checker = state;
    if (procedure->has_body && procedure->unit) {
        Checker inner = checker_in(checker, procedure->scope);
        check_procedure_body(&inner, procedure);
        return procedure;
    }
    if (procedure->cuda_intrinsic)
        return NULL;
    const char *name = linkage_procedure(checker->context, procedure);
    VEC_EACH (other, checker->program->device_procedures)
        if (!(*other)->is_kernel && (*other)->dummies.count == procedure->dummies.count &&
            strcmp(linkage_procedure(checker->context, *other), name) == 0)
            return *other;
    return NULL;
}

void nest_run_passes(Context *context, Program *program, Buffer *dump) {
    Work work = {.checker = {.context = context, .program = program, .scope = program->global}};
    work.effects = (Effects){context, definition_of, .state = &work.checker};
    work.liveness = (Liveness){&work.effects, .program = program};
    const char *dumped = context->options.dumped_pass ?: passes[COUNT_OF(passes) - 1].name;
    for (const Pass *pass = passes; pass < passes + COUNT_OF(passes); pass++) {
        timing_begin(context->options.timings, pass->name);
        run_pass(&work, pass);
        timing_end(context->options.timings);
        VEC_EACH (region, work.regions) {
            if (!context->error_count)
                verify_region(&work, *region, pass->name);
            if (dump && !context->error_count && strcmp(dumped, pass->name) == 0)
                dump_region(context, *region, dump);
        }
    }
}

static void run_on_kernels(Context *context, Program *program, const char *name,
                           void pass(Effects *, Program *)) {
    if (context->error_count || !pass_is_on(&context->options, name))
        return;
    Checker checker = {.context = context, .program = program, .scope = program->global};
    timing_begin(context->options.timings, name);
    pass(&(Effects){context, definition_of, .state = &checker}, program);
    timing_end(context->options.timings);
}

static void spread(Effects *effects, Program *program) {
    spread_kernels(effects, program);
}

void nest_reshape_kernels(Context *context, Program *program) {
    run_on_kernels(context, program, "spread", spread);
    run_on_kernels(context, program, "columns", columns_join);
}
