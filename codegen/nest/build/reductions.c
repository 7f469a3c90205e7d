// Builds the reduction intrinsics, each fused with the expression that it reduces.
//
// Without DIM, one nest reduces into scalars. They are host variables if the host wants the result.
// Otherwise they are a device temporary, from which the next nest computes it, and no one waits:
//
//     a = a/sum(abs(a))        allocate t1(1)
//                              do i2 = 0, n - 1;  t1(1) = t1(1) + abs(a(i2))
//                              do i3 = 0, n - 1;  a(i3) = a(i3)/t1(1)
#include "codegen/nest/build/reductions.h"

#include "frontend/ast/intrinsics/reductions.h"

// ---- Arguments ----

static bool may_be_absent(const Expr *argument) {
    return argument && argument->kind == EXPR_VARIABLE && SYMBOL_HAS(argument->symbol, OPTIONAL);
}

static Expr *or_default(Builder *b, Expr *scalar, Expr *absent) {
    return !scalar ? absent : may_be_absent(scalar) ? let_if_present(b, scalar, absent) : scalar;
}

// An array with no memory counts as empty, but -fcheck names it.
static Array *prepare_argument(Builder *b, Expr *expr, bool is_flat) {
    int first = b->actions->count;
    Array *array = prepare_out_of_step(b, expr, is_flat);
    for (int i = first; expr_is_variable(expr) && i < b->actions->count; i++)
        b->actions->items[i]->must_exist = !b->actions->items[i]->symbol;
    return array;
}

static const Array *prepare_like(Builder *b, Expr *expr, const Array *source) {
    Array *array = prepare_argument(b, expr, source->is_flat), shape = *source;
    conform(b, &shape, array);
    return array;
}

static bool has_columns(const Expr *call) {
    return call->rank && reduction_arguments(call).dim;
}

static Reduction prepare_arguments(Builder *b, const Expr *call) {
    ReductionArguments given = reduction_arguments(call);
    bool is_flat = !has_columns(call) && can_be_flat(given.array) && can_be_flat(given.mask);
    Reduction reduction = {reducer_for(b, call->intrinsic.which->id, given.array->type, call->type),
                           .source = prepare_argument(b, given.array, is_flat),
                           .name = call->intrinsic.which->name};
    if (given.other && given.other->rank)
        reduction.factor = prepare_like(b, given.other, reduction.source);
    else
        reduction.reducer.wanted = localize(b, given.other);
    if (may_be_absent(given.mask) && given.mask->rank)
        reduction.optional_mask = given.mask;
    else if (given.mask)
        reduction.mask =
            prepare_like(b, or_default(b, given.mask, make_logical(b, true)), reduction.source);
    reduction.reducer.back = localize(b, or_default(b, given.back, reduction.reducer.back));
    reduction.dim =
        prepare_dimension(b, or_default(b, given.dim, make_integer(b, 1)), given.array->rank);
    if (call->intrinsic.stream)
        reduction.stream = let(b, call->intrinsic.stream);
    return reduction;
}

// ---- Nests ----

static Expr *product_of_elements(Builder *b, const Reduction *reduction, Expr *const *index) {
    const Reducer *reducer = &reduction->reducer;
    Expr *x = make_conversion(b, element_of(b, reduction->source, index), reducer->type);
    Expr *y = make_conversion(b, element_of(b, reduction->factor, index), reducer->type);
    if (reducer->id == INTRINSIC_DOT_PRODUCT && x->type.category == TYPE_COMPLEX)
        x = make_intrinsic(b, "conjg", x, NULL, NULL);
    return make_operation(b, x, x->type.category == TYPE_LOGICAL ? OP_AND : OP_MULTIPLY, y);
}

StmtList visit_element(Builder *b, const Reduction *reduction, Totals totals, Expr *const *index,
                       Expr *position) {
    StmtList body = {0};
    add_element(b, &body, &reduction->reducer, totals,
                reduction->factor ? product_of_elements(b, reduction, index)
                                  : element_of(b, reduction->source, index),
                position);
    return reduction->mask ? list_of(b, make_if(b, element_of(b, reduction->mask, index), body))
                           : body;
}

void declare_totals(Builder *b, Nest *nest, const Reducer *reducer, Totals totals) {
    Clause clause = {.operation =
                         context_name(b->checker.context, combiner_text(reducer->combiner))};
    for (int i = 0; i < reducer->count; i++)
        VEC_PUSH(b->arena, &clause.variables, totals.items[i]);
    VEC_PUSH(b->arena, &nest->reductions, clause);
    nest->sets_totals = true;
    nest->has_pair = has_pair(reducer);
}

static void reduce_whole(Builder *b, const Reduction *reduction, Totals totals) {
    Expr *index[MAX_RANK];
    const Array *source = reduction->source;
    LoopControlList loops = loops_over_array(b, source, index);
    Expr *position = source->is_flat ? index[0] : position_in(b, source, index);
    declare_totals(b, launch(b, loops, visit_element(b, reduction, totals, index, position)),
                   &reduction->reducer, totals);
}

