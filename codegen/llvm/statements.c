// Statements, and the flow of control between them.
#include "codegen/llvm/build.h"

// Labels are numbers, and a Map's keys are addresses.
static Name label_key(Emitter *e, int label) {
    return context_name(e->ir.context, arena_format(e->arena, "%d", label));
}

static void jump_forward(Emitter *e, LLVMBasicBlockRef to) {
    LLVMValueRef always = ir_call_named(&e->ir, JUMPS, int_type(e, 1), NULL, 0);
    ir_mark_pure(LLVMGetCalledValue(always));
    LLVMBasicBlockRef never = new_block(e, "never");
    LLVMBuildCondBr(BUILDER, always, to, never);
    start_block(e, never);
    LLVMBuildUnreachable(BUILDER);
}

static void jump(Emitter *e, const Jump *to) {
    stack_unwind_to(e, to->mark);
    if (LLVMGetFirstInstruction(to->block))
        LLVMBuildBr(BUILDER, to->block);
    else
        jump_forward(e, to->block);
    start_block(e, new_block(e, "unreached"));
}

static void jump_to_label_if(Emitter *e, LLVMValueRef condition, int label) {
    LLVMBasicBlockRef after = open_if(e, condition);
    jump(e, map_get(&e->frame.labels, label_key(e, label)));
    fall_into(e, after);
}

void set_leaves(Emitter *e, const Stmt *construct, LLVMBasicBlockRef exit,
                LLVMBasicBlockRef cycle) {
    Jump *jumps = ARENA_ARRAY(e->arena, Jump, 2);
    jumps[0] = (Jump){exit, e->frame.mark};
    jumps[1] = (Jump){cycle, e->frame.mark};
    map_put(e->arena, &e->frame.leaves, construct, jumps);
}

void leave_construct(Emitter *e, const Stmt *construct, bool cycles) {
    const Jump *jumps = map_get(&e->frame.leaves, construct);
    jump(e, &jumps[cycles]);
}

static void emit_goto(Emitter *e, const Stmt *stmt) {
    LLVMValueRef selector = stmt->jump.selector ? index_of(e, stmt->jump.selector) : i64(e, 1);
    for (int i = 0; i < stmt->jump.labels.count; i++)
        jump_to_label_if(e, compare(e, LLVMIntEQ, selector, i64(e, i + 1)),
                         stmt->jump.labels.items[i]);
}

static LLVMValueRef relation(Emitter *e, Operator op, Value left, Value right) {
    if (left.type.category == TYPE_CHARACTER)
        return character_compare(e, op, left, right);
    if (left.type.category == TYPE_REAL)
        return scalar_is_true(&e->ir, scalar_operation(&e->ir, op, left.type, left.ref, right.ref));
    static const int predicates[] = {
        [OP_EQ] = LLVMIntEQ, [OP_LT] = LLVMIntSLT, [OP_LE] = LLVMIntSLE, [OP_GE] = LLVMIntSGE};
    if (left.type.category == TYPE_LOGICAL)
        return compare(e, LLVMIntEQ, scalar_is_true(&e->ir, left.ref),
                       scalar_is_true(&e->ir, right.ref));
    return compare(e, predicates[op], value_as_index(e, left), value_as_index(e, right));
}

static void emit_arithmetic_if(Emitter *e, const Stmt *stmt) {
    const Expr *selector = stmt->jump.selector;
    if (selector->rank ||
        (selector->type.category != TYPE_INTEGER && selector->type.category != TYPE_REAL)) {
        diag_error(e->ir.context, selector->span.location,
                   "an arithmetic IF needs an integer or real scalar");
        return;
    }
    Value value = value_of(e, selector);
    Value zero = value_zero(e, value.type);
    const int *labels = stmt->jump.labels.items;
    jump_to_label_if(e, relation(e, OP_LT, value, zero), labels[0]);
    jump_to_label_if(e, relation(e, OP_EQ, value, zero), labels[1]);
    jump_to_label_if(e, bit(e, true), labels[2]);
}

static void emit_arm(Emitter *e, const Arm *arm, LLVMValueRef condition, LLVMBasicBlockRef done) {
    LLVMBasicBlockRef next = new_block(e, "else");
    continue_if(e, condition, next);
    debug_at(e, NOWHERE);
    emit_statements(e, arm->body);
    LLVMBuildBr(BUILDER, done);
    start_block(e, next);
}

static void emit_if(Emitter *e, const Stmt *stmt, LLVMBasicBlockRef done) {
    VEC_EACH (arm, stmt->arms) {
        e->at = arm->location;
        debug_at(e, e->at);
        if (arm->condition)
            emit_arm(e, arm, condition_of(e, arm->condition), done);
        else
            emit_statements(e, arm->body);
    }
}

static LLVMValueRef case_matches(Emitter *e, Value selector, const Expr *value) {
    if (value->kind != EXPR_RANGE)
        return relation(e, OP_EQ, selector, value_of(e, value));
    const Expr *first = value->range.first;
    const Expr *last = value->range.last;
    LLVMValueRef above = first ? relation(e, OP_GE, selector, value_of(e, first)) : bit(e, true);
    return both(e, above, last ? relation(e, OP_LE, selector, value_of(e, last)) : bit(e, true));
}

// LLVM turns the comparisons into a table where that pays.
static void emit_select_case(Emitter *e, const Stmt *stmt, LLVMBasicBlockRef done) {
    Value selector = value_of(e, stmt->select.selector);
    VEC_EACH (arm, stmt->select.arms) {
        debug_at(e, stmt->span.location);
        LLVMValueRef matches = bit(e, false);
        VEC_EACH (value, arm->values)
            matches = either(e, matches, case_matches(e, selector, *value));
        if (arm->values.count)
            emit_arm(e, arm, matches, done);
    }
    VEC_EACH (arm, stmt->select.arms)
        if (!arm->values.count)
            emit_statements(e, arm->body);
}

