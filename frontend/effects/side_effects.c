#include "frontend/effects/side_effects.h"

static void find_impure_call(Expr **slot, void *found) {
    Expr *expr = *slot;
    if (expr->kind == EXPR_CALL && !symbol_is_pure(expr->call.procedure))
        *(bool *)found = true;
    else if (!expr->value)
        expr_visit_operands(expr, find_impure_call, found);
}

bool has_side_effects(const Expr *expr) {
    bool found = false;
    if (expr)
        find_impure_call((Expr **)&expr, &found);
    return found;
}
