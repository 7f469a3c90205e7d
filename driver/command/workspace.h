// Everything that the command must undo if it fails, crashes or is interrupted: its temporary
// folder, its child processes, and its unfinished outputs (outputs.h).
//
// Signal handlers need this state, so there is one workspace for the process. Each function that
// returns false has reported why.
#pragma once

#include "frontend/support/buffer.h"
#include "frontend/support/timing.h"
#include "frontend/support/vec.h"

#include <signal.h>
#include <stdbool.h>

// Call it on the thread that does the work. `arena` must outlive the workspace. Each tool that
// ends is a stage in `timings`.
bool workspace_open(Arena *arena, bool verbose, Timings *timings);
void workspace_close(void);

void workspace_set_source(const char *path); // for the report of a crash; NULL for none

Arena *workspace_arena(void);
const char *workspace_folder(void);
const char *workspace_path(const char *name);
bool workspace_write(const char *path, const Buffer *contents); // a file in the folder

// One child at a time, with no shell. A command's first word is the program's path.
bool workspace_start(StringList command);
bool workspace_wait(void);
bool workspace_run(StringList command);
bool workspace_run_quietly(StringList command, Buffer *messages); // keeps its standard error
bool workspace_start_quietly(StringList command);                 // the two halves of that
bool workspace_wait_for_messages(Buffer *messages);

// Whether a child was killed or could not start. That has been reported, and no other will start.
bool workspace_lost_a_tool(void);

// For a step that a handler must not see half done. The first returns the mask to go back to.
sigset_t workspace_block_signals(void);
void workspace_restore_signals(sigset_t mask);
