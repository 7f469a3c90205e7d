// Machine code from NVIDIA's ptxas, for the GPUs that are named or present, and the reports on
// kernels.
#pragma once

#include "driver/options/request.h"

// Also does what -gpu=keep asks. The PTX always serves, so it is no error if ptxas is missing or
// fails.
bool ptxas_assemble(const Request *request, Context *context, const char *source,
                    Assembly *assembly);
