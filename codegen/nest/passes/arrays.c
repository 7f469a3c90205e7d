// Decides which arrays from outside a nest each thread has a copy of.
//
//     w = q(i, :)**2; r(i, :) = w/sum(w)     Private: no iteration reads what another wrote.
//     h(bin(i)) = h(bin(i)) + 1              A reduction, an element at a time.
//     b(i) = c(1) + c(2)*a(i)                A host array that is only read goes by value.
//     w(2:) = w(:n - 1); w(1) = a(i)         It carries values, so the loop runs in one thread.
//
// The directive vouches for a device array. It is still treated so if all iterations plainly write
// the same elements, since that could only be a race.
#include "codegen/nest/passes/arrays.h"

#include "frontend/ast/intrinsics/intrinsics.h"
#include "frontend/effects/elements/array_flow.h"
#include "frontend/sema/rules/host_data.h"

// A GPU sets aside a private array for every thread that it can hold.
enum { MOST_PRIVATE_BYTES = 16 * 1024, MOST_REDUCED_ELEMENTS = 256 };

// 0 if it is not constant.
static int64_t size_of(const Expr *array) {
    int64_t count = symbol_element_count(expr_whole_symbol(array)), size;
    if (count == EXTENT_UNKNOWN)
        return 0;
    return __builtin_mul_overflow(count, type_size(array->type), &size) ? INT64_MAX : size;
}

bool array_goes_by_value(const Expr *array) {
    return size_of(array) > 0 && size_of(array) <= MOST_BYTES_BY_VALUE;
}

bool array_can_be_reduced(const Expr *array) {
    return expr_whole_symbol(array) && size_of(array) > 0 &&
           symbol_element_count(expr_whole_symbol(array)) <= MOST_REDUCED_ELEMENTS;
}

// ---- Arrays that have no copy ----

// As `i`, `i + 1` and `2*i` do.
static bool moves_with_index(const Nest *nest, const Expr *subscript) {
    VEC_EACH (loop, nest->loops)
        if (expr_same(loop->control.variable, subscript))
            return true;
    if (subscript && subscript->kind == EXPR_RANGE)
        return moves_with_index(nest, subscript->range.first);
    if (subscript && subscript->kind == EXPR_CONVERT)
        return moves_with_index(nest, subscript->operation.left);
    return subscript && subscript->kind == EXPR_OPERATION &&
           subscript->operation.op <= OP_MULTIPLY &&
           (moves_with_index(nest, subscript->operation.left) ||
            moves_with_index(nest, subscript->operation.right));
}

static bool is_indexed(const Nest *nest, const Expr *part) {
    for (; part; part = expr_base(part))
        if (part->kind == EXPR_SUBSCRIPT)
            VEC_EACH (subscript, part->subscript.subscripts)
                if (moves_with_index(nest, *subscript))
                    return true;
    return false;
}

// If all its stores are, it holds the loop's results. One with `w = 0; w(j) = 1` is a work array.
static bool is_written_by_index(const Nest *nest, const Datum *datum) {
    bool is_written = false;
    VEC_EACH (step, datum->steps) {
        if (step_writes(*step) && !is_indexed(nest, (*step)->data))
            return false;
        is_written |= step_writes(*step);
    }
    return is_written;
}

// Whether a plain array of the same bounds could stand for it, wherever it is named.
static bool can_be_copied(const Group *group) {
    const Expr *array = group->source;
    const Symbol *whole = expr_whole_symbol(array);
    if (!whole || whole->selector || whole->cray_pointer || SYMBOL_HAS(whole, POINTER) ||
        SYMBOL_HAS(whole, VOLATILE) || whole->shape.kind == SHAPE_ASSUMED_SIZE || array->rank < 1 ||
        array->type.polymorphic || type_size(array->type) <= 0 ||
        host_type_has(array->type, symbol_is_indirect))
        return false;
    VEC_EACH (mention, group->mentions)
        if ((*mention)->needs_descriptor)
            return false;
    return true;
}

static const Step *reallocating_step(const Datum *datum) {
    VEC_EACH (step, datum->steps) {
        const Stmt *stmt = (*step)->stmt;
        if (SYMBOL_HAS(expr_whole_symbol(datum->key), ALLOCATABLE) &&
            stmt->kind == STMT_ASSIGNMENT && !stmt->assignment.defined &&
            stmt->assignment.target == (*step)->expr && expr_same((*step)->data, datum->key) &&
            stmt->assignment.value->rank)
            return *step;
    }
    return NULL;
}

// A thread's copy is never absent. One with gaps reaches the launch packed, away from its aliases.
static bool can_be_assigned(const Nest *nest, const Group *group) {
    const Datum *datum = &group->datum;
    bool is_passed_on = false;
    VEC_EACH (mention, group->mentions)
        is_passed_on |= (*mention)->may_be_absent;
    return !(is_passed_on && group_may_be_absent(group)) &&
           !(datum->variable->may_be_aliased &&
             expr_whole_symbol(datum->key)->shape.kind == SHAPE_ASSUMED_SHAPE) &&
           (datum->variable->combiner || !is_written_by_index(nest, datum));
}

