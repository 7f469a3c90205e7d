#include "rt/launch/loops/shapes.h"

#include "rt/core/least.h"
#include "rt/launch/knobs.h"
#include "rt/launch/loops/scratch.h"
#include "rt/launch/schedules.h"

enum { LEAST_CPU_BLOCKS = 64 };

// One block reduces so many simple iterations sooner than several could combine their results.
enum { MOST_FOR_ONE_BLOCK = 2048 };

static int64_t power_of_two_for(int64_t count, int64_t most) {
    int64_t power = 1;
    while (power < count && 2 * power <= most)
        power *= 2;
    return power;
}

// Any shape covers the nest, so a block that no GPU has is left to us, as if it were `*`.
static void release_oversized_block(int64_t *block, int axes) {
    int64_t threads = 1;
    for (int axis = 0; axis < axes; axis++)
        threads *= block[axis] > 0 ? least(block[axis], MAX_BLOCK_THREADS + 1) : 1;
    if (threads > MAX_BLOCK_THREADS || (axes == AXES && block[2] > MAX_BLOCK_Z))
        for (int axis = 0; axis < axes; axis++)
            block[axis] = CUF_LOOP_ANY;
}

// Whether at least `eighths` of the threads have work, if each block has `threads` on this axis.
static bool is_filled(int64_t count, int64_t threads, int eighths) {
    return count >= 8 * threads || 8 * count >= eighths * (((count - 1) / threads) + 1) * threads;
}

// A short loop gets exactly a thread for each iteration. A warp then runs on into the next row, so
// the loops are collapsed with no division.
static int64_t extent_for(int64_t count, int64_t wanted, int64_t room) {
    if (count <= room / 2 && !is_filled(count, wanted, 7))
        return count;
    return power_of_two_for(count, wanted);
}

typedef struct BlockPlan {
    int64_t threads, width;
} BlockPlan;

// With groups on an outer axis a block is wider, so that it touches fewer rows at once.
static BlockPlan plan_block(const Loop *loop, const int64_t *counts) {
    const CufSchedule *schedule = loop->schedule;
    if (loop->group_axis == NO_AXIS)
        return (BlockPlan){schedule->block_threads, schedule->block_width};
    if (!loop->group_axis || counts[0] < WARP_SIZE)
        return (BlockPlan){schedule->grouped_block_threads, schedule->block_width};
    int64_t wide = INT64_C(2) * schedule->block_width;
    return (BlockPlan){schedule->block_threads,
                       is_filled(counts[0], wide, 7) ? wide : schedule->block_width};
}

static BlockPlan tuned_plan(BlockPlan usual, CufKernel *kernel, int64_t iterations) {
    const BlockPlan plans[] = {usual, {128, 32}, {256, 32}, {128, 64}, {256, 128}};
    return plans[cufrt_knob(kernel, KNOB_BLOCK, sizeof plans / sizeof *plans, iterations)];
}

static void choose_block(Loop *loop, const int64_t *counts, BlockPlan plan) {
    const CufSchedule *schedule = loop->schedule;
    int64_t *block = loop->block;
    int axes = schedule->axes;
    release_oversized_block(block, axes);
    bool is_nest =
        axes > 1 && counts[1] * counts[2] >= schedule->block_threads / schedule->block_width;
    bool is_deep = axes > 2 && counts[1] > 1 && counts[2] > 1 && loop->group_axis != 2;
    int64_t room = cufrt_forced("threads", plan.threads), width = cufrt_forced("width", plan.width);
    for (int axis = 0; axis < AXES; axis++) {
        block[axis] = axis < axes ? block[axis] : 1;
        room /= block[axis] > 0 ? block[axis] : 1;
    }
    room = room ?: 1;
    for (int axis = 0; axis < axes; axis++) {
        if (block[axis] != CUF_LOOP_ANY)
            continue;
        if (!axis)
            block[0] = is_nest ? extent_for(counts[0], least(room, width), room)
                               : power_of_two_for(counts[0], room);
        else if (axis == 1 && is_deep && block[2] == CUF_LOOP_ANY && block[0] >= WARP_SIZE)
            block[1] = least(counts[1], (room / 2) ?: 1);
        else
            block[axis] = least(counts[axis], axis == 1 ? room : least(room, MAX_BLOCK_Z));
        room /= block[axis];
    }
}

