// The intrinsics that rearrange arrays. Most only compute another index into their argument.
#include "codegen/llvm/build.h"
#include "frontend/ast/intrinsics/intrinsics.h"
#include "frontend/effects/side_effects.h"

#include <string.h>

// Its operands are the call's arguments. It starts with the first one's shape.
static Array *begin(Emitter *e, const Expr *call, ElementReader *read) {
    ExprList arguments = call->intrinsic.arguments;
    Array *array = array_new(e, call, read);
    array->operands = ARENA_ARRAY(e->arena, const Array *, arguments.count);
    for (int i = 0; i < arguments.count; i++) {
        const Array *operand = array_of(e, arguments.items[i]);
        // Its elements may be read in another order, or more or less than once.
        if (has_side_effects(arguments.items[i]) && operand->rank && !operand->place)
            operand = array_of_place(e, array_copy(e, operand));
        array->operands[i] = operand;
    }
    const Array *source = array->operands[0];
    memcpy((void *)array->extents, (const void *)source->extents, sizeof array->extents);
    array->length = source->length;
    array->costly = source->costly;
    array->most_elements = source->most_elements;
    return array;
}

// DIM is kept in `scalar`.
static void keep_dimension(Emitter *e, Array *array, int argument) {
    array->scalar.ref = dimension_of(e, array->operands[argument], array->rank);
}

// Two ways to one value, of which only the chosen is computed.
typedef struct Choice {
    LLVMValueRef variable;
    LLVMBasicBlockRef otherwise, done;
} Choice;

static Choice choice_open(Emitter *e, Type type, LLVMValueRef condition) {
    LLVMTypeRef held =
        type_is_in_memory(type) ? pointer_type(e, SPACE_GENERIC) : scalar_type(&e->ir, type);
    Choice choice = {stack_variable(e, held, NULL), new_block(e, "else"), new_block(e, "chosen")};
    continue_if(e, condition, choice.otherwise);
    return choice;
}

static void choice_give(Emitter *e, const Choice *choice, Value value, LLVMBasicBlockRef next) {
    set(e, choice->variable, type_is_in_memory(value.type) ? generic(e, value.ref) : value.ref);
    LLVMBuildBr(BUILDER, choice->done);
    start_block(e, next);
}

static Value choice_close(Emitter *e, const Choice *choice, const Array *array, Value second) {
    choice_give(e, choice, second, choice->done);
    return (Value){array->type, get(e, choice->variable), array->length};
}

Value value_of_conditional(Emitter *e, const Expr *merge) {
    Expr *const *arguments = merge->intrinsic.arguments.items;
    Choice choice =
        choice_open(e, merge->type, scalar_is_true(&e->ir, value_of(e, arguments[2]).ref));
    choice_give(e, &choice, value_of(e, arguments[0]), choice.otherwise);
    return choice_close(e, &choice, array_new(e, merge, NULL), value_of(e, arguments[1]));
}

static Value read_transpose(Emitter *e, const Array *array, const LLVMValueRef *index) {
    return array_element(e, array->operands[0], (LLVMValueRef[]){index[1], index[0]});
}

static Array *transpose(Emitter *e, const Expr *call) {
    Array *array = begin(e, call, read_transpose);
    array->extents[0] = array->operands[0]->extents[1];
    array->extents[1] = array->operands[0]->extents[0];
    return array;
}

static Value read_spread(Emitter *e, const Array *array, const LLVMValueRef *index) {
    LLVMValueRef rest[MAX_RANK];
    list_without(e, index, array->rank, array->scalar.ref, rest);
    return array_element(e, array->operands[0], rest);
}

static Array *spread(Emitter *e, const Expr *call) {
    Array *array = begin(e, call, read_spread);
    const Array *source = array->operands[0];
    if (source->costly)
        array->operands[0] = array_of_place(e, array_copy(e, source));
    keep_dimension(e, array, 1);
    list_with(e, source->extents, source->rank, array->scalar.ref,
              larger(e, value_as_index(e, array->operands[2]->scalar), i64(e, 0)), array->extents);
    array->most_elements = 0;
    return array;
}

static Value empty_element(Emitter *e, const Array *array) {
    if (array->type.category != TYPE_CHARACTER)
        return value_zero(e, array->type);
    Place blanks = place_temporary(e, array->type, array->length, 0, NULL, 0);
    place_store(e, &blanks, (Value){array->type, blanks.address, i64(e, 0)});
    return place_load(e, &blanks);
}

