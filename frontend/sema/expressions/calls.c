// References to procedures: which one is meant, whether it can run here, and what it returns.
#include "frontend/sema/intrinsics/intrinsics.h"
#include "frontend/sema/intrinsics/vax_intrinsics.h"
#include "frontend/sema/parts.h"
#include "frontend/sema/rules/host_rules.h"
#include "frontend/support/extensions.h"

// Such a call may be part of an array statement. If it is not, the rules for host code refuse it.
static bool may_be_offloaded(const Checker *checker, const Reference *reference,
                             const Procedure *callee) {
    bool may = is_in_forall(checker);
    VEC_EACH (argument, reference->arguments)
        may |= argument->value->rank > 0 && SYMBOL_HAS(callee->symbol, ELEMENTAL);
    return may && callee->is_function && !checker->in_declaration;
}

static void check_side(Checker *checker, const Reference *reference, const Procedure *callee) {
    Context *context = checker->context;
    Location at = reference->name_span.location;
    Name name = reference->name;
    if (callee->is_kernel && checker->in_device_code) {
        diag_unsupported(context, at, "launching kernel '%s' from device code", name);
    } else if (callee->is_kernel && !reference->is_launch) {
        diag_error(context, at, "'%s' is a kernel, so it needs a grid and a block", name);
        diag_note(context, NOWHERE, "write call %s<<<grid, block>>>(...)", name);
    } else if (!callee->is_kernel && reference->is_launch) {
        diag_error(context, at, "'%s' is launched with chevrons, but is not a kernel", name);
        diag_note(context, NOWHERE, "declare it attributes(global)");
    } else if (checker->in_device_code && !callee->on_device) {
        diag_error(context, at, "device code cannot call host procedure '%s'",
                   callee->symbol->name);
        diag_note(context, callee->symbol->location,
                  "declare it attributes(device), or attributes(host, device)");
    } else if (!checker->in_device_code && !callee->on_host && !callee->is_kernel &&
               !may_be_offloaded(checker, reference, callee)) {
        host_rules_refuse_device_call(context, at, callee);
    }
}

static void give_result(Checker *checker, Expr *expr, const Procedure *callee) {
    if (callee->result) {
        expr->type = callee->result->type;
        take_shape_of_symbol(checker, expr, callee->result);
    }
    if (SYMBOL_HAS(callee->symbol, ELEMENTAL))
        VEC_EACH (actual, expr->call.actuals)
            if (*actual)
                check_conform(checker, expr, *actual);
}

void report_form(Checker *checker, const Reference *reference) {
    Location at = reference->name_span.location;
    if (!reference->is_subroutine)
        check_error(checker, at, "'%s' is a subroutine, so it has no value", reference->name);
    else if (check_error(checker, at, "'%s' is a function, so it cannot be called with CALL",
                         reference->name))
        diag_note(checker->context, NOWHERE, "assign its result to a variable");
}

// nvfortran assigns a statement function's arguments to its dummies.
static void convert_to_dummies(Checker *checker, const Procedure *function, ExprList actuals) {
    for (int i = 0; i < actuals.count; i++) {
        Expr *actual = actuals.items[i];
        Type type = function->dummies.items[i]->type;
        if (!actual || !type_is_numeric(type) || !type_is_numeric(actual->type) ||
            type_equal(type, actual->type) || actual->type.category > type.category)
            continue;
        extension_note(checker->context, EXTENSION_CONVERTED_ARGUMENT, actual->span.location);
        actuals.items[i] = check_convert(checker, actual, type);
    }
}

static void call_with_interface(Checker *checker, const Reference *reference, Symbol *specific,
                                Expr *expr) {
    const Procedure *callee = expr->call.procedure->procedure;
    Location at = reference->name_span.location;
    check_side(checker, reference, callee);
    if (callee->is_function == reference->is_subroutine)
        report_form(checker, reference);
    ExprList actuals;
    const char *fault = associate_arguments(checker, reference, specific, &actuals);
    if (fault) {
        check_error(checker, at, "'%s' %s", reference->name, fault);
        expr->call.procedure = NULL;
        return;
    }
    if (callee->is_statement_function)
        convert_to_dummies(checker, callee, actuals);
    expr->call.actuals = actuals;
    expr->rank = 0;
    check_actuals(checker, callee, actuals);
    give_result(checker, expr, callee);
}

