// Arithmetic on affine functions. No function changes its operands, and what is computed from one
// that is not known is not known.
#pragma once

#include "codegen/nest/nest.h"

Affine affine_of_term(Arena *arena, Term term);
Affine affine_constant(Arena *arena, int64_t value);

Affine affine_sum(Arena *arena, Affine a, Affine b);
Affine affine_difference(Arena *arena, Affine a, Affine b);
Affine affine_times(Arena *arena, Affine a, int64_t factor);
Affine affine_plus(Arena *arena, Affine a, int64_t constant);

// Of a scalar integer. `leaf` gives that of each part which is not a constant, a sum or a product.
typedef Affine AffineLeaf(Expr *expr, void *state);
Affine affine_of_expr(Arena *arena, Expr *expr, AffineLeaf *leaf, void *state);

bool affine_is_constant(Affine affine, int64_t *value);
int64_t affine_constant_term(Affine affine);
bool affine_has_loops(Affine affine);
Affine affine_without_loops(Arena *arena, Affine affine);

// Its one term with a loop. The factor is 0 if it has none or several, or if that has scales.
Term affine_loop_term(Affine affine);
