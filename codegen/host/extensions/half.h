// real(2) in host code. gfortran has no such kind, so it sees the derived type of
// rt/modules/support/cuf_half.cuf. Once an expression of type real(2) is lowered, its text has that
// type.
#pragma once

#include "codegen/host/lowering.h"

// "type(cuf__half)", which it makes known to the current unit.
const char *half_type(Lowering *lowering, Location at);

// Replaces a written type, which may be NULL, if `meaning` is real(2).
void half_lower_type(Site *site, const TypeSpec *written, Type meaning);

// The same where the syntax takes a derived type's bare name, as ALLOCATE does.
void half_lower_type_name(Site *site, const TypeSpec *written, Type meaning);

// Replaces a constant that gfortran could not work out. Returns whether it was one.
bool half_substitute_constant(Site *site, const Expr *expr);

// Rewrites one node, whose operands are lowered already.
void half_lower_node(Site *site, const Expr *expr);

// The right side of an assignment, without any conversion that gfortran can make itself.
Expr *half_assigned_value(Site *site, const Stmt *assignment);

// Rewrites or refuses what a statement of any kind does with real(2) outside its expressions, which
// are lowered already.
void half_lower_statement(Site *site, const Stmt *stmt);
