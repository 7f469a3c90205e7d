// The MPI that the program is linked with. Its Fortran routines are the same in every MPI, so the
// runtime needs no header of it.
#pragma once

#include "rt/core/status.h"

#include <stdint.h>

// On x86-64 such a call passes addresses as a call with any prototype does. Only C's give a result.
typedef int MpiProcedure(void *first, ...);

#define SERVICE(name) __attribute__((weak)) MpiProcedure pmpi_##name##_;
#include "rt/mpi/services.def"
#undef SERVICE

// Calls a routine of services.def, and stops the program if it fails.
#define ASK_MPI(name, ...)                                                                         \
    do {                                                                                           \
        int32_t error_ = 0;                                                                        \
        if (!pmpi_##name##_)                                                                       \
            cufrt_stop(NULL, "cannot stage a buffer for MPI: it has no pmpi_" #name);              \
        pmpi_##name##_(__VA_ARGS__, &error_);                                                      \
        if (error_)                                                                                \
            cufrt_stop(NULL, "cannot stage a buffer for MPI: mpi_" #name " gave error %d",         \
                       error_);                                                                    \
    } while (0)

// The constants in which Open MPI and the MPICH family differ.
typedef struct MpiConstants {
    int32_t proc_null, root, comm_self, request_null, cart, graph;
} MpiConstants;

typedef enum MpiReach {
    REACHES_HOST,       // and no device memory
    REACHES_DEVICE,     // it is CUDA-aware
    REACHES_EVERYTHING, // also in the routines that are marked `needs_host`
} MpiReach;

typedef struct MpiLibrary {
    MpiConstants constants;
    MpiReach reach;
    const void *bottom[2], *in_place[2]; // the addresses that stand for each, or NULL
} MpiLibrary;

// Of an array of C's requests: the Fortran handle of one, and making the first MPI_REQUEST_NULL.
int32_t cufrt_mpi_c_request(const void *requests, int index);
void cufrt_mpi_clear_c_request(void *request);

// After MPI_Init, and once the runtime has started.
const MpiLibrary *cufrt_mpi(void);

static inline bool cufrt_mpi_is_one_of(const void *address, const void *const sentinels[2]) {
    return address && (address == sentinels[0] || address == sentinels[1]);
}
