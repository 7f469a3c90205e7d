// The steps of an expression: its reads, and what the procedures that it calls do.
#include "frontend/ast/intrinsics/cuda_intrinsics.h"
#include "frontend/ast/intrinsics/intrinsics.h"
#include "frontend/ast/linkage.h"
#include "frontend/effects/flow/builder.h"
#include "frontend/effects/summaries.h"
#include "frontend/sema/rules/host_data.h"

bool is_of_device_code(const Symbol *symbol) {
    const Procedure *owner = symbol->owner->procedure;
    return symbol->predefined || (owner && owner->on_device);
}

// In host code a selector's subscripts may change while the name stays where it was.
static bool stays_its_selector(const Symbol *name) {
    return is_of_device_code(name) ||
           designator_covers(name->selector, name->selector, SUBSCRIPTS_MAY_CHANGE);
}

// A section numbers its elements anew, so all that is known of one is that it is in the section.
static bool is_section(const Expr *selector) {
    return selector->rank && !expr_whole_symbol(selector);
}

Expr *flow_resolve(Arena *arena, Expr *designator) {
    const Symbol *root = expr_root_symbol(designator);
    if (!root || !root->selector || !expr_is_variable(root->selector) ||
        !stays_its_selector(root) || is_section(root->selector))
        return designator;
    return designator_rebased(arena, designator, flow_resolve(arena, root->selector));
}

static Step *add_access(FlowBuilder *builder, StepKind kind, Expr *expr, Expr *data) {
    data = flow_resolve(builder->arena, data);
    const Symbol *root = expr_root_symbol(data);
    if (root->selector && expr_is_variable(root->selector) && is_of_device_code(root))
        return add_access(builder, kind == STEP_READ ? kind : STEP_MAY_WRITE, expr, root->selector);
    Step *step = flow_add(builder, kind);
    step->expr = expr;
    step->data = data;
    step->is_by_callee = builder->in_call;
    const Combiner *combiner = expr ? map_get(&builder->updates, expr) : NULL;
    step->combiner = combiner ? *combiner : COMBINE_NONE;
    return step;
}

void flow_read_at(Expr **expr, void *builder) {
    flow_read(builder, *expr);
}

void flow_locate(FlowBuilder *builder, Expr *designator) {
    if (!designator)
        return;
    Expr *start = designator;
    while (expr_base(start))
        start = expr_base(start);
    if (start->kind != EXPR_VARIABLE)
        flow_read(builder, start);
    expr_visit_subscripts(designator, flow_read_at, builder);
}

Step *flow_write(FlowBuilder *builder, Expr *designator, StepKind kind) {
    flow_locate(builder, designator);
    if (designator && expr_is_variable(designator))
        return add_access(builder, kind, designator, designator);
    if (!designator)
        return NULL;
    Step *step = flow_add(builder, STEP_SIDE_EFFECT); // through a function's result
    step->may_use_globals = true;
    return step;
}

void flow_read_and_change(FlowBuilder *builder, Expr *expr) {
    flow_read(builder, expr);
    if (expr && expr_is_variable(expr))
        add_access(builder, STEP_MAY_WRITE, expr, expr);
}

// ---- Calls ----

Expr *flow_data_behind(const Symbol *dummy, Expr *actual) {
    bool starts_sequence =
        dummy && dummy->shape.rank && !actual->rank && actual->kind == EXPR_SUBSCRIPT;
    return starts_sequence ? actual->subscript.base : actual;
}

static void add_by_intent(FlowBuilder *builder, const Symbol *dummy, Expr *actual) {
    Expr *data = flow_data_behind(dummy, actual);
    bool is_out = dummy && SYMBOL_HAS(dummy, INTENT_OUT);
    bool is_presumed = !is_out && !(dummy && SYMBOL_HAS(dummy, INTENT_INOUT));
    if (dummy && (SYMBOL_HAS(dummy, INTENT_IN) || SYMBOL_HAS(dummy, VALUE))) {
        add_access(builder, STEP_READ, actual, data);
        return;
    }
    if (!is_out)
        add_access(builder, STEP_READ, actual, data)->is_presumed = is_presumed;
    Step *write =
        add_access(builder, is_out && data == actual ? STEP_WRITE : STEP_MAY_WRITE, actual, data);
    write->is_presumed = is_presumed;
    write->may_be_atomic = write->kind == STEP_MAY_WRITE;
}

