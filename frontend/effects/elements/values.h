// The values of expressions at a point in an iteration, as linear functions of unknowns.
//
// An unknown stands for one value: a loop's index, what a variable holds, or the result of any
// other operation, which gets the same unknown whenever its operands have the same values.
#pragma once

#include "frontend/effects/elements/integer_sets.h"
#include "frontend/effects/invariance.h"

// The first unknowns are an element's subscripts, and a byte's place in that element.
enum { BYTE_UNKNOWN = MAX_RANK, ELEMENT_UNKNOWNS };

// A value is the same throughout the loops that are deeper than its depth. Inner loops follow
// these.
enum { DEPTH_OUTSIDE, DEPTH_OF_ITERATION };

typedef struct Unknowns {
    SetSolver solver;
    const Changes *changes; // in all the iterations
    VEC(int) depths;        // of each unknown
    int depth;              // of the point
    NameTable keys;
    Map numbered; // the key of an operation on values to its unknown's Linear
} Unknowns;

Unknowns unknowns_start(Arena *arena, const Changes *changes); // at DEPTH_OUTSIDE
Linear unknown_new(Unknowns *unknowns, int depth);

// Takes away the unknowns from `first` on that belong to the present depth, except `kept`. An
// underestimate drops the sets that depend on them, and an overestimate allows them any values.
SetUnion without_depth(Unknowns *unknowns, SetUnion sets, int first, int kept, Estimate estimate);

typedef struct ArrayBounds {
    Linear lower, upper;
} ArrayBounds;

// One procedure's variables at a point. A copy stays as it was.
typedef struct Values {
    Unknowns *unknowns;
    const Procedure *callee; // NULL in the loop's own body
    const struct HeldValue *held;
    const Expr *array; // one whose bounds are known; may be NULL
    const ArrayBounds *bounds;
} Values;

// What is not an integer gets one unknown.
Linear value_of_expr(const Values *values, const Expr *expr);

// Where a logical expression is true, or false.
SetUnion values_where(const Values *values, const Expr *condition, bool holds);

// The variable has this value from now on, or one that is not known.
void values_assign(Values *values, const Symbol *variable, Linear value);
void values_forget(Values *values, const Symbol *variable);
