// Fused multiply-adds. Left to LLVM, they would depend on what it had unrolled, vectorised or
// folded, and a kernel's variants and specialised copies would differ in their last bits.
//
// The input has its procedures inlined and its scalars in registers, and is not yet optimised or
// copied for the variants. Parentheses are llvm.arithmetic.fence. The output has llvm.fma, no
// fences, and no `contract` flags, so the PTX rounds every other operation with .rn:
//
//   t = a*b;  r = c - t + (d*e)   becomes   r = fma(-a, b, c) + d*e
//
// A product is fused only if all that use it are sums, since otherwise it is computed anyway and
// its factors would just stay longer in registers.
#include "codegen/target/contraction.h"

#include "codegen/target/target.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// A term of a sum.
typedef struct Term {
    LLVMValueRef value;
    bool is_negated;
} Term;

static bool has_opcode(LLVMValueRef value, LLVMOpcode opcode) {
    return LLVMGetInstructionOpcode(value) == opcode;
}

static bool has_flag(LLVMValueRef instruction, LLVMFastMathFlags flag) {
    return LLVMCanValueUseFastMathFlags(instruction) && (LLVMGetFastMathFlags(instruction) & flag);
}

static bool calls(LLVMValueRef instruction, const char *intrinsic) {
    return LLVMIsAIntrinsicInst(instruction) &&
           LLVMGetIntrinsicID(LLVMGetCalledValue(instruction)) ==
               LLVMLookupIntrinsicID(intrinsic, strlen(intrinsic));
}

static bool is_sum(LLVMValueRef value) {
    return has_opcode(value, LLVMFAdd) || has_opcode(value, LLVMFSub);
}

static void replace(LLVMValueRef instruction, LLVMValueRef value) {
    LLVMReplaceAllUsesWith(instruction, value);
    LLVMInstructionEraseFromParent(instruction);
}

// Of a product, and the negations of it.
static void erase_if_unused(LLVMValueRef value) {
    if (LLVMGetFirstUse(value))
        return;
    LLVMValueRef negated = has_opcode(value, LLVMFNeg) ? LLVMGetOperand(value, 0) : NULL;
    LLVMInstructionEraseFromParent(value);
    if (negated)
        erase_if_unused(negated);
}

// ---- Bringing products to light ----

static void forward_complex_part(LLVMValueRef extract) {
    for (LLVMValueRef z = LLVMGetOperand(extract, 0); LLVMIsAInsertValueInst(z);
         z = LLVMGetOperand(z, 0))
        if (LLVMGetIndices(z)[0] == LLVMGetIndices(extract)[0]) {
            replace(extract, LLVMGetOperand(z, 1));
            return;
        }
}

// x/2 is exactly x*0.5. The reciprocal must be a normal number even in half precision.
static void multiply_by_reciprocal(const Ir *ir, LLVMValueRef division) {
    enum { LARGEST_EXPONENT = 14 };
    LLVMValueRef divisor = LLVMGetOperand(division, 1);
    LLVMBool inexact;
    double constant = LLVMIsAConstantFP(divisor) ? LLVMConstRealGetDouble(divisor, &inexact) : 0;
    int exponent;
    if (fabs(frexp(constant, &exponent)) != 0.5 || abs(exponent) > LARGEST_EXPONENT)
        return;
    LLVMPositionBuilderBefore(ir->builder, division);
    LLVMValueRef product = LLVMBuildFMul(ir->builder, LLVMGetOperand(division, 0),
                                         LLVMConstReal(LLVMTypeOf(divisor), 1 / constant), "");
    replace(division, product);
}

static void expose(const Ir *ir, LLVMValueRef at, bool is_gpu) {
    (void)is_gpu;
    if (LLVMIsAExtractValueInst(at))
        forward_complex_part(at);
    else if (has_opcode(at, LLVMFDiv))
        multiply_by_reciprocal(ir, at);
}

// ---- Choosing ----

enum { NOT_FUSIBLE = INT16_MAX };

// How many sums use a value; NOT_FUSIBLE or more if something else does. A phi does not count,
// since it may be there in only some copies of a loop kernel's body.
static int64_t sums_using(LLVMValueRef value) {
    int64_t count = 0;
    for (LLVMUseRef use = LLVMGetFirstUse(value); use && count < NOT_FUSIBLE;
         use = LLVMGetNextUse(use)) {
        LLVMValueRef user = LLVMGetUser(use);
        if (has_opcode(user, LLVMFNeg))
            count += sums_using(user);
        else if (!LLVMIsAPHINode(user) && !LLVMIsAInsertValueInst(user))
            count += is_sum(user) ? 1 : NOT_FUSIBLE;
    }
    return count;
}

static Term term_of(LLVMValueRef sum, int index) {
    Term term = {LLVMGetOperand(sum, index), index == 1 && has_opcode(sum, LLVMFSub)};
    while (has_opcode(term.value, LLVMFNeg))
        term = (Term){LLVMGetOperand(term.value, 0), !term.is_negated};
    return term;
}

static int64_t cost_of_fusing(Term term) {
    return has_opcode(term.value, LLVMFMul) ? sums_using(term.value) : NOT_FUSIBLE;
}

static LLVMValueRef array_of_address(LLVMValueRef address) {
    while (LLVMIsAGetElementPtrInst(address) || LLVMIsAAddrSpaceCastInst(address) ||
           LLVMIsASelectInst(address))
        address = LLVMGetOperand(address, LLVMIsASelectInst(address) ? 2 : 0);
    return address;
}

