// Estimates by which loops are chosen for spreading. No result depends on their being right.
#pragma once

#include "codegen/nest/spread/spreading.h"

enum { TRIPS_UNKNOWN = -1, TRIPS_OF_LONG_LOOP = 64 };

// Of a counted DO loop; TRIPS_UNKNOWN unless its limits differ by a constant.
int64_t constant_trips(const Stmt *loop);

// Whether it is a DO loop that may be long, and whose trips are easy to divide. One with a short
// constant count is better unrolled, and one with a variable step usually strides over the grid.
bool is_long_loop(const Stmt *stmt);

// The one statement in a loop's body, or NULL.
Stmt *only_statement_in(const Stmt *loop);

// About the operations that it takes. A loop with an unknown count has `trips`, or if it is in
// another such loop, a few.
int64_t cost_of_statement(const Stmt *stmt, int64_t trips);
int64_t cost_of_trip(const Stmt *loop);
bool has_unknown_trips(const Stmt *stmt);

// Whether consecutive trips mostly use consecutive elements of shared arrays.
bool runs_along_first_index(const Flow *flow, const Stmt *loop);

TripEstimate estimate_trips(Arena *arena, const Procedure *kernel, const Flow *flow,
                            const Stmt *loop);
