// Each statement is summarised by the elements that it may write, that it surely writes, and that
// it may read before it has written them: its exposed reads (Tu and Padua, "Automatic array
// privatization", 1993). In a sequence, what one statement surely writes hides the reads of the
// next, and in a loop so do the writes of the earlier trips:
//
//     c(1) = 0                    writes x = 1
//     do k = 2, n                 trip k reads x = k - 1, and those before it wrote 2 <= x < k,
//       c(k) = f(c(k - 1))        so the loop exposes x = 1 and writes 2 <= x <= n
//     end do
//
// The sets are of the bytes of elements, and depend on the unknowns of values.h. The flow graph
// says what each statement accesses. A call is followed into its callee's body. If that proves too
// little, a second attempt unrolls the loops whose limits are constant.
#include "frontend/effects/elements/array_flow.h"

#include "frontend/effects/elements/views.h"
#include "frontend/sema/rules/host_data.h"

enum { MOST_NESTED_CALLS = 8, MOST_UNROLLED_TRIPS = 256 };

typedef VEC(const Stmt *) JumpList;

typedef struct Uses {
    SetUnion exposed, may_write;
    SetUnion writes;       // if control goes on to the next statement; all, if it cannot
    SetUnion writes_first; // before any of its jumps
    JumpList jumps;        // the EXIT, CYCLE, RETURN and GOTO statements that leave it
} Uses;

// The loop's body, or a callee's.
typedef struct Body {
    Effects *effects;
    SetSolver *solver;
    Values values;
    const ArrayView *view;
    bool unrolls;
    Map steps; // Stmt to the StepList of its own, without those of the statements in it
    Map seen;  // the steps of the array that the walk has met
    int calls; // that lead to it
} Body;

static Uses uses_of_list(Body *body, StmtList statements);
static Uses uses_of_body(Body *body, StmtList statements, const Flow *flow, StepRange range);

static SetUnion everything(Body *body) {
    return union_of_set(body->solver, (IntegerSet){0});
}

static void add(Body *body, SetUnion *sets, SetUnion more) {
    *sets = union_of(body->solver, *sets, more);
}

// For parts whose order is not known, or of which only one runs. It leaves what is surely written.
static void add_possible(Body *body, Uses *uses, Uses more) {
    add(body, &uses->exposed, more.exposed);
    add(body, &uses->may_write, more.may_write);
    VEC_EACH (jump, more.jumps)
        VEC_PUSH(body->solver->arena, &uses->jumps, *jump);
}

static Uses restricted(Body *body, Uses uses, SetUnion where) {
    uses.exposed = union_intersection(body->solver, uses.exposed, where);
    uses.may_write = union_intersection(body->solver, uses.may_write, where);
    uses.writes = union_intersection(body->solver, uses.writes, where);
    return uses;
}

static void follow_with(Body *body, Uses *uses, Uses next) {
    if (!uses->jumps.count && next.jumps.count)
        uses->writes_first = union_of(body->solver, uses->writes, next.writes_first);
    next.exposed = union_difference(body->solver, next.exposed, uses->writes);
    add_possible(body, uses, next);
    add(body, &uses->writes, next.writes);
}

static bool leads_to(const Stmt *jump, const Stmt *target) {
    if (jump->kind == STMT_GOTO)
        return jump->jump.labels.items[0] == target->label;
    return jump->kind == STMT_RETURN || jump->leave.construct == target;
}

// Ends the jumps of this kind to a construct or a labelled statement, or for RETURN to none.
// Returns whether there were any.
static bool land_jumps(Body *body, Uses *uses, StmtKind kind, const Stmt *target) {
    JumpList others = {0};
    VEC_EACH (jump, uses->jumps)
        if ((*jump)->kind != kind || !leads_to(*jump, target))
            VEC_PUSH(body->solver->arena, &others, *jump);
    bool has_landed = others.count < uses->jumps.count;
    uses->jumps = others;
    if (has_landed)
        uses->writes = uses->writes_first;
    return has_landed;
}

// ---- Steps ----

static void list_steps(Body *body, const Flow *flow, StepRange range) {
    Arena *arena = body->solver->arena;
    STEPS_EACH (step, flow, range) {
        if (!step_accesses(step) || !step->stmt)
            continue;
        if (!map_get(&body->steps, step->stmt))
            map_put(arena, &body->steps, step->stmt, ARENA_NEW(arena, StepList));
        VEC_PUSH(arena, (StepList *)map_get(&body->steps, step->stmt), step);
    }
}

