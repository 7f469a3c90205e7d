#include "rt/launch/parameters.h"

#include "rt/core/devices.h"
#include "rt/core/ordering.h"
#include "rt/include/cufrt_spreading.h"
#include "rt/launch/redirections.h"
#include "rt/launch/schedules.h"
#include "rt/memory/lost_memory.h"
#include "rt/memory/section.h"
#include "rt/memory/variables.h"

#include <stdlib.h>
#include <string.h>

// Returns whether it suits the usual variant.
static inline bool put_array(const Launch *launch, CufArray *restrict array,
                             const CufParameter *parameter, const CufDescriptor *given) {
    if (!given || !given->base)
        return true;
    array->address = cufrt_on_own_device(given->base);
    int64_t contiguous_stride = parameter->size, offset = 0;
    __int128 span = 0; // from the element whose subscripts are all 0
    bool has_whole_strides = parameter->size > 0;
    for (int i = 0; i < parameter->rank; i++) {
        int64_t lower = parameter->form == CUF_FORM_ASSUMED_SHAPE ? 1 : given->dimensions[i].lower;
        int64_t extent = cufrt_extent(given, i);
        int64_t stride = extent > 1 ? cufrt_stride(given, i) : contiguous_stride;
        array->dimensions[i] = (struct CufArrayDimension){lower, extent, stride};
        offset -= lower * stride;
        contiguous_stride *= extent;
        span += (__int128)llabs(stride) * (extent + llabs(lower));
        has_whole_strides = has_whole_strides && (i == 0 || stride % parameter->size == 0);
    }
    array->offset = offset;
    if (parameter->rank > 1 && cufrt_has_gpu_schedule(launch->kernel) &&
        !(has_whole_strides && span < (int64_t)CUF_SMALL_ELEMENTS * parameter->size))
        return false;
    return parameter->rank == 0 || array->dimensions[0].stride == parameter->size;
}

// Only the kernel knows an explicit shape, but the array must end where its allocation does.
static bool is_in_small_allocation(const char *address, int64_t element_size) {
    Allocation allocation;
    return cufrt_find_allocation(address, &allocation) &&
           allocation.address + allocation.size - address < CUF_SMALL_ELEMENTS * element_size;
}

// `given` is what cuf_launch takes as an argument. The parameter's bytes are zero so far.
static void put_parameter(Launch *launch, const CufParameter *parameter, const void *given) {
    char *bytes = (char *)launch->parameters + parameter->offset;
    switch ((CufForm)parameter->form) {
    case CUF_FORM_VALUE:
        if (given)
            memcpy(bytes, given, parameter->size);
        break;
    case CUF_FORM_OPTIONAL_VALUE:
        if (given) {
            memcpy(bytes, given, parameter->size);
            int flag_offset = (parameter->offset + parameter->size + 3) & -4;
            memcpy((char *)launch->parameters + flag_offset, &(int32_t){1}, sizeof(int32_t));
        }
        break;
    case CUF_FORM_ADDRESS:
        memcpy(bytes, &(void *){cufrt_on_own_device((void *)given)}, sizeof given);
        if (given && parameter->rank > 1 && cufrt_has_gpu_schedule(launch->kernel) &&
            !is_in_small_allocation(given, parameter->size))
            launch->variant = CUF_VARIANT_GENERAL;
        break;
    case CUF_FORM_ASSUMED_SHAPE:
    case CUF_FORM_DEFERRED_SHAPE:
        if (!put_array(launch, (CufArray *)bytes, parameter, given))
            launch->variant = CUF_VARIANT_GENERAL;
        break;
    }
}

static Status put_static(Launch *launch, const CufParameter *parameter) {
    union {
        CufDescriptor descriptor;
        char room[sizeof(CufDescriptor) + CUF_MAX_RANK * sizeof(struct CufDimension)];
    } located;
    located.descriptor.base = NULL;
    const CufDescriptor *own = cufrt_redirection(parameter);
    if (!own && parameter->source == CUF_FROM_LOCATOR)
        parameter->locator(&located.descriptor);
    else if (!own)
        TRY(cufrt_variable_address(parameter->variable, (void **)&located.descriptor.base));
    const CufDescriptor *data = own ?: &located.descriptor;
    bool is_described =
        parameter->form == CUF_FORM_ASSUMED_SHAPE || parameter->form == CUF_FORM_DEFERRED_SHAPE;
    put_parameter(launch, parameter, is_described ? (const void *)data : data->base);
    return STATUS_OK;
}

// `array` is at or before the parameter that the room is of.
static void put_room(Launch *launch, const CufParameter *room, const CufParameter *array) {
    while (strcmp(array->name, room->name) != 0)
        array++;
    char *address;
    memcpy((void *)&address, (char *)launch->parameters + array->offset, sizeof address);
    Allocation allocation;
    int64_t bytes = cufrt_find_allocation(address, &allocation)
                        ? allocation.address + allocation.size - address
                        : INT64_MAX;
    put_parameter(launch, room, &bytes);
}

