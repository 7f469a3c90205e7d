// The intrinsics of a scan in one pass, by decoupled look-back (Merrill and Garland, 2016).
//
// A block publishes its tile's own count at once. It then adds up those of the tiles before, back
// to one that has published its prefix, and publishes its own prefix. A count and its flag are one
// word, so no fence is needed. Tiles are taken in order by an atomic counter, so a block waits only
// for blocks that are running, whatever order they start in.
//
// A lane that is alone stands for its whole block.
#include "codegen/llvm/kernel/cuda.h"
#include "codegen/llvm/kernel/loop_parts.h"

#include <assert.h>

enum { HAS_COUNT = 1, HAS_PREFIX = 2 };
enum { LANE_BITS = 5, WARPS = 1 << (SCAN_THREAD_BITS - LANE_BITS) };

// Shared memory has each warp's count, and then these.
enum { TILE_SLOT = WARPS, PREFIX_SLOT, SLOTS };
static_assert(SLOTS * sizeof(int64_t) == SCAN_SHARED_BYTES, "the launch asks for the slots");

static LLVMValueRef thread_in_block(Emitter *e) {
    return lane_is_alone(e) ? i64(e, 0) : launch_word(e, PREDEFINED_THREAD_IDX, 0);
}

static LLVMValueRef is_zero(Emitter *e, LLVMValueRef value) {
    return LLVMBuildIsNull(BUILDER, value, "");
}

static LLVMValueRef widen(Emitter *e, LLVMValueRef word) {
    return LLVMBuildZExt(BUILDER, word, int_type(e, 64), "");
}

static LLVMValueRef sum_of_lanes(Emitter *e, Value value) {
    for (int bit = 0; !lane_is_alone(e) && bit < LANE_BITS; bit++)
        value.ref = plus(e, value.ref, lane_exchange(e, value, i64(e, bit), i64(e, LANE_BITS)).ref);
    return value.ref;
}

// ---- Within a block ----

static Place slot(Emitter *e, LLVMValueRef index) {
    return shared_slot(e, type_of(TYPE_INTEGER, 8), index);
}

static LLVMValueRef read_slot(Emitter *e, int index) {
    return LLVMBuildLoad2(BUILDER, int_type(e, 64), slot(e, i64(e, index)).address, "");
}

// All the threads wait here.
static void share(Emitter *e, LLVMValueRef writes, LLVMValueRef index, LLVMValueRef value) {
    LLVMBasicBlockRef after = open_if(e, writes);
    set(e, slot(e, index).address, value);
    fall_into(e, after);
    block_barrier(e);
}

static LLVMValueRef from_first_thread(Emitter *e, int index, LLVMValueRef value) {
    if (lane_is_alone(e))
        return value;
    share(e, is_zero(e, thread_in_block(e)), i64(e, index), value);
    return read_slot(e, index);
}

// ---- Between blocks ----

// The counter is in the row before the first tile's.
static LLVMValueRef state_of(Emitter *e, LLVMValueRef states, LLVMValueRef tile) {
    LLVMValueRef offset =
        times(e, plus(e, tile, i64(e, 1)), i64(e, SCAN_ROW_WORDS * sizeof(int64_t)));
    return LLVMBuildIntToPtr(BUILDER, plus(e, states, offset), pointer_type(e, SPACE_GENERIC), "");
}

static LLVMValueRef make_atomic(Emitter *e, LLVMValueRef access) {
    LLVMSetOrdering(access, LLVMAtomicOrderingMonotonic);
    LLVMSetAtomicSyncScopeID(access, device_scope(e));
    LLVMSetAlignment(access, sizeof(int64_t));
    return access;
}

static void publish(Emitter *e, LLVMValueRef state, LLVMValueRef count, int flag) {
    LLVMBasicBlockRef after = open_if(e, is_zero(e, thread_in_block(e)));
    LLVMValueRef word = plus(e, times(e, count, i64(e, 1 << SCAN_FLAG_BITS)), i64(e, flag));
    make_atomic(e, LLVMBuildStore(BUILDER, word, state));
    fall_into(e, after);
}

