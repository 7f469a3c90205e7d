// The twin of loop_unaligned.cuf.
#define SKIPPED 1
#include "loop_triad.cu"
