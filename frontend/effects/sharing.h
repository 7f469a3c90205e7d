// What a device procedure does with an array dummy that other threads can reach.
#pragma once

#include "frontend/ast/symbol.h"

typedef struct Sharing {
    bool needs_address; // it is given to LOC, C_LOC or a pointer, which take it to be contiguous
    bool may_send;      // by an atomic, as VOLATILE, or by a write before a barrier or fence
    bool may_receive;   // by a read after a barrier or fence
} Sharing;

// The procedure has a body.
Sharing sharing_of(Arena *arena, const Procedure *procedure, const Symbol *dummy);
