#include "frontend/ast/linkage.h"

#include <string.h>

// A separate module procedure is named for the module that declares it, not for a submodule.
static const Scope *outermost_module(const Scope *scope) {
    while (scope->parent && scope->parent->kind == SCOPE_MODULE)
        scope = scope->parent;
    return scope;
}

const char *linkage_procedure(Context *context, const Procedure *procedure) {
    const Symbol *symbol = procedure->symbol;
    if (symbol->binding_label)
        return symbol->binding_label;
    const Scope *owner = symbol->owner;
    bool separate = SYMBOL_HAS(symbol, MODULE);
    bool external = procedure->scope->kind == SCOPE_INTERFACE_BODY && !separate;
    if (external || owner->kind == SCOPE_GLOBAL)
        return arena_format(&context->arena, "%s_", symbol->name);
    if (owner->procedure)
        return arena_format(&context->arena, "%s_%s_", linkage_procedure(context, owner->procedure),
                            symbol->name);
    const Scope *module = separate ? outermost_module(owner) : owner;
    return arena_format(&context->arena, "%s_%s_", module->name ? module->name : "MAIN",
                        symbol->name);
}

// Fortran names are in lower case here, so the upper-case separators keep paths apart.
static const char *scope_path(Context *context, const Scope *scope) {
    if (!scope || scope->kind == SCOPE_GLOBAL)
        return "";
    const char *outer = scope_path(context, scope->parent);
    if (scope->kind == SCOPE_PROGRAM)
        return "MAIN_";
    return scope->name ? arena_format(&context->arena, "%s%s_IN_", outer, scope->name) : outer;
}

static const char *symbol_path(Context *context, const char *role, const Symbol *symbol) {
    const char *path = arena_format(&context->arena, "cuf_%s_%s%s", role,
                                    scope_path(context, symbol->owner), symbol->name);
    if (symbol->owner->kind != SCOPE_BLOCK)
        return path;
    return arena_format(&context->arena, "%s_AT_%d_%d", path, symbol->location.line,
                        symbol->location.column);
}

const char *linkage_launcher(Context *context, const Procedure *kernel) {
    return symbol_path(context, "launch", kernel->symbol);
}

const char *linkage_variable_record(Context *context, const Symbol *variable) {
    return symbol_path(context, "variable", variable);
}

const char *linkage_variable_locator(Context *context, const Symbol *variable) {
    return symbol_path(context, "locate", variable);
}

static bool is_static_device_data(const Symbol *variable) {
    Memory memory = variable->memory;
    return (memory == MEMORY_DEVICE || memory == MEMORY_CONSTANT || memory == MEMORY_MANAGED) &&
           !variable->predefined && symbol_is_static(variable);
}

bool linkage_has_record(const Symbol *variable) {
    return is_static_device_data(variable) && !symbol_is_indirect(variable);
}

bool linkage_has_locator(const Symbol *variable) {
    return is_static_device_data(variable) && symbol_is_indirect(variable) &&
           variable->owner->kind == SCOPE_MODULE;
}

const char *linkage_device_function(Context *context, const Procedure *procedure,
                                    bool gives_shape) {
    return arena_format(&context->arena, "%s%s",
                        gives_shape ? "cuf_shape_of_" : LINKAGE_PROCEDURE_PREFIX,
                        linkage_procedure(context, procedure));
}

const char *linkage_image_of(Context *context, const Procedure *procedure) {
    return arena_format(&context->arena, LINKAGE_IMAGE_PREFIX "%s",
                        linkage_procedure(context, procedure));
}

// By their names for doubles. With an "f" they are for floats.
static const char *const maths_functions[] = {
    "acos",  "acosh",  "asin",   "asinh",    "atan",   "atan2",     "atanh",     "cbrt",   "cos",
    "cosh",  "erf",    "erfc",   "exp",      "exp10",  "exp2",      "expm1",     "fmod",   "hypot",
    "j0",    "j1",     "jn",     "log",      "lgamma", "log10",     "log1p",     "logb",   "ldexp",
    "log2",  "pow",    "sin",    "sinh",     "tgamma", "tan",       "remainder", "tanh",   "y0",
    "y1",    "yn",     "ceil",   "copysign", "fdim",   "floor",     "fma",       "fmax",   "fmin",
    "frexp", "ilogb",  "llrint", "llround",  "modf",   "nearbyint", "nextafter", "remquo", "rint",
    "round", "scalbn", "trunc",
};

bool linkage_is_maths_function(const char *name) {
    for (int i = 0; i < COUNT_OF(maths_functions); i++) {
        size_t length = strlen(maths_functions[i]);
        if (strncmp(name, maths_functions[i], length) == 0 &&
            (name[length] == '\0' || strcmp(name + length, "f") == 0))
            return true;
    }
    return false;
}

bool linkage_is_library_function(const Procedure *procedure) {
    static const char *const prefixes[] = {"cuf_device_", "__nv_", "llvm."};
    const char *label = procedure->symbol->binding_label;
    for (int i = 0; label && i < COUNT_OF(prefixes); i++)
        if (strncmp(label, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return label && linkage_is_maths_function(label);
}

// A Fortran name has at most 63 characters, so a hash stands for the whole.
const char *linkage_host_name(Context *context, const char *role, const Scope *owner, Name name) {
    Arena *arena = &context->arena;
    const char *whole = arena_format(arena, "%s %s", owner->name ? owner->name : "", name);
    int readable = (int)strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_");
    return arena_format(arena, "cuf__%s_%.*s_%08x", role, readable < 36 ? readable : 36, name,
                        (unsigned)hash_bytes(whole, strlen(whole)));
}
