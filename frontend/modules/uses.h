// Finds USE statements, in inner procedures, interface bodies and BLOCK constructs too.
#pragma once

#include "frontend/ast/stmt.h"

typedef void UseVisitor(const Use *use, void *state);

void uses_in_statement(Stmt *stmt, UseVisitor *visit, void *state);
void uses_in_unit(const Unit *unit, UseVisitor *visit, void *state);
