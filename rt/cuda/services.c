// The driver sets aside a whole stack for every thread that the GPU can hold, some 270,000 on an
// H100. So the limit is raised only for a kernel whose stack can grow.
#include "rt/cuda/services.h"

#include "rt/cuda/graphs.h"
#include "rt/output/mailbox.h"

#include <stdatomic.h>

enum {
    DEFAULT_BUDGET = 16 * 1024,
    LEAST_BUDGET = 1024,
    MEMORY_SHARE = 16,     // the default takes at most this fraction of the free memory
    COPY_SHARE = 64,       // likewise, for what a specialised copy adds
    CALL_ALLOWANCE = 1024, // for frames that no budget is charged with
};

static _Atomic size_t budgets[CUF_MAX_DEVICES], needed_limits[CUF_MAX_DEVICES];

static bool any_grows_stack(const Linked *linked) {
    bool grows = false;
    for (int i = 0; i < linked->count; i++)
        grows |= linked->images[i]->grows_stack != 0;
    return grows;
}

// The bytes of free memory for each thread that the GPU can hold.
static Status measure_room(int device, size_t *room) {
    int processors, threads;
    size_t available, total;
    DriverDevice handle = cufrt_driver_device(device);
    TRY(cufrt_driver.cuDeviceGetAttribute(&processors, DRIVER_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
                                          handle));
    TRY(cufrt_driver.cuDeviceGetAttribute(
        &threads, DRIVER_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, handle));
    TRY(cufrt_driver.cuMemGetInfo(&available, &total));
    *room = available / processors / threads;
    return STATUS_OK;
}

static Status choose_budget(int device) {
    size_t room, limit;
    TRY(measure_room(device, &room));
    TRY(cufrt_driver.cuCtxGetLimit(&limit, LIMIT_STACK_SIZE));
    size_t budget = DEFAULT_BUDGET;
    while (budget > LEAST_BUDGET && budget > room / MEMORY_SHARE)
        budget /= 2;
    budgets[device] = cufrt_stack_setting((int)(limit > budget ? limit : budget));
    return STATUS_OK;
}

Status cufrt_set_services(int device, DriverModule module, const Linked *linked) {
    DriverAddress address;
    size_t size;
    Status status = cufrt_driver.cuModuleGetGlobal(&address, &size, module, CUF_SERVICES_NAME);
    if (status)
        return status == STATUS_SYMBOL_NOT_FOUND ? STATUS_OK : status;
    if (any_grows_stack(linked) && !budgets[device])
        TRY(choose_budget(device));
    CufServices services = {.stack_bytes = (int64_t)budgets[device]};
    TRY(cufrt_open_mailbox(device, &services.mailbox));
    Stream side;
    TRY(cufrt_side_stream(device, &side));
    TRY(cufrt_driver.cuMemcpyAsync(address, (DriverAddress)&services, sizeof services, side));
    return cufrt_driver.cuStreamSynchronize(side);
}

Status cufrt_reserve_stack(int device, const CufKernel *kernel, DriverFunction function) {
    const Linked *linked;
    TRY(cufrt_linked_images(kernel->image, &linked));
    if (!(kernel->flags & CUF_KERNEL_READS_STACK_SIZE) || !any_grows_stack(linked))
        return STATUS_OK;
    int fixed;
    size_t limit;
    TRY(cufrt_driver.cuFuncGetAttribute(&fixed, DRIVER_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, function));
    TRY(cufrt_driver.cuCtxGetLimit(&limit, LIMIT_STACK_SIZE));
    size_t needed = budgets[device] + fixed + CALL_ALLOWANCE;
    Status status =
        needed > limit ? cufrt_driver.cuCtxSetLimit(LIMIT_STACK_SIZE, needed) : STATUS_OK;
    if (status)
        return cufrt_explain(status,
                             "the GPU has no room to give each thread a stack of %zu bytes; "
                             "CUF_STACK_SIZE sets its size",
                             needed);
    if (needed > needed_limits[device])
        needed_limits[device] = needed;
    return STATUS_OK;
}

Status cufrt_check_copys_stack(int device, DriverFunction ordinary, DriverFunction copy) {
    int before, after;
    TRY(cufrt_driver.cuFuncGetAttribute(&before, DRIVER_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, ordinary));
    TRY(cufrt_driver.cuFuncGetAttribute(&after, DRIVER_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, copy));
    size_t room;
    if (after <= before)
        return STATUS_OK;
    TRY(measure_room(device, &room));
    return (size_t)(after - before) <= room / COPY_SHARE
               ? STATUS_OK
               : cufrt_explain(STATUS_MEMORY_ALLOCATION, "its stack would take too much memory");
}

Status cufrt_set_stack_limit(int device, size_t bytes) {
    size_t needed = needed_limits[device];
    return IN_CONTEXT(device, cuCtxSetLimit(LIMIT_STACK_SIZE, bytes > needed ? bytes : needed));
}

void cufrt_forget_services(int device) {
    budgets[device] = needed_limits[device] = 0;
}
