// Each datum that the loop assigns is tested by itself. array_flow.c gives the bytes that trip t
// may write, W(t), and may read before it has written them, R(t). The iterations are independent if
//
//     private data    W(s) and R(t) are disjoint for s < t
//     shared data     W(s) is disjoint from R(t) and from W(t) for s /= t
//
// So in `do k = 2, n, 2; kp = k + 1; a(k) = a(kp)` the scalar kp has no R, and for `a` the equation
// 2 + 2*s = 3 + 2*t has no solution. A search of the flow graph settles most scalars sooner.
#include "frontend/effects/dependence.h"

#include "frontend/ast/intrinsics/intrinsics.h"
#include "frontend/effects/elements/array_flow.h"
#include "frontend/effects/overlap.h"
#include "frontend/effects/paths.h"
#include "frontend/sema/rules/host_data.h"

typedef struct Prover {
    const LoopQuestion *question;
    Arena *arena;
    const Extent *extent;
    const LoopControl *control;
    Changes changes;       // in the body, and the index
    Map scopes;            // those in the body
    ControlList assumable; // the inner loops that could be in Dependence.must_run
    Dependence result;
} Prover;

// ---- Data ----

bool is_private_data(const Expr *data) {
    const Symbol *root = expr_root_symbol(data);
    if (goes_through_pointer(data) || root->cray_pointer)
        return false;
    if (!is_of_device_code(root))
        return host_is_out_of_reach(data);
    return root->is_dummy ? SYMBOL_HAS(root, VALUE)
                          : !symbol_is_static(root) && root->memory != MEMORY_SHARED;
}

bool may_share_memory(const Expr *a, const Expr *b) {
    return is_private_data(a) || is_private_data(b) ? may_overlap(a, b) : may_share_elements(a, b);
}

static bool must_exist(const Expr *designator) {
    if (designator->kind == EXPR_SUBSCRIPT) {
        const Expr *array = designator->subscript.base;
        bool is_fixed = expr_element_count(array) != EXTENT_UNKNOWN;
        VEC_EACH (subscript, designator->subscript.subscripts)
            is_fixed &= (*subscript)->value != NULL;
        return is_fixed && must_exist(array);
    }
    const Symbol *whole = expr_whole_symbol(designator);
    if (!whole || symbol_is_indirect(whole) || SYMBOL_HAS(whole, OPTIONAL) ||
        SYMBOL_HAS(whole, VOLATILE) || whole->cray_pointer)
        return false;
    const Expr *outer = whole->selector ?: expr_base(designator);
    return !outer || !expr_is_variable(outer) || must_exist(outer);
}

static void check_safety(Expr **slot, void *is_safe) {
    Expr *expr = *slot;
    if (expr->value)
        return;
    if (expr_root_symbol(expr)) {
        *(bool *)is_safe &= must_exist(expr);
        return;
    }
    int64_t divisor;
    IntrinsicId id = expr->kind == EXPR_INTRINSIC ? expr->intrinsic.which->id : INTRINSIC_LOC;
    bool is_total = expr->kind == EXPR_OPERATION
                        ? expr->operation.op <= OP_MULTIPLY ||
                              (expr->operation.op == OP_DIVIDE &&
                               expr_integer_value(expr->operation.right, &divisor) && divisor > 0)
                        : expr->kind == EXPR_CONVERT || id == INTRINSIC_MAX || id == INTRINSIC_MIN;
    // The descriptor of an allocatable is there even if its elements are not.
    if (id == INTRINSIC_SIZE || id == INTRINSIC_LBOUND || id == INTRINSIC_UBOUND) {
        const Expr *array = expr->intrinsic.arguments.items[0];
        const Expr *dimension = expr->intrinsic.arguments.items[1];
        *(bool *)is_safe &=
            (!dimension || dimension->value) && expr_whole_symbol(array) &&
            (expr_base(array) ? must_exist(expr_base(array)) : !expr_is_optional_dummy(array));
        return;
    }
    *(bool *)is_safe &= is_total && expr->type.category == TYPE_INTEGER;
    expr_visit_operands(expr, check_safety, is_safe);
}

