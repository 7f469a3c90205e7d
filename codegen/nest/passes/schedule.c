// Chooses a nest's schedule for each target. Each step starts from a schedule that is already
// right, so any of the later ones can be left out.
#include "codegen/nest/analysis.h"
#include "frontend/sema/rules/host_data.h"

enum {
    BLOCK_THREADS = 256,
    WARP_THREADS = 32,
    GPU_GROUP = 4,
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
    bool is_simple;
} Survey;

static void survey_expr(Expr **slot, void *state) {
    Survey *survey = state;
    Expr *expr = *slot;
    survey->nodes++;
    if (expr->value || map_get(&survey->analysis->parts, expr))
        return;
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

// A thread that takes several iterations of a simple body has more loads in flight.
void group_iterations(Work *work, Nest *nest) {
    Schedule *schedule = &nest->schedules[ON_GPU];
    Survey survey = {nest->analysis, .is_simple = true};
    VEC_EACH (stmt, nest->iteration)
        survey_stmt(*stmt, &survey);
    if (!schedule->axes || !survey.is_simple || survey.nodes > MOST_GROUPED_NODES ||
        !work->checker.context->options.optimization)
        return;
    schedule->group = GPU_GROUP;
    schedule->least_grouped = LEAST_GROUPED_ITERATIONS;
    schedule->grouped_block_threads = BLOCK_THREADS / 2;
}

// ---- Vectors ----

// A value that the kernel is given, so that it is safe to read before any iteration.
static bool is_given(const Analysis *analysis, const Expr *scale) {
    const Group *group = map_get(&analysis->parts, scale);
    return group && role_of(group) == DATUM_BY_VALUE && !group_may_be_absent(group);
}

// Whether the subscript moves by `stride` from one iteration of the innermost loop to the next.
static bool has_stride(const Analysis *analysis, const Affine *subscript, int64_t stride) {
    int64_t found = 0;
    VEC_EACH (term, subscript->terms) {
        VEC_EACH (scale, term->scales)
            if (!term->loop || !is_given(analysis, *scale))
                return false;
        found += term->loop ? 0 : term->factor;
    }
    return subscript->is_known && found == stride;
}

static bool is_consecutive(const Analysis *analysis, const Access *access) {
    const Expr *element = access->element;
    const Symbol *array = expr_whole_symbol(element->subscript.base);
    bool is = (type_is_numeric(element->type) || element->type.category == TYPE_LOGICAL) &&
              array->memory != MEMORY_CONSTANT && !SYMBOL_HAS(array, VOLATILE) &&
              !array->cray_pointer;
    for (int d = 0; d < element->subscript.subscripts.count; d++)
        is &= has_stride(analysis, &access->subscripts[d], !d);
    return is;
}

// As in a stencil, where they cannot all be aligned.
static bool have_different_offsets(const Expr *a, const Expr *b) {
    return expr_same(a->subscript.base, b->subscript.base) &&
           !expr_same(a->subscript.subscripts.items[0], b->subscript.subscripts.items[0]);
}

void choose_vectors(Work *work, Nest *nest) {
    Schedule *schedule = &nest->schedules[ON_GPU];
    const Expr *written_step = nest->loops.items[0].control.step;
    int64_t step = 1;
    if (schedule->group == 1 || (written_step && !expr_integer_value(written_step, &step)) ||
        step != 1)
        return;
    ExprList vectors = {0};
    VEC_EACH (access, nest->accesses) {
        if (!is_consecutive(nest->analysis, access))
            continue;
        VEC_EACH (other, vectors)
            if (have_different_offsets(*other, access->element))
                return;
        VEC_PUSH(ARENA_OF(&work->checker), &vectors, access->element);
    }
    schedule->vectors = vectors;
}
