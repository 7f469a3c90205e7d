// MATMUL. The runtime is offered the product, for BLAS. If it declines, or BLAS lacks the type, the
// product is a sum along k of the array a(i, k)*b(k, j).
#include "codegen/nest/build/reductions.h"

typedef struct Factor {
    const Array *array; // which has a descriptor
    bool is_transposed;
    int first; // where its subscripts start among i, k and j
} Factor;

typedef struct Product {
    Factor factors[2];
    Reduction reduction;
} Product;

// Whether it is written as a matrix with no unit stride, which BLAS cannot take.
static bool has_gaps(const Expr *array) {
    if (array->rank < 2 || array->kind != EXPR_SUBSCRIPT)
        return false;
    const Expr *first = array->subscript.subscripts.items[0];
    return first->kind != EXPR_RANGE || first->range.step;
}

// Each element is read many times, so an expression is computed first.
static Factor prepare_factor(Builder *b, Expr *expr) {
    bool is_transposed = false;
    while (!expr->value && expr->kind == EXPR_INTRINSIC &&
           expr->intrinsic.which->id == INTRINSIC_TRANSPOSE) {
        is_transposed = !is_transposed;
        expr = expr->intrinsic.arguments.items[0];
    }
    if (!expr_is_variable(expr) || !host_has_whole_elements(expr) || has_gaps(expr))
        expr = materialize(b, expr);
    return (Factor){prepare_out_of_step(b, expr, false), .is_transposed = is_transposed};
}

static Expr *extent_of_factor(const Factor *factor, int d) {
    return factor->array->extents[d ^ factor->is_transposed];
}

static Expr *element_of_factor(Builder *b, const Array *array, Expr *const *index) {
    const Factor *factor = array->state;
    index += factor->first;
    return element_of(b, factor->array,
                      factor->is_transposed ? (Expr *[]){index[1], index[0]} : index);
}

// The factor as an array over i, k and j. A vector has no i, or no j.
static Array *spread_factor(Builder *b, Expr *call, Factor *factors, int which) {
    Array *array = new_array(b, call, false, element_of_factor);
    array->rank = call->rank + 1;
    array->is_flat = false;
    array->state = &factors[which];
    for (int i = 0; i < 2; i++)
        for (int d = 0; d < factors[i].array->rank; d++)
            array->extents[factors[i].first + d] = extent_of_factor(&factors[i], d);
    return array;
}

static bool is_blas_type(Type type) {
    return (type.category == TYPE_REAL || type.category == TYPE_COMPLEX) && type.kind >= 4;
}

static void store_product(Builder *b, const Array *array, const Array *target) {
    const Product *product = array->state;
    if (has_gaps(target->expr)) {
        Array *whole = prepare(
            b, allocate_temporary(b, array->expr->type, array->rank, array->extents), false);
        store_product(b, array, whole);
        store_array(b, target, whole, NULL);
        return;
    }
    ActionList *actions = b->actions;
    check_shapes(b);
    if (is_blas_type(array->expr->type)) {
        Action *offer = add_action(b, (Action){ACTION_MULTIPLY, .target = target->data});
        for (int i = 0; i < 2; i++) {
            offer->factors[i] = product->factors[i].array->data;
            offer->is_transposed[i] = product->factors[i].is_transposed;
        }
        actions = &offer->otherwise;
    }
    Branch branch = enter_branch(b, actions);
    b->purpose = "matmul";
    reduce_along_dimension(b, &product->reduction, target);
    b->purpose = NULL;
    leave_branch(b, branch);
}

Array *prepare_matmul(Builder *b, Expr *call) {
    Array *array = new_array(b, call, false, NULL);
    Product *product = array->state = ARENA_NEW(b->arena, Product);
    Factor *factors = product->factors;
    Expr *const *arguments = call->intrinsic.arguments.items;
    for (int i = 0; i < 2; i++)
        factors[i] = prepare_factor(b, arguments[i]);
    int k = factors[1].first = arguments[0]->rank - 1;
    require_equal(b, extent_of_factor(&factors[0], k), extent_of_factor(&factors[1], 0),
                  arguments[0], arguments[1]);
    product->reduction =
        (Reduction){reducer_for(b, INTRINSIC_MATMUL, call->type, call->type),
                    spread_factor(b, call, factors, 0), spread_factor(b, call, factors, 1),
                    .dim = make_integer(b, k + 1)};
    items_without(b, product->reduction.source->extents, call->rank + 1, product->reduction.dim,
                  array->extents);
    array->store = store_product;
    return array;
}
