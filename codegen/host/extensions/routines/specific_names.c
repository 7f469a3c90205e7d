// Calls of a specific name, such as DSQRT, with arguments of other types. They are converted, and
// if they are wider than the name's own kind, the generic name is called. So it is for a VAX name,
// such as JNINT, which gfortran lacks; and SIZEOF stands for a C_SIZEOF that it would refuse.
#include "codegen/host/extensions/routines/specific_names.h"

#include "codegen/host/hidden_intrinsics.h"
#include "frontend/ast/intrinsics/intrinsics.h"

#include <string.h>

// An argument that was not written is a constant.
static const char *argument_text(Site *site, const Expr *call, const Expr *argument) {
    int64_t value;
    if (argument->span.begin == call->span.begin && expr_integer_value(argument, &value))
        return lowering_format(site->lowering, "%d_%d", (int)value, argument->type.kind);
    const char *text = site_read(site, argument);
    return argument->kind == EXPR_CONVERT ? default_kinds_converted(site, text, argument->type)
                                          : text;
}

static void spell_call(Site *site, const Expr *call) {
    Buffer text = {.arena = site->lowering->arena};
    buffer_format(&text, "%s(",
                  hidden_intrinsics_name(site->lowering, call->intrinsic.which->name));
    VEC_EACH (item, call->intrinsic.arguments)
        if (*item)
            buffer_format(&text, "%s%s", item == call->intrinsic.arguments.items ? "" : ", ",
                          argument_text(site, call, *item));
    buffer_add_char(&text, ')');
    Type result = call->intrinsic.spelled_type;
    site_replace(site, call->span, "%s",
                 type_equal(result, call->type)
                     ? buffer_text(&text)
                     : default_kinds_converted(site, buffer_text(&text), result));
}

static void rename_call(Site *site, const Expr *call, const char *name) {
    int begin = call->span.begin;
    site_replace(site, span_between(begin, begin + (int)strcspn(site->text->text + begin, "(")),
                 "%s", hidden_intrinsics_name(site->lowering, name));
}

static bool is_interoperable(const Expr *data) {
    const Symbol *whole = expr_whole_symbol(data);
    Type type = data->type;
    return (data->rank <= 0 || (whole && whole->shape.kind == SHAPE_EXPLICIT)) &&
           (type.category != TYPE_CHARACTER || type.length == 1) &&
           (type.category != TYPE_DERIVED || SYMBOL_HAS(type.derived, BIND));
}

static void lower_c_sizeof(Site *site, const Expr *call) {
    int64_t size;
    if (is_interoperable(call->intrinsic.arguments.items[0]))
        return;
    site_note_extension(site, EXTENSION_ANY_C_SIZEOF, call->span);
    if (expr_integer_value(call, &size))
        site_replace(site, call->span, "%lld_8", (long long)size);
    else
        rename_call(site, call, "sizeof");
}

void specific_names_lower(Site *site, const Expr *call) {
    if (call->intrinsic.which->id == INTRINSIC_C_SIZEOF)
        lower_c_sizeof(site, call);
    if (call->intrinsic.spelled_type.category != TYPE_UNKNOWN)
        spell_call(site, call);
    if (!call->intrinsic.is_misnamed)
        return;
    if (call->intrinsic.which->id == INTRINSIC_SUM) {
        const Expr *flags = call->intrinsic.arguments.items[0];
        site_replace(site, flags->span, "merge(1, 0, %s)", site_read(site, flags));
        return;
    }
    VEC_EACH (item, call->intrinsic.arguments)
        if (*item && (*item)->kind == EXPR_CONVERT)
            site_replace(site, (*item)->span, "%s",
                         default_kinds_converted(site, site_read(site, *item), (*item)->type));
    if (call->intrinsic.is_wider_than_name)
        rename_call(site, call, call->intrinsic.which->name);
}
