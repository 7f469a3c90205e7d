// What the builders of array statements share.
//
// An array expression is first *prepared*: the region gains the host's part of the work, such as
// evaluating scalars and bounds, and what is left is an Array. That gives the expression of any one
// element, as often as it is asked, and nests are written from those:
//
//     c(2:n) = a(:n-1) + f(x)*b        let n1 = max(n - 1, 0); let v2 = f(x); ...
//                                      do i3 = 0, n1 - 1
//                                        c(i3 + 2) = a(i3 + 1) + v2*b(i3)
//
// Indices count from 0, and are integer(8), as extents are.
#pragma once

#include "codegen/nest/analysis.h"
#include "frontend/sema/rules/host_data.h"
#include "frontend/sema/rules/offload.h"

// An array, and the copy of it that a FORALL reads in its place.
typedef struct Snapshot {
    const Expr *array;
    Expr *copy;
} Snapshot;

typedef struct Builder {
    Work *work;
    Checker checker; // in the statement's scope
    Arena *arena;
    Region *region;
    Stmt *stmt;                // that the region is for, or is in
    const StatementText *text; // of the expressions at hand
    Span span;                 // that messages and generated nodes point to
    ActionList *actions;       // that new ones join
    int names;                 // generated so far
    ActionList known;          // the actions so far whose symbols later ones can use
    Expr *mismatch;            // holds if the arrays since the last launch differ in shape
    StringList compared;       // the names of those that it compares
    ExprList targets;          // that the next nest stores
    ReadList reads;            // the arrays that the expressions prepared so far read in place
    bool is_elementwise;       // the array being prepared is read in step with the whole
    bool is_masked;            // its elemental operations must be done only where a mask holds
    Map host_masks;            // each such operation that only the host can do, to the stored mask
    bool may_lack_extents; // an empty array from the host, whose extents libgfortran makes all 0
    bool callee_reads_target;
    Map indices; // each index of a FORALL, and the symbol that stands for it, to the latter
    VEC(Snapshot) snapshots;
    SymbolList locals;   // of the next nest
    Expr *stream;        // of the next nest; NULL for the default
    const char *purpose; // that its kernel is named for; NULL for "array"
    Procedure *owner;    // of the next nest, if it has one already
    int errors;          // before the region's own
} Builder;

// The arrays of a wrong statement need not fit together, so their elements must not be asked for.
static inline bool has_failed(const Builder *b) {
    return b->checker.context->error_count > b->errors;
}

// ---- trees.c: generated nodes. Integer arithmetic is folded where it can be ----

Expr *make_integer(Builder *b, int64_t value);
Expr *make_real(Builder *b, double value); // of kind 8
Expr *make_logical(Builder *b, bool value);
Expr *make_zero(Builder *b, Type type);                                 // or .false., or blanks
Expr *make_operation(Builder *b, Expr *left, Operator op, Expr *right); // unary with no `right`
Expr *make_conversion(Builder *b, Expr *expr, Type type);
Expr *make_index(Builder *b, Expr *integer); // as an integer(8)
Expr *make_merge(Builder *b, Expr *if_true, Expr *if_false, Expr *condition);
Expr *make_choice(Builder *b, Expr *if_true, Expr *if_false, Expr *condition); // evaluates only one
Expr *make_intrinsic(Builder *b, const char *name, Expr *first, Expr *second, Expr *third);
Expr *make_inquiry(Builder *b, const char *name, Expr *array, int dimension); // from 0; of kind 8
Expr *make_vector(Builder *b, ExprList items);
Expr *make_element(Builder *b, Expr *array, Expr *const *subscripts); // may hold ranges
Expr *make_variable(Builder *b, const char *prefix, Type type, int rank, Memory memory);

Stmt *make_assignment(Builder *b, Expr *target, Expr *value);
Stmt *make_if(Builder *b, Expr *condition, StmtList body); // more arms can be added
Stmt *make_either(Builder *b, Expr *condition, StmtList then, StmtList otherwise);
Stmt *make_do(Builder *b, LoopControl control, StmtList body);
StmtList list_of(Builder *b, Stmt *stmt);

static inline Expr *make_sum(Builder *b, Expr *left, Expr *right) {
    return make_operation(b, left, OP_ADD, right);
}

static inline Expr *make_product(Builder *b, Expr *left, Expr *right) {
    return make_operation(b, left, OP_MULTIPLY, right);
}

static inline Expr *make_offset(Builder *b, Expr *expr, int64_t offset) {
    return make_sum(b, expr, make_integer(b, offset));
}

static inline Expr *make_max(Builder *b, Expr *expr, int64_t least) {
    return make_intrinsic(b, "max", expr, make_integer(b, least), NULL);
}

static inline void add_assignment(Builder *b, StmtList *body, Expr *target, Expr *value) {
    VEC_PUSH(b->arena, body, make_assignment(b, target, value));
}

// A scalar of each thread of the next nest. The second also gives it a value.
Expr *make_local(Builder *b, Type type);
Expr *define(Builder *b, StmtList *body, Expr *value);
Expr *make_local_vector(Builder *b, Type type, int extent);

// ---- actions.c: what the region does ----

Action *add_action(Builder *b, Action action);

// Between these, new actions join the list, and what they define is known only there.
typedef struct Branch {
    ActionList *actions, known;
} Branch;
Branch enter_branch(Builder *b, ActionList *actions);
void leave_branch(Builder *b, Branch branch);