static void emit_scoped_body(Emitter *e, const Stmt *stmt) {
    DebugScope shown = debug_open_scope(e, stmt->block.scope, stmt->span.location);
    emit_statements(e, stmt->block.body);
    debug_close_scope(e, &shown);
}

static void emit_associate(Emitter *e, const Stmt *stmt) {
    VEC_EACH (association, stmt->block.associations) {
        const Expr *selector = association->selector;
        Place place = place_of(e, selector);
        if (place_has_vector(&place))
            place = array_copy(e, array_of_place(e, place));
        variable_bind(e, association->symbol, (Variable){.place = place});
    }
    emit_scoped_body(e, stmt);
}

static void emit_call(Emitter *e, const Expr *call) {
    if (call->kind == EXPR_INTRINSIC)
        emit_intrinsic_subroutine(e, call);
    else
        emit_subroutine_call(e, call, NULL);
}

static void find_shared_scalar_store(Stmt *stmt, void *found) {
    const Symbol *target =
        stmt->kind == STMT_ASSIGNMENT ? expr_whole_symbol(stmt->assignment.target) : NULL;
    if (target && target->memory == MEMORY_SHARED && !target->shape.rank)
        *(bool *)found = true;
    stmt_visit_children(stmt, find_shared_scalar_store, found);
}

// Much code lets one lane change a shared scalar that its warp has just read, or is about to, with
// no barrier between. That works on a GPU, where a warp is together before and after a branch.
static bool needs_warp_in_step(const Emitter *e, const Stmt *stmt) {
    bool found = false;
    if (stmt->kind == STMT_IF && e->frame.procedure && e->frame.procedure->facts.synchronizes)
        stmt_visit_children((Stmt *)stmt, find_shared_scalar_store, &found);
    return found;
}

static void emit_construct(Emitter *e, const Stmt *stmt) {
    LLVMBasicBlockRef done = new_block(e, "end");
    set_leaves(e, stmt, done, NULL);
    bool in_step = needs_warp_in_step(e, stmt);
    if (in_step)
        converge_warp(e);
    if (stmt->kind == STMT_IF) {
        emit_if(e, stmt, done);
    } else if (stmt->kind == STMT_SELECT_CASE) {
        emit_select_case(e, stmt, done);
    } else if (stmt->kind == STMT_ASSOCIATE) {
        emit_associate(e, stmt);
    } else {
        LLVMValueRef shared_used = e->frame.dynamic_shared_used;
        bind_scope(e, stmt->block.scope);
        emit_scoped_body(e, stmt);
        e->frame.dynamic_shared_used = shared_used;
    }
    fall_into(e, done);
    if (in_step)
        converge_warp(e);
}

static void emit_statement(Emitter *e, const Stmt *stmt) {
    switch (stmt->kind) {
    case STMT_ASSIGNMENT: emit_assignment(e, stmt, NULL); break;
    case STMT_POINTER_ASSIGNMENT: emit_pointer_assignment(e, stmt); break;
    case STMT_CALL: emit_call(e, stmt->call.expr); break;
    case STMT_IF:
    case STMT_SELECT_CASE:
    case STMT_ASSOCIATE:
    case STMT_BLOCK: emit_construct(e, stmt); break;
    case STMT_WHERE: emit_where(e, stmt, NULL); break;
    case STMT_DO: emit_do(e, stmt); break;
    case STMT_DO_CONCURRENT: emit_do_concurrent(e, stmt); break;
    case STMT_FORALL: emit_forall(e, stmt); break;
    case STMT_EXIT:
    case STMT_CYCLE: leave_construct(e, stmt->leave.construct, stmt->kind == STMT_CYCLE); break;
    case STMT_GOTO: emit_goto(e, stmt); break;
    case STMT_ARITHMETIC_IF: emit_arithmetic_if(e, stmt); break;
    case STMT_RETURN: jump(e, &(Jump){e->frame.exit, e->frame.mark}); break;
    case STMT_NULLIFY:
        VEC_EACH (pointer, stmt->expressions)
            emit_nullify(e, *pointer);
        break;
    case STMT_STOP: emit_stop(e, stmt); break;
    case STMT_IO: emit_io(e, stmt); break;
    case STMT_CONTINUE: break;
    default: diag_unsupported(e->ir.context, e->at, "this statement in device code");
    }
}

void emit_statements(Emitter *e, StmtList statements) {
    VEC_EACH (stmt, statements) {
        if (!(*stmt)->label || !stmt_is_executable(*stmt))
            continue;
        Jump *label = ARENA_NEW(e->arena, Jump);
        *label = (Jump){new_block(e, "label"), e->frame.mark};
        map_put(e->arena, &e->frame.labels, label_key(e, (*stmt)->label), label);
    }
    VEC_EACH (item, statements) {
        const Stmt *stmt = *item;
        if (!stmt_is_executable(stmt))
            continue;
        if (stmt->label)
            fall_into(e, ((Jump *)map_get(&e->frame.labels, label_key(e, stmt->label)))->block);
        e->at = stmt->span.location;
        debug_at(e, e->at);
        LLVMBasicBlockRef after_piece = open_piece(e, stmt);
        StackMark mark;
        stack_open(e, &mark);
        if (stmt->kind == STMT_DO)
            note_loop_assignments(e, stmt);
        emit_statement(e, stmt);
        if (stmt->kind != STMT_DO)
            note_loop_assignments(e, stmt);
        debug_at(e, NOWHERE);
        stack_close(e, &mark);
        if (after_piece)
            fall_into(e, after_piece);
    }
}
