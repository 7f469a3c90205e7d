// What the two halves of the flow graph's builder share.
#pragma once

#include "frontend/effects/flow.h"

// A jump, or an outcome of a test, whose target is not built yet.
typedef struct PendingJump {
    Step *from;
    int label;
} PendingJump;

typedef struct FlowBuilder {
    Effects *effects;
    Arena *arena;
    Flow *flow;
    Step *last; // NULL where control cannot reach
    const Step *guard;
    const Stmt *stmt;
    Map updates; // the designators of the current update, to its `Combiner *`
    Map leaves;  // Stmt to two StepLists: those that EXIT it and those that CYCLE it
    VEC(PendingJump) labels, jumps;
    StepList returns;
    bool in_device_code, in_loop_kernel, in_call;
} FlowBuilder;

// flow.c
Step *flow_add(FlowBuilder *builder, StepKind kind);
void flow_add_jump(FlowBuilder *builder, int label); // that may be taken; 0 for any label

// What is added between these two happens only if the test has that outcome.
typedef struct Branch {
    Step *from;
    const Step *guard;
    const Test *test;
    bool holds;
} Branch;

Branch flow_open_branch(FlowBuilder *builder, Test test, bool holds);
void flow_close_branch(FlowBuilder *builder, Branch branch);

// flow_accesses.c. Each ignores NULL.
void flow_read(FlowBuilder *builder, Expr *expr);
Step *flow_write(FlowBuilder *builder, Expr *designator, StepKind kind);
void flow_locate(FlowBuilder *builder, Expr *designator); // reads only its subscripts
