// Specialised PTX and the choices of tuning, on disk, shared by processes. Any failure is a miss.
#pragma once

#include "rt/include/cufrt_digest.h"

#include <limits.h>
#include <stdbool.h>

bool cufrt_jit_is_logging(void); // then a damaged entry is reported

char *cufrt_cache_read(Digest key); // the caller frees it; NULL for a miss
void cufrt_cache_write(Digest key, const char *text);

// Tells other processes that this one is making the entry, until it is released or the process
// ends. Returns false if another has that claim. Where files cannot be locked, every claim
// succeeds.
typedef struct CacheClaim {
    int file;
    char path[PATH_MAX + sizeof ".lock"];
} CacheClaim;
bool cufrt_cache_claim(Digest key, CacheClaim *claim);
void cufrt_cache_release(const CacheClaim *claim);
