// Types and constant values.
#pragma once

#include "frontend/support/context.h"

enum { MAX_RANK = 15 };

typedef struct DerivedType DerivedType;
typedef struct Expr Expr;

typedef enum TypeCategory {
    // In host code, something we could not or need not work out. In device code, the mark of an
    // error that was already reported. Either way nothing further is reported about it.
    TYPE_UNKNOWN,
    TYPE_INTEGER,
    TYPE_REAL,
    TYPE_COMPLEX,
    TYPE_LOGICAL,
    TYPE_CHARACTER,
    TYPE_DERIVED,
    TYPE_BOZ,  // a constant whose bits are in Scalar.integer
    TYPE_ANY,  // type(*) and class(*); also null() with no mold
    TYPE_NONE, // of a subroutine call, or a procedure's name
} TypeCategory;

enum { LENGTH_UNKNOWN = -1 };

typedef struct Type {
    TypeCategory category;
    int kind; // as in gfortran: bytes, and for complex the bytes of one part
    bool polymorphic;
    bool kind_is_default; // and so may be 8 only because of -i8 or -r8
    DerivedType *derived;
    int64_t length; // of a character type; LENGTH_UNKNOWN unless it is constant
} Type;

static inline Type type_of(TypeCategory category, int kind) {
    return (Type){.category = category, .kind = kind};
}

static inline Type type_character(int64_t length) {
    return (Type){.category = TYPE_CHARACTER, .kind = 1, .length = length};
}

static inline Type type_derived(DerivedType *derived) {
    return (Type){.category = TYPE_DERIVED, .derived = derived};
}

static inline bool type_is_numeric(Type type) {
    return type.category == TYPE_INTEGER || type.category == TYPE_REAL ||
           type.category == TYPE_COMPLEX;
}

static inline bool type_is_half(Type type) {
    return type.category == TYPE_REAL && type.kind == 2;
}

// The same category, kind and derived type. Lengths and polymorphism do not count.
bool type_equal(Type a, Type b);

// Two integer, real, complex or logical types.
bool type_differs_in_kind_alone(Type a, Type b);

// The type in which an operation on two numbers is done (F2018 10.1.9.3).
Type type_of_arithmetic(Type a, Type b);

// As a user would write it: "real(8)", "type(point)".
const char *type_text(Context *context, Type type);

// Bytes of one element as gfortran lays it out; -1 when that is not known.
int64_t type_size(Type type);
int type_alignment(Type type);

typedef struct Constant Constant;

typedef union Scalar {
    int64_t integer;
    struct {
        long double re, im; // already rounded to the kind; `im` is 0 in a real
    } number;
    bool logical;
    const char *characters; // Type.length of them
    // One for each of DerivedType.components, with its shape. NULL is undefined or null().
    const Constant **components;
} Scalar;

struct Constant {
    Type type;
    int rank;
    const int64_t *extents;
    int64_t count;
    Scalar *elements; // in array element order
};
