#include "codegen/nest/passes/affine.h"

// More would come only from a long product of sums.
enum { MOST_TERMS = 32 };

// ---- Arithmetic ----

static bool have_same_scales(const Term *a, const Term *b) {
    for (int i = 0; i < a->scales.count && a->scales.count == b->scales.count; i++)
        if (!expr_same(a->scales.items[i], b->scales.items[i]))
            return false;
    return a->scales.count == b->scales.count;
}

static void add_term(Arena *arena, Affine *sum, Term term) {
    VEC_EACH (other, sum->terms)
        if (other->loop == term.loop && have_same_scales(other, &term)) {
            sum->is_known &= !__builtin_add_overflow(other->factor, term.factor, &other->factor);
            if (!other->factor)
                *other = sum->terms.items[--sum->terms.count];
            return;
        }
    sum->is_known &= sum->terms.count < MOST_TERMS;
    if (term.factor && sum->is_known)
        VEC_PUSH(arena, &sum->terms, term);
}

Affine affine_of_term(Arena *arena, Term term) {
    Affine affine = {.is_known = true};
    add_term(arena, &affine, term);
    return affine;
}

Affine affine_constant(Arena *arena, int64_t value) {
    return affine_of_term(arena, (Term){value, .loop = NO_LOOP});
}

// a + factor*b
static Affine combination_of(Arena *arena, Affine a, int64_t factor, Affine b) {
    Affine sum = {.is_known = a.is_known && b.is_known};
    VEC_EACH (term, a.terms)
        add_term(arena, &sum, *term);
    VEC_EACH (term, b.terms) {
        Term scaled = *term;
        sum.is_known &= !__builtin_mul_overflow(term->factor, factor, &scaled.factor);
        add_term(arena, &sum, scaled);
    }
    return sum;
}

Affine affine_sum(Arena *arena, Affine a, Affine b) {
    return combination_of(arena, a, 1, b);
}

Affine affine_difference(Arena *arena, Affine a, Affine b) {
    return combination_of(arena, a, -1, b);
}

Affine affine_times(Arena *arena, Affine a, int64_t factor) {
    return combination_of(arena, (Affine){.is_known = true}, factor, a);
}

Affine affine_plus(Arena *arena, Affine a, int64_t constant) {
    Term term = {constant, .loop = NO_LOOP};
    return affine_sum(arena, a, (Affine){true, .terms = {&term, 1, 1}});
}

static Affine product_of(Arena *arena, Affine a, Affine b) {
    Affine product = {.is_known = a.is_known && b.is_known};
    VEC_EACH (x, a.terms)
        VEC_EACH (y, b.terms) {
            Term term = {.loop = x->loop == NO_LOOP ? y->loop : x->loop};
            product.is_known &= (x->loop == NO_LOOP || y->loop == NO_LOOP) &&
                                !__builtin_mul_overflow(x->factor, y->factor, &term.factor);
            VEC_EACH (scale, x->scales)
                VEC_PUSH(arena, &term.scales, *scale);
            VEC_EACH (scale, y->scales)
                VEC_PUSH(arena, &term.scales, *scale);
            add_term(arena, &product, term);
        }
    return product;
}

// ---- Expressions ----

static bool is_widening(const Expr *expr) {
    return expr->kind == EXPR_CONVERT && expr->operation.left->type.category == TYPE_INTEGER &&
           expr->operation.left->type.kind <= expr->type.kind;
}

Affine affine_of_expr(Arena *arena, Expr *expr, AffineLeaf *leaf, void *state) {
    int64_t value;
    if (expr->rank || expr->kind == EXPR_RANGE || expr->type.category != TYPE_INTEGER)
        return (Affine){0};
    if (expr_integer_value(expr, &value))
        return affine_constant(arena, value);
    Operator op = is_widening(expr)              ? OP_PLUS
                  : expr->kind == EXPR_OPERATION ? expr->operation.op
                                                 : OP_DEFINED;
    if (op == OP_NOT || op > OP_MULTIPLY)
        return leaf(expr, state);
    Affine left = affine_of_expr(arena, expr->operation.left, leaf, state);
    if (op < OP_ADD)
        return op == OP_NEGATE ? affine_times(arena, left, -1) : left;
    Affine right = affine_of_expr(arena, expr->operation.right, leaf, state);
    return op == OP_MULTIPLY ? product_of(arena, left, right)
                             : combination_of(arena, left, op == OP_ADD ? 1 : -1, right);
}

// ---- Parts ----

int64_t affine_constant_term(Affine affine) {
    VEC_EACH (term, affine.terms)
        if (term->loop == NO_LOOP && !term->scales.count)
            return term->factor;
    return 0;
}

bool affine_is_constant(Affine affine, int64_t *value) {
    *value = affine_constant_term(affine);
    return affine.is_known && affine.terms.count == (*value != 0);
}

bool affine_has_loops(Affine affine) {
    VEC_EACH (term, affine.terms)
        if (term->loop != NO_LOOP)
            return true;
    return false;
}

Affine affine_without_loops(Arena *arena, Affine affine) {
    Affine rest = {.is_known = affine.is_known};
    VEC_EACH (term, affine.terms)
        if (term->loop == NO_LOOP)
            add_term(arena, &rest, *term);
    return rest;
}

Term affine_loop_term(Affine affine) {
    Term found = {.loop = NO_LOOP};
    VEC_EACH (term, affine.terms) {
        if (term->loop == NO_LOOP)
            continue;
        if (found.factor || term->scales.count || !affine.is_known)
            return (Term){.loop = NO_LOOP};
        found = *term;
    }
    return found;
}
