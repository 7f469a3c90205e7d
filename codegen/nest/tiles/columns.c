// Tiles the inner loops by which each iteration goes down a *column* of its own:
//
//     do j; do i = 2, n; x(i, j) = r(i, j) - l(i)*x(i - 1, j)
//
// A warp's accesses are then far apart; and if there are few columns, too few loads are in flight
// along whichever subscript they run. So a block has more threads than columns. All of them move a
// number of *rows* between memory and shared memory, and a column's own thread runs those trips.
//
// Here `r` has a tile that is loaded, `l` one that is common to all columns, and `x` one that is
// stored, and whose elements have the shifts 0 and -1.
#include "codegen/nest/tiles/tiler.h"
#include "frontend/effects/dependence.h"

enum {
    MOST_SPREAD = 8,      // of a tile's shifts
    LEAST_COLUMN_GAP = 8, // in elements; nearer columns share their sectors
    LEAST_STORED_TRIPS = 8,
    LEAST_LOADED_TRIPS = 12, // a load that does not join costs far less than such a store
    LEAST_LOADED_BYTES = 128,
    // Of a trip, for each of its tiles. Only a few threads of a block compute, and fewer as it has
    // more rows.
    MIDDLING_COST = 15,
    MOST_COST = 40,
    LIGHT_TRIP_COST = 8,    // of a whole trip, which then needs few registers
    MOST_NARROW_BYTES = 16, // of a row, of which a thread then moves twice as many
    FEW_ROWS = 16,
    WANTED_BLOCKS = 384,
    // Where accesses join already.
    MOST_JOINED_COLUMNS = 1 << 15,
    MOST_JOINED_STORED_COLUMNS = 1 << 19, // since a load cannot pass the trip before's stores
    LEAST_JOINED_TRIPS = 24,
    MOST_JOINED_LOOPS = 2,
    JOINED_RESIDENT_BLOCKS = 4,
    BYTES_IN_FLIGHT = 128, // of a thread
};

typedef struct Columns {
    Effects *effects;
    int along, across;  // accesses that would gain from tiles
    int most_row_bytes; // of one loop's tiles for one trip
    int most_cost;      // of a trip for each tile
    int tiled_cost, longest_trip;
    bool stores, is_serial;
} Columns;

// One inner loop.
typedef struct Sweep {
    Stmt *stmt;
    const Extent *extent;
    Changes changes;
    UsageList uses;
    bool skips; // a CYCLE may end a trip early
} Sweep;

// ---- One tile ----

// As in a stencil's `a(i + l)`, whose elements are in the cache.
static bool has_near_columns(const Affine *subscript, int loop) {
    VEC_EACH (term, subscript->terms)
        if (term->loop != NO_LOOP && term->loop != loop && !term->scales.count &&
            term->factor > -LEAST_COLUMN_GAP && term->factor < LEAST_COLUMN_GAP)
            return true;
    return false;
}

// Finds its kind, dimension and direction. Returns false if no tile suits.
static bool classify(const Tiler *tiler, const Sweep *sweep, const Usage *use, Tile *tile) {
    if (!use->access || (variation_of_place(tiler, &sweep->changes, use) & WITH_OTHERS))
        return false;
    ExprList subscripts = use->access->element->subscript.subscripts;
    int moving = 0;
    for (int d = 0; d < subscripts.count; d++)
        if (variation_of(tiler, &sweep->changes, subscripts.items[d]) & WITH_INNERMOST) {
            moving++;
            tile->dimension = d;
        }
    const Affine *subscript = &use->access->subscripts[tile->dimension];
    int loop = loop_number(tiler, sweep->stmt);
    tile->direction = unit_stride(tiler, subscript, loop);
    tile->has_common_rows = variation_of(tiler, &tiler->analysis->changes,
                                         subscripts.items[tile->dimension]) == WITH_INNERMOST;
    if (moving != 1 || !tile->direction || has_near_columns(subscript, loop))
        return false;
    if (!(variation_of_place(tiler, &tiler->analysis->changes, use) &
          (WITH_MAPPED | WITH_OTHERS))) {
        tile->kind = TILE_COMMON;
        return !step_writes(use->step);
    }
    tile->kind = tile->dimension ? TILE_ACROSS : TILE_ALONG;
    return !tile->dimension || runs_along(tiler, use->access, 0);
}

