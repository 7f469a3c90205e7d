#include "driver/command/cmake.h"

#include "driver/command/files.h"
#include "driver/command/report.h"
#include "driver/command/workspace.h"
#include "frontend/parse/parse.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NAME "%255[a-z0-9_$]"
enum { NAME_BYTES = 256 };

// The fields of a gzip file (RFC 1952).
enum { HEADER_BYTES = 10, TIME_AT = 4, TRAILER_BYTES = 8, CHECKSUM_BYTES = 4 };

bool cmake_answer_probe(Request *request) {
    static const char *const macros[] = {
        "-__GNUC__",
        "__NVCOMPILER=1",
        "__NVCOMPILER_MAJOR__=25",
        "__NVCOMPILER_MINOR__=1",
        "__NVCOMPILER_PATCHLEVEL__=0",
    };
    const char *identity = getenv("CUF_CMAKE_ID");
    VEC_EACH (input, request->inputs) {
        if (strcmp(path_name(input->word), "CMakeFortranCompilerId.F") != 0 ||
            (identity && strcmp(identity, "GNU") == 0))
            continue;
        if (identity && *identity && strcmp(identity, "NVHPC") != 0)
            return report_error("CUF_CMAKE_ID is '%s'; expected NVHPC or GNU", identity);
        for (int i = 0; i < COUNT_OF(macros); i++)
            VEC_PUSH(request->arena, &request->options.macros, macros[i]);
    }
    return true;
}

static const char *module_path(const Request *request, const char *stem, const char *suffix) {
    const char *folder = request->module_folder ? request->module_folder : ".";
    return arena_format(request->arena, "%s/%s%s", folder, stem, suffix);
}

// gfortran's `ancestor@name.smod` is NVIDIA's `ancestor-name.mod`.
static bool copy_submodule(const Request *request, const char *ancestor, const char *name) {
    Arena *arena = request->arena;
    const char *ours = arena_format(arena, "%s@%s", ancestor, name);
    const char *theirs = arena_format(arena, "%s-%s", ancestor, name);
    Buffer contents = {.arena = arena};
    return !file_read(module_path(request, ours, ".smod"), &contents) ||
           workspace_update(module_path(request, theirs, ".mod"), &contents);
}

// CMake watches only the .mod file, but a module's private part is in its .smod alone. So the
// first gets the second's checksum, in a field that no reader uses. An appendix already has it all.
static bool stamp_module(const Request *request, const char *name) {
    const char *path = module_path(request, name, ".mod");
    Buffer whole = {.arena = request->arena};
    Buffer public_part = {.arena = request->arena};
    if (!file_read(module_path(request, name, ".smod"), &whole) || whole.length < TRAILER_BYTES ||
        !file_read(path, &public_part) || public_part.length < HEADER_BYTES ||
        memmem(public_part.data, public_part.length, "\ncuf-llvm appendix",
               strlen("\ncuf-llvm appendix")))
        return true;
    memcpy(public_part.data + TIME_AT, whole.data + whole.length - TRAILER_BYTES, CHECKSUM_BYTES);
    return workspace_update(path, &public_part);
}

static bool expose(const Request *request, const StatementText *statement) {
    char text[3 * NAME_BYTES];
    size_t length = 0;
    for (int i = 0; i < statement->length && length + 1 < sizeof text; i++)
        if (!isblank((unsigned char)statement->text[i]))
            text[length++] = (char)tolower((unsigned char)statement->text[i]);
    text[length] = '\0';

    char ancestor[NAME_BYTES];
    char name[NAME_BYTES];
    if (sscanf(text, "submodule(" NAME ")" NAME, ancestor, name) == 2 ||
        sscanf(text, "submodule(" NAME ":%*[^)])" NAME, ancestor, name) == 2)
        return copy_submodule(request, ancestor, name);
    return sscanf(text, "module" NAME, name) != 1 || strcmp(text + strlen("module"), name) != 0 ||
           stamp_module(request, name);
}

// For Ninja, CMake scans preprocessed text in the build folder, and so does not find a file that an
// INCLUDE line names beside the source. It does take each line marker for a dependency.
static bool mark_included_files(Context *context, const char *output) {
    Buffer text = {.arena = &context->arena};
    if (!context->input_paths.count || !file_read(output, &text))
        return true;
    VEC_EACH (path, context->input_paths)
        if (!strstr(buffer_text(&text), arena_format(&context->arena, " \"%s\"", *path)))
            buffer_format(&text, "# 1 \"%s\"\n", *path);
    return workspace_update(output, &text);
}

// The statements are not parsed, since gfortran may accept plain Fortran that our parser does not.
bool cmake_expose_dependencies(const Request *request, Context *context, const SourceFile *file,
                               const char *output) {
    StatementTextList statements = prescan_file(context, file);
    if (request->goal == GOAL_TEXT)
        return mark_included_files(context, output);
    VEC_EACH (statement, statements)
        if ((*statement)->kind == TEXT_STATEMENT && !expose(request, *statement))
            return false;
    return true;
}
