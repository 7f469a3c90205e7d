// Lays out the bytes that a kernel receives.
#pragma once

#include "rt/core/backend.h"

// Fills `size` bytes at launch->parameters, and chooses launch->variant. `arguments` are those of
// cuf_launch.
Status cufrt_put_parameters(Launch *launch, const CufParameter *parameters, int count, size_t size,
                            void *const *arguments);

// Fails if one of the parameters that were put is memory that cudaDeviceReset has taken. It
// also tells an assignment of them.
Status cufrt_check_addresses(const Launch *launch);

// Whether C_F_POINTER may have made data overlap, or a component may be large, in a way that the
// usual variant does not allow.
bool cufrt_needs_general_variant(const Launch *launch);

// Whether an array with CUF_IS_STORED overlaps another.
bool cufrt_has_stored_alias(const Launch *launch);

typedef enum Suitability {
    SUITS_USUAL_VARIANT,
    SUITS_GENERAL_VARIANT,
    SUITS_ONLY_PROGRAMS_ORDER, // it has a stored alias
} Suitability;

// What a launch with these arguments could take.
Suitability cufrt_judge_arguments(CufKernel *kernel, void *const *arguments);

// The stream that cudaforSetDefaultStream has given the first of the kernel's arrays to have one.
Stream cufrt_tied_stream(CufKernel *kernel, void *const *arguments);

// Whether no two of the kernel's arrays overlap. Where one that is passed as an address ends is not
// known, so only its start is compared, unless `may_point` or C_F_POINTER has made a view. With
// `must_be_local` they must also be on the current device.
bool cufrt_has_separate_arrays(CufKernel *kernel, void *const *arguments, bool may_point,
                               bool must_be_local);
