#include "frontend/ast/symbol.h"

#include "frontend/ast/stmt.h"

#include <string.h>

const char *memory_text(Memory memory) {
    static const char *const texts[] = {
        [MEMORY_HOST] = "host",           [MEMORY_PINNED] = "pinned host",
        [MEMORY_MANAGED] = "managed",     [MEMORY_DEVICE] = "device",
        [MEMORY_CONSTANT] = "constant",   [MEMORY_SHARED] = "shared",
        [MEMORY_THREAD] = "thread-local",
    };
    return texts[memory];
}

Scope *scope_new(Context *context, ScopeKind kind, Name name, Scope *parent) {
    Scope *scope = ARENA_NEW(&context->arena, Scope);
    scope->kind = kind;
    scope->name = name;
    scope->parent = parent;
    scope->sees_host = parent && parent->kind != SCOPE_GLOBAL && kind != SCOPE_INTERFACE_BODY;
    if (parent) {
        scope->procedure = parent->procedure;
        scope->imported = parent->imported && kind != SCOPE_MODULE;
    }
    scope_set_default_kinds(scope, parent ? parent->default_kinds : context->options.default_kinds);
    if (parent && scope->sees_host && kind != SCOPE_MODULE)
        memcpy(scope->implicit_types, parent->implicit_types, sizeof scope->implicit_types);
    else if (context->options.implicit_none && !scope->imported)
        memset(scope->implicit_types, 0, sizeof scope->implicit_types);
    return scope;
}

void scope_set_default_kinds(Scope *scope, DefaultKinds kinds) {
    scope->default_kinds = kinds;
    for (int letter = 'a'; letter <= 'z'; letter++)
        scope->implicit_types[letter - 'a'] =
            scope_default_type(scope, letter >= 'i' && letter <= 'n' ? TYPE_INTEGER : TYPE_REAL);
}

Type scope_default_type(const Scope *scope, TypeCategory category) {
    bool is_floating = category == TYPE_REAL || category == TYPE_COMPLEX;
    DefaultKinds kinds = scope->default_kinds;
    return (Type){.category = category,
                  .kind = (is_floating ? kinds.wide_real : kinds.wide_integer) ? 8 : 4,
                  .kind_is_default = true};
}

Type scope_implicit_type(const Scope *scope, Name name) {
    return *name >= 'a' && *name <= 'z' ? scope->implicit_types[*name - 'a'] : (Type){0};
}

int scope_double_kind(const Scope *scope) {
    return scope->default_kinds.wide_double ? 16 : 8;
}

Symbol *scope_declare(Context *context, Scope *scope, SymbolKind kind, Name name, Location at) {
    Symbol *symbol = ARENA_NEW(&context->arena, Symbol);
    *symbol = (Symbol){.kind = kind, .name = name, .location = at, .owner = scope};
    map_put(&context->arena, &scope->symbols, name, symbol);
    VEC_PUSH(&context->arena, &scope->declared, symbol);
    return symbol;
}

Symbol *scope_find_local(const Scope *scope, Name name) {
    return map_get(&scope->symbols, name);
}

static const Scope *host_of(const Scope *scope) {
    return scope->sees_host ? scope->parent : NULL;
}

Symbol *scope_find(const Scope *scope, Name name) {
    for (; scope; scope = host_of(scope)) {
        Symbol *symbol = scope_find_local(scope, name);
        if (symbol)
            return symbol;
    }
    return NULL;
}

bool scope_exports(const Scope *module, Name name) {
    const AttributeSet *access = map_get(&module->access, name);
    return access ? (*access & ATTR_BIT(PUBLIC)) != 0 : !module->private_by_default;
}

Scope *scope_module(const Scope *scope) {
    while (scope && scope->kind != SCOPE_MODULE)
        scope = scope->parent;
    return (Scope *)scope;
}

Name scope_name_of_type(const Scope *scope, const DerivedType *type) {
    for (const Scope *outer = scope; outer; outer = host_of(outer))
        VEC_EACH (entry, outer->symbols.entries) {
            const Symbol *symbol = entry->value;
            if (symbol->derived && scope_find(scope, entry->key) == symbol &&
                type_equal(type_derived(symbol->derived), type_derived((DerivedType *)type)))
                return entry->key;
        }
    return NULL;
}

Symbol *derived_find_own_component(const DerivedType *type, Name name) {
    VEC_EACH (component, type->components)
        if ((*component)->name == name)
            return *component;
    return NULL;
}

Symbol *derived_find_binding(const DerivedType *type, Name name) {
    for (; type; type = type->parent) {
        Symbol *binding = map_get(&type->bindings, name);
        if (binding)
            return binding;
    }
    return NULL;
}