bool is_safe_to_evaluate(Expr *expr) {
    bool is_safe = true;
    if (expr)
        check_safety(&expr, &is_safe);
    return is_safe;
}

// ---- Lines before the loop ----

// An update must happen once for each outer iteration, though the inner loop has none or many.
static bool assigns_private_scalar(const Stmt *line) {
    const Expr *target = line->kind == STMT_ASSIGNMENT ? line->assignment.target : NULL;
    return target && !line->label && !line->assignment.defined && target->kind == EXPR_VARIABLE &&
           !target->rank && host_is_out_of_reach(target) && !may_have_alias(target) &&
           !update_in(line).combiner;
}

bool can_repeat_line(Arena *arena, const Flow *flow, const Stmt *line, int end) {
    if (!assigns_private_scalar(line))
        return false;
    StepRange steps = ((const Extent *)map_get(&flow->extents, line))->all,
              reads = {steps.begin, steps.end - 1};
    Changes from_here = changes_in(arena, flow, (StepRange){reads.end, end});
    Changes later = changes_in(arena, flow, (StepRange){steps.end, end});
    return !first_variant_step(&from_here, reads) && !may_change(&later, line->assignment.target);
}

// ---- The body ----

typedef struct Naming {
    const Map *scopes;
    bool names_own;
} Naming;

static void find_own_name(Expr **expr, void *state) {
    Naming *naming = state;
    naming->names_own |=
        (*expr)->kind == EXPR_VARIABLE && map_get(naming->scopes, (*expr)->symbol->owner);
    expr_visit_operands(*expr, find_own_name, state);
}

static bool is_known_before(const Prover *prover, Expr *limit) {
    Naming naming = {.scopes = &prover->scopes};
    find_own_name(&limit, &naming);
    return !naming.names_own && is_safe_to_evaluate(limit) && is_invariant(&prover->changes, limit);
}

static void survey(Stmt *stmt, void *state) {
    Prover *prover = state;
    const Scope *scope =
        stmt->kind == STMT_BLOCK || stmt->kind == STMT_ASSOCIATE        ? stmt->block.scope
        : stmt->kind == STMT_DO_CONCURRENT || stmt->kind == STMT_FORALL ? stmt->loop.scope
                                                                        : NULL;
    if (scope)
        map_put(prover->arena, &prover->scopes, scope, prover);
    // The graph of an outlined iteration has no step for its own CYCLE to lead to.
    if (stmt->kind == STMT_CYCLE &&
        !map_get(&prover->question->flow->extents, stmt->leave.construct))
        prover->result.obstacle = OBSTACLE_JUMP;
    const LoopControl *control = stmt->kind == STMT_DO ? stmt->loop.controls.items : NULL;
    if (prover->question->may_assume && control && !control->step &&
        is_known_before(prover, control->first) && is_known_before(prover, control->last))
        VEC_PUSH(prover->arena, &prover->assumable, control);
    stmt_visit_children(stmt, survey, state);
}

static Obstacle obstacle_in_control(const Prover *prover) {
    StepRange body = steps_of_body(prover->extent);
    STEPS_EACH (step, prover->question->flow, body) {
        if (step->kind >= STEP_SIDE_EFFECT ||
            (step_accesses(step) && SYMBOL_HAS(expr_root_symbol(step->data), VOLATILE)))
            return OBSTACLE_SIDE_EFFECT;
        VEC_EACH (next, step->next)
            if (step != prover->extent->body_end &&
                ((*next)->index < body.begin || (*next)->index >= body.end))
                return OBSTACLE_JUMP;
    }
    return OBSTACLE_NONE;
}

// ---- Two trips ----

