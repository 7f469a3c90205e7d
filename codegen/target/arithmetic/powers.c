// Replaces calls of pow and powf. A constant exponent that is a multiple of 1/4 needs only square
// roots, products and perhaps a reciprocal:
//
//   x**1.5 = x*sqrt(x)        x**(-0.75) = (1/sqrt(sqrt(x)))**3        x**6.0 = x**2 * x**4
//
// The errors of those steps would add up to several units in the last place. So each value is a
// pair, whose low part is the error of its high one, as a fused multiply-add finds it. The result
// is rounded once, at the end. The high parts alone give the zeros, infinities and NaNs.
//
// On a GPU, any other real(8) power goes to real_power.c.
#include "codegen/target/arithmetic/reals.h"

#include <math.h>

enum { MOST_ROOTS = 2, LARGEST_EXPONENT = 16 };

static Pair whole_power(const Ir *ir, Pair base, unsigned exponent) {
    Pair result = {0};
    for (; exponent; exponent /= 2) {
        if (exponent % 2)
            result = pair_product(ir, result, base);
        if (exponent > 1)
            base = pair_product(ir, base, base);
    }
    return result;
}

// The low part is rest/(2*high). Subtracting the bits gives a reciprocal to one part in 20, and
// one step of Newton's to one in 400.
static Pair square_root(const Ir *ir, Pair x) {
    LLVMValueRef high = ir_call_intrinsic(ir, "sqrt", &x.high, 1);
    LLVMValueRef rest = fused_rest(ir, high, high, x.high);
    if (x.low)
        rest = real_sum(ir, rest, x.low);
    LLVMValueRef bias = target_int32(ir, is_double(high) ? 0x7fde6238 : 0x7ef311c7);
    LLVMValueRef guess = real_with_high_word(
        ir, real_like(high, 0), LLVMBuildSub(ir->builder, bias, real_high_word(ir, high), ""));
    LLVMValueRef half =
        fused_rest(ir, real_product(ir, high, guess), real_like(high, 0.5), real_like(high, 1));
    return (Pair){high, real_product(ir, real_product(ir, rest, guess), half)};
}

static Pair reciprocal(const Ir *ir, Pair x) {
    LLVMValueRef one = real_like(x.high, 1), high = LLVMBuildFDiv(ir->builder, one, x.high, "");
    LLVMValueRef rest = fused_rest(ir, high, x.high, one);
    return (Pair){high, real_product(ir, high, x.low ? fused_rest(ir, high, x.low, rest) : rest)};
}

// Of an infinity or a zero, the low part is NaN or has lost the sign.
static LLVMValueRef rounded(const Ir *ir, Pair x) {
    if (!x.low)
        return x.high;
    LLVMValueRef sum = real_sum(ir, x.high, x.low);
    return LLVMBuildSelect(ir->builder, real_is(ir, sum, LLVMRealONE, 0), sum, x.high, "");
}

// x**(count / 2**roots), in which no step overflows or underflows unless the result does.
static LLVMValueRef power_of_roots(const Ir *ir, LLVMValueRef x, int count, unsigned roots) {
    Pair root = {x, NULL};
    if (count < 0) {
        for (unsigned i = 0; i < roots; i++)
            root = square_root(ir, root);
        return rounded(ir, whole_power(ir, reciprocal(ir, root), (unsigned)-count));
    }
    Pair result = whole_power(ir, root, (unsigned)count >> roots);
    while (roots--) {
        root = square_root(ir, root);
        if (((unsigned)count >> roots) % 2)
            result = pair_product(ir, result, root);
    }
    return rounded(ir, result);
}

