// FORALL, in which each statement reads for all iterations before it stores for any.
#include "codegen/llvm/build.h"
#include "codegen/llvm/checks.h"

// One FORALL among those that enclose a statement.
typedef struct Level {
    const struct Level *outer;
    const Stmt *stmt;
    CountedLoop *loops;
    Place mask; // of the outermost, when the statements could change it
} Level;

// Stores that wait until every iteration has read its operands.
typedef struct Pending {
    enum { PASS_DIRECT, PASS_COUNT, PASS_COLLECT } pass;
    const Stmt *stmt;
    LLVMValueRef count;
    Place values, addresses;
} Pending;

static CountedLoop *limits_of(Emitter *e, const Stmt *stmt) {
    LoopControlList controls = stmt->loop.controls;
    CountedLoop *loops = ARENA_ARRAY(e->arena, CountedLoop, controls.count);
    for (int i = 0; i < controls.count; i++)
        loops[i] = loop_limits(e, &controls.items[i]);
    return loops;
}

static void open_loops(Emitter *e, const Level *level, CountedLoop *loops) {
    for (int i = level->stmt->loop.controls.count - 1; i >= 0; i--)
        loop_open(e, &loops[i]);
}

static void close_loops(Emitter *e, const Level *level, CountedLoop *loops) {
    for (int i = 0; i < level->stmt->loop.controls.count; i++)
        loop_close(e, &loops[i]);
}

static Place next_element(Emitter *e, const Place *array, LLVMValueRef counter) {
    LLVMValueRef index = increase(e, counter, i64(e, 1));
    return place_element(e, array, &index);
}

static void store_mask(Emitter *e, Level *level) {
    LLVMValueRef count = i64(e, 1);
    for (int i = 0; i < level->stmt->loop.controls.count; i++)
        count = times(e, count, loop_trip_count(e, &level->loops[i]));
    Type type = type_of(TYPE_LOGICAL, 1);
    level->mask = place_temporary(e, type, NULL, 1, &count, 0);
    LLVMValueRef counter = stack_variable(e, int_type(e, 64), i64(e, 0));
    open_loops(e, level, level->loops);
    Value truth = value_from_bit(e, condition_of(e, level->stmt->loop.condition), type);
    Place element = next_element(e, &level->mask, counter);
    place_store(e, &element, truth);
    close_loops(e, level, level->loops);
}

static void collect(Emitter *e, const Pending *pending) {
    const Array *target = array_of_place(e, place_of(e, pending->stmt->assignment.target));
    if (pending->pass == PASS_COUNT) {
        increase(e, pending->count, array_count(e, target));
        return;
    }
    const Array *value = array_of(e, pending->stmt->assignment.value);
    check_conforms(e, pending->stmt->assignment.target, "the left side", target, value);
    LoopNest nest;
    nest_open(e, &nest, target->rank, target->extents);
    LLVMValueRef index = increase(e, pending->count, i64(e, 1));
    Place slot = place_element(e, &pending->values, &index);
    place_store(e, &slot, array_element(e, value, nest.index));
    set(e, place_element(e, &pending->addresses, &index).address,
        generic(e, place_element(e, target->place, nest.index).address));
    nest_close(e, &nest);
}

static void run_statement(Emitter *e, const Pending *pending) {
    const Stmt *stmt = pending->stmt;
    if (pending->pass != PASS_DIRECT)
        collect(e, pending);
    else if (stmt->kind == STMT_WHERE)
        emit_where(e, stmt, NULL);
    else
        emit_assignment(e, stmt, NULL);
}

// Runs the statement inside the levels from `level` in to `innermost`.
static void iterate(Emitter *e, const Level *level, const Level *innermost,
                    const Pending *pending) {
    CountedLoop *loops = level->outer ? limits_of(e, level->stmt) : level->loops;
    LLVMValueRef counter = stack_variable(e, int_type(e, 64), i64(e, 0));
    open_loops(e, level, loops);
    LLVMValueRef wanted = bit(e, true);
    if (level->mask.address) {
        Place element = next_element(e, &level->mask, counter);
        wanted = scalar_is_true(&e->ir, place_load(e, &element).ref);
    } else if (level->stmt->loop.condition) {
        wanted = condition_of(e, level->stmt->loop.condition);
    }
    LLVMBasicBlockRef after = open_if(e, wanted);
    StackMark mark;
    stack_open(e, &mark);
    const Level *next = innermost;
    while (level != innermost && next->outer != level)
        next = next->outer;
    if (level == innermost)
        run_statement(e, pending);
    else
        iterate(e, next, innermost, pending);
    stack_close(e, &mark);
    fall_into(e, after);
    close_loops(e, level, loops);
}

