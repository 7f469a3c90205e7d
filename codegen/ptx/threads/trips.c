#include "codegen/ptx/threads/trips.h"

static const char unknown[] = "";

static LLVMValueRef value_from(LLVMValueRef phi, const FlowBlock *from) {
    unsigned i = 0;
    while (LLVMGetIncomingBlock(phi, i) != from->block)
        i++;
    return LLVMGetIncomingValue(phi, i);
}

static LLVMValueRef truth(const Trip *trip, bool value) {
    return LLVMConstInt(LLVMInt1TypeInContext(trip->ir->llvm), value, false);
}

static void *remember(const Trip *trip, Map *map, const void *key, LLVMValueRef answer) {
    map_put(&trip->ir->context->arena, map, key, answer ?: (void *)unknown);
    return answer;
}

#define EACH_PHI(phi, head)                                                                        \
    for (LLVMValueRef phi = LLVMGetFirstInstruction((head)->block); LLVMIsAPHINode(phi);           \
         phi = LLVMGetNextInstruction(phi))

Trip trip_first(const Ir *ir, const Flow *flow, const FlowBlock *head, const FlowBlock *entry) {
    Trip trip = {ir, flow, .head = head};
    EACH_PHI(phi, head)
    remember(&trip, &trip.values, phi, value_from(phi, entry));
    return trip;
}

Trip trip_current(const Ir *ir, const Flow *flow, const FlowBlock *head) {
    Trip trip = {ir, flow, .head = head};
    EACH_PHI(phi, head)
    remember(&trip, &trip.values, phi, phi);
    return trip;
}

Trip trip_after(Trip *current) {
    Trip trip = {current->ir, current->flow, .head = current->head};
    EACH_PHI(phi, trip.head)
    remember(&trip, &trip.values, phi, trip_value(current, value_from(phi, trip.head->last)));
    return trip;
}

static bool is_integer_arithmetic(LLVMValueRef at) {
    if (LLVMIsAIntrinsicInst(at)) {
        const char *name = target_name_of(LLVMGetCalledValue(at));
        return text_after(name, "llvm.smax.") || text_after(name, "llvm.smin.") ||
               text_after(name, "llvm.umax.") || text_after(name, "llvm.umin.");
    }
    switch (LLVMGetInstructionOpcode(at)) {
    case LLVMGetElementPtr:
    case LLVMAddrSpaceCast:
    case LLVMAdd:
    case LLVMSub:
    case LLVMMul:
    case LLVMShl:
    case LLVMLShr:
    case LLVMAShr:
    case LLVMOr:
    case LLVMAnd:
    case LLVMXor:
    case LLVMSExt:
    case LLVMZExt:
    case LLVMTrunc:
    case LLVMICmp:
    case LLVMSelect:
    case LLVMFreeze: return true;
    default: return false;
    }
}

LLVMValueRef trip_value(Trip *trip, LLVMValueRef value) {
    if (!flow_loop_has(trip->head, flow_block_of(trip->flow, value)))
        return value;
    void *known = map_get(&trip->values, value);
    if (known)
        return known == unknown ? NULL : known;
    bool can_copy = is_integer_arithmetic(value);
    for (int i = 0; can_copy && i < LLVMGetNumOperands(value); i++)
        can_copy = trip_value(trip, LLVMGetOperand(value, i)) != NULL;
    return remember(trip, &trip->values, value,
                    can_copy ? target_clone(trip->ir, value, &trip->values) : NULL);
}

LLVMValueRef trip_takes(Trip *trip, const FlowBlock *from, const FlowBlock *to) {
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(from->block);
    if (!LLVMIsABranchInst(branch))
        return NULL;
    if (!LLVMIsConditional(branch) || LLVMGetSuccessor(branch, 0) == LLVMGetSuccessor(branch, 1))
        return truth(trip, true);
    LLVMValueRef condition = trip_value(trip, LLVMGetCondition(branch));
    return condition && LLVMGetSuccessor(branch, 0) != to->block
               ? LLVMBuildNot(trip->ir->builder, condition, "")
               : condition;
}

LLVMValueRef trip_both(const Trip *trip, LLVMValueRef first, LLVMValueRef second) {
    if (!first || !second)
        return NULL;
    if (first == truth(trip, true) || second == truth(trip, true))
        return first == truth(trip, true) ? second : first;
    return LLVMBuildSelect(trip->ir->builder, first, second, truth(trip, false), "");
}

// Whether every way on from the block's dominator comes to it. They all stay before it until then.
static bool always_follows(const Flow *flow, const FlowBlock *block) {
    const FlowBlock *above = block->dominator;
    for (int i = above->index; i < block->index; i++)
        VEC_EACH (to, flow->blocks.items[i]->successors)
            if (((*to)->index > block->index || (*to)->index < above->index) &&
                flow_dominates(above, flow->blocks.items[i]))
                return false;
    return true;
}

LLVMValueRef trip_reaches(Trip *trip, const FlowBlock *block) {
    if (block == trip->head)
        return truth(trip, true);
    void *known = map_get(&trip->guards, block);
    if (known)
        return known == unknown ? NULL : known;
    LLVMValueRef guard = trip_reaches(trip, block->dominator);
    if (guard && !always_follows(trip->flow, block))
        guard = block->predecessors.count == 1
                    ? trip_both(trip, guard, trip_takes(trip, block->dominator, block))
                    : NULL;
    return remember(trip, &trip->guards, block, guard);
}
