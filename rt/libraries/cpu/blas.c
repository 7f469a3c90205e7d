#include "rt/libraries/cpu/blas.h"

#include "rt/libraries/cublas_table.h"

#include <stdio.h>

Library cufrt_blas_library = {.title = "BLAS",
                              .files =
                                  (const char *[]){"libblas.so.3", "libopenblas.so.0",
                                                   "libflexiblas.so.3", "libmkl_rt.so.2", NULL},
                              .variable = "CUF_BLAS",
                              .advice = "install libblas3, or name the file in CUF_BLAS"};
static Library lapack = {.title = "LAPACK",
                         .files = (const char *[]){"liblapack.so.3", "libopenblas.so.0",
                                                   "libflexiblas.so.3", "libmkl_rt.so.2", NULL},
                         .variable = "CUF_LAPACK",
                         .advice = "install liblapack3, or name the file in CUF_LAPACK"};

static void *find(Library *library, const char *name) {
    char symbol[32], user[64];
    snprintf(symbol, sizeof symbol, "%s_", name);
    snprintf(user, sizeof user, "%s on the CPU target", name);
    // A few of cuBLAS's routines, such as crot and zsymv, are LAPACK's.
    void *routine = cufrt_find_symbol(library, symbol);
    return routine ?: cufrt_require_symbol(library->handle ? &lapack : library, symbol, user);
}

// A routine ignores the words after its own arguments, so one form of call serves all.
#define FOUR(a, i) (a)[i], (a)[(i) + 1], (a)[(i) + 2], (a)[(i) + 3]
#define WORDS(a) FOUR(a, 0), FOUR(a, 4), FOUR(a, 8), FOUR(a, 12), FOUR(a, 16), FOUR(a, 20)
#define FOUR_TYPES const void *, const void *, const void *, const void *
#define CALL(Type, routine, arguments)                                                             \
    ((Type (*)(FOUR_TYPES, FOUR_TYPES, FOUR_TYPES, FOUR_TYPES, FOUR_TYPES, FOUR_TYPES))(routine))( \
        WORDS((arguments).items))

static void add_lengths(BlasArguments *arguments) {
    for (int i = arguments->count; i < MOST_BLAS_ARGUMENTS; i++)
        arguments->items[i] = (const void *)1;
}

const char cufrt_no_letter = '?';

bool cufrt_has_its_letters(const BlasArguments *arguments) {
    for (int i = 0; i < arguments->count; i++)
        if (arguments->items[i] == &cufrt_no_letter)
            return false;
    return true;
}

const char *cufrt_typed_name(int32_t type, const char *real, const char *complex_name) {
    static _Thread_local char name[16];
    if (!cufrt_is_blas_type(type))
        cufrt_stop(NULL, "%s is not available on the CPU target for data type %d", real, type);
    snprintf(name, sizeof name, "%c%s", "sd..cz"[type], type >= CUDA_C_32F ? complex_name : real);
    return name;
}

static int32_t prepare(const void *handle, BlasArguments *arguments) {
    if (!handle)
        return CUBLAS_STATUS_NOT_INITIALIZED;
    if (!cufrt_has_its_letters(arguments))
        return CUBLAS_STATUS_INVALID_VALUE;
    add_lengths(arguments);
    return CUBLAS_STATUS_SUCCESS;
}

int32_t cufrt_blas(void *handle, const char *name, BlasArguments arguments) {
    int32_t status = prepare(handle, &arguments);
    if (!status)
        CALL(void, find(&cufrt_blas_library, name), arguments);
    return status;
}

#define DEFINE(suffix, Type)                                                                       \
    int32_t cufrt_blas_##suffix(Type *result, void *handle, const char *name,                      \
                                BlasArguments arguments) {                                         \
        int32_t status = prepare(handle, &arguments);                                              \
        if (!status)                                                                               \
            *result = CALL(Type, find(&cufrt_blas_library, name), arguments);                      \
        return status;                                                                             \
    }
BLAS_FUNCTIONS(DEFINE)

void cufrt_lapack(const char *name, BlasArguments arguments) {
    add_lengths(&arguments);
    CALL(void, find(&lapack, name), arguments);
}
