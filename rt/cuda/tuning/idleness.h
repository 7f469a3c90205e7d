// When tuning may wait for the device's work, as it must to load a module or to read memory.
// Callers hold one lock between them.
#pragma once

#include "rt/cuda/driver.h"

void cufrt_note_poller(void); // a kernel that may wait for the host is about to run
bool cufrt_has_poller(void);

// Whether a wait is sure to end.
bool cufrt_can_await_device(void);

// Waits for the stream of a launch that is about to be made, and returns true, if this is a time
// for it. `waited` is the nanoseconds for which the caller has been asking.
bool cufrt_await_device(int device, const Launch *launch, int64_t waited);
