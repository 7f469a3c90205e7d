// What a call does with a buffer on this rank.
#pragma once

#include "rt/mpi/layout.h"
#include "rt/mpi/routines.h"

typedef enum Usage { UNUSED, READ, WRITTEN } Usage;

Usage cufrt_mpi_usage(const MpiCall *call, const BufferRule *rule);
Layout cufrt_mpi_layout(const MpiCall *call, const BufferRule *rule); // of a buffer that is used
void *cufrt_mpi_buffer_address(const MpiCall *call, const BufferRule *rule);

// Whether the datatypes, which hold absolute addresses, reach device memory from MPI_BOTTOM.
bool cufrt_mpi_bottom_is_on_device(const MpiCall *call, const BufferRule *rule);
