// The twin of sum.cuf.
#include "../loops/loop_sum.cu"