static Value read_shift(Emitter *e, const Array *array, const LLVMValueRef *index) {
    LLVMValueRef dimension = array->scalar.ref;
    LLVMValueRef rest[MAX_RANK];
    LLVMValueRef shifted[MAX_RANK];
    list_without(e, index, array->rank, array->scalar.ref, rest);
    LLVMValueRef extent = list_element(e, array->extents, array->rank, dimension);
    LLVMValueRef own = list_element(e, index, array->rank, dimension);
    LLVMValueRef shift = value_as_index(e, array_element(e, array->operands[1], rest));
    if (array->expr->intrinsic.which->id == INTRINSIC_CSHIFT) {
        shift = LLVMBuildSRem(BUILDER, shift, extent, "");
        shift = choose(e, compare(e, LLVMIntSLT, shift, i64(e, 0)), plus(e, shift, extent), shift);
        LLVMValueRef from = plus(e, own, shift);
        list_with(e, rest, array->rank - 1, dimension,
                  choose(e, compare(e, LLVMIntSLT, from, extent), from, minus(e, from, extent)),
                  shifted);
        return array_element(e, array->operands[0], shifted);
    }
    LLVMValueRef from = plus(e, own, shift);
    list_with(e, rest, array->rank - 1, dimension, from, shifted);
    Choice choice = choice_open(e, array->type, compare(e, LLVMIntULT, from, extent));
    choice_give(e, &choice, array_element(e, array->operands[0], shifted), choice.otherwise);
    const Array *boundary = array->operands[2];
    return choice_close(e, &choice, array,
                        boundary ? array_element(e, boundary, rest) : empty_element(e, array));
}

static Array *shift(Emitter *e, const Expr *call, int dim_argument) {
    Array *array = begin(e, call, read_shift);
    keep_dimension(e, array, dim_argument);
    return array;
}

static Value element_in_order(Emitter *e, const Array *array, LLVMValueRef position) {
    if (array->place && array->place->contiguous) {
        Place flat = place_flattened(e, array->place);
        Place element = place_element(e, &flat, &position);
        return place_load(e, &element);
    }
    LLVMValueRef index[MAX_RANK];
    index_in_order(e, array->rank, array->extents, position, index);
    return array_element(e, array, index);
}

enum { RESHAPE_SOURCE, RESHAPE_SHAPE, RESHAPE_PAD, RESHAPE_ORDER };

static Value read_reshape(Emitter *e, const Array *array, const LLVMValueRef *index) {
    const Expr *order = array->expr->intrinsic.arguments.items[RESHAPE_ORDER];
    LLVMValueRef position = i64(e, 0);
    for (int i = array->rank - 1; i >= 0; i--) {
        LLVMValueRef d = i64(e, i);
        if (order && order->value)
            d = i64(e, order->value->elements[i].integer - 1);
        else if (order)
            d = minus(e, value_as_index(e, array_element(e, array->operands[RESHAPE_ORDER], &d)),
                      i64(e, 1));
        position = plus(e, times(e, position, list_element(e, array->extents, array->rank, d)),
                        list_element(e, index, array->rank, d));
    }
    const Array *source = array->operands[RESHAPE_SOURCE];
    const Array *pad = array->operands[RESHAPE_PAD];
    if (!pad)
        return element_in_order(e, source, position);
    LLVMValueRef count = array_count(e, source);
    Choice choice = choice_open(e, array->type, compare(e, LLVMIntSLT, position, count));
    choice_give(e, &choice, element_in_order(e, source, position), choice.otherwise);
    position = LLVMBuildURem(BUILDER, minus(e, position, count), array_count(e, pad), "");
    return choice_close(e, &choice, array, element_in_order(e, pad, position));
}

static Array *reshape(Emitter *e, const Expr *call) {
    Array *array = begin(e, call, read_reshape);
    for (int d = 0; d < array->rank; d++) {
        LLVMValueRef index = i64(e, d);
        array->extents[d] =
            expr_extent(call, d) != EXTENT_UNKNOWN
                ? i64(e, expr_extent(call, d))
                : value_as_index(e, array_element(e, array->operands[RESHAPE_SHAPE], &index));
    }
    if (array->operands[RESHAPE_PAD])
        array->most_elements = 0;
    return array;
}

static LLVMValueRef mask_at(Emitter *e, const Array *mask, const LLVMValueRef *index) {
    return scalar_is_true(&e->ir, array_element(e, mask, index).ref);
}

static Array *pack(Emitter *e, const Expr *call) {
    const Array *given = begin(e, call, NULL);
    const Array *source = given->operands[0];
    const Array *vector = given->operands[2];
    LLVMValueRef room = array_count(e, source);
    Place place =
        vector ? array_copy(e, vector)
               : place_temporary(e, call->type, source->length, 1, &room, source->most_elements);
    LLVMValueRef filled = stack_variable(e, int_type(e, 64), i64(e, 0));
    LoopNest nest;
    nest_open(e, &nest, source->rank, source->extents);
    LLVMBasicBlockRef after = open_if(e, mask_at(e, given->operands[1], nest.index));
    LLVMValueRef index = increase(e, filled, i64(e, 1));
    Place element = place_element(e, &place, &index);
    place_store(e, &element, array_element(e, source, nest.index));
    fall_into(e, after);
    nest_close(e, &nest);
    if (!vector)
        place.dimensions[0].extent = get(e, filled);
    return array_of_place(e, place);
}