void check_host_array(Nest *nest, const Group *group) {
    Checker *checker = &nest->analysis->checker;
    const Expr *array = group->source;
    bool is_changed = group->datum.variable && group->datum.variable->is_changed;
    if (can_be_copied(group) &&
        (is_changed ? can_be_assigned(nest, group) : array_goes_by_value(array))) {
        const Step *step = reallocating_step(&group->datum);
        if (!step)
            return;
        diag_unsupported(checker->context, step->expr->span.location,
                         "in a loop kernel, an assignment that may reallocate the host array %s",
                         describe_expr(checker, array));
        diag_note(checker->context, NOWHERE, "assign to a section, such as (:)");
        return;
    }
    VEC_EACH (mention, group->mentions) {
        diag_error(checker->context, (*mention)->part->span.location,
                   "this loop cannot be a kernel: %s is an array in %s memory",
                   describe_expr(checker, array), memory_text(host_memory(array)));
        diag_note(checker->context,
                  expr_whole_symbol(array) ? expr_whole_symbol(array)->location : NOWHERE,
                  "declare it device or managed");
    }
}

// ---- Declared bounds ----

// A search of some steps for a change to what a bound is computed from.
typedef struct BoundCheck {
    const Unit *host;
    StepList steps;
    bool holds;
} BoundCheck;

static StepList steps_from(Arena *arena, Step *start, bool goes_back) {
    StepList steps = {0};
    Map seen = {0};
    VEC_PUSH(arena, &steps, start);
    for (int i = 0; i < steps.count; i++) {
        StepList neighbours = goes_back ? steps.items[i]->previous : steps.items[i]->next;
        VEC_EACH (step, neighbours)
            if (!map_get(&seen, *step)) {
                map_put(arena, &seen, *step, *step);
                VEC_PUSH(arena, &steps, *step);
            }
    }
    return steps;
}

static void check_bound(Expr **slot, void *state) {
    BoundCheck *check = state;
    Expr *expr = *slot;
    if (expr->value)
        return;
    if (expr->kind == EXPR_INTRINSIC && expr->intrinsic.which->class == INTRINSIC_CLASS_INQUIRY) {
        const Expr *subject = expr->intrinsic.arguments.items[0];
        check->holds &=
            subject && subject->kind == EXPR_VARIABLE && !symbol_is_indirect(subject->symbol);
        for (int i = 1; i < expr->intrinsic.arguments.count; i++)
            check->holds &=
                !expr->intrinsic.arguments.items[i] || expr->intrinsic.arguments.items[i]->value;
        return;
    }
    const Symbol *root = expr_root_symbol(expr);
    if (!root) {
        check->holds &= expr->kind != EXPR_CALL && expr->kind != EXPR_OPAQUE;
        expr_visit_operands(expr, check_bound, check);
        return;
    }
    const Unit *host = check->host;
    bool callees_may_change =
        may_have_alias(expr) || goes_through_pointer(expr) || !host_is_out_of_reach(expr) ||
        (!SYMBOL_HAS(root, INTENT_IN) && (root->owner != host->scope || host->contained.count));
    VEC_EACH (step, check->steps)
        if (step_writes(*step) ? may_overlap((*step)->data, expr)
                               : (*step)->kind == STEP_UNKNOWN ||
                                     ((*step)->kind == STEP_HOST_CALL && callees_may_change))
            check->holds = false;
    expr_visit_subscripts(expr, check_bound, check);
}

bool keeps_value_after(Arena *arena, const Unit *host, Step *start, ExprList values) {
    BoundCheck check = {host, steps_from(arena, start, false), true};
    VEC_EACH (value, values)
        check_bound(value, &check);
    return check.holds;
}

// The bound of `w(n)` is what n was on entry, which a loop up to n covers only if n is still that.
static Expr *bound_in_loop(const Analysis *analysis, const Symbol *array, Expr *bound) {
    if (!bound || bound->value)
        return bound;
    if (!analysis->host || array->owner->procedure != analysis->host->procedure)
        return NULL;
    BoundCheck check = {
        analysis->host,
        steps_from(ARENA_OF(&analysis->checker), analysis->innermost->body_end, true), true};
    check_bound(&bound, &check);
    return check.holds ? bound : NULL;
}

static ArrayFlow flow_of_array(Work *work, const Nest *nest, const Expr *array) {
    Analysis *analysis = nest->analysis;
    const Symbol *whole = expr_whole_symbol(array);
    Bounds bounds[MAX_RANK] = {0};
    for (int d = 0; d < array->rank && whole->shape.kind != SHAPE_DEFERRED; d++) {
        Bounds declared = whole->shape.bounds[d];
        bounds[d] = (Bounds){
            bound_in_loop(analysis, whole,
                          declared.lower
                              ?: check_integer_constant(&analysis->checker, 1, 8, array->span)),
            bound_in_loop(analysis, whole, declared.upper)};
    }
    return array_flow_of(
        &(ArrayQuestion){&work->effects, &analysis->changes, nest->iteration, array, bounds});
}

// ---- Work arrays ----

