// Gives a thread several iterations whose inner loops read the same elements, and runs those loops
// as one (unroll and jam). Each sum keeps its order.
//
//     do j; do i; s = 0; do k; s = s + a(i, k)*b(k, j); end do; c(i, j) = s
//
// In a *product*, as here, each operand lacks one of two loops. A thread takes 4 by 4 iterations,
// and the block brings the operands through shared memory. In any other contraction, such as a
// derivative in each spectral element, a thread takes 4 of the outermost loop that an operand
// lacks.
//
// A thread past the edge repeats the last iteration. So up to the end of its last inner loop the
// body may assign only private data, and elements that can wait in registers.
#include "codegen/nest/tiles/tiler.h"

#include <assert.h>

enum {
    MOST_PRODUCT_LOOPS = 3, // a deeper nest has short ones
    MOST_PRODUCT_COST = 12, // of the inner loops
    MOST_JAMMED_COST = 30,
    MOST_LIGHT_COST = 8,
    LIGHT_RESIDENT_BLOCKS = 6,
    MOST_OTHER_COST = 40,
    LEAST_PRODUCT_TRIPS = 8,
    LEAST_JAMMED_TRIPS = 4,
};

// What an inner loop reads anew in each trip.
typedef struct Operand {
    Usage use;
    unsigned variation;
    int loop; // in Tiling.loops
} Operand;

typedef struct Sums {
    VEC(Operand) operands;
    int cost;
    bool are_nested;
} Sums;

static void add_sum(Tiler *tiler, Stmt *loop, void *state) {
    Sums *sums = state;
    int number = tiler->tiling.loops.count;
    if (!open_tiled_loop(tiler, loop))
        return;
    visit_common_loops(tiler, loop->loop.body, add_sum, sums);
    sums->are_nested |= tiler->open_loops.count > 1;
    if (tiler->tiling.loops.count == number + 1) {
        const Extent *extent = extent_in(tiler, loop);
        UsageList uses = uses_in(tiler, (StepRange){extent->heading.end, extent->all.end});
        sums->cost += cost_of(loop->loop.body);
        VEC_EACH (use, uses) {
            unsigned variation = variation_of_place(tiler, &tiler->analysis->changes, use);
            if (!step_writes(use->step) && (variation & (WITH_INNERMOST | WITH_OTHERS)))
                VEC_PUSH(tiler->arena, &sums->operands, (Operand){*use, variation, number});
        }
    }
    tiler->open_loops.count--;
}

static bool varies_with(const Operand *operand, int loop) {
    assert(loop >= 0 && loop < MAX_RANK);
    return operand->variation & (WITH_OTHERS | (1U << (unsigned)loop));
}

// Whether some operand that varies with `loop` is the same all along `other`.
static bool has_reuse(const Sums *sums, int loop, int other) {
    VEC_EACH (operand, sums->operands)
        if (varies_with(operand, loop) && !varies_with(operand, other))
            return true;
    return false;
}

// ---- Products ----

static bool stage_operands(Tiler *tiler, const Sums *sums, UsageList uses) {
    Tiling *tiling = &tiler->tiling;
    int used = 0, last_loop = 0;
    VEC_EACH (operand, sums->operands) {
        TiledLoop *loop = &tiling->loops.items[operand->loop];
        const Extent *extent = extent_in(tiler, loop->stmt);
        const Usage *use = &operand->use;
        bool with_x = varies_with(operand, tiling->x), with_y = varies_with(operand, tiling->y);
        used = operand->loop == last_loop ? used : 0;
        last_loop = operand->loop;
        if ((!with_x && !with_y) || is_in_tiles(loop->tiles, use->step->expr))
            continue;
        if ((with_x && with_y) || !use->access || !is_certain_in(extent, use->step))
            return false;
        Tile tile =
            tile_of_equals(tiler, uses_in(tiler, extent->all), use, with_x ? TILE_OF_X : TILE_OF_Y);
        tile.runs_along_loop = runs_along(tiler, use->access, loop_number(tiler, loop->stmt));
        if (tile.is_stored || !is_undisturbed(tiler, uses, &tile, -1) ||
            !place_tile(tiler, &tile,
                        PRODUCT_TRIPS * product_tile_pitch(&tile) * tile_element_size(&tile),
                        &used))
            return false;
        VEC_PUSH(tiler->arena, &loop->tiles, tile);
    }
    return true;
}

