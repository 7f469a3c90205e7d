// Finds the calls in host code that change something outside their own statement:
//
// - One through an interface body that may disagree with its procedure needs an adapter; see
//   codegen/adapters.c. Where there can be none, a note in the object lets the link refuse it.
// - One that changes an INTENT(IN) dummy takes that intent away. Disguising the argument would not
//   do, since gfortran lets callers assume that such a dummy keeps its value.
#include "codegen/adapters.h"
#include "codegen/codegen.h"
#include "codegen/host/extensions/loose_calls.h"
#include "frontend/support/extensions.h"

typedef struct Survey {
    Context *context;
    Program *program;
    Buffer *notes;      // only these are wanted, unless it is NULL
    const Scope *scope; // of the current unit
    bool is_first_pass, dropped_intent;
} Survey;

// ---- Interfaces ----

static bool calls_external_by_interface(const Call *call) {
    const Symbol *symbol = call->procedure;
    const Procedure *callee = symbol->procedure;
    if (call->binding || call->form == CALL_BOUND || callee->symbol != symbol || !callee->unit ||
        callee->has_body)
        return false;
    const Scope *module = scope_module(symbol->owner);
    return !symbol->is_dummy && !SYMBOL_HAS(symbol, BIND) && !SYMBOL_HAS(symbol, MODULE) &&
           !SYMBOL_HAS(symbol, POINTER) && !(module && module->unit && module->unit->is_supplied);
}

static bool is_adapted(const Program *program, const Procedure *interface) {
    VEC_EACH (other, program->adapted)
        if (*other == interface)
            return true;
    return false;
}

static void survey_interface(Survey *survey, const Call *call) {
    Procedure *interface = call->procedure->procedure;
    if (!calls_external_by_interface(call) || !(interface->on_host || interface->is_kernel) ||
        is_adapted(survey->program, interface))
        return;
    const Symbol *symbol = scope_find_local(survey->program->global, interface->symbol->name);
    const Procedure *definition = symbol && !SYMBOL_HAS(symbol, BIND) ? symbol->procedure : NULL;
    Location at = call->name_span.location;
    bool may_differ = false;
    for (int i = 0; i < interface->dummies.count; i++) {
        const Symbol *declared = interface->dummies.items[i];
        const Symbol *defined =
            definition && i < definition->dummies.count ? definition->dummies.items[i] : NULL;
        may_differ |=
            adapters_takes_descriptor(declared) && (!definition || adapters_takes_address(defined));
        if (defined && adapters_takes_address(declared) && adapters_takes_descriptor(defined))
            diag_error(
                survey->context, at,
                "'%s' needs the shape of its argument '%s', which its interface does not pass",
                interface->symbol->name, defined->name);
    }
    if (!may_differ || !adapters_can_adapt(interface))
        return;
    if (definition)
        extension_note(survey->context, EXTENSION_INTERFACE_SHAPE, at);
    VEC_PUSH(&survey->context->arena, &survey->program->adapted, interface);
}

// If gfortran 12 first meets such a name in a call, it forgets the interface for the later ones. So
// a pointer assignment comes first.
static void declare_adapter(Site *site, Name adapter, const char *model) {
    Lowering *lowering = site->lowering;
    Frame *frame = lowering->frame;
    if (map_get(&frame->added, adapter))
        return;
    map_put(lowering->arena, &frame->added, adapter, frame);
    const char *pointer = site_new_name(site);
    lowering_add(lowering, &frame->declarations, site->location,
                 "procedure(%s) :: %s; procedure(%s), pointer :: %s", model, adapter, model,
                 pointer);
    lowering_add(lowering, &frame->mentions, site->location, "if (.false.) %s => %s", pointer,
                 adapter);
}

const char *survey_adapter_of_call(Site *site, const Call *call) {
    Lowering *lowering = site->lowering;
    const Procedure *interface = call->procedure ? call->procedure->procedure : NULL;
    if (!interface || site->is_rigid || !is_adapted(lowering->program, interface) ||
        !calls_external_by_interface(call))
        return NULL;
    const char *model = call->generic && call->generic->name != call->procedure->name
                            ? generics_name_of_specific(site, call->procedure)
                            : edits_read(&lowering->edits, site->text, call->name_span);
    if (!model)
        return NULL;
    Name adapter = context_name(lowering->context, adapters_name(lowering->context, interface));
    declare_adapter(site, adapter, model);
    return adapter;
}

