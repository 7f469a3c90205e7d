// Specialises and tunes the kernels that take the GPU's time, while the program runs. See
// docs/specialization.md.
#pragma once

#include "rt/cuda/driver.h"

typedef struct Probe Probe;

// It is all zeros for a launch that is to be made as it stands.
typedef struct Choice {
    DriverFunction function; // in place of the ordinary one
    int factor;              // in place of that of a coarse copy
    Probe *probe;
} Choice;

// Before each launch, with the device's context current. If there is a probe, the launch is to be
// made between the next two. The first gives the launch a `start`, for the caller to record.
Choice cufrt_tune(int device, const Launch *launch);
void cufrt_begin_timing(int device, const Probe *probe, Launch *launch);
void cufrt_end_timing(int device, Probe *probe, const Launch *launch, Status status);

// Operations of the backend.
uint64_t cufrt_get_knobs(int device, CufKernel *kernel, int64_t work);
void cufrt_note_idle(int device);

// The modules of copies go with the ordinary ones.
void cufrt_forget_tuning_on(int device);
void cufrt_forget_tuning_of(const CufImage *image);
