// Reductions along a dimension. A *column* is the elements that give one result.
//
// The host chooses from the shape how to share them out. Up to 32 *lanes* of a warp take a column's
// rows in turn, where that brings their loads together. If that still leaves too few threads, each
// column is cut into *parts*, whose totals a second nest combines. So the order of combining
// depends on the shape alone.
#include "codegen/nest/build/reductions.h"

enum {
    MOST_SMALL_ELEMENTS = 1 << 14, // all that then matters is how long one thread takes
    LEAST_ADJACENT_COLUMNS = 4,    // that fill a sector of the cache without lanes
    LEAST_COLUMNS = 8,             // that make enough threads without them
    WANTED_THREADS = 1 << 20,
    ROW_BITS = 2,         // a lane is worth its share of the combining if it has 4 rows
    LEAST_PART_ROWS = 32, // of a lane
    MOST_PARTS = 8192,    // halved for each two bits of lanes
};

// ---- Lanes ----

static Expr *shifted_left(Builder *b, Expr *value, Expr *bits) {
    return make_intrinsic(b, "ishft", value, bits, NULL);
}

Expr *make_log2(Builder *b, Expr *count) {
    Expr *zeros = make_intrinsic(b, "leadz", make_max(b, count, 1), NULL, NULL);
    return make_operation(b, make_integer(b, 63), OP_SUBTRACT, make_index(b, zeros));
}

// The lanes are folded into the first loop, so those of a column are neighbours in a warp.
Column open_column(Builder *b, int rank, Expr *const *extents, Expr *lane_bits) {
    Column column = {0};
    Expr *counts[MAX_RANK], *lanes = let(b, shifted_left(b, make_integer(b, 1), lane_bits));
    for (int d = 0; d < rank; d++)
        counts[d] = d ? extents[d] : make_product(b, extents[d], lanes);
    column.loops = loops_over(b, rank, counts, column.index);
    StmtList *body = &column.body;
    column.lane = define(
        b, body, make_intrinsic(b, "iand", column.index[0], make_offset(b, lanes, -1), NULL));
    column.index[0] =
        define(b, body, make_intrinsic(b, "shifta", column.index[0], lane_bits, NULL));
    column.bits = define(b, body, make_intrinsic(b, "%lane_bits", lane_bits, NULL, NULL));
    column.width = define(b, body, shifted_left(b, make_integer(b, 1), column.bits));
    return column;
}

Stmt *if_lane_works(Builder *b, const Column *column, StmtList body) {
    return make_if(b, make_operation(b, column->lane, OP_LT, column->width), body);
}

Stmt *if_first_lane(Builder *b, const Column *column, StmtList body) {
    return make_if(b, make_operation(b, column->lane, OP_EQ, make_integer(b, 0)), body);
}

static void combine_lanes(Builder *b, Column *column, const Reducer *reducer, Totals totals) {
    Expr *bit = make_local(b, column->bits->type);
    StmtList step = {0};
    Totals others = {0};
    for (int i = 0; i < reducer->count; i++)
        others.items[i] =
            define(b, &step, make_intrinsic(b, "%exchange", totals.items[i], bit, column->bits));
    combine_totals(b, &step, reducer, totals, others);
    VEC_PUSH(b->arena, &column->body,
             make_do(b,
                     (LoopControl){bit, make_integer(b, 0), make_offset(b, column->bits, -1), NULL},
                     step));
}

// A loop with a step of `width` would start with a division.
void reduce_rows(Builder *b, Column *column, const Reducer *reducer, Totals totals, Expr *row,
                 Expr *first, Expr *end, StmtList step) {
    Expr *trip = make_local(b, row->type), *start = make_sum(b, first, column->lane);
    Expr *last =
        make_intrinsic(b, "shifta", make_offset(b, make_operation(b, end, OP_SUBTRACT, start), -1),
                       column->bits, NULL);
    StmtList body = {0};
    add_assignment(b, &body, row, make_sum(b, start, make_product(b, trip, column->width)));
    VEC_EACH (stmt, step)
        VEC_PUSH(b->arena, &body, *stmt);
    Stmt *loop = make_do(b, (LoopControl){trip, make_integer(b, 0), last, NULL}, body);
    VEC_PUSH(b->arena, &column->body, if_lane_works(b, column, list_of(b, loop)));
    combine_lanes(b, column, reducer, totals);
}

