// Tells LLVM that `f(i, j, 2)` and `f(k, l, 3)` are different elements. It cannot see that, since a
// stride that only the launch knows might be 0.
#pragma once

#include "codegen/target/ir.h"

// The metadata for an access whose subscript in that dimension is that constant. `array` is a
// number that no other array of the function has.
LLVMValueRef slices_tag(const Ir *ir, int array, int dimension, int64_t subscript);

void slices_mark(const Ir *ir, LLVMValueRef access, LLVMValueRef tag);
bool slices_differ(const Ir *ir, LLVMValueRef access, LLVMValueRef other);
