// TRANSPOSE, SPREAD, CSHIFT, EOSHIFT and RESHAPE, which only compute another index into their
// argument. A DIM that is not constant becomes a MERGE in each subscript.
#include "codegen/nest/build/builder.h"
#include "frontend/ast/intrinsics/intrinsics.h"

Expr *prepare_dimension(Builder *b, Expr *dim, int rank) {
    if (!dim)
        return make_integer(b, 1);
    Expr *value = expr_is_optional_dummy(dim) ? let_if_present(b, dim, make_integer(b, 1))
                                              : host_integer(b, dim);
    refuse_if(b,
              make_operation(b, make_operation(b, value, OP_LT, make_integer(b, 1)), OP_OR,
                             make_operation(b, value, OP_GT, make_integer(b, rank))),
              "DIM is not one of the array's dimensions");
    return value;
}

// `d` counts from 0.
static Expr *is_dimension(Builder *b, int d, Operator op, Expr *dim) {
    return make_operation(b, make_integer(b, d + 1), op, dim);
}

Expr *item_at(Builder *b, Expr *const *list, int count, Expr *dim) {
    Expr *item = list[0];
    for (int d = 1; d < count; d++)
        item = make_merge(b, list[d], item, is_dimension(b, d, OP_EQ, dim));
    return item;
}

void items_without(Builder *b, Expr *const *list, int count, Expr *dim, Expr **shorter) {
    for (int d = 0; d + 1 < count; d++)
        shorter[d] = make_merge(b, list[d], list[d + 1], is_dimension(b, d, OP_LT, dim));
}

void items_with(Builder *b, Expr *const *list, int count, Expr *dim, Expr *item, Expr **longer) {
    for (int d = 0; d <= count; d++) {
        longer[d] = d < count ? make_merge(b, list[d], item, is_dimension(b, d, OP_LT, dim)) : item;
        if (d > 0)
            longer[d] = make_merge(b, list[d - 1], longer[d], is_dimension(b, d, OP_GT, dim));
    }
}

// Its first operand is the call's first argument.
static Array *begin(Builder *b, Expr *call, ElementMaker *element, bool source_is_flat) {
    Array *array = new_array(b, call, false, element);
    array->operands = ARENA_ARRAY(b->arena, Array *, call->intrinsic.arguments.count);
    array->operands[0] = prepare_out_of_step(b, call->intrinsic.arguments.items[0], source_is_flat);
    return array;
}

// ---- TRANSPOSE and SPREAD ----

static Expr *transposed_element(Builder *b, const Array *array, Expr *const *index) {
    return element_of(b, array->operands[0], (Expr *[]){index[1], index[0]});
}

static Array *prepare_transpose(Builder *b, Expr *call) {
    Array *array = begin(b, call, transposed_element, false);
    array->extents[0] = array->operands[0]->extents[1];
    array->extents[1] = array->operands[0]->extents[0];
    return array;
}

static Expr *spread_element(Builder *b, const Array *array, Expr *const *index) {
    Expr *rest[MAX_RANK] = {0};
    items_without(b, index, array->rank, array->state, rest);
    return element_of(b, array->operands[0], rest);
}

static Array *prepare_spread(Builder *b, Expr *call) {
    Array *array = begin(b, call, spread_element, false);
    Expr *const *arguments = call->intrinsic.arguments.items;
    Expr *dim = array->state = prepare_dimension(b, arguments[1], array->rank);
    Expr *copies = let(b, make_max(b, host_integer(b, arguments[2]), 0));
    items_with(b, array->operands[0]->extents, array->rank - 1, dim, copies, array->extents);
    for (int d = 0; d < array->rank; d++)
        array->extents[d] = let(b, array->extents[d]);
    return array;
}

// ---- CSHIFT and EOSHIFT ----

typedef struct Shift {
    Expr *dim, *extent;
    Expr *distance;                       // if it is a scalar; for CSHIFT, from 0 to the extent
    Expr *has_boundary, *optional_scalar; // NULL unless BOUNDARY is an optional dummy
} Shift;

static Expr *wrapped(Builder *b, Expr *distance, Expr *extent) {
    return make_intrinsic(b, "modulo", distance, make_max(b, extent, 1), NULL);
}

