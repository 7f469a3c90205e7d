// Messages are read when a call into the runtime returns, as CUDA's printf is flushed. Only a
// device changes `claimed`, and only the host changes `taken`.
#include "rt/core/mailbox.h"

#include "rt/core/backend_parts.h"
#include "rt/core/devices.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

extern void _gfortran_flush_i4(int32_t *unit) __attribute__((weak));

enum {
    WORD = sizeof(int64_t),
    LEAST_CAPACITY = 8 << 20,
    MOST_CAPACITY = 1 << 30,
    TEXT_BYTES = 512
};

static _Atomic(CufMailbox *) mailboxes[CUF_MAX_DEVICES];
static _Atomic(char *) failures[CUF_MAX_DEVICES];
static atomic_bool any_is_open, stopped;
static CufWriter *writer;

void cufrt_set_writer(CufWriter *given) {
    writer = given ?: writer;
}

static Status create(int device) {
    size_t wanted = 0, capacity = LEAST_CAPACITY;
    TRY(cufrt_backend->settings->get_limit(device, LIMIT_PRINTF_FIFO_SIZE, &wanted));
    while (capacity < wanted && capacity < MOST_CAPACITY)
        capacity *= 2;
    CufMailbox *mailbox;
    TRY(cufrt_backend->allocate(device, CUF_MEMORY_PINNED, sizeof *mailbox + capacity,
                                (void **)&mailbox));
    memset(mailbox, 0, sizeof *mailbox + capacity); // it may hold an earlier mailbox's seals
    mailbox->capacity = capacity;
    mailboxes[device] = mailbox;
    any_is_open = true;
    return STATUS_OK;
}

Status cufrt_open_mailbox(int device, CufMailbox **mailbox) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if ((*mailbox = mailboxes[device]))
        return STATUS_OK;
    pthread_mutex_lock(&lock);
    Status status = mailboxes[device] ? STATUS_OK : create(device);
    pthread_mutex_unlock(&lock);
    *mailbox = mailboxes[device];
    return status;
}

// ---- One message ----

// A copy of a message's items, and where each starts.
typedef struct Items {
    int64_t *words;
    int32_t *starts;
    int count;
} Items;

static int code_of(int64_t heading) {
    return (int)(heading & ((1 << CUF_ITEM_LENGTH_SHIFT) - 1));
}

static int length_of(const Items *items, int index) {
    return (int)(items->words[items->starts[index]] >> CUF_ITEM_LENGTH_SHIFT);
}

static const void *data_of(const Items *items, int index) {
    return &items->words[items->starts[index] + 1];
}

static int64_t integer_of(const Items *items, int index) {
    int unused_bits = 8 * (WORD - (code_of(items->words[items->starts[index]]) - CUF_ITEM_INTEGER));
    return (int64_t)(*(const uint64_t *)data_of(items, index) << unused_bits) >> unused_bits;
}

static const char *text_of(const Items *items, int index, char text[TEXT_BYTES]) {
    snprintf(text, TEXT_BYTES, "%.*s", length_of(items, index),
             (const char *)data_of(items, index));
    return text;
}

static void find_items(Items *items, int64_t words) {
    for (int64_t at = 0, next; at >= 0 && at < words; at = next) {
        int64_t heading = items->words[at];
        int code = code_of(heading);
        next = at + 1 +
               (code == CUF_ITEM_CHARACTER
                    ? (int64_t)(((uint64_t)heading >> CUF_ITEM_LENGTH_SHIFT) + WORD - 1) / WORD
                : code > CUF_ITEM_COMPLEX && code < CUF_ITEM_LOGICAL ? 2
                                                                     : 1);
        if (next <= words)
            items->starts[items->count++] = (int32_t)at;
    }
}

static void write_items(int64_t kind, const Items *items) {
    bool has_format = !(kind & CUF_WRITE_LIST_DIRECTED);
    int skipped = has_format ? 2 : 0;
    const void *all = items->words;
    char cause[CUF_WRITER_CAUSE_BYTES], site[TEXT_BYTES];
    writer((int32_t)kind, has_format ? data_of(items, 1) : "", has_format ? length_of(items, 1) : 0,
           items->count - skipped, items->starts + skipped, all, all, all, all, all, all, all, all,
           all, all, all, cause);
    if (*cause)
        cufrt_stop(has_format ? text_of(items, 0, site) : NULL,
                   "output from device code failed: %s", cause);
}

enum { ORIGIN_ITEMS = 7 }; // the site, the block and the thread

