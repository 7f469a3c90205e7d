// The bit intrinsics. Fortran allows a shift by the whole width, where LLVM gives poison.
#include "codegen/llvm/scalar/scalar_parts.h"

static LLVMValueRef width_like(LLVMValueRef x) {
    return like(x, scalar_width(x));
}

static LLVMValueRef in_type_of(const Ir *ir, LLVMValueRef count, LLVMValueRef x) {
    return scalar_cast(ir, count, LLVMTypeOf(x));
}

LLVMValueRef scalar_shift(const Ir *ir, LLVMOpcode shift, LLVMValueRef x, LLVMValueRef count) {
    LLVMValueRef shifted = LLVMBuildBinOp(ir->builder, shift, x, in_type_of(ir, count, x), "");
    LLVMValueRef fits =
        LLVMBuildICmp(ir->builder, LLVMIntULT, count, like(count, scalar_width(x)), "");
    return choose(ir, fits, shifted, like(x, 0));
}

// The lowest `count` bits, in x's type.
static LLVMValueRef low_mask(const Ir *ir, LLVMValueRef x, LLVMValueRef count) {
    return invert(ir, scalar_shift(ir, LLVMShl, like(x, -1), count));
}

static LLVMValueRef one_bit(const Ir *ir, LLVMValueRef x, LLVMValueRef position) {
    return LLVMBuildShl(ir->builder, like(x, 1), in_type_of(ir, position, x), "");
}

static LLVMValueRef extract(const Ir *ir, LLVMValueRef x, LLVMValueRef position,
                            LLVMValueRef length) {
    LLVMValueRef shifted = scalar_shift(ir, LLVMLShr, x, position);
    return both(ir, shifted, low_mask(ir, x, length));
}

static LLVMValueRef merge_bits(const Ir *ir, LLVMValueRef a, LLVMValueRef b, LLVMValueRef mask) {
    LLVMValueRef kept = both(ir, a, mask);
    return either(ir, kept, both(ir, b, invert(ir, mask)));
}

// `high` moved up by `count`, over `low` moved down by `size - count`.
static LLVMValueRef funnel(const Ir *ir, LLVMValueRef high, LLVMValueRef low, LLVMValueRef count,
                           LLVMValueRef size) {
    LLVMValueRef upper = scalar_shift(ir, LLVMShl, high, count);
    return either(ir, upper, scalar_shift(ir, LLVMLShr, low, subtract(ir, size, count)));
}

static LLVMValueRef signed_shift(const Ir *ir, LLVMValueRef x, LLVMValueRef shift) {
    LLVMValueRef left = scalar_shift(ir, LLVMShl, x, shift);
    LLVMValueRef right = scalar_shift(ir, LLVMLShr, x, LLVMBuildNeg(ir->builder, shift, ""));
    return choose(ir, holds(ir, shift, OP_LT, 0), right, left);
}

static LLVMValueRef rotate(const Ir *ir, LLVMValueRef x, LLVMValueRef shift, LLVMValueRef size) {
    shift = in_type_of(ir, shift, x);
    if (!size)
        return ir_call_intrinsic(ir, "fshl", (LLVMValueRef[]){x, x, shift}, 3);
    size = in_type_of(ir, size, x);
    LLVMValueRef wrapped = add(ir, shift, size);
    shift = choose(ir, holds(ir, shift, OP_LT, 0), wrapped, shift);
    LLVMValueRef mask = low_mask(ir, x, size);
    LLVMValueRef low = both(ir, x, mask);
    return merge_bits(ir, funnel(ir, low, low, shift, size), x, mask);
}

static LLVMValueRef arithmetic_shift(const Ir *ir, LLVMValueRef x, LLVMValueRef shift) {
    LLVMValueRef limits[] = {in_type_of(ir, shift, x), like(x, scalar_width(x) - 1)};
    return LLVMBuildAShr(ir->builder, x, ir_call_intrinsic(ir, "umin", limits, 2), "");
}

static LLVMValueRef moved_bits(const Ir *ir, const LLVMValueRef *arguments) {
    LLVMValueRef length = arguments[2];
    LLVMValueRef to = arguments[3];
    LLVMValueRef field = in_type_of(ir, extract(ir, arguments[0], arguments[1], length), to);
    field = scalar_shift(ir, LLVMShl, field, arguments[4]);
    return merge_bits(ir, field, to,
                      scalar_shift(ir, LLVMShl, low_mask(ir, to, length), arguments[4]));
}

