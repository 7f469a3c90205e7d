#include "codegen/host/data/hidden_transfers.h"

#include "frontend/ast/print.h"

void report_transfer_of(Site *site, const char *name, Direction direction, const char *why) {
    static const char *const directions[] = {[TO_HOST] = "from the device to the host",
                                             [TO_DEVICE] = "from the host to the device",
                                             [WITHIN_DEVICE] = "within the device"};
    Context *context = site->lowering->context;
    if (context->options.report_loops && site->location.file)
        diag_info(context, site->location, "copies '%s' %s, %s", name, directions[direction], why);
}

void report_transfer(Site *site, const Expr *data, Direction direction, const char *why) {
    Context *context = site->lowering->context;
    if (!context->options.report_loops)
        return;
    Span span = data->span;
    report_transfer_of(
        site,
        site->text && !data->is_generated && site_has_text_of(site, data)
            ? arena_copy(&context->arena, site->text->text + span.begin, span.end - span.begin)
            : print_expr(&(Printer){.context = context}, data),
        direction, why);
}

// F2018 9.5.4
static bool is_simply_contiguous(const Expr *array) {
    const Symbol *whole = expr_whole_symbol(array);
    if (whole && whole->selector)
        return is_simply_contiguous(whole->selector);
    if (whole)
        return SYMBOL_HAS(whole, CONTIGUOUS) ||
               !(SYMBOL_HAS(whole, POINTER) || whole->shape.kind == SHAPE_ASSUMED_SHAPE ||
                 whole->shape.kind == SHAPE_ASSUMED_RANK);
    if (array->kind != EXPR_SUBSCRIPT)
        return true;
    bool is_full = true; // in every dimension so far
    VEC_EACH (each, array->subscript.subscripts) {
        const Expr *subscript = *each;
        bool is_range = subscript->kind == EXPR_RANGE;
        if (is_range && (!is_full || subscript->range.step))
            return false;
        is_full = is_range && !subscript->range.first && !subscript->range.last;
    }
    return is_simply_contiguous(array->subscript.base);
}

void report_packing(Site *site, const Expr *actual) {
    if (host_memory(actual) >= MEMORY_MANAGED && !is_simply_contiguous(actual))
        report_transfer(site, actual, WITHIN_DEVICE, "to pack it for the call if it has gaps");
}
