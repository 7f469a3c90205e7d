#include "frontend/support/source.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

SourceFile *source_from_text(Arena *arena, const char *path, const char *text, size_t length) {
    SourceFile *file = ARENA_NEW(arena, SourceFile);
    file->path = arena_copy(arena, path, strlen(path));
    if (!text)
        return file;
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    size_t mark_length = strlen(byte_order_mark);
    if (length >= mark_length && memcmp(text, byte_order_mark, mark_length) == 0) {
        text += mark_length;
        length -= mark_length;
    }
    length -= length && text[length - 1] == '\x1A';
    file->text = arena_copy(arena, text, length);
    file->length = length;
    for (size_t at = 0; at < length;) {
        VEC_PUSH(arena, &file->line_starts, at);
        const char *newline = memchr(text + at, '\n', length - at);
        at = newline ? (size_t)(newline - text) + 1 : length;
    }
    return file;
}

SourceFile *source_read(Arena *arena, const char *path) {
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return NULL;
    Arena scratch = {0};
    Buffer contents = {.arena = &scratch};
    char chunk[1U << 16U];
    while (!feof(stream) && !ferror(stream))
        buffer_add(&contents, chunk, fread(chunk, 1, sizeof chunk, stream));
    int error = ferror(stream) ? errno : 0;
    fclose(stream);
    SourceFile *file =
        error ? NULL : source_from_text(arena, path, buffer_text(&contents), contents.length);
    arena_release(&scratch);
    errno = error;
    return file;
}

const char *source_printable_path(Arena *arena, const char *path) {
    char *copy = arena_copy(arena, path, strlen(path));
    for (char *c = copy; *c; c++)
        *c = source_printable(*c);
    return copy;
}

void source_add_marker(Buffer *out, int line, const char *path) {
    buffer_format(out, "# %d \"", line);
    for (const char *c = source_printable_path(out->arena, path); *c; c++) {
        if (*c == '"' || *c == '\\')
            buffer_add_char(out, '\\');
        buffer_add_char(out, *c);
    }
    buffer_add_text(out, "\"\n");
}

bool source_line(const SourceFile *file, int line, const char **text, size_t *length) {
    if (!file || line < 1 || line > file->line_starts.count)
        return false;
    size_t begin = file->line_starts.items[line - 1];
    size_t end = line < file->line_starts.count ? file->line_starts.items[line] : file->length;
    while (end > begin && (file->text[end - 1] == '\n' || file->text[end - 1] == '\r'))
        end--;
    *text = file->text + begin;
    *length = end - begin;
    return true;
}
