// Checks calls of the intrinsics of frontend/ast/intrinsics/intrinsics.def.
#pragma once

#include "frontend/ast/intrinsics/intrinsics.h"
#include "frontend/sema/checker.h"

// NULL when `name` is not an intrinsic. Those of an intrinsic module, such as C_LOC, are found only
// with that module's name; `module` is NULL for the others.
const Intrinsic *intrinsic_find(Name name, Name module);

// Matches checked arguments, and gives the call its type, shape and, if constant, value. The
// arguments of MAX, MIN, MOD and the like are converted to one type. A wrong call is check_opaque.
Expr *intrinsic_check_call(Checker *checker, const Intrinsic *intrinsic, ArgumentList arguments,
                           Span span);
