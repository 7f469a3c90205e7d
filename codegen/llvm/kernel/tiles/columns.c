// Columns. The first threads of a block are *owners*, each of which runs one iteration. All its
// threads move the elements of a tiled loop, for blockDim%x trips at a time:
//
//     owners: publish where their columns start; load the elements that are behind the first trip
//     all: load the first rows into registers
//     for each set of rows
//         all: put them in shared memory | barrier | load the next rows into registers
//         owners: run the trips | barrier
//         all: store the rows
//
// A column's *position* p is what its first element names in trip p. For the trips from t, slot s
// has position t + least_shift + s. The first slots, as many as the shifts differ by, are the
// *halo*. They repeat the last ones of the rows before, and the owner carries them over in
// registers.
#include "codegen/llvm/kernel/tiles/lockstep.h"

#define NO_COLUMN INT64_MIN // in place of an offset

typedef struct Block {
    LLVMValueRef rows, columns;
    LLVMValueRef is_owner; // a variable, which a CYCLE of the iteration clears
} Block;

// A tile while its loop runs.
typedef struct Window {
    const Tile *tile;
    int halo, turns;
    Place array;
    LLVMValueRef pitch;       // in slots
    LLVMValueRef stride;      // from one position to the next, in bytes, as an i64
    LLVMValueRef least, most; // position that may be moved, as i64s
    // Registers. For each turn, what it has fetched and what it last put; and the halo.
    Place *fetched, *put, *carried;
} Window;
typedef VEC(Window) WindowList;

// ---- Owners ----

// The other threads have no use for their private data. Told so, LLVM keeps a value live only where
// the ordinary kernel does, and so the same products are fused.
static void close_owners(Emitter *e, const Lockstep *step, LLVMBasicBlockRef others) {
    enum { MOST_IN_REGISTERS = 32 };
    LLVMBasicBlockRef done = new_block(e, "owned");
    LLVMBuildBr(BUILDER, done);
    start_block(e, others);
    set(e, ((const Block *)step->state)->is_owner, bit(e, false));
    VEC_EACH (entry, e->frame.variables.entries) {
        const Symbol *symbol = entry->key;
        const Place *place = &((const Variable *)entry->value)->place;
        if (!is_private_variable(step->kernel, symbol) ||
            (symbol->type.category != TYPE_REAL && symbol->type.category != TYPE_COMPLEX) ||
            symbol_element_count(symbol) > MOST_IN_REGISTERS)
            continue;
        for (int64_t i = 0; i < symbol_element_count(symbol); i++) {
            Place element = place_contiguous(
                e, symbol->type, advance(e, place->address, i64(e, i * type_size(symbol->type))),
                NULL, 0, NULL);
            place_store(e, &element,
                        (Value){.type = symbol->type,
                                .ref = LLVMGetUndef(scalar_type(&e->ir, symbol->type))});
        }
    }
    fall_into(e, done);
}

// A block whose last column has gone must not even read what is common to all.
static void emit_for_owners(Emitter *e, Lockstep *step, StmtList statements) {
    const Block *block = step->state;
    LLVMBasicBlockRef others = open_if(e, get(e, block->is_owner));
    set_leaves(e, step->kernel->nest->innermost, NULL, others);
    emit_statements(e, statements);
    close_owners(e, step, others);
    bool may_cycle = false;
    VEC_EACH (stmt, statements)
        may_cycle |= has_jump(*stmt);
    if (!may_cycle)
        return;
    LLVMValueRef own = LLVMBuildZExt(BUILDER, get(e, block->is_owner), int_type(e, 32), "");
    LLVMValueRef any = ir_call_named(&e->ir, "cuf_device_syncthreads_or", int_type(e, 32), &own, 1);
    continue_if(e, LLVMBuildIsNotNull(BUILDER, any, ""), e->frame.exit);
}

// ---- Windows ----

