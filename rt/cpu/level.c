// Which of an object's versions of its CPU code this processor runs.
#include "rt/cpu/level.h"

#include "rt/core/status.h"
#include "rt/include/cufrt_abi.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

enum { BASELINE = 1, HIGHEST_LEVEL = 4 };

int32_t cuf_cpu_level = BASELINE;

static int level_of_processor(void) {
#ifdef __x86_64__
    // The builtin also asks whether the system saves the wide registers.
    __builtin_cpu_init();
    unsigned basic, extended, unused;
    const unsigned wanted = bit_MOVBE | bit_F16C | bit_SSE4_2 | bit_POPCNT | bit_CMPXCHG16B;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2") &&
        __get_cpuid(1, &unused, &unused, &basic, &unused) && (basic & wanted) == wanted &&
        __get_cpuid(0x80000001, &unused, &unused, &extended, &unused) && (extended & bit_LZCNT))
        return CUF_CPU_LEVEL_WIDE;
#endif
    return BASELINE;
}

void cufrt_choose_cpu_level(void) {
    int most = cufrt_setting("CUF_CPU_LEVEL", BASELINE, HIGHEST_LEVEL, HIGHEST_LEVEL);
    int level = level_of_processor();
    cuf_cpu_level = level < most ? level : most;
}
