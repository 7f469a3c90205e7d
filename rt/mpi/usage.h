// What a call does with a buffer on this rank.
#pragma once

#include "rt/include/cufrt_abi.h"
#include "rt/mpi/layout.h"
#include "rt/mpi/routines.h"

typedef enum Usage { UNUSED, READ, WRITTEN } Usage;

Usage cufrt_mpi_usage(const MpiCall *call, const BufferRule *rule);
Layout cufrt_mpi_layout(const MpiCall *call, const BufferRule *rule); // of a buffer that is used
void *cufrt_mpi_buffer_address(const MpiCall *call, const BufferRule *rule);

// The memory furthest from the host that the datatypes, which hold absolute addresses, reach from
// MPI_BOTTOM.
CufMemory cufrt_mpi_memory_from_bottom(const MpiCall *call, const BufferRule *rule);
