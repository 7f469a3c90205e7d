// Calls: how each actual argument is given to its dummy. procedures.c has the convention.
#include "codegen/llvm/build.h"
#include "codegen/llvm/checks.h"
#include "codegen/llvm/offers.h"
#include "frontend/effects/sharing.h"
#include "frontend/sema/intrinsics.h"

#include <assert.h>

// Where a sequence's address is among a call's arguments, and what serves instead if the array
// turns out to be contiguous.
typedef struct Shortcut {
    const Symbol *dummy;
    int argument;
    LLVMValueRef address, is_contiguous;
} Shortcut;

typedef struct CallSite {
    const Expr *expr;
    const Procedure *callee;
    ValueList arguments; // for the dummies
    TraitList traits;
    VEC(Shortcut) shortcuts;
    PackedCopyList copies;
    LLVMValueRef offer; // see offers.c; may be NULL
} CallSite;

static const Procedure *callee_of(const Expr *call) {
    const Procedure *callee = call->call.procedure->procedure;
    return callee->definition ? callee->definition : callee;
}

static void pass(Emitter *e, CallSite *site, LLVMValueRef word) {
    VEC_PUSH(e->arena, &site->arguments, word);
}

static bool is_null_call(const Expr *expr) {
    return expr->kind == EXPR_INTRINSIC && expr->intrinsic.which->id == INTRINSIC_NULL;
}

// An absent dummy, an unallocated allocatable or a null pointer makes its own dummy absent.
bool may_be_absent(const Symbol *dummy, const Expr *actual) {
    const Symbol *whole = expr_whole_symbol(actual);
    return SYMBOL_HAS(dummy, OPTIONAL) &&
           (whole ? SYMBOL_HAS(whole, OPTIONAL) || symbol_is_indirect(whole)
                  : expr_is_pointer_call(actual));
}

static void pass_place(Emitter *e, CallSite *site, const Symbol *dummy, const Place *place) {
    note_trait(e, &site->traits, dummy, place);
    pass(e, site, generic(e, place->address));
    if (dummy_takes_length(dummy))
        pass(e, site, place->length ? place->length : i64(e, 0));
    for (int d = 0; dummy->shape.kind == SHAPE_ASSUMED_SHAPE && d < dummy->shape.rank; d++) {
        pass(e, site, d < place->rank ? place->dimensions[d].extent : i64(e, 0));
        pass(e, site, d < place->rank ? place->dimensions[d].stride : i64(e, 0));
    }
}

static bool passes_number(const Symbol *dummy) {
    return SYMBOL_HAS(dummy, VALUE) && !type_is_in_memory(dummy->type);
}

static void pass_absent(Emitter *e, CallSite *site, const Symbol *dummy) {
    if (!passes_number(dummy)) {
        pass_place(e, site, dummy, &(Place){.address = null_address(e)});
        return;
    }
    pass(e, site, value_zero(e, dummy->type).ref);
    pass(e, site, bit(e, false));
}

static void pass_value(Emitter *e, CallSite *site, const Symbol *dummy, Value value) {
    if (passes_number(dummy)) {
        pass(e, site, value.ref);
        if (SYMBOL_HAS(dummy, OPTIONAL))
            pass(e, site, bit(e, true));
        return;
    }
    Place place = place_of_value(e, SYMBOL_HAS(dummy, VALUE) ? value_copy(e, value) : value);
    pass_place(e, site, dummy, &place);
}

static void pass_scalar(Emitter *e, CallSite *site, const Symbol *dummy, const Place *place,
                        bool maybe_absent) {
    if (!SYMBOL_HAS(dummy, VALUE)) {
        pass_place(e, site, dummy, place);
        return;
    }
    if (!maybe_absent) {
        pass_value(e, site, dummy, place_load(e, place));
        return;
    }
    Place copy = place_temporary(e, place->type, place->length, 0, NULL, 0);
    LLVMValueRef present = is_not_null(e, place->address);
    LLVMBasicBlockRef after = open_if(e, present);
    place_store(e, &copy, place_load(e, place));
    fall_into(e, after);
    if (passes_number(dummy)) {
        pass(e, site, place_load(e, &copy).ref);
        pass(e, site, present);
    } else {
        copy.address = choose(e, present, copy.address, null_address(e));
        pass_place(e, site, dummy, &copy);
    }
}

