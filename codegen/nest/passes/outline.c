// Outlines a nest as a kernel, which has a dummy for each piece of the host's data and a copy of
// the body that names those. A host scalar is passed by value, so each thread has its own. One that
// the host needs back is also staged: the runtime copies it to where the kernel can reach it. A
// private array is a local of the kernel, unless it is small and its first value is read.
#include "codegen/nest/analysis.h"
#include "codegen/nest/passes/arrays.h"
#include "codegen/nest/tiles/tiling.h"
#include "frontend/ast/copy.h"
#include "frontend/ast/linkage.h"
#include "frontend/sema/rules/host_data.h"

typedef struct Outliner {
    const Nest *nest;
    const Analysis *analysis;
    LoopKernel *kernel;
    Checker checker; // in the kernel's scope
    TreeCopy copy;
    Map variables; // the nest's LoopVariable to the kernel's
    Map indices;   // the Group of a loop's index to the kernel's own
} Outliner;

// NULL gives NULL.
static LoopVariable *copy_of(const Outliner *outliner, const LoopVariable *variable) {
    return variable ? map_get(&outliner->variables, variable) : NULL;
}

static Symbol *add_local(Checker *checker, const char *name, Type type) {
    Scope *scope = checker->scope;
    Symbol *symbol = ARENA_NEW(ARENA_OF(checker), Symbol);
    type.polymorphic = false;
    *symbol = (Symbol){.kind = SYMBOL_VARIABLE,
                       .name = context_name(checker->context, name),
                       .location = scope->procedure->symbol->location,
                       .owner = scope,
                       .type = type,
                       .memory = MEMORY_THREAD};
    VEC_PUSH(ARENA_OF(checker), &scope->declared, symbol);
    return symbol;
}

static Symbol *add_dummy(Checker *checker, const char *name, Type type, AttributeSet attributes) {
    Symbol *dummy = add_local(checker, name, type);
    dummy->is_dummy = true;
    dummy->attributes = attributes;
    dummy->memory = attributes & ATTR_BIT(VALUE) ? MEMORY_THREAD : MEMORY_DEVICE;
    VEC_PUSH(ARENA_OF(checker), &checker->scope->procedure->dummies, dummy);
    return dummy;
}

// ---- What the runtime supplies ----

// That of DO CONCURRENT is the kernel's own already.
static Symbol *declare_mapped_index(Outliner *outliner, const NestLoop *loop) {
    Checker *checker = &outliner->checker;
    Expr *variable = loop->control.variable;
    if (is_of_device_code(variable->symbol))
        return copy_symbol(&outliner->copy, variable->symbol);
    Symbol *index = scope_declare(checker->context, checker->scope, SYMBOL_VARIABLE, loop->name,
                                  variable->span.location);
    index->type = variable->type;
    index->memory = MEMORY_THREAD;
    VEC_EACH (group, outliner->analysis->groups)
        if (expr_same(group->datum.key, flow_resolve(ARENA_OF(checker), variable)))
            map_put(ARENA_OF(checker), &outliner->indices, group, index);
    return index;
}

static void add_runtime_dummies(Checker *checker, LoopKernel *kernel) {
    Type wide = type_of(TYPE_INTEGER, 8);
    VEC_EACH (loop, kernel->loops) {
        loop->first = add_dummy(checker, "first", wide, ATTR_BIT(VALUE));
        loop->count = add_dummy(checker, "count", wide, ATTR_BIT(VALUE));
        loop->step = add_dummy(checker, "step", wide, ATTR_BIT(VALUE));
    }
    kernel->scratch = add_dummy(checker, "scratch", wide, ATTR_BIT(VOLATILE));
    if (kernel->nest->can_run_in_order || kernel->nest->order != LOOP_PARALLEL)
        kernel->pass = add_dummy(checker, "pass", wide, ATTR_BIT(VALUE));
    if (kernel->nest->schedules[ON_GPU].group > 1)
        kernel->group_axis = add_dummy(checker, "axis", type_of(TYPE_INTEGER, 4), ATTR_BIT(VALUE));
    if (kernel->nest->schedules[ON_GPU].alternates)
        kernel->is_backward = add_dummy(checker, "backward", wide, ATTR_BIT(VALUE));
}

// ---- What the host passes ----

static Name name_of(const Expr *expr) {
    while (expr_base(expr) && !expr_whole_symbol(expr))
        expr = expr_base(expr);
    return expr_whole_symbol(expr) ? expr_whole_symbol(expr)->name : "inquiry";
}

