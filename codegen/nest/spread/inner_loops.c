// Lets an inner loop of a `!$cuf kernel do` join the directive's own, if its iterations are proved
// independent:
//
//     !$cuf kernel do                     !$cuf kernel do(2)
//     do j = 1, m                         do j = 1, m
//       jp = j + 1            becomes       jp = j + 1
//       do i = 1, n                         do i = 1, n
//
// The later passes then treat all alike. It follows the passes that find how threads share the
// data, takes only a nest for which their answer is simple, and runs them again. Any other inner
// loop is left to pieces.c, which decides at each launch.
//
// The proof takes dummies to be distinct. If a launch finds that they are not, it gives the loop
// one thread; see CufSchedule.serial_axes.
#include "codegen/nest/spread/inner_loops.h"

#include "codegen/nest/spread/costs.h"
#include "frontend/sema/rules/host_data.h"

enum { COST_OF_CHEAP_LINES = 8 };

// The lines of a body, and the loop that ends it.
typedef struct Candidate {
    Level level;
    const Extent *extent;
    bool is_along_first_index;
} Candidate;

static bool find_candidate(const Analysis *analysis, StmtList body, Candidate *candidate) {
    Level level = {0};
    VEC_EACH (stmt, body)
        if (stmt_is_executable(*stmt) && (*stmt)->kind != STMT_CONTINUE)
            VEC_PUSH(ARENA_OF(&analysis->checker), &level.lines, *stmt);
    if (!level.lines.count || !is_long_loop(VEC_LAST(level.lines)))
        return false;
    level.loop = level.lines.items[--level.lines.count];
    *candidate = (Candidate){level, map_get(&analysis->flow->extents, level.loop),
                             runs_along_first_index(analysis->flow, level.loop)};
    return true;
}

// ---- Whether it may ----

// Lists the reductions. Any other value that leaves an iteration would fix the order of the loops.
static bool has_simple_data(const Nest *nest, const Expr *index, ExprList *reduced) {
    const Analysis *analysis = nest->analysis;
    Arena *arena = ARENA_OF(&analysis->checker);
    bool is_simple = nest->order == LOOP_PARALLEL && !nest->can_run_in_order;
    VEC_EACH (group, analysis->groups) {
        const LoopVariable *variable = group->datum.variable;
        is_simple &= !variable || !variable->last_value || expr_same(group->datum.key, index);
        if (variable && variable->combiner)
            VEC_PUSH(arena, reduced, group->datum.key);
    }
    VEC_EACH (datum, analysis->device_data) {
        is_simple &= datum->variable && datum->variable->combiner;
        VEC_PUSH(arena, reduced, datum->key);
    }
    VEC_EACH (key, *reduced)
        is_simple &= !(*key)->rank;
    STEPS_EACH (step, analysis->flow, analysis->outermost->all)
        is_simple &= !step_accesses(step) || !expr_root_symbol(step->data)->predefined;
    return is_simple;
}

// The host evaluates them once, and does so even if the loops around have no iteration.
static bool has_host_limits(const Nest *nest, const Candidate *candidate) {
    const LoopControl *control = candidate->level.loop->loop.controls.items;
    const Symbol *index = expr_whole_symbol(control->variable);
    bool has = control->variable->kind == EXPR_VARIABLE && !index->selector &&
               !is_of_device_code(index) && host_is_out_of_reach(control->variable) &&
               is_safe_to_evaluate(control->first) && is_safe_to_evaluate(control->last);
    STEPS_EACH (step, nest->analysis->flow, candidate->extent->heading)
        has &= step->kind == STEP_READ && host_is_out_of_reach(step->data) &&
               !is_of_device_code(expr_root_symbol(step->data)) &&
               !may_change(&nest->analysis->changes, step->data);
    return has;
}

static bool may_be_view(const Expr *data) {
    for (; data; data = expr_base(data)) {
        const Symbol *whole = expr_whole_symbol(data);
        if (whole && (SYMBOL_HAS(whole, POINTER) ||
                      (SYMBOL_HAS(whole, ALLOCATABLE) && may_be_view_in_any_file(whole))))
            return true;
    }
    return false;
}

// Only a launch can tell whether C_F_POINTER has made two arrays overlap, which is too late here.
static bool may_store_to_view(const Nest *nest, const Candidate *candidate) {
    const Analysis *analysis = nest->analysis;
    STEPS_EACH (store, analysis->flow, candidate->extent->all) {
        if (!step_writes(store) || is_private_data(store->data))
            continue;
        VEC_EACH (group, analysis->groups)
            if (group->source->rank && role_of(group) == DATUM_IN_PLACE &&
                !designator_covers(group->datum.key, store->data, SUBSCRIPTS_ARE_FIXED) &&
                (may_be_view(store->data) || may_be_view(group->datum.key)))
                return true;
    }
    return false;
}

