// Formats that nvfortran compiles and gfortran does not: those with no width, and malformed ones,
// which programs have in statements that never run.
#include "codegen/codegen.h"
#include "codegen/host/lowering.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

// Whether an item is a numeric edit descriptor with only a count before it.
static bool lacks_width(const char *text, int64_t length) {
    int64_t i = 0;
    while (i < length && isblank((unsigned char)text[i]))
        i++;
    if (i == length || text[i] != '(')
        return false;
    char quote = 0, letter = 0;
    bool starts_item = true;
    for (; i < length; i++) {
        char c = (char)tolower((unsigned char)text[i]);
        if (isblank((unsigned char)c) || (starts_item && isdigit((unsigned char)c)) ||
            (letter == 'e' && (c == 's' || c == 'n')))
            continue;
        if (quote ? c == quote : c == '\'' || c == '"')
            quote = quote ? 0 : c;
        if (letter && strchr(",)/:", c))
            return true;
        letter = starts_item && strchr("bdefgioz", c) ? c : 0;
        starts_item = !quote && strchr("(,/:p", c);
    }
    return false;
}

// In a FORMAT statement, or in any string, since that may be stored and used as a format later.
static bool shows_format_without_width(const StatementText *text) {
    const char *end = text->text + text->length;
    const char *list = strchr(text->text, '(');
    if (text->label && list && !strncasecmp(text->text, "format", strlen("format")))
        return lacks_width(list, end - list);
    for (const char *open = text->text; (open = strpbrk(open, "'\""));) {
        const char *close = strchr(open + 1, *open);
        if (!close || lacks_width(open + 1, close - open - 1))
            return close != NULL;
        open = close + 1;
    }
    return false;
}

static bool may_read(const StatementText *text) {
    for (const char *at = text->text; (at = strcasestr(at, "read")); at++)
        if ((at == text->text || at[-1] == ')' || isblank((unsigned char)at[-1])) &&
            !isalpha((unsigned char)at[strlen("read")]))
            return true;
    return false;
}

bool codegen_wants_default_widths(StatementTextList texts, const Edits *edits) {
    bool reads = false;
    VEC_EACH (text, texts) {
        if (shows_format_without_width(*text))
            return true;
        reads = reads || may_read(*text);
    }
    return !reads || (edits && edits->lacks_width);
}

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
        format->type.kind != 1)
        return;
    const char *text = format->value->elements[0].characters;
    site->lowering->edits.lacks_width |= lacks_width(text, format->value->type.length);
    if (!is_malformed(text, format->value->type.length))
        return;
    diag_warning(site->lowering->context, format->span.location,
                 "this format is malformed, so the statement will fail if it runs");
    Data copy = site_temporary(site, data_of_expr(site, format), MEMORY_HOST);
    site_add(site, "%s = %s", copy.text, site_read(site, format));
    site_replace(site, format->span, "%s", copy.text);
}
