// The files that the user gets. Each is written beside its place under another name, and those of a
// source are then renamed together. So no reader sees a part of one, and a failure changes none.
//
// This is part of the workspace, which must be open. Each function that returns false has reported
// why.
#pragma once

#include "frontend/support/buffer.h"

#include <stdbool.h>

// No output may replace this file.
void outputs_spare(const char *input);

// "-" is standard output. That, a device or a pipe is written at once.
bool outputs_add(const char *destination, const Buffer *contents, unsigned mode);
bool outputs_add_file(const char *destination, const char *temporary);
// An unchanged file keeps its time stamp, so that what depends on it is not built again.
bool outputs_add_if_changed(const char *destination, const Buffer *contents);

// In a fork: what is added or spared from now on is only noted, and then saved in a file of the
// workspace, from which the parent adds it.
void outputs_defer(void);
bool outputs_save(const char *path);
bool outputs_add_saved(const char *path);

// Puts in place all that were added.
bool outputs_commit(void);

// Moves a file out of sight until outputs_unhide. False, with no report, if it was not moved.
bool outputs_hide(const char *path);
void outputs_unhide(void);

// Undoes all that is not committed. A signal handler may call it.
void outputs_abandon(void);
