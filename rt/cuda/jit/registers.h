// Limits on a kernel's registers that are worth timing. With fewer, more blocks share a
// multiprocessor; with more, a thread spills less and has more loads under way.
#pragma once

#include "rt/cuda/driver.h"

enum { MOST_REGISTER_LIMITS = 3 };

// The most that each thread can have if that many blocks are to fit.
int cufrt_registers_for(int blocks, int threads);

// For a function as it is in that launch, of which only the shape is read. Returns how many.
int cufrt_choose_register_limits(int device, DriverFunction function, const Launch *launch,
                                 int limits[MOST_REGISTER_LIMITS]);

// The text of a module with one entry, with that limit in place of any that it has. The caller
// frees it. NULL if there is no memory or no entry.
char *cufrt_limit_registers(const char *ptx, int registers);
