// gfortran compares a call that has no interface with its procedure, if the file defines that, and
// refuses some that it would compile across files. A call through a pointer is not compared.
#include "codegen/host/extensions/calls/loose_calls.h"

#include <string.h>
#include <strings.h>

static bool demands_interface(const Procedure *procedure, ExprList actuals) {
    AttributeSet demanding = ATTR_BIT(TARGET) | ATTR_BIT(VOLATILE) | ATTR_BIT(ASYNCHRONOUS) |
                             ATTR_BIT(OPTIONAL) | ATTR_BIT(VALUE);
    bool is_elemental = SYMBOL_HAS(procedure->symbol, ELEMENTAL), needs = is_elemental;
    VEC_EACH (actual, actuals)
        if (is_elemental && (*actual)->rank)
            return false;
    VEC_EACH (dummy, procedure->dummies)
        needs |= ((*dummy)->attributes & demanding) != 0;
    return needs;
}

// gfortran 12 crashes on an alternate return through a pointer.
static bool takes_only_addresses_and_values(const Procedure *procedure) {
    const Symbol *result = procedure->result;
    VEC_EACH (item, procedure->dummies) {
        const Symbol *dummy = *item;
        if (!dummy ||
            (dummy->shape.kind > SHAPE_ASSUMED_SIZE || symbol_is_indirect(dummy) ||
             dummy->type.polymorphic || (SYMBOL_HAS(dummy, VALUE) && SYMBOL_HAS(dummy, OPTIONAL))))
            return false;
    }
    return !result || (!result->shape.rank && !symbol_is_indirect(result) &&
                       result->type.category != TYPE_CHARACTER && !result->type.polymorphic);
}

// The file's host procedure of that name, if a call needs nothing from its interface; or NULL.
static const Procedure *find_definition(const Site *site, Name name) {
    const Symbol *defined = scope_find_local(site->lowering->program->global, name);
    const Procedure *procedure = defined ? defined->procedure : NULL;
    return procedure && procedure->on_host && !defined->binding_label &&
                   takes_only_addresses_and_values(procedure)
               ? procedure
               : NULL;
}

static bool lacks_interface(const Symbol *callee) {
    return !callee->procedure && !callee->is_dummy && !SYMBOL_HAS(callee, POINTER);
}

// The text of a null address for each optional dummy that the call leaves out. NULL if it leaves
// out another, or has too many arguments.
static const char *absent_arguments(Site *site, const Procedure *procedure, const Call *call) {
    if (call->actuals.count > procedure->dummies.count)
        return NULL;
    Buffer text = {.arena = site->lowering->arena};
    for (int i = call->actuals.count; i < procedure->dummies.count; i++) {
        const Symbol *dummy = procedure->dummies.items[i];
        if (!SYMBOL_HAS(dummy, OPTIONAL))
            return NULL;
        buffer_format(&text, "%s%%val(0_8)", i ? ", " : "");
    }
    return buffer_text(&text);
}

// Also changes the call's arguments to those that the link is to compare.
static void pass_as_taken(Site *site, Call *call, const Procedure *procedure) {
    Expr *unknown = expr_new(site->lowering->context, EXPR_OPAQUE, call->name_span);
    for (int i = 0; i < call->actuals.count; i++) {
        const Expr *actual = call->actuals.items[i];
        const Symbol *dummy = procedure->dummies.items[i];
        if (!SYMBOL_HAS(dummy, VALUE) || actual->rank || !type_equal(actual->type, dummy->type) ||
            !(type_is_numeric(dummy->type) || dummy->type.category == TYPE_LOGICAL))
            continue;
        site_replace(site, actual->span, "%%val(%s)", site_read(site, actual));
        call->actuals.items[i] = unknown;
    }
    while (call->actuals.count < procedure->dummies.count)
        VEC_PUSH(site->lowering->arena, &call->actuals, unknown);
}

static Type declared_result(const Site *site, const Expr *expr) {
    return expr->type.category != TYPE_UNKNOWN
               ? expr->type
               : scope_implicit_type(site->lowering->scope, expr->call.procedure->name);
}

