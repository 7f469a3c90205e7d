// Whether the iterations of a DO loop in device code are independent: so different threads can run
// them in any order, each with its own copy of the private data as it was before the loop.
//
// What the private data holds after the loop is for the caller to consider.
#pragma once

#include "frontend/effects/flow/flow.h"

typedef struct LoopQuestion {
    Effects *effects;
    Flow *flow;
    const Stmt *loop; // a STMT_DO in it
    ExprList reduced; // variables that the caller takes care of
    bool may_assume;  // see Dependence.must_run
} LoopQuestion;

typedef enum Obstacle {
    OBSTACLE_NONE,
    OBSTACLE_JUMP, // out of an iteration; also a loop with no count
    OBSTACLE_SIDE_EFFECT,
    OBSTACLE_CARRIED, // an iteration may read the private `data` that an earlier one assigned
    OBSTACLE_SHARED,  // an iteration may use an element of `data` that another assigns
    OBSTACLE_OVERLAP, // `data`, which is assigned, may be another name for `other`
} Obstacle;

// Private data from outside the loop that it assigns.
typedef struct PrivateDatum {
    const Expr *data;
    bool reads_only_own; // an iteration reads nothing of it that it has not assigned
} PrivateDatum;

typedef VEC(const LoopControl *) ControlList;

typedef struct Dependence {
    Obstacle obstacle;
    const Expr *data, *other;
    VEC(PrivateDatum) privates;
    // The proof needs each of these inner loops to have at least one trip. Their limits are the
    // same in all iterations, and can safely be evaluated before the loop.
    ControlList must_run;
} Dependence;

Dependence dependence_of(const LoopQuestion *question);

// For a message about the loop: "'s' carries a value from one iteration to the next".
const char *dependence_text(Arena *arena, const Dependence *dependence);

// Whether each thread has its own: a local or a value in device code, or the host's data in a nest.
bool is_private_data(const Expr *data);

// Whether the two may have a byte in common, if C_F_POINTER has made one a view of the other too.
bool may_share_memory(const Expr *a, const Expr *b);

// Whether an integer expression can be evaluated where the program would not: it has only
// constants, scalars that must exist, and operations that cannot fail.
bool is_safe_to_evaluate(Expr *expr);

// Whether a line before an inner loop is an assignment that each of its iterations could repeat.
// `end` is the last step of the body that both are in.
bool can_repeat_line(Arena *arena, const Flow *flow, const Stmt *line, int end);

// The steps of a loop's body, with those at its two ends.
static inline StepRange steps_of_body(const Extent *loop) {
    return (StepRange){loop->body_start->index, loop->body_end->index + 1};
}
