#include "driver/command/workspace.h"

#include "driver/command/cores.h"
#include "driver/command/files.h"
#include "driver/command/outputs.h"
#include "driver/command/report.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

// What a handler reads is volatile or changes under the lock.
static struct {
    Arena *arena;
    bool verbose;
    Timings *timings;
    Cores *cores;  // NULL in a fork, whose parent gives them back
    sigset_t mask; // of signals, for children
    Child *children;
    const char *volatile folder;
    const char *volatile source;
    const char *orphans; // the file in which Linux lists those that we have adopted
    atomic_bool lost_a_tool, is_locked;
    atomic_int message_files;
} workspace;

static _Thread_local int lock_depth;

static const int interruptions[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGPIPE,
                                    SIGXCPU, SIGALRM, SIGUSR1, SIGUSR2};
static const int crashes[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};

// ---- Cleaning up. All of this runs in signal handlers too, so it does not allocate ----

static bool remove_folder(int parent, const char *name) {
    int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0)
        return false;
    alignas(struct dirent64) char entries[1024];
    ssize_t length;
    while ((length = getdents64(folder, entries, sizeof entries)) > 0)
        for (ssize_t at = 0; at < length;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
                unlinkat(folder, entry->d_name, 0) != 0)
                remove_folder(folder, entry->d_name);
            at += entry->d_reclen;
        }
    close(folder);
    return unlinkat(parent, name, AT_REMOVEDIR) == 0;
}

// 0 if there is none.
static pid_t next_orphan(void) {
    int list = workspace.orphans ? open(workspace.orphans, O_RDONLY | O_CLOEXEC) : -1;
    if (list < 0)
        return 0;
    pid_t orphan = 0;
    for (char digit; read(list, &digit, 1) == 1 && digit != ' ';)
        orphan = (10 * orphan) + (digit - '0');
    close(list);
    return orphan;
}

// Tools write only in our folder, so they have nothing to tidy. A fork may have hidden a module.
static void signal_children(void) {
    for (const Child *child = workspace.children; child; child = child->next)
        kill(child->pid, child->is_fork ? SIGTERM : SIGKILL);
}

// A process group for them would take them out of reach of Ctrl-Z, and of a SIGKILL to our own.
static void end_children(void) {
    signal_children();
    for (; workspace.children; workspace.children = workspace.children->next)
        waitpid(workspace.children->pid, NULL, 0);
    pid_t orphan = next_orphan();
    while (orphan > 0 && kill(orphan, SIGKILL) == 0 && waitpid(orphan, NULL, 0) == orphan)
        orphan = next_orphan();
}

void workspace_close(void) {
    sigset_t mask = workspace_lock();
    if (workspace.folder) {
        if (workspace.children || workspace.lost_a_tool)
            end_children();
        cores_give_back_all(workspace.cores);
        outputs_abandon();
        // A process that we could not end may add a file meanwhile.
        for (int tries = 0; tries < 10 && !remove_folder(AT_FDCWD, workspace.folder);)
            tries++;
        workspace.folder = NULL;
        prctl(PR_SET_CHILD_SUBREAPER, 0); // a program that takes our place would inherit it
    }
    workspace_unlock(mask);
}

// The lock is kept, so that other threads stop before they start a tool or report its end.
static void close_for_good(void) {
    workspace_lock();
    workspace_close();
}

// It takes effect when the signal is no longer blocked.
static void die_of(int number) {
    signal(number, SIG_DFL);
    raise(number);
}

static void on_interruption(int number) {
    close_for_good();
    die_of(number);
}

static void say(const char *text) {
    (void)!write(STDERR_FILENO, text, strlen(text));
}

static void on_crash(int number) {
    bool is_exhausted = number == SIGABRT && errno == ENOMEM; // both LLVM and our arenas abort then
    close_for_good();
    say(is_exhausted ? "cuf-llvm: error: out of memory"
                     : "cuf-llvm: error: internal compiler error: it crashed");
    if (workspace.source) {
        say(" while compiling '");
        say(workspace.source);
        say("'");
    }
    say("\n");
    if (is_exhausted)
        _exit(EXIT_FAILURE);
    die_of(number);
}

