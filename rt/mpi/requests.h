// Operations whose staged buffers outlive their call. Safe from several threads.
#pragma once

#include "rt/mpi/buffers.h"

typedef struct Operation {
    const Routine *routine;
    StagedBuffer buffers[MPI_BUFFERS];
    int32_t handle; // of its request, or of the file of a split collective
    bool is_active;
    struct Operation *next;
} Operation;

void cufrt_mpi_fetch_all(Operation *operation); // which makes it active
void cufrt_mpi_free_operation(Operation *operation);

// Takes over an operation, from calloc, that `call` has just made.
void cufrt_mpi_follow(Operation *operation, const MpiCall *call);

// Each makes a call of its kind.
void cufrt_mpi_start(MpiCall *call);
void cufrt_mpi_complete(MpiCall *call);
void cufrt_mpi_end_split(MpiCall *call);
void cufrt_mpi_free_request(MpiCall *call);
