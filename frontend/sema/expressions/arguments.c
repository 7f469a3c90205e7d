// Pairs actual arguments with dummies, and says how well each pair agrees.
#include "frontend/ast/intrinsics/cuda_intrinsics.h"
#include "frontend/sema/default_kinds.h"
#include "frontend/sema/expressions/loose_arguments.h"
#include "frontend/sema/parts.h"
#include "frontend/sema/rules/host_data.h"
#include "frontend/support/extensions.h"

// A difference in memory outweighs every loose match of type or rank.
enum { LOOSE = 1, MEMORY_STEP = 64 };

Symbol *specific_procedure(Checker *checker, Symbol *specific) {
    Symbol *symbol = specific->kind == SYMBOL_BINDING ? specific->bound_to : specific;
    if (symbol)
        complete_symbol(checker, symbol);
    return symbol;
}

static int find_dummy(const Procedure *procedure, Name name) {
    for (int i = 0; i < procedure->dummies.count; i++)
        if (procedure->dummies.items[i] && procedure->dummies.items[i]->name == name)
            return i;
    return -1;
}

// Returns what is wrong, or NULL.
const char *associate_arguments(Checker *checker, const Reference *reference, Symbol *specific,
                                ExprList *actuals) {
    Arena *arena = ARENA_OF(checker);
    const Procedure *callee = specific_procedure(checker, specific)->procedure;
    int count = callee->dummies.count;
    *actuals = (ExprList){ARENA_ARRAY(arena, Expr *, count), count, count};
    int passed = -1;
    if (reference->form == CALL_BOUND && !SYMBOL_HAS(specific, NOPASS) && count &&
        !derived_forgets_nopass(reference->object->type.derived, specific)) {
        passed = specific->pass_name ? find_dummy(callee, specific->pass_name) : 0;
        if (passed >= 0)
            actuals->items[passed] = reference->object;
    }
    int position = 0;
    VEC_EACH (argument, reference->arguments) {
        position += position == passed;
        int index = argument->keyword ? find_dummy(callee, argument->keyword) : position++;
        if (index < 0)
            return arena_format(arena, "has no argument named '%s'", argument->keyword);
        if (index >= count)
            return arena_format(arena, "takes %d argument%s, not %d", count - (passed >= 0),
                                count - (passed >= 0) == 1 ? "" : "s", reference->arguments.count);
        if (actuals->items[index])
            return arena_format(arena, "is given argument %d twice", index + 1);
        actuals->items[index] = argument->value;
    }
    for (int i = 0; i < count; i++) {
        const Symbol *dummy = callee->dummies.items[i];
        if (!actuals->items[i] && dummy && !SYMBOL_HAS(dummy, OPTIONAL))
            return arena_format(arena, "needs its argument '%s'", dummy->name);
    }
    return NULL;
}

static int type_distance(const Symbol *dummy, const Expr *actual) {
    Type want = dummy->type;
    Type have = actual->type;
    if (!type_is_known(have))
        return 0;
    if (have.category == TYPE_NONE && dummy->ignored && host_takes_address_by_value(dummy, actual))
        return LOOSE;
    if (dummy->kind == SYMBOL_PROCEDURE || have.category == TYPE_NONE)
        return (dummy->kind == SYMBOL_PROCEDURE) == (have.category == TYPE_NONE) ? 0 : NO_MATCH;
    if (!type_is_known(want) || have.category == TYPE_ANY)
        return 0;
    if (want.category == TYPE_ANY)
        return LOOSE;
    // The nearest type still chooses among specifics, as among cuFFT's two precisions.
    if (dummy->ignored & IGNORE_TYPE)
        return type_equal(want, have) ? 0 : LOOSE * (1 + (want.kind != have.kind));
    if (have.category == TYPE_BOZ)
        return want.category == TYPE_INTEGER ? LOOSE * (want.kind != 4) : NO_MATCH;
    if (type_equal(want, have))
        return 0;
    if (want.category != have.category)
        return NO_MATCH;
    if (want.category == TYPE_DERIVED)
        return want.polymorphic && derived_extends(have.derived, want.derived) ? 0 : NO_MATCH;
    return dummy->ignored & IGNORE_KIND ? LOOSE : NO_MATCH;
}

