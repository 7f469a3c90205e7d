// Elemental intrinsics: the conversions and arithmetic here, the other families in their own files.
#include "codegen/llvm/scalar/scalar_parts.h"

#include <math.h>

enum { IOSTAT_END = -1, IOSTAT_EOR = -2 };

LLVMValueRef scalar_magnitude(const Ir *ir, LLVMValueRef x) {
    if (!is_integer(x))
        return math(ir, "fabs", x);
    LLVMValueRef least_is_poison = LLVMConstNull(LLVMInt1TypeInContext(ir->llvm));
    return ir_call_intrinsic(ir, "abs", (LLVMValueRef[]){x, least_is_poison}, 2);
}

// What truncates to the nearest whole number, with halves going away from zero. Adding a full half
// would carry the real just below one half up to 1. The sum must not fuse with a product in x.
static LLVMValueRef nudged(const Ir *ir, LLVMValueRef x) {
    double below_half = 0.5 - ldexp(0.5, -model_of(x)->digits);
    return LLVMBuildFAdd(ir->builder, x, math2(ir, "copysign", like(x, below_half), x), "");
}

static LLVMValueRef with_sign(const Ir *ir, LLVMValueRef a, LLVMValueRef b) {
    if (!is_integer(a))
        return math2(ir, "copysign", a, b);
    LLVMValueRef size = scalar_magnitude(ir, a);
    LLVMValueRef negated = LLVMBuildNeg(ir->builder, size, "");
    return choose(ir, holds(ir, b, OP_LT, 0), negated, size);
}

// Not `frem`, which NVPTX computes inexactly.
static LLVMValueRef remainder_of(const Ir *ir, LLVMValueRef a, LLVMValueRef p) {
    return is_integer(a) ? LLVMBuildSRem(ir->builder, a, p, "") : math2(ir, "fmod", a, p);
}

static LLVMValueRef modulo(const Ir *ir, LLVMValueRef a, LLVMValueRef p) {
    LLVMValueRef rest = remainder_of(ir, a, p);
    // In this form a constant p leaves one comparison, and a power of two only a mask.
    LLVMValueRef is_above = holds(ir, rest, OP_GT, 0);
    LLVMValueRef is_below = holds(ir, rest, OP_LT, 0);
    LLVMValueRef wraps = choose(ir, holds(ir, p, OP_LT, 0), is_above, is_below);
    LLVMValueRef result = choose(ir, wraps, add(ir, rest, p), rest);
    return is_integer(a) ? result : math2(ir, "copysign", result, p); // a zero's sign too
}

static LLVMValueRef positive_difference(const Ir *ir, LLVMValueRef x, LLVMValueRef y) {
    LLVMValueRef difference = subtract(ir, x, y);
    return choose(ir, scalar_compare(ir, x, OP_LE, y), like(x, 0), difference);
}

static LLVMValueRef extreme(const Ir *ir, const Expr *call, const LLVMValueRef *arguments) {
    LLVMValueRef result = arguments[0];
    for (int i = 1; i < call->intrinsic.arguments.count; i++)
        if (arguments[i])
            result = scalar_extreme(ir, call->type, call->intrinsic.which->id == INTRINSIC_MAX,
                                    result, arguments[i]);
    return result;
}

static LLVMValueRef out_of_range(const Ir *ir, LLVMValueRef x, Type mold, LLVMValueRef round) {
    LLVMTypeRef target = scalar_type(ir, mold);
    LLVMTypeRef wide = LLVMDoubleTypeInContext(ir->llvm);
    if (mold.category == TYPE_REAL) {
        LLVMValueRef size = math(ir, "fabs", scalar_cast(ir, x, wide));
        LLVMValueRef was_finite = holds(ir, size, OP_LT, INFINITY);
        return both(ir, was_finite, holds(ir, scalar_cast(ir, size, target), OP_EQ, INFINITY));
    }
    if (is_integer(x))
        return scalar_compare(ir, scalar_cast(ir, scalar_cast(ir, x, target), LLVMTypeOf(x)), OP_NE,
                              x);
    x = scalar_cast(ir, x, wide);
    if (round) {
        LLVMValueRef nearest = nudged(ir, x);
        x = choose(ir, scalar_is_true(ir, round), nearest, x);
    }
    x = math(ir, "trunc", x);
    double limit = ldexp(1, (8 * mold.kind) - 1);
    LLVMValueRef is_above_least = holds(ir, x, OP_GE, -limit);
    return invert(ir, both(ir, is_above_least, holds(ir, x, OP_LT, limit)));
}

