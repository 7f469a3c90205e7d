// Making constants, and laying them out in memory.
#pragma once

#include "frontend/ast/symbol.h"

// Elements or steps that are not counted, so that a long file does not use up its allowance.
enum { CONSTANT_SMALL = 256 };

// A kind of real, in the terms of F2018 16.4.
typedef struct RealModel {
    int kind, digits, min_exponent, max_exponent, precision, range;
} RealModel;

// NULL when there is no such kind.
const RealModel *real_model(int kind);

// The nearest value of that kind, which may be an infinity.
long double real_round(long double value, int kind);

// Whether the file may spend this much more on evaluating constants.
bool constant_afford(Context *context, int64_t work);

// Follows an error about a missing value with the limits, if one of them may be its cause.
void constant_note_limits(Context *context);

// Zeroed elements; `extents` is copied. NULL when an extent is unknown, or the array is over a
// limit.
Constant *constant_new(Context *context, Type type, int rank, const int64_t *extents);

// A scalar repeated, or an array's elements, in the shape of `symbol`. NULL when that shape is not
// constant, the sizes differ, or it is too large to hold.
const Constant *constant_in_shape_of(Context *context, const Constant *value, const Symbol *symbol);

// Writes count * type_size(type) bytes as they are in memory; undefined parts are zero.
void constant_to_bytes(const Constant *value, void *bytes);

// Whether those bytes would all be zero. It may miss that they are.
bool constant_is_zero(const Constant *value);

// constant_to_bytes in new memory, for the device. NULL, after an error, when the file has too
// many.
char *constant_lay_out(Context *context, const Constant *value, Location at, int64_t *size);

// The inverse of constant_to_bytes, into the elements of `value`. False when a Constant cannot hold
// exactly those bytes.
bool constant_from_bytes(Context *context, Constant *value, const void *bytes);

// The default initial value of one element, or NULL when the type has none. An allocatable
// component counts as one. A scalar stands for a component array that is too large to hold.
// Reports a default that could not be folded.
const Constant *constant_default_of(Context *context, DerivedType *type);
