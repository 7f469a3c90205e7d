// What the parts of the flow graph's builder share.
#pragma once

#include "frontend/effects/flow/flow.h"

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
    const StatementText *text; // of the statement, or of its arm
    const Scope *scope;
    Map updates; // the designators of the current update, to its `Combiner *`
    Map leaves;  // Stmt to two StepLists: those that EXIT it and those that CYCLE it
    VEC(PendingJump) labels, jumps;
    StepList returns;
    bool in_device_code, in_loop_kernel, in_call;
} FlowBuilder;

static inline bool flow_is_on_host(const FlowBuilder *builder) {
    return !builder->in_device_code && !builder->in_loop_kernel;
}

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

// accesses.c. Each ignores NULL.
void flow_read(FlowBuilder *builder, Expr *expr);
void flow_read_at(Expr **expr, void *builder); // the same, as an ExprVisitor
Step *flow_write(FlowBuilder *builder, Expr *designator, StepKind kind);
void flow_locate(FlowBuilder *builder, Expr *designator);    // reads only its subscripts
void flow_read_and_change(FlowBuilder *builder, Expr *expr); // it may, if that is a variable

void flow_add_implied_do(FlowBuilder *builder, Expr *loop, void add_item(FlowBuilder *, Expr *));

// host.c: what only host code does.
void flow_read_type(FlowBuilder *builder, const TypeSpec *type); // which may be NULL
void flow_add_finalization(FlowBuilder *builder, Type type);
void flow_add_host_io(FlowBuilder *builder, const Stmt *stmt);
void flow_add_allocation(FlowBuilder *builder, const Stmt *stmt);

// If an OpenMP directive is at `index`, moves that to its last line. Returns the index of the last
// statement of the construct that it opens, or -1.
int flow_add_directive(FlowBuilder *builder, StmtList statements, int *index);
