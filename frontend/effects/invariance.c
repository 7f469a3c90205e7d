#include "frontend/effects/invariance.h"

#include "frontend/effects/paths.h"
#include "frontend/sema/rules/host_data.h"

Changes changes_in(Arena *arena, const Flow *flow, StepRange range) {
    Changes changes = {.flow = flow, .range = range};
    Map whole = {0}; // the variables that are listed already
    STEPS_EACH (step, flow, range) {
        changes.has_side_effect |= step->kind >= STEP_SIDE_EFFECT;
        if (!step_writes(step) || map_get(&whole, expr_root_symbol(step->data)))
            continue;
        // A callee that is not known is not taken to change the host's limits and subscripts.
        if (step->is_presumed && host_is_out_of_reach(step->data))
            continue;
        VEC_PUSH(arena, &changes.written, step->data);
        if (step->data->kind == EXPR_VARIABLE && step->data->type.category != TYPE_DERIVED)
            map_put(arena, &whole, step->data->symbol, step);
    }
    return changes;
}

bool may_change(const Changes *changes, const Expr *data) {
    const Symbol *root = expr_root_symbol(data);
    bool is_own = is_of_device_code(root), is_on_host = !is_own && host_is_out_of_reach(data);
    bool is_shared = !is_on_host && (!is_own || may_have_alias(data));
    if (root->predefined || (is_own && root->selector) ||
        (is_shared && (changes->has_side_effect || SYMBOL_HAS(root, VOLATILE))))
        return true;
    VEC_EACH (written, changes->written) {
        // Device code's own pointers lead to device data; see add_pointer_assignment in flow.c.
        bool involves_own = is_own || is_of_device_code(expr_root_symbol(*written));
        if (involves_own ? !is_on_host && may_overlap(*written, data) : data_meet(*written, data))
            return true;
    }
    return false;
}

const Step *first_variant_step(const Changes *changes, StepRange steps) {
    STEPS_EACH (step, changes->flow, steps)
        if (step->kind > STEP_READ || (step->kind == STEP_READ && may_change(changes, step->data)))
            return step;
    return NULL;
}

typedef struct Invariance {
    const Changes *changes;
    bool holds;
} Invariance;

static void check_invariance(Expr **slot, void *state) {
    Invariance *invariance = state;
    Expr *expr = *slot;
    const Symbol *root = expr_root_symbol(expr);
    if (expr->value || (root && root->predefined))
        return;
    invariance->holds &= expr->kind != EXPR_CALL && expr->kind != EXPR_OPAQUE &&
                         !(expr_is_variable(expr) && may_change(invariance->changes, expr));
    (root ? expr_visit_subscripts : expr_visit_operands)(expr, check_invariance, state);
}

bool is_invariant(const Changes *changes, Expr *expr) {
    Invariance invariance = {changes, true};
    if (expr)
        check_invariance(&expr, &invariance);
    return invariance.holds;
}

typedef struct Computation {
    Arena *arena;
    const Changes *changes;
    bool is_possible;
} Computation;

static void check_operand(Expr **operand, void *state) {
    Computation *computation = state;
    computation->is_possible = computation->is_possible &&
                               host_can_compute(computation->arena, computation->changes, *operand);
}

bool host_can_locate(Arena *arena, const Changes *changes, Expr *designator) {
    Computation computation = {arena, changes, true};
    expr_visit_subscripts(designator, check_operand, &computation);
    return computation.is_possible;
}

bool host_can_compute(Arena *arena, const Changes *changes, Expr *expr) {
    if (!expr || expr->value)
        return true;
    if (expr_root_symbol(expr))
        return host_can_locate(arena, changes, expr) &&
               (!expr_is_variable(expr) ||
                (host_is_out_of_reach(expr) && !is_of_device_code(expr_root_symbol(expr)) &&
                 !may_change(changes, flow_resolve(arena, expr))));
    Computation computation = {arena, changes, expr->kind != EXPR_CALL};
    expr_visit_operands(expr, check_operand, &computation);
    return computation.is_possible;
}
