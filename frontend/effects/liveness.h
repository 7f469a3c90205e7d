// Whether the value that host data has at some point may be read later.
#pragma once

#include "frontend/ast/program.h"
#include "frontend/effects/flow/flow.h"

typedef struct Liveness {
    Effects *effects;
    const Program *program;
    Map by_callees, by_callers; // Symbol to what is known of the reads of other procedures
} Liveness;

// Finds all the reads of a whole variable, if only statements of this file can reach it, by name.
bool find_all_reads(Liveness *liveness, const Expr *variable, StepList *reads);

// `point` is in the flow graph of `unit`. Reads that are checked do not count; if no other does,
// they are marked as stale.
bool is_live(Liveness *liveness, const Unit *unit, Step *point, const Expr *data);
