// Short names for the instructions of this folder's formulas, on reals of kinds 4 and 8. None may
// be contracted or reassociated.
#pragma once

#include "codegen/target/arithmetic/arithmetic.h"

static inline bool is_double(LLVMValueRef x) {
    return LLVMGetTypeKind(LLVMTypeOf(x)) == LLVMDoubleTypeKind;
}

static inline bool is_single(LLVMValueRef x) {
    return LLVMGetTypeKind(LLVMTypeOf(x)) == LLVMFloatTypeKind;
}

static inline LLVMValueRef real_like(LLVMValueRef x, double value) {
    return LLVMConstReal(LLVMTypeOf(x), value);
}

static inline LLVMValueRef real_sum(const Ir *ir, LLVMValueRef a, LLVMValueRef b) {
    return LLVMBuildFAdd(ir->builder, a, b, "");
}

static inline LLVMValueRef real_difference(const Ir *ir, LLVMValueRef a, LLVMValueRef b) {
    return LLVMBuildFSub(ir->builder, a, b, "");
}

static inline LLVMValueRef real_product(const Ir *ir, LLVMValueRef a, LLVMValueRef b) {
    return LLVMBuildFMul(ir->builder, a, b, "");
}

static inline LLVMValueRef real_negation(const Ir *ir, LLVMValueRef x) {
    return LLVMBuildFNeg(ir->builder, x, "");
}

static inline LLVMValueRef real_magnitude(const Ir *ir, LLVMValueRef x) {
    return ir_call_intrinsic(ir, "fabs", &x, 1);
}

// a*b + c and c - a*b, each rounded once.
static inline LLVMValueRef fused_sum(const Ir *ir, LLVMValueRef a, LLVMValueRef b, LLVMValueRef c) {
    return ir_call_intrinsic(ir, "fma", (LLVMValueRef[]){a, b, c}, 3);
}

static inline LLVMValueRef fused_rest(const Ir *ir, LLVMValueRef a, LLVMValueRef b,
                                      LLVMValueRef c) {
    return fused_sum(ir, real_negation(ir, a), b, c);
}

static inline LLVMValueRef real_is(const Ir *ir, LLVMValueRef x, LLVMRealPredicate relation,
                                   double value) {
    return LLVMBuildFCmp(ir->builder, relation, x, real_like(x, value), "");
}

// ---- reals.c ----

// NaN unless it is a constant.
double real_constant(LLVMValueRef x);

// The 32 bits that hold the sign and the exponent; and x with others in their place.
LLVMValueRef real_high_word(const Ir *ir, LLVMValueRef x);
LLVMValueRef real_with_high_word(const Ir *ir, LLVMValueRef x, LLVMValueRef word);

// Refines r towards 1/x. Its relative error is squared, or cubed.
LLVMValueRef real_refine_reciprocal(const Ir *ir, LLVMValueRef x, LLVMValueRef r, bool cubes);

// A sum of two reals, with about twice their precision. A low part of NULL is 0.
typedef struct Pair {
    LLVMValueRef high, low;
} Pair;

Pair pair_product(const Ir *ir, Pair a, Pair b); // `a` may be empty, and is then 1

// Notes it in the function, and in those that call it.
typedef enum Remark {
    REMARK_ROOTS,
    REMARK_OWN_POWER,
    REMARK_SINCOS,
    REMARK_RECIPROCALS,
    REMARK_COUNT
} Remark;
void arithmetic_remark(const Ir *ir, LLVMValueRef function, Remark remark);

// ---- real_power.c ----

enum { LARGEST_OWN_EXPONENT = 8 };

// The function that takes the place of `pow`, which it calls for unusual arguments.
LLVMValueRef real_power_function(const Ir *ir, LLVMValueRef pow);
