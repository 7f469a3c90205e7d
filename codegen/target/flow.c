#include "codegen/target/flow.h"

#include <assert.h>

static FlowBlock *reach(Arena *arena, Flow *flow, LLVMBasicBlockRef block, FlowBlockList *found) {
    FlowBlock *node = map_get(&flow->by_block, block);
    if (node)
        return node;
    node = ARENA_NEW(arena, FlowBlock);
    node->block = block;
    map_put(arena, &flow->by_block, block, node);
    VEC_PUSH(arena, found, node);
    return node;
}

static void add_edges(Arena *arena, Flow *flow, LLVMValueRef function) {
    FlowBlockList found = {0};
    reach(arena, flow, LLVMGetEntryBasicBlock(function), &found);
    for (int i = 0; i < found.count; i++) {
        FlowBlock *from = found.items[i];
        LLVMValueRef terminator = LLVMGetBasicBlockTerminator(from->block);
        for (unsigned k = 0; k < LLVMGetNumSuccessors(terminator); k++) {
            FlowBlock *to = reach(arena, flow, LLVMGetSuccessor(terminator, k), &found);
            VEC_PUSH(arena, &from->successors, to);
            VEC_PUSH(arena, &to->predecessors, from);
        }
    }
}

static void order_as_written(Arena *arena, Flow *flow, LLVMValueRef function) {
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block)) {
        FlowBlock *node = map_get(&flow->by_block, block);
        if (!node)
            continue;
        node->index = flow->blocks.count;
        VEC_PUSH(arena, &flow->blocks, node);
    }
}

// Reverse postorder. `exits` has the blocks that a loop leads out to, by its head. The search takes
// those first, so they come after all of the loop.
static void order_by_search(Arena *arena, Flow *flow, const Map *exits) {
    typedef struct Visit {
        FlowBlock *block;
        int next;
    } Visit;
    VEC(Visit) stack = {0};
    Map seen = {0};
    int count = flow->by_block.entries.count;
    flow->blocks = (FlowBlockList){ARENA_ARRAY(arena, FlowBlock *, count), count, count};
    assert(count && flow->by_block.entries.items); // the entry is the first
    FlowBlock *entry = flow->by_block.entries.items[0].value;
    VEC_PUSH(arena, &stack, (Visit){entry, 0});
    while (stack.count) {
        FlowBlock *block = VEC_LAST(stack).block;
        const FlowBlockList *first = map_get(exits, block);
        int k = VEC_LAST(stack).next++, firsts = first ? first->count : 0;
        map_put(arena, &seen, block, block);
        if (k == firsts + block->successors.count) {
            flow->blocks.items[block->index = --count] = block;
            stack.count--;
            continue;
        }
        FlowBlock *to = first && k < firsts ? first->items[k] : block->successors.items[k - firsts];
        if (!map_get(&seen, to))
            VEC_PUSH(arena, &stack, (Visit){to, 0});
    }
}

// A loop has the blocks that lead back to its head, and none that comes before that.
static FlowBlockList *exits_of(Arena *arena, FlowBlock *head) {
    FlowBlockList body = {0}, *exits = ARENA_NEW(arena, FlowBlockList);
    Map inside = {0};
    VEC_PUSH(arena, &body, head);
    map_put(arena, &inside, head, head);
    for (int i = 0; i < body.count; i++) {
        const FlowBlock *block = body.items[i];
        VEC_EACH (from, block->predecessors)
            if ((*from)->index > head->index && !map_get(&inside, *from)) {
                map_put(arena, &inside, *from, *from);
                VEC_PUSH(arena, &body, *from);
            }
    }
    VEC_EACH (block, body)
        VEC_EACH (to, (*block)->successors)
            if (!map_get(&inside, *to))
                VEC_PUSH(arena, exits, *to);
    return exits;
}

static void order_by_loops(Arena *arena, Flow *flow) {
    Map exits = {0};
    order_by_search(arena, flow, &exits);
    VEC_EACH (block, flow->blocks)
        VEC_EACH (from, (*block)->predecessors)
            if ((*from)->index > (*block)->index && !map_get(&exits, *block))
                map_put(arena, &exits, *block, exits_of(arena, *block));
    order_by_search(arena, flow, &exits);
}

static void find_returns(Arena *arena, const Flow *flow) {
    FlowBlockList found = {0};
    VEC_EACH (block, flow->blocks)
        if (((*block)->can_return =
                 LLVMIsAReturnInst(LLVMGetBasicBlockTerminator((*block)->block))))
            VEC_PUSH(arena, &found, *block);
    for (int i = 0; i < found.count; i++) {
        const FlowBlock *block = found.items[i];
        VEC_EACH (from, block->predecessors)
            if (!(*from)->can_return) {
                (*from)->can_return = true;
                VEC_PUSH(arena, &found, *from);
            }
    }
}

FlowBlock *flow_common_dominator(FlowBlock *a, FlowBlock *b) {
    while (a != b)
        if (a->index > b->index)
            a = a->dominator;
        else
            b = b->dominator;
    return a;
}

// Where the code is structured, an edge backwards changes no dominator, so one pass is enough.
static void find_dominators(Flow *flow) {
    flow->is_structured = true;
    for (int i = 1; i < flow->blocks.count; i++) {
        FlowBlock *block = flow->blocks.items[i];
        VEC_EACH (from, block->predecessors)
            if ((*from)->index < i)
                block->dominator =
                    block->dominator ? flow_common_dominator(block->dominator, *from) : *from;
        flow->is_structured &= block->dominator != NULL;
        block->dominator = block->dominator ?: flow->blocks.items[0];
    }
}

// Loops that GOTOs make can overlap. The earlier is then taken to hold all of the later.
static void find_loops(Flow *flow) {
    for (int i = flow->blocks.count - 1; i >= 0; i--) {
        FlowBlock *head = flow->blocks.items[i];
        VEC_EACH (from, head->predecessors)
            if ((*from)->index >= (head->last ?: head)->index)
                head->last = *from;
        for (int k = i + 1; head->last && k <= head->last->index; k++) {
            FlowBlock *block = flow->blocks.items[k];
            block->loop = block->loop ?: head;
            if (block->last && block->last->index > head->last->index)
                head->last = block->last;
            flow->is_structured &= block->dominator->index >= i;
        }
    }
}

static Flow with_structure(Arena *arena, Flow flow) {
    find_returns(arena, &flow);
    find_dominators(&flow);
    find_loops(&flow);
    return flow;
}

Flow flow_of(Arena *arena, LLVMValueRef function) {
    Flow flow = {0};
    add_edges(arena, &flow, function);
    order_as_written(arena, &flow, function);
    return with_structure(arena, flow);
}

Flow flow_of_optimized(Arena *arena, LLVMValueRef function) {
    Flow flow = {0};
    add_edges(arena, &flow, function);
    order_by_loops(arena, &flow);
    return with_structure(arena, flow);
}

bool flow_dominates(const FlowBlock *above, const FlowBlock *below) {
    while (below->index > above->index)
        below = below->dominator;
    return below == above;
}

FlowBlock *flow_block_of(const Flow *flow, LLVMValueRef value) {
    return LLVMIsAInstruction(value) ? map_get(&flow->by_block, LLVMGetInstructionParent(value))
                                     : NULL;
}
