// The routines that generated code calls to keep data in its own kind of memory, where gfortran
// would copy it on the host. They follow the conventions of cufrt_abi.h.
#pragma once

#include "rt/include/cufrt_abi.h"

#include <malloc.h>

// As the size for a routine that moves an allocatable: all that malloc gave.
enum { CUF_WHOLE_BLOCK = -1 };

static inline size_t cuf_size_to_move(void *block, size_t size) {
    return size == (size_t)CUF_WHOLE_BLOCK ? malloc_usable_size(block) : size;
}

// Moves an allocatable's host memory to `home`, or with CUF_MEMORY_HOST moves device memory to the
// host. It keeps the data, and leaves other memory where it is.
void cuf_rehome_(void **variable, size_t size, int32_t home, const char *site);
int32_t cuf_is_on_host_(const CufDescriptor *data);

typedef enum CufComponentForm {
    CUF_COMPONENT_END,
    CUF_COMPONENT_INLINE, // not allocatable, but its type has allocatables
    CUF_COMPONENT_ALLOCATABLE,
    CUF_COMPONENT_DEFERRED_LENGTH,
    CUF_COMPONENT_CLASS,
    CUF_COMPONENT_UNLIMITED, // class(*)
} CufComponentForm;

// A layout is an array of these. It starts with one type's, and goes on with those of the types
// that it holds. Each type's end with CUF_COMPONENT_END.
typedef struct CufComponent {
    int64_t form, offset;
    int64_t rank, count;   // of an allocatable, and of elements that are inline
    int64_t size;          // of an element, or of a character if the length is deferred
    int64_t length_offset; // of that length
    int64_t memory, home;  // as declared, and where it is allocated
    int64_t inner;         // the index of the first of its type's, or -1
} CufComponent;

// Does cuf_rehome_ to each allocatable, at any depth, whose home is not the host.
void cuf_rehome_components_(const CufDescriptor *objects, const CufComponent *layout,
                            int32_t to_host, const char *site);

// Copies an object into raw memory, and each of its allocatables into its home.
void cuf_clone_(const void *source, void *target, size_t size, const CufComponent *layout,
                const char *site);

// Changes the routine with which gfortran copies the dynamic type of a polymorphic scalar pointer.
void cuf_replace_copy_(void *const *polymorphic, void (*copy)(void));

// Whether two sections of any ranks share a byte, as a logical. With `is_elementwise` it is false
// also if they are the same, element for element.
int32_t cuf_overlaps_(const CufDescriptor *target, const CufDescriptor *source,
                      int32_t is_elementwise);

// cuf_allocate_ for device memory whose last use is by an assignment, or has been awaited. To free
// it does not wait for the device, and in a capture it is the graph's. It is tied to the stream
// unless that is 0, so that all of a statement's work goes there.
void cuf_allocate_temporary_(CufDescriptor *variable, const int64_t *lower, const int64_t *upper,
                             const int64_t *stream, const char *site);

// If the stream is 0, it becomes the one that the data is tied to, if any.
void cuf_find_tie_(const CufDescriptor *data, int64_t *stream);

// Assigns MATMUL(a, b) by BLAS, for real and complex arrays of one type. It leaves that to the
// caller if the product is small, its strides do not suit, or there is no library.
void cuf_multiply_(const CufDescriptor *target, const CufDescriptor *a, int32_t transposes_a,
                   const CufDescriptor *b, int32_t transposes_b, const char *site,
                   int32_t *is_done);

// Launches a kernel that copies elements between `packed` and their offsets from it, in bytes.
typedef void CufMover(const int64_t *offsets, int64_t count, void *packed, int64_t bytes,
                      int32_t scatters, int64_t stream);

// Copies device or managed elements, at an array of addresses from cuf_address_of_, to a contiguous
// array in `memory`; or with `scatters`, from it. `mover` is cuf_mover_.
void cuf_move_elements_(const CufDescriptor *addresses, const CufDescriptor *packed, int32_t memory,
                        int32_t scatters, CufMover *mover, const char *site);
intptr_t cuf_address_of_(const void *element);

// Managed copies of pageable host memory, for one call. The list starts as NULL. cuf_mirror_ adds
// the data if the device cannot reach it, and must come before any view. cuf_view_mirror_ points
// `view` at the data's place in its mirror, if it has one, and else at the data. The last waits
// for the device if there is a mirror, and copies back the changes. `data` may be absent.
typedef struct CufMirror CufMirror;
void cuf_mirror_(CufMirror **list, const CufDescriptor *data, const char *site);
void cuf_view_mirror_(CufMirror *const *list, const CufDescriptor *data, CufDescriptor *view,
                      const char *site);
void cuf_end_mirrors_(CufMirror **list, const char *site);

// If the array is in managed memory, waits for the stream in which the device would reduce it.
// It may be absent.
void cuf_await_managed_(const CufDescriptor *array, const char *site);

// For an assumed-size array, which can have no mirror. It warns once in a run.
void cuf_warn_if_unreachable_(const CufDescriptor *data, const char *site, const char *name);

// Until it is ended, this thread's launches give kernels an allocatable or a pointer in place of
// the static data whose CufVariable or CufLocator is `original`.
void cuf_redirect_(const void *original, const CufDescriptor *copy);
void cuf_end_redirection_(const void *original);

// cuf_bind_ for threadprivate data: each thread has memory of its own, to which it is redirected.
void cuf_bind_own_(CufDescriptor *variable, CufVariable *record, const int64_t *lower,
                   const int64_t *upper, const char *site);

// ---- Called by device code on the CPU target ----

// For an address that was read from memory. Under CUF_STRICT=1, one of host memory becomes one that
// faults in the name of the data. The second undoes that, for an address that the host may read.
void *cuf_device_bar_host(void *address, const char *name);
void *cuf_device_lift_bar(void *address);
