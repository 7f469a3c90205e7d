// Helps a specialised kernel's automatic arrays into registers. LLVM does that only for an array
// that is allocated at the function's start, and whose subscripts are all constant.
#include "codegen/ptx/ptx_parts.h"

#include <string.h>

enum {
    MOST_FIXED_BYTES = 4096,    // in all; the driver sets them aside for every thread of the GPU
    MOST_REGISTER_BYTES = 1024, // of one array
};

// -1 if it is not constant, or is far too large.
static int64_t bytes_of(const Ir *ir, LLVMValueRef array) {
    LLVMValueRef count = LLVMGetOperand(array, 0);
    if (!LLVMIsAConstantInt(count) || LLVMConstIntGetZExtValue(count) > MOST_FIXED_BYTES)
        return -1;
    return (int64_t)(LLVMConstIntGetZExtValue(count) *
                     LLVMABISizeOfType(LLVMGetModuleDataLayout(ir->module),
                                       LLVMGetAllocatedType(array)));
}

// Device code releases an array before it comes to the same allocation again, so one place serves
// every time. The stack's budget is still charged, so the same programs overflow it.
static void move_to_start(const Ir *ir, LLVMValueRef function) {
    LLVMBasicBlockRef start = LLVMGetEntryBasicBlock(function);
    int64_t room = MOST_FIXED_BYTES;
    for (LLVMValueRef at = target_first_instruction(function), next; at; at = next) {
        next = target_next_instruction(at);
        if (!LLVMIsAAllocaInst(at) || LLVMGetInstructionParent(at) == start)
            continue;
        int64_t bytes = bytes_of(ir, at);
        if (bytes < 0 || bytes > room)
            continue;
        room -= bytes;
        LLVMInstructionRemoveFromParent(at);
        LLVMPositionBuilderBefore(ir->builder, LLVMGetFirstInstruction(start));
        LLVMInsertIntoBuilder(ir->builder, at);
    }
}

// ---- Loops that give subscripts ----

// LLVM ignores the mark on a branch that does not close a loop.
static void unroll_loop_of(const Ir *ir, LLVMValueRef phi) {
    static const char name[] = "llvm.loop";
    unsigned kind = ir_metadata_kind(ir->llvm, name);
    // `full` would have no limit on the size of the result.
    LLVMValueRef loop = ir_loop_with_hint(ir->llvm, "llvm.loop.unroll.enable");
    for (unsigned i = 0; i < LLVMCountIncoming(phi); i++) {
        LLVMValueRef branch = LLVMGetBasicBlockTerminator(LLVMGetIncomingBlock(phi, i));
        if (!LLVMIsAConstant(LLVMGetIncomingValue(phi, i)) && !LLVMGetMetadata(branch, kind))
            LLVMSetMetadata(branch, kind, loop);
    }
}

static void unroll_sources(const Ir *ir, Map *seen, LLVMValueRef index) {
    bool is_computed = LLVMIsABinaryOperator(index) || LLVMIsACastInst(index);
    if ((!is_computed && !LLVMIsAPHINode(index)) || map_get(seen, index))
        return;
    map_put(&ir->context->arena, seen, index, index);
    if (!is_computed)
        unroll_loop_of(ir, index);
    for (int i = 0; i < LLVMGetNumOperands(index); i++)
        unroll_sources(ir, seen, LLVMGetOperand(index, i));
}

static void unroll_subscripts(const Ir *ir, Map *seen, LLVMValueRef address) {
    for (LLVMUseRef use = LLVMGetFirstUse(address); use; use = LLVMGetNextUse(use)) {
        LLVMValueRef user = LLVMGetUser(use);
        if (!LLVMIsAGetElementPtrInst(user) && !LLVMIsAAddrSpaceCastInst(user))
            continue;
        for (int i = 1; i < LLVMGetNumOperands(user); i++)
            unroll_sources(ir, seen, LLVMGetOperand(user, i));
        unroll_subscripts(ir, seen, user);
    }
}

void ptx_prepare_local_arrays(const Ir *ir, LLVMValueRef function) {
    move_to_start(ir, function);
    Map seen = {0};
    for (LLVMValueRef at = LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function)); at;
         at = LLVMGetNextInstruction(at)) {
        int64_t bytes = LLVMIsAAllocaInst(at) ? bytes_of(ir, at) : -1;
        if (bytes >= 0 && bytes <= MOST_REGISTER_BYTES)
            unroll_subscripts(ir, &seen, at);
    }
}
