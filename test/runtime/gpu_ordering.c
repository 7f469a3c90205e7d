// Who waits for an assignment within a device, by the calls that a stand-in for the driver counts.
// Some causes of a wait last for the run, so each case is a process.
//
// REQUIRES: cuda-headers
// RUN: rm -rf %t.dir && mkdir %t.dir
// RUN: %cc_rt -isystem %cuda_include -shared -fPIC %S/Inputs/fake_driver.c -o %t.dir/libcuda.so.1
// RUN: %cc_rt %s -o %t
// RUN: env CUF_DEVICE=gpu FAKE_LATE_EVENTS=1 LD_LIBRARY_PATH=%t.dir %t
#include "Inputs/fake_driver.h"
#include "Inputs/support.h"
#include "rt/core/ordering.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

enum { COUNT = 1000 };

static CufImage image = {.abi_version = CUF_ABI_VERSION, .source_path = "a.cuf", .ptx = ""};
static CufKernel kernel;
static int *a, *b;

#define WAITS(work) COUNTED(host_waits, work)

static void assign(Any target, Any source) {
    cuf_assign_section_(target, CUF_MEMORY_DEVICE, source,
                        source->rank ? CUF_MEMORY_DEVICE : CUF_MEMORY_HOST, "");
}

static void copy(void) {
    assign(STRIDED(a, COUNT / 2, 2), STRIDED(b, COUNT / 2, 2));
}

static void launch_in(Stream stream, int *data) {
    cuf_push_launch_(INT(1), INT(1), 0, &(int64_t){(int64_t)stream}, "");
    cuf_launch(&kernel, (void *[]){data});
}

static void assign_by_kernel(int *data, bool is_opaque) {
    cufrt_begin_assignment(NULL);
    launch_in(NULL, data);
    EXPECT(cufrt_end_assignment(STATUS_OK, is_opaque) == 0);
}

static Stream new_stream(void) {
    Stream stream;
    EXPECT(cuf_stream_create_with_flags(&stream, STREAM_NON_BLOCKING) == 0);
    return stream;
}

static void test_time_loop(void) {
    int waits = FAKE(host_waits), allocations = FAKE(allocations);
    assign(INTS(a, COUNT), INT(0));
    for (int step = 1; step <= 200; step++) {
        assign(INTS(a, 1), INT(step));
        assign(INTS(a + 1, COUNT - 1), INTS(a, COUNT - 1));
        assign(STRIDED(b, COUNT / 2, 2), STRIDED(b + 1, COUNT / 2, 2));
        assign_by_kernel(b, true);
        launch_in(NULL, b);
    }
    EXPECT(FAKE(host_waits) == waits && FAKE(allocations) == allocations + 1);
    EXPECT(FAKE(records) < 50 && a[200] == 0 && fetch(a + 200) == 1);

    // After that, the first stream that needs a marker makes them all come back.
    Stream stream = new_stream();
    copy();
    launch_in(NULL, a);
    EXPECT(COUNTED(stream_waits, launch_in(stream, a)) == 1);
    copy();
    EXPECT(COUNTED(records, launch_in(NULL, a)) == 1);
}

static void test_streams(void) {
    Stream first = new_stream(), second = new_stream();
    Event event;
    EXPECT(cuf_event_create(&event) == 0);
    int waits = FAKE(host_waits);
    copy();
    EXPECT(COUNTED(records, cuf_event_record_(event, NULL)) == 1);
    EXPECT(COUNTED(records, launch_in(NULL, a)) == 1); // so that others do not wait for this kernel
    int records = FAKE(records);
    EXPECT(COUNTED(stream_waits, launch_in(first, a)) == 1 && FAKE(records) == records);
    EXPECT(COUNTED(stream_waits, launch_in(first, a)) == 0);
    EXPECT(COUNTED(stream_waits, cuf_memset_async_(INTS(a, 1), INT(1), INT(1), LONG(second))) == 1);
    copy();
    EXPECT(COUNTED(stream_waits, cuf_event_record_(event, LONG(second))) == 1);
    EXPECT(cuf_set_default_stream_(LONG(first)) == 0 && COUNTED(stream_waits, copy()) == 1);
    EXPECT(COUNTED(stream_waits, launch_in(NULL, a)) == 1 && FAKE(host_waits) == waits);
    EXPECT(cuf_stream_synchronize_(LONG(first)) == 0);
    EXPECT(COUNTED(stream_waits, launch_in(second, a)) == 0);
}

