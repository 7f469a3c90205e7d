// Knows the streams, events, graphs and library handles that cudaDeviceReset has destroyed. The
// driver and the libraries would follow such a handle into freed memory.
#pragma once

#include "rt/core/backend.h"

void cufrt_keep_handle(const void *handle); // a new one, of the current device
#define CREATE_HANDLE(place, call) ((call) ?: (cufrt_keep_handle(*(place)), STATUS_OK))

Status cufrt_check_handle(const void *handle);
// Before it is destroyed, since the next one can have its value. It fails for one that is lost.
Status cufrt_drop_handle(const void *handle);

// What stands for a library's handle, which may be a small integer.
#define LIBRARY_HANDLE(handle) ((const void *)~(uintptr_t)(handle))

void cufrt_lose_handles(int device);
