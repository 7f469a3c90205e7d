// Gives each vote that has no mask the lanes that the source brings to it: those on the same trip
// through the same branches. `activemask` would give only those that happen to be together, and a
// GPU need not bring lanes together again after a branch or a loop.
//
// The mask is worked out on the way. A kernel starts with all lanes. A block's *parent* is the
// nearest that dominates it, outside any loop that it is not in. If every lane that passes the
// parent comes to the block, they have one mask. If not, the block has a *gate*: each of the
// parent's lanes takes part in one ballot, on the edge where it comes to the block or can no longer
// come. The start of a loop's next trip has a gate too. Lanes wait for one another only at gates
// and votes, so a spin lock before a vote has no gate in it.
//
//     if (i <= n) then              mask = ballot(all, i <= n)
//       <take a lock, and free it>
//       m = ballot(p)               m = ballot(mask, p)
//
// A lane that holds a lock cannot wait for those that want it. So a vote between a wait and a write
// to what was awaited takes the active lanes, as does one among GOTOs that enter a loop.
#include "codegen/votes.h"

#include "codegen/waits.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

typedef struct Gate {
    FlowBlock *block, *parent;
    bool repeats;       // it leads back to `block`, for another trip
    bool *is_undecided; // by block: a lane there has passed the parent, and has yet to take part
    bool votes;         // false if all the parent's lanes come
} Gate;

typedef struct Lanes {
    const Ir *ir;
    Arena *arena;
    bool is_gpu;
    Flow flow;
    bool *holds_lock;    // by block
    LLVMValueRef *masks; // by block: a variable, for those that a vote needs
    VEC(Gate) gates;
} Lanes;

// ---- Locks ----

static bool may_free(LLVMValueRef instruction, LLVMValueRef lock) {
    bool writes =
        LLVMIsAStoreInst(instruction) || LLVMIsAAtomicRMWInst(instruction) ||
        LLVMIsAAtomicCmpXchgInst(instruction) ||
        (LLVMIsACallInst(instruction) && LLVMIsAInlineAsm(LLVMGetCalledValue(instruction)) &&
         text_after(LLVMGetInlineAsmAsmString(LLVMGetCalledValue(instruction), &(size_t){0}),
                    "st."));
    if (!writes)
        return waits_calls_procedure(instruction);
    LLVMValueRef object = waits_object_of(instruction);
    return object == lock || !object || (!lock && !LLVMIsAAllocaInst(object));
}

static bool awaits(const WaitList *waits, const FlowBlock *block, LLVMValueRef lock) {
    VEC_EACH (wait, *waits)
        VEC_EACH (read, wait->reads)
            if (wait->loop == block && lock && waits_object_of(*read) == lock)
                return true;
    return false;
}

// Marks from after `start` to the last write that may free the lock before it is awaited again.
static void mark_held(Lanes *lanes, const WaitList *waits, Map *held, LLVMValueRef start,
                      LLVMValueRef lock) {
    LLVMValueRef last = NULL;
    for (LLVMValueRef at = start; (at = target_next_instruction(at));) {
        const FlowBlock *block = flow_block_of(&lanes->flow, at);
        if (block && block->last && awaits(waits, block, lock))
            break;
        if (block && may_free(at, lock))
            last = at;
    }
    for (LLVMValueRef at = start; last && at != last; at = target_next_instruction(at)) {
        map_put(lanes->arena, held, at, at);
        const FlowBlock *block = flow_block_of(&lanes->flow, at);
        if (block && LLVMIsATerminatorInst(at) && at != start)
            lanes->holds_lock[block->index] = true;
    }
}

// The instructions that may run under a lock. A procedure that was not inlined may take any.
static Map find_locked_code(Lanes *lanes) {
    Map held = {0};
    WaitList waits = waits_of(lanes->ir, &lanes->flow);
    VEC_EACH (wait, waits)
        VEC_EACH (read, wait->reads)
            mark_held(lanes, &waits, &held, LLVMGetBasicBlockTerminator(wait->loop->last->block),
                      waits_object_of(*read));
    VEC_EACH (block, lanes->flow.blocks)
        FLOW_EACH_INSTRUCTION(at, *block) {
            if (waits_calls_procedure(at) && !map_get(&held, at))
                mark_held(lanes, &waits, &held, at, NULL);
        }
    return held;
}