// The threads at the end of an axis may have part of a group, which they take an iteration at a
// time. So the groups go on the first axis where such threads are few.
static int choose_group_axis(const CufSchedule *schedule, const int64_t *counts, bool is_forced) {
    enum { MANY = 32 };
    unsigned axes = schedule->group_axes ?: 1; // ABI 1's kernels can tell from the grid
    int wanted = (int)cufrt_forced("axis", NO_AXIS), longest = NO_AXIS;
    if (wanted >= 0 && wanted < AXES && (axes & (1U << (unsigned)wanted)))
        return wanted;
    int64_t most_groups = is_forced ? -1 : 0;
    for (int axis = 0; axis < AXES; axis++) {
        if (!(axes & (1U << (unsigned)axis)))
            continue;
        int64_t tile = (int64_t)schedule->group * (axis ? 1 : WARP_SIZE),
                groups = counts[axis] / tile;
        if (groups >= MANY || (!axis && counts[axis] % tile == 0))
            return axis;
        if (groups > most_groups) {
            most_groups = groups;
            longest = axis;
        }
    }
    return longest;
}

static int64_t tiles_on(const Loop *loop, const int64_t *counts, int axis) {
    return ((counts[axis] - 1) / (loop->block[axis] > 0 ? loop->block[axis] : 1)) + 1;
}

// A nest's registers may let only a part of its blocks run at once. With more blocks, less of the
// GPU is idle while the last ones run.
static int waves_for(const Loop *loop, const int64_t *counts) {
    enum { LEAST_TILES_EACH = 8, MOST_WAVES = 4, MOST_ACCUMULATORS = 16 };
    int64_t tiles =
        tiles_on(loop, counts, 0) * tiles_on(loop, counts, 1) * tiles_on(loop, counts, 2);
    if (loop->schedule->accumulators > MOST_ACCUMULATORS)
        return 1;
    return (int)least(tiles / MOST_REDUCING_BLOCKS / LEAST_TILES_EACH, MOST_WAVES) ?: 1;
}

// Returns false if there is no need, or no spare axis.
static bool fold_grid(Loop *loop, const int64_t *counts) {
    int last = loop->schedule->axes == AXES ? 2 : 1, spare = last == 1 ? 2 : 0;
    int64_t most = cufrt_forced("fold", MAX_GRID_YZ), *grid = loop->grid;
    if (!(loop->schedule->flags & CUF_LOOP_FOLDS_GRID) || grid[spare] != 1)
        return false;
    int64_t needed = tiles_on(loop, counts, last), folds = ((needed - 1) / most) + 1;
    if (folds == 1 || folds > MAX_GRID_YZ || grid[last] != least(needed, MAX_GRID_YZ) ||
        tiles_on(loop, counts, spare) != 1)
        return false;
    grid[spare] = folds;
    grid[last] = ((needed - 1) / folds) + 1;
    return true;
}

static void choose_grid(Loop *loop, const int64_t *counts) {
    int64_t room = loop->schedule->accumulators ? MOST_REDUCING_BLOCKS : INT64_MAX;
    bool walks = loop->schedule->flags & CUF_LOOP_WALKS_TILES;
    int64_t *grid = loop->grid;
    if (walks)
        room *= waves_for(loop, counts);
    for (int axis = 0; axis < AXES; axis++) {
        int64_t needed = least(tiles_on(loop, counts, axis), axis ? MAX_GRID_YZ : INT32_MAX);
        grid[axis] = least(grid[axis] == CUF_LOOP_ANY ? needed : least(grid[axis], needed), room);
        room /= grid[axis] > 0 && !walks ? grid[axis] : 1;
    }
    if (walks && grid[0] > 0 && grid[1] > 0 && grid[2] > 0) {
        grid[0] = least(grid[0] * grid[1] * grid[2], room);
        grid[1] = grid[2] = 1;
    }
}

static int choose_variant(const Loop *loop, const int64_t *counts, bool is_folded) {
    enum { MOST_SMALL = 1 << 30 };
    const CufSchedule *schedule = loop->schedule;
    int64_t tiles = 1;
    bool is_usual = true;
    for (int axis = 0; axis < AXES; axis++) {
        tiles *= tiles_on(loop, counts, axis);
        is_usual &= schedule->accumulators || loop->grid[axis] >= tiles_on(loop, counts, axis) ||
                    (is_folded && axis + 1 == schedule->axes);
        is_usual &= schedule->depth == 1 ||
                    counts[axis] <= MOST_SMALL / (axis == loop->group_axis ? schedule->group : 1);
    }
    is_usual &= !(schedule->flags & CUF_LOOP_WALKS_TILES) || tiles <= MOST_SMALL;
    return is_usual ? CUF_VARIANT_USUAL : CUF_VARIANT_GENERAL;
}

