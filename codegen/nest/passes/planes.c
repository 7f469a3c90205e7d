// Gives a thread consecutive planes of a stencil, so that it loads once what they share:
//
//     v(i, j, k) = u(i, j, k - 1) + u(i, j, k) + u(i, j, k + 1)
//
// takes 6 loads for 4 values of k, in place of 12. The body is repeated for each plane, and LLVM
// finds the common loads, so a wrong estimate costs only time.
#include "codegen/nest/analysis.h"

enum {
    PLANES = 4,      // eight save more loads, but take longer on a GPU
    MOST_READS = 64, // that are compared with each other
    SAVED_SHARE = 5, // at least one load in so many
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

void group_planes(Work *work, Nest *nest) {
    Arena *arena = ARENA_OF(&work->checker);
    Schedule *schedule = &nest->schedules[ON_GPU];
    if (schedule->group_axis != ANY_AXIS || !nest->analysis->is_light)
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
    if (most_saved)
        schedule->group = PLANES;
}