// ---- The host's choice ----

typedef struct Plan {
    const Reduction *reduction;
    const Array *target;
    Expr *rows, *columns;
    Expr *lane_bits, *parts;
    Expr *is_cut;   // there are several parts
    Expr *partials; // their totals, which need no memory if there are not
} Plan;

static Expr *is_below(Builder *b, Expr *value, int64_t limit) {
    return make_operation(b, value, OP_LT, make_integer(b, limit));
}

static Expr *smaller_of(Builder *b, Expr *value, Expr *other) {
    return make_intrinsic(b, "min", value, other, NULL);
}

static Expr *lane_bits_for(Builder *b, Expr *rows, Expr *row_bits) {
    Expr *bits = make_operation(b, make_log2(b, rows), OP_SUBTRACT, row_bits);
    return smaller_of(b, make_max(b, bits, 0), make_integer(b, WARP_BITS));
}

static Expr *choose_lane_bits(Builder *b, const Plan *plan) {
    const Array *source = plan->reduction->source;
    Expr *zero = make_integer(b, 0), *adjacent[MAX_RANK] = {make_integer(b, 1)};
    for (int d = 1; d < source->rank; d++)
        adjacent[d] = make_product(b, adjacent[d - 1], source->extents[d - 1]);
    Expr *is_small = is_below(b, make_product(b, plan->rows, plan->columns), MOST_SMALL_ELEMENTS);
    Expr *is_narrow =
        make_operation(b,
                       is_below(b, item_at(b, adjacent, source->rank, plan->reduction->dim),
                                LEAST_ADJACENT_COLUMNS),
                       OP_OR, is_below(b, plan->columns, LEAST_COLUMNS));
    Expr *row_bits = make_merge(b, zero, make_integer(b, ROW_BITS), is_small);
    return let(b, make_merge(b, lane_bits_for(b, plan->rows, row_bits), zero,
                             make_operation(b, is_narrow, OP_OR, is_small)));
}

static Expr *choose_parts(Builder *b, const Plan *plan) {
    Expr *threads = make_max(b, shifted_left(b, plan->columns, plan->lane_bits), 1);
    Expr *wanted = make_operation(b, make_integer(b, WANTED_THREADS), OP_DIVIDE, threads);
    Expr *possible =
        make_operation(b, plan->rows, OP_DIVIDE,
                       shifted_left(b, make_integer(b, LEAST_PART_ROWS), plan->lane_bits));
    Expr *most = shifted_left(b, make_integer(b, MOST_PARTS),
                              make_operation(b, plan->lane_bits, OP_DIVIDE, make_integer(b, -2)));
    return let(b, make_max(b, smaller_of(b, smaller_of(b, wanted, possible), most), 1));
}

// ---- The nests ----

static Totals partials_of(Builder *b, const Plan *plan, const Column *column, Expr *part) {
    const Reducer *reducer = &plan->reduction->reducer;
    Expr *position = make_sum(
        b, part, make_product(b, position_in(b, plan->target, column->index), plan->parts));
    Totals totals = {0};
    for (int i = 0; i < reducer->count; i++)
        totals.items[i] = make_element(
            b, plan->partials,
            (Expr *[]){
                make_offset(b, make_product(b, position, make_integer(b, reducer->count)), i + 1)});
    return totals;
}