static StepList steps_of(const Body *body, const Stmt *stmt) {
    const StepList *steps = map_get(&body->steps, stmt);
    return steps ? *steps : (StepList){0};
}

static bool is_of_array(const Body *body, const Step *step) {
    return step_accesses(step) &&
           designator_covers(body->view->name, step->data, SUBSCRIPTS_ARE_FIXED);
}

// The target of an assignment is written last, so `kept` may be that.
static void forget_own_writes(Body *body, const Stmt *stmt, const Expr *kept) {
    StepList steps = steps_of(body, stmt);
    VEC_EACH (step, steps)
        if (step_writes(*step) && !(kept && (*step)->expr == kept) &&
            !goes_through_pointer((*step)->data))
            values_forget(&body->values, expr_root_symbol((*step)->data));
}

static void forget_writes(Stmt *stmt, void *body) {
    forget_own_writes(body, stmt, NULL);
    stmt_visit_children(stmt, forget_writes, body);
}

// An associate name keeps the subscripts that it started with, and a callee's are in its own names.
static Selection selection_of(Body *body, const Step *step) {
    const Expr *selector = step->expr ? expr_root_symbol(step->expr)->selector : NULL;
    bool is_as_written =
        step->expr && (!selector || designator_covers(selector, selector, SUBSCRIPTS_MAY_CHANGE));
    return view_selection(body->view, &body->values, is_as_written ? step->data : NULL);
}

// ---- Calls ----

typedef struct Passing {
    const Expr *actual;
    const Call *call; // NULL if it is not an actual argument
    int position;
} Passing;

static void find_call(Expr **expr, void *state) {
    Passing *passing = state;
    for (int i = 0; (*expr)->kind == EXPR_CALL && i < (*expr)->call.actuals.count; i++)
        if ((*expr)->call.actuals.items[i] == passing->actual)
            *passing = (Passing){passing->actual, &(*expr)->call, i};
    expr_visit_operands(*expr, find_call, passing);
}

// Any other call may be an operand that is not evaluated.
static bool surely_calls(const Stmt *stmt, const Call *call) {
    const Expr *outermost = stmt->kind == STMT_CALL ? stmt->call.expr
                            : stmt->kind != STMT_ASSIGNMENT ? NULL
                            : stmt->assignment.defined ?: host_unconverted(stmt->assignment.value);
    return outermost && outermost->kind == EXPR_CALL && &outermost->call == call;
}

static Values values_in_callee(Body *body, const Call *call, const Procedure *callee) {
    Values inner = {body->values.unknowns, .callee = callee};
    for (int i = 0; i < call->actuals.count && i < callee->dummies.count; i++)
        if (call->actuals.items[i] && callee->dummies.items[i] &&
            call->actuals.items[i]->rank == callee->dummies.items[i]->shape.rank)
            values_assign(&inner, callee->dummies.items[i],
                          value_of_expr(&body->values, call->actuals.items[i]));
    return inner;
}

static Uses uses_of_callee(Body *inner, const Procedure *callee) {
    const Flow *flow = flow_of_unit(inner->effects, callee->unit);
    Uses uses =
        uses_of_body(inner, callee->unit->statements, flow, (StepRange){0, flow->steps.count});
    land_jumps(inner, &uses, STMT_RETURN, NULL);
    return uses;
}

static Uses uses_by_array_dummy(Body *body, Passing passing) {
    Procedure *interface = passing.call->procedure->procedure;
    const Procedure *definition =
        body->calls < MOST_NESTED_CALLS
            ? body->effects->definition_of(body->effects->state, interface)
            : NULL;
    const Procedure *callee = definition ?: interface;
    Symbol *dummy = callee->dummies.items[passing.position];
    Expr name = {EXPR_VARIABLE, .type = dummy->type, .rank = dummy->shape.rank, .symbol = dummy};
    ArrayView view;
    Body inner = {body->effects, body->solver,  values_in_callee(body, passing.call, callee),
                  &view,         body->unrolls, .calls = body->calls + 1};
    const Expr *actual = flow_resolve(body->solver->arena, (Expr *)passing.actual);
    bool has_view = view_of_dummy(body->view, &body->values, actual, &name, &inner.values, &view);
    inner.values.array = &name;
    inner.values.bounds = view.bounds;
    SetUnion all =
        (has_view ? view_selection(&view, &inner.values, &name)
                  : view_selection(body->view, &body->values,
                                   actual->rank && actual == passing.actual ? actual : NULL))
            .bytes;
    // What an INTENT(OUT) dummy held is lost, whatever the callee writes.
    if (has_view && SYMBOL_HAS(dummy, INTENT_OUT) && dummy->shape.kind != SHAPE_ASSUMED_SIZE)
        return (Uses){.may_write = all, .writes = all};
    if (has_view && definition && !SYMBOL_HAS(dummy, VALUE))
        return uses_of_callee(&inner, definition);
    return (Uses){.exposed = SYMBOL_HAS(dummy, INTENT_OUT) ? (SetUnion){0} : all,
                  .may_write = SYMBOL_HAS(dummy, INTENT_IN) || SYMBOL_HAS(dummy, VALUE)
                                   ? (SetUnion){0}
                                   : all};
}

