#include "codegen/host/extensions/calls/actuals.h"

#include "codegen/host/extensions/calls/loose_calls.h"
#include "frontend/sema/expressions/loose_arguments.h"

static const char *copy_of(Site *site, const Expr *value) {
    Data copy = site_temporary(site, data_of_expr(site, value), MEMORY_HOST);
    site_evaluate(site, copy, value);
    return copy.text;
}

// Where no statement can be added. gfortran makes a temporary for a value that it cannot fold.
static void copy_in_place(Site *site, const Expr *constant) {
    const char *text = site_read(site, constant);
    if (constant->type.category == TYPE_CHARACTER)
        site_replace(site, constant->span, "%s // repeat(' ', 0 * command_argument_count())", text);
    else
        site_replace(site, constant->span, "merge(%s, %s, command_argument_count() >= 0)", text,
                     text);
}

static bool is_plain_dummy(const Symbol *dummy) {
    return dummy && dummy->kind == SYMBOL_VARIABLE && !dummy->type.polymorphic &&
           dummy->shape.kind <= SHAPE_ASSUMED_SIZE &&
           !(dummy->attributes & (ATTR_BIT(POINTER) | ATTR_BIT(ALLOCATABLE) | ATTR_BIT(VALUE) |
                                  ATTR_BIT(OPTIONAL) | ATTR_BIT(TARGET) | ATTR_BIT(VOLATILE)));
}

// Only procedures that need no explicit interface count. One that may change an argument cannot
// stand for one that promises not to, since its callers would not see the change.
static bool differs_only_in_intents(const Procedure *given, const Procedure *wanted) {
    AttributeSet intents = ATTR_BIT(INTENT_IN) | ATTR_BIT(INTENT_OUT) | ATTR_BIT(INTENT_INOUT);
    if (!given || !wanted || given->dummies.count != wanted->dummies.count ||
        given->is_function != wanted->is_function || given->is_kernel ||
        symbol_is_pure(wanted->symbol) || SYMBOL_HAS(given->symbol, BIND) ||
        (given->result && (!type_is_numeric(given->result->type) || given->result->shape.rank)))
        return false;
    bool differs = false;
    for (int i = 0; i < given->dummies.count; i++) {
        const Symbol *own = given->dummies.items[i], *other = wanted->dummies.items[i];
        if (!is_plain_dummy(own) || !is_plain_dummy(other) || !type_equal(own->type, other->type) ||
            !own->shape.rank != !other->shape.rank ||
            (SYMBOL_HAS(other, INTENT_IN) && (own->attributes & intents & ~ATTR_BIT(INTENT_IN))) ||
            (SYMBOL_HAS(other, INTENT_OUT) && (own->attributes & intents & ~ATTR_BIT(INTENT_OUT))))
            return false;
        differs |= ((own->attributes ^ other->attributes) & intents) != 0;
    }
    return differs;
}

// A Cray pointee, since gfortran moves a procedure pointer out to where OpenMP shares it.
static void pass_without_interface(Site *site, const Expr *actual) {
    const Symbol *result = actual->symbol->procedure->result;
    const char *name = site_new_name(site);
    site_note_extension(site, EXTENSION_OTHER_INTENTS, actual->span);
    site_open_block(site);
    site_add(site, "procedure(%s) :: %s; pointer (%s_at, %s)",
             result ? lowering_type(site->lowering, result->type, NULL, site->location) : "", name,
             name, name);
    site_add(site, "%s_at = loc(%s)", name, site_read(site, actual));
    site_replace(site, actual->span, "%s", name);
}

bool actuals_fit(Site *site, const Call *call, int index, bool is_copy) {
    const Expr *actual = call->actuals.items[index];
    const Symbol *dummy = host_dummy_of(call, index);
    if (call->form >= CALL_OPERATOR || actual == call->object)
        return false;
    if (site->is_rigid || site->loop_variables.count) {
        if (!is_copy && actual->value && is_value_for_changed_input(dummy, actual))
            copy_in_place(site, actual);
        return false;
    }
    if (actual->kind == EXPR_PROCEDURE) {
        if (!call->generic && !SYMBOL_HAS(dummy, POINTER) &&
            differs_only_in_intents(actual->symbol->procedure, dummy->procedure))
            pass_without_interface(site, actual);
        return false;
    }
    bool is_scalar = !call->generic && is_scalar_for_array(dummy, actual);
    if (!is_copy && is_value_for_output(dummy, actual)) {
        site_note_extension(site, EXTENSION_VALUE_FOR_OUTPUT, actual->span);
        site_replace(site, actual->span, "%s", copy_of(site, actual));
    } else if (!is_copy && ((is_scalar && !expr_is_variable(actual)) ||
                            is_value_for_changed_input(dummy, actual))) {
        site_replace(site, actual->span, "%s", copy_of(site, actual));
    }
    if (!is_scalar)
        return false;
    site_note_extension(site, EXTENSION_SCALAR_FOR_ARRAY, actual->span);
    sequences_pass_view(site, actual, actual->type,
                        lowering_unit_shape(site->lowering, dummy->shape.rank, "*"),
                        lowering_format(site->lowering, "loc(%s)", site_read(site, actual)));
    return true;
}