static void call_without_interface(Checker *checker, const Reference *reference, Expr *expr) {
    Location at = reference->name_span.location;
    if (!reference->is_subroutine) {
        expr->type = expr->call.procedure->type;
        expr->rank = type_is_known(expr->type) ? 0 : RANK_UNKNOWN;
    }
    const Symbol *callee = expr->call.procedure;
    if (reference->is_launch && !checker->in_device_code && reference->form == CALL_BY_NAME &&
        !callee->is_dummy && !SYMBOL_HAS(callee, POINTER))
        return; // the runtime checks the arguments
    if (reference->is_launch) {
        diag_error(checker->context, at, "kernel '%s' has no explicit interface here",
                   reference->name);
        diag_note(checker->context, NOWHERE, "put it in a module, or write an interface block");
    } else if (check_error(checker, at, "'%s' is not an array, an intrinsic or a known procedure",
                           reference->name)) {
        diag_note(checker->context, NOWHERE,
                  "a device procedure must be in a module or have an interface block");
        expr->type = (Type){0};
    }
}

// These have no type, so no other rule would refuse them.
static void refuse_ranges(Checker *checker, const Reference *reference) {
    VEC_EACH (argument, reference->arguments)
        if (argument->value->kind == EXPR_RANGE || argument->value->kind == EXPR_STAR)
            check_error(checker, argument->span.location, "'%s' cannot take %s as an argument",
                        reference->name, argument->value->kind == EXPR_RANGE ? "a range" : "'*'");
}

// `specific` is NULL when the choice is left to gfortran.
Expr *call_specific(Checker *checker, const Reference *reference, Symbol *specific,
                    Symbol *generic) {
    Expr *expr = expr_new(checker->context, EXPR_CALL, reference->span);
    Symbol *procedure = specific ? specific_procedure(checker, specific) : NULL;
    expr->call = (Call){.form = reference->form,
                        .procedure = procedure,
                        .generic = generic,
                        .name_span = reference->name_span,
                        .object = reference->object,
                        .binding = specific && specific->kind == SYMBOL_BINDING ? specific : NULL,
                        .written = reference->arguments};
    VEC_EACH (argument, reference->arguments)
        VEC_PUSH(ARENA_OF(checker), &expr->call.actuals, argument->value);
    expr->type.category = reference->is_subroutine ? TYPE_NONE : TYPE_UNKNOWN;
    expr->rank = reference->is_subroutine ? 0 : RANK_UNKNOWN;
    if (procedure && !procedure->procedure) {
        call_without_interface(checker, reference, expr);
        return expr;
    }
    refuse_ranges(checker, reference);
    if (procedure)
        call_with_interface(checker, reference, specific, expr);
    return expr;
}

static Expr *call_intrinsic(Checker *checker, const Reference *reference,
                            const Intrinsic *intrinsic) {
    if (intrinsic->class == INTRINSIC_CLASS_SUBROUTINE && intrinsic->id != INTRINSIC_MVBITS &&
        intrinsic->id != INTRINSIC_C_F_POINTER)
        check_unsupported(checker, reference->name_span.location, "intrinsic '%s' in device code",
                          intrinsic->name);
    Expr *call = intrinsic_check_call(checker, intrinsic, reference->arguments, reference->span);
    if (call->kind == EXPR_INTRINSIC && intrinsic->id == INTRINSIC_C_F_POINTER)
        note_possible_view(call->intrinsic.arguments.items[1]);
    return call;
}

static const Intrinsic *intrinsic_for(const Reference *reference, Name name) {
    const Intrinsic *intrinsic = intrinsic_find(name, NULL);
    bool fits = intrinsic && !reference->is_launch &&
                (intrinsic->class == INTRINSIC_CLASS_SUBROUTINE) == reference->is_subroutine;
    return fits ? intrinsic : NULL;
}

static Expr *call_generic(Checker *checker, const Reference *reference, Symbol *generic) {
    Expr *call = resolve_visible_generic(checker, reference);
    if (call)
        return call;
    if (generic->derived && !reference->is_subroutine)
        return check_structure(checker, generic->derived, reference->arguments, reference->span);
    const Intrinsic *intrinsic = intrinsic_for(reference, generic->name);
    if (intrinsic)
        return call_intrinsic(checker, reference, intrinsic);
    call = resolve_by_sequence(checker, reference, generic);
    if (call)
        return call;
    report_no_specific(checker, reference, generic);
    return call_specific(checker, reference, NULL, generic);
}

// A name with no interface. A kernel or device procedure of the same file can still be called.
static Expr *call_external(Checker *checker, const Reference *reference, Symbol *symbol) {
    Symbol *defined = scope_find_local(checker->program->global, reference->name);
    if ((checker->in_device_code || reference->is_launch) && defined &&
        !(symbol && symbol->is_dummy))
        return call_specific(checker, reference, defined, NULL);
    if (!symbol && scope_has_unread_module(checker->scope) && !checker->in_device_code &&
        !reference->is_launch)
        return check_opaque(checker, reference->span, reference->arguments);
    if (!symbol || symbol->kind == SYMBOL_VARIABLE) {
        Symbol *external = ARENA_NEW(ARENA_OF(checker), Symbol);
        *external = (Symbol){.kind = SYMBOL_PROCEDURE,
                             .name = reference->name,
                             .location = reference->name_span.location,
                             .owner = checker->scope,
                             .is_dummy = symbol && symbol->is_dummy};
        // Without a declaration it may be one of gfortran's own intrinsics, of any type.
        if (symbol)
            external->type = symbol->type;
        symbol = external;
    }
    return call_specific(checker, reference, symbol, NULL);
}

