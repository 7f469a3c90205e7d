// Graphs for a batch's launches, and early starts, by the calls that a stand-in for the driver
// counts. Each kernel adds its argument to a hash, so that any change of order shows.
//
// REQUIRES: cuda-headers
// RUN: rm -rf %t.dir && mkdir %t.dir
// RUN: %cc_rt -isystem %cuda_include -shared -fPIC %S/Inputs/fake_driver.c -o %t.dir/libcuda.so.1
// RUN: %cc_rt -rdynamic %s -o %t
// RUN: env CUF_DEVICE=gpu FAKE_HOPPER=1 LD_LIBRARY_PATH=%t.dir %t
// RUN: env CUF_DEVICE=gpu CUF_GRAPHS=0 LD_LIBRARY_PATH=%t.dir %t plain
// RUN: env CUF_DEVICE=gpu CUF_TRACE=1 LD_LIBRARY_PATH=%t.dir %t plain
// RUN: env CUF_DEVICE=gpu CUDA_LAUNCH_BLOCKING=1 LD_LIBRARY_PATH=%t.dir %t plain
#include "Inputs/fake_driver.h"
#include "Inputs/support.h"
#include "rt/core/backend_parts.h"
#include "rt/core/capture.h"
#include "rt/core/devices.h"
#include "rt/include/cufrt_batches.h"
#include "rt/launch/images.h"

#include <pthread.h>

static CufImage image = {
    .abi_version = CUF_ABI_VERSION, .reads_last_error = 1, .source_path = "a.cuf", .ptx = ""};
static CufKernel first, second, greedy;
static _Thread_local uintptr_t expected;
static uintptr_t hashes[2];

// The argument's lowest bit chooses the hash.
// NOLINTNEXTLINE(misc-use-internal-linkage): the stand-in finds it by name
bool mix(const uintptr_t *parameters, const void *constant) {
    (void)constant;
    hashes[*parameters & 1] = (31 * hashes[*parameters & 1]) + *parameters;
    return true;
}

static void run_in(Stream stream, CufKernel *kernel, int blocks, uintptr_t argument) {
    cuf_push_launch_(INT(blocks), INT(256), 0, &(int64_t){(int64_t)stream}, "");
    cuf_launch(kernel, (void *[]){(void *)argument});
    expected = (31 * expected) + argument;
}

static void run(CufKernel *kernel, uintptr_t value) {
    run_in(NULL, kernel, 1, 2 * value);
}

static void check(void) {
    EXPECT(cuf_device_synchronize() == 0 && hashes[0] == expected);
}

#define BATCH(work) (cuf_begin_batch_(), work, cuf_end_batch_(""))

static void loop(int steps, int blocks, bool changes) {
    for (int step = 0; step < steps; step++) {
        run_in(NULL, &first, blocks, changes ? 2 * step : 2);
        run_in(NULL, &second, blocks, 4);
    }
}

static void test_loops(void) {
    EXPECT(COUNTED(replays, loop(200, 1, false)) == 0);
    EXPECT(COUNTED(replays, BATCH(loop(40, 2, false))) == 0); // too short
    EXPECT(COUNTED(launches, BATCH(loop(203, 1, false))) == 406);
    EXPECT(FAKE(replays) == 9 && FAKE(executables) == 1 && FAKE(updates) == 0);
    EXPECT(COUNTED(updates, BATCH(loop(160, 1, true))) == 159);
    check();

    // Large kernels gain nothing, and neither do small ones while the GPU is busy with those.
    EXPECT(COUNTED(replays, BATCH(loop(200, 4096, false))) == 0);
    EXPECT(COUNTED(replays, BATCH(loop(16, 1, false))) == 0);
    check();
    EXPECT(COUNTED(replays, BATCH(loop(16, 1, false))) == 1);
    check();
}

// An upload needs no wait, and a download after a kernel is a kernel, until kernels use other streams.
static void test_small_copies(bool has_streams) {
    int *data = allocate_ints(CUF_MEMORY_DEVICE, 1);
    for (int value = 0; value < 110; value++) {
        EXPECT(COUNTED(host_waits, upload(data, &value, 1)) == 0);
        run(&first, 1);
        int launches = COUNTED(launches, EXPECT(fetch(data) == value));
        EXPECT(value < 100 || launches == !has_streams);
        EXPECT(COUNTED(launches, EXPECT(fetch(data) == value)) == 0);
    }
    cuf_free(data);
}

static int no_time(const char *text) {
    (void)text;
    return 0;
}

static void repeat_pair(int blocks, bool waits) {
    for (int i = 0; i < 10; i++) {
        if (waits)
            check();
        BATCH(loop(1, blocks, false));
    }
}

