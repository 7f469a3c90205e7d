#include "frontend/support/work/timing.h"

#include "frontend/support/vec.h"

#include <string.h>
#include <time.h>

typedef struct Stage Stage;
struct Stage {
    const char *name;
    Seconds time;  // while it runs, less the clocks' readings at its start
    Stage *parent; // NULL for the whole
    VEC(Stage *) parts;
};

struct Timings {
    Arena *arena;
    Stage whole, *running;
};

static double read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (1e-9 * (double)now.tv_nsec);
}

double timing_now(void) {
    return read_clock(CLOCK_MONOTONIC);
}

static void add_clocks(Stage *stage, double sign) {
    stage->time.cpu += sign * read_clock(CLOCK_THREAD_CPUTIME_ID);
    stage->time.elapsed += sign * timing_now();
}

Timings *timings_new(Arena *arena) {
    Timings *timings = ARENA_NEW(arena, Timings);
    *timings = (Timings){arena, {.name = "total"}, &timings->whole};
    add_clocks(timings->running, -1);
    return timings;
}

static Stage *part_named(Arena *arena, Stage *stage, const char *name) {
    VEC_EACH (part, stage->parts)
        if (strcmp((*part)->name, name) == 0)
            return *part;
    Stage *part = ARENA_NEW(arena, Stage);
    *part = (Stage){.name = arena_format(arena, "%s", name), .parent = stage};
    VEC_PUSH(arena, &stage->parts, part);
    return part;
}

void timing_begin(Timings *timings, const char *stage) {
    if (!timings)
        return;
    timings->running = part_named(timings->arena, timings->running, stage);
    add_clocks(timings->running, -1);
}

void timing_end(Timings *timings) {
    if (!timings)
        return;
    add_clocks(timings->running, 1);
    timings->running = timings->running->parent;
}

// For time that this thread's clock has not counted.
static void charge(Stage *stage, double cpu) {
    for (; stage; stage = stage->parent)
        stage->time.cpu += cpu;
}

void timing_add(Timings *timings, const char *stage, Seconds time) {
    if (!timings)
        return;
    Stage *part = part_named(timings->arena, timings->running, stage);
    part->time.elapsed += time.elapsed;
    charge(part, time.cpu);
}

static void merge_parts(Arena *arena, Stage *stage, const Stage *other) {
    VEC_EACH (theirs, other->parts) {
        Stage *ours = part_named(arena, stage, (*theirs)->name);
        ours->time.cpu += (*theirs)->time.cpu;
        ours->time.elapsed += (*theirs)->time.elapsed;
        merge_parts(arena, ours, *theirs);
    }
}

void timings_merge(Timings *timings, const Timings *other) {
    if (!timings)
        return;
    merge_parts(timings->arena, timings->running, &other->whole);
    charge(timings->running, other->whole.time.cpu);
}

static void report_stage(const Stage *stage, int depth, double whole_cpu, Buffer *report) {
    buffer_format(report, "%9.3f %4.0f%% %9.3f  %*s%s\n", stage->time.cpu,
                  100 * stage->time.cpu / whole_cpu, stage->time.elapsed, 2 * depth, "",
                  stage->name);
    VEC_EACH (part, stage->parts)
        report_stage(*part, depth + 1, whole_cpu, report);
}

void timings_report(Timings *timings, Buffer *report) {
    if (!timings)
        return;
    while (timings->running) // a failure in LLVM abandons stages
        timing_end(timings);
    buffer_format(report, "%9s %5s %9s  %s\n", "CPU (s)", "share", "elapsed", "stage");
    report_stage(&timings->whole, 0, timings->whole.time.cpu, report);
}
