// Host code that only launches kernels, moves data and calls. Nearly all of its run time is the
// runtime's, but gfortran's higher levels spend long on the descriptors that it builds.
#pragma once

#include "driver/options/request.h"

// Adds flags to gfortran's command that lower its level, if all of the program's host code is such.
void launch_code_lower_level(const Request *request, const Program *program, StringList *command);
