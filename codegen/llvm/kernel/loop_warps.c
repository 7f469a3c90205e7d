// The intrinsics by which the lanes of a warp share an inner loop of a nest. On the CPU, and in a
// pass of one thread, a lane is alone.
#include "codegen/llvm/kernel/cuda.h"
#include "codegen/llvm/kernel/loop_parts.h"
#include "frontend/ast/intrinsics/intrinsics.h"

static LLVMValueRef narrow(Emitter *e, LLVMValueRef wide) {
    return LLVMBuildTrunc(BUILDER, wide, int_type(e, 32), "");
}

LLVMValueRef mask_of_lanes(Emitter *e, LLVMValueRef first, LLVMValueRef count) {
    LLVMValueRef ones = minus(e, LLVMBuildShl(BUILDER, i64(e, 1), count, ""), i64(e, 1));
    return narrow(e, LLVMBuildShl(BUILDER, ones, first, ""));
}

bool lane_is_alone(const Emitter *e) {
    return !is_for_gpu(e) || !e->frame.loop || e->frame.loop->is_in_order;
}

// Only the lanes that share the loop need take part.
Value lane_exchange(Emitter *e, Value value, LLVMValueRef bit, LLVMValueRef bits) {
    if (lane_is_alone(e))
        return value;
    LLVMValueRef count = LLVMBuildShl(BUILDER, i64(e, 1), bits, "");
    LLVMValueRef thread = rank_of(e, PREDEFINED_THREAD_IDX, PREDEFINED_BLOCK_DIM).index;
    LLVMValueRef first = both(e, thread, minus(e, i64(e, WARP_LANES), count));
    return cuda_shuffle(e, "bfly", mask_of_lanes(e, first, count), value,
                        narrow(e, LLVMBuildShl(BUILDER, i64(e, 1), bit, "")), i32(e, WARP_LANES));
}

LLVMValueRef lane_ballot(Emitter *e, LLVMValueRef holds) {
    LLVMValueRef word = LLVMBuildZExt(BUILDER, holds, int_type(e, 32), "");
    return lane_is_alone(e) ? word
                            : ir_call_named(&e->ir, "cuf_device_warp_ballot", int_type(e, 32),
                                            (LLVMValueRef[]){i32(e, -1), word}, 2);
}

bool lane_intrinsic(Emitter *e, const Expr *call, const Value *arguments, Value *result) {
    switch (call->intrinsic.which->id) {
    case INTRINSIC_LANE_BITS:
        result->ref = lane_is_alone(e) ? i64(e, 0) : arguments[0].ref;
        return true;
    case INTRINSIC_LANE_EXCHANGE:
        *result = lane_exchange(e, arguments[0], arguments[1].ref, arguments[2].ref);
        return true;
    case INTRINSIC_LANE_BALLOT:
        result->ref = lane_ballot(e, scalar_is_true(&e->ir, arguments[0].ref));
        return true;
    case INTRINSIC_SCAN_TILE:
        result->ref = scan_take_tile(e, arguments[0].ref, arguments[1].ref);
        return true;
    case INTRINSIC_SCAN_BEFORE:
        result->ref = scan_count_before(e, arguments[0].ref, arguments[1].ref, arguments[2]);
        return true;
    default: return false;
    }
}
