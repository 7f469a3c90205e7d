// What generated code knows of tiled kernels. It is part of the ABI of cufrt_abi.h, and
// codegen/nest/tiles/tiling.h explains the schedules.
//
// A tiled kernel has the parameters of the loop kernel that it can stand in for, and only the usual
// variant. Its grid must cover the nest, whose counts must all be from 1 to CUF_MOST_TILED_COUNT.
#pragma once

#include "cufrt_abi.h"

typedef enum CufTilingKind {
    // A block of (rows, CUF_COLUMN_THREADS / rows) takes `depth` iterations for each of its y. The
    // loops count as one, on x.
    CUF_TILES_OF_COLUMNS,
    // A block of CUF_TRANSPOSE_THREADS takes an iteration of loop `x` for each of its x, and
    // CUF_TILE_DEPTH of loop `y` for each of its y. The other loops count as one, on z.
    CUF_TILES_TRANSPOSED,
    // The same for a block of (CUF_PRODUCT_WIDTH, CUF_PRODUCT_HEIGHT), which takes CUF_TILE_DEPTH
    // of loop `x` too.
    CUF_TILES_OF_PRODUCT,
    // A thread takes CUF_TILE_DEPTH iterations of loop `y`. The loops then count as one, on x.
    CUF_TILES_JAMMED,
} CufTilingKind;

enum {
    CUF_TILE_DEPTH = 4,
    CUF_COLUMN_THREADS = 128,
    CUF_MOST_COLUMNS = 64, // of a block
    CUF_TRANSPOSE_THREADS = 256,
    CUF_PRODUCT_WIDTH = 16,
    CUF_PRODUCT_HEIGHT = 8,
    CUF_MOST_TILED_COUNT = 1 << 30,
};

typedef struct CufTiling {
    CufKernel *kernel;
    int32_t kind, x, y;
    int32_t shared_bytes;
    // A CufLoopLaunch ends with the limits of so many inner loops. The longest of those that have a
    // bit in `paying_loops` needs `least_trips`, or the tiles cost more than they gain.
    int32_t inner_loops;
    uint32_t paying_loops;
    int32_t least_trips;
    // Of columns. `rows` suits long ones, and `short_rows` others, if that gives so many `blocks`.
    // `most_columns` is 0 unless their accesses join without tiles.
    int32_t depth, rows, short_rows, blocks, most_columns;
} CufTiling;
