#include "codegen/host/library_uses.h"

#include <ctype.h>
#include <string.h>

static bool is_library(const Scope *module) {
    static const char *const names[] = {"cublas", "cublas_v2", "cusolverdn", "cusparse"};
    for (int i = 0; i < COUNT_OF(names); i++)
        if (name_is(module->name, names[i]))
            return module->unit && module->unit->is_supplied;
    return false;
}

// A rename takes the old name away, which a list would bring back.
static bool renames_from(const Unit *unit, const Scope *module) {
    for (int i = 0; i < unit->first_executable; i++) {
        const Stmt *stmt = unit->statements.items[i];
        if (stmt->kind == STMT_USE && stmt->use.scope == module)
            VEC_EACH (item, stmt->use.items)
                if (item->local.name != item->remote.name)
                    return true;
    }
    return false;
}

// Every word of the unit, whatever it stands for.
static Map words_of(Lowering *lowering, const Unit *unit) {
    Map words = {0};
    for (int i = unit->header ? unit->header->index : 0; i <= unit->end->index; i++)
        for (const char *c = lowering->edits.texts.items[i]->text; *c;) {
            size_t length = 0;
            while (isalnum((unsigned char)c[length]) || c[length] == '_')
                length++;
            if (length)
                map_put(lowering->arena, &words, context_name_of(lowering->context, c, length),
                        lowering);
            c += length ?: 1;
        }
    return words;
}

// Generated code may name any type, and the specific that a call of a generic means. An operator
// is no word.
static void add_implied(Lowering *lowering, const Scope *module, Map *wanted) {
    VEC_EACH (entry, module->symbols.entries) {
        const Symbol *symbol = entry->value;
        if (symbol->derived || strchr(entry->key, '('))
            map_put(lowering->arena, wanted, entry->key, lowering);
        if (map_get(wanted, entry->key))
            VEC_EACH (specific, symbol->specifics)
                map_put(lowering->arena, wanted, (*specific)->name, lowering);
    }
}

bool library_uses_narrow(Site *site, const Use *use, HidingTest *hides) {
    Lowering *lowering = site->lowering;
    const Scope *scope = lowering->scope, *module = use->scope;
    if (!is_library(module) || scope->kind == SCOPE_MODULE || !scope->unit ||
        renames_from(scope->unit, module))
        return false;
    Map wanted = words_of(lowering, scope->unit);
    add_implied(lowering, module, &wanted);
    Buffer list = {.arena = lowering->arena};
    VEC_EACH (entry, module->symbols.entries) {
        if (map_get(&wanted, entry->key) && scope_exports(module, entry->key) &&
            !hides(scope, entry->key, entry->value))
            buffer_format(&list, "%s %s", list.length ? "," : "", (Name)entry->key);
    }
    site_replace(site, span_between(use->module.span.begin, site->text->length), "%s, only:%s",
                 module->name, buffer_text(&list));
    return true;
}
