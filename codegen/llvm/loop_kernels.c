// The loops around the body of a `!$cuf kernel do`, and its reductions.
//
// Any launch shape covers every iteration once. On a GPU each axis strides over its loop, and in a
// simple loop x takes a group of iterations at a time, so that more loads are in flight. On the
// CPU a block has one thread, which takes a run of consecutive iterations.
//
// A reduction gives the same bits on every run: threads, then blocks, are combined in an order that
// depends only on the launch shape. The block that finishes last does the second step.
#include "codegen/llvm/build.h"
#include "frontend/ast/loop_kernel.h"

#include <math.h>
#include <string.h>

static LLVMValueRef read_symbol(Emitter *e, const Symbol *symbol) {
    return place_load(e, &variable_of(e, symbol)->place).ref;
}

static void write_symbol(Emitter *e, const Symbol *symbol, LLVMValueRef value) {
    place_store(e, &variable_of(e, symbol)->place, (Value){.type = symbol->type, .ref = value});
}

// Counting from 0.
static LLVMValueRef launch_word(Emitter *e, Predefined which, int axis) {
    LLVMValueRef word = thread_word(e, which, axis);
    if (which == PREDEFINED_THREAD_IDX || which == PREDEFINED_BLOCK_IDX)
        word = minus(e, word, i32(e, 1));
    return LLVMBuildZExt(BUILDER, word, int_type(e, 64), "");
}

static LLVMValueRef is_gpu(Emitter *e) {
    return ir_call_named(&e->ir, "cuf.is_gpu", int_type(e, 1), NULL, 0);
}

// ---- Iterations ----

typedef struct Stride {
    LLVMValueRef variable, index, end, step;
    LLVMBasicBlockRef test, done;
} Stride;

static Stride stride_open(Emitter *e, LLVMValueRef start, LLVMValueRef end, LLVMValueRef step) {
    Stride loop = {.variable = stack_variable(e, int_type(e, 64), start),
                   .end = end,
                   .step = step,
                   .test = new_block(e, "stride"),
                   .done = new_block(e, "strode")};
    fall_into(e, loop.test);
    loop.index = get(e, loop.variable);
    continue_if(e, compare(e, LLVMIntSLT, loop.index, end), loop.done);
    return loop;
}

static void stride_close(Emitter *e, const Stride *loop) {
    set(e, loop->variable, plus(e, loop->index, loop->step));
    LLVMBuildBr(BUILDER, loop->test);
    start_block(e, loop->done);
}

// In the usual variant there is no second trip, which saves the registers of all that LLVM would
// hoist.
static void grid_stride_close(Emitter *e, const LoopKernel *kernel, const Stride *loop) {
    if (!kernel->reductions.count)
        continue_if(e, negation(e, e->frame.is_usual), loop->done);
    stride_close(e, loop);
}

static void set_index(Emitter *e, const MappedLoop *loop, LLVMValueRef trip) {
    int64_t constant = 1;
    bool step_is_constant =
        !loop->control.step || expr_integer_value(loop->control.step, &constant);
    LLVMValueRef step = step_is_constant ? i64(e, constant) : read_symbol(e, loop->step);
    LLVMValueRef first = expr_integer_value(loop->control.first, &constant)
                             ? i64(e, constant)
                             : read_symbol(e, loop->first);
    LLVMValueRef wide = plus(e, first, times(e, trip, step));
    Value index = value_from_index(e, wide, loop->index->type);
    map_put(e->arena, &e->frame.wide_indices, loop->index, wide);
    write_symbol(e, loop->index, index.ref);
}

// The loops from `first` outwards count as one.
static LLVMValueRef count_from(Emitter *e, const LoopKernel *kernel, int first) {
    LLVMValueRef count = i64(e, 1);
    for (int i = first; i < kernel->loops.count; i++)
        count = times(e, count, read_symbol(e, kernel->loops.items[i].count));
    return count;
}

static void set_indices_from(Emitter *e, const LoopKernel *kernel, int first, LLVMValueRef trip) {
    for (int i = first; i < kernel->loops.count; i++) {
        const MappedLoop *loop = &kernel->loops.items[i];
        if (i + 1 == kernel->loops.count) {
            set_index(e, loop, trip);
            return;
        }
        LLVMValueRef count = read_symbol(e, loop->count);
        set_index(e, loop, LLVMBuildURem(BUILDER, trip, count, ""));
        trip = LLVMBuildUDiv(BUILDER, trip, count, "");
    }
}

