// Makes the LLVM module of a checked program's device code.
#pragma once

#include "codegen/target/device_module.h"

// The module is verified and not optimised. NULL after an error.
DeviceIr *device_ir_build(Context *context, LLVMContextRef llvm, const Program *program,
                          Target target);
