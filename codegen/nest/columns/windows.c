// Replaces a local array by a window on the few levels that are live in one trip of a joined loop.
//
//     f(0) = 0                                w(-1) = 0
//     do k = 1, n                             do k = 1, n
//       f(k) = f(k - 1)*r + x(i, k)    ->       w(0) = w(-1)*r + x(i, k)
//     end do                                    w(-1) = w(0);  w(0) = 0
//     y(i) = f(n)                             end do
//                                             y(i) = w(-1)
//
// A *slot* is a level's distance from the loop's index, which before the loop counts as the first
// level, and after it as the one past the last. In a stage, a slot is computed from the subscript,
// as (k - 1) - k. So the window stays in memory until products have been fused into sums, and the
// same ones are fused as if the array had stayed.
#include "codegen/nest/columns/stages.h"

#include "frontend/effects/dependence.h"
#include "frontend/effects/invariance.h"
#include "frontend/support/diagnostics.h"

enum {
    MOST_SLOTS = 8,
    MOST_MOVED_ELEMENTS = 64, // in each trip
};

typedef struct Subscripted {
    Expr *element;
    const Item *stage; // NULL outside the loop
    int slot;
} Subscripted;

typedef struct Window {
    Symbol *array;
    int dimension;
    VEC(Subscripted) references;
    Stmt *filling; // that first gives the whole array one constant, if any does
    int64_t oldest, newest;
    int64_t oldest_before, newest_after; // of the slots that are used outside the loop
} Window;

// ---- Which arrays ----

bool is_scratch_array(const Joiner *joiner, const Symbol *array) {
    const Expr *data = &(Expr){.kind = EXPR_VARIABLE, .symbol = (Symbol *)array};
    return is_private_data(data) && !may_have_alias(data) && !array->is_dummy &&
           !array->is_result && !array->selector && !array->value_on_entry &&
           array->owner->procedure == joiner->procedure && !map_get(&joiner->kept, array) &&
           array->shape.kind == SHAPE_EXPLICIT && array->type.category != TYPE_DERIVED &&
           array->type.category != TYPE_CHARACTER;
}

// Nothing may be left in an array from an earlier time that the run ran.
static bool runs_afresh(Joiner *joiner) {
    VEC_EACH (loop, joiner->around)
        if ((*loop)->kind != STMT_DO ||
            dependence_of(&(LoopQuestion){joiner->effects, joiner->flow, .loop = *loop}).obstacle)
            return false;
    return !joiner->has_jumps && !joiner->procedure->facts.takes_addresses;
}

static const Item *item_with(const Run *run, const Step *step) {
    VEC_EACH (item, run->items)
        if (step->index >= item->steps.begin && step->index < item->steps.end)
            return item;
    return NULL;
}

static bool fills(const Joiner *joiner, const Run *run, const Step *step) {
    const Extent *first = map_get(&joiner->flow->extents, run->items.items[0].stmt);
    bool is_whole = step->data->kind == EXPR_VARIABLE;
    for (int d = 0; step->data->kind == EXPR_SUBSCRIPT && d < step->data->rank; d++) {
        const Expr *range = step->data->subscript.subscripts.items[d];
        is_whole = (!d || is_whole) && step->data->rank == step->data->subscript.subscripts.count &&
                   range->kind == EXPR_RANGE && !range->range.first && !range->range.last &&
                   !range->range.step;
    }
    // So it runs whenever the loop does.
    const Step *guard = joiner->flow->steps.items[first->all.begin]->guard;
    return is_whole && step->stored && !step->stored->rank && !step->is_by_callee &&
           step->expr == step->stmt->assignment.target && (!step->guard || step->guard == guard);
}

// The slot of a subscript outside the loop, where the index counts as `index`.
static bool slot_from(const Joiner *joiner, const Run *run, Expr *subscript, Position index,
                      int64_t *slot) {
    Position level = position_of(subscript);
    Changes changes =
        changes_in(joiner->builder.arena, joiner->flow, (StepRange){0, joiner->flow->steps.count});
    *slot = run->step * (level.offset - index.offset);
    return expr_same(level.base, index.base) && is_invariant(&changes, level.base) &&
           *slot >= -MOST_SLOTS && *slot <= MOST_SLOTS;
}

