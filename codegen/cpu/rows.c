// Most kernels use their thread's and block's index in x only as blockIdx%x * blockDim%x +
// threadIdx%x. Their loop over x can go on past the block's end, through the blocks that follow.
// The same goes for y.
#include "codegen/cpu/cpu.h"

#include <stdlib.h>

// The multiples of the thread's index, the block's, and the block's times its size, in a value.
typedef struct Terms {
    int64_t thread, block, block_start;
    bool is_sum; // it was worked out from its operands' terms
} Terms;

typedef struct Analysis {
    Arena *arena;
    const RowLoop *loop;
    Map terms;
} Analysis;

enum { LARGEST_MULTIPLE = 1 << 16 };

static Terms terms_of(Analysis *analysis, LLVMValueRef value);

static Terms plus_multiple(Terms a, Terms b, int64_t factor) {
    Terms sum = {a.thread + (factor * b.thread), a.block + (factor * b.block),
                 a.block_start + (factor * b.block_start), true};
    return llabs(sum.thread) + llabs(sum.block) + llabs(sum.block_start) > LARGEST_MULTIPLE
               ? (Terms){0}
               : sum;
}

static Terms product(Analysis *analysis, LLVMValueRef value, LLVMValueRef factor) {
    Terms terms = terms_of(analysis, value);
    if (LLVMIsAConstantInt(factor)) {
        int64_t constant = LLVMConstIntGetSExtValue(factor);
        bool is_small = constant > -LARGEST_MULTIPLE && constant < LARGEST_MULTIPLE;
        return is_small ? plus_multiple((Terms){0}, terms, constant) : (Terms){0};
    }
    if (LLVMIsASExtInst(factor))
        factor = LLVMGetOperand(factor, 0);
    if (factor == analysis->loop->block_size && terms.block && !terms.thread && !terms.block_start)
        return (Terms){.block_start = terms.block, .is_sum = true};
    return (Terms){0};
}

static Terms work_out(Analysis *analysis, LLVMValueRef value) {
    if (LLVMIsASExtInst(value))
        return plus_multiple((Terms){0}, terms_of(analysis, LLVMGetOperand(value, 0)), 1);
    if (!cpu_is_exact_arithmetic(value))
        return (Terms){0};
    LLVMValueRef a = LLVMGetOperand(value, 0), b = LLVMGetOperand(value, 1);
    LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
    if (opcode != LLVMMul)
        return plus_multiple(terms_of(analysis, a), terms_of(analysis, b),
                             opcode == LLVMAdd ? 1 : -1);
    Terms terms = product(analysis, a, b);
    return terms.is_sum ? terms : product(analysis, b, a);
}

static Terms terms_of(Analysis *analysis, LLVMValueRef value) {
    if (value == analysis->loop->index)
        return (Terms){.thread = 1};
    if (value == analysis->loop->block_index)
        return (Terms){.block = 1};
    Terms *terms = map_get(&analysis->terms, value);
    if (!terms) {
        terms = ARENA_NEW(analysis->arena, Terms);
        map_put(analysis->arena, &analysis->terms, value, terms);
        *terms = work_out(analysis, value);
    }
    return *terms;
}

bool cpu_is_exact_arithmetic(LLVMValueRef value) {
    LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
    return (opcode == LLVMAdd || opcode == LLVMSub || opcode == LLVMMul) && LLVMGetNSW(value);
}

bool cpu_ignores_blocks(const Ir *ir, const RowLoop *loop) {
    Analysis analysis = {.arena = &ir->context->arena, .loop = loop};
    LLVMValueRef runner = LLVMGetBasicBlockParent(LLVMGetInstructionParent(loop->index));
    for (LLVMValueRef at = target_first_instruction(runner); at; at = target_next_instruction(at)) {
        if (at == loop->index || at == loop->test || terms_of(&analysis, at).is_sum)
            continue;
        for (int i = 0; i < LLVMGetNumOperands(at); i++) {
            Terms terms = terms_of(&analysis, LLVMGetOperand(at, i));
            if (terms.block || terms.thread != terms.block_start)
                return false;
        }
    }
    return true;
}

void cpu_lengthen_row(const Ir *ir, const RowLoop *loop, int axis) {
    LLVMBuilderRef builder = ir->builder;
    LLVMBasicBlockRef before = LLVMGetIncomingBlock(loop->index, 0);
    LLVMPositionBuilderBefore(builder, LLVMGetBasicBlockTerminator(before));
    LLVMTypeRef type = LLVMTypeOf(loop->index);
    LLVMValueRef word =
        target_int32(ir, (offsetof(CufThread, thread_index) / sizeof(int32_t)) + axis);
    LLVMValueRef record = LLVMGetParam(LLVMGetBasicBlockParent(before), 0);
    LLVMValueRef more = LLVMBuildLoad2(
        builder, type, LLVMBuildInBoundsGEP2(builder, type, record, &word, 1, ""), "");
    LLVMValueRef blocks = LLVMBuildNSWAdd(builder, more, target_int32(ir, 1), "");
    LLVMSetOperand(loop->test, 1, LLVMBuildNSWMul(builder, blocks, loop->block_size, ""));
}

// ---- Finding the loop again after inlining ----

static const char anchor_name[] = "cuf.row_loop";

void cpu_anchor_row_loop(const Ir *ir, RowLoop loop) {
    LLVMValueRef parts[] = {loop.index, loop.block_index, loop.block_size, loop.grid_size};
    ir_call_named(ir, anchor_name, LLVMVoidTypeInContext(ir->llvm), parts, COUNT_OF(parts));
}

bool cpu_take_row_loop(const Ir *ir, LLVMTargetMachineRef machine, LLVMValueRef runner,
                       RowLoop *loop) {
    LLVMValueRef anchor = target_first_instruction(runner);
    while (anchor && !cpu_calls(anchor, anchor_name))
        anchor = target_next_instruction(anchor);
    if (!anchor)
        return false;
    // A variable that a thread may not set has had the last thread's value so far.
    LLVMValueRef index = LLVMGetOperand(anchor, 0);
    if (LLVMIsAPHINode(index))
        for (LLVMValueRef at = LLVMGetFirstInstruction(LLVMGetInstructionParent(index));
             LLVMIsAPHINode(at); at = LLVMGetNextInstruction(at))
            if (at != index)
                LLVMReplaceAllUsesWith(at, LLVMGetUndef(LLVMTypeOf(at)));
    bool is_simple = backend_run_function_passes(ir, machine, runner, "dse,instsimplify,adce");
    *loop = (RowLoop){LLVMGetOperand(anchor, 0), LLVMGetOperand(anchor, 1),
                      LLVMGetOperand(anchor, 2), LLVMGetOperand(anchor, 3), NULL};
    LLVMInstructionEraseFromParent(anchor);

    // If the kernel never returns, it is no loop.
    if (!is_simple || !LLVMIsAPHINode(loop->index) || LLVMCountIncoming(loop->index) != 2)
        return false;
    LLVMValueRef next = LLVMGetIncomingValue(loop->index, 1);
    LLVMValueRef back = LLVMGetBasicBlockTerminator(LLVMGetIncomingBlock(loop->index, 1));
    if (!LLVMIsABranchInst(back) || !LLVMIsConditional(back))
        return false;
    loop->test = LLVMGetCondition(back);
    return LLVMIsAICmpInst(loop->test) && LLVMGetOperand(loop->test, 0) == next;
}
