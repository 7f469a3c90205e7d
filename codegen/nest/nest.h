// A nest: loops whose iterations may run at once, what they do to data, and how they are to run.
//
// Its leaves are checked statements and expressions that use the host's names. A builder makes it,
// the passes of passes.c fill it in, and none of them changes those leaves. Outlining copies them.
#pragma once

#include "frontend/ast/loop_directive.h"
#include "frontend/effects/updates.h"

// ---- Loops ----

typedef enum Independence {
    ITERATIONS_SERIAL,
    ITERATIONS_ASSERTED_PARALLEL, // by a directive
    ITERATIONS_PROVED_PARALLEL,
} Independence;

typedef struct NestLoop {
    Name name;
    LoopControl control; // if the loop is shared out, the host evaluates its limits
    const StatementText *text;
    Independence independence;
    StmtList prologue; // the lines between the loop around it and this one
    bool sets_index;   // the host reads the index after the loop
    bool was_serial;   // in the program, so a launch whose arrays overlap must keep its order
    int written_at;    // its place in Nest.loops, before they were interchanged
} NestLoop;
typedef VEC(NestLoop) NestLoopList;

// ---- Accesses ----

enum { NO_LOOP = -1 };

// factor * scales * index. The scales are the same in all iterations.
typedef struct Term {
    int64_t factor;
    ExprList scales;
    int loop; // in Nest.loops, and then on through Nest.inner_loops; or NO_LOOP
} Term;

// A subscript as a sum of terms, of which no two differ in their factors alone.
typedef struct Affine {
    bool is_known;
    VEC(Term) terms;
    unsigned loops; // in an estimate: a bit for each of Nest.loops that it varies with
} Affine;

// An element or a section of an array from outside the nest.
typedef struct Access {
    Expr *element; // an EXPR_SUBSCRIPT
    Affine *subscripts;
    bool reads, writes;
    // The subscripts with the latest assignment to each scalar put in its place, as in `ip = i +
    // 1`. Branches are ignored, so these may guide a choice but prove nothing.
    Affine *estimates;
} Access;

// ---- Variables ----

// A condition that must have this value for some data to matter.
typedef struct Proviso {
    Expr *condition;
    bool holds;
    const StatementText *text; // that its span is in, if the host evaluates it
} Proviso;
typedef VEC(Proviso) ProvisoList;

// Which thread has the value that a variable is to have after the loop.
typedef enum LastValue {
    LAST_VALUE_UNUSED,
    LAST_VALUE_OF_LAST_ITERATION,
    LAST_VALUE_OF_LAST_ASSIGNMENT, // it has at most LATEST_WORDS words of 8 bytes
} LastValue;
enum { LATEST_WORDS = 2 };

