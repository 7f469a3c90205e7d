// libcufjit.so as a process of its own. Unlike a thread it can be stopped at any moment, it cannot
// crash the program, and it keeps LLVM out of the program's memory. It has the priority of the
// thread that started it, and ends with that thread.
#pragma once

#include "rt/core/status.h"
#include "rt/cuda/jit/messages.h"
#include "rt/include/cufrt_abi.h"
#include "rt/include/cufrt_digest.h"

#include <sys/types.h>

// Chooses the library, on the first call, and gives what tells one build of it from another. It
// comes before the others, and one thread at a time may call it.
Digest cufrt_find_jit(const CufBitcode *bitcode);

// Zero it, and it starts at the first request.
typedef struct Jit {
    bool has_answered;
    pid_t process;
    int socket;
} Jit;

// The caller frees the answer in any case. Gives up soon after `*is_abandoned` is set.
Status cufrt_ask_jit(Jit *jit, Message request, Message *answer, const _Atomic bool *is_abandoned);

void cufrt_stop_jit(Jit *jit);

int64_t cufrt_jit_nanoseconds(const Jit *jit); // of processor time; 0 unless it is running

bool cufrt_jit_is_missing(void); // it has failed to start