static void emit_iteration(Emitter *e, const LoopKernel *kernel) {
    LLVMBasicBlockRef next = new_block(e, "next");
    set_leaves(e, kernel->innermost, NULL, next);
    emit_statements(e, kernel->procedure->unit->statements);
    fall_into(e, next);
    debug_at(e, kernel->innermost->span.location);
}

// ---- Groups ----

enum { WIDEST_ACCESS = 16 };

static int group_alignment(Type type) {
    int64_t bytes = CUF_LOOP_GROUP * type_size(type);
    return bytes < WIDEST_ACCESS ? (int)bytes : WIDEST_ACCESS;
}

// With a plain ptrtoint, LLVM would not find that the array is only read. And the address is poison
// for an array that is absent or not allocated, which the body may never use.
static LLVMValueRef address_bits(Emitter *e, LLVMValueRef address) {
    address = in_space(e, address, SPACE_GLOBAL);
    LLVMValueRef bits = ir_call_named(&e->ir, "cuf.address_bits", int_type(e, 64), &address, 1);
    ir_mark_pure(LLVMGetCalledValue(bits));
    ir_add_attribute(LLVMGetCalledValue(bits), 1, "captures");
    return bits;
}

// Gives the places of the streams in the iteration, and whether a group that starts there is
// aligned.
static LLVMValueRef locate_streams(Emitter *e, const LoopKernel *kernel, LLVMValueRef trip,
                                   Place *places) {
    set_index(e, &kernel->loops.items[0], trip);
    LLVMValueRef aligned = bit(e, kernel->streams.count > 0);
    e->frame.speculates = true;
    for (int i = 0; i < kernel->streams.count; i++) {
        const Expr *stream = kernel->streams.items[i];
        places[i] = place_of(e, stream);
        LLVMValueRef low_bits =
            both(e, address_bits(e, places[i].address), i64(e, group_alignment(stream->type) - 1));
        LLVMValueRef stride = place_of(e, stream->subscript.base).dimensions[0].stride;
        aligned = both(e, aligned,
                       both(e, compare(e, LLVMIntEQ, low_bits, i64(e, 0)),
                            compare(e, LLVMIntEQ, stride, i64(e, type_size(stream->type)))));
    }
    e->frame.speculates = false;
    return aligned;
}

// LLVM joins these accesses into ones of 16 bytes. `skipped` iterations come after `starts`.
static void emit_packed_group(Emitter *e, const LoopKernel *kernel, const Place *starts,
                              LLVMValueRef skipped, LLVMValueRef first) {
    for (int k = 0; k < CUF_LOOP_GROUP; k++) {
        for (int i = 0; i < kernel->streams.count; i++) {
            Place *place = ARENA_NEW(e->arena, Place);
            *place = starts[i];
            int64_t size = type_size(place->type);
            place->address = advance(e, advance(e, place->address, times(e, skipped, i64(e, size))),
                                     i64(e, k * size));
            place->alignment = (k * size) % WIDEST_ACCESS ? 0 : group_alignment(place->type);
            map_put(e->arena, &e->frame.streams, kernel->streams.items[i], place);
        }
        set_index(e, &kernel->loops.items[0], plus(e, first, i64(e, k)));
        emit_iteration(e, kernel);
    }
    e->frame.streams = (Map){0};
}

