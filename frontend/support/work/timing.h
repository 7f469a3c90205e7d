// Where a compile's time goes, for -ftime-report: a tree of named stages, each with its CPU time
// and its elapsed time. A stage includes those within it, and its runs add up.
//
// Each function does nothing when `timings` is NULL, as it is unless the report was asked for.
// One thread at a time uses a Timings.
#pragma once

#include "frontend/support/buffer.h"

typedef struct Timings Timings;

typedef struct Seconds {
    double cpu, elapsed;
} Seconds;

// The whole starts now, on this thread. Names are copied to the arena.
Timings *timings_new(Arena *arena);

// A stage within the one that is running. Stages end in the opposite order, on the same thread.
void timing_begin(Timings *timings, const char *stage);
void timing_end(Timings *timings);

// The value of an expression, whose evaluation is a stage.
#define TIMED(context, stage, ...)                                                                 \
    __extension__({                                                                                \
        timing_begin((context)->options.timings, stage);                                           \
        __auto_type timed_value = (__VA_ARGS__);                                                   \
        timing_end((context)->options.timings);                                                    \
        timed_value;                                                                               \
    })

// A stage within the running one, which another process has carried out.
void timing_add(Timings *timings, const char *stage, Seconds time);

// Adds the stages of another thread, whose whole has ended, to the running one.
void timings_merge(Timings *timings, const Timings *other);

double timing_now(void); // elapsed seconds, from some fixed moment

// Ends the whole, and appends its table.
void timings_report(Timings *timings, Buffer *report);
