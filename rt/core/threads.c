// The thread pool. A thread with nothing to do watches for some tens of microseconds, which spans
// the gap between launches in a loop, and then sleeps.
#include "rt/core/threads.h"

#include "rt/core/least.h"
#include "rt/core/status.h"

#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { WATCH_NANOSECONDS = 50 * 1000, STACK_BYTES = 8 * 1024 * 1024 };

static struct {
    pthread_mutex_t lock;
    pthread_cond_t posted, drained;
    atomic_uint sleepers;
    atomic_bool caller_sleeps;
    // Odd while a job takes workers. Threads that are awake need no lock, for which they would
    // queue.
    _Alignas(64) atomic_uint ticket;
    Work *work;
    void *job;
    int workers;
    _Alignas(64) atomic_uint busy;
} shift = {.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
           .posted = PTHREAD_COND_INITIALIZER,
           .drained = PTHREAD_COND_INITIALIZER};

static int size, started = 1;
static bool has_core_each;

static int count_cores(pid_t process) {
    cpu_set_t allowed;
    long cores = sched_getaffinity(process, sizeof allowed, &allowed) == 0
                     ? CPU_COUNT(&allowed)
                     : sysconf(_SC_NPROCESSORS_ONLN);
    return cores < 1 ? 1 : cores > MAX_POOL_SIZE ? MAX_POOL_SIZE : (int)cores;
}

// Of Open MPI, MPICH and Intel MPI, MVAPICH, Cray's two launchers, and Slurm's "4(x2),3".
static long count_ranks_on_node(void) {
    static const char *const names[] = {"OMPI_COMM_WORLD_LOCAL_SIZE",
                                        "MPI_LOCALNRANKS",
                                        "MV2_COMM_WORLD_LOCAL_SIZE",
                                        "PMI_LOCAL_SIZE",
                                        "PALS_LOCAL_SIZE",
                                        "SLURM_STEP_TASKS_PER_NODE"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *text = getenv(names[i]);
        long ranks = text ? strtol(text, NULL, 10) : 0;
        if (ranks > 0)
            return ranks;
    }
    return 1;
}

// A rank may be bound to its own cores, to a socket that it shares, or not at all. Process 1 has
// all the cores of the node, or of the container.
static int count_own_cores(void) {
    int allowed = count_cores(0), all = count_cores(1);
    long share = (all > allowed ? all : allowed) / count_ranks_on_node();
    return share < 1 ? 1 : share < allowed ? (int)share : allowed;
}

// Gives the rest of the first line that has that start, or "".
static char *read_line(const char *path, const char *start, char line[PATH_MAX]) {
    FILE *file = fopen(path, "re");
    bool is_found = false;
    while (file && !is_found && fgets(line, PATH_MAX, file))
        is_found = strncmp(line, start, strlen(start)) == 0;
    if (file)
        fclose(file);
    line[is_found ? strcspn(line, "\n") : 0] = '\0';
    return is_found ? line + strlen(start) : line;
}

int cufrt_core_quota(void) {
    char own[PATH_MAX], path[2 * PATH_MAX], limit[PATH_MAX];
    char *group = read_line("/proc/self/cgroup", "0::", own);
    int64_t cores = INT_MAX;
    for (char *end = strchr(group, '\0'); end; end = strrchr(group, '/')) {
        *end = '\0';
        snprintf(path, sizeof path, "/sys/fs/cgroup%s/cpu.max", group);
        char *rest; // of "150000 100000", or "max 100000"
        long quota = strtol(read_line(path, "", limit), &rest, 10), period = strtol(rest, NULL, 10);
        if (quota > 0 && period > 0)
            cores = least(cores, (quota + period - 1) / period);
    }
    return (int)cores;
}

int cufrt_own_core_quota(void) {
    return (int)(cufrt_core_quota() / count_ranks_on_node());
}

// The child has none of the threads, but its copies of these may say that they wait or hold.
static void restart_after_fork(void) {
    pthread_mutex_init(&shift.lock, NULL);
    pthread_cond_init(&shift.posted, NULL);
    pthread_cond_init(&shift.drained, NULL);
    shift.sleepers = shift.ticket = shift.busy = 0;
    started = 1;
}

int cufrt_count_threads(void) {
    return cufrt_setting("CUF_THREADS", 1, MAX_POOL_SIZE, count_own_cores());
}

void cufrt_start_pool(void) {
    size = cufrt_count_threads();
    has_core_each = size <= count_own_cores();
    pthread_atfork(NULL, NULL, restart_after_fork);
}

int cufrt_pool_size(void) {
    return size;
}

int64_t cufrt_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

// Returns when the word's being equal to `value` is as wanted, or when the time is up.
static void watch(const atomic_uint *word, unsigned value, bool wanted) {
    if (!has_core_each)
        return;
    int64_t end = cufrt_nanoseconds() + WATCH_NANOSECONDS;
    while ((*word == value) != wanted && cufrt_nanoseconds() < end) {
#ifdef __x86_64__
        __builtin_ia32_pause();
#endif
    }
}

static unsigned await_ticket_after(unsigned seen) {
    watch(&shift.ticket, seen, false);
    if (shift.ticket == seen) {
        pthread_mutex_lock(&shift.lock);
        shift.sleepers++;
        while (shift.ticket == seen)
            pthread_cond_wait(&shift.posted, &shift.lock);
        shift.sleepers--;
        pthread_mutex_unlock(&shift.lock);
    }
    return shift.ticket;
}

static void wake(pthread_cond_t *condition) {
    pthread_mutex_lock(&shift.lock); // so that no thread is between its test and its wait
    pthread_mutex_unlock(&shift.lock);
    pthread_cond_broadcast(condition);
}

// A thread counts itself before it looks at the ticket again, so a job outlasts all that join it.
static void *serve(void *number) {
    int worker = (int)(intptr_t)number;
    for (unsigned ticket = 0;;) {
        ticket = await_ticket_after(ticket);
        if (ticket % 2 == 0)
            continue;
        shift.busy++;
        if (shift.ticket == ticket && worker < shift.workers)
            shift.work(shift.job, worker);
        if (--shift.busy == 0 && shift.caller_sleeps)
            wake(&shift.drained);
    }
    return NULL;
}

// The program's own signals stay with its own threads. If a thread cannot be had, fewer will do.
static void start_threads(int wanted) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};
    sigset_t blocked, callers;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(&blocked, faults[i]);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);

    pthread_sigmask(SIG_SETMASK, &blocked, &callers);
    pthread_t thread;
    while (started < wanted &&
           pthread_create(&thread, &attributes, serve, (void *)(intptr_t)started) == 0)
        started++;
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    pthread_attr_destroy(&attributes);
}

void cufrt_share_work(Work *work, void *job, int workers) {
    if (workers == 1) {
        work(job, 0);
        return;
    }
    if (started < workers)
        start_threads(workers);
    shift.work = work;
    shift.job = job;
    shift.workers = workers;
    shift.ticket++;
    if (shift.sleepers)
        wake(&shift.posted);

    work(job, 0);

    shift.ticket++;
    watch(&shift.busy, 0, true);
    if (shift.busy == 0)
        return;
    pthread_mutex_lock(&shift.lock);
    shift.caller_sleeps = true;
    while (shift.busy)
        pthread_cond_wait(&shift.drained, &shift.lock);
    shift.caller_sleeps = false;
    pthread_mutex_unlock(&shift.lock);
}
