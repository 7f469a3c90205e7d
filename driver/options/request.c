// Reads the command line by the table in options.def.
#include "driver/options/request.h"

#include "codegen/nest/passes.h"
#include "driver/command/report.h"
#include "driver/compile/dependencies.h"
#include "driver/link/libraries.h"
#include "driver/options/gpu_options.h"
#include "driver/options/host_options.h"
#include "driver/options/inputs.h"
#include "driver/options/response_files.h"
#include "driver/options/spelling.h"

#include <ctype.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STANDARD_FIXED_LINE = 72, SHORTEST_FIXED_LINE = 7, LONGEST_FIXED_LINE = 10000 };

// Where an option's value is: nowhere, in the rest of its word, or in the next word.
// ANY_LIST may have one after a `=`.
typedef enum Form { ALONE, JOINED, NEXT, JOINED_OR_NEXT, ANY_LIST } Form;

typedef enum Action {
    DO_COMPILE,
    DO_PREPROCESS_ONLY,
    DO_CHECK,
    DO_EMIT_PTX,
    DO_EMIT_LLVM,
    DO_EMIT_HOST,
    DO_DUMP_PARSE,
    DO_DUMP_CHECKED,
    DO_DUMP_NESTS,
    DO_DISABLE_PASS,
    DO_RUN,
    DO_DEVICE_INFO,
    DO_PRINT_LIBDEVICE,
    DO_HELP,
    DO_VERSION,
    DO_OUTPUT,
    DO_OPTIMIZE,
    DO_GPU,
    DO_INFO,
    DO_NO_INFO,
    DO_CUDA,
    DO_OPENMP,
    DO_INCLUDE,
    DO_MODULE_FOLDER,
    DO_DEFINE,
    DO_UNDEFINE,
    DO_PREPROCESS,
    DO_NO_PREPROCESS,
    DO_FREE_FORM,
    DO_FIXED_FORM,
    DO_LINE_LENGTH,
    DO_EXTEND,
    DO_DEBUG,
    DO_DEBUG_LINES,
    DO_NO_DEBUG_LINES,
    DO_LINK,
    DO_LINKER_WORD,
    DO_CUDA_LIBRARIES,
    DO_HOST,
    DO_STANDARD,
    DO_WARN,
    DO_NO_WARNINGS,
    DO_VERBOSE,
    DO_JOBS,
    DO_PROCESSOR,
    DO_TRAP,
    DO_LANGUAGE,
    DO_HOST_ONLY,
    DO_PASS_VALUE,
    DO_ASK_GFORTRAN,
    DO_DEPENDENCIES,
    DO_DEPENDENCY_FILE,
    DO_TARGET,
    DO_QUOTED_TARGET,
    DO_FLAG_LIST,
    DO_TURN_ON,
    DO_TURN_OFF,
    DO_EXPAND,
    DO_REFUSE,
} Action;

typedef struct Option {
    const char *spelling;
    Form form;
    Action action;
    const char *value_name, *help;
    const char *meaning; // more flags, which are read after its own action
    size_t setting;      // of a bool in the Request
} Option;

