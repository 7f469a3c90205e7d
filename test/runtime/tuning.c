// What becomes of hot kernels by default. The driver and the compiler are stand-ins, and a launch
// takes the time that this test gives it.
//
// REQUIRES: cuda-headers
// RUN: rm -rf %t.dir && mkdir %t.dir && cd %t.dir
// RUN: %cc_rt -isystem %cuda_include -shared -fPIC %S/Inputs/fake_driver.c -o libcuda.so.1
// RUN: %cc_rt -shared -fPIC -e cufjit_serve %S/Inputs/fake_jit.c %top/driver/jit/server.c -o libcufjit.so
// RUN: %cc_rt -rdynamic %s -o program
// DEFINE: %{with} = env CUF_DEVICE=gpu LD_LIBRARY_PATH=. CUF_CACHE_DIR=cache CUF_THREADS=4
//
// RUN: %{with} CUF_JIT_LOG=1 ./program first 2>&1 | FileCheck %s
// CHECK: kernel 'timed' setting 1 of its block: kept, at 90% of the time
// CHECK: kernel 'timed' setting 2 of its block: dropped, at 222% of the time
// CHECK: kernel 'timed' n=1 block=256x1x1: compiled
// CHECK: kernel 'timed' n=1 block=256x1x1: kept, at 50% of the time
// CHECK: kernel 'timed' n=1 block=256x1x1 registers=80: kept, at 80% of the time
// CHECK: kernel 'timed' n=1 block=256x1x1 registers=64: dropped
// CHECK: kernel 'timed' n=2 block=256x1x1: dropped, at 99% of the time
// CHECK: kernel 'timed' n=15 block=256x1x1: libcufjit.so has stopped
// RUN: %{with} ./program second
// RUN: %{with} CUF_SPECIALIZE=0 ./program off
// RUN: %{with} CUF_CACHE_SIZE=0 CUF_JIT_LIBRARY=missing ./program alone 2>&1 | count 0
// RUN: %{with} CUF_CACHE_SIZE=0 ./program waits
// RUN: %{with} ./program abandons
// RUN: %{with} CUF_CACHE_SIZE=0 CUF_THREADS=1 ./program crowded
// RUN: %{with} CUF_CACHE_DIR=factors ./program factors
// RUN: %{with} CUF_CACHE_DIR=guesses ./program guesses
// RUN: %{with} CUF_CACHE_DIR=shared FAKE_JIT_COUNT=count sh -c './program rank & ./program rank && wait $!'
// RUN: grep -x '\.' count
#include "Inputs/fake_driver.h"
#include "Inputs/support.h"
#include "rt/core/ordering.h"
#include "rt/core/threads.h"
#include "rt/include/cufrt.h"
#include "rt/include/cufrt_coarsening.h"
#include "rt/launch/knobs.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

// Values of `n`. Those of fake_jit.c are from 13 to 16.
enum { QUICKER = 1, NO_QUICKER = 2, TINY = 3, CRASHES = 15, NEVER_ENDS = 16 };

typedef struct Arguments {
    int32_t n, step;
    int *bound;
} Arguments;

static const CufParameter parameters[] = {
    {.name = "n", .form = CUF_FORM_VALUE, .size = 4, .offset = offsetof(Arguments, n)},
    {.name = "step", .form = CUF_FORM_VALUE, .size = 4, .offset = offsetof(Arguments, step)},
    {.name = "bound", .form = CUF_FORM_ADDRESS, .offset = offsetof(Arguments, bound)}};
static const CufFixable fixables[] = {{1, offsetof(Arguments, n), 4, UINT64_MAX},
                                      {2, offsetof(Arguments, step), 4, UINT64_MAX}};
static const CufGuessable guessable = {CUF_BEHIND_PARAMETER, offsetof(Arguments, bound), 0, 4};

static CufImage image;
static CufKernel kernel = {.name = "timed",
                           .image = &image,
                           .ptx_entries = {"timed", "timed"},
                           .parameters = parameters,
                           .parameter_count = 3,
                           .parameter_bytes = sizeof(Arguments),
                           .flags = CUF_KERNEL_TUNES,
                           .fixables = fixables,
                           .fixable_count = 2,
                           .guessables = &guessable};
