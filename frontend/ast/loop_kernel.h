// The kernel that the checker makes of a `!$cuf kernel do`.
//
// Its statements are the body of the innermost mapped loop, after the lines between the loops, with
// each use of the host's data replaced by a dummy. The dummies are, in order: the first value,
// count and step of each mapped loop; the runtime's scratch memory; the pass, if the kernel has
// more than one; and the captures, of which the staged ones come first.
#pragma once

#include "frontend/ast/symbol.h"

typedef struct MappedLoop {
    Name name;
    LoopControl control; // checked as host code
    const StatementText *text;
    StmtList prologue; // the lines between the loop around it and this one
    bool sets_index;   // the host reads the index after the loop
    Symbol *index;     // the kernel's own
    Symbol *first, *count, *step;
} MappedLoop;

typedef enum CapturePart { CAPTURE_WHOLE, CAPTURE_LOWER_BOUND, CAPTURE_UPPER_BOUND } CapturePart;

// A condition that must have this value for some data to matter.
typedef struct Proviso {
    Expr *condition;
    bool holds;
    const StatementText *text; // that its span is in, if the host evaluates it
} Proviso;
typedef VEC(Proviso) ProvisoList;

// What the host passes for one dummy.
typedef struct Capture {
    Symbol *dummy;
    Expr *source;
    const StatementText *text; // that the source's span is in
    CapturePart part;
    int dimension;       // of a bound, from 0
    bool is_always_used; // by every iteration, so it must exist if there is one
    ProvisoList provisos;
} Capture;

typedef enum Combiner {
    COMBINE_NONE,
    COMBINE_ADD,
    COMBINE_MULTIPLY,
    COMBINE_MAX,
    COMBINE_MIN,
    COMBINE_IAND,
    COMBINE_IOR,
    COMBINE_IEOR,
    COMBINE_AND,
    COMBINE_OR,
    COMBINE_EQV,
    COMBINE_NEQV,
} Combiner;

// Which thread has the value that a variable is to have after the loop.
typedef enum LastValue {
    LAST_VALUE_UNUSED,
    LAST_VALUE_OF_LAST_ITERATION,
    LAST_VALUE_OF_LAST_ASSIGNMENT, // it has at most LATEST_WORDS words of 8 bytes
} LastValue;
enum { LATEST_WORDS = 2 };

// A scalar from outside the loop, of which each thread has its own.
typedef struct LoopVariable {
    const char *name; // in quotes, for messages
    Location location;
    Symbol *own; // it starts with the host's value, or with a reduction's identity
    Expr *home;  // where the program finds it after the loop; NULL if it need not
    Combiner combiner;
    bool is_updated_by_test; // `if (x > s) s = x`, which keeps a NaN that it starts with
    LastValue last_value;
    bool is_changed;
    bool may_be_aliased; // by another of these. If it is, the loop runs in order, on `home` itself

    // The kernel notes whether an iteration has assigned it: by LoopKernel.assignments, and if it
    // is poisoned, by whether it has lost a value that no program would give it.
    bool is_tracked, is_poisoned;
    bool is_checked; // some reads are in Program.checked_reads
    bool is_stale;   // an earlier loop's last value of it was not brought back
    bool must_not_change;
} LoopVariable;
typedef VEC(LoopVariable *) LoopVariableList;

// A read that is sound only if its iteration has assigned the variable, which only a run can tell.
typedef struct CheckedRead {
    LoopVariable *variable; // NULL in a procedure that the loop calls, where it looks for poison
    ProvisoList provisos;   // operands of .and., .or. and MERGE
} CheckedRead;

typedef enum LoopOrder {
    LOOP_PARALLEL,
    LOOP_CHECKED,     // in parallel; a checked read that needed an earlier iteration is a fault
    LOOP_SPECULATIVE, // in parallel; after such a read, the whole loop runs again in order
    LOOP_IN_ORDER,    // in one thread
} LoopOrder;

enum { LOOP_AXES = 3 };

typedef struct LoopDraft LoopDraft;

struct LoopKernel {
    Procedure *procedure;
    LoopDraft *draft;      // the checker's own
    VEC(MappedLoop) loops; // the innermost, which goes with x, is first
    const Stmt *innermost; // what CYCLE names
    StmtList body;         // of that loop
    LoopOrder order;
    bool can_run_in_order; // so it has a copy of the loops for one thread
    Symbol *scratch;
    Symbol *pass; // a CufLoopPass; NULL if there is only the parallel one
    VEC(Capture) captures;
    // The staged captures, which the runtime copies to where the kernel can reach them.
    int host_results, changed_aliases, read_aliases;
    bool reduces_on_host;
    LoopVariableList variables;
    Map assignments;   // Stmt to the LoopVariableList of the tracked ones that it assigns
    int accumulators;  // one for each reduction, and for each word of a last assignment
    bool stores_last;  // an iteration ends with its only store, so aliases cannot matter to it
    bool takes_groups; // a GPU thread can take CUF_LOOP_GROUP iterations at a time
    ExprList streams;  // elements that are side by side in the iterations of a group
    Expr *grid[LOOP_AXES], *block[LOOP_AXES]; // NULL for `*`
    Expr *bytes, *stream;
};

static inline int loop_variable_accumulators(const LoopVariable *variable) {
    if (variable->last_value == LAST_VALUE_OF_LAST_ASSIGNMENT)
        return (int)(type_size(variable->own->type) + 7) / 8;
    return variable->combiner != COMBINE_NONE;
}
