// Sets of points with integer coordinates, given by linear inequalities, and unions of them.
//
// Each operation errs only in the direction that it states. One that would take too long, or whose
// numbers would grow too large, sets `has_given_up`, and from then on no result means anything.
#pragma once

#include "frontend/support/vec.h"

#include <stdbool.h>
#include <stdint.h>

enum { MOST_LINEAR_TERMS = 8 };

// constant + sum(factor * unknown). Unknowns are numbers from 0; the terms are in their order.
typedef struct Linear {
    int64_t constant;
    int count;
    struct LinearTerm {
        int unknown;
        int32_t factor; // not 0
    } terms[MOST_LINEAR_TERMS];
} Linear;

static inline Linear linear_constant(int64_t constant) {
    return (Linear){.constant = constant};
}

static inline Linear linear_unknown(int unknown) {
    return (Linear){.count = 1, .terms = {{unknown, 1}}};
}

// sum += factor * addend. Returns false, and changes nothing, if a Linear cannot hold that.
bool linear_add(Linear *sum, int64_t factor, Linear addend);

// The points at which no row is negative. With no rows it has every point.
typedef struct IntegerSet {
    VEC(Linear) rows;
} IntegerSet;
typedef VEC(IntegerSet) SetUnion;

typedef struct SetSolver {
    Arena *arena;
    int64_t work; // about the rows that have been made
    bool has_given_up;
} SetSolver;

bool solver_spend(SetSolver *solver, int64_t work); // false once it has given up

// These two change the set, which must not be in a union yet.
void set_require_at_most(SetSolver *solver, IntegerSet *set, Linear less, Linear more);
void set_require_between(SetSolver *solver, IntegerSet *set, Linear low, Linear value, Linear high);

bool set_mentions(IntegerSet set, int unknown);

// A union leaves out the sets that it can show to be empty, so one with no sets is surely empty.
SetUnion union_of_set(SetSolver *solver, IntegerSet set);
SetUnion union_of(SetSolver *solver, SetUnion a, SetUnion b);
SetUnion union_intersection(SetSolver *solver, SetUnion a, SetUnion b);
SetUnion union_difference(SetSolver *solver, SetUnion a, SetUnion b);
SetUnion union_renamed(SetSolver *solver, SetUnion sets, int unknown, int new_unknown);

// The points that are in the union for some value of the unknown; or more, or fewer.
typedef enum Estimate { OVERESTIMATE, UNDERESTIMATE } Estimate;
SetUnion union_projection(SetSolver *solver, SetUnion sets, int unknown, Estimate estimate);
