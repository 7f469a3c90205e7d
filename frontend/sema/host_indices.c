#include "frontend/sema/host_indices.h"

#include <ctype.h>

static bool has_index(const Expr *syntax, Name name);

static bool any_has_index(ExprList list, Name name) {
    VEC_EACH (item, list)
        if (has_index(*item, name))
            return true;
    return false;
}

static bool has_index(const Expr *syntax, Name name) {
    if (!syntax)
        return false;
    if (syntax->kind == EXPR_IMPLIED_DO)
        return (syntax->implied_do.variable->kind == EXPR_NAME &&
                syntax->implied_do.variable->name == name) ||
               any_has_index(syntax->implied_do.items, name);
    if (syntax->kind == EXPR_OPERATION)
        return has_index(syntax->operation.left, name) || has_index(syntax->operation.right, name);
    if (syntax->kind == EXPR_APPLY)
        VEC_EACH (argument, syntax->apply.arguments)
            if (has_index(argument->value, name))
                return true;
    return syntax->kind == EXPR_ARRAY && any_has_index(syntax->array.items, name);
}

static bool declares_with_index(const Stmt *stmt, Name name) {
    if (stmt->kind == STMT_DECLARATION)
        VEC_EACH (entity, stmt->declaration.entities)
            if (has_index(entity->initializer, name))
                return true;
    if (stmt->kind == STMT_DATA)
        VEC_EACH (set, stmt->data)
            if (any_has_index(set->objects, name))
                return true;
    return false;
}

Type host_index_type(const Scope *scope, Name name) {
    Type none = {.category = TYPE_UNKNOWN};
    int letter = name[0] - 'a';
    if (!islower((unsigned char)name[0]) || scope->implicit_types[letter].category != TYPE_UNKNOWN)
        return none;
    while (scope->sees_host && (scope = scope->parent))
        if (scope->unit && scope->implicit_types[letter].category == TYPE_INTEGER)
            VEC_EACH (stmt, scope->unit->statements)
                if (declares_with_index(*stmt, name))
                    return scope->implicit_types[letter];
    return none;
}
