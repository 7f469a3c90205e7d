// A kernel is one function for each variant. A setting goes to all of them.
#include "rt/cuda/kernels.h"

#include "rt/cuda/modules.h"

static Status find(int device, CufKernel *kernel, int variant, DriverFunction *function) {
    return cufrt_enter(device) ?: cufrt_find_function(device, kernel, variant, function);
}

static Status get_attribute(int device, CufKernel *kernel, KernelAttribute which, int *value) {
    DriverFunction function;
    TRY(find(device, kernel, CUF_VARIANT_USUAL, &function));
    return cufrt_driver.cuFuncGetAttribute(value, which, function);
}

static Status set_attribute(int device, CufKernel *kernel, KernelAttribute which, int value) {
    return cufrt_enter(device) ?: cufrt_change_setting(device, kernel, which, value);
}

static Status set_cache_preference(int device, CufKernel *kernel, unsigned preference) {
    TRY(cufrt_enter(device));
    return cufrt_change_setting(device, kernel, SETTING_CACHE_PREFERENCE, (int)preference);
}

// The least, so that a cooperative launch of that many fits whatever its strides.
static Status count_blocks(int device, CufKernel *kernel, int32_t threads, int32_t shared_bytes,
                           int32_t *blocks) {
    for (int variant = 0; variant < CUF_VARIANT_COUNT; variant++) {
        DriverFunction function;
        int count;
        TRY(find(device, kernel, variant, &function));
        TRY(cufrt_driver.cuOccupancyMaxActiveBlocksPerMultiprocessor(&count, function, threads,
                                                                     shared_bytes));
        if (variant == 0 || count < *blocks)
            *blocks = count;
    }
    return STATUS_OK;
}

const KernelOperations cufrt_cuda_kernels = {get_attribute, set_attribute, set_cache_preference,
                                             count_blocks};
