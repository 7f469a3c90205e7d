// Loops over the threads of a block, with x innermost.
#include "codegen/cpu/cpu.h"

#include <llvm-c/DebugInfo.h>

void cpu_load_block_size(const Ir *ir, LLVMValueRef thread, LLVMValueRef sizes[CPU_AXES]) {
    LLVMTypeRef word = LLVMInt32TypeInContext(ir->llvm);
    LLVMValueRef range[] = {target_int32(ir, 1), target_int32(ir, CPU_MOST_THREADS + 1)};
    for (int axis = 0; axis < CPU_AXES; axis++) {
        LLVMValueRef index =
            target_int32(ir, (offsetof(CufThread, block_size) / sizeof(int32_t)) + axis);
        sizes[axis] = LLVMBuildLoad2(
            ir->builder, word, LLVMBuildInBoundsGEP2(ir->builder, word, thread, &index, 1, ""), "");
        LLVMSetMetadata(sizes[axis], ir_metadata_kind(ir->llvm, "range"),
                        LLVMMDNodeInContext(ir->llvm, range, COUNT_OF(range)));
    }
}

// A block is never empty, so each test is at the end.
ThreadLoops cpu_open_thread_loops(const Ir *ir, const LLVMValueRef sizes[CPU_AXES]) {
    ThreadLoops loops;
    for (int axis = CPU_AXES - 1; axis >= 0; axis--) {
        LLVMBasicBlockRef before = LLVMGetInsertBlock(ir->builder);
        LLVMBasicBlockRef head =
            LLVMAppendBasicBlockInContext(ir->llvm, LLVMGetBasicBlockParent(before), "thread");
        LLVMBuildBr(ir->builder, head);
        LLVMPositionBuilderAtEnd(ir->builder, head);
        loops.sizes[axis] = sizes[axis];
        loops.indices[axis] = LLVMBuildPhi(ir->builder, LLVMTypeOf(sizes[axis]), "");
        LLVMAddIncoming(loops.indices[axis], (LLVMValueRef[]){target_int32(ir, 0)}, &before, 1);
    }
    return loops;
}

LLVMValueRef cpu_close_thread_loops(const Ir *ir, const ThreadLoops *loops) {
    LLVMValueRef innermost = NULL;
    for (int axis = 0; axis < CPU_AXES; axis++) {
        LLVMValueRef index = loops->indices[axis];
        LLVMBasicBlockRef last = LLVMGetInsertBlock(ir->builder);
        LLVMBasicBlockRef after =
            LLVMAppendBasicBlockInContext(ir->llvm, LLVMGetBasicBlockParent(last), "");
        LLVMValueRef next = LLVMBuildNSWAdd(ir->builder, index, target_int32(ir, 1), "");
        LLVMAddIncoming(index, &next, &last, 1);
        LLVMValueRef branch = LLVMBuildCondBr(
            ir->builder, LLVMBuildICmp(ir->builder, LLVMIntSLT, next, loops->sizes[axis], ""),
            LLVMGetInstructionParent(index), after);
        innermost = innermost ? innermost : branch;
        LLVMPositionBuilderAtEnd(ir->builder, after);
    }
    return innermost;
}

// The C API cannot make the empty distinct node of an access group, so this is the older form. A
// loop with an atomic, a call or a volatile access is left to LLVM's own analysis.
void cpu_mark_independent(const Ir *ir, LLVMValueRef back_edge, const LLVMBasicBlockRef *blocks,
                          int count) {
    LLVMMetadataRef placeholder = LLVMTemporaryMDNode(ir->llvm, NULL, 0);
    LLVMMetadataRef loop = LLVMMDNodeInContext2(ir->llvm, &placeholder, 1);
    LLVMMetadataReplaceAllUsesWith(placeholder, loop);
    LLVMValueRef mark = LLVMMetadataAsValue(ir->llvm, loop);
    LLVMSetMetadata(back_edge, ir_metadata_kind(ir->llvm, "llvm.loop"), mark);
    for (int i = 0; i < count; i++)
        for (LLVMValueRef at = LLVMGetFirstInstruction(blocks[i]); at;
             at = LLVMGetNextInstruction(at))
            if ((LLVMIsALoadInst(at) || LLVMIsAStoreInst(at)) && !LLVMGetVolatile(at))
                LLVMSetMetadata(at, ir_metadata_kind(ir->llvm, "llvm.mem.parallel_loop_access"),
                                mark);
}