// A block takes a tile of iterations. If the streams are aligned there, a thread's group is
// consecutive. If not, it is a block's width apart, so that a warp's accesses still join.
static void iterate_in_groups(Emitter *e, const LoopKernel *kernel) {
    const MappedLoop *loop = &kernel->loops.items[0];
    LLVMValueRef count = read_symbol(e, loop->count),
                 thread = launch_word(e, PREDEFINED_THREAD_IDX, 0);
    LLVMValueRef threads = launch_word(e, PREDEFINED_BLOCK_DIM, 0),
                 blocks = launch_word(e, PREDEFINED_GRID_DIM, 0);
    LLVMValueRef grouped = compare(e, LLVMIntSLT, times(e, blocks, threads), count);
    LLVMValueRef group = choose(e, grouped, i64(e, CUF_LOOP_GROUP), i64(e, 1));
    LLVMValueRef width = times(e, threads, group);
    Stride tiles = stride_open(e, times(e, launch_word(e, PREDEFINED_BLOCK_IDX, 0), width), count,
                               times(e, blocks, width));
    Place *starts = ARENA_ARRAY(e->arena, Place, kernel->streams.count);
    LLVMValueRef aligned = locate_streams(e, kernel, tiles.index, starts);
    LLVMValueRef skipped = choose(e, aligned, times(e, thread, group), thread);
    LLVMValueRef first = plus(e, tiles.index, skipped),
                 step = choose(e, aligned, i64(e, 1), threads);
    LLVMBasicBlockRef partial = new_block(e, "partial"), spread = new_block(e, "spread"),
                      done = new_block(e, "grouped");
    continue_if(e,
                both(e, grouped,
                     compare(e, LLVMIntSLT,
                             plus(e, first, times(e, step, i64(e, CUF_LOOP_GROUP - 1))), count)),
                partial);
    if (kernel->streams.count) {
        continue_if(e, aligned, spread);
        emit_packed_group(e, kernel, starts, skipped, first);
        LLVMBuildBr(BUILDER, done);
        start_block(e, spread);
    } else {
        fall_into(e, spread);
    }
    for (int k = 0; k < CUF_LOOP_GROUP; k++) {
        set_index(e, loop, plus(e, first, times(e, threads, i64(e, k))));
        emit_iteration(e, kernel);
    }
    LLVMBuildBr(BUILDER, done);
    start_block(e, partial);
    Stride rest =
        stride_open(e, first, smaller(e, count, plus(e, first, times(e, step, group))), step);
    set_index(e, loop, rest.index);
    emit_iteration(e, kernel);
    stride_close(e, &rest);
    fall_into(e, done);
    grid_stride_close(e, kernel, &tiles);
}

// ---- The two targets ----

static void iterate_on_gpu(Emitter *e, const LoopKernel *kernel) {
    int axes = kernel->loops.count < LOOP_AXES ? kernel->loops.count : LOOP_AXES;
    Stride strides[LOOP_AXES];
    int innermost = kernel->takes_groups; // of those that stride here
    for (int axis = axes - 1; axis >= innermost; axis--) {
        bool takes_rest = axis + 1 == axes;
        LLVMValueRef threads = launch_word(e, PREDEFINED_BLOCK_DIM, axis);
        LLVMValueRef start = plus(e, times(e, launch_word(e, PREDEFINED_BLOCK_IDX, axis), threads),
                                  launch_word(e, PREDEFINED_THREAD_IDX, axis));
        LLVMValueRef count = takes_rest ? count_from(e, kernel, axis)
                                        : read_symbol(e, kernel->loops.items[axis].count);
        strides[axis] = stride_open(e, start, count,
                                    times(e, launch_word(e, PREDEFINED_GRID_DIM, axis), threads));
        if (takes_rest)
            set_indices_from(e, kernel, axis, strides[axis].index);
        else
            set_index(e, &kernel->loops.items[axis], strides[axis].index);
    }
    if (kernel->takes_groups)
        iterate_in_groups(e, kernel);
    else
        emit_iteration(e, kernel);
    for (int axis = innermost; axis < axes; axis++)
        grid_stride_close(e, kernel, &strides[axis]);
}

