// The mathematical intrinsics of a real argument.
#include "codegen/llvm/scalar/scalar_parts.h"

#include <math.h>

// erfc underflows not far above this, and the asymptotic series has converged.
enum { ERFC_SERIES_START = 25, ERFC_SERIES_TERMS = 7 };

static const char *const library_names[INTRINSIC_COUNT_OF_IDS] = {
    [INTRINSIC_ACOS] = "acos",        [INTRINSIC_ACOSH] = "acosh",  [INTRINSIC_ASIN] = "asin",
    [INTRINSIC_ASINH] = "asinh",      [INTRINSIC_ATAN] = "atan",    [INTRINSIC_ATANH] = "atanh",
    [INTRINSIC_BESSEL_J0] = "j0",     [INTRINSIC_BESSEL_J1] = "j1", [INTRINSIC_BESSEL_Y0] = "y0",
    [INTRINSIC_BESSEL_Y1] = "y1",     [INTRINSIC_COS] = "cos",      [INTRINSIC_COSH] = "cosh",
    [INTRINSIC_ERF] = "erf",          [INTRINSIC_ERFC] = "erfc",    [INTRINSIC_EXP] = "exp",
    [INTRINSIC_GAMMA] = "tgamma",     [INTRINSIC_LOG] = "log",      [INTRINSIC_LOG10] = "log10",
    [INTRINSIC_LOG_GAMMA] = "lgamma", [INTRINSIC_SIN] = "sin",      [INTRINSIC_SINH] = "sinh",
    [INTRINSIC_SQRT] = "sqrt",        [INTRINSIC_TAN] = "tan",      [INTRINSIC_TANH] = "tanh",
};

// The angle is reduced exactly, so that results of 0, 1/2 and 1 are exact too.
static LLVMValueRef of_degrees(const Ir *ir, IntrinsicId id, LLVMValueRef x) {
    LLVMValueRef turn = math2(ir, "fmod", x, like(x, 360));
    LLVMValueRef quarters = math(ir, "rint", times(ir, turn, 1.0 / 90));
    LLVMValueRef rest = subtract(ir, turn, times(ir, quarters, 90));
    LLVMValueRef size = math(ir, "fabs", rest);
    LLVMValueRef radians = times(ir, rest, M_PI / 180);
    LLVMValueRef cosine = math(ir, "cos", radians);
    LLVMValueRef sine = math(ir, "fabs", math(ir, "sin", radians));
    sine = choose(ir, holds(ir, size, OP_EQ, 30), like(x, 0.5), sine);
    sine = math2(ir, "copysign", choose(ir, holds(ir, size, OP_EQ, 45), cosine, sine), rest);

    LLVMValueRef quadrant = scalar_cast(ir, quarters, LLVMInt32TypeInContext(ir->llvm));
    quadrant = LLVMBuildFreeze(ir->builder, quadrant, ""); // of a NaN
    LLVMValueRef results[2];                               // the sine and the cosine
    for (int i = 0; i < COUNT_OF(results); i++) {
        LLVMValueRef n = add(ir, both(ir, quadrant, like(quadrant, 3)), like(quadrant, i));
        LLVMValueRef value = choose(ir, scalar_is_true(ir, both(ir, n, like(n, 1))), cosine, sine);
        LLVMValueRef is_negated = scalar_is_true(ir, both(ir, n, like(n, 2)));
        results[i] = choose(ir, is_negated, subtract(ir, like(x, 0), value), value);
    }
    if (id == INTRINSIC_COTAND)
        return divide(ir, results[1], results[0]);
    return id == INTRINSIC_TAND ? divide(ir, results[0], results[1])
                                : results[id == INTRINSIC_COSD];
}

static LLVMValueRef in_degrees(const Ir *ir, LLVMValueRef radians) {
    return times(ir, radians, 180 / M_PI);
}

// Computed as a double, because exp(x*x) magnifies the rounding of the square.
static LLVMValueRef scaled_erfc(const Ir *ir, LLVMValueRef argument) {
    LLVMValueRef x = scalar_cast(ir, argument, LLVMDoubleTypeInContext(ir->llvm));
    LLVMValueRef one = like(x, 1);
    LLVMValueRef square = LLVMBuildFMul(ir->builder, x, x, "");
    LLVMValueRef error =
        scalar_math(ir, "fma", (LLVMValueRef[]){x, x, scalar_negate(ir, square)}, 3);
    LLVMValueRef growth = multiply(ir, math(ir, "exp", square), add(ir, one, error));
    LLVMValueRef near = multiply(ir, growth, math(ir, "erfc", x));

    LLVMValueRef step = divide(ir, like(x, 0.5), square);
    LLVMValueRef sum = one;
    for (int k = ERFC_SERIES_TERMS; k > 0; k--)
        sum = subtract(ir, one, multiply(ir, sum, times(ir, step, (2 * k) - 1)));
    LLVMValueRef far = divide(ir, times(ir, sum, M_2_SQRTPI / 2), x);
    LLVMValueRef result = choose(ir, holds(ir, x, OP_GT, ERFC_SERIES_START), far, near);
    return scalar_cast(ir, result, LLVMTypeOf(argument));
}

LLVMValueRef scalar_mathematical(const Ir *ir, IntrinsicId id, const LLVMValueRef *arguments) {
    LLVMValueRef x = arguments[0];
    switch (id) {
    case INTRINSIC_ATAN2: return scalar_math(ir, "atan2", arguments, 2);
    case INTRINSIC_HYPOT: return scalar_math(ir, "hypot", arguments, 2);
    case INTRINSIC_BESSEL_JN: return scalar_math(ir, "jn", arguments, 2);
    case INTRINSIC_BESSEL_YN: return scalar_math(ir, "yn", arguments, 2);
    case INTRINSIC_ACOSD: return in_degrees(ir, math(ir, "acos", x));
    case INTRINSIC_ASIND: return in_degrees(ir, math(ir, "asin", x));
    case INTRINSIC_ATAND: return in_degrees(ir, math(ir, "atan", x));
    case INTRINSIC_ATAN2D: return in_degrees(ir, scalar_math(ir, "atan2", arguments, 2));
    case INTRINSIC_COSD:
    case INTRINSIC_SIND:
    case INTRINSIC_COTAND:
    case INTRINSIC_TAND: return of_degrees(ir, id, x);
    case INTRINSIC_COTAN: return divide(ir, like(x, 1), math(ir, "tan", x));
    case INTRINSIC_ERFC_SCALED: return scaled_erfc(ir, x);
    default: return library_names[id] ? math(ir, library_names[id], x) : NULL;
    }
}