static bool is_certain(const Analysis *analysis, const Step *step) {
    return is_unconditional(analysis, step) && !step->is_by_callee;
}

// Of arrays, it matters only for a pointer that may be host memory.
static bool is_always_used(const Analysis *analysis, const Group *group) {
    const Symbol *array = group->source->kind == EXPR_VARIABLE ? group->source->symbol : NULL;
    if (group->source->rank && !(array && array->may_be_managed && SYMBOL_HAS(array, POINTER)))
        return false;
    VEC_EACH (step, group->datum.steps)
        if (is_certain(analysis, *step))
            return true;
    return false;
}

static Symbol *add_capture(Outliner *outliner, const Group *group, Type type,
                           AttributeSet attributes) {
    Checker *checker = &outliner->checker;
    Symbol *dummy = add_dummy(checker, name_of(group->source), type, attributes);
    dummy->location = group->source->span.location;
    Capture capture = {
        .dummy = dummy, .source = group->source, .text = group->text, .provisos = group->provisos};
    capture.is_always_used = is_always_used(outliner->analysis, group);
    VEC_PUSH(ARENA_OF(checker), &outliner->kernel->captures, capture);
    return dummy;
}

static Expr *capture_bound(Outliner *outliner, const Group *group, CapturePart part,
                           int dimension) {
    Symbol *dummy = add_capture(outliner, group, type_of(TYPE_INTEGER, 8), ATTR_BIT(VALUE));
    VEC_LAST(outliner->kernel->captures).part = part;
    VEC_LAST(outliner->kernel->captures).dimension = dimension;
    return variable_expr(&outliner->checker, dummy, group->source->span);
}

// With `is_explicit` it has all its bounds, whatever kind of array it is.
static Shape capture_shape(Outliner *outliner, const Group *group, bool is_explicit) {
    const Symbol *array = expr_whole_symbol(group->source);
    Checker *checker = &outliner->checker;
    Shape shape = array->shape;
    shape.kind = is_explicit ? SHAPE_EXPLICIT : shape.kind;
    shape.bounds = ARENA_ARRAY(ARENA_OF(checker), Bounds, shape.rank);
    for (int d = 0; d < shape.rank && shape.kind != SHAPE_DEFERRED; d++) {
        int64_t lower;
        Expr *upper = array->shape.kind == SHAPE_DEFERRED ? NULL : array->shape.bounds[d].upper;
        bool has_lower = symbol_lower_bound(array, d, &lower);
        shape.bounds[d].lower = has_lower
                                    ? check_integer_constant(checker, lower, 8, group->source->span)
                                    : capture_bound(outliner, group, CAPTURE_LOWER_BOUND, d);
        shape.bounds[d].upper = (upper ? upper->value && has_lower : !is_explicit)
                                    ? upper
                                    : capture_bound(outliner, group, CAPTURE_UPPER_BOUND, d);
    }
    return shape;
}

// Its scope does not list it, since the emitter gives it memory only in the passes that need any.
static Symbol *add_own_array(Outliner *outliner, const Group *group) {
    Checker *checker = &outliner->checker;
    Shape shape = capture_shape(outliner, group, true);
    Symbol *own = add_local(checker, name_of(group->source), group->source->type);
    own->shape = shape;
    own->attributes = may_have_alias(group->source) ? ATTR_BIT(TARGET) : 0;
    own->location = group->source->span.location;
    checker->scope->declared.count--;
    return own;
}

static bool is_passed_by_value(const Outliner *outliner, const Group *group) {
    const LoopVariable *variable = group->datum.variable;
    if (variable && variable->combiner)
        return false;
    return !group->source->rank ||
           (array_goes_by_value(group->source) &&
            (!variable || !variable->is_changed || variable->reads_first_value ||
             outliner->nest->order == LOOP_IN_ORDER));
}

static Symbol *capture_value(Outliner *outliner, const Group *group) {
    LoopVariable *variable = copy_of(outliner, group->datum.variable);
    Type type = group->source->type;
    const Symbol *root = expr_root_symbol(group->source);
    // A BLOCK's pointer may lead to the thread's copy.
    AttributeSet attributes = root && may_have_alias(group->source) ? ATTR_BIT(TARGET) : 0;
    Symbol *own;
    if (is_passed_by_value(outliner, group)) {
        own = add_capture(outliner, group, type,
                          ATTR_BIT(VALUE) | (variable ? attributes : 0) |
                              (group_may_be_absent(group) ? ATTR_BIT(OPTIONAL) : 0));
        if (group->source->rank)
            own->shape = capture_shape(outliner, group, true);
    } else {
        own = group->source->rank ? add_own_array(outliner, group)
                                  : add_local(&outliner->checker, name_of(group->source), type);
    }
    if (variable && variable->home && group->source->rank) {
        variable->home->symbol->shape = own->shape;
        variable->home =
            variable_expr(&outliner->checker, variable->home->symbol, group->source->span);
    }
    if (variable)
        variable->own = own;
    return own;
}