// ---- Statements ----

static Uses uses_of_step(Body *body, const Step *step) {
    Selection selection = selection_of(body, step);
    if (!step_writes(step))
        return (Uses){.exposed = selection.bytes};
    bool is_sure = step->kind == STEP_WRITE && selection.is_exact;
    return (Uses){.may_write = selection.bytes,
                  .writes = is_sure ? selection.bytes : (SetUnion){0}};
}

// Of the statement itself, or of a construct's headings. All its reads count as coming first.
static Uses uses_of_steps(Body *body, Stmt *stmt) {
    const Expr *target =
        stmt->kind == STMT_ASSIGNMENT && !stmt->assignment.defined ? stmt->assignment.target : NULL;
    forget_own_writes(body, stmt, target);
    Uses uses = {0};
    StepList steps = steps_of(body, stmt);
    const Step *previous = NULL;
    VEC_EACH (item, steps) {
        const Step *step = *item;
        if (!is_of_array(body, step))
            continue;
        map_put(body->solver->arena, &body->seen, step, body);
        Passing passing = {.actual = step->expr};
        if (step->is_by_callee && step->expr)
            stmt_visit_expressions(stmt, find_call, &passing);
        const Symbol *dummy = passing.call ? host_dummy_of(passing.call, passing.position) : NULL;
        bool goes_to_array = dummy && dummy->shape.rank;
        if (goes_to_array && previous && previous->expr == step->expr)
            continue;
        previous = step;
        Uses own = goes_to_array ? uses_by_array_dummy(body, passing) : uses_of_step(body, step);
        add_possible(body, &uses, own);
        if (step->is_by_callee ? surely_calls(stmt, passing.call) : stmt->kind == STMT_ASSIGNMENT)
            add(body, &uses.writes, own.writes);
    }
    bool assigns_scalar = target && target->kind == EXPR_VARIABLE && !target->rank;
    Linear value =
        assigns_scalar ? value_of_expr(&body->values, stmt->assignment.value) : (Linear){0};
    forget_own_writes(body, stmt, NULL);
    if (assigns_scalar)
        values_assign(&body->values, target->symbol, value);
    return uses;
}

static SetUnion where_in_case(Body *body, Linear selector, const Arm *arm) {
    SetUnion where = {0};
    VEC_EACH (value, arm->values) {
        bool is_range = (*value)->kind == EXPR_RANGE;
        const Expr *low = is_range ? (*value)->range.first : *value,
                   *high = is_range ? (*value)->range.last : *value;
        IntegerSet set = {0};
        set_require_between(body->solver, &set, low ? value_of_expr(&body->values, low) : selector,
                            selector, high ? value_of_expr(&body->values, high) : selector);
        add(body, &where, union_of_set(body->solver, set));
    }
    return where;
}

// Where the arm is the one that an IF takes, or a SELECT CASE of an integer.
static SetUnion where_taken(Body *body, const Expr *selector, ArmList arms, const Arm *taken) {
    SetUnion where = everything(body);
    if (selector) {
        Linear value = value_of_expr(&body->values, selector);
        if (!arm_is_default(taken))
            return where_in_case(body, value, taken);
        VEC_EACH (arm, arms)
            where = union_difference(body->solver, where, where_in_case(body, value, arm));
        return where;
    }
    for (const Arm *arm = arms.items; arm <= taken && arm->condition; arm++)
        where = union_intersection(body->solver, where,
                                   values_where(&body->values, arm->condition, arm == taken));
    return where;
}

