// What a trip of a loop in optimised IR will compute, found before that trip starts.
#pragma once

#include "codegen/target/flow.h"

typedef struct Trip {
    const Ir *ir; // whose builder is where the answers are wanted
    const Flow *flow;
    const FlowBlock *head;
    Map values; // of the loop's instructions. It starts with those of the head's phis
    Map guards; // by FlowBlock
} Trip;

// For a loop with one way in, which is from `entry`, and one way back.
Trip trip_first(const Ir *ir, const Flow *flow, const FlowBlock *head, const FlowBlock *entry);
Trip trip_current(const Ir *ir, const Flow *flow, const FlowBlock *head);
Trip trip_after(Trip *current);

// These give NULL unless integer arithmetic on the loop's counters decides the answer. What they
// build cannot fault, and may go unused.
LLVMValueRef trip_value(Trip *trip, LLVMValueRef value);
LLVMValueRef trip_takes(Trip *trip, const FlowBlock *from, const FlowBlock *to); // if it gets there
LLVMValueRef trip_reaches(Trip *trip, const FlowBlock *block);                   // if it runs

// Whether both hold. The second is of no account if the first does not.
LLVMValueRef trip_both(const Trip *trip, LLVMValueRef first, LLVMValueRef second);
