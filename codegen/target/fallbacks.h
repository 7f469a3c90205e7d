// A fallback is code that seldom runs: a kernel's general variant, or the CPU's code for old
// processors. It would take half of a compile's time or more, so it gets only the passes that
// matter most. Its results are those of the other copies, since products are fused before any is
// made.
#pragma once

#include "codegen/target/target.h"

void fallback_mark(const Ir *ir, LLVMValueRef function);
void fallback_unmark(LLVMValueRef function);
bool fallback_is_marked(LLVMValueRef function);

// Whether a kernel's general variant is one. Threads that work together need the full pipeline: on
// the CPU to be vectorised, and on a GPU to keep their tiles and fragments in registers.
bool fallback_suits(const Ir *ir, const DeviceKernel *kernel);

// Runs the standard pipeline on the module but for its fallbacks, and a short one on those.
bool fallbacks_optimize(const Ir *ir, LLVMTargetMachineRef machine, bool is_gpu);

// Makes every function that the module needs a fallback, and optimises them.
bool fallbacks_optimize_all(const Ir *ir, LLVMTargetMachineRef machine);
