// What the builders of reductions, PACK, UNPACK and MATMUL share.
#pragma once

#include "codegen/nest/build/builder.h"
#include "frontend/ast/intrinsics/intrinsics.h"

// ---- reducers.c ----

enum { MOST_TOTALS = 3 };

// How an intrinsic keeps what it has seen in totals, which can be combined in any order.
typedef struct Reducer {
    IntrinsicId id;
    Type element;
    Type type; // of each total
    int count;
    Combiner combiner;
    Expr *wanted, *back; // of a search
} Reducer;

typedef struct Totals {
    Expr *items[MOST_TOTALS];
} Totals;

Reducer reducer_for(Builder *b, IntrinsicId id, Type element, Type result);
bool gives_location(IntrinsicId id);
bool has_pair(const Reducer *reducer); // its totals are the two words of one maximum

// These add statements. A position counts from 0.
Totals start_totals(Builder *b, StmtList *body, const Reducer *reducer); // in new locals
void add_element(Builder *b, StmtList *body, const Reducer *reducer, Totals totals, Expr *element,
                 Expr *position);
void combine_totals(Builder *b, StmtList *body, const Reducer *reducer, Totals totals,
                    Totals others);

// The host can evaluate it too. A location is a position from 1, or 0 if there is none.
Expr *result_of(Builder *b, const Reducer *reducer, Totals totals);

// ---- reductions.c ----

typedef struct Reduction {
    Reducer reducer;
    const Array *source, *factor; // with a factor, the elements are products
    const Array *mask;
    Expr *optional_mask; // an array that may be absent, and is not prepared
    Expr *dim;           // from 1
    Expr *stream;
    const char *name;
} Reduction;

// The statements that add the element at the index, unless the mask leaves it out.
StmtList visit_element(Builder *b, const Reduction *reduction, Totals totals, Expr *const *index,
                       Expr *position);

// Has a nest leave what its threads have gathered in the totals, whatever they held.
void declare_totals(Builder *b, Nest *nest, const Reducer *reducer, Totals totals);

// ---- columns.c ----

// An iteration of a nest in which 2**lane_bits threads of a warp share each column.
typedef struct Column {
    LoopControlList loops;
    StmtList body;
    Expr *index[MAX_RANK]; // of the column
    Expr *lane;
    Expr *bits, *width; // of the lanes that work. Only a GPU has more than the first
} Column;

enum { WARP_BITS = 5 };

Column open_column(Builder *b, int rank, Expr *const *extents, Expr *lane_bits);
Stmt *if_lane_works(Builder *b, const Column *column, StmtList body);
Stmt *if_first_lane(Builder *b, const Column *column, StmtList body);

// The lanes run `step` for each value of `row`, a local, from `first` to just before `end`. Then
// each has the totals of all.
void reduce_rows(Builder *b, Column *column, const Reducer *reducer, Totals totals, Expr *row,
                 Expr *first, Expr *end, StmtList step);

Expr *make_log2(Builder *b, Expr *count); // rounded down; 0 for 0

void reduce_along_dimension(Builder *b, const Reduction *reduction, const Array *target);

// ---- packing.c, products.c ----

Array *prepare_pack(Builder *b, Expr *call);
Array *prepare_unpack(Builder *b, Expr *call);
Array *prepare_matmul(Builder *b, Expr *call);
