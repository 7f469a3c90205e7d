// Takes the module files that gfortran wrote in the workspace to where the user wants them, with
// our appendix on each.
#pragma once

#include "driver/command/request.h"

// gfortran looks in the current folder first, so an old file there would be read in place of the
// one that it has just written. Call this before running it. `check` is its command for
// writing the module files alone.
void module_files_hide_old(const Request *request, const Program *program, StringList check);

bool module_files_publish(const Request *request, Context *context, const Program *program);

// The files that gfortran may write for a unit. It always writes the first.
StringList module_files_of_unit(Arena *arena, const Unit *unit);
