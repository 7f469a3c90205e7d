// The search for the best settings of a kernel's knobs, for launches of one size. Each setting of
// each knob in turn challenges the best so far. Callers hold one lock between them.
#pragma once

#include "rt/cuda/tuning/choices.h"
#include "rt/cuda/tuning/probes.h"
#include "rt/launch/knobs.h"

typedef struct Settings {
    _Atomic uint64_t best, next; // KnobSettings, which a launch reads without the lock
    int knob, tried;             // the challenger is the setting after `tried`
    bool has_timed;
    Duel duel;
} Settings;

// `size` tells these from the kernel's others.
void cufrt_recall_settings(Settings *settings, int device, const CufKernel *kernel, int size);

// For a hot launch. It gives the trial a duel if the launch's settings are those to time. Returns
// false once there is no more to do.
bool cufrt_improve_settings(Settings *settings, int device, const Knobs *knobs, int size,
                            Trial *trial);

// After that, and after any probe has started: gives the next launch the settings to time. Returns
// whether there are any.
bool cufrt_plan_settings(Settings *settings, Trial trial);
