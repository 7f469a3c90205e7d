#include "driver/compile/dependencies.h"

#include "driver/command/config.h"
#include "driver/command/files.h"
#include "driver/command/report.h"
#include "driver/command/tools.h"
#include "driver/command/workspace.h"
#include "driver/compile/module_files.h"
#include "driver/pipeline.h"
#include "frontend/modules/intrinsic_modules.h"
#include "frontend/modules/module_file.h"
#include "frontend/parse/parse.h"

#include <errno.h>
#include <string.h>

const char *dependencies_quote(Arena *arena, const char *path) {
    Buffer text = {.arena = arena};
    while (strncmp(path, "./", 2) == 0)
        path += 1 + strspn(path + 1, "/");
    static const char special[] = " \t#:";
    for (; *path; path++) {
        char after = path[strspn(path, "\\")]; // a backslash is an escape only before these
        if (*path == '$' || (after && strchr(special, after)))
            buffer_add_char(&text, *path == '$' ? '$' : '\\');
        buffer_add_char(&text, *path);
    }
    return buffer_text(&text);
}

const char *dependencies_file(const Request *request, const Input *input) {
    Arena *arena = request->arena;
    const char *output = request->output;
    if (request->dependencies.file)
        return request->dependencies.file;
    if (!output || request->source_count > 1)
        return arena_format(arena, "%s.d", path_stem(arena, input->word));
    return arena_format(arena, "%s/%s.d", path_folder(arena, output), path_stem(arena, output));
}

static const char *main_target(const Request *request, const Input *input) {
    Arena *arena = request->arena;
    if (request->dependencies.targets)
        return request->dependencies.targets;
    bool names_result = request->output && request->goal != GOAL_DEPENDENCIES;
    return dependencies_quote(
        arena, names_result ? request->output
                            : arena_format(arena, "%s.o", path_stem(arena, input->word)));
}

static const char *in_module_folder(const Request *request, const char *name) {
    const char *folder = request->module_folder ? request->module_folder : ".";
    return arena_format(request->arena, "%s/%s", folder, name);
}

static void add_prerequisite(const Request *request, StringList *paths, const char *path) {
    const char *compilers[] = {own_modules(request), GFORTRAN_MODULES};
    for (int i = 0; i < COUNT_OF(compilers) && request->dependencies.omits_system; i++)
        if (strncmp(path, compilers[i], strlen(compilers[i])) == 0)
            return;
    path = dependencies_quote(request->arena, path);
    VEC_EACH (earlier, *paths)
        if (strcmp(*earlier, path) == 0)
            return;
    VEC_PUSH(request->arena, paths, path);
}

static void add_missing_modules(const Request *request, Context *context, Program *program,
                                StringList *paths) {
    VEC_EACH (entry, module_cache(context, program)->files.entries) {
        const ModuleFile *file = entry->value;
        if (!file->contents && !intrinsic_module_exists(file->name) &&
            entry->key == module_file_name(context, file->name))
            add_prerequisite(request, paths, in_module_folder(request, entry->key));
    }
}

bool dependencies_of_fortran(const Request *request, Context *context, const Input *input,
                             Buffer *rule) {
    const SourceFile *file = source_read(&context->arena, input->word);
    if (!file)
        return report_error("cannot read '%s': %s", input->word, strerror(errno));
    StatementTextList statements = prescan_file(context, file);
    // After a compilation, these can only be about plain Fortran that gfortran has accepted.
    if (context->error_count && request->goal == GOAL_DEPENDENCIES) {
        report_diagnostics(context);
        return false;
    }
    SourceUnit *source = parse_statements(context, statements);
    if (context->error_count && request->goal == GOAL_DEPENDENCIES) {
        report_diagnostics(context);
        return false;
    }
    Program *program = context->error_count ? NULL : pipeline_analyse(context, source);

    StringList paths = {0};
    add_prerequisite(request, &paths, input->word);
    VEC_EACH (path, context->input_paths)
        add_prerequisite(request, &paths, *path);
    if (program && request->goal == GOAL_DEPENDENCIES)
        add_missing_modules(request, context, program, &paths);

    VEC_EACH (path, paths)
        if (strchr(*path, '\n'))
            return report_error("a rule for make cannot name '%s', which has a line break", *path);

    buffer_add_text(rule, main_target(request, input));
    for (int i = 0; program && !request->dependencies.targets && i < source->units.count; i++) {
        StringList names = module_files_of_unit(request->arena, source->units.items[i]);
        if (names.count)
            buffer_format(
                rule, " %s",
                dependencies_quote(request->arena, in_module_folder(request, names.items[0])));
    }
    buffer_add_char(rule, ':');
    VEC_EACH (path, paths)
        buffer_format(rule, "%s %s", path == paths.items ? "" : " \\\n", *path);
    buffer_add_char(rule, '\n');
    for (int i = 1; request->dependencies.adds_empty_rules && i < paths.count; i++)
        buffer_format(rule, "%s:\n", paths.items[i]);
    return true;
}

bool dependencies_of_c(const Request *request, const Input *input, Buffer *rule) {
    const char *path = workspace_path("rule.d");
    StringList command = compile_plain_command(request, input, NULL);
    const char *flags[] = {request->dependencies.omits_system ? "-MM" : "-M",
                           "-MF",
                           path,
                           "-MT",
                           main_target(request, input),
                           "-MP"};
    for (int i = 0; i < COUNT_OF(flags) - !request->dependencies.adds_empty_rules; i++)
        VEC_PUSH(request->arena, &command, flags[i]);
    Buffer text = {.arena = request->arena};
    if (!workspace_run(command))
        return false;
    if (!file_read(path, &text))
        return report_error("cannot read '%s': %s", path, strerror(errno));
    buffer_add(rule, text.data, text.length);
    return true;
}