static bool is_in_place(const Expr *actual) {
    return expr_is_variable(actual) || expr_is_pointer_call(actual);
}

static Place place_of_actual(Emitter *e, const Symbol *dummy, const Expr *actual) {
    Place place = place_or_nothing(e, actual);
    if (!may_be_absent(dummy, actual))
        check_exists(e, actual, &place);
    return place;
}

// Whether no other thread can reach it.
static bool is_private(const Expr *variable) {
    const Symbol *whole = expr_whole_symbol(variable);
    if (whole && symbol_is_indirect(whole))
        return false;
    if (variable->kind != EXPR_VARIABLE)
        return expr_base(variable) && is_private(expr_base(variable));
    const Symbol *symbol = variable->symbol;
    if (symbol->selector)
        return !is_in_place(symbol->selector) || is_private(symbol->selector);
    return symbol->memory == MEMORY_THREAD && !symbol->cray_pointer &&
           (!symbol->is_dummy || SYMBOL_HAS(symbol, VALUE));
}

static Place pack(Emitter *e, CallSite *site, const Symbol *dummy, const Place *array, bool changes,
                  bool is_shared, Sharing sharing) {
    PackedCopy copy = sequence_pack(e, array, changes, is_shared);
    copy.callee = site->callee;
    copy.dummy = dummy;
    copy.may_receive = is_shared && sharing.may_receive;
    if (is_shared && sharing.may_send)
        sequence_refuse_copy(e, copy.was_copied, site->callee, dummy);
    VEC_PUSH(e->arena, &site->copies, copy);
    return copy.packed;
}

// An array that must seem contiguous is packed into a copy, unless other threads could tell.
static void pass_array(Emitter *e, CallSite *site, const Symbol *dummy, const Expr *actual,
                       Place place) {
    bool is_variable = is_in_place(actual) && expr_memory(actual) != MEMORY_CONSTANT;
    bool is_shared = is_variable && !is_private(actual);
    bool changes = is_variable && !SYMBOL_HAS(dummy, INTENT_IN);
    bool has_gaps = !place.contiguous &&
                    (dummy->shape.kind != SHAPE_ASSUMED_SHAPE || SYMBOL_HAS(dummy, CONTIGUOUS));
    const Symbol *whole = expr_whole_symbol(actual);
    if (place.sequence && whole && whole->shape.kind == SHAPE_ASSUMED_SIZE) {
        place.position = place.address;
        place = sequence_from(e, &place);
    }
    const Procedure *callee = site->callee;
    bool wants_sequence =
        callee->has_body &&
        (place.sequence || (has_gaps && is_shared && (changes || callee->facts.communicates)));
    Sharing sharing = wants_sequence ? sharing_of(e->arena, callee, dummy) : (Sharing){0};
    if (place_has_vector(&place)) {
        place = array_copy(e, array_of_place(e, place));
    } else if (wants_sequence && !sharing.needs_address && sequence_fits(dummy, &place)) {
        if (!place.sequence)
            VEC_PUSH(e->arena, &site->shortcuts,
                     (Shortcut){dummy, site->arguments.count, generic(e, place.address),
                                place_is_contiguous(e, &place)});
        if (has_gaps)
            place = sequence_over(e, &place, may_be_absent(dummy, actual));
    } else if (has_gaps || place.sequence) {
        place = pack(e, site, dummy, &place, changes, is_shared, sharing);
    }
    pass_place(e, site, dummy, &place);
}

static void pass_descriptor(Emitter *e, CallSite *site, const Symbol *dummy, const Expr *actual) {
    const Symbol *whole = expr_whole_symbol(actual);
    bool same_kind = whole && SYMBOL_HAS(whole, POINTER) == SYMBOL_HAS(dummy, POINTER);
    LLVMValueRef descriptor = same_kind ? descriptor_of(e, actual) : NULL;
    if (!descriptor) {
        if (SYMBOL_HAS(dummy, POINTER) && !SYMBOL_HAS(dummy, INTENT_IN) && !is_null_call(actual))
            unsupported_value(e, actual,
                              "giving the host's pointer to a pointer dummy without intent(in)");
        Place target = pointer_target(e, actual, dummy);
        descriptor = descriptor_new(e, dummy->shape.rank);
        descriptor_write(e, descriptor, &target, true);
    }
    if (SYMBOL_HAS(dummy, ALLOCATABLE) && SYMBOL_HAS(dummy, INTENT_OUT))
        unsupported_value(e, actual, "deallocation by an allocatable intent(out) dummy");
    pass(e, site, generic(e, descriptor));
}

