// The loops around a loop kernel's body on a GPU. Any launch shape covers every iteration once: a
// block takes a tile of the nest, and strides on to others if the grid is too small. In a simple
// nest a thread takes a group of iterations on one axis, so that more loads are in flight.
#include "codegen/llvm/kernel/loop_parts.h"

#include <assert.h>

// ---- Axes ----

// In the usual variant there is no second trip, which saves the registers of all that LLVM would
// hoist.
static void grid_stride_close(Emitter *e, const LoopKernel *kernel, const Stride *loop) {
    if (!kernel->accumulators)
        continue_if(e, negation(e, e->frame.is_usual), loop->done);
    stride_close(e, loop);
}

static Stride open_places(Emitter *e, const LoopKernel *kernel, LLVMValueRef first,
                          LLVMValueRef end, LLVMValueRef step) {
    Stride loop = stride_begin(e, first, end, step);
    loop.index = small_place(e, kernel, loop.index);
    continue_if(e, compare(e, LLVMIntSLT, loop.index, end), loop.done);
    return loop;
}

static bool takes_rest(const LoopKernel *kernel, int axis) {
    return axis + 1 == kernel->schedules[ON_GPU].axes;
}

static LLVMValueRef count_on(Emitter *e, const LoopKernel *kernel, int axis) {
    return small_place(e, kernel,
                       takes_rest(kernel, axis) ? count_from(e, kernel, axis)
                                                : read_symbol(e, kernel->loops.items[axis].count));
}

static void set_indices_on(Emitter *e, const LoopKernel *kernel, int axis, LLVMValueRef trip) {
    if (takes_rest(kernel, axis))
        set_indices_from(e, kernel, axis, trip);
    else
        set_index(e, &kernel->loops.items[axis], trip);
}

// ---- Groups ----

enum { WIDEST_ACCESS = 16 };

static const Schedule *gpu_schedule(const LoopKernel *kernel) {
    return &kernel->schedules[ON_GPU];
}

static int group_alignment(const LoopKernel *kernel, Type type) {
    int64_t bytes = gpu_schedule(kernel)->group * type_size(type);
    return bytes < WIDEST_ACCESS ? (int)bytes : WIDEST_ACCESS;
}

// With a plain ptrtoint, LLVM would not find that the array is only read. And the address is poison
// for an array that is absent or not allocated, which the body may never use.
static LLVMValueRef address_bits(Emitter *e, LLVMValueRef address) {
    address = in_space(e, address, SPACE_GLOBAL);
    if (e->device->target == TARGET_CPU)
        return LLVMBuildPtrToInt(BUILDER, address, int_type(e, 64), "");
    LLVMValueRef bits = ir_call_named(&e->ir, "cuf.address_bits", int_type(e, 64), &address, 1);
    ir_mark_pure(LLVMGetCalledValue(bits));
    ir_add_attribute(LLVMGetCalledValue(bits), 1, "captures");
    return bits;
}

// Gives the places of the vectors in the iteration, and whether a group that starts there is
// aligned.
static LLVMValueRef locate_vectors(Emitter *e, const LoopKernel *kernel, LLVMValueRef trip,
                                   Place *places) {
    set_index(e, &kernel->loops.items[0], trip);
    LLVMValueRef aligned = bit(e, gpu_schedule(kernel)->vectors.count > 0);
    e->frame.speculates = true;
    for (int i = 0; i < gpu_schedule(kernel)->vectors.count; i++) {
        const Expr *vector = gpu_schedule(kernel)->vectors.items[i];
        places[i] = place_of(e, vector);
        LLVMValueRef low_bits = both(e, address_bits(e, places[i].address),
                                     i64(e, group_alignment(kernel, vector->type) - 1));
        LLVMValueRef stride = place_of(e, vector->subscript.base).dimensions[0].stride;
        aligned = both(e, aligned,
                       both(e, compare(e, LLVMIntEQ, low_bits, i64(e, 0)),
                            compare(e, LLVMIntEQ, stride, i64(e, type_size(vector->type)))));
    }
    e->frame.speculates = false;
    return aligned;
}

// A thread's iterations on one axis: `count` of them, `step` apart from `first`. On all but the
// launch's axis of groups, there is one and the step is 0.
typedef struct Run {
    LLVMValueRef has_group, first, step, count;
} Run;

// The iterations of one thread. If they are packed, `starts` has the places of the vectors
// `skipped` iterations before the first.
typedef struct IterationGroup {
    Run runs[LOOP_AXES];
    const Place *starts;
    LLVMValueRef is_packed, skipped;
    Place *registers; // for each iteration, one for each of Schedule.held
} IterationGroup;