typedef struct Trips {
    Unknowns unknowns;
    Values values;
    Linear counter; // of trips from 0, or the index itself if its step is not constant
    SetUnion range; // of the counter
    bool is_ordered;
} Trips;

// A limit has the value that it had before the loop.
static Linear value_of_limit(const Prover *prover, Trips *trips, Expr *limit) {
    return is_invariant(&prover->changes, limit) ? value_of_expr(&trips->values, limit)
                                                 : unknown_new(&trips->unknowns, DEPTH_OUTSIDE);
}

static void count_trips(const Prover *prover, Trips *trips) {
    SetSolver *solver = &trips->unknowns.solver;
    Linear index = value_of_limit(prover, trips, prover->control->first);
    Linear last = value_of_limit(prover, trips, prover->control->last);
    trips->counter = unknown_new(&trips->unknowns, DEPTH_OF_ITERATION);
    int64_t step = 1;
    trips->is_ordered =
        (!prover->control->step || expr_integer_value(prover->control->step, &step)) && step &&
        linear_add(&index, step, trips->counter);
    IntegerSet range = {0};
    if (trips->is_ordered) {
        set_require_at_most(solver, &range, linear_constant(0), trips->counter);
        set_require_at_most(solver, &range, step > 0 ? index : last, step > 0 ? last : index);
    }
    trips->range = union_of_set(solver, range);
    values_assign(&trips->values, expr_root_symbol(prover->control->variable),
                  trips->is_ordered ? index : trips->counter);
}

// Leaves only the unknowns that two trips have in common, and a counter.
static SetUnion in_trip(Trips *trips, SetUnion sets, Linear counter) {
    SetSolver *solver = &trips->unknowns.solver;
    int own = trips->counter.terms[0].unknown;
    sets = without_depth(&trips->unknowns, union_intersection(solver, sets, trips->range), 0, own,
                         OVERESTIMATE);
    return union_renamed(solver, sets, own, counter.terms[0].unknown);
}

static SetUnion where_at_most(SetSolver *solver, Linear less, int gap, Linear more) {
    IntegerSet set = {0};
    less.constant += gap;
    set_require_at_most(solver, &set, less, more);
    return union_of_set(solver, set);
}

// The bytes, and the values from outside the loop, with which two trips depend on each other.
static SetUnion find_conflicts(Trips *trips, IterationUses uses, bool is_private) {
    SetSolver *solver = &trips->unknowns.solver;
    Linear writer = unknown_new(&trips->unknowns, DEPTH_OUTSIDE);
    Linear user = unknown_new(&trips->unknowns, DEPTH_OUTSIDE);
    SetUnion pairs = where_at_most(solver, writer, 1, user);
    if (!is_private || !trips->is_ordered)
        pairs = union_of(solver, pairs, where_at_most(solver, user, 1, writer));
    SetUnion used = is_private ? uses.exposed : union_of(solver, uses.exposed, uses.may_write);
    SetUnion written = union_intersection(solver, in_trip(trips, uses.may_write, writer), pairs);
    return union_intersection(solver, written, in_trip(trips, used, user));
}

// Assumes that inner loops run, for as long as that rules out some of the conflicts.
static SetUnion assume_trips(const Prover *prover, Trips *trips, SetUnion conflicts,
                             ControlList *assumed) {
    SetSolver *solver = &trips->unknowns.solver;
    VEC_EACH (control, prover->assumable) {
        SetUnion runs = where_at_most(solver, value_of_expr(&trips->values, (*control)->first), 0,
                                      value_of_expr(&trips->values, (*control)->last));
        SetUnion rest = union_intersection(solver, conflicts, runs);
        if (!runs.count || rest.count == conflicts.count)
            continue;
        conflicts = rest;
        VEC_PUSH(prover->arena, assumed, *control);
    }
    return conflicts;
}

