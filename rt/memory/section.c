// The geometry of sections.
#include "rt/memory/section.h"

#include "rt/core/least.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

enum { GFORTRAN_INTEGER = 1 };

int64_t cufrt_integer(const CufDescriptor *scalar, const char *site, const char *role) {
    if (scalar->rank == 0 && scalar->type == GFORTRAN_INTEGER) {
        if (scalar->element_size == sizeof(int32_t))
            return *(const int32_t *)scalar->base;
        if (scalar->element_size == sizeof(int64_t))
            return *(const int64_t *)scalar->base;
        if (scalar->element_size == sizeof(int16_t))
            return *(const int16_t *)scalar->base;
        if (scalar->element_size == sizeof(int8_t))
            return *(const int8_t *)scalar->base;
    }
    cufrt_stop(site, "%s must be a scalar integer of kind 1, 2, 4 or 8", role);
}

void cufrt_read_section(Section *section, const CufDescriptor *array, CufMemory memory) {
    section->address = array->base;
    section->memory = memory;
    section->is_exact = false;
    section->element_size = array->element_size;
    section->rank = (unsigned char)array->rank;
    for (int i = 0; i < section->rank; i++) {
        section->extents[i] = cufrt_extent(array, i);
        section->strides[i] = cufrt_stride(array, i);
    }
}

Section cufrt_section_of(const CufDescriptor *array, CufMemory memory) {
    Section section = {0};
    cufrt_read_section(&section, array, memory);
    return section;
}

Section cufrt_byte_section(void *address, int64_t size, CufMemory memory) {
    return (Section){.address = address, .memory = memory, .element_size = size};
}

Section cufrt_packed_section(const Section *shape, void *address, CufMemory memory) {
    Section packed = *shape;
    packed.address = address;
    packed.memory = memory;
    int64_t stride = shape->element_size;
    for (int i = 0; i < shape->rank; i++) {
        packed.strides[i] = stride;
        stride *= shape->extents[i];
    }
    return packed;
}

int64_t cufrt_element_count(const Section *section) {
    int64_t count = 1;
    for (int i = 0; i < section->rank; i++)
        count *= section->extents[i];
    return count;
}

bool cufrt_is_contiguous(const Section *section) {
    int64_t stride = section->element_size;
    bool contiguous = true;
    for (int i = 0; i < section->rank; i++) {
        contiguous &= section->extents[i] == 1 || section->strides[i] == stride;
        stride *= section->extents[i];
    }
    return contiguous || stride == 0;
}

Range cufrt_range_of(const Section *section) {
    Range range = {(uintptr_t)section->address,
                   (uintptr_t)section->address + section->element_size};
    for (int i = 0; i < section->rank; i++) {
        int64_t reach = (section->extents[i] - 1) * section->strides[i];
        *(reach < 0 ? &range.begin : &range.end) += reach;
    }
    return range;
}

int64_t cufrt_common_divisor(int64_t a, int64_t b) {
    return b ? cufrt_common_divisor(b, a % b) : llabs(a);
}

// ---- Overlap ----

// Count up from the first byte of one section and down from the last of the other. They meet if
// some multiples of their strides add up to the distance, less a part of an element of each. The
// search takes the largest stride first, which for sections of one array leaves few choices.
enum { MOST_TRIES = 1000 };

typedef struct Search {
    struct Term {
        int64_t stride, most;   // of its multiples
        int64_t reach, divisor; // of the sums of this term and all later ones
    } terms[(2 * CUF_MAX_RANK) + 1];
    int count, tries;
    int64_t slack;
} Search;

static void add_terms(Search *search, const Section *section) {
    for (int i = 0; i < section->rank; i++) {
        int64_t stride = llabs(section->strides[i]), most = section->extents[i] - 1;
        if (!stride || !most)
            continue;
        struct Term *term = search->terms, *end = term + search->count;
        while (term < end && term->stride > stride)
            term++;
        if (term == end || term->stride != stride) {
            memmove(term + 1, term, (end - term) * sizeof *term);
            *term = (struct Term){.stride = stride};
            search->count++;
        }
        term->most += most;
    }
}

// Whether the terms from this one on may add up to `sum`, or to at most the slack less.
static bool may_add_up(Search *search, const struct Term *term, int64_t sum) {
    if (sum - search->slack > term->reach)
        return false;
    if (sum <= search->slack || ++search->tries > MOST_TRIES)
        return true;
    assert(term->stride && term->divisor); // since it has some reach
    if (sum % term->divisor > search->slack)
        return false;
    for (int64_t times = least(sum / term->stride, term->most);
         times >= 0 && sum - (times * term->stride) - search->slack <= term[1].reach; times--)
        if (may_add_up(search, term + 1, sum - (times * term->stride)))
            return true;
    return false;
}

bool cufrt_may_overlap(const Section *a, const Section *b) {
    Range first = cufrt_range_of(a), second = cufrt_range_of(b);
    if (first.end <= second.begin || second.end <= first.begin)
        return false;
    Search search;
    search.count = search.tries = 0;
    search.slack = a->element_size + b->element_size - 2;
    add_terms(&search, a);
    add_terms(&search, b);
    search.terms[search.count] = (struct Term){0};
    for (struct Term *term = search.terms + search.count; term-- > search.terms;) {
        term->reach = term[1].reach + (term->most * term->stride);
        term->divisor = cufrt_common_divisor(term->stride, term[1].divisor);
    }
    return may_add_up(&search, search.terms, (int64_t)(second.end - 1 - first.begin));
}

bool cufrt_is_same_section(const Section *a, const Section *b) {
    bool is_same =
        a->address == b->address && a->element_size == b->element_size && a->rank == b->rank;
    for (int i = 0; is_same && i < a->rank; i++)
        is_same = a->extents[i] == b->extents[i] &&
                  (a->extents[i] == 1 || a->strides[i] == b->strides[i]);
    return is_same;
}

// ---- Bounds ----

int64_t cufrt_set_bounds(CufDescriptor *variable, const int64_t *lower, const int64_t *upper) {
    uint64_t offset = 0;
    int64_t count = 1, size;
    bool overflows = false, empty = false;
    for (int i = 0; i < variable->rank; i++) {
        int64_t first = lower ? lower[i] : 1, extent = 0;
        variable->dimensions[i] = (struct CufDimension){count, first, upper[i]};
        offset -= (uint64_t)first * (uint64_t)count;
        if (upper[i] >= first)
            overflows |= __builtin_sub_overflow(upper[i], first, &extent) ||
                         __builtin_add_overflow(extent, 1, &extent);
        else
            empty = true;
        overflows |= __builtin_mul_overflow(count, extent, &count);
    }
    variable->offset = (int64_t)offset;
    variable->span = variable->element_size;
    overflows |= __builtin_mul_overflow(count, variable->element_size, &size);
    return empty ? 0 : overflows ? -1 : size;
}
