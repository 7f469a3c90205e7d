// The GPU target: the device IR as PTX.
#pragma once

#include "codegen/target/target.h"

// Both as LLVM spells them: sm_70 is 70, and PTX 6.0 is 60.
typedef struct PtxLevel {
    int architecture, version;
} PtxLevel;

typedef VEC(CufFixable) FixableList;
typedef VEC(CufGuessable) GuessableList;

// What a kernel's usual variant does to memory; see CUF_KERNEL_IS_CONFINED.
typedef struct Footprint {
    bool is_confined;
    bool *only_reads; // for each KernelParameter
} Footprint;

// The arrays follow those of the DeviceIr.
typedef struct PtxModule {
    PtxLevel level;
    EntryNames *entries;
    const char **constants; // the names of their .const copies
    bool has_services;
    bool *reads_stack_size; // for each kernel
    Footprint *footprints;  // likewise; NULL with no PTX

    // Empty and NULL if its kernels cannot be specialised.
    Buffer bitcode;
    FixableList *fixables;     // for each kernel
    GuessableList *guessables; // likewise
} PtxModule;

// Turns ir->module, which holds the device IR, into optimised IR for NVPTX.
bool ptx_lower(const Ir *ir, const DeviceIr *device, PtxModule *ptx);

bool ptx_emit(const Ir *ir, const PtxModule *ptx, Buffer *text);

// Both of those, on several cores if the module is large. Only its declarations are then of use.
bool ptx_compile(const Ir *ir, const DeviceIr *device, PtxModule *ptx, Buffer *text);

// PTX that leads calls of an imported procedure to CUDA C; NULL if its interface rules that out.
bool ptx_write_adapter(const Ir *device_ir, const PtxModule *ptx, const Procedure *procedure,
                       const char **text);
