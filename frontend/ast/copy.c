#include "frontend/ast/copy.h"

#include <string.h>

static void *clone(TreeCopy *copy, const void *original, size_t size) {
    void *own = memcpy(arena_alloc(copy->arena, size), original, size);
    map_put(copy->arena, &copy->copies, original, own);
    return own;
}

#define CLONE(copy, original) clone(copy, original, sizeof *(original))

// Gives a list that was copied with its holder items of its own.
#define UNSHARE(arena, list)                                                                       \
    do {                                                                                           \
        __typeof__(list) shared = (list);                                                          \
        (list) = (__typeof__(list)){0};                                                            \
        VEC_EACH (unshared, shared)                                                                \
            VEC_PUSH(arena, &(list), *unshared);                                                   \
    } while (0)

// ---- Symbols and scopes ----

TreeCopy copy_into_new_procedure(Arena *arena, const Procedure *from) {
    TreeCopy copy = {.arena = arena, .from = from};
    Procedure *to = copy.to = CLONE(&copy, from);
    to->symbol = CLONE(&copy, from->symbol);
    to->unit = CLONE(&copy, from->unit);
    to->scope = to->unit->scope = CLONE(&copy, from->scope);
    to->symbol->procedure = to->unit->procedure = to->scope->procedure = to;
    to->scope->unit = to->unit;
    to->scope->symbols = (Map){0};
    to->scope->declared = to->dummies = (SymbolList){0};
    to->unit->statements = (StmtList){0};
    return copy;
}

static Scope *copy_scope(TreeCopy *copy, Scope *scope) {
    if (!scope || scope->procedure != copy->from)
        return scope;
    Scope *own = map_get(&copy->copies, scope);
    if (own)
        return own;
    own = CLONE(copy, scope);
    own->parent = copy_scope(copy, scope->parent);
    own->procedure = copy->to;
    own->symbols = (Map){0};
    own->declared = (SymbolList){0};
    copy_declarations(copy, scope);
    return own;
}

void copy_declarations(TreeCopy *copy, const Scope *scope) {
    Scope *own = map_get(&copy->copies, scope);
    VEC_EACH (symbol, scope->declared)
        VEC_PUSH(copy->arena, &own->declared, copy_symbol(copy, *symbol));
    VEC_EACH (entry, scope->symbols.entries)
        map_put(copy->arena, &own->symbols, entry->key, copy_symbol(copy, entry->value));
}

Symbol *copy_symbol(TreeCopy *copy, Symbol *symbol) {
    if (!symbol || symbol->kind != SYMBOL_VARIABLE || symbol->owner->procedure != copy->from)
        return symbol;
    Symbol *own = map_get(&copy->copies, symbol);
    if (own)
        return own;
    own = CLONE(copy, symbol);
    own->owner = copy_scope(copy, symbol->owner);
    own->length = copy_expr(copy, symbol->length);
    own->selector = copy_expr(copy, symbol->selector);
    own->cray_pointer = copy_symbol(copy, symbol->cray_pointer);
    if (symbol->shape.rank > 0)
        own->shape.bounds = ARENA_ARRAY(copy->arena, Bounds, symbol->shape.rank);
    for (int d = 0; d < symbol->shape.rank; d++)
        own->shape.bounds[d] = (Bounds){copy_expr(copy, symbol->shape.bounds[d].lower),
                                        copy_expr(copy, symbol->shape.bounds[d].upper)};
    return own;
}

// ---- Expressions ----

void copy_replace(TreeCopy *copy, const Expr *expr, Symbol *variable) {
    Expr *own = CLONE(copy, expr);
    own->kind = EXPR_VARIABLE;
    own->symbol = variable;
}

static void copy_in_place(Expr **expr, void *copy) {
    *expr = copy_expr(copy, *expr);
}

static ExprList *list_in(Expr *expr) {
    switch (expr->kind) {
    case EXPR_ARRAY: return &expr->array.items;
    case EXPR_IMPLIED_DO: return &expr->implied_do.items;
    case EXPR_SUBSCRIPT: return &expr->subscript.subscripts;
    case EXPR_CALL: return &expr->call.actuals;
    case EXPR_INTRINSIC: return &expr->intrinsic.arguments;
    case EXPR_STRUCTURE:
    case EXPR_OPAQUE: return &expr->operands;
    default: return NULL;
    }
}

