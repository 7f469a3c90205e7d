// The mathematical intrinsics on constants, computed as long double and rounded once.
#include "frontend/sema/fold/fold_parts.h"

#include <math.h>

enum { HIGHEST_BESSEL_ORDER = 100000 };

#define DEGREE (M_PIl / 180)

// Reduced exactly, so that multiples of 90 degrees give 0 and 1.
static long double sine_after_quarters(long double degrees, int quarters) {
    int turned;
    long double rest = remquol(degrees, 90, &turned) * DEGREE;
    int quadrant = (turned + quarters) & 3;
    long double sine = quadrant & 1 ? cosl(rest) : sinl(rest);
    return quadrant & 2 ? 0 - sine : sine;
}

static long double sine_of_degrees(long double x) {
    return sine_after_quarters(x, 0);
}

static long double cosine_of_degrees(long double x) {
    return sine_after_quarters(x, 1);
}

static long double tangent_of_degrees(long double x) {
    return sine_of_degrees(x) / cosine_of_degrees(x);
}

static long double cotangent_of_degrees(long double x) {
    return cosine_of_degrees(x) / sine_of_degrees(x);
}

static long double cotangent(long double x) {
    return 1 / tanl(x);
}

static Complex complex_cotangent(Complex z) {
    return 1 / ctanl(z);
}

// lgammal would write a global.
static long double log_gamma(long double x) {
    int sign;
    return lgammal_r(x, &sign);
}

static long double scaled_erfc(long double x) {
    long double square = x * x;
    if (x < 50)
        return expl(square) * erfcl(x) * (1 + fmal(x, x, -square));
    // The asymptotic series, where erfc would underflow.
    long double sum = 1;
    for (int k = 8; k > 0; k--)
        sum = 1 - (sum * ((2 * k) - 1) / (2 * square));
    return sum * M_2_SQRTPIl / (2 * x);
}

// Rounding sqrtl's result again can miss the nearest double.
static long double double_root(long double x) {
    return sqrt((double)x);
}

typedef struct Function {
    long double (*of_real)(long double);
    Complex (*of_complex)(Complex);
    bool in_degrees; // the result is
} Function;

static const Function functions[INTRINSIC_COUNT_OF_IDS] = {
    [INTRINSIC_ACOS] = {acosl, cacosl, false},
    [INTRINSIC_ACOSD] = {acosl, NULL, true},
    [INTRINSIC_ACOSH] = {acoshl, cacoshl, false},
    [INTRINSIC_ASIN] = {asinl, casinl, false},
    [INTRINSIC_ASIND] = {asinl, NULL, true},
    [INTRINSIC_ASINH] = {asinhl, casinhl, false},
    [INTRINSIC_ATAN] = {atanl, catanl, false},
    [INTRINSIC_ATAND] = {atanl, NULL, true},
    [INTRINSIC_ATANH] = {atanhl, catanhl, false},
    [INTRINSIC_BESSEL_J0] = {j0l, NULL, false},
    [INTRINSIC_BESSEL_J1] = {j1l, NULL, false},
    [INTRINSIC_BESSEL_Y0] = {y0l, NULL, false},
    [INTRINSIC_BESSEL_Y1] = {y1l, NULL, false},
    [INTRINSIC_COS] = {cosl, ccosl, false},
    [INTRINSIC_COSD] = {cosine_of_degrees, NULL, false},
    [INTRINSIC_COSH] = {coshl, ccoshl, false},
    [INTRINSIC_COTAN] = {cotangent, complex_cotangent, false},
    [INTRINSIC_COTAND] = {cotangent_of_degrees, NULL, false},
    [INTRINSIC_ERF] = {erfl, NULL, false},
    [INTRINSIC_ERFC] = {erfcl, NULL, false},
    [INTRINSIC_ERFC_SCALED] = {scaled_erfc, NULL, false},
    [INTRINSIC_EXP] = {expl, cexpl, false},
    [INTRINSIC_GAMMA] = {tgammal, NULL, false},
    [INTRINSIC_LOG] = {logl, clogl, false},
    [INTRINSIC_LOG10] = {log10l, NULL, false},
    [INTRINSIC_LOG_GAMMA] = {log_gamma, NULL, false},
    [INTRINSIC_SIN] = {sinl, csinl, false},
    [INTRINSIC_SIND] = {sine_of_degrees, NULL, false},
    [INTRINSIC_SINH] = {sinhl, csinhl, false},
    [INTRINSIC_SQRT] = {sqrtl, csqrtl, false},
    [INTRINSIC_TAN] = {tanl, ctanl, false},
    [INTRINSIC_TAND] = {tangent_of_degrees, NULL, false},
    [INTRINSIC_TANH] = {tanhl, ctanhl, false},
};

static bool compute(IntrinsicId id, Value a, Value b, Complex *result) {
    Function function = functions[id];
    if (id == INTRINSIC_BESSEL_JN || id == INTRINSIC_BESSEL_YN) {
        if (a.scalar.integer < 0 || a.scalar.integer > HIGHEST_BESSEL_ORDER)
            return false;
        *result =
            (id == INTRINSIC_BESSEL_JN ? jnl : ynl)((int)a.scalar.integer, b.scalar.number.re);
    } else if (id == INTRINSIC_ATAN2 || id == INTRINSIC_ATAN2D) {
        *result = atan2l(a.scalar.number.re, b.scalar.number.re);
        function.in_degrees = id == INTRINSIC_ATAN2D;
    } else if (id == INTRINSIC_HYPOT) {
        *result = hypotl(a.scalar.number.re, b.scalar.number.re);
    } else if (a.type.category == TYPE_COMPLEX && function.of_complex) {
        *result = function.of_complex(make_complex(a.scalar.number.re, a.scalar.number.im));
    } else if (a.type.category == TYPE_REAL && function.of_real) {
        bool is_double_root = id == INTRINSIC_SQRT && a.type.kind == 8;
        *result = (is_double_root ? double_root : function.of_real)(a.scalar.number.re);
    } else {
        return false;
    }
    if (function.in_degrees)
        *result = creall(*result) / DEGREE;
    return true;
}

Value fold_mathematical(Folder *folder, IntrinsicId id, Value a, Value b) {
    Complex result;
    if (!fold_is_finite(a) || !fold_is_finite(b) || !fold_is_exact(folder->expr->type) ||
        !compute(id, a, b, &result))
        return NO_VALUE;
    if (folder->expr->type.category == TYPE_COMPLEX &&
        (isnan(creall(result)) || isnan(cimagl(result))))
        return fold_error(folder, arena_format(&folder->context->arena,
                                               "the argument of '%s' is outside its domain",
                                               folder->expr->intrinsic.which->name));
    return fold_number(folder, folder->expr->type, creall(result), cimagl(result));
}
