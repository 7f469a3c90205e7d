// Finds the statements in host code that change something outside themselves:
//
// - A call through an interface body that may disagree with its procedure needs an adapter; see
//   codegen/externals/adapters.c.
// - One that changes an INTENT(IN) dummy takes that intent away. Disguising the dummy would not
//   do, since gfortran lets callers assume that such a dummy keeps its value.
#include "codegen/externals/adapters.h"
#include "codegen/host/extensions/calls/loose_calls.h"
#include "codegen/host/extensions/definitions.h"
#include "codegen/host/extensions/prefixes.h"
#include "frontend/sema/expressions/loose_arguments.h"
#include "frontend/support/extensions.h"

typedef struct Survey {
    Context *context;
    bool dropped_intent;
} Survey;

// ---- Interfaces ----

// If gfortran 12 first meets such a name in a call, it forgets the interface for the later ones. So
// a pointer assignment comes first.
static void declare_adapter(Site *site, Name adapter, const char *model, bool is_bound_to_c) {
    Lowering *lowering = site->lowering;
    Frame *frame = lowering->frame;
    if (map_get(&frame->added, adapter))
        return;
    map_put(lowering->arena, &frame->added, adapter, frame);
    const char *pointer = site_new_name(site);
    const char *label =
        is_bound_to_c ? lowering_format(lowering, ", bind(C, name=\"%s_\")", adapter) : "";
    lowering_add(lowering, &frame->declarations, site->location,
                 "procedure(%s)%s :: %s; procedure(%s), pointer :: %s", model, label, adapter,
                 model, pointer);
    lowering_add(lowering, &frame->mentions, site->location, "if (.false.) %s => %s", pointer,
                 adapter);
}

const char *survey_adapter_of_call(Site *site, const Call *call) {
    Lowering *lowering = site->lowering;
    Externals *externals = lowering->program->externals;
    ExternalReference *reference = map_get(&externals->adapted_calls, call);
    if (!reference || site->is_rigid || call->form == CALL_BOUND || call->binding ||
        !reference->target.procedure->unit)
        return NULL;
    const char *model = call->generic && call->generic->name != call->procedure->name
                            ? generics_name_of_specific(site, call->procedure)
                            : edits_read(&lowering->edits, site->text, call->name_span);
    if (!model)
        return NULL;
    Name adapter =
        context_name(lowering->context, adapters_name(lowering->context, &reference->target));
    map_put(lowering->arena, &externals->rewritten_calls, call, reference);
    declare_adapter(site, adapter, model, SYMBOL_HAS(reference->target.procedure->symbol, BIND));
    return adapter;
}

// ---- Intents ----

// The INTENT(IN) dummy that a designator is part of, or NULL.
static Symbol *input_holding(const Expr *designator) {
    for (const Expr *part = designator; part; part = expr_base(part)) {
        const Symbol *whole = expr_whole_symbol(part);
        if (whole && SYMBOL_HAS(whole, POINTER))
            return NULL;
    }
    Symbol *root = expr_root_symbol(designator);
    if (root && root->selector)
        return input_holding(root->selector);
    return root && root->is_dummy && SYMBOL_HAS(root, INTENT_IN) ? root : NULL;
}

static bool may_drop_intent(const Symbol *dummy) {
    const Procedure *owner = dummy->owner->procedure;
    return owner && owner->has_body && !owner->on_device && !symbol_is_pure(owner->symbol);
}

static void drop_intent(Survey *survey, Symbol *input) {
    input->attributes &= ~ATTR_BIT(INTENT_IN);
    input->attributes |= ATTR_BIT(CHANGED_INPUT);
    survey->dropped_intent = true;
}

static void survey_definition(const Expr *designator, void *state) {
    Survey *survey = state;
    Symbol *input = input_holding(designator);
    if (!input || !may_drop_intent(input))
        return;
    extension_note(survey->context, EXTENSION_CHANGED_INPUT, designator->span.location);
    drop_intent(survey, input);
}

static void survey_intents(Survey *survey, const Call *call) {
    for (int i = 0; i < call->actuals.count; i++) {
        const Symbol *dummy = host_dummy_of(call, i);
        const Expr *actual = call->actuals.items[i];
        Symbol *input = dummy && actual ? input_holding(actual) : NULL;
        if (input && may_drop_intent(input) && SYMBOL_HAS(dummy, CHANGED_INPUT))
            drop_intent(survey, input);
    }
}

void survey_lower_intents(Lowering *lowering, const Stmt *stmt) {
    const Declaration *declaration = &stmt->declaration;
    bool has_changed = false;
    VEC_EACH (entity, declaration->entities)
        has_changed |= entity->symbol && SYMBOL_HAS(entity->symbol, CHANGED_INPUT) &&
                       may_drop_intent(entity->symbol);
    VEC_EACH (attribute, declaration->attributes) {
        if (!has_changed || attribute->kind != ATTR_INTENT_IN)
            continue;
        erase_intent(lowering->arena, stmt, attribute);
        VEC_EACH (entity, declaration->entities)
            if (!SYMBOL_HAS(entity->symbol, CHANGED_INPUT))
                lowering_add(lowering, &lowering->frame->declarations, entity->span.location,
                             "intent(in) :: %s", entity->name.name);
    }
}

// ---- The walk ----

static void survey_expr(Expr **expr, void *state) {
    Survey *survey = state;
    const Call *call = (*expr)->kind == EXPR_CALL ? &(*expr)->call : NULL;
    if (call && call->procedure && call->procedure->procedure)
        survey_intents(survey, call);
    expr_visit_operands(*expr, survey_expr, survey);
}

static void survey_statement(Stmt *stmt, void *survey) {
    if (!stmt_is_executable(stmt) || stmt->kind == STMT_KERNEL_LOOP)
        return;
    definitions_visit(stmt, survey_definition, survey);
    stmt_visit_expressions(stmt, survey_expr, survey);
    stmt_visit_children(stmt, survey_statement, survey);
}

static void survey_unit(const Unit *unit, void *state) {
    VEC_EACH (stmt, unit->statements)
        survey_statement(*stmt, state);
}

// A dummy that loses its intent takes away that of the dummies which are passed to it.
void survey_host_calls(Context *context, Program *program) {
    program->externals = externals_find(context, program);
    adapters_plan(context, program->externals);
    prefixes_survey(context, program);
    Survey survey = {context, .dropped_intent = false};
    do {
        survey.dropped_intent = false;
        units_visit_host(program->source->units, survey_unit, &survey);
    } while (survey.dropped_intent);
}
