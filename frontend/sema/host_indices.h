// nvfortran makes the implicitly typed index of an implied DO in a declaration a variable of that
// scope, so a contained procedure can use the name under IMPLICIT NONE. Here each such procedure
// gets a local variable of that type, since the index has no value to share.
#pragma once

#include "frontend/ast/symbol.h"

// The type that a name, which has no implicit type in `scope`, gets in this way; or an unknown one.
Type host_index_type(const Scope *scope, Name name);