static bool add_reference(Joiner *joiner, const Run *run, Range range, Window *window,
                          const Step *step) {
    const Item *item = item_with(run, step);
    if (item && item->is_dead)
        return true;
    const Extent *outer =
        joiner->around.count ? map_get(&joiner->flow->extents, VEC_LAST(joiner->around)) : NULL;
    if (outer && (step->index < outer->body_start->index || step->index > outer->body_end->index))
        return false;
    bool is_in_stage = item && item->loop, is_after = step->index >= VEC_LAST(run->items).steps.end;
    if (!window->references.count && !window->filling && !is_in_stage && !is_after &&
        fills(joiner, run, step)) {
        window->filling = (Stmt *)step->stmt;
        return true;
    }
    Expr *element = element_of_step(joiner, step);
    if (!element || (!window->dimension && step->data->kind == EXPR_VARIABLE) ||
        expr_whole_symbol(element->subscript.base) != window->array)
        return false;
    Expr *subscript = element->subscript.subscripts.items[window->dimension];
    int64_t slot;
    if (is_in_stage) {
        Position level = position_of(subscript);
        const Extent *loop = map_get(&joiner->flow->extents, item->loop);
        if (!expr_same(level.base, control_of(item)->variable) ||
            step->index < loop->body_start->index)
            return false;
        slot = (run->step * level.offset) - item->delay;
    } else if (is_after) {
        range.last.offset += run->step;
        if (!range.knows_last || !slot_from(joiner, run, subscript, range.last, &slot))
            return false;
        window->newest_after = slot > window->newest_after ? slot : window->newest_after;
    } else {
        if (!range.knows_first || !slot_from(joiner, run, subscript, range.first, &slot))
            return false;
        window->oldest_before = slot < window->oldest_before ? slot : window->oldest_before;
    }
    window->oldest = slot < window->oldest ? slot : window->oldest;
    window->newest = slot > window->newest ? slot : window->newest;
    VEC_PUSH(joiner->builder.arena, &window->references,
             (Subscripted){element, is_in_stage ? item : NULL, (int)slot});
    return true;
}

// EXTENT_UNKNOWN if it is not constant, or is large.
static int64_t elements_in_slot(const Window *window) {
    int64_t count = 1;
    for (int d = 0; d < window->array->shape.rank; d++) {
        int64_t extent = d == window->dimension ? 1 : symbol_extent(window->array, d);
        if (extent < 0 || extent > MOST_MOVED_ELEMENTS || (count *= extent) > MOST_MOVED_ELEMENTS)
            return EXTENT_UNKNOWN;
    }
    return count;
}

static bool plan_window(Joiner *joiner, const Run *run, Range range, Window *window) {
    window->oldest = window->oldest_before = INT64_MAX;
    window->newest = window->newest_after = INT64_MIN;
    VEC_EACH (step, joiner->flow->steps)
        if (step_accesses(*step) && expr_root_symbol((*step)->data) == window->array &&
            !add_reference(joiner, run, range, window, *step))
            return false;
    int64_t slots = window->newest - window->oldest + 1, elements = elements_in_slot(window);
    int64_t levels = symbol_extent(window->array, window->dimension);
    // If the last level is well before the first, the two ends mean different elements by one slot.
    bool confuses_ends = window->newest_after > window->oldest_before ||
                         (window->filling && window->newest_after == window->oldest_before);
    if (slots > MOST_SLOTS || confuses_ends || (levels != EXTENT_UNKNOWN && levels <= slots))
        return false;
    if (elements == EXTENT_UNKNOWN)
        return slots == 1 && !window->filling && window->newest_after == INT64_MIN &&
               window->array->owner == joiner->procedure->scope;
    return slots * elements <= MOST_MOVED_ELEMENTS;
}

// ---- Rewriting ----

static Expr *declare_window(Joiner *joiner, const Window *window) {
    Builder *b = &joiner->builder;
    Symbol *symbol = ARENA_NEW(b->arena, Symbol);
    *symbol = *window->array;
    symbol->owner = joiner->procedure->scope;
    symbol->shape.bounds = ARENA_ARRAY(b->arena, Bounds, symbol->shape.rank);
    for (int d = 0; d < symbol->shape.rank; d++)
        symbol->shape.bounds[d] = window->array->shape.bounds[d];
    symbol->shape.bounds[window->dimension] =
        (Bounds){make_integer(b, window->oldest), make_integer(b, window->newest)};
    VEC_PUSH(b->arena, &b->locals, symbol);
    return variable_expr(&b->checker, symbol, b->span);
}

