// What host statements do that matters to a batch; see rt/include/cufrt_batches.h.
//
// A statement *fits* if it only launches, copies within the device, computes with scalars, or calls
// a procedure of this file that does no more. An IF or SELECT CASE fits whatever its arms hold: the
// statements there that do not fit are *interruptions*.
#pragma once

#include "frontend/ast/program.h"

typedef struct Activity {
    const Stmt *obstacle; // NULL if it fits; otherwise it, or a statement inside it
    bool launches;        // on some path, outside any interruption
    bool always_launches; // before any CYCLE
    bool may_cycle, has_interruption;
} Activity;

// Zero all but the first two.
typedef struct Survey {
    Context *context;
    const Program *program;
    Map activities; // of each Stmt, and of each Procedure's body
    int call_depth;
} Survey;

Activity activity_of(Survey *survey, Stmt *stmt);

// Whether gfortran obeys a directive there, which may forbid a line next to it.
bool has_host_directives(const Survey *survey, const Unit *unit);
