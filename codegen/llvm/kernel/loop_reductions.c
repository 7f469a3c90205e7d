// The reductions of a `!$cuf kernel do`. Each thread gathers its iterations in a partial.
//
// A reduction gives the same bits on every run: threads, then blocks, are combined in an order that
// depends only on the launch shape. The block that finishes last does the second step, with the
// same code. Reductions of one type and operation form a family, which shares that code in a loop
// over its members.
//
// The last assignment to a variable is found in the same way. For each of its words, a thread has a
// pair of the iteration's number and the word, and the greater pair wins.
#include "codegen/llvm/kernel/cuda.h"
#include "codegen/llvm/kernel/loop_parts.h"

#include <math.h>

// ---- Operations ----

// A pair travels as the bits of a complex(8), which fills a slot.
static Type pair_type(void) {
    return type_of(TYPE_COMPLEX, 8);
}

static LLVMValueRef pair_of(Emitter *e, LLVMValueRef iteration, LLVMValueRef word) {
    LLVMTypeRef real = LLVMDoubleTypeInContext(e->ir.llvm);
    LLVMValueRef pair = LLVMGetPoison(scalar_type(&e->ir, pair_type()));
    pair =
        LLVMBuildInsertValue(BUILDER, pair, LLVMBuildBitCast(BUILDER, iteration, real, ""), 0, "");
    return LLVMBuildInsertValue(BUILDER, pair, LLVMBuildBitCast(BUILDER, word, real, ""), 1, "");
}

static LLVMValueRef part_of_pair(Emitter *e, LLVMValueRef pair, bool is_word) {
    return LLVMBuildBitCast(BUILDER, LLVMBuildExtractValue(BUILDER, pair, is_word, ""),
                            int_type(e, 64), "");
}

static LLVMValueRef greater_pair(Emitter *e, LLVMValueRef a, LLVMValueRef b) {
    LLVMValueRef high = part_of_pair(e, a, false), other = part_of_pair(e, b, false);
    return choose(e,
                  choose(e, compare(e, LLVMIntEQ, high, other),
                         compare(e, LLVMIntSLT, part_of_pair(e, a, true), part_of_pair(e, b, true)),
                         compare(e, LLVMIntSLT, high, other)),
                  b, a);
}

LLVMValueRef reduction_identity(Emitter *e, Combiner combiner, Type type) {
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
        const long double values[] = {[COMBINE_ADD] = -0.0, // adding +0 would change a -0
                                      [COMBINE_MULTIPLY] = 1,
                                      [COMBINE_MAX] = -INFINITY,
                                      [COMBINE_MIN] = INFINITY};
        value = (Scalar){.number = {values[combiner], combiner == COMBINE_ADD ? -0.0 : 0}};
    }
    return scalar_constant(&e->ir, type, value);
}

static LLVMValueRef combine(Emitter *e, Combiner combiner, Type type, LLVMValueRef a,
                            LLVMValueRef b) {
    static const Operator operators[] = {[COMBINE_ADD] = OP_ADD, [COMBINE_MULTIPLY] = OP_MULTIPLY,
                                         [COMBINE_AND] = OP_AND, [COMBINE_OR] = OP_OR,
                                         [COMBINE_EQV] = OP_EQV, [COMBINE_NEQV] = OP_NEQV};
    switch (combiner) {
    case COMBINE_NONE: return greater_pair(e, a, b);
    case COMBINE_MAX:
    case COMBINE_MIN: return scalar_extreme(&e->ir, type, combiner == COMBINE_MAX, a, b);
    case COMBINE_IAND: return both(e, a, b);
    case COMBINE_IOR: return either(e, a, b);
    case COMBINE_IEOR: return LLVMBuildXor(BUILDER, a, b, "");
    default: return scalar_operation(&e->ir, operators[combiner], type, a, b);
    }
}

// ---- Families ----

// Its combiner is COMBINE_NONE if it is of pairs.
typedef struct Family {
    Combiner combiner;
    Type type;
    int count, first_slot;
    Place partials;
} Family;
typedef VEC(Family) FamilyList;

static Type partial_type(const LoopVariable *variable) {
    return variable->combiner ? variable->own->type : pair_type();
}

static Family *family_of(Emitter *e, FamilyList *families, const LoopVariable *variable) {
    VEC_EACH (family, *families)
        if (family->combiner == variable->combiner &&
            type_equal(family->type, partial_type(variable)))
            return family;
    VEC_PUSH(e->arena, families, (Family){variable->combiner, .type = partial_type(variable)});
    return &VEC_LAST(*families);
}

