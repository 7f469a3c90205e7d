// The control flow of statements. accesses.c adds the steps of their expressions, and
// host.c those of what only host code does.
#include "frontend/ast/loop_directive.h"
#include "frontend/effects/flow/builder.h"
#include "frontend/effects/invariance.h"
#include "frontend/effects/updates.h"

static void link(FlowBuilder *builder, Step *from, Step *to) {
    if (!from || !to)
        return;
    VEC_PUSH(builder->arena, &from->next, to);
    VEC_PUSH(builder->arena, &to->previous, from);
}

Step *flow_add(FlowBuilder *builder, StepKind kind) {
    Step *step = ARENA_NEW(builder->arena, Step);
    *step = (Step){.kind = kind,
                   .index = builder->flow->steps.count,
                   .stmt = builder->stmt,
                   .guard = builder->guard};
    VEC_PUSH(builder->arena, &builder->flow->steps, step);
    link(builder, builder->last, step);
    return builder->last = step;
}

static Step *join(FlowBuilder *builder, StepList others) {
    Step *step = flow_add(builder, STEP_JOIN);
    VEC_EACH (other, others)
        link(builder, *other, step);
    return step;
}

static StepRange steps_since(const FlowBuilder *builder, int begin) {
    return (StepRange){begin, builder->flow->steps.count};
}

// ---- Branches ----

static void assume(FlowBuilder *builder, const Test *test, bool holds) {
    Step *step = flow_add(builder, STEP_ASSUME);
    step->test = test;
    step->holds = holds;
    builder->guard = step;
}

Branch flow_open_branch(FlowBuilder *builder, Test test, bool holds) {
    for (;
         test.condition && test.condition->kind == EXPR_OPERATION &&
         (test.condition->operation.op == OP_NOT || test.condition->operation.op == OP_PARENTHESES);
         test.condition = test.condition->operation.left)
        holds ^= test.condition->operation.op == OP_NOT;
    Test *kept = ARENA_NEW(builder->arena, Test);
    *kept = test;
    kept->relation = relation_of(test.condition);
    Branch branch = {builder->last, builder->guard, kept, holds};
    assume(builder, kept, holds);
    return branch;
}

// Adds the end of the branch to `ends`, and goes on with the other outcome.
static void take_other_outcome(FlowBuilder *builder, Branch branch, StepList *ends) {
    VEC_PUSH(builder->arena, ends, builder->last);
    builder->last = branch.from;
    builder->guard = branch.guard;
    assume(builder, branch.test, !branch.holds);
}

void flow_close_branch(FlowBuilder *builder, Branch branch) {
    StepList ends = {0};
    take_other_outcome(builder, branch, &ends);
    builder->guard = branch.guard;
    join(builder, ends);
}

void flow_add_jump(FlowBuilder *builder, int label) {
    VEC_PUSH(builder->arena, &builder->jumps, (PendingJump){builder->last, label});
}

static void resolve_jumps(FlowBuilder *builder) {
    VEC_EACH (jump, builder->jumps)
        VEC_EACH (target, builder->labels)
            if (!jump->label || jump->label == target->label)
                link(builder, jump->from, target->from);
}

// ---- Constructs ----

static void add_statement(Stmt *stmt, void *state);

// An OpenMP construct may assign private copies, or run in other threads. So a path goes round it.
static void add_body(FlowBuilder *builder, StmtList body) {
    const Stmt *construct = builder->stmt;
    for (int i = 0; i < body.count; i++) {
        int last = flow_add_directive(builder, body, &i);
        if (last < 0) {
            add_statement(body.items[i], builder);
            continue;
        }
        Step *before = builder->last;
        add_body(builder, (StmtList){body.items + i + 1, last - i, last - i});
        join(builder, (StepList){&before, 1, 1});
        i = last;
    }
    builder->stmt = construct;
}

