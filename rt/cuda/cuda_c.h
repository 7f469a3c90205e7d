// Kernels that call device functions of CUDA C. The driver links a second copy of that code into
// the kernel's module, so its variables are copied from libcudart's module and back.
#pragma once

#include "rt/cuda/driver.h"

bool cufrt_calls_cuda_c(CufImage *image);
Status cufrt_link_cuda_c(DriverLink link);

// Before and after a launch.
Status cufrt_borrow_cuda_c_variables(int device, const Launch *launch);
Status cufrt_return_cuda_c_variables(int device, const Launch *launch);
