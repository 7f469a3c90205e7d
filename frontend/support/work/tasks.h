// Independent pieces of one compilation, run on as many cores as can be had. What comes of them,
// messages included, does not depend on that number.
#pragma once

#include "frontend/support/context.h"

// A source of cores beyond the one that the caller has. Any thread may call these.
struct Cores {
    bool (*take)(Cores *cores); // it does not wait
    void (*give_back)(Cores *cores);
    size_t stack_bytes; // of each thread
};

// False after reporting an error.
typedef bool Task(Context *context, int index, void *state);

// Starts the tasks in order, and no more once one has failed. True if all succeeded.
//
// Task 0 runs on this thread with `context`. Any other may get a thread and a context of its own,
// with the same options but other names, so it must only read what it shares. Its memory and its
// messages then pass to `context`, after which a Buffer or a VEC that it made must not grow.
bool tasks_run(Context *context, int count, Task *task, void *state);