// Returns false if the loop must run in order.
static bool can_be_private(Nest *nest, const Datum *datum, ArrayFlow flow) {
    Checker *checker = &nest->analysis->checker;
    if (flow.carries_nothing && size_of(datum->key) <= MOST_PRIVATE_BYTES)
        return true;
    const Step *first = datum->steps.items[0];
    run_in_order(nest, first->expr ? first->expr->span.location : first->stmt->span.location,
                 arena_format(ARENA_OF(checker), "%s %s", describe_expr(checker, datum->key),
                              flow.carries_nothing
                                  ? "is too large for each thread to have its own"
                                  : "may carry values from one iteration to the next"),
                 "if each iteration assigns the elements that it reads, declare the array in a "
                 "BLOCK in the loop");
    return false;
}

static void note_flow(Datum *datum, ArrayFlow flow) {
    datum->is_always_assigned = flow.writes_same;
    datum->variable->reads_first_value = !flow.reads_only_own;
    datum->variable->is_assigned_in_part = !flow.writes_all;
    VEC_EACH (step, datum->steps)
        (*step)->finds_own_value = flow.reads_only_own && (*step)->kind == STEP_READ;
}

void examine_host_array(Work *work, Nest *nest, Datum *datum) {
    ArrayFlow flow = flow_of_array(work, nest, datum->key);
    note_flow(datum, flow);
    // A GPU has no atomics for a thread's stack.
    if (!can_be_private(nest, datum, flow) && nest->analysis->changes.has_side_effect)
        datum->variable->may_be_aliased = true;
}

static bool depends_only_on_loops(const Analysis *analysis, const Step *step) {
    for (; !is_unconditional(analysis, step); step = step->guard)
        if (step->guard->test->kind != TEST_OF_LOOP)
            return false;
    return true;
}

// The scalars' own rules serve for elements whose subscripts never change.
static bool may_be_work_array(const Nest *nest, const Group *group) {
    const Analysis *analysis = nest->analysis;
    const Datum *datum = &group->datum;
    bool is_read = false, is_written = false, is_of_scalars = true;
    VEC_EACH (item, datum->steps) {
        const Step *step = *item;
        is_read |= step->kind == STEP_READ;
        is_written |= step_writes(step) && depends_only_on_loops(analysis, step);
        is_of_scalars &= !step->data->rank && host_can_locate(ARENA_OF(&analysis->checker),
                                                              &analysis->changes, step->data);
    }
    return is_read && is_written && !is_of_scalars && !is_written_by_index(nest, datum);
}

// A callee may name it itself, or need its address for an atomic.
static bool can_leave_in_whole(const Analysis *analysis, const Group *group) {
    const Expr *array = group->source;
    const Symbol *root = expr_root_symbol(array);
    if (!can_be_copied(group) || may_have_alias(array) || is_in_possible_view(array) ||
        root->selector || group_may_be_absent(group))
        return false;
    VEC_EACH (step, group->datum.steps)
        if (!(*step)->expr || expr_root_symbol((*step)->expr) != root ||
            ((*step)->is_by_callee && analysis->changes.has_side_effect))
            return false;
    STEPS_EACH (step, analysis->flow, analysis->outermost->all)
        if (step->may_use_globals && root->owner->kind == SCOPE_MODULE)
            return false;
    return true;
}

// It takes the place of its own elements there. Returns NULL if one of them has left already.
static Datum *add_to_device_data(Nest *nest, const Datum *array) {
    Analysis *analysis = nest->analysis;
    __typeof__(analysis->device_data) others = {0};
    VEC_EACH (datum, analysis->device_data)
        if (!designator_covers(array->key, datum->key, SUBSCRIPTS_ARE_FIXED))
            VEC_PUSH(ARENA_OF(&analysis->checker), &others, *datum);
        else if (datum->variable)
            return NULL;
    VEC_PUSH(ARENA_OF(&analysis->checker), &others, *array);
    analysis->device_data = others;
    set_combiner(add_loop_variable(nest, &VEC_LAST(others)), &VEC_LAST(others));
    return &VEC_LAST(others);
}

void examine_device_array(Work *work, Nest *nest, Group *group) {
    Datum *datum = &group->datum;
    if (is_meant_for_one_thread(nest) || !(datum->declared || may_be_work_array(nest, group)) ||
        !expr_whole_symbol(datum->key))
        return;
    ArrayFlow flow = datum->declared ? (ArrayFlow){0} : flow_of_array(work, nest, datum->key);
    if (!datum->declared && !flow.writes_same)
        return;
    bool is_reduction = combiner_of_datum(datum);
    if (!is_reduction && !can_be_private(nest, datum, flow))
        return;
    Datum *moved =
        can_leave_in_whole(nest->analysis, group) ? add_to_device_data(nest, datum) : NULL;
    if (!moved)
        share_in_order(nest, datum);
    if (!moved || is_reduction)
        return;
    note_flow(moved, flow);
    moved->variable->last_value = LAST_VALUE_OF_LAST_ITERATION;
    // A loop of one iteration may rightly use an array that no thread's stack could hold.
    nest->can_run_in_order |= !size_of(datum->key);
}
