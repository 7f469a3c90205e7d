// The GPU backend against a stand-in for the driver: lazy loading, contexts on each thread, .const
// copies, the number of copies that a section takes, capture, and late faults.
//
// REQUIRES: cuda-headers
// RUN: rm -rf %t.dir && mkdir %t.dir
// RUN: %cc_rt -isystem %cuda_include -shared -fPIC %S/Inputs/fake_driver.c -o %t.dir/libcuda.so.1
// DEFINE: %{fake} = env CUF_DEVICE=gpu LD_LIBRARY_PATH=%t.dir
// RUN: %cc_rt -O1 %S/copies.c -o %t.copies && %{fake} %t.copies
// RUN: %cc_rt %S/host_api.c -Wl,--wrap=free -o %t.host && %{fake} %t.host
// RUN: %cc_rt -rdynamic %s -o %t
// RUN: %{fake} %t | FileCheck %s
// CHECK: Driver: CUDA 12.4
// CHECK: Device 1: Fake
// RUN: not %{fake} %t fault 2>&1 | FileCheck %s --check-prefix=FAULT
// FAULT: test.cuf:4: error: kernel 'read_constant' failed: an illegal memory access
// RUN: not %{fake} %t ptx 2>&1 | FileCheck %s --check-prefix=PTX
// PTX: test.cuf:4: error: cannot launch kernel 'read_constant': {{.*}}(cudaErrorInvalidPtx): the driver did not load the PTX of a.cuf: line 1; fatal
// RUN: %cc_rt -isystem %cuda_include -shared -fPIC -DOLD_DRIVER %S/Inputs/fake_driver.c -o %t.dir/libcuda.so.1
// RUN: %{fake} %t | FileCheck %s
#include "Inputs/fake_driver.h"
#include "Inputs/support.h"
#include "rt/include/cufrt.h"

#include <pthread.h>

static CufVariable constant = {.name = "c",
                               .memory = CUF_MEMORY_CONSTANT,
                               .size = sizeof(int),
                               .initial = &(int){5},
                               .initial_size = sizeof(int)};
static CufVariable unread = {.name = "u", .memory = CUF_MEMORY_CONSTANT, .size = sizeof(int)};
static const CufConstantUse uses[] = {{&unread, "dropped"}, {&constant, "copy"}};
static CufKernel kernels[2];
static CufKernel *const kernel_lists[] = {&kernels[0], &kernels[1]};
static CufImage images[2];

// NOLINTNEXTLINE(misc-use-internal-linkage): the stand-in finds it with dlsym
bool read_constant(const void *parameters, const void *copy) {
    int *result = *(int *const *)parameters;
    if (result)
        *result = *(const int *)copy;
    return result;
}

static int constant_seen_by(CufKernel *kernel) {
    int *result = allocate_ints(CUF_MEMORY_DEVICE, 1);
    launch(kernel, NULL, INT(32), 0, result);
    int seen = fetch(result);
    cuf_free(result);
    return seen;
}

static void *use_second_device(void *unused) {
    EXPECT(constant_seen_by(&kernels[0]) == 7);
    EXPECT(cuf_set_device(1) == 0 && constant_seen_by(&kernels[0]) == 5);
    return unused;
}

static void test_modules(void) {
    EXPECT(cuf_device_synchronize() == 0 && FAKE(loads) == 0);
    EXPECT(constant_seen_by(&kernels[0]) == 5);
    upload(constant.addresses[0], &(int){6}, 1);
    EXPECT(constant_seen_by(&kernels[0]) == 6 && FAKE(loads) == 1);
    EXPECT(constant_seen_by(&kernels[1]) == 6 && FAKE(loads) == 2);
    EXPECT(cuf_memset_async_(INTS(constant.addresses[0], 1), INT(7), INT(1), NULL) == 0);
    EXPECT(cuf_stream_query_(INT(0)) == STATUS_NOT_READY && cuf_get_last_error() == 0);
    EXPECT(constant_seen_by(&kernels[1]) == 7);

    pthread_t thread;
    pthread_create(&thread, NULL, use_second_device, NULL);
    pthread_join(thread, NULL);
    EXPECT(constant_seen_by(&kernels[0]) == 7 && FAKE(loads) == 3);
    EXPECT(cuf_device_reset() == 0 && constant_seen_by(&kernels[0]) == 5);
    EXPECT(FAKE(loads) == 4);
    cuf_unregister_image(&images[0]);
}

