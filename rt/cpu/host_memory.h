// Under CUF_STRICT=1, keeps kernels from host memory that is not pinned, registered or managed.
#pragma once

#include "rt/core/backend.h"

// Changes a copy of a launch's parameters, so that a kernel faults where it uses host memory.
void cufrt_bar_host_parameters(const CufKernel *kernel, char *parameters);

// For the address of a fault in the latest launch: the name of the host data, or NULL.
const char *cufrt_barred_name(const void *address);
