// Fusion: one nest in place of those of neighbouring statements.
//
//     do i = 0, n;  f(i) = u(i)**2               do i = 1, n
//     c = dt/dx                           ->       x1 = u(i)**2;  x2 = u(i - 1)**2
//     do i = 1, n;  v(i) = c*(f(i) - f(i-1))       v(i) = c*((x1) - (x2))
//
// A *member* is a loop kernel, an array assignment or a reduction intrinsic, as a box of iterations
// and references with affine subscripts. A *plan* lays several members over one set of loops, and
// says what must hold at the launch. The nest that is written from it goes through the passes as a
// builder's does. It is launched where its last statement stands, and if a test fails the host runs
// the statements as they were written.
//
// An Affine here has one loop in a term, or else scales: the *unknowns*, which the host evaluates.
#pragma once

#include "codegen/nest/build/builder.h"
#include "codegen/nest/fusion/pass.h"
#include "codegen/nest/passes/affine.h"

enum { MOST_MEMBERS = 8 };

typedef struct Interval {
    Affine low, high;
} Interval;

// ---- Members ----

typedef struct ArrayReference {
    const Stmt *stmt;
    Expr *expr;      // in that; NULL for what a callee names by itself
    Expr *selection; // the part of it that subscripts `array`, in a loop kernel
    Expr *data;      // with associate names resolved
    Expr *array;     // the variable or component that `data` is in, which may be a scalar
    int rank;
    Affine *subscripts;                    // in the member's own loops
    Interval *reach;                       // of each subscript
    bool *starts_at_bound, *ends_at_bound; // each, whatever the array's bounds turn out to be
    bool reads, writes;
    bool is_element; // of each iteration, as a value or as an assignment's target

    // Of a store. Every iteration makes it, to an element of its own. The member reads the array
    // only afterwards, and only where it has stored so. Thus a register can stand for the element.
    bool is_replaceable;
    bool fills_reach; // it stores every element there, even when the statement runs unfused
} ArrayReference;

// An estimate of one iteration.
typedef struct Cost {
    int nodes;
    int operations;   // counting an addition as 1
    bool calls_maths; // a function of the maths library
} Cost;

typedef struct Member {
    Stmt *stmt;
    const Nest *nest; // of a loop kernel
    Expr *reduction;  // or the call of an intrinsic; with neither it is an assignment or a WHERE
    int depth;
    Interval box[MAX_RANK]; // an array statement's loops count from 0
    VEC(ArrayReference) references;
    VEC(Affine) mismatches; // of an array statement's extents; each is 0 if they conform
    Cost cost;
    ExprList host_reads, totals;
    ExprList side_effects; // host data that it may change besides: indices, and descriptors
    bool reduces;
    bool waits;       // for a result in host memory
    bool is_transfer; // a copy or a fill, which needs no kernel of its own
    bool is_flat;     // it uses whole contiguous arrays
} Member;
typedef VEC(Member *) MemberList;

// One statement in a run of those that fusion understands.
typedef struct Item {
    Stmt *stmt;
    MemberList members;
    bool is_for_host; // it computes with host scalars, after its members if it has any
    bool synchronizes;
    ExprList reads, writes; // of the host's part
    const char *obstacle;   // of device work that cannot be a member; "it ..."
} Item;

typedef struct Fuser {
    Work *work;
    Builder builder; // in the scope at hand; it only makes nodes
    Map texts;       // each unknown to the StatementText that it is in
    Map work_arrays; // Symbol to its WorkArray
} Fuser;

// unknowns.c
bool is_plain_type(Type type);
bool is_host_arithmetic(const Expr *expr); // it can be evaluated early, late or twice

void add_variables_in(Arena *arena, Expr *expr, ExprList *designators); // `expr` may be NULL

// Of an integer in `stmt` that the host evaluates. A part that is not a sum or a product is an
// unknown, if it is host arithmetic.
Affine host_form(Fuser *fuser, const Stmt *stmt, Expr *expr);
Affine limit_form(Fuser *fuser, const Stmt *stmt, Expr *expr); // or a managed scalar
Affine lower_bound_form(Fuser *fuser, const Stmt *stmt, Expr *array, int dimension);
Affine extent_form(Fuser *fuser, const Stmt *stmt, Expr *array, int dimension);
bool is_bound(const Expr *unknown); // a lower bound or an extent
bool has_bound(Affine form);

// A guess, to tell which conditions are likely to hold. Each unknown but a lower bound is an
// extent.
enum { TYPICAL_EXTENT = 100 };
int64_t typical_value(Affine form);

// The host variable that has an unknown's value, as an integer(8).
Expr *evaluate_unknown(Builder *b, const Fuser *fuser, Expr *unknown);

// costs.c. Each returns what keeps the code from being fused, or NULL.
const char *add_cost_of_nest(Work *work, const Nest *nest, Cost *cost);
const char *add_cost_of_expr(Work *work, Expr *expr, Cost *cost);

// loops.c
const char *read_loop_kernel(Fuser *fuser, Member *member); // returns an obstacle, or NULL
bool is_allocatable_array(const Expr *part);
bool is_in_device_structure(const Expr *array);
bool may_be_given_twice(const Expr *array);

// statements.c
ArrayReference new_reference(Arena *arena, const Stmt *stmt, Expr *expr, Expr *array);
bool read_item(Fuser *fuser, Stmt *stmt, Item *item); // false if no fusion can reach across it

// ---- Plans ----

// From one iteration of the fused loops to another.
typedef struct Distance {
    int64_t trips[MAX_RANK];
} Distance;

