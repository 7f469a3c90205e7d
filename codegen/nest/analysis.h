// What the builders of nests and the passes over them share. passes.c has their order.
#pragma once

#include "codegen/nest/loop_kernel.h"
#include "frontend/effects/invariance.h"
#include "frontend/effects/liveness.h"
#include "frontend/effects/paths.h"
#include "frontend/sema/parts.h"

// One file's regions on their way through the passes.
typedef struct Work {
    Checker checker; // in the file's scope
    Effects effects;
    Liveness liveness;
    VEC(Region *) regions;
} Work;

// One place where the body names data from outside it.
typedef struct Mention {
    Expr *expr; // a whole designator, or an inquiry that the host can answer
    Expr *part; // the start of it that the kernel is given; NULL after an error
    const StatementText *text;
    bool may_be_absent;    // it goes to an optional dummy
    bool needs_descriptor; // it goes to an allocatable or a pointer
} Mention;
typedef VEC(Mention) MentionList;

// A read that may need what an earlier iteration assigned.
typedef struct Carry {
    Step *read;
    Doubt doubt;
} Carry;
typedef VEC(Carry) CarryList;

// What the body does to one datum that is the same in all iterations.
typedef struct Datum {
    Expr *key;              // with associate names resolved
    StepList steps;         // its reads and writes in the nest
    LoopVariable *variable; // NULL if it is only read, or is used in place
    Combiner declared;      // by a clause
    CarryList carries;
    bool is_always_assigned; // each iteration assigns all that any does
    bool needs_first_value;  // a read may find the value from before the loop, and no other
} Datum;

// The mentions that share a dummy.
typedef struct Group {
    Datum datum;
    Expr *source;
    const StatementText *text;
    VEC(Mention *) mentions;
    ProvisoList provisos;
} Group;

struct Analysis {
    Checker checker; // in the scope of the nest's owner
    // From the builder.
    Stmt *statement;   // a STMT_KERNEL_LOOP that holds the loops
    const Unit *host;  // in whose flow graph it is; NULL if a builder wrote it
    VEC(Level) levels; // the statements of the loops that are shared out, the outermost first

    Flow *flow;
    const Extent *outermost, *innermost;
    Changes changes; // in the whole nest
    VEC(Group) groups;
    Map parts;              // each Mention.part to its Group
    VEC(Datum) device_data; // the scalars, elements and work arrays there that the body assigns
    bool is_light;          // an iteration loads too little to keep memory busy
    bool can_run_again;     // it reads nothing that it stores
};

// ---- Builders ----

// build/regions.c
Region *add_region(Work *work, const void *source, Location at); // a Stmt or an Expr
Nest *add_nest(Work *work, Region *region, Procedure *owner, Stmt *statement);

// build/directives.c
void build_directives(Work *work);

// build/assignments.c
void build_array_statements(Work *work);

// ---- Passes, and what they offer each other ----

// passes/mentions.c
void group_mentions(Nest *nest);
void find_provisos(Analysis *analysis, Group *group); // once its datum has its steps
bool group_may_be_absent(const Group *group);

// passes/data.c
void find_data(Work *work, Nest *nest);
void list_region_data(Work *work, Region *region);
DatumRole role_of(const Group *group);

// passes/variables.c
void find_variables(Nest *nest);
LoopVariable *add_loop_variable(Nest *nest, Datum *datum);
Combiner combiner_of_datum(const Datum *datum);
void set_combiner(LoopVariable *variable, const Datum *datum);

// Whether a thread's own copy could take its place in all that the loop does to it.
bool can_leave_device_memory(const Analysis *analysis, const Datum *datum);

// passes/carries.c
void find_carried_values(Work *work, Nest *nest);
void assume_carried_values(Work *work, Nest *nest);

// Makes the loop run in one thread, with a warning that gives the cause.
void run_in_order(Nest *nest, Location at, const char *cause, const char *advice);
void carry_in_order(Nest *nest, const Step *read);

// As the idioms `<<<1, 1>>>` and `do i = 1, 1` ask.
bool is_meant_for_one_thread(const Nest *nest);
bool is_known_write(const Analysis *analysis, const Step *step);
CarryList find_carries(Analysis *analysis, Datum *datum); // and sets the datum's flags

// passes/device_scalars.c
void examine_device_scalar(Nest *nest, Datum *datum);
void share_in_order(Nest *nest, const Datum *datum);

// passes/last_values.c
void find_last_values(Work *work, Nest *nest);
void keep_last_values(Work *work, Nest *nest); // of all that it assigns

// Has the kernel note whether each iteration assigns the datum. Returns false if it cannot.
bool track_assignments(Nest *nest, const Datum *datum);
bool can_be_poisoned(const Datum *datum);
bool has_plain_assignments(const Datum *datum); // so the last can be found without poison

// passes/accesses.c
void find_accesses(Work *work, Nest *nest);

int count_loops_in(const Access *access); // of Nest.loops, by its estimates

// Whether `later` is, by their estimates, what `access` names so many steps of the index on.
bool is_shifted(Arena *arena, const Access *access, const Access *later, int loop, int64_t steps);

// passes/interchange.c
void interchange_loops(Work *work, Nest *nest);

// passes/planes.c
void group_planes(Work *work, Nest *nest);

// passes/schedule.c
void map_to_grid(Work *work, Nest *nest);
void map_to_one_thread(Work *work, Nest *nest);
void group_iterations(Work *work, Nest *nest);
void alternate_sweeps(Work *work, Nest *nest);

// passes/vectors.c
void choose_vectors(Work *work, Nest *nest);
void hold_elements(Work *work, Nest *nest);
bool is_consecutive(const Analysis *analysis, const Access *access); // along the innermost loop
bool stores_conditionally(const Nest *nest); // an element that some iterations leave as it is

// tiles/products.c, tiles/transposes.c, tiles/columns.c. The first that suits a nest takes it.
void tile_products(Work *work, Nest *nest);
void tile_transposes(Work *work, Nest *nest);
void tile_columns(Work *work, Nest *nest);

// passes/outline.c
void outline_nest(Work *work, Nest *nest);

// verify.c: reports a broken invariant as an internal error.
void verify_region(Work *work, const Region *region, const char *after_pass);

// dump.c
void dump_region(Context *context, const Region *region, Buffer *out);

static inline StepRange iteration_steps(const Analysis *analysis) {
    return (StepRange){analysis->innermost->body_start->index,
                       analysis->innermost->body_end->index};
}

// Whether every iteration takes the step, unless it jumps past.
static inline bool is_unconditional(const Analysis *analysis, const Step *step) {
    return !step->guard || step->guard->index < analysis->innermost->body_start->index;
}
