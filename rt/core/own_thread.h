// A thread for one piece of work, which shares none of the caller's settings.
#pragma once

#include <stddef.h>

// Runs `work` on a new thread with default floating-point settings, and waits for it. The compiler
// needs this: the caller may have a small stack, traps, or a rounding mode that would reach
// constant folding. If no thread can be had, `work` does not run.
void cufrt_run_on_own_thread(void (*work)(void *state), void *state, size_t stack_bytes);
