// Which bytes of a buffer an operation uses. A receive must write back no others: a kernel or
// another receive may be changing what lies between them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { PIECE_RANK = 4 };

// Runs of `width` bytes. The offset is from the buffer's address.
typedef struct Piece {
    int64_t offset, width;
    int rank;
    int64_t extents[PIECE_RANK], strides[PIECE_RANK];
} Piece;

typedef struct Layout {
    Piece *pieces; // from malloc
    int64_t count, capacity;
    int64_t begin, end;  // the least range of offsets that holds them
    bool is_interleaved; // so that the runs of one piece may overlap
} Layout;

void cufrt_layout_add_bytes(Layout *layout, int64_t offset, int64_t size);

// Adds `count` items of an MPI datatype, starting `offset` bytes and `index` items in.
void cufrt_layout_add_items(Layout *layout, int32_t type, int64_t count, int64_t offset,
                            int64_t index);

// Stops the program if there is no memory.
void *cufrt_mpi_require_memory(void *allocated);
