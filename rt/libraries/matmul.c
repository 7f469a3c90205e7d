// MATMUL of device arrays as GEMM: cuBLAS's on a GPU, and the system's on the CPU target. It does
// not go through the routines of cublas.table, which would make the host wait.
#include "rt/core/capture.h"
#include "rt/core/ordering.h"
#include "rt/core/trace.h"
#include "rt/include/cufrt_copies.h"
#include "rt/launch/flights.h"
#include "rt/libraries/cpu/blas.h"
#include "rt/memory/transfer.h"

#include <stdio.h>

// Up to these, the caller's kernel is done before a library has chosen one of its own.
enum { MOST_SMALL_DEPTH = 64, MOST_SMALL_PRODUCTS = 1 << 18 };

enum { GFORTRAN_COMPLEX = 4, TYPES = 4 };

typedef struct Matrix {
    char *address;
    int64_t extents[2], strides[2]; // in bytes
    Stream stream;                  // that its memory is tied to
    // As GEMM takes it.
    int32_t is_transposed, leading;
} Matrix;

typedef struct Gemm {
    int type; // S, D, C or Z
    int32_t m, n, k;
    Matrix a, b, c;
} Gemm;

static const _Alignas(16) union {
    float narrow[2];
    double wide[2];
} ones[] = {{.narrow = {1}}, {.wide = {1}}}, zero = {.wide = {0}};

// ---- The arguments ----

// A vector's one dimension becomes the matrix's `first`. Returns false unless GEMM can take it.
static bool read_matrix(Matrix *matrix, const CufDescriptor *array, int first) {
    Section section;
    Allocation allocation;
    cufrt_read_section(&section, array, CUF_MEMORY_DEVICE);
    if (!section.address || !cufrt_element_count(&section) ||
        cufrt_place_section(&section, &allocation))
        return false;
    int64_t size = section.element_size, *extents = matrix->extents, *strides = matrix->strides;
    *matrix = (Matrix){section.address, {1, 1}, .stream = allocation.stream};
    for (int d = 0; d < section.rank; d++) {
        extents[d ^ first] = section.extents[d];
        strides[d ^ first] = section.strides[d];
    }
    int along = matrix->is_transposed = extents[0] > 1 && strides[0] != size;
    int64_t leading = extents[!along] > 1 ? strides[!along] : extents[along] * size;
    matrix->leading = (int32_t)(leading / size);
    return (extents[along] == 1 || strides[along] == size) && leading % size == 0 &&
           (uintptr_t)section.address % size == 0 &&
           cufrt_fits(leading / size, extents[along], extents[!along]);
}

// ---- The CPU target ----

static bool multiply_on_cpu(const Gemm *gemm) {
    static LibraryRoutine routine = {&cufrt_blas_library, "matmul", .has_cpu_version = true};
    const char *name = (const char *[]){"sgemm", "dgemm", "cgemm", "zgemm"}[gemm->type];
    if (!cufrt_find_symbol(&cufrt_blas_library, "dgemm_"))
        return false;
    cufrt_enter_library(&routine);
    cufrt_blas(&routine, name,
               BLAS_ARGUMENTS(&"NT"[gemm->a.is_transposed], &"NT"[gemm->b.is_transposed], &gemm->m,
                              &gemm->n, &gemm->k, &ones[gemm->type % 2], gemm->a.address,
                              &gemm->a.leading, gemm->b.address, &gemm->b.leading, &zero,
                              gemm->c.address, &gemm->c.leading));
    cufrt_leave_cpu_version(&routine);
    return true;
}

// ---- A GPU ----

typedef struct Cublas {
    void *handle;
    Stream stream;
    int32_t (*set_stream)(void *handle, Stream stream);
    int32_t (*gemms[TYPES])(void *handle, int32_t transa, int32_t transb, int32_t m, int32_t n,
                            int32_t k, const void *alpha, const void *a, int32_t lda, const void *b,
                            int32_t ldb, const void *beta, void *c, int32_t ldc);
} Cublas;

