// The checks of -fcheck=bounds and -fcheck=pointer. Without those flags nothing here emits code.
#include "codegen/llvm/checks.h"

#include "codegen/llvm/build.h"
#include "codegen/nest/loop_kernel.h"
#include "frontend/support/buffer.h"

static bool checks_bounds(const Emitter *e) {
    return e->ir.context->options.check_bounds && !e->frame.speculates;
}

bool checks_are_on(const Emitter *e) {
    return checks_bounds(e) || (e->ir.context->options.check_pointers && !e->frame.speculates);
}

// "grid%cells" for grid(i)%cells(j).
static const char *name_of(Emitter *e, const Expr *expr) {
    if (expr->kind == EXPR_VARIABLE)
        return expr->symbol->name;
    if (expr->kind == EXPR_COMPONENT)
        return arena_format(e->arena, "%s%%%s", name_of(e, expr->component.base),
                            expr->component.symbol->name);
    if (expr->kind == EXPR_CALL)
        return expr->call.procedure->name;
    return expr_base(expr) ? name_of(e, expr_base(expr)) : "a constant";
}

// Each # in the text stands for the next of `numbers`, which ends with NULL.
static void fail_if(Emitter *e, LLVMValueRef condition, const Expr *expr, const char *text,
                    const LLVMValueRef *numbers) {
    if (equals_constant(condition, 0))
        return;
    LLVMBasicBlockRef after = open_if(e, condition);
    ValueList all = {0};
    for (; *numbers; numbers++)
        VEC_PUSH(e->arena, &all, *numbers);
    Buffer report = {.arena = e->arena};
    const LoopKernel *loop = e->frame.procedure->loop;
    buffer_add_text(&report, text);
    if (!loop)
        buffer_format(&report, ", in '%s'", e->frame.procedure->symbol->name);
    // The indices of an array statement's loops are not the user's.
    for (int i = 0; loop && !loop->nest->is_assignment && i < loop->loops.count; i++) {
        const Symbol *index = loop->loops.items[i].index;
        if (!map_get(&e->frame.wide_indices, index))
            continue;
        buffer_format(&report, ", %s%s = #", i ? "" : "in the iteration ", index->name);
        VEC_PUSH(e->arena, &all, value_as_index(e, place_load(e, &variable_of(e, index)->place)));
    }
    emit_failed_check(e, expr->span.location.file ? expr->span.location : e->at,
                      buffer_text(&report), all, after);
}

#define NUMBERS(...) ((LLVMValueRef[]){__VA_ARGS__ __VA_OPT__(, ) NULL})

// ---- Data that is not there ----

// A kernel is given a null address for an argument that the host has not allocated.
static const char *why_missing(const Symbol *symbol) {
    if (SYMBOL_HAS(symbol, ALLOCATABLE))
        return "allocated";
    if (SYMBOL_HAS(symbol, POINTER))
        return "associated";
    if (SYMBOL_HAS(symbol, OPTIONAL))
        return "present";
    const Procedure *owner = symbol->is_dummy ? symbol->owner->procedure : NULL;
    return owner && owner->is_kernel && !SYMBOL_HAS(symbol, VALUE) ? "allocated" : NULL;
}

void check_exists(Emitter *e, const Expr *expr, const Place *place) {
    const Symbol *whole = checks_are_on(e) ? expr_whole_symbol(expr) : NULL;
    const char *state = whole ? why_missing(whole) : NULL;
    if (!state)
        return;
    LLVMValueRef missing = negation(e, is_not_null(e, place->address));
    // An empty argument needs no address.
    if (whole->shape.kind == SHAPE_EXPLICIT && place->rank && !symbol_is_indirect(whole))
        missing = both(e, missing, compare(e, LLVMIntNE, place_count(e, place), i64(e, 0)));
    fail_if(e, missing, expr, arena_format(e->arena, "'%s' is not %s", name_of(e, expr), state),
            NUMBERS());
}

// ---- The memory behind an array ----

LLVMValueRef check_room_in_shared(Emitter *e, LLVMValueRef start) {
    if (!checks_bounds(e))
        return NULL;
    LLVMValueRef bytes =
        ir_call_named(&e->ir, "cuf.dynamic_shared_bytes", int_type(e, 32), &e->frame.thread, 1);
    return larger(e, minus(e, LLVMBuildZExt(BUILDER, bytes, int_type(e, 64), ""), start),
                  i64(e, 0));
}

static void check_room(Emitter *e, const Expr *expr, LLVMValueRef room, LLVMValueRef count,
                       LLVMValueRef size) {
    bool is_shared = expr->symbol->memory == MEMORY_SHARED;
    fail_if(e, compare(e, LLVMIntSGT, times(e, count, size), room), expr,
            arena_format(e->arena, "'%s' is used up to its element #, but %s has room for #",
                         name_of(e, expr),
                         is_shared ? "the launch's shared memory" : "its allocation"),
            NUMBERS(count, LLVMBuildSDiv(BUILDER, room, larger(e, size, i64(e, 1)), "")));
}

static LLVMValueRef room_of(Emitter *e, const Expr *expr) {
    return checks_bounds(e) && expr->kind == EXPR_VARIABLE ? map_get(&e->frame.rooms, expr->symbol)
                                                           : NULL;
}

void check_whole(Emitter *e, const Expr *expr, const Place *place) {
    check_exists(e, expr, place);
    LLVMValueRef room = room_of(e, expr);
    if (room && expr->symbol->shape.kind != SHAPE_ASSUMED_SIZE)
        check_room(e, expr, room, place_count(e, place), place_element_size(e, place));
}

