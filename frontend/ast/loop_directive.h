// A checked `!$cuf kernel do`. Its loops are checked where they stand, with the host's names;
// codegen/nest makes a region of them.
#pragma once

#include "frontend/ast/symbol.h"

enum { LOOP_AXES = 3 };

// What the chevrons ask for. NULL is `*`, or the default.
typedef struct LaunchRequest {
    Expr *grid[LOOP_AXES], *block[LOOP_AXES];
    Expr *bytes, *stream;
    const StatementText *text; // that their spans are in
} LaunchRequest;

// A loop that the directive asks to share out. Its limits are checked as host code.
typedef struct Level {
    Stmt *loop;
    LoopControlList written; // as syntax
    StmtList lines;          // before the loop, in the body of the one around it
    SymbolList locals;       // of its LOCAL clauses
} Level;

struct LoopDirective {
    Procedure *owner; // of the variables that the loops declare; see new_nest_owner
    LaunchRequest launch;
    int depth; // that it asks for
    VEC(Level) levels;
    ClauseList reductions;
    bool has_errors;
};
