// Finds the data whose addresses a file's host code gives out, to code that the runtime does not
// see. A kernel, a library or C code can write constant data through such an address. C code can
// use any CUDA memory in streams of its own, and so needs assignments to be complete.
#pragma once

#include "frontend/sema/checker.h"

// Adds what a checked unit does to the program's exposed_constants, shares_memory and
// data_receivers.
void find_exposed_data(Checker *checker, const Unit *unit);