// The CPU's blocks take equal runs of iterations, so their count must divide the trips of the loops
// that are outside all the serial ones.
static void keep_serial_loops_whole(Loop *loop) {
    int64_t trips = 1;
    for (int i = loop->schedule->depth - 1; !(loop->schedule->serial_axes >> (unsigned)i); i--)
        trips *= loop->limits[i].last;
    while (loop->grid[0] > 1 && trips % loop->grid[0])
        loop->grid[0]--;
}

// A shape that a GPU would refuse is left for the launch to refuse.
static void reshape_for_cpu(Loop *loop, int64_t iterations) {
    int64_t threads = 1;
    int64_t blocks = 1;
    for (int axis = 0; axis < AXES; axis++) {
        if (loop->grid[axis] < 1 || loop->block[axis] < 1)
            return;
        threads *= loop->block[axis];
        blocks *= least(loop->grid[axis], MOST_REDUCING_BLOCKS);
    }
    int64_t wanted = least(iterations / loop->schedule->cpu_group, MOST_REDUCING_BLOCKS);
    wanted = wanted > LEAST_CPU_BLOCKS ? wanted : LEAST_CPU_BLOCKS;
    for (int axis = 0; axis < AXES; axis++)
        loop->grid[axis] = loop->block[axis] = 1;
    loop->grid[0] = least(least(wanted, iterations), blocks * threads);
    if (loop->keeps_order)
        keep_serial_loops_whole(loop);
}

// Blocks that walk the tiles would share those of one row, so there is only one.
static void give_serial_loops_one_thread(Loop *loop) {
    const CufSchedule *schedule = loop->schedule;
    for (int axis = 0; axis < AXES; axis++) {
        if (schedule->serial_axes & (1U << (unsigned)axis))
            loop->grid[axis] = loop->block[axis] = 1;
        if (schedule->flags & CUF_LOOP_WALKS_TILES)
            loop->grid[axis] = 1;
    }
}

bool cufrt_choose_loop_shape(Loop *loop, CufKernel *kernel) {
    const CufSchedule *schedule = loop->schedule;
    int64_t counts[AXES] = {1, 1, 1};
    loop->group_axis = NO_AXIS;
    loop->variant = CUF_VARIANT_USUAL;
    int last_axis = schedule->axes ? schedule->axes - 1 : 0;
    for (int i = 0; i < schedule->depth; i++)
        counts[i < last_axis ? i : last_axis] *= loop->limits[i].last;
    int64_t iterations = counts[0] * counts[1] * counts[2];
    if (!iterations && !(schedule->flags & CUF_LOOP_SETS_TOTALS))
        return false;
    if (!iterations)
        iterations = counts[0] = counts[1] = counts[2] = 1;
    if (schedule->accumulators && schedule->group > 1 && schedule->depth == 1 &&
        iterations <= MOST_FOR_ONE_BLOCK && loop->grid[0] == CUF_LOOP_ANY &&
        loop->block[0] == CUF_LOOP_ANY)
        loop->grid[0] = 1;
    bool is_forced = cufrt_forced("large", false);
    if (loop->keeps_order)
        give_serial_loops_one_thread(loop);
    loop->is_large = !loop->keeps_order && schedule->least_grouped &&
                     (is_forced || iterations >= schedule->least_grouped);
    if (loop->is_large)
        loop->group_axis = choose_group_axis(schedule, counts, is_forced);
    if (loop->group_axis != NO_AXIS)
        counts[loop->group_axis] = ((counts[loop->group_axis] - 1) / schedule->group) + 1;
    BlockPlan plan = plan_block(loop, counts);
    if (loop->is_large && !schedule->accumulators && schedule->axes > 1 &&
        loop->block[0] == CUF_LOOP_ANY)
        plan = tuned_plan(plan, kernel, iterations);
    choose_block(loop, counts, plan);
    choose_grid(loop, counts);
    if (cufrt_has_gpu_schedule(kernel))
        loop->variant = choose_variant(loop, counts, fold_grid(loop, counts));
    else
        reshape_for_cpu(loop, iterations);
    // Its threads would take several iterations anyway.
    if (loop->group_axis == NO_AXIS && (schedule->group_axes & 1U) && schedule->accumulators &&
        schedule->depth == 1 && loop->grid[0] * loop->block[0] < counts[0])
        loop->group_axis = 0;
    return true;
}
