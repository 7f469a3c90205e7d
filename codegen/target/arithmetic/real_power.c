// x**p in real(8), as exp(p*log(x)), with half of libdevice's operations and an error of under one
// unit in the last place.
//
// libdevice needs the logarithm to 64 bits or so, for exponents in the thousands. Those of physics
// are small, and for them only its first term must be a pair of reals. With x = 2**k * m,
//
//   u = 2*(m - 1)/(m + 1)        log(x) = k*log(2) + u + u**3/12 + u**5/80 + ...
//   p*log(x) = n*log(2) + t      x**p = 2**n * (1 + t + t**2/2 + ...)
//
// The library gets what is left: a large exponent, an x that is negative, subnormal or not finite,
// and a result near the ends of the range.
#include "codegen/target/arithmetic/reals.h"

#include <math.h>

// Each interpolates at Chebyshev's nodes, for m from sqrt(1/2) to sqrt(2), and t up to log(2)/2.
// They are 2/(m + 1) in m - 1; (log(m) - u)/u**3 in u**2; and (exp(t) - 1 - t)/t**2 in t.
static const double reciprocal_terms[] = {0x1.fff4b6p-1, -0x1.006552p-1, 0x1.066accp-2,
                                          -0x1.d40460p-4};
static const double logarithm_terms[] = {
    0x1.5555555555558p-4,  0x1.99999999952b2p-7,  0x1.2492492df6947p-9, 0x1.c71c62debf86bp-12,
    0x1.7462b69705382p-14, 0x1.39fe208c3345bp-16, 0x1.2b5b5fb2eac5cp-18};
static const double exponential_terms[] = {
    0x1.0000000000000p-1,  0x1.5555555555557p-3,  0x1.5555555555556p-5,  0x1.11111111100dcp-7,
    0x1.6c16c16c162d5p-10, 0x1.a01a01abe78f9p-13, 0x1.a01a01a6d84aap-16, 0x1.71de0232f4775p-19,
    0x1.27e4db653346ep-22, 0x1.af4de6a36d4fcp-26, 0x1.1f7301a8efa5cp-29};

// The first has 42 bits, so its products with k and n are exact.
static const double log_two_high = 0x1.62e42fefa38p-1, log_two_low = 0x1.ef35793c7673p-45;

enum {
    EXPONENT_SHIFT = 20,     // in the high word
    ROOT_HALF = 0x3fe6a09e,  // the high word of sqrt(1/2)
    LARGEST_LOGARITHM = 700, // of a result
};

static LLVMValueRef polynomial(const Ir *ir, LLVMValueRef x, const double *terms, int count) {
    LLVMValueRef sum = real_like(x, terms[--count]);
    while (count--)
        sum = fused_sum(ir, sum, x, real_like(x, terms[count]));
    return sum;
}

#define POLYNOMIAL(ir, x, terms) polynomial(ir, x, terms, COUNT_OF(terms))

// The low part is small beside 1, but not always beside the high one.
static Pair logarithm(const Ir *ir, LLVMValueRef x) {
    LLVMBuilderRef builder = ir->builder;
    LLVMValueRef one = real_like(x, 1), shift = target_int32(ir, EXPONENT_SHIFT);
    LLVMValueRef word = real_high_word(ir, x);
    LLVMValueRef whole_k = LLVMBuildAShr(
        builder, LLVMBuildSub(builder, word, target_int32(ir, ROOT_HALF), ""), shift, "");
    LLVMValueRef m = real_with_high_word(
        ir, x, LLVMBuildSub(builder, word, LLVMBuildShl(builder, whole_k, shift, ""), ""));

    LLVMValueRef f = real_difference(ir, m, one), half_f = real_product(ir, f, real_like(x, 0.5));
    LLVMValueRef r = real_refine_reciprocal(ir, real_sum(ir, half_f, one),
                                            POLYNOMIAL(ir, f, reciprocal_terms), true);
    LLVMValueRef u = real_product(ir, f, r);
    LLVMValueRef u_low = real_product(ir, fused_rest(ir, u, half_f, real_difference(ir, f, u)), r);
    LLVMValueRef whole_u = real_sum(ir, u, u_low), square = real_product(ir, whole_u, whole_u);
    LLVMValueRef tail = fused_sum(ir, real_product(ir, whole_u, square),
                                  POLYNOMIAL(ir, square, logarithm_terms), u_low);

    LLVMValueRef k = LLVMBuildSIToFP(builder, whole_k, LLVMTypeOf(x), "");
    LLVMValueRef high = fused_sum(ir, k, real_like(x, log_two_high), real_sum(ir, u, tail));
    LLVMValueRef rest = fused_sum(ir, k, real_like(x, log_two_high), real_negation(ir, high));
    rest = real_sum(ir, real_sum(ir, rest, u), tail);
    return (Pair){high, fused_sum(ir, k, real_like(x, log_two_low), rest)};
}

