// The flow graph of checked statements: what they read and write, in the order of execution.
//
// Each step does one thing, so `if (c) t = a(i)` is
//
//     read c -+- assume c - read i - read a(i) - write t -+- join
//             +- assume not c ----------------------------+
//
// A call of a device procedure becomes the steps of its summary, in the caller's names. Steps are
// numbered in the order of the source, so those of a statement are consecutive.
#pragma once

#include "frontend/effects/aliasing.h"
#include "frontend/effects/relations.h"
#include "frontend/effects/updates.h"

typedef enum StepKind {
    STEP_JOIN,
    STEP_ASSUME,  // one outcome of a test
    STEP_INQUIRY, // about whether `data` exists, or its bounds, which statements can change
    STEP_READ,
    STEP_WRITE, // of all of `data`
    STEP_MAY_WRITE,
    STEP_SIDE_EFFECT, // in device code: output, an atomic, a clock, or a body that is not known
    STEP_HOST_CALL,
    STEP_HOST_IO,
    STEP_UNKNOWN, // it may read any variable
} StepKind;

typedef struct Step Step;
typedef VEC(Step *) StepList;

// The steps from `begin` up to, but not including, `end`.
typedef struct StepRange {
    int begin, end;
} StepRange;

// What decides a branch: a condition, a CASE, or whether a loop runs at all.
typedef struct Test {
    Expr *condition; // without .not. and parentheses; NULL if it is not one expression
    StepRange reads;
    enum { TEST_OF_ARM, TEST_OF_LOOP, TEST_OF_OPERAND } kind;
    const StatementText *text; // of an arm's condition
    Relation relation;
    const Expr *index; // of a loop, if this is what its limits say of that
} Test;

struct Step {
    StepKind kind;
    int index;
    const Stmt *stmt;
    const Step *guard; // the innermost STEP_ASSUME around it
    StepList next, previous;

    // Reads and writes.
    Expr *expr;        // as it stands in the statement; NULL for what a callee names by itself
    Expr *data;        // with associate names resolved, and the part that a callee selects
    Combiner combiner; // if it is part of an update such as `s = s + x`
    bool is_by_callee;
    bool is_presumed;     // by a dummy with no INTENT, of a procedure whose body is not known
    bool may_be_atomic;   // a write by an intrinsic, or by a procedure whose body is not known
    const Expr *stored;   // the constant that a write stores; NULL unless that is always the same
    bool may_use_globals; // a side effect by a body that is not known, or through a pointer
    const Step *original; // of a callee's read that may follow the callee's own write

    const Test *test; // STEP_ASSUME
    bool holds;

    const Symbol *callee; // STEP_HOST_CALL; NULL if it is not known

    // For the users of the graph.
    bool is_checked; // a read that tests, as it runs, whether its iteration has assigned the data
    bool finds_own_value; // a read of an array, which its iteration has been proved to assign first
    bool is_stale;        // such a read, which an earlier loop kernel's value would not reach
    int visit;            // belongs to paths.c
};

// Where a statement is in the graph. Only those of device code have one.
typedef struct Extent {
    StepRange all, heading; // `heading` and those below are of a loop
    Step *body_start, *body_end, *after;
} Extent;

typedef struct Flow {
    StepList steps;
    StepList entries;
    Step *exit;
    Map extents; // Stmt to Extent
    int visits;  // belongs to paths.c
} Flow;

// What the analyses of one file share.
typedef struct Effects {
    Context *context;
    // The checked procedure that has an interface's body, or NULL.
    const Procedure *(*definition_of)(void *state, Procedure *procedure);
    void *state;
    Map flows;     // Unit to Flow
    Map summaries; // Procedure to Summary
    int depth;     // of summaries that are being made
} Effects;

Flow *flow_of_statement(Effects *effects, Stmt *stmt);

// Made once, so the unit's statements must not change while it is in use.
Flow *flow_of_unit(Effects *effects, const Unit *unit);

// With associate names replaced by their selectors, wherever the two must stay the same data.
Expr *flow_resolve(Arena *arena, Expr *designator);

// What a dummy can reach: an element that is passed to an array stands for the rest of its own.
Expr *flow_data_behind(const Symbol *dummy, Expr *actual);

// Whether it belongs to a device procedure or a loop kernel, rather than to the host or a module.
bool is_of_device_code(const Symbol *symbol);

static inline bool step_writes(const Step *step) {
    return step->kind == STEP_WRITE || step->kind == STEP_MAY_WRITE;
}

static inline bool step_accesses(const Step *step) {
    return step->kind == STEP_READ || step_writes(step);
}

// `step` is each in turn.
#define STEPS_EACH(step, flow, range)                                                              \
    for (Step **step##_at = (flow)->steps.items + (range).begin, *step;                            \
         step##_at < (flow)->steps.items + (range).end && (step = *step##_at); step##_at++)
