// Which array statements and array expressions of host code the device computes. The rules for host
// code leave those to codegen/nest/build, which gives back the operands that the host must
// evaluate.
#pragma once

#include "frontend/ast/symbol.h"

bool device_has_type(Type type);

// Whether a kernel can compute the array's elements from those of its operands, whatever they are:
// it is elemental, or only rearranges or joins arrays.
bool device_computes(const Expr *expr);
bool is_elemental_reference(const Expr *expr); // an operation, or a call of an elemental function

// Whether it is a reduction, PACK, UNPACK or MATMUL that the device computes. No element of those
// follows from a few of the operands'.
bool has_own_nests(const Expr *expr);
bool reduces_whole_managed(const Expr *expr); // as cudafor does on the device

// Whether it is an array in device memory, or the device computes it from one.
bool is_device_array(const Expr *expr);

// Whether the host could evaluate it only with device data, or not at all.
bool needs_device(const Expr *expr);

// An assignment, WHERE or FORALL. A plain copy or fill is the runtime's, and is not one of these.
bool offloads_statement(const Stmt *stmt);

// Of any other WHERE or FORALL: whether it uses device data, and copies made before it would serve.
bool only_reads_device(const Stmt *stmt);

// An expression whose value the host needs. With one device array in it, it is as cheap to copy
// that.
bool offloads_value(const Expr *expr);

// Whether it is a call of a function that the device has, whether or not the host has it too.
bool calls_device_function(const Expr *expr);
