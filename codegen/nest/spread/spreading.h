// How a kernel's launch can be divided into parts, each a copy of the grid that takes some of the
// trips of its threads' long loops. See CufSpreading for what the launch does.
//
//     i = (blockIdx%x - 1)*blockDim%x + threadIdx%x     Repeated by every part, in every phase.
//     if (i > n) return
//     do k = 0, m                                       Phase 0, spread over the parts.
//       f(i, k) = g(u(i, k), u(i, k + 1))
//     end do
//     d(i, 0) = 0                                       Phase 0, confined to the first part.
//     do k = 1, m                                       Phase 1, since it reads f; spread.
//       d(i, k) = f(i, k) - f(i, k - 1)
//     end do
#pragma once

#include "frontend/ast/program.h"
#include "frontend/effects/dependence.h"

// The trips that a part runs before its own, to recompute the scalars that the loop carries.
typedef struct WarmUp {
    int trips;
    ExprList carried;
    StmtList stores; // which those trips leave out
} WarmUp;

// A statement that is not repeated.
typedef struct Piece {
    int phase;
    const Stmt *loop;     // whose trips are spread: it, or the one loop in it. NULL if confined
    ControlList must_run; // unless each of these has a trip, the first part takes all
    WarmUp warm_up;
} Piece;

// factor * a VALUE dummy, or an extent of an array that the kernel is given.
typedef struct TripTerm {
    const Symbol *symbol;
    int dimension; // -1 for a value
    int64_t factor;
} TripTerm;

// A guess at a loop's trips that a launch can evaluate, in units of 1/CUF_TRIP_SCALE.
typedef struct TripEstimate {
    bool is_known;
    int64_t constant;
    VEC(TripTerm) terms;
} TripEstimate;

struct Spreading {
    Map pieces;       // Stmt to Piece; its loop has the same one
    Map stores;       // each of a WarmUp, to its Piece
    ExprList written; // the shared data that the kernel assigns
    int phases;
    unsigned spread_phases; // a bit for each that has a spread loop
    // Neighbouring threads take neighbouring trips of one of the user's, so that accesses along the
    // first index coalesce. Otherwise a part takes consecutive trips.
    bool is_cyclic;
    // Of the loop with the most work. A cost is about a count of operations.
    TripEstimate trips;
    int64_t trip_cost, repeated_cost;
};

// Sets Procedure.spreading of those kernels that gain by it. Their facts must be known.
void spread_kernels(Effects *effects, const Program *program);
