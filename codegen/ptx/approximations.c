// Keeps the GPU's approximate real(4) instructions from being evaluated by a compiler. LLVM and
// ptxas would compute the exact value, so a result would depend on whether a value was known: it
// would differ between a kernel and its specialised copy. They are inside most maths functions.
//
// Each operand that is not a literal is wrapped in a call before optimising. Afterwards the call is
// dropped if the operand still depends on data, and otherwise gives way to a zero that is unknown:
//
//     ex2.approx(x)  ->  ex2.approx(cuf.unknown(x))  ->  ex2.approx(6.0 xor zero)
#include "codegen/ptx/ptx_parts.h"

#include <string.h>

static const char wrapper[] = "cuf.unknown";

static bool is_approximate(LLVMValueRef instruction) {
    if (LLVMGetTypeKind(LLVMTypeOf(instruction)) != LLVMFloatTypeKind)
        return false;
    if (LLVMCanValueUseFastMathFlags(instruction) &&
        (LLVMGetFastMathFlags(instruction) & LLVMFastMathApproxFunc))
        return true;
    if (!LLVMIsACallInst(instruction))
        return false;
    LLVMValueRef callee = LLVMGetCalledValue(instruction);
    size_t length;
    const char *name = LLVMIsAInlineAsm(callee) ? LLVMGetInlineAsmAsmString(callee, &length)
                                                : LLVMGetValueName2(callee, &length);
    return memmem(name, length, ".approx", strlen(".approx")) ||
           memmem(name, length, "div.full", strlen("div.full"));
}

static void wrap_operands(const Ir *ir, LLVMValueRef instruction) {
    LLVMTypeRef type = LLVMTypeOf(instruction);
    LLVMPositionBuilderBefore(ir->builder, instruction);
    LLVMSetCurrentDebugLocation2(ir->builder, NULL);
    for (int i = 0; i < LLVMGetNumOperands(instruction); i++) {
        LLVMValueRef operand = LLVMGetOperand(instruction, i);
        if (LLVMTypeOf(operand) != type || LLVMIsAConstant(operand))
            continue;
        LLVMValueRef call = ir_call_named(ir, wrapper, type, &operand, 1);
        ir_mark_pure(LLVMGetCalledValue(call));
        LLVMSetOperand(instruction, i, call);
    }
}

void ptx_wrap_approximations(const Ir *ir) {
    EACH_FUNCTION(function, ir->module)
    for (LLVMValueRef at = target_first_instruction(function); at; at = target_next_instruction(at))
        if (is_approximate(at))
            wrap_operands(ir, at);
}

// A call with no argument reads a special register. A loop's counter does not count, since ptxas
// may unroll the loop.
static bool depends_on_data(Arena *arena, LLVMValueRef value) {
    Map seen = {0};
    map_put(arena, &seen, value, value);
    for (int next = 0; next < seen.entries.count; next++) {
        LLVMValueRef at = seen.entries.items[next].value;
        if (LLVMIsAArgument(at) || LLVMIsALoadInst(at) || LLVMIsAAtomicRMWInst(at) ||
            (LLVMIsACallInst(at) && !LLVMGetNumArgOperands(at)))
            return true;
        for (int i = 0; LLVMIsAInstruction(at) && i < LLVMGetNumOperands(at); i++)
            map_put(arena, &seen, LLVMGetOperand(at, i), LLVMGetOperand(at, i));
    }
    return false;
}

static LLVMValueRef unwrap(const Ir *ir, LLVMValueRef call, const void *unused) {
    (void)unused;
    LLVMValueRef value = LLVMGetOperand(call, 0);
    if (depends_on_data(&ir->context->arena, value))
        return value;
    LLVMTypeRef word = LLVMInt32TypeInContext(ir->llvm);
    LLVMValueRef size =
        ir_call_named(ir, "llvm.nvvm.read.ptx.sreg.dynamic_smem_size", word, NULL, 0);
    LLVMValueRef zero = LLVMBuildLShr(ir->builder, size, target_int32(ir, 31), "");
    LLVMValueRef bits =
        LLVMBuildXor(ir->builder, LLVMBuildBitCast(ir->builder, value, word, ""), zero, "");
    return LLVMBuildBitCast(ir->builder, bits, LLVMTypeOf(call), "");
}

void ptx_unwrap_approximations(const Ir *ir) {
    target_expand_calls(ir, wrapper, unwrap, NULL);
}
