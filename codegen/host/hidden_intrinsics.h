// Generated code calls intrinsics, and a program may have a variable named `loc`, `len` or `int`.
// There the intrinsic is called by an alias, from rt/modules/support/cuf_intrinsics.cuf.
#pragma once

#include "codegen/host/lowering.h"

// The name by which the current scope reaches an intrinsic function.
const char *hidden_intrinsics_name(Lowering *lowering, const char *name);

// A printf format of generated Fortran, with each intrinsic that it calls so named. The user's text
// comes only through its arguments.
const char *hidden_intrinsics_format(Lowering *lowering, const char *format);