static StmtList store_result(Builder *b, const Plan *plan, const Column *column, Totals totals) {
    const Array *target = plan->target;
    Expr *element = target->is_flat ? element_at(b, target, position_in(b, target, column->index))
                                    : element_of(b, target, column->index);
    return list_of(b, make_assignment(b, element, result_of(b, &plan->reduction->reducer, totals)));
}

static StmtList store_part(Builder *b, const Plan *plan, const Column *column, Totals totals) {
    StmtList result = store_result(b, plan, column, totals), stores = {0};
    if (!plan->partials)
        return result;
    Totals partials = partials_of(b, plan, column, column->index[plan->target->rank]);
    for (int i = 0; i < plan->reduction->reducer.count; i++)
        add_assignment(b, &stores, partials.items[i], totals.items[i]);
    return list_of(b, make_either(b, plan->is_cut, stores, result));
}

static void reduce_parts(Builder *b, const Plan *plan) {
    const Reduction *reduction = plan->reduction;
    int rank = plan->target->rank;
    Array shape = *plan->target;
    shape.extents[rank] = plan->parts;
    Column column = open_column(b, rank + (plan->partials != NULL), shape.extents, plan->lane_bits);
    Expr *first = make_integer(b, 0), *end = plan->rows;
    if (plan->partials) {
        Expr *length = let(b, make_operation(b, make_offset(b, make_sum(b, end, plan->parts), -1),
                                             OP_DIVIDE, plan->parts));
        first = make_product(b, column.index[rank], length);
        end = smaller_of(b, make_sum(b, first, length), end);
    }
    Expr *row = make_local(b, end->type), *index[MAX_RANK];
    items_with(b, column.index, rank, reduction->dim, row, index);
    Totals totals = start_totals(b, &column.body, &reduction->reducer);
    reduce_rows(b, &column, &reduction->reducer, totals, row, first, end,
                visit_element(b, reduction, totals, index, row));
    VEC_PUSH(b->arena, &column.body,
             if_first_lane(b, &column, store_part(b, plan, &column, totals)));
    launch(b, column.loops, column.body);
}

static void combine_parts(Builder *b, const Plan *plan) {
    const Reducer *reducer = &plan->reduction->reducer;
    Action *test = add_action(b, (Action){ACTION_IF, .value = plan->is_cut});
    Branch branch = enter_branch(b, &test->then);
    Column column = open_column(b, plan->target->rank, plan->target->extents,
                                let(b, lane_bits_for(b, plan->parts, make_integer(b, ROW_BITS))));
    Expr *part = make_local(b, plan->parts->type);
    Totals totals = start_totals(b, &column.body, reducer);
    StmtList step = {0};
    combine_totals(b, &step, reducer, totals, partials_of(b, plan, &column, part));
    reduce_rows(b, &column, reducer, totals, part, make_integer(b, 0), plan->parts, step);
    VEC_PUSH(b->arena, &column.body,
             if_first_lane(b, &column, store_result(b, plan, &column, totals)));
    launch(b, column.loops, column.body);
    leave_branch(b, branch);
}

void reduce_along_dimension(Builder *b, const Reduction *reduction, const Array *target) {
    const Array *source = reduction->source;
    Plan plan = {reduction, target,
                 let(b, item_at(b, source->extents, source->rank, reduction->dim)),
                 .columns = size_of_array(b, target)};
    plan.lane_bits = choose_lane_bits(b, &plan);
    plan.parts = choose_parts(b, &plan);
    plan.is_cut = make_operation(b, plan.parts, OP_GT, make_integer(b, 1));
    int64_t parts;
    if (!expr_integer_value(plan.parts, &parts) || parts > 1) {
        Expr *count = make_product(b, make_product(b, plan.columns, plan.parts),
                                   make_integer(b, reduction->reducer.count));
        plan.partials = allocate_temporary(b, reduction->reducer.type, 1, &count);
        VEC_LAST(*b->actions)->value = plan.is_cut;
    }
    reduce_parts(b, &plan);
    if (plan.partials)
        combine_parts(b, &plan);
}
