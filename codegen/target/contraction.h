// Chooses the products that are fused into sums, so that nothing later has a choice.
#pragma once

#include "codegen/target/ir.h"

// Leaves no sum or product that LLVM or ptxas may fuse, but those of a CPU's reductions, whose
// order is free anyway.
void contraction_fuse(const Ir *ir, bool is_gpu);

// For a processor with no such instruction: makes each a product and a sum again.
void contraction_undo(const Ir *ir);
