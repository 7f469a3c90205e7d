// Array expressions. Their elements are computed where they are used, so most need no temporary.
#include "codegen/llvm/build.h"
#include "codegen/llvm/checks.h"

#include "frontend/ast/intrinsics/intrinsics.h"
#include <assert.h>

LLVMValueRef counter_open(Emitter *e, Counter *counter, LLVMValueRef count) {
    counter->variable = stack_variable(e, int_type(e, 64), i64(e, 0));
    counter->test = new_block(e, "each");
    counter->done = new_block(e, "done");
    fall_into(e, counter->test);
    counter->index = get(e, counter->variable);
    continue_if(e, compare(e, LLVMIntSLT, counter->index, count), counter->done);
    stack_open(e, &counter->mark);
    return counter->index;
}

void counter_close(Emitter *e, Counter *counter) {
    stack_close(e, &counter->mark);
    set(e, counter->variable, plus(e, counter->index, i64(e, 1)));
    LLVMBuildBr(BUILDER, counter->test);
    start_block(e, counter->done);
}

// In array element order.
void nest_open(Emitter *e, LoopNest *nest, int rank, const LLVMValueRef *extents) {
    nest->rank = rank;
    for (int d = MAX_RANK - 1; d >= 0; d--)
        if (d < rank)
            nest->index[d] = counter_open(e, &nest->counters[d], extents[d]);
}

void nest_close(Emitter *e, LoopNest *nest) {
    for (int d = 0; d < nest->rank; d++)
        counter_close(e, &nest->counters[d]);
}

static Value read_scalar(Emitter *e, const Array *array, const LLVMValueRef *index) {
    (void)e;
    (void)index;
    return array->scalar;
}

// Extents that are not constant are left NULL. With no reader, every element is `scalar`.
Array *array_new(Emitter *e, const Expr *expr, ElementReader *read) {
    Array *array = ARENA_NEW(e->arena, Array);
    *array = (Array){
        .type = expr->type, .rank = expr->rank, .expr = expr, .read = read ? read : read_scalar};
    for (int d = 0; d < expr->rank; d++)
        if (expr_extent(expr, d) != EXTENT_UNKNOWN)
            array->extents[d] = i64(e, expr_extent(expr, d));
    if (expr->type.category == TYPE_CHARACTER && expr->type.length != LENGTH_UNKNOWN)
        array->length = i64(e, expr->type.length);
    return array;
}

static Value read_memory(Emitter *e, const Array *array, const LLVMValueRef *index) {
    Place element = place_element(e, array->place, index);
    return place_load(e, &element);
}

Array *array_of_place(Emitter *e, Place place) {
    Place *kept = ARENA_NEW(e->arena, Place);
    *kept = place;
    Array *array = ARENA_NEW(e->arena, Array);
    *array = (Array){.type = place.type,
                     .rank = place.rank,
                     .length = place.length,
                     .most_elements = place.most_elements,
                     .place = kept,
                     .read = read_memory};
    for (int d = 0; d < place.rank; d++)
        array->extents[d] = place.dimensions[d].extent;
    return array;
}

Value array_element(Emitter *e, const Array *array, const LLVMValueRef *index) {
    return array->read(e, array, index);
}

// The index of the element at `position` in array element order.
void index_in_order(Emitter *e, int rank, const LLVMValueRef *extents, LLVMValueRef position,
                    LLVMValueRef *index) {
    for (int d = 0; d + 1 < rank; d++) {
        index[d] = LLVMBuildURem(BUILDER, position, extents[d], "");
        position = LLVMBuildUDiv(BUILDER, position, extents[d], "");
    }
    index[rank - 1] = position;
}

LLVMValueRef array_count(Emitter *e, const Array *array) {
    LLVMValueRef count = i64(e, 1);
    for (int d = 0; d < array->rank; d++)
        count = times(e, count, array->extents[d]);
    return count;
}

