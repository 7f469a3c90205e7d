// Cheaper powers, sines and divisions. What each computes depends on its operands alone, so all
// copies of a kernel have the same bits.
#pragma once

#include "codegen/target/target.h"

// The pass `powers`, on the whole module. It follows contraction_fuse, and so also comes before a
// kernel's body is copied.
void powers_simplify(const Ir *ir, bool is_gpu);

// The pass `sincos`, for a GPU. Its first step goes with powers_simplify, and its second comes just
// before libdevice is linked.
void sincos_join(const Ir *ir);
void sincos_expand(const Ir *ir);

// The pass `divisions`, once, on a module that has been optimised. The CPU target runs it only to
// test it.
void divisions_expand(const Ir *ir);

// What those did to a kernel's entry, as lines for -Minfo.
StringList arithmetic_remarks(const Ir *ir, LLVMValueRef entry);