// Unless the stand-in is told otherwise, whatever is timed takes a millisecond.
static void test_short_runs(void) {
    EXPECT(COUNTED(replays, repeat_pair(3, false)) == 5);
    EXPECT(COUNTED(replays, repeat_pair(3, true)) == 10);
    int (**timer)(const char *) = (void *)&FAKE(microseconds);
    *timer = no_time;
    EXPECT(COUNTED(replays, repeat_pair(4, false)) == 7);
    EXPECT(COUNTED(replays, repeat_pair(3, false)) == 0);
    for (int i = 0; i < 51; i++) // until it is timed again
        repeat_pair(3, false);
    EXPECT(COUNTED(replays, repeat_pair(3, false)) == 10);
    *timer = NULL;

    // One launch alone is worth a graph only after a wait.
    for (int i = 0; i < 10; i++) {
        check();
        EXPECT(COUNTED(replays, BATCH(run_in(NULL, &second, 7, 2))) == (i >= 3));
        EXPECT(COUNTED(replays, BATCH(run_in(NULL, &second, 8, 2))) == 0);
    }
}

// Each time, some launches are held when the other work comes.
static void test_interruptions(void) {
    int *data = allocate_ints(CUF_MEMORY_DEVICE, 1);
    Stream stream;
    Event event = NULL;
    EXPECT(cuf_stream_create_with_flags(&stream, 0) == 0 &&
           cufrt_backend->create_event(0, 0, &event) == 0);
    cuf_begin_batch_();
    check();
    EXPECT(COUNTED(launches, loop(5, 1, false)) == 0);
    EXPECT(COUNTED(launches, BATCH(loop(1, 1, false))) == 0);
    EXPECT(COUNTED(launches, run(&second, 7)) == 13);
    check();
    EXPECT(COUNTED(launches, (loop(5, 1, false), run_in(stream, &first, 1, 6))) == 11);
    EXPECT(COUNTED(launches, (loop(5, 1, false), cufrt_backend->record_event(0, event, 0))) == 10);
    loop(5, 1, false);
    fetch(data);
    EXPECT(hashes[0] == expected);
    loop(5, 1, false);
    cuf_free(data);
    EXPECT(hashes[0] == expected);

    loop(5, 1, false);
    launch(&greedy, INT(1), INT(1), 0, NULL);
    EXPECT(cuf_get_last_error() == STATUS_LAUNCH_OUT_OF_RESOURCES);
    check();

    Graph graph;
    EXPECT(cufrt_start_graph(stream, CAPTURE_GLOBAL) == 0);
    for (int i = 0; i < 200; i++)
        EXPECT(COUNTED(launches, run_in(stream, &first, 1, 2)) == 1);
    EXPECT(cufrt_finish_graph(stream, &graph) == 0);
    cuf_end_batch_("");
    cuf_end_batch_("");
    EXPECT(COUNTED(launches, run(&first, 1)) == 1);
    check();
}

static int last_marked;

// NOLINTNEXTLINE(misc-use-internal-linkage): the stand-in finds it by name
bool mark(int *const *data, const void *constant) {
    (void)constant;
    **data = ++last_marked;
    return true;
}

// Whether the stand-in, which reverses what it may, ran the launches in order after a large one.
static bool keeps_order(CufKernel *kernel, int *const data[6]) {
    cuf_begin_batch_();
    run_in(NULL, &second, 1 << 14, 2);
    for (int i = 0; i < 6; i++)
        launch(kernel, INT(1), INT(1), 0, data[i]);
    cuf_end_batch_("");
    check();
    bool is_in_order = true;
    for (int i = 1; i < 6; i++)
        is_in_order &= *data[i - 1] < *data[i];
    return is_in_order;
}

static void test_overlap(void) {
    static CufKernel writer, reader, opaque;
    static const CufParameter read = {"a", .form = CUF_FORM_ADDRESS, .aliasing = CUF_ONLY_READ};
    writer = simple_kernel(&image, "mark$1", NULL, CUF_KERNEL_IS_CONFINED);
    reader = simple_kernel(&image, "mark$2", NULL, CUF_KERNEL_IS_CONFINED);
    reader.parameters = &read;
    opaque = simple_kernel(&image, "mark$3", NULL, 0);
    int *apart[6], *together[6];
    for (int i = 0; i < 6; i++) {
        apart[i] = allocate_ints(CUF_MEMORY_DEVICE, 6);
        together[i] = apart[0] + i;
    }
    for (int i = 0; i < 5; i++) {
        EXPECT(keeps_order(&writer, apart) == (i < 3));
        EXPECT(keeps_order(&reader, together) == (i < 3));
        EXPECT(keeps_order(&opaque, apart));
    }
    EXPECT(keeps_order(&writer, together) && keeps_order(&writer, apart));
}

