// Writes the nest of a plan. Its body has a copy of each member's for each instance, in the
// members' order, under a test of the indices if the member's box is smaller than the loops.
//
// Each copy has private scalars of its own, and affine subscripts are written anew from their
// forms. A value that passes in a register is in parentheses where it is assigned and where it is
// read, so that no product joins a sum that memory kept it from (see contraction.c).
#include "codegen/nest/build/reductions.h"
#include "codegen/nest/fusion/fusion.h"
#include "frontend/ast/copy.h"
#include "frontend/ast/intrinsics/reductions.h"
#include "frontend/sema/kernel_loops.h"

typedef struct Register {
    const ArrayUse *store;
    Distance instance;
    Expr *local;
} Register;

typedef struct Sum {
    Reducer reducer;
    Totals totals;
} Sum;

typedef struct Body {
    Writer *writer;
    Builder *b;
    const Plan *plan;
    VEC(Register) registers;
    VEC(Sum) sums;
    Map scalars; // each host expression of an array statement to its value

    // The instance at hand.
    const Part *part;
    Distance instance;
    TreeCopy copy;
} Body;

// ---- Forms ----

static Expr *write_invariant(Writer *writer, Affine form) {
    Builder *b = writer->b;
    VEC_EACH (known, writer->invariants)
        if (!affine_difference(b->arena, known->form, form).terms.count)
            return known->value;
    Expr *sum = make_integer(b, 0);
    VEC_EACH (term, form.terms) {
        Expr *product = make_integer(b, term->factor);
        VEC_EACH (scale, term->scales)
            product = make_product(b, product, evaluate_unknown(b, writer->plan->fuser, *scale));
        sum = make_sum(b, sum, product);
    }
    VEC_PUSH(b->arena, &writer->invariants, (Invariant){form, let(b, sum)});
    return VEC_LAST(writer->invariants).value;
}

// The host adds up the unknowns. The constant stays apart, so that neighbours have common terms.
Expr *write_form(Writer *writer, Affine form) {
    Builder *b = writer->b;
    int64_t constant = affine_constant_term(form);
    Expr *sum = make_integer(b, 0);
    VEC_EACH (term, form.terms)
        if (term->loop != NO_LOOP)
            sum = make_sum(
                b, sum, make_product(b, writer->index[term->loop], make_integer(b, term->factor)));
    Affine unknowns = affine_plus(b->arena, affine_without_loops(b->arena, form), -constant);
    return make_offset(b, make_sum(b, sum, write_invariant(writer, unknowns)), constant);
}

// Its value in the instance at hand.
static Expr *write_moved(const Body *body, Affine form) {
    int64_t offset = 0;
    VEC_EACH (term, form.terms)
        offset += term->loop == NO_LOOP ? 0 : term->factor * body->instance.trips[term->loop];
    return write_form(body->writer, affine_plus(body->b->arena, form, offset));
}

// ---- Boxes ----

// Whether an instance's index is within one end of its box, wherever the loops go.
static bool is_always_within(const Plan *plan, Affine limit, int loop, bool is_high) {
    VEC_EACH (part, plan->parts) {
        Interval box = part->box[loop];
        if (part->has_effect && !(is_high ? is_at_most(plan->arena, box.high, limit)
                                          : is_at_most(plan->arena, limit, box.low)))
            return false;
    }
    return true;
}

static Expr *is_in_box(const Body *body, const Part *part, Distance instance) {
    Builder *b = body->b;
    Expr *is = make_logical(b, true);
    for (int end = 0; end < 2 * body->plan->depth; end++) {
        int loop = end / 2;
        bool is_high = end % 2;
        Affine limit = affine_plus(b->arena, is_high ? part->box[loop].high : part->box[loop].low,
                                   -instance.trips[loop]);
        if (!is_always_within(body->plan, limit, loop, is_high))
            is =
                make_operation(b, is, OP_AND,
                               make_operation(b, body->writer->index[loop], is_high ? OP_LE : OP_GE,
                                              write_form(body->writer, limit)));
    }
    return is;
}

// ---- Elements ----

