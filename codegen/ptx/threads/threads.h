// Passes over an optimised entry that tune how one thread uses registers and waits for memory.
#pragma once

#include "codegen/target/target.h"

// ---- registers.c ----

// The most words of real data that are live at once. ptxas can compute most integers again.
int ptx_pressure_of(const Ir *ir, LLVMValueRef function);

enum { MOST_LIMITED_THREADS = 512 };

// The pass `registers`. `threads` is the most that a block can have. Returns the limit that it has
// set, or 0.
int ptx_limit_registers(const Ir *ir, LLVMValueRef entry, int threads);

// ---- pipelining.c ----

// The pass `pipeline`. Returns how many loops it has changed.
int ptx_pipeline_loops(const Ir *ir, LLVMValueRef entry);
