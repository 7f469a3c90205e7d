// Plain Fortran goes to gfortran as it is, unless gfortran would accept it and then get it wrong.
#pragma once

#include "driver/command/request.h"
#include "frontend/support/buffer.h"

typedef struct Repair {
    Buffer text;    // to compile in place of the source; empty if the source needs no repair
    bool has_slips; // that the parser mended; under -std= they have been reported as errors
} Repair;

Repair repair_plain_fortran(const Request *request, Options options, const char *source);
