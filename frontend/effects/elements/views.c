#include "frontend/effects/elements/views.h"

#include "frontend/sema/rules/host_data.h"

ArrayView view_of_array(const Expr *array, const ArrayBounds *bounds) {
    ArrayView view = {array, .array_rank = array->rank};
    for (int d = 0; d < array->rank; d++) {
        view.bounds[d] = bounds[d];
        view.dimensions[d] = d;
    }
    return view;
}

static Linear sum(const Values *values, Linear a, int factor, Linear b) {
    values->unknowns->solver.has_given_up |= !linear_add(&a, factor, b);
    return a;
}

// ---- Subscripts ----

// What a subscript selects, or if that has gaps or is not known, more.
typedef struct Interval {
    ArrayBounds bounds;
    bool is_exact, is_ascending;
} Interval;

static Interval interval_of(const Values *values, const Expr *subscript, ArrayBounds all) {
    if (!subscript)
        return (Interval){all, true, true};
    if (subscript->kind != EXPR_RANGE && subscript->rank)
        return (Interval){all, false, false};
    if (subscript->kind != EXPR_RANGE) {
        Linear index = value_of_expr(values, subscript);
        return (Interval){{index, index}, true, true};
    }
    int64_t step = 1;
    if (subscript->range.step && !expr_integer_value(subscript->range.step, &step))
        return (Interval){all, false, false};
    Linear first =
        subscript->range.first ? value_of_expr(values, subscript->range.first) : all.lower;
    Linear last = subscript->range.last ? value_of_expr(values, subscript->range.last) : all.upper;
    return (Interval){step > 0 ? (ArrayBounds){first, last} : (ArrayBounds){last, first},
                      step == 1 || step == -1, step > 0};
}

// The part of the designator that is the view's array, or its element or section; or NULL.
static const Expr *part_in_view(const ArrayView *view, const Expr *designator) {
    for (const Expr *part = designator; part; part = expr_base(part))
        if (expr_same(part->kind == EXPR_SUBSCRIPT ? part->subscript.base : part, view->name))
            return part;
    return NULL;
}

static const Expr *subscript_in(const Expr *part, int dimension) {
    return part && part->kind == EXPR_SUBSCRIPT ? part->subscript.subscripts.items[dimension]
                                                : NULL;
}

// ---- Selections ----

// Of each element that `part` selects.
typedef struct Bytes {
    int64_t offset, size;
    bool is_exact;
} Bytes;

static Bytes bytes_in_element(const Expr *designator, const Expr *part) {
    if (designator == part)
        return (Bytes){0, type_size(part->type), true};
    Bytes outer = bytes_in_element(expr_base(designator), part);
    if (outer.is_exact && designator->kind == EXPR_COMPLEX_PART)
        return (Bytes){outer.offset + (designator->complex_part.imaginary * outer.size / 2),
                       outer.size / 2, true};
    if (outer.is_exact && designator->kind == EXPR_COMPONENT)
        return (Bytes){outer.offset + designator->component.symbol->offset,
                       component_size(designator->component.symbol), true};
    outer.is_exact = false;
    return outer;
}

Selection view_selection(const ArrayView *view, const Values *values, const Expr *designator) {
    SetSolver *solver = &values->unknowns->solver;
    const Expr *part = part_in_view(view, designator);
    Bytes bytes =
        part ? bytes_in_element(designator, part) : (Bytes){0, type_size(view->name->type), false};
    IntegerSet set = {0};
    set_require_between(solver, &set, linear_constant(bytes.offset), linear_unknown(BYTE_UNKNOWN),
                        linear_constant(bytes.offset + bytes.size - 1));
    bool is_exact = bytes.is_exact;
    for (int d = 0; d < view->array_rank; d++) {
        int own = view->dimensions[d];
        Interval interval = {.is_exact = true};
        if (own != NO_DIMENSION)
            interval = interval_of(values, subscript_in(part, own), view->bounds[own]);
        is_exact &= interval.is_exact;
        set_require_between(solver, &set, interval.bounds.lower,
                            sum(values, linear_unknown(d), -1, view->offsets[d]),
                            interval.bounds.upper);
    }
    return (Selection){union_of_set(solver, set), is_exact};
}

// ---- Dummies ----

static bool is_surely_at_most(const Values *values, Linear less, Linear more) {
    SetSolver *solver = &values->unknowns->solver;
    IntegerSet otherwise = {0};
    more.constant++;
    set_require_at_most(solver, &otherwise, more, less);
    return !union_of_set(solver, otherwise).count;
}

// Gives the dummy's dimension its bounds, when the actual has `span` + 1 elements there. A declared
// extent must not regroup the elements, nor pass into the next column if there is one.
static bool fit_dimension(const Values *inner, const Symbol *dummy, int dimension, Linear span,
                          bool has_next_column, ArrayBounds *bounds) {
    const Bounds *declared = &dummy->shape.bounds[dimension];
    bounds->lower = declared->lower ? value_of_expr(inner, declared->lower) : linear_constant(1);
    Linear last = sum(inner, bounds->lower, 1, span);
    bounds->upper = declared->upper ? value_of_expr(inner, declared->upper) : last;
    if (dimension + 1 < dummy->shape.rank)
        return is_surely_at_most(inner, bounds->upper, last) &&
               is_surely_at_most(inner, last, bounds->upper);
    return !has_next_column || (declared->upper && is_surely_at_most(inner, bounds->upper, last));
}

bool view_of_dummy(const ArrayView *view, const Values *values, const Expr *actual,
                   const Expr *dummy, const Values *inner, ArrayView *result) {
    const Symbol *symbol = dummy->symbol;
    bool starts_sequence = !actual->rank;
    if (part_in_view(view, actual) != actual || !type_equal(actual->type, dummy->type) ||
        symbol_is_indirect(symbol) || dummy->rank < 1 ||
        dummy->rank > (starts_sequence ? 1 : actual->rank))
        return false;
    bool has_next_column = starts_sequence ? view->name->rank > 1 : actual->rank > dummy->rank;
    *result = (ArrayView){dummy, .array_rank = view->array_rank};
    int next = 0;
    for (int d = 0; d < view->array_rank; d++) {
        int own = view->dimensions[d];
        result->offsets[d] = view->offsets[d];
        result->dimensions[d] = NO_DIMENSION;
        if (own == NO_DIMENSION)
            continue;
        const Expr *subscript = subscript_in(actual, own);
        Interval interval = interval_of(values, subscript, view->bounds[own]);
        if (!interval.is_exact || !interval.is_ascending)
            return false;
        result->offsets[d] = sum(values, result->offsets[d], 1, interval.bounds.lower);
        if (next == dummy->rank ||
            !(starts_sequence || !subscript || subscript->kind == EXPR_RANGE))
            continue;
        Linear last = starts_sequence ? view->bounds[own].upper : interval.bounds.upper;
        if (!fit_dimension(inner, symbol, next, sum(values, last, -1, interval.bounds.lower),
                           has_next_column, &result->bounds[next]))
            return false;
        result->offsets[d] = sum(values, result->offsets[d], -1, result->bounds[next].lower);
        result->dimensions[d] = next++;
    }
    return true;
}