// ---- Gates ----

static bool is_way_in(const Gate *gate, const FlowBlock *from, const FlowBlock *to) {
    return to == gate->block && gate->repeats == (from->index >= to->index);
}

// Whether a lane learns on this edge if it comes to the gate.
static bool decides(const Gate *gate, const FlowBlock *from, const FlowBlock *to) {
    return gate->is_undecided[from->index] && !flow_edge_traps(from, to) &&
           (is_way_in(gate, from, to) || !gate->is_undecided[to->index] || to == gate->parent);
}

static FlowBlock *parent_of(const Gate *gate) {
    FlowBlock *parent = NULL;
    VEC_EACH (from, gate->block->predecessors)
        if (is_way_in(gate, *from, gate->block))
            parent = parent ? flow_common_dominator(parent, *from) : *from;
    assert(parent); // the code is structured
    for (FlowBlock *loop = parent->last ? parent : parent->loop; loop; loop = loop->loop)
        if (!flow_loop_has(loop, gate->block))
            parent = loop->dominator;
    return parent;
}

static Gate gate_to(const Lanes *lanes, FlowBlock *block, bool repeats) {
    Gate gate = {.block = block,
                 .repeats = repeats,
                 .is_undecided = ARENA_ARRAY(lanes->arena, bool, lanes->flow.blocks.count)};
    gate.parent = parent_of(&gate);
    FlowBlockList found = {0};
    VEC_EACH (from, block->predecessors)
        if (is_way_in(&gate, *from, block))
            VEC_PUSH(lanes->arena, &found, *from);
    for (int i = 0; i < found.count; i++) {
        const FlowBlock *each = found.items[i];
        if (gate.is_undecided[each->index])
            continue;
        gate.is_undecided[each->index] = true;
        if (each != gate.parent)
            VEC_EACH (from, each->predecessors)
                VEC_PUSH(lanes->arena, &found, *from);
    }
    VEC_EACH (from, found)
        VEC_EACH (to, (*from)->successors)
            gate.votes |= decides(&gate, *from, *to) && !is_way_in(&gate, *from, *to);
    return gate;
}

// Adds the gates that the block's mask comes through, and gives it a variable.
static void require_mask(Lanes *lanes, FlowBlock *block) {
    FlowBlockList needed = {0};
    VEC_PUSH(lanes->arena, &needed, block);
    for (int i = 0; i < needed.count; i++) {
        block = needed.items[i];
        if (lanes->masks[block->index])
            continue;
        LLVMPositionBuilderBefore(lanes->ir->builder,
                                  LLVMGetFirstInstruction(lanes->flow.blocks.items[0]->block));
        lanes->masks[block->index] =
            LLVMBuildAlloca(lanes->ir->builder, LLVMInt32TypeInContext(lanes->ir->llvm), "lanes");
        for (int repeats = 0; block->dominator && repeats <= (block->last != NULL); repeats++) {
            Gate gate = gate_to(lanes, block, repeats);
            VEC_PUSH(lanes->arena, &lanes->gates, gate);
            VEC_PUSH(lanes->arena, &needed, gate.parent);
        }
    }
}

static int position_of(const Gate *gate) {
    return gate->repeats ? (2 * gate->block->last->index) + 1 : 2 * gate->block->index;
}

// Inner parents first, and then in the source's order.
static int compare_gates(const void *left, const void *right) {
    const Gate *a = left, *b = right;
    return b->parent->index - a->parent->index ?: position_of(a) - position_of(b) ?: b->block->index - a->block->index;
}

// Lanes that meet at two gates must take them in one order, so a lane that can no longer come to a
// gate says so only once it has taken part in the earlier ones.
static void order_gates(Lanes *lanes) {
    if (lanes->gates.count)
        qsort(lanes->gates.items, lanes->gates.count, sizeof(Gate), compare_gates);
    VEC_EACH (gate, lanes->gates)
        for (const Gate *earlier = lanes->gates.items; gate->votes && earlier < gate; earlier++)
            if (earlier->votes && gate->is_undecided[earlier->parent->index])
                for (int i = earlier->parent->index; i < lanes->flow.blocks.count; i++)
                    gate->is_undecided[i] |= earlier->is_undecided[i];
}

