// What the code generators offer the driver. Each returns false after reporting an error.
#pragma once

#include "codegen/assembly.h"
#include "frontend/ast/program.h"
#include "frontend/support/buffer.h"

typedef struct Edits Edits;

// The host code as standard free-form Fortran for gfortran. `edits` gets what was changed in it.
bool codegen_host_fortran(Context *context, Program *program, Buffer *fortran, const Edits **edits);

// Whether any of those changes was made.
bool codegen_changed_source(const Edits *edits);

// What gfortran would get wrong in plain Fortran.
typedef struct PlainRepairs {
    bool formats;      // that lack a width
    bool main_program; // whose large variables it would put on the stack
} PlainRepairs;

// The source in free form, with only those changes. Returns whether it needs any.
bool codegen_plain_fortran(Context *context, const Program *program, PlainRepairs repairs,
                           Buffer *fortran);

// The same for a source that has errors for us but perhaps not for gfortran. The one change is that
// a statement fails if its format lacks a width.
bool codegen_guard_formats(Context *context, const SourceUnit *source, Buffer *fortran);

typedef struct HostWarning {
    const char *path, *message;
    int line;
} HostWarning;

// Whether gfortran warns of something that those changes did, and that the source does not.
bool codegen_caused_warning(const Program *program, const Edits *edits, const HostWarning *warning);

// "old=new" for each routine that gfortran makes of that Fortran, and that one of ours must
// replace.
StringList codegen_replaced_symbols(Context *context, const Program *program);

// What an object needs for its external procedures and its calls of others; see codegen/externals.
typedef struct ExternalLinks {
    Buffer notes;
    StringList markers; // symbols to define
    StringList renames; // "old=new", for symbols that gfortran's object leaves undefined
    Buffer adapters;    // an object to merge with it; may be empty
} ExternalLinks;

// After codegen_host_fortran. gfortran's object leaves `undefined` so, and was made from that text
// if `is_lowered`.
bool codegen_link_externals(Context *context, const Program *program, StringList undefined,
                            bool is_lowered, ExternalLinks *links);

// Whether the program's object needs what codegen_device_object gives.
bool codegen_has_device_part(const Program *program);

// The optimised IR of the PTX target, as text.
bool codegen_llvm_text(Context *context, const Program *program, Buffer *text);
bool codegen_ptx(Context *context, const Program *program, Buffer *ptx);

typedef struct DeviceObject {
    const char *source_path;
    Assembler *assembler; // NULL for PTX alone
    void *assembler_state;
    Buffer bytes, report;     // the results; the caller gives them an arena
    const Buffer *partitions; // more objects, which hold the CPU code of a large file
    int partition_count;
} DeviceObject;

// A relocatable object with the PTX, the CPU code, the launchers and the runtime's records.
bool codegen_device_object(Context *context, const Program *program, DeviceObject *object);

// Reports what device code cannot do, and produces nothing.
bool codegen_check_device(Context *context, const Program *program);
