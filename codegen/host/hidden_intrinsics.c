#include "codegen/host/hidden_intrinsics.h"

#include <string.h>

// Those of rt/modules/support/cuf_intrinsics.cuf.
static const char *const aliased[] = {
    "allocated", "associated", "cmplx",  "iand",     "ibits",         "ieor", "int",     "ior",
    "ishft",     "lbound",     "len",    "loc",      "merge",         "not",  "present", "real",
    "repeat",    "sizeof",     "ubound", "transfer", "is_contiguous", "max",  "modulo",  "size",
    "leadz",     "min",        "sqrt",   "achar",    "huge",
};

static const char *find_aliased(const char *word, size_t length) {
    for (int i = 0; i < COUNT_OF(aliased); i++)
        if (strlen(aliased[i]) == length && strncmp(aliased[i], word, length) == 0)
            return aliased[i];
    return NULL;
}

// A generic of that name only extends the intrinsic. A kernel's stub has few of the kernel's names.
static bool is_hidden(Lowering *lowering, const char *name) {
    const Scope *scope = lowering->scope;
    if (!lowering->frame || (scope->procedure && !scope->procedure->on_host))
        return false;
    const Symbol *symbol = scope_find(scope, context_name(lowering->context, name));
    return symbol && symbol->kind != SYMBOL_GENERIC && symbol->kind != SYMBOL_INTRINSIC;
}

const char *hidden_intrinsics_name(Lowering *lowering, const char *name) {
    if (!find_aliased(name, strlen(name)) || !is_hidden(lowering, name))
        return name;
    const char *alias = arena_format(lowering->arena, "cuf__intrinsic_%s", name);
    lowering_use(lowering, &(Scope){.name = "cuf_intrinsics"}, alias, name,
                 statement_text_location(lowering_unit_frame(lowering)->scope->unit->end, 0));
    return alias;
}

const char *hidden_intrinsics_format(Lowering *lowering, const char *format) {
    Buffer result = {.arena = lowering->arena};
    const char *copied = format;
    for (const char *c = format; *c;) {
        size_t length = strspn(c, "abcdefghijklmnopqrstuvwxyz0123456789_");
        const char *name = c[length] == '(' ? find_aliased(c, length) : NULL;
        const char *reached = name ? hidden_intrinsics_name(lowering, name) : NULL;
        if (reached != name) {
            buffer_format(&result, "%.*s%s", (int)(c - copied), copied, reached);
            copied = c + length;
        }
        c += *c == '%' && c[1] ? 2 : length ?: 1;
    }
    if (copied == format)
        return format;
    buffer_add_text(&result, copied);
    return buffer_text(&result);
}
