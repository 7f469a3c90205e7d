// What generated code knows of launching a loop kernel. It is part of the ABI of cufrt_abi.h.
#pragma once

#include "cufrt_tiles.h"

// The last two have one thread. A review follows each parallel pass.
typedef enum CufLoopPass { CUF_PASS_PARALLEL, CUF_PASS_IN_ORDER, CUF_PASS_REVIEW } CufLoopPass;

enum {
    CUF_LOOP_HAS_STREAM = 1,
    CUF_LOOP_REDUCES_ON_HOST = 2,    // otherwise its host results are last values
    CUF_LOOP_IS_ASSIGNMENT = 4,      // to the program it is complete on return, as a copy is
    CUF_LOOP_IS_OPAQUE = 8,          // it may print, or reach memory that no parameter points to
    CUF_LOOP_SETS_TOTALS = 16,       // so it is launched even with no iteration
    CUF_LOOP_ALTERNATES = 32,        // it can take its blocks last to first
    CUF_LOOP_WALKS_TILES = 1 << 16,  // only the number of its blocks matters, and not their shape
    CUF_LOOP_FOLDS_GRID = 1 << 17,   // its last axis goes on in z, or else in an x of one tile
    CUF_LOOP_ENDS_WITH_RESULTS = 64, // it stores all its host results, last, and does not read them

    // It is fused from statements that the host runs one by one if the launch is declined. It is,
    // if two of its arrays overlap; and an assignment is if it may need another stream or device.
    CUF_LOOP_DECLINES = 1 << 10,
    CUF_LOOP_DECLINES_POINTERS = 1 << 11, // its arrays may overlap even with no C_F_POINTER
    CUF_LOOP_DECLINES_WAITING = 1 << 12,  // it ends with a loop that the host would not wait for
    CUF_LOOP_DECLINES_CPU = 1 << 13,      // it gains only with a GPU's schedule
    CUF_LOOP_DECLINES_VIEWS = 1 << 14,    // it has arrays that are no parameters
};

// What is the same in all launches of a loop kernel. codegen/nest/nest.h explains the schedule.
struct CufSchedule {
    int32_t depth; // of the loops that it shares out
    uint32_t flags;
    uint32_t passes;      // a bit for each CufLoopPass that it has; 0 if it is only parallel
    int32_t accumulators; // slots that each block needs for reductions

    // Its first arguments are host variables that it sets, and then aliases. If one that the loop
    // changes overlaps any of these, it runs in order, on copies that overlap in the same way.
    // An int64_t follows for each of them that is an array, with its size in bytes.
    int32_t host_results, changed_aliases, read_aliases;

    // On a GPU.
    int32_t axes, group, least_grouped;
    uint32_t group_axes; // a bit for each that may have the groups
    int32_t block_threads, grouped_block_threads, block_width;

    int32_t cpu_group;
    // A bit for each loop that the program has serial. One thread takes all its trips in a launch
    // whose stored array overlaps another, which Fortran forbids but programs do.
    uint32_t serial_axes;
    const CufTiling *tiling; // NULL if it has no tiled kernel
};

#define CUF_LOOP_ANY (-INT64_MAX) // `*`

struct CufLoopLimits {
    int64_t first, last, step;
};

typedef struct CufLoopLaunch {
    int64_t grid[3], block[3];
    int64_t shared_bytes, stream;
    struct CufLoopLimits limits[]; // the innermost first; and then CufTiling.inner_loops
} CufLoopLaunch;

// As cuf_launch, but the first two arguments are a CufLoopLaunch and the site. The kernel's first
// parameters, for which there are no arguments, are each loop's first value, count and step; the
// address of scratch memory; a CufLoopPass if it has any; if it has `group_axes`, an int32_t with
// the one to use, or -1; and if it alternates, an int64_t that is 1 for last to first. The scratch
// memory is a slot that starts as 0 and that the last pass leaves so, then one for each accumulator
// of each block. A block's dynamic shared memory has a slot for each thread.
void cuf_run_loop(CufKernel *kernel, void *const *arguments);
enum { CUF_LOOP_OWN_ARGUMENTS = 2, CUF_LOOP_SLOT_BYTES = 16 };

// In the place of a statement that fusion has moved past a use of this host data. If the data is
// pinned, a transfer may have it, so this waits as the statement would have.
void cuf_await_transfer_(const CufDescriptor *data, const char *site);

// After a launch that may be declined.
void cuf_was_launched_(int32_t *answer);

// After the launch: the value that a loop's variable is left with, if the loops around it run.
// Those are a bit each.
void cuf_final_index_(int32_t loop, int32_t outer_loops, int64_t *value, int32_t *is_reached);
