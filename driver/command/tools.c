#include "driver/command/tools.h"

#include "driver/command/config.h"
#include "driver/command/files.h"
#include "driver/command/workspace.h"
#include "driver/compile/warnings.h"
#include "driver/link/mpi_symbols.h"
#include "driver/link/objects.h"

#include <stdlib.h>
#include <string.h>

static void add_words(Arena *arena, StringList *command, const char *const *words, int count) {
    for (int i = 0; i < count; i++)
        VEC_PUSH(arena, command, words[i]);
}

#define ADD(arena, command, ...)                                                                   \
    do {                                                                                           \
        const char *const words[] = {__VA_ARGS__};                                                 \
        add_words(arena, command, words, COUNT_OF(words));                                         \
    } while (0)

static StringList gfortran(const Request *request) {
    StringList command = {0};
    ADD(request->arena, &command, GFORTRAN_PATH);
    add_words(request->arena, &command, request->host_flags.items, request->host_flags.count);
    return command;
}

const char *own_modules(const Request *request) {
    return arena_format(request->arena, "%s/cuf-llvm/modules", request->own_folder);
}

const char *plain_module_folder(void) {
    return workspace_path("modules");
}

static const char *tool(const char *variable, const char *usual) {
    const char *chosen = getenv(variable);
    return chosen && *chosen ? chosen : usual;
}

StringList search_folders(const Request *request, const char *source) {
    Arena *arena = request->arena;
    StringList given = request->options.include_paths;
    StringList folders = {0};
    ADD(arena, &folders, path_folder(arena, source));
    add_words(arena, &folders, given.items, given.count);
    if (request->module_folder)
        ADD(arena, &folders, request->module_folder);
    ADD(arena, &folders, own_modules(request), GFORTRAN_MODULES);
    return folders;
}

static void add_search_folders(const Request *request, StringList *command, const char *source) {
    StringList folders = search_folders(request, source);
    folders.count--; // gfortran knows its own
    VEC_EACH (folder, folders)
        if (is_folder(*folder))
            ADD(request->arena, command, "-I", path_for_tool(request->arena, *folder));
}

// Those that nvfortran accepts in silence. gfortran has no flag for just their warnings.
static void allow_extensions(Arena *arena, StringList *command) {
    ADD(arena, command, "-fallow-leading-underscore", "-fallow-argument-mismatch",
        "-fallow-invalid-boz", "-fdollar-ok", "-fcray-pointer");
}

static void add_generated_source(Arena *arena, StringList *command, const char *source,
                                 const char *generated, const char *object) {
    // gfortran then takes the file's name from its first line, for its run-time messages.
    ADD(arena, command, "-fpreprocessed", "-x", "f95", generated);
    if (path_name(source) != source && !strchr(source, '='))
        ADD(arena, command,
            arena_format(arena, "-fdebug-prefix-map=%s=%s", path_name(source), source));
    if (object)
        ADD(arena, command, "-c", "-o", object);
    else
        ADD(arena, command, "-fsyntax-only");
}

StringList compile_generated_command(const Request *request, const char *source,
                                     const char *generated, const char *object) {
    Arena *arena = request->arena;
    StringList command = gfortran(request);
    add_words(arena, &command, request->fortran_flags.items, request->fortran_flags.count);
    // What the lowering depends on. These come after the user's flags, so they win.
    ADD(arena, &command, "-fno-inline-arg-packing", "-fcray-pointer", "-fno-lto", "-ffree-form",
        "-ffree-line-length-none", "-fmax-identifier-length=63");
    allow_extensions(arena, &command);
    if (request->options.keeps_shapes)
        ADD(arena, &command, "-frealloc-lhs");
    if (request->options.is_legacy)
        ADD(arena, &command, "-std=legacy");
    // The flags name the temporary folder, so no two builds would be the same.
    ADD(arena, &command, "-gno-record-gcc-switches");
    if (!request->host_warnings)
        ADD(arena, &command, "-w");
    else
        command = warnings_prepare_command(request, command);

    ADD(arena, &command, "-I", workspace_folder(), "-J", workspace_folder());
    add_search_folders(request, &command, source);
    add_generated_source(arena, &command, source, generated, object);
    return command;
}

