// Source files, and places in them.
#pragma once

#include "frontend/support/buffer.h"
#include "frontend/support/vec.h"

#include <stdbool.h>

typedef struct SourceFile {
    const char *path; // as the user spelled it
    const char *text; // ends in a NUL; NULL when only the path is known, as for a module's source
    size_t length;
    VEC(size_t) line_starts;
    bool is_imported; // its statements come from a module file
} SourceFile;

// Lines and columns count from 1, columns in bytes. A zeroed Location is "nowhere".
typedef struct Location {
    const SourceFile *file;
    int line, column;
} Location;

// `text` may be NULL. Both strings are copied, the text without a byte-order mark or DOS's end
// mark.
SourceFile *source_from_text(Arena *arena, const char *path, const char *text, size_t length);

// NULL, with errno set, when the file cannot be read.
SourceFile *source_read(Arena *arena, const char *path);

// A path's character, or the whole of it, as it can stand in a line of generated text.
static inline char source_printable(char c) {
    return (unsigned char)c < ' ' ? '?' : c;
}
const char *source_printable_path(Arena *arena, const char *path);

// Appends the line `# line "path"`.
void source_add_marker(Buffer *out, int line, const char *path);

// One line without its line ending. False when the file has no such line.
bool source_line(const SourceFile *file, int line, const char **text, size_t *length);
