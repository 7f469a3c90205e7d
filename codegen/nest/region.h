// A region: the device work that takes the place of one piece of host code, with no other host work
// between its nests. Each source form has a builder in codegen/nest/build, which only makes one.
//
// Program.regions has those of statements and expressions. A region that is fused from several
// statements is there under the last one's text, and an empty one under that of each that it moves.
#pragma once

#include "codegen/nest/nest.h"

typedef enum DatumRole {
    DATUM_IN_PLACE, // the threads reach it where it is
    DATUM_BY_VALUE,
    DATUM_PRIVATE,
    DATUM_REDUCED,
} DatumRole;

typedef struct RegionDatum {
    const Expr *data;
    DatumRole role;
    bool is_read, is_written;
} RegionDatum;

// What the host does to run a region. The symbols are the region's own; see Expr.is_generated.
typedef enum ActionKind {
    ACTION_LAUNCH,     // `nest`; `target`, if any, gets whether the runtime did not decline it
    ACTION_LET,        // `symbol`, a host variable, gets `value`, or 0 if there is none
    ACTION_SET,        // `target`, such a variable, gets `value`
    ACTION_LOCATE,     // makes the designator `value` usable; `symbol`, if any, names its elements
    ACTION_ALLOCATE,   // `symbol`, a device array, gets memory with `extents`, if any `value` holds
    ACTION_HOLD,       // `symbol`, a device array, gets the bounds and elements of `value`
    ACTION_REALLOCATE, // `target` gets `extents` unless it has them, from `lower_bounds` or from 1
    ACTION_CAPACITY, // `value`, a host variable, gets the elements that `target` has room for, or 0
    // Does `then` for `target`, an allocatable vector, which gets `extents`. If `value`, its
    // capacity, is not 0, `then` comes first and finds them, and is done again with 0 if the target
    // must move.
    ACTION_REFILL,
    ACTION_COPY,       // `target` is assigned `value`, a temporary
    ACTION_REFUSE,     // stops the program with `message` if `value` holds
    ACTION_IF_OVERLAP, // does `then` if `target` overlaps one of `reads`, and else `otherwise`
    ACTION_IF,         // the same if `value` holds
    ACTION_MULTIPLY,   // `target` gets the product of `factors` from BLAS, or else `otherwise` is
                       // done
    ACTION_ATTEMPT,    // does `then`, for `statements`; and `otherwise` unless that sets `value`
    ACTION_STATEMENTS, // runs `statements` as they were written
    ACTION_AWAIT,      // waits as an assignment does, if `symbol`, a host variable, is pinned
} ActionKind;

// A designator that a statement reads. An elementwise read may be of its very target.
typedef struct Read {
    Expr *data;
    bool is_elementwise;
} Read;
typedef VEC(Read) ReadList;

typedef struct Action Action;
typedef VEC(Action *) ActionList;

struct Action {
    ActionKind kind;
    const StatementText *text; // that the spans of its expressions are in
    Location location;
    Nest *nest;
    Symbol *symbol;
    Expr *target, *value;
    ExprList extents, lower_bounds;
    const char *message; // of a fused launch, the lines after its first, as ",18,25"
    StmtList statements;
    Expr *mask;       // a device array: the elements of a held value that may be evaluated
    bool must_exist;  // the designator that is located, if the program is checked
    bool reallocates; // the target of a copy
    ReadList reads;
    Expr *factors[2];
    bool is_transposed[2];
    ActionList then, otherwise;
};

struct Region {
    Location location;
    ActionList actions;
    Expr *result;          // a variable of its own, if it takes the place of an expression
    bool precedes;         // its last statement, which then runs as it was written
    NestList nests;        // all that its actions launch
    VEC(RegionDatum) data; // from outside, each once
};