static Expr *shifted_element(Builder *b, const Array *array, Expr *const *index) {
    const Shift *shift = array->state;
    bool is_circular = array->expr->intrinsic.which->id == INTRINSIC_CSHIFT;
    Expr *rest[MAX_RANK] = {0}, *shifted[MAX_RANK];
    items_without(b, index, array->rank, shift->dim, rest);
    Expr *distance = shift->distance ?: make_index(b, element_of(b, array->operands[1], rest));
    if (is_circular && !shift->distance)
        distance = wrapped(b, distance, shift->extent);
    Expr *own = item_at(b, index, array->rank, shift->dim), *from = make_sum(b, own, distance);
    Expr *is_inside = make_operation(b, from, OP_LT, shift->extent);
    if (!is_circular)
        is_inside = make_operation(b, make_operation(b, from, OP_GE, make_integer(b, 0)), OP_AND,
                                   is_inside);
    if (is_circular)
        from = make_merge(b, from, make_operation(b, from, OP_SUBTRACT, shift->extent), is_inside);
    for (int d = 0; d < array->rank; d++)
        shifted[d] = make_merge(b, from, index[d], is_dimension(b, d, OP_EQ, shift->dim));
    Expr *element = element_of(b, array->operands[0], shifted);
    if (is_circular)
        return element;
    Expr *boundary =
        array->operands[2] ? element_of(b, array->operands[2], rest) : shift->optional_scalar;
    Expr *outside =
        boundary ? make_conversion(b, boundary, element->type) : make_zero(b, element->type);
    if (shift->has_boundary)
        outside = make_choice(b, outside, make_zero(b, element->type), shift->has_boundary);
    return make_choice(b, element, outside, is_inside);
}

// SHIFT and BOUNDARY are scalars, or have the shape of the rest of the array.
static Array *prepare_for_each_row(Builder *b, const Array *array, Expr *argument) {
    Array *operand = prepare_out_of_step(b, argument, false), rows = {.rank = array->rank - 1};
    items_without(b, array->extents, array->rank, ((Shift *)array->state)->dim, rows.extents);
    conform(b, &rows, operand);
    return operand;
}

// The host must not read one that may be absent, nor compare its shape.
static void prepare_optional_boundary(Builder *b, Array *array, Expr *boundary) {
    Shift *shift = array->state;
    shift->has_boundary = let(b, make_intrinsic(b, "present", boundary, NULL, NULL));
    if (boundary->rank)
        array->operands[2] = prepare_out_of_step(b, boundary, false);
    else
        shift->optional_scalar = locate(b, boundary);
}

static Array *prepare_shift(Builder *b, Expr *call) {
    Array *array = begin(b, call, shifted_element, false);
    Shift *shift = array->state = ARENA_NEW(b->arena, Shift);
    Expr *const *arguments = call->intrinsic.arguments.items;
    bool is_circular = call->intrinsic.which->id == INTRINSIC_CSHIFT;
    conform(b, array, array->operands[0]);
    shift->dim = prepare_dimension(b, arguments[is_circular ? 2 : 3], array->rank);
    shift->extent = let(b, item_at(b, array->extents, array->rank, shift->dim));
    if (arguments[1]->rank || needs_device(arguments[1]))
        array->operands[1] = prepare_for_each_row(b, array, arguments[1]);
    else if (is_circular)
        shift->distance = let(b, wrapped(b, host_integer(b, arguments[1]), shift->extent));
    else
        shift->distance = host_integer(b, arguments[1]);
    if (is_circular)
        return array;
    if (expr_is_optional_dummy(arguments[2]) && call->type.category != TYPE_DERIVED)
        prepare_optional_boundary(b, array, arguments[2]);
    else
        array->operands[2] = prepare_for_each_row(b, array, arguments[2]);
    if (!arguments[2] && call->type.category == TYPE_DERIVED)
        diag_error(b->checker.context, call->span.location,
                   "EOSHIFT of a derived type needs a BOUNDARY");
    return array;
}

// ---- RESHAPE ----

// The elements of an integer array that the host knows, as integer(8).
static void host_integers(Builder *b, Expr *list, int count, Expr **items) {
    Expr *variable = let(b, list);
    for (int i = 0; i < count; i++)
        items[i] = list->value
                       ? make_integer(b, list->value->elements[i].integer)
                       : let(b, make_index(b, make_element(b, host_unconverted(variable),
                                                           (Expr *[]){make_integer(b, i + 1)})));
}

