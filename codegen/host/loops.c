// Replaces a `!$cuf kernel do` and its loops by the launch of their kernel.
#include "codegen/host/loop_arguments.h"
#include "codegen/host/lowering.h"
#include "rt/include/cufrt_abi.h"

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
                  kernel->accumulators, kernel->host_results, kernel->loops.count);
    VEC_EACH (loop, kernel->loops) {
        buffer_format(&list, ", %s", value_in(site, loop->text, loop->control.first, NULL));
        buffer_format(&list, ", %s", value_in(site, loop->text, loop->control.last, NULL));
        buffer_format(&list, ", %s", value_in(site, loop->text, loop->control.step, "1"));
    }
    return buffer_text(&list);
}

static unsigned passes_of(const LoopKernel *kernel) {
    if (!kernel->pass)
        return 0;
    if (kernel->order == LOOP_IN_ORDER)
        return 1U << CUF_PASS_IN_ORDER;
    return (1U << CUF_PASS_PARALLEL) | (kernel->can_run_in_order ? 1U << CUF_PASS_IN_ORDER : 0) |
           (kernel->order != LOOP_PARALLEL ? 1U << CUF_PASS_REVIEW : 0);
}

// A loop of no trips sets its variable, and makes it private in an OpenMP region as ours did.
static void set_final_index(Site *site, const LoopKernel *kernel, const MappedLoop *loop) {
    int depth = site->closers.count;
    Type type = loop->control.variable->type;
    const char *value =
        site_temporary(site, (Data){.type = type_of(TYPE_INTEGER, 8)}, MEMORY_HOST).text;
    const char *is_reached =
        site_temporary(site, (Data){.type = type_of(TYPE_LOGICAL, 4)}, MEMORY_HOST).text;
    runtime_final_index(site, (int)(loop - kernel->loops.items), value, is_reached);
    site->text = loop->text;
    lower_address(site, loop->control.variable);
    site_add(site, "if (%s) then", is_reached);
    site_add(site,
             "block; intrinsic :: int; do %s = int(%s, %d), int(%s - 1, %d); end do; end block",
             site_read(site, loop->control.variable), value, type.kind, value, type.kind);
    site_add(site, "end if");
    site_close_to(site, depth);
}

void lower_kernel_loop(Site *site, const Stmt *stmt) {
    Lowering *lowering = site->lowering;
    const LoopKernel *kernel = stmt->kernel_loop.kernel;
    const char *plan = plan_of(site, stmt->text, kernel);
    const char *stream = value_in(site, stmt->text, kernel->stream, NULL);
    runtime_push_loop(site, plan, kernel->loops.count, stream);
    if (kernel->pass || (kernel->host_results && !kernel->reduces_on_host))
        runtime_order_loop(site, lowering_format(lowering, "%u, %d, %d, %d", passes_of(kernel),
                                                 kernel->changed_aliases, kernel->read_aliases,
                                                 kernel->reduces_on_host));
    Mirrors mirrors = loop_mirrors(site, kernel);
    SymbolList dummies = {0};
    Buffer actuals = {.arena = lowering->arena};
    VEC_EACH (capture, kernel->captures) {
        Symbol *dummy = ARENA_NEW(lowering->arena, Symbol);
        *dummy = *capture->dummy;
        dummy->name = context_name(lowering->context,
                                   lowering_format(lowering, "cuf__dummy%d", dummies.count));
        if (dummies.count >= kernel->host_results + kernel->changed_aliases)
            dummy->attributes |= ATTR_BIT(INTENT_IN);
        VEC_PUSH(lowering->arena, &dummies, dummy);
        buffer_format(&actuals, "%s%s", actuals.length ? ", " : "",
                      loop_argument(site, capture, dummy, mirrors));
    }
    call_launcher(site, kernel->procedure, dummies, buffer_text(&actuals));
    StringList after = {0};
    mirrors_end(site, mirrors, &after);
    site_follow_with(site, after);
    VEC_EACH (loop, kernel->loops)
        if (loop->sets_index)
            set_final_index(site, kernel, loop);
}