// `scope` is NULL if the statements have none of their own.
static void add_body_in(FlowBuilder *builder, const Scope *scope, StmtList body) {
    const Scope *outer = builder->scope;
    builder->scope = scope ? scope : outer;
    add_body(builder, body);
    builder->scope = outer;
}

enum { EXITS, CYCLES };

static StepList *leaves_of(FlowBuilder *builder, const Stmt *construct) {
    StepList *lists = map_get(&builder->leaves, construct);
    if (!lists) {
        lists = ARENA_ARRAY(builder->arena, StepList, 2);
        map_put(builder->arena, &builder->leaves, construct, lists);
    }
    return lists;
}

static Test test_of(FlowBuilder *builder, Expr *condition) {
    int begin = builder->flow->steps.count;
    flow_read(builder, condition);
    return (Test){.condition = condition, .reads = steps_since(builder, begin)};
}

// A SELECT construct's arms are tested on what `selector` reads, and its default comes last.
static void add_arms(FlowBuilder *builder, const Stmt *stmt, ArmList arms, Test selector) {
    const Step *guard = builder->guard;
    StepList ends = {0};
    VEC_EACH (arm, arms) {
        if (arm_is_default(arm))
            continue;
        builder->text = arm->text;
        Test test = arm->condition ? test_of(builder, arm->condition) : selector;
        test.text = arm->text;
        Branch branch = flow_open_branch(builder, test, true);
        add_body_in(builder, arm->scope, arm->body);
        take_other_outcome(builder, branch, &ends);
    }
    VEC_EACH (arm, arms)
        if (arm_is_default(arm))
            add_body_in(builder, arm->scope, arm->body);
    VEC_EACH (left, leaves_of(builder, stmt)[EXITS])
        VEC_PUSH(builder->arena, &ends, *left);
    builder->guard = guard;
    join(builder, ends);
}

static void add_select(FlowBuilder *builder, const Stmt *stmt) {
    Test test = test_of(builder, stmt->select.selector);
    test.condition = NULL;
    add_arms(builder, stmt, stmt->select.arms, test);
}

// Each arm assigns some elements, and leaves the others.
static void add_where(FlowBuilder *builder, const Stmt *stmt) {
    int begin = builder->flow->steps.count;
    VEC_EACH (arm, stmt->arms) {
        builder->text = arm->text;
        flow_read(builder, arm->condition);
        Branch branch =
            flow_open_branch(builder, (Test){.reads = steps_since(builder, begin)}, true);
        add_body(builder, arm->body);
        flow_close_branch(builder, branch);
    }
}

static bool surely_runs(const Loop *loop) {
    VEC_EACH (control, loop->controls) {
        int64_t first, last, step = 1;
        if (!expr_integer_value(control->first, &first) ||
            !expr_integer_value(control->last, &last) ||
            (control->step && !expr_integer_value(control->step, &step)) ||
            (step > 0 ? first > last : first < last))
            return false;
    }
    return true;
}

static void set_indices(FlowBuilder *builder, const Loop *loop) {
    VEC_EACH (control, loop->controls)
        flow_write(builder, control->variable, STEP_WRITE);
}

// A DO WHILE tests its condition before each trip, and any other loop its mask.
static void add_trip(FlowBuilder *builder, const Stmt *stmt, StepList *leaves) {
    const Loop *loop = &stmt->loop;
    if (!loop->condition) {
        add_body(builder, loop->body);
        return;
    }
    Test test = test_of(builder, loop->condition);
    test.kind = loop->controls.count ? TEST_OF_ARM : TEST_OF_LOOP;
    Branch branch = flow_open_branch(builder, test, true);
    add_body(builder, loop->body);
    take_other_outcome(builder, branch, &leaves[CYCLES]);
    builder->guard = branch.guard;
    if (!loop->controls.count) {
        VEC_PUSH(builder->arena, &leaves[EXITS], builder->last);
        builder->last = NULL;
    }
}

