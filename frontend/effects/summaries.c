#include "frontend/effects/summaries.h"

#include "frontend/effects/paths.h"

enum { MOST_NESTED_SUMMARIES = 100 };

// All that a procedure does to one variable or component.
typedef struct Part {
    Expr *data;
    int dummy;
    Combiner combiner; // that every access has
    bool is_read, is_written, is_presumed, may_be_atomic;
    const Expr *stored;
} Part;
typedef VEC(Part) PartList;

// Subscripts are in the callee's names, so the designator is cut at the first.
static Expr *without_subscripts(Expr *data) {
    Expr *kept = data;
    for (Expr *part = data; expr_base(part); part = expr_base(part))
        if (part->kind == EXPR_SUBSCRIPT || part->kind == EXPR_SUBSTRING)
            kept = expr_base(part);
    return kept;
}

static int position_of(const Procedure *procedure, const Symbol *symbol) {
    for (int i = 0; i < procedure->dummies.count; i++)
        if (procedure->dummies.items[i] == symbol)
            return i;
    return -1;
}

static void note_access(Arena *arena, const Procedure *procedure, const Step *step, PartList *parts,
                        Summary *summary) {
    Expr *data = without_subscripts(step->data);
    const Symbol *root = expr_root_symbol(data);
    int dummy = position_of(procedure, root);
    bool is_own = dummy < 0 ? root->owner->procedure == procedure : SYMBOL_HAS(root, VALUE);
    // Where its own pointers lead is not followed.
    if (is_own && (goes_through_pointer(data) || root->cray_pointer))
        summary->has_side_effect = summary->may_use_globals = true;
    summary->has_side_effect |= is_own && symbol_is_static(root) && step_writes(step);
    if (is_own)
        return;
    Combiner combiner = data == step->data ? step->combiner : COMBINE_NONE;
    int at = 0;
    while (at < parts->count && !expr_same(parts->items[at].data, data))
        at++;
    if (at == parts->count)
        VEC_PUSH(arena, parts,
                 (Part){data, dummy, combiner, .is_presumed = true, .may_be_atomic = true});
    Part *part = &parts->items[at];
    part->combiner = part->combiner == combiner ? combiner : COMBINE_NONE;
    part->is_read |= step->kind == STEP_READ;
    if (step_writes(step)) {
        part->stored =
            !part->is_written || expr_same(part->stored, step->stored) ? step->stored : NULL;
        part->is_written = true;
    }
    part->is_presumed &= step->is_presumed || step->kind == STEP_READ;
    part->may_be_atomic &= step->may_be_atomic || step->kind == STEP_READ;
}

// The reads that may find the part as the caller left it, and then how surely it is assigned.
static StepKind add_reads(Arena *arena, Flow *flow, const Part *part, Summary *summary) {
    Reach reach = {flow, flow->entries, .data = part->data};
    paths_search(arena, &reach);
    CalleeEffect read = {STEP_READ, part->dummy, part->data, part->combiner, .is_presumed = true};
    Map originals = {0}; // many calls may lead to one read
    bool is_read = false;
    StepKind write = STEP_WRITE;
    VEC_EACH (item, reach.reached) {
        const Step *step = *item;
        bool is_of_part =
            step->kind == STEP_READ && expr_same(without_subscripts(step->data), part->data);
        if (!(is_of_part || step == flow->exit) || !paths_are_feasible(&reach, step, (StepList){0}))
            continue;
        if (!is_of_part) {
            write = STEP_MAY_WRITE;
        } else if (!part->combiner && !step->data->rank && step->data == step->expr &&
                   expr_same(step->data, part->data) &&
                   paths_doubt(arena, &reach, step) == DOUBT_MANY_PATHS) {
            const Step *original = step->original ? step->original : step;
            if (!map_get(&originals, original))
                VEC_PUSH(arena, &summary->effects,
                         (CalleeEffect){STEP_READ, part->dummy, part->data,
                                        .is_presumed = step->is_presumed, .original = original});
            map_put(arena, &originals, original, part->data);
        } else {
            is_read = true;
            read.is_presumed &= step->is_presumed;
        }
    }
    if (is_read)
        VEC_PUSH(arena, &summary->effects, read);
    return write;
}

static void summarise(Effects *effects, const Procedure *procedure, Summary *summary) {
    Arena *arena = &effects->context->arena;
    Flow *flow = flow_of_unit(effects, procedure->unit);
    PartList parts = {0};
    VEC_EACH (step, flow->steps) {
        if (step_accesses(*step))
            note_access(arena, procedure, *step, &parts, summary);
        summary->has_side_effect |= (*step)->kind >= STEP_SIDE_EFFECT;
        summary->may_use_globals |= (*step)->may_use_globals;
    }
    __typeof__(summary->effects) writes = {0};
    for (int i = 0; i < procedure->dummies.count; i++) {
        Symbol *dummy = procedure->dummies.items[i];
        if (!dummy || !(SYMBOL_HAS(dummy, VALUE) || SYMBOL_HAS(dummy, INTENT_OUT)))
            continue;
        Expr *whole = expr_new(effects->context, EXPR_VARIABLE, (Span){0});
        whole->symbol = dummy;
        if (SYMBOL_HAS(dummy, VALUE))
            VEC_PUSH(arena, &summary->effects, (CalleeEffect){STEP_READ, i, .data = whole});
        else
            VEC_PUSH(arena, &writes, (CalleeEffect){STEP_WRITE, i, .data = whole});
    }
    VEC_EACH (part, parts) {
        CalleeEffect effect = {STEP_READ, part->dummy, part->data, .combiner = part->combiner};
        if (SYMBOL_HAS(expr_root_symbol(part->data), INTENT_OUT) && part->dummy >= 0 &&
            !goes_through_pointer(part->data))
            continue;
        if (!part->is_written && !expr_base(part->data) &&
            part->data->type.category != TYPE_DERIVED) {
            VEC_PUSH(arena, &summary->effects, effect);
            continue;
        }
        effect.kind = add_reads(arena, flow, part, summary);
        effect.is_presumed = part->is_presumed;
        effect.may_be_atomic = part->may_be_atomic;
        effect.stored = part->stored;
        if (part->is_written)
            VEC_PUSH(arena, &writes, effect);
    }
    VEC_EACH (write, writes)
        VEC_PUSH(arena, &summary->effects, *write);
}

const Summary *summary_of(Effects *effects, Procedure *callee) {
    Arena *arena = &effects->context->arena;
    const Procedure *definition = effects->definition_of(effects->state, callee);
    if (!definition || effects->depth == MOST_NESTED_SUMMARIES)
        return NULL;
    Summary *summary = map_get(&effects->summaries, definition);
    if (summary)
        return summary == (void *)effects ? NULL : summary;
    map_put(arena, &effects->summaries, definition, effects); // marks it as begun
    summary = ARENA_NEW(arena, Summary);
    effects->depth++;
    summarise(effects, definition, summary);
    effects->depth--;
    map_put(arena, &effects->summaries, definition, summary);
    return summary;
}