static Value read_elemental(Emitter *e, const Array *array, const LLVMValueRef *index) {
    int count = array->expr->kind == EXPR_INTRINSIC ? array->expr->intrinsic.arguments.count : 2;
    Value *values = ARENA_ARRAY(e->arena, Value, count);
    for (int i = 0; i < count; i++)
        if (array->operands[i])
            values[i] = array_element(e, array->operands[i], index);
    return apply_elemental(e, array->expr, values);
}

static Array *array_of_elemental(Emitter *e, const Expr *expr) {
    ExprList operands = elemental_operands(e, expr);
    Array *array = array_new(e, expr, read_elemental);
    array->operands = ARENA_ARRAY(e->arena, const Array *, operands.count);
    for (int i = 0; i < operands.count; i++) {
        const Array *operand = array->operands[i] = array_of(e, operands.items[i]);
        if (!operand || !operand->rank)
            continue;
        for (int d = 0; d < array->rank; d++)
            if (!array->extents[d])
                array->extents[d] = operand->extents[d];
        check_conforms(e, operands.items[i], "the operand", operand, array);
        if (!array->most_elements)
            array->most_elements = operand->most_elements;
        array->costly |= operand->costly || expr->kind == EXPR_INTRINSIC;
    }
    if (expr->type.category == TYPE_CHARACTER && !array->length) {
        assert(array->operands[0]);
        array->length = array->operands[0]->length;
        if (expr->kind == EXPR_OPERATION && expr->operation.op == OP_CONCAT)
            array->length = plus(e, array->length, array->operands[1]->length);
    }
    return array;
}

Array *array_of(Emitter *e, const Expr *expr) {
    if (!expr)
        return NULL;
    if (!expr->rank) {
        Array *array = array_new(e, expr, NULL);
        array->scalar = value_of(e, expr);
        // The statement may change the variable before it has read it for the last time.
        if (expr_is_variable(expr))
            array->scalar = value_copy(e, array->scalar);
        array->length = array->scalar.length;
        if (expr->type.polymorphic)
            array->type = array->scalar.type;
        return array;
    }
    const Symbol *whole = expr_whole_symbol(expr);
    if (whole && whole->shape.kind == SHAPE_ASSUMED_SIZE)
        diag_error(e->ir.context, expr->span.location,
                   "'%s' has assumed size, so it needs subscripts here", whole->name);
    if (expr->value || expr_base(expr) || expr->kind == EXPR_VARIABLE)
        return array_of_place(e, place_of(e, expr));
    if (expr_is_elemental(expr))
        return array_of_elemental(e, expr);
    if (expr->kind == EXPR_ARRAY)
        return array_of_place(e, place_of_constructor(e, expr));
    return expr->kind == EXPR_CALL ? array_of_call(e, expr) : array_of_intrinsic(e, expr);
}

void array_store(Emitter *e, const Place *target, const Array *source, const Array *mask) {
    LLVMValueRef extents[MAX_RANK];
    for (int d = 0; d < target->rank; d++) {
        bool source_is_clearer = source->rank && LLVMIsAConstantInt(source->extents[d]);
        extents[d] = source_is_clearer ? source->extents[d] : target->dimensions[d].extent;
    }
    LoopNest nest;
    nest_open(e, &nest, target->rank, extents);
    LLVMBasicBlockRef after =
        mask ? open_if(e, scalar_is_true(&e->ir, array_element(e, mask, nest.index).ref)) : NULL;
    Value value = array_element(e, source, nest.index);
    Place element = place_element(e, target, nest.index);
    place_store(e, &element, value);
    if (after)
        fall_into(e, after);
    nest_close(e, &nest);
}

Place array_copy(Emitter *e, const Array *array) {
    Place copy = place_temporary(e, array->type, array->length, array->rank, array->extents,
                                 array->most_elements);
    array_store(e, &copy, array, NULL);
    return copy;
}

Place array_in_memory(Emitter *e, const Array *array) {
    return array->place && !place_has_vector(array->place) ? *array->place : array_copy(e, array);
}