static CufImage image = {.abi_version = CUF_ABI_VERSION,
                         .source_path = "a.cuf",
                         .ptx = "ordinary",
                         .kernels = (CufKernel *const[]){&kernel},
                         .kernel_count = 1,
                         .bitcode = &(CufBitcode){.bytes = "bitcode", .size = 7}};

static int last_n, last_block, launches, executions, *bound;

// NOLINTNEXTLINE(misc-use-internal-linkage): the stand-in finds it with dlsym
bool timed(void) {
    executions++;
    return true;
}

static int microseconds_of(const char *text) {
    if (last_n == TINY)
        return 4;
    int ordinary = last_block == 128 ? 1000 : last_block == 256 ? 900 : 2000;
    if (!strstr(text, "copy"))
        return ordinary;
    if (strstr(text, "factor=2"))
        return ordinary / 4;
    if (last_n == NO_QUICKER)
        return ordinary * 99 / 100;
    return strstr(text, ".maxnreg 80\n{") && !strstr(text, "128\n") ? ordinary * 2 / 5
                                                                    : ordinary / 2;
}

static void *fake(const char *name) {
    return dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
}

// Returns the text of the module that ran.
static const char *run(int n) {
    static const int blocks[] = {128, 256, 512};
    int64_t work = n == TINY ? 1024 : 1024 * 1024;
    last_n = n;
    last_block = blocks[cufrt_knob(&kernel, KNOB_BLOCK, 3, work)];
    launches++;
    cuf_push_launch_(INT(work / last_block), INT(last_block), 0, NULL, "test.cuf:4");
    cuf_launch(&kernel, (void *[]){&n, &launches, bound});
    return *(const char **)fake("fake_module_text");
}

static bool is_ordinary(const char *text) {
    return strcmp(text, "ordinary") == 0;
}

static void run_for(int n, int count) {
    for (int i = 0; i < count; i++, usleep(100))
        run(n);
}

// The stream is never idle. One answer could come of this process having lost its core for a while.
static const char *settle(int n) {
    for (int calm = 0; calm < 3; calm = cuf_is_tuning() ? 0 : calm + 1)
        run_for(n, 50);
    return run(n);
}

static void test_first_run(void) {
    for (int i = 0; i < 20000; i++)
        EXPECT(is_ordinary(run(TINY)) && last_block == 128);
    EXPECT(FAKE(records) <= 10 && !cuf_is_tuning());
    for (int i = 0; i < 15; i++)
        EXPECT(is_ordinary(run(QUICKER)) && last_block == 128 && !cuf_is_tuning());

    EXPECT(strstr(settle(QUICKER), "copy n=1 block=256\n.entry timed()\n.maxnreg 80\n{"));
    EXPECT(COUNTED(records, run_for(QUICKER, 100)) == 0);
    kernel.flags |= CUF_KERNEL_LIMITS_REGISTERS;
    EXPECT(COUNTED(loads, EXPECT(is_ordinary(settle(NO_QUICKER)))) == 1);
    EXPECT(is_ordinary(settle(CRASHES)));
    EXPECT(cuf_device_synchronize() == 0 && executions == launches);
}

