// Replaces a `!$cuf kernel do` and its loops by the launch of their kernel.
#include "codegen/host/lowering.h"
#include "frontend/ast/loop_kernel.h"

// The expressions come from several statements, and each is read from its own.
static const char *value_in(Site *site, const StatementText *text, Expr *expr, const char *absent) {
    if (!expr)
        return absent;
    site->text = text;
    lower_value(site, expr);
    return site_read(site, expr);
}

static void add_shape(Site *site, const StatementText *directive, Expr *const *shape,
                      Buffer *list) {
    // The three components of a dim3 have its span.
    const Expr *whole =
        shape[0] && shape[1] && shape[0]->span.begin == shape[1]->span.begin ? shape[0] : NULL;
    const char *dim3 =
        whole ? site_associate(site, value_in(site, directive, whole->component.base, NULL)) : NULL;
    for (int axis = 0; axis < LOOP_AXES; axis++)
        if (dim3)
            buffer_format(list, "%s%%%c, ", dim3, "xyz"[axis]);
        else
            buffer_format(list, "%s, ", value_in(site, directive, shape[axis], "-huge(0_8)"));
}

static const char *plan_of(Site *site, const StatementText *directive, const LoopKernel *kernel) {
    Buffer list = {.arena = site->lowering->arena};
    add_shape(site, directive, kernel->grid, &list);
    add_shape(site, directive, kernel->block, &list);
    buffer_format(&list, "%s, %d, %d, %d", value_in(site, directive, kernel->bytes, "0"),
                  kernel->reductions.count, kernel->host_results, kernel->loops.count);
    VEC_EACH (loop, kernel->loops) {
        buffer_format(&list, ", %s", value_in(site, loop->text, loop->control.first, NULL));
        buffer_format(&list, ", %s", value_in(site, loop->text, loop->control.last, NULL));
        buffer_format(&list, ", %s", value_in(site, loop->text, loop->control.step, "1"));
    }
    return buffer_text(&list);
}

static const char *actual_for(Site *site, const Capture *capture) {
    site->text = capture->text;
    lower_address(site, capture->source);
    const char *text = site_read(site, capture->source);
    if (capture->part == CAPTURE_WHOLE)
        return text;
    return lowering_format(site->lowering, "%s(%s, %d, kind=8)",
                           capture->part == CAPTURE_LOWER_BOUND ? "lbound" : "ubound", text,
                           capture->dimension + 1);
}

void lower_kernel_loop(Site *site, const Stmt *stmt) {
    Lowering *lowering = site->lowering;
    const LoopKernel *kernel = stmt->kernel_loop.kernel;
    const char *plan = plan_of(site, stmt->text, kernel);
    const char *stream = value_in(site, stmt->text, kernel->stream, NULL);
    SymbolList dummies = {0};
    Buffer actuals = {.arena = lowering->arena};
    VEC_EACH (capture, kernel->captures) {
        Symbol *dummy = ARENA_NEW(lowering->arena, Symbol);
        *dummy = *capture->dummy;
        dummy->name = context_name(lowering->context,
                                   lowering_format(lowering, "cuf__dummy%d", dummies.count));
        dummy->attributes |= dummies.count < kernel->host_results ? 0 : ATTR_BIT(INTENT_IN);
        VEC_PUSH(lowering->arena, &dummies, dummy);
        buffer_format(&actuals, "%s%s", actuals.length ? ", " : "", actual_for(site, capture));
    }
    runtime_push_loop(site, plan, kernel->loops.count, stream);
    call_launcher(site, kernel->procedure, dummies, buffer_text(&actuals));
}
