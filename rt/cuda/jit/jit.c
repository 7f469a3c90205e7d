// The dynamic loader runs the library as a program, from the entry in driver/jit/server.c. So the
// one file serves both uses, and needs no permission to execute.
#include "rt/cuda/jit/jit.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define LIBRARY_NAME "libcufjit.so"

enum { WATCH_MILLISECONDS = 5 };

static struct {
    char path[PATH_MAX]; // empty until it is chosen
    int64_t stamp[2];
    _Atomic bool is_missing;
} library;

static bool take_library(const char *path) {
    struct stat status;
    if (!path || stat(path, &status) || !realpath(path, library.path))
        return false;
    library.stamp[0] = status.st_size;
    library.stamp[1] = status.st_mtime;
    return true;
}

// To ask dlopen would load it, and LLVM too.
static bool search_loaders_path(void) {
    void *program = dlopen(NULL, RTLD_LAZY);
    Dl_serinfo sizes,
        *folders = dlinfo(program, RTLD_DI_SERINFOSIZE, &sizes) ? NULL : malloc(sizes.dls_size);
    if (!folders)
        return false;
    *folders = sizes;
    bool is_found = false;
    unsigned count = dlinfo(program, RTLD_DI_SERINFO, folders) ? 0 : folders->dls_cnt;
    for (const Dl_serpath *each = folders->dls_serpath; count-- && !is_found; each++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/" LIBRARY_NAME, each->dls_name);
        is_found = take_library(path);
    }
    free(folders);
    return is_found;
}

static void choose_library(const CufBitcode *bitcode) {
    const char *chosen = secure_getenv("CUF_JIT_LIBRARY");
    bool is_chosen = chosen && *chosen;
    if (is_chosen ? take_library(chosen)
                  : take_library(bitcode->jit_library) || search_loaders_path())
        return;
    library.is_missing = is_chosen;
    strcpy(library.path, LIBRARY_NAME); // the loader may still find it in ldconfig's cache
}

Digest cufrt_find_jit(const CufBitcode *bitcode) {
    if (!*library.path)
        choose_library(bitcode);
    return cufrt_digest(cufrt_empty_digest(), library.stamp, sizeof library.stamp);
}

bool cufrt_jit_is_missing(void) {
    return library.is_missing;
}

// ---- The process ----

// These bring profilers and tracers into a process.
static bool is_for_program_alone(const char *variable) {
    static const char *const names[] = {"LD_PRELOAD=", "CUDA_INJECTION64_PATH="};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strncmp(variable, names[i], strlen(names[i])) == 0)
            return true;
    return false;
}

static bool spawn(pid_t *process, int socket) {
    Dl_info loader;
    if (!dladdr((void *)getauxval(AT_BASE), &loader))
        return false;
    size_t count = 0, kept = 0;
    while (environ && environ[count])
        count++;
    char *variables[count + 1];
    for (size_t i = 0; i < count; i++)
        if (!is_for_program_alone(environ[i]))
            variables[kept++] = environ[i];
    variables[kept] = NULL;

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, socket, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
    char *words[] = {(char *)loader.dli_fname, library.path, NULL};
    int error = posix_spawn(process, words[0], &files, NULL, words, variables);
    posix_spawn_file_actions_destroy(&files);
    return !error;
}

static bool start(Jit *jit) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return false;
    bool has_started = spawn(&jit->process, ends[1]);
    close(ends[1]);
    jit->socket = ends[0];
    if (!has_started) {
        close(jit->socket);
        jit->process = 0;
        return false;
    }
    prlimit(jit->process, RLIMIT_CORE, &(struct rlimit){0}, NULL);
    return true;
}

// The program may have reaped it, and its number could then be another's.
void cufrt_stop_jit(Jit *jit) {
    if (!jit->process)
        return;
    if (waitpid(jit->process, NULL, WNOHANG) == 0 && kill(jit->process, SIGKILL) == 0)
        while (waitpid(jit->process, NULL, 0) < 0 && errno == EINTR)
            continue;
    close(jit->socket);
    jit->process = 0;
    jit->has_answered = false;
}

int64_t cufrt_jit_nanoseconds(const Jit *jit) {
    clockid_t clock;
    struct timespec time;
    if (!jit->process || clock_getcpuclockid(jit->process, &clock) || clock_gettime(clock, &time))
        return 0;
    return (time.tv_sec * 1000 * 1000 * 1000) + time.tv_nsec;
}

// ---- Requests ----

static bool await_message(const Jit *jit, Message *message, const _Atomic bool *is_abandoned) {
    struct pollfd watched = {jit->socket, POLLIN, 0};
    while (!*is_abandoned)
        if (poll(&watched, 1, WATCH_MILLISECONDS) > 0)
            return cufrt_receive_message(jit->socket, message);
    return false;
}

// It speaks first, to show that it has started and is of this version.
static bool provide(Jit *jit, const _Atomic bool *is_abandoned) {
    if (jit->has_answered || library.is_missing || !start(jit))
        return jit->has_answered;
    Message greeting = {0};
    jit->has_answered = await_message(jit, &greeting, is_abandoned);
    cufrt_free_message(&greeting);
    if (!jit->has_answered && !*is_abandoned)
        library.is_missing = true;
    return jit->has_answered;
}

Status cufrt_ask_jit(Jit *jit, Message request, Message *answer, const _Atomic bool *is_abandoned) {
    *answer = (Message){0};
    bool has_started = provide(jit, is_abandoned);
    if (!has_started || !cufrt_send_message(jit->socket, request) ||
        !await_message(jit, answer, is_abandoned)) {
        cufrt_stop_jit(jit);
        return cufrt_explain(STATUS_NOT_SUPPORTED, "libcufjit.so %s",
                             has_started ? "has stopped" : "was not found, or did not start");
    }
    const char *cause = answer->parts[0].bytes;
    return answer->heading.kind == MESSAGE_SUCCESS
               ? STATUS_OK
               : cufrt_explain(STATUS_NOT_SUPPORTED, "%.*s", (int)strcspn(cause, "\n"), cause);
}