// ---- Subscripts ----

static void check_index(Emitter *e, const Expr *expr, const Place *array, int d, LLVMValueRef index,
                        LLVMValueRef is_used) {
    const Dimension *dimension = &array->dimensions[d];
    LLVMValueRef upper = plus(e, dimension->lower, minus(e, dimension->extent, i64(e, 1)));
    LLVMValueRef has_end = compare(e, LLVMIntSGE, dimension->extent, i64(e, 0));
    LLVMValueRef outside = either(e, compare(e, LLVMIntSLT, index, dimension->lower),
                                  both(e, has_end, compare(e, LLVMIntSGT, index, upper)));
    bool is_endless = equals_constant(has_end, 0);
    fail_if(e, both(e, is_used, outside), expr,
            arena_format(e->arena, "index # of dimension %d of '%s' is outside its bounds #:%s",
                         d + 1, name_of(e, expr), is_endless ? "*" : "#"),
            NUMBERS(index, dimension->lower, is_endless ? NULL : upper));
}

// Returns the highest subscript.
static LLVMValueRef check_vector(Emitter *e, const Expr *expr, const Place *array, int d,
                                 const Dimension *selected) {
    LLVMValueRef highest = stack_variable(e, int_type(e, 64), array->dimensions[d].lower);
    Counter counter;
    LLVMValueRef position = counter_open(e, &counter, selected->extent);
    Place element = place_element(e, selected->vector, &position);
    LLVMValueRef index = value_as_index(e, place_load(e, &element));
    check_index(e, expr, array, d, index, bit(e, true));
    set(e, highest, larger(e, get(e, highest), index));
    counter_close(e, &counter);
    return get(e, highest);
}

// Returns the highest subscript.
static LLVMValueRef check_triplet(Emitter *e, const Expr *expr, const Place *array, int d,
                                  const Selection *selection, LLVMValueRef extent) {
    LLVMValueRef is_used = compare(e, LLVMIntSGT, extent, i64(e, 0));
    LLVMValueRef last = plus(e, selection->first,
                             times(e, minus(e, extent, i64(e, 1)), selection->step ?: i64(e, 1)));
    check_index(e, expr, array, d, selection->first, is_used);
    check_index(e, expr, array, d, last, is_used);
    return larger(e, selection->first, last);
}

void check_selections(Emitter *e, const Expr *expr, const Place *array, const Place *selected,
                      const Selection *selections) {
    if (!checks_bounds(e))
        return;
    LLVMValueRef before = i64(e, 0), stride = i64(e, 1); // in elements
    const Dimension *next = selected->dimensions;
    for (int d = 0; d < expr->subscript.subscripts.count; d++) {
        const Expr *subscript = expr->subscript.subscripts.items[d];
        LLVMValueRef highest;
        if (subscript->kind == EXPR_RANGE) {
            highest = check_triplet(e, expr, array, d, &selections[d], next++->extent);
        } else if (subscript->rank) {
            highest = check_vector(e, expr, array, d, next++);
        } else {
            highest = plus(e, selections[d].first, selections[d].shift);
            check_index(e, expr, array, d, highest, bit(e, true));
        }
        before = plus(e, before, times(e, minus(e, highest, array->dimensions[d].lower), stride));
        stride = times(e, stride, array->dimensions[d].extent);
    }
    LLVMValueRef room = room_of(e, expr->subscript.base);
    if (!room)
        return;
    LLVMValueRef is_empty = compare(e, LLVMIntEQ, place_count(e, selected), i64(e, 0));
    check_room(e, expr->subscript.base, room,
               choose(e, is_empty, i64(e, 0), plus(e, before, i64(e, 1))),
               place_element_size(e, array));
}

void check_step(Emitter *e, const Expr *section, LLVMValueRef step) {
    if (checks_bounds(e))
        fail_if(e, compare(e, LLVMIntEQ, step, i64(e, 0)), section,
                arena_format(e->arena, "a section of '%s' has a stride of 0", name_of(e, section)),
                NUMBERS());
}

void check_substring(Emitter *e, const Expr *expr, LLVMValueRef first, LLVMValueRef last,
                     LLVMValueRef length) {
    if (!checks_bounds(e))
        return;
    LLVMValueRef outside =
        either(e, compare(e, LLVMIntSLT, first, i64(e, 1)), compare(e, LLVMIntSGT, last, length));
    fail_if(
        e, both(e, compare(e, LLVMIntSLE, first, last), outside), expr,
        arena_format(e->arena, "substring #:# of '%s' is outside its bounds 1:#", name_of(e, expr)),
        NUMBERS(first, last, length));
}

// ---- Shapes ----

void check_conforms(Emitter *e, const Expr *expr, const char *role, const Array *array,
                    const Array *model) {
    if (!checks_bounds(e) || !array || array->rank != model->rank)
        return;
    const char *name =
        expr_root_symbol(expr) ? arena_format(e->arena, " '%s'", name_of(e, expr)) : "";
    for (int d = 0; d < array->rank; d++)
        if (array->extents[d] != model->extents[d])
            fail_if(e, compare(e, LLVMIntNE, array->extents[d], model->extents[d]), expr,
                    arena_format(e->arena, "dimension %d of %s%s has # elements, but needs #",
                                 d + 1, role, name),
                    NUMBERS(array->extents[d], model->extents[d]));
}
