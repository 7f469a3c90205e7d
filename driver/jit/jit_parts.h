// What the files of libcufjit share.
//
// Compiling gives a catalogue: one text with the PTX and all that is known of the kernels and
// module data. It is what the disk cache holds, and all else is read from it.
#pragma once

#include "codegen/llvm/device_ir.h"
#include "driver/jit/include/cufjit.h"
#include "frontend/support/buffer.h"
#include "rt/core/status.h"
#include "rt/include/cufrt_coarsening.h"

#include <fenv.h>
#include <stdatomic.h>

typedef struct Source {
    const char *name, *text;
    size_t length;
} Source;

typedef struct Fix {
    const char *kernel, *argument;
    bool is_real;
    int64_t integer;
    double real;
} Fix;

typedef struct KernelEntry {
    CufjitKernel public; // first, so that a pointer to it leads here
    uint32_t flags;
    int static_shared_bytes, max_threads, cluster[3];
    const char *coarse_entry; // "" for none
    CufCoarsening coarsening;
} KernelEntry;

typedef struct VariableEntry {
    CufjitParameter public;
    CufMemory memory;
    int64_t bytes;                 // -1 for an allocatable or a pointer
    const char *record, *ptx_name; // "" for one that has none
    const char *initial;           // in hexadecimal, repeated to fill it; "" for zeros
} VariableEntry;

struct CufjitProgram {
    atomic_int references;
    Arena arena;
    VEC(Source) sources;
    VEC(Fix) fixes;
    Options options;
    bool skips_cache, has_run;
    const char *catalogue; // kept only if it includes files or uses compiled modules

    const char *log, *ptx;
    VEC(CufjitDiagnostic) diagnostics;
    VEC(KernelEntry) kernels;
    VEC(VariableEntry) variables;
    bool grows_stack;
};

// errors.c
PRINTF_LIKE(2) CufjitStatus jit_fail(CufjitStatus status, const char *format, ...);
CufjitStatus jit_device_result(Status status, const char *action);
void jit_note_report(const char *line); // from the runtime, for the next failure's text

// program.c
bool jit_name_matches(const char *full, const char *given);
VariableEntry *jit_find_variable(const CufjitProgram *program, const char *name);

// compile.c. The job runs on a thread with a large stack, in a Context that is then released.
typedef bool CompileJob(Context *context, Program *checked, void *state);
CufjitStatus jit_run_compiler(const CufjitProgram *program, CompileJob *job, void *state,
                              CufjitProgram *keeps_messages);

// catalogue.c
const char *jit_full_name(Context *context, const Symbol *symbol);
bool jit_write_catalogue(Context *context, const Program *checked, Buffer *text);
bool jit_read_catalogue(CufjitProgram *program, const char *text);

// cpu_code.c. Sets the kernels' CPU entries, and the image's shared bytes.
typedef struct CpuCode CpuCode;
CufjitStatus jit_load_cpu_code(const CufjitProgram *program, CufImage *image,
                               CufVariable *variables, CpuCode **code);
void jit_unload_cpu_code(CpuCode *code);

// device_functions.c: NULL if the runtime has none of that name.
void *jit_device_function(const char *name);

// devices.c. Makes a context current, and this thread's device; NULL asks for the caller's.
typedef struct Visit {
    int device;
    void *callers_context;
    fenv_t callers_arithmetic;
} Visit;
CufjitStatus jit_enter(const int *device, Visit *visit);
void jit_leave(const Visit *visit);
Status jit_allocate(CufMemory memory, size_t bytes, void **address);
Status jit_release(CufMemory memory, void *address);
Status jit_copy(void *target, const void *source, size_t bytes);
