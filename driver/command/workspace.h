// Everything that the command must undo if it fails, crashes or is interrupted: its temporary
// folder, its child process, and files that it has moved aside. Results are made in the folder and
// then put in place in one step, so no reader ever sees a part of one.
//
// Signal handlers need this state, so there is one workspace for the process. Each function that
// returns false has reported why.
#pragma once

#include "frontend/support/buffer.h"
#include "frontend/support/vec.h"

#include <stdbool.h>

// Call it on the thread that does the work. `arena` must outlive the workspace.
bool workspace_open(Arena *arena, bool verbose);
void workspace_close(void);

const char *workspace_folder(void);
const char *workspace_path(const char *name);

// One child at a time, with no shell. A command's first word is the program's path.
bool workspace_start(StringList command);
bool workspace_wait(void);
bool workspace_run(StringList command);
bool workspace_run_quietly(StringList command, Buffer *messages); // keeps its standard error
bool workspace_start_quietly(StringList command);                 // the two halves of that
bool workspace_wait_for_messages(Buffer *messages);

// Replaces `destination`; "-" is standard output.
bool workspace_publish(const char *destination, const Buffer *contents, unsigned mode);
bool workspace_publish_file(const char *destination, const char *temporary);
// An unchanged file keeps its time stamp, so that what depends on it is not built again.
bool workspace_update(const char *destination, const Buffer *contents);

// Moves a file out of sight, if it exists, until workspace_unhide or workspace_close.
void workspace_hide(const char *path);
void workspace_unhide(void);
