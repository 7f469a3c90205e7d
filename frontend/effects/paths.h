// Questions about the paths through a flow graph on which a datum is not assigned.
#pragma once

#include "frontend/effects/flow/flow.h"

// Whether two accesses may touch the same bytes. Host data and device data never do.
bool data_meet(const Expr *a, const Expr *b);

// The steps that control can reach from `origins` before all of `data` is assigned.
typedef struct Reach {
    Flow *flow;
    StepList origins;
    const Step *limit; // reached but not passed; may be NULL
    const Expr *data;
    Subscripts subscripts;
    StepList reached; // set by paths_search: the reads of the data, calls, the exit and the limit
} Reach;

void paths_search(Arena *arena, Reach *reach);

// Whether some path to a step that the graph's latest search reached has no tests that contradict
// each other, or the STEP_ASSUMEs in `given`. So `if (c) t = 1; if (c) x = t` has none to the read.
bool paths_are_feasible(const Reach *reach, const Step *step, StepList given);

// How a read that may find its datum unassigned depends on the assignments before it.
typedef enum Doubt {
    DOUBT_NONE,       // it is meant to find an older value
    DOUBT_ONE_ARM,    // only `if (c) t = ...` comes before it
    DOUBT_MANY_PATHS, // in a sound program, its data may rule out each path that skips them
} Doubt;

Doubt paths_doubt(Arena *arena, const Reach *reach, const Step *read);
