// Whether a kernel could tell that its threads have been merged, and its blocks as a graph.
#include "codegen/target/coarsening/lanes.h"

#include "codegen/target/waits.h"

#include <string.h>

enum { MOST_INSTRUCTIONS = 600, MOST_PARAMETER_BYTES = 4096 }; // the second, of an old GPU

const char *kernel_sees_its_threads(const DeviceKernel *kernel) {
    const Procedure *procedure = kernel->procedure;
    const DeviceFacts *facts = &procedure->facts;
    if (facts->synchronizes || facts->communicates || kernel->static_shared_bytes ||
        procedure->cluster_dims[0] || SYMBOL_HAS(procedure->symbol, GRID_GLOBAL))
        return "its threads work together";
    return facts->calls_external ? "it calls another file" : NULL;
}

// Under -fwrapv subscripts may overflow.
const char *coarsening_obstacle(const Options *options, const DeviceKernel *kernel) {
    const Procedure *procedure = kernel->procedure;
    if (!pass_is_on(options, "coarsen") || procedure->loop || procedure->spreading ||
        cuf_coarse_parameter_bytes(kernel->parameter_bytes) > MOST_PARAMETER_BYTES)
        return "";
    if (options->check_bounds || options->check_races || options->wrapping_integers)
        return "of -fcheck or -fwrapv";
    return kernel_sees_its_threads(kernel);
}

// ---- Instructions ----

bool is_hint(LLVMValueRef instruction) {
    const char *name =
        LLVMIsAIntrinsicInst(instruction) ? target_name_of(LLVMGetCalledValue(instruction)) : "";
    return text_after(name, "llvm.assume") || text_after(name, "llvm.experimental.noalias");
}

// Special registers, such as the lane's number in its warp, are pure to LLVM.
static bool is_arithmetic(LLVMValueRef call) {
    LLVMValueRef callee = LLVMGetCalledValue(call);
    if (LLVMIsAInlineAsm(callee))
        return !LLVMGetInlineAsmHasSideEffects(callee) &&
               !strchr(LLVMGetInlineAsmAsmString(callee, &(size_t){0}), '%');
    if (!LLVMIsAFunction(callee) || !LLVMIsDeclaration(callee) || waits_calls_procedure(call) ||
        strstr(target_name_of(callee), ".sreg."))
        return false;
    static const char key[] = "memory";
    LLVMAttributeRef memory = LLVMGetEnumAttributeAtIndex(
        callee, LLVMAttributeFunctionIndex, LLVMGetEnumAttributeKindForName(key, strlen(key)));
    return memory && !LLVMGetEnumAttributeValue(memory);
}

static const char *obstacle_in(Kernel *kernel, LLVMValueRef at) {
    int word = kernel->words->word_of(at);
    if (word >= 0) {
        kernel->reads[word] = true;
        return NULL;
    }
    switch (LLVMGetInstructionOpcode(at)) {
    case LLVMAlloca: return "it has a local array";
    case LLVMCall: return is_hint(at) || is_arithmetic(at) ? NULL : "it has a call";
    case LLVMLoad:
    case LLVMStore:
        return LLVMGetVolatile(at) || LLVMGetOrdering(at) != LLVMAtomicOrderingNotAtomic
                   ? "its threads work together"
                   : NULL;
    case LLVMAtomicRMW:
    case LLVMAtomicCmpXchg:
    case LLVMFence: return "its threads work together";
    default: return NULL;
    }
}

// ---- The graph ----

static FlowBlock *common_join(const Kernel *kernel, FlowBlock *a, FlowBlock *b) {
    while (a != b)
        if (a->index < b->index)
            a = kernel->joins[a->index];
        else
            b = kernel->joins[b->index];
    return a;
}

static const char *read_graph(Kernel *kernel) {
    kernel->flow = flow_of_optimized(kernel->arena, kernel->function);
    FlowBlockList blocks = kernel->flow.blocks;
    VEC_EACH (block, blocks)
        if ((*block)->last)
            return "it has a loop";
    kernel->joins = ARENA_ARRAY(kernel->arena, FlowBlock *, blocks.count);
    for (int i = blocks.count - 1; i >= 0; i--) {
        const FlowBlock *block = blocks.items[i];
        if (!block->can_return || (!block->successors.count && i < blocks.count - 1))
            return "of its branches";
        VEC_EACH (next, block->successors)
            kernel->joins[i] = common_join(kernel, kernel->joins[i] ?: *next, *next);
    }
    return NULL;
}

const char *kernel_read(Kernel *kernel) {
    if (target_count_instructions(kernel->function) > MOST_INSTRUCTIONS)
        return "it is long";
    kernel->polynomials = (Polynomials){.ir = kernel->ir, .words = kernel->words};
    const char *obstacle = NULL;
    for (LLVMValueRef at = target_first_instruction(kernel->function); at && !obstacle;
         at = target_next_instruction(at))
        obstacle = obstacle_in(kernel, at);
    return obstacle ?: read_graph(kernel);
}