// A step that says something of a loop's index, once describe_index has filled it in.
static Test *add_index_fact(FlowBuilder *builder) {
    Test *test = ARENA_NEW(builder->arena, Test);
    const Step *guard = builder->guard;
    assume(builder, test, true);
    builder->guard = guard;
    return test;
}

// The index starts at its first value, and goes round again only if it is short of its last. So in
// `do j = 0, n; if (j > 0) x = t; if (j < n) t = y` no path finds t unassigned.
static void describe_index(FlowBuilder *builder, const Stmt *stmt, const Extent *extent,
                           Test *starts, Test *repeats) {
    const LoopControl *control = stmt->loop.controls.items;
    int64_t step = 1;
    if (stmt->kind != STMT_DO || !control || flow_is_on_host(builder))
        return;
    Changes changes =
        changes_in(builder->arena, builder->flow, steps_since(builder, extent->heading.end));
    if (first_variant_step(&changes, extent->heading))
        return;
    *starts = *repeats = (Test){.reads = extent->heading, .index = control->variable};
    starts->relation = relation_between(control->variable, OP_EQ, control->first, 0);
    if (!control->step || (expr_integer_value(control->step, &step) && step > INT32_MIN))
        repeats->relation =
            relation_between(control->variable, step > 0 ? OP_LE : OP_GE, control->last, -step);
}

static void add_loop(FlowBuilder *builder, const Stmt *stmt, Extent *extent) {
    const Loop *loop = &stmt->loop;
    const Step *guard = builder->guard;
    VEC_EACH (control, loop->controls) {
        flow_read(builder, control->first);
        flow_read(builder, control->last);
        flow_read(builder, control->step);
    }
    extent->heading = steps_since(builder, extent->all.begin);
    set_indices(builder, loop);
    StepList *leaves = leaves_of(builder, stmt);
    Branch runs = {0};
    if (!surely_runs(loop))
        runs =
            flow_open_branch(builder, (Test){.reads = extent->heading, .kind = TEST_OF_LOOP}, true);
    Test *starts = add_index_fact(builder);
    extent->body_start = flow_add(builder, STEP_JOIN);
    add_trip(builder, stmt, leaves);
    extent->body_end = join(builder, leaves[CYCLES]);
    Test *repeats = add_index_fact(builder);
    set_indices(builder, loop);
    link(builder, builder->last, extent->body_start);
    describe_index(builder, stmt, extent, starts, repeats);
    builder->last = loop->controls.count ? extent->body_end : NULL;
    set_indices(builder, loop);
    if (runs.test)
        take_other_outcome(builder, runs, &leaves[EXITS]);
    builder->guard = guard;
    extent->after = join(builder, leaves[EXITS]);
}

// Bounds and lengths are computed on entry to their scope.
static void enter_scope(FlowBuilder *builder, const Scope *scope) {
    for (int i = 0; scope && i < scope->declared.count; i++) {
        const Symbol *symbol = scope->declared.items[i];
        if (symbol->kind != SYMBOL_VARIABLE)
            continue;
        flow_read(builder, symbol->length);
        for (int d = 0; d < symbol->shape.rank; d++) {
            flow_read(builder, symbol->shape.bounds[d].lower);
            flow_read(builder, symbol->shape.bounds[d].upper);
        }
    }
}

static void add_block(FlowBuilder *builder, const Stmt *stmt) {
    VEC_EACH (association, stmt->block.associations)
        flow_locate(builder, association->selector);
    enter_scope(builder, stmt->block.scope);
    add_body_in(builder, stmt->block.scope, stmt->block.body);
    join(builder, leaves_of(builder, stmt)[EXITS]);
    if (stmt->kind == STMT_BLOCK && stmt->block.scope)
        VEC_EACH (local, stmt->block.scope->declared)
            if ((*local)->kind == SYMBOL_VARIABLE)
                flow_add_finalization(builder, (*local)->type);
}

