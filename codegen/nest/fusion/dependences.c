// Decides whether a plan keeps the program's dependences, and which iterations it must repeat.
//
// Two uses of an array, of which one is a store, must be *apart*, so that they never meet, or else
// be a constant distance from each other. At a distance of 0 one thread makes both, in order. At
// any other, a read needs a *supplier*: the thread runs the iteration of the store once more, as an
// *instance* that leaves its values in registers. That instance's own reads are then checked too.
#include "codegen/nest/fusion/fusion.h"

typedef struct Dependence {
    ArrayUse *first, *second;
    Relationship relationship;
} Dependence;
typedef VEC(Dependence) DependenceList;

static void refuse(Plan *plan, const ArrayUse *use) {
    plan->obstacle =
        arena_format(plan->arena, "an iteration would use elements of %s that another assigns",
                     describe_expr(&plan->fuser->builder.checker,
                                   use->reference->expr ?: use->reference->array));
}

// ---- Uses that are apart ----

void require_natural(Plan *plan, Affine form) {
    VEC_EACH (other, plan->naturals)
        if (!affine_difference(plan->arena, *other, form).terms.count)
            return;
    VEC_PUSH(plan->arena, &plan->naturals, form);
}

// With `may_test`, the host may have to see to it. A range that ends at a bound is unlikely to
// pass.
static bool are_apart(Plan *plan, const ArrayReference *a, const ArrayReference *b, bool may_test) {
    for (int side = 0; side < 2 * a->rank; side++) {
        Interval below = (side % 2 ? a : b)->reach[side / 2],
                 above = (side % 2 ? b : a)->reach[side / 2];
        Affine between =
            affine_plus(plan->arena, affine_difference(plan->arena, above.low, below.high), -1);
        Affine form = simplified(plan, between);
        int64_t value;
        if (affine_is_constant(form, &value) && value >= 0)
            return true;
        if (may_test && form.is_known && !has_bound(between) && typical_value(form) >= 0) {
            require_natural(plan, form);
            return true;
        }
    }
    return false;
}

// ---- Finding them ----

static void join_families(Plan *plan, const Part *a, const Part *b) {
    int kept = a->family < b->family ? a->family : b->family, lost = a->family + b->family - kept;
    VEC_EACH (part, plan->parts)
        part->family = part->family == lost ? kept : part->family;
}

// `on_device = on_host` copies a structure's descriptors, so that its arrays have two names. The
// launch cannot compare those.
static bool may_be_copy_of(const Expr *array, const Expr *other) {
    return is_in_device_structure(array) && host_is_device_data(expr_base(array)) && other->rank &&
           type_equal(array->type, other->type) && !expr_same(expr_base(array), expr_base(other)) &&
           (may_be_given_twice(other) || symbol_is_indirect(expr_whole_symbol(other)));
}

static void compare_uses(Plan *plan, ArrayUse *first, ArrayUse *second,
                         DependenceList *dependences) {
    const ArrayReference *a = first->reference, *b = second->reference;
    if (first->part != second->part && (a->writes || b->writes) &&
        (may_be_copy_of(a->array, b->array) || may_be_copy_of(b->array, a->array))) {
        plan->obstacle =
            arena_format(plan->arena, "a copy of a structure may give %s another name",
                         describe_expr(&plan->fuser->builder.checker, (a->writes ? a : b)->array));
        return;
    }
    if (!share_array(first, second) || !may_overlap(a->data, b->data))
        return;
    Relationship relationship = relationship_of(plan, first, second);
    if (!a->writes && !b->writes) {
        if (relationship.may_be_same_element)
            join_families(plan, first->part, second->part);
        return;
    }
    bool must_be_apart = !relationship.has_distance || (!relationship.is_same_element &&
                                                        !distance_is_zero(relationship.distance));
    if (are_apart(plan, a, b, false) || (must_be_apart && are_apart(plan, a, b, true))) {
        plan->has_parts_apart |= first->part != second->part;
    } else if (!relationship.has_distance) {
        refuse(plan, second);
    } else {
        join_families(plan, first->part, second->part);
        VEC_PUSH(plan->arena, dependences, (Dependence){first, second, relationship});
    }
}

// A directive vouches for its own loop, but an array statement may read what it overwrites.
static DependenceList find_dependences(Plan *plan) {
    DependenceList dependences = {0};
    VEC_EACH (part, plan->parts)
        VEC_EACH (second, part->uses)
            for (Part *other = plan->parts.items; other < part + !part->member->nest; other++)
                VEC_EACH (first, other->uses)
                    if (!plan->obstacle && (other < part || first < second))
                        compare_uses(plan, first, second, &dependences);
    return dependences;
}

// ---- Suppliers ----

static void find_elements(const Plan *plan, Part *part) {
    VEC_EACH (use, part->uses)
        for (ArrayUse *store = part->uses.items; store <= use && !use->element; store++)
            if (store->reference->is_replaceable && share_array(store, use) &&
                relationship_of(plan, store, use).is_same_element)
                use->element = store;
}

bool is_at_most(Arena *arena, Affine a, Affine b) {
    int64_t gap;
    return affine_is_constant(affine_difference(arena, b, a), &gap) && gap >= 0;
}