static void add_plain_flags(const Request *request, StringList *command) {
    Arena *arena = request->arena;
    if (!request->options.standard_flag)
        ADD(arena, command, "-ffree-line-length-none");
    add_words(arena, command, request->fortran_flags.items, request->fortran_flags.count);
    StringList flags = request->plain_fortran_flags;
    if (!flags.count) // which ask for the standard
        allow_extensions(arena, command);
    add_words(arena, command, flags.items, flags.count);
    if (request->goal != GOAL_TEXT && request->goal != GOAL_DEPENDENCIES)
        ADD(arena, command, "-I", plain_module_folder(), "-J", plain_module_folder(),
            "-gno-record-gcc-switches");
}

StringList compile_repaired_command(const Request *request, const char *source,
                                    const char *repaired, const char *object) {
    StringList command = gfortran(request);
    add_plain_flags(request, &command);
    ADD(request->arena, &command, "-ffree-form", "-ffree-line-length-none");
    add_search_folders(request, &command, source);
    add_generated_source(request->arena, &command, source, repaired, object);
    return command;
}

StringList compile_plain_command(const Request *request, const Input *input, const char *output) {
    Arena *arena = request->arena;
    StringList command = gfortran(request);
    if (input->kind == INPUT_FORTRAN) {
        add_plain_flags(request, &command);
        ADD(arena, &command, input->preprocess ? "-cpp" : "-nocpp",
            input->fixed_form ? "-ffixed-form" : "-ffree-form");
        if (request->options.backslash_escapes)
            ADD(arena, &command, "-fbackslash");
        if (input->fixed_form)
            ADD(arena, &command,
                arena_format(arena, "-ffixed-line-length-%d", request->options.fixed_line_length),
                request->options.debug_lines ? "-fd-lines-as-code" : "-fd-lines-as-comments");
    } else if (request->c_standard) {
        ADD(arena, &command, request->c_standard);
    }
    add_search_folders(request, &command, input->word);
    VEC_EACH (macro, request->options.macros) {
        bool undefines = **macro == '-';
        ADD(arena, &command, undefines ? "-U" : "-D", *macro + undefines);
    }
    if (input->suffix)
        ADD(arena, &command, "-x",
            input->kind == INPUT_C ? "c"
            : input->preprocess    ? "f95-cpp-input"
                                   : "f95");
    ADD(arena, &command, input->word);
    if (output)
        ADD(arena, &command, request->goal == GOAL_TEXT ? "-E" : "-c", "-o", output);
    else
        ADD(arena, &command, "-fsyntax-only");
    return command;
}

bool add_hooks(const Request *request, const char *object, const Buffer *notes, StringList markers,
               StringList renames, const char *output) {
    Arena *arena = request->arena;
    StringList mpi = mpi_symbols_called_by(arena, object);
    const char *renamed = mpi.count ? workspace_path("renamed.o") : output;
    StringList command = {0};
    ADD(arena, &command, tool("CUF_OBJCOPY", OBJCOPY_PATH), "--redefine-sym=free=cuf_free",
        "--redefine-sym=realloc=cuf_realloc", "--redefine-sym=_gfortran_internal_pack=cuf_pack",
        "--redefine-sym=_gfortran_internal_unpack=cuf_unpack", object, renamed);
    VEC_EACH (marker, markers)
        ADD(arena, &command, arena_format(arena, "--add-symbol=%s=.data:0,weak,object", *marker));
    VEC_EACH (rename, renames)
        ADD(arena, &command, arena_format(arena, "--redefine-sym=%s", *rename));
    const char *path = workspace_path("notes");
    if (!workspace_write(path, notes))
        return false;
    ADD(arena, &command, arena_format(arena, "--add-section=" OBJECT_NOTES_SECTION "=%s", path));
    if (!mpi.count)
        return workspace_run(command);

    // The object still names what the runtime will call, so that the linker takes it from MPI.
    StringList keep = {0}, services = mpi_service_symbols(arena);
    ADD(arena, &keep, tool("CUF_LD", LD_PATH), "-r", "-o", output, renamed);
    VEC_EACH (symbol, mpi) {
        ADD(arena, &command, arena_format(arena, "--redefine-sym=%s=cuf_%s", *symbol, *symbol));
        ADD(arena, &keep, "-u", *symbol);
    }
    VEC_EACH (symbol, services)
        ADD(arena, &keep, "-u", *symbol);
    return workspace_run(command) && workspace_run(keep);
}

