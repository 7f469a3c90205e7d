#include "codegen/host/extensions/main_program.h"

#include <string.h>

// gfortran's own limit without those flags. Smaller variables are faster for not being static.
enum { MOST_STACK_BYTES = 65536 };

static bool may_be_large(const Symbol *variable) {
    int64_t count = symbol_element_count(variable), size = type_size(variable->type);
    if (count == EXTENT_UNKNOWN || size < 0)
        return variable->shape.rank > 0;
    return size && count > MOST_STACK_BYTES / size;
}

static bool would_be_on_stack(const Symbol *symbol) {
    return symbol->kind == SYMBOL_VARIABLE && !SYMBOL_HAS(symbol, SAVE) &&
           !SYMBOL_HAS(symbol, PARAMETER) && !symbol->initializer && !symbol->cray_pointer &&
           !symbol_is_indirect(symbol) && !storage_is_made_allocatable(symbol);
}

static Name name_of_object(const Expr *object) {
    while (object->kind == EXPR_APPLY)
        object = object->apply.base;
    return object->kind == EXPR_NAME ? object->name : NULL;
}

// Adds the neighbours that EQUIVALENCE gives to members of common blocks.
static void extend_common(Arena *arena, const Stmt *equivalence, Map *common) {
    ExprList objects = equivalence->expressions;
    for (int i = 1; i < objects.count; i++) {
        const Expr *one = objects.items[i - 1], *other = objects.items[i];
        bool starts_set = memchr(equivalence->text->text + one->span.end, ')',
                                 (size_t)(other->span.begin - one->span.end));
        Name names[] = {name_of_object(one), name_of_object(other)};
        for (int j = 0; j < 2 && !starts_set && names[0] && names[1]; j++)
            if (map_get(common, names[j]))
                map_put(arena, common, names[1 - j], common);
    }
}

// The names in common blocks, which are static already and cannot be saved.
static void find_common(Arena *arena, const Unit *unit, Map *common) {
    for (int known = -1; known != common->entries.count;) {
        known = common->entries.count;
        VEC_EACH (stmt, unit->statements) {
            if ((*stmt)->kind == STMT_EQUIVALENCE)
                extend_common(arena, *stmt, common);
            else if ((*stmt)->kind == STMT_COMMON)
                VEC_EACH (member, (*stmt)->entities)
                    map_put(arena, common, member->name.name, common);
        }
    }
}

void main_program_save_large_variables(Lowering *lowering, const Unit *unit) {
    if (unit->kind != UNIT_PROGRAM || unit->scope->save_by_default)
        return;
    Map common = {0};
    find_common(lowering->arena, unit, &common);
    VEC_EACH (item, unit->scope->declared) {
        const Symbol *symbol = *item;
        if (would_be_on_stack(symbol) && !map_get(&common, symbol->name) && may_be_large(symbol))
            lowering_add(lowering, &lowering->frame->declarations, symbol->location, "save :: %s",
                         symbol->name);
    }
}
