// LLVM as a service: its start-up, its errors as diagnostics, its passes and its code emission.
// Functions that can fail return false or NULL after reporting why.
#pragma once

#include "codegen/target/ir.h"
#include "frontend/support/buffer.h"

#include <llvm-c/TargetMachine.h>

// Runs `job` in a new LLVM context, with no module yet, and then frees the context and its modules.
// True when the job succeeded and nothing reported an error.
typedef bool BackendJob(Ir ir, void *state);
bool backend_run(Context *context, BackendJob *job, void *state);

// The same in steps, for a context that several jobs use in turn, on any threads.
typedef struct Backend {
    LLVMContextRef llvm;
    LLVMBuilderRef builder;
    bool was_stopped; // part-way through a job, so that freeing LLVM's objects is not safe
} Backend;

Backend backend_open(void);
bool backend_enter(Backend *backend, Context *context, BackendJob *job, void *state);
void backend_close(Backend *backend);

// Makes the module one for this machine. The caller disposes of the result.
LLVMTargetMachineRef backend_select(const Ir *ir, const char *triple, const char *cpu,
                                    const char *features, int optimization);

bool backend_verify(const Ir *ir);
bool backend_run_passes(const Ir *ir, LLVMTargetMachineRef machine, const char *passes);

bool backend_run_function_passes(const Ir *ir, LLVMTargetMachineRef machine, LLVMValueRef function,
                                 const char *passes);

// The standard pipeline, at the level in the options.
bool backend_optimize(const Ir *ir, LLVMTargetMachineRef machine, bool vectorize_loops);

bool backend_emit(const Ir *ir, LLVMTargetMachineRef machine, LLVMCodeGenFileType type,
                  Buffer *output);
