// Specialises and tunes the kernels that take the GPU's time, while the program runs. See
// docs/specialization.md.
#pragma once

#include "rt/cuda/driver.h"

typedef struct Probe Probe;

// Before each launch, with the device's context current. It may replace the ordinary `function`.
// If it returns a probe, the launch is to be made between the next two. The first gives the launch
// a `start`, for the caller to record.
Probe *cufrt_tune(int device, const Launch *launch, DriverFunction *function);
void cufrt_begin_timing(int device, const Probe *probe, Launch *launch);
void cufrt_end_timing(int device, Probe *probe, const Launch *launch, Status status);

// Operations of the backend.
uint64_t cufrt_get_knobs(int device, CufKernel *kernel, int64_t work);
void cufrt_note_idle(int device);

// The modules of copies go with the ordinary ones.
void cufrt_forget_tuning_on(int device);
void cufrt_forget_tuning_of(const CufImage *image);
