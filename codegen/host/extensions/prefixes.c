// Hiding a side effect from gfortran would not do, since it drops calls of pure functions. So the
// procedure loses PURE, and so in turn does each pure one that calls it.
#include "codegen/host/extensions/prefixes.h"

#include "codegen/host/extensions/calls/interoperability.h"
#include "codegen/host/extensions/definitions.h"
#include "frontend/ast/intrinsics/intrinsics.h"

typedef struct Survey {
    Context *context;
    const Procedure *procedure; // whose statements are read
    bool has_changed;
} Survey;

// ---- Purity ----

static void lose_purity(Survey *survey, Location cause) {
    Symbol *symbol = survey->procedure->symbol;
    if (!symbol_is_pure(symbol) || SYMBOL_HAS(symbol, MODULE))
        return;
    extension_note(survey->context, EXTENSION_IMPURE, cause);
    symbol->attributes |= ATTR_BIT(IMPURE);
    survey->has_changed = true;
}

static bool lacks_intent(const Symbol *dummy) {
    return dummy && dummy->kind == SYMBOL_VARIABLE &&
           !(dummy->attributes & (ATTR_BIT(INTENT_IN) | ATTR_BIT(INTENT_OUT) |
                                  ATTR_BIT(INTENT_INOUT) | ATTR_BIT(VALUE)));
}

bool procedure_is_impure(const Procedure *procedure) {
    return !symbol_is_pure(procedure->symbol) && !procedure->is_statement_function &&
           !procedure->cuda_intrinsic;
}

// A function with no interface may be one of gfortran's own intrinsics.
static bool is_impure(const Symbol *procedure, bool is_subroutine) {
    return procedure->procedure ? procedure_is_impure(procedure->procedure)
                                : is_subroutine || SYMBOL_HAS(procedure, EXTERNAL);
}

static bool symbol_breaks_purity(const Procedure *procedure, const Symbol *symbol) {
    if (symbol->kind == SYMBOL_PROCEDURE)
        return (symbol->is_dummy || (symbol->procedure && symbol->procedure->has_body)) &&
               is_impure(symbol, false);
    if (symbol->kind != SYMBOL_VARIABLE)
        return false;
    if (!symbol->is_dummy)
        return SYMBOL_HAS(symbol, SAVE) || (symbol->initializer && !SYMBOL_HAS(symbol, PARAMETER));
    if (lacks_intent(symbol) && !SYMBOL_HAS(symbol, POINTER)) // an elemental one's is given one
        return !SYMBOL_HAS(procedure->symbol, ELEMENTAL) ||
               (procedure->is_function && definitions_include(procedure->unit->statements, symbol));
    return procedure->is_function && !SYMBOL_HAS(symbol, VALUE) && !SYMBOL_HAS(symbol, POINTER) &&
           (SYMBOL_HAS(symbol, INTENT_OUT) || SYMBOL_HAS(symbol, INTENT_INOUT));
}

static bool uses_external_unit(const Stmt *io) {
    bool is_external = true;
    for (int i = 0; i < io->io.controls.count; i++) {
        const Argument *control = &io->io.controls.items[i];
        if (control->keyword ? name_is(control->keyword, "unit") : i == 0)
            is_external =
                control->value->kind == EXPR_STAR || control->value->type.category == TYPE_INTEGER;
    }
    return is_external && !name_is(io->io.keyword, "inquire");
}

static void survey_definition(const Expr *designator, void *state) {
    Survey *survey = state;
    if (expr_root_symbol(designator)->owner->procedure != survey->procedure)
        lose_purity(survey, designator->span.location);
}

// ---- The walk ----

static void note_recursion(Survey *survey, const Call *call) {
    Symbol *callee = call->procedure;
    for (const Scope *scope = survey->procedure->scope; scope; scope = scope->parent)
        if (scope->procedure && scope->procedure->symbol == callee && call->form != CALL_BOUND &&
            !SYMBOL_HAS(callee, RECURSIVE) && !SYMBOL_HAS(callee, NON_RECURSIVE) &&
            !SYMBOL_HAS(callee, MODULE)) {
            extension_note(survey->context, EXTENSION_RECURSION, call->name_span.location);
            callee->attributes |= ATTR_BIT(RECURSIVE);
        }
}

static void survey_expr(Expr **slot, void *survey) {
    Expr *expr = *slot;
    IntrinsicId id = expr->kind == EXPR_INTRINSIC ? expr->intrinsic.which->id : INTRINSIC_ABS;
    if (id >= INTRINSIC_CPU_TIME && id <= INTRINSIC_SYSTEM_CLOCK)
        lose_purity(survey, expr->span.location);
    if (expr->kind == EXPR_CALL && expr->call.procedure) {
        if (is_impure(expr->call.procedure, expr->type.category == TYPE_NONE))
            lose_purity(survey, expr->span.location);
        note_recursion(survey, &expr->call);
    }
    expr_visit_operands(expr, survey_expr, survey);
}

