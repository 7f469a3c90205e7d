#include "rt/cuda/code/ptx_target.h"

#include <stdio.h>

#define VERSION_DIRECTIVE ".version "

static const char dependency_wait[] = "\n\tgriddepcontrol.wait;";

// Nothing else orders a read-only load, so an exit that ptxas cannot decide must follow the wait.
static const char undecided_exit[] = "\n\t{ .reg .b32 size; .reg .pred never;\n"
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

static bool starts_with_any(const char *text, const char *const *starts) {
    for (; *starts; starts++)
        if (strncmp(text, *starts, strlen(*starts)) == 0)
            return true;
    return false;
}

// The end of the last of a body's opening lines that only declare and compute.
static const char *skip_arithmetic(const char *body) {
    static const char *const harmless[] = {
        "\n",  "//",   ".reg", ".local", ".shared", ".loc", "ld.param", "mov.",
        "cvt", "add.", "sub.", "mul.",   "mad.",    "shl.", "shr.",     "and.",
        "or.", "min.", "max.", "setp.",  "selp.",   "neg.", "not.",     NULL};
    while (*body == '\n') {
        const char *start = body + 1 + strspn(body + 1, " \t"), *end = strchrnul(start, '\n');
        size_t length = (size_t)(end - start);
        if (!starts_with_any(start, harmless) || memmem(start, length, "%clock", 6) ||
            memmem(start, length, "%globaltimer", 12))
            break;
        body = end;
    }
    return body;
}

// As `if (i > n) return` is. Then no other exit is needed, which would cost a short kernel 1.5%.
static bool is_conditional_return(const char *line) {
    char label[64], target[sizeof label + sizeof "\n:\n\tret;"], text[2 * sizeof label];
    snprintf(text, sizeof text, "%.*s", (int)sizeof text - 1, line); // sscanf measures all of it
    if (sscanf(text, " @%%p%*[0-9] bra %63[^;]", label) != 1)
        return false;
    snprintf(target, sizeof target, "\n%s:\n\tret;", label);
    const char *end = strstr(line, "\n}");
    return end && memmem(line, (size_t)(end - line), target, strlen(target));
}

// Returns what is left to copy.
static const char *add_waits(FILE *out, const char *ptx) {
    static const char *const entries[] = {".entry ", ".visible .entry ", ".weak .entry ", NULL};
    for (const char *line = strstr(ptx, "\n."); line; line = strstr(line + 1, "\n.")) {
        const char *body = starts_with_any(line + 1, entries) ? strpbrk(line, "{;") : NULL;
        if (!body || *body != '{')
            continue;
        line = skip_arithmetic(body + 1);
        fwrite(ptx, 1, (size_t)(line - ptx), out);
        fputs(dependency_wait, out);
        if (!is_conditional_return(line))
            fputs(undecided_exit, out);
        ptx = line;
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