static LLVMValueRef compare_unsigned(const Ir *ir, LLVMIntPredicate relation, LLVMValueRef a,
                                     LLVMValueRef b) {
    LLVMTypeRef wider = LLVMTypeOf(scalar_width(a) > scalar_width(b) ? a : b);
    a = LLVMBuildZExtOrBitCast(ir->builder, a, wider, "");
    b = LLVMBuildZExtOrBitCast(ir->builder, b, wider, "");
    return LLVMBuildICmp(ir->builder, relation, a, b, "");
}

static LLVMValueRef count_bits(const Ir *ir, IntrinsicId id, LLVMValueRef x) {
    LLVMValueRef arguments[] = {x, LLVMConstNull(LLVMInt1TypeInContext(ir->llvm))};
    if (id == INTRINSIC_LEADZ || id == INTRINSIC_TRAILZ)
        return ir_call_intrinsic(ir, id == INTRINSIC_LEADZ ? "ctlz" : "cttz", arguments, 2);
    LLVMValueRef count = ir_call_intrinsic(ir, "ctpop", arguments, 1);
    return id == INTRINSIC_POPPAR ? both(ir, count, like(x, 1)) : count;
}

LLVMValueRef scalar_bits(const Ir *ir, const Expr *call, const LLVMValueRef *arguments) {
    IntrinsicId id = call->intrinsic.which->id;
    LLVMValueRef i = arguments[0];
    LLVMValueRef j = call->intrinsic.arguments.count > 1 ? arguments[1] : NULL;
    switch (id) {
    case INTRINSIC_BGE: return compare_unsigned(ir, LLVMIntUGE, i, j);
    case INTRINSIC_BGT: return compare_unsigned(ir, LLVMIntUGT, i, j);
    case INTRINSIC_BLE: return compare_unsigned(ir, LLVMIntULE, i, j);
    case INTRINSIC_BLT: return compare_unsigned(ir, LLVMIntULT, i, j);
    case INTRINSIC_IAND: return both(ir, i, j);
    case INTRINSIC_IOR: return either(ir, i, j);
    case INTRINSIC_IEOR: return differ(ir, i, j);
    case INTRINSIC_NOT: return invert(ir, i);
    case INTRINSIC_MERGE_BITS: return merge_bits(ir, i, j, arguments[2]);
    case INTRINSIC_BTEST: return scalar_is_true(ir, both(ir, i, one_bit(ir, i, j)));
    case INTRINSIC_IBSET: return either(ir, i, one_bit(ir, i, j));
    case INTRINSIC_IBCLR: return both(ir, i, invert(ir, one_bit(ir, i, j)));
    case INTRINSIC_IBITS: return extract(ir, i, j, arguments[2]);
    case INTRINSIC_MVBITS: return moved_bits(ir, arguments);
    case INTRINSIC_ISHFT: return signed_shift(ir, i, j);
    case INTRINSIC_ISHFTC: return rotate(ir, i, j, arguments[2]);
    case INTRINSIC_SHIFTL: return scalar_shift(ir, LLVMShl, i, j);
    case INTRINSIC_SHIFTR: return scalar_shift(ir, LLVMLShr, i, j);
    case INTRINSIC_SHIFTA: return arithmetic_shift(ir, i, j);
    case INTRINSIC_DSHIFTL: return funnel(ir, i, j, in_type_of(ir, arguments[2], i), width_like(i));
    case INTRINSIC_DSHIFTR:
        return funnel(ir, i, j, subtract(ir, width_like(i), in_type_of(ir, arguments[2], i)),
                      width_like(i));
    case INTRINSIC_MASKL:
    case INTRINSIC_MASKR:
        return invert(ir, scalar_shift(ir, id == INTRINSIC_MASKL ? LLVMLShr : LLVMShl,
                                       LLVMConstAllOnes(scalar_type(ir, call->type)), i));
    case INTRINSIC_LEADZ:
    case INTRINSIC_TRAILZ:
    case INTRINSIC_POPCNT:
    case INTRINSIC_POPPAR:
        return scalar_cast(ir, count_bits(ir, id, i), scalar_type(ir, call->type));
    default: return NULL;
    }
}