// NULL if there is no library, or no room for a handle.
static Cublas *open_cublas(void) {
    static const char *const files[] = {"libcublas.so", NULL};
    static Library library = {.title = "cuBLAS", .files = files};
    static _Thread_local Cublas all[CUF_MAX_DEVICES];
    Cublas *cublas = &all[cufrt_device()];
    if (cublas->handle && !cufrt_check_handle(LIBRARY_HANDLE(cublas->handle)))
        return cublas;
    *cublas = (Cublas){0};
    int32_t (*create)(void **handle) = cufrt_find_symbol(&library, "cublasCreate_v2");
    if (!create || create(&cublas->handle))
        return cublas->handle = NULL;
    cufrt_keep_handle(LIBRARY_HANDLE(cublas->handle));
    cublas->set_stream = cufrt_require_symbol(&library, "cublasSetStream_v2", "matmul");
    for (int type = 0; type < TYPES; type++) {
        char name[sizeof "cublasSgemm_v2"];
        snprintf(name, sizeof name, "cublas%cgemm_v2", "SDCZ"[type]);
        cublas->gemms[type] = cufrt_require_symbol(&library, name, "matmul");
    }
    return cublas;
}

static bool multiply_on_gpu(const Gemm *gemm, Stream stream, const char *site) {
    Cublas *cublas = cufrt_backend->select(cufrt_device()) ? NULL : open_cublas();
    if (!cublas || (stream != cublas->stream && cublas->set_stream(cublas->handle, stream)))
        return false;
    cublas->stream = stream;
    const Matrix *a = &gemm->a, *b = &gemm->b, *c = &gemm->c;
    cufrt_begin_assignment(stream);
    cufrt_note_operand(a->address);
    cufrt_note_operand(b->address);
    cufrt_note_operand(c->address);
    TraceSpan span = cufrt_begin_span(stream);
    int32_t failure =
        cublas->gemms[gemm->type](cublas->handle, a->is_transposed, b->is_transposed, gemm->m,
                                  gemm->n, gemm->k, &ones[gemm->type % 2], a->address, a->leading,
                                  b->address, b->leading, &zero, c->address, c->leading);
    cufrt_end_span(span, STATUS_OK, site, 0, "matmul");
    cufrt_note_flight("matmul", site, stream);
    cufrt_require(cufrt_end_assignment(STATUS_OK, false), site, "finish an assignment");
    return !failure;
}

// A graph would not own the library's work space.
void cuf_multiply_(const CufDescriptor *target, const CufDescriptor *a, int32_t transposes_a,
                   const CufDescriptor *b, int32_t transposes_b, const char *site,
                   int32_t *is_done) {
    *is_done = false;
    cufrt_require(cufrt_ready(), site, "multiply device arrays");
    bool is_complex = target->type == GFORTRAN_COMPLEX, is_row = a->rank == 1;
    Gemm gemm = {.type = (2 * is_complex) + (target->element_size >> is_complex == sizeof(double))};
    if (!read_matrix(&gemm.a, a, is_row || transposes_a) ||
        !read_matrix(&gemm.b, b, transposes_b) || !read_matrix(&gemm.c, target, is_row) ||
        gemm.c.is_transposed)
        return;
    gemm.m = (int32_t)gemm.a.extents[0];
    gemm.k = (int32_t)gemm.a.extents[1];
    gemm.n = (int32_t)gemm.b.extents[1];
    Stream stream = gemm.c.stream ?: gemm.a.stream ?: gemm.b.stream ?: cufrt_default_stream();
    if ((gemm.k <= MOST_SMALL_DEPTH && (int64_t)gemm.m * gemm.n <= MOST_SMALL_PRODUCTS / gemm.k) ||
        cufrt_is_captured(stream))
        return;
    *is_done = cufrt_on_gpu() ? multiply_on_gpu(&gemm, stream, site) : multiply_on_cpu(&gemm);
}
