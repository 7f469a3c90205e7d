// A loop kernel: its iterations, its loops on the CPU, and the passes that a launch can ask for.
#include "codegen/llvm/kernel/loop_parts.h"

// ---- Iterations ----

// A count or a place on an axis. In a nest's usual variant it is below 2^31, and saying so halves
// its instructions and registers.
LLVMValueRef small_place(Emitter *e, const LoopKernel *kernel, LLVMValueRef number) {
    if (kernel->loops.count == 1)
        return number;
    LLVMValueRef low = LLVMBuildTrunc(BUILDER, number, int_type(e, 32), "");
    return choose(e, e->frame.is_usual, LLVMBuildZExt(BUILDER, low, int_type(e, 64), ""), number);
}

void set_index(Emitter *e, const MappedLoop *loop, LLVMValueRef trip) {
    int64_t constant = 1;
    bool step_is_constant =
        !loop->control->step || expr_integer_value(loop->control->step, &constant);
    LLVMValueRef step = step_is_constant ? i64(e, constant) : read_symbol(e, loop->step);
    LLVMValueRef first = expr_integer_value(loop->control->first, &constant)
                             ? i64(e, constant)
                             : read_symbol(e, loop->first);
    LLVMValueRef wide = plus(e, first, times(e, trip, step));
    Value index = value_from_index(e, wide, loop->index->type);
    map_put(e->arena, &e->frame.wide_indices, loop->index, wide);
    write_symbol(e, loop->index, index.ref);
    e->frame.loop->trips[loop - e->frame.procedure->loop->loops.items] = trip;
}

// The loops from `first` outwards count as one.
LLVMValueRef count_from(Emitter *e, const LoopKernel *kernel, int first) {
    LLVMValueRef count = i64(e, 1);
    for (int i = first; i < kernel->loops.count; i++)
        count = times(e, count, read_symbol(e, kernel->loops.items[i].count));
    return count;
}

void set_indices_from(Emitter *e, const LoopKernel *kernel, int first, LLVMValueRef trip) {
    for (int i = first; i < kernel->loops.count; i++) {
        const MappedLoop *loop = &kernel->loops.items[i];
        if (i + 1 == kernel->loops.count) {
            set_index(e, loop, trip);
            return;
        }
        LLVMValueRef count = read_symbol(e, loop->count);
        count = is_for_gpu(e) ? small_place(e, kernel, count) : count;
        set_index(e, loop, LLVMBuildURem(BUILDER, trip, count, ""));
        trip = LLVMBuildUDiv(BUILDER, trip, count, "");
    }
}

static void emit_body(Emitter *e, const LoopKernel *kernel, StmtList statements) {
    LLVMBasicBlockRef next = new_block(e, "next");
    set_leaves(e, kernel->nest->innermost, NULL, next);
    emit_statements(e, statements);
    fall_into(e, next);
    debug_at(e, kernel->nest->innermost->span.location);
}

// Its place in the order of the serial loops.
static LLVMValueRef iteration_number(Emitter *e, const LoopKernel *kernel) {
    LLVMValueRef number = i64(e, 0);
    for (int i = kernel->loops.count - 1; i >= 0; i--)
        number = plus(e, times(e, number, read_symbol(e, kernel->loops.items[i].count)),
                      // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): one for each loop
                      e->frame.loop->trips[i]);
    return number;
}

void emit_iteration(Emitter *e, const LoopKernel *kernel) {
    start_iteration(e, kernel);
    emit_body(e, kernel, kernel->procedure->unit->statements);
    end_iteration(e, kernel, keeps_last_values(kernel) ? iteration_number(e, kernel) : NULL);
}

