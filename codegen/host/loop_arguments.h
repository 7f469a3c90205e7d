// What the host passes to a loop kernel for each piece of its data.
#pragma once

#include "codegen/host/data/mirrors.h"
#include "codegen/nest/loop_kernel.h"

// Returns the actual argument. If that is a temporary, it changes `dummy` to suit.
const char *loop_argument(Site *site, const Capture *capture, Symbol *dummy, Mirrors mirrors);

// A limit of an inner loop, which no iteration may reach. It is 0 if it cannot be evaluated.
const char *loop_limit(Site *site, const StatementText *text, Expr *limit);

Mirrors loop_mirrors(Site *site, const LoopKernel *kernel); // of the arrays that it is given
