// Where the data that a designator selects is.
#include "codegen/llvm/array/sequences.h"
#include "codegen/llvm/build.h"
#include "codegen/llvm/checks.h"
#include "codegen/target/aliasing/slices.h"

#include <stdlib.h>

enum { AXES = 3 };

LLVMValueRef launched_word(Emitter *e, Predefined which, int axis) {
    int word = (AXES * ((int)which - PREDEFINED_THREAD_IDX)) + axis;
    LLVMValueRef arguments[] = {e->frame.thread, i32(e, word)};
    return ir_call_named(&e->ir, "cuf.index", int_type(e, 32), arguments, 2);
}

LLVMValueRef thread_word(Emitter *e, Predefined which, int axis) {
    LLVMValueRef value = (e->frame.spread_word ? unspread_word : launched_word)(e, which, axis);
    bool counts_from_one = which == PREDEFINED_THREAD_IDX || which == PREDEFINED_BLOCK_IDX;
    return counts_from_one ? plus(e, value, i32(e, 1)) : value;
}

static Place place_of_predefined(Emitter *e, const Symbol *symbol) {
    Place place = place_temporary(e, symbol->type, NULL, 0, NULL, 0);
    for (int axis = 0; axis < AXES; axis++)
        set(e, advance(e, place.address, i64(e, axis * (int64_t)sizeof(int32_t))),
            thread_word(e, symbol->predefined, axis));
    return place;
}

static Place place_of_variable(Emitter *e, const Symbol *symbol, const Expr *expr) {
    if (symbol->predefined)
        return place_of_predefined(e, symbol);
    if (SYMBOL_HAS(symbol, PARAMETER))
        return place_as_declared(e, symbol,
                                 place_of_constant(e, symbol->initializer->value).address, NULL);
    const Variable *variable = variable_of(e, symbol);
    if (variable->descriptor)
        return descriptor_read(e, variable->descriptor, symbol);
    Place place = variable->place;
    if (!place.address) {
        diag_error(e->ir.context, expr->span.location, "the bounds of '%s' depend on itself",
                   symbol->name);
        LLVMValueRef extents[MAX_RANK];
        for (int d = 0; d < symbol->shape.rank; d++)
            extents[d] = i64(e, 0);
        return place_temporary(e, symbol->type, NULL, symbol->shape.rank, extents, 0);
    }
    if (symbol->cray_pointer) {
        Place pointer = place_of_variable(e, symbol->cray_pointer, expr);
        place.address = LLVMBuildIntToPtr(BUILDER, place_load(e, &pointer).ref,
                                          pointer_type(e, SPACE_GENERIC), "");
        place.address = barred_if_host(e, place.address, symbol->name);
    }
    return place;
}

LLVMValueRef component_address(Emitter *e, const Place *object, const Symbol *component) {
    return advance(e, object->address, i64(e, component->offset));
}

// Of the object's first element.
Place place_of_component(Emitter *e, const Place *object, const Symbol *component) {
    LLVMValueRef address = component_address(e, object, component);
    if (symbol_is_indirect(component))
        return descriptor_read(e, address, component);
    Place place = place_as_declared(e, component, address, NULL);
    place.is_volatile = object->is_volatile;
    place.is_texture = object->is_texture;
    return place;
}

// `part` is a piece of the first element of `whole`; the result is that piece of each element.
static Place across_elements(Emitter *e, Place part, const Place *whole) {
    if (!whole->rank)
        return part;
    part.rank = whole->rank;
    part.dimensions = ARENA_ARRAY(e->arena, Dimension, whole->rank);
    for (int d = 0; d < whole->rank; d++) {
        part.dimensions[d] = whole->dimensions[d];
        part.dimensions[d].lower = i64(e, 1);
    }
    part.most_elements = whole->most_elements;
    part.sequence = whole->sequence;
    part.offset = NULL;
    part.contiguous = false;
    return part;
}

// Returns the first subscript.
static LLVMValueRef apply_triplet(Emitter *e, const Expr *section, const Dimension *from,
                                  const Expr *range, Dimension *to, Selection *selection) {
    LLVMValueRef first = range->range.first ? index_of(e, range->range.first) : from->lower;
    *to = (Dimension){.lower = i64(e, 1), .extent = from->extent, .stride = from->stride};
    if (!range->range.first && !range->range.last && !range->range.step)
        return first;
    LLVMValueRef last = range->range.last ? index_of(e, range->range.last)
                                          : plus(e, from->lower, minus(e, from->extent, i64(e, 1)));
    if (!range->range.step) {
        to->extent = extent_between(e, first, last);
        return first;
    }
    LLVMValueRef step = selection->step = index_of(e, range->range.step);
    check_step(e, section, step);
    LLVMValueRef count = LLVMBuildSDiv(BUILDER, plus(e, minus(e, last, first), step), step, "");
    to->extent = larger(e, count, i64(e, 0));
    to->stride = times(e, from->stride, step);
    return first;
}

