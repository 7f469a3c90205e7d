// Whether values pass from one iteration of a loop to another in an array.
#pragma once

#include "frontend/effects/elements/values.h"

typedef struct ArrayQuestion {
    Effects *effects;
    const Changes *changes; // in the loop
    StmtList iteration;
    const Expr *array;    // a whole variable or component, which no other name reaches
    const Bounds *bounds; // expressions that have their values in the loop, or NULLs
} ArrayQuestion;

// Each is true only if it has been proved.
typedef struct ArrayFlow {
    bool carries_nothing; // no iteration reads an element that it has not written, and another may
    bool reads_only_own;  // nor any other that it has not written
    bool writes_same;     // each writes all that any does
    bool writes_all;      // each writes the whole array
} ArrayFlow;

ArrayFlow array_flow_of(const ArrayQuestion *question);

// The bytes of the array that one iteration uses, which depend on the unknowns of its values.
typedef struct IterationUses {
    SetUnion all;     // that the array has
    SetUnion exposed; // it may read them before it has written them
    SetUnion may_write, writes;
} IterationUses;

// `values` are those at the start of the iteration. It unrolls loops with constant limits if asked.
IterationUses uses_of_iteration(const ArrayQuestion *question, Values values, bool unrolls);