Expr *copy_node(Arena *arena, const Expr *expr) {
    Expr *own = ARENA_NEW(arena, Expr);
    *own = *expr;
    ExprList *list = list_in(own);
    if (list)
        UNSHARE(arena, *list);
    return own;
}

Expr *copy_expr(TreeCopy *copy, const Expr *expr) {
    if (!expr || expr->value)
        return (Expr *)expr;
    Expr *own = map_get(&copy->copies, expr);
    if (own)
        return own;
    own = copy_node(copy->arena, expr);
    map_put(copy->arena, &copy->copies, expr, own);
    expr_visit_operands(own, copy_in_place, copy);
    if (expr->kind == EXPR_VARIABLE)
        own->symbol = copy_symbol(copy, expr->symbol);
    if (expr->kind == EXPR_CALL)
        own->call.object = copy_expr(copy, expr->call.object);
    return own;
}

ExprList copy_expressions(TreeCopy *copy, ExprList list) {
    UNSHARE(copy->arena, list);
    VEC_EACH (item, list)
        copy_in_place(item, copy);
    return list;
}

// ---- Statements ----

static void copy_arms(TreeCopy *copy, ArmList *arms) {
    UNSHARE(copy->arena, *arms);
    VEC_EACH (arm, *arms) {
        UNSHARE(copy->arena, arm->values);
        arm->scope = copy_scope(copy, arm->scope);
        arm->body = copy_statements(copy, arm->body);
    }
}

static void copy_loop(TreeCopy *copy, Loop *loop) {
    UNSHARE(copy->arena, loop->controls);
    loop->scope = copy_scope(copy, loop->scope);
    loop->body = copy_statements(copy, loop->body);
}

static void copy_block(TreeCopy *copy, Stmt *stmt) {
    UNSHARE(copy->arena, stmt->block.associations);
    VEC_EACH (association, stmt->block.associations)
        association->symbol = copy_symbol(copy, association->symbol);
    stmt->block.scope = copy_scope(copy, stmt->block.scope);
    stmt->block.body = copy_statements(copy, stmt->block.body);
}

// All but the expressions that stmt_visit_expressions finds, which get places of their own.
static void copy_contents(TreeCopy *copy, Stmt *stmt) {
    switch (stmt->kind) {
    case STMT_ASSIGNMENT:
    case STMT_POINTER_ASSIGNMENT:
        UNSHARE(copy->arena, stmt->assignment.new_bounds);
        if (stmt->assignment.defined) {
            copy_in_place(&stmt->assignment.target, copy);
            copy_in_place(&stmt->assignment.value, copy);
        }
        break;
    case STMT_IF:
    case STMT_WHERE: copy_arms(copy, &stmt->arms); break;
    case STMT_SELECT_CASE: copy_arms(copy, &stmt->select.arms); break;
    case STMT_DO:
    case STMT_DO_CONCURRENT:
    case STMT_FORALL: copy_loop(copy, &stmt->loop); break;
    case STMT_ASSOCIATE:
    case STMT_BLOCK: copy_block(copy, stmt); break;
    case STMT_EXIT:
    case STMT_CYCLE:
        stmt->leave.construct =
            map_get(&copy->copies, stmt->leave.construct) ?: stmt->leave.construct;
        break;
    case STMT_RETURN:
    case STMT_NULLIFY: UNSHARE(copy->arena, stmt->expressions); break;
    case STMT_IO:
        UNSHARE(copy->arena, stmt->io.controls);
        UNSHARE(copy->arena, stmt->io.items);
        break;
    default: break;
    }
}

Stmt *copy_stmt(TreeCopy *copy, const Stmt *stmt) {
    Stmt *own = stmt_is_executable(stmt) ? map_get(&copy->copies, stmt) : (Stmt *)stmt;
    if (own)
        return own;
    own = CLONE(copy, stmt);
    copy_contents(copy, own);
    stmt_visit_expressions(own, copy_in_place, copy);
    return own;
}

StmtList copy_statements(TreeCopy *copy, StmtList list) {
    UNSHARE(copy->arena, list);
    VEC_EACH (item, list)
        *item = copy_stmt(copy, *item);
    return list;
}
