// Plans the lanes on one axis: what differs between them, where they may part, and which loads they
// share.
//
// The lanes go through the function in step. A branch on their indices, such as a guard, is taken
// to go the same way in all; if it does not, each lane starts again alone. That needs them to have
// stored nothing yet. Any other branch that differs between them is a fork.
#include "codegen/target/coarsening/lanes.h"

#include "codegen/target/waits.h"

#include <stdlib.h>

enum { FURTHEST_NEIGHBOUR = 64 };

typedef struct Planner {
    Lanes *lanes;
    Polynomials *polynomials;
    Arena *arena;
    Map erratic; // what varies, but not steadily from lane to lane
    Map partial; // sums that have a thread's index without its block's, or the reverse
    bool knows_extent;
} Planner;

static void include(const Planner *planner, Map *set, const void *member) {
    map_put(planner->arena, set, member, (void *)member);
}

static bool uses_any(LLVMValueRef at, const Map *set) {
    for (int i = 0; i < LLVMGetNumOperands(at); i++)
        if (map_get(set, LLVMGetOperand(at, i)))
            return true;
    return false;
}

// ---- The index in the whole grid ----

// Whether the block's index comes with the thread's, as (blockIdx - 1)*extent + threadIdx does. The
// extent is blockDim, or one constant throughout.
static bool has_whole_index(Planner *planner, Polynomial of_thread, Polynomial of_block) {
    Lanes *lanes = planner->lanes;
    if (!of_thread.count || !of_block.count)
        return of_thread.count == of_block.count;
    int64_t extent = 0;
    if (polynomial_is_constant(of_block)) {
        extent = polynomial_reduce(planner->polynomials, &of_block, of_thread);
    } else {
        of_thread =
            polynomial_times_word(planner->polynomials, of_thread, WORD_BLOCK_SIZE + lanes->axis);
        of_block = polynomial_plus(planner->polynomials, of_block, of_thread, -1);
    }
    if (of_block.count || extent < 0 || extent > INT16_MAX ||
        (planner->knows_extent && extent != lanes->block_extent))
        return false;
    planner->knows_extent = true;
    lanes->block_extent = (int)extent;
    return true;
}

// For an instruction that uses a partial sum, which only the first lane computes.
static bool add_to_index(Planner *planner, LLVMValueRef at) {
    Lanes *lanes = planner->lanes;
    Polynomial sum = polynomial_of(planner->polynomials, at), of_thread, of_block;
    if (polynomial_is_atom(planner->polynomials, at) || uses_any(at, &lanes->varying) ||
        !polynomial_slope(planner->polynomials, sum, WORD_THREAD + lanes->axis, &of_thread) ||
        !polynomial_slope(planner->polynomials, sum, WORD_BLOCK + lanes->axis, &of_block))
        return false;
    if (!has_whole_index(planner, of_thread, of_block)) {
        include(planner, &planner->partial, at);
        return true;
    }
    if (!polynomial_is_constant(of_thread) ||
        LLVMGetTypeKind(LLVMTypeOf(at)) != LLVMIntegerTypeKind)
        return false;
    int64_t step = of_thread.count ? of_thread.items[0].coefficient : 0;
    map_put(planner->arena, &lanes->steps, at, LLVMConstInt(LLVMTypeOf(at), (uint64_t)step, true));
    include(planner, &lanes->varying, at);
    return true;
}

// ---- What varies ----

// Whether a test of the result would change about as seldom from lane to lane as one of an operand.
static bool keeps_order(const Planner *planner, LLVMValueRef at) {
    LLVMOpcode opcode = LLVMGetInstructionOpcode(at);
    return !polynomial_is_atom(planner->polynomials, at) || opcode == LLVMSDiv ||
           opcode == LLVMUDiv || opcode == LLVMAShr || opcode == LLVMLShr ||
           LLVMIsASelectInst(at) || LLVMIsAPHINode(at) || LLVMIsATerminatorInst(at) ||
           (opcode != LLVMTrunc &&
            LLVMTypeOf(at) == LLVMInt1TypeInContext(planner->lanes->kernel->ir->llvm));
}

static bool follows_fork(const Lanes *lanes, const FlowBlock *node) {
    VEC_EACH (before, node->predecessors)
        if (map_get(&lanes->forks, *before))
            return true;
    return false;
}

static bool plan_instruction(Planner *planner, const FlowBlock *node, LLVMValueRef at) {
    Lanes *lanes = planner->lanes;
    int word = lanes->kernel->words->word_of(at);
    bool is_block = word == WORD_BLOCK + lanes->axis;
    if (lanes->are_consecutive && (is_block || word == WORD_THREAD + lanes->axis))
        include(planner, &planner->partial, at);
    else if (is_block)
        include(planner, &lanes->varying, at);
    if (word >= 0 || is_hint(at))
        return true;
    bool is_alone = map_get(&lanes->forks, node);
    if (uses_any(at, &planner->partial))
        return !is_alone && add_to_index(planner, at);
    is_alone |= LLVMIsAPHINode(at) && follows_fork(lanes, node);
    if (!is_alone && !uses_any(at, &lanes->varying))
        return true;
    include(planner, &lanes->varying, at);
    if (is_alone || uses_any(at, &planner->erratic) || !keeps_order(planner, at))
        include(planner, &planner->erratic, at);
    return true;
}

