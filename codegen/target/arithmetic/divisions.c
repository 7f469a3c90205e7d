// Real division by a reciprocal and one correction, which gives the correctly rounded quotient
// (Brisebarre, Muller and Raina, 2004) as long as nothing underflows or overflows:
//
//   r = 1/d;  q = a*r;  q = fma(fma(-d, q, a), r, q)
//
// ptxas does the same for each division alone, followed by a branch to a slow path. So it computes
// the reciprocal of a constant, invariant or shared divisor every time, and no two divisions
// overlap. It also takes the slow path for a numerator of zero, which fills much of a flow field.
// Here the reciprocal is ordinary code, which LLVM folds, shares and hoists; zero takes the quick
// way; and a *batch* of nearby divisions has one branch:
//
//   the divisions, and what lies between those that depend on one another
//   if (any was out of range) the same again, with ordinary divisions
//   what else used the quotients
#include "codegen/target/arithmetic/reals.h"

#include <math.h>
#include <string.h>

// A batch keeps its inputs in registers until its branch.
enum { MOST_DIVISIONS = 4, MOST_INSTRUCTIONS = 64 };

typedef VEC(LLVMValueRef) Values;

typedef struct Batch {
    Values steps; // the divisions, and the instructions that lead from one to another
    Values later; // the others among them that must follow the branch
    int divisions;
} Batch;

// ---- Choosing ----

// The remainder of a real(4) division can be subnormal, so flushing would lose it.
static bool can_expand(const Ir *ir, LLVMValueRef at) {
    if (LLVMGetInstructionOpcode(at) != LLVMFDiv || LLVMGetFastMathFlags(at))
        return false;
    Arithmetic arithmetic = ir->context->options.arithmetic;
    LLVMValueRef divisor = LLVMGetOperand(at, 1);
    return (is_double(at) ||
            (is_single(at) && !arithmetic.flush_to_zero && !arithmetic.approximate)) &&
           (!LLVMIsConstant(divisor) || fabs(logb(real_constant(divisor))) < 100);
}

// It cannot fault on a quotient that is wrong.
static bool is_pure(LLVMValueRef at) {
    if (LLVMIsACallInst(at))
        return LLVMIsAIntrinsicInst(at) &&
               target_has_attribute(LLVMGetCalledValue(at), LLVMAttributeFunctionIndex,
                                    "speculatable");
    LLVMOpcode opcode = LLVMGetInstructionOpcode(at);
    if (opcode == LLVMSDiv || opcode == LLVMUDiv || opcode == LLVMSRem || opcode == LLVMURem)
        return false;
    return LLVMIsABinaryOperator(at) || LLVMIsAUnaryOperator(at) || LLVMIsACastInst(at) ||
           LLVMIsACmpInst(at) || LLVMIsASelectInst(at) || LLVMIsAGetElementPtrInst(at) ||
           LLVMIsAExtractElementInst(at) || LLVMIsAInsertElementInst(at);
}

static bool uses_any(LLVMValueRef at, const Map *values) {
    for (int i = 0; i < LLVMGetNumOperands(at); i++)
        if (map_get(values, LLVMGetOperand(at, i)))
            return true;
    return false;
}

static bool has_user_in(LLVMValueRef value, const Map *users) {
    for (LLVMUseRef use = LLVMGetFirstUse(value); use; use = LLVMGetNextUse(use))
        if (map_get(users, LLVMGetUser(use)))
            return true;
    return false;
}

// What is not pure keeps its order.
static Batch find_batch(const Ir *ir, LLVMValueRef first) {
    Arena *arena = &ir->context->arena;
    Batch batch = {0};
    Map dependent = {0}, delayed = {0}, steps = {0};
    bool delays_effects = false;
    int room = MOST_INSTRUCTIONS, count = 0;
    for (LLVMValueRef at = first;
         !LLVMIsATerminatorInst(at) && room-- && batch.divisions < MOST_DIVISIONS;
         at = LLVMGetNextInstruction(at)) {
        bool depends = uses_any(at, &dependent) || (delays_effects && !is_pure(at));
        if (!depends && !can_expand(ir, at))
            continue;
        map_put(arena, &dependent, at, at);
        delays_effects |= !is_pure(at);
        if (!is_pure(at) || uses_any(at, &delayed)) {
            map_put(arena, &delayed, at, at);
        } else if (can_expand(ir, at)) {
            map_put(arena, &steps, at, at);
            batch.divisions++;
            count = dependent.entries.count;
        }
    }
    const MapEntry *entries = dependent.entries.items;
    for (int i = count - 1; i >= 0; i--)
        if (has_user_in(entries[i].value, &steps))
            map_put(arena, &steps, entries[i].key, entries[i].value);
    for (int i = 0; i < count; i++)
        VEC_PUSH(arena, map_get(&steps, entries[i].key) ? &batch.steps : &batch.later,
                 entries[i].value);
    return batch;
}

