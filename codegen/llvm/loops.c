// DO loops. None compares a value that has stepped past the last, since that may overflow.
#include "codegen/llvm/build.h"

#include <string.h>

CountedLoop loop_limits(Emitter *e, const LoopControl *control) {
    CountedLoop loop = {.variable = place_of(e, control->variable)};
    loop.first = value_of(e, control->first).ref;
    loop.last = value_of(e, control->last).ref;
    loop.step = control->step ? value_of(e, control->step).ref : int_like(loop.first, 1);
    return loop;
}

static LLVMValueRef ascends(Emitter *e, const CountedLoop *loop) {
    return compare(e, LLVMIntSGT, loop->step, int_like(loop->step, 0));
}

static LLVMValueRef by_direction(Emitter *e, const CountedLoop *loop, LLVMValueRef up,
                                 LLVMValueRef down) {
    LLVMValueRef ascending = ascends(e, loop);
    if (LLVMIsAConstantInt(ascending))
        return equals_constant(ascending, 0) ? down : up;
    return choose(e, ascending, up, down);
}

static LLVMValueRef runs_at_all(Emitter *e, const CountedLoop *loop) {
    return by_direction(e, loop, compare(e, LLVMIntSLE, loop->first, loop->last),
                        compare(e, LLVMIntSGE, loop->first, loop->last));
}

// Both of these are unsigned.
static LLVMValueRef distance_to_last(Emitter *e, const CountedLoop *loop, LLVMValueRef from) {
    return by_direction(e, loop, LLVMBuildSub(BUILDER, loop->last, from, ""),
                        LLVMBuildSub(BUILDER, from, loop->last, ""));
}

static LLVMValueRef step_size(Emitter *e, const CountedLoop *loop) {
    return by_direction(e, loop, loop->step, LLVMBuildNeg(BUILDER, loop->step, ""));
}

static LLVMValueRef later_trips(Emitter *e, const CountedLoop *loop) {
    return LLVMBuildUDiv(BUILDER, distance_to_last(e, loop, loop->first), step_size(e, loop), "");
}

LLVMValueRef loop_trip_count(Emitter *e, const CountedLoop *loop) {
    LLVMValueRef later =
        LLVMBuildIntCast2(BUILDER, later_trips(e, loop), int_type(e, 64), false, "");
    return choose(e, runs_at_all(e, loop), plus(e, later, i64(e, 1)), i64(e, 0));
}

static bool has_unit_step(const CountedLoop *loop) {
    return equals_constant(loop->step, 1) || equals_constant(loop->step, -1);
}

void loop_open(Emitter *e, CountedLoop *loop) {
    loop->body = new_block(e, "do");
    loop->next = new_block(e, "next");
    loop->done = new_block(e, "enddo");
    place_store(e, &loop->variable, (Value){.type = loop->variable.type, .ref = loop->first});
    continue_if(e, runs_at_all(e, loop), loop->done);
    // Dividing by a step that is not constant would cost more than most grid-stride loops.
    bool counts = LLVMIsAConstantInt(loop->step) && !has_unit_step(loop);
    loop->remaining =
        counts ? stack_variable(e, LLVMTypeOf(loop->step), later_trips(e, loop)) : NULL;
    // With a count from 0, LLVM can see which elements of an automatic array are aligned.
    int64_t first;
    bool from_zero = e->frame.has_automatic_data && equals_constant(loop->step, 1) &&
                     is_constant(loop->first, &first) && first > 0;
    loop->passed =
        from_zero ? stack_variable(e, LLVMTypeOf(loop->step), int_like(loop->step, 0)) : NULL;
    fall_into(e, loop->body);
    if (from_zero)
        place_store(e, &loop->variable,
                    (Value){.type = loop->variable.type,
                            .ref = plus(e, increase(e, loop->passed, loop->step), loop->first)});
}

// ptxas unrolls a loop of unknown length better than LLVM does. But it leaves one with an atomic
// alone, and cannot tell automatic arrays apart.
static void leave_unrolling_to_ptxas(Emitter *e, LLVMValueRef branch) {
    LLVMSetMetadata(branch, ir_metadata_kind(e->ir.llvm, "llvm.loop"),
                    ir_loop_with_hint(e->ir.llvm, "llvm.loop.unroll.runtime.disable"));
}

void loop_close(Emitter *e, CountedLoop *loop) {
    fall_into(e, loop->next);
    Value index = place_load(e, &loop->variable);
    LLVMValueRef more;
    if (loop->remaining) {
        LLVMValueRef remaining = get(e, loop->remaining);
        more = compare(e, LLVMIntNE, remaining, int_like(remaining, 0));
        set(e, loop->remaining, LLVMBuildSub(BUILDER, remaining, int_like(remaining, 1), ""));
    } else if (has_unit_step(loop)) {
        more = compare(e, equals_constant(loop->step, 1) ? LLVMIntSLT : LLVMIntSGT, index.ref,
                       loop->last);
    } else {
        more = compare(e, LLVMIntUGE, distance_to_last(e, loop, index.ref), step_size(e, loop));
    }
    index.ref = plus(e, index.ref, loop->step);
    place_store(e, &loop->variable, index);
    LLVMValueRef again = LLVMBuildCondBr(BUILDER, more, loop->body, loop->done);
    if (!e->frame.procedure->facts.has_atomics && !e->frame.has_automatic_data)
        leave_unrolling_to_ptxas(e, again);
    start_block(e, loop->done);
}

void emit_do(Emitter *e, const Stmt *stmt) {
    const Loop *loop = &stmt->loop;
    if (loop->controls.count) {
        CountedLoop counted = loop_limits(e, &loop->controls.items[0]);
        narrow_to_part(e, stmt, &counted);
        loop_open(e, &counted);
        set_leaves(e, stmt, counted.done, counted.next);
        emit_statements(e, loop->body);
        debug_at(e, stmt->span.location);
        loop_close(e, &counted);
        return;
    }
    LLVMBasicBlockRef test = new_block(e, "while");
    LLVMBasicBlockRef done = new_block(e, "enddo");
    fall_into(e, test);
    if (loop->condition)
        continue_if(e, condition_of(e, loop->condition), done);
    set_leaves(e, stmt, done, test);
    emit_statements(e, loop->body);
    LLVMBuildBr(BUILDER, test);
    start_block(e, done);
}

// One thread runs the iterations in order.
void emit_do_concurrent(Emitter *e, const Stmt *stmt) {
    const Loop *loop = &stmt->loop;
    int count = loop->controls.count;
    CountedLoop *loops = ARENA_ARRAY(e->arena, CountedLoop, count);
    for (int i = 0; i < count; i++)
        loops[i] = loop_limits(e, &loop->controls.items[i]);
    for (int i = 0; i < count; i++)
        loop_open(e, &loops[i]);
    LLVMBasicBlockRef next = loops[count - 1].next;
    if (loop->condition)
        continue_if(e, condition_of(e, loop->condition), next);
    set_leaves(e, stmt, loops[0].done, next);
    DebugScope shown = debug_open_scope(e, loop->scope, stmt->span.location);
    emit_statements(e, loop->body);
    debug_close_scope(e, &shown);
    debug_at(e, stmt->span.location);
    for (int i = count - 1; i >= 0; i--)
        loop_close(e, &loops[i]);
}
