// Calls between a program under -r8 or -i8 and the compiler's own modules.
#include "frontend/sema/default_kinds.h"

#include "codegen/host/hidden_intrinsics.h"
#include "codegen/host/lowering.h"

#include <string.h>

static bool is_converted(const Site *site, const Call *call, int index) {
    const Symbol *dummy = host_dummy_of(call, index);
    const Expr *actual = call->actuals.items[index];
    return dummy && actual &&
           default_kinds_convert_argument(site->lowering->scope, false, dummy, actual);
}

const char *default_kinds_converted(Site *site, const char *value, Type type) {
    static const char *const functions[] = {[TYPE_INTEGER] = "int",
                                            [TYPE_REAL] = "real",
                                            [TYPE_COMPLEX] = "cmplx",
                                            [TYPE_LOGICAL] = "logical"};
    return lowering_format(site->lowering, "%s(%s, kind=%d)",
                           hidden_intrinsics_name(site->lowering, functions[type.category]), value,
                           type.kind);
}

static bool can_add_lines(const Site *site) {
    return !site->is_rigid && !site->loop_variables.count;
}

// Returns text that reads the value again. Flags may fill all 32 bits, but a count may not.
static const char *check_fits(Site *site, const Expr *actual, const Symbol *dummy) {
    const char *value = site_read(site, actual);
    int64_t constant;
    if (expr_integer_value(actual, &constant)) {
        if (constant < INT32_MIN || constant > INT32_MAX)
            diag_error(site->lowering->context, actual->span.location,
                       "this is too large for argument '%s', which is integer(4)", dummy->name);
    } else if (!actual->rank && can_add_lines(site)) {
        const char *place = runtime_place(site);
        value = site_associate(site, value);
        site_add(site,
                 "if (%s /= int(%s, kind=4)) error stop %.*s // "
                 "\": argument '%s' is too large for integer(4)\"",
                 value, value, (int)(strrchr(place, '"') + 1 - place), place, dummy->name);
    }
    return value;
}

static void convert_value(Site *site, const Expr *actual, const Symbol *dummy) {
    bool may_not_fit = dummy->type.category == TYPE_INTEGER && dummy->type.kind == 4;
    const char *value = may_not_fit ? check_fits(site, actual, dummy) : site_read(site, actual);
    site_replace(site, actual->span, "%s", default_kinds_converted(site, value, dummy->type));
}

// Returns the assignment that follows the call.
static const char *convert_variable(Site *site, Expr *actual, const Symbol *dummy) {
    lower_fix_subscripts(site, actual);
    Data variable = data_of_expr(site, actual);
    Data copy = site_temporary(
        site, (Data){.text = variable.text, .type = dummy->type, .rank = actual->rank},
        MEMORY_HOST);
    if (actual->rank || !SYMBOL_HAS(dummy, INTENT_OUT))
        site_add(site, "%s = %s", copy.text, variable.text);
    else
        site_add(site, "%s = transfer(0_8, %s)", copy.text, copy.text); // in case the call fails
    site_replace(site, actual->span, "%s", copy.text);
    return lowering_format(site->lowering, "%s = %s", variable.text, copy.text);
}

StringList default_kinds_convert_arguments(Site *site, const Call *call) {
    StringList returns = {0};
    for (int i = 0; i < call->actuals.count; i++) {
        if (!is_converted(site, call, i))
            continue;
        Expr *actual = call->actuals.items[i];
        const Symbol *dummy = host_dummy_of(call, i);
        const Symbol *whole = expr_whole_symbol(actual);
        bool comes_back = default_kinds_argument_returns(dummy, actual);
        if ((whole && SYMBOL_HAS(whole, OPTIONAL) && SYMBOL_HAS(dummy, OPTIONAL)) ||
            (comes_back && !can_add_lines(site)))
            diag_unsupported(site->lowering->context, actual->span.location,
                             "converting this argument to %s here; declare it with that kind",
                             type_text(site->lowering->context, dummy->type));
        else if (comes_back && !(whole && SYMBOL_HAS(whole, INTENT_IN)))
            VEC_PUSH(site->lowering->arena, &returns, convert_variable(site, actual, dummy));
        else
            convert_value(site, actual, dummy);
    }
    return returns;
}

void default_kinds_finish_call(Site *site, const Expr *call, StringList returns) {
    if (!returns.count)
        return;
    if (call->type.category == TYPE_NONE) {
        site_add(site, "call %s", site_read(site, call));
        site->replaces = true;
    } else {
        Data result = site_temporary(site, data_of_expr(site, call), MEMORY_HOST);
        site_add(site, "%s = %s", result.text, site_read(site, call));
        site_replace(site, call->span, "%s", result.text);
    }
    VEC_EACH (assignment, returns)
        site_add(site, "%s", *assignment);
}
