// Strided data, and gfortran's descriptors.
#pragma once

#include "rt/core/backend.h"

// Strides are in bytes, and may be negative.
typedef struct Section {
    char *address; // of the first element
    CufMemory memory;
    bool is_exact; // the program gave this address, so it is not from a view that threads share
    int64_t element_size;
    int rank;
    int64_t extents[CUF_MAX_RANK], strides[CUF_MAX_RANK];
} Section;

static inline int64_t cufrt_extent(const CufDescriptor *array, int dimension) {
    int64_t extent = array->dimensions[dimension].upper - array->dimensions[dimension].lower + 1;
    return extent > 0 ? extent : 0;
}

static inline int64_t cufrt_stride(const CufDescriptor *array, int dimension) {
    // gfortran leaves the span of some temporaries unset.
    int64_t span = array->span > 0 ? array->span : array->element_size;
    return array->dimensions[dimension].stride * span;
}

// The value of a scalar integer of any kind. Anything else stops the program.
int64_t cufrt_integer(const CufDescriptor *scalar, const char *site, const char *role);

// Makes the variable contiguous. A NULL `lower` is ones. Returns the size in bytes, or -1 if it is
// too large to count.
int64_t cufrt_set_bounds(CufDescriptor *variable, const int64_t *lower, const int64_t *upper);

// The first is quicker, since it leaves unset the dimensions past the rank.
void cufrt_read_section(Section *section, const CufDescriptor *array, CufMemory memory);
Section cufrt_section_of(const CufDescriptor *array, CufMemory memory);
Section cufrt_byte_section(void *address, int64_t size, CufMemory memory);

// The same shape, laid out in array element order at another place.
Section cufrt_packed_section(const Section *shape, void *address, CufMemory memory);

int64_t cufrt_element_count(const Section *section);
bool cufrt_is_contiguous(const Section *section);

// The least range of addresses that holds a section that is not empty.
typedef struct Range {
    uintptr_t begin, end;
} Range;
Range cufrt_range_of(const Section *section);

// Whether two sections, of any shapes but not empty, share a byte. False is certain, and true is
// too unless their strides are such that a short search cannot tell.
bool cufrt_may_overlap(const Section *a, const Section *b);
bool cufrt_is_same_section(const Section *a, const Section *b); // element for element

int64_t cufrt_common_divisor(int64_t a, int64_t b);
