// The CPU target runs every thread once, gives it the parameters that the ABI describes, and makes
// its barriers exact; also from several host threads, and with the portable context switch.
//
// RUN: %cc_rt -O1 %s -o %t
// RUN: env CUF_DEVICE=cpu CUF_STRICT=1 CUF_CPU_DEVICES=2 %t
// RUN: env CUF_DEVICE=cpu CUF_THREADS=1 CUF_CPU_DEVICES=2 %t
// RUN: env CUF_DEVICE=cpu CUF_THREADS=7 CUF_CPU_DEVICES=2 %t
// RUN: %cc_rt -DCUF_PORTABLE_FIBERS %s %top/rt/cpu/*.c %top/rt/cpu/*/*.c -o %t.portable
// RUN: env CUF_DEVICE=cpu CUF_CPU_DEVICES=2 %t.portable
#include "Inputs/support.h"

#include <fenv.h>
#include <pthread.h>

static CufVariable factor = {.name = "factor",
                             .memory = CUF_MEMORY_CONSTANT,
                             .size = 3 * sizeof(int),
                             .initial = &(int){5},
                             .initial_size = sizeof(int)};
static CufImage other_image = {.abi_version = CUF_ABI_VERSION, .shared_bytes = 100};
static CufImage image = {.abi_version = CUF_ABI_VERSION,
                         .shared_bytes = 1024 * sizeof(int),
                         .constant_count = 1,
                         .constants = &(CufConstantUse){&factor, "factor"}};

static int *argument(const void *parameters) {
    return *(int *const *)parameters;
}

static int flatten(const int32_t index[3], const int32_t size[3]) {
    return index[0] + size[0] * (index[1] + size[1] * index[2]);
}

static void count_block(const CufThread *t, const void *parameters) {
    argument(parameters)[flatten(t->block_index, t->grid_size)]++;
}

static void *test_grid(void *unused) {
    enum { BLOCKS = 7 * 11 * 13, LAUNCHES = 200 };
    int counts[BLOCKS] = {0}, *data = allocate_ints(CUF_MEMORY_DEVICE, BLOCKS);
    upload(data, counts, BLOCKS);
    CufKernel kernel = simple_kernel(&image, "count_block", count_block, 0);
    for (int i = 0; i < LAUNCHES; i++)
        launch(&kernel, DIM3(7, 11, 13), LONG(1), 0, data);
    download(counts, data, BLOCKS);
    for (int i = 0; i < BLOCKS; i++)
        EXPECT(counts[i] == LAUNCHES);
    cuf_free(data);
    return unused;
}

// A tree sum whose threads leave as soon as they have nothing more to do.
static void sum_block(const CufThread *t, const void *parameters) {
    int *sums = (int *)(t->static_shared + image.shared_base), *mirror = (int *)t->dynamic_shared;
    int me = flatten(t->thread_index, t->block_size), block = t->block_index[0];
    int threads = t->block_size[0] * t->block_size[1] * t->block_size[2];
    volatile char large_frame[400 * 1024];
    large_frame[0] = (char)me;
    mirror[threads - 1 - me] = me + block;
    cuf_device_syncthreads();
    sums[me] = mirror[me] + (large_frame[0] != (char)me);
    for (int step = 1; step < threads; step *= 2) {
        if (me % (2 * step))
            return;
        cuf_device_syncthreads();
        sums[me] += me + step < threads ? sums[me + step] : 0;
    }
    argument(parameters)[block] = sums[0];
}

static void *test_barriers(void *unused) {
    enum { BLOCKS = 9 };
    static const Dim3 shapes[] = {{1, 1, 1}, {5, 7, 3}, {1024, 1, 1}, {33, 1, 1}};
    int sums[BLOCKS] = {0}, *data = allocate_ints(CUF_MEMORY_DEVICE, BLOCKS);
    CufKernel kernel = simple_kernel(&image, "sum_block", sum_block, CUF_KERNEL_SYNCHRONIZES);
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        Dim3 shape = shapes[i];
        int threads = shape.x * shape.y * shape.z;
        launch(&kernel, INT(BLOCKS), DIM3(shape.x, shape.y, shape.z), threads * sizeof(int), data);
        download(sums, data, BLOCKS);
        for (int block = 0; block < BLOCKS; block++)
            EXPECT(sums[block] == threads * (threads - 1) / 2 + threads * block);
    }
    cuf_free(data);
    return unused;
}

// The even and the odd lanes of the second warp each reverse their values, while the first warp
// waits at the block's barrier. The last two lanes exit without arriving.
static void swap_in_groups(const CufThread *t, const void *parameters) {
    int *values = (int *)t->dynamic_shared, me = t->thread_index[0];
    if (me >= 62)
        return;
    if (me >= 32) {
        uint32_t mask = me % 2 ? 0xaaaaaaaa : 0x55555555;
        values[me] = me;
        cuf_device_syncwarp(mask);
        int value = values[(me % 2 ? 94 : 92) - me];
        cuf_device_syncwarp(mask);
        values[me] = value;
    }
    cuf_device_syncthreads();
    if (me < 30)
        argument(parameters)[me] = values[32 + me];
}

