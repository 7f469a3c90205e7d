// Finds modules, and brings their names into a scope.
#include "frontend/modules/modules.h"
#include "frontend/sema/parts.h"

Scope *module_find(Checker *checker, Name name, const Use *use, bool for_submodule, Location at) {
    Context *context = checker->context;
    Program *program = checker->program;
    Scope *scope = map_get(&program->modules, name);
    if (scope)
        return scope;
    ModuleContents contents = module_load(context, program, name, use, for_submodule, at);
    if (contents.source) {
        Checker global = checker_in(checker, program->global);
        return declare_module(&global, contents.source->units.items[0], true, contents.intrinsic);
    }
    if (contents.scope)
        map_put(&context->arena, &program->modules, name, contents.scope);
    else if (use && !contents.reported && check_error(checker, at, "cannot find module '%s'", name))
        diag_note(context, NOWHERE, "compile its source first, and name its folder with -I");
    else if (use && !contents.reported)
        VEC_PUSH(&context->arena, &program->missing_modules, use->module);
    return contents.scope;
}

// gfortran's module files repeat what they use, so one entity may have been read twice.
static bool may_be_one_entity(const Symbol *a, const Symbol *b) {
    return a->name == b->name && (!a->owner->unit || !b->owner->unit);
}

static bool can_merge(const Symbol *a, const Symbol *b) {
    bool a_fits = a->kind == SYMBOL_GENERIC || a->kind == SYMBOL_TYPE;
    bool b_fits = b->kind == SYMBOL_GENERIC || b->kind == SYMBOL_TYPE;
    return a_fits && b_fits && (a->kind == SYMBOL_GENERIC || b->kind == SYMBOL_GENERIC);
}

// Two entities may share a name if it is never used (F2018 14.2.2). Such a name is SYMBOL_UNKNOWN,
// with the two as its specifics.
static Symbol *combine(Checker *checker, Name name, Symbol *old, Symbol *new) {
    if (symbol_gives_way(old) != symbol_gives_way(new))
        return symbol_gives_way(old) ? new : old;
    if (!can_merge(old, new) && may_be_one_entity(old, new))
        return old;
    Symbol *both = ARENA_NEW(ARENA_OF(checker), Symbol);
    *both = (Symbol){.name = name, .location = new->location, .owner = checker->scope};
    if (can_merge(old, new)) {
        both->kind = SYMBOL_GENERIC;
        both->derived = old->derived ? old->derived : new->derived;
        generic_add_specifics(checker->context, both, old->specifics);
        generic_add_specifics(checker->context, both, new->specifics);
        return both->specifics.count == old->specifics.count && both->derived == old->derived
                   ? old
                   : both;
    }
    both->kind = SYMBOL_UNKNOWN;
    VEC_PUSH(ARENA_OF(checker), &both->specifics, old);
    VEC_PUSH(ARENA_OF(checker), &both->specifics, new);
    return both;
}

static void bring_in(Checker *checker, Name name, Symbol *symbol) {
    Symbol *old = scope_find_local(checker->scope, name);
    if (old && old->owner == checker->scope && (old->is_dummy || old->is_result || old->pending))
        return;
    if (old && old != symbol)
        symbol = combine(checker, name, old, symbol);
    map_put(ARENA_OF(checker), &checker->scope->symbols, name, symbol);
}

static void bring_in_unknown(Checker *checker, NameRef name) {
    if (!scope_find_local(checker->scope, name.name))
        scope_declare(checker->context, checker->scope, SYMBOL_UNKNOWN, name.name,
                      name.span.location);
}

static bool renames(const Use *use, Name name) {
    VEC_EACH (item, use->items)
        if (item->remote.name == name && item->local.name != name)
            return true;
    return false;
}

// A rename in any USE of the module hides the old name from all of them.
static bool is_renamed(const Checker *checker, const Use *use, Name name) {
    const Unit *unit = checker->scope->unit;
    for (int i = 0; unit && i < unit->statements.count; i++) {
        const Stmt *stmt = unit->statements.items[i];
        if (stmt->kind != STMT_USE && stmt->kind != STMT_DIRECTIVE)
            break;
        if (stmt->kind == STMT_USE && stmt->use.module.name == use->module.name &&
            renames(&stmt->use, name))
            return true;
    }
    return renames(use, name);
}

static bool has_cuda_intrinsics(const Scope *module) {
    return name_is(module->name, "cudadevice") || name_is(module->name, "cudafor") ||
           name_is(module->name, "wmma");
}

void declare_use(Checker *checker, Use *use) {
    Scope *module = module_find(checker, use->module.name, use, false, use->module.span.location);
    if (module == checker->scope)
        return;
    use->scope = module;
    if (!use->only) {
        checker->scope->uses_unread_module |= !module || module->uses_unread_module;
        for (int i = 0; module && i < module->symbols.entries.count; i++) {
            MapEntry entry = module->symbols.entries.items[i];
            if (scope_exports(module, entry.key) && !is_renamed(checker, use, entry.key))
                bring_in(checker, entry.key, entry.value);
        }
    }
    VEC_EACH (item, use->items) {
        Name remote = item->remote.name;
        Symbol *symbol = module ? scope_find_local(module, remote) : NULL;
        if (symbol && scope_exports(module, remote)) {
            bring_in(checker, item->local.name, symbol);
            continue;
        }
        symbol =
            module && has_cuda_intrinsics(module) ? cuda_intrinsic_generic(checker, remote) : NULL;
        if (symbol) {
            bring_in(checker, item->local.name, symbol);
            continue;
        }
        if (module && !module->uses_unread_module)
            check_error(checker, item->remote.span.location, "module '%s' has no public '%s'",
                        use->module.name, remote);
        bring_in_unknown(checker, item->local);
    }
}
