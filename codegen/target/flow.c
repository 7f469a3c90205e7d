#include "codegen/target/flow.h"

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

static void add_blocks(Arena *arena, Flow *flow, LLVMValueRef function) {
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
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block)) {
        FlowBlock *node = map_get(&flow->by_block, block);
        if (!node)
            continue;
        node->index = flow->blocks.count;
        VEC_PUSH(arena, &flow->blocks, node);
    }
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

Flow flow_of(Arena *arena, LLVMValueRef function) {
    Flow flow = {0};
    add_blocks(arena, &flow, function);
    find_returns(arena, &flow);
    find_dominators(&flow);
    find_loops(&flow);
    return flow;
}

FlowBlock *flow_block_of(const Flow *flow, LLVMValueRef value) {
    return LLVMIsAInstruction(value) ? map_get(&flow->by_block, LLVMGetInstructionParent(value))
                                     : NULL;
}
