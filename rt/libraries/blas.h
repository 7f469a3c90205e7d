// Calls of the system's BLAS and LAPACK, for the CPU versions of routines.
#pragma once

#include "rt/libraries/library.h"

// These take everything by address. The lengths of letters follow, and are all 1.
enum { MOST_BLAS_ARGUMENTS = 24 };
typedef struct BlasArguments {
    const void *items[MOST_BLAS_ARGUMENTS];
    int count;
} BlasArguments;

#define BLAS_ARGUMENTS(...)                                                                        \
    (BlasArguments) {                                                                              \
        {__VA_ARGS__}, sizeof((const void *[]){__VA_ARGS__}) / sizeof(void *)                      \
    }

// The letter for one of cuBLAS's constants, or NULL.
#define LETTER(letters, value) ((unsigned)(value) < sizeof(letters) - 1 ? &(letters)[value] : NULL)

// Each returns a status of cuBLAS's. A NULL argument is an invalid value.
int32_t cufrt_blas(void *handle, const char *name, BlasArguments arguments);
#define BLAS_FUNCTIONS(X)                                                                          \
    X(int, int32_t)                                                                                \
    X(float, float) X(double, double) X(complex, float _Complex) X(dcomplex, double _Complex)
#define DECLARE(suffix, Type)                                                                      \
    int32_t cufrt_blas_##suffix(Type *result, void *handle, const char *name,                      \
                                BlasArguments arguments);
BLAS_FUNCTIONS(DECLARE)
#undef DECLARE

void cufrt_lapack(const char *name, BlasArguments arguments);