// ---- Code ----

static LLVMValueRef active_lanes(const Ir *ir, bool is_gpu) {
    LLVMValueRef site = target_int32(ir, 0);
    return ir_call_named(ir, is_gpu ? "llvm.nvvm.activemask" : "cuf_device_warp_active",
                         LLVMTypeOf(site), &site, !is_gpu);
}

static LLVMValueRef ballot(const Lanes *lanes, LLVMValueRef mask, LLVMValueRef holds) {
    const Ir *ir = lanes->ir;
    LLVMValueRef arguments[] = {
        mask, lanes->is_gpu ? holds : LLVMBuildZExt(ir->builder, holds, LLVMTypeOf(mask), "")};
    return ir_call_named(ir,
                         lanes->is_gpu ? "llvm.nvvm.vote.ballot.sync" : "cuf_device_warp_ballot",
                         LLVMTypeOf(mask), arguments, COUNT_OF(arguments));
}

static LLVMValueRef mask_of(const Lanes *lanes, const FlowBlock *block) {
    return LLVMBuildLoad2(lanes->ir->builder, LLVMInt32TypeInContext(lanes->ir->llvm),
                          lanes->masks[block->index], "");
}

// Where some of the parent's lanes may be waiting for a lock, those that come cannot wait for them.
static bool is_under_lock(const Lanes *lanes, const Gate *gate) {
    for (int i = gate->parent->index; i < lanes->flow.blocks.count; i++)
        VEC_EACH (to, lanes->flow.blocks.items[i]->successors)
            if (lanes->holds_lock[i] && decides(gate, lanes->flow.blocks.items[i], *to))
                return true;
    return false;
}

static void pass_gate(const Lanes *lanes, const Gate *gate, LLVMValueRef comes) {
    const Ir *ir = lanes->ir;
    LLVMValueRef all = mask_of(lanes, gate->parent), mask = all;
    if (gate->votes) {
        LLVMValueRef asked = is_under_lock(lanes, gate) ? active_lanes(ir, lanes->is_gpu) : all;
        mask = LLVMBuildAnd(ir->builder, ballot(lanes, asked, comes), all, "");
    }
    // A lane that leaves a loop may still need the mask of its last trip.
    LLVMBuildStore(ir->builder,
                   LLVMBuildSelect(ir->builder, comes, mask, mask_of(lanes, gate->block), ""),
                   lanes->masks[gate->block->index]);
}

static LLVMValueRef truth(const Ir *ir, bool value) {
    return LLVMConstInt(LLVMInt1TypeInContext(ir->llvm), value, false);
}

// A ballot is quicker at one instruction, so it goes before the branch if both ways take part.
// Returns the first gate for which that cannot be.
static const Gate *pass_gates_together(const Lanes *lanes, const FlowBlock *from) {
    const Ir *ir = lanes->ir;
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(from->block);
    LLVMPositionBuilderBefore(ir->builder, branch);
    const Gate *gate = lanes->gates.items, *end = gate + lanes->gates.count;
    for (; from->successors.count == 2 && LLVMIsABranchInst(branch) && gate < end; gate++) {
        FlowBlock *const *to = from->successors.items;
        if (decides(gate, from, to[0]) != decides(gate, from, to[1]))
            break;
        if (decides(gate, from, to[0]))
            pass_gate(lanes, gate,
                      LLVMBuildSelect(ir->builder, LLVMGetCondition(branch),
                                      truth(ir, is_way_in(gate, from, to[0])),
                                      truth(ir, is_way_in(gate, from, to[1])), ""));
    }
    return gate;
}

