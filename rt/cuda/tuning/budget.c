#include "rt/cuda/tuning/budget.h"

#include "rt/core/threads.h"

enum {
    SHARE = 64,                           // one part in this many
    CREDIT_NANOSECONDS = 2 * 1000 * 1000, // to start CUDA has taken over a hundred times that
};

static int64_t start, spent;

int64_t cufrt_tuning_age(void) {
    int64_t now = cufrt_nanoseconds();
    start = start ?: now;
    return now - start;
}

bool cufrt_can_afford(int64_t nanoseconds) {
    return spent + nanoseconds <= CREDIT_NANOSECONDS + (cufrt_tuning_age() / SHARE);
}

void cufrt_charge(int64_t nanoseconds) {
    spent += nanoseconds;
}
