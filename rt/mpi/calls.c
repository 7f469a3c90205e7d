// Decides, for each buffer of a call, whether MPI gets its address or a host copy.
#include "rt/core/devices.h"
#include "rt/core/memory.h"
#include "rt/mpi/requests.h"

#include <stdlib.h>

// Whether a persistent request has the address of device or managed memory.
static atomic_bool starts_follow_kernels;

static _Noreturn void refuse(const MpiCall *call, const char *what) {
    cufrt_stop(NULL,
               "cannot pass %s to %s: this MPI is not CUDA-aware, and the call cannot be staged "
               "through the host",
               what, call->routine->name);
}

// gfortran frees the temporary of a strided section when the call returns.
static bool would_outlive_temporary(const MpiCall *call, const void *address) {
    return call->routine->kind != BLOCKING && cufrt_find_packed(address, &(Packed){0});
}

static bool needs_staging(const MpiCall *call, const void *address, CufMemory memory) {
    MpiReach reach = cufrt_mpi()->reach;
    if (call->routine->kind == UNSTAGED) {
        if (reach == REACHES_HOST && memory != CUF_MEMORY_MANAGED)
            refuse(call, "device memory");
        return false;
    }
    // Managed memory too: a network card or another process may be unable to reach it.
    return reach == REACHES_HOST || (reach == REACHES_DEVICE && call->routine->needs_host) ||
           memory == CUF_MEMORY_CONSTANT || would_outlive_temporary(call, address);
}

// Returns NULL if no buffer is staged.
static Operation *prepare_buffers(MpiCall *call) {
    const Routine *routine = call->routine;
    Operation *operation = NULL;
    for (int i = 0; i < MPI_BUFFERS && routine->buffers[i].at; i++) {
        const BufferRule *rule = &routine->buffers[i];
        const void *address = cufrt_mpi_buffer_address(call, rule);
        if (cufrt_mpi_is_one_of(address, cufrt_mpi()->bottom) &&
            cufrt_mpi()->reach == REACHES_HOST && cufrt_mpi_bottom_is_on_device(call, rule))
            refuse(call, "device memory by MPI_BOTTOM");
        CufMemory memory = address ? cufrt_memory_at(address) : CUF_MEMORY_HOST;
        if (cufrt_is_host_memory(memory))
            continue;
        if (needs_staging(call, address, memory)) {
            operation = operation ?: cufrt_mpi_require_memory(calloc(1, sizeof *operation));
            operation->routine = routine;
            cufrt_mpi_stage(&operation->buffers[i], call, rule, memory);
        } else if (routine->kind == PERSISTENT) {
            starts_follow_kernels = true;
        } else {
            cufrt_mpi_await_kernels(routine->name, address);
        }
    }
    return operation;
}

static void communicate(MpiCall *call) {
    Operation *operation = prepare_buffers(call);
    if (operation && call->routine->kind != PERSISTENT)
        cufrt_mpi_fetch_all(operation);
    cufrt_mpi_forward(call);
    if (operation && call->routine->kind == BLOCKING)
        cufrt_mpi_free_operation(operation);
    else if (operation)
        cufrt_mpi_follow(operation, call);
}

void cufrt_mpi_call(MpiCall *call) {
    if (!call->procedure)
        cufrt_stop(NULL, "cannot call %s: no library of the program has it", call->routine->name);
    if (!cufrt_has_started()) {
        cufrt_mpi_forward(call);
        return;
    }
    switch (call->routine->kind) {
    case STARTS:
        if (starts_follow_kernels)
            cufrt_mpi_await_kernels(call->routine->name, NULL);
        cufrt_mpi_start(call);
        break;
    case COMPLETES: cufrt_mpi_complete(call); break;
    case ENDS: cufrt_mpi_end_split(call); break;
    case FREES: cufrt_mpi_free_request(call); break;
    default: communicate(call); break;
    }
}
