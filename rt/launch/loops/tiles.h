// Launches a loop's tiled kernel in place of its ordinary one, where that is right and pays.
#pragma once

#include "rt/launch/loops/shapes.h"

// `trips` has the count of each of CufTiling.inner_loops. Returns false if it launched nothing.
bool cufrt_launch_tiles(const Loop *loop, const int64_t *trips, void *const *arguments);