static const char *describe_thread(const Items *items, char text[TEXT_BYTES]) {
    int at[ORIGIN_ITEMS];
    for (int i = 1; i < ORIGIN_ITEMS; i++)
        at[i] = (int)integer_of(items, i);
    snprintf(text, TEXT_BYTES, "block (%d,%d,%d), thread (%d,%d,%d)", at[1], at[2], at[3], at[4],
             at[5], at[6]);
    return text;
}

// With the statuses that gfortran gives.
static _Noreturn void stop(bool is_error, const Items *items) {
    char site[TEXT_BYTES], thread[TEXT_BYTES], code[TEXT_BYTES] = "";
    int64_t status = is_error;
    if (items->count > ORIGIN_ITEMS &&
        code_of(items->words[items->starts[ORIGIN_ITEMS]]) == CUF_ITEM_CHARACTER)
        text_of(items, ORIGIN_ITEMS, code);
    else if (items->count > ORIGIN_ITEMS)
        snprintf(code, sizeof code, "%" PRId64, status = integer_of(items, ORIGIN_ITEMS));
    cufrt_begin_stop();
    fprintf(stderr, "%s: %sSTOP %s%sin %s\n", text_of(items, 0, site), is_error ? "ERROR " : "",
            code, *code ? " " : "", describe_thread(items, thread));
    stopped = true;
    exit((int)status);
}

// It ends the program, as a check in host code does: many programs ignore a kernel's status.
static void report_check(const Items *items) {
    char site[TEXT_BYTES], pattern[TEXT_BYTES], thread[TEXT_BYTES], cause[2 * TEXT_BYTES] = "";
    text_of(items, ORIGIN_ITEMS, pattern);
    int next = ORIGIN_ITEMS + 1;
    for (char *rest = pattern; rest;) {
        size_t used = strlen(cause);
        const char *piece = strsep(&rest, "#");
        if (rest && next < items->count)
            snprintf(cause + used, sizeof cause - used, "%s%" PRId64, piece,
                     integer_of(items, next++));
        else
            snprintf(cause + used, sizeof cause - used, "%s", piece);
    }
    if (!cufrt_host_report)
        stopped = true;
    (cufrt_host_report ? cufrt_report : cufrt_stop)(text_of(items, 0, site), "%s, %s", cause,
                                                    describe_thread(items, thread));
}

// A fault follows, and its report will hold this.
static void keep_failure(int device, const Items *items) {
    char site[TEXT_BYTES], cause[TEXT_BYTES], thread[TEXT_BYTES], *text;
    text_of(items, 0, site);
    text_of(items, ORIGIN_ITEMS, cause);
    describe_thread(items, thread);
    if (asprintf(&text, "%s: in %s: %s", site, thread, cause) >= 0)
        failures[device] = text;
    if (cufrt_host_report)
        cufrt_report(site, "in %s: %s", thread, cause);
}

const char *cufrt_device_failure(int device) {
    return failures[device];
}

static void act_on(int device, int64_t kind, const Items *items) {
    char site[TEXT_BYTES], thread[TEXT_BYTES];
    if (kind >= CUF_MESSAGE_WRITE) {
        write_items(kind, items);
    } else if (kind == CUF_MESSAGE_CHECK) {
        report_check(items);
    } else if (kind != CUF_MESSAGE_FAILURE && cufrt_host_report) {
        cufrt_report(text_of(items, 0, site), "STOP in %s", describe_thread(items, thread));
    } else if (kind != CUF_MESSAGE_FAILURE) {
        stop(kind == CUF_MESSAGE_ERROR_STOP, items);
    } else if (!failures[device]) {
        keep_failure(device, items);
    }
}

// ---- The ring ----

static int64_t word_at(const CufMailbox *mailbox, uint64_t position) {
    return __atomic_load_n(&mailbox->ring[(position & (mailbox->capacity - 1)) / WORD],
                           __ATOMIC_ACQUIRE);
}

static bool is_sealed(const CufMailbox *mailbox, uint64_t position) {
    return (uint64_t)word_at(mailbox, position) == (position ^ CUF_MESSAGE_SEAL);
}

