// Scalar expressions, and one element of an elemental operation.
#include "codegen/llvm/build.h"
#include "frontend/ast/intrinsics/intrinsics.h"

LLVMValueRef value_as_index(Emitter *e, Value value) {
    return LLVMBuildIntCast2(BUILDER, value.ref, int_type(e, 64), true, "");
}

Value value_from_index(Emitter *e, LLVMValueRef index, Type type) {
    return (Value){.type = type,
                   .ref = LLVMBuildIntCast2(BUILDER, index, scalar_type(&e->ir, type), true, "")};
}

Value value_from_bit(Emitter *e, LLVMValueRef truth, Type type) {
    return (Value){.type = type, .ref = scalar_from_bit(&e->ir, truth, type)};
}

Value value_zero(Emitter *e, Type type) {
    if (type.category == TYPE_NONE || type.category == TYPE_ANY)
        return (Value){.type = type, .ref = null_address(e)};
    if (!type_is_in_memory(type))
        return (Value){.type = type, .ref = LLVMConstNull(scalar_type(&e->ir, type))};
    Place place = place_temporary(e, type, NULL, 0, NULL, 0);
    LLVMBuildMemSet(BUILDER, place.address, LLVMConstNull(int_type(e, 8)),
                    place_element_size(e, &place), 1);
    return place_load(e, &place);
}

Value value_select(Emitter *e, LLVMValueRef condition, Value yes, Value no) {
    if (type_is_in_memory(yes.type))
        yes.ref = choose(e, condition, generic(e, yes.ref), generic(e, no.ref));
    else
        yes.ref = choose(e, condition, yes.ref, no.ref);
    return yes;
}

// Absent ones are NULL.
ExprList elemental_operands(Emitter *e, const Expr *expr) {
    if (expr->kind == EXPR_INTRINSIC) {
        IntrinsicId id = expr->intrinsic.which->id;
        ExprList arguments = expr->intrinsic.arguments;
        for (int i = 0; i < arguments.count; i++) // we would not notice if it were absent
            if (intrinsic_element_is_optional(id, i) && expr_is_optional_dummy(arguments.items[i]))
                unsupported_value(e, arguments.items[i],
                                  "an optional dummy as an intrinsic's optional argument");
        return arguments;
    }
    ExprList operands = {0};
    VEC_PUSH(e->arena, &operands, expr->operation.left);
    VEC_PUSH(e->arena, &operands, expr->operation.right);
    return operands;
}

Value apply_elemental(Emitter *e, const Expr *expr, const Value *operands) {
    if (expr->kind == EXPR_INTRINSIC)
        return apply_elemental_intrinsic(e, expr, operands);
    Value left = operands[0];
    if (expr->kind == EXPR_OPERATION && expr->operation.op == OP_PARENTHESES &&
        type_is_in_memory(left.type))
        return value_copy(e, left);
    if (left.type.category == TYPE_CHARACTER)
        return character_operation(e, expr, operands);
    if (left.type.category == TYPE_DERIVED)
        return (Value){.type = expr->type, .ref = left.ref};
    if (expr->kind == EXPR_CONVERT)
        return (Value){.type = expr->type,
                       .ref = scalar_convert(&e->ir, left.ref, left.type, expr->type)};
    Operator op = expr->operation.op;
    LLVMValueRef result = scalar_operation(&e->ir, op, left.type, left.ref, operands[1].ref);
    if (op >= OP_EQ && op <= OP_GE) // under -i8 it is wider
        result = scalar_convert(&e->ir, result, type_of(TYPE_LOGICAL, 4), expr->type);
    return (Value){.type = expr->type, .ref = result};
}

static Value value_of_elemental(Emitter *e, const Expr *expr) {
    ExprList operands = elemental_operands(e, expr);
    Value *values = ARENA_ARRAY(e->arena, Value, operands.count);
    for (int i = 0; i < operands.count; i++)
        if (operands.items[i])
            values[i] = value_of(e, operands.items[i]);
    return apply_elemental(e, expr, values);
}

Value value_of(Emitter *e, const Expr *expr) {
    if (expr->value && !type_is_in_memory(expr->type))
        return (Value){.type = expr->type,
                       .ref = scalar_constant(&e->ir, expr->type, expr->value->elements[0])};
    const Expr *base = expr_base(expr);
    if (base && base->kind == EXPR_VARIABLE && base->symbol->predefined) {
        int axis = (int)(expr->component.symbol->offset / (int64_t)sizeof(int32_t));
        return (Value){.type = expr->type, .ref = thread_word(e, base->symbol->predefined, axis)};
    }
    if (expr->value || base || expr->kind == EXPR_VARIABLE) {
        Place place = place_of(e, expr);
        return place_load(e, &place);
    }
    if (expr->kind == EXPR_INTRINSIC && expr->intrinsic.is_conditional)
        return value_of_conditional(e, expr);
    if (expr_is_elemental(expr))
        return value_of_elemental(e, expr);
    if (expr->kind == EXPR_STRUCTURE)
        return value_of_structure(e, expr);
    if (expr->kind == EXPR_CALL)
        return array_element(e, array_of_call(e, expr), NULL);
    if (expr->kind == EXPR_INTRINSIC)
        return array_element(e, array_of_intrinsic(e, expr), NULL);
    diag_error(e->ir.context, expr->span.location, "this is not a value");
    return value_zero(e, type_of(TYPE_INTEGER, 4));
}

LLVMValueRef index_of(Emitter *e, const Expr *expr) {
    LLVMValueRef wide =
        expr->kind == EXPR_VARIABLE ? map_get(&e->frame.wide_indices, expr->symbol) : NULL;
    return wide ? wide : value_as_index(e, value_of(e, expr));
}

LLVMValueRef condition_of(Emitter *e, const Expr *expr) {
    StackMark mark;
    stack_open(e, &mark);
    LLVMValueRef truth = scalar_is_true(&e->ir, value_of(e, expr).ref);
    stack_close(e, &mark);
    return truth;
}
