// Cuts kernels out of an object's PTX, each with what it calls and reads, so that it can be
// compiled without the rest. The runtime does that for the driver, and the command for ptxas.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// PTX of this length takes about a second to compile. In a shorter text, even the variants that
// seldom run are worth having ready.
enum { PTX_SHORT_BYTES = 256 * 1024 };

typedef struct PtxIndex PtxIndex;

// NULL if there is no memory. The text must outlive the result, which `free` releases.
PtxIndex *cufrt_index_ptx(const char *ptx);

// False for PTX whose debug information describes all its functions together.
bool cufrt_can_cut_ptx(const PtxIndex *index);

size_t cufrt_ptx_length(const PtxIndex *index);
size_t cufrt_entry_length(const PtxIndex *index, const char *entry); // 0 if there is none

// `names` are of entries and variables in the first of `count` texts that are linked together.
// Gives what they need of each text, for the caller to free. False, with no texts, if there is no
// memory.
bool cufrt_cut_ptx(const PtxIndex *const *indexes, int count, const char *const *names,
                   int name_count, char **texts);

bool cufrt_ptx_mentions(const char *ptx, const char *name);
