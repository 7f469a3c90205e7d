// nvfortran compiles a malformed format, so programs have them in statements that never run.
#include "codegen/host/lowering.h"

#include <ctype.h>
#include <string.h>

// False where we cannot tell, which leaves the format to gfortran.
static bool is_malformed(const char *text, int64_t length) {
    int depth = 0;
    char quote = 0, last = 0;
    for (int64_t i = 0; i < length; i++) {
        char c = (char)tolower((unsigned char)text[i]);
        if (quote || c == '\'' || c == '"') {
            quote = c == quote ? 0 : quote ?: c;
            last = c;
        } else if (c != ' ' && c != '\t') {
            if ((c == 'h' && isdigit((unsigned char)last)) || c == '<')
                return false; // a Hollerith string, or a variable format expression
            if ((last == '*' && c != '(') ||
                !strchr("0123456789abcdefgilnopqrstuxz(),./:*$+-\\", c))
                return true;
            depth += (c == '(') - (c == ')');
            if (depth == 0)
                return c != ')' || !last;
            last = c;
        }
    }
    return true;
}

static const Expr *format_of(const Stmt *stmt) {
    if (!name_is(stmt->io.keyword, "read") && !name_is(stmt->io.keyword, "write") &&
        !name_is(stmt->io.keyword, "print"))
        return NULL;
    for (int i = 0; i < stmt->io.controls.count; i++) {
        const Argument *control = &stmt->io.controls.items[i];
        if (control->keyword ? name_is(control->keyword, "fmt") : i == 1)
            return control->value;
    }
    return NULL;
}

// gfortran checks the format in a variable only when the statement runs.
void lower_format(Site *site, const Stmt *stmt) {
    const Expr *format = format_of(stmt);
    if (!format || !format->value || format->rank || format->type.category != TYPE_CHARACTER ||
        format->type.kind != 1 ||
        !is_malformed(format->value->elements[0].characters, format->value->type.length))
        return;
    diag_warning(site->lowering->context, format->span.location,
                 "this format is malformed, so the statement will fail if it runs");
    Data copy = site_temporary(site, data_of_expr(site, format), MEMORY_HOST);
    site_add(site, "%s = %s", copy.text, site_read(site, format));
    site_replace(site, format->span, "%s", copy.text);
}
