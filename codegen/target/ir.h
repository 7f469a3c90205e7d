// What all that builds IR needs: a place for instructions, the types of scalars, and calls.
#pragma once

#include "frontend/ast/type.h"
#include "frontend/support/context.h"

#include <llvm-c/Core.h>

// Where instructions go.
typedef struct Ir {
    Context *context;
    LLVMContextRef llvm;
    LLVMModuleRef module;
    LLVMBuilderRef builder;
} Ir;

// Integers and logicals are iN, with .true. as 1. Reals are half, float and double. A complex value
// is a struct of two reals.
LLVMTypeRef scalar_type(const Ir *ir, Type type);

// Calls a function by name, declaring it from the arguments' types if need be. An LLVM intrinsic
// needs its full name.
LLVMValueRef ir_call_named(const Ir *ir, const char *name, LLVMTypeRef result,
                           const LLVMValueRef *arguments, int count);

// An LLVM intrinsic whose result has its first argument's type: "smax", "ctpop".
LLVMValueRef ir_call_intrinsic(const Ir *ir, const char *name, const LLVMValueRef *arguments,
                               int count);

// Adds an attribute that takes no value, such as "nounwind", at an LLVMAttributeIndex.
void ir_add_attribute(LLVMValueRef function, unsigned index, const char *name);
void ir_mark_pure(LLVMValueRef function); // so that its calls can be merged, moved and dropped
unsigned ir_metadata_kind(LLVMContextRef llvm, const char *name);

// The `llvm.loop` metadata for the branches that close one loop.
LLVMValueRef ir_loop_with_hint(LLVMContextRef llvm, const char *hint);

// A new module from LLVM's textual form. NULL after reporting that `what` is invalid.
LLVMModuleRef ir_parse(const Ir *ir, const char *text, const char *what);
