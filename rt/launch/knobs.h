// A knob is a choice that a launch makes among a few schedules of a kernel, all of which give the
// same bits. The backend may time the settings on real launches, and then keeps the quickest.
//
//     static const int planes[] = {8, 4, 16}; // the first is the best without tuning
//     int chosen = planes[cufrt_knob(kernel, KNOB_PLANES, 3, iterations)];
//
// Knobs are tuned one after another, in the order below, and before the kernel is specialised. So a
// setting that reaches the kernel as an integer parameter is a constant in the specialised copy.
#pragma once

#include "rt/core/backend.h"

typedef enum Knob { KNOB_PARTS, KNOB_COARSENING, KNOB_PLANES, KNOB_BLOCK, KNOB_COUNT } Knob;

// The setting for this thread's next launch, from 0 and below `count`, which is at most 255. `work`
// is in proportion to the launch's time, and does not depend on any knob. CUF_SCHEDULE=knobs=N
// gives every knob its Nth setting, counting round.
int cufrt_knob(CufKernel *kernel, Knob knob, int count, int64_t work);

// ---- For the backend ----

typedef union KnobSettings {
    uint8_t of[sizeof(uint64_t)];
    uint64_t all;
} KnobSettings;
_Static_assert(KNOB_COUNT <= sizeof(KnobSettings), "each knob has a byte");

typedef struct Knobs {
    CufKernel *kernel; // that was asked about; the launch may be of another in its image
    const CufImage *image;
    int64_t work;
    KnobSettings counts, settings; // zeros for a knob that was not asked for
} Knobs;

const char *cufrt_knob_name(Knob knob);

// What was asked for this launch. If nothing was, the work is its number of threads.
Knobs cufrt_take_knobs(const Launch *launch);