Status cufrt_put_parameters(Launch *launch, const CufParameter *parameters, int count, size_t size,
                            void *const *arguments) {
    memset(launch->parameters, 0, size);
    for (int i = 0; i < count; i++) {
        const CufParameter *parameter = &parameters[i];
        switch ((CufSource)parameter->source) {
        case CUF_FROM_ARGUMENT: put_parameter(launch, parameter, *arguments++); break;
        case CUF_FROM_VARIABLE:
        case CUF_FROM_LOCATOR: TRY(put_static(launch, parameter)); break;
        case CUF_FROM_ROOM: put_room(launch, parameter, parameters); break;
        }
    }
    return STATUS_OK;
}

// NULL for a value. A CufArray starts with its address.
static void *address_in(const Launch *launch, const CufParameter *parameter) {
    return parameter->form < CUF_FORM_ADDRESS
               ? NULL
               : *(void *const *)((const char *)launch->parameters + parameter->offset);
}

Status cufrt_check_addresses(const Launch *launch) {
    const CufKernel *kernel = launch->kernel;
    for (int i = 0; (cufrt_lost_count || cufrt_is_assigning) && i < kernel->parameter_count; i++) {
        const CufParameter *parameter = &kernel->parameters[i];
        void *address = address_in(launch, parameter);
        if (!address)
            continue;
        TRY(cufrt_check_not_lost(address, parameter->name));
        if (cufrt_is_assigning)
            cufrt_note_operand(address);
    }
    return STATUS_OK;
}

// A parameter that cannot be found is for the launch to report.
Stream cufrt_tied_stream(CufKernel *kernel, void *const *arguments) {
    if (!cufrt_has_tied_streams)
        return NULL;
    _Alignas(16) char bytes[kernel->parameter_bytes];
    Launch launch = {.kernel = kernel, .parameters = bytes};
    cufrt_put_parameters(&launch, kernel->parameters, kernel->parameter_count, sizeof bytes,
                         arguments);
    for (int i = 0; i < kernel->parameter_count; i++) {
        Allocation allocation;
        if (cufrt_find_allocation(address_in(&launch, &kernel->parameters[i]), &allocation) &&
            allocation.stream)
            return allocation.stream;
    }
    return NULL;
}

typedef struct Bytes {
    uintptr_t begin, end;
} Bytes;

// Of an array that is passed as an address. It has one element along a dimension that is not known.
static uintptr_t declared_bytes(const Launch *launch, const CufParameter *parameter) {
    const double most = 0x1p48;
    const CufBoundTerm *term = parameter->source == CUF_FROM_LOCATOR ? NULL : parameter->terms;
    double bytes = parameter->size;
    while (term && term->factor) {
        double extent = 1;
        for (int d = term->dimension; term->factor && term->dimension == d; term++) {
            const void *value = (const char *)launch->parameters + term->offset;
            extent +=
                term->factor * (!term->size                     ? 1
                                : term->size == sizeof(int32_t) ? *(const int32_t *)value
                                                                : (double)*(const int64_t *)value);
        }
        bytes *= extent > 1 ? extent : 1;
    }
    return (uintptr_t)(bytes < most ? bytes : most);
}

// An array that is passed as an address may be taken to reach the end of its allocation.
static Bytes bytes_of(const Launch *launch, const CufParameter *parameter, bool reaches_end) {
    const CufArray *array = (const void *)((const char *)launch->parameters + parameter->offset);
    if (parameter->form < CUF_FORM_ADDRESS || !array->address)
        return (Bytes){0};
    Bytes bytes = {(uintptr_t)array->address, (uintptr_t)array->address + parameter->size};
    Allocation allocation;
    if (parameter->form == CUF_FORM_ADDRESS) {
        if (reaches_end && parameter->rank && cufrt_find_allocation(array->address, &allocation))
            bytes.end = (uintptr_t)allocation.address + allocation.size;
        else
            bytes.end = bytes.begin + declared_bytes(launch, parameter);
        return bytes;
    }
    for (int d = 0; d < parameter->rank; d++) {
        int64_t reach = (array->dimensions[d].extent - 1) * array->dimensions[d].stride;
        *(reach < 0 ? &bytes.begin : &bytes.end) += reach;
    }
    return bytes;
}

// A dummy may be declared larger than its array, but it ends where the allocation does.
static bool bytes_meet(Bytes a, Bytes b) {
    Allocation allocation;
    return a.begin < b.end && b.begin < a.end &&
           (!cufrt_find_allocation((void *)(a.begin < b.begin ? a.begin : b.begin), &allocation) ||
            (a.begin < b.begin ? b.begin : a.begin) <
                (uintptr_t)allocation.address + allocation.size);
}

