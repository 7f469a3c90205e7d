#include "rt/cuda/tuning/idleness.h"

#include "rt/core/capture.h"
#include "rt/cuda/recycling.h"
#include "rt/cuda/tuning/budget.h"

#include <dlfcn.h>

enum { LEAST_PATIENCE = 20 * 1000 * 1000 };

static bool has_poller;

void cufrt_note_poller(void) {
    has_poller = true;
}

bool cufrt_has_poller(void) {
    return has_poller;
}

// A kernel that polls may be waiting for this thread, and so may one of NCCL's or of CUDA C.
bool cufrt_can_await_device(void) {
    static bool has_nccl;
    return !has_poller && !cufrt_has_foreign_user() && !has_nccl &&
           !(has_nccl = dlopen("libnccl.so.2", RTLD_LAZY | RTLD_NOLOAD));
}

// To wait ends any overlap of the host's work with the device's. So it is put off for a while, in
// the hope of an idle stream, and for longer as the run goes on.
bool cufrt_await_device(int device, const Launch *launch, int64_t waited) {
    if (cufrt_is_capturing(device) || cufrt_is_captured(launch->stream))
        return false;
    bool is_overdue = waited > LEAST_PATIENCE && waited > cufrt_tuning_age() / 4;
    return (is_overdue || !cufrt_driver.cuStreamQuery(launch->stream)) &&
           cufrt_can_await_device() && !IN_CONTEXT(device, cuStreamSynchronize(launch->stream));
}