static Expr *fenced(Builder *b, Expr *value) {
    bool is_rounded = value->type.category == TYPE_REAL || value->type.category == TYPE_COMPLEX;
    return is_rounded && !value->value ? make_operation(b, value, OP_PARENTHESES, NULL) : value;
}

static Expr *register_of(Body *body, const ArrayUse *store, Distance instance) {
    VEC_EACH (known, body->registers)
        if (known->store == store && distance_same(known->instance, instance))
            return copy_node(body->b->arena, known->local);
    VEC_PUSH(body->b->arena, &body->registers,
             (Register){store, instance, make_local(body->b, store->reference->expr->type)});
    return VEC_LAST(body->registers).local;
}

// Of a member's own store, and its later reads of that element.
static bool has_register(const Body *body, const ArrayUse *use) {
    return use->element && (use->element->is_forwarded || use->element->is_dropped ||
                            !distance_is_zero(body->instance));
}

// Of a loop kernel it is the reference's selection, and of an array statement its element.
static Expr *write_element(Body *body, const ArrayUse *use) {
    Builder *b = body->b;
    const ArrayReference *reference = use->reference;
    Expr *written = reference->selection ?: reference->expr, *subscripts[MAX_RANK];
    Expr *array = written->kind == EXPR_SUBSCRIPT ? written->subscript.base : written;
    if (!reference->rank)
        return written;
    if (body->writer->is_flat)
        return element_of(b, prepare(b, written, true), body->writer->index);
    for (int d = 0; d < reference->rank; d++)
        subscripts[d] = use->subscripts[d].is_known
                            ? write_moved(body, use->subscripts[d])
                            : copy_expr(&body->copy, written->subscript.subscripts.items[d]);
    if (!reference->selection) {
        add_action(b, (Action){ACTION_LOCATE, .value = array});
        return make_element(b, array, subscripts);
    }
    Expr *own = expr_on_base(b->arena, copy_node(b->arena, written), copy_expr(&body->copy, array));
    for (int d = 0; d < reference->rank; d++)
        own->subscript.subscripts.items[d] = subscripts[d];
    return own;
}

static Expr *write_use(Body *body, const ArrayUse *use) {
    Builder *b = body->b;
    if (has_register(body, use)) {
        Expr *local = register_of(body, use->element, body->instance);
        return use->reference->writes ? local : fenced(b, local);
    }
    if (!is_in_register(use, body->instance))
        return write_element(body, use);
    Distance instance = distance_sum(body->instance, use->distance);
    Expr *value = fenced(b, register_of(body, use->supplier, instance));
    return use->is_covered ? value
                           : make_choice(b, value, write_element(body, use),
                                         is_in_box(body, use->supplier->part, instance));
}

static void enter_statement(Builder *b, const Stmt *stmt) {
    b->text = stmt->text;
    b->span = stmt->span;
}

static void store_registers(Body *body, StmtList *statements) {
    VEC_EACH (use, body->part->uses) {
        if (use->element != use || use->is_dropped || !use->is_forwarded)
            continue;
        enter_statement(body->b, use->reference->stmt);
        add_assignment(body->b, statements, write_element(body, use),
                       register_of(body, use, body->instance));
    }
}

// ---- A loop kernel's body ----

static void replace(Body *body, const Expr *expr, Expr *replacement) {
    map_put(body->b->arena, &body->copy.copies, expr, replacement);
}

static void replace_index(Body *body, Expr *variable) {
    Arena *arena = body->b->arena;
    const Nest *nest = body->part->member->nest;
    for (int loop = 0; loop < nest->loops.count; loop++)
        if (expr_same(flow_resolve(arena, nest->loops.items[loop].control.variable),
                      flow_resolve(arena, variable))) {
            Affine index = affine_sum(arena, affine_of_term(arena, (Term){1, .loop = loop}),
                                      simplified(body->plan, body->part->shift[loop]));
            // A callee must not get the variable itself.
            replace(body, variable,
                    make_conversion(body->b, copy_node(arena, write_moved(body, index)),
                                    variable->type));
        }
}

// One that no loop moves stays as it is, since a clause may name it.
static bool is_moved(const ArrayUse *use) {
    for (int d = 0; d < use->reference->rank; d++)
        if (affine_has_loops(use->subscripts[d]))
            return true;
    return false;
}

