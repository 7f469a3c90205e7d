// What the parts that turn `!$cuf kernel do` into a kernel share.
#pragma once

#include "frontend/ast/loop_kernel.h"
#include "frontend/sema/parts.h"

typedef enum Access { ACCESS_READ, ACCESS_MAY_WRITE, ACCESS_WRITE } Access;

// One place where the body names data from outside it.
typedef struct Mention {
    Expr *expr; // a whole designator, or an inquiry that the host can answer
    Expr *part; // the start of it that the kernel is given; NULL after an error
    const StatementText *text;
    Access access;
    bool may_follow_write; // it is under a condition in an inner loop
} Mention;
typedef VEC(Mention) MentionList;

// loop_prologues.c. The loop inside `loop`, if it can be shared out with `depth` - 1 more inside
// it. `prologue` gets the lines before it, which each of its iterations must then run.
Stmt *find_inner_loop(Checker *checker, const Stmt *loop, int depth, StmtList *prologue);
bool is_counted_loop(const Stmt *stmt);

// loop_mentions.c: in the order of execution.
MentionList find_mentions(Checker *checker, const LoopKernel *kernel);

// loop_reductions.c
Combiner combiner_of_clause(Checker *checker, const Clause *clause, const Expr *variable);
Combiner find_combiner(const LoopKernel *kernel, const Expr *variable, int mentions);

// loop_captures.c
Symbol *add_loop_dummy(Checker *checker, const char *name, Type type, AttributeSet attributes);
void capture_host_data(Checker *checker, LoopKernel *kernel, ClauseList clauses);

// loop_streams.c: once the body names only its own data.
void plan_groups(Checker *checker, LoopKernel *kernel);