static Place member(Emitter *e, const Family *family, LLVMValueRef index) {
    return place_element(e, &family->partials, &index);
}

static void store(Emitter *e, Place place, LLVMValueRef value) {
    place_store(e, &place, (Value){.type = place.type, .ref = value});
}

static LLVMValueRef load(Emitter *e, Place place) {
    return place_load(e, &place).ref;
}

static Place latest_word(Emitter *e, const Tracker *tracker, int word) {
    return place_contiguous(e, type_of(TYPE_INTEGER, 8),
                            advance(e, tracker->latest.address, i64(e, word * 8L)), NULL, 0, NULL);
}

// The members from `first` on, in the shape of an array that is reduced.
static Place members_like(Emitter *e, const LoopVariable *array, Place first) {
    return place_as_declared(e, array->own, first.address, NULL);
}

static Place *gather_pair(Emitter *e, const LoopKernel *kernel, FamilyList *families) {
    LoopVariable *const *words = kernel->variables.items;
    LLVMValueRef one = i64(e, 1);
    VEC_PUSH(e->arena, families,
             (Family){COMBINE_NONE, pair_type(), 1, 0,
                      place_temporary(e, pair_type(), NULL, 1, &one, 1)});
    Place *place = ARENA_NEW(e->arena, Place);
    *place = member(e, families->items, i64(e, 0));
    store(e, *place, pair_of(e, read_symbol(e, words[0]->own), read_symbol(e, words[1]->own)));
    return place;
}

// Where each of the kernel's accumulators is, in the order of its variables.
static Place *gather_families(Emitter *e, const LoopKernel *kernel, FamilyList *families) {
    VEC_EACH (variable, kernel->variables)
        if (loop_variable_accumulators(*variable))
            family_of(e, families, *variable)->count += loop_variable_accumulators(*variable);
    int slot = 0;
    VEC_EACH (family, *families) {
        LLVMValueRef count = i64(e, family->count);
        family->partials = place_temporary(e, family->type, NULL, 1, &count, family->count);
        family->first_slot = slot;
        slot += family->count;
        family->count = 0;
    }
    Place *places = ARENA_ARRAY(e->arena, Place, kernel->accumulators), *next = places;
    VEC_EACH (variable, kernel->variables)
        for (int word = 0; word < loop_variable_accumulators(*variable); word++) {
            Family *family = family_of(e, families, *variable);
            const Tracker *tracker = map_get(&e->frame.loop->trackers, *variable);
            *next = member(e, family, i64(e, family->count++));
            if ((*variable)->own->shape.rank) {
                Place members = members_like(e, *variable, *next);
                array_store(e, &members, array_of_place(e, variable_of(e, (*variable)->own)->place),
                            NULL);
                family->count += loop_variable_accumulators(*variable) - 1;
                next += loop_variable_accumulators(*variable);
                break;
            }
            store(e, *next++,
                  family->combiner ? read_symbol(e, (*variable)->own)
                                   : pair_of(e, get(e, tracker->latest_iteration),
                                             load(e, latest_word(e, tracker, word))));
        }
    return places;
}

// ---- Threads and blocks ----

void block_barrier(Emitter *e) {
    if (is_for_gpu(e))
        ir_call_named(&e->ir, "cuf_device_syncthreads", void_type(e), NULL, 0);
}

Place shared_slot(Emitter *e, Type type, LLVMValueRef index) {
    LLVMValueRef all = ir_call_named(&e->ir, "cuf.dynamic_shared", pointer_type(e, SPACE_SHARED),
                                     &e->frame.thread, 1);
    return place_contiguous(e, type, advance(e, all, times(e, index, i64(e, type_size(type)))),
                            NULL, 0, NULL);
}

