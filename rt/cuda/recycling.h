// Device memory that the program has freed, kept for its next allocation of that size.
#pragma once

#include "rt/cuda/driver.h"

// The device's context is current in both. Recycling can wait for the device, as cuMemFree does.
Status cufrt_allocate_device_memory(int device, size_t size, DriverAddress *address);
Status cufrt_recycle(int device, DriverAddress address, size_t size, bool waits);

bool cufrt_is_recycled(DriverAddress address);

// Gives the driver all that is kept. Returns whether there was any.
bool cufrt_drop_recycled(void);

// Makes the call again if it ran out of memory and some could be given back.
#define WITH_ROOM(call)                                                                            \
    __extension__({                                                                                \
        Status first_ = (call);                                                                    \
        first_ == STATUS_MEMORY_ALLOCATION &&cufrt_drop_recycled() ? (call) : first_;              \
    })

// A wait for the device would spoil a capture, so nothing is recycled while there is one. The first
// comes before the capture begins.
void cufrt_count_capture(int device);
void cufrt_discount_capture(int device);
bool cufrt_is_capturing(int device);

void cufrt_reset_recycling(int device); // before a reset