// Bindings are chosen at compile time, so a procedure that calls them needs the declared type.
static void require_declared_type(Emitter *e, const CallSite *site, const Symbol *dummy,
                                  const Expr *actual) {
    if (dummy->type.polymorphic && !type_equal(dummy->type, actual->type) &&
        (site->callee->facts.dispatches || site->callee->facts.calls_external ||
         !site->callee->has_body))
        unsupported_value(
            e, actual,
            arena_format(e->arena,
                         "passing an extended type to '%s', which depends on the dynamic type,",
                         site->callee->symbol->name));
}

typedef bool ReadTest(const Expr *target, const Expr *read);

// Whether the callee may store to something that an argument reads.
static bool call_may_change(const Expr *call, const Expr *argument, ReadTest *reads) {
    const Procedure *callee = callee_of(call);
    for (int i = 0; i < callee->dummies.count; i++) {
        const Symbol *dummy = callee->dummies.items[i];
        const Expr *actual = call->call.actuals.items[i];
        if (actual && is_in_place(actual) && !SYMBOL_HAS(dummy, INTENT_IN) &&
            !SYMBOL_HAS(dummy, VALUE) && reads(actual, argument))
            return true;
    }
    VEC_EACH (symbol, callee->facts.captures)
        if (!symbol_is_pure(callee->symbol) && (*symbol)->memory != MEMORY_CONSTANT &&
            may_read(&(Expr){.kind = EXPR_VARIABLE, .symbol = *symbol}, argument))
            return true;
    return false;
}

static void pass_actual(Emitter *e, CallSite *site, const Symbol *dummy, const Expr *actual) {
    if (!actual || (is_null_call(actual) && !symbol_is_indirect(dummy))) {
        pass_absent(e, site, dummy);
        return;
    }
    require_declared_type(e, site, dummy, actual);
    if (symbol_is_indirect(dummy)) {
        pass_descriptor(e, site, dummy, actual);
    } else if (actual->rank) {
        pass_array(e, site, dummy, actual, place_of_actual(e, dummy, actual));
    } else if (is_in_place(actual) || (dummy->shape.rank && actual->kind == EXPR_SUBSCRIPT)) {
        // An element that starts a sequence must be the one in its array, even if it is constant.
        Expr element = *actual;
        element.value = NULL;
        Place place = place_of_actual(e, dummy, actual->value ? &element : actual);
        if (dummy->shape.rank && place.sequence)
            pass_array(e, site, dummy, actual, sequence_from(e, &place));
        else
            pass_scalar(e, site, dummy, &place, may_be_absent(dummy, actual));
    } else if (is_trim_call(actual) && call_may_change(site->expr, actual, may_read)) {
        pass_value(e, site, dummy, trimmed_copy(e, actual));
    } else {
        pass_value(e, site, dummy, value_of(e, actual));
    }
}

static LLVMValueRef call_instance(Emitter *e, const CallSite *site, bool for_shape,
                                  LLVMValueRef result) {
    TraitList traits = {0};
    VEC_EACH (trait, site->traits)
        VEC_PUSH(e->arena, &traits, *trait);
    VEC_EACH (symbol, site->callee->facts.captures)
        if (!symbol_has_accessor(*symbol))
            note_trait(e, &traits, *symbol, &variable_of(e, *symbol)->place);
    LLVMValueRef function = instance_of(e, site->callee, for_shape, traits);
    ValueList words = {0};
    VEC_PUSH(e->arena, &words, e->frame.thread);
    LLVMValueRef budget = get(e, e->frame.stack_left);
    VEC_PUSH(e->arena, &words,
             site->offer && !for_shape ? offer_with_budget(e, site->offer, site->copies, budget)
                                       : budget);
    VEC_PUSH(e->arena, &words, e->frame.dynamic_shared_used);
    if (result)
        VEC_PUSH(e->arena, &words, result);
    VEC_EACH (word, site->arguments)
        VEC_PUSH(e->arena, &words, *word);
    pass_captures(e, site->callee, &words);
    VEC_EACH (trait, traits)
        sequence_to_words(e, trait->sequence, &words);
    return site_mark(e,
                     LLVMBuildCall2(BUILDER, LLVMGlobalGetValueType(function), function,
                                    words.items, (unsigned)words.count, ""),
                     NULL, NULL);
}

