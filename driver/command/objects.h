// What we note in an object, and the refusal of objects that cannot be linked. See docs/formats.md.
#pragma once

#include "frontend/sema/sema.h"
#include "frontend/support/buffer.h"

#define OBJECT_NOTES_SECTION ".cuf_llvm"

// After the program's module files have been made.
Buffer object_notes(Context *context, const Program *program, const char *source);

// The linker has joined the notes of all the objects that it took. False, after an error, if one is
// stale or too new.
bool objects_check_linked(Arena *arena, const char *linked);

// After a failed link, since the linker says only that it does not know such a file.
void objects_report_truncated(Arena *arena, StringList inputs);