static void apply_vector(Emitter *e, const Expr *array, const Dimension *from,
                         const Expr *subscript, Dimension *to) {
    const Array *indices = array_of(e, subscript);
    Place *vector = ARENA_NEW(e->arena, Place);
    *vector = may_overlap(array, subscript) ? array_copy(e, indices) : array_in_memory(e, indices);
    *to = (Dimension){i64(e, 1), indices->extents[0], from->stride, vector, from->lower};
}

static bool section_stays_contiguous(ExprList subscripts) {
    bool ended = false;
    VEC_EACH (item, subscripts) {
        const Expr *subscript = *item;
        bool is_range = subscript->kind == EXPR_RANGE;
        if (subscript->rank > 0 || (is_range && (ended || subscript->range.step)))
            return false;
        ended |= !is_range || subscript->range.first || subscript->range.last;
    }
    return true;
}

// Moves a subscript's constant terms to `*shift`, so that a(i - 1), a(i) and a(i + 1) share one
// address. LLVM cannot do this once it has extended a 32-bit sum.
static LLVMValueRef split_subscript(Emitter *e, const Expr *subscript, LLVMValueRef *shift) {
    if (subscript->kind != EXPR_OPERATION || subscript->value)
        return index_of(e, subscript);
    const Expr *left = subscript->operation.left, *right = subscript->operation.right;
    Operator op = subscript->operation.op;
    if (op == OP_ADD && left->value) {
        *shift = plus(e, *shift, index_of(e, left));
        return split_subscript(e, right, shift);
    }
    if ((op == OP_ADD || op == OP_SUBTRACT) && right->value) {
        *shift = (op == OP_ADD ? plus : minus)(e, *shift, index_of(e, right));
        return split_subscript(e, left, shift);
    }
    return index_of(e, subscript);
}

// Undoes split_subscript.
static LLVMValueRef joined(Emitter *e, LLVMValueRef rest, LLVMValueRef shift, bool fits_32_bits) {
    if (!fits_32_bits)
        return plus(e, rest, shift);
    LLVMValueRef sum = plus(e, LLVMBuildTrunc(BUILDER, rest, int_type(e, 32), ""),
                            LLVMBuildTrunc(BUILDER, shift, int_type(e, 32), ""));
    return LLVMBuildSExt(BUILDER, sum, int_type(e, 64), "");
}

static LLVMValueRef narrow_count(Emitter *e, const Place *array, LLVMValueRef bytes) {
    LLVMValueRef count = LLVMBuildExactSDiv(BUILDER, bytes, i64(e, type_size(array->type)), "");
    return LLVMBuildTrunc(BUILDER, count, int_type(e, 32), "");
}

// From the first element. Its terms may wrap, but their sum is in the array.
static LLVMValueRef index_from_far(Emitter *e, const Place *array, const LLVMValueRef *subscripts) {
    LLVMValueRef index = narrow_count(e, array, array->offset);
    for (int d = array->rank - 1; d >= 0; d--) {
        LLVMValueRef term =
            LLVMBuildMul(BUILDER, LLVMBuildTrunc(BUILDER, subscripts[d], int_type(e, 32), ""),
                         narrow_count(e, array, array->dimensions[d].stride), "");
        index = LLVMBuildAdd(BUILDER, index, term, "");
    }
    return index;
}

// From the element whose subscripts are all 0 if the array has an offset, and else from the first.
static LLVMValueRef index_from_near(Emitter *e, const Place *array, const LLVMValueRef *subscripts,
                                    bool fit_32_bits) {
    LLVMTypeRef narrow = int_type(e, 32);
    LLVMValueRef index = i32(e, 0);
    for (int d = array->rank - 1; d >= 0; d--) {
        const Dimension *dimension = &array->dimensions[d];
        LLVMValueRef lower = array->offset ? i64(e, 0) : dimension->lower;
        LLVMValueRef steps =
            fit_32_bits ? minus(e, LLVMBuildTrunc(BUILDER, subscripts[d], narrow, ""),
                                LLVMBuildTrunc(BUILDER, lower, narrow, ""))
                        : LLVMBuildTrunc(BUILDER, minus(e, subscripts[d], lower), narrow, "");
        index = plus(e, index, times(e, steps, narrow_count(e, array, dimension->stride)));
    }
    return index;
}

