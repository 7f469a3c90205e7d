#include "driver/options/gpu_options.h"

#include "driver/command/report.h"
#include "driver/options/spelling.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { OLDEST_GPU = 50, FEWEST_REGISTERS = 16, MOST_REGISTERS = 255, HIGHEST_CPU_LEVEL = 4 };

static const char *const harmless[] = {
    "ccall",
    "ccall-major",
    "native",
    "ccnative",
    "rdc",
    "nordc",
    "lto",
    "nolto",
    "llvm",
    "nollvm",
    "unroll",
    "nounroll",
    "O0",
    "O1",
    "O2",
    "O3",
    "noptxinfo",
    "nokeep",
    "madconst",
    "charstring",
    "loadcache:L1",
    "loadcache:L2",
    "pinned",
    "nopinned",
    "mem:pinnedalloc",
    "mem:nopinnedalloc",
    "nounified",
    "autocompare",
    "safecache",
    "deepcopy",
    "mul24",
    "time",
    "tripcount:host",
    "tripcount:device",
    "tripcount:check",
    "tripcount:nocheck",
    "tripcount:warn",
    "tripcount:nowarn",
    "autocollapse",
    "noautocollapse",
    "implicitsections",
    "noimplicitsections",
    "noautocompare",
    "redundant",
    "nodeepcopy",
    "nosafecache",
    "nozeroinit",
    "nostacklimit",
    "nomadconst",
    "nocharstring",
    "required",
    "norequired",
    "wait",
    "nowait",
    "gvmode",
    "nogvmode",
    "beta",
    "noL1",
    "keepobj",
    "pin",
    "newnvvm",
    "oldnvvm",
    "all",
    "all-major",
    "O4",
};

// Only OpenACC's targets, after -ta=.
static const char *const targets[] = {"tesla", "nvidia", "host", "multicore"};

// PGI's names for generations of GPU.
static const struct {
    const char *name;
    int architecture;
} generations[] = {
    {"tesla", 10},  {"cc1x", 10}, {"fermi", 20},   {"cc2x", 20},    {"cc2+", 20},   {"kepler", 30},
    {"cc3x", 30},   {"cc3+", 30}, {"maxwell", 50}, {"cc5x", 50},    {"pascal", 60}, {"volta", 70},
    {"tesla+", 10}, {"cc1+", 10}, {"fermi+", 20},  {"kepler+", 30},
};

// -1 unless `text` is a short number and no more.
static int number_in(const char *text) {
    size_t digits = text ? strspn(text, "0123456789") : 0;
    return digits && digits < 5 && !text[digits] ? (int)strtol(text, NULL, 10) : -1;
}

// "cuda12.4", or PGI's bare "6.5".
static bool is_toolkit_version(const char *item) {
    const char *version = text_after(item, "cuda") ? text_after(item, "cuda") : item;
    return isdigit((unsigned char)*version) && !version[strspn(version, "0123456789.")] &&
           (version != item || strchr(version, '.'));
}

static bool is_retired(int architecture) {
    static const int retired[] = {10, 11, 12, 13, 20, 21, 30, 32, 35, 37};
    for (int i = 0; i < COUNT_OF(retired); i++)
        if (architecture == retired[i])
            return true;
    return false;
}

// PTX for one architecture runs on all later ones, so the oldest in the list serves for all.
static void add_architecture(Request *request, const char *item, int architecture) {
    if (is_retired(architecture)) {
        VEC_PUSH(request->arena, &request->warnings,
                 arena_format(request->arena, "'%s' is retired and ignored; the oldest GPU is cc%d",
                              item, OLDEST_GPU));
        return;
    }
    int *oldest = &request->options.gpu_architecture;
    if (!*oldest || architecture < *oldest)
        *oldest = architecture;
    VEC_EACH (earlier, request->architectures)
        if (*earlier == architecture)
            return;
    VEC_PUSH(request->arena, &request->architectures, architecture);
}

// -1 if the item is not one.
static int architecture_of(const char *item) {
    for (int i = 0; i < COUNT_OF(generations); i++)
        if (strcmp(item, generations[i].name) == 0)
            return generations[i].architecture;
    int number =
        number_in(text_after(item, "sm_") ? text_after(item, "sm_") : text_after(item, "cc"));
    return number >= 10 && number < 1000 ? number : -1;
}

