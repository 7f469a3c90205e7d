// The code in which a lane may hold a lock, so that it must not wait for the rest of its warp.
#pragma once

#include "codegen/target/waits.h"

typedef struct LockedCode {
    Map instructions;
    bool *blocks; // by index: it is held at the block's end
} LockedCode;

LockedCode locks_find(const Ir *ir, const Flow *flow);

// Whether it, or a procedure of this module that it calls, has a wait.
bool locks_has_wait(const Ir *ir, LLVMValueRef function);
