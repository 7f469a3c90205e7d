// Freed device memory is used again, but only after all work on it, within a bound, and never at
// the cost of an allocation or of a capture.
//
// REQUIRES: cuda-headers
// RUN: rm -rf %t.dir && mkdir %t.dir
// RUN: %cc_rt -isystem %cuda_include -shared -fPIC %S/Inputs/fake_driver.c -o %t.dir/libcuda.so.1
// RUN: %cc_rt %s -o %t
// RUN: env CUF_DEVICE=gpu LD_LIBRARY_PATH=%t.dir %t
// RUN: env CUF_DEVICE=gpu LD_LIBRARY_PATH=%t.dir CUF_MEMORY_POOL=0 %t off
// RUN: env CUF_DEVICE=gpu LD_LIBRARY_PATH=%t.dir NV_SANITIZER_INJECTION_PORT_BASE=49152 %t off
#include "Inputs/fake_driver.h"
#include "Inputs/support.h"
#include "rt/core/backend_parts.h"

#include <pthread.h>
#include <time.h>

enum { MIB = 1024 * 1024, ALL = 1024 * MIB, BOUND = ALL / 16 };

static int *allocate_bytes(int64_t size) {
    return allocate_ints(CUF_MEMORY_DEVICE, size / (int64_t)sizeof(int));
}

static int held(void) {
    return ALL - FAKE(free_bytes);
}

static bool is_recycled(int size, int next_size) {
    cuf_free(allocate_bytes(size));
    int before = FAKE(allocations);
    cuf_free(allocate_bytes(next_size));
    return FAKE(allocations) == before;
}

static void expect_all_free(void) {
    int64_t available, total;
    EXPECT(cuf_mem_get_info(&available, &total) == 0 && available == ALL && held() == 0);
}

static void test_sizes(void) {
    EXPECT(is_recycled(0, 4) && is_recycled(100000, 100400) && is_recycled(3 * MIB, 4 * MIB));
    EXPECT(!is_recycled(6 * MIB, 6 * MIB + 4) && !is_recycled(16 * MIB, 10 * MIB));
    EXPECT(!is_recycled(BOUND + MIB, BOUND + MIB));
    expect_all_free();
}

static void test_wait(void) {
    Stream stream;
    int *a = allocate_bytes(4);
    EXPECT(cuf_stream_create(&stream) == 0);
    EXPECT(cuf_memset_async_(INTS(a, 1), INT(7), INT(1), LONG(stream)) == 0);
    EXPECT(cuf_stream_query_(LONG(stream)) == STATUS_NOT_READY);
    cuf_free(a);
    EXPECT(cuf_stream_query_(LONG(stream)) == 0 && held() > 0);
}

// Another stream then follows the default one, as it does an assignment.
static void test_no_wait(void) {
    Stream stream;
    int *kept = allocate_bytes(4), *a = allocate_bytes(4);
    EXPECT(cuf_stream_create(&stream) == 0);
    cuf_free(allocate_bytes(4));
    int waits = FAKE(host_waits), stream_waits = FAKE(stream_waits);
    EXPECT(cuf_memset_async_(INTS(a, 1), INT(7), INT(1), LONG(0)) == 0);
    cuf_free(a);
    EXPECT(cuf_memset_async_(INTS(kept, 1), INT(7), INT(1), LONG(stream)) == 0);
    EXPECT(FAKE(host_waits) == waits && FAKE(stream_waits) == stream_waits + 1);
    cuf_free(kept);
    EXPECT(FAKE(host_waits) == waits + 1);
}

static void test_bounds(void) {
    enum { COUNT = 1000 };
    static int *arrays[COUNT];
    for (int64_t size = 512; size <= MIB; size *= 2048) {
        for (int i = 0; i < COUNT; i++)
            arrays[i] = allocate_bytes(size);
        for (int i = 0; i < COUNT; i++)
            cuf_free(arrays[i]);
        EXPECT(held() > 0 && held() <= BOUND && held() < COUNT * size);
    }
    cuf_free(allocate_bytes(ALL));
    expect_all_free();

    cuf_free(allocate_bytes(32 * MIB));
    int *most = allocate_bytes(ALL - 64 * MIB);
    EXPECT(FAKE(free_bytes) == 64 * MIB);
    cuf_free(most);

    // Another process takes nearly all the rest.
    EXPECT(is_recycled(32 * MIB, 32 * MIB));
    FAKE(free_bytes) -= ALL - 64 * MIB;
    nanosleep(&(struct timespec){.tv_nsec = 120000000}, NULL);
    cuf_free(allocate_bytes(32 * MIB));
    FAKE(free_bytes) += ALL - 64 * MIB;
    EXPECT(held() == 0);
    expect_all_free();
}

// The stand-in stops at a wait for the device during a capture.
static void test_capture(void) {
    Stream stream;
    Graph graph;
    unsigned mode = CAPTURE_RELAXED;
    int *before = allocate_bytes(MIB);
    EXPECT(cuf_stream_create(&stream) == 0 && cuf_stream_begin_capture_(LONG(stream), NULL) == 0);
    EXPECT(cuf_thread_exchange_capture_mode(&mode) == 0);
    cuf_free(before);
    int *during = allocate_bytes(3 * MIB);
    EXPECT(cuf_stream_end_capture_(LONG(stream), &graph) == 0);
    cuf_free(during);
    EXPECT(held() == 0 && is_recycled(MIB, MIB));
}

static void *churn(void *mark) {
    for (int i = 0; i < 500; i++) {
        int *a = allocate_bytes(4 << (i % 12));
        upload(a, mark, 1);
        EXPECT(fetch(a) == *(int *)mark);
        cuf_free(a);
    }
    return NULL;
}

static void test_threads(void) {
    pthread_t thread;
    int mark = 1;
    pthread_create(&thread, NULL, churn, &mark);
    churn(&(int){2});
    pthread_join(thread, NULL);
}

static void test_devices(void) {
    EXPECT(held() > 0 && cuf_device_reset() == 0 && held() == 0 && is_recycled(MIB, MIB));
    EXPECT(cuf_set_device(1) == 0 && !is_recycled(MIB, MIB) && held() == 0);
    EXPECT(cuf_set_device(0) == 0 && !is_recycled(MIB, MIB));
}

int main(int count, char **words) {
    if (strcmp(words[count - 1], "off") == 0) {
        EXPECT(!is_recycled(4, 4) && held() == 0 && allocate_bytes(4) && held() == 4);
        return 0;
    }
    test_sizes();
    test_wait();
    test_no_wait();
    test_bounds();
    test_capture();
    test_threads();
    test_devices();
}
