// The pass `coarsen`: a copy of a short hand-written kernel in which each thread does the work of
// several of the user's, its *lanes*. Their loads are in flight together, a load that several need
// is made once, and the GPU has fewer blocks to start.
//
//     k = blockIdx%z                            k = 4*blockIdx%z - 3
//     if (k > n) return                         if (k + 3 > n) run each lane as before, and return
//     v(k) = u(k - 1) + u(k + 1)       ->       t(-1:4) = u(k - 1:k + 4)
//                                               v(k:k + 3) = t(-1:2) + t(1:4)
//
// The lanes have the user's values of threadIdx, blockIdx, blockDim and gridDim. It works on
// optimised IR, in which short loops are unrolled and local arrays are gone, and leaves arithmetic
// as it is. kernel.c says whether a function can be coarsened, lanes.c plans it for one axis,
// choice.c picks the axis and the factor, and jam.c builds the copy.
#pragma once

#include "codegen/target/target.h"

// Among the words of CufThread, each of which is followed by those for y and z.
enum { WORD_THREAD = 0, WORD_BLOCK = 3, WORD_BLOCK_SIZE = 6, WORD_GRID_SIZE = 9, WORD_COUNT = 12 };

// How a target's code learns those.
typedef struct IndexWords {
    int (*word_of)(LLVMValueRef value); // -1 unless it reads one
    LLVMValueRef (*read)(const Ir *ir, int word);
} IndexWords;

// Why the order or the grouping of a kernel's threads might show, by its source; or NULL.
const char *kernel_sees_its_threads(const DeviceKernel *kernel);

// That, or what else prevents the pass. It is "" if there is nothing to say.
const char *coarsening_obstacle(const Options *options, const DeviceKernel *kernel);

typedef struct Coarsened {
    // It has no name yet, and an i32 after the original's parameters. NULL if there is an obstacle.
    LLVMValueRef function;
    const char *obstacle; // as above
    CufCoarsening how;
    int loads, merged_loads; // by all the lanes, before and after
} Coarsened;

// If `wanted` has a factor, which is a power of two, its axis is taken too, whatever the gain. Its
// block_extent is then what the launches will have, or 0 if that is not known.
Coarsened coarsen(const Ir *ir, LLVMValueRef function, const IndexWords *words,
                  CufCoarsening wanted);