// LLVM joins the accesses to a vector into one of 16 bytes.
static void enter_iteration(Emitter *e, const LoopKernel *kernel, const IterationGroup *group,
                            int k) {
    ExprList vectors = gpu_schedule(kernel)->vectors;
    e->frame.vectors = (Map){0};
    for (int i = 0; group->starts && i < vectors.count; i++) {
        Place *place = ARENA_NEW(e->arena, Place);
        *place = group->starts[i];
        int64_t size = type_size(place->type);
        place->address =
            advance(e, advance(e, place->address, times(e, group->skipped, i64(e, size))),
                    i64(e, k * size));
        place->alignment = (k * size) % WIDEST_ACCESS ? 0 : group_alignment(kernel, place->type);
        map_put(e->arena, &e->frame.vectors, vectors.items[i], place);
    }
    for (int axis = 0; axis < gpu_schedule(kernel)->axes; axis++) {
        const Run *run = &group->runs[axis];
        if (can_have_groups(kernel, axis))
            set_index(e, &kernel->loops.items[axis],
                      plus(e, run->first, times(e, run->step, i64(e, k))));
    }
}

// Accesses that are written alike share the register of the first.
static Place *register_of(const LoopKernel *kernel, const IterationGroup *group, int k,
                          const Expr *element) {
    ExprList held = gpu_schedule(kernel)->held;
    int i = 0;
    while (!expr_same(held.items[i], element))
        i++;
    return &group->registers[(k * held.count) + i];
}

static void move_held(Emitter *e, const LoopKernel *kernel, const IterationGroup *group,
                      bool stores) {
    const Schedule *schedule = gpu_schedule(kernel);
    ExprList moved = stores ? schedule->late_stores : schedule->early_loads;
    VEC_EACH (element, moved)
        for (int k = 0; k < schedule->group; k++) {
            enter_iteration(e, kernel, group, k);
            Place memory = place_of(e, *element), *own = register_of(kernel, group, k, *element);
            place_store(e, stores ? &memory : own, place_load(e, stores ? own : &memory));
        }
}

static void emit_group(Emitter *e, const LoopKernel *kernel, IterationGroup group) {
    const Schedule *schedule = gpu_schedule(kernel);
    group.registers = ARENA_ARRAY(e->arena, Place, schedule->group * schedule->held.count);
    for (int k = 0; k < schedule->group; k++)
        VEC_EACH (element, schedule->held)
            if (!register_of(kernel, &group, k, *element)->address)
                *register_of(kernel, &group, k, *element) =
                    place_temporary(e, (*element)->type, NULL, 0, NULL, 0);
    move_held(e, kernel, &group, false);
    for (int k = 0; k < schedule->group; k++) {
        enter_iteration(e, kernel, &group, k);
        VEC_EACH (element, schedule->held)
            map_put(e->arena, &e->frame.vectors, *element,
                    register_of(kernel, &group, k, *element));
        emit_iteration(e, kernel);
    }
    move_held(e, kernel, &group, true);
    e->frame.vectors = (Map){0};
}

static void emit_one_by_one(Emitter *e, const LoopKernel *kernel, const IterationGroup *group) {
    LLVMValueRef first = NULL, end = NULL, step = NULL;
    int axes = gpu_schedule(kernel)->axes;
    for (int axis = 0; axis < axes; axis++) {
        Run run = group->runs[axis];
        if (!can_have_groups(kernel, axis))
            continue;
        run.step = larger(e, run.step, i64(e, 1));
        LLVMValueRef own_end =
            smaller(e, count_on(e, kernel, axis),
                    small_place(e, kernel, plus(e, run.first, times(e, run.step, run.count))));
        end = first ? choose(e, run.has_group, own_end, end) : own_end;
        step = first ? choose(e, run.has_group, run.step, step) : run.step;
        first = first ? choose(e, run.has_group, run.first, first) : run.first;
    }
    Stride rest = open_places(e, kernel, first, end, step);
    for (int axis = 0; axis < axes; axis++)
        if (can_have_groups(kernel, axis))
            set_index(
                e, &kernel->loops.items[axis],
                gpu_schedule(kernel)->group_axis == ANY_AXIS
                    ? choose(e, group->runs[axis].has_group, rest.index, group->runs[axis].first)
                    : rest.index);
    emit_iteration(e, kernel);
    LLVMBasicBlockRef latch = LLVMGetInsertBlock(BUILDER);
    stride_close(e, &rest);
    LLVMSetMetadata(LLVMGetBasicBlockTerminator(latch), ir_metadata_kind(e->ir.llvm, "llvm.loop"),
                    ir_loop_with_hint(e->ir.llvm, "llvm.loop.unroll.disable"));
}

