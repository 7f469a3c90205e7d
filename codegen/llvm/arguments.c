// How each actual argument is given to its dummy. procedures.c has the convention.
#include "codegen/llvm/build.h"
#include "codegen/llvm/calls.h"
#include "codegen/llvm/checks.h"
#include "frontend/ast/intrinsics/intrinsics.h"
#include "frontend/effects/sharing.h"
#include "frontend/sema/expressions/loose_arguments.h"

const Procedure *call_callee(const Expr *call) {
    const Procedure *callee = call->call.procedure->procedure;
    return callee->definition ? callee->definition : callee;
}

void call_pass_word(Emitter *e, CallSite *site, LLVMValueRef word) {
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
    call_pass_word(e, site, generic(e, place->address));
    if (dummy_takes_length(dummy))
        call_pass_word(e, site, place->length ? place->length : i64(e, 0));
    for (int d = 0; dummy->shape.kind == SHAPE_ASSUMED_SHAPE && d < dummy->shape.rank; d++) {
        call_pass_word(e, site, d < place->rank ? place->dimensions[d].extent : i64(e, 0));
        call_pass_word(e, site, d < place->rank ? place->dimensions[d].stride : i64(e, 0));
    }
}

static bool passes_number(const Symbol *dummy) {
    return SYMBOL_HAS(dummy, VALUE) && !type_is_in_memory(dummy->type);
}

void call_pass_absent(Emitter *e, CallSite *site, const Symbol *dummy) {
    if (!passes_number(dummy)) {
        pass_place(e, site, dummy, &(Place){.address = null_address(e)});
        return;
    }
    call_pass_word(e, site, value_zero(e, dummy->type).ref);
    call_pass_word(e, site, bit(e, false));
}

void call_pass_value(Emitter *e, CallSite *site, const Symbol *dummy, Value value) {
    if (passes_number(dummy)) {
        call_pass_word(e, site, value.ref);
        if (SYMBOL_HAS(dummy, OPTIONAL))
            call_pass_word(e, site, bit(e, true));
        return;
    }
    Place place = place_of_value(e, SYMBOL_HAS(dummy, VALUE) ? value_copy(e, value) : value);
    pass_place(e, site, dummy, &place);
}

void call_pass_scalar(Emitter *e, CallSite *site, const Symbol *dummy, const Place *place,
                      bool maybe_absent) {
    if (!SYMBOL_HAS(dummy, VALUE)) {
        pass_place(e, site, dummy, place);
        return;
    }
    if (!maybe_absent) {
        call_pass_value(e, site, dummy, place_load(e, place));
        return;
    }
    Place copy = place_temporary(e, place->type, place->length, 0, NULL, 0);
    LLVMValueRef present = is_not_null(e, place->address);
    LLVMBasicBlockRef after = open_if(e, present);
    place_store(e, &copy, place_load(e, place));
    fall_into(e, after);
    if (passes_number(dummy)) {
        call_pass_word(e, site, place_load(e, &copy).ref);
        call_pass_word(e, site, present);
    } else {
        copy.address = choose(e, present, copy.address, null_address(e));
        pass_place(e, site, dummy, &copy);
    }
}

bool call_passes_in_place(const Expr *actual) {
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
        return !call_passes_in_place(symbol->selector) || is_private(symbol->selector);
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

// The dummy's count of elements, if the argument is known to have fewer and to lie in no larger
// array; otherwise 0. A very long dummy is an old way to write `(*)`, and no thread has room for
// it.
static int64_t room_for_short(const Symbol *dummy, const Expr *actual, const Place *place) {
    enum { MOST_PADDED_BYTES = 2048 };
    const Symbol *whole = expr_whole_symbol(actual);
    int64_t have = expr_element_count(actual), want = symbol_element_count(dummy);
    bool may_go_on = place->sequence || may_be_absent(dummy, actual) ||
                     (whole ? whole->is_dummy : place->contiguous && call_passes_in_place(actual));
    bool is_short = actual->rank && have != EXTENT_UNKNOWN && have < want &&
                    actual->type.category != TYPE_CHARACTER &&
                    type_equal(actual->type, dummy->type);
    return is_short && !may_go_on && want <= MOST_PADDED_BYTES / (type_size(actual->type) ?: 1)
               ? want
               : 0;
}

// An array that must seem contiguous is packed into a copy, unless other threads could tell.
static void pass_array(Emitter *e, CallSite *site, const Symbol *dummy, const Expr *actual,
                       Place place) {
    bool is_variable = call_passes_in_place(actual) && expr_memory(actual) != MEMORY_CONSTANT;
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
    int64_t room =
        is_shared && callee->facts.communicates ? 0 : room_for_short(dummy, actual, &place);
    if (room) {
        PackedCopy copy =
            sequence_pad(e, &place, room, changes && !place_has_vector(&place), is_shared);
        if (copy.changes)
            VEC_PUSH(e->arena, &site->copies, copy);
        place = copy.packed;
    } else if (place_has_vector(&place) || is_value_for_output(dummy, actual) ||
               is_value_for_changed_input(dummy, actual)) {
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
    call_pass_word(e, site, generic(e, descriptor));
}

// Bindings are chosen at compile time, so a procedure that calls them needs the declared type.
void call_require_declared_type(Emitter *e, const CallSite *site, const Symbol *dummy,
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

bool call_may_change(const Expr *call, const Expr *argument, ReadTest *reads) {
    const Procedure *callee = call_callee(call);
    for (int i = 0; i < callee->dummies.count; i++) {
        const Symbol *dummy = callee->dummies.items[i];
        const Expr *actual = call->call.actuals.items[i];
        if (actual && call_passes_in_place(actual) && !SYMBOL_HAS(dummy, INTENT_IN) &&
            !SYMBOL_HAS(dummy, VALUE) && reads(actual, argument))
            return true;
    }
    VEC_EACH (symbol, callee->facts.captures)
        if (!symbol_is_pure(callee->symbol) && (*symbol)->memory != MEMORY_CONSTANT &&
            may_read(&(Expr){.kind = EXPR_VARIABLE, .symbol = *symbol}, argument))
            return true;
    return false;
}

void call_pass_actual(Emitter *e, CallSite *site, const Symbol *dummy, const Expr *actual) {
    if (!actual || (is_null_call(actual) && !symbol_is_indirect(dummy))) {
        call_pass_absent(e, site, dummy);
        return;
    }
    call_require_declared_type(e, site, dummy, actual);
    if (symbol_is_indirect(dummy)) {
        pass_descriptor(e, site, dummy, actual);
    } else if (actual->rank) {
        pass_array(e, site, dummy, actual, place_of_actual(e, dummy, actual));
    } else if (call_passes_in_place(actual) ||
               (dummy->shape.rank && actual->kind == EXPR_SUBSCRIPT)) {
        // An element that starts a sequence must be the one in its array, even if it is constant.
        Expr element = *actual;
        element.value = NULL;
        Place place = place_of_actual(e, dummy, actual->value ? &element : actual);
        if (dummy->shape.rank && place.sequence)
            pass_array(e, site, dummy, actual, sequence_from(e, &place));
        else
            call_pass_scalar(e, site, dummy, &place, may_be_absent(dummy, actual));
    } else if (is_trim_call(actual) && call_may_change(site->expr, actual, may_read)) {
        call_pass_value(e, site, dummy, trimmed_copy(e, actual));
    } else {
        call_pass_value(e, site, dummy, value_of(e, actual));
    }
}
