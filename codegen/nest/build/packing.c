// PACK and UNPACK, which need to know how many elements of the mask are true before each.
//
// The mask is cut into runs, and a warp takes each. One nest counts the true elements of the runs.
// In the next, a warp adds up the counts before its own, and then goes through its run with
// ballots. A run has about the square root of the size, so that adding costs less than reading.
//
// That reads the mask twice, but PACK needs its size before it can have a target.
#include "codegen/nest/build/reductions.h"

enum {
    STEPS_BITS = 2, // a lane takes 4 elements at a time, so that their loads are in flight together
    STEPS = 1 << STEPS_BITS,
    LEAST_RUN_BITS = WARP_BITS + STEPS_BITS,
};

typedef struct Scan {
    const Array *mask;
    const Array *source, *rest; // the array and VECTOR, or the vector and FIELD
    Expr *size, *run, *runs;
    Expr *counts;
} Scan;

static Reducer counter(Builder *b) {
    return reducer_for(b, INTRINSIC_COUNT, type_of(TYPE_LOGICAL, 4), type_of(TYPE_INTEGER, 8));
}

static Column open_run(Builder *b, const Scan *scan, Expr **first, Expr **end) {
    Column column = open_column(b, 1, &scan->runs, make_integer(b, WARP_BITS));
    *first = define(b, &column.body, make_product(b, column.index[0], scan->run));
    *end = define(b, &column.body,
                  make_intrinsic(b, "min", make_sum(b, *first, scan->run), scan->size, NULL));
    return column;
}

static Expr *count_of_run(Builder *b, const Scan *scan, Expr *run) {
    return make_element(b, scan->counts, (Expr *[]){make_offset(b, run, 1)});
}

// `total`, a host variable, may be NULL.
static void count_runs(Builder *b, Scan *scan, const Array *shape, Expr *total) {
    scan->size = size_of_array(b, shape);
    Expr *bits = make_operation(b, make_log2(b, scan->size), OP_DIVIDE, make_integer(b, 2));
    scan->run = let(
        b, make_intrinsic(b, "ishft", make_integer(b, 1), make_max(b, bits, LEAST_RUN_BITS), NULL));
    scan->runs = let(b, make_operation(b, make_offset(b, make_sum(b, scan->size, scan->run), -1),
                                       OP_DIVIDE, scan->run));
    scan->counts = allocate_temporary(b, type_of(TYPE_INTEGER, 4), 1, &scan->runs);
    Reducer reducer = counter(b);
    Expr *first, *end;
    Column column = open_run(b, scan, &first, &end);
    Expr *row = make_local(b, first->type);
    Totals count = start_totals(b, &column.body, &reducer), all = {{total}};
    StmtList step = {0}, ending = {0};
    add_element(b, &step, &reducer, count, element_at(b, scan->mask, row), row);
    reduce_rows(b, &column, &reducer, count, row, first, end, step);
    add_assignment(b, &ending, count_of_run(b, scan, column.index[0]), count.items[0]);
    if (total)
        combine_totals(b, &ending, &reducer, all, count);
    VEC_PUSH(b->arena, &column.body, if_first_lane(b, &column, ending));
    b->purpose = "count";
    Nest *nest = launch(b, column.loops, column.body);
    b->purpose = NULL;
    if (total)
        declare_totals(b, nest, &reducer, all);
}

// One element of a lane.
typedef struct Visit {
    Expr *position, *is_inside, *is_true;
    Expr *before; // how many before it are true
    Expr *value;
} Visit;

static Expr *count_of_bits(Builder *b, Expr *word) {
    return make_index(b, make_intrinsic(b, "popcnt", word, NULL, NULL));
}

static void take_ballot(Builder *b, StmtList *body, const Column *column, Visit *visit,
                        Expr *count) {
    Expr *votes =
        define(b, body, make_intrinsic(b, "%ballot", visit->is_true, make_integer(b, 4), NULL));
    Expr *lower = make_intrinsic(b, "maskr", column->lane, make_integer(b, 4), NULL);
    visit->before =
        define(b, body,
               make_sum(b, count, count_of_bits(b, make_intrinsic(b, "iand", votes, lower, NULL))));
    add_assignment(b, body, count, make_sum(b, count, count_of_bits(b, votes)));
}

static bool packs(const Array *array) {
    return array->expr->intrinsic.which->id == INTRINSIC_PACK;
}

static void add_if(Builder *b, StmtList *body, Expr *condition, Expr *target, Expr *value) {
    VEC_PUSH(b->arena, body, make_if(b, condition, list_of(b, make_assignment(b, target, value))));
}

static void load(Builder *b, StmtList *body, const Array *array, Visit *visit) {
    const Scan *scan = array->state;
    visit->value = make_local(b, array->expr->type);
    add_if(b, body, visit->is_true, visit->value,
           element_at(b, scan->source, packs(array) ? visit->position : visit->before));
    if (!packs(array))
        add_if(b, body,
               make_operation(b, visit->is_inside, OP_AND,
                              make_operation(b, visit->is_true, OP_NOT, NULL)),
               visit->value, element_at(b, scan->rest, visit->position));
}