// A scalar or an array from outside the loop, of which each thread has its own.
typedef struct LoopVariable {
    const char *name; // in quotes, for messages
    Location location;
    Combiner combiner;
    bool is_updated_by_test; // `if (x > s) s = x`, which keeps a NaN that it starts with
    LastValue last_value;
    bool is_changed;
    bool may_be_aliased; // by another of these. If it is, the loop runs in order, on `home` itself

    // The kernel notes whether an iteration has assigned it: by Nest.assignments, and if it
    // is poisoned, by whether it has lost a value that no program would give it.
    bool is_tracked, is_poisoned;
    bool is_checked; // some reads are in Nest.checked_reads
    bool is_stale;   // an earlier loop's last value of it was not brought back
    bool must_not_change;

    // Of an array: whether an iteration may read, or leave, elements from before the loop.
    bool reads_first_value, is_assigned_in_part;

    // Only in a LoopKernel's copy.
    Symbol *own;         // it starts with the host's value, or with a reduction's identity
    Symbol *first_value; // of a reduction, if the kernel does not read that from `home`
    Expr *home;          // where the program finds it after the loop; NULL if it need not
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

// ---- Schedules ----

enum { ANY_AXIS = -1 };

typedef enum ScheduleTarget { ON_GPU, ON_CPU, SCHEDULE_TARGETS } ScheduleTarget;

// How one target shares out a nest's iterations. The emitter obeys it, and the kernel's record
// carries it to the runtime, which fits the launch to the limits.
typedef struct Schedule {
    // Of the grid. Loop i goes on axis i, and the last axis takes all the rest as one loop. With
    // none, one thread runs the loops as they were written.
    int axes;
    // The iterations of one loop that a thread takes at a time: on a GPU if the nest has at least
    // `least_grouped` in all, and on the CPU as a run that may go on into the next row.
    int group;
    // Of that loop, or ANY_AXIS if each launch chooses by its extents. A fixed y or z makes a group
    // consecutive planes, whose common loads are made once.
    int group_axis;
    bool keeps_to_plane; // ANY_AXIS is then x or y, so that a group shares a plane's divisions
    int least_grouped;
    // Unless the directive gives a block. The second is for a nest of `least_grouped` or more.
    int block_threads, grouped_block_threads;
    int block_width; // in a nest that can fill a block of that width
    bool alternates; // a large launch takes its blocks in the opposite order to the one before
    // The elements that a group reads or writes as one vector. That assumes unit strides and
    // aligned addresses; the kernel tests both, and spreads the group out if they do not hold.
    ExprList vectors;
    // The elements that a group holds in registers: it loads the first before any of its iterations
    // starts, and stores the second after they all end. So branches in the body do not part them.
    ExprList early_loads, late_stores;
    ExprList held; // every access to one of those
} Schedule;

// ---- Scans ----

// A nest that uses %take_tile and %count_before has a block of threads for each tile, and all that
// work call each once. Its *states* are a row of words that counts the tiles taken, and a row for
// each tile. With several tiles, the first word of each row must start as 0. A tile's ends as the
// count up to that tile's end, shifted left by SCAN_FLAG_BITS.
enum {
    SCAN_THREAD_BITS = 8,
    SCAN_RESIDENT_BLOCKS = 4, // of a multiprocessor, so that some load while others wait
    SCAN_SHARED_BYTES = 80,
    SCAN_ROW_WORDS = 16, // a cache line; sharing one among tiles makes PACK a quarter slower
    SCAN_FLAG_BITS = 2,
};

// ---- The nest ----

typedef struct Region Region;
typedef struct Analysis Analysis;
typedef struct Tiling Tiling;

struct Nest {
    Region *region;
    Procedure *owner; // of its own variables; it has the kernel's name and place
    bool has_errors;

    // From the builder.
    NestLoopList loops;    // those that are shared out, the innermost first
    const Stmt *innermost; // what CYCLE names
    StmtList body;         // of that loop
    StmtList iteration;    // the prologues, and then the body
    ClauseList reductions; // that a directive declares
    // Its reductions assign their variables, whatever those held, and even with no iteration. With
    // a pair it has just two: the high and then the low word of one integer maximum.
    bool sets_totals, has_pair;
    bool scans; // see SCAN_THREAD_BITS
    LaunchRequest launch;
    bool is_assignment; // to the program, it is complete when its statement ends
    bool is_small;      // the host launches it only with too few iterations for groups
    uint32_t declines;  // the CUF_LOOP_DECLINES flags, if the host can run its statements unfused

    // From the passes.
    Analysis *analysis; // their own
    NestLoopList inner_loops;
    VEC(Access) accesses;
    bool is_free_of_side_effects; // such as output, or a call whose body is not known
    bool is_interchanged;
    LoopVariableList variables;
    Map assignments;   // Stmt to the LoopVariableList of the tracked ones that it assigns
    Map checked_reads; // Expr to CheckedRead
    LoopOrder order;
    bool can_run_in_order; // so its kernel has a copy of the loops for one thread
    bool stores_last;      // an iteration ends with its only store, so aliases cannot matter to it
    Schedule schedules[SCHEDULE_TARGETS];
    Tiling *tiling;              // NULL if it has none; see tiles/tiling.h
    const char *tiling_obstacle; // if one would have paid
    LoopKernel *kernel, *tiled_kernel;
};
typedef VEC(Nest *) NestList;
