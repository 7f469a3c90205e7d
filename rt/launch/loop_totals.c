#include "rt/launch/loop_totals.h"

#include "rt/core/threads.h"
#include "rt/launch/flights.h"

#include <stdatomic.h>
#include <string.h>

enum { UNSET_BYTE = 0xa7, WORD_BYTES = 4, POLL_NANOSECONDS = 100000 };

void cufrt_unset_totals(void *const *totals, const size_t *sizes, int count) {
    for (int i = 0; i < count; i++)
        memset(totals[i], UNSET_BYTE, sizes[i]);
}

// The parts of a complex number may come one by one, but a word comes whole.
static bool has_arrived(const volatile unsigned char *total, size_t size) {
    for (size_t word = 0; word < size; word += WORD_BYTES) {
        bool is_set = false;
        for (size_t i = word; i < size && i < word + WORD_BYTES; i++)
            is_set |= total[i] != UNSET_BYTE;
        if (!is_set)
            return false;
    }
    return true;
}

Status cufrt_await_totals(void *const *totals, const size_t *sizes, int count, Stream stream) {
    uint64_t mark = cufrt_flight_mark();
    int64_t end = cufrt_nanoseconds() + POLL_NANOSECONDS;
    for (int i = 0; i < count; i++)
        while (!has_arrived(totals[i], sizes[i]))
            if (cufrt_nanoseconds() > end)
                return cufrt_await_flights(&stream);
    atomic_thread_fence(memory_order_acquire);
    return cufrt_land_flights(mark, &stream, STATUS_OK);
}
