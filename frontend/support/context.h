// The state of one compilation. The compiler has no other mutable state, so compilations on
// different threads do not meet.
#pragma once

#include "frontend/support/limits.h"
#include "frontend/support/names.h"
#include "frontend/support/source.h"
#include "frontend/support/work/timing.h"

typedef enum Severity {
    SEVERITY_NOTE, // adds to the message before it
    SEVERITY_WARNING,
    SEVERITY_ERROR,       // the program is wrong
    SEVERITY_UNSUPPORTED, // the program may be right, but we cannot compile it
    SEVERITY_INTERNAL,    // the compiler is wrong
} Severity;

typedef struct Diagnostic {
    Severity severity;
    Location location;
    const char *message;
} Diagnostic;

// How device code departs from its usual floating-point arithmetic.
typedef struct Arithmetic {
    bool unfused;       // a product is rounded before it is added
    bool flush_to_zero; // real(4) has no subnormal numbers on the GPU
    bool relaxed;       // real(4) division and roots are the GPU's fast ones
    bool approximate;   // both of those, and its fast functions
    bool scalar_maths;  // the CPU keeps to libm, whose functions are more exact than vector ones
} Arithmetic;

// Which types have twice their usual size when they are written with no kind.
typedef struct DefaultKinds {
    bool wide_integer; // and logical
    bool wide_real;    // and complex
    bool wide_double;
} DefaultKinds;

// What debuggers and profilers are told of device code.
typedef enum DebugLevel { DEBUG_NONE, DEBUG_LINES, DEBUG_VARIABLES } DebugLevel;

typedef struct Cores Cores; // see work/tasks.h

typedef struct Options {
    bool preprocess;
    bool fixed_form;
    int fixed_line_length;      // 0 for no limit
    bool debug_lines;           // in fixed form, a D in column 1 starts code and not a comment
    bool backslash_escapes;     // in strings, as in C
    bool backslash_is_chosen;   // by a flag
    bool openmp;                // `!$` lines are code
    bool openmp_offload;        // the user expects its target regions to run on the GPU
    bool openacc;               // the user expects `!$acc` lines to count
    bool gfortran_openacc;      // gfortran compiles them, for the host
    bool implicit_none;         // in every unit of the file
    bool saves_locals;          // gfortran gives the host's the SAVE attribute
    bool keeps_shapes;          // -fno-realloc-lhs: no assignment allocates a host array
    bool wrapping_integers;     // overflow is defined
    bool wraps_literals;        // gfortran wraps an integer constant that is too large for its kind
    bool check_bounds;          // of arrays, and that CUDA data is allocated
    bool check_races;           // on the CPU target
    bool check_pointers;        // only the latter
    bool plain;                 // `!@cuf` and `!$cuf` lines are comments
    bool managed;               // host code allocates managed memory
    bool report_loops;          // say how each loop kernel is mapped
    bool gpu_schedules;         // the CPU target takes the GPU's, so that tests reach them
    bool keeps_fibers;          // the CPU target splits no kernel at its barriers
    bool keeps_bitcode;         // objects hold what the runtime needs to recompile a kernel
    bool specialize;            // launches wait for that, and not only hot ones
    StringList macros;          // "NAME" or "NAME=VALUE" defines, "-NAME" undefines; in order
    StringList include_paths;   // for #include, INCLUDE and USE, in order
    int optimization;           // of device code, 0 to 3
    bool cpu_unoptimized;       // whatever that is, so that gdb sees all
    bool omits_ptx;             // device code can run only on the CPU
    int only_cpu_level;         // of x86-64, if device code is not compiled for several; or 0
    int gpu_architecture;       // as in sm_90; 0 for the oldest that serves
    int register_limit;         // for each thread of a kernel; 0 for none
    StringList disabled_passes; // see codegen/nest/passes.c
    const char *dumped_pass;    // after which --dump-nests prints; NULL for the last
    DebugLevel debug;
    bool debugs_host; // with its variables
    Arithmetic arithmetic;
    DefaultKinds default_kinds;
    const char *standard_flag; // the -std= or -pedantic that refuses extensions; or NULL
    bool is_legacy;            // -std=legacy, under which gfortran takes `f8` as `f8.0`
    const char *own_modules;   // the folder of cudafor; may be NULL
    int gfortran_release;      // such as 15; later ones have more in their intrinsic modules
    const char *libdevice;     // the path of libdevice's bitcode; NULL when it was not found
    const char *jit_library;   // where programs look for libcufjit.so; may be NULL
    Timings *timings;          // where stages record their times; NULL if nobody asks
    Cores *cores;              // NULL to use only the calling thread
} Options;

// Whether variables stay in memory, where a debugger can read and change them at every statement.
static inline bool debug_keeps_variables(const Options *options) {
    return options->debug == DEBUG_VARIABLES && !options->optimization;
}

// The race checker follows the CPU's own schedule.
static inline bool cpu_takes_gpu_schedules(const Options *options) {
    return options->gpu_schedules && !options->check_races;
}

bool pass_is_disabled(const Options *options, const char *name);

// Of one that only optimises.
static inline bool pass_is_on(const Options *options, const char *name) {
    return options->optimization && !pass_is_disabled(options, name);
}

// Zero it and fill in the options; arena_release(&context->arena) frees everything.
typedef struct Context {
    Arena arena;
    NameTable names;
    Options options;
    VEC(Diagnostic) diagnostics;
    StringList infos; // what diag_info has said, as whole lines
    int error_count;
    bool dropping_notes;    // the last message was a repeat, so its notes are too
    StringList input_paths; // every file that was read: includes and modules too
    bool refused_bytes;     // an error is about how a source was saved, or what was pasted into it
    bool uses_extension;    // see extension_note
    bool refused_extension; // an error is about one, under -std= or -pedantic
    int64_t folding_work;   // against MAX_FOLDING_WORK
    int64_t constant_bytes; // against MAX_CONSTANT_BYTES
    bool met_folding_limit; // some constant was left unevaluated for its size
    bool warned_of_escape;  // a backslash in a string
    bool read_clock;        // for __DATE__ or __TIME__
} Context;

// A Fortran name: interned, in lower case.
Name context_name(Context *context, const char *text);
Name context_name_of(Context *context, const char *text, size_t length);