static int rank_distance(const Procedure *callee, const Symbol *dummy, const Expr *actual) {
    if (actual->rank == RANK_UNKNOWN || actual->type.category == TYPE_ANY ||
        dummy->shape.rank == actual->rank)
        return 0;
    bool any_rank = dummy->shape.kind == SHAPE_ASSUMED_RANK || (dummy->ignored & IGNORE_RANK) ||
                    SYMBOL_HAS(callee->symbol, ELEMENTAL);
    return any_rank ? LOOSE : NO_MATCH;
}

// The matching distance of CUDA Fortran, for a reference in host code.
static int memory_distance(const Checker *checker, const Procedure *callee, const Symbol *dummy,
                           const Expr *actual) {
    Memory have = host_memory(actual);
    bool on_device = memory_is_device_only(have);
    HostUse use = host_use_of_dummy(callee, dummy);
    if (dummy->kind != SYMBOL_VARIABLE || (dummy->ignored & IGNORE_MEMORY) ||
        actual->kind == EXPR_OPAQUE || actual->type.category == TYPE_ANY)
        return 0;
    // An array statement may make the call on the device.
    if (callee->on_device && callee->is_function && (!callee->on_host || is_in_forall(checker)))
        return 0;
    if (SYMBOL_HAS(dummy, VALUE) && !dummy->shape.rank)
        return on_device ? 4 : 0;
    if (on_device && use != HOST_USE_IN_PLACE && host_symbol_memory(dummy) < MEMORY_MANAGED)
        return 4;
    // A constant or an expression is copied to the device.
    if (have == MEMORY_HOST && !expr_is_variable(actual) &&
        host_symbol_memory(dummy) >= MEMORY_MANAGED)
        return 4;
    if (have == MEMORY_HOST && host_may_be_managed(actual) &&
        host_symbol_memory(dummy) >= MEMORY_MANAGED)
        return dummy->memory == MEMORY_MANAGED ? 1 : 2;
    if (have == MEMORY_HOST && host_may_be_managed(actual))
        have = MEMORY_MANAGED;
    switch (dummy->memory) {
    case MEMORY_HOST:
    case MEMORY_PINNED:
    case MEMORY_THREAD: return on_device ? NO_MATCH : 3 * (have == MEMORY_MANAGED);
    case MEMORY_MANAGED: return have == MEMORY_MANAGED ? 0 : NO_MATCH;
    case MEMORY_DEVICE:
    case MEMORY_CONSTANT:
    case MEMORY_SHARED: break;
    }
    if (have == MEMORY_MANAGED)
        return 2;
    return on_device ? 0 : NO_MATCH;
}

static bool is_converted(const Checker *checker, const Symbol *dummy, const Expr *actual) {
    return default_kinds_convert_argument(checker->scope, checker->in_device_code, dummy, actual);
}

int argument_distance(Checker *checker, const Procedure *callee, const Symbol *dummy,
                      const Expr *actual) {
    if (!dummy || !actual)
        return 0;
    int type = is_converted(checker, dummy, actual) ? 2 * LOOSE : type_distance(dummy, actual);
    int rank = rank_distance(callee, dummy, actual);
    int memory = checker->in_device_code ? 0 : memory_distance(checker, callee, dummy, actual);
    if (type == NO_MATCH || rank == NO_MATCH || memory == NO_MATCH)
        return NO_MATCH;
    return type + rank + (MEMORY_STEP * memory);
}

static void report_memory(Checker *checker, const Procedure *callee, const Symbol *dummy,
                          const Expr *actual) {
    Context *context = checker->context;
    Memory have = host_memory(actual);
    Memory want = dummy->memory == MEMORY_THREAD ? MEMORY_HOST : dummy->memory;
    diag_error(context, actual->span.location,
               "%s is in %s memory, but argument '%s' of %s'%s' must be in %s memory",
               describe_expr(checker, actual), memory_text(have), dummy->name,
               callee->is_kernel ? "kernel " : "", callee->symbol->name, memory_text(want));
    if (want == MEMORY_HOST || want == MEMORY_PINNED)
        diag_note(context, NOWHERE, "assign it to a host variable first, or declare '%s' device",
                  dummy->name);
    else if (callee->is_kernel && !dummy->shape.rank)
        diag_note(context, NOWHERE, "declare '%s' with the VALUE attribute, or pass device data",
                  dummy->name);
    else
        diag_note(context, NOWHERE, "declare it %s, or assign it to a %s variable and pass that",
                  want == MEMORY_MANAGED ? "managed" : "device or managed", memory_text(want));
}

