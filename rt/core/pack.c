// Copy-in and copy-out of a strided argument. The temporary is in the argument's kind of memory,
// and gfortran frees it. This is the only file that needs libgfortran.
#include "rt/core/errors.h"
#include "rt/core/memory.h"
#include "rt/core/packed.h"
#include "rt/core/trace.h"
#include "rt/core/transfer.h"

void *_gfortran_internal_pack(CufDescriptor *array);
void _gfortran_internal_unpack(CufDescriptor *array, const void *packed);

// As libgfortran decides it, but that overlooks the span of a pointer to a part of each element. An
// assumed-size array counts as empty.
static bool needs_packing(const CufDescriptor *array) {
    if (!array->base)
        return false;
    int64_t count = 1;
    bool contiguous = array->span <= array->element_size;
    for (int i = 0; i < array->rank; i++) {
        contiguous &= array->dimensions[i].stride == count;
        count *= cufrt_extent(array, i);
    }
    return !contiguous && count > 0 && array->element_size > 0;
}

// The procedure can use the argument in any stream, so all of them are awaited.
static Status copy_now(const Section *target, const Section *source) {
    TRY(cufrt_backend->synchronize(cufrt_device()));
    TraceSpan span = cufrt_begin_span(NULL);
    TRY(cufrt_end_copy_span(span, cufrt_copy_section(target, source, NULL), NULL,
                            "strided argument", target, source));
    return cufrt_await(NULL);
}

void *cuf_pack(CufDescriptor *array) {
    if (!needs_packing(array))
        return array->base;
    CufMemory memory = cufrt_memory_at(array->base);
    if (cufrt_is_host_memory(memory))
        return _gfortran_internal_pack(array);
    Section source = cufrt_section_of(array, memory);
    if (cufrt_is_contiguous(&source))
        return array->base;

    Section packed = cufrt_packed_section(&source, NULL, memory);
    size_t size = cufrt_element_count(&source) * source.element_size;
    Status status = cufrt_allocate(memory, size, OWNER_FORTRAN, (void **)&packed.address)
                        ?: cufrt_list_packed(packed.address, &source) ?: copy_now(&packed, &source);
    cufrt_require(status, NULL, "pack a strided argument in %s memory", cufrt_memory_name(memory));
    return packed.address;
}

void cuf_unpack(CufDescriptor *array, const void *packed) {
    CufMemory memory = cufrt_memory_at(array->base);
    if (cufrt_is_host_memory(memory)) {
        _gfortran_internal_unpack(array, packed);
        return;
    }
    if (packed == array->base)
        return;
    Section target = cufrt_section_of(array, memory);
    Section source = cufrt_packed_section(&target, (void *)packed, memory);
    Allocation written;
    Status status = cufrt_place_section(&target, &written)
                        ?: WHEN_READY(copy_now(&target, &source))
                        ?: cufrt_after_write(&written, NULL)
                        ?: cufrt_await(NULL);
    cufrt_require(status, NULL, "unpack a strided argument in %s memory",
                  cufrt_memory_name(memory));
}

void *cuf_begin_argument(CufDescriptor *array, const void *marker) {
    return array && marker ? cuf_pack(array) : array;
}

void cuf_end_argument(CufDescriptor *array, void *passed, int32_t may_have_changed) {
    if (passed == array || passed == array->base)
        return;
    if (may_have_changed)
        cuf_unpack(array, passed);
    cuf_free(passed);
}