StringList merge_command(const Request *request, StringList objects, StringList replaced_symbols,
                         const char *output) {
    StringList command = {0};
    ADD(request->arena, &command, tool("CUF_LD", LD_PATH), "-r", "-o", output);
    add_words(request->arena, &command, objects.items, objects.count);
    VEC_EACH (replaced, replaced_symbols)
        ADD(request->arena, &command, "--defsym", *replaced);
    return command;
}

// A process must have one copy of the runtime's state, however many libraries hold kernels.
static void share_runtime(const Request *request, StringList *command) {
    Arena *arena = request->arena;
    if (request->is_library && (request->holds_runtime || request->links_statically))
        ADD(arena, command, "-shared");
    else if (request->is_library)
        ADD(arena, command, "-shared",
            arena_format(arena, "%s/libcufrt_core.so", request->own_folder), "-Xlinker", "-rpath",
            "-Xlinker", request->own_folder);
    else
        ADD(arena, command, "-Xlinker",
            arena_format(arena, "--dynamic-list=%s/cuf-llvm/runtime.exports", request->own_folder));
}

// libgfortran.a comes after the runtime, too late to ask it for the wrapper of free.
static bool has_static_libgfortran(StringList command) {
    VEC_EACH (word, command)
        if (strcmp(*word, "-static-libgfortran") == 0)
            return true;
    return false;
}

StringList link_command(const Request *request, StringList inputs, const char *output) {
    Arena *arena = request->arena;
    StringList command = gfortran(request);
    add_words(arena, &command, inputs.items, inputs.count);
    if (request->verbose) // CMake reads the linker's command, to link our objects from C
        ADD(arena, &command, "-v");
    if (request->emulate) // see rt/core/devices.c; any address serves
        ADD(arena, &command, "-Wl,--defsym=cuf_emulation=__bss_start");
    if (request->flushes_on_host && !request->is_library) // gcc then links code that sets the mode
        ADD(arena, &command, "-funsafe-math-optimizations");
    if (request->links_statically && !request->is_library) // libgfortran.a is seldom PIC
        ADD(arena, &command, "-static-libgfortran");
    if (has_static_libgfortran(command))
        ADD(arena, &command, "-Wl,-u,__wrap_free");
    ADD(arena, &command, // see rt/extensions
        arena_format(arena, "--for-linker=@%s/cuf-llvm/wrapped.flags", request->own_folder));
    share_runtime(request, &command);
    const char *mpi_flag = mpi_wrap_flag(arena, command);
    if (mpi_flag)
        ADD(arena, &command, mpi_flag);
    const char *runtime = arena_format(arena, "%s/libcufrt.a", request->own_folder);
    if (request->library_stubs) // for the routines that the runtime lacks
        ADD(arena, &command, runtime, request->library_stubs);
    // nvfortran links OpenMP's library even without -mp.
    ADD(arena, &command, "-Wl,--push-state,--as-needed", "-lgomp", "-Wl,--pop-state");
    // Objects from other compilers can then free a type that has device components.
    ADD(arena, &command, runtime, "-Wl,--wrap=free", "-lm", "-lpthread", "-ldl", "-o", output);
    return command;
}
