// For the preprocessor alone: MPI's declarations, then the rows of the table, for check_rows.py.
#include <mpi-ext.h>
#include <mpi.h>

#include "rt/mpi/routines.h"

#define ROUTINE(name, ...) ROW name __VA_ARGS__ END_ROW
#include "rt/mpi/routines.def"
