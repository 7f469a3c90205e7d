#include "rt/cudafor/reset.h"

#include "rt/core/capture.h"
#include "rt/core/errors.h"
#include "rt/core/lost_handles.h"
#include "rt/core/ordering.h"
#include "rt/core/trace.h"
#include "rt/launch/images.h"
#include "rt/launch/loops/scratch.h"
#include "rt/memory/lost_memory.h"
#include "rt/memory/memory.h"
#include "rt/memory/variables.h"
#include "rt/output/mailbox.h"

static bool is_on_device(const Allocation *allocation, const void *device) {
    return allocation->device == *(const int *)device;
}

Status cufrt_reset_device(void) {
    TRY(cufrt_start());
    int device = cufrt_device();
    cufrt_forget_ordering(device);
    cufrt_close_mailbox(device);
    cufrt_settle_trace(device);
    cufrt_release_loop_scratch(device, NULL);
    cufrt_forget_graph_memory(device);
    unsigned mode = cufrt_relax_capture();
    cufrt_confiscate(is_on_device, &device);
    cufrt_restore_capture(mode);
    cufrt_reset_images(device);
    cufrt_forget_default_streams(device);
    cufrt_lose_handles(device);
    TRY(cufrt_backend->reset(device));
    cufrt_fence_lost_memory();
    cufrt_clear_fault(device);
    return cufrt_renew_managed_views();
}

static bool is_runtimes(const Allocation *allocation, const void *unused) {
    (void)unused;
    return allocation->owner == OWNER_VARIABLE || allocation->owner == OWNER_LOST;
}

void cufrt_release_runtimes_memory(void) {
    for (int device = 0; device < cufrt_facts.device_count; device++) {
        cufrt_close_mailbox(device);
        cufrt_release_loop_scratch(device, NULL);
    }
    cufrt_confiscate(is_runtimes, NULL);
}
