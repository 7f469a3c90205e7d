// The code by which a thread of a spread launch finds the thread that it stands for, and its share
// of that one's work. See codegen/nest/spread/spreading.h, and CufSpreading for the grid.
#include "codegen/llvm/build.h"
#include "codegen/nest/spread/spreading.h"
#include "rt/include/cufrt_spreading.h"

enum { X = 0, Z = 2 };

static LLVMValueRef part_bits(Emitter *e) {
    return both(e, e->frame.spread_word, i32(e, (1 << CUF_SPREAD_PHASE_SHIFT) - 1));
}

static LLVMValueRef above_part(Emitter *e, LLVMValueRef value) {
    return LLVMBuildLShr(BUILDER, value, part_bits(e), "");
}

static LLVMValueRef part_in(Emitter *e, LLVMValueRef value) {
    return both(e, value, negation(e, LLVMBuildShl(BUILDER, i32(e, -1), part_bits(e), "")));
}

// Its place among the threads of one row in all the copies of its block.
static LLVMValueRef place_in_row(Emitter *e) {
    return plus(e,
                times(e, part_in(e, launched_word(e, PREDEFINED_BLOCK_IDX, Z)),
                      launched_word(e, PREDEFINED_BLOCK_DIM, X)),
                launched_word(e, PREDEFINED_THREAD_IDX, X));
}

static LLVMValueRef own_part(Emitter *e) {
    return part_in(e, e->frame.procedure->spreading->is_cyclic
                          ? place_in_row(e)
                          : launched_word(e, PREDEFINED_BLOCK_IDX, Z));
}

LLVMValueRef unspread_word(Emitter *e, Predefined which, int axis) {
    if (which == PREDEFINED_THREAD_IDX && axis == X && e->frame.procedure->spreading->is_cyclic)
        return above_part(e, place_in_row(e));
    LLVMValueRef word = launched_word(e, which, axis);
    bool has_parts = axis == Z && (which == PREDEFINED_BLOCK_IDX || which == PREDEFINED_GRID_DIM);
    return has_parts ? above_part(e, word) : word;
}

static const Piece *piece_of(const Emitter *e, const Stmt *stmt) {
    return e->frame.spread_word ? map_get(&e->frame.procedure->spreading->pieces, stmt) : NULL;
}

static bool ascends(const LoopControl *control) {
    int64_t step = 1;
    expr_integer_value(control->step, &step);
    return step > 0;
}

static LLVMBasicBlockRef open_store(Emitter *e, const Stmt *stmt) {
    const Piece *piece =
        e->frame.spread_word ? map_get(&e->frame.procedure->spreading->stores, stmt) : NULL;
    if (!piece)
        return NULL;
    const LoopControl *control = piece->loop->loop.controls.items;
    return open_if(e, compare(e, ascends(control) ? LLVMIntSGE : LLVMIntSLE,
                              value_of(e, control->variable).ref, e->frame.own_first));
}

LLVMBasicBlockRef open_piece(Emitter *e, const Stmt *stmt) {
    const Piece *piece = piece_of(e, stmt);
    if (!piece)
        return open_store(e, stmt);
    LLVMValueRef skips = piece->loop ? i32(e, 0) : own_part(e);
    if (e->frame.procedure->spreading->phases > 1)
        skips = either(
            e, skips,
            both(e, e->frame.spread_word, i32(e, 1 << (CUF_SPREAD_PHASE_SHIFT + piece->phase))));
    return open_if(e, compare(e, LLVMIntEQ, skips, i32(e, 0)));
}

// Without a proof, the first of many parts is as the only one, and the others are past the end.
static LLVMValueRef proved_part_bits(Emitter *e, const Piece *piece) {
    LLVMValueRef bits = part_bits(e);
    VEC_EACH (control, piece->must_run)
        bits = choose(
            e,
            compare(e, LLVMIntSLE, index_of(e, (*control)->first), index_of(e, (*control)->last)),
            bits, i32(e, 0));
    return bits;
}

// It wraps round only for a part with no trips.
static LLVMValueRef index_at(Emitter *e, const CountedLoop *loop, LLVMValueRef trip) {
    trip = LLVMBuildTrunc(BUILDER, trip, LLVMTypeOf(loop->first), "");
    return LLVMBuildAdd(BUILDER, loop->first, LLVMBuildMul(BUILDER, trip, loop->step, ""), "");
}

// A warm-up may read a scalar that has no value yet, and LLVM would take a branch on that to be
// unreachable.
static void freeze_carried_values(Emitter *e, const WarmUp *warm_up) {
    VEC_EACH (scalar, warm_up->carried) {
        Place place = place_of(e, *scalar);
        Value value = place_load(e, &place);
        value.ref = LLVMBuildFreeze(BUILDER, value.ref, "");
        place_store(e, &place, value);
    }
}

void narrow_to_part(Emitter *e, const Stmt *stmt, CountedLoop *loop) {
    const Piece *piece = piece_of(e, stmt);
    if (!piece || piece->loop != stmt)
        return;
    const CountedLoop whole = *loop;
    LLVMValueRef bits = LLVMBuildZExt(BUILDER, proved_part_bits(e, piece), int_type(e, 64), "");
    LLVMValueRef part = LLVMBuildZExt(BUILDER, own_part(e), int_type(e, 64), "");
    LLVMValueRef count = loop_trip_count(e, &whole), begin = part, end = count;
    if (e->frame.procedure->spreading->is_cyclic) {
        loop->step = LLVMBuildShl(BUILDER, whole.step,
                                  LLVMBuildTrunc(BUILDER, bits, LLVMTypeOf(whole.step), ""), "");
    } else {
        begin = LLVMBuildLShr(BUILDER, times(e, count, part), bits, "");
        end = LLVMBuildLShr(BUILDER, times(e, count, plus(e, part, i64(e, 1))), bits, "");
        loop->last = index_at(e, &whole, minus(e, end, i64(e, 1)));
    }
    loop->first = e->frame.own_first = index_at(e, &whole, begin);
    if (piece->warm_up.trips) {
        freeze_carried_values(e, &piece->warm_up);
        loop->first = index_at(e, &whole,
                               larger(e, minus(e, begin, i64(e, piece->warm_up.trips)), i64(e, 0)));
    }
    LLVMValueRef has_trips =
        both(e, compare(e, LLVMIntSLT, begin, end),
             compare(e, LLVMIntEQ, LLVMBuildLShr(BUILDER, part, bits, ""), i64(e, 0)));
    loop->first = choose(e, has_trips, loop->first,
                         int_like(whole.first, ascends(stmt->loop.controls.items) ? 1 : -1));
    loop->last = choose(e, has_trips, loop->last, int_like(whole.first, 0));
}