static bool have_same_limits(const LoopControl *a, const LoopControl *b) {
    return expr_same(a->first, b->first) && expr_same(a->last, b->last);
}

// Many square elements that share a matrix are too small for a block's tile.
static bool has_elements(const Tiler *tiler, const Sums *sums) {
    const NestLoop *loops = tiler->nest->loops.items;
    const LoopControl *sum = tiler->tiling.loops.items[0].stmt->loop.controls.items;
    return tiler->nest->loops.count == MOST_PRODUCT_LOOPS && has_reuse(sums, 0, 2) &&
           have_same_limits(&loops[0].control, sum) && have_same_limits(&loops[1].control, sum) &&
           !have_same_limits(&loops[2].control, sum);
}

static bool choose_product(Tiler *tiler, const Sums *sums, UsageList uses) {
    Tiling *tiling = &tiler->tiling;
    int loops = tiler->nest->loops.count;
    if (loops > MOST_PRODUCT_LOOPS || sums->are_nested || sums->cost > MOST_PRODUCT_COST ||
        has_elements(tiler, sums))
        return false;
    for (tiling->y = 1; tiling->y < loops; tiling->y++) {
        if (has_reuse(sums, 0, tiling->y) && has_reuse(sums, tiling->y, 0) &&
            stage_operands(tiler, sums, uses))
            return true;
        tiling->shared_bytes = 0;
        VEC_EACH (loop, tiling->loops)
            loop->tiles.count = 0;
    }
    return false;
}

// ---- Other contractions ----

// It pays if the loads that are saved are a good share of all.
static bool choose_jam(Tiler *tiler, const Sums *sums) {
    enum { LEAST_SHARE = 3 }; // as one in so many
    Tiling *tiling = &tiler->tiling;
    tiling->kind = CUF_TILES_JAMMED;
    tiling->resident_blocks = sums->cost <= MOST_LIGHT_COST ? LIGHT_RESIDENT_BLOCKS : 0;
    for (tiling->y = tiler->nest->loops.count - 1; tiling->y > 0; tiling->y--) {
        int shared = 0;
        VEC_EACH (operand, sums->operands)
            shared += (operand->variation & WITH_MAPPED) && !varies_with(operand, tiling->y);
        if (shared && shared * LEAST_SHARE >= sums->operands.count)
            return sums->cost <= MOST_JAMMED_COST;
    }
    return false;
}

// ---- Both ----

static void hold_early_stores(Tiler *tiler, UsageList uses) {
    Tiling *tiling = &tiler->tiling;
    int end = 0;
    VEC_EACH (stmt, tiling->body)
        end = has_tiled_loop(tiling, *stmt) ? extent_in(tiler, *stmt)->all.end : end;
    VEC_EACH (use, uses) {
        if (!step_writes(use->step) || use->step->index >= end ||
            is_in_tiles(tiling->tiles, use->step->expr))
            continue;
        Tile tile = use->access ? tile_of_equals(tiler, uses, use, TILE_HELD) : (Tile){0};
        if (!use->access ||
            variation_of_place(tiler, &tiler->analysis->changes, use) > WITH_MAPPED ||
            !always_assigns(tiler, tiling->body, use->access->element) ||
            !is_undisturbed(tiler, uses, &tile, -1)) {
            refuse_tiles(tiler, "the store to '%s' cannot wait for the inner loops to end",
                         text_of_use(tiler, use));
            return;
        }
        VEC_PUSH(tiler->arena, &tiling->tiles, tile);
    }
}

void tile_products(Work *work, Nest *nest) {
    Tiler tiler;
    if (nest->loops.count < 2 || !nest->inner_loops.count ||
        !start_tiling(work, nest, CUF_TILES_OF_PRODUCT, &tiler))
        return;
    Sums sums = {0};
    visit_common_loops(&tiler, tiler.tiling.body, add_sum, &sums);
    if (!sums.operands.count || cost_of(tiler.tiling.body) > sums.cost + MOST_OTHER_COST)
        return;
    UsageList uses = uses_in(&tiler, nest->analysis->outermost->all);
    if (!choose_product(&tiler, &sums, uses) && !choose_jam(&tiler, &sums))
        return;
    tiler.tiling.least_trips =
        tiler.tiling.kind == CUF_TILES_JAMMED ? LEAST_JAMMED_TRIPS : LEAST_PRODUCT_TRIPS;
    hold_early_stores(&tiler, uses);
    finish_tiling(&tiler);
}
