// Tiles a nest in which some arrays run along one loop, `x`, and others along another, `y`:
//
//     do j; do i; b(i, j) = c(i, j) + a(j, i)
//
// A warp runs the body along x. The block moves `a` between memory and shared memory with its warps
// along y, so all accesses join. It loads `c` at the same time, into registers. If the body is one
// inner loop, as over the species of a flow, all that is done for each trip.
#include "codegen/nest/tiles/tiler.h"

enum {
    MOST_COST = 120,     // the body is repeated, and a larger one hides its own loads
    MOST_HELD_BYTES = 64 // of an iteration
};

typedef struct Body {
    StmtList statements;
    const Extent *loop;
    UsageList uses;
} Body;

static Body innermost_body(Tiler *tiler) {
    Body body = {tiler->tiling.body, .loop = tiler->analysis->innermost};
    StepRange range = tiler->analysis->outermost->all;
    while (body.statements.count == 1 && is_counted_do(body.statements.items[0]) &&
           open_tiled_loop(tiler, body.statements.items[0])) {
        body.loop = extent_in(tiler, body.statements.items[0]);
        body.statements = body.statements.items[0]->loop.body;
        range = body.loop->all;
    }
    body.uses = uses_in(tiler, range);
    return body;
}

// Whether its accesses would join along `loop`, and be far apart along `other`.
static bool crosses(const Tiler *tiler, const Usage *use, int loop, int other) {
    if (!use->access || !runs_along(tiler, use->access, loop) ||
        runs_along(tiler, use->access, other))
        return false;
    unsigned loops = 0;
    for (int d = 0; d < use->access->element->subscript.subscripts.count; d++)
        loops |= use->access->estimates[d].loops;
    return loops & (1U << (unsigned)other);
}

static int count_crossing(const Tiler *tiler, UsageList uses, int loop, int other) {
    int count = 0;
    VEC_EACH (use, uses)
        count += crosses(tiler, use, loop, other);
    return count;
}

// Returns NULL, or why the element cannot be moved before the body runs, or after.
static const char *why_not_moved(const Tiler *tiler, const Body *body, const Usage *use,
                                 const Tile *tile) {
    bool is_always_stored = always_assigns(tiler, body->statements, use->access->element);
    bool is_always_used = is_always_stored;
    VEC_EACH (other, body->uses)
        is_always_used |=
            is_in_tile(tile, other->step->expr) && is_certain_in(body->loop, other->step);
    if (variation_of_place(tiler, &tiler->analysis->changes, use) & WITH_OTHERS)
        return "has a subscript that the body computes";
    if (!is_always_used || (tile->is_stored && !is_always_stored))
        return "is not used alike by all iterations";
    return is_undisturbed(tiler, body->uses, tile, -1) ? NULL : "may have another name";
}

static void choose_tiles(Tiler *tiler, const Body *body) {
    Tiling *tiling = &tiler->tiling;
    int used = 0, held = 0;
    VEC_EACH (use, body->uses) {
        if (!use->access || is_in_tiles(tiling->tiles, use->access->element))
            continue;
        bool is_transposed = crosses(tiler, use, tiling->y, tiling->x);
        Tile tile =
            tile_of_equals(tiler, body->uses, use, is_transposed ? TILE_TRANSPOSED : TILE_HELD);
        const char *why_not = why_not_moved(tiler, body, use, &tile);
        int size = tile_element_size(&tile);
        if (is_transposed && !why_not &&
            !place_tile(tiler, &tile, (CUF_TILE_DEPTH + 1) * CUF_TRANSPOSE_THREADS * size, &used))
            why_not = "does not fit in shared memory";
        if (is_transposed && why_not)
            refuse_tiles(tiler, "'%s' %s", text_of_use(tiler, use), why_not);
        if (!why_not && (is_transposed || (tile.is_loaded && (held += size) <= MOST_HELD_BYTES)))
            VEC_PUSH(tiler->arena, &tiling->tiles, tile);
    }
}

// Interchange has put first the loop along which most accesses run.
void tile_transposes(Work *work, Nest *nest) {
    Tiler tiler;
    if (!start_tiling(work, nest, CUF_TILES_TRANSPOSED, &tiler))
        return;
    Body body = innermost_body(&tiler);
    int most = 0;
    for (int loop = 1; loop < nest->loops.count; loop++) {
        int count = count_crossing(&tiler, body.uses, loop, 0);
        if (count > most) {
            most = count;
            tiler.tiling.y = loop;
        }
    }
    if (!most || nest->inner_loops.count > tiler.tiling.loops.count ||
        cost_of(body.statements) > MOST_COST)
        return;
    Tiler swapped = tiler;
    choose_tiles(&tiler, &body);
    if (tiler.obstacle && count_crossing(&tiler, body.uses, 0, tiler.tiling.y)) {
        swapped.tiling.x = tiler.tiling.y;
        swapped.tiling.y = 0;
        choose_tiles(&swapped, &body);
        tiler = swapped.obstacle ? tiler : swapped;
    }
    finish_tiling(&tiler);
}