// A variable that has the value which the host finds now, or else a constant. The value is a
// scalar, or an array of constant size. A generated one that depends on a FORALL's index is left as
// it is.
Expr *let(Builder *b, Expr *value);
Expr *let_if_present(Builder *b, Expr *dummy, Expr *otherwise);     // an optional scalar
Expr *new_host_variable(Builder *b, const char *prefix, Type type); // that a nest can assign

Expr *hold(Builder *b, Expr *value); // a device array with the value that the host finds now
Expr *allocate_temporary(Builder *b, Type type, int rank, Expr *const *extents);

// Before the next launch. The extents are of the two arrays, which may be NULL.
void require_equal(Builder *b, Expr *extent, Expr *other, const Expr *array, const Expr *another);
void refuse_if(Builder *b, Expr *condition, const char *message);
void check_shapes(Builder *b); // now

// A loop over each extent, the first innermost, whose variables are put in `index`.
LoopControlList loops_over(Builder *b, int count, Expr *const *extents, Expr **index);

// The iterations must be independent. With no loops, the body runs once.
Nest *launch(Builder *b, LoopControlList loops, StmtList body);

// ---- scalars.c ----

bool depends_on_index(const Builder *b, const Expr *expr); // of a FORALL

// The expression as a kernel can evaluate it: what the host must compute, it now has.
Expr *localize(Builder *b, Expr *expr);

// The same for a designator, whose own data stays where it is unless the device cannot reach it.
Expr *locate(Builder *b, Expr *designator);

// An integer(8) that the host knows, unless it depends on a FORALL's index.
Expr *host_integer(Builder *b, Expr *expr);

bool callee_may_read(Builder *b, const Expr *call, const Expr *target); // other than as an argument

// Whether it reads anything that storing `target` may change.
bool reads_target(Builder *b, Expr *expr, const Expr *target);

// ---- arrays.c ----

typedef struct Array Array;
typedef Expr *ElementMaker(Builder *b, const Array *array, Expr *const *index);

// A flat array takes one index, which is the position in array element order.
struct Array {
    Expr *expr;
    int rank;
    bool is_flat;
    Expr *extents[MAX_RANK];
    ElementMaker *element;
    // In place of that, if it has nests of its own. Only prepare_to_store gives such an array.
    void (*store)(Builder *b, const Array *array, const Array *target);
    // With that, if the extent of a vector is a variable that has no value yet. This finds it, and
    // gives the array without these two. So does `store`, when `must_measure` holds on the host; it
    // stores only what fits in the target.
    const Array *(*measure)(Builder *b, const Array *array);
    Expr *must_measure;
    Array **operands;  // NULL for one that is absent
    int operand_count; // of an elemental one
    Expr *data;        // a scalar's value; of a designator, the same as the host can name it
    void *state;       // the maker's own
};

// Whether its elements can be found from their positions with no division.
bool can_be_flat(const Expr *expr);

Array *prepare(Builder *b, Expr *expr, bool is_flat);             // NULL gives NULL
Array *prepare_out_of_step(Builder *b, Expr *expr, bool is_flat); // to be read in another order
Array *new_array(Builder *b, Expr *expr, bool is_flat, ElementMaker *element);
void conform(Builder *b, Array *array, const Array *operand); // gives it extents if it has none

// Of a whole array, which is located. The dimension `d` counts from 0.
Expr *lower_bound_of(Builder *b, Expr *array, int d);
Expr *extent_of_array(Builder *b, Expr *array, int d);

Array *new_scalar(Builder *b, Expr *expr, Expr *value,
                  bool is_flat); // all its elements are `value`
Expr *element_of(Builder *b, const Array *array, Expr *const *index);
Expr *element_at(Builder *b, const Array *array, Expr *position);      // in array element order
Expr *position_in(Builder *b, const Array *array, Expr *const *index); // as if it were not flat
Expr *size_of_array(Builder *b, const Array *array);
LoopControlList loops_over_array(Builder *b, const Array *array, Expr **index);

// ---- transformations.c, constructors.c ----

Array *prepare_transformation(Builder *b, Expr *call, bool is_flat);
Array *prepare_constructor(Builder *b, Expr *constructor);

// For a DIM that need not be constant, and counts from 1. NULL is 1.
Expr *prepare_dimension(Builder *b, Expr *dim, int rank);
Expr *item_at(Builder *b, Expr *const *list, int count, Expr *dim);
void items_without(Builder *b, Expr *const *list, int count, Expr *dim, Expr **shorter);
void items_with(Builder *b, Expr *const *list, int count, Expr *dim, Expr *item, Expr **longer);

// ---- reductions.c ----

// As prepare, for a value that store_array will put whole in a target that has a descriptor.
Array *prepare_to_store(Builder *b, Expr *expr, bool is_flat);

Expr *reduce_on_device(Builder *b, const Expr *call); // to a scalar, which a later nest can read
Expr *value_for_host(Builder *b, Expr *expr);         // a variable, in any memory

// ---- assignments.c ----

// The mask may be NULL. All three are flat, or none is.
void store_array(Builder *b, const Array *target, const Array *value, const Array *mask);

// A device temporary that has the value now. That of a scalar is the element of one.
Expr *materialize(Builder *b, Expr *expr);

// The text that has the span, of the statement or of one of its arms.
const StatementText *text_holding(const Stmt *stmt, Span span);

void build_assignment(Builder *b, const Stmt *stmt, Expr *mask); // which may be NULL

// ---- where.c, forall.c ----

void build_where(Builder *b, const Stmt *stmt);
void build_forall(Builder *b, const Stmt *stmt);
ExprList targets_in(Builder *b, const Stmt *stmt);