static Expr *slot_in_stage(Builder *b, const Run *run, const Item *stage, Expr *subscript) {
    Expr *index = control_of(stage)->variable;
    Expr *offset = run->step > 0 ? make_operation(b, subscript, OP_SUBTRACT, index)
                                 : make_operation(b, index, OP_SUBTRACT, subscript);
    return make_offset(b, make_index(b, offset), -stage->delay);
}

static Expr *whole_slot(Builder *b, const Window *window, Expr *variable, int64_t slot) {
    Expr *subscripts[MAX_RANK];
    for (int d = 0; d < variable->rank; d++)
        subscripts[d] = d == window->dimension ? make_integer(b, slot)
                                               : expr_new(b->checker.context, EXPR_RANGE, b->span);
    return make_element(b, variable, subscripts);
}

static void open_window(Joiner *joiner, const Run *run, const Window *window, StmtList *moves) {
    Builder *b = &joiner->builder;
    Expr *variable = declare_window(joiner, window);
    VEC_EACH (reference, window->references) {
        Expr *element = reference->element;
        if (element->subscript.base == variable) // one node can have several steps
            continue;
        ExprList subscripts = {0};
        VEC_EACH (subscript, element->subscript.subscripts)
            VEC_PUSH(b->arena, &subscripts, *subscript);
        Expr **level = &subscripts.items[window->dimension];
        *level = reference->stage ? slot_in_stage(b, run, reference->stage, *level)
                                  : make_integer(b, reference->slot);
        element->subscript.base = variable;
        element->subscript.subscripts = subscripts;
    }
    if (window->filling)
        window->filling->assignment.target = variable;
    for (int64_t slot = window->oldest; slot < window->newest; slot++)
        add_assignment(b, moves, whole_slot(b, window, variable, slot),
                       whole_slot(b, window, variable, slot + 1));
    // With no filling, this only tells LLVM that the old values are dead.
    if (elements_in_slot(window) != EXTENT_UNKNOWN)
        add_assignment(b, moves, whole_slot(b, window, variable, window->newest),
                       window->filling ? window->filling->assignment.value
                                       : make_zero(b, variable->type));
}

static void report(const Joiner *joiner, const Window *window, bool shrinks) {
    Context *context = joiner->effects->context;
    const Symbol *array = window->array;
    int slots = shrinks ? (int)(window->newest - window->oldest + 1) : 0;
    if (context->options.report_loops && shrinks)
        diag_info(context, array->location, "'%s' keeps only %d level%s at a time", array->name,
                  slots, slots == 1 ? "" : "s");
    else if (context->options.report_loops)
        diag_info(context, array->location,
                  "'%s' keeps all its levels, since more than a few are in use at once",
                  array->name);
}

StmtList shrink_to_windows(Joiner *joiner, const Run *run, Range range, bool *has_shrunk) {
    Arena *arena = joiner->builder.arena;
    VEC(Window) windows = {0};
    Map seen = {0};
    VEC_EACH (item, run->items)
        VEC_EACH (use, item->uses)
            if (!item->is_dead && use->dimensions && use->writes &&
                use->data->kind == EXPR_VARIABLE && is_scratch_array(joiner, use->data->symbol) &&
                !map_get(&seen, use->data->symbol)) {
                map_put(arena, &seen, use->data->symbol, use);
                VEC_PUSH(arena, &windows,
                         (Window){use->data->symbol, .dimension = __builtin_ctz(use->dimensions)});
            }
    StmtList moves = {0};
    if (!windows.count || !runs_afresh(joiner))
        return moves;
    VEC_EACH (window, windows) {
        bool shrinks = plan_window(joiner, run, range, window);
        if (shrinks || run->items.count > 1)
            report(joiner, window, shrinks);
        if (shrinks)
            open_window(joiner, run, window, &moves);
        *has_shrunk |= shrinks;
    }
    return moves;
}
