// What the command line asks for.
#pragma once

#include "driver/pipeline.h"

typedef enum Goal {
    GOAL_LINK,
    GOAL_RUN,
    GOAL_OBJECTS,
    GOAL_CHECK,
    GOAL_TEXT, // in Request.form
    GOAL_DEPENDENCIES,
    GOAL_DEVICE_INFO,
    GOAL_ASK_GFORTRAN, // Request.question
    GOAL_PRINT_LIBDEVICE,
    GOAL_HELP,
    GOAL_VERSION,
} Goal;

typedef enum InputKind {
    INPUT_CUDA_FORTRAN,
    INPUT_FORTRAN,
    INPUT_C, // or C++
    INPUT_LINKER_FILE,
    INPUT_LINKER_FLAG, // kept among the files, because its place matters
} InputKind;

typedef struct Input {
    InputKind kind;
    const char *word;
    bool preprocess, fixed_form;
    const char *suffix; // that -x makes it count as having; NULL for its own
} Input;

typedef struct DependencyRequest {
    bool while_compiling, omits_system, adds_empty_rules;
    const char *file, *targets; // NULL when not given
} DependencyRequest;

typedef struct Request {
    Arena *arena;
    Goal goal;
    TextForm form;
    VEC(Input) inputs;
    int source_count;
    const char *output;        // NULL when not given
    const char *module_folder; // NULL when not given
    const char *own_folder;    // lib/ of this installation
    const char *library_stubs; // a file for the link, or NULL; see libraries.h

    Options options;                // only what the command line gave
    StringList host_flags;          // for every run of gfortran
    StringList fortran_flags;       // these would draw a warning on C
    StringList plain_fortran_flags; // these would reject the code that we generate
    const char *c_standard;         // a -std= for C or C++, or NULL
    VEC(int) architectures;         // each ccNN, once
    bool keep_device_code, ptx_info;
    StringList traps; // gfortran's flags for -Ktrap=
    DependencyRequest dependencies;
    const char *question;       // a flag such as -dumpversion
    const char *host_only_flag; // one whose effect device code lacks, and might rely on
    bool keeps_double;          // at kind 8, when the default real is too
    bool is_library, holds_runtime, links_statically, flushes_on_host, shows_version;
    DebugLevel debug;                    // by -g
    bool line_tables, debug_information; // by -gpu=
    bool debugs_optimized_code, debugs_host_alone;
    bool emulate;        // the program runs on the CPU unless told otherwise
    StringList warnings; // about the command line
    bool verbose, reports_time, host_warnings, no_warnings;
    bool writes_to_terminal; // its messages
    int jobs;                // by --jobs=; or 0
    StringList program_arguments;
} Request;

// False after reporting what is wrong with the command line.
bool request_parse(Request *request, int count, char **words);

void request_print_help(void);