// The bounds of an automatic array are what they were computed from, unless that changes anywhere.
// Those of shared data are not trusted, since old code declares `a(1)`.
static void find_bounds(const Prover *prover, const Expr *array, Bounds *bounds) {
    const Symbol *whole = expr_whole_symbol(array);
    if (!array->rank || whole->shape.kind != SHAPE_EXPLICIT || !is_private_data(array))
        return;
    const Flow *flow = prover->question->flow;
    Changes all = changes_in(prover->arena, flow, (StepRange){0, flow->steps.count});
    for (int d = 0; d < array->rank; d++) {
        Bounds declared = whole->shape.bounds[d];
        bool is_own = is_of_device_code(whole) && !whole->owner->procedure->owns_nest;
        if (((!declared.lower || declared.lower->value) && declared.upper->value) ||
            (is_own && is_invariant(&all, declared.lower) && is_invariant(&all, declared.upper)))
            bounds[d] = declared;
    }
}

static bool trips_are_independent(Prover *prover, PrivateDatum *datum, bool unrolls) {
    if (type_size(datum->data->type) <= 0 || datum->data->rank == RANK_UNKNOWN)
        return false;
    Bounds bounds[MAX_RANK] = {0};
    find_bounds(prover, datum->data, bounds);
    ArrayQuestion question = {prover->question->effects, &prover->changes,
                              prover->question->loop->loop.body, datum->data, bounds};
    Arena scratch = {.when_exhausted = prover->arena->when_exhausted};
    Trips trips = {.unknowns = unknowns_start(&scratch, &prover->changes)};
    trips.values.unknowns = &trips.unknowns;
    count_trips(prover, &trips);
    IterationUses uses = uses_of_iteration(&question, trips.values, unrolls);
    ControlList assumed = {0};
    SetUnion conflicts = find_conflicts(&trips, uses, is_private_data(datum->data));
    if (conflicts.count)
        conflicts = assume_trips(prover, &trips, conflicts, &assumed);
    arena_release(&scratch);
    if (conflicts.count || trips.unknowns.solver.has_given_up)
        return false;
    datum->reads_only_own = !uses.exposed.count;
    VEC_EACH (control, assumed)
        VEC_PUSH(prover->arena, &prover->result.must_run, *control);
    return true;
}

// ---- One datum ----

static bool is_assigned_first(const Prover *prover, const Expr *data) {
    Reach reach = {prover->question->flow,
                   {(Step **)&prover->extent->body_start, 1, 1},
                   prover->extent->body_end,
                   .data = data};
    paths_search(prover->arena, &reach);
    VEC_EACH (step, reach.reached)
        if ((*step)->kind == STEP_READ && paths_are_feasible(&reach, *step, (StepList){0}))
            return false;
    return true;
}

// The longest start of a designator that is a whole variable or component, the same in all trips.
static const Expr *invariant_whole(const Prover *prover, const Expr *data) {
    const Expr *whole = NULL;
    for (const Expr *part = data; part; part = expr_base(part)) {
        if (part->kind == EXPR_SUBSCRIPT)
            VEC_EACH (subscript, part->subscript.subscripts)
                whole = !part->rank && is_invariant(&prover->changes, *subscript) ? whole : NULL;
        if (!whole && expr_whole_symbol(part) && !(expr_base(part) && expr_base(part)->rank))
            whole = part;
    }
    return whole;
}

// The first access that may reach the datum in some other way than as a part of it.
static const Step *find_other_name(const Prover *prover, const Expr *datum) {
    STEPS_EACH (step, prover->question->flow, prover->changes.range)
        if (step_accesses(step) && may_share_memory(datum, step->data) &&
            !designator_covers(datum, step->data, SUBSCRIPTS_ARE_FIXED))
            return step;
    return NULL;
}

