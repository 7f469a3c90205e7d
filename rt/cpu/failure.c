// What device code needs in order to check itself, and to tell the host.
#include "rt/core/mailbox.h"
#include "rt/cpu/faults.h"

#include <stdatomic.h>

int64_t cuf_device_stack_size(void) {
    static atomic_int size;
    if (!atomic_load_explicit(&size, memory_order_relaxed))
        size = cufrt_stack_setting(MAX_STACK_BUDGET);
    return size;
}

CufMailbox *cuf_device_mailbox(const CufThread *thread) {
    CufMailbox *mailbox;
    Status status = cufrt_open_mailbox(thread->device, &mailbox);
    if (status)
        cufrt_raise_fault(STATUS_LAUNCH_FAILURE, "there is no memory for device code's output");
    return mailbox;
}

void cuf_device_fail(const char *cause) {
    cufrt_raise_fault(STATUS_LAUNCH_FAILURE, cause);
}

void cuf_device_call_cuda_c(void) {
    cuf_device_fail("a device function of CUDA C cannot run on the CPU target");
}