// An explicit-shape or assumed-size dummy takes any array, or an element that starts a sequence.
static bool takes_as_sequence(const Symbol *dummy, const Expr *actual) {
    bool is_sequence =
        dummy->shape.kind == SHAPE_EXPLICIT || dummy->shape.kind == SHAPE_ASSUMED_SIZE;
    return is_sequence && (actual->rank > 0 || actual->kind == EXPR_SUBSCRIPT ||
                           actual->type.category == TYPE_CHARACTER);
}

static void check_changed_actual(Checker *checker, const Procedure *callee, const Expr *actual) {
    const char *how = arena_format(ARENA_OF(checker), "be changed by '%s'", callee->symbol->name);
    if (!expr_has_vector_subscript(actual) || SYMBOL_HAS(callee->symbol, ELEMENTAL)) {
        check_definable(checker, actual, how);
        return;
    }
    check_error(checker, actual->span.location, "%s has a vector subscript, so it cannot %s",
                describe_expr(checker, actual), how);
    diag_note(checker->context, NOWHERE, "pass a copy, and assign that back");
}

static void check_actual_size(Checker *checker, const Procedure *callee, const Symbol *dummy,
                              const Expr *actual) {
    if (dummy->shape.kind != SHAPE_EXPLICIT && dummy->shape.kind != SHAPE_ASSUMED_SIZE)
        require_size(checker, actual);
    int64_t have = expr_element_count(actual);
    int64_t want = symbol_element_count(dummy);
    if (actual->rank <= 0 || have == EXTENT_UNKNOWN || want == EXTENT_UNKNOWN || have >= want ||
        actual->type.category == TYPE_CHARACTER)
        return;
    // Old code often declares more than it uses. A thread cannot always have a longer copy, so
    // each call gets a warning.
    if (checker->context->options.standard_flag)
        extension_note(checker->context, EXTENSION_SHORT_ACTUAL, actual->span.location);
    else
        diag_warning(checker->context, actual->span.location,
                     "%s has %lld elements, but argument '%s' of '%s' has %lld",
                     describe_expr(checker, actual), (long long)have, dummy->name,
                     callee->symbol->name, (long long)want);
}

static void check_device_actual(Checker *checker, const Procedure *callee, const Symbol *dummy,
                                const Expr *actual) {
    Context *context = checker->context;
    Location at = actual->span.location;
    const char *name = callee->symbol->name;
    const Symbol *whole = expr_whole_symbol(actual);
    if (type_distance(dummy, actual) == NO_MATCH)
        check_error(checker, at, "%s is %s, but argument '%s' of '%s' is %s",
                    describe_expr(checker, actual), type_text(context, actual->type), dummy->name,
                    name, type_text(context, dummy->type));
    else if (is_scalar_for_array(dummy, actual))
        extension_note(context, EXTENSION_SCALAR_FOR_ARRAY, at);
    else if (rank_distance(callee, dummy, actual) == NO_MATCH && !takes_as_sequence(dummy, actual))
        check_error(checker, at, "%s has rank %d, but argument '%s' of '%s' has rank %d",
                    describe_expr(checker, actual), actual->rank, dummy->name, name,
                    dummy->shape.rank);
    else if (SYMBOL_HAS(dummy, ALLOCATABLE) && !(whole && SYMBOL_HAS(whole, ALLOCATABLE)))
        check_error(checker, at, "argument '%s' of '%s' must be allocatable", dummy->name, name);
    else if (SYMBOL_HAS(dummy, POINTER) && !SYMBOL_HAS(dummy, INTENT_IN) &&
             actual->type.category != TYPE_ANY && !(whole && SYMBOL_HAS(whole, POINTER)))
        check_error(checker, at, "argument '%s' of '%s' must be a pointer", dummy->name, name);
    else if (is_value_for_output(dummy, actual) && !callee->cuda_intrinsic)
        extension_note(context, EXTENSION_VALUE_FOR_OUTPUT, at);
    else if ((SYMBOL_HAS(dummy, INTENT_OUT) || SYMBOL_HAS(dummy, INTENT_INOUT)) &&
             !SYMBOL_HAS(dummy, VALUE))
        check_changed_actual(checker, callee, actual);
    else if (SYMBOL_HAS(dummy, POINTER))
        require_target(checker, actual);
    check_actual_size(checker, callee, dummy, actual);
}

