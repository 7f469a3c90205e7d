// The machine code that an object holds beside its PTX.
#pragma once

#include "rt/cuda/driver.h"

// NULL if the image has none with that variant for the device. The driver may yet refuse it, as one
// that is older than the ptxas does.
const CufMachineCode *cufrt_machine_code_of(const CufKernel *kernel, int variant, int device);