static bool find_shift(Arena *arena, const Tile *tile, const Access *first, const Access *access,
                       int *shift) {
    bool is_same = expr_same(first->element->subscript.base, access->element->subscript.base);
    for (int d = 0; is_same && d < first->element->subscript.subscripts.count; d++)
        is_same = d == tile->dimension || expr_same(first->element->subscript.subscripts.items[d],
                                                    access->element->subscript.subscripts.items[d]);
    int64_t difference;
    if (!is_same ||
        !affine_is_constant(affine_difference(arena, access->subscripts[tile->dimension],
                                              first->subscripts[tile->dimension]),
                            &difference) ||
        difference < -MOST_SPREAD || difference > MOST_SPREAD)
        return false;
    *shift = (int)difference * tile->direction;
    return tile->kind != TILE_COMMON || !difference;
}

// Old programs declare `a(n, 1)` for an array of any length.
static bool can_test_bounds(const Tile *tile, const Expr *element) {
    const Symbol *array = expr_whole_symbol(element->subscript.base);
    ExprList subscripts = element->subscript.subscripts;
    bool can = array->shape.kind != SHAPE_ASSUMED_SIZE &&
               symbol_extent(array, subscripts.count - 1) != 1 && tile->has_common_rows;
    VEC_EACH (subscript, subscripts)
        can &= is_safe_to_evaluate(*subscript);
    return can;
}

static bool gather_tile(const Tiler *tiler, const Sweep *sweep, const Access *first, Tile *tile) {
    int least_certain = MOST_SPREAD + 1, most_certain = -least_certain, most_read = most_certain;
    int assigned = 0; // the shift of the first store that is certain
    bool has_assigned = false, is_always_stored = false;
    VEC_EACH (use, sweep->uses) {
        int shift;
        if (!use->access || !find_shift(tiler->arena, tile, first, use->access, &shift))
            continue;
        VEC_PUSH(tiler->arena, &tile->elements, use->access->element);
        VEC_PUSH(tiler->arena, &tile->shifts, shift);
        tile->least_shift = shift < tile->least_shift ? shift : tile->least_shift;
        tile->most_shift = shift > tile->most_shift ? shift : tile->most_shift;
        bool is_certain = !sweep->skips && is_certain_in(sweep->extent, use->step);
        if (step_writes(use->step)) {
            if (tile->is_stored && tile->stored_shift != shift)
                return false;
            tile->is_stored = true;
            tile->stored_shift = assigned = shift;
            has_assigned |= is_certain;
            is_certain = !sweep->skips &&
                         always_assigns(tiler, sweep->stmt->loop.body, use->access->element);
            is_always_stored |= is_certain;
        } else if (!has_assigned || shift != assigned) {
            most_read = shift > most_read ? shift : most_read;
        }
        least_certain = is_certain && shift < least_certain ? shift : least_certain;
        most_certain = is_certain && shift > most_certain ? shift : most_certain;
    }
    tile->is_stored_if_changed = tile->is_stored && !is_always_stored;
    tile->is_loaded = !is_always_stored || most_read >= tile->stored_shift;
    tile->may_be_unused = least_certain > tile->least_shift || most_certain < tile->most_shift;
    return tile->most_shift - tile->least_shift <= MOST_SPREAD &&
           (!tile->is_stored_if_changed || tile->stored_shift == tile->most_shift) &&
           (!tile->may_be_unused || can_test_bounds(tile, first->element)) &&
           is_undisturbed(tiler, sweep->uses, tile, tile->dimension);
}

// ---- One loop ----

static bool varies_with_all(const Tiler *tiler, const Usage *use) {
    unsigned with = variation_of_place(tiler, &tiler->analysis->changes, use);
    return (with & WITH_OTHERS) ||
           __builtin_popcount(with & WITH_MAPPED) == tiler->nest->loops.count;
}

