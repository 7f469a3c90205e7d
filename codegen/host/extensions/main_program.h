// The variables of a main program are static (F2018 8.5.16), but with -fopenmp or -frecursive
// gfortran puts them on the stack, however large, unless they are saved explicitly.
#pragma once

#include "codegen/host/lowering.h"

// Adds SAVE statements to the current frame. Any other kind of unit is ignored.
void main_program_save_large_variables(Lowering *lowering, const Unit *unit);
