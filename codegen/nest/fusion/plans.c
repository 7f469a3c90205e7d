// Plans one nest for some members, and weighs it against their own. Fusion saves passes over memory
// and launches. It loses if the body grows too large, if it repeats much arithmetic, or if many of
// the fused iterations have nothing to do.
#include "codegen/nest/fusion/fusion.h"

enum {
    MOST_NODES = 700,
    MOST_UNRELATED_NODES = 200, // with only launches to save
    OPERATIONS_PER_BYTE = 5,    // that a GPU does in the time that it takes to move one
    BYTES_OF_DROPPED = 16,      // a store and a load; a narrower type has quicker arithmetic too
    LAUNCHES_PER_PASS = 4,      // a pass over an array counts as so many
};
static const double chance_of_guess = 0.7;

// ---- Launches ----

static const LaunchRequest *launch_of(const Member *member) {
    static const LaunchRequest usual;
    return member->nest ? &member->nest->launch : &usual;
}

static bool has_grid(const Member *member) {
    Expr *const *grid = launch_of(member)->grid;
    return grid[0] || grid[1] || grid[2];
}

static const char *obstacle_between(const Member *a, const Member *b) {
    const LaunchRequest *x = launch_of(a), *y = launch_of(b);
    if (a->depth != b->depth)
        return "they have different numbers of loops";
    if (!expr_same(x->stream, y->stream))
        return "they may be in different streams";
    bool differ = !expr_same(x->bytes, y->bytes);
    for (int axis = 0; axis < LOOP_AXES; axis++)
        differ |= !expr_same(x->grid[axis], y->grid[axis]) ||
                  (has_grid(a) && !expr_same(x->block[axis], y->block[axis]));
    if (differ)
        return "they ask for different grids";
    // An intrinsic sets its totals, and a loop adds to what they held.
    return a->reduces && b->reduces && !a->nest != !b->nest ? "a loop and an intrinsic both reduce"
                                                            : NULL;
}

// ---- Boxes ----

static bool is_constant_with(const Plan *plan, Affine form, int64_t factor, const Term *unknown) {
    Affine multiple = affine_of_term(plan->arena, (Term){factor, unknown->scales, NO_LOOP});
    return affine_is_constant(affine_sum(plan->arena, form, multiple), &(int64_t){0});
}

// As `ng` in `do i = 1 - ng, 0`; or where it ends the loop over i of one slab and that over j of
// another, and no part is a cube of it.
static bool is_halo_width(const Plan *plan, const Term *unknown) {
    unsigned ended = 0;
    bool ends_several = false;
    VEC_EACH (part, plan->parts) {
        int ends = 0;
        for (int loop = 0; loop < plan->depth; loop++) {
            Interval box = part->member->box[loop];
            if (is_constant_with(plan, box.low, 1, unknown))
                return true;
            if (is_constant_with(plan, box.high, -1, unknown)) {
                ended |= 1U << (unsigned)loop;
                ends++;
            }
        }
        ends_several |= ends > 1;
    }
    return plan->depth > 2 && __builtin_popcount(ended) > 1 && !ends_several;
}

static double typical_extent(const Plan *plan, Interval box) {
    enum { TYPICAL_HALO = 3 };
    Affine last = affine_difference(plan->arena, box.high, box.low);
    double extent = 1;
    VEC_EACH (term, last.terms) {
        if (term->scales.count && !is_halo_width(plan, term))
            return TYPICAL_EXTENT;
        extent += (double)term->factor * (term->scales.count ? TYPICAL_HALO : 1);
    }
    return extent;
}

// As the host's test is likely to find.
static bool have_like_sizes(const Plan *plan) {
    double extents[MAX_RANK] = {0}, least = (double)INT64_MAX, all = 1;
    bool is_constant = true;
    VEC_EACH (part, plan->parts) {
        double size = 1;
        for (int loop = 0; loop < plan->depth && part->has_effect; loop++) {
            double extent = typical_extent(plan, part->box[loop]);
            extents[loop] = extent > extents[loop] ? extent : extents[loop];
            size *= extent;
            is_constant &= affine_is_constant(part->box[loop].high, &(int64_t){0});
        }
        least = part->has_effect && size < least ? size : least;
    }
    for (int loop = 0; loop < plan->depth; loop++)
        all *= extents[loop];
    return (is_constant && all <= FEW_ITERATIONS) ||
           all <= least * (plan->lanes > 1 ? MOST_WASTE_IN_LANES : MOST_WASTE);
}

// Returns whether some limits differ by more than a halo.
static bool compare_boxes(Plan *plan) {
    bool are_near = true;
    plan->has_one_box = true;
    for (int loop = 0; loop < plan->depth; loop++) {
        const Interval *first = NULL;
        VEC_EACH (part, plan->parts) {
            if (!part->has_effect)
                continue;
            first = first ?: &part->box[loop];
            Affine low = affine_difference(plan->arena, part->box[loop].low, first->low),
                   high = affine_difference(plan->arena, part->box[loop].high, first->high);
            plan->has_one_box &= !low.terms.count && !high.terms.count;
            are_near &= is_within_halo(low) && is_within_halo(high);
        }
    }
    return !are_near;
}

// A thread's loads could not pass its stores to the same array, so such parts get threads of their
// own, as do those with different boxes.
static void choose_lanes(Plan *plan) {
    bool can = plan->depth < MAX_RANK && (plan->has_parts_apart || !plan->has_one_box) &&
               !has_grid(plan->parts.items[0].member);
    int lanes = 0;
    VEC_EACH (part, plan->parts) {
        const Part *first = &plan->parts.items[part->family];
        part->lane = !can ? 0 : first == part ? lanes++ : first->lane;
    }
    plan->lanes = lanes > 1 ? lanes : 1;
}