bool symbol_lower_bound(const Symbol *symbol, int dimension, int64_t *bound) {
    if (symbol->selector) {
        const Symbol *whole = expr_whole_symbol(symbol->selector);
        if (whole && whole->shape.rank)
            return symbol_lower_bound(whole, dimension, bound);
        *bound = 1;
        return true;
    }
    if (symbol->shape.kind == SHAPE_DEFERRED || dimension >= symbol->shape.rank)
        return false;
    const Expr *lower = symbol->shape.bounds[dimension].lower;
    *bound = 1;
    return !lower || expr_integer_value(lower, bound);
}

int64_t symbol_extent(const Symbol *symbol, int dimension) {
    if (symbol->selector)
        return dimension < symbol->selector->rank ? expr_extent(symbol->selector, dimension)
                                                  : EXTENT_UNKNOWN;
    int64_t lower;
    int64_t upper;
    int64_t difference;
    if (!symbol_lower_bound(symbol, dimension, &lower) ||
        !expr_integer_value(symbol->shape.bounds[dimension].upper, &upper))
        return EXTENT_UNKNOWN;
    if (upper < lower)
        return 0;
    bool too_large = __builtin_sub_overflow(upper, lower, &difference) || difference == INT64_MAX;
    return too_large ? EXTENT_UNKNOWN : difference + 1;
}

int64_t symbol_element_count(const Symbol *symbol) {
    int64_t count = symbol->shape.rank == RANK_UNKNOWN ? EXTENT_UNKNOWN : 1;
    for (int d = 0; d < symbol->shape.rank; d++) {
        int64_t extent = symbol_extent(symbol, d);
        if (extent == EXTENT_UNKNOWN || __builtin_mul_overflow(count, extent, &count))
            return EXTENT_UNKNOWN;
    }
    int64_t size = type_size(symbol->type);
    return count > MAX_VARIABLE_BYTES / (size > 0 ? size : 1) ? EXTENT_UNKNOWN : count;
}

static bool is_of_our_module(const Symbol *symbol) {
    const Scope *owner = symbol->owner;
    return owner && owner->imported && owner->unit && owner->unit->is_supplied;
}

bool symbol_gives_way(const Symbol *symbol) {
    const Scope *owner = symbol ? symbol->owner : NULL;
    return owner && owner->imported &&
           (name_is(owner->name, "cuf_library_types") ||
            ((symbol->kind == SYMBOL_PROCEDURE || SYMBOL_HAS(symbol, PARAMETER)) &&
             is_of_our_module(symbol)));
}

bool symbol_gives_way_to(const Symbol *symbol, const Symbol *other) {
    if (symbol_gives_way(other))
        return false;
    return symbol_gives_way(symbol) ||
           (symbol->kind == SYMBOL_GENERIC && !symbol->derived && other->kind == SYMBOL_PROCEDURE &&
            is_of_our_module(symbol));
}

bool symbol_is_indirect(const Symbol *symbol) {
    return SYMBOL_HAS(symbol, ALLOCATABLE) || SYMBOL_HAS(symbol, POINTER);
}

bool symbol_is_static(const Symbol *symbol) {
    if (symbol->kind != SYMBOL_VARIABLE || symbol->is_dummy || symbol->is_result ||
        symbol->selector || symbol->cray_pointer || SYMBOL_HAS(symbol, PARAMETER))
        return false;
    const Scope *owner = symbol->owner;
    if (owner->kind == SCOPE_MODULE || owner->kind == SCOPE_PROGRAM || SYMBOL_HAS(symbol, SAVE) ||
        symbol->initializer || symbol->in_data_statement)
        return true;
    // A bare SAVE passes over automatic arrays.
    return owner->save_by_default &&
           (symbol_is_indirect(symbol) || symbol_element_count(symbol) != EXTENT_UNKNOWN);
}

bool procedure_is_cuda_specific(const Procedure *procedure) {
    if (!procedure || !procedure->unit)
        return false;
    if (!procedure->on_host)
        return true;
    VEC_EACH (item, procedure->dummies) {
        const Symbol *dummy = *item;
        bool has_attribute = dummy && dummy->memory != MEMORY_HOST &&
                             dummy->memory != MEMORY_PINNED && dummy->memory != MEMORY_THREAD;
        if (has_attribute || (dummy && dummy->ignored))
            return true;
    }
    return false;
}

bool procedure_may_spin(const Procedure *kernel) {
    const DeviceFacts *facts = &kernel->facts;
    return !kernel->loop && (facts->has_volatiles || facts->calls_external ||
                             (facts->has_atomics && (facts->has_open_loops || facts->recursive)));
}

bool procedure_takes_turns(const Procedure *kernel) {
    return kernel->facts.synchronizes || procedure_may_spin(kernel);
}

bool symbols_are_twins(const Symbol *a, const Symbol *b) {
    return a->kind == b->kind && (a->kind == SYMBOL_VARIABLE || a->kind == SYMBOL_PROCEDURE) &&
           a->owner->kind == SCOPE_MODULE && b->owner->kind == SCOPE_MODULE &&
           a->owner->name != b->owner->name;
}
