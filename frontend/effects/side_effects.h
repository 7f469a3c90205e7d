// Whether it matters how often an expression is evaluated.
#pragma once

#include "frontend/ast/symbol.h"

// Whether a checked expression, which may be NULL, calls a procedure that is not pure.
bool has_side_effects(const Expr *expr);
