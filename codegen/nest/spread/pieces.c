// Divides a kernel into the statements of spreading.h, so that no thread can tell.
//
// A statement can be repeated if it assigns only private data, and reads nothing that the kernel
// stores. Any other is a piece: a loop whose trips are independent is spread, and the rest are
// confined. Two rules keep the order of one thread's statements where it matters:
//
//   - A private value that a piece assigns stays in its part and its phase. So it may reach only
//     confined pieces of that phase, and only from another.
//   - Two pieces that use the same shared data, one of them to assign it, are in different phases
//     unless both are confined.
//
// Different threads of the user's need no order: the kernel has no barrier, atomic or VOLATILE, so
// a program in which one used what another stored would have a race already.
#include "codegen/nest/analysis.h"
#include "codegen/nest/spread/costs.h"
#include "codegen/nest/spread/warm_up.h"

#include <string.h>

enum { MOST_PHASES = 8, TRIPS_FOR_EACH_EARLY_ONE = 4 };

typedef struct Leaf Leaf;

// A statement that is taken as a whole: a loop, an action, or a construct with no loop or jump.
struct Leaf {
    const Stmt *stmt;
    StepRange steps;
    const Step *guard;
    ExprList reads, writes; // of shared data, each array once
    Dependence dependence;  // if it has a loop to spread
    const char *obstacle;   // why it is not spread, if it is a long loop that stores
    Piece piece;
    bool is_repeated;
    VEC(const Leaf *) sources; // the pieces whose private values it may read
};

typedef struct Planner {
    Effects *effects;
    Arena *arena;
    const Procedure *kernel;
    Flow *flow;
    ExprList written; // all the shared data that the kernel assigns
    VEC(Leaf) leaves;
    const char *obstacle; // to spreading any loop
} Planner;

static const Extent *extent_of(const Planner *planner, const Stmt *stmt) {
    return map_get(&planner->flow->extents, stmt);
}

static bool is_in(StepRange range, const Step *step) {
    return step->index >= range.begin && step->index < range.end;
}

// ---- Shared data ----

static void note_shared(Arena *arena, ExprList *list, Expr *data) {
    if (is_private_data(data) || expr_root_symbol(data)->predefined)
        return;
    data = data->kind == EXPR_SUBSCRIPT ? data->subscript.base : data;
    VEC_EACH (other, *list)
        if (expr_same(*other, data))
            return;
    VEC_PUSH(arena, list, data);
}

static bool lists_meet(ExprList a, ExprList b) {
    VEC_EACH (one, a)
        VEC_EACH (other, b)
            if (may_share_memory(*one, *other))
                return true;
    return false;
}

static bool reads_any_of(ExprList written, const Step *step) {
    return step->kind == STEP_READ && lists_meet(written, (ExprList){(Expr **)&step->data, 1, 1});
}

// Of the steps of a construct's own headings, or with NULL, of the kernel's declarations.
static bool can_repeat_headings(const Planner *planner, const Stmt *construct, StepRange steps) {
    STEPS_EACH (step, planner->flow, steps)
        if (step->stmt == construct && (step_writes(step) ? !is_private_data(step->data)
                                                          : reads_any_of(planner->written, step)))
            return false;
    return true;
}

// ---- Jumps ----

typedef struct JumpSearch {
    const Planner *planner;
    StepRange within;
    bool has_long_loop, has_goto, leaves;
} JumpSearch;

static void search_jumps(Stmt *stmt, void *state) {
    JumpSearch *search = state;
    if (stmt->kind == STMT_EXIT || stmt->kind == STMT_CYCLE) {
        const Extent *construct = extent_of(search->planner, stmt->leave.construct);
        search->leaves |= !construct || construct->all.begin < search->within.begin ||
                          construct->all.end > search->within.end;
    }
    search->leaves |= stmt->kind == STMT_RETURN;
    search->has_goto |= stmt->kind == STMT_GOTO || stmt->kind == STMT_ARITHMETIC_IF;
    search->has_long_loop |= is_long_loop(stmt);
    stmt_visit_children(stmt, search_jumps, state);
}

static JumpSearch jumps_in(const Planner *planner, const Stmt *stmt) {
    JumpSearch search = {planner, .within = extent_of(planner, stmt)->all};
    search_jumps((Stmt *)stmt, &search);
    return search;
}

// ---- Leaves ----

