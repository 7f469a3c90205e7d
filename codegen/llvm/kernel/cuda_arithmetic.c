// CUDA's functions of bits, and its fast and rounded maths.
#include "codegen/llvm/kernel/cuda.h"
#include "codegen/llvm/scalar/scalar_parts.h"
#include "rt/include/cufrt_abi.h"

#include <math.h>

#define TEXT(...) arena_format(&ir->context->arena, __VA_ARGS__)

LLVMValueRef cuda_on_gpu(const Ir *ir, LLVMValueRef instruction, const char *ptx,
                         bool has_effects) {
    if (!LLVMIsAInstruction(instruction)) // it was folded
        return instruction;
    const char *kind = has_effects ? "cuf.ptx.effects" : "cuf.ptx";
    LLVMValueRef text = LLVMMDStringInContext(ir->llvm, ptx, strlen(ptx));
    LLVMSetMetadata(instruction, ir_metadata_kind(ir->llvm, kind),
                    LLVMMDNodeInContext(ir->llvm, &text, 1));
    return instruction;
}

// ---- Bits ----

static LLVMValueRef resized(const Ir *ir, LLVMValueRef x, int width, bool is_signed) {
    return LLVMBuildIntCast2(ir->builder, x, LLVMIntTypeInContext(ir->llvm, width), is_signed, "");
}

static LLVMValueRef bits_of(const Ir *ir, LLVMValueRef x) {
    return LLVMBuildBitCast(ir->builder, x, LLVMIntTypeInContext(ir->llvm, scalar_width(x)), "");
}

static LLVMValueRef from_bit(const Ir *ir, LLVMValueRef x, int first) {
    return LLVMBuildLShr(ir->builder, x, like(x, first), "");
}

static LLVMValueRef count_zeros(const Ir *ir, const char *name, LLVMValueRef x) {
    LLVMValueRef zero_is_poison = LLVMConstNull(LLVMInt1TypeInContext(ir->llvm));
    return resized(ir, ir_call_intrinsic(ir, name, (LLVMValueRef[]){x, zero_is_poison}, 2), 32,
                   false);
}

// Of the low `width` bits of each.
static LLVMValueRef product(const Ir *ir, const LLVMValueRef *factors, int width, int result_width,
                            bool is_signed) {
    LLVMValueRef wide[2];
    for (int i = 0; i < COUNT_OF(wide); i++)
        wide[i] = resized(ir, resized(ir, factors[i], width, false), result_width, is_signed);
    return LLVMBuildMul(ir->builder, wide[0], wide[1], "");
}

static LLVMValueRef sum_of_distance(const Ir *ir, const LLVMValueRef *x, bool is_signed) {
    LLVMValueRef distance =
        LLVMBuildSub(ir->builder, ir_call_intrinsic(ir, is_signed ? "smax" : "umax", x, 2),
                     ir_call_intrinsic(ir, is_signed ? "smin" : "umin", x, 2), "");
    return LLVMBuildAdd(ir->builder, distance, x[2], "");
}

static LLVMValueRef join(const Ir *ir, LLVMValueRef high, LLVMValueRef low) {
    high = resized(ir, high, 64, false);
    return either(ir, LLVMBuildShl(ir->builder, high, like(high, 32), ""),
                  resized(ir, low, 64, false));
}

// ---- Maths ----

static LLVMValueRef approximate(const Ir *ir, const char *name, const char *ptx, LLVMValueRef x) {
    return cuda_on_gpu(ir, ir_call_intrinsic(ir, name, &x, 1), TEXT("%s.approx.f32 $0, $1;", ptx),
                       false);
}

static LLVMValueRef fast_quotient(const Ir *ir, LLVMValueRef a, LLVMValueRef b) {
    return cuda_on_gpu(ir, divide(ir, a, b), "div.approx.f32 $0, $1, $2;", false);
}

