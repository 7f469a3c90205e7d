// Every answer errs towards "it can", which costs only a temporary.
#include "frontend/effects/overlap.h"

#include "frontend/ast/intrinsics/intrinsics.h"
#include "frontend/ast/linkage.h"

bool expr_is_elemental(const Expr *expr) {
    return expr->kind == EXPR_OPERATION || expr->kind == EXPR_CONVERT ||
           (expr->kind == EXPR_INTRINSIC &&
            expr->intrinsic.which->class == INTRINSIC_CLASS_ELEMENTAL);
}

// Whether two designators' elements are either the same, pair by pair, or all different.
static bool in_step(const Expr *a, const Expr *b) {
    if (a->kind != b->kind)
        return false;
    if (a->kind == EXPR_COMPONENT)
        return a->component.symbol == b->component.symbol &&
               (symbol_is_indirect(a->component.symbol)
                    ? expr_same(a, b)
                    : in_step(a->component.base, b->component.base));
    if (a->kind != EXPR_SUBSCRIPT)
        return expr_same(a, b);
    for (int d = 0; d < a->subscript.subscripts.count && d < b->subscript.subscripts.count; d++) {
        const Expr *x = a->subscript.subscripts.items[d];
        const Expr *y = b->subscript.subscripts.items[d];
        bool any_range = x->kind == EXPR_RANGE || y->kind == EXPR_RANGE;
        if (x->rank > 0 || y->rank > 0 || (any_range && !expr_same(x, y)))
            return false;
    }
    return in_step(a->subscript.base, b->subscript.base);
}

bool may_share_elements(const Expr *a, const Expr *b) {
    return may_overlap(a, b) ||
           ((is_in_possible_view(a) || is_in_possible_view(b)) && expr_memory(a) != MEMORY_THREAD &&
            expr_memory(b) != MEMORY_THREAD);
}

bool store_may_change(const Expr *target, const Expr *read, bool is_elementwise) {
    return may_share_elements(target, read) && !(is_elementwise && in_step(target, read));
}

typedef struct Search {
    const Expr *target;
    bool element_by_element; // what is being searched is read in step with the target
    bool whole_statement;    // scalars and subscripts count too
    bool own_element_is_safe;
    bool found;
} Search;

static bool callee_may_read(const Search *search, const Expr *call) {
    const Procedure *callee = call->call.procedure->procedure;
    callee = callee->definition ? callee->definition : callee;
    VEC_EACH (symbol, callee->facts.captures)
        if (may_overlap_variable(search->target, *symbol))
            return true;
    // It may also follow a pointer component of an argument.
    return may_have_alias(search->target) ||
           (!callee->has_body && !linkage_is_library_function(callee));
}

static void search_expr(Expr **slot, void *state) {
    Search *search = state;
    Expr *expr = *slot;
    bool is_inquiry =
        expr->kind == EXPR_INTRINSIC && expr->intrinsic.which->class == INTRINSIC_CLASS_INQUIRY;
    if (expr->value || is_inquiry || search->found)
        return;
    bool elemental_call = expr->kind == EXPR_CALL && SYMBOL_HAS(expr->call.procedure, ELEMENTAL);
    // These are complete before the first element is stored.
    bool computed_first =
        (!expr->rank && expr->kind != EXPR_RANGE) || expr->kind == EXPR_ARRAY ||
        (expr->kind == EXPR_CALL && !elemental_call && !expr_is_pointer_call(expr));
    if (computed_first && !search->whole_statement)
        return;
    Search inner = *search;
    inner.element_by_element &= expr_is_elemental(expr) || elemental_call;
    if (expr_root_symbol(expr)) {
        bool harmless = search->whole_statement
                            ? search->own_element_is_safe && expr_same(search->target, expr)
                            : search->element_by_element && in_step(search->target, expr);
        inner.found = may_share_elements(search->target, expr) && !harmless;
        expr_visit_subscripts(expr, search_expr, &inner);
    } else {
        inner.found = expr->kind == EXPR_CALL && callee_may_read(search, expr);
        expr_visit_operands(expr, search_expr, &inner);
    }
    search->found = inner.found;
}

bool assignment_needs_copy(const Expr *target, const Expr *value) {
    Search search = {.target = target, .element_by_element = true};
    search_expr((Expr **)&value, &search);
    return search.found;
}

bool may_read(const Expr *target, const Expr *read) {
    Search search = {.target = target, .whole_statement = true};
    if (read)
        search_expr((Expr **)&read, &search);
    return search.found;
}

bool iterations_interfere(const Expr *target, const Expr *read) {
    Search search = {.target = target, .whole_statement = true, .own_element_is_safe = true};
    if (read)
        search_expr((Expr **)&read, &search);
    return search.found;
}
