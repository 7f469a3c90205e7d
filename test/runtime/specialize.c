// When -gpu=specialize makes a copy of a kernel, and what the copy must share with the ordinary one.
// The driver and the compiler are stand-ins.
//
// REQUIRES: cuda-headers
// RUN: rm -rf %t.dir && mkdir %t.dir
// RUN: %cc_rt -isystem %cuda_include -shared -fPIC %S/Inputs/fake_driver.c -o %t.dir/libcuda.so.1
// RUN: %cc_rt -shared -fPIC -e cufjit_serve %S/Inputs/fake_jit.c %top/driver/jit/server.c -o %t.dir/libcufjit.so
// RUN: %cc_rt -rdynamic %s -o %t
// RUN: env CUF_DEVICE=gpu LD_LIBRARY_PATH=%t.dir CUF_CACHE_DIR=%t.dir/cache %t
#include "Inputs/support.h"

#include <dlfcn.h>
#include <pthread.h>

typedef struct Arguments {
    int *result;
    int32_t n, m;
} Arguments;

static CufVariable constant = {.name = "c",
                               .memory = CUF_MEMORY_CONSTANT,
                               .size = sizeof(int),
                               .initial = &(int){5},
                               .initial_size = sizeof(int)};
static const CufParameter parameters[] = {
    {.name = "a", .form = CUF_FORM_ADDRESS},
    {.name = "n", .form = CUF_FORM_VALUE, .size = 4, .offset = offsetof(Arguments, n)},
    {.name = "m", .form = CUF_FORM_VALUE, .size = 4, .offset = offsetof(Arguments, m)}};
static const CufFixable fixables[] = {{0, 0, 8, 15},
                                      {1, offsetof(Arguments, n), 4, UINT64_MAX},
                                      {2, offsetof(Arguments, m), 4, UINT64_MAX}};

static void launcher(void) {}

static CufImage image;
static CufKernel kernel = {.name = "read_constant",
                           .image = &image,
                           .ptx_entries = {"read_constant", "read_constant"},
                           .parameters = parameters,
                           .parameter_count = 3,
                           .parameter_bytes = sizeof(Arguments),
                           .flags = CUF_KERNEL_SPECIALIZES,
                           .launcher = launcher,
                           .fixables = fixables,
                           .fixable_count = 3};
static CufImage image = {.abi_version = CUF_ABI_VERSION,
                         .source_path = "a.cuf",
                         .ptx = "copy",
                         .kernels = (CufKernel *const[]){&kernel},
                         .kernel_count = 1,
                         .constants = &(CufConstantUse){&constant, "copy"},
                         .constant_count = 1,
                         .bitcode = &(CufBitcode){.bytes = "bitcode", .size = 7}};
static int *result;

// NOLINTNEXTLINE(misc-use-internal-linkage): the stand-in finds it with dlsym
bool read_constant(const Arguments *arguments, const int *copy) {
    *arguments->result = *copy;
    return true;
}

static void *fake(const char *name) {
    return dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
}

static int loads(void) {
    return *(int *)fake("fake_loads");
}

// What the module that ran had fixed.
static const char *run_on(int *address, int n, int m, int block) {
    cuf_push_launch_(INT(1), INT(block), 0, NULL, "test.cuf:4");
    cuf_launch(&kernel, (void *[]){address, &n, &m});
    return *(const char **)fake("fake_module_text") + strlen("copy");
}

static bool runs(int n, int m, int block, const char *fixed) {
    return strcmp(run_on(result, n, m, block), fixed) == 0;
}

static void start_again(void) {
    EXPECT(cuf_device_reset() == 0);
    result = allocate_ints(CUF_MEMORY_DEVICE, 2);
}

static void test_stable_values(void) {
    start_again();
    EXPECT(runs(8, 1, 32, "") && runs(8, 1, 32, " a=0 n=8 m=1 block=32"));
    EXPECT(runs(9, 1, 32, "") && runs(8, 1, 64, "") && !*run_on(result + 1, 8, 1, 32));
    EXPECT(runs(9, 1, 32, " a=0 n=9 m=1 block=32") && runs(8, 1, 64, " a=0 n=8 m=1 block=64"));
    int before = loads();
    EXPECT(runs(8, 1, 32, " a=0 n=8 m=1 block=32") && loads() == before);
}

