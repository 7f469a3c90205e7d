// The reduction intrinsics of objects with runtime ABI 1. The host computes them, from copies.
#include "rt/core/errors.h"
#include "rt/include/cufrt_copies.h"
#include "rt/memory/transfer.h"

#include <complex.h>
#include <float.h>
#include <stdlib.h>
#include <string.h>

enum { SUM, MAXVAL, MINVAL, MAXLOC, MINLOC, DOT_PRODUCT };
enum { GFORTRAN_REAL = 3, GFORTRAN_COMPLEX = 4 };

// NOLINTBEGIN(misc-use-internal-linkage): only old objects declare them

// These are named but never called: by the objects, and by the reducers in their shared libraries.
static void never_called(void) {}
__attribute__((alias("never_called"))) void cuf_reduce_integer4_(void), cuf_reduce_integer8_(void),
    cuf_reduce_real4_(void), cuf_reduce_real8_(void), cuf_reduce_complex4_(void),
    cuf_reduce_complex8_(void), cuf_await_reduction(void);

typedef long double _Complex Number; // it holds any integer(8)

typedef struct Copy {
    Section data; // packed, on the host
    int type;
} Copy;

// An array with no memory counts as empty.
static Copy copy_of(const CufDescriptor *array, const int64_t *given, const char *site) {
    if (!array)
        return (Copy){0};
    Section source = cufrt_section_of(array, CUF_MEMORY_DEVICE);
    for (int d = 0; !array->base && d < source.rank; d++)
        source.extents[d] = 0;
    int64_t bytes = cufrt_element_count(&source) * source.element_size;
    Copy copy = {cufrt_packed_section(&source, malloc(bytes + 1), CUF_MEMORY_HOST), array->type};
    Allocation allocation = {0};
    Status status = !copy.data.address ? STATUS_MEMORY_ALLOCATION
                    : bytes            ? WHEN_READY(cufrt_place_section(&source, &allocation))
                                       : STATUS_OK;
    Stream stream = given ? (Stream)*given : allocation.stream ?: cufrt_default_stream();
    if (bytes && !status)
        status = cufrt_await(stream) ?: cufrt_copy_section(&copy.data, &source, stream) ?: cufrt_await(stream);
    cufrt_require(status, site, "reduce a device array");
    return copy;
}

static Number element_of(const Copy *copy, int64_t i) {
    const void *all = copy->data.address;
    int64_t size = copy->data.element_size;
    if (copy->type == GFORTRAN_COMPLEX)
        return size == 8 ? ((const float _Complex *)all)[i] : ((const double _Complex *)all)[i];
    if (copy->type == GFORTRAN_REAL)
        return size == 4 ? ((const float *)all)[i] : ((const double *)all)[i];
    return size == 4 ? ((const int32_t *)all)[i] : ((const int64_t *)all)[i];
}

// Integers are little-endian, so the low bytes of a wide one are those of any kind.
static void put(const CufDescriptor *result, int type, int64_t i, Number value) {
    int64_t size = result->element_size;
    const void *bytes = type < GFORTRAN_REAL ? (void *)&(__int128){(__int128)creall(value)}
                        : size >> (type == GFORTRAN_COMPLEX) == 4
                            ? (void *)&(float _Complex){(float _Complex)value}
                            : (void *)&(double _Complex){(double _Complex)value};
    memcpy(result->base + (i * size), bytes, size);
}

typedef struct Operands {
    int operation;
    Copy array, other, mask;
    bool back;
} Operands;

// Of `count` elements that are `step` apart. A location counts from 1.
static Number reduce(const Operands *given, int64_t first, int64_t step, int64_t count) {
    int operation = given->operation, sign = operation == MINVAL || operation == MINLOC ? -1 : 1;
    int64_t size = given->array.data.element_size, position = 0;
    long double best = given->array.type == GFORTRAN_REAL
                           ? (size == 4 ? -FLT_MAX : -DBL_MAX)
                           : (size == 4 ? -INT32_MAX : -INT64_MAX) - (sign > 0);
    Number total = 0;
    for (int64_t k = 0, i = first; k < count; k++, i += step) {
        if (given->mask.type && !given->mask.data.address[i * given->mask.data.element_size])
            continue;
        Number x = element_of(&given->array, i);
        total += given->other.type ? conjl(x) * element_of(&given->other, i) : x;
        long double key = sign * creall(x);
        if (!position || key > best || (given->back && key == best) ||
            (best != best && key == key)) {
            best = key;
            position = k + 1;
        }
    }
    if (operation == MAXLOC || operation == MINLOC)
        return position;
    return operation == MAXVAL || operation == MINVAL ? sign * best : total;
}

void cuf_reduce_(int32_t operation, const void *reducer, CufDescriptor *result, const char *site,
                 const CufDescriptor *array, const CufDescriptor *other, const CufDescriptor *mask,
                 const int64_t *dim, const int64_t *back, const int64_t *stream) {
    (void)reducer;
    if (dim && (*dim < 1 || *dim > array->rank))
        cufrt_stop(site, "DIM is %ld, but the array has rank %d", *dim, array->rank);
    Operands given = {operation, copy_of(array, stream, site), copy_of(other, stream, site),
                      copy_of(mask, stream, site), back && *back};
    const Section *shape = &given.array.data,
                  *second = other ? &given.other.data : &given.mask.data;
    if (second->rank && memcmp(shape->extents, second->extents, shape->rank * sizeof(int64_t)) != 0)
        cufrt_stop(site, "cannot reduce a device array: its arguments differ in shape");
    int64_t extents[CUF_MAX_RANK] = {shape->rank}, results = 1, step = 1;
    for (int d = 0, rank = 0; dim && d < shape->rank; d++) {
        step *= d + 1 < *dim ? shape->extents[d] : 1;
        if (d + 1 != *dim)
            results *= extents[rank++] = shape->extents[d];
    }
    cuf_allocate_(result, CUF_MEMORY_HOST, NULL, extents, site, NULL, NULL);
    bool locates = operation == MAXLOC || operation == MINLOC;
    int64_t count = dim ? shape->extents[*dim - 1] : cufrt_element_count(shape);
    for (int64_t i = 0; i < results && (dim || !locates); i++)
        put(result, locates ? 0 : array->type, i,
            reduce(&given, (i % step) + (i / step * step * count), step, count));
    int64_t rest = locates && !dim ? (int64_t)creall(reduce(&given, 0, 1, count)) - 1 : 0;
    for (int d = 0; locates && !dim && d < shape->rank; d++) {
        put(result, 0, d, rest < 0 ? 0 : (rest % shape->extents[d]) + 1);
        rest = rest < 0 ? rest : rest / shape->extents[d];
    }
    free(given.array.data.address);
    free(given.other.data.address);
    free(given.mask.data.address);
}
// NOLINTEND(misc-use-internal-linkage)