static const Option options[] = {
#define OPTION(spelling, form, action, value, help)                                                \
    {spelling, form, DO_##action, value, help, "", 0},
#define SWITCH(spelling, field, state, flags, help)                                                \
    {spelling, ALONE, DO_TURN_##state, "", help, flags, offsetof(Request, field)},
#define REFUSED(prefix, reason) {prefix, JOINED, DO_REFUSE, "", reason, "", 0},
#define MEANS(spelling, form, flags) {spelling, form, DO_EXPAND, "", NULL, flags, 0},
#define HARMLESS(spelling, form) MEANS(spelling, form, "")
#include "driver/options/options.def"
// These are left out of --help.
#include "driver/options/nvfortran_options.def"
};

typedef struct Parser {
    Request *request;
    const char *host_level;
    const char *suffix; // from -x
    InputRules rules;
    bool skips_unknown; // -noswitcherror, wherever it stands
} Parser;

void request_print_help(void) {
    puts("Usage: cuf-llvm [options] FILE...\n"
         "Compiles CUDA Fortran (.cuf, .CUF), Fortran and C, and links objects and libraries.\n");
    for (const Option *option = options; option < options + COUNT_OF(options); option++)
        if (option->help && option->action != DO_REFUSE)
            printf("  %s%-*s%s\n", option->spelling, 22 - (int)strlen(option->spelling),
                   option->value_name, option->help);
    puts("  @FILE                 Read more words from FILE\n"
         "\nnvfortran's other flags are accepted too; porting.md lists them.");
    puts("A compiled program runs where CUF_DEVICE says: auto (the default), gpu or cpu.");
}

static const Option *find_option(const char *word) {
    const Option *best = NULL;
    for (const Option *option = options; option < options + COUNT_OF(options); option++) {
        size_t length = strlen(option->spelling);
        if (strncmp(word, option->spelling, length) != 0)
            continue;
        bool may_go_on = option->form == JOINED || option->form == JOINED_OR_NEXT ||
                         (option->form == ANY_LIST && word[length] == '=');
        if ((may_go_on || !word[length]) && (!best || length > strlen(best->spelling)))
            best = option;
    }
    return best;
}

static bool report_unknown_option(Arena *arena, const char *word) {
    StringList known = {0};
    for (const Option *option = options; option < options + COUNT_OF(options); option++)
        if (option->action != DO_REFUSE)
            VEC_PUSH(arena, &known, option->spelling);
    const char *nearest = spelling_nearest(arena, word, known);
    if (nearest)
        return report_error("unknown option '%s'; did you mean '%s'?", word, nearest);
    return report_error("unknown option '%s'; --help lists the options", word);
}

// Makefiles add -E or -fsyntax-only to flags that hold -c, so -c gives way to them.
static bool set_goal(Parser *parser, const char *word, Goal goal) {
    Request *request = parser->request;
    bool chosen = parser->rules.goal_word && strcmp(parser->rules.goal_word, word) != 0;
    if (goal >= GOAL_HELP || request->goal >= GOAL_HELP) {
        request->goal = request->goal >= GOAL_HELP ? request->goal : goal;
        return true;
    }
    if (goal == GOAL_DEPENDENCIES || request->goal == GOAL_DEPENDENCIES) { // gcc's -M implies -E
        request->goal = GOAL_DEPENDENCIES;
        return true;
    }
    if (chosen && goal == GOAL_OBJECTS && request->goal > GOAL_OBJECTS)
        return true;
    if (chosen && !(request->goal == GOAL_OBJECTS && goal > GOAL_OBJECTS))
        return report_error("'%s' cannot be used with '%s'", word, parser->rules.goal_word);
    parser->rules.goal_word = word;
    request->goal = goal;
    return true;
}

static bool names_pass(const Request *request, const char *word, const char *name,
                       bool to_disable) {
    const char *choices = nest_check_pass_name(request->arena, name, to_disable);
    return !choices || report_error("'%s' must name one of these passes: %s", word, choices);
}

static bool set_text_goal(Parser *parser, const char *word, TextForm form) {
    parser->request->form = form;
    return set_goal(parser, word, GOAL_TEXT);
}

static bool set_level(Parser *parser, const char *word, const char *level) {
    static const char *const levels[] = {"", "0", "1", "2", "3", "4", "s", "g", "fast"};
    for (int i = 0; i < COUNT_OF(levels); i++)
        if (strcmp(level, levels[i]) == 0) {
            parser->host_level = word;
            parser->request->options.optimization = *level == '0' ? 0 : 3;
            parser->request->options.arithmetic.relaxed |= *level == 'f';
            return true;
        }
    return report_error("unknown optimisation level '%s'; use -O0 to -O3", word);
}

// As in -std=c99 and -std=gnu++17; -std=gnu is Fortran's.
static bool names_c_standard(const char *word) {
    const char *after_gnu = text_after(word, "-std=gnu");
    return text_after(word, "-std=c") || (after_gnu && *after_gnu);
}

static bool set_line_length(Request *request, const char *word, const char *value) {
    const char *number = strcmp(value, "none") == 0 ? "0" : value;
    char *end;
    long length = strtol(number, &end, 10);
    if (!isdigit((unsigned char)*number) || *end || (length && length < SHORTEST_FIXED_LINE) ||
        length > LONGEST_FIXED_LINE)
        return report_error("'%s' needs 'none' or a length from %d to %d", word,
                            SHORTEST_FIXED_LINE, LONGEST_FIXED_LINE);
    request->options.fixed_line_length = (int)length;
    return true;
}

static bool set_jobs(Request *request, const char *word, const char *value) {
    enum { MOST_JOBS = 4096 };
    char *end;
    long jobs = strtol(value, &end, 10);
    if (*end || jobs < 1 || jobs > MOST_JOBS)
        return report_error("'%s' needs a number from 1 to %d", word, MOST_JOBS);
    request->jobs = (int)jobs;
    return true;
}

static bool add_macro(Request *request, const char *mark, const char *macro) {
    if (!isalpha((unsigned char)*macro) && *macro != '_')
        return report_error("'%s' is not the name of a macro", macro);
    VEC_PUSH(request->arena, &request->options.macros,
             arena_format(request->arena, "%s%s", mark, macro));
    return true;
}

static bool set_language(Parser *parser, const char *name) {
    static const char *const suffixes[][2] = {
        {"f95", ".f90"}, {"f95-cpp-input", ".F90"}, {"f77", ".f"}, {"f77-cpp-input", ".F"},
        {"cuf", ".cuf"}, {"cuf-cpp-input", ".CUF"}, {"c", ".c"},   {"none", NULL},
    };
    for (int i = 0; i < COUNT_OF(suffixes); i++)
        if (strcmp(name, suffixes[i][0]) == 0) {
            parser->suffix = suffixes[i][1];
            return true;
        }
    return report_error("unknown language '%s' after '-x'; use cuf, f95, f77, c or none", name);
}

static void add_target(Request *request, const char *target) {
    const char *earlier = request->dependencies.targets;
    request->dependencies.targets =
        earlier ? arena_format(request->arena, "%s %s", earlier, target) : target;
}

static bool take_words(Parser *parser, StringList words);

static bool expand(Parser *parser, const char *meaning, const char *separators, const char *value) {
    Arena *arena = parser->request->arena;
    StringList words = {0};
    for (char *rest = arena_format(arena, "%s", meaning); rest && *rest;) {
        const char *word = strsep(&rest, separators);
        const char *gap = strstr(word, "%s");
        VEC_PUSH(arena, &words,
                 gap ? arena_format(arena, "%.*s%s", (int)(gap - word), word, value) : word);
    }
    return take_words(parser, words);
}

static bool apply(Parser *parser, const Option *option, const char *word, const char *value) {
    Request *request = parser->request;
    Arena *arena = request->arena;
    switch (option->action) {
    case DO_COMPILE: return set_goal(parser, word, GOAL_OBJECTS);
    case DO_CHECK: return set_goal(parser, word, GOAL_CHECK);
    case DO_RUN: return set_goal(parser, word, GOAL_RUN);
    case DO_DEVICE_INFO: return set_goal(parser, word, GOAL_DEVICE_INFO);
    case DO_PRINT_LIBDEVICE: return set_goal(parser, word, GOAL_PRINT_LIBDEVICE);
    case DO_HELP: return set_goal(parser, word, GOAL_HELP);
    case DO_VERSION: return set_goal(parser, word, GOAL_VERSION);
    case DO_PREPROCESS_ONLY:
        parser->rules.preprocess = CHOSEN_ON;
        return set_text_goal(parser, word, FORM_PREPROCESSED);
    case DO_DUMP_PARSE: return set_text_goal(parser, word, FORM_PARSE_TREE);
    case DO_DUMP_CHECKED: return set_text_goal(parser, word, FORM_CHECKED_TREE);
    case DO_DUMP_NESTS:
        request->options.dumped_pass = *value ? value : NULL;
        return (!*value || names_pass(request, word, value, false)) &&
               set_text_goal(parser, word, FORM_NESTS);
    case DO_DISABLE_PASS:
        VEC_PUSH(request->arena, &request->options.disabled_passes, value);
        return names_pass(request, word, value, true);
    case DO_EMIT_HOST: return set_text_goal(parser, word, FORM_HOST_FORTRAN);
    case DO_EMIT_LLVM: return set_text_goal(parser, word, FORM_LLVM_IR);
    case DO_EMIT_PTX: return set_text_goal(parser, word, FORM_PTX);
    case DO_OUTPUT: request->output = value; break;
    case DO_OPTIMIZE: return set_level(parser, word, value);
    case DO_GPU:
        request->options.openacc |=
            strcmp(option->spelling, "-ta=") == 0 && strcmp(value, "host") != 0;
        return gpu_options_apply(request, word, value);
    case DO_INFO:
    case DO_NO_INFO: request->options.report_loops = option->action == DO_INFO; break;
    case DO_CUDA:
        parser->rules.cuda = true;
        return !*value || gpu_options_apply(request, word, value);
    case DO_OPENMP: return host_options_set_openmp(request, word, value);
    case DO_INCLUDE: VEC_PUSH(arena, &request->options.include_paths, value); break;
    case DO_MODULE_FOLDER: request->module_folder = value; break;
    case DO_DEFINE: return add_macro(request, "", value);
    case DO_UNDEFINE: return add_macro(request, "-", value);
    case DO_PREPROCESS: parser->rules.preprocess = CHOSEN_ON; break;
    case DO_NO_PREPROCESS: parser->rules.preprocess = CHOSEN_OFF; break;
    case DO_FREE_FORM: parser->rules.fixed_form = CHOSEN_OFF; break;
    case DO_FIXED_FORM: parser->rules.fixed_form = CHOSEN_ON; break;
    case DO_LINE_LENGTH: return set_line_length(request, word, value);
    case DO_EXTEND: return set_line_length(request, word, "132");
    case DO_DEBUG_LINES:
    case DO_NO_DEBUG_LINES: request->options.debug_lines = option->action == DO_DEBUG_LINES; break;
    case DO_CUDA_LIBRARIES: return libraries_request(request, value);
    case DO_LINK:
        word = arena_format(arena, "%s%s", option->spelling, value);
        VEC_PUSH(arena, &request->inputs, (Input){.kind = INPUT_LINKER_FLAG, .word = word});
        break;
    case DO_LINKER_WORD:
        VEC_PUSH(arena, &request->inputs, (Input){.kind = INPUT_LINKER_FLAG, .word = word});
        VEC_PUSH(arena, &request->inputs, (Input){.kind = INPUT_LINKER_FLAG, .word = value});
        break;
    case DO_WARN:
        request->host_warnings |= strncmp(value, "no-", 3) != 0;
        VEC_PUSH(arena, &request->host_flags, word);
        break;
    case DO_NO_WARNINGS:
        request->no_warnings = true;
        VEC_PUSH(arena, &request->host_flags, word);
        break;
    case DO_HOST_ONLY:
        request->host_only_flag = word;
        VEC_PUSH(arena, &request->fortran_flags, word);
        break;
    case DO_PASS_VALUE: VEC_PUSH(arena, &request->host_flags, value); break;
    case DO_DEBUG: host_options_set_debug(request, word); break;
    case DO_HOST: VEC_PUSH(arena, &request->host_flags, word); break;
    case DO_STANDARD:
        if (names_c_standard(word))
            request->c_standard = word;
        else
            host_options_set_standard(request, word);
        break;
    case DO_VERBOSE: request->verbose = true; break;
    case DO_JOBS: return set_jobs(request, word, value);
    case DO_PROCESSOR: host_options_set_processor(request, value); break;
    case DO_TRAP: return host_options_set_traps(request, word, value);
    case DO_LANGUAGE: return set_language(parser, value);
    case DO_ASK_GFORTRAN:
        request->question = word;
        return set_goal(parser, word, GOAL_ASK_GFORTRAN);
    case DO_DEPENDENCIES: return set_goal(parser, word, GOAL_DEPENDENCIES);
    case DO_DEPENDENCY_FILE: request->dependencies.file = value; break;
    case DO_TARGET: add_target(request, value); break;
    case DO_QUOTED_TARGET: add_target(request, dependencies_quote(arena, value)); break;
    case DO_FLAG_LIST: return expand(parser, value, ", ", "");
    case DO_TURN_ON:
    case DO_TURN_OFF:
        *(bool *)((char *)request + option->setting) = option->action == DO_TURN_ON;
        return expand(parser, option->meaning, " ", value);
    case DO_EXPAND: return expand(parser, option->meaning, " ", value);
    case DO_REFUSE: return report_error("'%s' is not supported: %s", word, option->help);
    }
    return true;
}

// nvfortran takes `-ta:tesla` for `-ta=tesla`.
static const char *with_equals(Arena *arena, const char *word) {
    static const char *const starts[] = {"-M", "-K", "-ta:", "-tp:", "-mp:", "-acc:", "-gpu:"};
    int name = 1 + (int)strspn(word + 1, "MKabcdefghijklmnopqrstuvwxyz_");
    for (int i = 0; word[name] == ':' && i < COUNT_OF(starts); i++)
        if (text_after(word, starts[i]))
            return arena_format(arena, "%.*s=%s", name, word, word + name + 1);
    return word;
}

static bool take_words(Parser *parser, StringList words) {
    Request *request = parser->request;
    for (int at = 0; at < words.count;) {
        const char *word = words.items[at++];
        if (!word[0]) // as from a Makefile's `FLAGS = ''`
            continue;
        if (word[0] != '-') {
            VEC_PUSH(request->arena, &request->inputs,
                     (Input){.kind = INPUT_LINKER_FILE, .word = word, .suffix = parser->suffix});
            continue;
        }
        word = with_equals(request->arena, word);
        const Option *option = find_option(word);
        if (!option && parser->skips_unknown) {
            VEC_PUSH(request->arena, &request->warnings,
                     arena_format(request->arena, "unknown option '%s' is ignored", word));
            continue;
        }
        if (!option)
            return report_unknown_option(request->arena, word);
        const char *value = word + strlen(option->spelling);
        if (option->form == NEXT || (option->form == JOINED_OR_NEXT && !*value)) {
            if (at == words.count || !*words.items[at])
                return report_error("'%s' needs a value", word);
            value = words.items[at++];
        }
        // Older CMake's spelling.
        at += strcmp(word, "-Werror") == 0 && at < words.count &&
              strcmp(words.items[at], "all-warnings") == 0;
        if (!apply(parser, option, word, value))
            return false;
    }
    return true;
}

bool request_parse(Request *request, int count, char **words) {
    Arena *arena = request->arena;
    Parser parser = {.request = request};
    request->options.optimization = 3;
    request->options.keeps_bitcode = true;
    request->options.fixed_line_length = STANDARD_FIXED_LINE;

    StringList ours = {0};
    int at = 0;
    while (at < count && strcmp(words[at], "--") != 0)
        if (!response_files_expand(arena, words[at++], &ours))
            return false;
    VEC_EACH (word, ours)
        parser.skips_unknown |= strcmp(*word, "-noswitcherror") == 0;
    // nvfortran and gcc define these, and gfortran does not.
    static const char *const platform[] = {"__linux",  "__linux__",  "__unix",  "__unix__",
                                           "__x86_64", "__x86_64__", "__amd64", "__amd64__"};
    for (int i = 0; i < COUNT_OF(platform); i++)
        add_macro(request, "", platform[i]);
    if (!take_words(&parser, ours))
        return false;
    VEC_EACH (warning, request->warnings)
        if (!request->no_warnings)
            fprintf(stderr, "cuf-llvm: warning: %s\n", *warning);
    while (++at < count)
        VEC_PUSH(arena, &request->program_arguments, words[at]);

    host_options_finish(request, parser.host_level);
    return request->goal >= GOAL_DEVICE_INFO || inputs_classify(request, &parser.rules);
}