// It relies on no assumption, so that it holds when the statements run unfused too.
static bool covers(Arena *arena, const ArrayReference *store, const ArrayReference *read) {
    bool does = store->fills_reach;
    for (int d = 0; d < store->rank; d++)
        does &= (store->starts_at_bound[d] ||
                 is_at_most(arena, store->reach[d].low, read->reach[d].low)) &&
                (store->ends_at_bound[d] ||
                 is_at_most(arena, read->reach[d].high, store->reach[d].high));
    return does;
}

static void find_supplier(const Plan *plan, ArrayUse *read, DependenceList dependences) {
    VEC_EACH (own, read->part->uses)
        if (own->reference->writes && share_array(own, read))
            return;
    const Dependence *found = NULL;
    VEC_EACH (dependence, dependences) {
        if (dependence->first != read && dependence->second != read)
            continue;
        if (!dependence->first->element || !dependence->relationship.is_same_element ||
            (found && found->first->element != dependence->first->element))
            return;
        found = dependence;
    }
    if (!found || !read->reference->is_element)
        return;
    read->supplier = found->first->element;
    read->distance = found->relationship.distance;
    read->is_covered = covers(plan->arena, read->supplier->reference, read->reference);
}

// `instance` is that of the read's own part.
bool is_in_register(const ArrayUse *read, Distance instance) {
    return read->supplier && (read->is_covered || read->supplier->is_dropped ||
                              !distance_is_zero(distance_sum(instance, read->distance)));
}

// A store that nothing at all reads stays, since the program may be timing it.
static bool can_drop(const Plan *plan, const ArrayUse *store) {
    bool is_read = false, is_covered = true;
    VEC_EACH (part, plan->parts)
        VEC_EACH (use, part->uses) {
            if (!share_array(use, store))
                continue;
            if (!use->element && !use->supplier)
                return false;
            is_read |= use->supplier != NULL;
            is_covered &= use->is_covered || !use->supplier;
        }
    if (!is_read || !may_be_dead(plan->fuser, store->reference->array))
        return false;
    VEC_EACH (part, plan->parts)
        VEC_EACH (use, part->uses)
            if (!is_covered && use->element == use && share_array(use, store) &&
                !has_fixed_reach(plan, use->reference))
                return false;
    return true;
}

// ---- Instances ----

static bool add_instance(const Plan *plan, Part *part, Distance distance) {
    enum { MOST_INSTANCES = 27 };
    VEC_EACH (instance, part->instances)
        if (distance_same(*instance, distance))
            return true;
    VEC_PUSH(plan->arena, &part->instances, distance);
    bool can = part->instances.count <= MOST_INSTANCES;
    if (distance_is_zero(distance))
        return can;
    VEC_EACH (use, part->uses)
        can &= !use->reference->writes || use->element;
    return can && !part->member->reduces &&
           pass_is_on(&plan->fuser->work->checker.context->options, "recompute");
}

// The parts after it have theirs.
static void find_instances(Plan *plan, Part *part) {
    part->has_effect = part->member->reduces;
    VEC_EACH (use, part->uses)
        part->has_effect |= use->reference->writes && !is_of_dropped_store(use);
    if (part->has_effect)
        add_instance(plan, part, (Distance){0});
    VEC_EACH (instance, part->instances)
        VEC_EACH (use, part->uses) {
            if (!is_in_register(use, *instance))
                continue;
            use->supplier->is_forwarded = true;
            if (!add_instance(plan, use->supplier->part, distance_sum(*instance, use->distance)))
                refuse(plan, use);
        }
}

// Where a supplier leaves an element out, the read finds one that no part stores.
static bool reaches_memory(const ArrayUse *use, Distance instance) {
    if (use->element)
        return distance_is_zero(instance) && !use->element->is_dropped;
    return !is_in_register(use, instance);
}

static void check_order(Plan *plan, const Dependence *dependence) {
    const ArrayUse *first = dependence->first, *second = dependence->second;
    VEC_EACH (one, first->part->instances)
        VEC_EACH (other, second->part->instances)
            if (reaches_memory(first, *one) && reaches_memory(second, *other) &&
                !distance_same(*one, distance_sum(*other, dependence->relationship.distance)))
                refuse(plan, second);
}

void order_parts(Plan *plan) {
    VEC_EACH (part, plan->parts) {
        part->family = (int)(part - plan->parts.items);
        find_elements(plan, part);
    }
    DependenceList dependences = find_dependences(plan);
    if (plan->obstacle)
        return;
    VEC_EACH (part, plan->parts)
        VEC_EACH (use, part->uses)
            find_supplier(plan, use, dependences);
    VEC_EACH (part, plan->parts)
        VEC_EACH (use, part->uses)
            use->is_dropped = use->element == use && can_drop(plan, use);
    for (int i = plan->parts.count - 1; i >= 0 && !plan->obstacle; i--)
        find_instances(plan, &plan->parts.items[i]);
    VEC_EACH (dependence, dependences)
        if (!plan->obstacle)
            check_order(plan, dependence);
}
