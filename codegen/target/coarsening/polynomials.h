// Integers and addresses as polynomials in *atoms*: the words of a thread's place in the grid, and
// any value that is not a sum or a product. They show that u(i, j, k + 1) in one plane is
// u(i, j, k) in the next, however LLVM has arranged the arithmetic.
//
// Conversions between 32 and 64 bits are left out, so two values with one polynomial can differ by
// a multiple of 2**32. Subscripts of one array cannot, unless the program's arithmetic overflowed.
#pragma once

#include "codegen/target/coarsening/coarsening.h"

enum { HIGHEST_DEGREE = 8 };

// Atom n + 1 is word n of CufThread.
typedef struct Monomial {
    int64_t coefficient;            // not 0
    uint16_t atoms[HIGHEST_DEGREE]; // descending, and then zeros
} Monomial;

typedef VEC(Monomial) Polynomial; // in no order; empty for 0

// Those of one function.
typedef struct Polynomials {
    const Ir *ir;
    const IndexWords *words;
    Map known;
    VEC(LLVMValueRef) atoms; // that follow the words
} Polynomials;

Polynomial polynomial_of(Polynomials *all, LLVMValueRef value);
bool polynomial_is_atom(Polynomials *all, LLVMValueRef value);
bool polynomial_has_atom_in(const Polynomials *all, Polynomial p, const Map *values);

Polynomial polynomial_plus(const Polynomials *all, Polynomial a, Polynomial b, int64_t multiple);
Polynomial polynomial_times_word(const Polynomials *all, Polynomial p, int word);

// What it gains when the word gains 1. False if it is not linear in the word.
bool polynomial_slope(const Polynomials *all, Polynomial p, int word, Polynomial *slope);

// Takes from `p` the multiple of `step` that leaves least of the step's leading term, and returns
// that multiple.
int64_t polynomial_reduce(const Polynomials *all, Polynomial *p, Polynomial step);

static inline bool polynomial_is_constant(Polynomial p) {
    return p.count == 0 || (p.count == 1 && !p.items[0].atoms[0]);
}
