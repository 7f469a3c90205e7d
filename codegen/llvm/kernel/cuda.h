// What the files that emit CUDA's intrinsics share.
#pragma once

#include "codegen/llvm/emitter.h"
#include "codegen/llvm/scalar/scalar.h"
#include "frontend/ast/intrinsics/cuda_intrinsics.h"

#include <string.h>

enum { MOST_CUDA_ARGUMENTS = 4, WARP_LANES = 32 };

static inline bool detail_is(const CudaIntrinsic *intrinsic, const char *text) {
    return strcmp(intrinsic->detail, text) == 0;
}

// Gives the instruction its `cuf.ptx`, or with effects its `cuf.ptx.effects`; see device_module.h.
LLVMValueRef cuda_on_gpu(const Ir *ir, LLVMValueRef instruction, const char *ptx, bool has_effects);

// `mode` is PTX's, and the other arguments are those of its instruction.
Value cuda_shuffle(Emitter *e, const char *mode, LLVMValueRef mask, Value value, LLVMValueRef lane,
                   LLVMValueRef width);

// cuda_arithmetic.c: the intrinsics that concern one thread. `type` is the result's. SINCOS and its
// like have none, and put their results in the place of their last arguments.
LLVMValueRef cuda_arithmetic(const Ir *ir, const CudaIntrinsic *intrinsic, LLVMTypeRef type,
                             LLVMValueRef *arguments, int count);
