// What cuSPARSE 12 dropped and Fortran programs still call, made from its generic routines.
#pragma once

#include "rt/libraries/types_table.h"

int32_t cufrt_dense_to_csr(void *handle, int32_t type, int32_t rows, int32_t columns, void *matrix,
                           int32_t leading, void *description, void *values, int32_t *row_starts,
                           int32_t *column_numbers);
