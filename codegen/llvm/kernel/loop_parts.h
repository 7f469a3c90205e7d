// What the loops of a `!$cuf kernel do` share with its reductions and its other variables.
#pragma once

#include "codegen/llvm/build.h"
#include "codegen/nest/loop_kernel.h"
#include "rt/include/cufrt_loops.h"

static inline LLVMValueRef read_symbol(Emitter *e, const Symbol *symbol) {
    return place_load(e, &variable_of(e, symbol)->place).ref;
}

static inline void write_symbol(Emitter *e, const Symbol *symbol, LLVMValueRef value) {
    place_store(e, &variable_of(e, symbol)->place, (Value){.type = symbol->type, .ref = value});
}

// Counting from 0.
static inline LLVMValueRef launch_word(Emitter *e, Predefined which, int axis) {
    LLVMValueRef word = thread_word(e, which, axis);
    if (which == PREDEFINED_THREAD_IDX || which == PREDEFINED_BLOCK_IDX)
        word = minus(e, word, i32(e, 1));
    return LLVMBuildZExt(BUILDER, word, int_type(e, 64), "");
}

// A thread's place in its block, or a block's in the grid.
typedef struct Rank {
    LLVMValueRef index, count;
} Rank;

static inline Rank rank_of(Emitter *e, Predefined index, Predefined size) {
    Rank rank = {i64(e, 0), i64(e, 1)};
    for (int axis = 0; axis < LOOP_AXES; axis++) {
        rank.index = plus(e, rank.index, times(e, rank.count, launch_word(e, index, axis)));
        rank.count = times(e, rank.count, launch_word(e, size, axis));
    }
    return rank;
}

// Whether the code has the GPU's schedule, with its blocks of threads.
static inline bool is_for_gpu(const Emitter *e) {
    return e->device->target == TARGET_GPU || cpu_takes_gpu_schedules(&e->ir.context->options);
}

typedef struct Stride {
    LLVMValueRef variable, index, end, step;
    LLVMBasicBlockRef test, done;
} Stride;

// The caller tests the index.
static inline Stride stride_begin(Emitter *e, LLVMValueRef start, LLVMValueRef end,
                                  LLVMValueRef step) {
    Stride loop = {.variable = stack_variable(e, int_type(e, 64), start),
                   .end = end,
                   .step = step,
                   .test = new_block(e, "stride"),
                   .done = new_block(e, "strode")};
    fall_into(e, loop.test);
    loop.index = get(e, loop.variable);
    return loop;
}

static inline Stride stride_open(Emitter *e, LLVMValueRef start, LLVMValueRef end,
                                 LLVMValueRef step) {
    Stride loop = stride_begin(e, start, end, step);
    continue_if(e, compare(e, LLVMIntSLT, loop.index, end), loop.done);
    return loop;
}

static inline void stride_close(Emitter *e, const Stride *loop) {
    set(e, loop->variable, plus(e, loop->index, loop->step));
    LLVMBuildBr(BUILDER, loop->test);
    start_block(e, loop->done);
}

static inline unsigned device_scope(Emitter *e) {
    static const char device[] = "device";
    return LLVMGetSyncScopeID(e->ir.llvm, device, sizeof device - 1);
}

// What a thread knows of a LoopVariable, besides its value.
typedef struct Tracker {
    int number;
    LLVMValueRef is_assigned; // in this iteration, by one of LoopKernel.assignments
    Place first_value;
    Place latest; // its value after the last iteration that assigned it, in LATEST_WORDS words
    LLVMValueRef latest_iteration; // -1 for none
} Tracker;

struct LoopState {
    LLVMValueRef trips[MAX_RANK]; // of each loop in the current iteration, from 0
    Map trackers;                 // LoopVariable to Tracker
    LLVMValueRef findings, last_iteration;
    bool is_in_order;
};

// loop_kernels.c. Trips count from 0.
void set_index(Emitter *e, const MappedLoop *loop, LLVMValueRef trip);
void set_indices_from(Emitter *e, const LoopKernel *kernel, int first, LLVMValueRef trip);
LLVMValueRef count_from(Emitter *e, const LoopKernel *kernel, int first);
LLVMValueRef small_place(Emitter *e, const LoopKernel *kernel, LLVMValueRef number);
void emit_iteration(Emitter *e, const LoopKernel *kernel);

// loop_grids.c
void iterate_on_gpu(Emitter *e, const LoopKernel *kernel);

// tiles/lockstep.c
void emit_tiled_kernel(Emitter *e, const LoopKernel *kernel);

// loop_variables.c. Iterations are numbered in the order of the serial loops, from 0.
bool keeps_last_values(const LoopKernel *kernel);
LLVMBasicBlockRef open_if_present(Emitter *e, const Symbol *symbol); // so that it has an address
void start_loop_variables(Emitter *e, const LoopKernel *kernel);
void start_iteration(Emitter *e, const LoopKernel *kernel);
void end_iteration(Emitter *e, const LoopKernel *kernel, LLVMValueRef number); // NULL if unneeded
void end_parallel_pass(Emitter *e, const LoopKernel *kernel, LLVMValueRef iterations);
void start_ordered_pass(Emitter *e, const LoopKernel *kernel);
void end_ordered_pass(Emitter *e, const LoopKernel *kernel, LLVMValueRef iterations);
Place findings_place(Emitter *e, const LoopKernel *kernel);
LLVMValueRef review_findings(Emitter *e, const LoopKernel *kernel); // whether to run in order

// loop_lanes.c. `first` is the first block of the CPU's copy of the body, which must be the last
// code written.
void reduce_in_lanes(Emitter *e, const LoopKernel *kernel, LLVMBasicBlockRef first);

// loop_warps.c
LLVMValueRef mask_of_lanes(Emitter *e, LLVMValueRef first, LLVMValueRef count);
bool lane_is_alone(const Emitter *e);
Value lane_exchange(Emitter *e, Value value, LLVMValueRef bit, LLVMValueRef bits);
LLVMValueRef lane_ballot(Emitter *e, LLVMValueRef holds);

// loop_scans.c
LLVMValueRef scan_take_tile(Emitter *e, LLVMValueRef tiles, LLVMValueRef states);
LLVMValueRef scan_count_before(Emitter *e, LLVMValueRef tile, LLVMValueRef states, Value count);

// loop_reductions.c
void block_barrier(Emitter *e);
Place shared_slot(Emitter *e, Type type, LLVMValueRef index); // in the launch's shared memory
LLVMValueRef reduction_identity(Emitter *e, Combiner combiner, Type type);
void start_reductions(Emitter *e, const LoopKernel *kernel);
void finish_reductions(Emitter *e, const LoopKernel *kernel);
void store_reduction(Emitter *e, const LoopVariable *variable, LLVMValueRef total);
