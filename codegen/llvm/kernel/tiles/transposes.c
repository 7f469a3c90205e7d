// A transposed tile: loaded with the block's threads along y, used with them along x, and stored
// with them along y again. Shared memory has a row for each iteration of x, with a gap of one
// element, so that neither direction meets a bank twice.
#include "codegen/llvm/kernel/tiles/lockstep.h"

static LLVMValueRef height_of_tile(Emitter *e) {
    return times(e, narrow_word(e, PREDEFINED_BLOCK_DIM, 1), i32(e, CUF_TILE_DEPTH));
}

// Of the thread's own iteration.
static LLVMValueRef along_y(Emitter *e, int copy) {
    return plus(e, narrow_word(e, PREDEFINED_THREAD_IDX, 1),
                times(e, narrow_word(e, PREDEFINED_BLOCK_DIM, 1), i32(e, copy)));
}

// Enters the iteration whose elements the thread moves in this turn, and returns their slot.
static LLVMValueRef enter_moved(Emitter *e, Lockstep *step, int turn) {
    LLVMValueRef height = height_of_tile(e);
    LLVMValueRef position = plus(e, step->thread, i32(e, turn * CUF_TRANSPOSE_THREADS));
    LLVMValueRef row = LLVMBuildLShr(BUILDER, position, log2_of(e, height), "");
    enter_copy(e, step, step->count);
    set_iteration(e, step, row, both(e, position, minus(e, height, i32(e, 1))));
    return plus(e, position, row);
}

// Returns whether there was any.
static bool move_tiles(Emitter *e, Lockstep *step, bool stores) {
    bool moves = false;
    VEC_EACH (tile, step->tiling->tiles)
        moves |= tile->kind == TILE_TRANSPOSED && (stores ? tile->is_stored : tile->is_loaded);
    if (moves && stores)
        block_barrier(e);
    for (int turn = 0; moves && turn < CUF_TILE_DEPTH; turn++) {
        LLVMValueRef slot = enter_moved(e, step, turn);
        LLVMBasicBlockRef after = open_if(e, stores ? step->current->is_real : bit(e, true));
        VEC_EACH (tile, step->tiling->tiles) {
            if (tile->kind != TILE_TRANSPOSED || !(stores ? tile->is_stored : tile->is_loaded))
                continue;
            Place memory = place_of(e, tile->elements.items[0]),
                  shared = tile_slot(e, tile, 0, slot);
            move_element(e, stores ? memory : shared, stores ? shared : memory);
        }
        fall_into(e, after);
    }
    return moves;
}

static void emit_tile(Emitter *e, Lockstep *step, StmtList statements) {
    LLVMValueRef along_x = narrow_word(e, PREDEFINED_THREAD_IDX, 0);
    LLVMValueRef row = times(e, along_x, plus(e, height_of_tile(e), i32(e, 1)));
    for (int i = 0; i < step->count; i++) {
        enter_copy(e, step, i);
        set_iteration(e, step, along_x, along_y(e, i));
        hold_tiles(e, step);
        VEC_EACH (tile, step->tiling->tiles)
            if (tile->kind == TILE_TRANSPOSED)
                redirect_tile(e, tile, tile_slot(e, tile, 0, plus(e, row, along_y(e, i))));
    }
    if (move_tiles(e, step, false))
        block_barrier(e);
    for (int i = 0; i < step->count; i++) {
        enter_copy(e, step, i);
        finish_copy(e, step, statements);
    }
    move_tiles(e, step, true);
    if (step->tiling->loops.count)
        block_barrier(e);
}

void emit_transposed_tiles(Emitter *e, const LoopKernel *kernel) {
    Lockstep step = start_lockstep(e, kernel, CUF_TILE_DEPTH);
    step.emit_run = emit_tile;
    locate_block(e, &step, narrow_word(e, PREDEFINED_BLOCK_DIM, 0), height_of_tile(e));
    emit_in_lockstep(e, &step, step.tiling->body);
}
