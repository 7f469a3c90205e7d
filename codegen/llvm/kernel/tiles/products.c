// Several iterations a thread, whose inner loops run as one. LLVM finds the loads that they share.
//
// In a product the block also brings PRODUCT_TRIPS of each operand into shared memory, and loads
// the next ones into registers while it uses those. A thread's iterations are neighbours there, as
// far as a vector goes, so that it reads several at once.
#include "codegen/llvm/kernel/tiles/lockstep.h"

enum { THREADS = CUF_PRODUCT_WIDTH * CUF_PRODUCT_HEIGHT };

static void emit_each_copy(Emitter *e, Lockstep *step, StmtList statements) {
    for (int i = 0; i < step->count; i++) {
        enter_copy(e, step, i);
        emit_statements(e, statements);
    }
}

// ---- Products ----

static LLVMValueRef along_x(Emitter *e, const Tiling *tiling, int copy) {
    int neighbours = CUF_TILE_DEPTH;
    VEC_EACH (loop, tiling->loops)
        VEC_EACH (tile, loop->tiles)
            while (tile->kind == TILE_OF_X &&
                   neighbours * tile_element_size(tile) > TILE_VECTOR_BYTES)
                neighbours /= 2;
    int own = copy % CUF_TILE_DEPTH;
    return plus(e, times(e, narrow_word(e, PREDEFINED_THREAD_IDX, 0), i32(e, neighbours)),
                i32(e, ((own - (own % neighbours)) * CUF_PRODUCT_WIDTH) + (own % neighbours)));
}

static LLVMValueRef along_y(Emitter *e, int copy) {
    return plus(e, times(e, narrow_word(e, PREDEFINED_THREAD_IDX, 1), i32(e, CUF_TILE_DEPTH)),
                i32(e, copy / CUF_TILE_DEPTH));
}

static Place operand_slot(Emitter *e, const Tile *tile, LLVMValueRef trip, LLVMValueRef along) {
    return tile_slot(e, tile, 0, plus(e, times(e, trip, i32(e, product_tile_pitch(tile))), along));
}

// An element that the thread brings for the block.
typedef struct Share {
    const Tile *tile;
    LLVMValueRef trip, along; // within the tile
    Place fetched;
} Share;
typedef VEC(Share) ShareList;

// A warp takes neighbours in memory.
static ShareList shares_of(Emitter *e, const Lockstep *step, const TiledLoop *loop) {
    ShareList shares = {0};
    VEC_EACH (tile, loop->tiles) {
        int extent = product_tile_extent(tile),
            run = tile->runs_along_loop ? PRODUCT_TRIPS : extent;
        LLVMValueRef near = LLVMBuildURem(BUILDER, step->thread, i32(e, run), "");
        for (int position = 0; position < extent * PRODUCT_TRIPS; position += THREADS) {
            LLVMValueRef far = plus(e, LLVMBuildUDiv(BUILDER, step->thread, i32(e, run), ""),
                                    i32(e, position / run));
            VEC_PUSH(e->arena, &shares,
                     (Share){tile, tile->runs_along_loop ? near : far,
                             tile->runs_along_loop ? far : near, new_register(e, tile)});
        }
    }
    return shares;
}

// Past the last trip it loads that trip's again.
static void fetch(Emitter *e, Lockstep *step, ShareList shares, const Trips *trips,
                  LLVMValueRef start) {
    enter_copy(e, step, step->count);
    VEC_EACH (share, shares) {
        bool is_of_x = share->tile->kind == TILE_OF_X;
        set_iteration(e, step, is_of_x ? share->along : NULL, is_of_x ? NULL : share->along);
        set_trip(e, trips,
                 smaller(e, plus(e, start, share->trip), minus(e, trips->count, i32(e, 1))));
        move_element(e, share->fetched, place_of(e, share->tile->elements.items[0]));
    }
}