static bool can_name_specific(const Survey *survey, const Call *call) {
    const Symbol *specific = call->procedure;
    return !call->generic || call->generic->name == specific->name ||
           specific->owner->kind != SCOPE_MODULE ||
           scope_module(survey->scope) == specific->owner ||
           scope_exports(specific->owner, specific->name);
}

static void note_if_unadapted(Survey *survey, const Call *call) {
    const Procedure *interface = call->procedure->procedure;
    if (!calls_external_by_interface(call) || interface->definition ||
        (is_adapted(survey->program, interface) && can_name_specific(survey, call)))
        return;
    for (int i = 0; i < interface->dummies.count; i++)
        if (adapters_takes_descriptor(interface->dummies.items[i]))
            buffer_format(survey->notes, "describes %s '%s' of '%s'\n",
                          adapters_marker(survey->context, interface, i),
                          interface->dummies.items[i]->name, interface->symbol->name);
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

static void survey_intents(Survey *survey, const Call *call) {
    Map *changed = &survey->program->changed_inputs;
    for (int i = 0; i < call->actuals.count; i++) {
        const Symbol *dummy = host_dummy_of(call, i);
        const Expr *actual = call->actuals.items[i];
        Symbol *input = dummy && actual ? input_holding(actual) : NULL;
        if (!input || !may_drop_intent(input) || !call->procedure->procedure->on_host)
            continue;
        if (SYMBOL_HAS(dummy, INTENT_OUT) || SYMBOL_HAS(dummy, INTENT_INOUT))
            extension_note(survey->context, EXTENSION_CHANGED_INPUT, actual->span.location);
        else if (!map_get(changed, dummy))
            continue;
        input->attributes &= ~ATTR_BIT(INTENT_IN);
        map_put(&survey->context->arena, changed, input, input);
        survey->dropped_intent = true;
    }
}

void survey_lower_intents(Lowering *lowering, const Stmt *stmt) {
    const Declaration *declaration = &stmt->declaration;
    const Map *changed = &lowering->program->changed_inputs;
    bool has_changed = false;
    VEC_EACH (entity, declaration->entities)
        has_changed |= entity->symbol && map_get(changed, entity->symbol);
    VEC_EACH (attribute, declaration->attributes) {
        if (!has_changed || attribute->kind != ATTR_INTENT_IN)
            continue;
        if (declaration->type)
            edits_remove_item(&lowering->edits, stmt->text, attribute->span);
        else
            edits_of(&lowering->edits, stmt->text)->removed = true;
        VEC_EACH (entity, declaration->entities)
            if (!map_get(changed, entity->symbol))
                lowering_add(lowering, &lowering->frame->declarations, entity->span.location,
                             "intent(in) :: %s", entity->name.name);
    }
}

// ---- The walk ----

static void survey_expr(Expr **expr, void *state) {
    Survey *survey = state;
    const Call *call = (*expr)->kind == EXPR_CALL ? &(*expr)->call : NULL;
    if (call && call->procedure && call->procedure->procedure) {
        if (survey->is_first_pass)
            survey_interface(survey, call);
        (survey->notes ? note_if_unadapted : survey_intents)(survey, call);
    }
    expr_visit_operands(*expr, survey_expr, survey);
}

static void survey_statement(Stmt *stmt, void *survey) {
    if (!stmt_is_executable(stmt) || stmt->kind == STMT_KERNEL_LOOP)
        return;
    stmt_visit_expressions(stmt, survey_expr, survey);
    stmt_visit_children(stmt, survey_statement, survey);
}

static void survey_body(Survey *survey, const Unit *unit) {
    survey->scope = unit->scope;
    VEC_EACH (stmt, unit->statements)
        survey_statement(*stmt, survey);
}

static void survey_units(Survey *survey, UnitList units) {
    VEC_EACH (item, units) {
        const Unit *unit = *item;
        if (!unit->scope || (unit->procedure && !unit->procedure->on_host))
            continue;
        survey_body(survey, unit);
        survey_units(survey, unit->contained);
    }
}

// A dummy that loses its intent takes away that of the dummies which are passed to it.
void survey_host_calls(Context *context, Program *program) {
    Survey survey = {context, program, .is_first_pass = true};
    do {
        survey.dropped_intent = false;
        survey_units(&survey, program->source->units);
        survey.is_first_pass = false;
    } while (survey.dropped_intent);
}

void codegen_note_unadapted_calls(Context *context, Program *program, Buffer *notes) {
    Survey survey = {context, program, .notes = notes};
    survey_units(&survey, program->source->units);
    VEC_EACH (procedure, program->device_procedures)
        survey_body(&survey, (*procedure)->unit);
}
