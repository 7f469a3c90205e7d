// The rows of cuda_intrinsics.def. Each specific is an interface whose Procedure points to its row.
#pragma once

#include "frontend/ast/symbol.h"

typedef enum CudaFamily {
    // These wait for other threads.
    CUDA_WAIT,
    CUDA_SHUFFLE,
    CUDA_VOTE,
    CUDA_ACTIVE_VOTE,
    CUDA_MATCH,
    // These may see other threads' writes.
    CUDA_ATOMIC,
    CUDA_FENCE,
    CUDA_CACHE,
    CUDA_PIPELINE,
    // These concern one thread.
    CUDA_ON_DEVICE,
    CUDA_CLOCK,
    CUDA_LLVM,
    CUDA_LEADING_ZEROS,
    CUDA_FIRST_SET,
    CUDA_PRODUCT_24,
    CUDA_HIGH_PRODUCT,
    CUDA_DISTANCE,
    CUDA_BITS,
    CUDA_JOIN,
    CUDA_SIGN_BIT,
    CUDA_CONVERSION,
    CUDA_FROM_HALF,
    CUDA_SATURATE,
    CUDA_RSQRT,
    CUDA_CIRCULAR,
    CUDA_HALF_TURNS,
    CUDA_FAST_CIRCULAR,
    CUDA_FAST_EXPONENTIAL,
    CUDA_FAST_LOGARITHM,
    CUDA_FAST_POWER,
    CUDA_FAST_QUOTIENT,
    CUDA_ROUNDED,
} CudaFamily;

struct CudaIntrinsic {
    const char *name;
    CudaFamily family;
    const char *detail, *types, *result, *dummies;
};

static inline bool cuda_intrinsic_waits(const CudaIntrinsic *intrinsic) {
    return intrinsic->family < CUDA_ATOMIC;
}

static inline bool cuda_intrinsic_communicates(const CudaIntrinsic *intrinsic) {
    return intrinsic->family < CUDA_ON_DEVICE;
}