// What all arms write is listed as such, since a loop around them must drop what depends on a test.
static Uses uses_of_arms(Body *body, const Stmt *stmt) {
    ArmList arms = stmt->kind == STMT_IF ? stmt->arms : stmt->select.arms;
    const Expr *selector = stmt->kind == STMT_IF ? NULL : stmt->select.selector;
    bool has_known_tests =
        !selector || (stmt->kind == STMT_SELECT_CASE && selector->type.category == TYPE_INTEGER);
    Values before = body->values;
    Uses uses = {0};
    SetUnion common = everything(body);
    bool has_default = false;
    VEC_EACH (arm, arms) {
        Uses own = uses_of_list(body, arm->body);
        body->values = before;
        has_default |= arm_is_default(arm);
        common = union_intersection(body->solver, common, own.writes);
        if (has_known_tests && (own.exposed.count || own.may_write.count || own.writes.count)) {
            own = restricted(body, own, where_taken(body, selector, arms, arm));
            add(body, &uses.writes, own.writes);
        }
        add_possible(body, &uses, own);
    }
    if (has_default)
        add(body, &uses.writes, common);
    return uses;
}

static bool assigns(StmtList statements, const Expr *target) {
    VEC_EACH (stmt, statements)
        if ((*stmt)->kind == STMT_ASSIGNMENT && expr_same((*stmt)->assignment.target, target))
            return true;
    return false;
}

// The arms share out the elements of a target that they all assign.
static Uses uses_of_where(Body *body, ArmList arms) {
    Uses uses = {0};
    VEC_EACH (arm, arms)
        VEC_EACH (stmt, arm->body) {
            Uses own = uses_of_list(body, (StmtList){stmt, 1, 1});
            add_possible(body, &uses, own);
            bool is_in_all = (*stmt)->kind == STMT_ASSIGNMENT && !arm->condition;
            VEC_EACH (other, arms)
                is_in_all = is_in_all && assigns(other->body, (*stmt)->assignment.target);
            if (is_in_all)
                add(body, &uses.writes, own.writes);
        }
    return uses;
}

// ---- Loops ----

// Where the value is from `first` to `last`, in the direction of the step.
static SetUnion where_between(Body *body, Linear first, Linear value, Linear last, int64_t step) {
    IntegerSet set = {0};
    if (step)
        set_require_between(body->solver, &set, step > 0 ? first : last, value,
                            step > 0 ? last : first);
    return union_of_set(body->solver, set);
}

// What the trips from `first` to `last` surely write, given that of the one with this index.
static SetUnion written_in_trips(Body *body, SetUnion writes, int index, Linear first, Linear last,
                                 int64_t step) {
    Linear other = unknown_new(body->values.unknowns, DEPTH_OUTSIDE);
    writes = union_renamed(body->solver, writes, index, other.terms[0].unknown);
    writes =
        union_intersection(body->solver, writes, where_between(body, first, other, last, step));
    return union_projection(body->solver, writes, other.terms[0].unknown, UNDERESTIMATE);
}

// A loop's controls, of which DO CONCURRENT and FORALL may have several, and DO WHILE has none.
typedef struct Controls {
    Stmt *stmt;
    Values before;
    Linear *indices;
} Controls;

static Uses uses_of_trip(Body *body, const Controls *controls) {
    const Loop *loop = &controls->stmt->loop;
    forget_writes(controls->stmt, body);
    Uses uses = loop->condition ? uses_of_steps(body, controls->stmt) : (Uses){0};
    for (int i = 0; i < loop->controls.count; i++)
        values_assign(&body->values, expr_root_symbol(loop->controls.items[i].variable),
                      controls->indices[i]);
    follow_with(body, &uses, uses_of_list(body, loop->body));
    land_jumps(body, &uses, STMT_CYCLE, controls->stmt);
    if (loop->condition)
        uses.writes = (SetUnion){0};
    return uses;
}

