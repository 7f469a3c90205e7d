// Builds the regions of array assignments, and of array expressions whose value the host needs.
//
// An assignment is one nest, unless storing its target may change what it has yet to read. Then the
// value goes to a temporary first. Where only a run can tell, as with pointers or with the sections
// `a(1:k)` and `a(m:n)`, the region has both forms and tests which it needs.
#include "codegen/nest/build/builder.h"
#include "frontend/ast/intrinsics/intrinsics.h"

#include <assert.h>

void store_array(Builder *b, const Array *target, const Array *value, const Array *mask) {
    Expr *index[MAX_RANK] = {0};
    Array shape = *target;
    if (value->measure && !has_failed(b))
        value->store(b, value, target);
    conform(b, &shape, value);
    conform(b, &shape, mask);
    if (value->measure)
        check_shapes(b);
    if (value->measure || has_failed(b))
        return;
    if (value->store) {
        value->store(b, value, target);
        return;
    }
    LoopControlList loops = loops_over_array(b, &shape, index);
    StmtList body =
        list_of(b, make_assignment(b, element_of(b, target, index), element_of(b, value, index)));
    launch(b, loops, mask ? list_of(b, make_if(b, element_of(b, mask, index), body)) : body);
}

static const Array *measured(Builder *b, const Array *value) {
    return value->measure && !has_failed(b) ? value->measure(b, value) : value;
}

// The temporary is as flat as the value.
static Array *store_in_temporary(Builder *b, const Array *value, const Array *shape,
                                 const Array *mask) {
    value = measured(b, value);
    Expr *temporary = allocate_temporary(b, value->expr->type, shape->rank, shape->extents);
    Array *array = prepare(b, temporary, shape->is_flat);
    store_array(b, array, value, mask);
    return array;
}

Expr *materialize(Builder *b, Expr *expr) {
    Builder outer = *b;
    b->targets = (ExprList){0};
    b->reads = (ReadList){0};
    Array *value = prepare_to_store(b, expr, can_be_flat(expr));
    Expr *one = make_integer(b, 1);
    Array *temporary = store_in_temporary(
        b, value, expr->rank ? value : &(Array){.rank = 1, .extents = {one}}, NULL);
    b->targets = outer.targets;
    b->reads = outer.reads;
    return expr->rank ? temporary->expr : make_element(b, temporary->expr, &one);
}

// ---- Assignment ----

typedef struct Assignment {
    Expr *variable;
    Array *target; // NULL if the variable may get another shape
    Array *value, *mask;
    bool is_flat;
} Assignment;

// Those of a whole array go with its value (F2018 10.2.1.3).
static ExprList lower_bounds_of(Builder *b, const Array *value) {
    ExprList bounds = {0};
    while (value->expr->kind == EXPR_CONVERT)
        value = value->operands[0];
    for (int d = 0;
         expr_whole_symbol(value->expr) && host_is_direct(value->expr) && d < value->rank; d++)
        VEC_PUSH(b->arena, &bounds, let(b, make_inquiry(b, "lbound", value->data, d)));
    return bounds;
}

// What was known of the variable holds no longer.
static Array *reallocate(Builder *b, const Assignment *assignment) {
    const Array *value = assignment->value;
    Action action = {ACTION_REALLOCATE, .target = assignment->variable,
                     .lower_bounds = lower_bounds_of(b, value)};
    for (int d = 0; d < value->rank; d++)
        VEC_PUSH(b->arena, &action.extents, value->extents[d]);
    check_shapes(b);
    add_action(b, action);
    b->known = (ActionList){0};
    VEC_PUSH(b->arena, &b->known, VEC_LAST(*b->actions));
    return prepare(b, assignment->variable, assignment->is_flat);
}

// The variable's present memory often serves, and then the value need not be measured first.
static void refill(Builder *b, const Assignment *assignment) {
    Array value = *assignment->value;
    Expr *capacity = new_host_variable(b, "n", type_of(TYPE_INTEGER, 8)),
         *zero = make_integer(b, 0);
    check_shapes(b);
    add_action(b, (Action){ACTION_CAPACITY, .target = assignment->variable, .value = capacity});
    Action *test =
        add_action(b, (Action){ACTION_IF, .value = make_operation(b, capacity, OP_EQ, zero)});
    Branch branch = enter_branch(b, &test->then);
    value.measure(b, &value);
    leave_branch(b, branch);
    Action *action =
        add_action(b, (Action){ACTION_REFILL, .target = assignment->variable, .value = capacity});
    VEC_PUSH(b->arena, &action->extents, value.extents[0]);
    branch = enter_branch(b, &action->then);
    b->known = (ActionList){0};
    Array *target = prepare(b, assignment->variable, true);
    target->extents[0] = let(b, make_intrinsic(b, "max", capacity, target->extents[0], NULL));
    value.must_measure = make_operation(b, capacity, OP_NE, zero);
    value.store(b, &value, target);
    leave_branch(b, branch);
}

