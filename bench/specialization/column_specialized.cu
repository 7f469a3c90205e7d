// The twin of column_specialized.cuf.
#include "column.cu"