// Until its loop is checked, it is only syntax.
static void add_kernel_loop(FlowBuilder *builder, const Stmt *stmt) {
    if (!stmt->kernel_loop.checked)
        return;
    const LaunchRequest *launch = &stmt->kernel_loop.checked->launch;
    for (int axis = 0; axis < LOOP_AXES; axis++) {
        flow_read(builder, launch->grid[axis]);
        flow_read(builder, launch->block[axis]);
    }
    flow_read(builder, launch->bytes);
    flow_read(builder, launch->stream);
    builder->in_loop_kernel = true;
    add_statement(stmt->kernel_loop.loop, builder);
    builder->in_loop_kernel = false;
}

// ---- Other statements ----

// Notes the designators of an update that starts with this statement.
static void mark_update(FlowBuilder *builder, const Stmt *stmt) {
    Update update = update_in(stmt);
    if (!update.combiner || map_get(&builder->updates, update.target))
        return;
    Combiner *combiner = ARENA_NEW(builder->arena, Combiner);
    *combiner = update.combiner;
    map_put(builder->arena, &builder->updates, update.target, combiner);
    if (update.operand)
        map_put(builder->arena, &builder->updates, update.operand, combiner);
}

static void add_assignment(FlowBuilder *builder, const Stmt *stmt) {
    if (stmt->assignment.defined) {
        flow_read(builder, stmt->assignment.defined);
        return;
    }
    flow_read(builder, stmt->assignment.value);
    flow_add_finalization(builder, stmt->assignment.target->type);
    Step *write = flow_write(builder, stmt->assignment.target, STEP_WRITE);
    if (write && stmt->assignment.value && stmt->assignment.value->value)
        write->stored = stmt->assignment.value;
}

// A device procedure's dummy may be a loop kernel's copy of the host's data.
static bool may_be_scalar_of_host(const FlowBuilder *builder, const Expr *target) {
    const Symbol *root = expr_root_symbol(target);
    if (builder->in_device_code && root->is_dummy)
        return !SYMBOL_HAS(root, INTENT_IN);
    return !memory_is_device_only(expr_memory(target)) && expr_memory(target) != MEMORY_MANAGED;
}

// What the pointer then does to its target is not followed, so it may do anything.
static void add_pointer_assignment(FlowBuilder *builder, const Stmt *stmt) {
    Expr *target = stmt->assignment.value;
    VEC_EACH (bounds, stmt->assignment.new_bounds)
        flow_read(builder, *bounds);
    flow_read(builder, target);
    if (expr_is_variable(target) && may_be_scalar_of_host(builder, target))
        flow_write(builder, target, STEP_MAY_WRITE);
    flow_write(builder, stmt->assignment.target, STEP_MAY_WRITE);
}

static void add_io(FlowBuilder *builder, Stmt *stmt) {
    if (flow_is_on_host(builder)) {
        flow_add_host_io(builder, stmt);
        return;
    }
    stmt_visit_expressions(stmt, flow_read_at, builder);
    flow_add(builder, STEP_SIDE_EFFECT);
}

static void add_goto(FlowBuilder *builder, const Stmt *stmt) {
    flow_read(builder, stmt->jump.selector);
    VEC_EACH (label, stmt->jump.labels)
        flow_add_jump(builder, *label);
    if (!stmt->jump.selector || stmt->kind == STMT_ARITHMETIC_IF)
        builder->last = NULL;
}

static void leave_to(FlowBuilder *builder, StepList *list) {
    VEC_PUSH(builder->arena, list, builder->last);
    builder->last = NULL;
}

