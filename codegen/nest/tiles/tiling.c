// Asking about a finished tiling, copying it and describing it.
#include "codegen/nest/tiles/tiling.h"

#include <string.h>

const TiledLoop *tiled_loop_of(const Tiling *tiling, const Stmt *stmt) {
    VEC_EACH (loop, tiling->loops)
        if (loop->stmt == stmt)
            return loop;
    return NULL;
}

typedef struct Search {
    const Tiling *tiling;
    bool found;
} Search;

static void find_tiled_loop(Stmt *stmt, void *state) {
    Search *search = state;
    search->found |= tiled_loop_of(search->tiling, stmt) != NULL;
    stmt_visit_children(stmt, find_tiled_loop, search);
}

bool has_tiled_loop(const Tiling *tiling, Stmt *stmt) {
    Search search = {tiling, false};
    find_tiled_loop(stmt, &search);
    return search.found;
}

int tiling_threads(const Tiling *tiling) {
    _Static_assert(CUF_PRODUCT_WIDTH * CUF_PRODUCT_HEIGHT == CUF_COLUMN_THREADS, "they share it");
    return tiling->kind == CUF_TILES_TRANSPOSED ? CUF_TRANSPOSE_THREADS : CUF_COLUMN_THREADS;
}

unsigned paying_loops(const Tiling *tiling) {
    unsigned loops = 0;
    for (int i = 0; i < tiling->loops.count; i++)
        if (tiling->loops.items[i].tiles.count || tiling->kind == CUF_TILES_JAMMED)
            loops |= 1U << (unsigned)i;
    return loops;
}

bool is_handed_over(const Tiling *tiling, const Symbol *array) {
    VEC_EACH (handed, tiling->handed_over)
        if (expr_root_symbol(*handed) == array)
            return true;
    return false;
}

// ---- Copying ----

static TileList copy_tiles(TreeCopy *copy, TileList tiles) {
    TileList own = {0};
    VEC_EACH (tile, tiles) {
        VEC_PUSH(copy->arena, &own, *tile);
        VEC_LAST(own).elements = copy_expressions(copy, tile->elements);
    }
    return own;
}

Tiling *copy_tiling(TreeCopy *copy, const Tiling *tiling) {
    Tiling *own = ARENA_NEW(copy->arena, Tiling);
    *own = *tiling;
    own->definitions = copy_statements(copy, tiling->definitions);
    own->body = copy_statements(copy, tiling->body);
    own->scope = tiling->scope ? map_get(&copy->copies, tiling->scope) : NULL;
    own->tiles = copy_tiles(copy, tiling->tiles);
    own->handed_over = copy_expressions(copy, tiling->handed_over);
    own->loops = (__typeof__(own->loops)){0};
    VEC_EACH (loop, tiling->loops)
        VEC_PUSH(copy->arena, &own->loops,
                 (TiledLoop){copy_stmt(copy, loop->stmt), copy_tiles(copy, loop->tiles)});
    return own;
}

// ---- Describing ----

static void add_name(Buffer *list, const char *name) {
    const char *quoted = arena_format(list->arena, "'%s'", name);
    if (!strstr(buffer_text(list), quoted))
        buffer_format(list, "%s%s", list->length ? ", " : "", quoted);
}

static void add_arrays(Context *context, Buffer *list, TileList tiles) {
    VEC_EACH (tile, tiles)
        if (tile->kind != TILE_HELD)
            add_name(list, print_expr(&(Printer){.context = context},
                                      tile->elements.items[0]->subscript.base));
}

const char *describe_tiling(Context *context, const Nest *nest) {
    const Tiling *tiling = nest->tiling;
    Arena *arena = &context->arena;
    if (nest->is_assignment) // whose names are not the user's
        return "takes tiles through shared memory";
    Buffer arrays = {.arena = arena}, loops = {.arena = arena};
    add_arrays(context, &arrays, tiling->tiles);
    VEC_EACH (loop, tiling->loops) {
        add_arrays(context, &arrays, loop->tiles);
        if (paying_loops(tiling) & (1U << (unsigned)(loop - tiling->loops.items)))
            add_name(&loops, loop->stmt->loop.controls.items[0].variable->symbol->name);
    }
    const char *x = nest->loops.items[tiling->x].name, *y = nest->loops.items[tiling->y].name;
    switch (tiling->kind) {
    case CUF_TILES_OF_COLUMNS:
        return arena_format(arena, "tiles the inner loop over %s, with %s in shared memory",
                            buffer_text(&loops), buffer_text(&arrays));
    case CUF_TILES_TRANSPOSED:
        return arena_format(arena, "tiles '%s' and '%s', with %s transposed in shared memory", x, y,
                            buffer_text(&arrays));
    case CUF_TILES_OF_PRODUCT:
        return arena_format(arena,
                            "tiles '%s' and '%s', %d by %d a thread, with %s in shared memory", x,
                            y, CUF_TILE_DEPTH, CUF_TILE_DEPTH, buffer_text(&arrays));
    case CUF_TILES_JAMMED: break;
    }
    return arena_format(arena, "tiles '%s', %d a thread, which share the inner loop over %s", y,
                        CUF_TILE_DEPTH, buffer_text(&loops));
}

static void dump_tiles(Printer *out, TileList tiles) {
    static const char *const kinds[] = {[TILE_HELD] = "held",    [TILE_TRANSPOSED] = "transposed",
                                        [TILE_OF_X] = "of x",    [TILE_OF_Y] = "of y",
                                        [TILE_ALONG] = "along",  [TILE_ACROSS] = "across",
                                        [TILE_COMMON] = "common"};
    out->depth++;
    VEC_EACH (tile, tiles)
        print_line(out, "%s: %s%s%s%s", print_expressions(out, tile->elements), kinds[tile->kind],
                   tile->is_loaded ? ", loaded" : "", tile->is_stored ? ", stored" : "",
                   tile->may_be_unused ? ", within bounds" : "");
    out->depth--;
}

void dump_tiling(Printer *out, const Nest *nest) {
    if (nest->tiling_obstacle)
        print_line(out, "no tiles: %s", nest->tiling_obstacle);
    if (!nest->tiling)
        return;
    print_line(out, "%s", describe_tiling(out->context, nest));
    dump_tiles(out, nest->tiling->tiles);
    VEC_EACH (loop, nest->tiling->loops)
        dump_tiles(out, loop->tiles);
}
