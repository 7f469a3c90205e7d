// The relocatable device code of the program's nvcc objects, which Fortran device code can call.
#pragma once

#include "rt/core/backend.h"

// One piece of code, or one of its variables.
typedef struct CudaCItem {
    const struct CudaCItem *next;
    void *owner; // cudart's handle
    _Atomic bool is_gone;
    const void *fatbin; // NULL for a variable

    const char *name;
    const void *shadow; // the host's name for it
    size_t size;
    CufMemory memory;
    Status (*locate)(void **address, const void *shadow); // cudart's copy, on the current device
} CudaCItem;

void cufrt_add_cuda_c(CudaCItem item);
void cufrt_remove_cuda_c(const void *owner);
bool cufrt_is_relocatable(const void *owner);

// The first item after `item`, or with NULL the first of all.
const CudaCItem *cufrt_next_cuda_c(const CudaCItem *item);
