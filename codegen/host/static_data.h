// Binding the host's views of static device, constant and managed data to their memory.
#pragma once

#include "codegen/host/lowering.h"

// For a designator, not yet lowered, whose address leaves the statement. If it is static device
// data, its text then stays on this thread's device whatever other threads do. Any other is
// ignored.
void static_data_pin(Site *site, const Expr *designator);

// The procedure by which a module's users bind its variable.
const char *static_data_binder_label(Lowering *lowering, const Symbol *variable);

#define USE_C_KINDS                                                                                \
    "use, intrinsic :: iso_c_binding, only: cuf__char => c_char, cuf__int64 => c_int64_t"