static void test_host_must_wait(void) {
    Stream stream = new_stream();
    Event event;
    Graph graph;
    float time;
    EXPECT(cuf_event_create(&event) == 0 && cuf_event_record_(event, NULL) == 0);
    copy();
    EXPECT(cuf_event_elapsed_time(&time, event, event) == 0);
    copy();
    EXPECT(WAITS(cufrt_finish_assignments()) == 1 && WAITS(cufrt_finish_assignments()) == 0);
    copy();
    EXPECT(WAITS(cuf_stream_begin_capture_(LONG(stream), NULL)) == 1);
    EXPECT(cuf_stream_end_capture_(LONG(stream), &graph) == 0);
    copy();
    EXPECT(cuf_set_device(1) == 0 && WAITS(launch_in(NULL, NULL)) == 1);
    EXPECT(WAITS(copy()) > 0); // of another device's memory
    EXPECT(cuf_set_device(0) == 0 && WAITS(copy()) == 0 && cuf_device_reset() == 0);
}

static void test_observer(CufMemory memory) {
    int *seen = allocate_ints(memory, COUNT);
    launch_in(NULL, seen);
    EXPECT(WAITS(copy()) == 1 && WAITS(copy()) == 0 && WAITS(assign_by_kernel(a, false)) == 0);
    EXPECT(WAITS(assign_by_kernel(a, true)) == 1 && WAITS(assign_by_kernel(seen, false)) == 1);
    EXPECT(WAITS(assign(INTS(seen, COUNT), INTS(a, COUNT))) == 1); // as behind a device dummy
    EXPECT(WAITS(assign(INTS(a, COUNT), INTS(seen, COUNT))) == 1);
    EXPECT(cuf_memcpy_async_(INTS(seen, 1), INTS(a, 1), INT(1), NULL, NULL) == 0);
    EXPECT(WAITS(copy()) == 1);
    launch_in(NULL, seen);
    EXPECT(cuf_device_synchronize() == 0 && WAITS(copy()) == 0);
}

static void test_pinned(void) {
    test_observer(CUF_MEMORY_PINNED);
}

static void test_managed(void) {
    test_observer(CUF_MEMORY_MANAGED);
}

static void test_registered(void) {
    static int host;
    EXPECT(cuf_host_register_(&host, INT(sizeof host), NULL) == 0);
    launch_in(NULL, &host);
    EXPECT(WAITS(copy()) == 1);
}

static void expect_all_to_wait(void) {
    EXPECT(WAITS(copy()) == 1 && WAITS(copy()) == 1 && WAITS(assign_by_kernel(a, false)) == 1);
}

static void *launch_from_thread(void *unused) {
    EXPECT(WAITS(launch_in(NULL, a)) == 1);
    return unused;
}

static void test_second_thread(void) {
    pthread_t thread;
    copy();
    pthread_create(&thread, NULL, launch_from_thread, NULL);
    pthread_join(thread, NULL);
    expect_all_to_wait();
}

static void test_sharing_object(void) {
    static CufImage other = {.abi_version = CUF_ABI_VERSION, .flags = CUF_IMAGE_SHARES_MEMORY};
    copy();
    EXPECT(WAITS(cuf_register_image(&other)) == 1);
    expect_all_to_wait();
}

static void test_old_image(void) {
    static CufImage old = {.abi_version = 1};
    cuf_register_image(&old);
    expect_all_to_wait();
}

__typeof__(cuf_assign_section_) cuf_copy_;

static void test_old_call(void) {
    EXPECT(WAITS(cuf_copy_(INTS(a, 1), CUF_MEMORY_DEVICE, INTS(b, 1), CUF_MEMORY_DEVICE, "")) == 1);
    expect_all_to_wait();
}

int main(void) {
    static void (*const tests[])(void) = {
        test_time_loop,  test_streams,       test_host_must_wait, test_pinned,    test_managed,
        test_registered, test_second_thread, test_sharing_object, test_old_image, test_old_call};
    kernel = simple_kernel(&image, "nothing", NULL, 0);
    for (size_t i = 0; i < sizeof tests / sizeof *tests; i++) {
        int status;
        if (fork() == 0) {
            a = allocate_ints(CUF_MEMORY_DEVICE, COUNT);
            b = allocate_ints(CUF_MEMORY_DEVICE, COUNT);
            tests[i]();
            _exit(0);
        }
        EXPECT(wait(&status) > 0 && status == 0);
    }
}
