// Chooses a nest's schedule for each target. Each step starts from a schedule that is already
// right, so any of the later ones can be left out.
#include "codegen/nest/analysis.h"
#include "frontend/sema/rules/host_data.h"

enum {
    BLOCK_THREADS = 256,
    WARP_THREADS = 32,
    LARGE_BLOCK_THREADS = 512,
    MOST_GROUP = 4,
    BYTES_IN_FLIGHT = 16, // of loads, that each thread needs for memory to run at full speed
    ENOUGH_BYTES = 40,    // of all arrays, past which a group only costs registers
    MOST_LIGHT_NODES = 120,
    LEAST_GROUPED_ITERATIONS = 1 << 19, // fewer would leave a GPU short of threads
    MOST_GROUPED_NODES = 400, // the body is repeated, and a larger one hides its own latency
    CPU_RUN = 4096,
};

// ---- Axes ----

void map_to_one_thread(Work *work, Nest *nest) {
    (void)work;
    nest->order = LOOP_IN_ORDER;
    nest->can_run_in_order = true;
    for (ScheduleTarget target = 0; target < SCHEDULE_TARGETS; target++)
        nest->schedules[target] = (Schedule){.group = 1, .block_threads = 1, .block_width = 1};
}

// A block is a compact piece of a nest, so that a stencil's neighbours are in the cache.
void map_to_grid(Work *work, Nest *nest) {
    if (nest->order == LOOP_IN_ORDER) {
        map_to_one_thread(work, nest);
        return;
    }
    nest->schedules[ON_GPU] =
        (Schedule){.axes = nest->loops.count < LOOP_AXES ? nest->loops.count : LOOP_AXES,
                   .group = 1,
                   .block_threads = BLOCK_THREADS,
                   .block_width = WARP_THREADS};
    nest->schedules[ON_CPU] = (Schedule){.axes = 1, .group = CPU_RUN, .block_threads = 1};
}

// ---- Groups ----

typedef struct Survey {
    const Analysis *analysis;
    int nodes;
    bool is_simple, divides;
} Survey;

static void survey_expr(Expr **slot, void *state) {
    Survey *survey = state;
    Expr *expr = *slot;
    survey->nodes++;
    if (expr->value || map_get(&survey->analysis->parts, expr))
        return;
    survey->divides |= expr->kind == EXPR_OPERATION && expr->operation.op == OP_DIVIDE;
    bool is_array_value = expr->rank && expr->kind != EXPR_VARIABLE && expr->kind != EXPR_COMPONENT;
    survey->is_simple &= expr->kind != EXPR_CALL && !is_array_value;
    expr_visit_operands(expr, survey_expr, state);
}

static void survey_stmt(Stmt *stmt, void *state) {
    Survey *survey = state;
    bool assigns = stmt->kind == STMT_ASSIGNMENT && !stmt->assignment.defined &&
                   !stmt->assignment.target->rank;
    survey->is_simple &=
        assigns || stmt->kind == STMT_IF || stmt->kind == STMT_CONTINUE || stmt->kind == STMT_CYCLE;
    stmt_visit_expressions(stmt, survey_expr, state);
    stmt_visit_children(stmt, survey_stmt, state);
}

static Survey survey_of(const Nest *nest) {
    Survey survey = {nest->analysis, .is_simple = true};
    VEC_EACH (stmt, nest->iteration)
        survey_stmt(*stmt, &survey);
    return survey;
}

// How the body uses memory.
typedef struct Traffic {
    int64_t widest;      // element
    int64_t fresh_bytes; // that an iteration loads, and its neighbours do not
    bool is_consecutive; // all of it, so that it can be in vectors
    bool is_indirect;    // a subscript is read from an array
    bool is_transposed;  // the innermost index is in a later subscript, and not the first
} Traffic;

static void find_element(Expr **expr, void *found) {
    *(bool *)found |=
        (*expr)->kind == EXPR_SUBSCRIPT && !(*expr)->value && !host_is_out_of_reach(*expr);
    expr_visit_operands(*expr, find_element, found);
}

static bool has_innermost_index(const Affine *subscript) {
    VEC_EACH (term, subscript->terms)
        if (subscript->is_known && !term->loop)
            return true;
    return false;
}

// As `q(i, j, 2)` and `q(i + 1, j, 2)` are, but not `q(i, j, 3)`.
static bool are_of_one_field(const Access *a, const Access *b) {
    const Expr *x = a->element, *y = b->element;
    bool are = expr_same(x->subscript.base, y->subscript.base);
    for (int d = 0; are && d < x->subscript.subscripts.count; d++)
        are = a->estimates[d].loops || !d ||
              expr_same(x->subscript.subscripts.items[d], y->subscript.subscripts.items[d]);
    return are;
}

static bool loads_fresh_data(const Nest *nest, const Access *access) {
    bool does =
        access->reads &&
        count_loops_in(access) >= (nest->loops.count < LOOP_AXES ? nest->loops.count : LOOP_AXES);
    for (const Access *other = nest->accesses.items; does && other < access; other++)
        does = !other->reads || !are_of_one_field(access, other);
    return does;
}