static void test_warps(void) {
    int *values = allocate_ints(CUF_MEMORY_MANAGED, 30);
    CufKernel kernel = simple_kernel(&image, "swap", swap_in_groups, CUF_KERNEL_SYNCHRONIZES);
    launch(&kernel, INT(1), INT(64), 64 * sizeof(int), values);
    for (int i = 0; i < 30; i++)
        EXPECT(values[i] == (i % 2 ? 62 : 60) - i);
}

// ---- Parameters ----

typedef struct Rank2 {
    void *address;
    int64_t offset;
    struct CufArrayDimension dimensions[2];
} Rank2;

typedef struct Bytes {
    int16_t optional;
    int32_t present;
    double value;
    Rank2 dummy, located;
    int *variable;
} Bytes;

static Bytes received;
static int received_variant, received_factor;
static Array module_array;

static void receive(const CufThread *t, const void *parameters) {
    memcpy(&received, parameters, sizeof received);
    received_variant = CUF_VARIANT_USUAL;
    received_factor = ((int *)factor.addresses[t->device])[2];
    ++*received.variable;
    volatile double zero = 0;
    EXPECT(1 / zero > 0);
}

static void receive_strided(const CufThread *t, const void *parameters) {
    receive(t, parameters);
    received_variant = CUF_VARIANT_GENERAL;
}

static void locate(CufDescriptor *result) {
    cuf_locate_(&module_array.d, result);
}

static bool has_dimension(struct CufArrayDimension is, int lower, int extent, int stride) {
    return is.lower == lower && is.extent == extent && is.stride == stride;
}

static void test_parameters(void) {
    static CufVariable calls = {.name = "calls", .memory = CUF_MEMORY_DEVICE, .size = sizeof(int)};
    static const CufParameter parameters[] = {
        {"o",
         CUF_FROM_ARGUMENT,
         CUF_FORM_OPTIONAL_VALUE,
         0,
         2,
         offsetof(Bytes, optional),
         0,
         0,
         {0}},
        {"m",
         CUF_FROM_LOCATOR,
         CUF_FORM_DEFERRED_SHAPE,
         2,
         4,
         offsetof(Bytes, located),
         0,
         0,
         {locate}},
        {"v", CUF_FROM_ARGUMENT, CUF_FORM_VALUE, 0, 8, offsetof(Bytes, value), 0, 0, {0}},
        {"c", CUF_FROM_VARIABLE, CUF_FORM_ADDRESS, 0, 4, offsetof(Bytes, variable), 0, &calls, {0}},
        {"a", CUF_FROM_ARGUMENT, CUF_FORM_ASSUMED_SHAPE, 2, 4, offsetof(Bytes, dummy), 0, 0, {0}},
    };
    CufKernel kernel = {.name = "receive",
                        .image = &image,
                        .cpu_entries = {receive, receive_strided},
                        .parameters = parameters,
                        .parameter_count = 5,
                        .parameter_bytes = sizeof(Bytes)};
    describe(&module_array, NULL, INTEGER, sizeof(int), 2);
    feclearexcept(FE_ALL_EXCEPT);
    cuf_push_launch_(INT(1), INT(1), 0, NULL, "");
    cuf_launch(&kernel, (void *[]){NULL, &(double){2.5}, NULL});
    EXPECT(!received.present && received.value == 2.5 && received_factor == 5);
    EXPECT(!received.dummy.address && !received.located.address && !received.located.offset);
    EXPECT(received_variant == CUF_VARIANT_USUAL && !fetestexcept(FE_DIVBYZERO));

    cuf_allocate_(&module_array.d, CUF_MEMORY_DEVICE, (int64_t[]){-1, 3}, (int64_t[]){4, 7}, "",
                  NULL, NULL);
    Array section = module_array;
    section.d.dimensions[0] = (struct CufDimension){2, 5, 7};
    cuf_push_launch_(INT(1), INT(1), 0, NULL, "");
    cuf_launch(&kernel, (void *[]){&(int16_t){9}, &(double){0}, &section});
    EXPECT(received.present == 1 && received.optional == 9);
    EXPECT(received.located.address == module_array.d.base && received.located.offset == 4 - 72);
    EXPECT(has_dimension(received.located.dimensions[0], -1, 6, 4));
    EXPECT(has_dimension(received.located.dimensions[1], 3, 5, 24));
    EXPECT(has_dimension(received.dummy.dimensions[0], 1, 3, 8) && received.dummy.offset == -32);
    EXPECT(received_variant == CUF_VARIANT_GENERAL && fetch(calls.addresses[0]) == 2);

    // One element has no stride to speak of, and each device has its own static data.
    upload((int *)factor.addresses[0] + 2, &(int){6}, 1);
    section.d.dimensions[0].upper = 5;
    for (int device = 1; device >= 0; device--) {
        EXPECT(cuf_set_device(device) == 0);
        cuf_push_launch_(INT(1), INT(1), 0, NULL, "");
        cuf_launch(&kernel, (void *[]){NULL, &(double){0}, &section});
        EXPECT(received_variant == CUF_VARIANT_USUAL && received_factor == 6 - device);
    }
    EXPECT(fetch(calls.addresses[0]) == 3 && fetch(calls.addresses[1]) == 1);
}

int main(void) {
    cuf_register_image(&other_image);
    cuf_register_image(&image);
    EXPECT(image.shared_base == 128);
    test_parameters();
    test_warps();
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, i % 2 ? test_grid : test_barriers, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    cuf_unregister_image(&image);
    cuf_unregister_image(&other_image);
}
