// Loops that are tuned by hand often keep a value for the next trip, rather than compute it again:
//
//     do k = 0, n
//       flux = f(u(k), u(k + 1))             The lag of this value is 0,
//       if (k > 0) d(k) = flux - before      and of this read 1.
//       before = flux
//     end do
//
// A value's *lag* is the number of earlier trips that it depends on. A part that starts as many
// trips early as the largest lag, and stores nothing in those, has the right values in its own.
// Until then some are wrong, so they may be used only in arithmetic: never in a test, a subscript
// or a call.
#include "codegen/nest/spread/warm_up.h"

#include "frontend/effects/invariance.h"
#include "frontend/effects/overlap.h"
#include "frontend/effects/paths.h"

// The second is also that of an element which another part may be storing.
enum { MOST_LAG = 8, ENDLESS_LAG };

typedef struct Lags {
    Arena *arena;
    Flow *flow;
    const Extent *loop;
    Changes changes;
    Map variables; // the private Symbols that the loop assigns, to the largest lag of their values
    Map exposed;   // the reads that may find what an earlier trip left
} Lags;

static bool is_real_or_complex(const Expr *expr) {
    return expr->type.category == TYPE_REAL || expr->type.category == TYPE_COMPLEX;
}

// Notes the scalar if it is carried. Returns false unless each trip but the last then assigns it.
static bool find_exposed_reads(Lags *lags, Expr *scalar, ExprList *carried) {
    Reach reach = {
        lags->flow, {(Step **)&lags->loop->body_start, 1, 1}, lags->loop->body_end, .data = scalar};
    paths_search(lags->arena, &reach);
    int before = lags->exposed.entries.count;
    VEC_EACH (step, reach.reached)
        if ((*step)->kind == STEP_READ && paths_are_feasible(&reach, *step, (StepList){0}))
            map_put(lags->arena, &lags->exposed, *step, *step);
    if (lags->exposed.entries.count == before)
        return true;
    VEC_PUSH(lags->arena, carried, scalar);
    reach.limit = lags->loop->body_end->next.items[0]; // which says that another trip follows
    paths_search(lags->arena, &reach);
    VEC_EACH (step, reach.reached)
        if (*step == reach.limit && paths_are_feasible(&reach, *step, (StepList){0}))
            return false;
    // Nor can it be one of the body's own, which no part could give a value before the loop.
    return is_real_or_complex(scalar) && scalar->symbol->owner->kind == SCOPE_PROCEDURE &&
           !SYMBOL_HAS(scalar->symbol, OPTIONAL);
}

static int lag_of_read(const Lags *lags, const Step *read) {
    if (!is_private_data(read->data)) {
        VEC_EACH (written, lags->changes.written)
            if (may_share_memory(*written, read->data))
                return ENDLESS_LAG;
        return 0;
    }
    const int *lag = map_get(&lags->variables, expr_root_symbol(read->data));
    return lag ? *lag + (*lag < ENDLESS_LAG && map_get(&lags->exposed, read)) : 0;
}

// What a statement assigns depends on all that it has read. Returns whether any lag grew.
static bool propagate(Lags *lags) {
    bool has_grown = false;
    const Stmt *stmt = NULL;
    int most = 0;
    STEPS_EACH (step, lags->flow, lags->changes.range) {
        most = step->stmt == stmt ? most : 0;
        stmt = step->stmt;
        int read = step->kind == STEP_READ ? lag_of_read(lags, step) : 0;
        most = read > most ? read : most;
        int *lag =
            step_writes(step) ? map_get(&lags->variables, expr_root_symbol(step->data)) : NULL;
        if (lag && *lag < most) {
            *lag = most;
            has_grown = true;
        }
    }
    return has_grown;
}

typedef struct OperandSearch {
    const Expr *operand;
    bool is_found;
} OperandSearch;

static void find_in_arithmetic(Expr **slot, void *state) {
    OperandSearch *search = state;
    if (!is_real_or_complex(*slot))
        return;
    search->is_found |= *slot == search->operand;
    if (expr_is_elemental(*slot))
        expr_visit_operands(*slot, find_in_arithmetic, state);
}

static bool is_plain_assignment(const Stmt *stmt) {
    return stmt->kind == STMT_ASSIGNMENT && !stmt->assignment.defined &&
           expr_is_variable(stmt->assignment.target);
}

static bool is_store(const Lags *lags, const Stmt *stmt) {
    return is_plain_assignment(stmt) &&
           !is_private_data(flow_resolve(lags->arena, stmt->assignment.target));
}

// Whether an early trip can take the step with a wrong value, or leave its statement out.
static bool is_harmless(const Lags *lags, const Step *step) {
    Stmt *stmt = (Stmt *)step->stmt;
    if (step_writes(step))
        return is_store(lags, stmt) ? !is_private_data(step->data) : is_private_data(step->data);
    if (step->kind != STEP_READ || is_store(lags, stmt) || !lag_of_read(lags, step))
        return true;
    OperandSearch search = {.operand = step->expr};
    if (is_plain_assignment(stmt) && !step->is_by_callee)
        find_in_arithmetic(&stmt->assignment.value, &search);
    return search.is_found;
}

// Their assignments cannot be left out one by one, and an associate name may keep an old value.
static void find_other_construct(Stmt *stmt, void *found) {
    *(bool *)found |=
        stmt->kind == STMT_WHERE || stmt->kind == STMT_FORALL || stmt->kind == STMT_ASSOCIATE;
    stmt_visit_children(stmt, find_other_construct, found);
}

static bool list_variables(Lags *lags, ExprList *carried) {
    STEPS_EACH (step, lags->flow, lags->changes.range) {
        if (!step_writes(step) || !is_private_data(step->data) ||
            map_get(&lags->variables, expr_root_symbol(step->data)))
            continue;
        Expr *whole = step->data;
        while (expr_base(whole))
            whole = expr_base(whole);
        map_put(lags->arena, &lags->variables, whole->symbol, ARENA_NEW(lags->arena, int));
        if (!whole->rank && !find_exposed_reads(lags, whole, carried))
            return false;
    }
    return true;
}

WarmUp find_warm_up(Arena *arena, Flow *flow, const Stmt *loop) {
    Lags lags = {arena, flow, .loop = map_get(&flow->extents, loop)};
    lags.changes = changes_in(arena, flow, steps_of_body(lags.loop));
    WarmUp warm_up = {0};
    bool has_other_construct = false;
    find_other_construct((Stmt *)loop, &has_other_construct);
    if (has_other_construct || !list_variables(&lags, &warm_up.carried))
        return (WarmUp){0};
    while (propagate(&lags))
        continue;
    STEPS_EACH (step, flow, lags.changes.range) {
        int lag = map_get(&lags.exposed, step) ? lag_of_read(&lags, step) : 0;
        if (lag > MOST_LAG || !is_harmless(&lags, step))
            return (WarmUp){0};
        warm_up.trips = lag > warm_up.trips ? lag : warm_up.trips;
        if (step_writes(step) && is_store(&lags, step->stmt))
            VEC_PUSH(arena, &warm_up.stores, (Stmt *)step->stmt);
    }
    return warm_up;
}