// The write then fails, and is reported with the file's name.
static void on_file_too_large(int number) {
    (void)number;
}

// A signal that the caller ignores, or that a sanitizer handles, is left alone.
static void handle(int number, void (*handler)(int)) {
    struct sigaction action;
    if (sigaction(number, NULL, &action) != 0 || action.sa_handler != SIG_DFL)
        return;
    action = (struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART | SA_ONSTACK};
    sigfillset(&action.sa_mask);
    sigaction(number, &action, NULL);
}

sigset_t workspace_lock(void) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (!lock_depth++)
        while (atomic_exchange(&workspace.is_locked, true))
            nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL); // a handler cannot use a mutex
    return before;
}

void workspace_unlock(sigset_t mask) {
    if (!--lock_depth)
        workspace.is_locked = false;
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

// So that a tool's own children can be ended too. But a process that had children before it became
// cuf-llvm could not tell which are its to end.
static void adopt_orphans(void) {
    if (waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) != 0 &&
        prctl(PR_SET_CHILD_SUBREAPER, 1) == 0)
        workspace.orphans = arena_format(workspace.arena, "/proc/self/task/%d/children", getpid());
}

static bool make_folder(const char *parent) {
    Arena *arena = workspace.arena;
    char *name = arena_format(arena, "%s/cuf-llvm-XXXXXX", path_for_tool(arena, parent));
    sigset_t mask = workspace_lock();
    workspace.folder = mkdtemp(name);
    workspace_unlock(mask);
    return workspace.folder ||
           report_error("cannot make a temporary folder in '%s': %s", parent, strerror(errno));
}

bool workspace_open(Arena *arena, bool verbose, const Options *options) {
    workspace.arena = arena;
    workspace.verbose = verbose;
    workspace.timings = options->timings;
    workspace.cores = options->cores;
    pthread_sigmask(SIG_SETMASK, NULL, &workspace.mask);

    static char signal_stack[1U << 16U]; // for when the crash is a full stack
    stack_t stack;
    if (sigaltstack(NULL, &stack) == 0 && stack.ss_flags == SS_DISABLE)
        sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
    for (int i = 0; i < COUNT_OF(interruptions); i++)
        handle(interruptions[i], on_interruption);
    for (int i = 0; i < COUNT_OF(crashes); i++)
        handle(crashes[i], on_crash);
    handle(SIGXFSZ, on_file_too_large);
    signal(SIGCHLD, SIG_DFL); // if it were ignored, a child's status would be lost
    atexit(workspace_close);  // LLVM exits on some errors
    adopt_orphans();

    const char *parent = getenv("TMPDIR");
    return make_folder(parent && is_folder(parent) ? parent : "/tmp");
}

void workspace_set_source(const char *path) {
    workspace.source = path;
}

Arena *workspace_arena(void) {
    return workspace.arena;
}

const char *workspace_folder(void) {
    return workspace.folder;
}

const char *workspace_path(const char *name) {
    return arena_format(workspace.arena, "%s/%s", workspace.folder, name);
}

bool workspace_write(const char *path, const Buffer *contents) {
    sigset_t mask = workspace_lock(); // or a handler might be removing the folder
    int error = file_write(path, contents, 0666) ? 0 : errno;
    workspace_unlock(mask);
    return !error || report_error("cannot write '%s': %s", path, strerror(error));
}

// ---- Tools ----

// As a shell would read it, though none does.
static void print_word(const char *word) {
    const char *quote = !*word || strpbrk(word, " \t\n\"'`\\#$&()*;<>?[|") ? "'" : "";
    fputs(quote, stderr);
    for (size_t length; *word; word += length) {
        length = *word == '\'' ? 1 : strcspn(word, "'");
        if (*word == '\'')
            fputs("'\\''", stderr);
        else
            fwrite(word, 1, length, stderr);
    }
    fputs(quote, stderr);
}

