// The system threads that run blocks on the CPU, or stage copies for a GPU. They are started as
// they are first needed.
#pragma once

#include <stdint.h>

enum { MAX_POOL_SIZE = 1024 };

// CUF_THREADS, or else this process's share of the cores.
int cufrt_count_threads(void);

// The cores' worth of time that the process's control groups allow, rounded up; or INT_MAX. The
// second divides it among the node's MPI ranks.
int cufrt_core_quota(void);
int cufrt_own_core_quota(void);

void cufrt_start_pool(void); // of that size

// Counts the thread that calls cufrt_share_work.
int cufrt_pool_size(void);

// Calls `work` as worker 0, and on up to `workers - 1` other threads, and waits for those that came
// in time. So each call must go on until nothing is left to claim. One caller at a time.
typedef void Work(void *job, int worker);
void cufrt_share_work(Work *work, void *job, int workers);

int64_t cufrt_nanoseconds(void); // on the monotonic clock
