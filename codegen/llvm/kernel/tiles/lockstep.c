// A body whose tiled loops a whole block runs in step, and several iterations of it in one thread.
#include "codegen/llvm/kernel/tiles/lockstep.h"

// ---- Copies ----

bool is_private_variable(const LoopKernel *kernel, const Symbol *symbol) {
    bool is = !symbol->is_dummy && !symbol->selector && symbol->memory == MEMORY_THREAD &&
              !symbol_is_indirect(symbol) && !symbol->cray_pointer;
    VEC_EACH (variable, kernel->variables)
        is |= (*variable)->own == symbol && (*variable)->is_changed;
    return is;
}

// It starts with the values of the original.
static Map separate_variables(Emitter *e, const LoopKernel *kernel) {
    Map variables = {0};
    VEC_EACH (entry, e->frame.variables.entries) {
        Variable *variable = entry->value;
        if (is_private_variable(kernel, entry->key)) {
            const Place *original = &variable->place;
            variable = ARENA_NEW(e->arena, Variable);
            variable->place = *original;
            LLVMValueRef count = place_count(e, original);
            variable->place.address =
                place_temporary(e, original->type, original->length, 1, &count, 0).address;
            unsigned alignment = (unsigned)type_alignment(original->type);
            LLVMBuildMemCpy(BUILDER, variable->place.address, alignment, original->address,
                            alignment, times(e, count, place_element_size(e, original)));
        }
        map_put(e->arena, &variables, entry->key, variable);
    }
    return variables;
}

// Columns have one iteration, which needs no other to locate what it moves.
Lockstep start_lockstep(Emitter *e, const LoopKernel *kernel, int count) {
    Lockstep step = {kernel, kernel->tiling, count,
                     .copies = ARENA_ARRAY(e->arena, Copy, count + 1)};
    step.thread = plus(e, narrow_word(e, PREDEFINED_THREAD_IDX, 0),
                       times(e, narrow_word(e, PREDEFINED_THREAD_IDX, 1),
                             narrow_word(e, PREDEFINED_BLOCK_DIM, 0)));
    if (step.tiling->scope)
        bind_scope(e, step.tiling->scope);
    for (int i = 1; i <= count; i++)
        step.copies[i].variables = count > 1 ? separate_variables(e, kernel) : e->frame.variables;
    step.current = step.copies;
    return step;
}

void enter_copy(Emitter *e, Lockstep *step, int copy) {
    Copy *left = step->current, *entered = step->current = &step->copies[copy];
    left->variables = e->frame.variables;
    left->wide_indices = e->frame.wide_indices;
    left->vectors = e->frame.vectors;
    e->frame.variables = entered->variables;
    e->frame.wide_indices = entered->wide_indices;
    e->frame.vectors = entered->vectors;
}

// ---- The mapped loops ----

LLVMValueRef mapped_count(Emitter *e, const Lockstep *step, int loop) {
    return LLVMBuildTrunc(BUILDER, read_symbol(e, step->kernel->loops.items[loop].count),
                          int_type(e, 32), "");
}

void split_position(Emitter *e, Lockstep *step, LLVMValueRef position, const LLVMValueRef *counts) {
    int last = -1;
    for (int i = 0; i < MAX_RANK; i++)
        last = counts[i] ? i : last;
    for (int i = 0; i <= last; i++) {
        if (!counts[i])
            continue;
        step->trips[i] = i == last ? position : LLVMBuildURem(BUILDER, position, counts[i], "");
        position = i == last ? NULL : LLVMBuildUDiv(BUILDER, position, counts[i], "");
    }
}

void locate_block(Emitter *e, Lockstep *step, LLVMValueRef width, LLVMValueRef height) {
    LLVMValueRef counts[MAX_RANK] = {0};
    for (int i = 0; i < step->kernel->loops.count; i++)
        counts[i] = i == step->tiling->x || i == step->tiling->y ? NULL : mapped_count(e, step, i);
    split_position(e, step, narrow_word(e, PREDEFINED_BLOCK_IDX, 2), counts);
    step->trips[step->tiling->x] = times(e, narrow_word(e, PREDEFINED_BLOCK_IDX, 0), width);
    step->trips[step->tiling->y] = times(e, narrow_word(e, PREDEFINED_BLOCK_IDX, 1), height);
}