typedef struct Reshape {
    Expr *strides[MAX_RANK]; // in positions of the source
    Expr *source_size, *pad_size;
} Reshape;

static Expr *reshaped_element(Builder *b, const Array *array, Expr *const *index) {
    const Reshape *reshape = array->state;
    Expr *position = array->is_flat ? index[0] : make_integer(b, 0);
    for (int d = 0; !array->is_flat && d < array->rank; d++)
        position = make_sum(b, position, make_product(b, index[d], reshape->strides[d]));
    const Array *source = array->operands[0], *pad = array->operands[2];
    if (!pad)
        return element_at(b, source, position);
    Expr *is_in_source = make_operation(b, position, OP_LT, reshape->source_size);
    Expr *in_pad = wrapped(b, make_operation(b, position, OP_SUBTRACT, reshape->source_size),
                           reshape->pad_size);
    return make_choice(b, element_at(b, source, position), element_at(b, pad, in_pad),
                       is_in_source);
}

// Each item keeps its value if the list is absent.
static void optional_host_integers(Builder *b, Expr *list, int count, Expr **items) {
    for (int i = 0; i < count; i++) {
        Expr *variable = new_host_variable(b, "v", items[i]->type);
        add_action(b, (Action){ACTION_SET, .target = variable, .value = items[i]});
        items[i] = variable;
    }
    Action *test =
        add_action(b, (Action){ACTION_IF, .value = make_intrinsic(b, "present", list, NULL, NULL)});
    Branch branch = enter_branch(b, &test->then);
    Expr *given[MAX_RANK];
    host_integers(b, list, count, given);
    for (int i = 0; i < count; i++)
        add_action(b, (Action){ACTION_SET, .target = items[i], .value = given[i]});
    leave_branch(b, branch);
}

static void find_strides(Builder *b, const Array *array, Expr *written_order, Expr **strides) {
    Expr *order[MAX_RANK], *stride = make_integer(b, 1);
    for (int d = 0; d < array->rank; d++)
        order[d] = strides[d] = make_integer(b, d + 1);
    if (expr_is_optional_dummy(written_order))
        optional_host_integers(b, written_order, array->rank, order);
    else if (written_order)
        host_integers(b, written_order, array->rank, order);
    for (int i = 0; i < array->rank; i++) {
        for (int d = 0; d < array->rank; d++)
            strides[d] =
                let(b, make_merge(b, stride, strides[d], is_dimension(b, d, OP_EQ, order[i])));
        if (i + 1 < array->rank)
            stride =
                let(b, make_product(b, stride, item_at(b, array->extents, array->rank, order[i])));
    }
}

static Array *prepare_reshape(Builder *b, Expr *call, bool is_flat) {
    Expr *const *arguments = call->intrinsic.arguments.items;
    Array *array = begin(b, call, reshaped_element, can_be_flat(arguments[0]));
    Reshape *reshape = array->state = ARENA_NEW(b->arena, Reshape);
    array->is_flat |= is_flat;
    host_integers(b, arguments[1], array->rank, array->extents);
    for (int d = 0; d < array->rank; d++)
        array->extents[d] = let(b, make_max(b, array->extents[d], 0));
    if (!array->is_flat)
        find_strides(b, array, arguments[3], reshape->strides);
    reshape->source_size = size_of_array(b, array->operands[0]);
    Expr *is_short = make_operation(b, reshape->source_size, OP_LT, size_of_array(b, array));
    if (arguments[2]) {
        array->operands[2] = prepare_out_of_step(b, arguments[2], can_be_flat(arguments[2]));
        reshape->pad_size = size_of_array(b, array->operands[2]);
        is_short = make_operation(b, is_short, OP_AND,
                                  make_operation(b, reshape->pad_size, OP_EQ, make_integer(b, 0)));
    }
    refuse_if(b, is_short, "the source of RESHAPE has too few elements");
    return array;
}

Array *prepare_transformation(Builder *b, Expr *call, bool is_flat) {
    switch (call->intrinsic.which->id) {
    case INTRINSIC_TRANSPOSE: return prepare_transpose(b, call);
    case INTRINSIC_SPREAD: return prepare_spread(b, call);
    case INTRINSIC_RESHAPE: return prepare_reshape(b, call, is_flat);
    default: return prepare_shift(b, call);
    }
}
