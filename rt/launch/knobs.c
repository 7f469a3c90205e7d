#include "rt/launch/knobs.h"

#include "rt/core/least.h"
#include "rt/launch/schedules.h"

#include <assert.h>

static _Thread_local Knobs asked;

int cufrt_knob(CufKernel *kernel, Knob knob, int count, int64_t work) {
    assert(count >= 1 && count <= UINT8_MAX);
    int64_t forced = cufrt_forced("knobs", -1);
    if (forced >= 0 || !cufrt_backend->get_knobs)
        return forced > 0 ? (int)(forced % count) : 0;
    if (asked.kernel != kernel || asked.counts.of[knob])
        asked = (Knobs){.kernel = kernel, .image = kernel->image, .work = work > 0 ? work : 1};
    KnobSettings tuned = {.all = cufrt_backend->get_knobs(cufrt_device(), kernel, asked.work)};
    asked.counts.of[knob] = count;
    return asked.settings.of[knob] = tuned.of[knob] < count ? tuned.of[knob] : 0;
}

const char *cufrt_knob_name(Knob knob) {
    static const char *const names[KNOB_COUNT] = {[KNOB_PARTS] = "parts",
                                                  [KNOB_COARSENING] = "coarsening",
                                                  [KNOB_PLANES] = "planes",
                                                  [KNOB_BLOCK] = "block"};
    return names[knob];
}

Knobs cufrt_take_knobs(const Launch *launch) {
    CufKernel *kernel = launch->kernel;
    Knobs knobs = asked;
    asked = (Knobs){0};
    if (knobs.image == kernel->image)
        return knobs;
    const int32_t *grid = launch->grid, *block = launch->block;
    int64_t blocks = least((int64_t)grid[0] * grid[1] * grid[2], INT64_MAX / MAX_BLOCK_THREADS);
    return (Knobs){kernel, kernel->image, .work = blocks * block[0] * block[1] * block[2]};
}