static void run_deferred(Emitter *e, const Level *top, const Level *level, const Stmt *stmt) {
    Type type = stmt->assignment.target->type;
    Pending pending = {
        .pass = PASS_COUNT, .stmt = stmt, .count = stack_variable(e, int_type(e, 64), i64(e, 0))};
    iterate(e, top, level, &pending);
    LLVMValueRef count = get(e, pending.count);
    pending.pass = PASS_COLLECT;
    pending.values = place_temporary(e, type, NULL, 1, &count, 0);
    pending.addresses = place_temporary(e, type_of(TYPE_INTEGER, 8), NULL, 1, &count, 0);
    set(e, pending.count, i64(e, 0));
    iterate(e, top, level, &pending);

    Counter counter;
    LLVMValueRef index = counter_open(e, &counter, count);
    LLVMValueRef address = LLVMBuildLoad2(BUILDER, pointer_type(e, SPACE_GENERIC),
                                          place_element(e, &pending.addresses, &index).address, "");
    Place target = place_contiguous(e, type, address, NULL, 0, NULL);
    Place slot = place_element(e, &pending.values, &index);
    place_store(e, &target, place_load(e, &slot));
    counter_close(e, &counter);
}

typedef struct Reads {
    const Expr *target;
    bool (*test)(const Expr *target, const Expr *read);
    bool found;
} Reads;

static void test_expr(Expr **expr, void *state) {
    Reads *reads = state;
    reads->found |= reads->test(reads->target, *expr);
}

static void test_stmt(Stmt *stmt, void *state) {
    stmt_visit_expressions(stmt, test_expr, state);
    stmt_visit_children(stmt, test_stmt, state);
}

// With `heading`, whether it changes what its own heading reads.
static bool interferes(Emitter *e, const Stmt *stmt, bool heading) {
    StmtList assignments = assignments_in(e, stmt);
    VEC_EACH (assignment, assignments) {
        Reads reads = {(*assignment)->assignment.target, heading ? may_read : iterations_interfere,
                       false};
        if (heading)
            stmt_visit_expressions((Stmt *)stmt, test_expr, &reads);
        else
            test_stmt((Stmt *)stmt, &reads);
        if (reads.found)
            return true;
    }
    return false;
}

static void emit_body(Emitter *e, const Level *top, const Level *level) {
    VEC_EACH (item, level->stmt->loop.body) {
        const Stmt *stmt = *item;
        Location at = e->at = stmt->span.location;
        debug_at(e, at);
        StackMark mark;
        stack_open(e, &mark);
        bool is_plain = stmt->kind == STMT_ASSIGNMENT && !stmt->assignment.defined &&
                        type_size(stmt->assignment.target->type) >= 0;
        if (stmt->kind == STMT_FORALL && interferes(e, stmt, true))
            diag_unsupported(e->ir.context, at,
                             "a nested FORALL that changes its own mask or limits in device code");
        else if (stmt->kind == STMT_FORALL)
            emit_body(e, top, &(Level){.outer = level, .stmt = stmt});
        else if (stmt->kind != STMT_ASSIGNMENT && stmt->kind != STMT_WHERE)
            diag_unsupported(e->ir.context, at, "this statement inside FORALL in device code");
        else if (!interferes(e, stmt, false))
            iterate(e, top, level, &(Pending){.stmt = stmt});
        else if (is_plain && require_shallow_copy(e, stmt->assignment.target->type, at))
            run_deferred(e, top, level, stmt);
        else
            diag_unsupported(e->ir.context, at,
                             "WHERE or defined assignment inside FORALL, where iterations overlap, "
                             "in device code");
        stack_close(e, &mark);
    }
}

void emit_forall(Emitter *e, const Stmt *stmt) {
    Level top = {.stmt = stmt, .loops = limits_of(e, stmt)};
    if (stmt->loop.condition && interferes(e, stmt, true))
        store_mask(e, &top);
    emit_body(e, &top, &top);
}
