#include "driver/command/workspace.h"

#include "driver/command/files.h"
#include "driver/command/outputs.h"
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
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

// What a handler reads is volatile, and is set before the thing that it names exists.
static struct {
    Arena *arena;
    bool verbose;
    Timings *timings;
    const char *child_name;
    double child_start;
    volatile pid_t child;
    const char *volatile folder;
    const char *volatile source;
    const char *orphans; // the file in which Linux lists those that we have adopted
    bool lost_a_tool;
} workspace;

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

// Tools write only in our folder, so they have nothing to tidy. A process group for them would
// take them out of reach of Ctrl-Z, and of a SIGKILL to our own group.
static void end_tools(void) {
    pid_t tool = workspace.child ?: next_orphan();
    while (tool > 0 && kill(tool, SIGKILL) == 0 && waitpid(tool, NULL, 0) == tool)
        tool = next_orphan();
    workspace.child = 0;
}

void workspace_close(void) {
    sigset_t mask = workspace_block_signals();
    if (workspace.folder) {
        if (workspace.child || workspace.lost_a_tool)
            end_tools();
        outputs_abandon();
        // A process that we could not end may add a file meanwhile.
        for (int tries = 0; tries < 10 && !remove_folder(AT_FDCWD, workspace.folder);)
            tries++;
        workspace.folder = NULL;
        prctl(PR_SET_CHILD_SUBREAPER, 0); // a program that takes our place would inherit it
    }
    workspace_restore_signals(mask);
}

static void on_interruption(int number) {
    workspace_close();
    raise(number);
}

static void say(const char *text) {
    (void)!write(STDERR_FILENO, text, strlen(text));
}

static void on_crash(int number) {
    bool is_exhausted = number == SIGABRT && errno == ENOMEM; // both LLVM and our arenas abort then
    workspace_close();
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
    raise(number);
}

// The write then fails, and is reported with the file's name.
static void on_file_too_large(int number) {
    (void)number;
    signal(SIGXFSZ, on_file_too_large);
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

sigset_t workspace_block_signals(void) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    return before;
}

void workspace_restore_signals(sigset_t mask) {
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

// So that a tool's own children can be ended too. But a process that had children before it became
// cuf-llvm could not tell which are its to end.
static void adopt_orphans(void) {
    if (waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) != 0 &&
        prctl(PR_SET_CHILD_SUBREAPER, 1) == 0)
        workspace.orphans = arena_format(workspace.arena, "/proc/self/task/%d/children", getpid());
}

bool workspace_open(Arena *arena, bool verbose, Timings *timings) {
    workspace.timings = timings;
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
    handle(SIGXFSZ, on_file_too_large);
    signal(SIGCHLD, SIG_DFL); // if it were ignored, a child's status would be lost
    atexit(workspace_close);  // LLVM exits on some errors
    adopt_orphans();

    const char *parent = getenv("TMPDIR");
    if (!parent || !is_folder(parent))
        parent = "/tmp";
    char *name = arena_format(arena, "%s/cuf-llvm-XXXXXX", path_for_tool(arena, parent));
    sigset_t mask = workspace_block_signals();
    workspace.folder = mkdtemp(name);
    workspace_restore_signals(mask);
    return workspace.folder ||
           report_error("cannot make a temporary folder in '%s': %s", parent, strerror(errno));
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
    return file_write(path, contents, 0666) ||
           report_error("cannot write '%s': %s", path, strerror(errno));
}

// ---- Children ----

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
    VEC_EACH (word, command) {
        print_word(*word);
        fputc(word == &VEC_LAST(command) ? '\n' : ' ', stderr);
    }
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
    if (workspace.lost_a_tool)
        return false;
    if (workspace.verbose)
        print_command(command);
    VEC_PUSH(workspace.arena, &command, NULL);
    workspace.child_name = command.items[0];
    workspace.child_start = timing_now();

    sigset_t mask = workspace_block_signals();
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
    workspace_restore_signals(mask);
    workspace.lost_a_tool = error != 0;
    return !error || report_error("cannot run '%s': %s", command.items[0], strerror(error));
}

bool workspace_start(StringList command) {
    return start(command, NULL);
}

static double in_seconds(struct timeval time) {
    return (double)time.tv_sec + (1e-6 * (double)time.tv_usec);
}

bool workspace_wait(void) {
    int status;
    struct rusage usage = {0};
    pid_t ended = wait4(workspace.child, &status, 0, &usage);
    timing_add(workspace.timings, path_name(workspace.child_name),
               (Seconds){in_seconds(usage.ru_utime) + in_seconds(usage.ru_stime),
                         timing_now() - workspace.child_start});
    workspace.child = 0;
    workspace.lost_a_tool = ended < 0 || WIFSIGNALED(status);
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
    if (!succeeded && !messages->length && !workspace.lost_a_tool)
        buffer_format(
            messages,
            "cuf-llvm: error: '%s' failed and left no message; the disk of '%s' may be full\n",
            workspace.child_name, path_folder(workspace.arena, workspace.folder));
    return succeeded;
}

bool workspace_run_quietly(StringList command, Buffer *messages) {
    return workspace_start_quietly(command) && workspace_wait_for_messages(messages);
}

bool workspace_lost_a_tool(void) {
    return workspace.lost_a_tool;
}
