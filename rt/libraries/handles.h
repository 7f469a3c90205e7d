// A library's handle on the CPU target. It only remembers its settings, since work is done at once.
#pragma once

#include "rt/libraries/library.h"

// cuBLAS, cuSOLVER and cuSPARSE give these numbers to their statuses.
enum { HANDLE_SUCCESS, HANDLE_NOT_INITIALIZED };

typedef struct CpuHandle {
    Stream stream;
    int32_t pointer_mode, math_mode, atomics_mode;
} CpuHandle;

int32_t cufrt_create_handle(void **handle);
int32_t cufrt_destroy_handle(void *handle);

#define SET_IN_HANDLE(handle, member, value)                                                       \
    ((handle) ? (((CpuHandle *)(handle))->member = (value), HANDLE_SUCCESS)                        \
              : HANDLE_NOT_INITIALIZED)
#define GET_FROM_HANDLE(handle, member, result)                                                    \
    ((handle) ? (*(result) = ((CpuHandle *)(handle))->member, HANDLE_SUCCESS)                      \
              : HANDLE_NOT_INITIALIZED)