// Either may be NULL.
void set_iteration(Emitter *e, Lockstep *step, LLVMValueRef along_x, LLVMValueRef along_y) {
    LLVMValueRef is_real = bit(e, true);
    for (int i = 0; i < step->kernel->loops.count; i++) {
        LLVMValueRef trip = step->trips[i];
        LLVMValueRef along = i == step->tiling->x ? along_x : i == step->tiling->y ? along_y : NULL;
        if (along) {
            LLVMValueRef last = minus(e, mapped_count(e, step, i), i32(e, 1));
            trip = plus(e, trip, along);
            is_real = both(e, is_real, compare(e, LLVMIntSLE, trip, last));
            trip = smaller(e, trip, last);
        }
        set_index(e, &step->kernel->loops.items[i], widened(e, trip));
    }
    step->current->is_real = is_real;
    emit_statements(e, step->tiling->definitions);
}

// ---- Tiled loops ----

Trips trips_of(Emitter *e, const Stmt *loop) {
    debug_at(e, loop->span.location);
    CountedLoop limits = loop_limits(e, &loop->loop.controls.items[0]);
    return (Trips){&loop->loop.controls.items[0], limits.first, limits.step,
                   LLVMBuildTrunc(BUILDER, loop_trip_count(e, &limits), int_type(e, 32), "")};
}

void set_trip(Emitter *e, const Trips *trips, LLVMValueRef trip) {
    Place variable = place_of(e, trips->control->variable);
    trip = LLVMBuildIntCast2(BUILDER, trip, LLVMTypeOf(trips->first), true, "");
    // The distance from the first value need not fit in the variable's kind.
    LLVMValueRef value =
        LLVMBuildAdd(BUILDER, trips->first, LLVMBuildMul(BUILDER, trip, trips->step, ""), "");
    place_store(e, &variable, (Value){.type = variable.type, .ref = value});
}

void set_all_trips(Emitter *e, Lockstep *step, const Trips *trips, LLVMValueRef trip) {
    for (int i = step->count > 1 ? step->count : 0; i >= 0; i--) {
        enter_copy(e, step, i);
        set_trip(e, trips, trip);
    }
}

Steps steps_open(Emitter *e, LLVMValueRef start, LLVMValueRef end, LLVMValueRef step) {
    Steps steps = {stack_variable(e, int_type(e, 32), start), NULL, end, step,
                   new_block(e, "steps")};
    fall_into(e, steps.body);
    steps.index = get(e, steps.variable);
    return steps;
}

void steps_close(Emitter *e, const Steps *steps) {
    LLVMValueRef next = plus(e, steps->index, steps->step);
    set(e, steps->variable, next);
    continue_if(e, compare(e, LLVMIntSGE, next, steps->end), steps->body);
}

static void emit_common_do(Emitter *e, Lockstep *step, const TiledLoop *loop) {
    if (loop->tiles.count) {
        step->emit_loop(e, step, loop);
        return;
    }
    Trips trips = trips_of(e, loop->stmt);
    Steps steps = steps_open(e, i32(e, 0), trips.count, i32(e, 1));
    set_all_trips(e, step, &trips, steps.index);
    emit_in_lockstep(e, step, loop->stmt->loop.body);
    steps_close(e, &steps);
    set_all_trips(e, step, &trips, trips.count);
}

static void emit_common_if(Emitter *e, Lockstep *step, const Stmt *stmt) {
    LLVMBasicBlockRef done = new_block(e, "end");
    VEC_EACH (arm, stmt->arms) {
        debug_at(e, arm->location);
        LLVMBasicBlockRef next =
            open_if(e, arm->condition ? condition_of(e, arm->condition) : bit(e, true));
        emit_in_lockstep(e, step, arm->body);
        LLVMBuildBr(BUILDER, done);
        start_block(e, next);
    }
    fall_into(e, done);
}

