// Lists a nest's inner loops, and the elements that it names of arrays from outside. Where it can,
// it gives a subscript as an affine function of the loops' indices:
//
//     a(i + (j - 1)*n, k(i))        i + n*j - n, and not known
#include "codegen/nest/analysis.h"
#include "codegen/nest/passes/affine.h"
#include "frontend/sema/rules/host_data.h"

typedef struct Walk {
    Nest *nest;
    Arena *arena;
    VEC(int) open_loops; // in Nest.inner_loops, around the current statement
    Map scalars;         // each integer that the body has assigned so far, to its estimate
    bool estimates;
} Walk;

// ---- Affine functions ----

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

static Affine affine_of_leaf(Expr *expr, void *state) {
    const Walk *walk = state;
    Term term = {1, .loop = loop_counted_by(walk, expr)};
    const Affine *assigned = walk->estimates && expr->kind == EXPR_VARIABLE
                                 ? map_get(&walk->scalars, expr->symbol)
                                 : NULL;
    if (term.loop != NO_LOOP)
        return affine_of_term(walk->arena, term);
    if (assigned)
        return *assigned;
    if (!host_can_compute(walk->arena, &walk->nest->analysis->changes, expr))
        return (Affine){0};
    VEC_PUSH(walk->arena, &term.scales, expr);
    return affine_of_term(walk->arena, term);
}

static Affine affine_of(Walk *walk, Expr *expr) {
    return affine_of_expr(walk->arena, expr, affine_of_leaf, walk);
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

int count_loops_in(const Access *access) {
    unsigned loops = 0;
    for (int d = 0; d < access->element->subscript.subscripts.count; d++)
        loops |= access->estimates[d].loops;
    return __builtin_popcount(loops);
}

bool is_shifted(Arena *arena, const Access *access, const Access *later, int loop, int64_t steps) {
    bool is = expr_same(access->element->subscript.base, later->element->subscript.base);
    for (int d = 0; is && d < access->element->subscript.subscripts.count; d++) {
        Affine rest = affine_difference(arena, access->estimates[d], later->estimates[d]);
        VEC_EACH (term, access->estimates[d].terms)
            if (term->loop == loop)
                rest = affine_sum(
                    arena, rest,
                    affine_times(arena,
                                 affine_of_term(arena, (Term){term->factor, term->scales, NO_LOOP}),
                                 steps));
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