static void replace_in_expr(Expr **slot, void *state) {
    Body *body = state;
    Expr *expr = *slot;
    if (expr->value || map_get(&body->copy.copies, expr))
        return;
    if (expr->kind == EXPR_VARIABLE)
        replace_index(body, expr);
    expr_visit_operands(expr, replace_in_expr, body);
    VEC_EACH (use, body->part->uses)
        if (use->reference->selection == expr && is_moved(use)) {
            replace(body, expr, write_use(body, use));
            return;
        }
}

static void replace_in_stmt(Stmt *stmt, void *state) {
    Body *body = state;
    stmt_visit_expressions(stmt, replace_in_expr, body);
    stmt_visit_children(stmt, replace_in_stmt, body);
}

// No jump is left that needs a label, and two copies must not have the same one.
static void finish_copy(Stmt *stmt, void *state) {
    Body *body = state;
    if (!stmt_is_executable(stmt))
        return;
    stmt->label = 0;
    VEC_EACH (known, body->registers)
        if (stmt->kind == STMT_ASSIGNMENT && expr_same(stmt->assignment.target, known->local))
            stmt->assignment.value = fenced(body->b, stmt->assignment.value);
    stmt_visit_children(stmt, finish_copy, body);
}

static StmtList copy_loop_body(Body *body) {
    Builder *b = body->b;
    const Nest *nest = body->part->member->nest;
    body->copy = (TreeCopy){b->arena, nest->owner, .to = b->owner};
    map_put(b->arena, &body->copy.copies, nest->owner->scope, b->owner->scope);
    copy_declarations(&body->copy, nest->owner->scope);
    VEC_EACH (group, nest->analysis->groups) {
        if (!group->datum.variable || group->datum.variable->combiner)
            continue;
        Expr *local = make_local(b, group->source->type);
        VEC_EACH (mention, group->mentions)
            replace(body, (*mention)->part, copy_node(b->arena, local));
    }
    VEC_EACH (stmt, nest->iteration)
        replace_in_stmt(*stmt, body);
    StmtList statements = copy_statements(&body->copy, nest->iteration);
    VEC_EACH (stmt, statements)
        finish_copy(*stmt, body);
    return statements;
}

// ---- An array statement's body ----

static void take_element(Expr **slot, void *state) {
    Body *body = state;
    Builder *b = body->b;
    Expr *expr = *slot;
    VEC_EACH (use, body->part->uses)
        if (use->reference->expr == expr) {
            *slot = write_use(body, use);
            return;
        }
    if (!expr->rank && !needs_device(expr)) {
        *slot = map_get(&body->scalars, expr) ?: localize(b, expr);
        map_put(b->arena, &body->scalars, expr, *slot);
        return;
    }
    *slot = copy_node(b->arena, expr);
    (*slot)->rank = 0;
    (*slot)->extents = NULL;
    expr_visit_operands(*slot, take_element, body);
}

static Expr *element_in(Body *body, const Stmt *stmt, Expr *expr) {
    enter_statement(body->b, stmt);
    body->b->text = text_holding(stmt, expr->span);
    take_element(&expr, body);
    return expr;
}

static Stmt *write_array_statement(Body *body, const Stmt *stmt) {
    Builder *b = body->b;
    if (stmt->kind == STMT_ASSIGNMENT) {
        Expr *value = element_in(body, stmt, stmt->assignment.value);
        Expr *target = element_in(body, stmt, stmt->assignment.target);
        return make_assignment(b, target, target->kind == EXPR_VARIABLE ? fenced(b, value) : value);
    }
    Stmt *choice = make_if(b, NULL, (StmtList){0});
    bool was_masked = b->is_masked;
    choice->arms.count = 0;
    VEC_EACH (written, stmt->arms) {
        Arm arm = {written->text, written->location,
                   .condition =
                       written->condition ? element_in(body, stmt, written->condition) : NULL};
        b->is_masked = true;
        VEC_EACH (inner, written->body)
            VEC_PUSH(b->arena, &arm.body, write_array_statement(body, *inner));
        VEC_PUSH(b->arena, &choice->arms, arm);
    }
    b->is_masked = was_masked;
    return choice;
}