static void print_command(StringList command) {
    flockfile(stderr);
    VEC_EACH (word, command) {
        print_word(*word);
        fputc(word == &VEC_LAST(command) ? '\n' : ' ', stderr);
    }
    funlockfile(stderr);
}

// Ours, but with the child's temporary files in our folder, and its messages as we read them.
static StringList child_environment(Arena *arena, const char *folder) {
    StringList variables = {0};
    VEC_PUSH(arena, &variables, arena_format(arena, "TMPDIR=%s", folder));
    VEC_PUSH(arena, &variables, "LANGUAGE=en");
    for (char **variable = environ; *variable; variable++)
        if (strncmp(*variable, "TMPDIR=", strlen("TMPDIR=")) != 0 &&
            strncmp(*variable, "LANGUAGE=", strlen("LANGUAGE=")) != 0)
            VEC_PUSH(arena, &variables, *variable);
    VEC_PUSH(arena, &variables, NULL);
    return variables;
}

// Under the lock, as is the next.
static void list_child(Child *child) {
    child->next = workspace.children;
    workspace.children = child;
}

static void unlist_child(const Child *child) {
    Child **link = &workspace.children;
    while (*link != child)
        link = &(*link)->next;
    *link = child->next;
}

// Only the first loss is reported, since it causes the others.
static bool report_loss(const char *format, const char *name, const char *reason) {
    return !atomic_exchange(&workspace.lost_a_tool, true) && report_error(format, name, reason);
}

// `errors` is a file for its standard error, or NULL.
static bool start(Child *child, StringList command, StringList environment, const char *errors) {
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawnattr_setsigmask(&attributes, &workspace.mask);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (errors)
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, errors,
                                         O_WRONLY | O_CREAT | O_TRUNC, 0600);
    sigset_t mask = workspace_lock();
    int error = workspace.lost_a_tool
                    ? ECANCELED
                    : posix_spawn(&child->pid, command.items[0], &actions, &attributes,
                                  (char **)command.items, (char **)environment.items);
    if (!error)
        list_child(child);
    workspace_unlock(mask);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return !error || report_loss("cannot run '%s': %s", command.items[0], strerror(error));
}

static double in_seconds(struct timeval time) {
    return (double)time.tv_sec + (1e-6 * (double)time.tv_usec);
}

// It is reaped under the lock, so that a listed process's number is never another's. Returns its
// status, which is that of a SIGKILL if it cannot be had.
static int reap(const Child *child, double *cpu_seconds) {
    waitid(P_PID, (id_t)child->pid, &(siginfo_t){0}, WEXITED | WNOWAIT);
    int status = SIGKILL;
    struct rusage usage = {0};
    sigset_t mask = workspace_lock();
    wait4(child->pid, &status, 0, &usage);
    unlist_child(child);
    workspace_unlock(mask);
    *cpu_seconds = in_seconds(usage.ru_utime) + in_seconds(usage.ru_stime);
    return status;
}

// One that exits with a failure has said why.
static bool check_status(const char *name, int status) {
    return WIFSIGNALED(status)
               ? report_loss("'%s' was ended: %s", name, strsignal(WTERMSIG(status)))
               : WEXITSTATUS(status) == 0;
}

static const char *new_message_file(Arena *arena, const char *folder) {
    return arena_format(arena, "%s/messages-%d", folder, ++workspace.message_files);
}

