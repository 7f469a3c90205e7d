// What the files of the pass share.
#pragma once

#include "codegen/target/coarsening/polynomials.h"
#include "codegen/target/flow.h"

enum { AXES = 3, MOST_LANES = 8 };

// ---- kernel.c ----

// A function with no loop and one return.
typedef struct Kernel {
    const Ir *ir;
    Arena *arena;
    LLVMValueRef function;
    const IndexWords *words;
    Flow flow;
    FlowBlock **joins; // by index: the first block that all ways on from that one reach
    Polynomials polynomials;
    bool reads[WORD_COUNT];
} Kernel;

// Returns an obstacle, or NULL.
const char *kernel_read(Kernel *kernel);

bool is_hint(LLVMValueRef instruction); // to the optimiser, which a copy can do without

// ---- lanes.c ----

// The blocks between a branch at which the lanes may part and its join. Each lane takes them alone.
typedef struct Fork {
    const FlowBlock *head, *join;
    FlowBlockList nodes;
} Fork;

// A load of the element that `first` loads in the lane `offset` further on.
typedef struct Neighbour {
    LLVMValueRef first;
    int offset;
} Neighbour;

typedef struct Lanes {
    Kernel *kernel;
    int axis;
    // The lanes are consecutive threads, of a kernel that only uses their index in the whole grid.
    // Otherwise they are the same thread of consecutive blocks.
    bool are_consecutive;
    int block_extent; // that such a kernel takes for granted, or 0
    Map varying;      // the instructions that have a copy for each lane
    Map forks;        // by their heads and their nodes
    Map steps;        // where the index in the grid is first whole, to a constant: what a lane adds
    Map neighbours;   // of loads
} Lanes;

// False if the function's branches, or its use of the indices, do not allow it.
bool lanes_plan(Lanes *lanes);

bool lanes_are_apart(const Lanes *lanes, const FlowBlock *node); // it is among the nodes of a fork

// Names the element that a load reads in a lane. Equal names are one element.
Neighbour lanes_element(const Lanes *lanes, LLVMValueRef load, int lane);

// ---- jam.c ----

LLVMValueRef lanes_jam(const Lanes *lanes, int factor);