// If its numerator may be zero, or its reciprocal shared. Another block's divisor may be invariant.
static bool gains_alone(LLVMValueRef division) {
    LLVMValueRef divisor = LLVMGetOperand(division, 1);
    if (!LLVMIsConstant(LLVMGetOperand(division, 0)) || !LLVMIsAInstruction(divisor) ||
        LLVMGetInstructionParent(divisor) != LLVMGetInstructionParent(division))
        return true;
    for (LLVMUseRef use = LLVMGetFirstUse(divisor); use; use = LLVMGetNextUse(use)) {
        LLVMValueRef user = LLVMGetUser(use);
        if (user != division && LLVMGetInstructionOpcode(user) == LLVMFDiv &&
            LLVMGetOperand(user, 1) == divisor)
            return true;
    }
    return false;
}

// ---- The quick way ----

static bool is_gpu(const Ir *ir) {
    return text_after(LLVMGetTarget(ir->module), "nvptx");
}

// These are the steps that ptxas takes from the GPU's estimate. A low word of 1 makes them round a
// divisor whose bits are all ones correctly.
static LLVMValueRef reciprocal_of(const Ir *ir, LLVMValueRef d) {
    if (!is_gpu(ir) || LLVMIsConstant(d))
        return LLVMBuildFDiv(ir->builder, real_like(d, 1), d, "");
    const char *name = is_double(d) ? "llvm.nvvm.rcp.approx.ftz.d" : "llvm.nvvm.rcp.approx.ftz.f";
    LLVMValueRef r = ir_call_named(ir, name, LLVMTypeOf(d), &d, 1);
    if (is_double(d))
        r = real_refine_reciprocal(
            ir, d, real_with_high_word(ir, real_like(d, 0x1p-1074), real_high_word(ir, r)), true);
    return real_refine_reciprocal(ir, d, r, false);
}

// Compares a magnitude with a power of two, and is false of a NaN. To spare the GPU's double
// precision, the high word stands in as a real(4). That makes NaNs of all from 2**1017.
static LLVMValueRef compare_size(const Ir *ir, LLVMValueRef x, LLVMRealPredicate relation,
                                 int exponent) {
    LLVMValueRef sides[] = {x, real_like(x, ldexp(1, exponent))};
    for (int i = 0; i < COUNT_OF(sides); i++)
        sides[i] = LLVMBuildBitCast(ir->builder, real_high_word(ir, sides[i]),
                                    LLVMFloatTypeInContext(ir->llvm), "");
    // LLVM would make its own fabs of such a word an AND, which a GPU's comparison cannot absorb.
    LLVMValueRef size =
        ir_call_intrinsic(ir, is_gpu(ir) && is_double(x) ? "nvvm.fabs" : "fabs", sides, 1);
    return LLVMBuildFCmp(ir->builder, relation, size, sides[1], "");
}

// The reciprocal and the quotient must be normal, and the remainder exact. A divisor that is too
// small or not finite, and an overflow, make the quotient NaN. The GPU's real(4) reciprocal of a
// divisor that is too large is 0, and then so is the quotient.
static LLVMValueRef is_right(const Ir *ir, LLVMValueRef a, LLVMValueRef d, LLVMValueRef quotient) {
    LLVMBuilderRef builder = ir->builder;
    int least_numerator = is_double(a) ? -966 : -100, least = is_double(a) ? -1014 : -125;
    bool is_known = fabs(real_constant(a)) >= ldexp(1, least_numerator);
    if (LLVMIsConstant(d))
        least = (int)fmax(least, least_numerator + 1 - logb(real_constant(d)));
    LLVMValueRef right = compare_size(ir, quotient, LLVMRealOGE, least);
    if (!is_known && !LLVMIsConstant(d))
        right = LLVMBuildAnd(builder, right, compare_size(ir, a, LLVMRealOGE, least_numerator), "");
    if (!is_known) {
        LLVMValueRef are_zeros =
            LLVMBuildFCmp(builder, LLVMRealOGE, real_negation(ir, real_magnitude(ir, a)),
                          real_magnitude(ir, quotient), "");
        right = LLVMBuildOr(builder, right, are_zeros, "");
    }
    if (LLVMIsConstant(d) || real_constant(a) == 1 || (is_gpu(ir) && is_single(d)))
        return right;
    return LLVMBuildAnd(builder, right, compare_size(ir, d, LLVMRealOLT, is_double(d) ? 1016 : 126),
                        "");
}

// A remainder of zero is +0, which can hide the sign of a quotient of -0. With a constant divisor,
// one of the correction's two forms does not.
static LLVMValueRef quotient_of(const Ir *ir, LLVMValueRef a, LLVMValueRef d, LLVMValueRef r) {
    if (real_constant(a) == 1)
        return r;
    LLVMValueRef first = real_product(ir, a, r);
    if (real_constant(d) > 0)
        return fused_rest(ir, fused_sum(ir, d, first, real_negation(ir, a)), r, first);
    LLVMValueRef quotient = fused_sum(ir, fused_rest(ir, d, first, a), r, first);
    if (LLVMIsConstant(d) || fabs(real_constant(a)) > 0)
        return quotient;
    return ir_call_intrinsic(ir, "copysign", (LLVMValueRef[]){quotient, first}, 2);
}

