// What a call of a device procedure does to its arguments, and to the variables that it names but
// does not own.
#pragma once

#include "frontend/effects/flow/flow.h"

// A step of the caller's. Reads are those that may find what the caller left.
typedef struct CalleeEffect {
    StepKind kind;
    int dummy;  // the position of the root of `data`, or -1
    Expr *data; // a variable, or a component at any depth
    Combiner combiner;
    bool is_presumed, may_be_atomic;
    const Expr *stored;
    const Step *original;
} CalleeEffect;

typedef struct Summary {
    VEC(CalleeEffect) effects; // the reads come first
    bool has_side_effect, may_use_globals;
} Summary;

// NULL if its body is not known, or if it is being summarised already, as a recursive one is.
const Summary *summary_of(Effects *effects, Procedure *callee);
