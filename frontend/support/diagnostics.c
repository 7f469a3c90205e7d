#include "frontend/support/diagnostics.h"

#include "frontend/support/characters.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_MESSAGES = 400, WIDEST_QUOTED_LINE = 400, REACH_IN_LONG_LINE = 50 };

static bool is_repeat(const Context *context, const Diagnostic *new) {
    VEC_EACH (old, context->diagnostics)
        if (old->location.file == new->location.file && old->location.line == new->location.line &&
            old->location.column == new->location.column && !strcmp(old->message, new->message))
            return true;
    return false;
}

static void add(Context *context, Diagnostic diagnostic) {
    Severity severity = diagnostic.severity;
    if (severity >= SEVERITY_ERROR)
        context->error_count++;
    if (severity != SEVERITY_NOTE) {
        bool first_error = severity >= SEVERITY_ERROR && context->error_count == 1;
        bool full = context->diagnostics.count >= MOST_MESSAGES && !first_error;
        context->dropping_notes = full || is_repeat(context, &diagnostic);
    }
    if (!context->dropping_notes)
        VEC_PUSH(&context->arena, &context->diagnostics, diagnostic);
}

void diag_report(Context *context, Severity severity, Location at, const char *format,
                 va_list arguments) {
    add(context, (Diagnostic){severity, at, arena_vformat(&context->arena, format, arguments)});
}

void diag_take_over(Context *context, const Context *other) {
    VEC_EACH (diagnostic, other->diagnostics)
        add(context, *diagnostic);
    VEC_EACH (line, other->infos)
        VEC_PUSH(&context->arena, &context->infos, *line);
}

#define DEFINE_REPORTER(function, severity)                                                        \
    void function(Context *context, Location at, const char *format, ...) {                        \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        diag_report(context, severity, at, format, arguments);                                     \
        va_end(arguments);                                                                         \
    }

DEFINE_REPORTER(diag_note, SEVERITY_NOTE)
DEFINE_REPORTER(diag_warning, SEVERITY_WARNING)
DEFINE_REPORTER(diag_error, SEVERITY_ERROR)
DEFINE_REPORTER(diag_unsupported, SEVERITY_UNSUPPORTED)
DEFINE_REPORTER(diag_internal, SEVERITY_INTERNAL)

void diag_info(Context *context, Location at, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *line = arena_format(&context->arena, "%s:%d: info: %s\n", at.file->path, at.line,
                                    arena_vformat(&context->arena, format, arguments));
    va_end(arguments);
    VEC_EACH (old, context->infos)
        if (strcmp(*old, line) == 0)
            return;
    VEC_PUSH(&context->arena, &context->infos, line);
}

static const char *severity_prefix(Severity severity) {
    switch (severity) {
    case SEVERITY_NOTE: return "note: ";
    case SEVERITY_WARNING: return "warning: ";
    case SEVERITY_ERROR: return "error: ";
    case SEVERITY_UNSUPPORTED: return "error: not supported: ";
    case SEVERITY_INTERNAL: return "error: internal compiler error: ";
    }
    return "";
}

// Of a long line, only what is near the place.
static void render_caret(Location at, Buffer *out) {
    const char *line;
    size_t length;
    if (!source_line(at.file, at.line, &line, &length))
        return;
    size_t place = at.column > 0 ? (size_t)at.column - 1 : 0;
    size_t reach = length > WIDEST_QUOTED_LINE ? REACH_IN_LONG_LINE : length;
    place = place < length ? place : length;
    const char *start = place > reach ? "..." : "";
    Buffer margin = {.arena = out->arena};
    buffer_add_text(out, start);
    buffer_format(&margin, "%*s", (int)strlen(start), "");
    size_t i = 0;
    for (Character character; i < length && i <= place + reach; i += (size_t)character.length) {
        character = character_at(line + i);
        if (i + reach < place)
            continue;
        // Tabs are repeated, to line up on a terminal. Other control characters would upset one.
        if (character.code < ' ' && line[i] != '\t')
            buffer_add_char(out, ' ');
        else
            buffer_add(out, line + i, (size_t)character.length);
        for (int width = i < place ? character_width(character) : 0; width > 0; width--)
            buffer_add_char(&margin, line[i] == '\t' ? '\t' : ' ');
    }
    buffer_format(out, "%s\n%s^\n", i < length ? "..." : "", buffer_text(&margin));
}

static void render_one(const Diagnostic *diagnostic, Buffer *out) {
    Location at = diagnostic->location;
    if (at.file && at.line)
        buffer_format(out, "%s:%d:%d: ", at.file->path, at.line, at.column ? at.column : 1);
    else if (at.file)
        buffer_format(out, "%s: ", at.file->path);
    else if (diagnostic->severity != SEVERITY_NOTE)
        buffer_add_text(out, "cuf-llvm: ");
    buffer_format(out, "%s%s\n", severity_prefix(diagnostic->severity), diagnostic->message);
    render_caret(at, out);
}

// A message and the notes after it.
typedef struct Group {
    int first, end;
    int file_order, line;
} Group;

static int compare_groups(const void *left, const void *right) {
    const Group *a = left;
    const Group *b = right;
    if (a->file_order != b->file_order)
        return a->file_order - b->file_order;
    return a->line != b->line ? a->line - b->line : a->first - b->first;
}

void diag_render(Context *context, Buffer *out) {
    const Diagnostic *all = context->diagnostics.items;
    VEC(Group) groups = {0};
    for (int i = 0; i < context->diagnostics.count; i++) {
        if (all[i].severity != SEVERITY_NOTE || !groups.count) {
            Group group = {.first = i, .line = all[i].location.line};
            while (all[group.file_order].location.file != all[i].location.file)
                group.file_order++;
            VEC_PUSH(&context->arena, &groups, group);
        }
        VEC_LAST(groups).end = i + 1;
    }
    if (groups.count)
        qsort(groups.items, (size_t)groups.count, sizeof(Group), compare_groups);
    VEC_EACH (group, groups)
        for (int i = group->first; i < group->end; i++)
            render_one(&all[i], out);
    if (context->diagnostics.count >= MOST_MESSAGES)
        buffer_add_text(out, "cuf-llvm: too many messages; the rest are not shown\n");
    if (!context->error_count)
        VEC_EACH (line, context->infos)
            buffer_add_text(out, *line);
}
