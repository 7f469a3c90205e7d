// Modules that plain gfortran compiled: its formats '15' (gfortran 8 to 14) and '16'.
#pragma once

#include "frontend/modules/module_file.h"

// NULL when the file cannot be read. That is reported unless only its format is unknown to us.
Scope *gfortran_module_read(Context *context, Program *program, ModuleFile *file, Location at);

// Just what gfortran finds in the file, with symbols of its own even for other modules' entities.
// NULL, and no error, when it cannot be read.
Scope *gfortran_module_read_alone(Context *context, Program *program, const ModuleFile *file);