// Each word that is not `item` is added to `others`.
static bool take_word(Request *request, const char *item, StringList *others) {
    Options *options = &request->options;
    const struct {
        const char *word;
        bool *setting, value;
    } switches[] = {
        {"keep", &request->keep_device_code, true},
        {"keepptx", &request->keep_device_code, true},
        {"keepgpu", &request->keep_device_code, true},
        {"keepbin", &request->keep_device_code, true},
        {"ptxinfo", &request->ptx_info, true},
        {"lineinfo", &request->line_tables, true},
        {"debug", &request->debug_information, true},
        {"nolineinfo", &request->line_tables, false},
        {"nodebug", &request->debugs_host_alone, true},
        {"emu", &request->emulate, true},
        {"none", &options->omits_ptx, true},
        {"specialize", &options->specialize, true},
        {"bitcode", &options->keeps_bitcode, true},
        {"nobitcode", &options->keeps_bitcode, false},
        {"managed", &options->managed, true},
        {"mem:managed", &options->managed, true},
        {"mem:managedalloc", &options->managed, true},
        {"managed:intercept", &options->managed, true},
        {"managed:nointercept", &options->managed, true},
        {"mem:nomanagedalloc", &options->managed, false},
        {"nomanaged", &options->managed, false},
        {"mem:separate", &options->managed, false},
        {"fma", &options->arithmetic.unfused, false},
        {"nofma", &options->arithmetic.unfused, true},
        {"vectormath", &options->arithmetic.scalar_maths, false},
        {"novectormath", &options->arithmetic.scalar_maths, true},
        {"flushz", &options->arithmetic.flush_to_zero, true},
        {"noflushz", &options->arithmetic.flush_to_zero, false},
        {"fastmath", &options->arithmetic.approximate, true},
        {"nofastmath", &options->arithmetic.approximate, false},
    };
    for (int i = 0; i < COUNT_OF(switches); i++) {
        if (strcmp(item, switches[i].word) == 0) {
            *switches[i].setting = switches[i].value;
            return true;
        }
        VEC_PUSH(request->arena, others, switches[i].word);
    }
    for (int i = 0; i < COUNT_OF(harmless); i++) {
        if (strcmp(item, harmless[i]) == 0)
            return true;
        VEC_PUSH(request->arena, others, harmless[i]);
    }
    return is_toolkit_version(item) || number_in(text_after(item, "stacklimit:")) >= 0;
}

static bool take_item(Request *request, const char *word, const char *item) {
    StringList known = {0};
    if (take_word(request, item, &known))
        return true;
    if (architecture_of(item) >= 0) {
        add_architecture(request, item, architecture_of(item));
        return true;
    }
    if (text_after(item, "maxregcount")) {
        int count = number_in(text_after(item, "maxregcount:") ?: text_after(item, "maxregcount="));
        request->options.register_limit = count;
        return (count >= FEWEST_REGISTERS && count <= MOST_REGISTERS) ||
               report_error("'%s' should be 'maxregcount:N', with N from %d to %d", item,
                            FEWEST_REGISTERS, MOST_REGISTERS);
    }
    if (text_after(item, "cpulevel")) {
        int level = number_in(text_after(item, "cpulevel:"));
        request->options.only_cpu_level = level;
        return (level >= 1 && level <= HIGHEST_CPU_LEVEL) ||
               report_error("'%s' should be 'cpulevel:N', with N from 1 to %d", item,
                            HIGHEST_CPU_LEVEL);
    }
    if (strcmp(item, "unified") == 0 || text_after(item, "mem:unified"))
        return report_error("'%s' is not supported: device code cannot reach all host memory; "
                            "'mem:managed' covers allocatable data",
                            item);
    if (strcmp(item, "zeroinit") == 0)
        return report_error("'zeroinit' is not supported: new memory is not cleared");
    int first = (int)strcspn(item, ":");
    if (text_after(word, "-ta=") && item[first]) // as in "tesla:cc70:managed"
        return take_item(request, word, arena_format(request->arena, "%.*s", first, item)) &&
               take_item(request, word, item + first + 1);
    VEC_PUSH(request->arena, &known, "maxregcount:N");
    VEC_PUSH(request->arena, &known, "cpulevel:N");
    const char *nearest = spelling_nearest(request->arena, item, known);
    if (nearest)
        return report_error("unknown GPU option '%s' in '%s'; did you mean '%s'?", item, word,
                            nearest);
    return report_error("unknown GPU option '%s' in '%s'; expected one such as 'cc90' or 'managed'",
                        item, word);
}

// "tesla:cc70" is "cc70", and "tesla" is "".
static const char *without_target(const char *item) {
    for (int i = 0; i < COUNT_OF(targets); i++) {
        const char *rest = text_after(item, targets[i]);
        if (rest && (!*rest || *rest == ':'))
            return rest + (*rest == ':');
    }
    return item;
}

bool gpu_options_apply(Request *request, const char *word, const char *list) {
    for (char *rest = arena_format(request->arena, "%s", list); rest;) {
        const char *item = strsep(&rest, ",");
        item = text_after(word, "-ta=") ? without_target(item) : item;
        if (*item && !take_item(request, word, item)) // an unset variable leaves an empty one
            return false;
    }
    request->emulate |= request->options.omits_ptx;
    return true;
}
