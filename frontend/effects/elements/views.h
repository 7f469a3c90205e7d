// The elements of one array that a designator selects, in the loop's body or in a procedure that
// has been given part of the array.
#pragma once

#include "frontend/effects/elements/values.h"

// The array, or a dummy that stands for a section of it with unit strides. Subscript d of the array
// is offsets[d] plus the view's subscript in dimension dimensions[d], if that is not NO_DIMENSION.
enum { NO_DIMENSION = -1 };
typedef struct ArrayView {
    const Expr *name;
    ArrayBounds bounds[MAX_RANK]; // in the view's own subscripts
    int array_rank;
    Linear offsets[MAX_RANK];
    int dimensions[MAX_RANK];
} ArrayView;

ArrayView view_of_array(const Expr *array, const ArrayBounds *bounds);

// Of a dummy array that is given `actual`, which is in the view. `inner` has the callee's scalars.
// Returns false if the dummy's elements are not such a section.
bool view_of_dummy(const ArrayView *view, const Values *values, const Expr *actual,
                   const Expr *dummy, const Values *inner, ArrayView *result);

// Has a point for each byte of the designator, and no others if `is_exact`. One that is not in the
// view is taken to be any part of it.
typedef struct Selection {
    SetUnion bytes;
    bool is_exact;
} Selection;

Selection view_selection(const ArrayView *view, const Values *values, const Expr *designator);
