// Makes each wait look like one to ptxas, which lets a warp's other lanes run in a loop only if the
// branch that closes it depends on an atomic or a volatile load. In
//
//     do tries = 1, most
//       if (atomicCAS(lock, 0, 1) == 0) exit
//
// that branch may be the count's, and the lane that has the lock would never run. So every test
// that leaves a wait is joined with one of the value last read, which is always true.
//
// It also tells the runtime which kernels poll, with CUF_POLL_MARK.
#include "codegen/ptx/ptx_parts.h"
#include "codegen/target/waits.h"

#include <string.h>

// NULL if it is not a number.
static LLVMValueRef low_bits_of(const Ir *ir, LLVMValueRef read) {
    if (LLVMIsAAtomicCmpXchgInst(read))
        read = LLVMBuildExtractValue(ir->builder, read, 0, "");
    LLVMTypeKind kind = LLVMGetTypeKind(LLVMTypeOf(read));
    if (kind != LLVMIntegerTypeKind && kind != LLVMHalfTypeKind && kind != LLVMFloatTypeKind &&
        kind != LLVMDoubleTypeKind)
        return NULL;
    unsigned width = LLVMSizeOfTypeInBits(LLVMGetModuleDataLayout(ir->module), LLVMTypeOf(read));
    read = LLVMBuildBitCast(ir->builder, read, LLVMIntTypeInContext(ir->llvm, width), "");
    return LLVMBuildIntCast2(ir->builder, read, LLVMInt32TypeInContext(ir->llvm), false, "");
}

static LLVMValueRef keep_last_read(const Ir *ir, LLVMValueRef function, const Wait *wait) {
    LLVMPositionBuilderBefore(ir->builder, target_first_instruction(function));
    LLVMValueRef last = LLVMBuildAlloca(ir->builder, LLVMInt32TypeInContext(ir->llvm), "last_read");
    LLVMBuildStore(ir->builder, target_int32(ir, 0), last);
    VEC_EACH (read, wait->reads) {
        LLVMPositionBuilderBefore(ir->builder, LLVMGetNextInstruction(*read));
        LLVMValueRef bits = low_bits_of(ir, *read);
        if (bits)
            LLVMBuildStore(ir->builder, bits, last);
    }
    return last;
}

// Neither LLVM nor ptxas knows that a lane's own bit is not 0.
static void tie_to_read(const Ir *ir, LLVMValueRef branch, LLVMValueRef last) {
    LLVMPositionBuilderBefore(ir->builder, branch);
    LLVMTypeRef word = LLVMGetAllocatedType(last);
    LLVMValueRef own = ir_call_named(ir, "llvm.nvvm.read.ptx.sreg.lanemask.eq", word, NULL, 0);
    LLVMValueRef bits =
        LLVMBuildOr(ir->builder, own, LLVMBuildLoad2(ir->builder, word, last, ""), "");
    LLVMSetCondition(branch, LLVMBuildAnd(ir->builder, LLVMGetCondition(branch),
                                          LLVMBuildIsNotNull(ir->builder, bits, ""), ""));
}

// A loop that only compares and swaps is a lock or an atomic update, which the host has no part in.
static bool may_wait_for_host(WaitList waits) {
    VEC_EACH (wait, waits)
        VEC_EACH (read, wait->reads)
            if (LLVMIsALoadInst(*read) || LLVMIsAAtomicRMWInst(*read))
                return true;
    return false;
}

static void mark_poll(const Ir *ir, LLVMValueRef function) {
    LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(ir->llvm), NULL, 0, false);
    LLVMValueRef comment = LLVMGetInlineAsm(type, CUF_POLL_MARK, strlen(CUF_POLL_MARK), "", 0, true,
                                            false, LLVMInlineAsmDialectATT, false);
    LLVMPositionBuilderBefore(ir->builder, target_first_instruction(function));
    LLVMBuildCall2(ir->builder, type, comment, NULL, 0, "");
}

void ptx_make_waits_yield(const Ir *ir, LLVMValueRef function) {
    if (LLVMIsDeclaration(function))
        return;
    Flow flow = flow_of(&ir->context->arena, function);
    WaitList waits = waits_of(ir, &flow);
    // What stays internal is the compiler's own, such as the wait for room in the mailbox.
    if (LLVMGetLinkage(function) == LLVMExternalLinkage &&
        !LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, PTX_WAITS_FOR_ITSELF,
                                       strlen(PTX_WAITS_FOR_ITSELF)) &&
        may_wait_for_host(waits))
        mark_poll(ir, function);
    VEC_EACH (wait, waits) {
        if (wait->exits.count < 2)
            continue;
        LLVMValueRef last = keep_last_read(ir, function, wait);
        VEC_EACH (block, wait->exits) {
            LLVMValueRef branch = LLVMGetBasicBlockTerminator((*block)->block);
            if (LLVMIsABranchInst(branch) && LLVMIsConditional(branch))
                tie_to_read(ir, branch, last);
        }
    }
    LLVMClearInsertionPosition(ir->builder);
    LLVMSetCurrentDebugLocation2(ir->builder, NULL);
}
