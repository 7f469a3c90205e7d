// A large module as partitions that can be optimised and compiled apart, and so on several cores.
// They depend on the module alone, never on the number of cores.
//
// Each external function is in one partition, with all the functions that it needs. Small local
// functions and constants are copied to each partition that uses them, and external variables to
// all, so a target must make those weak, or only declare them.
#pragma once

#include "codegen/target/target.h"

typedef struct Partitions {
    int count;       // 0 if the module is best left whole
    VEC(int) places; // the partition of each external function that the module defines, in order
} Partitions;

// `size` is the instructions that a partition should have. External functions that follow each
// other, and whose names differ only after a dot, stay together.
Partitions partitions_plan(const Ir *ir, int64_t size);

// Sets ir->module to what bitcode has of some external functions, and of all that they need. It
// asks about each one that is defined there, in order.
typedef bool RootTest(LLVMValueRef function, void *state);
bool partitions_read(Ir *ir, const void *bitcode, size_t size, RootTest *is_wanted, void *state);

// Gives each partition to the job, as a task, in an LLVM context of its own. The module must
// have the same functions as it had for the plan.
typedef bool PartitionJob(Ir ir, int index, void *state);
bool partitions_run(const Ir *ir, const Partitions *partitions, PartitionJob *job, void *state);