// A VECTOR that is too short must not make PACK store past its target.
static void store(Builder *b, StmtList *body, const Array *array, const Visit *visit,
                  const Array *target) {
    Expr *fits = make_operation(b, visit->before, OP_LT, array->extents[0]);
    if (packs(array))
        add_if(b, body, make_operation(b, visit->is_true, OP_AND, fits),
               element_at(b, target, visit->before), visit->value);
    else
        add_if(b, body, visit->is_inside, element_at(b, target, visit->position), visit->value);
}

static Stmt *go_through_run(Builder *b, const Array *array, const Array *target,
                            const Column *column, Expr *first, Expr *end, Expr *count) {
    const Scan *scan = array->state;
    Expr *trip = make_local(b, first->type);
    StmtList body = {0};
    Visit visits[STEPS];
    for (Visit *visit = visits; visit < visits + STEPS; visit++) {
        Expr *step = make_offset(b, make_product(b, trip, make_integer(b, STEPS)), visit - visits);
        visit->position = define(
            b, &body,
            make_sum(b, make_sum(b, first, column->lane), make_product(b, step, column->width)));
        visit->is_inside = make_operation(b, visit->position, OP_LT, end);
        // Past the end it reads the last element again, so that no branch parts the loads.
        Expr *read = make_merge(b, visit->position, make_offset(b, end, -1), visit->is_inside);
        Expr *holds = make_conversion(b, element_at(b, scan->mask, read), visit->is_inside->type);
        visit->is_true = define(b, &body, make_operation(b, holds, OP_AND, visit->is_inside));
    }
    for (int i = 0; i < STEPS; i++)
        take_ballot(b, &body, column, &visits[i], count);
    for (int i = 0; i < STEPS; i++)
        load(b, &body, array, &visits[i]);
    for (int i = 0; i < STEPS; i++)
        store(b, &body, array, &visits[i], target);
    Expr *last =
        make_intrinsic(b, "shifta", make_offset(b, make_operation(b, end, OP_SUBTRACT, first), -1),
                       make_offset(b, column->bits, STEPS_BITS), NULL);
    return make_do(b, (LoopControl){trip, make_integer(b, 0), last, NULL}, body);
}

static void move_elements(Builder *b, const Array *array, const Array *target) {
    const Scan *scan = array->state;
    if (packs(array) && scan->rest)
        store_array(b, target, scan->rest, NULL);
    Reducer reducer = counter(b);
    Expr *first, *end;
    Column column = open_run(b, scan, &first, &end);
    Expr *run = make_local(b, first->type);
    Totals count = start_totals(b, &column.body, &reducer);
    StmtList step = {0};
    combine_totals(b, &step, &reducer, count, (Totals){{count_of_run(b, scan, run)}});
    reduce_rows(b, &column, &reducer, count, run, make_integer(b, 0), column.index[0], step);
    Stmt *loop = go_through_run(b, array, target, &column, first, end, count.items[0]);
    VEC_PUSH(b->arena, &column.body, if_lane_works(b, &column, list_of(b, loop)));
    b->purpose = array->expr->intrinsic.which->name;
    launch(b, column.loops, column.body);
    b->purpose = NULL;
}

// Both have the mask second.
static Array *prepare_scan(Builder *b, Expr *call) {
    Array *array = new_array(b, call, false, NULL), *operands[3];
    for (int i = 0; i < COUNT_OF(operands); i++) {
        Expr *argument = call->intrinsic.arguments.items[i];
        operands[i] = prepare_out_of_step(b, argument, can_be_flat(argument));
    }
    Scan *scan = array->state = ARENA_NEW(b->arena, Scan);
    *scan = (Scan){operands[1], operands[0], .rest = operands[2]};
    array->store = move_elements;
    return array;
}

// Without VECTOR, the host waits for the size.
Array *prepare_pack(Builder *b, Expr *call) {
    Array *array = prepare_scan(b, call);
    Scan *scan = array->state;
    Array shape = *scan->source;
    conform(b, &shape, scan->mask);
    array->extents[0] =
        scan->rest ? scan->rest->extents[0] : new_host_variable(b, "n", type_of(TYPE_INTEGER, 8));
    if (!has_failed(b))
        count_runs(b, scan, &shape, scan->rest ? NULL : array->extents[0]);
    return array;
}

Array *prepare_unpack(Builder *b, Expr *call) {
    Array *array = prepare_scan(b, call);
    Scan *scan = array->state;
    conform(b, array, scan->mask);
    conform(b, array, scan->rest);
    if (!has_failed(b))
        count_runs(b, scan, array, NULL);
    return array;
}
