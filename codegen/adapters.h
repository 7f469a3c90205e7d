// Calls through an interface body that gives an array an assumed shape, where the procedure itself
// may have an explicit shape or an assumed size.
#pragma once

#include "codegen/backend.h"
#include "frontend/sema/sema.h"

// How gfortran passes an array to a dummy, which may be NULL.
bool adapters_takes_descriptor(const Symbol *dummy);
bool adapters_takes_address(const Symbol *dummy);

// The symbol that an object defines if this dummy of its procedure takes an address.
const char *adapters_marker(Context *context, const Procedure *procedure, int dummy);

// Whether it is known where gfortran puts each argument.
bool adapters_can_adapt(const Procedure *interface);

// In Fortran. Interfaces that pass the same arguments to one procedure share it.
const char *adapters_name(Context *context, const Procedure *interface);

// Adds an adapter for each of the program's `adapted` to a module for the host.
void adapters_define(const Ir *ir, const Program *program);