static void add_leaves(Stmt *stmt, void *state) {
    Planner *planner = state;
    if (!stmt_is_executable(stmt))
        return;
    StepRange steps = extent_of(planner, stmt)->all;
    if (stmt->kind == STMT_IF || stmt->kind == STMT_SELECT_CASE || stmt->kind == STMT_BLOCK ||
        stmt->kind == STMT_ASSOCIATE) {
        JumpSearch inside = jumps_in(planner, stmt);
        if ((inside.has_long_loop || inside.leaves) && can_repeat_headings(planner, stmt, steps)) {
            stmt_visit_children(stmt, add_leaves, planner);
            return;
        }
    }
    Leaf leaf = {stmt, steps, .guard = planner->flow->steps.items[steps.begin]->guard};
    STEPS_EACH (step, planner->flow, steps)
        if (step_accesses(step))
            note_shared(planner->arena, step_writes(step) ? &leaf.writes : &leaf.reads, step->data);
    VEC_PUSH(planner->arena, &planner->leaves, leaf);
}

static Dependence test_loop(const Planner *planner, const Stmt *loop, ExprList recomputed) {
    return dependence_of(
        &(LoopQuestion){planner->effects, planner->flow, loop, recomputed, .may_assume = true});
}

static void try_warm_up(const Planner *planner, Leaf *leaf) {
    if (leaf->dependence.obstacle != OBSTACLE_CARRIED || leaf->dependence.data->rank)
        return;
    leaf->piece.warm_up = find_warm_up(planner->arena, planner->flow, leaf->stmt);
    if (leaf->piece.warm_up.trips)
        leaf->dependence = test_loop(planner, leaf->stmt, leaf->piece.warm_up.carried);
}

// Each part evaluates the limits by itself, while others may be storing.
static bool stores_to_limits(const Planner *planner, const Leaf *leaf, const Stmt *loop) {
    STEPS_EACH (step, planner->flow, extent_of(planner, loop)->heading)
        if (step_writes(step) || reads_any_of(leaf->writes, step))
            return true;
    return false;
}

// Of two loops that are perfectly nested, the inner one is spread if the outer one is short, or if
// that coalesces the accesses. Both must then be independent.
static void choose_loop(const Planner *planner, Leaf *leaf) {
    const Stmt *outer = leaf->stmt;
    if (outer->kind != STMT_DO || !leaf->writes.count)
        return;
    const Stmt *inner = only_statement_in(outer);
    bool prefers_inner = inner && is_long_loop(inner) &&
                         (!is_long_loop(outer) || runs_along_first_index(planner->flow, inner));
    if (!prefers_inner && !is_long_loop(outer))
        return;
    leaf->obstacle = planner->obstacle;
    if (leaf->obstacle)
        return;
    leaf->dependence = test_loop(planner, outer, (ExprList){0});
    if (is_long_loop(outer))
        try_warm_up(planner, leaf);
    if (leaf->dependence.obstacle || stores_to_limits(planner, leaf, outer)) {
        leaf->obstacle = leaf->dependence.obstacle
                             ? dependence_text(planner->arena, &leaf->dependence)
                             : "it may change what its limits are computed from";
        return;
    }
    leaf->piece.loop = is_long_loop(outer) ? outer : NULL;
    leaf->piece.must_run = leaf->dependence.must_run;
    if (!prefers_inner || leaf->piece.must_run.count || leaf->piece.warm_up.trips ||
        stores_to_limits(planner, leaf, inner))
        return;
    Dependence own = test_loop(planner, inner, (ExprList){0});
    if (!own.obstacle && !own.must_run.count)
        leaf->piece.loop = inner;
}

// ---- Private values ----

static bool finds_own_value(const Leaf *reader, const Step *read) {
    VEC_EACH (datum, reader->dependence.privates)
        if (!reader->dependence.obstacle && datum->reads_only_own &&
            designator_covers(datum->data, read->data, SUBSCRIPTS_ARE_FIXED))
            return true;
    return false;
}

static Leaf *leaf_with(const Planner *planner, const Step *step) {
    VEC_EACH (leaf, planner->leaves)
        if (is_in(leaf->steps, step))
            return leaf;
    return NULL;
}

static bool is_read_later(const Planner *planner, const Leaf *piece, const Symbol *variable) {
    STEPS_EACH (step, planner->flow, ((StepRange){piece->steps.end, planner->flow->steps.count}))
        if (step->kind == STEP_READ && expr_root_symbol(step->data) == variable)
            return true;
    return false;
}

