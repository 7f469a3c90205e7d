// PTX modules. Each is loaded on a device when one of its kernels is first launched there.
#pragma once

#include "rt/cuda/driver.h"

// The device's context is current.
Status cufrt_find_function(int device, CufKernel *kernel, int variant, DriverFunction *function);

bool cufrt_find_global(int device, const CufImage *image, const char *name, DriverAddress *address,
                       size_t *size); // after that

// A function from specialised PTX, once the ordinary kernel is loaded. Its module is kept like the
// image's own, and goes with it.
Status cufrt_load_copy(int device, CufKernel *kernel, int variant, const char *ptx,
                       DriverFunction *function);

// Before a launch of one of the image's kernels, once that is loaded.
Status cufrt_renew_exposed_constants(int device, const CufImage *image, Stream stream);

// Operations of the backend.
Status cufrt_publish_constant(int device, const CufVariable *variable, int owner, Stream stream);
void cufrt_unload_image(CufImage *image);

// For a device whose context is about to be destroyed.
void cufrt_forget_modules(int device);
