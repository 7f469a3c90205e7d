// -gpu=specialize: copies of a kernel that are compiled for the values it is launched with.
#pragma once

#include "rt/cuda/driver.h"

// Replaces the ordinary `function` if there is a copy for this launch, or if it is time to make
// one. A launch that has one takes no lock. The device's context is current.
void cufrt_specialize(int device, const Launch *launch, DriverFunction *function);

// Their modules go with the ordinary ones.
void cufrt_forget_copies_on(int device);
void cufrt_forget_copies_of(const CufImage *image);