// These two searches give up when they have no `steps` left.
static bool has_term_from(LLVMValueRef value, LLVMValueRef array, int *steps) {
    if (LLVMIsALoadInst(value))
        return array_of_address(LLVMGetOperand(value, 0)) == array;
    return is_sum(value) && --*steps > 0 &&
           (has_term_from(LLVMGetOperand(value, 0), array, steps) ||
            has_term_from(LLVMGetOperand(value, 1), array, steps));
}

// Whether `value` goes through nothing but sums to where `total` came from: round a loop, or to an
// array whose element LLVM may keep in a register.
static bool accumulates_in(LLVMValueRef value, LLVMValueRef total, int *steps) {
    for (LLVMUseRef use = LLVMGetFirstUse(value); use && --*steps > 0; use = LLVMGetNextUse(use)) {
        LLVMValueRef user = LLVMGetUser(use);
        if (user == total ||
            (LLVMIsAStoreInst(user) &&
             has_term_from(total, array_of_address(LLVMGetOperand(user, 1)), steps)) ||
            ((is_sum(user) || LLVMIsAPHINode(user)) && accumulates_in(user, total, steps)))
            return true;
    }
    return false;
}

// LLVM vectorises a loop around a running total only if its sums are plain, and each trip waits
// less for those.
static bool suits_cpu(LLVMValueRef sum) {
    int steps = 64;
    return LLVMGetTypeKind(LLVMTypeOf(sum)) != LLVMHalfTypeKind &&
           !accumulates_in(sum, sum, &steps);
}

static LLVMValueRef with_sign(const Ir *ir, LLVMValueRef value, bool is_negated) {
    return is_negated ? LLVMBuildFNeg(ir->builder, value, "") : value;
}

// On the CPU, the flag tells these from the ones that a program asks for by name.
static void fuse(const Ir *ir, LLVMValueRef sum, bool is_gpu) {
    if (!is_sum(sum))
        return;
    Term terms[] = {term_of(sum, 0), term_of(sum, 1)};
    int chosen = cost_of_fusing(terms[1]) < cost_of_fusing(terms[0]);
    Term product = terms[chosen], addend = terms[!chosen];
    if (cost_of_fusing(product) >= NOT_FUSIBLE || product.value == addend.value)
        return;
    // A CPU's reduction is vectorised in any order, but not if it is a call.
    if (has_flag(sum, LLVMFastMathAllowReassoc)) {
        LLVMSetFastMathFlags(sum, LLVMGetFastMathFlags(sum) | LLVMFastMathAllowContract);
        LLVMSetFastMathFlags(product.value, LLVMFastMathAllowContract);
        return;
    }
    if (!is_gpu && !suits_cpu(sum))
        return;
    LLVMPositionBuilderBefore(ir->builder, sum);
    LLVMValueRef operands[3] = {with_sign(ir, LLVMGetOperand(product.value, 0), product.is_negated),
                                LLVMGetOperand(product.value, 1)};
    operands[2] = with_sign(ir, addend.value, addend.is_negated);
    LLVMValueRef fused = ir_call_intrinsic(ir, "fma", operands, COUNT_OF(operands));
    if (!is_gpu)
        LLVMSetFastMathFlags(fused, LLVMFastMathAllowContract);
    LLVMValueRef replaced = LLVMGetOperand(sum, chosen);
    replace(sum, fused);
    erase_if_unused(replaced);
}

// ---- The passes ----

static void remove_fence(const Ir *ir, LLVMValueRef at, bool is_gpu) {
    (void)ir;
    (void)is_gpu;
    if (calls(at, "llvm.arithmetic.fence"))
        replace(at, LLVMGetOperand(at, 0));
}

static void split(const Ir *ir, LLVMValueRef at, bool is_gpu) {
    (void)is_gpu;
    if (!calls(at, "llvm.fma") || !has_flag(at, LLVMFastMathAllowContract))
        return;
    LLVMPositionBuilderBefore(ir->builder, at);
    LLVMValueRef product =
        LLVMBuildFMul(ir->builder, LLVMGetOperand(at, 0), LLVMGetOperand(at, 1), "");
    replace(at, LLVMBuildFAdd(ir->builder, product, LLVMGetOperand(at, 2), ""));
}

// A step may erase its instruction and that instruction's operands.
typedef void Step(const Ir *ir, LLVMValueRef at, bool is_gpu);

static void for_each_instruction(const Ir *ir, Step *step, bool is_gpu) {
    EACH_FUNCTION(function, ir->module)
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block))
        for (LLVMValueRef at = LLVMGetFirstInstruction(block), next; at; at = next) {
            next = LLVMGetNextInstruction(at);
            step(ir, at, is_gpu);
        }
    LLVMClearInsertionPosition(ir->builder);
    LLVMSetCurrentDebugLocation2(ir->builder, NULL);
}

void contraction_fuse(const Ir *ir, bool is_gpu) {
    if (!ir->context->options.arithmetic.unfused) {
        for_each_instruction(ir, expose, is_gpu);
        for_each_instruction(ir, fuse, is_gpu);
    }
    for_each_instruction(ir, remove_fence, is_gpu);
}

void contraction_undo(const Ir *ir) {
    for_each_instruction(ir, split, false);
}
