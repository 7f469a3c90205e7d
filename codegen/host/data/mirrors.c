#include "codegen/host/data/mirrors.h"

#include "codegen/host/data/hidden_transfers.h"

// The array dummy or pointer that the designator is part of, if that may be host memory.
static const Symbol *doubtful_holder(const Expr *designator) {
    const Symbol *whole = expr_whole_symbol(designator);
    if (whole && whole->selector)
        return doubtful_holder(whole->selector);
    if (whole && SYMBOL_HAS(whole, ALLOCATABLE))
        return NULL;
    const Expr *base = expr_base(designator);
    if (base && !(whole && SYMBOL_HAS(whole, POINTER)))
        return doubtful_holder(base);
    return whole && whole->may_be_managed ? whole : NULL;
}

static bool may_be_on_host(const Expr *designator) {
    return doubtful_holder(designator) && host_is_direct(designator) &&
           designator->rank != RANK_UNKNOWN && designator->type.category != TYPE_UNKNOWN &&
           designator->type.category != TYPE_ANY;
}

static bool has_no_size(const Expr *designator) {
    const Symbol *whole = expr_whole_symbol(designator);
    return whole && whole->shape.kind == SHAPE_ASSUMED_SIZE;
}

bool mirrors_may_need(const Expr *designator) {
    return may_be_on_host(designator) && !has_no_size(designator);
}

bool mirrors_is_through_pointer(const Expr *designator) {
    return SYMBOL_HAS(doubtful_holder(designator), POINTER);
}

// The device may never touch the array, so this does not stop the program.
void mirrors_warn_if_unsized(Site *site, const Expr *designator) {
    if (may_be_on_host(designator) && has_no_size(designator))
        runtime_warn_if_unreachable(site, data_of_expr(site, designator),
                                    expr_whole_symbol(designator)->name);
}

void mirrors_add(Site *site, Mirrors *mirrors, Expr *designator) {
    if (!mirrors->list) {
        mirrors->list =
            site_temporary(site, (Data){.type = type_of(TYPE_INTEGER, 8)}, MEMORY_HOST).text;
        site_add(site, "%s = 0", mirrors->list);
    }
    report_transfer(site, designator, TO_DEVICE, "and back, if it is not in managed memory");
    runtime_mirror(site, mirrors->list, data_of_expr(site, designator));
}

static const char *type_like(Site *site, Data data) {
    return lowering_type(site->lowering, data.type,
                         lowering_format(site->lowering, "len(%s)", data.text), site->location);
}

// A loop kernel takes a pointer's bounds from its descriptor.
static void keep_lower_bounds(Site *site, Data pointer, const char *view) {
    Buffer bounds = {.arena = site->lowering->arena};
    for (int d = 1; d <= pointer.rank; d++)
        lowering_append(site->lowering, &bounds, "%slbound(%s, %d, 8):", d > 1 ? ", " : "",
                        pointer.text, d);
    site_add(site, "if (associated(%s)) %s(%s) => %s", view, view, buffer_text(&bounds), view);
}

const char *mirrors_view(Site *site, Mirrors mirrors, const Expr *designator) {
    Data data = data_of_expr(site, designator);
    const char *view = site_new_name(site);
    site_open_block(site);
    site_add(site, "%s, pointer :: %s%s", type_like(site, data), view,
             lowering_deferred_shape(site->lowering, data.rank));
    runtime_view_mirror(site, mirrors.list, data, view);
    if (data.is_pointer && data.rank)
        keep_lower_bounds(site, data, view);
    return view;
}

void mirrors_end(Site *site, Mirrors mirrors, StringList *after) {
    Site end = site_at(site->lowering, site->text, site->location);
    if (mirrors.list)
        runtime_end_mirrors(&end, mirrors.list);
    site_copy_lines(&end, after);
}

// An element starts a sequence that may reach the end of its array, and gfortran describes a
// substring with the length of the whole string.
static Expr *part_for_device(const Call *call, int index) {
    Expr *actual = call->actuals.items[index];
    const Symbol *dummy = actual ? host_dummy_of(call, index) : NULL;
    if (!dummy || host_symbol_memory(dummy) < MEMORY_MANAGED || symbol_is_indirect(dummy) ||
        (dummy->ignored & IGNORE_MEMORY) || actual == call->object ||
        host_use_of_actual(call, index) == HOST_USE_VALUE || !host_has_whole_elements(actual) ||
        !may_be_on_host(actual))
        return NULL;
    Expr *part = actual->kind == EXPR_SUBSTRING ? actual->substring.base : actual;
    if (dummy->shape.rank > 0 && !part->rank && part->kind == EXPR_SUBSCRIPT)
        part = part->subscript.base;
    return part;
}

static Expr *mirrored_part(const Call *call, int index) {
    Expr *part = part_for_device(call, index);
    return part && mirrors_may_need(part) ? part : NULL;
}

// A scalar pointer cannot start a sequence.
static const char *as_element(Site *site, Data data, const char *view) {
    const char *array = site_new_name(site);
    site_open_block(site);
    site_add(site, "%s :: %s(*); pointer (%s_at, %s)", type_like(site, data), array, array, array);
    site_add(site, "block; intrinsic :: loc; %s_at = loc(%s); end block", array, view);
    return lowering_format(site->lowering, "%s(1)", array);
}

static bool can_have_mirrors(const Site *site, const Call *call) {
    return !site->is_rigid && !site->loop_variables.count && !cudafor_is_transfer(call) &&
           !cudafor_takes_variable(call);
}

bool mirrors_passes_view(const Site *site, const Call *call, int index) {
    return mirrored_part(call, index) && can_have_mirrors(site, call);
}

void mirrors_pass(Site *site, const Call *call, StringList *after) {
    if (!can_have_mirrors(site, call))
        return;
    Mirrors mirrors = {0};
    for (int i = 0; i < call->actuals.count; i++)
        if (mirrored_part(call, i)) {
            lower_fix_subscripts(site, call->actuals.items[i]);
            mirrors_add(site, &mirrors, mirrored_part(call, i));
        } else if (part_for_device(call, i)) {
            mirrors_warn_if_unsized(site, part_for_device(call, i));
        }
    for (int i = 0; i < call->actuals.count; i++) {
        if (!mirrored_part(call, i))
            continue;
        const Expr *actual = call->actuals.items[i];
        const char *view = mirrors_view(site, mirrors, actual);
        if (!actual->rank && host_dummy_of(call, i)->shape.rank > 0)
            view = as_element(site, data_of_expr(site, actual), view);
        site_replace(site, actual->span, "%s", view);
    }
    mirrors_end(site, mirrors, after);
}
