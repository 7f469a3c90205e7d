// Lists a nest's inner loops, and the elements that it names of arrays from outside. Where it can,
// it gives a subscript as an affine function of the loops' indices:
//
//     a(i + (j - 1)*n, k(i))        i + n*j - n, and not known
#include "codegen/nest/analysis.h"
#include "frontend/sema/rules/host_data.h"

// More would come only from a long product of sums.
enum { MOST_TERMS = 32 };

typedef struct Walk {
    Nest *nest;
    Arena *arena;
    VEC(int) open_loops; // in Nest.inner_loops, around the current statement
    Map scalars;         // each integer that the body has assigned so far, to its estimate
    bool estimates;
} Walk;

// ---- Affine functions ----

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

static Affine affine_of_term(Arena *arena, Term term) {
    Affine affine = {.is_known = true};
    add_term(arena, &affine, term);
    return affine;
}

static Affine sum_of(Arena *arena, Affine a, Affine b) {
    a.is_known &= b.is_known;
    VEC_EACH (term, b.terms)
        add_term(arena, &a, *term);
    return a;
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

static Affine negation_of(Arena *arena, Affine a) {
    return product_of(arena, a, affine_of_term(arena, (Term){-1, .loop = NO_LOOP}));
}

static int loop_counted_by(const Walk *walk, const Expr *expr) {
    const Nest *nest = walk->nest;
    VEC_EACH (inner, walk->open_loops)
        if (expr_same(nest->inner_loops.items[*inner].control.variable, expr))
            return nest->loops.count + *inner;
    for (int i = 0; i < nest->loops.count; i++)
        if (expr_same(nest->loops.items[i].control.variable, expr))
            return i;
    return NO_LOOP;
}

static bool is_widening(const Expr *expr) {
    return expr->kind == EXPR_CONVERT && expr->operation.left->type.category == TYPE_INTEGER &&
           expr->operation.left->type.kind <= expr->type.kind;
}

static Affine affine_of(const Walk *walk, Expr *expr);

// Returns false for any other operation.
static bool affine_of_operation(const Walk *walk, const Expr *expr, Affine *result) {
    Operator op = is_widening(expr) ? OP_PLUS : expr->operation.op;
    if ((expr->kind != EXPR_OPERATION && !is_widening(expr)) || op == OP_NOT || op > OP_MULTIPLY)
        return false;
    *result = affine_of(walk, expr->operation.left);
    if (op == OP_NEGATE)
        *result = negation_of(walk->arena, *result);
    if (op < OP_ADD)
        return true;
    Affine right = affine_of(walk, expr->operation.right);
    if (op == OP_SUBTRACT)
        right = negation_of(walk->arena, right);
    *result = (op == OP_MULTIPLY ? product_of : sum_of)(walk->arena, *result, right);
    return true;
}

static Affine affine_of(const Walk *walk, Expr *expr) {
    const Affine *assigned = walk->estimates && expr->kind == EXPR_VARIABLE
                                 ? map_get(&walk->scalars, expr->symbol)
                                 : NULL;
    Affine affine = {0};
    Term term = {1, .loop = loop_counted_by(walk, expr)};
    if (expr->rank || expr->kind == EXPR_RANGE || expr->type.category != TYPE_INTEGER)
        return affine;
    if (term.loop != NO_LOOP || expr_integer_value(expr, &term.factor))
        return affine_of_term(walk->arena, term);
    if (assigned)
        return sum_of(walk->arena, (Affine){.is_known = true}, *assigned);
    if (affine_of_operation(walk, expr, &affine) ||
        !host_can_compute(walk->arena, &walk->nest->analysis->changes, expr))
        return affine;
    VEC_PUSH(walk->arena, &term.scales, expr);
    return affine_of_term(walk->arena, term);
}

// ---- Estimates ----

typedef struct LoopSearch {
    const Walk *walk;
    unsigned loops;
} LoopSearch;

static void find_loops(Expr **slot, void *state) {
    LoopSearch *search = state;
    int loop = loop_counted_by(search->walk, *slot);
    const Affine *assigned =
        (*slot)->kind == EXPR_VARIABLE ? map_get(&search->walk->scalars, (*slot)->symbol) : NULL;
    if (loop != NO_LOOP && loop < search->walk->nest->loops.count)
        search->loops |= 1U << (unsigned)loop;
    else if (assigned)
        search->loops |= assigned->loops;
    expr_visit_operands(*slot, find_loops, search);
}

static Affine estimate_of(Walk *walk, Expr *expr) {
    LoopSearch search = {walk, 0};
    find_loops(&expr, &search);
    walk->estimates = true;
    Affine estimate = affine_of(walk, expr);
    walk->estimates = false;
    estimate.loops = search.loops;
    return estimate;
}

// A constant is most often a correction, as in `if (ip > n) ip = 1`.
static void note_assignment(Walk *walk, const Expr *target, Expr *value) {
    if (target->kind != EXPR_VARIABLE || target->rank || target->type.category != TYPE_INTEGER)
        return;
    const Affine *before = map_get(&walk->scalars, target->symbol);
    Affine *estimate = ARENA_NEW(walk->arena, Affine);
    *estimate = estimate_of(walk, value);
    if (before && !estimate->loops)
        *estimate = (Affine){.loops = before->loops};
    map_put(walk->arena, &walk->scalars, target->symbol, estimate);
}

bool is_shifted(Arena *arena, const Access *access, const Access *later, int loop, int64_t steps) {
    bool is = expr_same(access->element->subscript.base, later->element->subscript.base);
    for (int d = 0; is && d < access->element->subscript.subscripts.count; d++) {
        Affine rest = sum_of(arena, negation_of(arena, later->estimates[d]), access->estimates[d]);
        VEC_EACH (term, access->estimates[d].terms)
            if (term->loop == loop)
                add_term(arena, &rest,
                         (Term){(int64_t)((uint64_t)term->factor * steps), term->scales, NO_LOOP});
        is = rest.is_known && !rest.terms.count;
    }
    return is;
}

// ---- The body ----

static void walk_read(Expr **expr, void *walk);

static void walk_designator(Walk *walk, Expr *designator, bool reads, bool writes) {
    for (Expr *part = designator; part; part = expr_base(part)) {
        const Group *group = part->kind == EXPR_SUBSCRIPT
                                 ? map_get(&walk->nest->analysis->parts, part->subscript.base)
                                 : NULL;
        if (!group || role_of(group) != DATUM_IN_PLACE)
            continue;
        ExprList subscripts = part->subscript.subscripts;
        Access access = {part, ARENA_ARRAY(walk->arena, Affine, subscripts.count), reads, writes,
                         ARENA_ARRAY(walk->arena, Affine, subscripts.count)};
        for (int d = 0; d < subscripts.count; d++) {
            access.subscripts[d] = affine_of(walk, subscripts.items[d]);
            access.estimates[d] = estimate_of(walk, subscripts.items[d]);
        }
        VEC_PUSH(walk->arena, &walk->nest->accesses, access);
    }
    expr_visit_subscripts(designator, walk_read, walk);
}

static void walk_call(Walk *walk, const Call *call) {
    for (int i = 0; i < call->actuals.count; i++) {
        Expr **actual = &call->actuals.items[i];
        const Symbol *dummy = host_dummy_of(call, i);
        if (*actual && expr_is_variable(*actual))
            walk_designator(walk, *actual, !dummy || !SYMBOL_HAS(dummy, INTENT_OUT),
                            !dummy || !(SYMBOL_HAS(dummy, INTENT_IN) || SYMBOL_HAS(dummy, VALUE)));
        else if (*actual)
            walk_read(actual, walk);
    }
}

static void walk_read(Expr **expr, void *walk) {
    if ((*expr)->value)
        return;
    if (expr_is_variable(*expr))
        walk_designator(walk, *expr, true, false);
    else if ((*expr)->kind == EXPR_CALL)
        walk_call(walk, &(*expr)->call);
    else
        expr_visit_operands(*expr, walk_read, walk);
}

static void walk_stmt(Stmt *stmt, void *state) {
    Walk *walk = state;
    if (stmt->kind == STMT_ASSIGNMENT && !stmt->assignment.defined) {
        walk_designator(walk, stmt->assignment.target, false, true);
        walk_read(&stmt->assignment.value, walk);
        note_assignment(walk, stmt->assignment.target, stmt->assignment.value);
    } else {
        stmt_visit_expressions(stmt, walk_read, walk);
    }
    int open = walk->open_loops.count;
    if (stmt->kind == STMT_DO || stmt->kind == STMT_DO_CONCURRENT)
        VEC_EACH (control, stmt->loop.controls) {
            VEC_PUSH(walk->arena, &walk->open_loops, walk->nest->inner_loops.count);
            VEC_PUSH(walk->arena, &walk->nest->inner_loops,
                     (NestLoop){.name = control->variable->symbol->name,
                                .control = *control,
                                .text = stmt->text,
                                .independence = stmt->kind == STMT_DO
                                                    ? ITERATIONS_SERIAL
                                                    : ITERATIONS_ASSERTED_PARALLEL});
        }
    stmt_visit_children(stmt, walk_stmt, walk);
    walk->open_loops.count = open;
}

void find_accesses(Work *work, Nest *nest) {
    Walk walk = {nest, .arena = ARENA_OF(&work->checker)};
    nest->accesses.count = nest->inner_loops.count = 0;
    nest->is_free_of_side_effects = !nest->analysis->changes.has_side_effect;
    VEC_EACH (stmt, nest->iteration)
        walk_stmt(*stmt, &walk);
}