static void survey_statement(Stmt *stmt, void *survey) {
    if (!stmt_is_executable(stmt) || stmt->kind == STMT_KERNEL_LOOP)
        return;
    if ((stmt->kind == STMT_STOP && !stmt->stop.is_error) ||
        (stmt->kind == STMT_IO && uses_external_unit(stmt)))
        lose_purity(survey, stmt->span.location);
    definitions_visit(stmt, survey_definition, survey);
    stmt_visit_expressions(stmt, survey_expr, survey);
    stmt_visit_host_children(stmt, survey_statement, survey);
}

static void survey_unit(const Unit *unit, void *state) {
    Survey *survey = state;
    VEC_EACH (stmt, unit->statements)
        if ((*stmt)->kind == STMT_INTERFACE)
            units_visit_host((*stmt)->interface.bodies, survey_unit, survey);
    survey->procedure = unit->procedure;
    if (!unit->procedure)
        return;
    VEC_EACH (symbol, unit->scope->declared)
        if (symbol_is_pure(unit->procedure->symbol) &&
            symbol_breaks_purity(unit->procedure, *symbol))
            lose_purity(survey, (*symbol)->location);
    VEC_EACH (stmt, unit->statements)
        survey_statement(*stmt, state);
}

void prefixes_survey(Context *context, const Program *program) {
    for (Survey survey = {context, .has_changed = true}; survey.has_changed;) {
        survey.has_changed = false;
        units_visit_host(program->source->units, survey_unit, &survey);
    }
}

// ---- The text ----

static void rewrite_heading(Site *site, const Unit *unit) {
    AttributeSet added = unit->procedure->symbol->attributes;
    int keyword = unit->result_type ? unit->result_type->span.end : 0;
    VEC_EACH (prefix, unit->prefixes) {
        added &= ~((AttributeSet)1 << (unsigned)prefix->kind);
        if (prefix->kind != ATTR_BIND && prefix->span.end > keyword)
            keyword = prefix->span.end;
    }
    VEC_EACH (prefix, unit->prefixes) {
        if (prefix->kind == ATTR_NON_RECURSIVE)
            site_note_extension(site, EXTENSION_RECURSION, prefix->span);
        if (prefix->kind == ATTR_NON_RECURSIVE ||
            (prefix->kind == ATTR_PURE && (added & ATTR_BIT(IMPURE))))
            site_replace(site, prefix->span, " ");
    }
    if (added & (ATTR_BIT(IMPURE) | ATTR_BIT(RECURSIVE)))
        site_replace(site, span_between(keyword, unit->name.span.begin), " %s%s%s ",
                     added & ATTR_BIT(IMPURE) ? "impure " : "",
                     added & ATTR_BIT(RECURSIVE) ? "recursive " : "",
                     unit->procedure->is_function ? "function" : "subroutine");
}

static bool is_operator_of(const Symbol *generic, const Symbol *procedure) {
    if (generic->kind == SYMBOL_GENERIC &&
        (text_after(generic->name, "operator(") || name_is(generic->name, "assignment(=)")))
        VEC_EACH (specific, generic->specifics)
            if (*specific == procedure || (*specific)->bound_to == procedure)
                return true;
    return false;
}

static bool is_operator(const Symbol *procedure) {
    bool found = false;
    VEC_EACH (symbol, procedure->owner->declared) {
        found |= is_operator_of(*symbol, procedure);
        if ((*symbol)->derived)
            VEC_EACH (entry, (*symbol)->derived->bindings.entries)
                found |= is_operator_of(entry->value, procedure);
    }
    return found;
}

// Only a body can show what an elemental subroutine changes.
static void declare_intents(Site *site, const Procedure *procedure) {
    bool is_elemental = SYMBOL_HAS(procedure->symbol, ELEMENTAL);
    for (int i = 0; i < procedure->dummies.count; i++) {
        const Symbol *dummy = procedure->dummies.items[i];
        if (!lacks_intent(dummy))
            continue;
        bool assigns = is_operator(procedure->symbol);
        if (!assigns && !is_elemental)
            return;
        bool changes = (!SYMBOL_HAS(dummy, POINTER) &&
                        definitions_include(procedure->unit->statements, dummy)) ||
                       (!procedure->is_function && (assigns ? i == 0 : !procedure->has_body));
        extension_note(site->lowering->context, EXTENSION_MISSING_INTENT, dummy->location);
        lowering_add(site->lowering, &site->lowering->frame->declarations, dummy->location,
                     "intent(%s) :: %s", changes ? "inout" : "in", dummy->name);
    }
}

void prefixes_lower(Lowering *lowering, const Unit *unit) {
    if (!unit->procedure || SYMBOL_HAS(unit->procedure->symbol, MODULE))
        return;
    Site site = site_at(lowering, unit->header, unit->name.span.location);
    rewrite_heading(&site, unit);
    interoperability_lower_heading(lowering, unit);
    declare_intents(&site, unit->procedure);
}