static void test_second_run(void) {
    EXPECT(strstr(run(QUICKER), ".maxnreg 80") && last_block == 256);
    EXPECT(is_ordinary(run(NO_QUICKER)));
    for (int i = 0; i < 100; i++)
        EXPECT(!is_ordinary(run(QUICKER)) && is_ordinary(run(NO_QUICKER)) && !cuf_is_tuning());
    EXPECT(FAKE(loads) == 2 && waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
}

static void test_guesses(void) {
    kernel.flags |= CUF_KERNEL_LIMITS_REGISTERS;
    kernel.guessable_count = 1;
    upload(bound = allocate_ints(CUF_MEMORY_DEVICE, 1), &(int){7}, 1);
    EXPECT(strstr(settle(QUICKER), "n=1 g=7 block"));
    for (int value = 7; value <= 8; value++) { // as a later run would start
        EXPECT(cuf_device_reset() == 0);
        upload(bound = allocate_ints(CUF_MEMORY_DEVICE, 1), &value, 1);
        EXPECT(is_ordinary(run(QUICKER)) == (value == 8));
    }
    EXPECT(strstr(settle(QUICKER), "n=1 g=8 block"));
    upload(bound, &(int){9}, 1);
    while (strstr(run(QUICKER), "g=8"))
        usleep(100);
    EXPECT(strstr(settle(QUICKER), "n=1 block"));
    EXPECT(cuf_device_reset() == 0);
    upload(bound = allocate_ints(CUF_MEMORY_DEVICE, 1), &(int){7}, 1);
    EXPECT(strstr(run(QUICKER), "g=7")); // although the one with no guess is later
}

// A coarse copy's parameters end with the user's extent.
static void test_factors(void) {
    kernel.flags |= CUF_KERNEL_LIMITS_REGISTERS;
    kernel.coarsening = &(CufCoarsening){.axis = 1, .factor = 4};
    bound = (int *)(UINT64_C(16) << 32U);
    EXPECT(strstr(settle(QUICKER), "factor=2") && FAKE(loads) == 4);
    EXPECT(cuf_device_reset() == 0 && strstr(run(QUICKER), "factor=2"));
}

// A load would wait for the device, so it is left until the program has done that.
static void test_waits(void) {
    kernel.flags |= CUF_KERNEL_LIMITS_REGISTERS;
    cufrt_note_foreign_user();
    for (int64_t start = cufrt_nanoseconds(); cufrt_nanoseconds() - start < 300 * 1000 * 1000;)
        run_for(QUICKER, 10);
    EXPECT(FAKE(loads) == 1);
    while (FAKE(loads) == 1) {
        run_for(QUICKER, 10);
        EXPECT(cuf_device_synchronize() == 0);
    }

    // A capture has neither events nor challengers.
    Stream stream;
    Graph graph;
    EXPECT(cuf_stream_create(&stream) == 0 && cuf_set_default_stream_(LONG(stream)) == 0);
    EXPECT(cuf_stream_begin_capture_(LONG(stream), NULL) == 0);
    int records = FAKE(records);
    for (int i = 0; i < 50; i++)
        EXPECT(is_ordinary(run(QUICKER)));
    EXPECT(FAKE(records) == records && cuf_stream_end_capture_(LONG(stream), &graph) == 0);
    EXPECT(!is_ordinary(settle(QUICKER)));
}

static void start_endless_compilation(void) {
    do
        run_for(NEVER_ENDS, 50);
    while (waitpid(-1, NULL, WNOHANG) < 0);
}

static void test_abandoning(void) {
    start_endless_compilation();
    EXPECT(cuf_device_reset() == 0);
    start_endless_compilation();
    cuf_unregister_image(&image);
    EXPECT(!kernel.copies);
    cuf_register_image(&image);
    start_endless_compilation();
    pid_t child = fork();
    if (!child)
        exit(0);
    int status;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
}

// Returns in a child. The parent sees that it succeeds, and that no compiler outlives it.
static void watch_from_parent(void) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t child = fork();
    if (!child)
        return;
    int status;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
    while (wait(NULL) > 0)
        continue;
    exit(0);
}

int main(int count, char **words) {
    const char *part = words[count - 1];
    alarm(60);
    watch_from_parent();
    alarm(60);
    cuf_register_image(&image);
    EXPECT(cuf_device_synchronize() == 0);
    *(int (**)(const char *))fake("fake_microseconds") = microseconds_of;
    FAKE(registers) = 128;
    if (strcmp(part, "first") == 0) {
        test_first_run();
    } else if (strcmp(part, "second") == 0) {
        test_second_run();
    } else if (strcmp(part, "waits") == 0) {
        test_waits();
    } else if (strcmp(part, "abandons") == 0) {
        test_abandoning();
    } else if (strcmp(part, "guesses") == 0) {
        test_guesses();
    } else if (strcmp(part, "factors") == 0) {
        test_factors();
    } else if (strcmp(part, "crowded") == 0) {
        run_for(QUICKER, 2000);
        EXPECT(cuf_is_tuning() && waitpid(-1, NULL, WNOHANG) < 0);
    } else if (strcmp(part, "off") == 0) {
        EXPECT(is_ordinary(settle(QUICKER)) && last_block == 128 && FAKE(records) == 0);
    } else if (strcmp(part, "alone") == 0) {
        EXPECT(is_ordinary(settle(QUICKER)) && last_block == 256);
    } else {
        kernel.flags |= CUF_KERNEL_LIMITS_REGISTERS;
        EXPECT(!is_ordinary(settle(QUICKER)));
    }
    return 0;
}