// Into the target if there is one, and else into the totals.
static void launch_reduction(Builder *b, Reduction reduction, const Array *target, Totals totals) {
    Expr *mask = reduction.optional_mask;
    reduction.optional_mask = NULL;
    if (mask) {
        check_shapes(b);
        Action *test = add_action(
            b, (Action){ACTION_IF, .value = make_intrinsic(b, "present", mask, NULL, NULL)});
        Branch branch = enter_branch(b, &test->otherwise);
        launch_reduction(b, reduction, target, totals);
        leave_branch(b, branch);
        branch = enter_branch(b, &test->then);
        reduction.mask = prepare_like(b, mask, reduction.source);
        launch_reduction(b, reduction, target, totals);
        leave_branch(b, branch);
    } else if (!has_failed(b)) {
        b->stream = reduction.stream;
        b->purpose = reduction.name;
        if (target)
            reduce_along_dimension(b, &reduction, target);
        else
            reduce_whole(b, &reduction, totals);
        b->stream = NULL;
        b->purpose = NULL;
    }
}

// ---- Without DIM, or of a vector ----

// The scalar, or each subscript of a location. What the next nest stores cannot change them.
static ExprList reduce_to_scalars(Builder *b, const Expr *call, bool is_for_host) {
    ExprList targets = b->targets, results = {0};
    b->targets = (ExprList){0};
    Reduction reduction = prepare_arguments(b, call);
    const Reducer *reducer = &reduction.reducer;
    Expr *temporary = is_for_host ? NULL
                                  : allocate_temporary(b, reducer->type, 1,
                                                       (Expr *[]){make_integer(b, reducer->count)});
    Totals totals = {0};
    for (int i = 0; i < reducer->count; i++)
        totals.items[i] = temporary ? make_element(b, temporary, (Expr *[]){make_integer(b, i + 1)})
                                    : new_host_variable(b, "s", reducer->type);
    launch_reduction(b, reduction, NULL, totals);
    b->targets = targets;
    Expr *result = result_of(b, reducer, totals);
    if (!call->rank || reduction.source->rank == 1) {
        VEC_PUSH(b->arena, &results, make_conversion(b, result, call->type));
        return results;
    }
    result = is_for_host ? let(b, result) : result;
    Expr *zero = make_integer(b, 0), *rest = make_offset(b, result, -1);
    for (int d = 0; d < reduction.source->rank; d++) {
        Expr *extent = let(b, make_max(b, reduction.source->extents[d], 1));
        Expr *subscript = make_offset(b, make_intrinsic(b, "modulo", rest, extent, NULL), 1);
        VEC_PUSH(b->arena, &results,
                 make_conversion(
                     b, make_merge(b, subscript, zero, make_operation(b, result, OP_GT, zero)),
                     call->type));
        rest = make_operation(b, rest, OP_DIVIDE, extent);
    }
    return results;
}

Expr *reduce_on_device(Builder *b, const Expr *call) {
    return reduce_to_scalars(b, call, false).items[0];
}

// Generated host code has no arithmetic of real(2), so the device finishes that.
Expr *value_for_host(Builder *b, Expr *expr) {
    if (!reduction_arguments(expr).array || has_columns(expr))
        return materialize(b, expr);
    if (type_is_half(expr->type)) {
        Expr *one = make_integer(b, 1), *value = reduce_on_device(b, expr);
        Expr *result = make_element(b, allocate_temporary(b, expr->type, 1, &one), &one);
        launch(b, (LoopControlList){0}, list_of(b, make_assignment(b, result, value)));
        return result;
    }
    ExprList results = reduce_to_scalars(b, expr, true);
    return let(b, expr->rank ? make_vector(b, results) : results.items[0]);
}

static Expr *subscript_of_location(Builder *b, const Array *array, Expr *const *index) {
    const ExprList *subscripts = array->state;
    return item_at(b, subscripts->items, subscripts->count, make_offset(b, index[0], 1));
}

static Array *prepare_location(Builder *b, Expr *call) {
    Array *array = new_array(b, call, true, subscript_of_location);
    ExprList *subscripts = array->state = ARENA_NEW(b->arena, ExprList);
    *subscripts = reduce_to_scalars(b, call, false);
    array->extents[0] = make_integer(b, subscripts->count);
    return array;
}

// ---- With DIM ----

static void store_columns(Builder *b, const Array *array, const Array *target) {
    launch_reduction(b, *(Reduction *)array->state, target, (Totals){0});
}

static Array *prepare_columns(Builder *b, Expr *call) {
    Array *array = new_array(b, call, false, NULL);
    Reduction *reduction = array->state = ARENA_NEW(b->arena, Reduction);
    *reduction = prepare_arguments(b, call);
    array->store = store_columns;
    items_without(b, reduction->source->extents, reduction->source->rank, reduction->dim,
                  array->extents);
    for (int d = 0; d < array->rank; d++)
        array->extents[d] = let(b, array->extents[d]);
    return array;
}

Array *prepare_to_store(Builder *b, Expr *expr, bool is_flat) {
    if (!expr->rank || !(has_own_nests(expr) || reduces_whole_managed(expr)))
        return prepare(b, expr, is_flat);
    switch (expr->intrinsic.which->id) {
    case INTRINSIC_PACK: return prepare_pack(b, expr);
    case INTRINSIC_UNPACK: return prepare_unpack(b, expr);
    case INTRINSIC_MATMUL: return prepare_matmul(b, expr);
    default: return (has_columns(expr) ? prepare_columns : prepare_location)(b, expr);
    }
}