static void follow_variable(Planner *planner, Leaf *piece, const Expr *variable) {
    Reach reach = {planner->flow, .data = variable};
    STEPS_EACH (step, planner->flow, piece->steps)
        if (step_writes(step) && expr_root_symbol(step->data) == variable->symbol)
            VEC_PUSH(planner->arena, &reach.origins, step);
    paths_search(planner->arena, &reach);
    VEC_EACH (step, reach.reached) {
        if ((*step)->kind != STEP_READ || is_in(piece->steps, *step))
            continue;
        Leaf *reader = leaf_with(planner, *step);
        bool is_in_body = reader && reader->stmt->kind == STMT_DO &&
                          !is_in(extent_of(planner, reader->stmt)->heading, *step);
        if ((is_in_body && finds_own_value(reader, *step)) ||
            !paths_are_feasible(&reach, *step, (StepList){0}))
            continue;
        const char *cause = arena_format(planner->arena, "'%s' is read at line %d",
                                         variable->symbol->name, (*step)->stmt->span.location.line);
        if (piece->piece.loop)
            piece->obstacle = cause;
        piece->piece.loop = NULL;
        if (!reader) {
            planner->obstacle = planner->obstacle ?: cause;
            continue;
        }
        if (reader->piece.loop)
            reader->obstacle = arena_format(
                planner->arena, "it needs the '%s' of line %d, which cannot be repeated",
                variable->symbol->name, piece->stmt->span.location.line);
        reader->piece.loop = NULL;
        if (!reader->sources.count || VEC_LAST(reader->sources) != piece)
            VEC_PUSH(planner->arena, &reader->sources, piece);
    }
}

// Confines the piece and its readers, if any statement after it may read a value that it assigns.
static void follow_private_values(Planner *planner, Leaf *piece) {
    Map followed = {0};
    STEPS_EACH (step, planner->flow, piece->steps) {
        if (!step_writes(step) || !is_private_data(step->data))
            continue;
        const Expr *variable = step->data;
        while (expr_base(variable))
            variable = expr_base(variable);
        if (!map_get(&followed, variable->symbol) &&
            is_read_later(planner, piece, variable->symbol))
            follow_variable(planner, piece, variable);
        map_put(planner->arena, &followed, variable->symbol, piece);
    }
}

// ---- Phases ----

static bool are_in_different_arms(const Leaf *a, const Leaf *b) {
    for (const Step *one = a->guard; one; one = one->guard)
        for (const Step *other = b->guard; other; other = other->guard)
            if (one->test == other->test && one->holds != other->holds)
                return true;
    return false;
}

static bool pieces_conflict(const Leaf *a, const Leaf *b) {
    return !are_in_different_arms(a, b) &&
           (lists_meet(a->writes, b->reads) || lists_meet(a->writes, b->writes) ||
            lists_meet(a->reads, b->writes));
}

static void choose_phase(Planner *planner, Leaf *leaf) {
    int *phase = &leaf->piece.phase;
    *phase = leaf->sources.count ? leaf->sources.items[0]->piece.phase : 0;
    for (const Leaf *earlier = planner->leaves.items; earlier < leaf; earlier++) {
        int least = earlier->piece.phase + (earlier->piece.loop || leaf->piece.loop);
        if (!earlier->is_repeated && least > *phase && pieces_conflict(earlier, leaf))
            *phase = least;
    }
    bool fits = *phase < MOST_PHASES;
    VEC_EACH (source, leaf->sources)
        fits &= (*source)->piece.phase == *phase;
    if (!fits)
        planner->obstacle = arena_format(planner->arena, "line %d must wait for it",
                                         leaf->stmt->span.location.line);
}

static void classify(Planner *planner, Leaf *leaf) {
    leaf->is_repeated = !leaf->writes.count && !leaf->sources.count &&
                        !lists_meet(planner->written, leaf->reads) &&
                        !has_unknown_trips(leaf->stmt);
    if (!leaf->is_repeated) {
        follow_private_values(planner, leaf);
        choose_phase(planner, leaf);
    }
    JumpSearch jumps = jumps_in(planner, leaf->stmt);
    if (!leaf->piece.loop && (jumps.has_goto || (jumps.leaves && !leaf->is_repeated)))
        planner->obstacle =
            arena_format(planner->arena, "line %d may jump", leaf->stmt->span.location.line);
}

