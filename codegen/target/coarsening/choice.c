// Chooses the axis and the factor. A GPU reaches its memory's speed if each thread has 16 bytes in
// flight, and each block moves about 3 KB. A kernel that has both gains only by the loads that its
// lanes share, and loses by their registers.
#include "codegen/target/coarsening/lanes.h"

#include <stdlib.h>

enum {
    USUAL_FACTOR = 4,
    ENOUGH_THREAD_BYTES = 16,
    ENOUGH_BLOCK_BYTES = 2700,
    MOST_THREAD_BYTES = 32,
    MOST_LANE_BYTES = 100, // once loads are shared
    MOST_LANE_INSTRUCTIONS = 250,
    FURTHEST_IN_STREAM = 16, // on each axis
};

// Of a load or a store in the device's main memory; otherwise 0.
static int bytes_moved(const Kernel *kernel, LLVMValueRef at) {
    bool is_store = LLVMIsAStoreInst(at);
    if ((!is_store && !LLVMIsALoadInst(at)) || kernel->words->word_of(at) >= 0 ||
        LLVMGetPointerAddressSpace(LLVMTypeOf(LLVMGetOperand(at, is_store))) > SPACE_GLOBAL)
        return 0;
    return (int)LLVMABISizeOfType(LLVMGetModuleDataLayout(kernel->ir->module),
                                  LLVMTypeOf(is_store ? LLVMGetOperand(at, 0) : at));
}

// ---- What the lanes would do ----

typedef struct Cost {
    int instructions;      // of each lane's own
    int loads, load_bytes; // by all the lanes
    int bytes_in_forks, stored_bytes;
} Cost;

typedef VEC(Neighbour) Elements;

static bool add_if_new(Arena *arena, Elements *elements, Neighbour element) {
    VEC_EACH (known, *elements)
        if (known->first == element.first && known->offset == element.offset)
            return false;
    VEC_PUSH(arena, elements, element);
    return true;
}

static Cost cost_of(const Lanes *lanes, int factor) {
    Cost cost = {0};
    Elements elements = {0};
    VEC_EACH (entry, lanes->varying.entries) {
        LLVMValueRef at = entry->value;
        int bytes = bytes_moved(lanes->kernel, at);
        cost.instructions++;
        cost.stored_bytes += LLVMIsAStoreInst(at) ? factor * bytes : 0;
        for (int lane = 0; bytes && LLVMIsALoadInst(at) && lane < factor; lane++) {
            if (!add_if_new(lanes->kernel->arena, &elements, lanes_element(lanes, at, lane)))
                continue;
            const FlowBlock *node = flow_block_of(&lanes->kernel->flow, at);
            cost.loads++;
            cost.load_bytes += bytes;
            cost.bytes_in_forks += lanes_are_apart(lanes, node) ? bytes : 0;
        }
    }
    return cost;
}

// Whether another thread nearby loads with `first` what this one loads with `load`.
static bool is_in_stream(Kernel *kernel, LLVMValueRef load, LLVMValueRef first) {
    Polynomials *all = &kernel->polynomials;
    Polynomial address = polynomial_of(all, LLVMGetOperand(first, 0)), step;
    Polynomial gap = polynomial_plus(all, polynomial_of(all, LLVMGetOperand(load, 0)), address, -1);
    for (int axis = AXES - 1; axis >= 0; axis--) {
        polynomial_slope(all, address, WORD_THREAD + axis, &step);
        if (!step.count || axis == 0)
            polynomial_slope(all, address, WORD_BLOCK + axis, &step);
        if (llabs(polynomial_reduce(all, &gap, step)) > FURTHEST_IN_STREAM)
            return false;
    }
    polynomial_slope(all, address, WORD_THREAD, &step);
    return llabs(polynomial_reduce(all, &gap, step)) <= FURTHEST_IN_STREAM && !gap.count;
}

// What a thread brings from main memory, rather than from a cache: a stencil counts once.
static int streamed_bytes(const Lanes *lanes) {
    VEC(LLVMValueRef) firsts = {0};
    int bytes = 0;
    VEC_EACH (entry, lanes->varying.entries) {
        bool is_new = LLVMIsALoadInst(entry->value);
        for (int i = 0; is_new && i < firsts.count; i++)
            is_new = !is_in_stream(lanes->kernel, entry->value, firsts.items[i]);
        if (!is_new)
            continue;
        VEC_PUSH(lanes->kernel->arena, &firsts, entry->value);
        bytes += bytes_moved(lanes->kernel, entry->value);
    }
    return bytes;
}

// The share of their loads that the lanes save, in percent.
static int saving_of(const Lanes *lanes) {
    int apart = USUAL_FACTOR * cost_of(lanes, 1).load_bytes;
    return apart ? 100 - (100 * cost_of(lanes, USUAL_FACTOR).load_bytes / apart) : 0;
}

// ---- The choice ----

enum { ANY_EXTENT = -1 }; // the launch can be asked for any extent of its blocks

