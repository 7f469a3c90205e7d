// Lays each member's loops over the fused ones, so that an element that one stores and another uses
// is met in one iteration:
//
//     do i = 2, n;  w(i) = ...         do i = 2, n;  w(i) = ...;  v(i - 1) = w(i)
//     v(:) = w(2:)                     if size(w) == n and size(v) == n - 1
//
// What is likely but unproved is assumed, and the host tests it. Each assumption takes one unknown
// out of all the forms, so that equal subscripts are then written alike.
#include "codegen/nest/fusion/fusion.h"

enum { MOST_HALO = 8, MOST_CANDIDATES = 8 };

// ---- Assumptions ----

Affine simplified(const Plan *plan, Affine form) {
    VEC_EACH (substitution, plan->substitutions)
        VEC_EACH (term, form.terms) {
            if (term->scales.count != 1 || !expr_same(term->scales.items[0], substitution->unknown))
                continue;
            form =
                affine_sum(plan->arena,
                           affine_difference(plan->arena, form, affine_of_term(plan->arena, *term)),
                           affine_times(plan->arena, substitution->value, term->factor));
            break;
        }
    return form;
}

static Affine gap_between(const Plan *plan, Affine a, Affine b) {
    return simplified(plan, affine_difference(plan->arena, a, b));
}

// It would rather lose a bound than one of the program's variables.
static void assume_zero(Plan *plan, Affine form) {
    form = simplified(plan, form);
    int64_t value;
    if (affine_is_constant(form, &value) || !form.is_known) {
        if (value || !form.is_known)
            plan->obstacle = "their shapes do not agree";
        return;
    }
    VEC_PUSH(plan->arena, &plan->zeros, form);
    const Term *chosen = NULL;
    VEC_EACH (term, form.terms)
        if (term->scales.count == 1 && (term->factor == 1 || term->factor == -1) &&
            (!chosen || !is_bound(chosen->scales.items[0])))
            chosen = term;
    if (!chosen)
        return;
    Affine others = affine_difference(plan->arena, form, affine_of_term(plan->arena, *chosen));
    VEC_PUSH(plan->arena, &plan->substitutions,
             (Substitution){chosen->scales.items[0],
                            affine_times(plan->arena, others, -chosen->factor)});
}

// ---- Two uses of an array ----

// Whether one loop moves both subscripts, and alike. `gap` is the second less the first.
static bool move_together(const Plan *plan, Affine a, Affine b, Term *moved, Affine *gap) {
    Term other = affine_loop_term(b);
    *moved = affine_loop_term(a);
    *gap = gap_between(plan, b, a);
    return moved->factor && moved->factor == other.factor && moved->loop == other.loop &&
           gap->is_known;
}

Relationship relationship_of(const Plan *plan, const ArrayUse *first, const ArrayUse *second) {
    Relationship found = {.is_same_element = true, .may_be_same_element = true};
    unsigned loops = 0;
    for (int d = 0; d < first->reference->rank; d++) {
        Term moved;
        Affine gap;
        int64_t elements;
        bool moves = move_together(plan, first->subscripts[d], second->subscripts[d], &moved, &gap);
        if (!affine_is_constant(gap, &elements) || elements < -INT32_MAX || elements > INT32_MAX ||
            (moves ? elements % moved.factor : elements)) {
            found.is_same_element = false;
            found.may_be_same_element &= !gap.is_known;
        } else if (moves && !(loops >> (unsigned)moved.loop & 1U)) {
            loops |= 1U << (unsigned)moved.loop;
            found.distance.trips[moved.loop] = elements / moved.factor;
        } else if (moves) {
            found.is_same_element &= found.distance.trips[moved.loop] == elements / moved.factor;
        }
    }
    found.has_distance = loops + 1 == 1U << (unsigned)plan->depth;
    found.is_same_element &= found.has_distance;
    found.may_be_same_element &= found.has_distance;
    return found;
}

static bool may_depend(const ArrayUse *a, const ArrayUse *b) {
    return (a->reference->writes || b->reference->writes) && share_array(a, b);
}

