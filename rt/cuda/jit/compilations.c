// A worker is a thread that waits for a compiler process of its own. It calls neither LLVM nor the
// driver, so an exit need not wait for it. It ends soon after the queue is empty.
//
// The processes that share a cache divide the work. One that finds a compilation claimed goes on to
// its next, and later finds the result in the cache.
//
// The lowest priority does not protect a program that yields as it waits, or that has a quota. So
// with only one core, a compilation is put off until it would be a small part of the time so far.
#include "rt/cuda/jit/compilations.h"

#include "rt/core/least.h"
#include "rt/core/own_thread.h"
#include "rt/core/threads.h"
#include "rt/cuda/code/pieces.h"
#include "rt/cuda/code/ptx_target.h"
#include "rt/cuda/jit/jit.h"
#include "rt/cuda/jit/jit_cache.h"
#include "rt/cuda/jit/registers.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum {
    LOWEST_PRIORITY = 19,
    START_NANOSECONDS = 100 * 1000 * 1000, // of a process, and of the least compilation
    CORE_SHARE = 100,                      // of an only core, one part in this many
    MOST_WORKERS = 6,                      // each process takes some 200 MB
    RETRY_NANOSECONDS = 100 * 1000 * 1000, // after another process had the claim
    IDLE_RETRIES = 20,                     // for which a worker outlives its last compilation
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static Compilation *unfinished;
static atomic_int unfinished_count, done_count;
static int worker_count;
static int64_t paid_until; // the time whose share of an only core has been spent

static int count_cores(void) {
    static int cores;
    return cores = cores
                       ?: getenv("CUF_THREADS")
                          ? cufrt_count_threads()
                          : (int)least(cufrt_count_threads(), cufrt_own_core_quota() ?: 1);
}

// From the length of the ordinary entry.
static int64_t expected_nanoseconds(const char *ptx, const char *entry) {
    char opening[sizeof ".entry (" + strlen(entry)];
    snprintf(opening, sizeof opening, ".entry %s(", entry);
    const char *start = strstr(ptx, opening), *end = start ? strstr(start, "\n}") : NULL;
    return START_NANOSECONDS + (end ? (end - start) * COMPILE_NANOSECONDS : 0);
}

Compilation *cufrt_new_compilation(const CufKernel *kernel, int variant, int value_count) {
    Compilation *compilation = calloc(1, sizeof *compilation + (value_count * sizeof(CufjitValue)));
    if (!compilation)
        return NULL;
    const CufImage *image = kernel->image;
    const CufBitcode *bitcode = image->bitcode;
    compilation->wanted = (CufjitSpecialization){.settings = {.is_linked = image->import_count > 0,
                                                              .architecture = bitcode->architecture,
                                                              .ptx_version = bitcode->ptx_version},
                                                 .bitcode = bitcode->bytes,
                                                 .bitcode_size = bitcode->size,
                                                 .entry = kernel->ptx_entries[variant],
                                                 .values = compilation->values,
                                                 .value_count = value_count};
    if (count_cores() == 1)
        compilation->cost = expected_nanoseconds(image->ptx, compilation->wanted.entry);
    Digest library = cufrt_find_jit(bitcode);
    compilation->key = image->abi_version > 1
                           ? cufrt_digest(library, bitcode->digest, sizeof bitcode->digest)
                           : cufrt_digest(library, bitcode->bytes, bitcode->size);
    return compilation;
}

// ---- The steps ----

// The limit on registers is no part of it, since that is written into the text afterwards.
static Digest key_of(const Compilation *compilation) {
    const CufjitSpecialization *wanted = &compilation->wanted;
    Digest key = cufrt_digest(compilation->key, &wanted->settings, sizeof wanted->settings);
    key = cufrt_digest(key, wanted->entry, strlen(wanted->entry) + 1);
    return cufrt_digest(key, wanted->values, wanted->value_count * sizeof *wanted->values);
}

// It takes the text.
static bool keep_text(Compilation *compilation, char *ptx) {
    bool is_limited = ptx && compilation->registers;
    compilation->ptx = is_limited ? cufrt_limit_registers(ptx, compilation->registers) : ptx;
    if (is_limited)
        free(ptx);
    return compilation->ptx;
}

static bool read_cache(Compilation *compilation) {
    return compilation->was_cached = keep_text(compilation, cufrt_cache_read(key_of(compilation)));
}

static Status specialize(Compilation *compilation, Jit *jit) {
    CufjitSpecialization *wanted = &compilation->wanted;
    Message answer,
        request = {{.kind = MESSAGE_SPECIALIZE},
                   {{&wanted->settings, sizeof wanted->settings},
                    {(void *)wanted->bitcode, wanted->bitcode_size},
                    {(void *)wanted->entry, strlen(wanted->entry)},
                    {compilation->values, wanted->value_count * sizeof *wanted->values}}};
    Status status = cufrt_ask_jit(jit, request, &answer, &compilation->is_abandoned);
    if (!status) {
        cufrt_cache_write(key_of(compilation), answer.parts[0].bytes);
        keep_text(compilation, answer.parts[0].bytes);
        answer.parts[0].bytes = NULL;
    }
    cufrt_free_message(&answer);
    return status;
}

