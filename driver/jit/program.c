// A program's sources and options, and the questions that a compiled one answers.
#include "driver/jit/jit_parts.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

CufjitProgram *cufjit_create(void) {
    CufjitProgram *program = calloc(1, sizeof *program);
    if (program) {
        program->references = 1;
        program->options.optimization = 3;
        // A program that launches the PTX itself sets only the parameters that it is told of.
        static const char *const disabled[] = {"spread"};
        program->options.disabled_passes = (StringList){(const char **)disabled, 1, 1};
        program->log = "";
    }
    return program;
}

void cufjit_destroy(CufjitProgram *program) {
    if (!program || --program->references)
        return;
    arena_release(&program->arena);
    free(program);
}

static const char *kept(CufjitProgram *program, const char *text) {
    return arena_copy(&program->arena, text, strlen(text));
}

static CufjitStatus check_open(const CufjitProgram *program, bool has_arguments) {
    if (!program || !has_arguments)
        return jit_fail(CUFJIT_ERROR_ARGUMENT, "an argument is NULL");
    return program->has_run
               ? jit_fail(CUFJIT_ERROR_ARGUMENT, "the program has been compiled already")
               : CUFJIT_OK;
}

CufjitStatus cufjit_add_source(CufjitProgram *program, const char *name, const char *text) {
    CufjitStatus status = check_open(program, name && text);
    if (!status && name && text)
        VEC_PUSH(&program->arena, &program->sources,
                 (Source){kept(program, name), kept(program, text), strlen(text)});
    return status;
}

CufjitStatus cufjit_add_file(CufjitProgram *program, const char *path) {
    CufjitStatus status = check_open(program, path);
    if (status)
        return status;
    const SourceFile *file = source_read(&program->arena, path);
    if (!file)
        return jit_fail(CUFJIT_ERROR_FILE, "cannot read '%s': %s", path, strerror(errno));
    VEC_PUSH(&program->arena, &program->sources, (Source){file->path, file->text, file->length});
    return CUFJIT_OK;
}

CufjitStatus cufjit_add_option(CufjitProgram *program, const char *option) {
    CufjitStatus status = check_open(program, option);
    if (status || !option)
        return status;
    Options *options = &program->options;
    Arena *arena = &program->arena;
    int letter = option[0] == '-' ? option[1] : 0;
    const char *rest = letter ? option + 2 : "";
    const char *digits =
        strncmp(option, "-gpu=cc", strlen("-gpu=cc")) == 0 ? option + strlen("-gpu=cc") : "";
    if ((letter == 'D' || letter == 'U') && (isalpha((unsigned char)*rest) || *rest == '_')) {
        VEC_PUSH(arena, &options->macros,
                 arena_format(arena, "%s%s", letter == 'U' ? "-" : "", rest));
        options->preprocess |= letter == 'D';
    } else if (letter == 'I' && *rest) {
        VEC_PUSH(arena, &options->include_paths, kept(program, rest));
    } else if (letter == 'O' && *rest >= '0' && *rest <= '3' && !rest[1]) {
        options->optimization = *rest == '0' ? 0 : 3;
    } else if (strlen(digits) >= 2 && strlen(digits) <= 3 &&
               !digits[strspn(digits, "0123456789")]) {
        options->gpu_architecture = (int)strtol(digits, NULL, 10);
    } else if (strcmp(option, "-cpp") == 0) {
        options->preprocess = true;
    } else if (strcmp(option, "-no-cache") == 0) {
        program->skips_cache = true;
    } else {
        return jit_fail(CUFJIT_ERROR_ARGUMENT, "unknown option '%s'", option);
    }
    return CUFJIT_OK;
}

static CufjitStatus add_fix(CufjitProgram *program, Fix fix) {
    CufjitStatus status = check_open(program, fix.kernel && fix.argument);
    if (status || !fix.kernel || !fix.argument)
        return status;
    fix.kernel = kept(program, fix.kernel);
    fix.argument = kept(program, fix.argument);
    VEC_PUSH(&program->arena, &program->fixes, fix);
    return CUFJIT_OK;
}

CufjitStatus cufjit_fix_integer(CufjitProgram *program, const char *kernel, const char *argument,
                                int64_t value) {
    return add_fix(program, (Fix){kernel, argument, .integer = value});
}

CufjitStatus cufjit_fix_real(CufjitProgram *program, const char *kernel, const char *argument,
                             double value) {
    return add_fix(program, (Fix){kernel, argument, .is_real = true, .real = value});
}

// ---- Results ----

const char *cufjit_log(const CufjitProgram *program) {
    return program ? program->log : "";
}

const char *cufjit_ptx(const CufjitProgram *program) {
    return program ? program->ptx : NULL;
}

const CufjitDiagnostic *cufjit_diagnostic(const CufjitProgram *program, int index) {
    return program && index >= 0 && index < program->diagnostics.count
               ? &program->diagnostics.items[index]
               : NULL;
}

const CufjitKernel *cufjit_kernel(const CufjitProgram *program, int index) {
    return program && index >= 0 && index < program->kernels.count
               ? &program->kernels.items[index].public
               : NULL;
}

bool jit_name_matches(const char *full, const char *given) {
    const char *separator = strstr(full, "::");
    return strcasecmp(full, given) == 0 || (separator && strcasecmp(separator + 2, given) == 0);
}

// `names` are the first members of `count` entries of `size` bytes. A whole name beats a part of
// one.
static void *find_named(const void *names, int count, size_t size, const char *role,
                        const char *name) {
    void *found = NULL;
    int matches = 0;
    for (int i = 0; name && i < count; i++) {
        const char *const *entry = (const char *const *)((const char *)names + (i * size));
        if (strcasecmp(*entry, name) == 0)
            return (void *)entry;
        if (jit_name_matches(*entry, name) && !matches++)
            found = (void *)entry;
    }
    if (matches != 1)
        jit_fail(CUFJIT_ERROR_ARGUMENT,
                 matches ? "several modules have a %s '%s'; write 'module::name'"
                         : "there is no %s '%s'",
                 role, name ? name : "");
    return matches == 1 ? found : NULL;
}

const CufjitKernel *cufjit_find_kernel(const CufjitProgram *program, const char *name) {
    return find_named(program ? program->kernels.items : NULL, program ? program->kernels.count : 0,
                      sizeof(KernelEntry), "kernel", name);
}

VariableEntry *jit_find_variable(const CufjitProgram *program, const char *name) {
    return find_named(program->variables.items, program->variables.count, sizeof(VariableEntry),
                      "variable of device code", name);
}

const char *cufjit_constant_symbol(const CufjitProgram *program, const char *variable) {
    const VariableEntry *entry = program ? jit_find_variable(program, variable) : NULL;
    return entry && *entry->ptx_name ? entry->ptx_name : NULL;
}
