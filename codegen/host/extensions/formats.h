// Formats that nvfortran accepts and gfortran does not: those with no width, and malformed ones.
#pragma once

#include "codegen/host/lowering.h"

// Takes out the unit's FORMAT statements that lack a width, before its statements are lowered.
void formats_collect(Lowering *lowering, const Unit *unit);

// Has the runtime complete the format of an I/O statement, if that may lack a width. Returns
// whether it does.
bool formats_complete(Site *site, const Stmt *stmt);

// NULL for a statement that has none.
const Expr *formats_of_statement(const Stmt *stmt);