// An element's address by 32-bit arithmetic, which takes a GPU fewer than half the instructions.
// `subscripts` are whole but for the first, from which `shift` is split.
static LLVMValueRef address_in_small(Emitter *e, const Place *array, const LLVMValueRef *subscripts,
                                     LLVMValueRef shift, bool fit_32_bits) {
    LLVMValueRef index = array->has_far_origin ? index_from_far(e, array, subscripts)
                                               : index_from_near(e, array, subscripts, fit_32_bits);
    LLVMValueRef origin = array->offset && !array->has_far_origin
                              ? LLVMBuildGEP2(BUILDER, int_type(e, 8), array->address,
                                              (LLVMValueRef[]){array->offset}, 1, "")
                              : array->address;
    LLVMValueRef wide = LLVMBuildSExt(BUILDER, index, int_type(e, 64), "");
    LLVMValueRef base = LLVMBuildGEP2(
        BUILDER, LLVMArrayType2(int_type(e, 8), type_size(array->type)), origin, &wide, 1, "");
    LLVMValueRef shifted = times(e, shift, array->dimensions[0].stride);
    return LLVMBuildGEP2(BUILDER, int_type(e, 8), base, &shifted, 1, "");
}

static Place apply_subscripts(Emitter *e, const Place *array, const Expr *expr) {
    ExprList subscripts = expr->subscript.subscripts;
    Place place = *array;
    place.rank = 0;
    place.offset = NULL;
    place.dimensions = ARENA_ARRAY(e->arena, Dimension, subscripts.count);
    place.contiguous = array->contiguous && section_stays_contiguous(subscripts);
    place.most_elements = 1;
    LLVMValueRef bytes = array->offset ? array->offset : i64(e, 0);
    LLVMValueRef shifted_bytes = i64(e, 0);
    LLVMValueRef whole[MAX_RANK] = {0}, first_shift = i64(e, 0);
    Selection selections[MAX_RANK] = {0};
    bool fit_32_bits = true;
    for (int d = 0; d < subscripts.count; d++) {
        const Expr *subscript = subscripts.items[d];
        const Dimension *from = &array->dimensions[d];
        LLVMValueRef first = from->lower;
        int64_t most = 1;
        if (subscript->kind == EXPR_RANGE) {
            first = apply_triplet(e, expr, from, subscript, &place.dimensions[place.rank++],
                                  &selections[d]);
            if (!is_constant(from->extent, &most) || most < 0 || !array->most_elements)
                most = 0;
        } else if (subscript->rank) {
            apply_vector(e, expr, from, subscript, &place.dimensions[place.rank++]);
            most = 0;
        } else {
            LLVMValueRef shift = i64(e, 0);
            first = split_subscript(e, subscript, &shift);
            selections[d].shift = shift;
            int64_t amount;
            bool stays_split = !d && is_constant(shift, &amount) &&
                               amount <= INT32_MAX - CUF_SMALL_ELEMENTS &&
                               amount >= CUF_SMALL_ELEMENTS - INT32_MAX;
            first_shift = stays_split ? shift : first_shift;
            fit_32_bits &= subscript->type.kind <= 4;
            whole[d] = stays_split || !array->is_small
                           ? first
                           : joined(e, first, shift, subscript->type.kind <= 4);
            if (!equals_constant(shift, 0))
                shifted_bytes = plus(e, shifted_bytes, times(e, shift, from->stride));
        }
        selections[d].first = first;
        place.most_elements *= most;
        LLVMValueRef steps = array->offset ? first : minus(e, first, from->lower);
        bytes = plus(e, bytes, times(e, steps, from->stride));
    }
    check_selections(e, expr, array, &place, selections);
    // An empty section may start outside its array, and so may an element before its shift.
    if (place.rank || !equals_constant(shifted_bytes, 0)) {
        LLVMValueRef base = LLVMBuildGEP2(BUILDER, int_type(e, 8), array->address, &bytes, 1, "");
        place.address = LLVMBuildGEP2(BUILDER, int_type(e, 8), base, &shifted_bytes, 1, "");
    } else {
        place.address = advance(e, array->address, bytes);
    }
    if (array->is_small && !place.rank)
        place.address =
            choose(e, array->is_small, address_in_small(e, array, whole, first_shift, fit_32_bits),
                   place.address);
    place.is_small = NULL;
    place.contiguous |= !place.rank;
    return place.rank ? place : sequence_resolve(e, place);
}

// Only in a kernel's own statements does a name keep one array and one set of bounds throughout.
static LLVMValueRef slice_of(Emitter *e, const Expr *element) {
    const Symbol *array = expr_whole_symbol(element->subscript.base);
    const Options *options = &e->ir.context->options;
    if (!array || !e->frame.procedure || !e->frame.procedure->is_kernel || array->selector ||
        array->cray_pointer || SYMBOL_HAS(array, POINTER) ||
        (array->memory != MEMORY_DEVICE && array->memory != MEMORY_MANAGED) ||
        !pass_is_on(options, "updates"))
        return NULL;
    ExprList subscripts = element->subscript.subscripts;
    int dimension = subscripts.count - 1;
    int64_t constant = 0;
    while (dimension && !expr_integer_value(subscripts.items[dimension], &constant))
        dimension--;
    for (int i = 0; dimension && i < e->frame.procedure->dummies.count; i++)
        if (e->frame.procedure->dummies.items[i] == array)
            return slices_tag(&e->ir, i, dimension, constant);
    for (int i = 0; dimension && i < e->frame.procedure->facts.captures.count; i++)
        if (e->frame.procedure->facts.captures.items[i] == array)
            return slices_tag(&e->ir, -1 - i, dimension, constant);
    return NULL;
}