// If it fails, the driver compiles the text when it is loaded.
static void assemble(Compilation *compilation, Jit *jit) {
    char *text = cufrt_ptx_for_gpu(compilation->ptx, compilation->architecture);
    if (!text)
        return;
    Message answer, request = {{.kind = MESSAGE_ASSEMBLE, .number = cufrt_debug_option(text)},
                               {{text, strlen(text)}}};
    if (!cufrt_ask_jit(jit, request, &answer, &compilation->is_abandoned))
        compilation->load_nanoseconds = answer.heading.number;
    cufrt_free_message(&answer);
    free(text);
}

static void compile(Compilation *compilation, Jit *jit) {
    Status status = read_cache(compilation) ? STATUS_OK : specialize(compilation, jit);
    if (status)
        compilation->cause = strdup(cufrt_detail(status));
    else if (compilation->ptx && compilation->architecture)
        assemble(compilation, jit);
    cufrt_forget_detail();
}

static void finish(Compilation *compilation) {
    done_count++;
    compilation->is_done = true;
}

bool cufrt_find_compiled(Compilation *compilation) {
    if (read_cache(compilation))
        finish(compilation);
    return compilation->is_done;
}

void cufrt_compile_now(Compilation *compilation) {
    Jit jit = {0};
    compile(compilation, &jit);
    cufrt_stop_jit(&jit);
    finish(compilation);
}

// ---- Workers ----

static bool claim_and_compile(Compilation *compilation, Jit *jit) {
    Digest key =
        cufrt_digest(key_of(compilation), &compilation->registers, sizeof compilation->registers);
    CacheClaim claim;
    if (!cufrt_cache_claim(key, &claim))
        return false;
    compile(compilation, jit);
    cufrt_cache_release(&claim);
    return true;
}

// The lock is held in these two.
static Compilation *most_wanted(void) {
    Compilation *best = NULL;
    int64_t now = cufrt_nanoseconds();
    for (Compilation *each = unfinished; each; each = each->next)
        if (!each->is_running && !each->is_abandoned && each->not_before <= now &&
            (!best || each->priority >= best->priority))
            best = each;
    paid_until = paid_until ?: now;
    return best && paid_until + (CORE_SHARE * best->cost) <= now ? best : NULL;
}

static void dequeue(const Compilation *compilation) {
    for (Compilation **link = &unfinished; *link; link = &(*link)->next)
        if (*link == compilation) {
            *link = compilation->next;
            unfinished_count--;
            return;
        }
}

static void *work(void *unused) {
    Jit jit = {0};
    setpriority(PRIO_PROCESS, 0, LOWEST_PRIORITY); // on Linux, of this thread alone
    pthread_mutex_lock(&lock);
    for (int retries = 0; unfinished || retries < IDLE_RETRIES; retries++) {
        Compilation *compilation = most_wanted();
        if (!compilation) {
            struct timespec deadline = cufrt_deadline(RETRY_NANOSECONDS);
            pthread_cond_timedwait(&changed, &lock, &deadline);
            continue;
        }
        compilation->is_running = true;
        pthread_mutex_unlock(&lock);
        int64_t before = cufrt_jit_nanoseconds(&jit);
        bool is_done = claim_and_compile(compilation, &jit);
        int64_t spent = cufrt_jit_nanoseconds(&jit) - before;
        pthread_mutex_lock(&lock);
        if (compilation->cost && spent > 0)
            paid_until += CORE_SHARE * spent;
        if (is_done)
            dequeue(compilation);
        compilation->not_before = cufrt_nanoseconds() + RETRY_NANOSECONDS;
        compilation->is_running = false;
        if (is_done)
            finish(compilation);
        pthread_cond_broadcast(&changed);
        retries = 0;
    }
    worker_count--;
    pthread_mutex_unlock(&lock);
    cufrt_stop_jit(&jit);
    return unused;
}

// There are workers for half of the cores, since the others may be their twins.
void cufrt_compile_later(Compilation *compilation) {
    int most = (int)least((count_cores() + 1) / 2, MOST_WORKERS);
    pthread_mutex_lock(&lock);
    compilation->next = unfinished;
    unfinished = compilation;
    if (worker_count < least(++unfinished_count, most))
        worker_count += cufrt_try_background_thread(work, NULL, 0) == 0;
    if (!worker_count) {
        dequeue(compilation);
        compilation->cause = strdup("there is no thread to compile it on");
        finish(compilation);
    }
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

// A worker reads the image's bitcode, which may be about to go.
void cufrt_free_compilation(Compilation *compilation) {
    if (!compilation)
        return;
    compilation->is_abandoned = true;
    pthread_mutex_lock(&lock);
    while (compilation->is_running)
        pthread_cond_wait(&changed, &lock);
    dequeue(compilation);
    pthread_mutex_unlock(&lock);
    done_count -= compilation->is_done;
    free(compilation->ptx);
    free(compilation->cause);
    free(compilation);
}

bool cufrt_is_compiling(void) {
    return unfinished_count > 0;
}

bool cufrt_has_compiled(void) {
    return done_count > 0;
}