// The same call with its arrays' own addresses in place of sequences.
static CallSite with_shortcuts(Emitter *e, const CallSite *site) {
    CallSite direct = {.expr = site->expr, .callee = site->callee};
    VEC_EACH (word, site->arguments)
        pass(e, &direct, *word);
    VEC_EACH (trait, site->traits) {
        bool is_needed = true;
        VEC_EACH (shortcut, site->shortcuts)
            if (shortcut->dummy == trait->symbol) {
                direct.arguments.items[shortcut->argument] = shortcut->address;
                is_needed = false;
            }
        if (is_needed)
            VEC_PUSH(e->arena, &direct.traits, *trait);
    }
    return direct;
}

// Arrays that turn out to be contiguous go to the ordinary procedure, which is faster. But threads
// must all wait at the same copy of a barrier.
static LLVMValueRef call_own(Emitter *e, const CallSite *site, bool for_shape,
                             LLVMValueRef result) {
    LLVMValueRef are_contiguous = bit(e, true);
    VEC_EACH (shortcut, site->shortcuts)
        are_contiguous = both(e, are_contiguous, shortcut->is_contiguous);
    if (!site->shortcuts.count || equals_constant(are_contiguous, 0) ||
        site->callee->facts.synchronizes)
        return call_instance(e, site, for_shape, result);
    CallSite direct = with_shortcuts(e, site);
    LLVMBasicBlockRef scattered = new_block(e, "scattered"), done = new_block(e, "called");
    continue_if(e, are_contiguous, scattered);
    LLVMValueRef value = call_instance(e, &direct, for_shape, result);
    LLVMValueRef kept =
        LLVMTypeOf(value) == void_type(e) ? NULL : stack_variable(e, LLVMTypeOf(value), value);
    LLVMBuildBr(BUILDER, done);
    start_block(e, scattered);
    value = call_instance(e, site, for_shape, result);
    if (kept)
        set(e, kept, value);
    fall_into(e, done);
    return kept ? get(e, kept) : NULL;
}

static Place room_for_result(Emitter *e, const CallSite *site) {
    const Symbol *result = site->callee->result;
    int rank = result->shape.rank;
    assert(rank >= 0 && rank <= MAX_RANK);
    LLVMValueRef words[MAX_RANK + 1] = {0};
    bool is_constant =
        symbol_element_count(result) != EXTENT_UNKNOWN && type_size(result->type) >= 0;
    LLVMValueRef shape =
        is_constant ? NULL : stack_fixed(e, (rank + 1) * (int64_t)sizeof(int64_t), sizeof(int64_t));
    if (shape)
        call_own(e, site, true, shape);
    if (dummy_takes_length(result))
        unsupported_value(e, site->expr, "a character(*) result");
    for (int d = 0; d <= rank; d++)
        if (d < rank && symbol_extent(result, d) != EXTENT_UNKNOWN)
            words[d] = i64(e, symbol_extent(result, d));
        else if (shape && (d < rank || type_size(result->type) < 0))
            words[d] = LLVMBuildLoad2(BUILDER, int_type(e, 64),
                                      advance(e, shape, i64(e, d * (int64_t)sizeof(int64_t))), "");
    return place_temporary(e, result->type, words[rank], rank, words, 0);
}

static bool can_call(Emitter *e, const CallSite *site) {
    const Procedure *callee = site->callee;
    bool fits_c = !result_is_in_memory(callee);
    VEC_EACH (dummy, callee->dummies)
        fits_c &= (*dummy)->shape.kind != SHAPE_ASSUMED_SHAPE && !symbol_is_indirect(*dummy) &&
                  !(SYMBOL_HAS(*dummy, VALUE) &&
                    (type_is_in_memory((*dummy)->type) || (*dummy)->type.category == TYPE_COMPLEX));
    if (!procedure_is_foreign(callee) || fits_c)
        return true;
    diag_unsupported(e->ir.context, site->expr->span.location,
                     "this interface to the library function '%s'", callee->symbol->name);
    return false;
}

