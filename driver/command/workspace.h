// Everything that the command must undo if it fails, crashes or is interrupted: its temporary
// folder, its child processes, its unfinished outputs (outputs.h) and make's tokens (cores.h).
//
// Signal handlers need this state, so there is one workspace for the process. Each function that
// returns false has reported why. Only the thread that opened it may call them, unless they say so.
#pragma once

#include "frontend/support/buffer.h"
#include "frontend/support/context.h"

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

// Call it on the thread that does the work. `arena` must outlive the workspace. Of the options, it
// keeps the cores and the timings, in which each tool is a stage.
bool workspace_open(Arena *arena, bool verbose, const Options *options);
void workspace_close(void);

void workspace_set_source(const char *path); // for the report of a crash; NULL for none

Arena *workspace_arena(void);
const char *workspace_folder(void);
const char *workspace_path(const char *name);

// A file in the folder. Any thread may call it.
bool workspace_write(const char *path, const Buffer *contents);

// Each runs a tool, with no shell, and waits. A command's first word is the program's path.
bool workspace_run(StringList command);
bool workspace_run_quietly(StringList command, Buffer *messages); // keeps its standard error

// Either of those, for a task on any thread. `messages` may be NULL.
bool workspace_run_in_task(Context *context, StringList command, Buffer *messages);

// Ends the tools of all threads, which then fail in silence. No other will start.
void workspace_stop_tools(void);

// Whether a child was stopped, was killed or could not start.
bool workspace_lost_a_tool(void);

// A child process. It is listed in the workspace until it has been waited for.
typedef struct Child {
    pid_t pid;
    bool is_fork;
    struct Child *next;
} Child;

// A copy of this process that does one job, in a workspace of its own. It must not move.
typedef struct Fork {
    Child child;
    const char *messages; // the file that takes its standard error
    int status;
    bool succeeded;
} Fork;

// No other thread may be at work.
bool workspace_fork(Fork *fork, bool (*job)(void *state), void *state);
Fork *workspace_await_fork(void); // whichever ends first

// Prints its messages, and dies as it did if it crashed. Returns whether it succeeded.
bool workspace_report_fork(const Fork *fork);

// For a step that neither a handler nor another thread must see half done. Any thread may lock, and
// locks nest; only the first thread may allocate meanwhile. The result is for workspace_unlock.
sigset_t workspace_lock(void);
void workspace_unlock(sigset_t mask);
