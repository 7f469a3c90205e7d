// What an object carries so that its kernels can be specialised while it runs.
#pragma once

#include "codegen/ptx/ptx.h"

// The module is ready to be optimised. Sets the bitcode and the fixables.
void ptx_keep_bitcode(const Ir *ir, const DeviceIr *device, PtxModule *ptx);

// Sets ir->module to the entry and what it needs. If `is_linked`, other images may call any of the
// external procedures, so those are read too.
bool ptx_read_bitcode(Ir *ir, const void *bytes, size_t size, const char *entry, bool is_linked);
