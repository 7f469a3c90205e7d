// Orders a nest's loops by how their indices move through memory, so that a warp's accesses join
// and the CPU's inner loop has unit strides, whatever order the source has:
//
//     do i; do j; a(i, j) = b(i, j)*c(j)        becomes        do j; do i; ...
//
// Each place, from the innermost, goes to the loop that most accesses would choose. Iterations are
// independent, so only a last value or a run in one thread could tell.
#include "codegen/nest/analysis.h"
#include "frontend/effects/side_effects.h"

// It grows with the distance between the elements of consecutive iterations.
static int64_t stride_rank(const Access *access, int loop) {
    enum { FACTOR_BITS = 32, DIMENSION_SHIFT = 48 };
    for (int64_t d = 0; d < access->element->subscript.subscripts.count; d++) {
        const Affine *estimate = &access->estimates[d];
        if (!(estimate->loops & (1U << (unsigned)loop)))
            continue;
        int64_t rank = INT32_MAX;
        VEC_EACH (term, estimate->terms)
            if (estimate->is_known && term->loop == loop)
                rank = (term->scales.count * (INT64_C(1) << FACTOR_BITS)) +
                       (term->factor > -INT32_MAX && term->factor < INT32_MAX
                            ? (term->factor < 0 ? -term->factor : term->factor)
                            : INT32_MAX);
        return (d * (INT64_C(1) << DIMENSION_SHIFT)) + rank;
    }
    return INT64_MAX;
}

// Which of `count` loops to put first; on a tie, the earliest. An access that fewer loops move than
// another's is mostly in the cache, and has no vote. A scattered store costs twice a load.
static int elect(const Nest *nest, const int *loops, int count) {
    int votes[MAX_RANK] = {0}, most_loops = 0, elected = 0;
    VEC_EACH (access, nest->accesses)
        most_loops = count_loops_in(access) > most_loops ? count_loops_in(access) : most_loops;
    VEC_EACH (access, nest->accesses) {
        int best = 0;
        for (int i = 1; i < count; i++)
            best = stride_rank(access, loops[i]) < stride_rank(access, loops[best]) ? i : best;
        if (count_loops_in(access) == most_loops && stride_rank(access, loops[best]) < INT64_MAX)
            votes[best] += access->reads + (2 * access->writes);
    }
    for (int i = 1; i < count; i++)
        elected = votes[i] > votes[elected] ? i : elected;
    return elected;
}

// The lanes of an array statement's warp may share its inner loop.
static bool can_interchange(const Nest *nest, const Options *options) {
    bool can = options->optimization && !options->check_races && nest->order == LOOP_PARALLEL &&
               !nest->can_run_in_order && !is_meant_for_one_thread(nest) &&
               !(nest->is_assignment && nest->inner_loops.count);
    VEC_EACH (variable, nest->variables)
        can &= !(*variable)->last_value;
    for (int axis = 0; axis < LOOP_AXES; axis++)
        can &= !has_side_effects(nest->launch.grid[axis]) &&
               !has_side_effects(nest->launch.block[axis]);
    return can;
}

void interchange_loops(Work *work, Nest *nest) {
    if (!can_interchange(nest, &work->checker.context->options))
        return;
    int count = nest->loops.count, order[MAX_RANK];
    NestLoop written[MAX_RANK];
    for (int i = 0; i < count; i++) {
        order[i] = i;
        written[i] = nest->loops.items[i];
    }
    bool has_moved = false;
    for (int place = 0; place < count; place++)
        for (int i = place + elect(nest, order + place, count - place); i > place; i--) {
            int moved = order[i];
            order[i] = order[i - 1];
            order[i - 1] = moved;
            has_moved = true;
        }
    if (!has_moved)
        return;
    for (int i = 0; i < count; i++) {
        nest->loops.items[i] = written[order[i]];
        nest->loops.items[i].written_at = order[i];
    }
    // The directive's shapes were for the other order.
    for (int axis = 0; axis < LOOP_AXES; axis++)
        nest->launch.grid[axis] = nest->launch.block[axis] = NULL;
    nest->is_interchanged = true;
    find_accesses(work, nest);
}
