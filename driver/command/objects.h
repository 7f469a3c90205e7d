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

// After a failed link, for which the linker gives no cause if an object is truncated or too new.
void objects_explain_failure(Arena *arena, StringList inputs);