// Whether it holds data in device memory of which each thread has its own.
static bool is_home(const Analysis *analysis, const Group *group) {
    VEC_EACH (datum, analysis->device_data)
        VEC_EACH (mention, group->mentions)
            if (datum->variable &&
                ((*mention)->expr == datum->steps.items[0]->expr || datum->key == group->datum.key))
                return true;
    return false;
}

static Symbol *capture_data(Outliner *outliner, const Group *group) {
    Checker *checker = &outliner->checker;
    Expr *source = group->source;
    const Symbol *whole = expr_whole_symbol(source);
    // A kernel reaches these by itself, as the procedures that it calls do.
    if (source->kind == EXPR_VARIABLE && !is_home(outliner->analysis, group) &&
        (linkage_has_record(whole) || linkage_has_locator(whole)))
        return NULL;
    if (source->type.polymorphic || source->rank == RANK_UNKNOWN) {
        diag_unsupported(checker->context, source->span.location,
                         "%s, which is %s, in a loop kernel", describe_expr(checker, source),
                         source->type.polymorphic ? "polymorphic" : "of assumed rank");
        return NULL;
    }
    if (role_of(group) != DATUM_IN_PLACE)
        return capture_value(outliner, group);
    AttributeSet kept = ATTR_BIT(OPTIONAL) | ATTR_BIT(VOLATILE) | ATTR_BIT(TEXTURE);
    kept |= whole->selector ? 0 : ATTR_BIT(ALLOCATABLE) | ATTR_BIT(POINTER);
    Shape shape = capture_shape(outliner, group, false);
    if (whole->selector && shape.kind == SHAPE_DEFERRED)
        shape.kind = SHAPE_ASSUMED_SHAPE;
    Symbol *stand_in = add_capture(outliner, group, source->type, whole->attributes & kept);
    stand_in->shape = shape;
    stand_in->stands_for = source;
    return stand_in;
}

// ---- Staged variables ----

// In the order of the arguments.
typedef enum Staging { STAGED_RESULT, STAGED_CHANGED_ALIAS, STAGED_READ_ALIAS, NOT_STAGED } Staging;

static Staging staging_of(const Outliner *outliner, const Group *group) {
    const LoopVariable *variable = group->datum.variable;
    if (!variable)
        return NOT_STAGED;
    bool is_local_array = group->source->rank && !is_passed_by_value(outliner, group);
    if (variable->combiner || variable->last_value ||
        (is_local_array && (variable->reads_first_value || outliner->nest->order == LOOP_IN_ORDER)))
        return STAGED_RESULT;
    if (variable->may_be_aliased)
        return variable->is_changed ? STAGED_CHANGED_ALIAS : STAGED_READ_ALIAS;
    return NOT_STAGED;
}

static int stage(Outliner *outliner, Staging staging) {
    int count = 0;
    VEC_EACH (group, outliner->analysis->groups) {
        LoopVariable *variable = copy_of(outliner, group->datum.variable);
        if (staging_of(outliner, group) != staging)
            continue;
        Symbol *copy = add_capture(outliner, group, group->source->type,
                                   ATTR_BIT(TARGET) | ATTR_BIT(OPTIONAL));
        variable->home = variable_expr(&outliner->checker, copy, group->source->span);
        outliner->kernel->reduces_on_host |= variable->combiner != COMBINE_NONE;
        count++;
    }
    return count;
}

static void add_staged_sizes(Outliner *outliner) {
    for (Staging staging = 0; staging < NOT_STAGED; staging++)
        VEC_EACH (group, outliner->analysis->groups)
            if (group->source->rank && staging_of(outliner, group) == staging)
                capture_bound(outliner, group, CAPTURE_BYTES, 0);
}

