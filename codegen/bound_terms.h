// The extents of a kernel's arrays of explicit shape, in a form that a launch can evaluate.
#pragma once

#include "codegen/target/device_module.h"

typedef VEC(CufBoundTerm) BoundTermList;

// Without the list's end. It leaves out a dimension that is not linear in integer VALUE dummies.
BoundTermList bound_terms(Arena *arena, const DeviceKernel *kernel, const KernelParameter *array);