static Array *unpack(Emitter *e, const Expr *call) {
    const Array *given = begin(e, call, NULL);
    const Array *mask = given->operands[1];
    Place place = place_temporary(e, call->type, given->length, mask->rank, mask->extents,
                                  mask->most_elements);
    array_store(e, &place, given->operands[2], NULL);
    LLVMValueRef taken = stack_variable(e, int_type(e, 64), i64(e, 0));
    LoopNest nest;
    nest_open(e, &nest, mask->rank, mask->extents);
    LLVMBasicBlockRef after = open_if(e, mask_at(e, mask, nest.index));
    LLVMValueRef index = increase(e, taken, i64(e, 1));
    Place element = place_element(e, &place, nest.index);
    place_store(e, &element, array_element(e, given->operands[0], &index));
    fall_into(e, after);
    nest_close(e, &nest);
    return array_of_place(e, place);
}

static Array *transfer(Emitter *e, const Expr *call) {
    Expr *const *arguments = call->intrinsic.arguments.items;
    const Array *given = array_of(e, arguments[0]);
    bool is_whole = given->place && given->place->contiguous && !given->place->sequence;
    Place source = is_whole ? *given->place : array_copy(e, given);
    LLVMValueRef bytes = times(e, place_count(e, &source), place_element_size(e, &source));
    bool needs_length =
        call->type.category == TYPE_CHARACTER && call->type.length == LENGTH_UNKNOWN;
    LLVMValueRef size =
        needs_length ? array_of(e, arguments[1])->length : i64(e, type_size(call->type));
    LLVMValueRef divisor = larger(e, size, i64(e, 1));
    LLVMValueRef count =
        arguments[2]
            ? larger(e, index_of(e, arguments[2]), i64(e, 0))
            : LLVMBuildUDiv(BUILDER, plus(e, bytes, minus(e, divisor, i64(e, 1))), divisor, "");
    Place result = place_temporary(e, call->type, size, call->rank, &count, 0);
    LLVMValueRef room = times(e, place_count(e, &result), size);
    LLVMBuildMemSet(BUILDER, result.address, LLVMConstNull(int_type(e, 8)), room, 1);
    LLVMBuildMemCpy(BUILDER, result.address, 1, source.address, 1, smaller(e, bytes, room));
    return array_of_place(e, result);
}

static Value read_bessel(Emitter *e, const Array *array, const LLVMValueRef *index) {
    bool first_kind = array->expr->intrinsic.which->id == INTRINSIC_BESSEL_JN_RANGE;
    Expr one = *array->expr;
    Expr *const *arguments = one.intrinsic.arguments.items;
    one.rank = 0;
    one.intrinsic.which = &(Intrinsic){first_kind ? INTRINSIC_BESSEL_JN : INTRINSIC_BESSEL_YN,
                                       one.intrinsic.which->name, INTRINSIC_CLASS_ELEMENTAL};
    one.intrinsic.arguments = (ExprList){(Expr *[]){arguments[0], arguments[2]}, 2, 2};
    LLVMValueRef order = plus(e, value_as_index(e, array->operands[0]->scalar), index[0]);
    return apply_elemental_intrinsic(
        e, &one,
        (Value[]){value_from_index(e, order, arguments[0]->type), array->operands[2]->scalar});
}

static Array *bessel(Emitter *e, const Expr *call) {
    Array *array = begin(e, call, read_bessel);
    array->extents[0] = extent_between(e, value_as_index(e, array->operands[0]->scalar),
                                       value_as_index(e, array->operands[1]->scalar));
    array->costly = true;
    return array;
}

Array *array_of_transformation(Emitter *e, const Expr *call) {
    switch (call->intrinsic.which->id) {
    case INTRINSIC_TRANSPOSE: return transpose(e, call);
    case INTRINSIC_SPREAD: return spread(e, call);
    case INTRINSIC_CSHIFT: return shift(e, call, 2);
    case INTRINSIC_EOSHIFT: return shift(e, call, 3);
    case INTRINSIC_RESHAPE: return reshape(e, call);
    case INTRINSIC_PACK: return pack(e, call);
    case INTRINSIC_UNPACK: return unpack(e, call);
    case INTRINSIC_TRANSFER: return transfer(e, call);
    case INTRINSIC_BESSEL_JN_RANGE:
    case INTRINSIC_BESSEL_YN_RANGE: return bessel(e, call);
    default: return NULL;
    }
}