// The error of a tiny number's root would underflow, so that number is scaled. From an exponent of
// 1.5, its power is out of range anyway.
static LLVMValueRef fractional_power(const Ir *ir, LLVMValueRef x, int count, unsigned roots) {
    enum { SHIFT = 64 };
    LLVMBuilderRef builder = ir->builder;
    // Unlike their roots, the powers of -0 and -infinity are those of their magnitudes.
    x = LLVMBuildSelect(builder, real_is(ir, x, LLVMRealOEQ, -INFINITY), real_like(x, INFINITY),
                        real_sum(ir, x, real_like(x, 0)), "");
    double exponent = ldexp(count, -(int)roots);
    if (fabs(exponent) >= 1.5)
        return power_of_roots(ir, x, count, roots);
    LLVMValueRef is_tiny = real_is(ir, x, LLVMRealOLT, is_double(x) ? 0x1p-960 : 0x1p-90);
    LLVMValueRef scales[] = {real_like(x, ldexp(1, SHIFT)),
                             real_like(x, ldexp(1, (int)(-SHIFT * exponent)))};
    for (int i = 0; i < COUNT_OF(scales); i++)
        scales[i] = LLVMBuildSelect(builder, is_tiny, scales[i], real_like(x, 1), "");
    return real_product(ir, power_of_roots(ir, real_product(ir, x, scales[0]), count, roots),
                        scales[1]);
}

// NULL unless the exponent suits.
static LLVMValueRef constant_power(const Ir *ir, LLVMValueRef x, double exponent) {
    for (unsigned roots = 0; exponent && fabs(exponent) <= LARGEST_EXPONENT && roots <= MOST_ROOTS;
         roots++) {
        double count = ldexp(exponent, (int)roots);
        if (count == (int)count)
            return (roots ? fractional_power : power_of_roots)(ir, x, (int)count, roots);
    }
    return NULL;
}

// A program may have declared the name in some other way.
static bool is_power(LLVMValueRef call) {
    return LLVMIsACallInst(call) && (is_single(call) || is_double(call)) &&
           LLVMGetNumArgOperands(call) == 2 &&
           LLVMTypeOf(LLVMGetOperand(call, 0)) == LLVMTypeOf(call) &&
           LLVMTypeOf(LLVMGetOperand(call, 1)) == LLVMTypeOf(call);
}

static void simplify(const Ir *ir, LLVMValueRef call, bool has_own_power) {
    LLVMValueRef function = LLVMGetBasicBlockParent(LLVMGetInstructionParent(call));
    double exponent = real_constant(LLVMGetOperand(call, 1));
    LLVMPositionBuilderBefore(ir->builder, call);
    LLVMValueRef power = constant_power(ir, LLVMGetOperand(call, 0), exponent);
    if (power) {
        LLVMReplaceAllUsesWith(call, power);
        LLVMInstructionEraseFromParent(call);
        arithmetic_remark(ir, function, REMARK_ROOTS);
    } else if (has_own_power && is_double(call) && !(fabs(exponent) > LARGEST_OWN_EXPONENT)) {
        LLVMSetOperand(call, 2, real_power_function(ir, LLVMGetCalledValue(call)));
        arithmetic_remark(ir, function, REMARK_OWN_POWER);
    }
}

// The C library's pow has tables, and is quicker on a CPU than ours.
void powers_simplify(const Ir *ir, bool is_gpu) {
    static const char *const names[] = {"powf", "pow"};
    if (!pass_is_on(&ir->context->options, "powers"))
        return;
    timing_begin(ir->context->options.timings, "powers");
    VEC(LLVMValueRef) calls = {0};
    for (int i = 0; i < COUNT_OF(names); i++) {
        LLVMValueRef pow = LLVMGetNamedFunction(ir->module, names[i]);
        for (LLVMUseRef use = pow && LLVMIsDeclaration(pow) ? LLVMGetFirstUse(pow) : NULL; use;
             use = LLVMGetNextUse(use))
            if (is_power(LLVMGetUser(use)))
                VEC_PUSH(&ir->context->arena, &calls, LLVMGetUser(use));
    }
    VEC_EACH (call, calls)
        simplify(ir, *call, is_gpu || cpu_takes_gpu_schedules(&ir->context->options));
    LLVMClearInsertionPosition(ir->builder);
    LLVMSetCurrentDebugLocation2(ir->builder, NULL);
    timing_end(ir->context->options.timings);
}
