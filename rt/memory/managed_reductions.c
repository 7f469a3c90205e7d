// The wait before the host reduces an array that may be managed.
#include "rt/core/capture.h"
#include "rt/core/errors.h"
#include "rt/include/cufrt_copies.h"
#include "rt/memory/transfer.h"

// A wait would spoil a capture. The query fails for the legacy stream if a wait for it would.
static Status await_unless_captured(Stream stream) {
    unsigned state;
    if (cufrt_backend->graphs->get_capture_state(cufrt_device(), stream, &state) ||
        state != CAPTURE_NONE)
        return STATUS_OK;
    unsigned mode = cufrt_relax_capture();
    Status status = cufrt_await(stream);
    cufrt_restore_capture(mode);
    return status;
}

void cuf_await_managed_(const CufDescriptor *array, const char *site) {
    Allocation allocation;
    if (array && cufrt_find_allocation(array->base, &allocation) &&
        allocation.memory == CUF_MEMORY_MANAGED)
        cufrt_require(
            WHEN_READY(await_unless_captured(allocation.stream ?: cufrt_default_stream())), site,
            "reduce a managed array");
}
