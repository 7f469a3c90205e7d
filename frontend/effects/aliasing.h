// Whether two checked designators may, or must, name the same storage.
#pragma once

#include "frontend/ast/symbol.h"

// False only if no element of one can be an element of the other.
bool may_overlap(const Expr *a, const Expr *b);

// The same for a designator and a whole variable.
bool may_overlap_variable(const Expr *designator, const Symbol *variable);

// Whether C_F_POINTER may have aimed its array at other data, whatever that is declared to be.
bool is_in_possible_view(const Expr *designator);

// Whether it may have done so to this allocatable variable or component, in any file.
bool may_be_view_in_any_file(const Symbol *allocatable);

// Whether a name other than its own, and than those that ASSOCIATE gives it, may reach it.
bool may_have_alias(const Expr *designator);

// Whether a pointer, or an allocatable component, is on the way to it.
bool goes_through_pointer(const Expr *designator);

// Whether variables in subscripts have the same values wherever they are compared.
typedef enum Subscripts { SUBSCRIPTS_MAY_CHANGE, SUBSCRIPTS_ARE_FIXED } Subscripts;

// True only if all of `part` is inside `whole`.
bool designator_covers(const Expr *whole, const Expr *part, Subscripts subscripts);

// The designator with `base` in place of its root, which has the same shape. It shares subscripts.
Expr *designator_rebased(Arena *arena, const Expr *designator, Expr *base);
