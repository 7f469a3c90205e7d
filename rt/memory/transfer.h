// Copies and fills of sections, as few operations of the backend. They are ordered in the stream,
// and may or may not be done on return. The device is ready, and no section is empty.
#pragma once

#include "rt/memory/allocations.h"
#include "rt/memory/section.h"

// The sections have one shape. They may overlap.
Status cufrt_copy_section(const Section *target, const Section *source, Stream stream);

// `value` is one element, in host memory. It is not needed after the return.
Status cufrt_fill_section(const Section *target, const void *value, Stream stream);

// The same for CUDA's memory, with no kernel, whose loading a single small fill would not repay.
Status cufrt_fill_by_copies(const Section *target, const void *value, Stream stream);

// Whether the allocation and the stream are the current device's own, as the next two need. The
// copy's source is a scalar or has the target's shape, and they do not overlap.
bool cufrt_is_on_device(const Allocation *allocation, Stream stream);
Status cufrt_copy_on_device(const Section *target, const Section *source, Stream stream);
Status cufrt_fill_on_device(const Section *target, const void *value, Stream stream);

// The model's elements in the model's order of addresses, with no gaps.
Section cufrt_squeezed_section(const Section *model, char *address, CufMemory memory);

// Finds the allocation that a section is in, and takes the section's memory from it. `allocation`
// is zero if there is none. Fails if the section has no address, or leaves the allocation.
Status cufrt_place_section(Section *section, Allocation *allocation);

// Must follow each write to an allocation: it may be constant data, of which there are copies.
Status cufrt_after_write(const Allocation *allocation, Stream stream);

Status cufrt_await(Stream stream);
