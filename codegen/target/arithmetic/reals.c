#include "codegen/target/arithmetic/reals.h"

#include <math.h>
#include <string.h>

double real_constant(LLVMValueRef x) {
    return LLVMIsAConstantFP(x) ? LLVMConstRealGetDouble(x, &(LLVMBool){0}) : NAN;
}

static LLVMValueRef bits_of(const Ir *ir, LLVMValueRef x) {
    return LLVMBuildBitCast(ir->builder, x, LLVMIntTypeInContext(ir->llvm, is_double(x) ? 64 : 32),
                            "");
}

// Not as a vector of two words, which would keep a CPU's loop from being vectorised.
LLVMValueRef real_high_word(const Ir *ir, LLVMValueRef x) {
    LLVMValueRef bits = bits_of(ir, x);
    if (is_double(x))
        bits = LLVMBuildLShr(ir->builder, bits, target_int64(ir, 32), "");
    return LLVMBuildTrunc(ir->builder, bits, LLVMInt32TypeInContext(ir->llvm), "");
}

LLVMValueRef real_with_high_word(const Ir *ir, LLVMValueRef x, LLVMValueRef word) {
    LLVMBuilderRef builder = ir->builder;
    if (is_double(x)) {
        LLVMValueRef low = LLVMBuildAnd(builder, bits_of(ir, x), target_int64(ir, UINT32_MAX), "");
        word = LLVMBuildZExt(builder, word, LLVMTypeOf(low), "");
        word = LLVMBuildOr(builder, LLVMBuildShl(builder, word, target_int64(ir, 32), ""), low, "");
    }
    return LLVMBuildBitCast(builder, word, LLVMTypeOf(x), "");
}

LLVMValueRef real_refine_reciprocal(const Ir *ir, LLVMValueRef x, LLVMValueRef r, bool cubes) {
    LLVMValueRef error = fused_rest(ir, x, r, real_like(x, 1));
    return fused_sum(ir, r, cubes ? fused_sum(ir, error, error, error) : error, r);
}

Pair pair_product(const Ir *ir, Pair a, Pair b) {
    if (!a.high)
        return b;
    LLVMValueRef high = real_product(ir, a.high, b.high);
    LLVMValueRef low = fused_sum(ir, a.high, b.high, real_negation(ir, high));
    if (b.low)
        low = fused_sum(ir, a.high, b.low, low);
    return (Pair){high, a.low ? fused_sum(ir, a.low, b.high, low) : low};
}

// ---- Remarks, which last as attributes ----

static const struct {
    const char *attribute, *text;
} remarks[REMARK_COUNT] = {
    [REMARK_ROOTS] = {"cuf.roots", "makes constant powers of square roots and products"},
    [REMARK_OWN_POWER] = {"cuf.own_power", "has a shorter way to powers from -8 to 8"},
    [REMARK_SINCOS] = {"cuf.joined_sines", "computes a sine and a cosine together"},
    [REMARK_RECIPROCALS] = {"cuf.reciprocals", "divides by reciprocals, with a correction"},
};

static bool has_remark(LLVMValueRef function, Remark remark) {
    const char *key = remarks[remark].attribute;
    return LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, key, strlen(key));
}

void arithmetic_remark(const Ir *ir, LLVMValueRef function, Remark remark) {
    if (has_remark(function, remark))
        return;
    target_add_string_attribute(ir, function, remarks[remark].attribute, "");
    for (LLVMUseRef use = LLVMGetFirstUse(function); use; use = LLVMGetNextUse(use))
        if (LLVMIsACallInst(LLVMGetUser(use)))
            arithmetic_remark(
                ir, LLVMGetBasicBlockParent(LLVMGetInstructionParent(LLVMGetUser(use))), remark);
}

StringList arithmetic_remarks(const Ir *ir, LLVMValueRef entry) {
    StringList lines = {0};
    for (Remark remark = 0; remark < REMARK_COUNT; remark++)
        if (has_remark(entry, remark))
            VEC_PUSH(&ir->context->arena, &lines, remarks[remark].text);
    return lines;
}
