// Copies checked device code from one procedure to another, which gets its own variables.
//
// Each node is copied once, so what two places shared their copies share too. Constants are not
// copied, nor are declarations, whose meaning is all in the symbols.
#pragma once

#include "frontend/ast/symbol.h"

typedef struct TreeCopy {
    Arena *arena;
    const Procedure *from;
    Procedure *to;
    Map copies; // each node, symbol and scope to its copy
} TreeCopy;

// `to` is like `from`, but has no variables or statements yet.
TreeCopy copy_into_new_procedure(Arena *arena, const Procedure *from);

// From now on, the copy of this designator or inquiry is the variable.
void copy_replace(TreeCopy *copy, const Expr *expr, Symbol *variable);

// A node like this one, whose operands can be replaced without changing the original.
Expr *copy_node(Arena *arena, const Expr *expr);

// These accept NULL.
Expr *copy_expr(TreeCopy *copy, const Expr *expr);
Symbol *copy_symbol(TreeCopy *copy, Symbol *symbol); // itself, unless it is a variable of `from`

ExprList copy_expressions(TreeCopy *copy, ExprList list);
Stmt *copy_stmt(TreeCopy *copy, const Stmt *stmt);
StmtList copy_statements(TreeCopy *copy, StmtList list);

// Gives the scope's copy all that the scope declares. That of a construct gets it unasked.
void copy_declarations(TreeCopy *copy, const Scope *scope);