static Array *scalar_array(Emitter *e, const Expr *expr, Value value) {
    Expr scalar = *expr;
    scalar.rank = 0;
    Array *array = array_new(e, &scalar, NULL);
    array->expr = expr;
    array->scalar = value;
    array->length = value.length;
    return array;
}

// The result is a scalar, or is in memory.
static Array *finish_call(Emitter *e, CallSite *site) {
    const Procedure *callee = site->callee;
    if (!callee->has_body && !procedure_is_foreign(callee))
        site->offer = offer_make(e, callee, site->copies);
    const Symbol *result = callee->result;
    Value value = {.type = site->expr->type};
    Array *array = NULL;
    if (procedure_is_foreign(callee)) {
        value.ref =
            site_mark(e,
                      ir_call_named(&e->ir, callee->symbol->binding_label,
                                    result ? scalar_type(&e->ir, result->type) : void_type(e),
                                    site->arguments.items, site->arguments.count),
                      NULL, NULL);
    } else if (!result_is_in_memory(callee)) {
        value.ref = call_own(e, site, false, NULL);
    } else if (symbol_is_indirect(result)) {
        LLVMValueRef descriptor = descriptor_new(e, result->shape.rank);
        call_own(e, site, false, descriptor);
        array = array_of_place(e, descriptor_read(e, descriptor, result));
    } else {
        Place place = room_for_result(e, site);
        call_own(e, site, false, place.address);
        array = array_of_place(e, place);
    }
    VEC_EACH (copy, site->copies) {
        LLVMValueRef must_be_fresh = copy->may_receive ? bit(e, true) : NULL;
        if (site->offer && copy->is_shared)
            must_be_fresh = offer_must_be_fresh(e, site->offer, copy);
        if (copy->changes || must_be_fresh)
            sequence_unpack(e, copy, must_be_fresh);
    }
    return array ? array : scalar_array(e, site->expr, value);
}

static Value read_elemental_call(Emitter *e, const Array *array, const LLVMValueRef *index) {
    CallSite site = {.expr = array->expr, .callee = callee_of(array->expr)};
    for (int i = 0; i < site.callee->dummies.count; i++) {
        const Symbol *dummy = site.callee->dummies.items[i];
        const Array *operand = array->operands[i];
        if (!operand) {
            pass_absent(e, &site, dummy);
        } else if (operand->place) {
            bool maybe_absent = may_be_absent(dummy, array->expr->call.actuals.items[i]);
            Place element = place_element(e, operand->place, index);
            if (maybe_absent)
                element.address = choose(e, is_not_null(e, operand->place->address),
                                         generic(e, element.address), null_address(e));
            pass_scalar(e, &site, dummy, &element, maybe_absent);
        } else {
            pass_value(e, &site, dummy, array_element(e, operand, index));
        }
    }
    return array_element(e, finish_call(e, &site), NULL);
}

static int array_rank(const Expr *call) {
    int rank = 0;
    VEC_EACH (actual, call->call.actuals)
        if (*actual && (*actual)->rank > rank)
            rank = (*actual)->rank;
    return rank;
}

static Array *array_of_elemental_call(Emitter *e, const Expr *call) {
    const Procedure *callee = callee_of(call);
    ExprList actuals = call->call.actuals;
    Array *array = array_new(e, call, read_elemental_call);
    array->rank = array_rank(call);
    array->costly = true;
    array->operands = ARENA_ARRAY(e->arena, const Array *, actuals.count);
    for (int i = 0; i < actuals.count; i++) {
        const Expr *actual = actuals.items[i];
        if (!actual)
            continue;
        require_declared_type(e, &(CallSite){.callee = callee}, callee->dummies.items[i], actual);
        bool maybe_absent = may_be_absent(callee->dummies.items[i], actual);
        const Array *operand =
            maybe_absent ? array_of_place(e, place_or_nothing(e, actual)) : array_of(e, actual);
        array->operands[i] = operand;
        for (int d = 0; d < operand->rank; d++)
            if (!array->extents[d] || (!maybe_absent && !LLVMIsAConstantInt(array->extents[d])))
                array->extents[d] = operand->extents[d];
    }
    for (int i = 0; i < actuals.count; i++)
        if (actuals.items[i] && !may_be_absent(callee->dummies.items[i], actuals.items[i]))
            check_conforms(e, actuals.items[i], "the argument", array->operands[i], array);
    if (call->type.category == TYPE_CHARACTER && !array->length)
        array->length =
            unsupported_value(e, call, "an elemental result whose length is not constant").length;
    return array;
}

