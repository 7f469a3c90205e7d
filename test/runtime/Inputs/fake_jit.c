// A stand-in for the compiler of libcufjit.so, to be linked with its server. Its "PTX" names the
// constant's copy, and lists what was fixed. It adds a byte to the file FAKE_JIT_COUNT for each.
#include "cufjit_specialize.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { NOT_COMPILED = 13, NOT_LOADED = 14, CRASHES = 15, NEVER_ENDS = 16 };

static void count(void) {
    const char *path = getenv("FAKE_JIT_COUNT");
    FILE *file = path ? fopen(path, "a") : NULL;
    if (!file)
        return;
    fputc('.', file);
    fclose(file);
    usleep(100 * 1000);
}

bool cufjit_specialize(const CufjitSpecialization *wanted, char **text) {
    size_t size;
    FILE *stream = open_memstream(text, &size);
    bool done = true;
    count();
    fputs("copy", stream);
    for (const CufjitValue *each = wanted->values; each < wanted->values + wanted->value_count;
         each++) {
        fprintf(stream, " %c=%d", "ganm"[each->parameter + 1], (int)each->bits);
        done &= each->bits != NOT_COMPILED;
        if (each->bits == NOT_LOADED)
            fputs(" wrong", stream);
        if (each->bits == CRASHES)
            abort();
        if (each->bits == NEVER_ENDS)
            pause();
    }
    fprintf(stream, " block=%d", wanted->settings.block[0]);
    if (wanted->settings.factor)
        fprintf(stream, " factor=%d", wanted->settings.factor);
    if (strcmp(wanted->entry, "timed") == 0)
        fputs("\n.entry timed()\n.maxnreg 128\n{\n}", stream);
    fclose(stream);
    return done;
}
