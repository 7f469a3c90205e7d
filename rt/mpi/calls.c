// Decides, for each buffer of a call, whether MPI gets its address or a host copy.
#include "rt/core/devices.h"
#include "rt/core/ordering.h"
#include "rt/memory/memory.h"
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
        cufrt_note_foreign_user(); // other ranks can reach it from now on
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
        bool is_bottom = cufrt_mpi_is_one_of(address, cufrt_mpi()->bottom);
        CufMemory memory = is_bottom ? cufrt_mpi_memory_from_bottom(call, rule)
                           : address ? cufrt_memory_at(address)
                                     : CUF_MEMORY_HOST;
        if (cufrt_is_host_memory(memory))
            continue;
        if (is_bottom && memory != CUF_MEMORY_MANAGED && cufrt_mpi()->reach == REACHES_HOST)
            refuse(call, "device memory by MPI_BOTTOM");
        if (!is_bottom && needs_staging(call, address, memory)) {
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

// The call may come here again on its way to MPI, through interposers.c.
static void act_on_requests(MpiCall *call) {
    static _Thread_local bool is_acting;
    if (is_acting) {
        cufrt_mpi_forward(call);
        return;
    }
    is_acting = true;
    if (call->routine->kind == STARTS && starts_follow_kernels)
        cufrt_mpi_await_kernels(call->routine->name, NULL);
    if (call->routine->kind == STARTS)
        cufrt_mpi_start(call);
    else if (call->routine->kind == COMPLETES)
        cufrt_mpi_complete(call);
    else
        cufrt_mpi_free_request(call);
    is_acting = false;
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
    case COMPLETES:
    case FREES: act_on_requests(call); break;
    case ENDS: cufrt_mpi_end_split(call); break;
    default: communicate(call); break;
    }
}