// No edge is critical, so each has a block to itself at one end.
static void pass_gates_after(const Lanes *lanes, const FlowBlock *from) {
    const Gate *first = pass_gates_together(lanes, from);
    VEC_EACH (to, from->successors) {
        LLVMValueRef at = from->successors.count == 1 ? LLVMGetBasicBlockTerminator(from->block)
                                                      : LLVMGetFirstInstruction((*to)->block);
        while (LLVMIsAPHINode(at))
            at = LLVMGetNextInstruction(at);
        LLVMPositionBuilderBefore(lanes->ir->builder, at);
        for (const Gate *gate = first; gate < lanes->gates.items + lanes->gates.count; gate++)
            if (decides(gate, from, *to))
                pass_gate(lanes, gate, truth(lanes->ir, is_way_in(gate, from, *to)));
    }
}

// The variables are the first instructions, and the first block's is among them.
static void start_masks(const Lanes *lanes, LLVMValueRef function) {
    const Ir *ir = lanes->ir;
    LLVMValueRef at = target_first_instruction(function);
    while (LLVMIsAAllocaInst(at))
        at = LLVMGetNextInstruction(at);
    LLVMPositionBuilderBefore(ir->builder, at);
    bool is_kernel = LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                                                   STARTS_THREADS, strlen(STARTS_THREADS));
    LLVMValueRef all = is_kernel ? target_int32(ir, -1) : active_lanes(ir, lanes->is_gpu);
    VEC_EACH (block, lanes->flow.blocks)
        if (lanes->masks[(*block)->index])
            LLVMBuildStore(ir->builder, all, lanes->masks[(*block)->index]);
}

static void give_masks(const Ir *ir, LLVMValueRef function, LLVMValueRef voters, bool is_gpu) {
    Arena *arena = &ir->context->arena;
    Lanes lanes = {.ir = ir, .arena = arena, .is_gpu = is_gpu, .flow = flow_of(arena, function)};
    if (!lanes.flow.is_structured)
        return;
    lanes.holds_lock = ARENA_ARRAY(arena, bool, lanes.flow.blocks.count);
    lanes.masks = ARENA_ARRAY(arena, LLVMValueRef, lanes.flow.blocks.count);
    Map held = find_locked_code(&lanes);
    VEC(LLVMValueRef) calls = {0};
    VEC_EACH (block, lanes.flow.blocks)
        FLOW_EACH_INSTRUCTION(at, *block) {
            if (LLVMIsACallInst(at) && LLVMGetCalledValue(at) == voters && !map_get(&held, at))
                VEC_PUSH(arena, &calls, at);
        }
    if (!calls.count)
        return;
    VEC_EACH (call, calls)
        require_mask(&lanes, flow_block_of(&lanes.flow, *call));
    order_gates(&lanes);
    start_masks(&lanes, function);
    VEC_EACH (block, lanes.flow.blocks)
        pass_gates_after(&lanes, *block);
    VEC_EACH (call, calls) {
        LLVMPositionBuilderBefore(ir->builder, *call);
        LLVMReplaceAllUsesWith(*call, mask_of(&lanes, flow_block_of(&lanes.flow, *call)));
        LLVMInstructionEraseFromParent(*call);
    }
}

static LLVMValueRef expand_to_active_lanes(const Ir *ir, LLVMValueRef call, const void *is_gpu) {
    (void)call;
    return active_lanes(ir, *(const bool *)is_gpu);
}

bool votes_give_masks(const Ir *ir, LLVMTargetMachineRef machine, bool is_gpu) {
    LLVMValueRef voters = LLVMGetNamedFunction(ir->module, VOTERS);
    Map functions = {0};
    for (LLVMUseRef use = voters ? LLVMGetFirstUse(voters) : NULL; use; use = LLVMGetNextUse(use)) {
        LLVMValueRef function = LLVMGetBasicBlockParent(LLVMGetInstructionParent(LLVMGetUser(use)));
        map_put(&ir->context->arena, &functions, function, function);
    }
    VEC_EACH (entry, functions.entries) {
        if (!backend_run_function_passes(ir, machine, entry->value, "break-crit-edges"))
            return false;
        give_masks(ir, entry->value, voters, is_gpu);
    }
    target_expand_calls(ir, VOTERS, expand_to_active_lanes, &is_gpu);
    return true;
}
