// The plan of a copy between two sections, and its execution by one thread of the host.
#pragma once

#include "rt/memory/section.h"

// The target is not empty. The source has its shape, or is a scalar for every element.
void cufrt_plan_copy(CopyPlan *plan, const Section *target, const Section *source);

void cufrt_add_axis(CopyPlan *plan, Axis axis); // in its place by the target's stride
Axis cufrt_take_axis(CopyPlan *plan, int index);

// Keeps `count` steps of an axis, from `first` on.
void cufrt_narrow_axis(CopyPlan *plan, int index, int64_t first, int64_t count);

// The largest power of two, up to MOST_PATTERN_BYTES, that divides its addresses, strides and
// width.
int cufrt_plan_alignment(const CopyPlan *plan);

void cufrt_copy_on_host(const CopyPlan *plan);
void cufrt_fill_on_host(const CopyPlan *plan, const Pattern *pattern);
