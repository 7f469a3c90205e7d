// Keeps the .const copies in loaded modules equal to their variables. A copy is written when its
// module is loaded and after each write to the variable, so a launch does nothing for it, unless
// the program has given out the variable's address.
#pragma once

#include "rt/cuda/driver.h"

// Those of one module.
typedef struct ConstantCopies {
    struct ConstantCopies *next;
    int device, count;
    bool is_written_by_graph;
    struct ConstantCopy {
        const CufVariable *variable;
        DriverAddress address;
    } *items;
} ConstantCopies;

// Writes the copies, and keeps them equal until they are dropped. The device's context is current,
// and the thread's capture mode is relaxed.
Status cufrt_keep_constants(ConstantCopies *copies);
void cufrt_drop_constants(const ConstantCopies *copies);

// Whether a graph was captured that writes one of them. It would not write to any later copy.
bool cufrt_graph_writes_constants(const ConstantCopies *copies);

// Before a launch from their module.
Status cufrt_renew_exposed_copies(const ConstantCopies *copies, Stream stream);

Status cufrt_publish_constant(int device, const CufVariable *variable, int owner, Stream stream);

void cufrt_forget_constants(int device); // before a reset
