// What an integer local holds if a thread has not set it.
#pragma once

#include "codegen/target/target.h"

// The pass `unset`, over a whole optimised module.
void unset_define_integers(const Ir *ir);