static void add_traffic(const Nest *nest, const Access *access, Traffic *traffic) {
    Expr *element = access->element;
    bool varies = false;
    for (int d = 0; d < element->subscript.subscripts.count; d++) {
        bool has_index = has_innermost_index(&access->subscripts[d]);
        traffic->is_transposed |= d && has_index && !varies && nest->loops.count > 1;
        varies |= has_index || !access->subscripts[d].is_known;
    }
    if (!varies)
        return;
    for (const Access *other = nest->accesses.items; other < access; other++) {
        bool is_same_array = expr_same(other->element->subscript.base, element->subscript.base);
        traffic->is_consecutive &=
            !is_same_array || expr_same(other->element->subscript.subscripts.items[0],
                                        element->subscript.subscripts.items[0]);
    }
    int64_t size = type_size(element->type);
    traffic->fresh_bytes += loads_fresh_data(nest, access) ? size : 0;
    traffic->widest = size > traffic->widest ? size : traffic->widest;
    traffic->is_consecutive &= is_consecutive(nest->analysis, access);
    expr_visit_subscripts(element, find_element, &traffic->is_indirect);
}

static bool reduces(const Nest *nest) {
    VEC_EACH (variable, nest->variables)
        if ((*variable)->combiner)
            return true;
    return false;
}

// Then each thread must take its iterations in the serial order.
static bool finds_last_assignment(const Nest *nest) {
    VEC_EACH (variable, nest->variables)
        if ((*variable)->last_value == LAST_VALUE_OF_LAST_ASSIGNMENT)
            return true;
    return false;
}

// Past BYTES_IN_FLIGHT, more iterations only spread a block over more of the memory at once. And
// vectors that are wider than one access would store half of each sector at a time.
static int group_for(const Nest *nest, Traffic traffic) {
    bool is_wide = traffic.widest * 2 >= BYTES_IN_FLIGHT;
    if (traffic.fresh_bytes >= ENOUGH_BYTES && !traffic.is_transposed)
        return traffic.fresh_bytes >= ENOUGH_BYTES * 3 / 2 || traffic.widest >= BYTES_IN_FLIGHT ? 1
                                                                                                : 2;
    // Such a nest has the registers for only half the threads.
    if (reduces(nest) && nest->loops.count > 1 && nest->accesses.count == 1 &&
        survey_of(nest).nodes <= MOST_LIGHT_NODES / 2)
        return 2 * MOST_GROUP;
    if (reduces(nest) || !traffic.widest)
        return MOST_GROUP;
    if (traffic.is_transposed)
        return 2;
    if (traffic.is_indirect)
        return 1;
    if (is_wide && stores_conditionally(nest))
        return 2;
    // A division is long enough to leave memory idle, and a group shares its reciprocals.
    if (!traffic.is_consecutive || !is_wide ||
        (survey_of(nest).divides && traffic.widest < BYTES_IN_FLIGHT))
        return MOST_GROUP;
    return traffic.widest >= BYTES_IN_FLIGHT ? 1 : 2;
}

// Such as `dz(k)`.
static bool reads_by_plane(const Nest *nest) {
    VEC_EACH (access, nest->accesses)
        if (count_loops_in(access) == 1 && access->estimates[0].loops == 1U << 2U)
            return true;
    return false;
}

static bool has_given_block(const Nest *nest) {
    return nest->launch.block[0] || nest->launch.block[1] || nest->launch.block[2];
}

// A thread that takes several iterations of a simple body has more loads in flight.
void group_iterations(Work *work, Nest *nest) {
    const Options *options = &work->checker.context->options;
    Schedule *schedule = &nest->schedules[ON_GPU];
    Survey survey = survey_of(nest);
    if (!schedule->axes || survey.nodes > MOST_GROUPED_NODES || nest->is_small ||
        !options->optimization)
        return;
    Traffic traffic = {.is_consecutive = true};
    VEC_EACH (access, nest->accesses)
        add_traffic(nest, access, &traffic);
    if (survey.is_simple)
        schedule->group = group_for(nest, traffic);
    if (schedule->group > 1 && schedule->axes > 1 && !traffic.is_transposed &&
        !finds_last_assignment(nest))
        schedule->group_axis = ANY_AXIS;
    schedule->keeps_to_plane = survey.divides && reads_by_plane(nest);
    nest->analysis->is_light = traffic.fresh_bytes < ENOUGH_BYTES;
    schedule->least_grouped = LEAST_GROUPED_ITERATIONS;
    schedule->grouped_block_threads = BLOCK_THREADS;
    if (traffic.is_transposed && schedule->group == 2)
        schedule->block_width = WARP_THREADS / 2;
    else if (schedule->axes > 1 && schedule->group > 1 && !reduces(nest))
        schedule->grouped_block_threads = BLOCK_THREADS / 2;
    else if (schedule->axes == 1 && schedule->group > 1 && reduces(nest) &&
             survey.nodes <= MOST_LIGHT_NODES && !has_given_block(nest) && !options->register_limit)
        schedule->grouped_block_threads = LARGE_BLOCK_THREADS; // since it has few blocks
}

// ---- Direction ----

// What the launch before touched last is still in the L2 cache. The order of a reduction is fixed,
// and the tiles of a scan wait for earlier ones.
void alternate_sweeps(Work *work, Nest *nest) {
    Schedule *schedule = &nest->schedules[ON_GPU];
    schedule->alternates = work->checker.context->options.optimization && schedule->axes &&
                           nest->is_free_of_side_effects && nest->order == LOOP_PARALLEL &&
                           !nest->scans;
    VEC_EACH (variable, nest->variables)
        schedule->alternates &= !(*variable)->combiner && !(*variable)->last_value;
}