static void add_effect(FlowBuilder *builder, const Call *call, const CalleeEffect *effect) {
    Expr *actual = NULL, *data = effect->data;
    StepKind kind = effect->kind;
    if (effect->dummy >= 0) {
        actual = effect->dummy < call->actuals.count ? call->actuals.items[effect->dummy] : NULL;
        if (!actual || !expr_is_variable(actual))
            return;
        const Symbol *dummy = expr_root_symbol(data);
        bool is_alike = !dummy->shape.rank && !actual->rank;
        bool is_all = is_alike || (!expr_base(data) && flow_data_behind(dummy, actual) == actual);
        data = is_alike ? designator_rebased(builder->arena, data, actual)
                        : flow_data_behind(dummy, actual);
        kind = kind == STEP_WRITE && !is_all ? STEP_MAY_WRITE : kind;
    }
    Step *step = add_access(builder, kind, actual, data);
    step->combiner = effect->combiner;
    step->is_presumed = effect->is_presumed;
    step->may_be_atomic = effect->may_be_atomic;
    step->stored = effect->stored;
    step->original = effect->original;
}

static bool has_side_effect(const Procedure *callee) {
    const CudaIntrinsic *intrinsic = callee->cuda_intrinsic;
    if (intrinsic)
        return cuda_intrinsic_communicates(intrinsic) || intrinsic->family == CUDA_CLOCK;
    return !linkage_is_maths_procedure(callee);
}

static void add_summary(FlowBuilder *builder, const Call *call, const Summary *summary) {
    VEC_EACH (effect, summary->effects)
        add_effect(builder, call, effect);
    if (summary->has_side_effect)
        flow_add(builder, STEP_SIDE_EFFECT)->may_use_globals = summary->may_use_globals;
}

static void add_by_interface(FlowBuilder *builder, const Call *call, bool on_device) {
    bool has_alternate_return = false;
    for (int i = 0; i < call->actuals.count; i++) {
        Expr *actual = call->actuals.items[i];
        has_alternate_return |= actual && actual->kind == EXPR_STAR;
        if (actual && expr_is_variable(actual))
            add_by_intent(builder, host_dummy_of(call, i), actual);
    }
    if (!on_device)
        flow_add(builder, STEP_HOST_CALL)->callee =
            call->form == CALL_BOUND ? NULL : call->procedure;
    else if (has_side_effect(call->procedure->procedure))
        flow_add(builder, STEP_SIDE_EFFECT)->may_use_globals =
            !call->procedure->procedure->cuda_intrinsic;
    if (has_alternate_return)
        flow_add_jump(builder, 0);
}

static void add_call(FlowBuilder *builder, const Call *call) {
    Procedure *callee = call->procedure ? call->procedure->procedure : NULL;
    bool on_device = callee && callee->on_device && !callee->is_kernel && !flow_is_on_host(builder);
    const Summary *summary = on_device ? summary_of(builder->effects, callee) : NULL;
    flow_locate(builder, call->object);
    VEC_EACH (actual, call->actuals)
        if (*actual != call->object)
            flow_locate(builder, *actual);
    builder->in_call = true;
    if (summary)
        add_summary(builder, call, summary);
    else
        add_by_interface(builder, call, on_device);
    builder->in_call = false;
}

// ---- Other expressions ----

static Test test_on(FlowBuilder *builder, Expr *operand) {
    int begin = builder->flow->steps.count;
    flow_read(builder, operand);
    return (Test){operand, {begin, builder->flow->steps.count}, .kind = TEST_OF_OPERAND};
}

// The operand's value matters only if the test has that outcome.
static void read_if(FlowBuilder *builder, Test test, bool holds, Expr *operand) {
    Branch branch = flow_open_branch(builder, test, holds);
    flow_read(builder, operand);
    flow_close_branch(builder, branch);
}

// The shape of a loop kernel's own variable can differ from one iteration to the next.
static bool needs_no_value(const Intrinsic *intrinsic, const Expr *subject) {
    const Symbol *root = subject ? expr_root_symbol(subject) : NULL;
    return intrinsic->class == INTRINSIC_CLASS_INQUIRY && intrinsic->id != INTRINSIC_LOC &&
           intrinsic->id != INTRINSIC_C_LOC &&
           !(root && root->owner->procedure && root->owner->procedure->owns_nest);
}

