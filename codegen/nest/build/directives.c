// Builds the region of each `!$cuf kernel do`, and decides how many of its loops threads share.
//
// A nest is often tight but for a line such as `km = k - 1` between two of its loops. If that line
// gives the same value in every inner iteration, each can compute it, and the inner loop can be
// shared out too. A loop that cannot be stays in the body, and each thread runs it whole.
#include "codegen/nest/analysis.h"
#include "frontend/effects/dependence.h"
#include "frontend/effects/paths.h"
#include "frontend/sema/rules/host_data.h"
#include "frontend/sema/rules/host_rules.h"

// ---- Whether a loop can be shared out ----

typedef struct Mapping {
    Analysis *analysis;
    Arena *arena;
    Flow *flow;
} Mapping;

static const Extent *extent_of(const Mapping *mapping, const Stmt *stmt) {
    return map_get(&mapping->flow->extents, stmt);
}

// Whether the inner loop's iterations pass a value on in a LOCAL variable of a loop around it.
static bool carries_local(const Mapping *mapping, Symbol *local, const Extent *inner) {
    Expr *variable = variable_expr(&mapping->analysis->checker, local, (Span){0});
    Changes changes = changes_in(mapping->arena, mapping->flow, inner->all);
    Reach reach = {
        mapping->flow, {(Step **)&inner->body_start, 1, 1}, inner->body_end, .data = variable};
    paths_search(mapping->arena, &reach);
    VEC_EACH (step, reach.reached)
        if ((*step)->kind == STEP_READ)
            return may_change(&changes, variable);
    return false;
}

// A search for a jump out of an iteration of the last of `count` levels.
typedef struct Leaving {
    const Analysis *analysis;
    int count;
    const Stmt *found;
} Leaving;

static void find_leaving(Stmt *stmt, void *state) {
    Leaving *leaving = state;
    bool leaves = stmt->kind == STMT_RETURN;
    for (int i = 0; (stmt->kind == STMT_EXIT || stmt->kind == STMT_CYCLE) && i < leaving->count;
         i++)
        leaves |= stmt->leave.construct == leaving->analysis->levels.items[i].loop &&
                  (stmt->kind == STMT_EXIT || i + 1 < leaving->count);
    if (leaves && !leaving->found)
        leaving->found = stmt;
    stmt_visit_children(stmt, find_leaving, state);
}

static const Stmt *first_leaving(const Analysis *analysis, int count) {
    Leaving leaving = {analysis, count, NULL};
    find_leaving(analysis->levels.items[count - 1].loop, &leaving);
    return leaving.found;
}

static bool is_whole_body(const Mapping *mapping, int index) {
    const Level *level = &mapping->analysis->levels.items[index];
    const Extent *outer = extent_of(mapping, level[-1].loop),
                 *own = extent_of(mapping, level->loop);
    VEC_EACH (line, level->lines)
        if (!can_repeat_line(mapping->arena, mapping->flow, *line, outer->body_end->index))
            return false;
    for (int i = 0; i < index; i++)
        VEC_EACH (local, mapping->analysis->levels.items[i].locals)
            if (carries_local(mapping, *local, own))
                return false;
    return true;
}

// The host evaluates the limits once, before any iteration.
static const Step *variant_limit(const Mapping *mapping, const Level *level) {
    const Extent *outermost = extent_of(mapping, mapping->analysis->levels.items[0].loop);
    Changes changes = changes_in(mapping->arena, mapping->flow, outermost->all);
    STEPS_EACH (step, mapping->flow, extent_of(mapping, level->loop)->heading)
        if (step->kind == STEP_READ && host_is_out_of_reach(step->data) &&
            may_change(&changes, step->data))
            return step;
    return NULL;
}

static void warn_of_body(Context *context, const Stmt *loop) {
    diag_warning(context, loop->span.location,
                 "the body of this loop is not just another loop, so each thread runs it whole");
}

