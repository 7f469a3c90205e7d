// What the ranks of an NCCL communicator share, to find one another.
#pragma once

typedef struct ncclUniqueId {
    char internal[128];
} ncclUniqueId;