// False if something else leads into it.
static bool add_fork(const Planner *planner, const FlowBlock *head) {
    Lanes *lanes = planner->lanes;
    Fork *fork = ARENA_NEW(planner->arena, Fork);
    *fork = (Fork){head, .join = lanes->kernel->joins[head->index]};
    map_put(planner->arena, &lanes->forks, head, fork);
    for (int i = head->index + 1; i < fork->join->index; i++) {
        FlowBlock *node = lanes->kernel->flow.blocks.items[i];
        int inside = 0;
        VEC_EACH (before, node->predecessors)
            inside += map_get(&lanes->forks, *before) == fork;
        if (!inside)
            continue;
        if (inside < node->predecessors.count)
            return false;
        map_put(planner->arena, &lanes->forks, node, fork);
        VEC_PUSH(planner->arena, &fork->nodes, node);
    }
    return true;
}

static bool plan_nodes(Planner *planner) {
    Lanes *lanes = planner->lanes;
    Map after_store = {0};
    VEC_EACH (each, lanes->kernel->flow.blocks) {
        const FlowBlock *node = *each;
        bool has_stored = map_get(&after_store, node);
        FLOW_EACH_INSTRUCTION(at, node) {
            has_stored |= LLVMIsAStoreInst(at) != NULL;
            if (!plan_instruction(planner, node, at))
                return false;
        }
        for (int i = 0; has_stored && i < node->successors.count; i++)
            include(planner, &after_store, node->successors.items[i]);
        LLVMValueRef branch = LLVMGetBasicBlockTerminator(node->block);
        bool may_part =
            has_stored || map_get(&planner->erratic, branch) || LLVMIsASwitchInst(branch);
        if (may_part && map_get(&lanes->varying, branch) && !map_get(&lanes->forks, node) &&
            !add_fork(planner, node))
            return false;
    }
    return true;
}

// ---- Loads that lanes share ----

// What each lane adds to the address. It is 0 if that is not known.
static Polynomial step_of(const Planner *planner, Polynomial address) {
    const Lanes *lanes = planner->lanes;
    int word = (lanes->are_consecutive ? WORD_THREAD : WORD_BLOCK) + lanes->axis;
    Polynomial step;
    return !polynomial_has_atom_in(planner->polynomials, address, &lanes->varying) &&
                   polynomial_slope(planner->polynomials, address, word, &step)
               ? step
               : (Polynomial){0};
}

static bool find_neighbour(const Planner *planner, LLVMValueRef load, LLVMValueRef first) {
    Polynomials *all = planner->polynomials;
    Polynomial address = polynomial_of(all, LLVMGetOperand(first, 0));
    Polynomial step = step_of(planner, address);
    Polynomial gap = polynomial_plus(all, polynomial_of(all, LLVMGetOperand(load, 0)), address, -1);
    int64_t offset = polynomial_reduce(all, &gap, step);
    if (!step.count || gap.count || llabs(offset) > FURTHEST_NEIGHBOUR ||
        LLVMTypeOf(load) != LLVMTypeOf(first))
        return false;
    Neighbour *neighbour = ARENA_NEW(planner->arena, Neighbour);
    *neighbour = (Neighbour){first, (int)offset};
    map_put(planner->arena, &planner->lanes->neighbours, load, neighbour);
    return true;
}

// Within a block, and past a store only for data that nothing writes.
static void find_neighbours(const Planner *planner, const FlowBlock *node) {
    VEC(LLVMValueRef) firsts = {0};
    int first_after_store = 0;
    FLOW_EACH_INSTRUCTION(at, node) {
        if (LLVMIsAStoreInst(at))
            first_after_store = firsts.count;
        if (!LLVMIsALoadInst(at) || !map_get(&planner->lanes->varying, at))
            continue;
        bool is_found = false;
        for (int i = waits_reads_invariant_data(at) ? 0 : first_after_store;
             !is_found && i < firsts.count; i++)
            is_found = find_neighbour(planner, at, firsts.items[i]);
        if (!is_found)
            VEC_PUSH(planner->arena, &firsts, at);
    }
}

bool lanes_plan(Lanes *lanes) {
    Planner planner = {lanes, &lanes->kernel->polynomials, .arena = lanes->kernel->arena};
    if (!plan_nodes(&planner))
        return false;
    VEC_EACH (node, lanes->kernel->flow.blocks)
        if (!lanes_are_apart(lanes, *node))
            find_neighbours(&planner, *node);
    return true;
}

bool lanes_are_apart(const Lanes *lanes, const FlowBlock *node) {
    const Fork *fork = map_get(&lanes->forks, node);
    return fork && fork->head != node;
}

Neighbour lanes_element(const Lanes *lanes, LLVMValueRef load, int lane) {
    const Neighbour *neighbour = map_get(&lanes->neighbours, load);
    return neighbour ? (Neighbour){neighbour->first, neighbour->offset + lane}
                     : (Neighbour){load, lane};
}
