// Divides one thread's code into segments, each of which all the block's threads enter together and
// leave together. Between segments are the barriers, and the branches that every thread takes
// alike.
//
// A value is uniform if it is the same in every thread. A block is inner if a branch that is not
// uniform decides whether it runs. Blocks that cannot reach the return, such as a failure's, are
// dead ends: they count for nothing, and go with the segment that leads to them.
#pragma once

#include "codegen/cpu/cpu.h"

typedef struct Segment Segment;

typedef struct Node {
    LLVMBasicBlockRef block;
    VEC(struct Node *) successors, predecessors; // one for each edge; no successor is a dead end
    struct Node *postdominator;                  // the nearest
    int finish; // in a search back from the return; 0 in a dead end
    bool is_inner, joins_threads, is_divergent_branch, follows_barrier;
    Segment *segment;
} Node;

struct Segment {
    VEC(Node *) nodes; // the first is the only way in
    Node *tail;        // if it ends with a uniform branch or the return
    Node *next;        // otherwise, where all its ways out lead
};

typedef struct Segments {
    VEC(Segment *) all; // the first has the function's entry
    Map nodes;          // block to Node
    Map divergent;      // the values that are not uniform
} Segments;

// Each barrier of the function must start a block that has one predecessor. False if some barrier
// may not be reached by every thread, or the code has a shape that this cannot follow.
bool segments_find(const Ir *ir, LLVMValueRef function, Segments *segments);

bool segments_is_barrier(LLVMValueRef instruction);
bool segments_is_pure(LLVMValueRef instruction); // its result depends on its operands alone
