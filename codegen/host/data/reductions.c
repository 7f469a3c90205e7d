// SUM, MAXVAL, MINVAL, MAXLOC, MINLOC and DOT_PRODUCT of arrays that the device can reduce where
// they are. The call becomes a temporary, which cuf_reduce fills. Where the host reduces a whole
// array that may be managed, it first waits for the kernels that the device would have followed.
#include "codegen/host/hidden_intrinsics.h"
#include "codegen/host/openmp/openmp_sharing.h"
#include "codegen/host/runtime/routines.h"
#include "frontend/ast/intrinsics/intrinsics.h"

#include "rt/include/cufrt_abi.h"
#include <string.h>

typedef struct Reduce {
    CufReduction operation;
    Expr *array, *other, *dim, *mask, *back;
} Reduce;

static bool read_call(const Expr *call, Reduce *reduce) {
    Expr *const *given = call->intrinsic.arguments.items;
    switch (call->intrinsic.which->id) {
    case INTRINSIC_SUM:
        *reduce = (Reduce){CUF_REDUCE_SUM, given[0], NULL, given[1], given[2], NULL};
        break;
    case INTRINSIC_MAXVAL:
        *reduce = (Reduce){CUF_REDUCE_MAXVAL, given[0], NULL, given[1], given[2], NULL};
        break;
    case INTRINSIC_MINVAL:
        *reduce = (Reduce){CUF_REDUCE_MINVAL, given[0], NULL, given[1], given[2], NULL};
        break;
    case INTRINSIC_MAXLOC:
        *reduce = (Reduce){CUF_REDUCE_MAXLOC, given[0], NULL, given[1], given[2], given[4]};
        break;
    case INTRINSIC_MINLOC:
        *reduce = (Reduce){CUF_REDUCE_MINLOC, given[0], NULL, given[1], given[2], given[4]};
        break;
    case INTRINSIC_DOT_PRODUCT:
        *reduce = (Reduce){CUF_REDUCE_DOT_PRODUCT, given[0], given[1], NULL, NULL, NULL};
        break;
    default: return false;
    }
    return true;
}

// A section of managed data is the host's to read, as in an assignment.
static bool device_can_read(const Site *site, Expr *array, bool for_device) {
    const Symbol *whole = expr_whole_symbol(array);
    if (!expr_is_variable(array) || array->rank <= 0 || !transfer_can_take(site, array) ||
        (whole && (SYMBOL_HAS(whole, OPTIONAL) && !for_device)))
        return false;
    return host_is_device_data(array) ||
           (host_memory(array) == MEMORY_MANAGED && (whole || for_device));
}

static bool can_call_runtime(const Site *site) {
    const Procedure *around = site->lowering->scope->procedure;
    return !site->is_rigid && !(around && (around->on_device || SYMBOL_HAS(around->symbol, PURE)));
}

static bool suits_device(const Site *site, const Expr *call, const Reduce *reduce) {
    Type type = reduce->array->type;
    bool asked = call->intrinsic.stream || host_is_device_data(reduce->array);
    bool has_absent_part = false;
    for (int i = 1; i < call->intrinsic.arguments.count; i++) {
        const Symbol *whole = call->intrinsic.arguments.items[i]
                                  ? expr_whole_symbol(call->intrinsic.arguments.items[i])
                                  : NULL;
        has_absent_part |= whole && SYMBOL_HAS(whole, OPTIONAL) &&
                           call->intrinsic.arguments.items[i] != reduce->other;
    }
    if (!asked && !can_call_runtime(site))
        return false;
    return type_is_numeric(type) && (type.kind == 4 || type.kind == 8) && !has_absent_part &&
           !site->loop_variables.count && device_can_read(site, reduce->array, asked) &&
           (!reduce->other || device_can_read(site, reduce->other, asked)) &&
           (!reduce->mask || device_can_read(site, reduce->mask, asked));
}

static RuntimeActual lower_argument(Site *site, Expr *value, const char *conversion) {
    if (!value)
        return pass_text(NULL);
    if (conversion)
        lower_value(site, value);
    else
        lower_address(site, value);
    check_allocated(site, value, conversion);
    if (!conversion)
        return pass_text(site_read(site, value));
    return pass_text(lowering_format(site->lowering, "%s(%s, 8)",
                                     hidden_intrinsics_name(site->lowering, conversion),
                                     site_read(site, value)));
}

static const char *reducer_of(Site *site, Type type) {
    return lowering_format(site->lowering, "cuf_reduce_%s%d",
                           type.category == TYPE_INTEGER ? "integer"
                           : type.category == TYPE_REAL  ? "real"
                                                         : "complex",
                           type.kind);
}

bool lower_reduction(Site *site, Expr *call) {
    Lowering *lowering = site->lowering;
    Reduce reduce;
    if (call->value || !read_call(call, &reduce))
        return false;
    if (!suits_device(site, call, &reduce)) {
        if (call->intrinsic.stream)
            diag_unsupported(lowering->context, call->intrinsic.stream->span.location,
                             "STREAM= in a reduction whose arrays are not all device or managed "
                             "variables of one type, of kind 4 or 8");
        return false;
    }
    RuntimeActual array = lower_argument(site, reduce.array, NULL);
    RuntimeActual other = lower_argument(site, reduce.other, NULL);
    RuntimeActual mask = lower_argument(site, reduce.mask, NULL);
    RuntimeActual dim = lower_argument(site, reduce.dim, "int");
    RuntimeActual back = lower_argument(site, reduce.back, "logical");
    RuntimeActual stream = lower_argument(site, call->intrinsic.stream, "int");
    // Allocatable even when it is a scalar, so that one interface serves.
    Data result =
        site_temporary(site, (Data){.type = call->type, .rank = call->rank}, MEMORY_MANAGED);
    result.memory = MEMORY_HOST;
    RUNTIME_CALL(site, reduce, pass_number(reduce.operation),
                 pass_text(reducer_of(site, reduce.array->type)), pass_data(result), array, other,
                 mask, dim, back, stream);
    site_replace(site, call->span, "%s", result.text);
    return true;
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
    Reduce reduce;
    if (call->value || !read_call(call, &reduce) || !can_call_runtime(site) ||
        site->loop_variables.count)
        return;
    Expr *arrays[] = {reduce.array, reduce.other, reduce.mask};
    for (int i = 0; i < COUNT_OF(arrays); i++)
        if (may_be_managed_whole(site, arrays[i]))
            await_array(site, arrays[i]);
}
