// Plain Fortran goes to gfortran as it is, unless gfortran would accept it and then get it wrong.
#pragma once

#include "driver/command/request.h"
#include "frontend/support/buffer.h"

// The text to compile in place of the source. It is empty if the source needs no repair.
Buffer repair_plain_fortran(const Request *request, Options options, const char *source);
