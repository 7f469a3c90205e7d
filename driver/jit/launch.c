// Checks a launch's arguments against the kernel's, and gives them to the runtime as Fortran would.
#include "driver/jit/module.h"

#include "rt/core/devices.h"
#include "rt/launch/loops/loops.h"

#include <stdlib.h>
#include <string.h>

CufjitData cufjit_value(CufjitType type, int size, const void *host_address) {
    return (CufjitData){
        .address = (void *)host_address, .is_value = true, .type = type, .size = size};
}

CufjitData cufjit_array(CufjitType type, int size, void *device_address, int rank,
                        const int64_t *extents) {
    CufjitData data = {.address = device_address, .type = type, .size = size, .rank = rank};
    for (int d = 0; extents && d < rank && d < CUFJIT_MAX_RANK; d++)
        data.extents[d] = extents[d];
    return data;
}

int64_t jit_element_count(const CufjitData *data) {
    int64_t count = 1;
    for (int d = 0; d < data->rank; d++)
        count *= data->extents[d];
    return count;
}

static bool has_strides(const CufjitData *data) {
    bool any = false;
    for (int d = 0; d < data->rank; d++)
        any |= data->strides[d] != 0;
    return any;
}

bool jit_is_contiguous(const CufjitData *data) {
    int64_t stride = data->size;
    for (int d = 0; has_strides(data) && d < data->rank; stride *= data->extents[d++])
        if (data->extents[d] > 1 && data->strides[d] != stride)
            return false;
    return true;
}

// An empty array may have no address, and is still present.
static bool is_absent(const CufjitData *data) {
    return !data->address && (!data->rank || jit_element_count(data));
}

// A derived type's alignment is not known here.
static bool is_aligned(const CufjitData *data) {
    int64_t alignment = data->type == CUFJIT_COMPLEX     ? data->size / 2
                        : data->type >= CUFJIT_CHARACTER ? 1
                                                         : data->size;
    int64_t bits = (int64_t)(uintptr_t)data->address;
    for (int d = 0; d < data->rank; d++)
        bits |= data->extents[d] > 1 ? data->strides[d] : 0;
    return (bits & (alignment - 1)) == 0;
}

static const char *fault_of(const CufjitParameter *wanted, const CufjitData *given) {
    bool by_value = wanted->form == CUFJIT_VALUE || wanted->form == CUFJIT_OPTIONAL_VALUE;
    bool has_shape = wanted->form == CUFJIT_ASSUMED_SHAPE || wanted->form == CUFJIT_DEFERRED_SHAPE;
    if (given->rank < 0 || given->rank > CUFJIT_MAX_RANK)
        return "is given a rank that is not from 0 to 15";
    int64_t bytes = given->size;
    for (int d = 0; d < given->rank; d++)
        if (given->extents[d] < 0 || __builtin_mul_overflow(bytes, given->extents[d], &bytes))
            return "is given an extent that is negative or too large";
    if (is_absent(given))
        return wanted->is_optional || wanted->form == CUFJIT_DEFERRED_SHAPE
                   ? NULL
                   : "is not optional, but is given no address";
    if (given->type != wanted->type || given->size != wanted->size)
        return "is given data of another type or size";
    if (by_value != (given->is_value != 0))
        return by_value ? "has VALUE, so it needs cufjit_value"
                        : "is in device memory, so it needs cufjit_array";
    if (has_shape ? given->rank != wanted->rank : !given->rank != !wanted->rank)
        return "is given data of another rank";
    if (!by_value && !is_aligned(given))
        return "is given an address or a stride that is not aligned for its type";
    // The kernel counts on this for all but an assumed-shape array.
    if (!jit_is_contiguous(given) && wanted->form != CUFJIT_ASSUMED_SHAPE)
        return "must be given contiguous data";
    if (wanted->is_fixed && given->address &&
        memcmp(given->address, &wanted->fixed_bits, wanted->size) != 0)
        return "was fixed at another value";
    return NULL;
}

CufjitStatus jit_check_data(const CufjitParameter *wanted, const CufjitData *given,
                            const char *role) {
    const char *fault = fault_of(wanted, given);
    return fault ? jit_fail(CUFJIT_ERROR_ARGUMENT, "%s '%s', %s of rank %d, %s", role, wanted->name,
                            wanted->type_name, wanted->rank, fault)
                 : CUFJIT_OK;
}