// A block has one thread, which takes a run of consecutive iterations.
static void iterate_on_cpu(Emitter *e, const LoopKernel *kernel) {
    LLVMValueRef total = count_from(e, kernel, 0);
    LLVMValueRef blocks = launch_word(e, PREDEFINED_GRID_DIM, 0);
    LLVMValueRef share =
        LLVMBuildUDiv(BUILDER, plus(e, total, minus(e, blocks, i64(e, 1))), blocks, "");
    LLVMValueRef begin = times(e, share, launch_word(e, PREDEFINED_BLOCK_IDX, 0));
    LLVMValueRef end = smaller(e, plus(e, begin, share), total);
    LLVMValueRef width = read_symbol(e, kernel->loops.items[0].count);
    if (kernel->nest->sets_totals) // it may have no iteration
        width = larger(e, width, i64(e, 1));

    Stride rows =
        stride_open(e, minus(e, begin, LLVMBuildURem(BUILDER, begin, width, "")), end, width);
    set_indices_from(e, kernel, 1, LLVMBuildUDiv(BUILDER, rows.index, width, ""));
    Stride row = stride_open(e, larger(e, minus(e, begin, rows.index), i64(e, 0)),
                             smaller(e, minus(e, end, rows.index), width), i64(e, 1));
    set_index(e, &kernel->loops.items[0], row.index);
    site_mark_iteration(e, plus(e, rows.index, row.index), kernel->loops.count);
    emit_iteration(e, kernel);
    stride_close(e, &row);
    stride_close(e, &rows);
    site_mark_iteration(e, i64(e, -1), kernel->loops.count);
}

// ---- The passes ----

// Each copy of the body binds the variables of its own constructs.
static Map copy_of_variables(Emitter *e) {
    Map copy = {0};
    VEC_EACH (entry, e->frame.variables.entries)
        map_put(e->arena, &copy, entry->key, entry->value);
    return copy;
}

static void run_in_parallel(Emitter *e, const LoopKernel *kernel) {
    if (is_for_gpu(e)) {
        iterate_on_gpu(e, kernel);
    } else {
        LLVMBasicBlockRef first = new_block(e, "iterations");
        fall_into(e, first);
        iterate_on_cpu(e, kernel);
        reduce_in_lanes(e, kernel, first);
    }
    debug_at(e, kernel->procedure->symbol->location);
    end_parallel_pass(e, kernel, count_from(e, kernel, 0));
    if (kernel->accumulators)
        finish_reductions(e, kernel);
}

// The loops as they were written, in one thread.
static void run_in_order(Emitter *e, const LoopKernel *kernel) {
    Stride strides[MAX_RANK];
    start_ordered_pass(e, kernel);
    for (int i = kernel->loops.count - 1; i >= 0; i--) {
        const MappedLoop *loop = &kernel->loops.items[i];
        emit_statements(e, loop->prologue);
        strides[i] = stride_open(e, i64(e, 0), read_symbol(e, loop->count), i64(e, 1));
        set_index(e, loop, strides[i].index);
    }
    emit_body(e, kernel, kernel->body);
    for (int i = 0; i < kernel->loops.count; i++)
        stride_close(e, &strides[i]);
    end_ordered_pass(e, kernel, count_from(e, kernel, 0));
    e->frame.wide_indices = (Map){0};
}

static LLVMValueRef pass_is(Emitter *e, const LoopKernel *kernel, CufLoopPass pass) {
    return compare(e, LLVMIntEQ, read_symbol(e, kernel->pass), i64(e, pass));
}

void emit_loop_kernel(Emitter *e, const LoopKernel *kernel) {
    if (kernel->tiling) {
        emit_tiled_kernel(e, kernel);
        return;
    }
    start_loop_variables(e, kernel);
    start_reductions(e, kernel);
    if (kernel->nest->order == LOOP_IN_ORDER) {
        run_in_order(e, kernel);
        return;
    }
    if (kernel->pass) {
        LLVMBasicBlockRef parallel = new_block(e, "parallel");
        Map outer = copy_of_variables(e);
        continue_if(e, negation(e, pass_is(e, kernel, CUF_PASS_PARALLEL)), parallel);
        if (kernel->nest->order != LOOP_PARALLEL) {
            LLVMBasicBlockRef after = open_if(e, pass_is(e, kernel, CUF_PASS_REVIEW));
            continue_if(e, review_findings(e, kernel), e->frame.exit);
            fall_into(e, after);
        }
        if (kernel->nest->can_run_in_order)
            run_in_order(e, kernel);
        LLVMBuildBr(BUILDER, e->frame.exit);
        start_block(e, parallel);
        e->frame.variables = outer;
    }
    run_in_parallel(e, kernel);
}
