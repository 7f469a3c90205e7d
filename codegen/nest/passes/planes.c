// Gives a thread consecutive planes of a stencil, so that it loads once what they share:
//
//     v(i, j, k) = u(i, j, k - 1) + u(i, j, k) + u(i, j, k + 1)
//
// takes 10 loads for 8 values of k, in place of 24. The body is repeated for each plane, and LLVM
// finds the common loads, so a wrong estimate costs only time.
#include "codegen/nest/analysis.h"

enum {
    MOST_PLANES = 8,
    MOST_REPEATED_NODES = 1600, // for all the planes
    MOST_READS = 64,            // that are compared with each other
    SAVED_SHARE = 5,            // at least one load in so many
};

typedef VEC(const Access *) AccessList;

static AccessList distinct_reads(Arena *arena, const Nest *nest) {
    AccessList reads = {0};
    VEC_EACH (access, nest->accesses) {
        bool is_new = access->reads && reads.count < MOST_READS;
        VEC_EACH (other, reads)
            is_new = is_new && !expr_same((*other)->element, access->element);
        if (is_new)
            VEC_PUSH(arena, &reads, access);
    }
    return reads;
}

static bool is_ahead_of(Arena *arena, const Access *read, const Access *other, int loop) {
    return is_shifted(arena, other, read, loop, 1) || is_shifted(arena, other, read, loop, 2);
}

// Of each plane but the first.
static int count_saved(Arena *arena, const Nest *nest, AccessList reads, int loop) {
    int saved = 0;
    VEC_EACH (read, reads) {
        bool is_saved = false;
        VEC_EACH (other, reads)
            is_saved = is_saved || (other != read && is_ahead_of(arena, *other, *read, loop));
        saved += is_saved && !may_change(&nest->analysis->changes, (*read)->element);
    }
    return saved;
}

// The reads that bring each plane from memory: of each array, the one that is furthest ahead among
// those that planes share, or else the first. They are made before all the rest, which then find
// the cache filled.
static ExprList leading_reads(Arena *arena, AccessList reads, int loop) {
    ExprList leading = {0};
    for (int are_shared = 1; are_shared >= 0; are_shared--)
        VEC_EACH (read, reads) {
            bool follows = false, is_ahead = true;
            VEC_EACH (other, reads) {
                follows |= other != read && is_ahead_of(arena, *read, *other, loop);
                is_ahead &= other == read || !is_ahead_of(arena, *other, *read, loop);
            }
            VEC_EACH (element, leading)
                is_ahead &=
                    !expr_same((*element)->subscript.base, (*read)->element->subscript.base);
            if (is_ahead && follows == are_shared)
                VEC_PUSH(arena, &leading, (*read)->element);
        }
    return leading;
}

void group_planes(Work *work, Nest *nest) {
    Arena *arena = ARENA_OF(&work->checker);
    Schedule *schedule = &nest->schedules[ON_GPU];
    if (schedule->group_axis != ANY_AXIS)
        return;
    AccessList reads = distinct_reads(arena, nest);
    int most_saved = 0, last = nest->loops.count > LOOP_AXES ? 1 : nest->loops.count - 1;
    // On a tie the outer loop wins, since a block's rows share the cache.
    for (int loop = last; loop > 0; loop--) {
        int saved =
            nest->loops.items[loop].control.step ? 0 : count_saved(arena, nest, reads, loop);
        if (saved > most_saved && saved * SAVED_SHARE >= reads.count) {
            most_saved = saved;
            schedule->group_axis = loop;
        }
    }
    if (!most_saved)
        return;
    schedule->group =
        count_body_nodes(nest) * MOST_PLANES <= MOST_REPEATED_NODES ? MOST_PLANES : MOST_PLANES / 2;
    nest->analysis->leading_reads = leading_reads(arena, reads, schedule->group_axis);
}
