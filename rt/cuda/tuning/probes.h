// A probe is a pair of events around one launch. Nothing waits for it: a later launch collects its
// time. Callers hold one lock between them, and the device's context is current.
#pragma once

#include "rt/cuda/driver.h"
#include "rt/cuda/tuning/duels.h"

// How long a kernel's launches of one size take.
typedef struct Pace {
    int samples;
    int64_t nanoseconds;
} Pace;

// Where a time goes.
typedef struct Trial {
    Pace *pace;
    Duel *duel; // or NULL, and it then goes to the pace
    Side side;
    int64_t work;
    const CufImage *image; // whose state those are in
} Trial;

typedef struct Probe {
    struct Probe *next;
    Event start, end;
    Trial trial;
    unsigned duel_number;
    int64_t risk; // that the budget has been charged with
} Probe;

bool cufrt_can_afford_trial(const Trial *trial);

// NULL if there is none to spare. The caller records the events, and then gives it to the next.
Probe *cufrt_start_probe(int device, const Trial *trial);
void cufrt_queue_probe(int device, Probe *probe, bool has_events);

void cufrt_collect_probes(int device);

void cufrt_forget_probes_on(int device); // their events go with its context
void cufrt_forget_probes_of(const CufImage *image);
