#include "frontend/effects/updates.h"

#include "frontend/ast/intrinsics/intrinsics.h"

static const char *const spellings[] = {
    [COMBINE_ADD] = "+",     [COMBINE_MULTIPLY] = "*", [COMBINE_MAX] = "max",
    [COMBINE_MIN] = "min",   [COMBINE_IAND] = "iand",  [COMBINE_IOR] = "ior",
    [COMBINE_IEOR] = "ieor", [COMBINE_AND] = ".and.",  [COMBINE_OR] = ".or.",
    [COMBINE_EQV] = ".eqv.", [COMBINE_NEQV] = ".neqv."};

const char *combiner_text(Combiner combiner) {
    return spellings[combiner];
}

Combiner combiner_spelled(const char *text) {
    for (int i = COMBINE_ADD; i < COUNT_OF(spellings); i++)
        if (name_is(text, spellings[i]))
            return (Combiner)i;
    return COMBINE_NONE;
}

bool combiner_suits(Combiner combiner, Type type) {
    if (combiner >= COMBINE_AND)
        return type.category == TYPE_LOGICAL;
    if (combiner >= COMBINE_IAND)
        return type.category == TYPE_INTEGER;
    return type_is_numeric(type) && (combiner <= COMBINE_MULTIPLY || type.category != TYPE_COMPLEX);
}

// Past parentheses and changes of kind.
static const Expr *bare(const Expr *expr) {
    while ((expr->kind == EXPR_CONVERT &&
            expr->type.category == expr->operation.left->type.category) ||
           (expr->kind == EXPR_OPERATION && expr->operation.op == OP_PARENTHESES))
        expr = expr->operation.left;
    return expr;
}

static Combiner combiner_of(const Expr *expr) {
    if (expr->kind == EXPR_INTRINSIC) {
        IntrinsicId id = expr->intrinsic.which->id;
        if (id == INTRINSIC_MAX || id == INTRINSIC_MIN)
            return id == INTRINSIC_MAX ? COMBINE_MAX : COMBINE_MIN;
        if (id == INTRINSIC_IAND || id == INTRINSIC_IOR)
            return id == INTRINSIC_IAND ? COMBINE_IAND : COMBINE_IOR;
        return id == INTRINSIC_IEOR ? COMBINE_IEOR : COMBINE_NONE;
    }
    if (expr->kind != EXPR_OPERATION || !expr->operation.right)
        return COMBINE_NONE;
    return expr->operation.op == OP_SUBTRACT ? COMBINE_ADD
                                             : combiner_spelled(operator_text(expr->operation.op));
}

// The variable, if it is one of the terms that the expression combines.
static const Expr *find_term(const Expr *expr, const Expr *variable, Combiner combiner) {
    expr = bare(expr);
    if (expr_same(expr, variable))
        return expr;
    if (combiner_of(expr) != combiner)
        return NULL;
    if (expr->kind == EXPR_OPERATION) {
        const Expr *term = find_term(expr->operation.left, variable, combiner);
        return term || expr->operation.op == OP_SUBTRACT
                   ? term
                   : find_term(expr->operation.right, variable, combiner);
    }
    VEC_EACH (argument, expr->intrinsic.arguments) {
        const Expr *term = *argument ? find_term(*argument, variable, combiner) : NULL;
        if (term)
            return term;
    }
    return NULL;
}

static bool assigns_variable(const Stmt *stmt) {
    return stmt->kind == STMT_ASSIGNMENT && !stmt->assignment.defined &&
           expr_is_variable(stmt->assignment.target);
}

// `if (x > most) most = x`
static Update update_by_test(const Stmt *stmt) {
    const Arm *arm = stmt->kind == STMT_IF && stmt->arms.count == 1 ? &stmt->arms.items[0] : NULL;
    if (!arm || arm->body.count != 1 || !assigns_variable(arm->body.items[0]))
        return (Update){0};
    const Expr *test = bare(arm->condition);
    if (test->kind != EXPR_OPERATION || test->operation.op < OP_LT || test->operation.op > OP_GE)
        return (Update){0};
    const Expr *left = bare(test->operation.left), *right = bare(test->operation.right);
    const Expr *target = arm->body.items[0]->assignment.target;
    const Expr *value = bare(arm->body.items[0]->assignment.value);
    bool left_is_larger = test->operation.op >= OP_GT;
    if (expr_same(right, target) && expr_same(left, value))
        return (Update){left_is_larger ? COMBINE_MAX : COMBINE_MIN, target, right};
    if (expr_same(left, target) && expr_same(right, value))
        return (Update){left_is_larger ? COMBINE_MIN : COMBINE_MAX, target, left};
    return (Update){0};
}

static Update update_by_assignment(const Stmt *stmt) {
    const Expr *target = stmt->assignment.target, *value = stmt->assignment.value;
    const Constant *flag = value->value;
    if (flag && flag->type.category == TYPE_LOGICAL && !flag->rank)
        return (Update){flag->elements[0].logical ? COMBINE_OR : COMBINE_AND, target, NULL};
    Combiner combiner = combiner_of(bare(value));
    const Expr *term = combiner ? find_term(value, target, combiner) : NULL;
    return term ? (Update){combiner, target, term} : (Update){0};
}

Update update_in(const Stmt *stmt) {
    Update update = assigns_variable(stmt) ? update_by_assignment(stmt) : update_by_test(stmt);
    return update.combiner && combiner_suits(update.combiner, update.target->type) ? update
                                                                                   : (Update){0};
}