static const Array *argument_of(Body *body, Expr *argument) {
    return argument ? new_scalar(body->b, argument,
                                 element_in(body, body->part->member->stmt, argument), true)
                    : NULL;
}

static StmtList write_reduction(Body *body) {
    Builder *b = body->b;
    const Expr *call = body->part->member->reduction;
    ReductionArguments given = reduction_arguments(call);
    Reduction reduction = {reducer_for(b, call->intrinsic.which->id, given.array->type, call->type),
                           argument_of(body, given.array), argument_of(body, given.other),
                           .mask = argument_of(body, given.mask)};
    Totals totals = {0};
    for (int i = 0; i < reduction.reducer.count; i++)
        totals.items[i] = new_host_variable(b, "s", reduction.reducer.type);
    VEC_PUSH(b->arena, &body->sums, (Sum){reduction.reducer, totals});
    VEC_PUSH(b->arena, &body->writer->results,
             make_conversion(b, result_of(b, &reduction.reducer, totals), call->type));
    return visit_element(b, &reduction, totals, NULL, NULL);
}

// ---- The nest ----

static void write_instance(Body *body, StmtList *all) {
    Builder *b = body->b;
    const Member *member = body->part->member;
    enter_statement(b, member->stmt);
    Expr *runs = is_in_box(body, body->part, body->instance);
    if (body->writer->lane)
        runs = make_operation(
            b, make_operation(b, body->writer->lane, OP_EQ, make_integer(b, body->part->lane)),
            OP_AND, runs);
    StmtList statements = member->nest ? copy_loop_body(body)
                          : member->reduction
                              ? write_reduction(body)
                              : list_of(b, write_array_statement(body, member->stmt));
    if (distance_is_zero(body->instance))
        store_registers(body, &statements);
    enter_statement(b, member->stmt);
    body->writer->tests_indices |= !runs->value;
    if (!runs->value)
        statements = list_of(b, make_if(b, runs, statements));
    VEC_EACH (stmt, statements)
        VEC_PUSH(b->arena, all, *stmt);
}

// A block that all the directives ask for is kept.
static void take_directives(Builder *b, const Plan *plan, Nest *nest) {
    const Nest *first = plan->parts.items[0].member->nest;
    bool keeps_block = first && plan->lanes == 1;
    nest->is_assignment = false;
    if (first)
        nest->launch = first->launch;
    VEC_EACH (part, plan->parts) {
        const Nest *own = part->member->nest;
        nest->is_assignment |= !own;
        for (int axis = 0; axis < LOOP_AXES; axis++)
            keeps_block =
                keeps_block && own && expr_same(own->launch.block[axis], first->launch.block[axis]);
        if (!own)
            continue;
        VEC_EACH (clause, own->reductions)
            VEC_PUSH(b->arena, &nest->reductions, *clause);
        for (int loop = 0; loop < plan->depth; loop++)
            if (own->loops.items[loop].independence == ITERATIONS_ASSERTED_PARALLEL)
                nest->loops.items[loop].independence = ITERATIONS_ASSERTED_PARALLEL;
    }
    for (int axis = 0; axis < LOOP_AXES && !keeps_block; axis++)
        nest->launch.block[axis] = NULL;
}

Nest *write_nest(Writer *writer, LoopControlList loops, Expr *condition) {
    Builder *b = writer->b;
    const Plan *plan = writer->plan;
    const Stmt *first = plan->parts.items[0].member->stmt;
    Body body = {writer, b, .plan = plan};
    // The body's host scalars may divide by the size of an array that a statement would reallocate.
    if (!condition->value)
        enter_branch(b, &add_action(b, (Action){ACTION_IF, .value = condition})->then);
    b->owner = new_nest_owner(&b->checker, "fused", first->span.location);
    StmtList statements = {0};
    VEC_EACH (part, plan->parts)
        VEC_EACH (instance, part->instances) {
            body.part = part;
            body.instance = *instance;
            write_instance(&body, &statements);
        }
    enter_statement(b, first);
    Nest *nest = launch(b, loops, statements);
    take_directives(b, plan, nest);
    VEC_EACH (sum, body.sums)
        declare_totals(b, nest, &sum->reducer, sum->totals);
    return nest;
}
