// What we note in an object, and the refusal of objects that cannot be linked. See docs/formats.md.
#pragma once

#include "frontend/sema/sema.h"
#include "frontend/support/buffer.h"

#define OBJECT_NOTES_SECTION ".cuf_llvm"

// After the program's module files have been made. With no program there is only the opening line.
Buffer object_notes(Context *context, const Program *program, const char *source);

// Adds to the inputs of a link the flags of archives.h, and the markers that its objects lack.
void objects_want_own_routines(Arena *arena, StringList *inputs);

// The linker has joined the notes of all the objects that it took. False, after an error, if one is
// stale or too new, or if a call disagrees with its procedure, there or in a shared library among
// the inputs.
bool objects_check_linked(Arena *arena, StringList inputs, const char *linked, bool warns);

// After a failed link, for which the linker gives no cause if an object is truncated or too new.
void objects_explain_failure(Arena *arena, StringList inputs);
