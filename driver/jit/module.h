// A loaded program: the runtime's records of it, and its module data.
#pragma once

#include "driver/jit/jit_parts.h"

struct CufjitModule {
    CufjitProgram *program;
    Arena arena;
    int device;
    CufImage image;
    // One of each for every VariableEntry. A record's address is the memory that the module owns.
    CufVariable *records;
    CufjitData *bindings;
    int **variables_of_kernels; // the index of each of a kernel's parameters that is module data
    CpuCode *cpu_code;
};

// launch.c. `role` names the data in a message.
CufjitStatus jit_check_data(const CufjitParameter *wanted, const CufjitData *given,
                            const char *role);
bool jit_is_contiguous(const CufjitData *data);
int64_t jit_element_count(const CufjitData *data);
