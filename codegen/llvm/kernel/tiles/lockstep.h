// What the emitters of tiled kernels share. codegen/nest/tiles/tiling.h has the schedules, and
// cufrt_tiles.h their launches. Counts and positions here are i32 unless a name says otherwise.
#pragma once

#include "codegen/llvm/kernel/loop_parts.h"
#include "codegen/nest/tiles/tiling.h"

// One of the iterations that a thread has under way: its own parts of the Frame.
typedef struct Copy {
    Map variables, wide_indices, vectors;
    LLVMValueRef is_real; // and not a repeat of the last, from past the edge
    Place *homes;         // of each of Tiling.tiles that is held
} Copy;

// The threads of a block, which all reach each tiled loop.
typedef struct Lockstep Lockstep;
struct Lockstep {
    const LoopKernel *kernel;
    const Tiling *tiling;
    // So many iterations, and then one whose indices locate what the thread moves for the block.
    int count;
    Copy *copies, *current;
    LLVMValueRef thread;          // in the block
    LLVMValueRef trips[MAX_RANK]; // of each mapped loop: the first that the block takes

    void (*emit_run)(Emitter *e, Lockstep *step, StmtList statements);    // that have no tiled loop
    void (*emit_loop)(Emitter *e, Lockstep *step, const TiledLoop *loop); // that has tiles
    void *state;
};

// lockstep.c
Lockstep start_lockstep(Emitter *e, const LoopKernel *kernel, int count);
bool is_private_variable(const LoopKernel *kernel, const Symbol *symbol);
void enter_copy(Emitter *e, Lockstep *step, int copy);
void emit_in_lockstep(Emitter *e, Lockstep *step, StmtList statements);

LLVMValueRef mapped_count(Emitter *e, const Lockstep *step, int loop);

// Takes `position` apart into Lockstep.trips, for the loops whose `counts` are not NULL.
void split_position(Emitter *e, Lockstep *step, LLVMValueRef position, const LLVMValueRef *counts);

// Fills in Lockstep.trips for a block that takes so many iterations of loops `x` and `y`.
void locate_block(Emitter *e, Lockstep *step, LLVMValueRef width, LLVMValueRef height);

// Gives the current copy the iteration that is so far from Lockstep.trips along `x` and `y`.
void set_iteration(Emitter *e, Lockstep *step, LLVMValueRef along_x, LLVMValueRef along_y);

// A tiled loop, whose trips are numbered from 0.
typedef struct Trips {
    const LoopControl *control;
    LLVMValueRef first, step, count;
} Trips;

Trips trips_of(Emitter *e, const Stmt *loop);
void set_trip(Emitter *e, const Trips *trips, LLVMValueRef trip); // in the current copy
void set_all_trips(Emitter *e, Lockstep *step, const Trips *trips, LLVMValueRef trip);

// Counts from `start` up to `end`, which is greater.
typedef struct Steps {
    LLVMValueRef variable, index, end, step;
    LLVMBasicBlockRef body;
} Steps;

Steps steps_open(Emitter *e, LLVMValueRef start, LLVMValueRef end, LLVMValueRef step);
void steps_close(Emitter *e, const Steps *steps);

// The tile's element `index`, after `skipped` bytes.
Place tile_slot(Emitter *e, const Tile *tile, int skipped, LLVMValueRef index);
void redirect_tile(Emitter *e, const Tile *tile, Place place); // all its elements
void redirect_element(Emitter *e, const Expr *element, Place place);
Place new_register(Emitter *e, const Tile *tile);
void move_element(Emitter *e, Place target, Place source);

// Of the current copy: loads Tiling.tiles that are held; and runs its last statements and stores
// those tiles, if it is real.
void hold_tiles(Emitter *e, Lockstep *step);
void finish_copy(Emitter *e, Lockstep *step, StmtList statements);

static inline LLVMValueRef narrow_word(Emitter *e, Predefined which, int axis) {
    return LLVMBuildTrunc(BUILDER, launch_word(e, which, axis), int_type(e, 32), "");
}

static inline LLVMValueRef widened(Emitter *e, LLVMValueRef value) {
    return LLVMBuildSExt(BUILDER, value, int_type(e, 64), "");
}

// Of a power of two.
static inline LLVMValueRef log2_of(Emitter *e, LLVMValueRef power) {
    return ir_call_named(&e->ir, "llvm.cttz.i32", int_type(e, 32),
                         (LLVMValueRef[]){power, bit(e, true)}, 2);
}

// columns.c, transposes.c, products.c
void emit_column_tiles(Emitter *e, const LoopKernel *kernel);
void emit_transposed_tiles(Emitter *e, const LoopKernel *kernel);
void emit_product_tiles(Emitter *e, const LoopKernel *kernel); // and jammed ones
