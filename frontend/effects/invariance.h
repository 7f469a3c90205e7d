// What stays the same while a part of a flow graph, such as a loop, runs.
#pragma once

#include "frontend/effects/flow/flow.h"

typedef struct Changes {
    const Flow *flow;
    StepRange range;
    ExprList written;
    bool has_side_effect;
} Changes;

Changes changes_in(Arena *arena, const Flow *flow, StepRange range);

// Of a designator's contents, not its subscripts.
bool may_change(const Changes *changes, const Expr *data);

// The first of these steps whose outcome may differ from one time to the next, or NULL.
const Step *first_variant_step(const Changes *changes, StepRange steps);

// Whether the expression, which may be NULL, has one value throughout, in any one thread.
bool is_invariant(const Changes *changes, Expr *expr);

// Whether host code, before the range runs, can compute the value that the expression has in it.
bool host_can_compute(Arena *arena, const Changes *changes, Expr *expr);

// The same for all the subscripts and substring bounds of a designator.
bool host_can_locate(Arena *arena, const Changes *changes, Expr *designator);