static void iterate_on_cpu(Emitter *e, const LoopKernel *kernel) {
    LLVMValueRef total = count_from(e, kernel, 0);
    LLVMValueRef blocks = launch_word(e, PREDEFINED_GRID_DIM, 0);
    LLVMValueRef share =
        LLVMBuildUDiv(BUILDER, plus(e, total, minus(e, blocks, i64(e, 1))), blocks, "");
    LLVMValueRef begin = times(e, share, launch_word(e, PREDEFINED_BLOCK_IDX, 0));
    LLVMValueRef end = smaller(e, plus(e, begin, share), total);
    LLVMValueRef width = read_symbol(e, kernel->loops.items[0].count);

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

// ---- Reductions ----

static LLVMValueRef identity(Emitter *e, const Reduction *reduction) {
    Type type = reduction->partial->type;
    Combiner combiner = reduction->combiner;
    Scalar value = {0};
    if (type.category == TYPE_LOGICAL) {
        value.logical = combiner == COMBINE_AND || combiner == COMBINE_EQV;
    } else if (type.category == TYPE_INTEGER) {
        int64_t most = INT64_MAX >> (64 - (8 * type.kind));
        const int64_t values[] = {[COMBINE_MULTIPLY] = 1,
                                  [COMBINE_MAX] = -most - 1,
                                  [COMBINE_MIN] = most,
                                  [COMBINE_IAND] = -1,
                                  [COMBINE_IEOR] = 0};
        value.integer = values[combiner];
    } else {
        const long double values[] = {
            [COMBINE_MULTIPLY] = 1, [COMBINE_MAX] = -INFINITY, [COMBINE_MIN] = INFINITY};
        value = (Scalar){.number = {values[combiner], 0}};
    }
    return scalar_constant(&e->ir, type, value);
}

static LLVMValueRef combine(Emitter *e, const Reduction *reduction, LLVMValueRef a,
                            LLVMValueRef b) {
    static const Operator operators[] = {[COMBINE_ADD] = OP_ADD, [COMBINE_MULTIPLY] = OP_MULTIPLY,
                                         [COMBINE_AND] = OP_AND, [COMBINE_OR] = OP_OR,
                                         [COMBINE_EQV] = OP_EQV, [COMBINE_NEQV] = OP_NEQV};
    Type type = reduction->partial->type;
    switch (reduction->combiner) {
    case COMBINE_MAX:
    case COMBINE_MIN: return scalar_extreme(&e->ir, type, reduction->combiner == COMBINE_MAX, a, b);
    case COMBINE_IAND: return both(e, a, b);
    case COMBINE_IOR: return either(e, a, b);
    case COMBINE_IEOR: return LLVMBuildXor(BUILDER, a, b, "");
    default: return scalar_operation(&e->ir, operators[reduction->combiner], type, a, b);
    }
}

// Lets LLVM reorder the operations that lead from a partial's old value to `value`.
static bool free_order(LLVMValueRef value, LLVMValueRef partial) {
    if (LLVMIsALoadInst(value))
        return LLVMGetOperand(value, 0) == partial;
    LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
    bool updates = (opcode == LLVMFAdd || opcode == LLVMFSub || opcode == LLVMFMul) &&
                   (free_order(LLVMGetOperand(value, 0), partial) ||
                    free_order(LLVMGetOperand(value, 1), partial));
    if (updates)
        LLVMSetFastMathFlags(value, LLVMGetFastMathFlags(value) | LLVMFastMathAllowReassoc);
    return updates;
}

// In `max(partial, x)` or the same with MIN, which operand x is; otherwise -1.
static int candidate_in(LLVMValueRef value, LLVMValueRef partial, const char *function) {
    size_t length;
    if (!LLVMIsAIntrinsicInst(value) ||
        strncmp(LLVMGetValueName2(LLVMGetCalledValue(value), &length), function,
                strlen(function)) != 0)
        return -1;
    for (int i = 0; i < 2; i++)
        if (LLVMIsALoadInst(LLVMGetOperand(value, i)) &&
            LLVMGetOperand(LLVMGetOperand(value, i), 0) == partial)
            return 1 - i;
    return -1;
}

// MAX and MIN pass over a NaN, which costs several instructions. With the identity in its place,
// the partial is never a NaN and each step is one.
static void exclude_nans(Emitter *e, const Reduction *reduction, ValueList updates,
                         LLVMValueRef partial) {
    bool is_max = reduction->combiner == COMBINE_MAX;
    const char *function = is_max ? "llvm.maxnum" : "llvm.minnum";
    VEC_EACH (update, updates)
        if (candidate_in(*update, partial, function) < 0)
            return;
    LLVMBasicBlockRef current = LLVMGetInsertBlock(BUILDER);
    VEC_EACH (update, updates) {
        int index = candidate_in(*update, partial, function);
        LLVMValueRef x = LLVMGetOperand(*update, index), worst = identity(e, reduction);
        LLVMPositionBuilderBefore(BUILDER, *update);
        LLVMValueRef counts =
            LLVMBuildFCmp(BUILDER, is_max ? LLVMRealOGT : LLVMRealOLT, x, worst, "");
        LLVMSetOperand(*update, index, choose(e, counts, x, worst));
        LLVMSetFastMathFlags(*update, LLVMFastMathNoNaNs | LLVMFastMathNoSignedZeros);
    }
    LLVMPositionBuilderAtEnd(BUILDER, current);
}

// On the CPU a vector's lanes take the place of a block's threads, each with a partial of its own.
static void reduce_in_lanes(Emitter *e, const Reduction *reduction, LLVMBasicBlockRef first) {
    LLVMValueRef partial = variable_of(e, reduction->partial)->place.address;
    ValueList updates = {0};
    for (LLVMBasicBlockRef block = first; block; block = LLVMGetNextBasicBlock(block))
        for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at))
            if (LLVMIsAStoreInst(at) && LLVMGetOperand(at, 1) == partial)
                VEC_PUSH(e->arena, &updates, LLVMGetOperand(at, 0));
    VEC_EACH (update, updates)
        free_order(*update, partial);
    bool is_only_assigned = true;
    for (LLVMUseRef use = LLVMGetFirstUse(partial); use; use = LLVMGetNextUse(use))
        is_only_assigned &= LLVMIsALoadInst(LLVMGetUser(use)) || LLVMIsAStoreInst(LLVMGetUser(use));
    if (is_only_assigned &&
        (reduction->combiner == COMBINE_MAX || reduction->combiner == COMBINE_MIN))
        exclude_nans(e, reduction, updates, partial);
}