// A loop kernel cannot change the allocation of the host's data.
static void add_inquiry(FlowBuilder *builder, Expr *subject) {
    flow_locate(builder, subject);
    if (!subject || !expr_is_variable(subject) ||
        !(flow_is_on_host(builder) || is_of_device_code(expr_root_symbol(subject))))
        return;
    for (Expr *part = subject; part; part = expr_base(part))
        if (expr_whole_symbol(part) && symbol_is_indirect(expr_whole_symbol(part)))
            flow_add(builder, STEP_INQUIRY)->data = flow_resolve(builder->arena, part);
}

static void add_host_subroutine(FlowBuilder *builder, IntrinsicId id, ExprList arguments) {
    bool only_assigns =
        id == INTRINSIC_RANDOM_NUMBER || id == INTRINSIC_CPU_TIME || id == INTRINSIC_SYSTEM_CLOCK;
    VEC_EACH (argument, arguments)
        if (only_assigns)
            flow_write(builder, *argument, STEP_WRITE);
        else
            flow_read_and_change(builder, *argument);
}

static void add_intrinsic(FlowBuilder *builder, Expr *call) {
    const Intrinsic *intrinsic = call->intrinsic.which;
    ExprList arguments = call->intrinsic.arguments;
    if (intrinsic->id == INTRINSIC_MERGE && !call->rank) {
        Test mask = test_on(builder, arguments.items[2]);
        read_if(builder, mask, true, arguments.items[0]);
        read_if(builder, mask, false, arguments.items[1]);
        return;
    }
    if (intrinsic->class == INTRINSIC_CLASS_SUBROUTINE && flow_is_on_host(builder)) {
        add_host_subroutine(builder, intrinsic->id, arguments);
        return;
    }
    for (int i = 0; i < arguments.count; i++) {
        Expr *argument = arguments.items[i];
        if (!i && needs_no_value(intrinsic, argument))
            add_inquiry(builder, argument);
        else
            flow_read(builder, argument);
    }
    if (intrinsic->id == INTRINSIC_MVBITS)
        flow_write(builder, arguments.items[3], STEP_WRITE);
}

void flow_add_implied_do(FlowBuilder *builder, Expr *loop, void add_item(FlowBuilder *, Expr *)) {
    flow_read(builder, loop->implied_do.first);
    flow_read(builder, loop->implied_do.last);
    flow_read(builder, loop->implied_do.step);
    flow_write(builder, loop->implied_do.variable, STEP_WRITE);
    Branch runs = {0};
    if (flow_is_on_host(builder))
        runs = flow_open_branch(builder, (Test){.kind = TEST_OF_LOOP}, true);
    VEC_EACH (item, loop->implied_do.items)
        add_item(builder, *item);
    if (runs.test)
        flow_close_branch(builder, runs);
}

static void change_at(Expr **expr, void *builder) {
    flow_read_and_change(builder, *expr);
}

static bool is_scalar_operation(const Expr *expr, Operator op) {
    return expr->kind == EXPR_OPERATION && !expr->rank && expr->operation.op == op;
}

void flow_read(FlowBuilder *builder, Expr *expr) {
    if (!expr || expr->value)
        return;
    if (expr_root_symbol(expr)) {
        flow_locate(builder, expr);
        if (expr_is_variable(expr))
            add_access(builder, STEP_READ, expr, expr);
    } else if (expr->kind == EXPR_CALL) {
        add_call(builder, &expr->call);
    } else if (expr->kind == EXPR_INTRINSIC) {
        add_intrinsic(builder, expr);
    } else if (expr->kind == EXPR_IMPLIED_DO) {
        flow_add_implied_do(builder, expr, flow_read);
    } else if (is_scalar_operation(expr, OP_AND) || is_scalar_operation(expr, OP_OR)) {
        read_if(builder, test_on(builder, expr->operation.left), expr->operation.op == OP_AND,
                expr->operation.right);
    } else {
        expr_visit_operands(expr, expr->kind == EXPR_OPAQUE ? change_at : flow_read_at, builder);
        if (expr->kind == EXPR_ARRAY)
            flow_read_type(builder, expr->array.type);
        if (expr->kind == EXPR_OPAQUE)
            flow_add(builder, STEP_HOST_CALL);
    }
}
