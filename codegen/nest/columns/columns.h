// Joins the loops in which one thread goes up or down a column, and shrinks the local arrays that
// carry values between them.
#pragma once

#include "frontend/ast/program.h"
#include "frontend/effects/flow/flow.h"

// Once spreading is planned. It changes the statements of kernels, and of what they call.
void columns_join(Effects *effects, Program *program);