static void add_action(FlowBuilder *builder, Stmt *stmt, Extent *extent) {
    switch (stmt->kind) {
    case STMT_ASSIGNMENT: add_assignment(builder, stmt); break;
    case STMT_POINTER_ASSIGNMENT: add_pointer_assignment(builder, stmt); break;
    case STMT_IF: add_arms(builder, stmt, stmt->arms, (Test){0}); break;
    case STMT_WHERE: add_where(builder, stmt); break;
    case STMT_DO:
    case STMT_DO_CONCURRENT:
    case STMT_FORALL: add_loop(builder, stmt, extent); break;
    case STMT_SELECT_CASE:
    case STMT_SELECT_TYPE:
    case STMT_SELECT_RANK: add_select(builder, stmt); break;
    case STMT_ASSOCIATE:
    case STMT_BLOCK: add_block(builder, stmt); break;
    case STMT_EXIT:
    case STMT_CYCLE:
        if (stmt->leave.construct)
            leave_to(builder, &leaves_of(builder, stmt->leave.construct)[stmt->kind == STMT_CYCLE]);
        break;
    case STMT_GOTO:
    case STMT_ARITHMETIC_IF: add_goto(builder, stmt); break;
    case STMT_RETURN:
        stmt_visit_expressions(stmt, flow_read_at, builder);
        leave_to(builder, &builder->returns);
        break;
    case STMT_STOP:
        stmt_visit_expressions(stmt, flow_read_at, builder);
        flow_add(builder, STEP_SIDE_EFFECT);
        builder->last = NULL;
        break;
    case STMT_ALLOCATE:
    case STMT_DEALLOCATE: flow_add_allocation(builder, stmt); break;
    case STMT_NULLIFY:
        VEC_EACH (pointer, stmt->expressions)
            flow_write(builder, *pointer, STEP_MAY_WRITE);
        break;
    case STMT_IO: add_io(builder, stmt); break;
    case STMT_KERNEL_LOOP: add_kernel_loop(builder, stmt); break;
    case STMT_UNPARSED:
        flow_add(builder, STEP_UNKNOWN);
        flow_add_jump(builder, 0);
        break;
    default: stmt_visit_expressions(stmt, flow_read_at, builder); break;
    }
}

static void add_statement(Stmt *stmt, void *state) {
    FlowBuilder *builder = state;
    if (stmt->kind == STMT_ENTRY)
        VEC_PUSH(builder->arena, &builder->flow->entries, flow_add(builder, STEP_JOIN));
    if (!stmt_is_executable(stmt))
        return;
    builder->stmt = stmt;
    builder->text = stmt->text;
    if (stmt->label)
        VEC_PUSH(builder->arena, &builder->labels,
                 (PendingJump){flow_add(builder, STEP_JOIN), stmt->label});
    if (!flow_is_on_host(builder))
        mark_update(builder, stmt);
    Extent extent = {.all.begin = builder->flow->steps.count};
    add_action(builder, stmt, &extent);
    if (flow_is_on_host(builder))
        return;
    Extent *kept = ARENA_NEW(builder->arena, Extent);
    *kept = extent;
    kept->all.end = builder->flow->steps.count;
    map_put(builder->arena, &builder->flow->extents, stmt, kept);
}

static Flow *build(Effects *effects, StmtList statements, const Unit *unit) {
    Arena *arena = &effects->context->arena;
    FlowBuilder builder = {.effects = effects,
                           .arena = arena,
                           .flow = ARENA_NEW(arena, Flow),
                           .in_device_code = unit && unit->procedure && unit->procedure->on_device};
    VEC_PUSH(arena, &builder.flow->entries, flow_add(&builder, STEP_JOIN));
    enter_scope(&builder, unit ? unit->scope : NULL);
    add_body_in(&builder, unit ? unit->scope : NULL, statements);
    builder.flow->exit = join(&builder, builder.returns);
    resolve_jumps(&builder);
    return builder.flow;
}

Flow *flow_of_statement(Effects *effects, Stmt *stmt) {
    return build(effects, (StmtList){&stmt, 1, 1}, NULL);
}

Flow *flow_of_unit(Effects *effects, const Unit *unit) {
    Flow *flow = map_get(&effects->flows, unit);
    if (!flow) {
        flow = build(effects, unit->statements, unit);
        map_put(&effects->context->arena, &effects->flows, unit, flow);
    }
    return flow;
}
