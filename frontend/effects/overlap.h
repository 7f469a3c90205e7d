// Whether storing to a variable can change what an expression has yet to read.
#pragma once

#include "frontend/effects/aliasing.h"

// An operation, a conversion or an elemental intrinsic.
bool expr_is_elemental(const Expr *expr);

// Whether storing the target's elements, in any order, may change one of a designator that is yet
// to be read. With `is_elementwise`, each is read just before its own partner is stored.
bool store_may_change(const Expr *target, const Expr *read, bool is_elementwise);

// When the elements of `value` are computed and stored one at a time.
bool assignment_needs_copy(const Expr *target, const Expr *value);

// At any time, in any order. `read` may be NULL.
bool may_read(const Expr *target, const Expr *read);

// Of a FORALL: whether one iteration may read what another stores. `read` may be NULL.
bool iterations_interfere(const Expr *target, const Expr *read);

// As may_overlap, but also if C_F_POINTER may have made one a view of the other.
bool may_share_elements(const Expr *a, const Expr *b);
