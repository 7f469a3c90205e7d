// gfortran builds every symbol of a module again for each scope that uses the whole of it, and
// cuBLAS has thousands. So a procedure asks only for what it names.
#pragma once

#include "codegen/host/lowering.h"

// Whether the scope must not be given what a module has by that name.
typedef bool HidingTest(const Scope *scope, Name name, const Symbol *offered);

// Gives an ONLY list to a USE of the whole of a large module of ours. Returns whether it did.
bool library_uses_narrow(Site *site, const Use *use, HidingTest *hides);
