// The arguments of the intrinsics that combine many elements into one, or find one among them.
#pragma once

#include "frontend/ast/intrinsics/intrinsics.h"

// NULL where absent.
typedef struct ReductionArguments {
    Expr *array, *dim, *mask, *back;
    Expr *other; // FINDLOC's value, or DOT_PRODUCT's second vector
} ReductionArguments;

bool intrinsic_is_reduction(IntrinsicId id);
ReductionArguments reduction_arguments(const Expr *expr); // all NULL for any other expression