static void assign_directly(Builder *b, const Assignment *assignment) {
    const Array *value = assignment->value;
    const Expr *variable = assignment->variable;
    // A kernel takes a volatile array with its bounds, and so must not store past them.
    if (!assignment->target && value->measure && variable->rank == 1 &&
        !SYMBOL_HAS(expr_whole_symbol(variable), VOLATILE) && !has_failed(b)) {
        refill(b, assignment);
        return;
    }
    value = assignment->target ? value : measured(b, value);
    store_array(b, assignment->target ?: reallocate(b, assignment), value, assignment->mask);
}

static void assign_through_temporary(Builder *b, const Assignment *assignment) {
    const Array *target = assignment->target, *value = assignment->value;
    assert(target || value->rank); // only an array gives a variable another shape
    const Array *temporary =
        store_in_temporary(b, value, value->rank ? value : target, assignment->mask);
    if (target && (assignment->mask || !host_is_direct(assignment->variable))) {
        store_array(b, target, temporary, assignment->mask);
        return;
    }
    Array shape = *temporary;
    conform(b, &shape, target);
    check_shapes(b);
    add_action(b, (Action){ACTION_COPY, .target = target ? target->data : assignment->variable,
                           .value = temporary->expr, .reallocates = !target});
}

static void build_branch(Builder *b, ActionList *branch, const Assignment *assignment,
                         void build(Builder *, const Assignment *)) {
    Branch outer = enter_branch(b, branch);
    build(b, assignment);
    leave_branch(b, outer);
}

// The runtime can compare only what has a size.
static bool has_size(const Expr *data) {
    const Symbol *whole = expr_whole_symbol(data);
    return !whole || whole->shape.kind != SHAPE_ASSUMED_SIZE;
}

static void assign_with_overlap(Builder *b, const Assignment *assignment, ReadList reads) {
    Expr *target = assignment->target ? assignment->target->data : assignment->variable;
    bool is_direct = host_is_direct(assignment->variable), is_certain = !has_size(target);
    VEC_EACH (read, reads) {
        read->is_elementwise &= is_direct;
        is_certain |=
            !has_size(read->data) || (expr_same(read->data, target) && !read->is_elementwise);
    }
    if (is_certain) {
        assign_through_temporary(b, assignment);
        return;
    }
    check_shapes(b);
    Action *test = add_action(b, (Action){ACTION_IF_OVERLAP, .target = target, .reads = reads});
    build_branch(b, &test->then, assignment, assign_through_temporary);
    build_branch(b, &test->otherwise, assignment, assign_directly);
}

// Whether the value has the variable's shape because the variable is one of its operands.
static bool has_shape_of(const Array *value, const Expr *variable) {
    if (expr_same(value->expr, variable))
        return true;
    for (int i = 0; value->rank && is_elemental_reference(value->expr) && i < value->operand_count;
         i++)
        if (has_shape_of(value->operands[i], variable))
            return true;
    return false;
}

// As in a copy, the last dimension of a conversion's target may be longer than its source's.
static void allow_longer_target(Builder *b, Array *target, const Array *value) {
    int last = target->rank - 1;
    refuse_if(b, make_operation(b, target->extents[last], OP_LT, value->extents[last]),
              "the target of this assignment is shorter than its source");
    target->extents[last] = value->extents[last];
}

void build_assignment(Builder *b, const Stmt *stmt, Expr *mask) {
    Expr *variable = stmt->assignment.target, *value = stmt->assignment.value;
    const Symbol *whole = expr_whole_symbol(variable);
    b->text = stmt->text;
    b->span = stmt->span;
    b->targets = targets_in(b, stmt);
    b->reads = (ReadList){0};
    b->is_elementwise = true;
    b->callee_reads_target = false;
    bool is_flat = can_be_flat(variable) && can_be_flat(value) && can_be_flat(mask);
    bool is_whole = !mask && host_has_whole_elements(variable);
    Assignment assignment = {variable,
                             .value = (is_whole ? prepare_to_store : prepare)(b, value, is_flat),
                             .mask = prepare(b, mask, is_flat), .is_flat = is_flat};
    ReadList reads = b->reads;
    b->reads = (ReadList){0};
    if (whole && SYMBOL_HAS(whole, ALLOCATABLE) && !whole->selector && value->rank && !mask &&
        !has_shape_of(assignment.value, variable))
        assignment.variable = locate(b, variable);
    else
        assignment.target = prepare(b, variable, is_flat);
    if (assignment.target && !mask && value->kind == EXPR_CONVERT &&
        value->rank == variable->rank && expr_is_variable(value->operation.left) &&
        host_is_direct(variable))
        allow_longer_target(b, assignment.target, assignment.value);
    // Only a copy brings the copies of constant data up to date.
    if (b->callee_reads_target || host_memory(variable) == MEMORY_CONSTANT)
        assign_through_temporary(b, &assignment);
    else if (reads.count)
        assign_with_overlap(b, &assignment, reads);
    else
        assign_directly(b, &assignment);
    b->known = (ActionList){0};
}

