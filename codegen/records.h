// What an object tells the runtime: the records of cufrt_abi.h, the launchers, and registration.
#pragma once

#include "codegen/assembly.h"
#include "codegen/ptx/ptx.h"

// What the targets made of a program. The arrays follow those of the DeviceIr.
typedef struct Image {
    const Program *program;
    const char *source_path;
    int only_cpu_level; // the cuf_cpu_level that will run the code, or 0 if that is not known
    const DeviceIr *device;

    Assembly assembly; // its PTX is NULL when there is no device code
    PtxModule ptx;
    const char **adapters; // for each import; see ptx/adapters.c

    const EntryNames *cpu_entries; // external functions of the module, until records_define
    const uint32_t *cpu_flags; // how its entries are run: SYNCHRONIZES, RUNS_ROWS and RUNS_PLANES
    int64_t cpu_shared_bytes;
    Buffer *cpu_objects; // with the code, if the module was divided; it then only declares entries
    int cpu_object_count;
} Image;

// The addresses of the CufImage and of a CufVariable. They can be had before records_define.
LLVMValueRef records_image(const Ir *ir);
LLVMValueRef records_variable(const Ir *ir, const Symbol *variable);

#define RECORDS_IMAGE_NAME "cuf.image"

// One element's or all of them; NULL for zeros, and after reporting one that cannot be had.
const Constant *records_initial_value(Context *context, const Symbol *variable);
CufMemory records_memory(Memory memory);
uint32_t records_kernel_flags(const Procedure *kernel, bool reads_stack_size);

bool records_define(const Ir *ir, const Image *image);
