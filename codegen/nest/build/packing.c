// PACK and UNPACK, which need to know how many elements of the mask are true before each.
//
// They read the mask once, in a scan (see nest.h). A block takes a tile, and each of its warps a
// run of that. The lanes hold their elements while the block learns how many are true before it,
// and then find their places with ballots. A lane that is alone, as on the CPU, goes through the
// whole tile to note the mask, and again to move the elements.
#include "codegen/nest/build/reductions.h"

// A lane takes this many elements, if they fit in so many bytes of registers.
enum { MOST_STEPS = 16, HELD_BYTES = 128 };
enum { COMPUTED_STEPS = 4 }; // that it holds at a time, of an expression

typedef struct Scan {
    const Array *mask;
    const Array *source, *rest; // the array and VECTOR, or the vector and FIELD
    Expr *size;
} Scan;

// One element of a lane.
typedef struct Visit {
    Expr *position, *is_inside, *is_true;
    Expr *read, *holds; // the position, or the last one if it is not inside; and the mask there
    Expr *rank;         // how many before it in its run are true
    Expr *value;
} Visit;

// The nest that moves the elements. Within a tile it counts in 32 bits, which saves registers and
// so lets a multiprocessor hold more tiles.
typedef struct Mover {
    const Array *array, *target;
    const Scan *scan;
    int steps;
    Expr *lane;         // in the warp
    Expr *first, *last; // of the tile
    Expr *count;        // of the true elements so far: first the lane's, and then the run's
    Expr *before;       // of those before the run
    Expr *room;         // for the run's in PACK's target, which may prove too short
} Mover;

static bool packs(const Array *array) {
    return array->expr->intrinsic.which->id == INTRINSIC_PACK;
}

// ---- One element ----

static void add_if(Builder *b, StmtList *body, Expr *condition, Expr *target, Expr *value) {
    VEC_PUSH(b->arena, body, make_if(b, condition, list_of(b, make_assignment(b, target, value))));
}

static void read_mask(Builder *b, StmtList *body, const Mover *mover, Visit *visit) {
    Expr *element = element_at(b, mover->scan->mask, visit->read);
    visit->holds = define(b, body, make_conversion(b, element, visit->is_inside->type));
    visit->is_true = define(b, body, make_operation(b, visit->holds, OP_AND, visit->is_inside));
}

static void add_to_count(Builder *b, StmtList *body, const Mover *mover, const Visit *visit) {
    Expr *one = make_merge(b, make_integer(b, 1), make_integer(b, 0), visit->is_true);
    add_assignment(b, body, mover->count,
                   make_sum(b, mover->count, make_conversion(b, one, mover->count->type)));
}

static Expr *count_of_bits(Builder *b, Expr *word) {
    return make_conversion(b, make_intrinsic(b, "popcnt", word, NULL, NULL), word->type);
}

static void take_ballot(Builder *b, StmtList *body, const Mover *mover, Visit *visit) {
    Expr *votes =
        define(b, body, make_intrinsic(b, "%ballot", visit->is_true, make_integer(b, 4), NULL));
    Expr *lower = make_intrinsic(b, "maskr", mover->lane, make_integer(b, 4), NULL);
    visit->rank = define(
        b, body,
        make_sum(b, mover->count, count_of_bits(b, make_intrinsic(b, "iand", votes, lower, NULL))));
    add_assignment(b, body, mover->count, make_sum(b, mover->count, count_of_bits(b, votes)));
}

static Expr *packed_element(Builder *b, const Mover *mover, const Array *vector,
                            const Visit *visit) {
    return element_at(b, vector, make_sum(b, mover->before, make_index(b, visit->rank)));
}

static void load(Builder *b, StmtList *body, const Mover *mover, Visit *visit) {
    const Scan *scan = mover->scan;
    visit->value = make_local(b, mover->array->expr->type);
    add_if(b, body, visit->is_true, visit->value,
           packs(mover->array) ? element_at(b, scan->source, visit->position)
                               : packed_element(b, mover, scan->source, visit));
    if (!packs(mover->array))
        add_if(b, body,
               make_operation(b, visit->is_inside, OP_AND,
                              make_operation(b, visit->is_true, OP_NOT, NULL)),
               visit->value, element_at(b, scan->rest, visit->position));
}

// Just where the mask was read, so that one load can serve both.
static void load_early(Builder *b, StmtList *body, const Mover *mover, Visit *visit) {
    visit->value = make_local(b, mover->array->expr->type);
    add_if(b, body, visit->holds, visit->value, element_at(b, mover->scan->source, visit->read));
}

static void store(Builder *b, StmtList *body, const Mover *mover, const Visit *visit) {
    if (packs(mover->array))
        add_if(b, body,
               make_operation(b, visit->is_true, OP_AND,
                              make_operation(b, visit->rank, OP_LT, mover->room)),
               packed_element(b, mover, mover->target, visit), visit->value);
    else
        add_if(b, body, visit->is_inside, element_at(b, mover->target, visit->position),
               visit->value);
}

// ---- A tile ----