// On x, the same thread of consecutive blocks keeps each access of a warp contiguous, and is as
// quick as vectors would be.
static bool plan_axis(Kernel *kernel, int axis, int block_extent, Lanes *lanes) {
    *lanes = (Lanes){kernel, axis, .are_consecutive = true};
    if (axis && kernel->reads[WORD_THREAD + axis] && lanes_plan(lanes) && saving_of(lanes) &&
        (block_extent == ANY_EXTENT || !lanes->block_extent || lanes->block_extent == block_extent))
        return true;
    *lanes = (Lanes){kernel, axis, .are_consecutive = false};
    return kernel->reads[WORD_BLOCK + axis] && lanes_plan(lanes);
}

// The last that the kernel uses, unless another shares clearly more.
static bool choose_axis(Kernel *kernel, Lanes *best) {
    enum { MARGIN = 10 };
    bool is_found = false;
    for (int axis = AXES - 1; axis >= 0; axis--) {
        Lanes lanes;
        if (!plan_axis(kernel, axis, ANY_EXTENT, &lanes))
            continue;
        if (!is_found || saving_of(&lanes) > saving_of(best) + MARGIN)
            *best = lanes;
        is_found = true;
    }
    return is_found;
}

// Such stores fill a line of the cache a piece at a time, and more of them in flight crowd it.
static bool scatters_stores(const Lanes *lanes) {
    enum { SECTOR_BYTES = 32 };
    Polynomials *all = &lanes->kernel->polynomials;
    VEC_EACH (entry, lanes->varying.entries) {
        Polynomial step;
        if (LLVMIsAStoreInst(entry->value) &&
            polynomial_slope(all, polynomial_of(all, LLVMGetOperand(entry->value, 1)), WORD_THREAD,
                             &step) &&
            step.count &&
            (!polynomial_is_constant(step) || llabs(step.items[0].coefficient) > SECTOR_BYTES))
            return true;
    }
    return false;
}

// 0 if any block gains, and not only one too small to start quickly. Rows seldom begin where a line
// of the cache does, and the more of them are being stored at once, the more lines go to memory in
// parts.
static int largest_block(int axis, int streamed, int stored, bool shares) {
    enum { WORD_BYTES = 8, LARGEST_BLOCK = 128 };
    if (stored <= WORD_BYTES &&
        (shares || (streamed < ENOUGH_THREAD_BYTES && (!axis || stored < WORD_BYTES))))
        return 0;
    int threads = ENOUGH_BLOCK_BYTES / (streamed + (stored > WORD_BYTES ? 2 * stored : stored));
    return threads < LARGEST_BLOCK ? threads ?: 1 : LARGEST_BLOCK;
}

static const char *choose_factor(const Lanes *lanes, CufCoarsening *how) {
    enum { WORTHWHILE_SAVING = 15 };
    int streamed = streamed_bytes(lanes), stored = cost_of(lanes, 1).stored_bytes;
    bool shares = saving_of(lanes) >= WORTHWHILE_SAVING;
    how->factor = shares && 2 * streamed > ENOUGH_THREAD_BYTES ? 2 : USUAL_FACTOR;
    Cost cost = cost_of(lanes, how->factor);
    if (cost.instructions > MOST_LANE_INSTRUCTIONS)
        return "it is long";
    if (streamed > MOST_THREAD_BYTES || cost.load_bytes > how->factor * MOST_LANE_BYTES)
        return "each has enough to load";
    if (2 * cost.bytes_in_forks > cost.load_bytes)
        return "of its branches";
    if (scatters_stores(lanes))
        return "its stores are scattered";
    how->largest_block = largest_block(lanes->axis, streamed, stored, shares);
    return NULL;
}

static bool uses_blocks(const Kernel *kernel) {
    return kernel->reads[WORD_BLOCK] || kernel->reads[WORD_BLOCK + 1] ||
           kernel->reads[WORD_BLOCK + 2];
}

static Coarsened run(Kernel *kernel, CufCoarsening wanted) {
    Coarsened result = {.obstacle = kernel_read(kernel), .how.factor = wanted.factor};
    if (result.obstacle)
        return result;
    Lanes lanes;
    if (wanted.factor ? !plan_axis(kernel, wanted.axis, wanted.block_extent, &lanes)
                      : !choose_axis(kernel, &lanes))
        return (Coarsened){.obstacle = uses_blocks(kernel) ? "of its branches" : ""};
    if (!wanted.factor && (result.obstacle = choose_factor(&lanes, &result.how)))
        return result;
    result.how.axis = lanes.axis;
    result.how.block_extent = lanes.block_extent;
    result.loads = result.how.factor * cost_of(&lanes, 1).loads;
    result.merged_loads = cost_of(&lanes, result.how.factor).loads;
    result.function = lanes_jam(&lanes, result.how.factor);
    return result;
}

Coarsened coarsen(const Ir *ir, LLVMValueRef function, const IndexWords *words,
                  CufCoarsening wanted) {
    Kernel kernel = {ir, &ir->context->arena, function, .words = words};
    return TIMED(ir->context, "coarsen", run(&kernel, wanted));
}
