// CUDA Fortran's rules for host code, which must never touch device memory.
#pragma once

#include "frontend/sema/checker.h"

// Call it on each executable host statement, the action of a one-line IF too, once the statement's
// own expressions are checked; on WHERE and FORALL, once their bodies are too.
void host_rules_check_statement(Checker *checker, Stmt *stmt);

// For an operand of an offloaded statement or expression that the host is to evaluate.
void host_rules_check_operand(Checker *checker, Stmt *stmt, Expr *operand);

void host_rules_refuse_device_call(Context *context, Location at, const Procedure *callee);

// Call it on each finished variable or component of a host scope.
void host_rules_check_symbol(Checker *checker, Symbol *symbol);
