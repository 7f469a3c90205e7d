// The pass that lets a directive's inner loops join its own.
#pragma once

#include "codegen/nest/analysis.h"

void share_inner_loops(Work *work, Nest *nest);