// Those whose result need not have the argument's type.
static LLVMValueRef conversion(const Ir *ir, const Expr *call, const LLVMValueRef *arguments) {
    Expr *const *written = call->intrinsic.arguments.items;
    Type from = written[0]->type;
    LLVMValueRef x = arguments[0];
    switch (call->intrinsic.which->id) {
    case INTRINSIC_INT:
    case INTRINSIC_REAL:
    case INTRINSIC_IEEE_REAL:
    case INTRINSIC_LOGICAL: break;
    case INTRINSIC_AINT: x = math(ir, "trunc", x); break;
    case INTRINSIC_ANINT: x = math(ir, "trunc", nudged(ir, x)); break;
    case INTRINSIC_NINT: x = nudged(ir, x); break;
    case INTRINSIC_CEILING: x = math(ir, "ceil", x); break;
    case INTRINSIC_FLOOR: x = math(ir, "floor", x); break;
    case INTRINSIC_CMPLX: {
        if (!arguments[1])
            break;
        LLVMTypeRef part = scalar_type(ir, type_of(TYPE_REAL, call->type.kind));
        x = scalar_cast(ir, x, part);
        return complex_join(ir, (Parts){x, scalar_cast(ir, arguments[1], part)});
    }
    case INTRINSIC_DPROD:
        x = scalar_convert(ir, x, from, call->type);
        return multiply(ir, x, scalar_cast(ir, arguments[1], LLVMTypeOf(x)));
    case INTRINSIC_OUT_OF_RANGE: return out_of_range(ir, x, written[1]->type, arguments[2]);
    default: return NULL;
    }
    return scalar_convert(ir, x, from, call->type);
}

static LLVMValueRef of_integer_or_real(const Ir *ir, const Expr *call,
                                       const LLVMValueRef *arguments) {
    IntrinsicId id = call->intrinsic.which->id;
    LLVMValueRef x = arguments[0];
    switch (id) {
    case INTRINSIC_ABS: return scalar_magnitude(ir, x);
    case INTRINSIC_SIGN: return with_sign(ir, x, arguments[1]);
    case INTRINSIC_DIM: return positive_difference(ir, x, arguments[1]);
    case INTRINSIC_MOD: return remainder_of(ir, x, arguments[1]);
    case INTRINSIC_MODULO: return modulo(ir, x, arguments[1]);
    case INTRINSIC_MAX:
    case INTRINSIC_MIN: return extreme(ir, call, arguments);
    case INTRINSIC_IS_IOSTAT_END: return holds(ir, x, OP_EQ, IOSTAT_END);
    case INTRINSIC_IS_IOSTAT_EOR: return holds(ir, x, OP_EQ, IOSTAT_EOR);
    default: break;
    }
    LLVMValueRef result = scalar_mathematical(ir, id, arguments);
    if (result)
        return result;
    return (is_integer(x) ? scalar_bits : scalar_representation)(ir, call, arguments);
}

LLVMValueRef scalar_intrinsic(const Ir *ir, const Expr *call, const LLVMValueRef *arguments) {
    IntrinsicId id = call->intrinsic.which->id;
    if (id == INTRINSIC_MERGE)
        return choose(ir, scalar_is_true(ir, arguments[2]), arguments[0], arguments[1]);
    Type first = call->intrinsic.arguments.items[0]->type;
    if (!type_is_numeric(first) && first.category != TYPE_LOGICAL)
        return NULL;
    LLVMValueRef result = conversion(ir, call, arguments);
    if (!result)
        result = is_complex(arguments[0]) ? complex_intrinsic(ir, id, arguments[0])
                                          : of_integer_or_real(ir, call, arguments);
    bool is_bit = result && is_integer(result) && scalar_width(result) == 1;
    return is_bit ? scalar_from_bit(ir, result, call->type) : result;
}