// ---- The whole kernel ----

// A callee is not told which thread it stands for.
typedef struct Survey {
    bool names_block_z, names_thread_x; // in a callee
    bool has_shared_memory, has_side_effect, has_private_alias;
} Survey;

static bool names_word(const Expr *data, Predefined which, const char *axis) {
    return expr_root_symbol(data)->predefined == which &&
           (data->kind != EXPR_COMPONENT || strcmp(data->component.symbol->name, axis) == 0);
}

static void survey_procedure(const Planner *planner, const Procedure *procedure, Survey *survey) {
    VEC_EACH (item, flow_of_unit(planner->effects, procedure->unit)->steps) {
        const Step *step = *item;
        survey->has_side_effect |= step->kind >= STEP_SIDE_EFFECT;
        if (!step_accesses(step))
            continue;
        const Symbol *root = expr_root_symbol(step->data);
        survey->has_shared_memory |= root->memory == MEMORY_SHARED;
        if (procedure == planner->kernel) {
            survey->has_private_alias |=
                root->memory == MEMORY_THREAD && (may_have_alias(step->data) || root->cray_pointer);
            continue;
        }
        survey->names_thread_x |= names_word(step->data, PREDEFINED_THREAD_IDX, "x");
        survey->names_block_z |= names_word(step->data, PREDEFINED_BLOCK_IDX, "z") ||
                                 names_word(step->data, PREDEFINED_GRID_DIM, "z");
    }
}

static Survey survey_kernel(const Planner *planner) {
    Survey survey = {0};
    survey_procedure(planner, planner->kernel, &survey);
    VEC_EACH (callee, planner->kernel->facts.callees)
        survey_procedure(planner, *callee, &survey);
    return survey;
}

// Its threads keep nothing from one iteration to the next, and each takes one at a time.
static bool is_plain_loop_kernel(const LoopKernel *kernel) {
    VEC_EACH (variable, kernel->variables)
        if ((*variable)->home)
            return false;
    return !kernel->pass && kernel->nest->order == LOOP_PARALLEL;
}

static const char *obstacle_in_kernel(const Procedure *kernel, Survey survey) {
    if (kernel->facts.communicates || survey.has_shared_memory || kernel->cluster_dims[0] ||
        SYMBOL_HAS(kernel->symbol, GRID_GLOBAL))
        return "the kernel's threads may work together";
    if (survey.has_side_effect || kernel->facts.dispatches)
        return "the kernel has output, a clock or a call that is not known";
    if (survey.has_private_alias || kernel->facts.takes_addresses)
        return "the kernel has pointers or targets of its own";
    if (kernel->loop && !is_plain_loop_kernel(kernel->loop))
        return "the kernel has a reduction, a last value or a check";
    return survey.names_block_z ? "a procedure that it calls asks for its block in z" : NULL;
}

// The cost of the piece, for each trip of its spread loop.
static int64_t cost_for_each_trip(const Leaf *leaf) {
    int64_t around = leaf->stmt == leaf->piece.loop ? 1 : constant_trips(leaf->stmt);
    return cost_of_trip(leaf->piece.loop) * (around < 0 ? TRIPS_OF_LONG_LOOP : around);
}

// Returns NULL if too little of the work would be spread.
static Spreading *collect_pieces(const Planner *planner, Survey survey) {
    Spreading *spreading = ARENA_NEW(planner->arena, Spreading);
    spreading->written = planner->written;
    const Leaf *heaviest = NULL;
    int64_t spread = 0, confined = 0, most = 0;
    VEC_EACH (leaf, planner->leaves) {
        int64_t cost = cost_of_statement(leaf->stmt, TRIPS_OF_LONG_LOOP);
        *(leaf->is_repeated  ? &spreading->repeated_cost
          : leaf->piece.loop ? &spread
                             : &confined) += cost;
        if (leaf->is_repeated)
            continue;
        map_put(planner->arena, &spreading->pieces, leaf->stmt, &leaf->piece);
        if (leaf->piece.phase >= spreading->phases)
            spreading->phases = leaf->piece.phase + 1;
        if (!leaf->piece.loop)
            continue;
        map_put(planner->arena, &spreading->pieces, leaf->piece.loop, &leaf->piece);
        VEC_EACH (store, leaf->piece.warm_up.stores)
            map_put(planner->arena, &spreading->stores, *store, &leaf->piece);
        spreading->spread_phases |= 1U << leaf->piece.phase;
        heaviest = cost > most ? leaf : heaviest;
        most = cost > most ? cost : most;
    }
    if (!heaviest || spread < 2 * (confined + spreading->repeated_cost))
        return NULL;
    const Stmt *loop = heaviest->piece.loop;
    spreading->is_cyclic = !survey.names_thread_x && !spreading->stores.entries.count &&
                           runs_along_first_index(planner->flow, loop);
    spreading->trips = estimate_trips(planner->arena, planner->kernel, planner->flow, loop);
    spreading->trip_cost = cost_for_each_trip(heaviest);
    spreading->repeated_cost +=
        spreading->trip_cost * heaviest->piece.warm_up.trips * TRIPS_FOR_EACH_EARLY_ONE;
    return spreading;
}

