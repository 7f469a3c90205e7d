#include "driver/options/host_options.h"

#include "driver/command/report.h"

#include <string.h>

void host_options_set_processor(Request *request, const char *name) {
    static const char *const names[][2] = {
        {"px", "x86-64"},
        {"x64", "x86-64"},
        {"host", "native"},
        {"zen", "znver1"},
        {"zen2", "znver2"},
        {"zen3", "znver3"},
        {"zen4", "znver3"},
        {"zen5", "znver3"},
        {"skylake", "skylake-avx512"},
        {"icelake", "icelake-server"},
        {"bulldozer", "bdver1"},
        {"piledriver", "bdver2"},
        {"p7", "x86-64"},
        {"penryn", "core2"},
        {"amd64", "x86-64"},
        {"k8-64e", "k8-sse3"},
        {"shanghai", "amdfam10"},
        {"istanbul", "amdfam10"},
    };
    name += *name == '=';
    size_t length = strlen(name);
    if (length > 3 && strcmp(name + length - 3, "-64") == 0 && strcmp(name, "x86-64") != 0)
        name = arena_format(request->arena, "%.*s", (int)length - 3, name);
    for (int i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i][0]) == 0)
            name = names[i][1];
    VEC_PUSH(request->arena, &request->host_flags, arena_format(request->arena, "-march=%s", name));
}

bool host_options_set_traps(Request *request, const char *word, const char *list) {
    static const char *const traps[][2] = {
        {"fp", "invalid,zero,overflow"},
        {"inv", "invalid"},
        {"divz", "zero"},
        {"ovf", "overflow"},
        {"unf", "underflow"},
        {"inexact", "inexact"},
        {"denorm", "denormal"},
    };
    Arena *arena = request->arena;
    for (char *rest = arena_format(arena, "%s", list); rest;) {
        const char *item = strsep(&rest, ",");
        if (strcmp(item, "none") == 0) {
            request->traps.count = 0;
            continue;
        }
        int i = 0;
        while (i < COUNT_OF(traps) && strcmp(item, traps[i][0]) != 0)
            i++;
        if (i == COUNT_OF(traps))
            return report_error("unknown trap '%s' in '%s'; use fp, inv, divz, ovf, unf, inexact, "
                                "denorm or none",
                                item, word);
        VEC_PUSH(arena, &request->traps, arena_format(arena, "-ffpe-trap=%s", traps[i][1]));
    }
    return true;
}

bool host_options_set_openmp(Request *request, const char *word, const char *list) {
    static const char known[] =
        ",gpu,multicore,align,noalign,allcore,allcores,bind,numa,nonuma,autopar,noautopar,ompt,";
    for (char *rest = arena_format(request->arena, "%s", list); rest;) {
        const char *item = strsep(&rest, ",");
        if (!strstr(known, arena_format(request->arena, ",%s,", item)))
            return report_error("unknown item '%s' in '%s'; expected one such as 'multicore'", item,
                                word);
        request->options.openmp_offload |= strcmp(item, "gpu") == 0;
    }
    request->options.openmp = true;
    return true;
}

// nvfortran's -Mstandard only warns, and gfortran's own dialects ask for no standard.
void host_options_set_standard(Request *request, const char *word) {
    bool only_warns = strcmp(word, "-Mstandard") == 0;
    VEC_PUSH(request->arena, &request->plain_fortran_flags, only_warns ? "-pedantic" : word);
    request->options.is_legacy = strcmp(word, "-std=legacy") == 0;
    if (!only_warns && strcmp(word, "-std=gnu") != 0 && !request->options.is_legacy)
        request->options.standard_flag = word;
}

void host_options_set_debug(Request *request, const char *word) {
    static const char *const formats[] = {"-ggdb", "-gdwarf-", "-gdwarf", "-g"};
    VEC_PUSH(request->arena, &request->host_flags, word);
    int i = 0;
    while (strncmp(word, formats[i], strlen(formats[i])) != 0)
        i++;
    const char *level = word + strlen(formats[i]);
    if (level[strspn(level, "0123456789")]) // such as -gz, which asks for nothing by itself
        return;
    request->debug = *level == '0' ? DEBUG_NONE : *level == '1' ? DEBUG_LINES : DEBUG_VARIABLES;
}