static bool can_share_out(const Mapping *mapping, int index) {
    Checker *checker = &mapping->analysis->checker;
    const Level *level = &mapping->analysis->levels.items[index];
    if (!is_whole_body(mapping, index)) {
        warn_of_body(checker->context, level[-1].loop);
        return false;
    }
    const Step *limit = variant_limit(mapping, level);
    if (limit)
        diag_warning(checker->context, level->loop->span.location,
                     "this loop's limits depend on %s, so each thread runs it whole",
                     describe_expr(checker, limit->data));
    else if (first_leaving(mapping->analysis, index + 1))
        diag_warning(checker->context, level->loop->span.location,
                     "an iteration can end this loop, so each thread runs it whole");
    else
        return true;
    return false;
}

static int count_shared_levels(Effects *effects, Analysis *analysis, int depth) {
    Mapping mapping = {analysis, &effects->context->arena, NULL};
    int count = 1, indices = analysis->levels.items[0].loop->loop.controls.count;
    if (analysis->levels.count > 1)
        mapping.flow = flow_of_statement(effects, analysis->statement);
    for (; count < analysis->levels.count; count++) {
        if (!can_share_out(&mapping, count))
            return count;
        indices += analysis->levels.items[count].loop->loop.controls.count;
    }
    if (indices < depth)
        warn_of_body(effects->context, VEC_LAST(analysis->levels).loop);
    return count;
}

// ---- The nest's loops ----

static void leave_in_body(Checker *checker, const Level *level) {
    for (int i = 0; i < level->written.count; i++) {
        LoopControl *control = &level->loop->loop.controls.items[i];
        Expr *variable = control->variable;
        *control = level->written.items[i];
        control->variable = variable;
        check_loop_limits(checker, control);
    }
}

typedef struct Search {
    const Expr *index;
    bool in_first_subscript, found;
} Search;

static void search_expr(Expr **slot, void *state) {
    Search *search = state, inner = *search;
    search->found |= search->in_first_subscript && expr_same(*slot, search->index);
    inner.in_first_subscript = true;
    if ((*slot)->kind == EXPR_SUBSCRIPT && (*slot)->subscript.subscripts.count > 1)
        search_expr(&(*slot)->subscript.subscripts.items[0], &inner);
    search->found |= inner.found;
    if (!search->found)
        expr_visit_operands(*slot, search_expr, state);
}

static void search_stmt(Stmt *stmt, void *search) {
    stmt_visit_expressions(stmt, search_expr, search);
    stmt_visit_children(stmt, search_stmt, search);
}

// DO CONCURRENT gives its indices in no order, so x goes with one that is a first subscript.
static void put_innermost_first(Nest *nest) {
    NestLoop *loops = nest->loops.items;
    Search search = {.index = loops[0].control.variable};
    const Analysis *analysis = nest->analysis;
    if (analysis->levels.count == 1 && nest->innermost->kind == STMT_DO_CONCURRENT)
        search_stmt(analysis->levels.items[0].loop, &search);
    for (int i = 0, j = nest->loops.count - 1; !search.found && i < j; i++, j--) {
        NestLoop kept = loops[i];
        loops[i] = loops[j];
        loops[j] = kept;
    }
}

// The mask of DO CONCURRENT becomes an IF around the body.
static StmtList body_of(Arena *arena, const Stmt *loop) {
    if (!loop->loop.condition)
        return loop->loop.body;
    Stmt *guard = ARENA_NEW(arena, Stmt);
    *guard = (Stmt){.kind = STMT_IF, .text = loop->text, .span = loop->span};
    VEC_PUSH(arena, &guard->arms,
             (Arm){.text = loop->text,
                   .location = loop->span.location,
                   .condition = loop->loop.condition,
                   .body = loop->loop.body});
    StmtList body = {0};
    VEC_PUSH(arena, &body, guard);
    return body;
}