static const char *outcome_of(const Planner *planner, const Spreading *spreading,
                              const Leaf *leaf) {
    if (leaf->obstacle || !spreading)
        return arena_format(planner->arena, "stays in its thread, since %s",
                            leaf->obstacle ?: planner->obstacle ?: "most of the work is outside it");
    if (spreading->is_cyclic)
        return "may be spread over neighbouring threads";
    return leaf->piece.warm_up.trips
               ? "may be spread over more blocks, which recompute what it carries"
               : "may be spread over more blocks";
}

static void report(const Planner *planner, const Spreading *spreading) {
    VEC_EACH (leaf, planner->leaves) {
        const Stmt *loop = leaf->piece.loop ?: leaf->stmt;
        if ((leaf->obstacle || leaf->piece.loop) && is_long_loop(loop))
            diag_info(planner->effects->context, loop->span.location, "the loop over '%s' %s",
                      expr_root_symbol(loop->loop.controls.items[0].variable)->name,
                      outcome_of(planner, spreading, leaf));
    }
}

static void find_long_loop(Stmt *stmt, void *found) {
    *(bool *)found |= is_long_loop(stmt);
    stmt_visit_children(stmt, find_long_loop, found);
}

// A nest of three loops has threads enough, so it gains only if its accesses coalesce.
static bool wants_threads(const Procedure *kernel, const Planner *planner) {
    bool wants = !kernel->loop || kernel->loop->loops.count < LOOP_AXES;
    VEC_EACH (leaf, planner->leaves)
        wants |= is_long_loop(leaf->stmt) && runs_along_first_index(planner->flow, leaf->stmt);
    return wants;
}

static const Spreading *plan(Effects *effects, const Procedure *kernel) {
    Planner planner = {effects, &effects->context->arena, kernel,
                       .flow = flow_of_unit(effects, kernel->unit)};
    VEC_EACH (step, planner.flow->steps)
        if (step_writes(*step))
            note_shared(planner.arena, &planner.written, (*step)->data);
    VEC_EACH (stmt, kernel->unit->statements)
        add_leaves(*stmt, &planner);
    Survey survey = survey_kernel(&planner);
    planner.obstacle = obstacle_in_kernel(kernel, survey);
    if (!wants_threads(kernel, &planner))
        return NULL;
    if (!can_repeat_headings(&planner, NULL, (StepRange){0, planner.flow->steps.count}))
        planner.obstacle = "the kernel may change what a bound is computed from";
    VEC_EACH (leaf, planner.leaves)
        choose_loop(&planner, leaf);
    VEC_EACH (leaf, planner.leaves)
        if (!planner.obstacle)
            classify(&planner, leaf);
    Spreading *spreading = planner.obstacle ? NULL : collect_pieces(&planner, survey);
    if (effects->context->options.report_loops)
        report(&planner, spreading);
    return spreading;
}

// The checks report a thread's first fault, and follow it through its whole loop.
void spread_kernels(Effects *effects, const Program *program) {
    const Options *options = &effects->context->options;
    if (options->check_bounds || options->check_races)
        return;
    VEC_EACH (item, program->kernels) {
        Procedure *kernel = *item;
        bool has_long_loop = false;
        VEC_EACH (stmt, kernel->unit->statements)
            find_long_loop(*stmt, &has_long_loop);
        if (has_long_loop &&
            (!kernel->loop || (kernel->loop->nest->analysis->host && !kernel->loop->tiling)))
            kernel->spreading = plan(effects, kernel);
    }
}
