#include "driver/command/workspace.h"

#include "driver/command/files.h"
#include "driver/command/report.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct Hidden {
    const char *path, *moved_to;
    struct Hidden *next;
} Hidden;

// What a handler reads is volatile, and is set before the thing that it names exists.
static struct {
    Arena *arena;
    bool verbose;
    const char *child_name;
    volatile pid_t child;
    const char *volatile folder;
    const char *volatile partial_output;
    Hidden *volatile hidden;
} workspace;

static const int interruptions[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGXCPU, SIGXFSZ};
static const int crashes[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};

// ---- Cleaning up. All of this runs in signal handlers too, so it does not allocate ----

static void empty_folder(const char *path) {
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return;
    alignas(struct dirent64) char entries[4096];
    ssize_t length;
    while ((length = getdents64(folder, entries, sizeof entries)) > 0)
        for (ssize_t at = 0; at < length;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            unlinkat(folder, entry->d_name, 0);
            at += entry->d_reclen;
        }
    close(folder);
}

void workspace_unhide(void) {
    for (; workspace.hidden; workspace.hidden = workspace.hidden->next)
        rename(workspace.hidden->moved_to, workspace.hidden->path);
}

void workspace_close(void) {
    if (workspace.child > 0) {
        kill(workspace.child, SIGTERM);
        waitpid(workspace.child, NULL, 0);
        workspace.child = 0;
    }
    if (workspace.partial_output)
        unlink(workspace.partial_output);
    workspace_unhide();
    // gfortran's own children outlive it, and may add a file while the folder is being emptied.
    for (int tries = 0; workspace.folder && tries < 10; tries++) {
        empty_folder(workspace.folder);
        if (rmdir(workspace.folder) == 0)
            workspace.folder = NULL;
    }
    workspace.folder = NULL;
}

static void on_interruption(int number) {
    workspace_close();
    raise(number);
}

static void on_crash(int number) {
    static const char message[] = "cuf-llvm: error: internal compiler error: it crashed\n";
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    on_interruption(number);
}

// A signal that the caller ignores, or that a sanitizer handles, is left alone.
static void handle(int number, void (*handler)(int)) {
    struct sigaction action;
    if (sigaction(number, NULL, &action) != 0 || action.sa_handler != SIG_DFL)
        return;
    action = (struct sigaction){.sa_handler = handler, .sa_flags = SA_RESETHAND | SA_ONSTACK};
    sigfillset(&action.sa_mask);
    sigaction(number, &action, NULL);
}

// Returns the mask to go back to.
static sigset_t block_signals(void) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    return before;
}

bool workspace_open(Arena *arena, bool verbose) {
    workspace.arena = arena;
    workspace.verbose = verbose;

    static char signal_stack[1U << 16U]; // for when the crash is a full stack
    stack_t stack;
    if (sigaltstack(NULL, &stack) == 0 && stack.ss_flags == SS_DISABLE)
        sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
    for (int i = 0; i < COUNT_OF(interruptions); i++)
        handle(interruptions[i], on_interruption);
    for (int i = 0; i < COUNT_OF(crashes); i++)
        handle(crashes[i], on_crash);
    signal(SIGCHLD, SIG_DFL); // if it were ignored, a child's status would be lost
    atexit(workspace_close);  // LLVM exits on some errors

    const char *parent = getenv("TMPDIR");
    if (!parent || !is_folder(parent))
        parent = "/tmp";
    char *name = arena_format(arena, "%s/cuf-llvm-XXXXXX", parent);
    sigset_t mask = block_signals();
    workspace.folder = mkdtemp(name);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return workspace.folder ||
           report_error("cannot make a temporary folder in '%s': %s", parent, strerror(errno));
}

const char *workspace_folder(void) {
    return workspace.folder;
}

const char *workspace_path(const char *name) {
    return arena_format(workspace.arena, "%s/%s", workspace.folder, name);
}

// ---- Children ----

static void print_command(StringList command) {
    VEC_EACH (word, command) {
        const char *quote = strpbrk(*word, " \t\"$&()*;<>?|") ? "'" : "";
        fprintf(stderr, "%s%s%s%s", word == command.items ? "" : " ", quote, *word, quote);
    }
    fputc('\n', stderr);
}