// What a lane does before it knows how many are true before its warp, and after.
typedef struct Phases {
    StmtList counting, moving;
} Phases;

static Phases work_alone(Builder *b, const Mover *mover) {
    Phases steps = {0};
    Visit visit = {make_local(b, mover->first->type), .is_inside = make_logical(b, true)};
    visit.read = visit.position;
    Expr *noted = make_element(
        b, make_local_vector(b, type_of(TYPE_LOGICAL, 1), mover->steps << SCAN_THREAD_BITS),
        (Expr *[]){
            make_offset(b, make_operation(b, visit.position, OP_SUBTRACT, mover->first), 1)});
    read_mask(b, &steps.counting, mover, &visit);
    add_to_count(b, &steps.counting, mover, &visit);
    add_assignment(b, &steps.counting, noted, visit.is_true);
    add_assignment(b, &steps.moving, visit.is_true, noted);
    take_ballot(b, &steps.moving, mover, &visit);
    load(b, &steps.moving, mover, &visit);
    store(b, &steps.moving, mover, &visit);
    LoopControl control = {visit.position, mover->first, mover->last, NULL};
    return (Phases){list_of(b, make_do(b, control, steps.counting)),
                    list_of(b, make_do(b, control, steps.moving))};
}

// Loads of one kind stand together, so that they are in flight together. Past the end a lane reads
// the last element again, so that no branch parts them.
static Phases work_in_warp(Builder *b, const Mover *mover, Expr *thread) {
    Phases phases = {0};
    Visit visits[MOST_STEPS], *end = visits + mover->steps;
    Expr *run = make_product(b, make_operation(b, thread, OP_SUBTRACT, mover->lane),
                             make_integer(b, mover->steps));
    Expr *start =
        define(b, &phases.counting, make_sum(b, make_sum(b, mover->first, run), mover->lane));
    Type narrow = mover->count->type;
    Expr *left =
        define(b, &phases.counting,
               make_conversion(b, make_operation(b, mover->last, OP_SUBTRACT, start), narrow));
    for (Visit *visit = visits; visit < end; visit++) {
        Expr *step = make_integer(b, (visit - visits) << WARP_BITS);
        Expr *offset = make_conversion(b, step, narrow);
        visit->position = make_sum(b, start, step);
        visit->is_inside = make_operation(b, offset, OP_LE, left);
        visit->read =
            make_sum(b, start, make_index(b, make_intrinsic(b, "min", offset, left, NULL)));
        read_mask(b, &phases.counting, mover, visit);
        add_to_count(b, &phases.counting, mover, visit);
    }
    // To compute early would keep the later tiles waiting for this one's count.
    bool is_computed = !mover->scan->source->data, is_early = packs(mover->array) && !is_computed;
    int batch = is_computed && mover->steps > COMPUTED_STEPS ? COMPUTED_STEPS : mover->steps;
    for (Visit *first = visits; first < end; first += batch) {
        for (Visit *visit = first; visit < first + batch; visit++) {
            if (is_early) {
                load_early(b, &phases.counting, mover, visit);
                continue;
            }
            take_ballot(b, &phases.moving, mover, visit);
            load(b, &phases.moving, mover, visit);
        }
        for (Visit *visit = first; visit < first + batch; visit++) {
            if (is_early)
                take_ballot(b, &phases.moving, mover, visit);
            store(b, &phases.moving, mover, visit);
        }
    }
    return phases;
}

// Each target keeps only its own form, since a column's width is a constant there.
static StmtList move_tile(Builder *b, Mover *mover, const Column *column, Expr *tiles,
                          Expr *first_state) {
    StmtList body = {0};
    Expr *length = make_integer(b, mover->steps << SCAN_THREAD_BITS);
    Expr *states = define(b, &body, make_intrinsic(b, "loc", first_state, NULL, NULL));
    Expr *tile = define(b, &body, make_intrinsic(b, "%take_tile", tiles, states, NULL));
    mover->lane = define(
        b, &body,
        make_intrinsic(b, "iand", column->lane, make_integer(b, (1 << WARP_BITS) - 1), NULL));
    mover->first = define(b, &body, make_product(b, tile, length));
    Expr *end =
        make_intrinsic(b, "min", make_sum(b, mover->first, length), mover->scan->size, NULL);
    mover->last = define(b, &body, make_offset(b, end, -1));
    Expr *zero = make_zero(b, type_of(TYPE_INTEGER, 4)), *has_room = make_logical(b, true);
    mover->count = define(b, &body, zero);
    mover->room = packs(mover->array) ? make_local(b, zero->type) : NULL;
    mover->before = make_local(b, tile->type);
    Expr *is_alone = make_operation(b, column->width, OP_EQ, make_integer(b, 1));
    Phases alone = work_alone(b, mover), in_warp = work_in_warp(b, mover, column->lane);
    VEC_PUSH(b->arena, &body, make_either(b, is_alone, alone.counting, in_warp.counting));
    add_assignment(b, &body, mover->before,
                   make_intrinsic(b, "%count_before", tile, states, mover->count));
    add_assignment(b, &body, mover->count, zero);
    if (mover->room) {
        Expr *room = make_operation(b, mover->target->extents[0], OP_SUBTRACT, mover->before);
        add_assignment(b, &body, mover->room,
                       make_intrinsic(b, "min", make_max(b, room, 0), length, NULL));
        has_room = make_operation(b, room, OP_GT, make_integer(b, 0));
    }
    VEC_PUSH(
        b->arena, &body,
        make_if(b, has_room, list_of(b, make_either(b, is_alone, alone.moving, in_warp.moving))));
    return body;
}