// The general variant has only the copy of the body that takes a group's iterations one by one.
static void emit_iterations(Emitter *e, const LoopKernel *kernel, IterationGroup group) {
    const Schedule *schedule = gpu_schedule(kernel);
    LLVMValueRef is_whole = bit(e, false), fits = bit(e, true);
    IterationGroup packed = group, spread = group;
    for (int axis = 0; axis < schedule->axes; axis++) {
        Run run = group.runs[axis];
        if (!can_have_groups(kernel, axis))
            continue;
        LLVMValueRef last = plus(e, run.first, times(e, run.step, i64(e, schedule->group - 1)));
        fits =
            both(e, fits,
                 compare(e, LLVMIntSLT, small_place(e, kernel, last), count_on(e, kernel, axis)));
        is_whole = either(e, is_whole, run.has_group);
        packed.runs[axis].step = i64(e, !axis);
        if (schedule->group_axis != ANY_AXIS)
            spread.runs[axis].step = axis ? i64(e, 1) : launch_word(e, PREDEFINED_BLOCK_DIM, 0);
    }
    LLVMBasicBlockRef partial = new_block(e, "partial"), done = new_block(e, "grouped");
    continue_if(e, e->frame.is_usual, partial);
    continue_if(e, both(e, is_whole, fits), partial);
    if (schedule->vectors.count) {
        LLVMBasicBlockRef unpacked = open_if(e, group.is_packed);
        emit_group(e, kernel, packed);
        LLVMBuildBr(BUILDER, done);
        start_block(e, unpacked);
    }
    spread.starts = NULL;
    emit_group(e, kernel, spread);
    LLVMBuildBr(BUILDER, done);
    start_block(e, partial);
    emit_one_by_one(e, kernel, &group);
    fall_into(e, done);
}

// ---- Tiles of the grid ----

// The iterations that a block takes at a time, on one axis.
typedef struct TileSide {
    LLVMValueRef width, index, count; // the second and third are of tiles
} TileSide;

static TileSide start_side(Emitter *e, const LoopKernel *kernel, int axis, Run *run) {
    run->has_group = can_have_groups(kernel, axis)
                         ? compare(e, LLVMIntEQ, read_symbol(e, kernel->group_axis), i32(e, axis))
                         : bit(e, false);
    run->count = choose(e, run->has_group, i64(e, gpu_schedule(kernel)->group), i64(e, 1));
    return (TileSide){times(e, launch_word(e, PREDEFINED_BLOCK_DIM, axis), run->count),
                      launch_word(e, PREDEFINED_BLOCK_IDX, axis),
                      launch_word(e, PREDEFINED_GRID_DIM, axis)};
}

// A grid has under 2^16 blocks in y or z. So the outermost axis also has those of an axis that the
// nest does not need: z, or else x if one tile covers that.
static void unfold_grid(Emitter *e, const LoopKernel *kernel, TileSide *sides) {
    int axes = gpu_schedule(kernel)->axes;
    TileSide *last = &sides[axes - 1];
    if (axes == 2) {
        last->index =
            plus(e, last->index, times(e, last->count, launch_word(e, PREDEFINED_BLOCK_IDX, 2)));
        last->count = times(e, last->count, launch_word(e, PREDEFINED_GRID_DIM, 2));
        return;
    }
    LLVMValueRef is_spare = compare(e, LLVMIntSGE, sides->width, count_on(e, kernel, 0));
    last->index =
        choose(e, is_spare, plus(e, last->index, times(e, last->count, sides->index)), last->index);
    last->count = choose(e, is_spare, times(e, last->count, sides->count), last->count);
    sides->index = choose(e, is_spare, i64(e, 0), sides->index);
    sides->count = choose(e, is_spare, i64(e, 1), sides->count);
}

// A backward sweep turns the outermost axis round.
static void choose_direction(Emitter *e, const LoopKernel *kernel, TileSide *side) {
    side->index = choose(e, compare(e, LLVMIntNE, read_symbol(e, kernel->is_backward), i64(e, 0)),
                         minus(e, minus(e, side->count, i64(e, 1)), side->index), side->index);
}

