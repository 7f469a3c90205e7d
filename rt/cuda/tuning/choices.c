// An image has one file, which is read at its first launch, since to open one for each kernel would
// be slow on a cluster. Two processes that write at once may lose a line, which is then timed
// again.
#include "rt/cuda/tuning/choices.h"

#include "rt/core/devices.h"
#include "rt/core/own_thread.h"
#include "rt/cuda/driver.h"
#include "rt/cuda/jit/jit.h"
#include "rt/cuda/jit/jit_cache.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_BYTES = 256 * 1024 }; // of a file, whose oldest lines are dropped

typedef struct Choices {
    struct Choices *next;
    const CufImage *image;
    int device;
    Digest key;
    char *text; // as it was first read; a newline comes before each line. NULL if there was none
} Choices;

static Choices *all_choices;

// A copy is loaded at once only because the driver's cache is taken to have it.
static Digest key_of(int device, const CufImage *image) {
    char gpu[256] = "";
    cufrt_driver.cuDeviceGetName(gpu, sizeof gpu, cufrt_driver_device(device));
    const CufBitcode *bitcode = image->bitcode;
    Digest key = cufrt_digest(cufrt_find_jit(bitcode), bitcode->digest, sizeof bitcode->digest);
    key = cufrt_digest(key, &cufrt_facts.driver_version, sizeof cufrt_facts.driver_version);
    const char *const texts[] = {gpu, getenv("CUDA_CACHE_PATH") ?: "",
                                 getenv("CUDA_CACHE_DISABLE") ?: "",
                                 getenv("CUF_SPECIALIZE") ?: ""};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        key = cufrt_digest(key, texts[i], strlen(texts[i]) + 1);
    return key;
}

static const Choices *provide(int device, const CufImage *image) {
    Choices *choices = all_choices;
    while (choices && !(choices->image == image && choices->device == device))
        choices = choices->next;
    if (choices || !(choices = malloc(sizeof *choices)))
        return choices;
    Digest key = key_of(device, image);
    *choices = (Choices){all_choices, image, device, key, cufrt_cache_read(key)};
    return all_choices = choices;
}

#define OPENING "\n%s %s "

int cufrt_recall(Subject subject, const char **place, uint64_t *numbers, int most) {
    const Choices *choices = provide(subject.device, subject.kernel->image);
    if (!choices || !choices->text)
        return 0;
    const char *entry = subject.kernel->ptx_entries[subject.variant];
    char opening[sizeof OPENING + strlen(entry) + strlen(subject.kind)];
    snprintf(opening, sizeof opening, OPENING, entry, subject.kind);
    char *at = strstr(*place ?: choices->text, opening);
    if (!at)
        return 0;
    int count = 0;
    for (at += strlen(opening) - 1; *at == ' ' && count < most;)
        numbers[count++] = strtoull(at, &at, 16);
    *place = at;
    return count;
}

typedef struct Addition {
    Digest key;
    char *line;
} Addition;

static void *add_line(void *state) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    Addition *addition = state;
    pthread_mutex_lock(&lock);
    char *earlier = cufrt_cache_read(addition->key), *text;
    if (earlier && strlen(earlier) > MOST_BYTES)
        *strchrnul(earlier + MOST_BYTES, '\n') = '\0';
    if (asprintf(&text, "%s%s", addition->line, earlier ?: "") >= 0) {
        cufrt_cache_write(addition->key, text);
        free(text);
    }
    pthread_mutex_unlock(&lock);
    free(earlier);
    free(addition->line);
    free(addition);
    return NULL;
}

void cufrt_remember(Subject subject, const uint64_t *numbers, int count) {
    const Choices *choices = provide(subject.device, subject.kernel->image);
    Addition *addition = choices ? calloc(1, sizeof *addition) : NULL;
    if (!addition)
        return;
    addition->key = choices->key;
    size_t length;
    FILE *line = open_memstream(&addition->line, &length);
    if (line) {
        fprintf(line, OPENING, subject.kernel->ptx_entries[subject.variant], subject.kind);
        for (int i = 0; i < count; i++)
            fprintf(line, "%s%" PRIx64, i ? " " : "", numbers[i]);
    }
    if (line && !fclose(line) && cufrt_try_background_thread(add_line, addition, 0) == 0)
        return;
    free(addition->line);
    free(addition);
}

void cufrt_forget_choices_of(const CufImage *image) {
    for (Choices **link = &all_choices, *each; (each = *link);)
        if (each->image == image) {
            *link = each->next;
            free(each->text);
            free(each);
        } else {
            link = &each->next;
        }
}