static Place *new_registers(Emitter *e, const Tile *tile, int count) {
    Place *registers = ARENA_ARRAY(e->arena, Place, count);
    for (int i = 0; i < count; i++)
        registers[i] = new_register(e, tile);
    return registers;
}

// Position 0, in the array. For this and open_window, the loop's variable has its first value.
static LLVMValueRef rows_below(Emitter *e, const Window *window) {
    const Tile *tile = window->tile;
    return minus(e,
                 index_of(e, tile->elements.items[0]->subscript.subscripts.items[tile->dimension]),
                 window->array.dimensions[tile->dimension].lower);
}

static Window open_window(Emitter *e, const Lockstep *step, const Tile *tile, const Trips *trips) {
    const Block *block = step->state;
    const Expr *first = tile->elements.items[0];
    Window window = {tile, tile->most_shift - tile->least_shift,
                     tile->kind == TILE_COMMON ? 1 : step->tiling->depth,
                     .array = place_or_nothing(e, first->subscript.base)};
    const Dimension *moving = &window.array.dimensions[tile->dimension];
    window.pitch = either(e, plus(e, block->rows, i32(e, window.halo)), i32(e, 1));
    window.stride = times(e, moving->stride, i64(e, tile->direction));
    window.least = i64(e, tile->least_shift);
    window.most = plus(e, widened(e, trips->count), i64(e, tile->most_shift - 1));
    window.fetched = new_registers(e, tile, window.turns);
    window.put = new_registers(e, tile, tile->is_stored_if_changed ? window.turns : 0);
    window.carried = new_registers(e, tile, window.halo);
    if (!tile->may_be_unused)
        return window;
    LLVMValueRef below = rows_below(e, &window);
    LLVMValueRef above = minus(e, minus(e, moving->extent, i64(e, 1)), below);
    window.least =
        larger(e, window.least, minus(e, i64(e, 0), tile->direction > 0 ? below : above));
    window.most = smaller(e, window.most, tile->direction > 0 ? above : below);
    return window;
}

static Place offset_slot(Emitter *e, const Window *window, LLVMValueRef column) {
    Place slot = shared_slot(e, type_of(TYPE_INTEGER, 8), widened(e, column));
    slot.address = advance(e, slot.address, i64(e, window->tile->offset));
    return slot;
}

static Place slot_of(Emitter *e, const Window *window, LLVMValueRef column, LLVMValueRef slot) {
    if (window->tile->kind != TILE_COMMON)
        slot = plus(e, times(e, column, window->pitch), slot);
    return tile_slot(e, window->tile, column_table_bytes(window->tile), slot);
}

// Of position 0 in the owner's column, from the array's start.
static LLVMValueRef locate_column(Emitter *e, const Window *window) {
    ExprList subscripts = window->tile->elements.items[0]->subscript.subscripts;
    LLVMValueRef offset = i64(e, 0), exists = is_not_null(e, window->array.address);
    for (int d = 0; d < subscripts.count; d++) {
        const Dimension *dimension = &window->array.dimensions[d];
        LLVMValueRef steps = minus(e, index_of(e, subscripts.items[d]), dimension->lower);
        offset = plus(e, offset, times(e, steps, dimension->stride));
        if (d != window->tile->dimension)
            exists = both(e, exists, compare(e, LLVMIntULT, steps, dimension->extent));
    }
    return window->tile->may_be_unused ? choose(e, exists, offset, i64(e, NO_COLUMN)) : offset;
}

// Moves an element between memory and `other`, if `is_wanted` and the column has it.
static void move_if_there(Emitter *e, const Window *window, LLVMValueRef offset,
                          LLVMValueRef position, LLVMValueRef is_wanted, Place other, bool stores) {
    position = widened(e, position);
    is_wanted = both(e, is_wanted,
                     both(e, compare(e, LLVMIntNE, offset, i64(e, NO_COLUMN)),
                          compare(e, LLVMIntSLE, position, window->most)));
    if (window->tile->may_be_unused)
        is_wanted = both(e, is_wanted, compare(e, LLVMIntSGE, position, window->least));
    LLVMBasicBlockRef after = open_if(e, is_wanted);
    Place memory = place_contiguous(
        e, other.type,
        advance(e, window->array.address, plus(e, offset, times(e, position, window->stride))),
        NULL, 0, NULL);
    move_element(e, stores ? memory : other, stores ? other : memory);
    fall_into(e, after);
}