// Tests all of the variable or component that the write is to, and returns that.
static const Expr *test_write(Prover *prover, const Step *write) {
    const Expr *data = invariant_whole(prover, write->data);
    const Step *other = find_other_name(prover, data);
    while (other && expr_base(data)) {
        const Expr *outer = invariant_whole(prover, expr_base(data));
        if (!designator_covers(outer, data, SUBSCRIPTS_ARE_FIXED))
            break;
        data = outer;
        other = find_other_name(prover, data);
    }
    Dependence *result = &prover->result;
    PrivateDatum datum = {data, .reads_only_own = true};
    bool is_private = is_private_data(data);
    if (other) {
        result->obstacle = expr_root_symbol(other->data) == expr_root_symbol(data)
                               ? OBSTACLE_SHARED
                               : OBSTACLE_OVERLAP;
        result->other = other->data;
    } else if (!is_private) {
        result->obstacle =
            trips_are_independent(prover, &datum, false) ? OBSTACLE_NONE : OBSTACLE_SHARED;
    } else if (is_assigned_first(prover, data) || trips_are_independent(prover, &datum, false) ||
               (data->rank && trips_are_independent(prover, &datum, true))) {
        VEC_PUSH(prover->arena, &result->privates, datum);
    } else {
        result->obstacle = OBSTACLE_CARRIED;
    }
    result->data = result->obstacle ? data : NULL;
    return data;
}

static bool is_in_one_of(ExprList wholes, const Expr *data) {
    VEC_EACH (whole, wholes)
        if (designator_covers(*whole, data, SUBSCRIPTS_ARE_FIXED))
            return true;
    return false;
}

// Scalars come first, since they are the quickest to show a dependence.
static void test_writes(Prover *prover) {
    ExprList tested = {0};
    for (int has_parts = 0; has_parts < 2; has_parts++)
        STEPS_EACH (step, prover->question->flow, prover->changes.range) {
            if (!step_writes(step) || prover->result.obstacle ||
                (step->data->rank || expr_base(step->data)) != has_parts)
                continue;
            bool is_iterations_own =
                map_get(&prover->scopes, expr_root_symbol(step->data)->owner) &&
                is_private_data(step->data);
            if (!is_iterations_own && !is_in_one_of(tested, step->data) &&
                !is_in_one_of(prover->question->reduced, step->data))
                VEC_PUSH(prover->arena, &tested, (Expr *)test_write(prover, step));
        }
}

Dependence dependence_of(const LoopQuestion *question) {
    Arena *arena = &question->effects->context->arena;
    Prover prover = {question, arena, map_get(&question->flow->extents, question->loop),
                     .control = question->loop->loop.controls.items};
    if (!prover.control || prover.control->variable->type.category != TYPE_INTEGER)
        return (Dependence){.obstacle = OBSTACLE_JUMP};
    prover.result.obstacle = obstacle_in_control(&prover);
    if (prover.result.obstacle)
        return prover.result;
    prover.changes = changes_in(arena, question->flow, steps_of_body(prover.extent));
    VEC_PUSH(arena, &prover.changes.written, flow_resolve(arena, prover.control->variable));
    stmt_visit_children((Stmt *)question->loop, survey, &prover);
    test_writes(&prover);
    return prover.result;
}

static Name name_of(const Expr *data) {
    while (!expr_whole_symbol(data))
        data = expr_base(data);
    return expr_whole_symbol(data)->name;
}

const char *dependence_text(Arena *arena, const Dependence *dependence) {
    switch (dependence->obstacle) {
    case OBSTACLE_NONE: break;
    case OBSTACLE_JUMP: return "an iteration can end the loop";
    case OBSTACLE_SIDE_EFFECT: return "it has output, an atomic or a call that is not known";
    case OBSTACLE_CARRIED:
        return arena_format(arena, "'%s' may carry a value from one iteration to the next",
                            name_of(dependence->data));
    case OBSTACLE_SHARED:
        return arena_format(arena, "two iterations may use the same part of '%s'",
                            name_of(dependence->data));
    case OBSTACLE_OVERLAP:
        return arena_format(arena, "'%s' may overlap '%s'", name_of(dependence->data),
                            name_of(dependence->other));
    }
    return "its iterations are independent";
}