static void test_changing_values(void) {
    start_again();
    int before = loads();
    for (int step = 1; step <= 100; step++)
        EXPECT(runs(8, step, 32, step <= 4 ? "" : " a=0 n=8 block=32"));
    EXPECT(loads() == before + 2);

    start_again(); // no value has many, but no launch comes twice
    for (int i = 0; i < 16; i++)
        EXPECT(runs(i / 4, i % 4, 32, i < 8 ? "" : " a=0 block=32"));

    start_again(); // the stand-in's functions have registers for 512 threads
    for (int block = 1; block <= 5; block++)
        EXPECT(runs(8, 1, block, block <= 4 ? "" : " a=0 n=8 m=1 block=0"));
    EXPECT(runs(8, 1, 513, ""));

    start_again();
    before = loads();
    for (int i = 0; i < 3000; i++)
        run_on(result, 20 + (i / 300), 20 + (i / 3), 1 + (i / 30));
    EXPECT(loads() <= before + 17);
}

static void test_failures(void) {
    for (int n = 13; n <= 15; n++) {
        start_again();
        EXPECT(runs(n, 1, 32, "") && runs(n, 1, 32, ""));
        int before = loads();
        EXPECT(runs(n, 1, 32, "") && loads() == before);
        EXPECT(fetch(result) == 5 && cuf_get_last_error() == 0);
    }
}

static void test_shared_state(void) {
    start_again();
    EXPECT(runs(8, 1, 32, ""));
    upload(constant.addresses[0], &(int){6}, 1);
    EXPECT(cuf_func_set_attribute_(launcher, KERNEL_CARVEOUT, INT(30)) == 0);
    EXPECT(!runs(8, 1, 32, "") && fetch(result) == 6 && *(int *)fake("fake_carveout") == 30);
    upload(constant.addresses[0], &(int){7}, 1);
    EXPECT(cuf_func_set_attribute_(launcher, KERNEL_CARVEOUT, INT(40)) == 0);
    EXPECT(!runs(8, 1, 32, "") && fetch(result) == 7 && *(int *)fake("fake_carveout") == 40);
    start_again();
    EXPECT(runs(8, 1, 32, "") && !runs(8, 1, 32, ""));
    EXPECT(fetch(result) == 5 && *(int *)fake("fake_carveout") == 0);
}

static void test_capture(void) {
    start_again();
    Stream stream;
    Graph graph;
    Array bound;
    EXPECT(cuf_stream_create(&stream) == 0 && cuf_set_default_stream_(LONG(stream)) == 0);
    EXPECT(cuf_stream_begin_capture_(LONG(stream), NULL) == 0);
    EXPECT(runs(8, 1, 32, " a=0 n=8 m=1 block=32"));
    cuf_bind_(describe(&bound, NULL, INTEGER, sizeof(int), 0), &constant, NULL, NULL, "");
    cuf_assign_section_(&bound.d, CUF_MEMORY_CONSTANT, INT(8), CUF_MEMORY_HOST, "");
    EXPECT(cuf_stream_end_capture_(LONG(stream), &graph) == 0);
    EXPECT(!runs(8, 1, 32, "") && fetch(result) == 8);
    // The graph would not write to a new copy's constant data.
    EXPECT(runs(9, 1, 32, "") && runs(9, 1, 32, "") && fetch(result) == 8);
    EXPECT(cuf_graph_destroy(graph) == 0 && cuf_stream_destroy_(LONG(stream)) == 0);
}

static void *launch_many(void *number) {
    int n = (int)(intptr_t)number % 4;
    char fixed[32];
    snprintf(fixed, sizeof fixed, " a=0 n=%d m=1 block=32", n);
    EXPECT(cuf_set_device(n % 2) == 0);
    run_on(result, n, 1, 32);
    for (int i = 0; i < 200; i++)
        EXPECT(runs(n, 1, 32, fixed));
    return NULL;
}

static void test_threads(void) {
    enum { THREADS = 8 };
    start_again();
    int before = loads();
    pthread_t threads[THREADS];
    for (intptr_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, launch_many, (void *)i);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    EXPECT(loads() == before + 2 + 4);
}

int main(void) {
    cuf_register_image(&image);
    test_stable_values();
    test_changing_values();
    test_failures();
    test_shared_state();
    test_capture();
    test_threads();
    cuf_unregister_image(&image);
    EXPECT(!kernel.copies);
    return 0;
}