// Returns the host's level of optimisation. `level` is the user's, or NULL.
static const char *settle_debugging(Request *request, const char *level) {
    Options *options = &request->options;
    DebugLevel asked = request->debug_information ? DEBUG_VARIABLES : request->debug;
    options->debug = request->debugs_host_alone ? DEBUG_NONE : asked;
    options->debugs_host = asked == DEBUG_VARIABLES;
    if (request->line_tables && !options->debug)
        options->debug = DEBUG_LINES;
    if (level || asked != DEBUG_VARIABLES || request->debugs_optimized_code)
        return level ? level : "-O2";
    options->cpu_unoptimized = options->debug == DEBUG_VARIABLES;
    if (options->cpu_unoptimized && request->debug_information) // -gpu=debug
        options->optimization = 0;
    return "-O0";
}

// gfortran gets these flags too, but for `race`, and reports an item that it does not know.
static void read_checks(Request *request, const char **slot) {
    const char *flag = *slot;
    static const char prefix[] = "-fcheck=";
    Options *options = &request->options;
    if (strcmp(flag, "-fbounds-check") == 0 || strcmp(flag, "-fno-bounds-check") == 0)
        options->check_bounds = flag[2] == 'b';
    if (strncmp(flag, prefix, strlen(prefix)) != 0)
        return;
    const char *others = NULL;
    for (char *rest = arena_format(request->arena, "%s", flag + strlen(prefix)); rest;) {
        const char *item = strsep(&rest, ",");
        bool on = strncmp(item, "no-", 3) != 0;
        if (strcmp(item + (on ? 0 : 3), "race") == 0)
            options->check_races = on;
        else
            others = arena_format(request->arena, "%s%s%s", others ? others : prefix,
                                  others ? "," : "", item);
        item += on ? 0 : 3;
        if (strcmp(item, "bounds") == 0 || strcmp(item, "all") == 0)
            options->check_bounds = on;
        if (strcmp(item, "pointer") == 0 || strcmp(item, "all") == 0)
            options->check_pointers = on;
    }
    *slot = others;
}

void host_options_finish(Request *request, const char *level) {
    int kept = 0;
    VEC_EACH (flag, request->host_flags) {
        if (strcmp(*flag, "-fno-automatic") == 0 || strcmp(*flag, "-fautomatic") == 0)
            request->options.saves_locals = (*flag)[2] == 'n';
        if (strcmp(*flag, "-fno-realloc-lhs") == 0 || strcmp(*flag, "-frealloc-lhs") == 0)
            request->options.keeps_shapes = (*flag)[2] == 'n';
        read_checks(request, flag);
        if (*flag)
            request->host_flags.items[kept++] = *flag;
    }
    request->host_flags.count = kept;
    level = settle_debugging(request, level);
    Arena *arena = request->arena;
    DefaultKinds *kinds = &request->options.default_kinds;
    kinds->wide_double = kinds->wide_real && !request->keeps_double;
    const struct {
        bool applies;
        const char *flag;
        StringList *list;
    } flags[] = {
        {request->options.openmp, "-fopenmp", &request->host_flags},
        {request->options.wrapping_integers, "-fwrapv", &request->host_flags},
        {request->options.gfortran_openacc, "-fopenacc", &request->host_flags},
        {request->is_library, "-fPIC", &request->host_flags},
        {kinds->wide_integer, "-fdefault-integer-8", &request->fortran_flags},
        {kinds->wide_real, "-fdefault-real-8", &request->fortran_flags},
        {kinds->wide_real && !kinds->wide_double, "-fdefault-double-8", &request->fortran_flags},
        {request->options.implicit_none, "-fimplicit-none", &request->fortran_flags},
    };
    for (int i = 0; i < COUNT_OF(flags); i++)
        if (flags[i].applies)
            VEC_PUSH(arena, flags[i].list, flags[i].flag);

    VEC_EACH (trap, request->traps)
        VEC_PUSH(arena, &request->fortran_flags, *trap);

    // These go first, so that they cannot undo a level that --host= or -g gave.
    StringList all = {0};
    VEC_PUSH(arena, &all, level);
    if (request->debug_information || request->line_tables)
        VEC_PUSH(arena, &all, request->debug_information ? "-g" : "-g1");
    VEC_EACH (flag, request->host_flags)
        VEC_PUSH(arena, &all, *flag);
    request->host_flags = all;
}