static void check_elemental_results(Checker *checker, const Procedure *callee, ExprList actuals) {
    bool any_array = false;
    VEC_EACH (actual, actuals)
        any_array |= *actual && (*actual)->rank > 0;
    for (int i = 0; i < actuals.count && any_array; i++) {
        const Symbol *dummy = callee->dummies.items[i];
        const Expr *actual = actuals.items[i];
        if (dummy && actual && !actual->rank &&
            (SYMBOL_HAS(dummy, INTENT_OUT) || SYMBOL_HAS(dummy, INTENT_INOUT)))
            check_error(checker, actual->span.location,
                        "%s must be an array, since elemental '%s' changes it and is given one",
                        describe_expr(checker, actual), callee->symbol->name);
    }
}

static Expr *convert_waived_value(Checker *checker, const Symbol *dummy, Expr *actual) {
    int distance = type_distance(dummy, actual);
    if (!distance || distance == NO_MATCH)
        return actual;
    if (type_differs_in_kind_alone(dummy->type, actual->type))
        return check_convert(checker, actual, dummy->type);
    diag_unsupported(checker->context, actual->span.location,
                     "an argument of another type for the VALUE dummy '%s' in device code",
                     dummy->name);
    return actual;
}

static bool is_floating(Type type) {
    return type.category == TYPE_REAL || type.category == TYPE_COMPLEX;
}

// An argument is disguised for IGNORE_TKR, so gfortran cannot check what was not waived.
static void check_waived_actual(Checker *checker, const Procedure *callee, const Symbol *dummy,
                                const Expr *actual) {
    Context *context = checker->context;
    if (!(dummy->ignored & (IGNORE_TYPE | IGNORE_KIND | IGNORE_RANK)) || !dummy->owner->unit ||
        !type_is_known(actual->type) || is_converted(checker, dummy, actual))
        return;
    const Scope *module = scope_module(dummy->owner);
    bool is_refused = type_distance(dummy, actual) == NO_MATCH;
    // cuFFT takes any type, for transforms in place. Another precision is seldom meant.
    bool is_doubtful = module && module->unit && module->unit->is_supplied &&
                       name_is(module->name, "cufft") && is_floating(dummy->type) &&
                       is_floating(actual->type) && dummy->type.kind != actual->type.kind;
    if (!is_refused && !is_doubtful)
        return;
    const char *text =
        arena_format(&context->arena, "%s is %s, but argument '%s' of '%s' is %s",
                     describe_expr(checker, actual), type_text(context, actual->type), dummy->name,
                     callee->symbol->name, type_text(context, dummy->type));
    if (is_refused)
        diag_error(context, actual->span.location, "%s", text);
    else
        diag_warning(context, actual->span.location, "%s", text);
}

void note_possible_view(const Expr *actual) {
    Symbol *whole = actual ? expr_whole_symbol(actual) : NULL;
    if (whole && SYMBOL_HAS(whole, ALLOCATABLE))
        whole->may_be_view = true;
}

void check_actuals(Checker *checker, const Procedure *callee, ExprList actuals) {
    if (SYMBOL_HAS(callee->symbol, ELEMENTAL))
        check_elemental_results(checker, callee, actuals);
    for (int i = 0; i < actuals.count; i++) {
        const Symbol *dummy = callee->dummies.items[i];
        Expr *actual = actuals.items[i];
        if (!dummy || !actual)
            continue;
        if (!checker->in_device_code) {
            if (SYMBOL_HAS(dummy, ALLOCATABLE) && !SYMBOL_HAS(dummy, INTENT_IN) && callee->on_host)
                note_possible_view(actual);
            if (memory_distance(checker, callee, dummy, actual) == NO_MATCH)
                report_memory(checker, callee, dummy, actual);
            else
                check_waived_actual(checker, callee, dummy, actual);
            continue;
        }
        if ((actual->type.category == TYPE_BOZ && dummy->type.category == TYPE_INTEGER) ||
            is_converted(checker, dummy, actual))
            actual = actuals.items[i] = check_convert(checker, actual, dummy->type);
        if (SYMBOL_HAS(dummy, VALUE) && dummy->ignored &&
            (!callee->cuda_intrinsic || callee->cuda_intrinsic->family == CUDA_ATOMIC))
            actual = actuals.items[i] = convert_waived_value(checker, dummy, actual);
        if (type_is_known(actual->type))
            check_device_actual(checker, callee, dummy, actual);
    }
}
