#include "rt/libraries/handles.h"

#include <stdlib.h>

int32_t cufrt_create_handle(void **handle) {
    *handle = calloc(1, sizeof(CpuHandle));
    return *handle ? HANDLE_SUCCESS : HANDLE_NOT_INITIALIZED;
}

int32_t cufrt_destroy_handle(void *handle) {
    int32_t status = handle ? HANDLE_SUCCESS : HANDLE_NOT_INITIALIZED;
    free(handle);
    return status;
}