static bool can_convert(Type from, Type to) {
    return (type_is_numeric(from) && type_is_numeric(to)) ||
           (from.category == TYPE_LOGICAL && to.category == TYPE_LOGICAL);
}

// Returns the pointer. It is a component, since gfortran 12 shares a BLOCK's own procedure pointer
// among OpenMP's threads.
static const char *point_at(Site *site, const Procedure *procedure) {
    Lowering *lowering = site->lowering;
    Name name = procedure->symbol->name;
    const char *holder = site_new_name(site);
    const char *type = procedure->result
                           ? lowering_type(lowering, procedure->result->type, NULL, site->location)
                           : "";
    site_open_block(site);
    site_add(site, "procedure(%s) :: %s", type, name);
    site_add(site, "type %s_type; procedure(%s), pointer, nopass :: cuf__to; end type", holder,
             type);
    site_add(site, "type(%s_type) :: %s", holder, holder);
    site_add(site, "%s%%cuf__to => %s", holder, name);
    return lowering_format(lowering, "%s%%cuf__to", holder);
}

void implicit_calls_lower(Site *site, const Expr *expr) {
    Call *call = (Call *)&expr->call;
    const Symbol *callee = call->procedure;
    if (call->form != CALL_BY_NAME || !callee || !lacks_interface(callee) || site->is_rigid ||
        site->is_specification)
        return;
    const Procedure *procedure = find_definition(site, callee->name);
    if (!procedure || procedure->is_function == (expr->type.category == TYPE_NONE))
        return;
    Type declared = declared_result(site, expr);
    bool converts = procedure->result && !type_equal(procedure->result->type, declared);
    const char *absent = absent_arguments(site, procedure, call);
    if (!absent || (converts ? !can_convert(procedure->result->type, declared)
                             : !demands_interface(procedure, call->actuals)))
        return;
    site_note_extension(site, converts ? EXTENSION_OTHER_RESULT : EXTENSION_MISSING_INTERFACE,
                        call->name_span);
    site_replace(site, call->name_span, "%s", point_at(site, procedure));
    pass_as_taken(site, call, procedure);
    if (expr->span.end == call->name_span.end)
        site_replace(site, expr->span, "%s(%s)", site_read(site, expr), absent);
    else
        site_replace(site, span_between(expr->span.end - 1, expr->span.end), "%s)", absent);
    if (converts)
        site_replace(site, expr->span, "%s",
                     default_kinds_converted(site, site_read(site, expr), declared));
}

static bool follows(const Site *site, NameRef name, const char *word) {
    int end = name.span.begin, length = (int)strlen(word);
    while (end && site->text->text[end - 1] == ' ')
        end--;
    return end >= length && strncasecmp(site->text->text + end - length, word, (size_t)length) == 0;
}

void implicit_calls_lower_unparsed(Site *site, const Stmt *stmt) {
    const NameRef *callee = NULL;
    VEC_EACH (name, stmt->unparsed.names) {
        const Symbol *symbol = scope_find(site->lowering->scope, name->name);
        bool is_local = symbol && symbol->owner->kind != SCOPE_GLOBAL;
        if (!callee && follows(site, *name, "call") &&
            (!is_local || (symbol->kind == SYMBOL_PROCEDURE && lacks_interface(symbol))))
            callee = name;
        else if (callee && !symbol && !follows(site, *name, "%") &&
                 site->text->text[name->span.end] != '(')
            return; // gfortran would make this variable local to the BLOCK
    }
    const Procedure *procedure = callee ? find_definition(site, callee->name) : NULL;
    if (!procedure || procedure->is_function || SYMBOL_HAS(procedure->symbol, ELEMENTAL) ||
        !demands_interface(procedure, (ExprList){0}))
        return;
    site_note_extension(site, EXTENSION_MISSING_INTERFACE, callee->span);
    site_replace(site, callee->span, "%s", point_at(site, procedure));
}