// Returns its size.
static int64_t read_message(int device, const CufMailbox *mailbox, uint64_t position) {
    int64_t size = word_at(mailbox, position + offsetof(CufMessage, size));
    int64_t words = (size - (int64_t)sizeof(CufMessage)) / WORD;
    if (words < 0 || (uint64_t)size > mailbox->capacity)
        cufrt_stop(NULL, "device code has overwritten the buffer for its messages");
    Items items = {.words = calloc(words + 1, WORD),
                   .starts = calloc(words + ORIGIN_ITEMS + 1, sizeof *items.starts)};
    if (!items.words || !items.starts)
        cufrt_stop(NULL, "cannot read a message from device code: out of memory");
    for (int64_t i = 0; i < words; i++)
        items.words[i] = word_at(mailbox, position + sizeof(CufMessage) + (i * WORD));
    find_items(&items, words);
    act_on(device, word_at(mailbox, position + offsetof(CufMessage, kind)), &items);
    free(items.words);
    free(items.starts);
    return size;
}

// A message that did not fit, or whose thread a fault ended, is a gap that is never sealed.
static void read_mailbox(int device, CufMailbox *mailbox, bool device_is_idle) {
    uint64_t position = mailbox->taken, end = __atomic_load_n(&mailbox->claimed, __ATOMIC_ACQUIRE);
    uint64_t end_of_room = position + mailbox->capacity;
    bool overflowed = end > end_of_room;
    if (overflowed && !device_is_idle)
        cufrt_backend->synchronize(device);
    while (position < end && position < end_of_room) {
        if (is_sealed(mailbox, position))
            position += read_message(device, mailbox, position);
        else if (device_is_idle || overflowed)
            position += WORD;
        else
            break;
    }
    if (overflowed && !cufrt_host_report)
        fprintf(stderr,
                "cufrt: warning: device code's output overflowed a buffer of %" PRIu64
                " MiB, and the rest was lost; "
                "synchronize more often, or first raise cudaLimitPrintfFifoSize\n",
                mailbox->capacity >> 20);
    __atomic_store_n(&mailbox->taken, overflowed ? end : position, __ATOMIC_RELEASE);
}

static void *flush_units(void *unused) {
    _gfortran_flush_i4(&(int32_t){6});
    _gfortran_flush_i4(&(int32_t){0});
    return unused;
}

static struct timespec in_a_second(void) {
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    time.tv_sec++;
    return time;
}

// In `print *, cudaDeviceSynchronize()` this thread holds the unit, and writing to it would hang.
// gfortran cannot be asked, but another thread can find out by waiting for it.
static bool units_are_free(void) {
    pthread_t probe;
    if (!writer || !_gfortran_flush_i4 || pthread_create(&probe, NULL, flush_units, NULL))
        return true;
    struct timespec deadline = in_a_second();
    if (pthread_timedjoin_np(probe, NULL, &deadline) == 0)
        return true;
    pthread_detach(probe);
    return false;
}

static bool has_mail(const CufMailbox *mailbox) {
    return mailbox && __atomic_load_n(&mailbox->claimed, __ATOMIC_ACQUIRE) !=
                          __atomic_load_n(&mailbox->taken, __ATOMIC_ACQUIRE);
}

static pthread_mutex_t reading = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool this_thread_reads; // and may have begun to exit

// The thread that has the lock may have failed too, and will then never go on.
static bool begin_reading(void) {
    if (!cufrt_is_stopping())
        return pthread_mutex_lock(&reading) == 0;
    struct timespec deadline = in_a_second();
    return pthread_mutex_timedlock(&reading, &deadline) == 0;
}

void cufrt_read_mail(bool after_fault) {
    if (!any_is_open || this_thread_reads || cufrt_is_exiting())
        return;
    int device = cufrt_device();
    for (int each = 0; each < CUF_MAX_DEVICES; each++) {
        if (!mailboxes[each])
            continue;
        if (!begin_reading())
            return;
        this_thread_reads = true;
        if (has_mail(mailboxes[each]) && units_are_free())
            read_mailbox(each, mailboxes[each], after_fault && each == device);
        this_thread_reads = false;
        pthread_mutex_unlock(&reading);
    }
}

bool cufrt_device_code_stopped(void) {
    return stopped;
}

void cufrt_close_mailbox(int device) {
    if (!mailboxes[device])
        return;
    cufrt_read_mail(cufrt_status_is_sticky(cufrt_backend->synchronize(device)));
    pthread_mutex_lock(&reading);
    CufMailbox *mailbox = atomic_exchange(&mailboxes[device], NULL);
    free(atomic_exchange(&failures[device], NULL));
    pthread_mutex_unlock(&reading);
    cufrt_backend->release(device, CUF_MEMORY_PINNED, mailbox);
}
