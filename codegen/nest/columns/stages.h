// What the files of the passes `columns`, `windows` and `unroll` share.
//
// A *run* is consecutive statements that can become one loop. Its loops over the column's levels
// are *stages*, and the rest move in front. Offsets, delays and slots count in the direction of the
// loops, so in `do k = n, 1, -1` the offset of a(k - 1) is 1.
#pragma once

#include "codegen/nest/build/builder.h"

typedef struct Joiner {
    Builder builder;
    Effects *effects;
    Procedure *procedure;
    Flow *flow;
    Map kept;        // the variables whose values matter outside the procedure's statements
    StmtList around; // the loops that the statements at hand are in
    bool has_jumps;  // to labels
    bool is_guarded; // a launch can test whether dummies are distinct
} Joiner;

// There are none if `least` is the greater.
typedef struct Offsets {
    int least, most;
} Offsets;

// All that one statement does to one variable or component.
typedef struct Usage {
    Expr *data;
    bool writes, is_read_in_heading;
    // A bit for each dimension whose subscript is always the stage's index plus a constant.
    unsigned dimensions;
    Offsets used[MAX_RANK], assigned[MAX_RANK];
    enum { OWN_UNKNOWN, OWN, NOT_OWN } own; // see is_own in stages.c
} Usage;

typedef struct Item {
    Stmt *stmt;
    Stmt *loop; // over the levels: `stmt`, or one in a perfect nest. NULL if it is no stage
    StepRange steps;
    VEC(Usage) uses;
    bool is_dead; // nothing reads what it assigns
    int delay;    // in trips; never positive
} Item;

typedef struct Run {
    VEC(Item) items;      // the first and the last are stages
    int step;             // 1 or -1
    bool shares_data;     // two stages use an array that one of them assigns
    const Item *stopped;  // the stage after the last, if it could not join
    const Expr *obstacle; // and the data that kept it out
} Run;

// An integer expression as `base` + `offset`. The base is NULL in a constant.
typedef struct Position {
    Expr *base;
    int64_t offset;
} Position;

// ---- stages.c ----

// The longest that starts with the first statement. It has no items if that is no stage.
Run run_at(Joiner *joiner, StmtList statements);

// Whether a caller may give one array to both, which Fortran forbids if one is assigned.
bool may_be_given_one_array(const Usage *a, const Usage *b);

Position position_of(Expr *expr);

static inline LoopControl *control_of(const Item *stage) {
    return stage->loop->loop.controls.items;
}

// The first subscripts of the data that a step uses, if the statement itself has them. A callee may
// use other elements along the first dimension, if that subscript is constant.
Expr *element_of_step(const Joiner *joiner, const Step *step);

// ---- sequences.c ----

// Whether the step passes an element to an array, and the callee stays in that element's column.
bool stays_in_first_dimension(Effects *effects, const Step *step);

// ---- bounds.c ----

void bound_short_loops(Joiner *joiner, StmtList statements); // the pass `unroll`

// ---- windows.c ----

// Its elements have no values on entry, and no other name.
bool is_scratch_array(const Joiner *joiner, const Symbol *array);

// Of the joined loop, whose index is a stage's plus its delay.
typedef struct Range {
    Position first, last;
    bool knows_first, knows_last;
} Range;

// Replaces each local array that it can by a window. Returns what must end each trip.
StmtList shrink_to_windows(Joiner *joiner, const Run *run, Range range, bool *has_shrunk);