// Leaves in the first lane of each warp what those of its lanes have that are below `live` in the
// block. The last warp may be short.
static void reduce_warp(Emitter *e, const Family *family, LLVMValueRef partial, Rank thread,
                        LLVMValueRef live) {
    enum { STEPS = 5 };
    LLVMValueRef first = both(e, thread.index, i64(e, -WARP_LANES));
    LLVMValueRef mask =
        mask_of_lanes(e, i64(e, 0), smaller(e, minus(e, thread.count, first), i64(e, WARP_LANES)));
    LLVMValueRef above = LLVMBuildTrunc(BUILDER, minus(e, live, thread.index), int_type(e, 32), "");
    Counter counter;
    LLVMValueRef step =
        LLVMBuildTrunc(BUILDER, counter_open(e, &counter, i64(e, STEPS)), int_type(e, 32), "");
    LLVMValueRef distance = LLVMBuildLShr(BUILDER, i32(e, WARP_LANES / 2), step, "");
    Value own = {.type = family->type, .ref = get(e, partial)};
    LLVMValueRef other = cuda_shuffle(e, "down", mask, own, distance, i32(e, WARP_LANES)).ref;
    set(e, partial,
        choose(e, compare(e, LLVMIntSLT, distance, above),
               combine(e, family->combiner, family->type, own.ref, other), own.ref));
    counter_close(e, &counter);
}

// Leaves the whole block's results in its first thread: the warps are reduced, and then their
// totals.
static void reduce_block(Emitter *e, const Family *family, Rank thread) {
    Counter counter;
    Place place = member(e, family, counter_open(e, &counter, i64(e, family->count)));
    LLVMValueRef own = load(e, place), partial = stack_variable(e, LLVMTypeOf(own), own);
    LLVMValueRef live = stack_variable(e, int_type(e, 64), thread.count),
                 lanes = i64(e, WARP_LANES);
    LLVMBasicBlockRef again = new_block(e, "warps"), done = new_block(e, "reduced");
    fall_into(e, again);
    reduce_warp(e, family, partial, thread, get(e, live));
    continue_if(e, compare(e, LLVMIntSGT, get(e, live), lanes), done);
    set(e, live, LLVMBuildUDiv(BUILDER, plus(e, get(e, live), i64(e, WARP_LANES - 1)), lanes, ""));
    LLVMValueRef lane = LLVMBuildURem(BUILDER, thread.index, lanes, "");
    LLVMBasicBlockRef after = open_if(e, compare(e, LLVMIntEQ, lane, i64(e, 0)));
    store(e, shared_slot(e, family->type, LLVMBuildUDiv(BUILDER, thread.index, lanes, "")),
          get(e, partial));
    fall_into(e, after);
    block_barrier(e);
    set(e, partial,
        load(e, shared_slot(e, family->type,
                            smaller(e, thread.index, minus(e, get(e, live), i64(e, 1))))));
    block_barrier(e);
    LLVMBuildBr(BUILDER, again);
    start_block(e, done);
    store(e, place, get(e, partial));
    counter_close(e, &counter);
}

// The scratch memory has a count of the blocks that have finished, then each block's partials.
static Place block_partial(Emitter *e, const LoopKernel *kernel, const Family *family,
                           LLVMValueRef index, LLVMValueRef block) {
    LLVMValueRef slot = plus(e, times(e, block, i64(e, kernel->accumulators)),
                             plus(e, index, i64(e, 1 + family->first_slot)));
    LLVMValueRef address = advance(e, variable_of(e, kernel->scratch)->place.address,
                                   times(e, slot, i64(e, CUF_LOOP_SLOT_BYTES)));
    Place place = place_contiguous(e, family->type, address, NULL, 0, NULL);
    place.is_volatile = true;
    return place;
}

static void publish_partials(Emitter *e, const LoopKernel *kernel, const Family *family,
                             Rank block) {
    Counter counter;
    LLVMValueRef index = counter_open(e, &counter, i64(e, family->count));
    store(e, block_partial(e, kernel, family, index, block.index),
          load(e, member(e, family, index)));
    counter_close(e, &counter);
}

// Each thread takes some of the blocks' partials for its own.
static void collect_partials(Emitter *e, const LoopKernel *kernel, const Family *family,
                             Rank thread, Rank block) {
    Counter counter;
    LLVMValueRef index = counter_open(e, &counter, i64(e, family->count));
    LLVMValueRef none = family->combiner ? reduction_identity(e, family->combiner, family->type)
                                         : pair_of(e, i64(e, INT64_MIN), i64(e, INT64_MIN));
    LLVMValueRef partial = stack_variable(e, LLVMTypeOf(none), none);
    Stride blocks = stride_open(e, thread.index, block.count, thread.count);
    set(e, partial,
        combine(e, family->combiner, family->type, get(e, partial),
                load(e, block_partial(e, kernel, family, index, blocks.index))));
    stride_close(e, &blocks);
    store(e, member(e, family, index), get(e, partial));
    counter_close(e, &counter);
}

