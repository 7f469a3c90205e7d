// The launch of a nest's kernel, which is one call.
#include "codegen/host/loop_arguments.h"
#include "codegen/host/lowering.h"
#include "codegen/host/runtime/routines.h"
#include "codegen/nest/tiles/tiling.h"
#include "rt/include/cufrt_loops.h"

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
    const char *any = lowering_format(site->lowering, "-huge(0_8)");
    for (int axis = 0; axis < LOOP_AXES; axis++)
        if (dim3)
            buffer_format(list, "%s%%%c, ", dim3, "xyz"[axis]);
        else
            buffer_format(list, "%s, ", value_in(site, directive, shape[axis], any));
}

int launch_integers(const LoopKernel *kernel) {
    const Tiling *tiling = kernel->nest->tiling;
    int loops = kernel->loops.count + (tiling ? tiling->loops.count : 0);
    size_t bytes = sizeof(CufLoopLaunch) + (loops * sizeof(struct CufLoopLimits));
    return (int)(bytes / sizeof(int64_t));
}

// A CufLoopLaunch.
static const char *launch_of(Site *site, const Nest *nest) {
    const LaunchRequest *asked = &nest->launch;
    Buffer list = {.arena = site->lowering->arena};
    buffer_format(&list, "cuf__integers%d(", launch_integers(nest->kernel));
    add_shape(site, asked->text, asked->grid, &list);
    add_shape(site, asked->text, asked->block, &list);
    buffer_format(&list, "%s", value_in(site, asked->text, asked->bytes, "0"));
    buffer_format(&list, ", %s", value_in(site, asked->text, asked->stream, "0"));
    VEC_EACH (loop, nest->loops) {
        buffer_format(&list, ", %s", value_in(site, loop->text, loop->control.first, NULL));
        buffer_format(&list, ", %s", value_in(site, loop->text, loop->control.last, NULL));
        buffer_format(&list, ", %s", value_in(site, loop->text, loop->control.step, "1"));
    }
    for (int i = 0; nest->tiling && i < nest->tiling->loops.count; i++) {
        const Stmt *inner = nest->tiling->loops.items[i].stmt;
        const LoopControl *control = &inner->loop.controls.items[0];
        buffer_format(&list, ", %s", loop_limit(site, inner->text, control->first));
        buffer_format(&list, ", %s", loop_limit(site, inner->text, control->last));
        buffer_format(&list, ", %s", value_in(site, inner->text, control->step, "1"));
    }
    buffer_add_char(&list, ')');
    return buffer_text(&list);
}

static unsigned loops_written_around(const Nest *nest, const NestLoop *loop) {
    unsigned around = 0;
    VEC_EACH (other, nest->loops)
        if (nest->is_interchanged ? other->written_at > loop->written_at : other > loop)
            around |= 1U << (unsigned)(other - nest->loops.items);
    return around;
}

// A loop of no trips sets its variable, and makes it private in an OpenMP region as ours did.
static void set_final_index(Site *site, const Nest *nest, const NestLoop *loop) {
    int depth = site->closers.count;
    Type type = loop->control.variable->type;
    const char *value =
        site_temporary(site, (Data){.type = type_of(TYPE_INTEGER, 8)}, MEMORY_HOST).text;
    const char *is_reached =
        site_temporary(site, (Data){.type = type_of(TYPE_LOGICAL, 4)}, MEMORY_HOST).text;
    RUNTIME_CALL(site, final_index, pass_number(loop - nest->loops.items),
                 pass_number(loops_written_around(nest, loop)), pass_text(value),
                 pass_text(is_reached));
    site->text = loop->text;
    lower_address(site, loop->control.variable);
    site_add(site, "if (%s) then", is_reached);
    site_add(site,
             "block; intrinsic :: int; do %s = int(%s, %d), int(%s - 1, %d); end do; end block",
             site_read(site, loop->control.variable), value, type.kind, value, type.kind);
    site_add(site, "end if");
    site_close_to(site, depth);
}

void launch_nest(Site *site, const Nest *nest) {
    Lowering *lowering = site->lowering;
    const LoopKernel *kernel = nest->kernel;
    Buffer actuals = {.arena = lowering->arena};
    buffer_format(&actuals, "%s, %s", launch_of(site, nest), runtime_place(site));
    Mirrors mirrors = loop_mirrors(site, kernel);
    SymbolList dummies = {0};
    VEC_EACH (capture, kernel->captures) {
        Symbol *dummy = ARENA_NEW(lowering->arena, Symbol);
        *dummy = *capture->dummy;
        dummy->name = context_name(lowering->context,
                                   lowering_format(lowering, "cuf__dummy%d", dummies.count));
        if (dummies.count >= kernel->host_results + kernel->changed_aliases)
            dummy->attributes |= ATTR_BIT(INTENT_IN);
        VEC_PUSH(lowering->arena, &dummies, dummy);
        buffer_format(&actuals, ", %s", loop_argument(site, capture, dummy, mirrors));
    }
    call_launcher(site, kernel->procedure, dummies, buffer_text(&actuals));
    StringList after = {0};
    mirrors_end(site, mirrors, &after);
    site_follow_with(site, after);
    VEC_EACH (loop, nest->loops)
        if (loop->sets_index)
            set_final_index(site, nest, loop);
}
