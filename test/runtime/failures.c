// What the runtime says when something goes wrong, and whether the program goes on.
//
// RUN: %cc_rt %s -o %t
// DEFINE: %{run} = env CUF_DEVICE=cpu CUF_STRICT=1 %t
// DEFINE: %{check} = 2>&1 | FileCheck %s --match-full-lines --implicit-check-not=survived --implicit-check-not=": error:" --check-prefix
#include "Inputs/support.h"

#include <sys/mman.h>

static CufImage image = {.abi_version = CUF_ABI_VERSION};

static void store(const CufThread *t, const void *parameters) {
    if (t->block_index[0] == t->grid_size[0] - 1)
        (*(int *const *)parameters)[64] = 1;
}

static void store_shared(const CufThread *t, const void *parameters) {
    t->dynamic_shared[256] = parameters != NULL;
}

static int descend(volatile const char *outer) {
    volatile char frame[1000] = {*outer};
    return frame[0] ? 0 : descend(frame) + frame[1];
}

static void overflow(const CufThread *t, const void *parameters) {
    if (t->thread_index[0] == 2)
        descend(&(char){parameters == NULL});
}

static void deadlock(const CufThread *t, const void *parameters) {
    if (t->thread_index[0] == 0 && parameters)
        cuf_device_syncthreads();
    else
        cuf_device_syncwarp(UINT32_MAX);
}

static void run(CufCpuEntry *entry, uint32_t flags, Any grid, Any block, int shared, void *data) {
    CufKernel kernel = simple_kernel(&image, "k", entry, flags);
    kernel.static_shared_bytes = 1024;
    launch(&kernel, grid, block, shared, data);
}

static void recover(void) {
    int *data = allocate_ints(CUF_MEMORY_DEVICE, 65);
    run(store, 0, INT(1), INT(1025), 0, data);
    EXPECT(cuf_device_synchronize() == 0);
    EXPECT(cuf_peek_at_last_error() == STATUS_INVALID_CONFIGURATION);
    EXPECT(cuf_get_last_error() == STATUS_INVALID_CONFIGURATION);
    EXPECT(cuf_get_last_error() == 0);

    run(store, 0, INT(1), INT(1), 0, NULL);
    EXPECT(cuf_get_last_error() == 0 && cuf_device_synchronize() == STATUS_ILLEGAL_ADDRESS);
    EXPECT(cuf_get_last_error() == STATUS_ILLEGAL_ADDRESS);
    EXPECT(cuf_malloc_(&(void *){0}, INT(8)) == STATUS_ILLEGAL_ADDRESS);
    EXPECT(cuf_device_reset() == 0 && cuf_get_last_error() == 0);
    cuf_free(data);
    data = allocate_ints(CUF_MEMORY_DEVICE, 65);
    run(store, 0, INT(1), INT(1), 0, data);
    EXPECT(fetch(data + 64) == 1);
    puts("recovered");
}

