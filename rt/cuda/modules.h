// Kernels as the driver's functions. A variant is loaded on a device when it is first needed there.
#pragma once

#include "rt/cuda/code/constants.h"
#include "rt/cuda/driver.h"

// The device's context is current, here and in the next five.
Status cufrt_find_function(int device, CufKernel *kernel, int variant, DriverFunction *function);

// The same; but if the launch's block is too large for that one's registers, a copy with fewer.
Status cufrt_find_function_for(int device, const Launch *launch, DriverFunction *function);

// A function from specialised PTX, once the ordinary one is found. It goes with the kernel's own.
Status cufrt_load_copy(int device, CufKernel *kernel, int variant, const char *ptx,
                       DriverFunction *function);

// For each of the kernel's functions, whether it is loaded now or later.
enum { SETTING_CACHE_PREFERENCE = KERNEL_ALLOWS_LARGE_CLUSTERS + 1 }; // or a KernelAttribute
Status cufrt_change_setting(int device, CufKernel *kernel, int setting, int value);

// These two are for a launch whose function has been found.
bool cufrt_find_global(int device, const Launch *launch, const char *name, DriverAddress *address,
                       size_t *size);
Status cufrt_renew_exposed_constants(int device, const Launch *launch, DriverFunction function);

// Operations of the backend.
Status cufrt_load_image(int device, CufImage *image, const CufVariable *constant);
void cufrt_unload_image(CufImage *image);

// For a device whose context is about to be destroyed.
void cufrt_forget_modules(int device);