// The last block to do so also clears the count.
static LLVMValueRef publishes_last(Emitter *e, const LoopKernel *kernel, FamilyList families,
                                   Rank thread, Rank block) {
    unsigned scope = device_scope(e);
    LLVMValueRef is_last = stack_variable(e, int_type(e, 32), i32(e, 0));
    LLVMBasicBlockRef after = open_if(e, compare(e, LLVMIntEQ, thread.index, i64(e, 0)));
    VEC_EACH (family, families)
        publish_partials(e, kernel, family, block);
    LLVMBuildFenceSyncScope(BUILDER, LLVMAtomicOrderingAcquireRelease, scope, "");
    LLVMValueRef before = LLVMBuildAtomicRMWSyncScope(
        BUILDER, LLVMAtomicRMWBinOpAdd, variable_of(e, kernel->scratch)->place.address, i64(e, 1),
        LLVMAtomicOrderingMonotonic, scope);
    continue_if(e, compare(e, LLVMIntEQ, plus(e, before, i64(e, 1)), block.count), after);
    LLVMBuildFenceSyncScope(BUILDER, LLVMAtomicOrderingAcquireRelease, scope, "");
    write_symbol(e, kernel->scratch, i64(e, 0));
    set(e, is_last, i32(e, 1));
    fall_into(e, after);
    LLVMValueRef word = get(e, is_last);
    if (is_for_gpu(e))
        word = ir_call_named(&e->ir, "cuf_device_syncthreads_or", int_type(e, 32), &word, 1);
    return LLVMBuildIsNotNull(BUILDER, word, "");
}

// Only one thread of the grid goes on, with the totals. It sees all that the others have stored.
static void reduce_grid(Emitter *e, const LoopKernel *kernel, FamilyList families) {
    Rank thread = is_for_gpu(e) ? rank_of(e, PREDEFINED_THREAD_IDX, PREDEFINED_BLOCK_DIM)
                                : (Rank){i64(e, 0), i64(e, 1)};
    Rank block = rank_of(e, PREDEFINED_BLOCK_IDX, PREDEFINED_GRID_DIM);
    LLVMValueRef has_others =
        stack_variable(e, int_type(e, 1), compare(e, LLVMIntNE, block.count, i64(e, 1)));
    LLVMBasicBlockRef again = new_block(e, "threads"), done = new_block(e, "totals");
    block_barrier(e);
    fall_into(e, again);
    VEC_EACH (family, families)
        if (is_for_gpu(e))
            reduce_block(e, family, thread);
    continue_if(e, get(e, has_others), done);
    continue_if(e, publishes_last(e, kernel, families, thread, block), e->frame.exit);
    VEC_EACH (family, families)
        collect_partials(e, kernel, family, thread, block);
    set(e, has_others, bit(e, false));
    LLVMBuildBr(BUILDER, again);
    start_block(e, done);
    continue_if(e, compare(e, LLVMIntEQ, thread.index, i64(e, 0)), e->frame.exit);
    if (kernel->ends_with_results) { // several blocks have had their fences
        LLVMBasicBlockRef after = open_if(e, compare(e, LLVMIntEQ, block.count, i64(e, 1)));
        LLVMBuildFenceSyncScope(BUILDER, LLVMAtomicOrderingAcquireRelease, device_scope(e), "");
        fall_into(e, after);
    }
}

// ---- Results ----

// An array that one thread updates stays where it is.
void start_reductions(Emitter *e, const LoopKernel *kernel) {
    VEC_EACH (item, kernel->variables) {
        const Symbol *own = (*item)->own;
        if (!(*item)->combiner || (own->shape.rank && kernel->nest->order == LOOP_IN_ORDER))
            continue;
        Value identity = {.type = own->type,
                          .ref = reduction_identity(e, (*item)->combiner, own->type)};
        if (own->shape.rank)
            array_store(e, &variable_of(e, own)->place,
                        array_of_place(e, place_of_value(e, identity)), NULL);
        else
            write_symbol(e, own, identity.ref);
    }
}

static LLVMValueRef bits_differ(Emitter *e, Type type, LLVMValueRef a, LLVMValueRef b) {
    LLVMTypeRef bits = int_type(e, 8 * type.kind);
    LLVMValueRef differ = bit(e, false);
    for (unsigned part = 0; part < (type.category == TYPE_COMPLEX ? 2 : 1); part++) {
        LLVMValueRef x =
            type.category == TYPE_COMPLEX ? LLVMBuildExtractValue(BUILDER, a, part, "") : a;
        LLVMValueRef y =
            type.category == TYPE_COMPLEX ? LLVMBuildExtractValue(BUILDER, b, part, "") : b;
        differ = either(e, differ,
                        compare(e, LLVMIntNE, LLVMBuildBitCast(BUILDER, x, bits, ""),
                                LLVMBuildBitCast(BUILDER, y, bits, "")));
    }
    return differ;
}