static void emit_sum(Emitter *e, Lockstep *step, const TiledLoop *loop) {
    Trips trips = trips_of(e, loop->stmt);
    ShareList shares = shares_of(e, step, loop);
    fetch(e, step, shares, &trips, i32(e, 0));
    Steps tiles = steps_open(e, i32(e, 0), trips.count, i32(e, PRODUCT_TRIPS));
    VEC_EACH (share, shares)
        move_element(e, operand_slot(e, share->tile, share->trip, share->along), share->fetched);
    block_barrier(e);
    fetch(e, step, shares, &trips, plus(e, tiles.index, tiles.step));
    Steps within = steps_open(
        e, i32(e, 0), smaller(e, minus(e, trips.count, tiles.index), tiles.step), i32(e, 1));
    for (int i = 0; i < step->count; i++) {
        enter_copy(e, step, i);
        set_trip(e, &trips, plus(e, tiles.index, within.index));
        VEC_EACH (tile, loop->tiles)
            redirect_tile(e, tile,
                          operand_slot(e, tile, within.index,
                                       tile->kind == TILE_OF_X ? along_x(e, step->tiling, i)
                                                               : along_y(e, i)));
        emit_statements(e, loop->stmt->loop.body);
    }
    steps_close(e, &within);
    block_barrier(e);
    steps_close(e, &tiles);
    set_all_trips(e, step, &trips, trips.count);
}

// ---- Other contractions ----

static void locate_thread(Emitter *e, Lockstep *step) {
    LLVMValueRef counts[MAX_RANK] = {0}, total = i32(e, 1), depth = i32(e, CUF_TILE_DEPTH);
    int y = step->tiling->y;
    for (int i = 0; i < step->kernel->loops.count; i++) {
        counts[i] = mapped_count(e, step, i);
        if (i == y)
            counts[i] =
                LLVMBuildUDiv(BUILDER, plus(e, counts[i], i32(e, CUF_TILE_DEPTH - 1)), depth, "");
        total = times(e, total, counts[i]);
    }
    LLVMValueRef position =
        plus(e, times(e, narrow_word(e, PREDEFINED_BLOCK_IDX, 0), i32(e, THREADS)), step->thread);
    continue_if(e, compare(e, LLVMIntSLT, position, total), e->frame.exit);
    split_position(e, step, position, counts);
    step->trips[y] = times(e, step->trips[y], depth);
}

// ---- Both ----

void emit_product_tiles(Emitter *e, const LoopKernel *kernel) {
    const Tiling *tiling = kernel->tiling;
    bool is_product = tiling->kind == CUF_TILES_OF_PRODUCT;
    Lockstep step = start_lockstep(e, kernel, CUF_TILE_DEPTH * (is_product ? CUF_TILE_DEPTH : 1));
    step.emit_run = emit_each_copy;
    step.emit_loop = emit_sum;
    if (is_product)
        locate_block(e, &step, i32(e, CUF_TILE_DEPTH * CUF_PRODUCT_WIDTH),
                     i32(e, CUF_TILE_DEPTH * CUF_PRODUCT_HEIGHT));
    else
        locate_thread(e, &step);
    for (int i = 0; i < step.count; i++) {
        enter_copy(e, &step, i);
        set_iteration(e, &step, is_product ? along_x(e, tiling, i) : NULL,
                      is_product ? along_y(e, i) : i32(e, i));
        hold_tiles(e, &step);
    }
    StmtList sums = tiling->body, rest = {0};
    while (!has_tiled_loop(tiling, VEC_LAST(sums)))
        sums.count--;
    for (int i = sums.count; i < tiling->body.count; i++)
        VEC_PUSH(e->arena, &rest, tiling->body.items[i]);
    emit_in_lockstep(e, &step, sums);
    if (is_product) // so that a repeat has read all that it will before another thread stores
        block_barrier(e);
    for (int i = 0; i < step.count; i++) {
        enter_copy(e, &step, i);
        finish_copy(e, &step, rest);
    }
}