// If the only results are scalar reductions on the host, their first values go by value. That saves
// a read across the bus, and leaves the staged copies free to show when the totals have arrived.
static void pass_first_values(Outliner *outliner) {
    LoopKernel *kernel = outliner->kernel;
    if (!kernel->host_results || kernel->pass || outliner->nest->sets_totals ||
        !pass_is_on(&outliner->checker.context->options, "polling"))
        return;
    VEC_EACH (datum, outliner->analysis->device_data)
        if (datum->variable)
            return;
    VEC_EACH (group, outliner->analysis->groups)
        if (staging_of(outliner, group) == STAGED_RESULT &&
            (group->source->rank || !group->datum.variable->combiner))
            return;
    VEC_EACH (group, outliner->analysis->groups)
        if (staging_of(outliner, group) == STAGED_RESULT)
            copy_of(outliner, group->datum.variable)->first_value = add_capture(
                outliner, group, group->source->type, ATTR_BIT(VALUE) | ATTR_BIT(OPTIONAL));
    kernel->ends_with_results = true;
}

// ---- The copy of the nest ----

static bool is_stored(const Group *group) {
    bool is = false;
    VEC_EACH (step, group->datum.steps)
        is |= step_writes(*step);
    return is && role_of(group) == DATUM_IN_PLACE;
}

static void capture_groups(Outliner *outliner) {
    VEC_EACH (group, outliner->analysis->groups) {
        Symbol *stand_in = map_get(&outliner->indices, group) ?: capture_data(outliner, group);
        if (is_stored(group))
            VEC_PUSH(ARENA_OF(&outliner->checker), &outliner->kernel->stored,
                     stand_in ?: expr_root_symbol(group->source));
        VEC_EACH (mention, group->mentions)
            if (stand_in)
                copy_replace(&outliner->copy, (*mention)->part, stand_in);
        VEC_EACH (carry, group->datum.carries)
            copy_of(outliner, group->datum.variable)->is_stale |= carry->read->is_stale;
    }
}

// Once the designator names the kernel's dummies, it says where the variable is.
static void take_from_device_memory(Outliner *outliner, const Datum *datum) {
    LoopVariable *variable = copy_of(outliner, datum->variable);
    variable->home = copy_expr(&outliner->copy, datum->steps.items[0]->expr);
    variable->own = add_local(&outliner->checker, name_of(variable->home), variable->home->type);
    VEC_EACH (step, datum->steps)
        copy_replace(&outliner->copy, (*step)->expr, variable->own);
}

// Its inquiries still name the original.
static void take_array_from_device_memory(Outliner *outliner, const Datum *datum) {
    LoopVariable *variable = copy_of(outliner, datum->variable);
    const Group *group = map_get(&outliner->analysis->parts, datum->key);
    const Expr *dummy = copy_expr(&outliner->copy, datum->key);
    variable->home = variable_expr(&outliner->checker, dummy->symbol, dummy->span);
    variable->own = add_own_array(outliner, group);
    VEC_EACH (step, datum->steps)
        for (const Expr *part = (*step)->expr; part; part = expr_base(part))
            if (map_get(&outliner->analysis->parts, part) == group)
                copy_replace(&outliner->copy, part, variable->own);
}

static void copy_checks(Outliner *outliner) {
    Arena *arena = outliner->copy.arena;
    VEC_EACH (entry, outliner->nest->assignments.entries) {
        LoopVariableList *assigned = ARENA_NEW(arena, LoopVariableList);
        VEC_EACH (variable, *(LoopVariableList *)entry->value)
            VEC_PUSH(arena, assigned, copy_of(outliner, *variable));
        map_put(arena, &outliner->kernel->assignments, copy_stmt(&outliner->copy, entry->key),
                assigned);
    }
    VEC_EACH (entry, outliner->nest->checked_reads.entries) {
        const CheckedRead *check = entry->value;
        CheckedRead *own = ARENA_NEW(arena, CheckedRead);
        own->variable = copy_of(outliner, check->variable);
        VEC_EACH (proviso, check->provisos)
            VEC_PUSH(
                arena, &own->provisos,
                (Proviso){copy_expr(&outliner->copy, proviso->condition), proviso->holds, NULL});
        map_put(arena, &outliner->checker.program->checked_reads,
                copy_expr(&outliner->copy, entry->key), own);
    }
}

static void copy_nest(Outliner *outliner) {
    const Nest *nest = outliner->nest;
    LoopKernel *kernel = outliner->kernel;
    TreeCopy *copy = &outliner->copy;
    copy_declarations(copy, nest->owner->scope);
    kernel->procedure->unit->statements = copy_statements(copy, nest->iteration);
    kernel->body = copy_statements(copy, nest->body);
    for (int i = 0; i < nest->loops.count; i++)
        kernel->loops.items[i].prologue = copy_statements(copy, nest->loops.items[i].prologue);
    for (ScheduleTarget target = 0; target < SCHEDULE_TARGETS; target++) {
        Schedule *schedule = &kernel->schedules[target];
        *schedule = nest->schedules[target];
        schedule->vectors = copy_expressions(copy, schedule->vectors);
        schedule->early_loads = copy_expressions(copy, schedule->early_loads);
        schedule->late_stores = copy_expressions(copy, schedule->late_stores);
        schedule->held = copy_expressions(copy, schedule->held);
    }
    copy_checks(outliner);
}

