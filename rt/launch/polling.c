#include "rt/launch/polling.h"

#include "rt/core/least.h"
#include "rt/core/threads.h"
#include "rt/launch/batches.h"
#include "rt/launch/flights.h"

#include <stdatomic.h>
#include <string.h>

enum { UNSET_BYTE = 0xa7, WORD_BYTES = 4, POLL_NANOSECONDS = 100000 };

void cufrt_unset_results(Results results) {
    for (int i = 0; i < results.count; i++)
        memset(results.addresses[i], UNSET_BYTE, results.sizes[i]);
}

// Its first byte nearly always tells.
static bool has_arrived(const volatile unsigned char *word, int64_t size) {
    for (int64_t i = 0; i < size; i++)
        if (word[i] != UNSET_BYTE)
            return true;
    return false;
}

Status cufrt_await_results(Results results, Stream stream) {
    TRY(cufrt_flush_launches());
    uint64_t mark = cufrt_flight_mark();
    int64_t end = cufrt_nanoseconds() + POLL_NANOSECONDS;
    for (int i = 0; i < results.count; i++)
        for (int64_t at = 0, size = (int64_t)results.sizes[i]; at < size; at += WORD_BYTES)
            while (!has_arrived((unsigned char *)results.addresses[i] + at,
                                least(size - at, WORD_BYTES)))
                if (cufrt_nanoseconds() > end)
                    return cufrt_await_flights(&stream);
    atomic_thread_fence(memory_order_acquire);
    return cufrt_land_flights(mark, &stream, STATUS_OK);
}
