// The twin of sum.cuf.
#include "loop_sum.cu"
