// Vector subscripts, parts of each element of an array, and strided associate names. gfortran works
// out the address of each element, which reads no data, and the runtime moves the elements.
#include "codegen/host/data/elements.h"

#include "codegen/host/data/components.h"
#include "codegen/host/data/hidden_transfers.h"

Data elements_addresses(Site *site, Expr *designator) {
    // gfortran cannot pass d%re or d%im of an array by reference.
    bool is_part = designator->kind == EXPR_COMPLEX_PART;
    const Expr *whole = is_part ? designator->complex_part.base : designator;
    int offset =
        is_part && designator->complex_part.imaginary ? (int)type_size(designator->type) : 0;
    lower_fix_subscripts(site, designator);
    Data data = data_of_expr(site, whole);
    Data addresses = site_temporary(
        site, (Data){.text = data.text, .type = type_of(TYPE_INTEGER, 8), .rank = data.rank},
        MEMORY_HOST);
    runtime_addresses(site, addresses, data, offset);
    return addresses;
}

Data elements_packed(Site *site, Data addresses, Data like, Memory memory) {
    Data packed = site_temporary(site, like, memory);
    if (packed.is_allocatable)
        runtime_allocate(site, packed, runtime_bounds_of(site, addresses), NULL, NULL);
    return packed;
}

static const Expr *selector_of(const Expr *designator) {
    const Symbol *root = expr_root_symbol(designator);
    return root && root->shape.rank ? root->selector : NULL;
}

static bool has_vector_subscript(const Expr *designator) {
    for (const Expr *part = designator; part; part = expr_base(part))
        if (part->kind == EXPR_SUBSCRIPT)
            VEC_EACH (subscript, part->subscript.subscripts)
                if ((*subscript)->kind != EXPR_RANGE && (*subscript)->rank > 0)
                    return true;
    return selector_of(designator) && has_vector_subscript(selector_of(designator));
}

// The temporary has the elements' bytes, so it only shows their allocatables.
static void pass_packed(Site *site, Expr *actual, Memory memory, bool is_read_only,
                        StringList *after) {
    Data data = data_of_expr(site, actual);
    bool is_text = data.type.category == TYPE_CHARACTER;
    if (site->is_rigid || site->loop_variables.count ||
        !(is_text || storage_can_allocate(data.type))) {
        diag_unsupported(site->lowering->context, actual->span.location,
                         "passing '%s' inside an implied DO or FORALL, or if it is polymorphic or "
                         "has a finalizer",
                         data.text);
        return;
    }
    if (memory != MEMORY_HOST)
        report_transfer(site, actual, WITHIN_DEVICE, "to pack it for the call");
    Data addresses = elements_addresses(site, actual);
    Data packed = elements_packed(site, addresses, data_of_expr(site, actual), memory);
    runtime_move_elements(site, addresses, packed, false);
    site_replace(site, actual->span, "%s", packed.text);
    Site back = site_at(site->lowering, site->text, site->location);
    if (!is_read_only && !has_vector_subscript(actual) &&
        !SYMBOL_HAS(expr_root_symbol(actual), INTENT_IN))
        runtime_move_elements(&back, addresses, packed, true);
    if (host_type_has(packed.type, host_component_is_allocatable))
        runtime_relocate(&back, packed, MEMORY_HOST); // which leaves none to be freed
    site_copy_lines(&back, after);
}

// gfortran would copy each element's components, into host memory.
static bool needs_shallow_copy(const Expr *designator) {
    return expr_is_variable(designator) && !host_is_device_data(designator) &&
           !host_is_direct(designator) && has_vector_subscript(designator) &&
           (host_type_needs_deep_copy(designator->type) ||
            (components_have_home(designator->type) && storage_can_allocate(designator->type)));
}

void elements_select(Site *site, Expr *selector) {
    if (!needs_shallow_copy(selector))
        return;
    StringList after = {0};
    pass_packed(site, selector, MEMORY_HOST, true, &after);
    site_follow_with(site, after);
}

// Of `p => a%x`, gfortran 12 gives `p` the element size of an allocatable `a`, but not of a
// section.
void elements_point(Site *site, const Expr *target) {
    if (host_memory(target) == MEMORY_HOST && !host_may_be_managed(target))
        return;
    const Expr *array = expr_base(target);
    while (array && expr_base(array) && expr_base(array)->rank > 0 && array->kind != EXPR_SUBSCRIPT)
        array = expr_base(array);
    if (array && target->kind == EXPR_COMPONENT && array->rank > 0 && expr_whole_symbol(array))
        site_replace(site, array->span, "%s%s", site_read(site, array),
                     lowering_deferred_shape(site->lowering, array->rank));
}

