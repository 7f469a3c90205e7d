// The loops in which a thread waits for another to write to memory. All of this follows
// target_inline, and comes before optimisation.
#pragma once

#include "codegen/target/flow.h"

typedef struct Wait {
    const FlowBlock *loop;
    VEC(LLVMValueRef) reads; // that decide when it ends: polls, atomics and volatile loads
    FlowBlockList exits;     // the blocks whose tests can lead out of it
    bool has_polls;          // plain loads
    bool does_no_more;       // it has no other access to memory that threads share
} Wait;

typedef VEC(Wait) WaitList;

WaitList waits_of(const Ir *ir, const Flow *flow);

// Makes each poll a volatile load, and keeps each wait from being unrolled. Returns whether the
// function has a poll.
bool waits_make_polls_volatile(const Ir *ir, LLVMValueRef function);

// Takes `noalias` from each parameter that is used in or after a wait, or after a fence. Another
// kernel or the host may have written there since this kernel began.
void waits_allow_aliases(const Ir *ir, LLVMValueRef function);

bool waits_may_see_other_kernels(const Ir *ir, LLVMValueRef function); // it has a wait or a fence

// Where an instruction reads or writes; NULL if it has no address.
LLVMValueRef waits_address_of(LLVMValueRef instruction);

// The argument or variable in which an instruction reads or writes. NULL if that is not known.
LLVMValueRef waits_object_of(LLVMValueRef access);

// Whether it is a plain load of data that nothing writes while the kernel runs.
bool waits_reads_invariant_data(LLVMValueRef load);

// A call of a procedure of the program's that was not inlined.
bool waits_calls_procedure(LLVMValueRef instruction);