void emit_in_lockstep(Emitter *e, Lockstep *step, StmtList statements) {
    StmtList run = {0};
    VEC_EACH (stmt, statements) {
        if (!has_tiled_loop(step->tiling, *stmt)) {
            VEC_PUSH(e->arena, &run, *stmt);
            continue;
        }
        if (run.count)
            step->emit_run(e, step, run);
        run = (StmtList){0};
        if ((*stmt)->kind == STMT_IF)
            emit_common_if(e, step, *stmt);
        else
            emit_common_do(e, step, tiled_loop_of(step->tiling, *stmt));
    }
    if (run.count)
        step->emit_run(e, step, run);
}

// ---- Elements ----

Place tile_slot(Emitter *e, const Tile *tile, int skipped, LLVMValueRef index) {
    Place slot = shared_slot(e, tile->elements.items[0]->type, widened(e, index));
    slot.address = advance(e, slot.address, i64(e, tile->offset + skipped));
    return slot;
}

void redirect_element(Emitter *e, const Expr *element, Place place) {
    Place *kept = ARENA_NEW(e->arena, Place);
    *kept = place;
    map_put(e->arena, &e->frame.vectors, element, kept);
}

void redirect_tile(Emitter *e, const Tile *tile, Place place) {
    VEC_EACH (element, tile->elements)
        redirect_element(e, *element, place);
}

Place new_register(Emitter *e, const Tile *tile) {
    return place_temporary(e, tile->elements.items[0]->type, NULL, 0, NULL, 0);
}

void move_element(Emitter *e, Place target, Place source) {
    place_store(e, &target, place_load(e, &source));
}

// A product that is stored is rounded, and must be here too. So the register's address is not known
// until the body has been inlined in its variant, which is after products are fused.
void hold_tiles(Emitter *e, Lockstep *step) {
    TileList tiles = step->tiling->tiles;
    Place *homes = step->current->homes = ARENA_ARRAY(e->arena, Place, tiles.count);
    e->frame.vectors = (Map){0};
    for (int i = 0; i < tiles.count; i++)
        if (tiles.items[i].kind == TILE_HELD)
            homes[i] = place_of(e, tiles.items[i].elements.items[0]);
    for (int i = 0; i < tiles.count; i++) {
        if (tiles.items[i].kind != TILE_HELD)
            continue;
        Place own = new_register(e, &tiles.items[i]);
        own.address = advance(e, own.address, choose(e, e->frame.is_usual, i64(e, 0), i64(e, 1)));
        if (tiles.items[i].is_loaded)
            move_element(e, own, homes[i]);
        redirect_tile(e, &tiles.items[i], own);
    }
}

void finish_copy(Emitter *e, Lockstep *step, StmtList statements) {
    TileList tiles = step->tiling->tiles;
    LLVMBasicBlockRef after = open_if(e, step->current->is_real);
    emit_statements(e, statements);
    for (int i = 0; i < tiles.count; i++)
        if (tiles.items[i].kind == TILE_HELD && tiles.items[i].is_stored)
            move_element(e, step->current->homes[i], place_of(e, tiles.items[i].elements.items[0]));
    fall_into(e, after);
}

// The CPU target never launches it, unless it has the GPU's schedules.
void emit_tiled_kernel(Emitter *e, const LoopKernel *kernel) {
    if (!is_for_gpu(e))
        return;
    start_loop_variables(e, kernel);
    switch (kernel->tiling->kind) {
    case CUF_TILES_OF_COLUMNS: emit_column_tiles(e, kernel); break;
    case CUF_TILES_TRANSPOSED: emit_transposed_tiles(e, kernel); break;
    case CUF_TILES_OF_PRODUCT:
    case CUF_TILES_JAMMED: emit_product_tiles(e, kernel); break;
    }
}
