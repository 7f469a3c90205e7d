#include "rt/launch/batches.h"

#include "rt/core/errors.h"
#include "rt/launch/images.h"

_Thread_local Batching cufrt_batching;

Status cufrt_flush_launches(void) {
    return cufrt_backend && cufrt_backend->flush ? cufrt_backend->flush() : STATUS_OK;
}

void cuf_begin_batch_(void) {
    cufrt_batching.depth++;
}

// A launch is held only if the same has succeeded before, so a failure is an earlier kernel's
// fault.
void cuf_end_batch_(const char *site) {
    cufrt_batching.depth -= cufrt_batching.depth > 0;
    Status status = cufrt_batching.depth ? STATUS_OK : cufrt_flush_launches();
    if (status && cufrt_program_reads_last_error())
        cufrt_answer(status);
    else if (status)
        cufrt_require(status, site, "launch a batch of kernels");
}