int main(int count, char **words) {
    const char *name = words[count - 1];
#define CASE(text) (strcmp(name, text) == 0)
    image.reads_last_error = CASE("recover");
    cuf_register_image(&image);
    while (CASE("touch-without-keys") && pkey_alloc(0, 0) >= 0)
        ;
    int host[100] = {0}, *data = allocate_ints(CUF_MEMORY_DEVICE, 64);

    // RUN: not %{run} memory %{check}=MEMORY
    // MEMORY: test.cuf:1: error: cannot allocate 4503599627370496 bytes of device memory: out of memory (cudaErrorMemoryAllocation): device 0 has {{[0-9]+}} of {{[0-9]+}} MiB free; use smaller arrays, or deallocate others first
    if (CASE("memory"))
        allocate_ints(CUF_MEMORY_DEVICE, INT64_C(1) << 50);

    // RUN: not %{run} shape %{check}=SHAPE
    // SHAPE: a.cuf:7: error: cannot copy host data to device data: {{.*}}: dimension 1 has 63 elements on the left and 64 on the right
    if (CASE("shape"))
        cuf_assign_section_(INTS(data, 63), CUF_MEMORY_DEVICE, INTS(host, 64), CUF_MEMORY_HOST,
                            "a.cuf:7");

    // RUN: not %{run} outside %{check}=OUTSIDE
    // OUTSIDE: test.cuf:2: error: {{.*}}: it reaches outside an allocation of 256 bytes of device memory
    if (CASE("outside"))
        upload(data, host, 65);

    // RUN: not %{run} unallocated %{check}=UNALLOCATED
    // UNALLOCATED: test.cuf:3: error: {{.*}}: the device data is not allocated
    if (CASE("unallocated"))
        download(host, NULL, 1);

    // RUN: not %{run} block %{check}=BLOCK
    // BLOCK: test.cuf:4: error: cannot launch kernel 'k': {{.*}}(cudaErrorInvalidConfiguration): a block has 1089 threads, but the limit is 1024
    if (CASE("block"))
        run(store, 0, INT(1), DIM3(33, 33, 1), 0, data);

    // RUN: not %{run} grid %{check}=GRID
    // GRID: test.cuf:4: error: {{.*}}: the grid's y is 65536, but must be from 1 to 65535
    if (CASE("grid"))
        run(store, 0, DIM3(1, 65536, 1), INT(1), 0, data);

    // RUN: not %{run} shared %{check}=SHARED
    // SHARED: test.cuf:4: error: {{.*}}: a block has 1024 static and 48129 dynamic bytes of shared memory, but the limit is 49152 in all; cudaFuncSetAttribute sets it
    if (CASE("shared"))
        run(store, 0, INT(1), INT(1), 47 * 1024 + 1, data);

    // RUN: not %{run} overrun %{check}=PAST-END
    // PAST-END: test.cuf:4: error: kernel 'k' failed: {{.*}}(cudaErrorIllegalAddress): address 0x{{.*}} in block (500,1,1); -fcheck=bounds may find the line
    if (CASE("overrun"))
        run(store, 0, INT(500), INT(1), 0, data);

    // RUN: not %{run} shared-overrun %{check}=PAST-SHARED
    // PAST-SHARED: test.cuf:4: error: kernel 'k' failed: {{.*}}(cudaErrorIllegalAddress): {{.*}}
    if (CASE("shared-overrun"))
        run(store_shared, 0, INT(1), INT(1), 256, data);

    // RUN: not %{run} overflow %{check}=OVERFLOW
    // OVERFLOW: test.cuf:4: error: kernel 'k' failed: {{.*}}: a stack overflow in block (1,1,1), thread (3,1,1)
    if (CASE("overflow"))
        run(overflow, CUF_KERNEL_SYNCHRONIZES, INT(1), INT(4), 0, data);

    // RUN: not %{run} deadlock %{check}=DEADLOCK
    // DEADLOCK: test.cuf:4: error: kernel 'k' failed: {{.*}}: a deadlock {{.*}}
    if (CASE("deadlock"))
        run(deadlock, CUF_KERNEL_SYNCHRONIZES, INT(8), INT(64), 0, data);

    // RUN: not %{run} unseen %{check}=UNSEEN
    // UNSEEN: test.cuf:4: error: kernel 'k' failed: {{.*}}: address 0x100 (is an array not allocated?) in block (1,1,1); {{.*}}
    if (CASE("unseen")) {
        run(store, 0, INT(1), INT(1), 0, NULL);
        return 0;
    }

    // RUN: not --crash %{run} touch %{check}=TOUCH
    // RUN: not --crash %{run} touch-without-keys %{check}=TOUCH
    // TOUCH: copied 0
    // TOUCH: cufrt: error: host code touched device memory, {{.*}}
    if (CASE("touch") || CASE("touch-without-keys")) {
        run(store, 0, INT(9), INT(1), 0, allocate_ints(CUF_MEMORY_DEVICE, 65));
        fprintf(stderr, "copied %d\n", fetch(data));
        return *(volatile int *)data;
    }

    // RUN: %{run} recover %{check}=RECOVER
    // RECOVER: test.cuf:4: error: kernel 'k' failed: {{.*}}
    // RECOVER: recovered
    if (CASE("recover")) {
        recover();
        return 0;
    }

    // RUN: not env CUF_DEVICE=tpu %t %{check}=DEVICE
    // DEVICE: cufrt: error: CUF_DEVICE is 'tpu', but must be auto, gpu or cpu
    // RUN: not env CUF_DEVICE=cpu CUF_THREADS=0 %t %{check}=THREADS
    // THREADS: cufrt: error: CUF_THREADS is '0', but must be an integer from 1 to 1024
    // RUN: not env CUF_DEVICE=gpu CUDA_VISIBLE_DEVICES=-1 %t %{check}=NO-GPU
    // NO-GPU: test.cuf:1: error: cannot allocate 256 bytes of device memory: {{.*}}CUDA driver{{.*}}
    // RUN: env CUDA_VISIBLE_DEVICES=-1 %t 2>&1 | FileCheck %s --check-prefix=AUTO
    // AUTO: cufrt: running on the CPU: {{.*}}CUDA driver
    // AUTO-NEXT: survived
    fetch(data);
    puts("survived");
}