// Any of the launches may set a flag, which the host or a kernel takes as the end of those before.
static void test_flags(void) {
    static CufImage polling = {CUF_ABI_VERSION, .source_path = "c.cuf", .ptx = "",
                               .flags = CUF_IMAGE_POLLS};
    static CufKernel for_host, for_kernel, for_cuda_c;
    for_cuda_c = simple_kernel(&image, "mark$6", NULL, CUF_KERNEL_IS_CONFINED);
    for_host = simple_kernel(&image, "mark$4", NULL, CUF_KERNEL_IS_CONFINED);
    for_kernel = simple_kernel(&image, "mark$5", NULL, CUF_KERNEL_IS_CONFINED);
    int *managed[6], *device[6];
    for (int i = 0; i < 6; i++) {
        managed[i] = allocate_ints(CUF_MEMORY_MANAGED, 1);
        device[i] = allocate_ints(CUF_MEMORY_DEVICE, 1);
    }
    for (int i = 0; i < 5; i++) {
        EXPECT(keeps_order(&for_host, managed));
        EXPECT(keeps_order(&for_kernel, device) == (i < 3));
    }
    cuf_register_image(&polling);
    EXPECT(keeps_order(&for_kernel, device));
    cuf_unregister_image(&polling);
    for (int i = 0; i < 5; i++)
        EXPECT(keeps_order(&for_cuda_c, device) == (i < 3));
    cufrt_note_unknown_kernels(); // for the rest of the run
    EXPECT(keeps_order(&for_cuda_c, device));
}

// Some neighbours among these are independent, though all are in one allocation.
static void test_overlapping_copies(void) {
    static const int moves[][2] = {{4, 0}, {5, 1}, {0, 1}, {1, 2}, {2, 3}, {3, 4}};
    int *ring = allocate_ints(CUF_MEMORY_DEVICE, 12), wanted[12], found[12];
    for (int i = 0; i < 12; i++)
        wanted[i] = i;
    upload(ring, wanted, 12);
    int replays = FAKE(replays);
    cuf_begin_batch_();
    for (int i = 0; i < 6 * 203; i++) {
        int to = moves[i % 6][0], from = moves[i % 6][1];
        cuf_assign_section_(STRIDED(ring + to, 2, 6), CUF_MEMORY_DEVICE, STRIDED(ring + from, 2, 6),
                            CUF_MEMORY_DEVICE, "");
        wanted[to] = wanted[from];
        wanted[to + 6] = wanted[from + 6];
    }
    cuf_end_batch_("");
    download(found, ring, 12);
    EXPECT(FAKE(replays) > replays && memcmp(found, wanted, sizeof found) == 0);
}

static void test_limits(void) {
    for (int blocks = 1; blocks < 150; blocks++)
        BATCH(loop(70, blocks, false));
    EXPECT(FAKE(executables) > 0 && FAKE(executables) < 130);
    check();
    EXPECT(cuf_device_reset() == 0 && FAKE(executables) == 0);
    FAKE(refuses_graphs) = 1;
    EXPECT(COUNTED(replays, BATCH(loop(200, 1, true))) == 0);
    FAKE(refuses_graphs) = 0;
    check();
}

static void *work_beside(void *unused) {
    cuf_begin_batch_();
    for (uintptr_t i = 0; i < 3000; i++)
        run_in(NULL, &first, 1, (2 * i) + 1);
    cuf_end_batch_("");
    EXPECT(cuf_device_synchronize() == 0 && hashes[1] == expected);
    return unused;
}

static void test_threads(void) {
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, work_beside, NULL) == 0);
    BATCH(loop(1500, 5, true));
    pthread_join(thread, NULL);
    check();
}

static void test_constants(void) {
    static CufVariable variable = {.name = "c", .memory = CUF_MEMORY_CONSTANT, .size = 4};
    static CufConstantUse use = {&variable, "c"};
    static CufImage reading = {CUF_ABI_VERSION, .source_path = "b.cuf", .ptx = "c",
                               .constant_count = 1, .constants = &use};
    static CufKernel reader;
    reader = simple_kernel(&reading, "mix$3", NULL, 0);
    cuf_register_image(&reading);
    run(&reader, 1);
    for (int value = 0; value < 2; value++) {
        EXPECT(COUNTED(early_starts, run(&reader, 1)) == 1);
        upload(variable.addresses[0], &value, 1);
        EXPECT(COUNTED(early_starts, run(&reader, 1)) == 0);
    }
    check();
}

// Its record ends before the later fields, so other data stands there.
static void test_old_kernel(void) {
    static CufImage old = {.abi_version = 1, .source_path = "d.cuf", .ptx = ""};
    static CufKernel kernel;
    kernel = simple_kernel(&old, "mix$4", NULL, 0);
    memset((void *)&kernel.schedule, 1, sizeof kernel - offsetof(CufKernel, schedule));
    cuf_register_image(&old);
    for (int i = 0; i < 200; i++)
        BATCH(run(&kernel, 1));
    check();
}

int main(int argc, char **argv) {
    (void)argv;
    first = simple_kernel(&image, "mix$1", NULL, 0);
    second = simple_kernel(&image, "mix$2", NULL, 0);
    greedy = simple_kernel(&image, "greedy", NULL, 0);
    cuf_register_image(&image);
    check();
    if (argc > 1) {
        EXPECT(COUNTED(replays, BATCH(loop(200, 1, false))) == 0);
        check();
        return 0;
    }
    test_loops();
    test_short_runs();
    test_small_copies(false);
    test_interruptions();
    test_small_copies(true);
    test_constants();
    test_overlap();
    test_overlapping_copies();
    test_flags();
    test_limits();
    test_threads();
    test_old_kernel();
    return 0;
}