typedef struct Part Part;
typedef struct ArrayUse ArrayUse;

// A reference in the fused loops.
struct ArrayUse {
    const ArrayReference *reference;
    Part *part;
    Affine *subscripts;

    // Of a read. The only store that it can find, which is made `distance` away.
    ArrayUse *supplier;
    Distance distance;
    bool is_covered; // it never finds an element that the supplier leaves out

    // Of a replaceable store, or a later use of its element in its member: the first such store.
    ArrayUse *element;
    bool is_forwarded, is_dropped; // of that first one
};

// A member in the fused loops.
struct Part {
    const Member *member;
    Affine shift[MAX_RANK]; // its own index less the fused one
    Interval box[MAX_RANK];
    VEC(ArrayUse) uses;
    VEC(Distance) instances; // its iterations that a fused one runs. Only that at 0 stores
    bool has_effect;         // so there is one at 0
    int lane;
    int family; // the first of the parts that meet each other in an iteration
};

typedef struct Substitution {
    Expr *unknown;
    Affine value;
} Substitution;

typedef struct Plan {
    Fuser *fuser;
    Arena *arena;
    VEC(Part) parts;
    int depth;
    int lanes;            // families that run side by side, in an outer loop of their own; or 1
    bool has_parts_apart; // two use different elements of an array that one assigns

    // What the host tests. The forms in the parts rely on it.
    VEC(Affine) zeros, naturals; // these are not negative
    VEC(Substitution) substitutions;
    bool reduces;
    bool is_small;    // it saves only launches, so it is for few iterations
    bool tests_sizes; // so that the boxes are not too unlike
    bool has_one_box; // for all the parts that have an effect

    bool is_guess; // it may well fail the tests
    double benefit;
    const char *obstacle;
} Plan;

// alignment.c
void align_parts(Plan *plan); // gives them shifts, boxes and uses
Affine simplified(const Plan *plan, Affine form);
bool is_within_halo(Affine gap); // a small constant

// How two uses of one array are related.
typedef struct Relationship {
    bool has_distance;        // they can meet only if the first is made `distance` from the second
    bool is_same_element;     // and then they do
    bool may_be_same_element; // but for subscripts that are not known
    Distance distance;
} Relationship;
Relationship relationship_of(const Plan *plan, const ArrayUse *first, const ArrayUse *second);

// dependences.c
void order_parts(Plan *plan); // gives them instances and families, or finds an obstacle
void require_natural(Plan *plan, Affine form);
bool is_at_most(Arena *arena, Affine a, Affine b); // provably
bool is_in_register(const ArrayUse *read, Distance instance);

static inline Distance distance_sum(Distance a, Distance b) {
    for (int loop = 0; loop < MAX_RANK; loop++)
        a.trips[loop] += b.trips[loop];
    return a;
}

static inline bool distance_same(Distance a, Distance b) {
    for (int loop = 0; loop < MAX_RANK; loop++)
        if (a.trips[loop] != b.trips[loop])
            return false;
    return true;
}

static inline bool distance_is_zero(Distance distance) {
    return distance_same(distance, (Distance){0});
}

// Whether it is such a store, or reads what one computes.
static inline bool is_of_dropped_store(const ArrayUse *use) {
    const ArrayUse *store = use->supplier ?: use->element;
    return store && store->is_dropped;
}

static inline bool share_array(const ArrayUse *a, const ArrayUse *b) {
    return expr_same(a->reference->array, b->reference->array);
}

// plans.c
Plan *make_plan(Fuser *fuser, Arena *arena, MemberList members);

enum {
    // The fused loops have at most so many times the iterations of each part, unless they have few.
    MOST_WASTE = 2,
    MOST_WASTE_IN_LANES = 4,
    FEW_ITERATIONS = 1 << 12,
    MOST_SMALL_ITERATIONS = 1 << 19, // with more, a launch costs next to nothing
};

// work_arrays.c
bool may_be_dead(Fuser *fuser, const Expr *array);
bool has_fixed_reach(const Plan *plan, const ArrayReference *store); // of one that may be
void note_supplied_reads(Fuser *fuser, const Plan *plan);
bool revive_work_arrays(Fuser *fuser); // those with other reads; returns whether there were any

// ---- Writing the region ----

typedef struct Invariant {
    Affine form;
    Expr *value;
} Invariant;

typedef struct Writer {
    Builder *b;
    const Plan *plan;
    Expr *index[MAX_RANK], *lane;
    bool is_flat;       // one loop takes the elements of whole arrays in order
    bool tests_indices; // the body does, to keep an instance within its box or its lane
    VEC(Invariant) invariants;
    ExprList results; // of the reduction intrinsics, as the host finds them after the launch
} Writer;

// bodies.c
Expr *write_form(Writer *writer, Affine form);

// And its launch, under the condition. The builder is left just after that.
Nest *write_nest(Writer *writer, LoopControlList loops, Expr *condition);

// The statements from `first` to `last` of a run, and which of the host's come after the launch.
typedef struct Window {
    Item *first, *last;
    MemberList members;
    StmtList deferred;
    SymbolList awaited;   // host variables that a transfer may have until the first member
    bool may_wait_longer; // or too late, if the runtime finds that assignments wait
} Window;

// regions.c. Returns NULL if the statements stay as they are after all.
const Region *write_region(Fuser *fuser, const Window *window, const Plan *plan);

// report.c
void report_fused(const Plan *plan, const Region *region);
void report_unfused(Context *context, const Stmt *stmt, const Stmt *neighbour,
                    const char *obstacle);