// The stand-in stops at any allocation, load or wait that would break the capture. After the reset
// nothing is loaded, and the constant data has no memory.
static void test_capture(void) {
    EXPECT(cuf_device_reset() == 0);
    int *result = allocate_ints(CUF_MEMORY_DEVICE, 2), loads = FAKE(loads);
    Stream stream;
    Graph graph;
    Array bound;
    EXPECT(cuf_stream_create(&stream) == 0 && cuf_set_default_stream_(LONG(stream)) == 0);
    EXPECT(cuf_stream_begin_capture_(LONG(stream), NULL) == 0);
    cuf_bind_(describe(&bound, NULL, INTEGER, sizeof(int), 0), &constant, NULL, NULL, "");
    cuf_assign_section_(&bound.d, CUF_MEMORY_CONSTANT, INT(8), CUF_MEMORY_HOST, "");
    EXPECT(FAKE(loads) == loads + 1);
    cuf_assign_section_(describe(&(Array){0}, result, INTEGER, sizeof(int64_t), 0),
                        CUF_MEMORY_DEVICE, LONG(3), CUF_MEMORY_HOST, "");
    EXPECT(cuf_stream_end_capture_(LONG(stream), &graph) == 0);
    EXPECT(fetch(result) == 3 && constant_seen_by(&kernels[1]) == 8);
    EXPECT(cuf_graph_destroy(graph) == 0 && cuf_stream_destroy_(LONG(stream)) == 0);
    cuf_free(result);
}

// The stand-in is an 8.6. Only the text that names the constant's copy sees its value.
static void test_machine_code(void) {
    static const CufMachineCode fits[] = {{80, 0, ""}, {86, 0, "copy"}, {89, 0, ""}, {90, 0, ""}},
                                others[] = {{75, 0, ""}, {89, 0, ""}, {90, 0, ""}},
                                refused[] = {{80, 0, "wrong"}};
    const struct {
        const CufMachineCode *codes;
        int count;
        const char *ptx;
        int loads;
    } cases[] = {{fits, 4, "wrong", 1}, {others, 3, "copy", 1}, {refused, 1, "copy", 2}};
    for (int i = 0; i < 3; i++) {
        int loads = FAKE(loads);
        images[1].machine_codes = cases[i].codes;
        images[1].machine_code_count = cases[i].count;
        images[1].ptx = cases[i].ptx;
        EXPECT(cuf_device_reset() == 0 && constant_seen_by(&kernels[1]) == 5);
        EXPECT(FAKE(loads) == loads + cases[i].loads);
    }
}

// Machine code that was made from the low target serves only if no thread can wait for another.
static void test_raised_target(void) {
    static const CufMachineCode code = {80, 0, "copy, as machine code"};
    const struct {
        const char *ptx, *loaded;
        int code_count;
        uint32_t flags;
    } cases[] = {{".target sm_52 copy", ".target sm_70 copy", 0, 0},
                 {".target sm_75 copy", ".target sm_75 copy", 0, 0},
                 {".target sm_60 copy atom.", ".target sm_70 copy atom.", 1, 0},
                 {".target sm_60 copy atom.", code.cubin, 1, CUF_IMAGE_RAISES_TARGET},
                 {".target sm_60 copy", code.cubin, 1, 0}};
    images[1].machine_codes = &code;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        images[1].ptx = cases[i].ptx;
        images[1].machine_code_count = cases[i].code_count;
        images[1].flags = cases[i].flags;
        EXPECT(cuf_device_reset() == 0 && constant_seen_by(&kernels[1]) == 5);
        const char **loaded =
            (const char **)dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "fake_module_text");
        EXPECT(strcmp(*loaded, cases[i].loaded) == 0);
    }
}

// The stand-in's device memory is the host's, so this writes where the runtime cannot see.
static void test_exposed_constant(void) {
    *(int *)constant.addresses[0] = 9;
    EXPECT(constant_seen_by(&kernels[1]) == 5);
    cuf_expose_constant(&constant);
    EXPECT(constant_seen_by(&kernels[1]) == 9);
}