static LLVMValueRef reciprocal_root(const Ir *ir, LLVMValueRef x) {
    LLVMValueRef root = math(ir, "sqrt", x);
    LLVMValueRef on_cpu = divide(ir, like(x, 1), root);
    // The GPU's instruction takes x itself, which a select carries to it.
    LLVMValueRef carrier = choose(ir, LLVMConstAllOnes(LLVMInt1TypeInContext(ir->llvm)), on_cpu, x);
    return cuda_on_gpu(ir, carrier, TEXT("rsqrt.approx.f%d $0, $3;", scalar_width(x)), false);
}

static double log2_of_base(const CudaIntrinsic *intrinsic) {
    if (detail_is(intrinsic, "e"))
        return M_LOG2E;
    return detail_is(intrinsic, "10") ? M_LN10 / M_LN2 : 1;
}

// The angle is reduced exactly, so that multiples of a quarter turn give exact results.
static LLVMValueRef sine_of_half_turns(const Ir *ir, LLVMValueRef x, int more_quarters) {
    LLVMValueRef turn = subtract(ir, x, times(ir, math(ir, "rint", times(ir, x, 0.5)), 2));
    LLVMValueRef quarters = math(ir, "rint", times(ir, turn, 2));
    LLVMValueRef radians = times(ir, subtract(ir, turn, times(ir, quarters, 0.5)), M_PI);
    LLVMValueRef n = LLVMBuildFreeze( // of a NaN
        ir->builder, scalar_cast(ir, quarters, LLVMInt32TypeInContext(ir->llvm)), "");
    n = LLVMBuildAdd(ir->builder, n, like(n, more_quarters), "");
    LLVMValueRef value = choose(ir, scalar_is_true(ir, both(ir, n, like(n, 1))),
                                math(ir, "cos", radians), math(ir, "sin", radians));
    return choose(ir, scalar_is_true(ir, both(ir, n, like(n, 2))), subtract(ir, like(x, 0), value),
                  value);
}

static LLVMValueRef circular(const Ir *ir, CudaFamily family, LLVMValueRef x, bool is_cosine) {
    const char *name = is_cosine ? "cos" : "sin";
    if (family == CUDA_HALF_TURNS)
        return sine_of_half_turns(ir, x, is_cosine);
    return family == CUDA_FAST_CIRCULAR ? approximate(ir, name, name, x) : math(ir, name, x);
}

static LLVMValueRef trigonometric(const Ir *ir, const CudaIntrinsic *intrinsic, LLVMValueRef *x) {
    if (detail_is(intrinsic, "sin") || detail_is(intrinsic, "cos"))
        return circular(ir, intrinsic->family, x[0], detail_is(intrinsic, "cos"));
    x[1] = circular(ir, intrinsic->family, x[0], false);
    x[2] = circular(ir, intrinsic->family, x[0], true);
    return detail_is(intrinsic, "tan") ? fast_quotient(ir, x[1], x[2]) : NULL;
}

// The detail is the PTX instruction without its rounding, and with "_" for "." the CPU's function.
static LLVMValueRef rounded(const Ir *ir, const CudaIntrinsic *intrinsic, LLVMTypeRef type,
                            LLVMValueRef *x, int count) {
    char letter = intrinsic->name[strlen(intrinsic->name) - 1];
    CufRounding rounding = letter == 'n'   ? CUF_ROUND_NEAREST
                           : letter == 'z' ? CUF_ROUND_TO_ZERO
                           : letter == 'u' ? CUF_ROUND_UP
                                           : CUF_ROUND_DOWN;
    static const char letters_in_ptx[] = {[CUF_ROUND_NEAREST] = 'n',
                                          [CUF_ROUND_TO_ZERO] = 'z',
                                          [CUF_ROUND_UP] = 'p',
                                          [CUF_ROUND_DOWN] = 'm'};
    const char *types = strchr(intrinsic->detail, '.');
    Buffer ptx = {.arena = &ir->context->arena};
    buffer_format(&ptx, "%.*s.r%c%s%s $0", (int)(types - intrinsic->detail), intrinsic->detail,
                  letters_in_ptx[rounding], LLVMGetTypeKind(type) == LLVMIntegerTypeKind ? "i" : "",
                  types);
    for (int i = 1; i <= count; i++)
        buffer_format(&ptx, ", $%d", i);
    buffer_add_char(&ptx, ';');

    char *function = TEXT("cuf_device_rounded_%s", intrinsic->detail);
    for (char *dot = function; (dot = strchr(dot, '.'));)
        *dot = '_';
    x[count] = LLVMConstInt(LLVMInt32TypeInContext(ir->llvm), rounding, false);
    return cuda_on_gpu(ir, ir_call_named(ir, function, type, x, count + 1), buffer_text(&ptx),
                       false);
}