static Place place_of_subscript(Emitter *e, const Expr *expr) {
    const Expr *base = expr->subscript.base;
    if (base->kind != EXPR_COMPONENT) {
        Place array = place_or_nothing(e, base);
        check_exists(e, base, &array);
        Place place = apply_subscripts(e, &array, expr);
        place.slice = place.rank ? NULL : slice_of(e, expr);
        return place;
    }
    Place object = place_of(e, base->component.base);
    Place array = place_of_component(e, &object, base->component.symbol);
    check_exists(e, base, &array);
    return across_elements(e, apply_subscripts(e, &array, expr), &object);
}

static Place place_of_substring(Emitter *e, const Expr *expr) {
    Place whole = place_of(e, expr->substring.base);
    LLVMValueRef first = expr->substring.first ? index_of(e, expr->substring.first) : i64(e, 1);
    LLVMValueRef last = expr->substring.last ? index_of(e, expr->substring.last) : whole.length;
    check_substring(e, expr, first, last, whole.length);
    LLVMValueRef address = advance(e, whole.address, minus(e, first, i64(e, 1)));
    return across_elements(
        e, place_contiguous(e, expr->type, address, extent_between(e, first, last), 0, NULL),
        &whole);
}

static Place place_of_complex_part(Emitter *e, const Expr *expr) {
    Place whole = place_of(e, expr->complex_part.base);
    LLVMValueRef skipped = i64(e, expr->complex_part.imaginary ? type_size(expr->type) : 0);
    Place part = place_contiguous(e, expr->type, advance(e, whole.address, skipped), NULL, 0, NULL);
    part.is_volatile = whole.is_volatile;
    return across_elements(e, part, &whole);
}

Place place_or_nothing(Emitter *e, const Expr *expr) {
    if (expr->value && !(expr->rank && expr_whole_symbol(expr)))
        return expr->rank || type_is_in_memory(expr->type) ? place_of_constant(e, expr->value)
                                                           : place_of_value(e, value_of(e, expr));
    check_read_in_loop(e, expr);
    switch (expr->kind) {
    case EXPR_VARIABLE: return place_of_variable(e, expr->symbol, expr);
    case EXPR_SUBSCRIPT: {
        const Place *in_vector = map_get(&e->frame.vectors, expr);
        return in_vector && !checks_are_on(e) ? *in_vector : place_of_subscript(e, expr);
    }
    case EXPR_SUBSTRING: return place_of_substring(e, expr);
    case EXPR_COMPLEX_PART: return place_of_complex_part(e, expr);
    case EXPR_COMPONENT: {
        Place object = place_of(e, expr->component.base);
        return across_elements(e, place_of_component(e, &object, expr->component.symbol), &object);
    }
    default: break;
    }
    if (expr_is_pointer_call(expr))
        return place_of_pointer_call(e, expr);
    if (!expr->rank)
        return place_of_value(e, is_trim_call(expr) ? trimmed_copy(e, expr) : value_of(e, expr));
    const Array *array = array_of(e, expr);
    // An operation's result is not its operand, even when it has the same value.
    return expr->kind == EXPR_ARRAY || expr->kind == EXPR_CALL ? array_in_memory(e, array)
                                                               : array_copy(e, array);
}

static Place unnamed_place_of(Emitter *e, const Expr *expr) {
    Place place = place_or_nothing(e, expr);
    check_whole(e, expr, &place);
    return place;
}

static const char *name_of(Emitter *e, const Expr *expr) {
    switch (expr->kind) {
    case EXPR_VARIABLE: return expr->symbol->name;
    case EXPR_SUBSCRIPT: return name_of(e, expr->subscript.base);
    case EXPR_SUBSTRING: return name_of(e, expr->substring.base);
    case EXPR_COMPLEX_PART: return name_of(e, expr->complex_part.base);
    case EXPR_COMPONENT: {
        const char *object = name_of(e, expr->component.base);
        return object ? arena_format(e->arena, "%s%%%s", object, expr->component.symbol->name)
                      : NULL;
    }
    default: return NULL;
    }
}

Place place_of(Emitter *e, const Expr *expr) {
    Place place = unnamed_place_of(e, expr);
    if (e->ir.context->options.check_races)
        place.name = name_of(e, expr);
    return place;
}
