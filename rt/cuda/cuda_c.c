#include "rt/cuda/cuda_c.h"

#include "rt/core/capture.h"
#include "rt/cuda/modules.h"
#include "rt/cuda_c/registry.h"
#include "rt/launch/linking.h"

typedef struct FatbinHeader {
    uint32_t magic;
    uint16_t version, header_size;
    uint64_t size;
} FatbinHeader;

bool cufrt_calls_cuda_c(CufImage *image) {
    const Linked *linked;
    if (!cufrt_next_cuda_c(NULL) || cufrt_linked_images(image, &linked))
        return false;
    for (int i = 0; i < linked->count; i++)
        if (linked->images[i] == cuf_cuda_c_image)
            return true;
    return false;
}

Status cufrt_link_cuda_c(DriverLink link) {
    for (const CudaCItem *item = NULL; (item = cufrt_next_cuda_c(item));) {
        const FatbinHeader *header = item->fatbin;
        if (header)
            TRY(cufrt_driver.cuLinkAddData(link, DRIVER_JIT_INPUT_FATBINARY, (void *)header,
                                           header->header_size + header->size, "CUDA C", 0, NULL,
                                           NULL));
    }
    return STATUS_OK;
}

// Another stream's kernel may be changing the variable, so all of them are waited for.
static Status wait_to_copy(const CudaCItem *variable, Stream stream) {
    if (variable->memory == CUF_MEMORY_MANAGED || cufrt_is_captured(stream))
        return cufrt_explain(
            STATUS_NOT_SUPPORTED, "it calls CUDA C, whose variable '%s' cannot be shared %s",
            variable->name,
            variable->memory == CUF_MEMORY_MANAGED ? "since it is __managed__" : "in a capture");
    return cufrt_driver.cuCtxSynchronize();
}

static Status copy_variables(int device, const Launch *launch, bool back) {
    bool has_waited = false;
    for (const CudaCItem *item = NULL; (item = cufrt_next_cuda_c(item));) {
        DriverAddress ours;
        void *theirs;
        size_t size;
        bool can_change = item->memory != CUF_MEMORY_CONSTANT;
        if (item->fatbin || (back && !can_change) ||
            !cufrt_find_global(device, launch, item->name, &ours, &size))
            continue;
        if (can_change && (!has_waited || item->memory == CUF_MEMORY_MANAGED))
            TRY(wait_to_copy(item, launch->stream));
        has_waited |= can_change;
        TRY(item->locate(&theirs, item->shadow));
        TRY(cufrt_driver.cuMemcpyAsync(back ? (DriverAddress)theirs : ours,
                                       back ? ours : (DriverAddress)theirs, size, launch->stream));
    }
    return has_waited && back ? cufrt_driver.cuCtxSynchronize() : STATUS_OK;
}

Status cufrt_borrow_cuda_c_variables(int device, const Launch *launch) {
    return copy_variables(device, launch, false);
}

Status cufrt_return_cuda_c_variables(int device, const Launch *launch) {
    return copy_variables(device, launch, true);
}