static TileList choose_tiles(Tiler *tiler, Columns *columns, const Sweep *sweep) {
    TileList tiles = {0};
    int gaining = 0, bytes = 0;
    VEC_EACH (use, sweep->uses) {
        Tile tile = {0};
        unsigned with = variation_of_place(tiler, &sweep->changes, use);
        if (!(with & (WITH_INNERMOST | WITH_OTHERS)) || is_in_tiles(tiles, use->step->expr))
            continue;
        bool suits = classify(tiler, sweep, use, &tile);
        bool gains = suits && tile.kind != TILE_COMMON && varies_with_all(tiler, use);
        *(tile.kind == TILE_ALONG ? &columns->along : &columns->across) += gains;
        if (suits && gather_tile(tiler, sweep, use->access, &tile)) {
            VEC_PUSH(tiler->arena, &tiles, tile);
            gaining += gains;
            bytes += tile.kind == TILE_COMMON ? 0 : tile_element_size(&tile);
            columns->stores |= tile.is_stored;
        } else if (suits && tile.kind == TILE_COMMON) {
            continue; // it stays in the cache
        } else if (!step_writes(use->step) || (gains && tile.kind == TILE_ALONG)) {
            refuse_tiles(tiler, "'%s' cannot be in a tile", text_of_use(tiler, use));
        }
    }
    int cost = cost_of(sweep->stmt->loop.body), each = cost / (gaining ?: 1);
    columns->tiled_cost += cost;
    columns->longest_trip = cost > columns->longest_trip ? cost : columns->longest_trip;
    columns->most_cost = each > columns->most_cost ? each : columns->most_cost;
    columns->most_row_bytes = bytes > columns->most_row_bytes ? bytes : columns->most_row_bytes;
    return tiles;
}

static void tile_loop(Tiler *tiler, Stmt *loop, void *state) {
    Columns *columns = state;
    int number = tiler->tiling.loops.count;
    // One that cannot be tiled is still examined, to tell whether the obstacle matters.
    bool is_open = open_tiled_loop(tiler, loop);
    if (!is_open)
        VEC_PUSH(tiler->arena, &tiler->open_loops, loop);
    visit_common_loops(tiler, loop->loop.body, tile_loop, columns);
    if (tiler->tiling.loops.count == number + is_open) {
        const Extent *extent = extent_in(tiler, loop);
        StepRange trips = {extent->heading.end, extent->all.end};
        Sweep sweep = {loop, extent, changes_in(tiler->arena, tiler->analysis->flow, trips),
                       uses_in(tiler, trips), has_jump(loop)};
        TileList tiles = choose_tiles(tiler, columns, &sweep);
        if (is_open)
            tiler->tiling.loops.items[number].tiles = tiles;
        if (tiler->nest->loops.count <= MOST_JOINED_LOOPS && !columns->is_serial)
            columns->is_serial = dependence_of(&(LoopQuestion){columns->effects,
                                                               tiler->analysis->flow, .loop = loop})
                                     .obstacle;
    }
    tiler->open_loops.count--;
}

// ---- Rounding ----
//
// A product is fused into the sums that use it, unless it reaches them through a join; see
// contraction.c. The tiled kernel has joins of its own at the ends of each tiled loop, where the
// threads with no column wait. So no product may cross those on its way to a sum.

static bool may_be_product(const Expr *value) {
    if (value->value || value->kind == EXPR_INTRINSIC)
        return false;
    if (value->kind != EXPR_OPERATION)
        return !expr_is_variable(value) || is_private_data(value);
    Operator op = value->operation.op;
    if (op == OP_NEGATE || op == OP_PLUS)
        return may_be_product(value->operation.left);
    return op == OP_MULTIPLY || op == OP_POWER ||
           (op == OP_DIVIDE && value->operation.right->value);
}

typedef struct Addend {
    const Expr *variable;
    bool is_factor; // or is rounded for some other use
} Addend;

static void find_factor(Expr **slot, void *state) {
    Addend *addend = state;
    const Expr *expr = *slot;
    if (expr->kind == EXPR_OPERATION && expr->operation.op >= OP_MULTIPLY)
        addend->is_factor |=
            expr->operation.left == addend->variable || expr->operation.right == addend->variable;
    expr_visit_operands(*slot, find_factor, addend);
}

