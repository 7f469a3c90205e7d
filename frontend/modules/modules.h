// Module files: gfortran's own, and what we append to them.
#pragma once

#include "frontend/sema/sema.h"
#include "frontend/support/buffer.h"

// What was found for a module's name. With neither `source` nor `scope`, it could not be read.
typedef struct ModuleContents {
    SourceUnit *source; // one we compiled, or an intrinsic module: its interface, to be checked
    Scope *scope;       // one that plain gfortran compiled: its symbols, ready for use
    bool intrinsic;
    bool reported; // an error says why it could not be read
} ModuleContents;

// `name` is "ancestor@name" for a submodule. `for_submodule` asks for private parts too.
ModuleContents module_load(Context *context, Program *program, Name name, const Use *use,
                           bool for_submodule, Location at);

// Once a source has been checked, reports each module file that is too old to give a right answer.
void module_refuse_stale(Context *context, Program *program);

// Adds the lines that say what the source's modules define, and what it uses of others. Their
// appendices must have been made.
void module_object_notes(Context *context, const Program *program, Buffer *notes);

// The bytes to append to the .mod and .smod files of a checked module or submodule.
Buffer module_appendix(Context *context, Program *program, const Unit *module);

// The gzip header. It may bear our marks, which gfortran ignores.
enum { MODULE_HEADER_BYTES = 10 };

// Marks the header too, so that a file that has lost its whole appendix is not taken for plain.
void module_attach_appendix(Buffer *file, Buffer appendix);

// Where the appendix of a module file starts; `length` when it has none.
size_t module_appendix_start(const char *bytes, size_t length);