// A thread's place in its block, or a block's in the grid.
typedef struct Rank {
    LLVMValueRef index, count;
} Rank;

static Rank rank_of(Emitter *e, Predefined index, Predefined size) {
    Rank rank = {i64(e, 0), i64(e, 1)};
    for (int axis = 0; axis < LOOP_AXES; axis++) {
        rank.index = plus(e, rank.index, times(e, rank.count, launch_word(e, index, axis)));
        rank.count = times(e, rank.count, launch_word(e, size, axis));
    }
    return rank;
}

static void barrier(Emitter *e) {
    LLVMBasicBlockRef after = open_if(e, is_gpu(e));
    ir_call_named(&e->ir, "cuf_device_syncthreads", void_type(e), NULL, 0);
    fall_into(e, after);
}

static Place shared_slot(Emitter *e, Type type, LLVMValueRef index) {
    LLVMValueRef all = ir_call_named(&e->ir, "cuf.dynamic_shared", pointer_type(e, SPACE_SHARED),
                                     &e->frame.thread, 1);
    return place_contiguous(e, type, advance(e, all, times(e, index, i64(e, type_size(type)))),
                            NULL, 0, NULL);
}

// Leaves the whole block's result in the partial of its first thread.
static void reduce_block(Emitter *e, const Reduction *reduction, Rank thread) {
    enum { STEPS = 10 }; // for up to 1024 threads
    Type type = reduction->partial->type;
    Place own = shared_slot(e, type, thread.index);
    Counter counter;
    LLVMValueRef step = counter_open(e, &counter, i64(e, STEPS));
    LLVMValueRef distance = LLVMBuildLShr(BUILDER, i64(e, 1 << (STEPS - 1)), step, "");
    LLVMBasicBlockRef skipped = open_if(e, compare(e, LLVMIntULT, distance, thread.count));
    // In each step, those that write and those that read are different threads at different slots.
    LLVMBasicBlockRef after =
        open_if(e, both(e, compare(e, LLVMIntUGE, thread.index, distance),
                        compare(e, LLVMIntULT, thread.index, plus(e, distance, distance))));
    place_store(e, &own, (Value){.type = type, .ref = read_symbol(e, reduction->partial)});
    fall_into(e, after);
    barrier(e);
    LLVMValueRef partner = plus(e, thread.index, distance);
    after = open_if(e, both(e, compare(e, LLVMIntULT, thread.index, distance),
                            compare(e, LLVMIntULT, partner, thread.count)));
    Place other = shared_slot(e, type, partner);
    write_symbol(
        e, reduction->partial,
        combine(e, reduction, read_symbol(e, reduction->partial), place_load(e, &other).ref));
    fall_into(e, after);
    fall_into(e, skipped);
    counter_close(e, &counter);
    barrier(e);
}

// The scratch memory has a count of the blocks that have finished, then each block's partials.
static Place block_partial(Emitter *e, const LoopKernel *kernel, const Reduction *reduction,
                           LLVMValueRef block) {
    LLVMValueRef slot = plus(e, times(e, block, i64(e, kernel->reductions.count)),
                             i64(e, 1 + (reduction - kernel->reductions.items)));
    LLVMValueRef address = advance(e, variable_of(e, kernel->scratch)->place.address,
                                   times(e, slot, i64(e, CUF_LOOP_SLOT_BYTES)));
    Place place = place_contiguous(e, reduction->partial->type, address, NULL, 0, NULL);
    place.is_volatile = true;
    return place;
}

