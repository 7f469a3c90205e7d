// The run-time half of -gpu=specialize: one kernel of an object's bitcode, with constants.
#pragma once

#include "frontend/support/buffer.h"
#include "frontend/support/context.h"
#include "rt/include/cufjit_specialize.h"

bool ptx_specialize(Context *context, const CufjitSpecialization *wanted, Buffer *ptx);
