#include "rt/cuda/code/ptx_target.h"

#include <stdio.h>

#define VERSION_DIRECTIVE ".version "

// Nothing else orders a read-only load, so a branch that ptxas cannot decide follows the wait.
static const char dependency_wait[] = "\n\tgriddepcontrol.wait;\n"
                                      "\t{ .reg .b32 size; .reg .pred never;\n"
                                      "\tmov.u32 size, %dynamic_smem_size;\n"
                                      "\tsetp.eq.u32 never, size, -1;\n"
                                      "\t@never trap; }";

// Copies the text up to the number after the directive, and writes `least` there if that is more.
static const char *raise_number(FILE *out, const char *ptx, const char *directive,
                                const char *least) {
    const char *at = strstr(ptx, directive);
    if (!at)
        return ptx;
    at += strlen(directive);
    fwrite(ptx, 1, (size_t)(at - ptx), out);
    char number[16];
    int length = (int)strspn(at, "0123456789.");
    snprintf(number, sizeof number, "%.*s", length, at);
    fputs(strverscmp(number, least) < 0 ? least : number, out);
    return at + length;
}

static bool starts_entry(const char *line) {
    static const char *const starts[] = {".entry ", ".visible .entry ", ".weak .entry "};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        if (strncmp(line, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

// Returns what is left to copy.
static const char *add_waits(FILE *out, const char *ptx) {
    for (const char *line = strstr(ptx, "\n."); line; line = strstr(line + 1, "\n.")) {
        const char *body = starts_entry(line + 1) ? strpbrk(line, "{;") : NULL;
        if (!body || *body != '{')
            continue;
        fwrite(ptx, 1, (size_t)(body + 1 - ptx), out);
        fputs(dependency_wait, out);
        ptx = line = body + 1;
    }
    return ptx;
}

char *cufrt_ptx_for_gpu(const char *ptx, int architecture) {
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return NULL;
    if (architecture >= DEPENDENT_LAUNCHES) {
        ptx = raise_number(out, ptx, VERSION_DIRECTIVE, "7.8");
        ptx = add_waits(out, raise_number(out, ptx, PTX_TARGET_DIRECTIVE, "90"));
    } else if (architecture >= INDEPENDENT_THREADS) { // every version that we write has it
        ptx = raise_number(out, ptx, PTX_TARGET_DIRECTIVE, "70");
    }
    fputs(ptx, out);
    bool has_failed = ferror(out);
    if (!fclose(out) && !has_failed)
        return text;
    free(text);
    return NULL;
}
