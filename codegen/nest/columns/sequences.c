// How far a callee can reach from an element that is passed to an array, as in `call f(w(1, k))`.
#include "codegen/nest/columns/stages.h"

typedef struct Search {
    Effects *effects;
    const Expr *element;
    int64_t reach; // in elements; INT64_MAX if it is not known
} Search;

static int64_t reach_of_dummy(Effects *effects, Procedure *callee, int position) {
    const Procedure *definition = effects->definition_of(effects->state, callee);
    const Symbol *dummy = (definition ?: callee)->dummies.items[position];
    int64_t lower, reach = 1;
    if (!dummy || dummy->ignored)
        return INT64_MAX;
    if (symbol_element_count(dummy) != EXTENT_UNKNOWN)
        return symbol_element_count(dummy);
    if (!definition || dummy->shape.rank != 1 || !symbol_lower_bound(dummy, 0, &lower) ||
        SYMBOL_HAS(dummy, TARGET) || definition->facts.takes_addresses)
        return INT64_MAX;
    VEC_EACH (step, flow_of_unit(effects, definition->unit)->steps) {
        const Expr *data = (*step)->data;
        int64_t subscript;
        if (!step_accesses(*step) || expr_root_symbol(data) != dummy)
            continue;
        if (data->kind != EXPR_SUBSCRIPT || data->subscript.base->kind != EXPR_VARIABLE ||
            !expr_integer_value(data->subscript.subscripts.items[0], &subscript) ||
            subscript < lower || (__int128)subscript - lower > INT32_MAX)
            return INT64_MAX;
        reach = subscript - lower + 1 > reach ? subscript - lower + 1 : reach;
    }
    return reach;
}

static void search_calls(Expr **expr, void *state) {
    Search *search = state;
    const Call *call = (*expr)->kind == EXPR_CALL ? &(*expr)->call : NULL;
    for (int i = 0; call && i < call->actuals.count; i++) {
        if (call->actuals.items[i] != search->element)
            continue;
        Procedure *callee = call->procedure ? call->procedure->procedure : NULL;
        int64_t reach = callee && i < callee->dummies.count && call->form == CALL_BY_NAME
                            ? reach_of_dummy(search->effects, callee, i)
                            : INT64_MAX;
        search->reach = reach > search->reach ? reach : search->reach;
    }
    expr_visit_operands(*expr, search_calls, state);
}

bool stays_in_first_dimension(Effects *effects, const Step *step) {
    const Expr *element = step->expr;
    if (!step->is_by_callee || !element || element->kind != EXPR_SUBSCRIPT || element->rank ||
        element->subscript.base != step->data || step->data->kind != EXPR_VARIABLE ||
        element->type.category == TYPE_CHARACTER)
        return false;
    const Symbol *array = step->data->symbol;
    int64_t first, lower, extent = symbol_extent(array, 0);
    if (extent == EXTENT_UNKNOWN || !symbol_lower_bound(array, 0, &lower) ||
        !expr_integer_value(element->subscript.subscripts.items[0], &first) || first < lower)
        return false;
    Search search = {effects, element, 0};
    stmt_visit_expressions((Stmt *)step->stmt, search_calls, &search);
    return search.reach && (__int128)first - lower + search.reach <= extent;
}