static void publish_columns(Emitter *e, const Lockstep *step, WindowList windows) {
    const Block *block = step->state;
    VEC_EACH (window, windows) {
        LLVMValueRef listed = window->tile->kind == TILE_COMMON ? i32(e, 1) : block->columns;
        LLVMBasicBlockRef after = open_if(e, compare(e, LLVMIntSLT, step->thread, listed));
        LLVMValueRef slot = offset_slot(e, window, step->thread).address;
        set(e, slot, i64(e, NO_COLUMN));
        if (window->tile->kind != TILE_COMMON)
            continue_if(e, get(e, block->is_owner), after);
        LLVMValueRef offset = locate_column(e, window);
        set(e, slot, offset);
        for (int s = 0; s < window->halo; s++)
            move_if_there(e, window, offset, i32(e, window->tile->least_shift + s), bit(e, true),
                          window->carried[s], false);
        fall_into(e, after);
    }
}

// ---- Moving rows ----

// What the thread moves in one turn. A warp takes neighbours in memory.
typedef struct Share {
    LLVMValueRef column, row, exists;
} Share;

static Share share_of(Emitter *e, const Lockstep *step, const Window *window, int turn) {
    const Block *block = step->state;
    LLVMValueRef x = narrow_word(e, PREDEFINED_THREAD_IDX, 0);
    LLVMValueRef y = narrow_word(e, PREDEFINED_THREAD_IDX, 1);
    if (window->tile->kind == TILE_COMMON)
        return (Share){i32(e, 0), x, compare(e, LLVMIntEQ, y, i32(e, 0))};
    if (window->tile->kind == TILE_ALONG)
        return (Share){plus(e, times(e, y, i32(e, window->turns)), i32(e, turn)), x, bit(e, true)};
    LLVMValueRef bits = log2_of(e, block->columns);
    LLVMValueRef row =
        plus(e, LLVMBuildLShr(BUILDER, step->thread, bits, ""),
             times(e, LLVMBuildLShr(BUILDER, i32(e, CUF_COLUMN_THREADS), bits, ""), i32(e, turn)));
    return (Share){both(e, step->thread, minus(e, block->columns, i32(e, 1))), row, bit(e, true)};
}

static LLVMValueRef offset_of(Emitter *e, const Window *window, Share share) {
    Place slot = offset_slot(e, window, share.column);
    return place_load(e, &slot).ref;
}

static void fetch_rows(Emitter *e, const Lockstep *step, WindowList windows, LLVMValueRef start,
                       bool is_first) {
    VEC_EACH (window, windows)
        for (int turn = 0; window->tile->is_loaded && turn < window->turns; turn++) {
            Share share = share_of(e, step, window, turn);
            LLVMValueRef trip = plus(e, start, share.row);
            if (is_first)
                share.exists = both(e, share.exists, compare(e, LLVMIntSGE, trip, i32(e, 0)));
            move_if_there(e, window, offset_of(e, window, share),
                          plus(e, trip, i32(e, window->tile->most_shift)), share.exists,
                          window->fetched[turn], false);
        }
}

static void put_rows(Emitter *e, const Lockstep *step, WindowList windows) {
    VEC_EACH (window, windows)
        for (int turn = 0; window->tile->is_loaded && turn < window->turns; turn++) {
            Share share = share_of(e, step, window, turn);
            LLVMBasicBlockRef after = open_if(e, share.exists);
            move_element(e,
                         slot_of(e, window, share.column, plus(e, share.row, i32(e, window->halo))),
                         window->fetched[turn]);
            fall_into(e, after);
            if (window->tile->is_stored_if_changed)
                move_element(e, window->put[turn], window->fetched[turn]);
        }
}

