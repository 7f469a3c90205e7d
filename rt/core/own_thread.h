// Threads of the runtime's own, which share none of the caller's settings.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <time.h>

// Runs `work` on a new thread with default floating-point settings, and waits for it. The compiler
// needs this: the caller may have a small stack, traps, or a rounding mode that would reach
// constant folding. If no thread can be had, `work` does not run.
void cufrt_run_on_own_thread(void (*work)(void *state), void *state, size_t stack_bytes);

// Starts a thread that takes none of the program's signals, and returns pthread_create's error. A
// stack of 0 bytes is the default one.
int cufrt_try_background_thread(void *(*work)(void *state), void *state, size_t stack_bytes);

// The same, but it ends the program with "cannot PURPOSE" if it fails.
void cufrt_start_background_thread(void *(*work)(void *unused), const char *purpose);

// For the timed waits of pthreads.
struct timespec cufrt_deadline(int64_t nanoseconds);
