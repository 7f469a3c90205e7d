#include "rt/libraries/cublas_legacy.h"

#include "rt/libraries/cublas_table.h"

#include <ctype.h>
#include <string.h>

typedef struct Legacy {
    void *handle;
    Stream followed; // the default stream at the last call
} Legacy;

static _Thread_local Legacy legacies[CUF_MAX_DEVICES];

int32_t cufrt_start_legacy(void) {
    Legacy *legacy = &legacies[cufrt_device()];
    if (cufrt_check_handle(LIBRARY_HANDLE(legacy->handle)))
        *legacy = (Legacy){0};
    return legacy->handle ? CUBLAS_STATUS_SUCCESS : cuf_cublasCreate_v2(&legacy->handle);
}

int32_t cufrt_end_legacy(void) {
    Legacy *legacy = &legacies[cufrt_device()];
    int32_t status = legacy->handle ? cuf_cublasDestroy_v2(legacy->handle) : CUBLAS_STATUS_SUCCESS;
    *legacy = (Legacy){0};
    return status;
}

// It follows the thread's default stream, as kernels and copies do, until it is given another.
void *cufrt_legacy_handle(void) {
    cufrt_require_blas("cublasInit", cufrt_start_legacy());
    Legacy *legacy = &legacies[cufrt_device()];
    Stream wanted = cufrt_default_stream(), present;
    if (wanted != legacy->followed && !cuf_cublasGetStream_v2(legacy->handle, &present) &&
        present == legacy->followed)
        cuf_cublasSetStream_v2(legacy->handle, wanted);
    legacy->followed = wanted;
    return legacy->handle;
}

int32_t cufrt_letter_value(const char *letters, char letter) {
    const char *found = letter ? strchr(letters, toupper((unsigned char)letter)) : NULL;
    return found ? (int32_t)(found - letters) : -1;
}

void cufrt_require_blas(const char *name, int32_t status) {
    if (status)
        cufrt_stop(NULL, "%s failed with cuBLAS status %d%s", name, status,
                   status == CUBLAS_STATUS_INVALID_VALUE ? ": an argument is not valid" : "");
}
