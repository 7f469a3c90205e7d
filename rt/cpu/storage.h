// The CPU target's memory. With CUF_STRICT=1, device memory can be reached only while it is open.
#pragma once

#include "rt/core/backend.h"

void cufrt_start_storage(void);
bool cufrt_storage_is_strict(void);

// Operations of the backend.
Status cufrt_storage_allocate(int device, CufMemory memory, size_t size, void **address);
Status cufrt_storage_release(int device, CufMemory memory, void *address);
void cufrt_storage_retire(CufMemory memory, void *address);
Status cufrt_storage_measure(int device, size_t *free, size_t *total);

// Around each thread's work on device memory.
void cufrt_open_storage(void);
void cufrt_close_storage(void);

// Slower, for work that a library may share among threads of its own.
void cufrt_open_storage_to_all(void);
void cufrt_close_storage_to_all(void);

// For a signal handler: whether the address is in device memory that CUF_STRICT guards.
bool cufrt_storage_guards(const void *address);
bool cufrt_storage_holds(const void *address); // the same, for any other caller

size_t cufrt_page_size(void);

// Address space that costs memory only where it is touched, a small page at a time; or NULL.
char *cufrt_reserve(size_t size);
