// A tiling: a second schedule for a nest on a GPU, in which a block's threads work in step. It has
// a kernel of its own, which a launch takes if its extents suit and its arrays have unit strides
// and do not overlap. Each iteration does the same operations in the same order in both kernels.
#pragma once

#include "codegen/nest/nest.h"
#include "frontend/ast/copy.h"
#include "frontend/ast/print.h"
#include "rt/include/cufrt_tiles.h"

typedef enum TileKind {
    TILE_HELD, // each iteration has its element in a register
    TILE_TRANSPOSED,
    // Of a product: the operand does not vary with loop `y`, or with loop `x`.
    TILE_OF_X,
    TILE_OF_Y,
    // Of columns: neighbours in memory are those of one iteration, or of one trip; or all
    // iterations have the same elements.
    TILE_ALONG,
    TILE_ACROSS,
    TILE_COMMON,
} TileKind;

// Elements of one array that the body finds in shared memory, or in registers.
typedef struct Tile {
    TileKind kind;
    ExprList elements; // each access. Only those of columns can differ from the first
    bool is_loaded, is_stored;
    int offset;           // in shared memory, in bytes
    bool runs_along_loop; // of a product: the sum's index is in its first subscript

    // Of columns. Each trip moves subscript `dimension` by `direction`. An element's *shift* is the
    // number of trips after which the first element comes to it.
    int dimension, direction;
    VEC(int) shifts;
    int least_shift, most_shift, stored_shift;
    bool has_common_rows; // that subscript is the same in all columns
    // Some trips do not assign it, and what they leave may be another iteration's or kernel's.
    bool is_stored_if_changed;
    bool may_be_unused; // so only what is within the array's bounds may be moved
} Tile;
typedef VEC(Tile) TileList;

// An inner loop whose limits are the same in all iterations, and that a block runs in step.
typedef struct TiledLoop {
    Stmt *stmt;
    TileList tiles;
} TiledLoop;

struct Tiling {
    CufTilingKind kind;
    int x, y; // in Nest.loops
    // The iteration is assignments of integers that follow from the indices, and then `body`.
    StmtList definitions, body;
    Scope *scope;         // if `body` is that of a BLOCK
    VEC(TiledLoop) loops; // an outer one comes first
    TileList tiles;       // for the whole of `body`, or of the innermost of `loops`
    ExprList handed_over; // arrays in which one thread may read what another has stored
    int shared_bytes;
    // Of a multiprocessor, or 0. Left alone, ptxas would save registers by delaying the loads.
    int resident_blocks;
    int least_trips, depth, rows, short_rows, blocks, most_columns; // as in CufTiling
};

enum {
    PRODUCT_TRIPS = 16, // of a sum, whose operands are in shared memory at a time
    TILE_VECTOR_BYTES = 16,
};

static inline int tile_element_size(const Tile *tile) {
    return (int)type_size(tile->elements.items[0]->type);
}

// The iterations of the loop that a product's operand varies with, in one block.
static inline int product_tile_extent(const Tile *tile) {
    return CUF_TILE_DEPTH * (tile->kind == TILE_OF_X ? CUF_PRODUCT_WIDTH : CUF_PRODUCT_HEIGHT);
}

// The elements from one trip's to the next's. The gap spreads them over the banks.
static inline int product_tile_pitch(const Tile *tile) {
    return product_tile_extent(tile) + (TILE_VECTOR_BYTES / tile_element_size(tile));
}

// A column's tile starts with the byte offset of each column in its array.
static inline int column_table_bytes(const Tile *tile) {
    return tile->kind == TILE_COMMON ? TILE_VECTOR_BYTES : CUF_MOST_COLUMNS * (int)sizeof(int64_t);
}

const TiledLoop *tiled_loop_of(const Tiling *tiling, const Stmt *stmt); // NULL if it is none
bool has_tiled_loop(const Tiling *tiling, Stmt *stmt);                  // it, or one inside it
bool has_jump(Stmt *stmt);                                              // such as a CYCLE, in it
int tiling_threads(const Tiling *tiling);                               // of a block
unsigned paying_loops(const Tiling *tiling);                            // as in CufTiling
bool is_handed_over(const Tiling *tiling, const Symbol *array);
Tiling *copy_tiling(TreeCopy *copy, const Tiling *tiling);

// "tiles 'i' and 'j', with 'a' in shared memory".
const char *describe_tiling(Context *context, const Nest *nest);
void dump_tiling(Printer *out, const Nest *nest); // or its obstacle
