// The program's own definitions of MPI's routines for requests.
#pragma once

#include "rt/mpi/routines.h"

// A reference to it brings them in from the archive.
extern const char cufrt_mpi_interposers;
