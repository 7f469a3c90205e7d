// Vector subscripts, parts of each element of an array, and strided associate names. gfortran works
// out the address of each element, which reads no data, and the runtime moves the elements.
#include "codegen/host/elements.h"

#include "codegen/host/components.h"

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

static bool is_direct(const Expr *designator) {
    const Expr *selector = selector_of(designator);
    return host_is_direct(designator) && (!selector || !designator->rank || is_direct(selector));
}

static bool has_vector_subscript(const Expr *designator) {
    for (const Expr *part = designator; part; part = expr_base(part))
        if (part->kind == EXPR_SUBSCRIPT)
            VEC_EACH (subscript, part->subscript.subscripts)
                if ((*subscript)->kind != EXPR_RANGE && (*subscript)->rank > 0)
                    return true;
    return selector_of(designator) && has_vector_subscript(selector_of(designator));
}

static void pass_packed(Site *site, Expr *actual, const Symbol *dummy, StringList *after) {
    Data data = data_of_expr(site, actual);
    if (site->is_rigid || site->loop_variables.count || data.type.polymorphic ||
        host_type_has(data.type, host_component_is_allocatable)) {
        diag_unsupported(site->lowering->context, actual->span.location,
                         "passing '%s' inside an implied DO or FORALL, or if it is polymorphic or "
                         "holds allocatables",
                         data.text);
        return;
    }
    Data addresses = elements_addresses(site, actual);
    Data packed = elements_packed(site, addresses, data_of_expr(site, actual),
                                  host_is_device_data(actual) ? MEMORY_DEVICE : MEMORY_MANAGED);
    runtime_move_elements(site, addresses, packed, false);
    site_replace(site, actual->span, "%s", packed.text);
    const Symbol *root = expr_root_symbol(actual);
    if (has_vector_subscript(actual) || (dummy && SYMBOL_HAS(dummy, INTENT_IN)) ||
        SYMBOL_HAS(root, INTENT_IN))
        return;
    Site back = site_at(site->lowering, site->text, site->location);
    runtime_move_elements(&back, addresses, packed, true);
    VEC_EACH (line, back.lines)
        VEC_PUSH(site->lowering->arena, after, line->text);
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

void elements_pass(Site *site, Expr *actual, const Symbol *dummy, StringList *after) {
    bool goes_to_device = dummy && host_symbol_memory(dummy) >= MEMORY_MANAGED;
    if (goes_to_device)
        rehome_string(site, actual);
    if (actual->rank <= 0 || !expr_is_variable(actual) ||
        (!goes_to_device && host_memory(actual) == MEMORY_HOST))
        return;
    const Expr *selector = selector_of(actual);
    if (!is_direct(actual) && (goes_to_device || host_is_device_data(actual)))
        pass_packed(site, actual, dummy, after);
    else if (selector && may_be_strided(selector) && !takes_descriptor(dummy))
        hide_contiguity(site, actual);
}
