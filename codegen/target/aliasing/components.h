// What a kernel's usual variant knows of the allocatable components that it reaches.
#pragma once

#include "codegen/target/target.h"

// After target_inline. `slots` has the slot of each of the function's parameters, or NULL.
void components_describe(const Ir *ir, const DeviceKernel *kernel, LLVMValueRef usual,
                         const Slot *const *slots);

// Then once for the module: all its other code knows nothing.
void components_finish(const Ir *ir);
