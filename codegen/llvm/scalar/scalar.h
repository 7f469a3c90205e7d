// Operations on single numeric and logical values, of the types that scalar_type gives.
#pragma once

#include "codegen/target/ir.h"
#include "frontend/ast/expr.h"

LLVMValueRef scalar_constant(const Ir *ir, Type type, Scalar value);
LLVMValueRef scalar_convert(const Ir *ir, LLVMValueRef value, Type from, Type to);

// Between a logical and i1.
LLVMValueRef scalar_is_true(const Ir *ir, LLVMValueRef logical);
LLVMValueRef scalar_from_bit(const Ir *ir, LLVMValueRef bit, Type logical);

// `right` is NULL in a unary operation. It has the type `operands`, like `left`, except for the
// integer exponent of a power. Comparisons give a default logical.
LLVMValueRef scalar_operation(const Ir *ir, Operator op, Type operands, LLVMValueRef left,
                              LLVMValueRef right);

// One element of an elemental EXPR_INTRINSIC with no character arguments. `arguments` has a value
// for each of the call's, or NULL. Returns NULL when device code has no such intrinsic. For
// MVBITS it returns the new value of TO. The types of the IEEE modules are i32.
LLVMValueRef scalar_intrinsic(const Ir *ir, const Expr *call, const LLVMValueRef *arguments);

// The larger or smaller of two integers or reals, as MAX and MIN choose.
LLVMValueRef scalar_extreme(const Ir *ir, Type type, bool larger, LLVMValueRef a, LLVMValueRef b);

// A function of C's maths library on reals, by its name for doubles: "sqrt", "hypot".
LLVMValueRef scalar_math(const Ir *ir, const char *name, const LLVMValueRef *arguments, int count);
