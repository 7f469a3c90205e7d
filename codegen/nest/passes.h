// Takes the host code that the device is to run through regions, nests and schedules to kernels.
#pragma once

#include "frontend/ast/program.h"
#include "frontend/support/buffer.h"

// Between sema_check and sema_finish. Fills in program->regions, and adds the kernels. `dump` may
// be NULL; otherwise it gets the regions as the pass that the options name leaves them.
void nest_run_passes(Context *context, Program *program, Buffer *dump);

// NULL if it is a pass's name, of one that can be switched off if `to_disable`; or else the list of
// those names.
const char *nest_check_pass_name(Arena *arena, const char *name, bool to_disable);

// The passes over the loops inside kernels of both kinds, once the checker has finished.
void nest_reshape_kernels(Context *context, Program *program);
