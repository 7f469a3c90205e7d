// The reductions of a `!$cuf kernel do`. Each thread gathers its iterations in a partial.
//
// A reduction gives the same bits on every run: threads, then blocks, are combined in an order that
// depends only on the launch shape. The block that finishes last does the second step.
#include "codegen/llvm/loop_parts.h"

#include <math.h>
#include <string.h>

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
void reduce_in_lanes(Emitter *e, const Reduction *reduction, LLVMBasicBlockRef first) {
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

void start_reductions(Emitter *e, const LoopKernel *kernel) {
    VEC_EACH (reduction, kernel->reductions)
        write_symbol(e, reduction->partial, identity(e, reduction));
}

void finish_reductions(Emitter *e, const LoopKernel *kernel) {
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
