// What libcufrt asks of libcufjit.so to specialise a kernel. It is not for other callers.
#pragma once

#include "cufrt_abi.h"

#include <stdbool.h>

enum { CUFJIT_SPECIALIZE_VERSION = 2 };

typedef struct CufjitValue {
    int64_t parameter; // as in a CufFixable; or -1 for the first CufGuessable, and so on
    uint64_t bits;
} CufjitValue;

// It is sent and digested as bytes, so it has no pointer and no padding.
typedef struct CufjitSettings {
    int32_t is_linked; // to other images, which may call its procedures
    int32_t architecture, ptx_version;
    int32_t block[3]; // zeros for any
    int32_t factor;   // of a coarse copy, if not that in its name
} CufjitSettings;

typedef struct CufjitSpecialization {
    CufjitSettings settings;
    const void *bitcode;
    size_t bitcode_size;
    const char *entry;
    const CufjitValue *values;
    size_t value_count;
} CufjitSpecialization;

// `text` is the PTX of a module with that one entry, or on failure the cause or NULL. The caller
// frees it. The entry has the same parameters as before.
bool cufjit_specialize(const CufjitSpecialization *wanted, char **text);
