// What passes between the code generator and ptxas, which only the command may run.
#pragma once

#include "frontend/support/buffer.h"
#include "frontend/support/vec.h"

#include <stdbool.h>

typedef struct MachineCode {
    int architecture;
    int part;        // as in a CufMachineCode
    Buffer cubin;    // empty if it is not to be embedded
    const char *log; // of `ptxas -v`; NULL if it is not to be reported
} MachineCode;

typedef struct AssembledKernel {
    const char *usual, *general; // its entries; the second is NULL if it has only one
    bool calls_other_images;
    int part; // as in a CufKernel
} AssembledKernel;

typedef struct Assembly {
    const char *ptx;
    int architecture;        // the oldest that the PTX serves
    bool calls_other_images; // so it is not whole until the program runs
    VEC(AssembledKernel) kernels;
    StringList variables; // of the PTX, which the runtime sets
    VEC(MachineCode) codes;
} Assembly;

// Adds to `codes`, and sets each kernel's `part`. False after reporting an error.
typedef bool Assembler(Assembly *assembly, void *state);
