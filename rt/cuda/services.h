// What loaded code needs beyond its parameters: a mailbox, and room on each thread's stack.
#pragma once

#include "rt/cuda/driver.h"
#include "rt/launch/linking.h"

// The device's context is current in these three.
Status cufrt_set_services(int device, DriverModule module, const Linked *linked);
Status cufrt_reserve_stack(int device, const CufKernel *kernel, DriverFunction function);

// Fails if a specialised copy's fixed frames would take memory that the program may well need.
Status cufrt_check_copys_stack(int device, DriverFunction ordinary, DriverFunction copy);

// For cudaLimitStackSize, which cannot go below what loaded kernels need.
Status cufrt_set_stack_limit(int device, size_t bytes);

void cufrt_forget_services(int device); // before a reset
