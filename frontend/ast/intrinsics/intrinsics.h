// Fortran's intrinsic procedures, with the common extensions. CUDA's are ordinary procedures in the
// cudadevice module.
#pragma once

#include "frontend/ast/symbol.h"

// intrinsics.def has a row for each generic, such as INTRINSIC_SQRT. A specific name such as DSQRT
// or FLOAT gives a call to its generic, converted where the result's type differs.
typedef enum IntrinsicId {
#define INTRINSIC(id, ...) INTRINSIC_##id,
#include "frontend/ast/intrinsics/intrinsics.def"
    INTRINSIC_COUNT_OF_IDS
} IntrinsicId;

typedef enum IntrinsicClass {
    INTRINSIC_CLASS_ELEMENTAL,
    INTRINSIC_CLASS_INQUIRY, // does not read its first argument's data
    INTRINSIC_CLASS_TRANSFORMATIONAL,
    INTRINSIC_CLASS_SUBROUTINE,
} IntrinsicClass;

struct Intrinsic {
    IntrinsicId id;
    const char *name;
    IntrinsicClass class;
};

// The codes of ieee_class_type and ieee_round_type in frontend/modules/intrinsic_modules.c.
enum {
    IEEE_SIGNALING_NAN = 1,
    IEEE_QUIET_NAN,
    IEEE_NEGATIVE_INFINITY,
    IEEE_NEGATIVE_NORMAL,
    IEEE_NEGATIVE_SUBNORMAL,
    IEEE_NEGATIVE_ZERO,
    IEEE_POSITIVE_ZERO,
    IEEE_POSITIVE_SUBNORMAL,
    IEEE_POSITIVE_NORMAL,
    IEEE_POSITIVE_INFINITY,
};
enum { IEEE_DOWN = 1, IEEE_NEAREST, IEEE_TO_ZERO, IEEE_UP };
enum { IEEE_A_NORMAL_VALUE = 42 }; // what gfortran's IEEE_VALUE gives

// Whether an elemental intrinsic can do without the argument at that position, which counts from 0.
static inline bool intrinsic_element_is_optional(IntrinsicId id, int position) {
    return id == INTRINSIC_CMPLX
               ? position >= 1
               : position >= 2 &&
                     (id == INTRINSIC_MAX || id == INTRINSIC_MIN || id == INTRINSIC_ISHFTC ||
                      id == INTRINSIC_INDEX || id == INTRINSIC_SCAN || id == INTRINSIC_VERIFY);
}

// The reductions that nvfortran does on the device, even for a managed array.
static inline bool intrinsic_is_in_cudafor(IntrinsicId id) {
    return id == INTRINSIC_SUM || id == INTRINSIC_MAXVAL || id == INTRINSIC_MINVAL ||
           id == INTRINSIC_MAXLOC || id == INTRINSIC_MINLOC || id == INTRINSIC_DOT_PRODUCT;
}