static void test_debug_options(void) {
    enum { DEBUG_INFO = 11, LINE_INFO = 13 };
    const struct {
        const char *ptx;
        int option;
    } cases[] = {{"copy", 0},
                 {"copy\n\t.loc\t1 2 3", LINE_INFO},
                 {"copy\n\t.loc\t1 2 3\n\t.section\t.debug_info", DEBUG_INFO}};
    images[1].machine_code_count = 0;
    for (int i = 0; i < 3; i++) {
        images[1].ptx = cases[i].ptx;
        EXPECT(cuf_device_reset() == 0 && constant_seen_by(&kernels[1]) == 5);
        EXPECT(FAKE(jit_option) == cases[i].option);
    }
}

enum { SIDE = 40 };

// Of every `step`th element in each dimension of a cube.
static CufDescriptor *cube(Array *array, int *data, int extent, int step) {
    describe(array, data, INTEGER, sizeof(int), 3);
    for (int i = 0, stride = step; i < 3; i++, stride *= SIDE)
        array->d.dimensions[i] = (struct CufDimension){stride, 1, extent};
    return &array->d;
}
#define CUBE(...) cube(&(Array){0}, __VA_ARGS__)

static int copies_for(Any target, Any source, CufMemory source_memory) {
    int before = FAKE(copies) + FAKE(launches);
    cuf_assign_section_(target, CUF_MEMORY_DEVICE, source, source_memory, "");
    return FAKE(copies) + FAKE(launches) - before;
}

static void test_copy_counts(void) {
    enum { ALL = SIDE * SIDE * SIDE };
    static int host[ALL];
    int *a = allocate_ints(CUF_MEMORY_DEVICE, ALL), *b = allocate_ints(CUF_MEMORY_DEVICE, ALL);
    EXPECT(copies_for(CUBE(a, SIDE, 1), CUBE(host, SIDE, 1), CUF_MEMORY_HOST) == 1);
    EXPECT(copies_for(CUBE(a, 30, 1), CUBE(host, 30, 1), CUF_MEMORY_HOST) == 1);
    EXPECT(copies_for(CUBE(b, 30, 1), CUBE(a, 30, 1), CUF_MEMORY_DEVICE) == 1);
    EXPECT(copies_for(CUBE(b, 10, 2), CUBE(a, 10, 4), CUF_MEMORY_DEVICE) == 1);
    EXPECT(copies_for(INTS(a, ALL), STRIDED(b + ALL - 1, ALL, -1), CUF_MEMORY_DEVICE) == 1);
    EXPECT(copies_for(INTS(a + 1, ALL - 1), INTS(a, ALL - 1), CUF_MEMORY_DEVICE) == 2);
    EXPECT(copies_for(STRIDED(a, 999, SIDE), STRIDED(a + 1, 999, SIDE), CUF_MEMORY_DEVICE) == 1);
    EXPECT(copies_for(INTS(a, ALL), INT(3), CUF_MEMORY_HOST) == 1);
    EXPECT(copies_for(STRIDED(a, 1024, 3), INT(3), CUF_MEMORY_HOST) == 1);
}

int main(int count, char **words) {
    for (int i = 0; i < 2; i++) {
        images[i] = (CufImage){.abi_version = CUF_ABI_VERSION,
                               .source_path = "a.cuf",
                               .ptx = strcmp(words[count - 1], "ptx") == 0 ? "wrong" : "copy",
                               .kernels = &kernel_lists[i],
                               .kernel_count = 1,
                               .constants = uses,
                               .constant_count = 2};
        kernels[i] = simple_kernel(&images[i], "read_constant", NULL, 0);
        cuf_register_image(&images[i]);
    }
    if (count > 1) {
        launch(&kernels[0], INT(1), INT(1), 0, NULL);
        return 0;
    }
    test_modules();
    test_capture();
    test_machine_code();
    test_raised_target();
    test_debug_options();
    test_exposed_constant();
    test_copy_counts();
    return !cuf_print_device_info(stdout);
}