// A reduction's few blocks take the nest's tiles in turn, so that all have equal work.
static Stride open_walk(Emitter *e, const LoopKernel *kernel, TileSide *sides) {
    int axes = gpu_schedule(kernel)->axes;
    LLVMValueRef total = i64(e, 1);
    for (int axis = 0; axis < axes; axis++) {
        LLVMValueRef rounded =
            plus(e, count_on(e, kernel, axis), minus(e, sides[axis].width, i64(e, 1)));
        sides[axis].count =
            LLVMBuildUDiv(BUILDER, small_place(e, kernel, rounded), sides[axis].width, "");
        total = small_place(e, kernel, times(e, total, sides[axis].count));
    }
    Rank block = rank_of(e, PREDEFINED_BLOCK_IDX, PREDEFINED_GRID_DIM);
    Stride walk = open_places(e, kernel, block.index, total, block.count);
    LLVMValueRef rest = walk.index;
    for (int axis = 0; axis + 1 < axes; axis++) {
        sides[axis].index = LLVMBuildURem(BUILDER, rest, sides[axis].count, "");
        rest = LLVMBuildUDiv(BUILDER, rest, sides[axis].count, "");
    }
    sides[axes - 1].index = rest;
    return walk;
}

// A thread's planes are consecutive, and so is a group whose vectors are aligned. Any other is a
// block's extent apart, so that a warp's accesses still join. The general variant packs only a
// reduction, whose order must not depend on the variant.
static Stride open_axis(Emitter *e, const LoopKernel *kernel, int axis, TileSide side,
                        IterationGroup *group) {
    const Schedule *schedule = gpu_schedule(kernel);
    Run *run = &group->runs[axis];
    LLVMValueRef thread = launch_word(e, PREDEFINED_THREAD_IDX, axis),
                 is_consecutive = bit(e, schedule->group_axis > 0);
    bool may_pack = !axis && schedule->vectors.count;
    LLVMValueRef skipped = choose(e, is_consecutive, times(e, thread, run->count), thread);
    LLVMValueRef start = times(e, side.index, side.width);
    Stride tiles = open_places(e, kernel, may_pack ? start : plus(e, start, skipped),
                               count_on(e, kernel, axis), times(e, side.count, side.width));
    run->first = tiles.index;
    if (may_pack) {
        Place *starts = ARENA_ARRAY(e->arena, Place, schedule->vectors.count);
        is_consecutive = both(e, locate_vectors(e, kernel, run->first, starts), run->has_group);
        if (!kernel->accumulators)
            is_consecutive = both(e, is_consecutive, e->frame.is_usual);
        group->is_packed = is_consecutive;
        group->starts = starts;
        group->skipped = choose(e, is_consecutive, times(e, thread, run->count), thread);
        run->first = small_place(e, kernel, plus(e, run->first, group->skipped));
    }
    LLVMValueRef apart = launch_word(e, PREDEFINED_BLOCK_DIM, axis);
    run->step = choose(e, run->has_group, choose(e, is_consecutive, i64(e, 1), apart), i64(e, 0));
    set_indices_on(e, kernel, axis, run->first);
    return tiles;
}

void iterate_on_gpu(Emitter *e, const LoopKernel *kernel) {
    const Schedule *schedule = gpu_schedule(kernel);
    int axes = schedule->axes;
    assert(axes > 0 && axes <= LOOP_AXES);
    TileSide sides[LOOP_AXES] = {0};
    Stride tiles[LOOP_AXES] = {0};
    IterationGroup group = {0};
    for (int axis = 0; axis < axes; axis++)
        sides[axis] = start_side(e, kernel, axis, &group.runs[axis]);
    if (folds_grid(kernel))
        unfold_grid(e, kernel, sides);
    if (kernel->is_backward)
        choose_direction(e, kernel, &sides[axes - 1]);
    Stride walk = walks_tiles(kernel) ? open_walk(e, kernel, sides) : (Stride){0};
    for (int axis = axes - 1; axis >= 0; axis--)
        tiles[axis] = open_axis(e, kernel, axis, sides[axis], &group);
    if (schedule->group > 1) {
        LLVMBasicBlockRef after =
            open_if(e, compare(e, LLVMIntSLT, group.runs[0].first, count_on(e, kernel, 0)));
        emit_iterations(e, kernel, group);
        fall_into(e, after);
    } else {
        emit_iteration(e, kernel);
    }
    for (int axis = 0; axis < axes; axis++)
        if (walks_tiles(kernel))
            fall_into(e, tiles[axis].done);
        else
            grid_stride_close(e, kernel, &tiles[axis]);
    if (walks_tiles(kernel))
        stride_close(e, &walk);
}