// `earlier` is each use of the parts before `part`.
#define EARLIER_USES(earlier, plan, part)                                                          \
    for (Part *earlier##_part = (plan)->parts.items; earlier##_part < (part); earlier##_part++)    \
        VEC_EACH (earlier, earlier##_part->uses)

// ---- Shifts ----

static void shift_part(const Plan *plan, Part *part, const Affine *shift) {
    Arena *arena = plan->arena;
    for (int loop = 0; loop < plan->depth; loop++) {
        Interval own = part->member->box[loop];
        part->shift[loop] = shift[loop];
        part->box[loop] = (Interval){gap_between(plan, own.low, shift[loop]),
                                     gap_between(plan, own.high, shift[loop])};
    }
    VEC_EACH (use, part->uses)
        for (int d = 0; d < use->reference->rank; d++) {
            Affine form = use->reference->subscripts[d];
            VEC_EACH (term, use->reference->subscripts[d].terms)
                if (term->loop != NO_LOOP)
                    form = affine_sum(arena, form,
                                      affine_times(arena, shift[term->loop], term->factor));
            use->subscripts[d] = simplified(plan, form);
        }
}

bool is_within_halo(Affine gap) {
    int64_t value;
    return affine_is_constant(gap, &value) && value >= -MOST_HALO && value <= MOST_HALO;
}

// Two loop kernels over nearly the same indices share them. Any others start together.
static Affine natural_shift(const Plan *plan, const Part *part, int loop) {
    Interval own = part->member->box[loop];
    if (part == plan->parts.items)
        return affine_constant(plan->arena, 0);
    for (const Part *other = part - 1; part->member->nest && other >= plan->parts.items; other--) {
        Interval theirs = other->member->box[loop];
        if (other->member->nest && (is_within_halo(gap_between(plan, own.low, theirs.low)) ||
                                    is_within_halo(gap_between(plan, own.high, theirs.high))))
            return other->shift[loop];
    }
    return gap_between(plan, own.low, part[-1].box[loop].low);
}

static int count_meetings(const Plan *plan, const Part *part) {
    int count = 0;
    EARLIER_USES(earlier, plan, part)
    VEC_EACH (use, part->uses) {
        if (!may_depend(earlier, use))
            continue;
        Relationship relationship = relationship_of(plan, earlier, use);
        count += relationship.is_same_element && distance_is_zero(relationship.distance);
    }
    return count;
}

// Changes the part's shifts to those with which the two meet. Returns whether they differ.
static bool shift_to_meet(const Plan *plan, const ArrayUse *earlier, const ArrayUse *use,
                          Affine *shift) {
    bool differs = false;
    for (int d = 0; d < use->reference->rank; d++) {
        Term moved;
        Affine gap;
        if (!move_together(plan, use->subscripts[d], earlier->subscripts[d], &moved, &gap) ||
            (moved.factor != 1 && moved.factor != -1) || !gap.terms.count)
            continue;
        shift[moved.loop] = affine_sum(plan->arena, use->part->shift[moved.loop],
                                       affine_times(plan->arena, gap, moved.factor));
        differs = true;
    }
    return differs;
}

static void choose_shifts(const Plan *plan, Part *part) {
    typedef struct Shifts {
        Affine of[MAX_RANK];
    } Shifts;
    Shifts best = {0}, candidates[MOST_CANDIDATES];
    for (int loop = 0; loop < plan->depth; loop++)
        best.of[loop] = natural_shift(plan, part, loop);
    shift_part(plan, part, best.of);
    int count = 0, most = count_meetings(plan, part);
    EARLIER_USES(earlier, plan, part)
    VEC_EACH (use, part->uses)
        if (count < MOST_CANDIDATES && may_depend(earlier, use)) {
            candidates[count] = best;
            count += shift_to_meet(plan, earlier, use, candidates[count].of);
        }
    for (int i = 0; i < count; i++) {
        shift_part(plan, part, candidates[i].of);
        int meetings = count_meetings(plan, part);
        best = meetings > most ? candidates[i] : best;
        most = meetings > most ? meetings : most;
    }
    if (count)
        shift_part(plan, part, best.of);
}

// ---- Bounds and boxes ----

// Arrays that are used side by side mostly have the same lower bounds.
static void assume_lower_bounds(Plan *plan, const ArrayUse *earlier, const ArrayUse *use) {
    for (int d = 0; d < use->reference->rank; d++) {
        Term moved;
        Affine gap;
        if (!move_together(plan, earlier->subscripts[d], use->subscripts[d], &moved, &gap) ||
            !has_bound(gap))
            continue;
        Affine unknowns = affine_plus(plan->arena, gap, -affine_constant_term(gap));
        assume_zero(plan, typical_value(unknowns) ? gap : unknowns);
    }
}

// Whether all the bounds in it are of one dimension, so that they are likely to agree.
static bool compares_like_bounds(Affine gap) {
    const Expr *dimension = NULL;
    VEC_EACH (term, gap.terms)
        VEC_EACH (scale, term->scales) {
            if (!is_bound(*scale))
                continue;
            dimension = dimension ?: (*scale)->intrinsic.arguments.items[1];
            if (!expr_same(dimension, (*scale)->intrinsic.arguments.items[1]))
                return false;
        }
    return dimension && !typical_value(gap);
}

// A loop kernel may well leave out the halo of an array that a statement takes whole. But a
// reduction is fused only if it does not.
static void assume_same_box(Plan *plan, const Part *earlier, const Part *part) {
    if (!plan->reduces && (earlier->member->nest || part->member->nest))
        return;
    for (int loop = 0; loop < plan->depth; loop++) {
        Interval a = earlier->box[loop], b = part->box[loop];
        for (int end = 0; end < 2; end++) {
            Affine gap = end ? gap_between(plan, b.high, a.high) : gap_between(plan, b.low, a.low);
            if (!compares_like_bounds(gap))
                continue;
            assume_zero(plan, gap);
            plan->is_guess = true;
        }
    }
}

void align_parts(Plan *plan) {
    VEC_EACH (part, plan->parts)
        VEC_EACH (mismatch, part->member->mismatches)
            assume_zero(plan, *mismatch);
    VEC_EACH (part, plan->parts) {
        VEC_EACH (reference, part->member->references)
            VEC_PUSH(plan->arena, &part->uses,
                     (ArrayUse){reference, part,
                                .subscripts = ARENA_ARRAY(plan->arena, Affine, reference->rank)});
        choose_shifts(plan, part);
        EARLIER_USES(earlier, plan, part)
        VEC_EACH (use, part->uses)
            if (may_depend(earlier, use))
                assume_lower_bounds(plan, earlier, use);
        if (part > plan->parts.items)
            assume_same_box(plan, part - 1, part);
    }
    VEC_EACH (part, plan->parts)
        shift_part(plan, part, part->shift);
}
