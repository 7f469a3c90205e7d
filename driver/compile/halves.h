// A checked program to an object: gfortran compiles its host code while we compile its device code.
#pragma once

#include "codegen/codegen.h"
#include "driver/options/request.h"

// A program's host code, lowered.
typedef struct HostCode {
    Program *program;
    Buffer fortran;
    const Edits *edits; // what was changed in the source
} HostCode;

// False after an error, which is left in the context.
bool halves_lower(Context *context, Program *program, const char *source, HostCode *code);

// Whether gfortran accepts the lowered text. Prints none of its messages.
bool halves_host_is_valid(const Request *request, const HostCode *code, const char *source);

// Writes the module files, and the object unless it is NULL. gfortran's messages are printed, and
// ours are left in the context.
bool halves_compile(const Request *request, Context *context, const HostCode *code,
                    const char *source, const char *object);

// The last step of that, for plain Fortran that was not lowered: makes `object` from gfortran's,
// which is "host.o" in the workspace. `program` is NULL if we could not read the source.
bool halves_join_plain(const Request *request, Context *context, Program *program,
                       const char *source, bool shares_memory, const char *object);
