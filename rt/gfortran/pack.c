// Copy-in and copy-out of a strided argument. The temporary is in the argument's kind of memory,
// and gfortran frees it. This is the only file that needs libgfortran.
#include "rt/core/errors.h"
#include "rt/core/trace.h"
#include "rt/memory/memory.h"
#include "rt/memory/packed.h"
#include "rt/memory/transfer.h"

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

// gfortran's CFI_cdesc_t. Its strides are in bytes.
struct CufCDescriptor {
    char *base;
    int64_t element_size;
    int32_t version;
    int8_t rank, attribute;
    int16_t type;
    struct {
        int64_t lower, extent, stride;
    } dimensions[];
};

typedef union DescriptorRoom {
    CufDescriptor array;
    char bytes[sizeof(CufDescriptor) + (CUF_MAX_RANK * sizeof(struct CufDimension))];
} DescriptorRoom;

// The span is the elements' size, unless they are parts of larger ones.
static CufDescriptor *describe(DescriptorRoom *room, const CufCDescriptor *given) {
    enum { DERIVED = 5 }; // so that libgfortran goes by the size alone
    int64_t size = given->element_size, step = 0;
    for (int i = 0; i < given->rank; i++)
        step = cufrt_common_divisor(step, given->dimensions[i].stride);
    CufDescriptor *array = &room->array;
    *array = (CufDescriptor){.base = given->base,
                             .element_size = size,
                             .rank = given->rank,
                             .type = DERIVED,
                             .span = size && step % size ? step : size};
    for (int i = 0; i < given->rank; i++)
        array->dimensions[i] =
            (struct CufDimension){.stride = given->dimensions[i].stride / (array->span ?: 1),
                                  .upper = given->dimensions[i].extent - 1};
    return array;
}

void *cuf_begin_c_argument(CufCDescriptor *array, const void *marker) {
    DescriptorRoom room;
    return array && !marker ? cuf_pack(describe(&room, array)) : array;
}

void cuf_end_c_argument(CufCDescriptor *array, void *passed, int32_t may_have_changed) {
    DescriptorRoom room;
    if (passed != array && passed != array->base)
        cuf_end_argument(describe(&room, array), passed, may_have_changed);
}
