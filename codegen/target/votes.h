// The masks of the votes that have none in the source: ballot, allthreads and anythread.
#pragma once

#include "codegen/target/target.h"

#define VOTERS "cuf_device_warp_voters"     // stands for one until then
#define STARTS_THREADS "cuf.starts_threads" // the attribute of a function that all lanes enter

// It follows target_inline, and comes before optimisation.
bool votes_give_masks(const Ir *ir, LLVMTargetMachineRef machine, bool is_gpu);