static void map_loops(Effects *effects, Nest *nest, int depth) {
    Analysis *analysis = nest->analysis;
    Arena *arena = &effects->context->arena;
    const Stmt *leaving = first_leaving(analysis, 1);
    if (leaving)
        diag_error(
            effects->context, leaving->span.location,
            "this loop cannot be a kernel: its iterations run at once, so none can end the others");
    int shared = count_shared_levels(effects, analysis, depth);
    for (int i = shared; i < analysis->levels.count; i++)
        leave_in_body(&analysis->checker, &analysis->levels.items[i]);
    analysis->levels.count = shared;
    VEC_EACH (level, analysis->levels) {
        for (int i = 0; i < level->written.count; i++)
            VEC_PUSH(arena, &nest->loops,
                     (NestLoop){.name = level->written.items[i].variable->name,
                                .control = level->loop->loop.controls.items[i],
                                .text = level->loop->text,
                                .independence = ITERATIONS_ASSERTED_PARALLEL,
                                .prologue = i ? (StmtList){0} : level->lines});
        VEC_EACH (line, level->lines)
            VEC_PUSH(arena, &nest->iteration, *line);
    }
    nest->innermost = VEC_LAST(analysis->levels).loop;
    nest->body = body_of(arena, nest->innermost);
    VEC_EACH (stmt, nest->body)
        VEC_PUSH(arena, &nest->iteration, *stmt);
    device_rules_check_labels(&analysis->checker, &(Unit){.statements = nest->iteration});
    put_innermost_first(nest);
}

static const Unit *unit_around(const Scope *scope) {
    while (!scope->unit)
        scope = scope->parent;
    return scope->unit;
}

static bool has_sound_indices(const Nest *nest) {
    VEC_EACH (loop, nest->loops)
        if (loop->control.variable->kind != EXPR_VARIABLE)
            return false;
    return true;
}

// Only now is it known which limits the host evaluates.
static void check_host_limits(Work *work, const Nest *nest) {
    Checker host = checker_in(&work->checker, nest->owner->scope->parent);
    VEC_EACH (level, nest->analysis->levels)
        VEC_EACH (control, level->loop->loop.controls) {
            Expr *limits[] = {control->first, control->last, control->step};
            for (int i = 0; i < COUNT_OF(limits); i++)
                if (limits[i])
                    host_rules_check_operand(&host, level->loop, limits[i]);
        }
    const LaunchRequest *asked = &nest->launch;
    Expr *values[] = {asked->grid[0],  asked->grid[1],  asked->grid[2], asked->block[0],
                      asked->block[1], asked->block[2], asked->bytes,   asked->stream};
    for (int i = 0; i < COUNT_OF(values); i++)
        if (values[i] && values[i]->kind != EXPR_COMPONENT) // those of a dim3 share their base
            host_rules_check_operand(&host, nest->analysis->statement, values[i]);
}

void build_directives(Work *work) {
    VEC_EACH (stmt, work->checker.program->loop_directives) {
        const LoopDirective *directive = (*stmt)->kernel_loop.checked;
        Nest *nest = add_nest(work, add_region(work, *stmt, (*stmt)->span.location),
                              directive->owner, *stmt);
        Action *launch = ARENA_NEW(ARENA_OF(&work->checker), Action);
        *launch = (Action){ACTION_LAUNCH, (*stmt)->text, (*stmt)->span.location, .nest = nest};
        VEC_PUSH(ARENA_OF(&work->checker), &nest->region->actions, launch);
        nest->launch = directive->launch;
        nest->reductions = directive->reductions;
        nest->analysis->host = unit_around(directive->owner->scope->parent);
        VEC_EACH (level, directive->levels)
            VEC_PUSH(ARENA_OF(&work->checker), &nest->analysis->levels, *level);
        map_loops(&work->effects, nest, directive->depth);
        nest->has_errors = directive->has_errors;
        if (!nest->has_errors)
            check_host_limits(work, nest);
        if (!has_sound_indices(nest))
            nest->region->nests.count = 0;
    }
}
