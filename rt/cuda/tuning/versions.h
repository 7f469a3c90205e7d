// A copy is a kernel with some of its values fixed or guessed. Its versions differ in their limits
// on registers. Each is compiled, loaded, and timed against the best so far, which at first is the
// ordinary kernel. Callers hold one lock between them, and the device's context is current.
#pragma once

#include "rt/cuda/jit/compilations.h"
#include "rt/cuda/jit/registers.h"
#include "rt/cuda/tuning/probes.h"

enum { MOST_FACTORS = 2 };

// It is never unloaded, because a graph or a stream may hold it.
typedef struct Version {
    int registers, factor;    // 0 for the compiler's choice
    bool is_trusted;          // it is taken without being timed
    Compilation *compilation; // until it is loaded, or has failed
    int64_t load_nanoseconds; // expected, once it is compiled
    int64_t compiled_at;      // or 0
    DriverFunction function;
    int most_threads;
} Version;

typedef struct Copy {
    const Version *_Atomic best; // NULL for the ordinary kernel; a launch reads it without the lock
    int device, variant;
    CufKernel *kernel;
    bool is_eager; // it was asked for, by -gpu=specialize or CUF_SPECIALIZE

    Version versions[1 + MOST_FACTORS + MOST_REGISTER_LIMITS];
    int version_count, judged_count;
    bool has_rivals, is_settled;
    const Pace *pace; // of the launches that time it
    Duel duel;
    struct Copy *next_to_load;

    _Atomic bool is_retired;
    uint64_t block;   // 0 for any
    int count, total; // the values that a launch must have come first, and then the guesses
    struct Fixed {
        CufFixable place; // not of a guess
        int index;        // among the kernel's fixables, and after them its guessables
        uint64_t bits;
    } fixed[];
} Copy;

static inline uint64_t cufrt_pack_block(const int32_t *block) {
    return (uint64_t)block[0] | (uint64_t)block[1] << 16U | (uint64_t)block[2] << 32U;
}

static inline bool cufrt_suits(const Version *version, const Launch *launch) {
    const int32_t *block = launch->block;
    return version && block[0] * block[1] * block[2] <= version->most_threads;
}

// What an earlier run found. It is stored as numbers, before the copy's values.
typedef struct Verdict {
    uint64_t is_final, has_won, registers, factor, load_nanoseconds, block;
} Verdict;

static inline const char *cufrt_kind_of_verdict(bool is_eager) {
    return is_eager ? "eager" : "copy";
}

// One of these starts a copy. The first waits for it.
void cufrt_make_copy_now(Copy *copy);
void cufrt_make_copy_later(Copy *copy, int64_t priority);
void cufrt_restore_copy(Copy *copy, Verdict verdict);

// For a hot launch that the copy fits. It may give the trial a duel, and with the challenger's side
// also sets `challenger`. Returns false once there is no more to do.
bool cufrt_improve_copy(Copy *copy, const Launch *launch, int64_t priority, Trial *trial,
                        const Version **challenger);

// Loads the versions that are compiled, if this is a time for it. `launch` is about to be made, or
// is NULL if the program has just waited for the whole device.
void cufrt_load_versions(int device, const Launch *launch);

// No launch takes it from now on. It comes before the copy is freed.
void cufrt_retire_copy(Copy *copy);