static bool has_overlapping_views(const Launch *launch) {
    const CufKernel *kernel = launch->kernel;
    const CufParameter *end = kernel->parameters + kernel->parameter_count;
    uint32_t kinds = CUF_MAY_POINT | (cufrt_borrow_count ? CUF_MAY_BORROW : 0);
    for (const CufParameter *view = kernel->parameters; view < end; view++) {
        if (!(view->aliasing & kinds))
            continue;
        Bytes own = bytes_of(launch, view, true);
        for (const CufParameter *other = kernel->parameters; other < end; other++) {
            if (other == view || !((view->aliasing | other->aliasing) & CUF_TAKEN_AS_DISTINCT))
                continue;
            if (bytes_meet(own, bytes_of(launch, other, true)))
                return true;
        }
    }
    return false;
}

static Section section_in(const Launch *launch, const CufParameter *parameter) {
    const CufArray *array = (const void *)((const char *)launch->parameters + parameter->offset);
    Section section = {array->address, .element_size = parameter->size, .rank = parameter->rank};
    for (int d = 0; d < parameter->rank; d++) {
        section.extents[d] = array->dimensions[d].extent;
        section.strides[d] = array->dimensions[d].stride;
    }
    return section;
}

// Of two whose bytes meet, as those of a(1, :) and a(2, :) do.
static bool are_interleaved(const Launch *launch, const CufParameter *a, const CufParameter *b) {
    if (a->form == CUF_FORM_ADDRESS || b->form == CUF_FORM_ADDRESS)
        return false;
    Section x = section_in(launch, a), y = section_in(launch, b);
    return !cufrt_element_count(&x) || !cufrt_element_count(&y) || !cufrt_may_overlap(&x, &y);
}

bool cufrt_has_stored_alias(const Launch *launch) {
    const CufKernel *kernel = launch->kernel;
    const CufParameter *parameters = kernel->parameters;
    Bytes bytes[(size_t)kernel->parameter_count + 1];
    for (int i = 0; i < kernel->parameter_count; i++) {
        bytes[i] = bytes_of(launch, &parameters[i], false);
        for (int k = 0; bytes[i].end && k < i; k++)
            if (((parameters[i].aliasing | parameters[k].aliasing) & CUF_IS_STORED) &&
                bytes_meet(bytes[i], bytes[k]) &&
                !are_interleaved(launch, &parameters[i], &parameters[k]))
                return true;
    }
    return false;
}

bool cufrt_needs_general_variant(const Launch *launch) {
    uint32_t flags = launch->kernel->flags;
    return ((flags & CUF_KERNEL_HAS_COMPONENTS) && (cufrt_borrow_count || cufrt_large_count)) ||
           ((flags & CUF_KERNEL_JOINS_LOOPS) && cufrt_has_stored_alias(launch)) ||
           ((flags & CUF_KERNEL_TAKES_VIEWS) && has_overlapping_views(launch));
}

// A parameter that cannot be found is for the launch to report.
Suitability cufrt_judge_arguments(CufKernel *kernel, void *const *arguments) {
    _Alignas(16) char parameters[kernel->parameter_bytes];
    Launch launch = {.kernel = kernel, .parameters = parameters};
    if (cufrt_put_parameters(&launch, kernel->parameters, kernel->parameter_count,
                             sizeof parameters, arguments))
        return SUITS_GENERAL_VARIANT;
    if (cufrt_has_stored_alias(&launch))
        return SUITS_ONLY_PROGRAMS_ORDER;
    return launch.variant == CUF_VARIANT_USUAL && !cufrt_needs_general_variant(&launch)
               ? SUITS_USUAL_VARIANT
               : SUITS_GENERAL_VARIANT;
}

static bool is_on_other_device(const void *address) {
    Allocation allocation;
    return cufrt_find_allocation(address, &allocation) && allocation.memory >= CUF_MEMORY_DEVICE &&
           allocation.device != cufrt_device();
}

// A parameter that cannot be found is for the unfused statement to report.
bool cufrt_has_separate_arrays(CufKernel *kernel, void *const *arguments, bool may_point,
                               bool must_be_local) {
    _Alignas(16) char parameters[kernel->parameter_bytes];
    Launch launch = {.kernel = kernel, .parameters = parameters};
    if (cufrt_put_parameters(&launch, kernel->parameters, kernel->parameter_count,
                             sizeof parameters, arguments))
        return false;
    Bytes arrays[(size_t)kernel->parameter_count + 1];
    for (int i = 0, count = 0; i < kernel->parameter_count; i++) {
        const CufParameter *parameter = &kernel->parameters[i];
        if (!address_in(&launch, parameter))
            continue;
        if (must_be_local && is_on_other_device(address_in(&launch, parameter)))
            return false;
        arrays[count] = bytes_of(&launch, parameter, may_point || cufrt_borrow_count);
        for (int other = 0; other < count; other++)
            if (bytes_meet(arrays[count], arrays[other]))
                return false;
        count++;
    }
    return true;
}
