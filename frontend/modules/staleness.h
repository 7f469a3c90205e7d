// A module is stale if one that it uses has changed since it was compiled. gfortran then sees the
// old entities, which its part of the file repeats, and we see the new. That is refused only where
// the two would disagree about something that is used.
#pragma once

#include "frontend/modules/module_file.h"

// For the appendix of a module that is being compiled: what it has taken from others.
const char *staleness_record(Context *context, const Program *program, const Unit *module);
