// What generated code knows of spreading a kernel's loops. It is part of the ABI of cufrt_abi.h.
//
// A launch in 2^n parts has 2^n times the blocks in z, and the low n bits of a block's z say which
// copy of the user's block it is. With more than one part, there is a launch for each phase.
#pragma once

#include "cufrt_abi.h"

// The kernel's *spread word* has n in its low bits, and above them a bit for each phase to leave
// out. So with 0 it does all its work in the user's grid.
enum { CUF_SPREAD_PHASE_SHIFT = 4 };

enum { CUF_IS_STORED = 1 << 8 }; // in CufParameter.aliasing, of its arrays and a loop kernel's

enum { CUF_TRIP_SCALE = 1024 };

// `factor` times the integer of `size` bytes, 4 or 8, at `offset` among the parameter bytes.
typedef struct CufTripTerm {
    int32_t offset, size;
    int64_t factor;
} CufTripTerm;

// codegen/nest/spread/spreading.h explains these.
struct CufSpreading {
    int32_t word_offset; // of an int32_t among the parameter bytes
    int32_t phases;
    uint32_t spread_phases;
    int32_t is_cyclic;
    int64_t trip_cost, repeated_cost;
    // CUF_TRIP_SCALE times the trips is about the constant plus the terms, if they are known.
    int32_t trips_are_known, term_count;
    int64_t constant;
    const CufTripTerm *terms;
};
