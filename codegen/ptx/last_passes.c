// Our passes over optimised IR, and what -Minfo says of them.
#include "codegen/ptx/ptx_parts.h"

#include "codegen/nest/loop_kernel.h"
#include "codegen/ptx/threads/threads.h"
#include "codegen/target/arithmetic/arithmetic.h"
#include "codegen/target/unset.h"
#include "frontend/support/diagnostics.h"

#include <limits.h>

static void report(const Ir *ir, const Procedure *kernel, const char *text) {
    if (!ir->context->options.report_loops)
        return;
    if (kernel->loop)
        diag_info(ir->context, kernel->symbol->location, "the kernel %s", text);
    else
        diag_info(ir->context, kernel->symbol->location, "kernel '%s' %s", kernel->symbol->name,
                  text);
}

// NULL if it is in another partition.
static LLVMValueRef usual_entry(const Ir *ir, const PtxModule *ptx, int kernel) {
    return LLVMGetNamedFunction(ir->module, ptx->entries[kernel].variants[CUF_VARIANT_USUAL]);
}

static const char *describe(Arena *arena, const Coarsened *result) {
    Buffer text = {.arena = arena};
    buffer_format(&text, "may run %d threads as one, along %c", result->how.factor,
                  "xyz"[result->how.axis]);
    if (result->merged_loads < result->loads)
        buffer_format(&text, ", with %d loads for %d", result->merged_loads, result->loads);
    if (result->how.largest_block)
        buffer_format(&text, ", in blocks of up to %d", result->how.largest_block);
    return buffer_text(&text);
}

static void add_coarse_entry(const Ir *ir, const DeviceKernel *kernel, LLVMValueRef entry,
                             EntryNames *names) {
    Arena *arena = &ir->context->arena;
    Coarsened result = {.obstacle = coarsening_obstacle(&ir->context->options, kernel)};
    if (!result.obstacle)
        result = ptx_coarsen(ir, entry, (CufCoarsening){0});
    if (result.function) {
        names->coarse = arena_format(arena, "%s", target_name_of(result.function));
        names->coarsening = result.how;
        report(ir, kernel->procedure, describe(arena, &result));
    } else if (*result.obstacle) {
        report(ir, kernel->procedure,
               arena_format(arena, "keeps its threads apart, because %s", result.obstacle));
    }
}

// That one of its blocks can have; INT_MAX if nothing says.
static int most_threads(const Procedure *kernel) {
    if (kernel->launch_bounds[0] || !kernel->loop)
        return kernel->launch_bounds[0] ?: INT_MAX;
    int64_t threads = 1;
    for (int axis = 0; axis < LOOP_AXES; axis++) {
        const Expr *given = kernel->loop->nest->launch.block[axis];
        int64_t extent = 1;
        if (given && (!expr_integer_value(given, &extent) || extent > MOST_LIMITED_THREADS))
            return INT_MAX;
        threads *= extent > 1 ? extent : 1;
    }
    return (int)threads; // a `*` adds no more than makes MOST_LIMITED_THREADS
}

static void tune_threads(const Ir *ir, const Procedure *kernel, LLVMValueRef entry) {
    Arena *arena = &ir->context->arena;
    int loops = ptx_pipeline_loops(ir, entry);
    if (loops)
        report(
            ir, kernel,
            arena_format(arena, "loads a trip ahead in %d loop%s", loops, loops == 1 ? "" : "s"));
    int limit = ptx_limit_registers(ir, entry, most_threads(kernel));
    if (limit)
        report(ir, kernel, arena_format(arena, "is limited to %d registers", limit));
}

void ptx_run_last_passes(const Ir *ir, const DeviceIr *device, const PtxModule *ptx) {
    for (int i = 0; i < device->kernels.count; i++)
        if (usual_entry(ir, ptx, i))
            add_coarse_entry(ir, &device->kernels.items[i], usual_entry(ir, ptx, i),
                             &ptx->entries[i]);
    for (int i = 0; i < device->kernels.count; i++)
        if (usual_entry(ir, ptx, i))
            tune_threads(ir, device->kernels.items[i].procedure, usual_entry(ir, ptx, i));
    divisions_expand(ir);
    unset_define_integers(ir);
    for (int i = 0; i < device->kernels.count; i++) {
        LLVMValueRef entry = usual_entry(ir, ptx, i);
        StringList remarks = entry ? arithmetic_remarks(ir, entry) : (StringList){0};
        VEC_EACH (remark, remarks)
            report(ir, device->kernels.items[i].procedure, *remark);
    }
}