static LLVMValueRef read_clock(const Ir *ir, const CudaIntrinsic *intrinsic, LLVMTypeRef type) {
    return ir_call_named(ir, TEXT("cuf_device_%s", intrinsic->detail), type, NULL, 0);
}

LLVMValueRef cuda_arithmetic(const Ir *ir, const CudaIntrinsic *intrinsic, LLVMTypeRef type,
                             LLVMValueRef *arguments, int count) {
    LLVMValueRef x = arguments[0];
    int width = count ? scalar_width(x) : 0;
    bool is_signed = detail_is(intrinsic, "s");
    switch (intrinsic->family) {
    case CUDA_ON_DEVICE: return LLVMConstInt(type, 1, false);
    case CUDA_CLOCK: return read_clock(ir, intrinsic, type);
    case CUDA_LLVM: return scalar_cast(ir, ir_call_intrinsic(ir, intrinsic->detail, &x, 1), type);
    case CUDA_LEADING_ZEROS: return count_zeros(ir, "ctlz", x);
    case CUDA_FIRST_SET:
        return choose(ir, scalar_is_true(ir, x),
                      add(ir, count_zeros(ir, "cttz", x), LLVMConstInt(type, 1, false)),
                      LLVMConstNull(type));
    case CUDA_PRODUCT_24:
        return cuda_on_gpu(ir, product(ir, arguments, 24, width, is_signed),
                           TEXT("mul24.lo.%s32 $0, $1, $2;", intrinsic->detail), false);
    case CUDA_HIGH_PRODUCT:
        return resized(ir, from_bit(ir, product(ir, arguments, width, 2 * width, is_signed), width),
                       width, false);
    case CUDA_DISTANCE: return sum_of_distance(ir, arguments, is_signed);
    case CUDA_BITS:
        x = from_bit(ir, bits_of(ir, x), detail_is(intrinsic, "high") ? width / 2 : 0);
        return LLVMBuildTruncOrBitCast(ir->builder, x, type, "");
    case CUDA_JOIN: return LLVMBuildBitCast(ir->builder, join(ir, x, arguments[1]), type, "");
    case CUDA_SIGN_BIT: return resized(ir, from_bit(ir, bits_of(ir, x), width - 1), 32, false);
    case CUDA_CONVERSION: return scalar_cast(ir, x, type);
    case CUDA_FROM_HALF:
        x = LLVMBuildBitCast(ir->builder, x, LLVMHalfTypeInContext(ir->llvm), "");
        return scalar_cast(ir, x, type);
    case CUDA_SATURATE:
        return choose(ir, holds(ir, x, OP_GT, 0), math2(ir, "minnum", x, like(x, 1)), like(x, 0));
    case CUDA_RSQRT: return reciprocal_root(ir, x);
    case CUDA_CIRCULAR:
    case CUDA_HALF_TURNS:
    case CUDA_FAST_CIRCULAR: return trigonometric(ir, intrinsic, arguments);
    case CUDA_FAST_EXPONENTIAL:
        return approximate(ir, "exp2", "ex2", times(ir, x, log2_of_base(intrinsic)));
    case CUDA_FAST_LOGARITHM:
        return times(ir, approximate(ir, "log2", "lg2", x), 1 / log2_of_base(intrinsic));
    case CUDA_FAST_POWER:
        x = multiply(ir, arguments[1], approximate(ir, "log2", "lg2", x));
        return approximate(ir, "exp2", "ex2", x);
    case CUDA_FAST_QUOTIENT: return fast_quotient(ir, x, arguments[1]);
    case CUDA_ROUNDED: return rounded(ir, intrinsic, type, arguments, count);
    default: return NULL;
    }
}