static Array *refused_result(Emitter *e, const Expr *call) {
    Array *array = array_new(e, call, NULL);
    array->scalar = value_zero(e, call->type);
    array->length = array->scalar.length;
    for (int d = 0; d < array->rank; d++)
        array->extents[d] = i64(e, 0);
    return array;
}

Array *array_of_call(Emitter *e, const Expr *call) {
    CallSite site = {.expr = call, .callee = callee_of(call)};
    if (site.callee->cuda_intrinsic)
        return array_of_cuda_intrinsic(e, call, site.callee);
    if (!can_call(e, &site))
        return refused_result(e, call);
    if (SYMBOL_HAS(site.callee->symbol, ELEMENTAL) && array_rank(call))
        return array_of_elemental_call(e, call);
    for (int i = 0; i < site.callee->dummies.count; i++) {
        const Symbol *dummy = site.callee->dummies.items[i];
        const Expr *actual = call->call.actuals.items[i];
        // The right side of a defined assignment is as if in parentheses (F2018 15.4.3.4.3).
        if (call->call.form == CALL_ASSIGNMENT && i == 1 && !symbol_is_indirect(dummy) &&
            expr_is_variable(actual) && may_overlap(call->call.actuals.items[0], actual)) {
            Place copy = array_copy(e, array_of(e, actual));
            pass_scalar(e, &site, dummy, &copy, false);
        } else {
            pass_actual(e, &site, dummy, actual);
        }
    }
    return finish_call(e, &site);
}

Place place_of_pointer_call(Emitter *e, const Expr *call) {
    return array_in_memory(e, array_of_call(e, call));
}

void emit_call_on(Emitter *e, const Expr *call, const Place *scalars) {
    CallSite site = {.expr = call, .callee = callee_of(call)};
    for (int i = 0; i < site.callee->dummies.count; i++) {
        const Symbol *dummy = site.callee->dummies.items[i];
        require_declared_type(e, &site, dummy, call->call.actuals.items[i]);
        pass_scalar(e, &site, dummy, &scalars[i], false);
    }
    finish_call(e, &site);
}

// Whether an argument of an elemental subroutine is a value, which is complete before the first
// call, and which the calls may change. A variable must not overlap what they change.
static bool is_overwritten_value(const Expr *call, int index, const Array *operand) {
    const Procedure *callee = callee_of(call);
    Expr *const *actuals = call->call.actuals.items;
    const Expr *actual = actuals[index];
    if (call->call.form == CALL_ASSIGNMENT && index == 1 && may_read(actuals[0], actual))
        return true;
    if (is_in_place(actual) && !place_has_vector(operand->place) &&
        !SYMBOL_HAS(callee->dummies.items[index], VALUE))
        return false;
    return call_may_change(call, actual, assignment_needs_copy);
}

// Only the elements under the mask are computed.
static const Array *computed_first(Emitter *e, const Array *operand, const Array *mask) {
    Place copy = place_temporary(e, operand->type, operand->length, operand->rank, operand->extents,
                                 operand->most_elements);
    LLVMValueRef present = operand->place ? is_not_null(e, operand->place->address) : bit(e, true);
    LLVMBasicBlockRef after = open_if(e, present);
    array_store(e, &copy, operand, mask);
    fall_into(e, after);
    copy.address = choose(e, present, copy.address, null_address(e));
    return array_of_place(e, copy);
}

void emit_subroutine_call(Emitter *e, const Expr *call, const Array *mask) {
    const Array *array = array_of_call(e, call);
    if (array->read != read_elemental_call)
        return;
    for (int i = 0; i < call->call.actuals.count; i++)
        if (array->operands[i] && array->operands[i]->rank &&
            is_overwritten_value(call, i, array->operands[i]))
            array->operands[i] = computed_first(e, array->operands[i], mask);
    LoopNest nest;
    nest_open(e, &nest, array->rank, array->extents);
    LLVMBasicBlockRef after = open_if(
        e, mask ? scalar_is_true(&e->ir, array_element(e, mask, nest.index).ref) : bit(e, true));
    array_element(e, array, nest.index);
    fall_into(e, after);
    nest_close(e, &nest);
}