// A register that was never fetched is not defined.
static LLVMValueRef have_different_bits(Emitter *e, Place a, Place b) {
    LLVMTypeRef bits = int_type(e, 8 * (unsigned)type_size(a.type));
    LLVMValueRef loads[] = {LLVMBuildLoad2(BUILDER, bits, a.address, ""),
                            LLVMBuildLoad2(BUILDER, bits, b.address, "")};
    for (int i = 0; i < COUNT_OF(loads); i++)
        LLVMSetAlignment(loads[i], (unsigned)type_alignment(a.type));
    return LLVMBuildFreeze(BUILDER, compare(e, LLVMIntNE, loads[0], loads[1]), "");
}

// Unless a thread stores the very slots that it next puts, all must finish first.
static void store_rows(Emitter *e, const Lockstep *step, WindowList windows, LLVMValueRef start,
                       LLVMValueRef count) {
    bool must_wait = false;
    VEC_EACH (window, windows) {
        const Tile *tile = window->tile;
        must_wait |= tile->is_stored && tile->is_loaded && tile->stored_shift != tile->most_shift;
        for (int turn = 0; tile->is_stored && turn < window->turns; turn++) {
            Share share = share_of(e, step, window, turn);
            LLVMValueRef trip = plus(e, start, share.row);
            Place slot =
                slot_of(e, window, share.column,
                        plus(e, share.row, i32(e, tile->stored_shift - tile->least_shift)));
            LLVMValueRef is_wanted = compare(e, LLVMIntULT, trip, count);
            if (tile->is_stored_if_changed)
                is_wanted = both(e, is_wanted, have_different_bits(e, slot, window->put[turn]));
            move_if_there(e, window, offset_of(e, window, share),
                          plus(e, trip, i32(e, tile->stored_shift)), is_wanted, slot, true);
        }
    }
    if (must_wait)
        block_barrier(e);
}

// ---- A loop ----

static void run_trips(Emitter *e, Lockstep *step, const TiledLoop *loop, WindowList windows,
                      const Trips *trips, LLVMValueRef start) {
    const Block *block = step->state;
    LLVMValueRef first_row = larger(e, minus(e, i32(e, 0), start), i32(e, 0));
    LLVMBasicBlockRef others = open_if(e, get(e, block->is_owner));
    VEC_EACH (window, windows)
        for (int s = 0; s < window->halo; s++)
            move_element(e, slot_of(e, window, step->thread, plus(e, first_row, i32(e, s))),
                         window->carried[s]);
    Steps rows =
        steps_open(e, first_row, smaller(e, minus(e, trips->count, start), block->rows), i32(e, 1));
    set_trip(e, trips, plus(e, start, rows.index));
    VEC_EACH (window, windows) {
        const Tile *tile = window->tile;
        Place behind = slot_of(e, window, step->thread, rows.index);
        for (int i = 0; i < tile->elements.count; i++) {
            Place place = behind;
            int64_t slots = tile->shifts.items[i] - tile->least_shift;
            place.address = advance(e, behind.address, i64(e, slots * tile_element_size(tile)));
            redirect_element(e, tile->elements.items[i], place);
        }
    }
    LLVMBasicBlockRef next = new_block(e, "next");
    set_leaves(e, loop->stmt, NULL, next);
    emit_statements(e, loop->stmt->loop.body);
    fall_into(e, next);
    e->frame.vectors = (Map){0};
    debug_at(e, loop->stmt->span.location);
    steps_close(e, &rows);
    VEC_EACH (window, windows)
        for (int s = 0; s < window->halo; s++)
            move_element(e, window->carried[s],
                         slot_of(e, window, step->thread, plus(e, block->rows, i32(e, s))));
    close_owners(e, step, others);
}