static bool run(Arena *arena, Timings *timings, StringList words, Buffer *messages) {
    const char *folder = workspace.folder, *name = words.items[0];
    if (workspace.lost_a_tool || !folder)
        return false;
    if (workspace.verbose)
        print_command(words);
    words.capacity = words.count; // so that the caller's list is copied
    VEC_PUSH(arena, &words, NULL);
    const char *errors = messages ? new_message_file(arena, folder) : NULL;
    Seconds time = {.elapsed = -timing_now()};
    Child child = {0};
    if (!start(&child, words, child_environment(arena, folder), errors))
        return false;
    bool succeeded = check_status(name, reap(&child, &time.cpu));
    time.elapsed += timing_now();
    timing_add(timings, path_name(name), time);
    if (messages)
        file_read(errors, messages);
    if (messages && !succeeded && !messages->length && !workspace.lost_a_tool)
        buffer_format(
            messages,
            "cuf-llvm: error: '%s' failed and left no message; the disk of '%s' may be full\n",
            name, path_folder(arena, folder));
    return succeeded;
}

bool workspace_run(StringList command) {
    return run(workspace.arena, workspace.timings, command, NULL);
}

bool workspace_run_quietly(StringList command, Buffer *messages) {
    return run(workspace.arena, workspace.timings, command, messages);
}

bool workspace_run_in_task(Context *context, StringList command, Buffer *messages) {
    return run(&context->arena, context->options.timings, command, messages);
}

void workspace_stop_tools(void) {
    sigset_t mask = workspace_lock();
    workspace.lost_a_tool = true;
    signal_children();
    workspace_unlock(mask);
}

bool workspace_lost_a_tool(void) {
    return workspace.lost_a_tool;
}

// ---- Forks ----

// It starts under the lock, with its parent's workspace.
static _Noreturn void be_fork(const Fork *fork, sigset_t mask, bool (*job)(void *), void *state) {
    workspace.children = NULL;
    workspace.cores = NULL;
    workspace.orphans = NULL;
    adopt_orphans();
    signal(SIGTERM, SIG_DFL); // by which its parent ends it, whatever the caller does with it
    handle(SIGTERM, on_interruption);
    sigdelset(&mask, SIGTERM);
    int errors = open(fork->messages, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    bool is_ready = make_folder(workspace.folder) &&
                    ((errors >= 0 && dup2(errors, STDERR_FILENO) >= 0) ||
                     report_error("cannot write '%s': %s", fork->messages, strerror(errno)));
    workspace_unlock(mask);
    bool done = is_ready && job(state);
    workspace_close();
    _exit(done ? EXIT_SUCCESS : EXIT_FAILURE);
}

bool workspace_fork(Fork *child, bool (*job)(void *state), void *state) {
    *child = (Fork){.child.is_fork = true,
                    .messages = new_message_file(workspace.arena, workspace.folder)};
    sigset_t mask = workspace_lock();
    pid_t pid = child->child.pid = fork();
    int error = errno;
    if (pid == 0)
        be_fork(child, mask, job, state);
    if (pid > 0)
        list_child(&child->child);
    workspace_unlock(mask);
    return pid > 0 || report_error("cannot start a process: %s", strerror(error));
}

Fork *workspace_await_fork(void) {
    for (siginfo_t ended; waitid(P_ALL, 0, &ended, WEXITED | WNOWAIT) == 0;) {
        for (Child *child = workspace.children; child; child = child->next) {
            if (child->pid != ended.si_pid)
                continue;
            Fork *fork = (Fork *)child;
            fork->status = reap(child, &(double){0});
            fork->succeeded = WIFEXITED(fork->status) && WEXITSTATUS(fork->status) == 0;
            return fork;
        }
        waitpid(ended.si_pid, NULL, 0); // an orphan
    }
    report_error("cannot wait for a process: %s", strerror(errno));
    return NULL;
}

bool workspace_report_fork(const Fork *fork) {
    Buffer messages = {.arena = workspace.arena};
    file_read(fork->messages, &messages);
    fputs(buffer_text(&messages), stderr);
    for (int i = 0; WIFSIGNALED(fork->status) && i < COUNT_OF(crashes); i++)
        if (WTERMSIG(fork->status) == crashes[i]) {
            workspace_close();
            die_of(crashes[i]);
        }
    return check_status("cuf-llvm", fork->status);
}