// Of the loops over the controls from `level` on.
static Uses uses_of_trips(Body *body, Controls *controls, int level) {
    Unknowns *unknowns = body->values.unknowns;
    LoopControlList all = controls->stmt->loop.controls;
    Linear first = {0}, last = {0};
    int64_t step = 0; // if it is not known
    if (level < all.count) {
        first = value_of_expr(&controls->before, all.items[level].first);
        last = value_of_expr(&controls->before, all.items[level].last);
        step = !all.items[level].step;
        expr_integer_value(all.items[level].step, &step);
    }
    Linear counter = controls->indices[level] = unknown_new(unknowns, ++unknowns->depth);
    int index = counter.terms[0].unknown;
    Uses uses = level + 1 < all.count ? uses_of_trips(body, controls, level + 1)
                                      : uses_of_trip(body, controls);
    SetUnion each = step == 1 || step == -1
                        ? without_depth(unknowns, uses.writes, index, index, UNDERESTIMATE)
                        : (SetUnion){0};
    uses = restricted(body, uses, where_between(body, first, counter, last, step));
    Linear previous = counter;
    previous.constant -= step;
    if (controls->stmt->kind == STMT_DO && uses.exposed.count)
        uses.exposed = union_difference(body->solver, uses.exposed,
                                        written_in_trips(body, each, index, first, previous, step));
    uses.exposed = without_depth(unknowns, uses.exposed, index, -1, OVERESTIMATE);
    uses.may_write = without_depth(unknowns, uses.may_write, index, -1, OVERESTIMATE);
    uses.writes = written_in_trips(body, each, index, first, last, step);
    uses.writes_first = (SetUnion){0};
    unknowns->depth--;
    return uses;
}

// This finds what no one formula gives, such as the elements of `k = k + 1; w(k) = x`.
static bool unroll(Body *body, const Controls *controls, Uses *uses) {
    Stmt *stmt = controls->stmt;
    const LoopControl *control = stmt->loop.controls.items;
    int64_t step = 1;
    if (stmt->kind != STMT_DO || !control ||
        (control->step && !expr_integer_value(control->step, &step)) || !step ||
        step < -MOST_UNROLLED_TRIPS || step > MOST_UNROLLED_TRIPS)
        return false;
    Linear index = value_of_expr(&controls->before, control->first);
    Linear distance = value_of_expr(&controls->before, control->last);
    if (!linear_add(&distance, -1, index) || distance.count ||
        (distance.constant + step) / step > MOST_UNROLLED_TRIPS)
        return false;
    for (int64_t trips = (distance.constant + step) / step;
         trips > 0 && solver_spend(body->solver, 1); trips--) {
        values_assign(&body->values, expr_root_symbol(control->variable), index);
        Uses trip = uses_of_list(body, stmt->loop.body);
        if (land_jumps(body, &trip, STMT_CYCLE, stmt))
            forget_writes(stmt, body);
        follow_with(body, uses, trip);
        index.constant += step;
    }
    forget_own_writes(body, stmt, NULL);
    return true;
}

// ---- Lists of statements ----

static bool jumps_to_any_of_several(const Stmt *stmt) {
    if (stmt->kind == STMT_GOTO || stmt->kind == STMT_ARITHMETIC_IF)
        return stmt->jump.selector;
    const Expr *call = stmt->kind == STMT_CALL ? stmt->call.expr : NULL;
    for (int i = 0; call && call->kind == EXPR_CALL && i < call->call.actuals.count; i++)
        if (call->call.actuals.items[i] && call->call.actuals.items[i]->kind == EXPR_STAR)
            return true;
    return false;
}

static Uses uses_of_statement(Body *body, Stmt *stmt) {
    Controls controls = {stmt, .before = body->values};
    Uses uses = uses_of_steps(body, stmt), inner = {0};
    Values before = body->values;
    bool is_unrolled = false;
    body->solver->has_given_up |= jumps_to_any_of_several(stmt);
    switch (stmt->kind) {
    case STMT_IF:
    case STMT_SELECT_CASE:
    case STMT_SELECT_TYPE:
    case STMT_SELECT_RANK: inner = uses_of_arms(body, stmt); break;
    case STMT_WHERE: inner = uses_of_where(body, stmt->arms); break;
    case STMT_DO:
    case STMT_DO_CONCURRENT:
    case STMT_FORALL:
        controls.indices = ARENA_ARRAY(body->solver->arena, Linear, stmt->loop.controls.count + 1);
        is_unrolled = body->unrolls && unroll(body, &controls, &inner);
        if (!is_unrolled)
            inner = uses_of_trips(body, &controls, 0);
        break;
    case STMT_ASSOCIATE:
    case STMT_BLOCK: inner = uses_of_list(body, stmt->block.body); break;
    case STMT_GOTO:
    case STMT_EXIT:
    case STMT_CYCLE:
    case STMT_RETURN: VEC_PUSH(body->solver->arena, &uses.jumps, stmt); // fall through
    case STMT_STOP: uses.writes = everything(body); return uses;
    default: return uses;
    }
    if (land_jumps(body, &inner, STMT_EXIT, stmt) || !is_unrolled) {
        body->values = before;
        forget_writes(stmt, body);
    }
    follow_with(body, &uses, inner);
    return uses;
}

