// GNU make's job server is a pipe or a named pipe that holds a byte, or token, for each job that
// may start. A job has one core without a token, reads a token for each further core, and writes
// the same byte back afterwards. MAKEFLAGS names the server.
#include "driver/command/cores.h"

#include "driver/command/workspace.h"
#include "rt/core/threads.h"

#include <fcntl.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

// A slot holds one of these, or TAKEN plus a token.
enum { FREE = 0, WANTED = 1, TAKEN = 256 };

typedef struct Pool {
    Cores cores;
    int server;        // a descriptor that does not block; -1 for none
    long busy_ceiling; // without a server, no core is taken while so many threads run; 0 for any
    int slot_count;
    atomic_int slots[];
} Pool;

// ---- Taking and giving back ----

// Of the whole machine, at this moment.
static long count_running_threads(void) {
    char text[128] = ""; // "0.52 0.58 0.59 3/467 12345"
    int file = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    const char *count = read(file, text, sizeof text - 1) > 0 ? strchr(text, '/') : NULL;
    close(file);
    while (count && count > text && *count != ' ')
        count--;
    return count ? strtol(count, NULL, 10) : 0;
}

static bool take(Cores *cores) {
    Pool *pool = (Pool *)cores;
    sigset_t mask = workspace_lock(); // or a handler could miss the token
    bool is_taken = false;
    for (atomic_int *slot = pool->slots; slot < pool->slots + pool->slot_count; slot++) {
        if (!atomic_compare_exchange_strong(slot, &(int){FREE}, WANTED))
            continue;
        unsigned char token = 0;
        is_taken = pool->server >= 0
                       ? read(pool->server, &token, 1) == 1
                       : !pool->busy_ceiling || count_running_threads() < pool->busy_ceiling;
        *slot = is_taken ? TAKEN + token : FREE;
        break;
    }
    workspace_unlock(mask);
    return is_taken;
}

static bool free_slot(Pool *pool, atomic_int *slot) {
    int held = *slot;
    if (held < TAKEN || !atomic_compare_exchange_strong(slot, &held, FREE))
        return false;
    if (pool->server >= 0)
        (void)!write(pool->server, &(unsigned char){held - TAKEN}, 1);
    return true;
}

static void give_back(Cores *cores) {
    Pool *pool = (Pool *)cores;
    sigset_t mask = workspace_lock();
    // Another process may free the slot that this one was about to, and leave an earlier one.
    for (int i = 0; !free_slot(pool, &pool->slots[i]);)
        i = (i + 1) % pool->slot_count;
    workspace_unlock(mask);
}

void cores_give_back_all(Cores *cores) {
    Pool *pool = (Pool *)cores;
    for (int i = 0; pool && i < pool->slot_count; i++)
        free_slot(pool, &pool->slots[i]);
}

// ---- Limits ----

static long lower_to(long count, long limit) {
    return limit > 0 && limit < count ? limit : count;
}

static long count_allowed_cores(long online) {
    cpu_set_t allowed;
    bool is_known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    return lower_to(is_known ? CPU_COUNT(&allowed) : online, cufrt_core_quota());
}

// Each thread's stack counts against `ulimit -v`, and must leave room for the work.
static long lower_to_address_space(long count) {
    struct rlimit space;
    if (getrlimit(RLIMIT_AS, &space) != 0 || space.rlim_cur == RLIM_INFINITY)
        return count;
    return lower_to(count, (long)(space.rlim_cur / (8L * STACK_BYTES)) + 1);
}

// ---- MAKEFLAGS ----

// What follows the prefix in the last of make's options that has it; NULL if none has.
static const char *make_option(Arena *arena, const char *prefix) {
    const char *value = NULL;
    for (char *rest = arena_format(arena, "%s", getenv("MAKEFLAGS") ?: ""); rest;) {
        const char *word = strsep(&rest, " ");
        if (strcmp(word, "--") == 0) // variables follow
            break;
        value = text_after(word, prefix) ?: value;
    }
    return value;
}

// Before 4.4, make closes the pipe for a recipe that is not marked with `+`, and still names it.
static const char *path_of_pipe(Arena *arena, const char *descriptors) {
    char *rest;
    int ends[2] = {(int)strtol(descriptors, &rest, 10)};
    if (*rest != ',')
        return NULL;
    ends[1] = (int)strtol(rest + 1, NULL, 10);
    struct stat reader, writer;
    bool is_open = fstat(ends[0], &reader) == 0 && fstat(ends[1], &writer) == 0 &&
                   reader.st_ino == writer.st_ino;
    return is_open ? arena_format(arena, "/proc/self/fd/%d", ends[0]) : NULL;
}

// Opened afresh, since make and its other jobs would see a change to the flags of their descriptor.
static int open_server(Arena *arena) {
    const char *name =
        make_option(arena, "--jobserver-auth=") ?: make_option(arena, "--jobserver-fds=");
    const char *path = name ? text_after(name, "fifo:") ?: path_of_pipe(arena, name) : NULL;
    struct stat status;
    return path && stat(path, &status) == 0 && S_ISFIFO(status.st_mode)
               ? open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC)
               : -1;
}

Cores *cores_open(Arena *arena, int most) {
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    long jobs = strtol(make_option(arena, "-j") ?: "", NULL, 10);
    long count = lower_to_address_space(most ?: lower_to(count_allowed_cores(online), jobs));
    Pool *pool = count < 2 ? MAP_FAILED
                           : mmap(NULL, sizeof *pool + (count * sizeof *pool->slots),
                                  PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (pool == MAP_FAILED)
        return NULL;
    pool->cores = (Cores){take, give_back, STACK_BYTES};
    pool->server = open_server(arena);
    pool->busy_ceiling = most ? 0 : lower_to(online, jobs);
    pool->slot_count = (int)count - 1;
    return &pool->cores;
}