static LLVMValueRef exponential(const Ir *ir, Pair x) {
    LLVMBuilderRef builder = ir->builder;
    LLVMValueRef one = real_like(x.high, 1), rounder = real_like(one, 0x1.8p52);
    LLVMValueRef biased = fused_sum(ir, x.high, real_like(one, M_LOG2E), rounder);
    LLVMValueRef n = real_difference(ir, biased, rounder);
    Pair t = {fused_rest(ir, n, real_like(one, log_two_high), x.high),
              fused_rest(ir, n, real_like(one, log_two_low), x.low)};
    LLVMValueRef whole_t = real_sum(ir, t.high, t.low), first = real_sum(ir, one, t.high);
    LLVMValueRef rest = real_sum(ir, real_sum(ir, real_difference(ir, one, first), t.high), t.low);
    rest = fused_sum(ir, real_product(ir, whole_t, whole_t),
                     POLYNOMIAL(ir, whole_t, exponential_terms), rest);
    LLVMValueRef result = real_sum(ir, first, rest);

    LLVMValueRef bits = LLVMBuildBitCast(builder, biased, LLVMInt64TypeInContext(ir->llvm), "");
    LLVMValueRef whole_n = LLVMBuildTrunc(builder, bits, LLVMInt32TypeInContext(ir->llvm), "");
    LLVMValueRef scale = LLVMBuildShl(builder, whole_n, target_int32(ir, EXPONENT_SHIFT), "");
    return real_with_high_word(ir, result,
                               LLVMBuildAdd(builder, real_high_word(ir, result), scale, ""));
}

static void continue_if(const Ir *ir, LLVMValueRef condition, LLVMBasicBlockRef otherwise) {
    LLVMBasicBlockRef next = LLVMInsertBasicBlockInContext(ir->llvm, otherwise, "");
    LLVMBuildCondBr(ir->builder, condition, next, otherwise);
    LLVMPositionBuilderAtEnd(ir->builder, next);
}

// Zero is common in a field, so it does not send its warp both ways.
static void define_body(const Ir *ir, LLVMValueRef function, LLVMBasicBlockRef unusual) {
    LLVMBuilderRef builder = ir->builder;
    LLVMValueRef x = LLVMGetParam(function, 0), p = LLVMGetParam(function, 1);
    LLVMValueRef bits = LLVMBuildBitCast(builder, x, LLVMInt64TypeInContext(ir->llvm), "");
    LLVMValueRef vanishes = LLVMBuildAnd(builder, LLVMBuildIsNull(builder, bits, ""),
                                         real_is(ir, p, LLVMRealOGT, 0), "");
    LLVMValueRef above_least =
        LLVMBuildSub(builder, real_high_word(ir, x), target_int32(ir, 0x00100000), "");
    LLVMValueRef is_normal =
        LLVMBuildICmp(builder, LLVMIntULT, above_least, target_int32(ir, 0x7fe00000), "");
    LLVMValueRef is_small = real_is(ir, real_magnitude(ir, p), LLVMRealOLE, LARGEST_OWN_EXPONENT);
    continue_if(ir,
                LLVMBuildOr(builder, vanishes, LLVMBuildAnd(builder, is_normal, is_small, ""), ""),
                unusual);

    Pair product = pair_product(ir, (Pair){p, NULL}, logarithm(ir, x));
    LLVMValueRef power = LLVMBuildSelect(builder, vanishes, x, exponential(ir, product), "");
    LLVMValueRef fits =
        real_is(ir, real_magnitude(ir, product.high), LLVMRealOLT, LARGEST_LOGARITHM);
    continue_if(ir, LLVMBuildOr(builder, vanishes, fits, ""), unusual);
    LLVMBuildRet(builder, power);
}

// Inlined at each use, it would cost a long kernel more in the instruction cache than its calls do.
LLVMValueRef real_power_function(const Ir *ir, LLVMValueRef pow) {
    static const char name[] = "cuf.real_power";
    LLVMValueRef function = LLVMGetNamedFunction(ir->module, name), arguments[2];
    if (function)
        return function;
    function = LLVMAddFunction(ir->module, name, LLVMGlobalGetValueType(pow));
    LLVMSetLinkage(function, LLVMInternalLinkage);
    ir_mark_pure(function);
    ir_add_attribute(function, LLVMAttributeFunctionIndex, "noinline");
    LLVMSetCurrentDebugLocation2(ir->builder, NULL);
    LLVMPositionBuilderAtEnd(ir->builder, LLVMAppendBasicBlockInContext(ir->llvm, function, ""));
    LLVMBasicBlockRef unusual = LLVMAppendBasicBlockInContext(ir->llvm, function, "");
    define_body(ir, function, unusual);
    LLVMPositionBuilderAtEnd(ir->builder, unusual);
    LLVMGetParams(function, arguments);
    LLVMBuildRet(ir->builder, target_call(ir, pow, arguments, COUNT_OF(arguments)));
    return function;
}
