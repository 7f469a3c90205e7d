#pragma once

#include "frontend/ast/loop_directive.h"
#include "frontend/sema/checker.h"

void check_kernel_loop(Checker *checker, Stmt *stmt);

// A device procedure with no dummies or statements, inside the checker's scope, in which a nest
// can declare variables. It has the name that the nest's kernel will have.
Procedure *new_nest_owner(Checker *checker, const char *prefix, Location at);
