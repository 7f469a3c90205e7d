// A function's blocks as a graph, with its loops and dominators. It is made after inlining and
// before optimisation, while the blocks are in the source's order. A loop is then a run of blocks,
// and includes the branches that leave it, as it does in the source.
#pragma once

#include "codegen/target/target.h"

typedef struct FlowBlock FlowBlock;
typedef VEC(FlowBlock *) FlowBlockList;

struct FlowBlock {
    LLVMBasicBlockRef block;
    int index;
    FlowBlockList successors, predecessors;
    FlowBlock *dominator; // the nearest; NULL for the entry
    FlowBlock *loop;      // the head of the innermost loop around it, other than its own
    FlowBlock *last;      // of the loop that it heads, or NULL
    bool can_return;      // not every way on ends in a trap
};

typedef struct Flow {
    FlowBlockList blocks; // those that can be reached
    Map by_block;
    bool is_structured; // each loop is entered only at its head
} Flow;

Flow flow_of(Arena *arena, LLVMValueRef function);

// For blocks in any order. They are numbered so that a loop is a run of those that can repeat.
Flow flow_of_optimized(Arena *arena, LLVMValueRef function);

// NULL if the value is not an instruction that can be reached.
FlowBlock *flow_block_of(const Flow *flow, LLVMValueRef value);

static inline bool flow_loop_has(const FlowBlock *head, const FlowBlock *block) {
    return block && block->index >= head->index && block->index <= head->last->index;
}

// The nearest that dominates both.
FlowBlock *flow_common_dominator(FlowBlock *a, FlowBlock *b);

bool flow_dominates(const FlowBlock *above, const FlowBlock *below); // or is

// An edge to a trap ends the whole kernel, so it is no way for a thread to go.
static inline bool flow_edge_traps(const FlowBlock *from, const FlowBlock *to) {
    return from->can_return && !to->can_return;
}

#define FLOW_EACH_INSTRUCTION(at, flow_block)                                                      \
    for (LLVMValueRef at = LLVMGetFirstInstruction((flow_block)->block); at;                       \
         at = LLVMGetNextInstruction(at))