static void note_error_query(Checker *checker, const Symbol *symbol) {
    if (name_is(symbol->name, "cudagetlasterror") || name_is(symbol->name, "cudapeekatlasterror"))
        checker->program->reads_last_error = true;
}

// A procedure's `real f`, with no EXTERNAL, does not hide its host's function of that name and
// type.
static Symbol *unhide_function(Checker *checker, Symbol *local) {
    Scope *scope = local->owner;
    if (local->kind != SYMBOL_VARIABLE || local->is_dummy || local->is_result ||
        local->attributes || scope->kind != SCOPE_PROCEDURE || scope->parent->kind == SCOPE_GLOBAL)
        return local;
    Symbol *outer = scope_find(scope->parent, local->name);
    if (!outer || outer->kind != SYMBOL_PROCEDURE || !outer->procedure ||
        outer->owner->kind == SCOPE_GLOBAL ||
        scope_find_local(checker->program->global, local->name))
        return local;
    complete_symbol(checker, outer);
    if (!type_equal(outer->type, local->type))
        return local;
    local->kind = SYMBOL_UNKNOWN;
    local->bound_to = outer;
    map_put(ARENA_OF(checker), &scope->symbols, local->name, outer);
    return outer;
}

Expr *check_reference_by_name(Checker *checker, const Reference *reference) {
    Symbol *symbol = lookup_name(checker, reference->name);
    if (symbol && !reference->is_subroutine)
        symbol = unhide_function(checker, symbol);
    if (!symbol || symbol->kind == SYMBOL_VARIABLE) {
        // A type declaration does not hide an intrinsic.
        bool is_dummy = symbol && symbol->is_dummy;
        if (symbol && !reference->is_subroutine)
            symbol->is_called = true;
        const Intrinsic *intrinsic = is_dummy ? NULL : intrinsic_for(reference, reference->name);
        if (intrinsic)
            return call_intrinsic(checker, reference, intrinsic);
        Symbol *builtin = is_dummy ? NULL : lookup_device_procedure(checker, reference->name);
        if (!builtin || builtin->kind == SYMBOL_VARIABLE)
            return (symbol ? NULL : vax_intrinsic_call(checker, reference))
                       ?: call_external(checker, reference, symbol);
        symbol = builtin;
    }
    note_error_query(checker, symbol);
    switch (symbol->kind) {
    case SYMBOL_GENERIC:
    case SYMBOL_TYPE: return call_generic(checker, reference, symbol);
    case SYMBOL_INTRINSIC: return call_intrinsic(checker, reference, symbol->intrinsic);
    case SYMBOL_PROCEDURE:
        return symbol->procedure ? call_specific(checker, reference, symbol, NULL)
                                 : call_external(checker, reference, symbol);
    case SYMBOL_VARIABLE:
    case SYMBOL_COMPONENT:
    case SYMBOL_BINDING:
    case SYMBOL_UNKNOWN: break;
    }
    if (reference->is_launch)
        diag_error(checker->context, reference->name_span.location,
                   "kernel '%s' has no interface that can be read", reference->name);
    return check_opaque(checker, reference->span, reference->arguments);
}

Expr *check_bound_reference(Checker *checker, const Reference *reference) {
    Expr *object = reference->object;
    Symbol *binding = derived_find_binding(object->type.derived, reference->name);
    if (binding && binding->kind == SYMBOL_GENERIC) {
        Expr *call = resolve_generic(checker, reference, binding)
                         ?: resolve_by_sequence(checker, reference, binding);
        if (!call)
            report_no_specific(checker, reference, binding);
        return call ? call : call_specific(checker, reference, NULL, binding);
    }
    if (binding)
        return call_specific(checker, reference, binding, NULL);
    const Expr *component = object->type.category == TYPE_DERIVED
                                ? component_expr(checker, object, reference->name, reference->span)
                                : NULL;
    if (component && component->component.symbol->kind == SYMBOL_PROCEDURE)
        return call_specific(checker, reference, component->component.symbol, NULL);
    if (type_is_known(object->type))
        check_error(checker, reference->name_span.location, "%s has no bound procedure '%s'",
                    type_text(checker->context, object->type), reference->name);
    return call_specific(checker, reference, NULL, NULL);
}