static bool may_be_strided(const Expr *selector) {
    const Symbol *whole = expr_whole_symbol(selector);
    if (whole && whole->selector)
        return may_be_strided(whole->selector);
    return whole ? SYMBOL_HAS(whole, POINTER) || whole->shape.kind == SHAPE_ASSUMED_SHAPE ||
                       whole->shape.kind == SHAPE_ASSUMED_RANK
                 : expr_is_variable(selector) || expr_is_pointer_call(selector);
}

// gfortran 12 takes an associate name to be contiguous. It looks at the strides, and packs the
// argument if it must, when a subscript has a stride that is not constant.
static void hide_contiguity(Site *site, const Expr *actual) {
    const Expr *range = NULL;
    if (actual->kind == EXPR_SUBSCRIPT && actual->subscript.base->kind == EXPR_VARIABLE) {
        VEC_EACH (subscript, actual->subscript.subscripts)
            if (!range && (*subscript)->kind == EXPR_RANGE)
                range = *subscript;
    } else if (actual->kind != EXPR_VARIABLE) {
        return;
    }
    const char *one = site_associate(site, "1");
    if (!range)
        site_replace(site, actual->span, "%s(::%s%s", site_read(site, actual), one,
                     lowering_deferred_shape(site->lowering, actual->rank) + 2);
    else if (range->range.step)
        site_replace(site, range->range.step->span, "(%s)*%s", site_read(site, range->range.step),
                     one);
    else
        site_replace(site, range->span, "%s:%s", site_read(site, range), one);
}

static bool takes_descriptor(const Symbol *dummy) {
    return dummy && dummy->shape.kind != SHAPE_EXPLICIT && dummy->shape.kind != SHAPE_ASSUMED_SIZE;
}

// See components_home.
static void rehome_string(Site *site, Expr *actual) {
    Expr *string = actual->kind == EXPR_SUBSTRING ? actual->substring.base : actual;
    const Symbol *whole = expr_whole_symbol(string);
    if (!whole || !whole->may_be_managed || !SYMBOL_HAS(whole, ALLOCATABLE) ||
        components_home(whole) != MEMORY_HOST || site->is_rigid || site->loop_variables.count)
        return;
    lower_fix_subscripts(site, string);
    Data data = data_of_expr(site, string);
    data.home = MEMORY_MANAGED;
    components_rehome_variable(site, data);
}

// gfortran builds the components of a constructor's value in host memory.
static void rehome_value(Site *site, const Expr *actual) {
    if ((actual->kind != EXPR_STRUCTURE && actual->kind != EXPR_ARRAY) ||
        !components_have_managed_home(actual->type) || site->is_rigid ||
        site->loop_variables.count || assignment_may_run_user_code(site, actual->type))
        return;
    Data value = site_temporary(site, data_of_expr(site, actual), MEMORY_HOST);
    site_add(site, "%s = %s", value.text, site_read(site, actual));
    components_rehome(site, value);
    site_replace(site, actual->span, "%s", value.text);
}

void elements_pass(Site *site, Expr *actual, const Symbol *dummy, StringList *after) {
    bool goes_to_device = dummy && host_symbol_memory(dummy) >= MEMORY_MANAGED;
    if (dummy && symbol_is_indirect(dummy) && actual->rank)
        return;
    if (goes_to_device)
        rehome_string(site, actual);
    else
        rehome_value(site, actual);
    if (!goes_to_device && needs_shallow_copy(actual)) {
        pass_packed(site, actual, MEMORY_HOST, true, after);
        return;
    }
    if (actual->rank <= 0 || !expr_is_variable(actual) ||
        (!goes_to_device && host_memory(actual) == MEMORY_HOST))
        return;
    const Expr *selector = selector_of(actual);
    if (!host_has_whole_elements(actual) && (goes_to_device || host_is_device_data(actual))) {
        pass_packed(site, actual, host_is_device_data(actual) ? MEMORY_DEVICE : MEMORY_MANAGED,
                    dummy && SYMBOL_HAS(dummy, INTENT_IN), after);
        return;
    }
    if (!takes_descriptor(dummy) || SYMBOL_HAS(dummy, CONTIGUOUS))
        report_packing(site, actual);
    if (selector && may_be_strided(selector) && !takes_descriptor(dummy))
        hide_contiguity(site, actual);
}
