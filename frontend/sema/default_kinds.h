// The compiler's own modules have interfaces for kind 4, and must serve programs under -r8 and -i8.
#pragma once

#include "frontend/ast/expr.h"
#include "frontend/ast/symbol.h"

// Whether the argument differs from its dummy only because the caller's default kind is 8, and so
// is converted for the call. In host code a variable is converted back after it.
bool default_kinds_convert_argument(const Scope *caller, bool in_device_code, const Symbol *dummy,
                                    const Expr *actual);

// Whether the procedure may change the argument.
bool default_kinds_argument_returns(const Symbol *dummy, const Expr *actual);
