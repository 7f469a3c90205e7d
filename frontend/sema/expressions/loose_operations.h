// Operations that nvfortran allows on operands of the wrong type, or whose constant result is too
// large. Each becomes a standard tree, which keeps the span of the operation.
#pragma once

#include "frontend/ast/intrinsics/intrinsics.h"
#include "frontend/sema/checker.h"

// For an operation that is neither intrinsic nor defined. NULL if it has no meaning.
Expr *check_loose_operation(Checker *checker, const Expr *syntax, Expr *left, Expr *right);

// Checks an integer scalar, or NULL. A real one becomes the argument of an INT with the same span.
Expr *check_count(Checker *checker, const Expr *syntax, const char *role);
bool is_real_count(const Expr *expr);

// An integer as a logical of that type.
Expr *check_truth(Checker *checker, Expr *integer, Type logical);

// Whether it is IAND, IOR, IEOR or NOT, written with a logical operator.
bool is_bitwise_operation(const Expr *expr);

// The type in which to operate on two numbers: `common`, or integer(8) for constants that need it.
Type type_without_overflow(Checker *checker, const Expr *syntax, const Expr *left,
                           const Expr *right, Type common);

// Host code's extensions are noted as they are rewritten. These note those of device code.
void note_loose_device_expr(Checker *checker, const Expr *syntax, const Expr *expr);
void note_mixed_device_argument(Checker *checker, IntrinsicId id, const Expr *argument,
                                Type common);