// As in `pivot = a(1, j)` before `b(i, j) = a(i, j)/pivot`, where callers give one array to both.
// Each iteration repeats the line, so even one thread would read what it has stored.
static bool lines_may_read_store(const Nest *nest, const Candidate *candidate) {
    const Flow *flow = nest->analysis->flow;
    const Extent *around = map_get(&flow->extents, nest->innermost);
    STEPS_EACH (read, flow, ((StepRange){around->body_start->index, candidate->extent->all.begin}))
        STEPS_EACH (store, flow, candidate->extent->all) {
            if (read->kind != STEP_READ || !step_writes(store) || is_private_data(read->data) ||
                is_private_data(store->data))
                continue;
            const Symbol *a = expr_root_symbol(read->data), *b = expr_root_symbol(store->data);
            if ((a->is_dummy || b->is_dummy) && a->shape.rank == b->shape.rank &&
                type_equal(a->type, b->type))
                return true;
        }
    return false;
}

static bool is_independent(Work *work, const Nest *nest, const Candidate *candidate,
                           ExprList reduced) {
    Analysis *analysis = nest->analysis;
    const Extent *around = map_get(&analysis->flow->extents, nest->innermost);
    VEC_EACH (line, candidate->level.lines)
        if (!can_repeat_line(ARENA_OF(&work->checker), analysis->flow, *line,
                             around->body_end->index))
            return false;
    Dependence dependence = dependence_of(
        &(LoopQuestion){&work->effects, analysis->flow, candidate->level.loop, .reduced = reduced});
    bool is_own = true;
    VEC_EACH (datum, dependence.privates)
        is_own &= datum->reads_only_own && !is_of_device_code(expr_root_symbol(datum->data));
    return !dependence.obstacle && is_own;
}

// ---- Whether it gains ----

// Off the first index, a loop is often a short one over species. A launch can tell, so that is left
// to pieces.c, unless there is a reduction, which that cannot spread. And only `interchange` can
// take such a loop off the axis that coalesces.
static bool gains(const Options *options, const Nest *nest, const Candidate *candidate,
                  bool reduces) {
    int64_t repeated = 0;
    VEC_EACH (line, candidate->level.lines)
        repeated += cost_of_statement(*line, TRIPS_OF_LONG_LOOP);
    if (repeated > COST_OF_CHEAP_LINES + cost_of_trip(candidate->level.loop))
        return false;
    const LaunchRequest *asked = &nest->launch;
    if (asked->grid[0] || asked->grid[1] || asked->grid[2])
        return false;
    Candidate next;
    bool leads_to_first_index =
        nest->loops.count + 1 < LOOP_AXES &&
        find_candidate(nest->analysis, candidate->level.loop->loop.body, &next) &&
        next.is_along_first_index;
    return candidate->is_along_first_index ||
           (pass_is_on(options, "interchange") && !asked->block[0] && !asked->block[1] &&
            !asked->block[2] && (reduces || leads_to_first_index));
}

// ---- The nest ----

static void add_level(Nest *nest, Level level) {
    Analysis *analysis = nest->analysis;
    Arena *arena = ARENA_OF(&analysis->checker);
    LoopControl control = level.loop->loop.controls.items[0];
    NestLoopList loops = {0};
    VEC_PUSH(arena, &loops,
             (NestLoop){control.variable->symbol->name, control, level.loop->text,
                        ITERATIONS_PROVED_PARALLEL, .prologue = level.lines, .was_serial = true});
    VEC_EACH (loop, nest->loops)
        VEC_PUSH(arena, &loops, *loop);
    nest->loops = loops;
    VEC_PUSH(arena, &analysis->levels, level);
    nest->iteration.count -= nest->body.count;
    VEC_EACH (line, level.lines)
        VEC_PUSH(arena, &nest->iteration, *line);
    nest->innermost = level.loop;
    nest->body = level.loop->loop.body;
    VEC_EACH (stmt, nest->body)
        VEC_PUSH(arena, &nest->iteration, *stmt);
}

static void analyse_again(Work *work, Nest *nest) {
    Analysis *analysis = nest->analysis;
    analysis->groups.count = analysis->device_data.count = nest->variables.count = 0;
    analysis->parts = nest->assignments = (Map){0};
    find_data(work, nest);
    find_carried_values(work, nest);
    find_last_values(work, nest);
}

void share_inner_loops(Work *work, Nest *nest) {
    Context *context = work->checker.context;
    const Options *options = &context->options;
    if (!nest->analysis->host || !options->optimization || options->check_races)
        return;
    Candidate candidate;
    while (nest->loops.count < LOOP_AXES &&
           find_candidate(nest->analysis, nest->body, &candidate)) {
        const Stmt *loop = candidate.level.loop;
        const Expr *index = loop->loop.controls.items[0].variable;
        ExprList reduced = {0};
        if (!has_simple_data(nest, index, &reduced) || !has_host_limits(nest, &candidate) ||
            !gains(options, nest, &candidate, reduced.count) ||
            may_store_to_view(nest, &candidate) || lines_may_read_store(nest, &candidate) ||
            !is_independent(work, nest, &candidate, reduced))
            return;
        add_level(nest, candidate.level);
        analyse_again(work, nest);
        if (options->report_loops)
            diag_info(context, loop->span.location,
                      "the loop over '%s' is independent, and is shared out too",
                      index->symbol->name);
    }
}