// ---- The nests ----

static Expr *state_in_row(Builder *b, Expr *states, Expr *row) {
    return make_element(
        b, states,
        (Expr *[]){make_offset(b, make_product(b, row, make_integer(b, SCAN_ROW_WORDS)), 1)});
}

static Expr *start_states(Builder *b, Expr *tiles) {
    Expr *zero = make_integer(b, 0), *rows = make_offset(b, tiles, 1), *row;
    Expr *states = allocate_temporary(
        b, zero->type, 1, (Expr *[]){make_product(b, rows, make_integer(b, SCAN_ROW_WORDS))});
    Expr *cleared = make_merge(b, rows, zero, make_operation(b, tiles, OP_GT, make_integer(b, 1)));
    LoopControlList loops = loops_over(b, 1, (Expr *[]){let(b, cleared)}, &row);
    launch(b, loops, list_of(b, make_assignment(b, state_in_row(b, states, row), zero)));
    return states;
}

// The host waits for the sum of `term`, and gets it as the array's extent.
static void sum_to_extent(Builder *b, const Array *array, LoopControlList loops, Expr *term) {
    Reducer reducer = reducer_for(b, INTRINSIC_SUM, term->type, term->type);
    Totals total = {{array->extents[0]}};
    StmtList body = {0};
    combine_totals(b, &body, &reducer, total, (Totals){{term}});
    b->purpose = "count";
    declare_totals(b, launch(b, loops, body), &reducer, total);
    b->purpose = NULL;
}

static const Array *count_mask(Builder *b, const Array *array) {
    const Scan *scan = array->state;
    Expr *position;
    LoopControlList loops = loops_over(b, 1, (Expr *[]){scan->size}, &position);
    sum_to_extent(
        b, array, loops,
        make_merge(b, make_integer(b, 1), make_integer(b, 0), element_at(b, scan->mask, position)));
    Array *measured = ARENA_NEW(b->arena, Array);
    *measured = *array;
    measured->measure = NULL;
    measured->must_measure = NULL;
    return measured;
}

static int steps_for(Type type) {
    int steps = MOST_STEPS;
    while (steps > 1 && steps * type_size(type) > HELD_BYTES)
        steps /= 2;
    return steps;
}

static void move_elements(Builder *b, const Array *array, const Array *target) {
    const Scan *scan = array->state;
    if (packs(array) && scan->rest)
        store_array(b, target, scan->rest, NULL);
    Mover mover = {array, target, scan, .steps = steps_for(array->expr->type)};
    int length = mover.steps << SCAN_THREAD_BITS;
    Expr *tiles = let(b, make_operation(b, make_offset(b, scan->size, length - 1), OP_DIVIDE,
                                        make_integer(b, length)));
    b->purpose = "clear";
    Expr *states = start_states(b, tiles);
    Column column = open_column(b, 1, &tiles, make_integer(b, SCAN_THREAD_BITS));
    StmtList body =
        move_tile(b, &mover, &column, tiles, state_in_row(b, states, make_integer(b, 0)));
    VEC_PUSH(b->arena, &column.body, if_lane_works(b, &column, body));
    b->purpose = array->expr->intrinsic.which->name;
    Nest *nest = launch(b, column.loops, column.body);
    nest->scans = true;
    nest->launch.block[0] = make_integer(b, 1 << SCAN_THREAD_BITS);
    nest->launch.bytes = make_integer(b, SCAN_SHARED_BYTES);
    b->purpose = NULL;
    if (!array->must_measure)
        return;
    Branch branch =
        enter_branch(b, &add_action(b, (Action){ACTION_IF, .value = array->must_measure})->then);
    Expr *once = let(b, make_intrinsic(b, "min", tiles, make_integer(b, 1), NULL));
    sum_to_extent(b, array, loops_over(b, 1, &once, &(Expr *){NULL}),
                  make_intrinsic(b, "shifta", state_in_row(b, states, tiles),
                                 make_integer(b, SCAN_FLAG_BITS), NULL));
    leave_branch(b, branch);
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
    if (!scan->rest) {
        array->measure = count_mask;
        array->must_measure = make_logical(b, true);
    }
    if (!has_failed(b))
        scan->size = size_of_array(b, &shape);
    return array;
}

Array *prepare_unpack(Builder *b, Expr *call) {
    Array *array = prepare_scan(b, call);
    Scan *scan = array->state;
    conform(b, array, scan->mask);
    conform(b, array, scan->rest);
    if (!has_failed(b))
        scan->size = size_of_array(b, array);
    return array;
}
