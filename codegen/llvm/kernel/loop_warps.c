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

// Only the lanes that share the loop need take part.
static Value exchange(Emitter *e, Value value, LLVMValueRef bit, LLVMValueRef bits) {
    LLVMValueRef count = LLVMBuildShl(BUILDER, i64(e, 1), bits, "");
    LLVMValueRef thread = rank_of(e, PREDEFINED_THREAD_IDX, PREDEFINED_BLOCK_DIM).index;
    LLVMValueRef first = both(e, thread, minus(e, i64(e, WARP_LANES), count));
    return cuda_shuffle(e, "bfly", mask_of_lanes(e, first, count), value,
                        narrow(e, LLVMBuildShl(BUILDER, i64(e, 1), bit, "")), i32(e, WARP_LANES));
}

bool lane_intrinsic(Emitter *e, const Expr *call, const Value *arguments, Value *result) {
    bool is_alone = !is_for_gpu(e) || !e->frame.loop || e->frame.loop->is_in_order;
    switch (call->intrinsic.which->id) {
    case INTRINSIC_LANE_BITS: result->ref = is_alone ? i64(e, 0) : arguments[0].ref; return true;
    case INTRINSIC_LANE_EXCHANGE:
        *result =
            is_alone ? arguments[0] : exchange(e, arguments[0], arguments[1].ref, arguments[2].ref);
        return true;
    case INTRINSIC_LANE_BALLOT:
        result->ref =
            LLVMBuildZExt(BUILDER, scalar_is_true(&e->ir, arguments[0].ref), int_type(e, 32), "");
        if (!is_alone)
            result->ref = ir_call_named(&e->ir, "cuf_device_warp_ballot", int_type(e, 32),
                                        (LLVMValueRef[]){i32(e, -1), result->ref}, 2);
        return true;
    default: return false;
    }
}
