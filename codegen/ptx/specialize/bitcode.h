// What an object carries so that its kernels can be specialised while it runs.
#pragma once

#include "codegen/ptx/ptx.h"

#define PTX_PADDING "cuf.padding" // marks a parameter of an entry that has no slot

// The module is ready to be optimised. Sets the bitcode, the fixables and the guessables.
void ptx_keep_bitcode(const Ir *ir, const DeviceIr *device, PtxModule *ptx);

// Sets ir->module to the entry and what it needs. If `is_linked`, other images may call any of the
// external procedures, so those are read too.
bool ptx_read_bitcode(Ir *ir, const void *bytes, size_t size, const char *entry, bool is_linked);
