// Finds the data from outside a nest that it uses, and how its threads share each.
#include "codegen/nest/analysis.h"
#include "frontend/sema/rules/host_data.h"

void find_data(Work *work, Nest *nest) {
    Analysis *analysis = nest->analysis;
    Context *context = work->checker.context;
    int errors = context->error_count;
    analysis->flow = analysis->host ? flow_of_unit(&work->effects, analysis->host)
                                    : flow_of_statement(&work->effects, analysis->statement);
    analysis->outermost = map_get(&analysis->flow->extents, analysis->levels.items[0].loop);
    analysis->innermost = map_get(&analysis->flow->extents, nest->innermost);
    analysis->changes = changes_in(&context->arena, analysis->flow, analysis->outermost->all);
    group_mentions(nest);
    find_variables(nest);
    VEC_EACH (group, analysis->groups)
        find_provisos(analysis, group);
    nest->has_errors |= context->error_count > errors;
}

static DatumRole role_of_variable(const LoopVariable *variable) {
    return variable->combiner ? DATUM_REDUCED : DATUM_PRIVATE;
}

DatumRole role_of(const Group *group) {
    if (!host_is_out_of_reach(group->source))
        return DATUM_IN_PLACE;
    const LoopVariable *variable = group->datum.variable;
    return variable && variable->is_changed ? role_of_variable(variable) : DATUM_BY_VALUE;
}

static void add_datum(Region *region, const Analysis *analysis, const Expr *data, DatumRole role) {
    RegionDatum *datum = NULL;
    VEC_EACH (other, region->data)
        if (expr_same(other->data, data))
            datum = other;
    if (!datum) {
        VEC_PUSH(ARENA_OF(&analysis->checker), &region->data, (RegionDatum){.data = data});
        datum = &VEC_LAST(region->data);
    }
    datum->role = role > datum->role ? role : datum->role;
    datum->is_read |= !expr_is_variable(data);
    STEPS_EACH (step, analysis->flow, analysis->outermost->all)
        if (expr_is_variable(data) && step_accesses(step) && may_overlap(step->data, data) &&
            expr_root_symbol(step->data) == expr_root_symbol(data))
            *(step_writes(step) ? &datum->is_written : &datum->is_read) = true;
}

static bool is_index(const Nest *nest, const Group *group) {
    VEC_EACH (loop, nest->loops)
        if (expr_same(loop->control.variable, group->source))
            return true;
    return false;
}

void list_region_data(Work *work, Region *region) {
    (void)work;
    VEC_EACH (nest, region->nests) {
        const Analysis *analysis = (*nest)->analysis;
        VEC_EACH (group, analysis->groups)
            if (!is_index(*nest, group))
                add_datum(region, analysis, group->datum.key, role_of(group));
        VEC_EACH (datum, analysis->device_data)
            if (datum->variable)
                add_datum(region, analysis, datum->key, role_of_variable(datum->variable));
    }
}
