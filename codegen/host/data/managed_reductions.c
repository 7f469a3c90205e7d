// Where the host reduces a whole array that may be managed, it first waits for the kernels that the
// device would have followed.
#include "codegen/host/openmp/openmp_sharing.h"
#include "frontend/ast/intrinsics/reductions.h"

#include <string.h>

static bool can_call_runtime(const Site *site) {
    const Procedure *around = site->lowering->scope->procedure;
    return !site->is_rigid && !(around && (around->on_device || SYMBOL_HAS(around->symbol, PURE)));
}

// nvfortran reduces what -gpu=managed allocates through cudafor's generics, so a file that does
// without that module expects no wait.
static bool may_be_managed_whole(const Site *site, const Expr *array) {
    const Lowering *lowering = site->lowering;
    if (!array || array->rank <= 0 || !expr_whole_symbol(array) || !host_has_whole_elements(array))
        return false;
    return host_memory(array) == MEMORY_MANAGED ||
           (host_memory(array) == MEMORY_HOST && host_may_be_managed(array) &&
            map_get(&lowering->program->modules, context_name(lowering->context, "cudafor")));
}

// The first line of the OpenMP directive that the site's statement must directly follow, or NULL.
// That is so for the loops of a loop directive, and for ATOMIC's one or two statements.
static const StatementText *binding_directive(const Site *site) {
    const Lowering *lowering = site->lowering;
    const OpenMpConstruct *construct = lowering->construct;
    if (construct && construct->loop && site->text->index <= construct->loop->text->index)
        return construct->statements.items[construct->directive.first]->text;
    StatementText *const *texts = lowering->edits.texts.items;
    int i = site->text->index - 1;
    bool is_bound = i >= 0 && texts[i]->kind == TEXT_HOST_DIRECTIVE;
    for (i -= !is_bound; i >= 0 && texts[i]->kind == TEXT_HOST_DIRECTIVE; i--) {
        is_bound |= strcasestr(texts[i]->text, "capture") != NULL;
        if (strcasestr(texts[i]->text, "atomic"))
            return is_bound && !strcasestr(texts[i]->text, "end") ? texts[i] : NULL;
    }
    return NULL;
}

static void await_array(Site *site, Expr *array) {
    const StatementText *directive = binding_directive(site);
    if (!directive) {
        lower_fix_subscripts(site, array);
        runtime_await_managed(site, data_of_expr(site, array));
        return;
    }
    Edits *edits = &site->lowering->edits;
    Site early = site_at(site->lowering, directive, site->location);
    runtime_await_managed(&early, data_of_expr(site, array));
    edits_append(edits, &edits_of(edits, directive)->before, early.lines);
}

void await_reduced_arrays(Site *site, const Expr *call) {
    if (call->value || !intrinsic_is_in_cudafor(call->intrinsic.which->id) ||
        !can_call_runtime(site) || site->loop_variables.count)
        return;
    ReductionArguments given = reduction_arguments(call);
    Expr *arrays[] = {given.array, given.other, given.mask};
    for (int i = 0; i < COUNT_OF(arrays); i++)
        if (may_be_managed_whole(site, arrays[i]))
            await_array(site, arrays[i]);
}