static LLVMValueRef divide_quickly(const Ir *ir, LLVMValueRef a, LLVMValueRef d,
                                   LLVMValueRef *all_are_right) {
    LLVMValueRef quotient = quotient_of(ir, a, d, reciprocal_of(ir, d));
    LLVMValueRef right = is_right(ir, a, d, quotient);
    *all_are_right = *all_are_right ? LLVMBuildAnd(ir->builder, *all_are_right, right, "") : right;
    return quotient;
}

// ---- A batch ----

// The weights keep the rare block out of the way.
static void branch_unless(const Ir *ir, LLVMValueRef is_done, LLVMBasicBlockRef rare,
                          LLVMBasicBlockRef after) {
    static const char name[] = "branch_weights";
    LLVMValueRef weights[] = {LLVMMDStringInContext(ir->llvm, name, strlen(name)),
                              target_int32(ir, 1000), target_int32(ir, 1)};
    LLVMSetMetadata(LLVMBuildCondBr(ir->builder, is_done, after, rare),
                    ir_metadata_kind(ir->llvm, "prof"),
                    LLVMMDNodeInContext(ir->llvm, weights, COUNT_OF(weights)));
    LLVMPositionBuilderAtEnd(ir->builder, rare);
}

static LLVMValueRef operand_in(const Map *copies, LLVMValueRef at, int index) {
    return map_get(copies, LLVMGetOperand(at, index)) ?: LLVMGetOperand(at, index);
}

// Returns the first instruction after it.
static LLVMValueRef expand(const Ir *ir, const Batch *batch) {
    enum { QUICK, SLOW, WAYS };
    Arena *arena = &ir->context->arena;
    LLVMPositionBuilderBefore(ir->builder, LLVMGetNextInstruction(VEC_LAST(batch->steps)));
    VEC_EACH (at, batch->later)
        target_move_to_builder(ir, *at);
    LLVMValueRef next = LLVMGetNextInstruction(VEC_LAST(batch->steps)), all_are_right = NULL;
    Map copies[WAYS] = {0};
    VEC_EACH (at, batch->steps) {
        LLVMPositionBuilderBefore(ir->builder, *at);
        map_put(arena, &copies[QUICK], *at,
                can_expand(ir, *at)
                    ? divide_quickly(ir, operand_in(&copies[QUICK], *at, 0),
                                     operand_in(&copies[QUICK], *at, 1), &all_are_right)
                    : target_clone(ir, *at, &copies[QUICK]));
    }
    LLVMBasicBlockRef after = LLVMGetInstructionParent(next), blocks[WAYS];
    blocks[QUICK] = target_split_before(ir, next);
    blocks[SLOW] = LLVMInsertBasicBlockInContext(ir->llvm, after, "");
    LLVMInstructionEraseFromParent(LLVMGetBasicBlockTerminator(blocks[QUICK]));
    branch_unless(ir, all_are_right, blocks[SLOW], after);
    VEC_EACH (at, batch->steps)
        map_put(arena, &copies[SLOW], *at, target_clone(ir, *at, &copies[SLOW]));
    LLVMBuildBr(ir->builder, after);

    LLVMPositionBuilderBefore(ir->builder, next);
    for (int i = batch->steps.count - 1; i >= 0; i--) {
        LLVMValueRef at = batch->steps.items[i];
        if (LLVMGetFirstUse(at)) {
            LLVMValueRef phi = LLVMBuildPhi(ir->builder, LLVMTypeOf(at), "");
            LLVMValueRef values[] = {map_get(&copies[QUICK], at), map_get(&copies[SLOW], at)};
            LLVMAddIncoming(phi, values, blocks, WAYS);
            LLVMReplaceAllUsesWith(at, phi);
        }
        LLVMInstructionEraseFromParent(at);
    }
    return next;
}

static void expand_all(const Ir *ir, LLVMValueRef function) {
    for (LLVMValueRef at = target_first_instruction(function); at;) {
        Batch batch = can_expand(ir, at) ? find_batch(ir, at) : (Batch){0};
        if (batch.divisions > 1 || (batch.divisions && gains_alone(at))) {
            at = expand(ir, &batch);
            arithmetic_remark(ir, function, REMARK_RECIPROCALS);
        } else {
            at = target_next_instruction(at);
        }
    }
}

// A fallback is left alone.
void divisions_expand(const Ir *ir) {
    if (!pass_is_on(&ir->context->options, "divisions"))
        return;
    timing_begin(ir->context->options.timings, "divisions");
    EACH_FUNCTION(function, ir->module)
    if (!target_has_attribute(function, LLVMAttributeFunctionIndex, "optnone"))
        expand_all(ir, function);
    LLVMClearInsertionPosition(ir->builder);
    LLVMSetCurrentDebugLocation2(ir->builder, NULL);
    timing_end(ir->context->options.timings);
}
