// What the scalar*.c files share: short names for instructions, so that formulas stay readable.
// Each takes integers or reals of any width unless it says otherwise.
#pragma once

#include "codegen/llvm/scalar/scalar.h"
#include "frontend/ast/constant.h"
#include "frontend/ast/intrinsics/intrinsics.h"

static inline bool is_integer(LLVMValueRef x) {
    return LLVMGetTypeKind(LLVMTypeOf(x)) == LLVMIntegerTypeKind;
}

static inline bool is_complex(LLVMValueRef x) {
    return LLVMGetTypeKind(LLVMTypeOf(x)) == LLVMStructTypeKind;
}

// A constant of x's type.
static inline LLVMValueRef like(LLVMValueRef x, double value) {
    return is_integer(x) ? LLVMConstInt(LLVMTypeOf(x), (uint64_t)(int64_t)value, true)
                         : LLVMConstReal(LLVMTypeOf(x), value);
}

static inline LLVMValueRef choose(const Ir *ir, LLVMValueRef bit, LLVMValueRef a, LLVMValueRef b) {
    return LLVMBuildSelect(ir->builder, bit, a, b, "");
}

static inline LLVMValueRef both(const Ir *ir, LLVMValueRef a, LLVMValueRef b) {
    return LLVMBuildAnd(ir->builder, a, b, "");
}

static inline LLVMValueRef either(const Ir *ir, LLVMValueRef a, LLVMValueRef b) {
    return LLVMBuildOr(ir->builder, a, b, "");
}

static inline LLVMValueRef differ(const Ir *ir, LLVMValueRef a, LLVMValueRef b) {
    return LLVMBuildXor(ir->builder, a, b, "");
}

static inline LLVMValueRef invert(const Ir *ir, LLVMValueRef x) {
    return LLVMBuildNot(ir->builder, x, "");
}

// ---- scalar.c ----

// + - * / and the relations take complex values too.
LLVMValueRef scalar_arithmetic(const Ir *ir, Operator op, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef scalar_negate(const Ir *ir, LLVMValueRef x);

// Gives an i1. Only /= holds of a NaN.
LLVMValueRef scalar_compare(const Ir *ir, LLVMValueRef a, Operator relation, LLVMValueRef b);

// Between any integers and reals, as Fortran converts them.
LLVMValueRef scalar_cast(const Ir *ir, LLVMValueRef x, LLVMTypeRef type);

int scalar_width(LLVMValueRef x);

static inline const RealModel *model_of(LLVMValueRef x) {
    return real_model(scalar_width(x) / 8);
}

static inline LLVMValueRef math(const Ir *ir, const char *name, LLVMValueRef x) {
    return scalar_math(ir, name, &x, 1);
}

static inline LLVMValueRef math2(const Ir *ir, const char *name, LLVMValueRef a, LLVMValueRef b) {
    return scalar_math(ir, name, (LLVMValueRef[]){a, b}, 2);
}

static inline LLVMValueRef add(const Ir *ir, LLVMValueRef a, LLVMValueRef b) {
    return scalar_arithmetic(ir, OP_ADD, a, b);
}

static inline LLVMValueRef subtract(const Ir *ir, LLVMValueRef a, LLVMValueRef b) {
    return scalar_arithmetic(ir, OP_SUBTRACT, a, b);
}

static inline LLVMValueRef multiply(const Ir *ir, LLVMValueRef a, LLVMValueRef b) {
    return scalar_arithmetic(ir, OP_MULTIPLY, a, b);
}

static inline LLVMValueRef divide(const Ir *ir, LLVMValueRef a, LLVMValueRef b) {
    return scalar_arithmetic(ir, OP_DIVIDE, a, b);
}

static inline LLVMValueRef times(const Ir *ir, LLVMValueRef x, double factor) {
    return multiply(ir, x, like(x, factor));
}

static inline LLVMValueRef holds(const Ir *ir, LLVMValueRef x, Operator relation, double value) {
    return scalar_compare(ir, x, relation, like(x, value));
}

// ---- scalar_complex.c ----

typedef struct Parts {
    LLVMValueRef re, im;
} Parts;

Parts complex_parts(const Ir *ir, LLVMValueRef z);
LLVMValueRef complex_join(const Ir *ir, Parts z);
LLVMValueRef complex_arithmetic(const Ir *ir, Operator op, LLVMValueRef a, LLVMValueRef b);

// ---- scalar_power.c ----

// The exponent is an integer, or has the base's type.
LLVMValueRef scalar_power(const Ir *ir, LLVMValueRef base, LLVMValueRef exponent);

// ---- scalar_intrinsic.c ----

// ABS. The least integer gives itself, which is right when read as unsigned.
LLVMValueRef scalar_magnitude(const Ir *ir, LLVMValueRef x);

// ---- Families of intrinsics. Each gives NULL for a stranger, and an i1 for a logical ----

LLVMValueRef complex_intrinsic(const Ir *ir, IntrinsicId id, LLVMValueRef z);
LLVMValueRef scalar_mathematical(const Ir *ir, IntrinsicId id, const LLVMValueRef *arguments);
LLVMValueRef scalar_representation(const Ir *ir, const Expr *call, const LLVMValueRef *arguments);
LLVMValueRef scalar_bits(const Ir *ir, const Expr *call, const LLVMValueRef *arguments);

// Zero when `count` is not below x's width.
LLVMValueRef scalar_shift(const Ir *ir, LLVMOpcode shift, LLVMValueRef x, LLVMValueRef count);
