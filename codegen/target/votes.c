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
// A procedure that was not inlined starts with the active lanes, so its caller brings them
// together.
//
// A lane that holds a lock (locks.c) cannot wait for those that want it. So a vote there takes the
// active lanes, as does one in a loop that a GOTO enters.
#include "codegen/target/votes.h"

#include "codegen/target/locks.h"
#include "frontend/ast/linkage.h"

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
    LockedCode locked;
    LLVMValueRef *masks; // by block: a variable, for those that a vote needs
    VEC(Gate) gates;
} Lanes;

// ---- Loops with several ways in ----

// Such a loop has no trips, so it is taken as one step: its blocks get the dominator that they have
// in common, and no gates. Returns which blocks those are.
static bool *isolate_tangles(Arena *arena, const Flow *flow) {
    FlowBlock *const *blocks = flow->blocks.items;
    bool *is_tangled = ARENA_ARRAY(arena, bool, flow->blocks.count);
    for (int i = 1; !flow->is_structured && i < flow->blocks.count; i++) {
        FlowBlock *head = blocks[i], *dominator = NULL;
        int last = head->last ? head->last->index : i;
        for (int k = i; k <= last; k++)
            VEC_EACH (from, blocks[k]->predecessors)
                if ((*from)->index < i) {
                    dominator = dominator ? flow_common_dominator(dominator, *from) : *from;
                    is_tangled[i] |= k > i;
                }
        head->dominator = dominator;
        for (; is_tangled[head->index] && i < last; i++) {
            is_tangled[i + 1] = true;
            blocks[i + 1]->dominator = dominator;
        }
    }
    return is_tangled;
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
    assert(parent); // it is not in a tangle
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
            if (lanes->locked.blocks[i] && decides(gate, lanes->flow.blocks.items[i], *to))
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

static void bring_together(const Lanes *lanes, LLVMValueRef mask) {
    ir_call_named(lanes->ir, lanes->is_gpu ? "llvm.nvvm.bar.warp.sync" : "cuf_device_syncwarp",
                  LLVMVoidTypeInContext(lanes->ir->llvm), &mask, 1);
}

static bool is_vote(LLVMValueRef instruction) {
    return LLVMIsACallInst(instruction) &&
           !strcmp(target_name_of(LLVMGetCalledValue(instruction)), VOTERS);
}

typedef struct Voting {
    Map functions; // those that lead to a vote
    Map leavers;   // those that lead to another object
} Voting;

typedef VEC(LLVMValueRef) CallList;

// Any procedure in another object may vote, but only a wait keeps lanes apart for long.
static CallList calls_needing_masks(const Ir *ir, LLVMValueRef function, const Voting *voting) {
    CallList calls = {0}, unknown = {0};
    for (LLVMValueRef at = target_first_instruction(function); at;
         at = target_next_instruction(at)) {
        LLVMValueRef callee = waits_calls_procedure(at) ? LLVMGetCalledValue(at) : NULL;
        if (is_vote(at) || (callee && map_get(&voting->functions, callee)))
            VEC_PUSH(&ir->context->arena, &calls, at);
        else if (callee && map_get(&voting->leavers, callee))
            VEC_PUSH(&ir->context->arena, &unknown, at);
    }
    if (unknown.count && locks_has_wait(ir, function))
        VEC_EACH (call, unknown)
            VEC_PUSH(&ir->context->arena, &calls, *call);
    return calls;
}

static void give_masks(const Ir *ir, LLVMValueRef function, CallList wanted, bool is_gpu) {
    Arena *arena = &ir->context->arena;
    Lanes lanes = {.ir = ir, .arena = arena, .is_gpu = is_gpu, .flow = flow_of(arena, function)};
    lanes.masks = ARENA_ARRAY(arena, LLVMValueRef, lanes.flow.blocks.count);
    lanes.locked = locks_find(ir, &lanes.flow);
    const bool *is_tangled = isolate_tangles(arena, &lanes.flow);
    CallList calls = {0};
    VEC_EACH (call, wanted) {
        const FlowBlock *block = flow_block_of(&lanes.flow, *call);
        if (block && !is_tangled[block->index] && !map_get(&lanes.locked.instructions, *call))
            VEC_PUSH(arena, &calls, *call);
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
        LLVMValueRef mask = mask_of(&lanes, flow_block_of(&lanes.flow, *call));
        if (is_vote(*call)) {
            LLVMReplaceAllUsesWith(*call, mask);
            LLVMInstructionEraseFromParent(*call);
        } else {
            bring_together(&lanes, mask);
        }
    }
    LLVMClearInsertionPosition(ir->builder);
    LLVMSetCurrentDebugLocation2(ir->builder, NULL);
}

static LLVMValueRef expand_to_active_lanes(const Ir *ir, LLVMValueRef call, const void *is_gpu) {
    (void)call;
    return active_lanes(ir, *(const bool *)is_gpu);
}

// Adds the functions that call those in the set, directly or not.
static void add_callers(Arena *arena, Map *functions) {
    for (int i = 0; i < functions->entries.count; i++)
        for (LLVMUseRef use = LLVMGetFirstUse(functions->entries.items[i].value); use;
             use = LLVMGetNextUse(use))
            if (LLVMIsACallInst(LLVMGetUser(use))) {
                LLVMValueRef caller =
                    LLVMGetBasicBlockParent(LLVMGetInstructionParent(LLVMGetUser(use)));
                map_put(arena, functions, caller, caller);
            }
}

bool votes_give_masks(const Ir *ir, LLVMTargetMachineRef machine, bool is_gpu) {
    Arena *arena = &ir->context->arena;
    Voting voting = {0};
    EACH_FUNCTION(function, ir->module) {
        const char *name = target_name_of(function);
        if (!strcmp(name, VOTERS))
            map_put(arena, &voting.functions, function, function);
        if (LLVMIsDeclaration(function) && text_after(name, LINKAGE_PROCEDURE_PREFIX))
            map_put(arena, &voting.leavers, function, function);
    }
    add_callers(arena, &voting.functions);
    add_callers(arena, &voting.leavers);
    EACH_FUNCTION(function, ir->module) {
        if (!map_get(&voting.functions, function) && !map_get(&voting.leavers, function))
            continue;
        CallList calls = calls_needing_masks(ir, function, &voting);
        if (!calls.count)
            continue;
        if (!backend_run_function_passes(ir, machine, function, "break-crit-edges"))
            return false;
        give_masks(ir, function, calls, is_gpu);
    }
    target_expand_calls(ir, VOTERS, expand_to_active_lanes, &is_gpu);
    return true;
}