static Outliner start_kernel(Work *work, const Nest *nest) {
    Arena *arena = ARENA_OF(&work->checker);
    Outliner outliner = {nest, nest->analysis, ARENA_NEW(arena, LoopKernel),
                         .copy = copy_into_new_procedure(arena, nest->owner)};
    LoopKernel *kernel = outliner.kernel;
    *kernel = (LoopKernel){.nest = nest, .procedure = outliner.copy.to};
    kernel->procedure->owns_nest = false;
    kernel->procedure->loop = kernel;
    // So that a block which is larger than usual cannot run out of registers.
    const Schedule *gpu = &nest->schedules[ON_GPU];
    if (gpu->grouped_block_threads > gpu->block_threads)
        kernel->procedure->launch_bounds[0] = gpu->grouped_block_threads;
    if (nest->scans) {
        kernel->procedure->launch_bounds[0] = 1 << SCAN_THREAD_BITS;
        kernel->procedure->launch_bounds[1] = SCAN_RESIDENT_BLOCKS;
    }
    outliner.checker = checker_in(&work->checker, kernel->procedure->scope);
    VEC_EACH (variable, nest->variables) {
        VEC_PUSH(arena, &kernel->variables, ARENA_NEW(arena, LoopVariable));
        *VEC_LAST(kernel->variables) = **variable;
        map_put(arena, &outliner.variables, *variable, VEC_LAST(kernel->variables));
    }
    VEC_EACH (loop, nest->loops)
        VEC_PUSH(arena, &kernel->loops,
                 (MappedLoop){&loop->control, .index = declare_mapped_index(&outliner, loop)});
    return outliner;
}

// It has the same dummies as the ordinary kernel.
static void give_tiling(Outliner *outliner) {
    Context *context = outliner->checker.context;
    Procedure *procedure = outliner->kernel->procedure;
    outliner->kernel->tiling = copy_tiling(&outliner->copy, outliner->nest->tiling);
    procedure->symbol->name =
        context_name(context, arena_format(&context->arena, "%s_tiled", procedure->symbol->name));
    bool is_bounded = !context->options.register_limit; // which bounds would override
    procedure->launch_bounds[0] = is_bounded ? tiling_threads(outliner->nest->tiling) : 0;
    procedure->launch_bounds[1] = is_bounded ? outliner->nest->tiling->resident_blocks : 0;
}

static LoopKernel *outline(Work *work, Nest *nest, bool is_tiled) {
    Context *context = work->checker.context;
    int errors = context->error_count;
    Outliner outliner = start_kernel(work, nest);
    LoopKernel *kernel = outliner.kernel;
    add_runtime_dummies(&outliner.checker, kernel);
    kernel->host_results = stage(&outliner, STAGED_RESULT);
    kernel->changed_aliases = stage(&outliner, STAGED_CHANGED_ALIAS);
    kernel->read_aliases = stage(&outliner, STAGED_READ_ALIAS);
    add_staged_sizes(&outliner);
    pass_first_values(&outliner);
    capture_groups(&outliner);
    VEC_EACH (datum, nest->analysis->device_data)
        if (datum->variable)
            (datum->key->rank ? take_array_from_device_memory : take_from_device_memory)(&outliner,
                                                                                         datum);
    // What could not be captured has been reported, and must not be again.
    nest->has_errors = context->error_count > errors;
    if (nest->has_errors)
        return NULL;
    copy_nest(&outliner);
    if (is_tiled)
        give_tiling(&outliner);
    VEC_EACH (variable, kernel->variables)
        if ((*variable)->own && nest->order != LOOP_IN_ORDER)
            kernel->accumulators += loop_variable_accumulators(*variable);
    VEC_PUSH(&context->arena, &work->checker.program->kernels, kernel->procedure);
    VEC_PUSH(&context->arena, &work->checker.program->device_procedures, kernel->procedure);
    return kernel;
}

// The ordinary kernel's record names the tiled one's, so that comes first.
void outline_nest(Work *work, Nest *nest) {
    if (nest->tiling)
        nest->tiled_kernel = outline(work, nest, true);
    if (!nest->has_errors)
        nest->kernel = outline(work, nest, false);
}
