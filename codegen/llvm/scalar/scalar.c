// Constants, conversions and operators.
#include "codegen/llvm/scalar/scalar_parts.h"

#include <string.h>

// ---- Calls ----

int scalar_width(LLVMValueRef x) {
    switch (LLVMGetTypeKind(LLVMTypeOf(x))) {
    case LLVMIntegerTypeKind: return (int)LLVMGetIntTypeWidth(LLVMTypeOf(x));
    case LLVMHalfTypeKind: return 16;
    case LLVMFloatTypeKind: return 32;
    case LLVMDoubleTypeKind: return 64;
    default: return 128;
    }
}

static bool is_instruction(const char *name) {
    static const char *const names[] = {"ceil",   "copysign", "fabs", "floor", "fma",
                                        "maxnum", "minnum",   "rint", "sqrt",  "trunc"};
    for (int i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

LLVMValueRef scalar_math(const Ir *ir, const char *name, const LLVMValueRef *arguments, int count) {
    if (is_instruction(name))
        return ir_call_intrinsic(ir, name, arguments, count);
    Arena *arena = &ir->context->arena;
    LLVMValueRef real = arguments[is_integer(arguments[0]) ? 1 : 0];
    bool is_double = scalar_width(real) > 32;
    LLVMTypeRef wide = (is_double ? LLVMDoubleTypeInContext : LLVMFloatTypeInContext)(ir->llvm);
    LLVMValueRef *passed = ARENA_ARRAY(arena, LLVMValueRef, count);
    for (int i = 0; i < count; i++)
        passed[i] = scalar_cast(ir, arguments[i],
                                is_integer(arguments[i]) ? LLVMInt32TypeInContext(ir->llvm) : wide);
    const char *symbol = is_double ? name : arena_format(arena, "%sf", name);
    LLVMValueRef call = ir_call_named(ir, symbol, wide, passed, count);

    // Fortran never reads errno, so calls may be merged, moved and dropped.
    LLVMValueRef function = LLVMGetCalledValue(call);
    if (LLVMIsDeclaration(function)) {
        ir_add_attribute(function, LLVMAttributeFunctionIndex, "memory"); // (none)
        ir_add_attribute(function, LLVMAttributeFunctionIndex, "willreturn");
    }
    return scalar_cast(ir, call, LLVMTypeOf(real));
}

// ---- Constants and conversions ----

static LLVMTypeRef real_type(const Ir *ir, int kind) {
    return scalar_type(ir, type_of(TYPE_REAL, kind));
}

LLVMValueRef scalar_constant(const Ir *ir, Type type, Scalar value) {
    if (type.category == TYPE_LOGICAL)
        return LLVMConstInt(scalar_type(ir, type), value.logical, false);
    if (type.category != TYPE_REAL && type.category != TYPE_COMPLEX)
        return LLVMConstInt(scalar_type(ir, type), (uint64_t)value.integer, true);
    LLVMTypeRef real = real_type(ir, type.kind);
    LLVMValueRef re = LLVMConstReal(real, (double)value.number.re);
    if (type.category == TYPE_REAL)
        return re;
    return complex_join(ir, (Parts){re, LLVMConstReal(real, (double)value.number.im)});
}

LLVMValueRef scalar_cast(const Ir *ir, LLVMValueRef x, LLVMTypeRef type) {
    if (LLVMGetTypeKind(type) == LLVMIntegerTypeKind)
        return is_integer(x) ? LLVMBuildIntCast2(ir->builder, x, type, true, "")
                             : LLVMBuildFPToSI(ir->builder, x, type, "");
    return is_integer(x) ? LLVMBuildSIToFP(ir->builder, x, type, "")
                         : LLVMBuildFPCast(ir->builder, x, type, "");
}

LLVMValueRef scalar_is_true(const Ir *ir, LLVMValueRef logical) {
    return holds(ir, logical, OP_NE, 0);
}

LLVMValueRef scalar_from_bit(const Ir *ir, LLVMValueRef bit, Type logical) {
    return LLVMBuildZExt(ir->builder, bit, scalar_type(ir, logical), "");
}

LLVMValueRef scalar_convert(const Ir *ir, LLVMValueRef value, Type from, Type to) {
    if (type_equal(from, to))
        return value;
    if (to.category == TYPE_LOGICAL)
        return scalar_from_bit(ir, scalar_is_true(ir, value), to);
    Parts z = is_complex(value) ? complex_parts(ir, value) : (Parts){value, like(value, 0)};
    if (to.category != TYPE_COMPLEX)
        return scalar_cast(ir, z.re, scalar_type(ir, to));
    z.re = scalar_cast(ir, z.re, real_type(ir, to.kind));
    z.im = scalar_cast(ir, z.im, real_type(ir, to.kind));
    return complex_join(ir, z);
}

// ---- Operators ----

LLVMValueRef scalar_arithmetic(const Ir *ir, Operator op, LLVMValueRef a, LLVMValueRef b) {
    LLVMBuilderRef builder = ir->builder;
    if (is_complex(a))
        return complex_arithmetic(ir, op, a, b);
    bool whole = is_integer(a);
    switch (op) {
    case OP_ADD: return (whole ? LLVMBuildNSWAdd : LLVMBuildFAdd)(builder, a, b, "");
    case OP_SUBTRACT: return (whole ? LLVMBuildNSWSub : LLVMBuildFSub)(builder, a, b, "");
    case OP_MULTIPLY: return (whole ? LLVMBuildNSWMul : LLVMBuildFMul)(builder, a, b, "");
    default: return (whole ? LLVMBuildSDiv : LLVMBuildFDiv)(builder, a, b, "");
    }
}

LLVMValueRef scalar_negate(const Ir *ir, LLVMValueRef x) {
    if (!is_complex(x))
        return (is_integer(x) ? LLVMBuildNSWNeg : LLVMBuildFNeg)(ir->builder, x, "");
    Parts z = complex_parts(ir, x);
    z.re = scalar_negate(ir, z.re);
    z.im = scalar_negate(ir, z.im);
    return complex_join(ir, z);
}

LLVMValueRef scalar_compare(const Ir *ir, LLVMValueRef a, Operator relation, LLVMValueRef b) {
    static const struct {
        LLVMIntPredicate of_integers;
        LLVMRealPredicate of_reals;
    } predicates[] = {
        // From OP_EQ to OP_GE.
        {LLVMIntEQ, LLVMRealOEQ},  {LLVMIntNE, LLVMRealUNE},  {LLVMIntSLT, LLVMRealOLT},
        {LLVMIntSLE, LLVMRealOLE}, {LLVMIntSGT, LLVMRealOGT}, {LLVMIntSGE, LLVMRealOGE},
    };
    if (is_integer(a))
        return LLVMBuildICmp(ir->builder, predicates[relation - OP_EQ].of_integers, a, b, "");
    if (!is_complex(a))
        return LLVMBuildFCmp(ir->builder, predicates[relation - OP_EQ].of_reals, a, b, "");
    Parts x = complex_parts(ir, a);
    Parts y = complex_parts(ir, b);
    LLVMValueRef re = scalar_compare(ir, x.re, relation, y.re);
    return (relation == OP_EQ ? both : either)(ir, re, scalar_compare(ir, x.im, relation, y.im));
}

static LLVMValueRef logical_operation(const Ir *ir, Operator op, LLVMValueRef left,
                                      LLVMValueRef right) {
    LLVMValueRef a = scalar_is_true(ir, left);
    if (op == OP_NOT)
        return invert(ir, a);
    LLVMValueRef b = scalar_is_true(ir, right);
    if (op == OP_AND || op == OP_OR)
        return (op == OP_AND ? both : either)(ir, a, b);
    return scalar_compare(ir, a, op == OP_EQV ? OP_EQ : OP_NE, b);
}

// Parentheses keep a product out of a sum around them (F2018 10.1.8); see contraction.c. A sum
// needs no fence, and one would hide a reduction.
static LLVMValueRef parenthesized(const Ir *ir, LLVMValueRef x) {
    if (is_complex(x)) {
        Parts z = complex_parts(ir, x);
        z.re = parenthesized(ir, z.re);
        z.im = parenthesized(ir, z.im);
        return complex_join(ir, z);
    }
    LLVMOpcode opcode = LLVMGetInstructionOpcode(x);
    if (is_integer(x) || LLVMIsConstant(x) || opcode == LLVMFAdd || opcode == LLVMFSub)
        return x;
    return ir_call_intrinsic(ir, "arithmetic.fence", &x, 1);
}

LLVMValueRef scalar_operation(const Ir *ir, Operator op, Type operands, LLVMValueRef left,
                              LLVMValueRef right) {
    switch (op) {
    case OP_PLUS: return left;
    case OP_PARENTHESES: return parenthesized(ir, left);
    case OP_NEGATE: return scalar_negate(ir, left);
    case OP_ADD:
    case OP_SUBTRACT:
    case OP_MULTIPLY:
    case OP_DIVIDE: return scalar_arithmetic(ir, op, left, right);
    case OP_POWER: return scalar_power(ir, left, right);
    case OP_EQ:
    case OP_NE:
    case OP_LT:
    case OP_LE:
    case OP_GT:
    case OP_GE:
        return scalar_from_bit(ir, scalar_compare(ir, left, op, right), type_of(TYPE_LOGICAL, 4));
    case OP_NOT:
    case OP_AND:
    case OP_OR:
    case OP_EQV:
    case OP_NEQV: return scalar_from_bit(ir, logical_operation(ir, op, left, right), operands);
    case OP_CONCAT:
    case OP_DEFINED: break;
    }
    return NULL;
}

LLVMValueRef scalar_extreme(const Ir *ir, Type type, bool larger, LLVMValueRef a, LLVMValueRef b) {
    if (type.category == TYPE_INTEGER)
        return ir_call_intrinsic(ir, larger ? "smax" : "smin", (LLVMValueRef[]){a, b}, 2);
    return math2(ir, larger ? "maxnum" : "minnum", a, b);
}
