// A call of MPI, and what routines.def says about its arguments.
#pragma once

#include "rt/mpi/library.h"

enum { MPI_ARGUMENTS = 14, MPI_BUFFERS = 3 }; // the most that a routine has

typedef enum RoutineKind {
    BLOCKING,
    NONBLOCKING,
    PERSISTENT,
    BEGINS, // a split collective on a file, which stands for the request
    ENDS,
    STARTS,
    COMPLETES,
    FREES,
    UNSTAGED,
} RoutineKind;

// On which ranks a buffer is used, given the argument `rank`.
typedef enum Role {
    EVERYWHERE,
    WITH_PEER, // unless it is MPI_PROC_NULL
    AT_ROOT,
    AT_LEAF,   // everywhere but in the root's group of an intercommunicator
    BROADCAST, // read at the root, and written at the leaves
} Role;

typedef enum Spread {
    ONCE,             // `count` items
    FOR_EACH_RANK,    // as many for each rank or neighbour
    BY_DISPLACEMENTS, // an array of counts
    BY_TYPES,         // arrays of counts and types; the displacements are in bytes
    EQUAL_SHARES,     // an input has `count` items for each rank, and an output this rank's share
    SHARES,           // the same, with an array of counts
} Spread;

// Each int8_t is the position of an argument, or 0 for none.
typedef struct BufferRule {
    int8_t at;
    bool is_written;
    int8_t count, type, displacements, rank;
    bool has_wide_count;
    Role role;
    Spread spread;
} BufferRule;

typedef struct Routine {
    const char *name;
    RoutineKind kind;
    int8_t comm, request;
    bool among_neighbours;
    bool needs_host; // some MPIs that are CUDA-aware take no device memory here
    BufferRule buffers[MPI_BUFFERS];
} Routine;

typedef struct MpiCall {
    const Routine *routine;
    MpiProcedure *procedure;
    bool has_descriptors, has_wide_counts;
    void *arguments[MPI_ARGUMENTS];
    // For the routines of requests. C passes a count by value, and has handles of its own.
    bool is_from_c, has_request_by_value;
    int result; // the error code that C is given
} MpiCall;

static inline void *cufrt_mpi_argument(const MpiCall *call, int position) {
    return call->arguments[position - 1];
}

// A handle of mpi_f08 is a type that holds the integer.
static inline int32_t cufrt_mpi_integer(const MpiCall *call, int position) {
    return *(const int32_t *)cufrt_mpi_argument(call, position);
}

static inline void cufrt_mpi_forward(MpiCall *call) {
    void *const *a = call->arguments;
    call->result = call->procedure(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9],
                                   a[10], a[11], a[12], a[13]);
}

// Makes the call, with whatever its buffers need.
void cufrt_mpi_call(MpiCall *call);
