// Small pageable copies that the caller waits for.
#pragma once

#include "rt/cuda/driver.h"

// The backend's copy_small.
bool cufrt_copy_small(int device, void *target, const void *source, size_t size, bool is_upload,
                      Stream stream, Status *status);

void cufrt_forget_small_copies(int device); // after a reset
