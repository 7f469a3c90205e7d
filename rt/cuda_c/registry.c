// Items are never freed, so the list is read without a lock.
#include "rt/cuda_c/registry.h"

#include <stdatomic.h>
#include <stdlib.h>

static _Atomic(const CudaCItem *) items;
static CufImage image = {.abi_version = CUF_ABI_VERSION, .source_path = "CUDA C"};

CufImage *const cuf_cuda_c_image = &image;

void cufrt_add_cuda_c(CudaCItem item) {
    CudaCItem *kept = malloc(sizeof *kept);
    if (!kept)
        cufrt_stop(NULL, "cannot register the device code of CUDA C: out of memory");
    *kept = item;
    while (!atomic_compare_exchange_weak(&items, &kept->next, kept))
        continue;
}

const CudaCItem *cufrt_next_cuda_c(const CudaCItem *item) {
    item = item ? item->next : items;
    while (item && item->is_gone)
        item = item->next;
    return item;
}

void cufrt_remove_cuda_c(const void *owner) {
    for (const CudaCItem *item = NULL; (item = cufrt_next_cuda_c(item));)
        if (item->owner == owner)
            ((CudaCItem *)item)->is_gone = true;
}

bool cufrt_is_relocatable(const void *owner) {
    for (const CudaCItem *item = NULL; (item = cufrt_next_cuda_c(item));)
        if (item->owner == owner)
            return true;
    return false;
}