static Uses uses_of_list(Body *body, StmtList statements) {
    Uses uses = {0};
    VEC_EACH (stmt, statements) {
        if (!stmt_is_executable(*stmt) || !solver_spend(body->solver, 1))
            continue;
        if ((*stmt)->label && land_jumps(body, &uses, STMT_GOTO, *stmt))
            for (Stmt **passed = statements.items; passed < stmt; passed++)
                forget_writes(*passed, body);
        follow_with(body, &uses, uses_of_statement(body, *stmt));
    }
    return uses;
}

// A step that is in none of the statements, such as that of a bound, may do anything to the array.
static Uses uses_of_body(Body *body, StmtList statements, const Flow *flow, StepRange range) {
    list_steps(body, flow, range);
    SetUnion all = view_selection(body->view, &body->values, NULL).bytes;
    Uses uses = uses_of_list(body, statements);
    VEC_EACH (jump, uses.jumps)
        body->solver->has_given_up |= (*jump)->kind == STMT_GOTO; // it goes backwards
    STEPS_EACH (step, flow, range)
        if (is_of_array(body, step) && !map_get(&body->seen, step))
            add_possible(
                body, &uses,
                (Uses){.exposed = all, .may_write = step_writes(step) ? all : (SetUnion){0}});
    return uses;
}

// ---- The loop ----

static Linear bound_of(const Values *values, const Expr *known) {
    return known ? value_of_expr(values, known) : unknown_new(values->unknowns, DEPTH_OUTSIDE);
}

IterationUses uses_of_iteration(const ArrayQuestion *question, Values values, bool unrolls) {
    SetSolver *solver = &values.unknowns->solver;
    ArrayBounds bounds[MAX_RANK];
    values.unknowns->depth = DEPTH_OUTSIDE;
    for (int d = 0; d < question->array->rank; d++) {
        int64_t lower;
        bounds[d].lower = symbol_lower_bound(expr_whole_symbol(question->array), d, &lower)
                              ? linear_constant(lower)
                              : bound_of(&values, question->bounds[d].lower);
        bounds[d].upper = bound_of(&values, question->bounds[d].upper);
    }
    values.unknowns->depth = DEPTH_OF_ITERATION;
    ArrayView view = view_of_array(question->array, bounds);
    values.array = question->array;
    values.bounds = bounds;
    Body body = {question->effects, solver, values, &view, .unrolls = unrolls};
    SetUnion all = view_selection(&view, &values, NULL).bytes;
    Uses uses =
        uses_of_body(&body, question->iteration, question->changes->flow, question->changes->range);
    return (IterationUses){.all = all,
                           .exposed = union_intersection(solver, uses.exposed, all),
                           .may_write = union_intersection(solver, uses.may_write, all),
                           .writes = uses.jumps.count ? uses.writes_first : uses.writes};
}

static ArrayFlow attempt(const ArrayQuestion *question, bool unrolls) {
    Arena scratch = {.when_exhausted = question->effects->context->arena.when_exhausted};
    Unknowns unknowns = unknowns_start(&scratch, question->changes);
    SetSolver *solver = &unknowns.solver;
    IterationUses uses = uses_of_iteration(question, (Values){.unknowns = &unknowns}, unrolls);
    SetUnion by_any = without_depth(&unknowns, uses.may_write, 0, -1, OVERESTIMATE);
    ArrayFlow flow = {.carries_nothing = !union_intersection(solver, uses.exposed, by_any).count,
                      .reads_only_own = !uses.exposed.count,
                      .writes_same = !union_difference(solver, by_any, uses.writes).count,
                      .writes_all = !union_difference(solver, uses.all, uses.writes).count};
    arena_release(&scratch);
    return solver->has_given_up ? (ArrayFlow){0} : flow;
}

ArrayFlow array_flow_of(const ArrayQuestion *question) {
    ArrayFlow flow = attempt(question, false);
    if (flow.reads_only_own && flow.writes_same)
        return flow;
    ArrayFlow more = attempt(question, true);
    return (ArrayFlow){flow.carries_nothing || more.carries_nothing,
                       flow.reads_only_own || more.reads_only_own,
                       flow.writes_same || more.writes_same, flow.writes_all || more.writes_all};
}