// The first set of rows may start before the first trip, so that the sets of one array, if possible
// one that is stored, start on lines of the cache. That must not add a set.
static LLVMValueRef first_start(Emitter *e, const Block *block, WindowList windows,
                                const Trips *trips) {
    enum { LINE_BYTES = 128 };
    const Window *aligned = NULL;
    VEC_EACH (window, windows)
        if (window->tile->kind == TILE_ALONG && window->tile->has_common_rows &&
            (!aligned || (window->tile->is_stored && !aligned->tile->is_stored)))
            aligned = window;
    if (!aligned)
        return i32(e, 0);
    const Tile *tile = aligned->tile;
    int shift = tile->is_stored ? tile->stored_shift : tile->most_shift;
    LLVMValueRef row = LLVMBuildTrunc(
        BUILDER, plus(e, rows_below(e, aligned), i64(e, (int64_t)shift * tile->direction)),
        int_type(e, 32), "");
    LLVMValueRef last_row = minus(e, block->rows, i32(e, 1));
    LLVMValueRef early =
        both(e, tile->direction > 0 ? row : negation(e, row),
             both(e, last_row, i32(e, (LINE_BYTES / tile_element_size(tile)) - 1)));
    LLVMValueRef spare = both(e, minus(e, i32(e, 0), trips->count), last_row);
    return choose(e, compare(e, LLVMIntSLE, early, spare), minus(e, i32(e, 0), early), i32(e, 0));
}

// The first and last barriers also order the block's accesses to memory with the owners' own.
static void emit_sweep(Emitter *e, Lockstep *step, const TiledLoop *loop) {
    const Block *block = step->state;
    Trips trips = trips_of(e, loop->stmt);
    WindowList windows = {0};
    set_trip(e, &trips, i32(e, 0));
    VEC_EACH (tile, loop->tiles)
        VEC_PUSH(e->arena, &windows, open_window(e, step, tile, &trips));
    LLVMValueRef start = first_start(e, block, windows, &trips);
    publish_columns(e, step, windows);
    block_barrier(e);
    fetch_rows(e, step, windows, start, true);
    Steps sets = steps_open(e, start, trips.count, block->rows);
    put_rows(e, step, windows);
    block_barrier(e);
    fetch_rows(e, step, windows, plus(e, sets.index, block->rows), false);
    run_trips(e, step, loop, windows, &trips, sets.index);
    block_barrier(e);
    store_rows(e, step, windows, sets.index, trips.count);
    steps_close(e, &sets);
    block_barrier(e);
    set_trip(e, &trips, trips.count);
}

void emit_column_tiles(Emitter *e, const LoopKernel *kernel) {
    Lockstep step = start_lockstep(e, kernel, 1);
    Block block = {
        narrow_word(e, PREDEFINED_BLOCK_DIM, 0),
        .columns = times(e, narrow_word(e, PREDEFINED_BLOCK_DIM, 1), i32(e, step.tiling->depth))};
    LLVMValueRef counts[MAX_RANK] = {0}, total = i32(e, 1);
    for (int i = 0; i < kernel->loops.count; i++) {
        counts[i] = mapped_count(e, &step, i);
        total = times(e, total, counts[i]);
    }
    LLVMValueRef column =
        plus(e, times(e, narrow_word(e, PREDEFINED_BLOCK_IDX, 0), block.columns), step.thread);
    block.is_owner = stack_variable(e, int_type(e, 1),
                                    both(e, compare(e, LLVMIntSLT, step.thread, block.columns),
                                         compare(e, LLVMIntSLT, column, total)));
    step.state = &block;
    step.emit_run = emit_for_owners;
    step.emit_loop = emit_sweep;
    split_position(e, &step, column, counts);
    set_iteration(e, &step, NULL, NULL);
    emit_in_lockstep(e, &step, step.tiling->body);
}
