// Finds what a name means where it is used.
#include "frontend/sema/parts.h"
#include "frontend/support/extensions.h"

Symbol *lookup_device_builtin(Checker *checker, Name name) {
    if (!checker->in_device_code)
        return NULL;
    Scope *module = sema_module(checker->context, checker->program,
                                context_name(checker->context, "cudadevice"), NOWHERE);
    Symbol *symbol = module && scope_exports(module, name) ? scope_find_local(module, name) : NULL;
    if (symbol)
        complete_symbol(checker, symbol);
    return symbol;
}

// Only a call finds CUDA's intrinsics, so that a variable can implicitly have such a name.
Symbol *lookup_device_procedure(Checker *checker, Name name) {
    Symbol *builtin = lookup_device_builtin(checker, name);
    bool is_visible = checker->in_device_code ||
                      (name_is(name, "on_device") && !scope_find(checker->scope, name) &&
                       !scope_find_local(checker->program->global, name));
    return builtin || !is_visible ? builtin : cuda_intrinsic_generic(checker, name);
}

Symbol *lookup_name(Checker *checker, Name name) {
    Symbol *symbol = scope_find(checker->scope, name);
    if (!symbol)
        return lookup_device_builtin(checker, name);
    complete_symbol(checker, symbol);
    return symbol;
}

static bool is_declared_after(const Symbol *symbol, Location at) {
    Location own = symbol->location;
    return own.file == at.file &&
           (own.line > at.line || (own.line == at.line && own.column > at.column));
}

Symbol *lookup_name_at(Checker *checker, Name name, Location at) {
    const Scope *scope = checker->scope;
    const Symbol *local = checker->in_declaration ? scope_find_local(scope, name) : NULL;
    bool comes_later = local && local->owner == scope && local->kind == SYMBOL_VARIABLE &&
                       !local->is_dummy && !local->is_result && is_declared_after(local, at);
    Symbol *outer =
        comes_later && scope->sees_host && scope->parent ? scope_find(scope->parent, name) : NULL;
    if (!outer || !SYMBOL_HAS(outer, PARAMETER))
        return lookup_name(checker, name);
    extension_note(checker->context, EXTENSION_CONSTANT_BEFORE_LOCAL, at);
    complete_symbol(checker, outer);
    return outer;
}

DerivedType *lookup_type(Checker *checker, Name name, bool complete) {
    Symbol *symbol = scope_find(checker->scope, name);
    if (symbol && symbol->kind == SYMBOL_VARIABLE && !symbol->is_dummy &&
        symbol->owner->sees_host && symbol->owner->parent)
        symbol = scope_find(symbol->owner->parent, name); // as in `type(grid) :: grid`
    // PGI's compiler let an interface body see its host's types without IMPORT.
    if (!symbol && checker->scope->kind == SCOPE_INTERFACE_BODY)
        symbol = scope_find(checker->scope->parent, name);
    if (!symbol)
        symbol = lookup_device_builtin(checker, name);
    if (symbol && complete)
        complete_symbol(checker, symbol);
    return symbol ? symbol->derived : NULL;
}

bool scope_has_unread_module(const Scope *scope) {
    for (; scope; scope = scope->sees_host ? scope->parent : NULL)
        if (scope->uses_unread_module)
            return true;
    return false;
}

Symbol *declare_implicitly(Checker *checker, Name name, Location at) {
    if (scope_has_unread_module(checker->scope)) {
        check_error(checker, at, "'%s' is not declared, or is in a module that cannot be read",
                    name);
        return NULL;
    }
    Scope *scope = checker->scope;
    while (scope->kind == SCOPE_BLOCK || scope->kind == SCOPE_CONSTRUCT ||
           (scope->procedure &&
            (scope->procedure->is_statement_function || scope->procedure->owns_nest)))
        scope = scope->parent;
    Symbol *symbol = scope_declare(checker->context, scope, SYMBOL_VARIABLE, name, at);
    pending_of(checker, symbol);
    complete_symbol(checker, symbol);
    return symbol;
}
