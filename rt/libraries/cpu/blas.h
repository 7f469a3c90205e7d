// Calls of the system's BLAS and LAPACK, for the CPU versions of routines.
#pragma once

#include "rt/libraries/cpu/elements.h"

extern Library cufrt_blas_library;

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

// The letter for one of cuBLAS's constants.
extern const char cufrt_no_letter;
#define LETTER(letters, value)                                                                     \
    ((unsigned)(value) < sizeof(letters) - 1 ? &(letters)[value] : &cufrt_no_letter)
bool cufrt_has_its_letters(const BlasArguments *arguments);

// Whether a matrix may have this leading dimension. BLAS would stop the program.
static inline bool cufrt_fits(int64_t leading, int64_t rows, int64_t columns) {
    return rows >= 0 && columns >= 0 && leading >= rows && leading >= 1 && leading <= INT32_MAX &&
           columns <= INT32_MAX;
}
#define FITS cufrt_fits
#define FITS_AS(op, leading, rows, columns)                                                        \
    ((op) ? cufrt_fits(leading, columns, rows) : cufrt_fits(leading, rows, columns))
#define FITS_SIDE(side, leading, m, n) cufrt_fits(leading, (side) ? (n) : (m), 0)
#define FITS_GEMM FITS_AS(transa, lda, m, k) && FITS_AS(transb, ldb, k, n) && FITS(ldc, m, n)

// Each returns a status of cuBLAS's.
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

// The routine's name for a cudaDataType. `real` is without its first letter. It lasts until the
// next call.
const char *cufrt_typed_name(int32_t type, const char *real, const char *complex_name);

#define IS_OP(op) ((unsigned)(op) <= 2)

// Makes the call for each `i` below `batchCount`, until one fails.
#define FOR_BATCH(call)                                                                            \
    __extension__({                                                                                \
        int32_t status_ = 0;                                                                       \
        for (int64_t i = 0; i < batchCount && !status_; i++)                                       \
            status_ = (call);                                                                      \
        status_;                                                                                   \
    })