static LLVMValueRef finishes_last(Emitter *e, const LoopKernel *kernel, Rank thread, Rank block) {
    static const char device[] = "device";
    unsigned scope = LLVMGetSyncScopeID(e->ir.llvm, device, strlen(device));
    Place flag = shared_slot(e, type_of(TYPE_LOGICAL, 4), i64(e, 0));
    LLVMBasicBlockRef after = open_if(e, compare(e, LLVMIntEQ, thread.index, i64(e, 0)));
    VEC_EACH (reduction, kernel->reductions) {
        Place partial = block_partial(e, kernel, reduction, block.index);
        place_store(e, &partial,
                    (Value){.type = partial.type, .ref = read_symbol(e, reduction->partial)});
    }
    LLVMBuildFenceSyncScope(BUILDER, LLVMAtomicOrderingAcquireRelease, scope, "");
    LLVMValueRef before = LLVMBuildAtomicRMWSyncScope(
        BUILDER, LLVMAtomicRMWBinOpAdd, variable_of(e, kernel->scratch)->place.address, i64(e, 1),
        LLVMAtomicOrderingMonotonic, scope);
    LLVMBuildFenceSyncScope(BUILDER, LLVMAtomicOrderingAcquireRelease, scope, "");
    place_store(e, &flag,
                value_from_bit(e, compare(e, LLVMIntEQ, plus(e, before, i64(e, 1)), block.count),
                               flag.type));
    fall_into(e, after);
    barrier(e);
    LLVMValueRef last = scalar_is_true(&e->ir, place_load(e, &flag).ref);
    barrier(e);
    return last;
}

static void finish_reductions(Emitter *e, const LoopKernel *kernel) {
    Rank thread = rank_of(e, PREDEFINED_THREAD_IDX, PREDEFINED_BLOCK_DIM);
    Rank block = rank_of(e, PREDEFINED_BLOCK_IDX, PREDEFINED_GRID_DIM);
    VEC_EACH (reduction, kernel->reductions)
        reduce_block(e, reduction, thread);
    continue_if(e, finishes_last(e, kernel, thread, block), e->frame.exit);
    VEC_EACH (reduction, kernel->reductions) {
        write_symbol(e, reduction->partial, identity(e, reduction));
        Stride blocks = stride_open(e, thread.index, block.count, thread.count);
        Place partial = block_partial(e, kernel, reduction, blocks.index);
        write_symbol(
            e, reduction->partial,
            combine(e, reduction, read_symbol(e, reduction->partial), place_load(e, &partial).ref));
        stride_close(e, &blocks);
        reduce_block(e, reduction, thread);
    }
    continue_if(e, compare(e, LLVMIntEQ, thread.index, i64(e, 0)), e->frame.exit);
    VEC_EACH (reduction, kernel->reductions)
        write_symbol(e, reduction->result,
                     combine(e, reduction, read_symbol(e, reduction->result),
                             read_symbol(e, reduction->partial)));
    write_symbol(e, kernel->scratch, i64(e, 0));
}

void emit_loop_kernel(Emitter *e, const LoopKernel *kernel) {
    VEC_EACH (reduction, kernel->reductions)
        write_symbol(e, reduction->partial, identity(e, reduction));
    LLVMBasicBlockRef on_cpu = new_block(e, "cpu");
    LLVMBasicBlockRef done = new_block(e, "iterated");
    // Each copy of the body binds the variables of its own constructs.
    Map outer = {0};
    VEC_EACH (entry, e->frame.variables.entries)
        map_put(e->arena, &outer, entry->key, entry->value);
    continue_if(e, is_gpu(e), on_cpu);
    iterate_on_gpu(e, kernel);
    LLVMBuildBr(BUILDER, done);
    start_block(e, on_cpu);
    e->frame.variables = outer;
    iterate_on_cpu(e, kernel);
    VEC_EACH (reduction, kernel->reductions)
        reduce_in_lanes(e, reduction, on_cpu);
    fall_into(e, done);
    debug_at(e, kernel->procedure->symbol->location);
    if (kernel->reductions.count)
        finish_reductions(e, kernel);
}