// ---- What it saves ----

// Whether a part before its own has the element at hand.
static bool finds_earlier(const Plan *plan, const ArrayUse *use, bool is_store) {
    for (const Part *part = plan->parts.items; part < use->part; part++)
        VEC_EACH (earlier, part->uses)
            if (share_array(earlier, use) && (earlier->reference->writes || !is_store) &&
                relationship_of(plan, earlier, use).may_be_same_element)
                return true;
    return false;
}

static int count_saved_passes(const Plan *plan, const Part *part) {
    int saved = 0;
    VEC_EACH (use, part->uses) {
        bool is_first = true;
        for (const ArrayUse *other = part->uses.items; other < use && is_first; other++)
            is_first = !share_array(other, use) ||
                       other->reference->writes != use->reference->writes ||
                       !relationship_of(plan, other, use).is_same_element;
        saved += is_first && (use->is_dropped || finds_earlier(plan, use, use->reference->writes));
    }
    return saved;
}

// Those that only recomputing saves.
static int64_t count_recomputed_bytes(const Plan *plan, const ArrayUse *store) {
    VEC_EACH (part, plan->parts)
        VEC_EACH (use, part->uses)
            if (use->supplier == store && !distance_is_zero(use->distance))
                return store->is_dropped ? BYTES_OF_DROPPED
                                         : type_size(store->reference->expr->type);
    return 0;
}

static bool repeats_too_much(const Plan *plan) {
    int64_t room = 0;
    VEC_EACH (part, plan->parts) {
        if (part->instances.count)
            room -= (int64_t)part->member->cost.operations * (part->instances.count - 1);
        VEC_EACH (use, part->uses)
            room += use->is_forwarded ? OPERATIONS_PER_BYTE * count_recomputed_bytes(plan, use) : 0;
    }
    return room < 0;
}

static bool meets_reduction(const Plan *plan, const Part *part) {
    VEC_EACH (other, plan->parts)
        if (other->member->reduces && other->family == part->family)
            return true;
    return false;
}

// A reduction has few threads, so other work joins it only to share its data. Only in one loop do
// they move memory as fast as any, so that unrelated work can come along.
static bool burdens_reduction(const Plan *plan) {
    bool has_related = false, has_unrelated = false, is_flat = true;
    VEC_EACH (part, plan->parts) {
        is_flat &= plan->depth == 1 || part->member->is_flat;
        if (!part->member->reduces)
            *(meets_reduction(plan, part) ? &has_related : &has_unrelated) = true;
    }
    return plan->reduces && has_unrelated && !(has_related && is_flat);
}

// Programs have long runs of `a = 0`, which mostly run once.
static bool has_only_whole_transfers(const Plan *plan) {
    VEC_EACH (part, plan->parts) {
        const ArrayReference *store = part->member->references.items;
        if (!part->member->is_transfer)
            return false;
        for (int d = 0; d < store->rank; d++)
            if (!store->starts_at_bound[d] || !store->ends_at_bound[d])
                return false;
    }
    return true;
}

static const char *weigh(Plan *plan) {
    int nodes = 0, passes = 0, effects = 0;
    VEC_EACH (part, plan->parts) {
        nodes += part->member->cost.nodes * part->instances.count;
        passes += count_saved_passes(plan, part);
        effects += part->has_effect;
    }
    bool are_far = compare_boxes(plan);
    plan->lanes = 1;
    plan->is_small = !passes && !(plan->reduces && plan->has_one_box);
    if (!passes && !plan->reduces)
        choose_lanes(plan);
    plan->tests_sizes = are_far || plan->is_small;
    plan->is_guess |= are_far || plan->lanes > 1;
    plan->benefit = ((LAUNCHES_PER_PASS * passes) + plan->parts.count - 1) *
                    (plan->is_guess ? chance_of_guess : 1);
    if (nodes > MOST_NODES)
        return "the body would be too large";
    if (repeats_too_much(plan))
        return "computing the neighbours again would cost more than loading them";
    // Tests of the indices keep a thread's loads apart, which a reduction's few threads cannot
    // afford.
    if ((are_far && !have_like_sizes(plan)) ||
        (!plan->has_one_box &&
         ((plan->reduces && passes) || has_grid(plan->parts.items[0].member))))
        return "their limits differ too much";
    if (!effects || burdens_reduction(plan) ||
        (!passes && (nodes > MOST_UNRELATED_NODES || has_only_whole_transfers(plan))))
        return "they have no data in common";
    return NULL;
}

Plan *make_plan(Fuser *fuser, Arena *arena, MemberList members) {
    Plan *plan = ARENA_NEW(arena, Plan);
    *plan = (Plan){fuser, arena, .depth = members.items[0]->depth};
    VEC_EACH (member, members) {
        VEC_EACH (part, plan->parts)
            plan->obstacle = plan->obstacle ?: obstacle_between(part->member, *member);
        plan->reduces |= (*member)->reduces;
        VEC_PUSH(arena, &plan->parts, (Part){.member = *member});
    }
    if (!plan->obstacle)
        align_parts(plan);
    if (!plan->obstacle)
        order_parts(plan);
    if (!plan->obstacle)
        plan->obstacle = weigh(plan);
    return plan;
}
