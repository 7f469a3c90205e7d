// The parts of the debug information that differ between the targets.
#pragma once

#include "codegen/target/backend.h"

#include <llvm-c/DebugInfo.h>

// For the device IR.
void debug_units_start(const Ir *ir, LLVMDIBuilderRef builder, LLVMMetadataRef file);
LLVMMetadataRef debug_units_add_function(const Ir *ir, LLVMDIBuilderRef builder,
                                         LLVMValueRef function, const char *name,
                                         LLVMMetadataRef file, unsigned line, LLVMDIFlags flags);

// For a target's module, once it has its entries and before anything is inlined.
bool debug_units_prepare(const Ir *ir, LLVMTargetMachineRef machine);

// After that. A copy of an entry has its instructions, with their lines.
void debug_units_describe_copy(const Ir *ir, LLVMValueRef copy, LLVMValueRef wrapper);
bool debug_units_have_lines_alone(const Ir *ir);
LLVMMetadataRef debug_units_caller(LLVMMetadataRef location); // NULL if the user wrote none
const char *debug_units_procedure_name(const Ir *ir, LLVMMetadataRef location);