// Its one thread reads all that it needs before it stores.
static void build_scalar_assignment(Builder *b, const Stmt *stmt) {
    Expr *value = localize(b, stmt->assignment.value);
    launch(b, (LoopControlList){0},
           list_of(b, make_assignment(b, locate(b, stmt->assignment.target), value)));
}

// ---- Regions ----

typedef struct TextSearch {
    Span span;
    const StatementText *found;
} TextSearch;

static void find_text(Stmt *stmt, void *state) {
    TextSearch *search = state;
    if (statement_text_has(stmt->text, search->span))
        search->found = stmt->text;
    if (stmt->kind == STMT_IF || stmt->kind == STMT_WHERE)
        VEC_EACH (arm, stmt->arms)
            if (statement_text_has(arm->text, search->span))
                search->found = arm->text;
    if (stmt->kind == STMT_WHERE || stmt->kind == STMT_FORALL)
        stmt_visit_children(stmt, find_text, search);
}

const StatementText *text_holding(const Stmt *stmt, Span span) {
    TextSearch search = {span, stmt->text};
    find_text((Stmt *)stmt, &search);
    return search.found;
}

static void find_more_than_arithmetic(Expr **slot, void *found) {
    const Expr *expr = *slot;
    if (expr->value)
        return;
    *(bool *)found |= expr->kind == EXPR_VARIABLE
                          ? expr->rank || expr->symbol->memory != MEMORY_HOST
                          : expr->kind != EXPR_OPERATION && expr->kind != EXPR_CONVERT;
    expr_visit_operands(*slot, find_more_than_arithmetic, found);
}

// In a FORALL, a subscript may be its index, or may be valid only if there is an iteration.
static bool is_simple_to_locate(const Builder *b, Expr *array) {
    bool is_hard = !expr_whole_symbol(array);
    for (Expr *part = array; !is_hard && part->kind != EXPR_VARIABLE; part = expr_base(part)) {
        is_hard = part->kind != EXPR_COMPONENT &&
                  (part->kind != EXPR_SUBSCRIPT || b->stmt->kind == STMT_FORALL);
        if (part->kind == EXPR_SUBSCRIPT)
            VEC_EACH (subscript, part->subscript.subscripts)
                find_more_than_arithmetic(subscript, &is_hard);
    }
    return !is_hard;
}

// A temporary follows the stream of the arrays that are located before it. So those that can be
// found with no more than arithmetic come first.
static void locate_plain_arrays(Expr **slot, void *state) {
    Builder *b = state;
    Expr *expr = *slot;
    if (expr->value ||
        (expr->kind == EXPR_INTRINSIC && expr->intrinsic.which->class == INTRINSIC_CLASS_INQUIRY))
        return;
    if (expr->rank > 0 && is_simple_to_locate(b, expr) && host_memory(expr) >= MEMORY_MANAGED &&
        host_is_direct(expr)) {
        const StatementText *text = b->text;
        b->text = text_holding(b->stmt, expr->span);
        locate(b, expr);
        b->text = text;
    } else {
        expr_visit_operands(expr, locate_plain_arrays, b);
    }
}

static void locate_in_statement(Stmt *stmt, void *b) {
    stmt_visit_expressions(stmt, locate_plain_arrays, b);
    stmt_visit_children(stmt, locate_in_statement, b);
}

static void build_offload(Work *work, Offload offload) {
    Span span = offload.value ? offload.value->span : offload.stmt->span;
    Region *region = add_region(work, offload.value ? (void *)offload.value : (void *)offload.stmt,
                                span.location);
    Builder b = {.work = work,
                 .checker = checker_in(&work->checker, offload.scope),
                 .arena = ARENA_OF(&work->checker),
                 .region = region,
                 .stmt = offload.stmt,
                 .text = text_holding(offload.stmt, span),
                 .span = span,
                 .actions = &region->actions,
                 .errors = work->checker.context->error_count};
    if (!offload.value)
        locate_in_statement(offload.stmt, &b);
    if (offload.value)
        region->result = value_for_host(&b, offload.value);
    else if (offload.stmt->kind == STMT_WHERE)
        build_where(&b, offload.stmt);
    else if (offload.stmt->kind == STMT_FORALL)
        build_forall(&b, offload.stmt);
    else if (!offload.stmt->assignment.target->rank)
        build_scalar_assignment(&b, offload.stmt);
    else
        build_assignment(&b, offload.stmt, NULL);
}

// An operand that is left to the host may hold more of them.
void build_array_statements(Work *work) {
    Program *program = work->checker.program;
    if (work->checker.context->error_count)
        return;
    for (int i = 0; i < program->offloads.count; i++)
        build_offload(work, program->offloads.items[i]);
}
