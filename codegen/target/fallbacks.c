// A fallback has LLVM's `optnone` except while its own passes run. That keeps the standard pipeline
// off it, and has the code generator select instructions the quick way and leave loops alone.
// Registers are allocated as usual, and on a GPU ptxas optimises the result again.
#include "codegen/target/fallbacks.h"

#include <string.h>

static const char mark[] = "cuf.fallback";

// These drop the usual variant's addresses, which the passes over the whole module would visit.
static const char first_passes[] = "early-cse,simplifycfg";

#define HOIST "reassociate,loop-mssa(loop-rotate,licm)"
#define TIDY "early-cse<memssa>,simplifycfg"

static const char cpu_passes[] = "sroa," HOIST "," TIDY;

// Local arrays become registers once the loops over them are unrolled.
static const char gpu_passes[] =
    "sroa,simplifycfg," HOIST ",loop-unroll<O3;no-partial;no-peeling;no-runtime>,sroa," TIDY
    ",infer-address-spaces";

void fallback_mark(const Ir *ir, LLVMValueRef function) {
    target_add_string_attribute(ir, function, mark, "");
}

void fallback_unmark(LLVMValueRef function) {
    LLVMRemoveStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, mark, strlen(mark));
}

bool fallback_is_marked(LLVMValueRef function) {
    return LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, mark, strlen(mark));
}

bool fallback_suits(const Ir *ir, const DeviceKernel *kernel) {
    return ir->context->options.optimization && !kernel->polls &&
           !procedure_takes_turns(kernel->procedure);
}

static bool run_on_fallbacks(const Ir *ir, LLVMTargetMachineRef machine, const char *passes) {
    EACH_FUNCTION(function, ir->module) {
        if (!fallback_is_marked(function))
            continue;
        target_remove_attribute(function, "optnone");
        if (!backend_run_function_passes(ir, machine, function, passes))
            return false;
        target_remove_attribute(function, "alwaysinline");
        ir_add_attribute(function, LLVMAttributeFunctionIndex, "noinline");
        ir_add_attribute(function, LLVMAttributeFunctionIndex, "optnone");
    }
    return true;
}

// The standard pipeline comes between, since it is what inlines libdevice.
bool fallbacks_optimize(const Ir *ir, LLVMTargetMachineRef machine, bool is_gpu) {
    return run_on_fallbacks(ir, machine, first_passes) && backend_optimize(ir, machine, !is_gpu) &&
           run_on_fallbacks(ir, machine, is_gpu ? gpu_passes : cpu_passes);
}

bool fallbacks_optimize_all(const Ir *ir, LLVMTargetMachineRef machine) {
    if (!backend_run_passes(
            ir, machine,
            arena_format(&ir->context->arena, "globaldce,function(%s),deadargelim", first_passes)))
        return false;
    EACH_FUNCTION(function, ir->module)
    if (!LLVMIsDeclaration(function))
        fallback_mark(ir, function);
    return run_on_fallbacks(ir, machine, cpu_passes);
}
