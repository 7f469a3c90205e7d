// Finds the work arrays whose stores no one needs.
//
// Such an array is one that only this file's statements can reach, and of which every read is in a
// fused nest that has just computed the element. So it does not matter how long the array lives, or
// what loops and calls are around those nests. If one of them is declined, its own statements store
// the elements before they read them.
//
// Planning starts by taking each candidate to be dead. One that turns out to have another read is
// revived, and since that may change the plans, they are made again.
#include "codegen/nest/fusion/fusion.h"

typedef struct WorkArray {
    bool may_be_dead;
    StepList reads;
    Map supplied; // the Expr of each read that the present plans take from a register
} WorkArray;

bool may_be_dead(Fuser *fuser, const Expr *array) {
    Work *work = fuser->work;
    if (array->kind != EXPR_VARIABLE || host_memory(array) != MEMORY_DEVICE ||
        !pass_is_on(&work->checker.context->options, "work-arrays"))
        return false;
    WorkArray *known = map_get(&fuser->work_arrays, array->symbol);
    if (!known) {
        known = ARENA_NEW(ARENA_OF(&work->checker), WorkArray);
        known->may_be_dead = find_all_reads(&work->liveness, array, &known->reads);
        map_put(ARENA_OF(&work->checker), &fuser->work_arrays, array->symbol, known);
    }
    return known->may_be_dead;
}

void note_supplied_reads(Fuser *fuser, const Plan *plan) {
    VEC_EACH (part, plan->parts)
        VEC_EACH (use, part->uses) {
            const ArrayUse *store = use->supplier ?: use->element;
            if (!store || !store->is_dropped)
                continue;
            WorkArray *known = map_get(&fuser->work_arrays, store->reference->array->symbol);
            map_put(fuser->builder.arena, &known->supplied, use->reference->expr, known);
        }
}

bool revive_work_arrays(Fuser *fuser) {
    bool any = false;
    VEC_EACH (entry, fuser->work_arrays.entries) {
        WorkArray *known = entry->value;
        VEC_EACH (read, known->reads)
            if (known->may_be_dead &&
                !((*read)->expr && map_get(&known->supplied, (*read)->expr))) {
                known->may_be_dead = false;
                any = true;
            }
        known->supplied = (Map){0};
    }
    return any;
}
