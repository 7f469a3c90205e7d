// Small copies between pageable and device memory.
#pragma once

#include "rt/cuda/driver.h"

// The backend's copies_at_once and copy_small.
bool cufrt_copies_at_once(int device, const void *source, size_t size);
bool cufrt_copy_small(int device, void *target, const void *source, size_t size, bool is_upload,
                      Stream stream, Status *status);

void cufrt_forget_small_copies(int device); // after a reset
