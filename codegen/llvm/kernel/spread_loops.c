// The code by which a thread of a spread launch finds the thread that it stands for, and its share
// of that one's work. See codegen/nest/spread/spreading.h, and CufSpreading for the grid.
#include "codegen/llvm/build.h"
#include "codegen/nest/spread/spreading.h"
#include "rt/include/cufrt_spreading.h"

enum { X, Z = 2 };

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

LLVMBasicBlockRef open_piece(Emitter *e, const Stmt *stmt) {
    const Piece *piece = piece_of(e, stmt);
    if (!piece)
        return NULL;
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

void narrow_to_part(Emitter *e, const Stmt *stmt, CountedLoop *loop) {
    const Piece *piece = piece_of(e, stmt);
    if (!piece || piece->loop != stmt)
        return;
    LLVMTypeRef type = LLVMTypeOf(loop->first), wide = int_type(e, 64);
    LLVMValueRef bits = LLVMBuildZExt(BUILDER, proved_part_bits(e, piece), wide, "");
    LLVMValueRef part = LLVMBuildZExt(BUILDER, own_part(e), wide, "");
    LLVMValueRef count = loop_trip_count(e, loop), begin = part, end = count;
    LLVMValueRef first = loop->first, step = loop->step;
    if (e->frame.procedure->spreading->is_cyclic) {
        loop->step = LLVMBuildShl(BUILDER, step, LLVMBuildTrunc(BUILDER, bits, type, ""), "");
    } else {
        begin = LLVMBuildLShr(BUILDER, times(e, count, part), bits, "");
        end = LLVMBuildLShr(BUILDER, times(e, count, plus(e, part, i64(e, 1))), bits, "");
        LLVMValueRef last_trip = LLVMBuildTrunc(BUILDER, minus(e, end, i64(e, 1)), type, "");
        loop->last = LLVMBuildAdd(BUILDER, first, LLVMBuildMul(BUILDER, last_trip, step, ""), "");
    }
    loop->first =
        LLVMBuildAdd(BUILDER, first,
                     LLVMBuildMul(BUILDER, LLVMBuildTrunc(BUILDER, begin, type, ""), step, ""), "");
    LLVMValueRef has_trips =
        both(e, compare(e, LLVMIntSLT, begin, end),
             compare(e, LLVMIntEQ, LLVMBuildLShr(BUILDER, part, bits, ""), i64(e, 0)));
    int direction = LLVMConstIntGetSExtValue(step) > 0 ? 1 : -1;
    loop->first = choose(e, has_trips, loop->first, int_like(first, direction));
    loop->last = choose(e, has_trips, loop->last, int_like(first, 0));
}