// Ours, but with the child's temporary files in our folder, and its messages as we read them.
static StringList child_environment(void) {
    Arena *arena = workspace.arena;
    StringList variables = {0};
    VEC_PUSH(arena, &variables, arena_format(arena, "TMPDIR=%s", workspace.folder));
    VEC_PUSH(arena, &variables, "LANGUAGE=en");
    for (char **variable = environ; *variable; variable++)
        if (strncmp(*variable, "TMPDIR=", strlen("TMPDIR=")) != 0 &&
            strncmp(*variable, "LANGUAGE=", strlen("LANGUAGE=")) != 0)
            VEC_PUSH(arena, &variables, *variable);
    VEC_PUSH(arena, &variables, NULL);
    return variables;
}

// `errors` is a file for its standard error, or NULL.
static bool start(StringList command, const char *errors) {
    if (workspace.verbose)
        print_command(command);
    VEC_PUSH(workspace.arena, &command, NULL);
    workspace.child_name = command.items[0];

    sigset_t mask = block_signals();
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawnattr_setsigmask(&attributes, &mask);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (errors)
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, errors,
                                         O_WRONLY | O_CREAT | O_TRUNC, 0600);
    pid_t child;
    int error = posix_spawn(&child, command.items[0], &actions, &attributes, (char **)command.items,
                            (char **)child_environment().items);
    workspace.child = error ? 0 : child;
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return !error || report_error("cannot run '%s': %s", command.items[0], strerror(error));
}

bool workspace_start(StringList command) {
    return start(command, NULL);
}

bool workspace_wait(void) {
    int status;
    pid_t ended = waitpid(workspace.child, &status, 0);
    workspace.child = 0;
    if (ended < 0)
        return report_error("cannot wait for '%s': %s", workspace.child_name, strerror(errno));
    if (WIFSIGNALED(status))
        return report_error("'%s' was ended: %s", workspace.child_name,
                            strsignal(WTERMSIG(status)));
    return WEXITSTATUS(status) == 0; // otherwise it has said why
}

bool workspace_run(StringList command) {
    return workspace_start(command) && workspace_wait();
}

bool workspace_start_quietly(StringList command) {
    return start(command, workspace_path("messages"));
}

bool workspace_wait_for_messages(Buffer *messages) {
    bool succeeded = workspace_wait();
    file_read(workspace_path("messages"), messages);
    return succeeded;
}

bool workspace_run_quietly(StringList command, Buffer *messages) {
    return workspace_start_quietly(command) && workspace_wait_for_messages(messages);
}

// ---- Results ----

// Devices, pipes and links are written through, since a rename would replace them.
static bool can_rename_onto(const char *path) {
    struct stat status;
    return strcmp(path, "-") != 0 && (lstat(path, &status) != 0 || S_ISREG(status.st_mode));
}

static const char *name_beside(const char *path, const char *role) {
    return arena_format(workspace.arena, "%s.%s-%s", path, role, path_name(workspace.folder));
}

bool workspace_publish(const char *destination, const Buffer *contents, unsigned mode) {
    bool written;
    if (strcmp(destination, "-") == 0) {
        written = (!contents->length || fwrite(contents->data, contents->length, 1, stdout)) &&
                  fflush(stdout) == 0;
    } else if (can_rename_onto(destination)) {
        workspace.partial_output = name_beside(destination, "new");
        written = file_write(workspace.partial_output, contents, mode) &&
                  rename(workspace.partial_output, destination) == 0;
        int error = errno;
        unlink(workspace.partial_output);
        workspace.partial_output = NULL;
        errno = error;
    } else {
        written = file_write(destination, contents, mode);
    }
    return written || report_error("cannot write '%s': %s", destination, strerror(errno));
}

bool workspace_update(const char *destination, const Buffer *contents) {
    Buffer old = {.arena = contents->arena};
    return (file_read(destination, &old) && old.length == contents->length &&
            memcmp(old.data, contents->data, old.length) == 0) ||
           workspace_publish(destination, contents, 0666);
}

bool workspace_publish_file(const char *destination, const char *temporary) {
    // A copy, not a rename, so that the file takes the group and access list of its folder.
    Arena arena = {0};
    Buffer contents = {.arena = &arena};
    struct stat status;
    bool done = stat(temporary, &status) == 0 && file_read(temporary, &contents)
                    ? workspace_publish(destination, &contents, status.st_mode & ACCESSPERMS)
                    : report_error("cannot read '%s': %s", temporary, strerror(errno));
    arena_release(&arena);
    return done;
}

void workspace_hide(const char *path) {
    Hidden *hidden = ARENA_NEW(workspace.arena, Hidden);
    *hidden = (Hidden){path, name_beside(path, "old"), workspace.hidden};
    sigset_t mask = block_signals();
    if (rename(path, hidden->moved_to) == 0)
        workspace.hidden = hidden;
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}