static LLVMValueRef add_total(Emitter *e, const LoopVariable *variable, LLVMValueRef first,
                              LLVMValueRef total) {
    Type type = variable->own->type;
    LLVMValueRef result = combine(e, variable->combiner, type, first, total);
    if (!variable->is_updated_by_test || type.category != TYPE_REAL)
        return result;
    return choose(e, LLVMBuildFCmp(BUILDER, LLVMRealORD, first, first, ""), result, first);
}

// If no iteration has changed it, it need not even exist.
// `index` is NULL for a scalar.
static void store_total(Emitter *e, const LoopVariable *variable, const LLVMValueRef *index,
                        LLVMValueRef total) {
    Type type = variable->own->type;
    LLVMValueRef identity = reduction_identity(e, variable->combiner, type);
    LLVMValueRef has_changed = bits_differ(e, type, total, identity);
    LLVMBasicBlockRef after = variable->first_value
                                  ? open_if_present(e, expr_root_symbol(variable->home))
                                  : open_if(e, has_changed);
    Place home = place_of(e, variable->home);
    if (index)
        home = place_element(e, &home, index);
    LLVMValueRef first =
        variable->first_value ? read_symbol(e, variable->first_value) : load(e, home);
    store(e, home, choose(e, has_changed, add_total(e, variable, first, total), first));
    fall_into(e, after);
}

// A sum of nothing is +0, and the identity is -0.
void store_reduction(Emitter *e, const LoopVariable *variable, LLVMValueRef total) {
    if (!e->frame.procedure->loop->nest->sets_totals)
        store_total(e, variable, NULL, total);
    else
        store(e, place_of(e, variable->home),
              variable->combiner == COMBINE_ADD ? combine(e, COMBINE_ADD, variable->own->type,
                                                          total, LLVMConstNull(LLVMTypeOf(total)))
                                                : total);
}

static void store_reduced_array(Emitter *e, const LoopVariable *array, Place first) {
    Place totals = members_like(e, array, first);
    LoopNest nest;
    nest_open(e, &nest, totals.rank, array_of_place(e, totals)->extents);
    store_total(e, array, nest.index, load(e, place_element(e, &totals, nest.index)));
    nest_close(e, &nest);
}

static void store_last_assignment(Emitter *e, const LoopVariable *variable, const Place *pairs) {
    const Tracker *tracker = map_get(&e->frame.loop->trackers, variable);
    LLVMBasicBlockRef after =
        open_if(e, compare(e, LLVMIntSGE, part_of_pair(e, load(e, pairs[0]), false), i64(e, 0)));
    for (int word = 0; word < loop_variable_accumulators(variable); word++)
        store(e, latest_word(e, tracker, word), part_of_pair(e, load(e, pairs[word]), true));
    Place home = place_of(e, variable->home);
    place_store(e, &home, place_load(e, &tracker->latest));
    fall_into(e, after);
}

void finish_reductions(Emitter *e, const LoopKernel *kernel) {
    FamilyList families = {0};
    const Place *total =
        (kernel->nest->has_pair ? gather_pair : gather_families)(e, kernel, &families);
    reduce_grid(e, kernel, families);
    if (kernel->nest->has_pair) {
        for (int word = 0; word < 2; word++)
            store_reduction(e, kernel->variables.items[word],
                            part_of_pair(e, load(e, *total), word));
        return;
    }
    // A loop that is to run again starts from the values that it had.
    if (kernel->nest->order == LOOP_SPECULATIVE)
        continue_if(e, compare(e, LLVMIntEQ, load(e, findings_place(e, kernel)), i64(e, 0)),
                    e->frame.exit);
    VEC_EACH (variable, kernel->variables) {
        if ((*variable)->combiner && (*variable)->own->shape.rank)
            store_reduced_array(e, *variable, *total);
        else if ((*variable)->combiner)
            store_reduction(e, *variable, load(e, *total));
        else if (loop_variable_accumulators(*variable))
            store_last_assignment(e, *variable, total);
        total += loop_variable_accumulators(*variable);
    }
}