// Each lane has a tile of its own. Those before the first have a prefix of 0.
static LLVMValueRef await_states(Emitter *e, LLVMValueRef states, LLVMValueRef tile) {
    LLVMValueRef word = stack_variable(e, int_type(e, 64), i64(e, HAS_PREFIX));
    LLVMBasicBlockRef again = new_block(e, "poll");
    fall_into(e, again);
    LLVMBasicBlockRef after = open_if(e, compare(e, LLVMIntSGE, tile, i64(e, 0)));
    set(e, word,
        make_atomic(e, LLVMBuildLoad2(BUILDER, int_type(e, 64), state_of(e, states, tile), "")));
    fall_into(e, after);
    after = open_if(e, negation(e, is_zero(e, lane_ballot(e, is_zero(e, get(e, word))))));
    if (e->device->target == TARGET_CPU)
        ir_call_named(&e->ir, "cuf_device_await_others", void_type(e), NULL, 0);
    LLVMBuildBr(BUILDER, again);
    start_block(e, after);
    return get(e, word);
}

// The first warp does this, and its first lane has the nearest tile.
static LLVMValueRef look_back(Emitter *e, LLVMValueRef states, LLVMValueRef tile) {
    LLVMValueRef lane = thread_in_block(e), sum = stack_variable(e, int_type(e, 64), i64(e, 0));
    LLVMValueRef next =
        stack_variable(e, int_type(e, 64), minus(e, tile, plus(e, lane, i64(e, 1))));
    LLVMBasicBlockRef again = new_block(e, "window");
    fall_into(e, again);
    LLVMValueRef word =
        await_states(e, states, increase(e, next, i64(e, lane_is_alone(e) ? -1 : -WARP_LANES)));
    LLVMValueRef prefixes =
        lane_ballot(e, negation(e, is_zero(e, both(e, word, i64(e, HAS_PREFIX)))));
    LLVMValueRef counts = is_zero(e, both(e, prefixes, mask_of_lanes(e, i64(e, 0), lane)));
    LLVMValueRef count = LLVMBuildLShr(BUILDER, word, i64(e, SCAN_FLAG_BITS), "");
    increase(e, sum,
             sum_of_lanes(e, (Value){.type = type_of(TYPE_INTEGER, 8),
                                     .ref = choose(e, counts, count, i64(e, 0))}));
    continue_if(e, negation(e, is_zero(e, prefixes)), again);
    return get(e, sum);
}

// ---- The intrinsics ----

LLVMValueRef scan_take_tile(Emitter *e, LLVMValueRef tiles, LLVMValueRef states) {
    LLVMValueRef tile = stack_variable(e, int_type(e, 64), i64(e, 0));
    LLVMBasicBlockRef after = open_if(
        e, both(e, is_zero(e, thread_in_block(e)), compare(e, LLVMIntSGT, tiles, i64(e, 1))));
    set(e, tile,
        LLVMBuildAtomicRMWSyncScope(BUILDER, LLVMAtomicRMWBinOpAdd, state_of(e, states, i64(e, -1)),
                                    i64(e, 1), LLVMAtomicOrderingMonotonic, device_scope(e)));
    fall_into(e, after);
    return from_first_thread(e, TILE_SLOT, get(e, tile));
}

LLVMValueRef scan_count_before(Emitter *e, LLVMValueRef tile, LLVMValueRef states, Value count) {
    LLVMValueRef thread = thread_in_block(e);
    LLVMValueRef warp = LLVMBuildLShr(BUILDER, thread, i64(e, LANE_BITS), "");
    LLVMValueRef in_tile = widen(e, sum_of_lanes(e, count)), before_warp = i64(e, 0);
    if (!lane_is_alone(e)) {
        share(e, is_zero(e, both(e, thread, i64(e, WARP_LANES - 1))), warp, in_tile);
        in_tile = i64(e, 0);
        for (int other = 0; other < WARPS; other++) {
            before_warp =
                choose(e, compare(e, LLVMIntEQ, warp, i64(e, other)), in_tile, before_warp);
            in_tile = plus(e, in_tile, read_slot(e, other));
        }
    }
    LLVMValueRef before_tile = stack_variable(e, int_type(e, 64), i64(e, 0));
    LLVMBasicBlockRef after = open_if(e, is_zero(e, warp));
    publish(e, state_of(e, states, tile), in_tile, HAS_COUNT);
    set(e, before_tile, look_back(e, states, tile));
    publish(e, state_of(e, states, tile), plus(e, get(e, before_tile), in_tile), HAS_PREFIX);
    fall_into(e, after);
    return plus(e, from_first_thread(e, PREFIX_SLOT, get(e, before_tile)), before_warp);
}