typedef union Described {
    CufDescriptor descriptor;
    char room[sizeof(CufDescriptor) + (CUF_MAX_RANK * sizeof(struct CufDimension))];
} Described;

// With a span of 1, the strides are in bytes.
static void *as_argument(const CufjitParameter *wanted, const CufjitData *data, Described *room) {
    static max_align_t no_elements;
    if (is_absent(data))
        return NULL;
    void *address = data->address ? data->address : &no_elements;
    if (wanted->form != CUFJIT_ASSUMED_SHAPE && wanted->form != CUFJIT_DEFERRED_SHAPE)
        return address;
    CufDescriptor *descriptor = &room->descriptor;
    *descriptor = (CufDescriptor){
        .base = address, .element_size = data->size, .rank = (int8_t)data->rank, .span = 1};
    int64_t stride = data->size;
    for (int d = 0; d < data->rank; stride *= data->extents[d++])
        descriptor->dimensions[d] =
            (struct CufDimension){has_strides(data) ? data->strides[d] : stride,
                                  1 + data->shifts[d], data->extents[d] + data->shifts[d]};
    return descriptor;
}

static CufjitStatus launch_checked(CufjitModule *module, int index, const CufjitLaunch *launch,
                                   const CufjitData *given) {
    const CufjitKernel *kernel = cufjit_kernel(module->program, index);
    Described rooms[kernel->parameter_count + 1];
    void *arguments[kernel->parameter_count + 1];
    for (int i = 0; i < kernel->parameter_count; i++) {
        const CufjitData *data = i < kernel->argument_count
                                     ? &given[i]
                                     : &module->bindings[module->variables_of_kernels[index][i]];
        arguments[i] = as_argument(&kernel->parameters[i], data, &rooms[i]);
    }
    int64_t grid[3], block[3];
    for (int axis = 0; axis < 3; axis++) {
        grid[axis] = axis && !launch->grid[axis] ? 1 : launch->grid[axis];
        block[axis] = axis && !launch->block[axis] ? 1 : launch->block[axis];
    }
    Visit visit;
    CufjitStatus status = jit_enter(&module->device, &visit);
    if (status)
        return status;
    cufrt_push_launch(grid, block, launch->shared_bytes, cufrt_on_gpu() ? launch->stream : NULL,
                      NULL);
    status = jit_device_result(cufrt_try_launch(module->image.kernels[index], arguments),
                               "run the kernel");
    jit_leave(&visit);
    return status;
}

CufjitStatus cufjit_launch(CufjitModule *module, const CufjitKernel *kernel,
                           const CufjitLaunch *launch, const CufjitData *arguments, int count) {
    if (!module || !kernel || !launch || (count && !arguments))
        return jit_fail(CUFJIT_ERROR_ARGUMENT,
                        "the module, the kernel, the launch or its arguments are NULL");
    int index = 0;
    while (index < module->program->kernels.count &&
           cufjit_kernel(module->program, index) != kernel)
        index++;
    if (index == module->program->kernels.count)
        return jit_fail(CUFJIT_ERROR_ARGUMENT, "the kernel is not of the module's program");
    if (count != kernel->argument_count)
        return jit_fail(CUFJIT_ERROR_ARGUMENT, "kernel '%s' takes %d arguments, not %d",
                        kernel->name, kernel->argument_count, count);
    for (int i = 0; i < count; i++)
        if (jit_check_data(&kernel->parameters[i], &arguments[i], "argument"))
            return CUFJIT_ERROR_ARGUMENT;
    return launch_checked(module, index, launch, arguments);
}

CufjitStatus cufjit_synchronize(CufjitModule *module, void *stream) {
    if (!module)
        return jit_fail(CUFJIT_ERROR_ARGUMENT, "the module is NULL");
    Visit visit;
    CufjitStatus status = jit_enter(&module->device, &visit);
    if (status)
        return status;
    status = jit_device_result(
        cufrt_backend->await_stream(module->device, cufrt_on_gpu() ? stream : NULL),
        "finish the stream's work");
    jit_leave(&visit);
    return status;
}