static bool is_in_register(const Step *step) {
    const Expr *data = step->data;
    bool is = is_private_data(data) &&
              (data->type.category == TYPE_REAL || data->type.category == TYPE_COMPLEX);
    for (int d = 0; data->kind == EXPR_SUBSCRIPT && d < data->subscript.subscripts.count; d++)
        is &= data->subscript.subscripts.items[d]->value != NULL;
    return is;
}

static bool is_within(StepRange range, const Step *step) {
    return step->index >= range.begin && step->index < range.end;
}

// A variable that the loop itself assigns has a join there in any kernel.
static bool is_parted(const Tiler *tiler, const Step *write, const Step *read) {
    bool is = false;
    VEC_EACH (loop, tiler->tiling.loops) {
        StepRange range = extent_in(tiler, loop->stmt)->all;
        Changes changes = changes_in(tiler->arena, tiler->analysis->flow, range);
        if (read->index < range.begin || write->index >= range.end ||
            (is_within(range, read) && is_within(range, write)))
            continue;
        if (!is_within(range, write) && may_change(&changes, read->data))
            return false;
        is = true;
    }
    return is;
}

static void check_rounding(Tiler *tiler) {
    const Flow *flow = tiler->analysis->flow;
    StepRange all = tiler->analysis->outermost->all;
    STEPS_EACH (read, flow, all) {
        if (read->kind != STEP_READ || !is_in_register(read))
            continue;
        Addend addend = {read->expr, false};
        stmt_visit_expressions((Stmt *)read->stmt, find_factor, &addend);
        for (int i = read->index - 1; !addend.is_factor && i >= all.begin; i--) {
            const Step *write = flow->steps.items[i];
            if (!step_writes(write) || !may_overlap(write->data, read->data))
                continue;
            if (is_in_register(write) &&
                (write->stmt->kind != STMT_ASSIGNMENT ||
                 may_be_product(write->stmt->assignment.value)) &&
                is_parted(tiler, write, read))
                refuse_tiles(tiler, "'%s' would be rounded differently",
                             print_expr(&tiler->printer, read->data));
            if (write->guard == read->guard)
                break;
        }
    }
}

// ---- The nest ----

static void find_long_loop(Stmt *stmt, void *found) {
    *(bool *)found |= stmt->kind == STMT_DO && !is_short(stmt);
    stmt_visit_children(stmt, find_long_loop, found);
}

// A last `if (wet(j)) then` around the loops becomes a CYCLE, after which a thread has no column.
static void open_masks(Tiler *tiler) {
    StmtList *body = &tiler->tiling.body;
    while (body->count && VEC_LAST(*body)->kind == STMT_IF && VEC_LAST(*body)->arms.count == 1) {
        Arm arm = VEC_LAST(*body)->arms.items[0];
        bool has_loop = false;
        find_long_loop(VEC_LAST(*body), &has_loop);
        if (!has_loop || !variation_of(tiler, &tiler->analysis->changes, arm.condition))
            return;
        Stmt *test = ARENA_NEW(tiler->arena, Stmt), *cycle = ARENA_NEW(tiler->arena, Stmt);
        *test = (Stmt){STMT_IF, VEC_LAST(*body)->text, .span = VEC_LAST(*body)->span};
        *cycle = (Stmt){STMT_CYCLE, test->text, .span = test->span,
                        .leave.construct = (Stmt *)tiler->nest->innermost};
        VEC_PUSH(tiler->arena, &test->arms,
                 (Arm){arm.text, arm.location, .condition = arm.condition});
        VEC_PUSH(tiler->arena, &test->arms, (Arm){arm.text, .location = arm.location});
        VEC_PUSH(tiler->arena, &VEC_LAST(test->arms).body, cycle);
        VEC_LAST(*body) = test;
        VEC_EACH (stmt, arm.body)
            VEC_PUSH(tiler->arena, body, *stmt);
    }
}

typedef struct Strays {
    const Tiling *tiling;
    bool found;
} Strays;

static void find_stray_loop(Stmt *stmt, void *state) {
    Strays *strays = state;
    strays->found |= (stmt->kind == STMT_DO || stmt->kind == STMT_DO_CONCURRENT) &&
                     !is_short(stmt) && !tiled_loop_of(strays->tiling, stmt);
    stmt_visit_children(stmt, find_stray_loop, strays);
}

static void place_tiles(Tiler *tiler) {
    int rows = CUF_COLUMN_THREADS * tiler->tiling.depth / CUF_MOST_COLUMNS;
    VEC_EACH (loop, tiler->tiling.loops) {
        int used = 0;
        VEC_EACH (tile, loop->tiles) {
            int pitch = (int)((unsigned)(rows + tile->most_shift - tile->least_shift) | 1U);
            int elements =
                tile->kind == TILE_COMMON ? CUF_COLUMN_THREADS : CUF_MOST_COLUMNS * pitch;
            if (!place_tile(tiler, tile,
                            column_table_bytes(tile) + (elements * tile_element_size(tile)), &used))
                refuse_tiles(tiler, "its arrays do not fit in shared memory");
        }
    }
}

// Where accesses join already, the gain is only in the loads that are in flight.
static void choose_sizes(Tiling *tiling, const Columns *columns) {
    int bytes = columns->most_row_bytes ?: 1, loaded_trips = LEAST_LOADED_BYTES / bytes;
    bool is_light = columns->longest_trip <= LIGHT_TRIP_COST;
    tiling->depth = CUF_TILE_DEPTH * (bytes <= MOST_NARROW_BYTES ? 2 : 1);
    tiling->rows = columns->most_cost > MIDDLING_COST ? FEW_ROWS
                   : is_light && columns->stores      ? 4 * FEW_ROWS // stores gain from long runs
                                                      : 2 * FEW_ROWS;
    tiling->short_rows = columns->stores ? tiling->rows : FEW_ROWS;
    tiling->blocks = is_light ? 2 * WANTED_BLOCKS : WANTED_BLOCKS;
    tiling->least_trips = columns->stores                     ? LEAST_STORED_TRIPS
                          : loaded_trips > LEAST_LOADED_TRIPS ? loaded_trips
                                                              : LEAST_LOADED_TRIPS;
    if (columns->along)
        return;
    while (tiling->depth < CUF_MOST_COLUMNS / 4 && 2 * tiling->depth * bytes <= BYTES_IN_FLIGHT)
        tiling->depth *= 2;
    tiling->rows = tiling->short_rows = 4 * tiling->depth; // for a warp of columns
    tiling->least_trips = LEAST_JOINED_TRIPS;
    tiling->resident_blocks = JOINED_RESIDENT_BLOCKS;
    tiling->most_columns = columns->stores ? MOST_JOINED_STORED_COLUMNS : MOST_JOINED_COLUMNS;
}

void tile_columns(Work *work, Nest *nest) {
    Tiler tiler;
    if (!nest->inner_loops.count || !start_tiling(work, nest, CUF_TILES_OF_COLUMNS, &tiler))
        return;
    Columns columns = {.effects = &work->effects};
    open_masks(&tiler);
    visit_common_loops(&tiler, tiler.tiling.body, tile_loop, &columns);
    if (!columns.along && (!columns.across || !columns.is_serial))
        return;
    Strays strays = {&tiler.tiling, false};
    VEC_EACH (stmt, tiler.tiling.body)
        find_stray_loop(*stmt, &strays);
    if (strays.found)
        refuse_tiles(&tiler, "not all iterations reach each inner loop");
    if (columns.most_cost > MOST_COST ||
        cost_of(tiler.tiling.body) > (4 * columns.tiled_cost) + (4 * MOST_COST))
        refuse_tiles(&tiler, "it computes too much for each element");
    choose_sizes(&tiler.tiling, &columns);
    place_tiles(&tiler);
    if (!tiler.obstacle)
        check_rounding(&tiler);
    if (columns.along || !tiler.obstacle)
        finish_tiling(&tiler);
}
