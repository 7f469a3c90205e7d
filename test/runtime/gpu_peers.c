// Memory that is not the current device's own, against a stand-in for the driver in which each
// device works only when something waits for it.
//
// REQUIRES: cuda-headers
// RUN: rm -rf %t.dir && mkdir %t.dir
// RUN: %cc_rt -isystem %cuda_include -shared -fPIC %S/Inputs/fake_driver.c -o %t.dir/libcuda.so.1
// RUN: %cc_rt %s -o %t && env CUF_DEVICE=gpu LD_LIBRARY_PATH=%t.dir %t
#include "Inputs/fake_driver.h"
#include "Inputs/support.h"

static void start_fill(int device, int *data, int value) {
    EXPECT(cuf_set_device(device) == 0);
    EXPECT(cuf_memset_async_(INTS(data, 1), INT(value), INT(1), NULL) == 0);
}

static int fetch_on(int device, int *data) {
    EXPECT(cuf_set_device(device) == 0);
    return fetch(data);
}

static void assign(int *target, int *source) {
    cuf_assign_section_(INTS(target, 1), CUF_MEMORY_DEVICE, INTS(source, 1), CUF_MEMORY_DEVICE,
                        "test.cuf:1");
}

static void copy(int *target, int *source) {
    EXPECT(cuf_memcpy_(INTS(target, 1), INTS(source, 1), INT(1), NULL) == 0);
}

static void start_copy(int *target, int *source) {
    EXPECT(cuf_memcpy_async_dd_(target, source, INT(sizeof(int)), NULL, NULL) == 0);
}

// Whichever device makes it, a copy follows the earlier work of both, and precedes the later.
static void test_order(void (*transfer)(int *target, int *source)) {
    for (int maker = 0; maker < 2; maker++) {
        int *data[2];
        for (int device = 0; device < 2; device++) {
            EXPECT(cuf_set_device(device) == 0);
            data[device] = allocate_ints(CUF_MEMORY_DEVICE, 1);
            start_fill(device, data[device], 1 + device);
        }
        EXPECT(cuf_set_device(maker) == 0);
        transfer(data[1], data[0]);
        start_fill(0, data[0], 3);
        EXPECT(fetch_on(0, data[0]) == 3 && fetch_on(1, data[1]) == 1);
        start_fill(0, data[0], 4);
        EXPECT(fetch_on(1, data[0]) == 4);
    }
}

static void test_registered_memory(void) {
    static int host[8]; // the second half stands for the first one's addresses on the device
    int *mirror = host + 4;
    FAKE(mirror) = 4 * sizeof(int);
    EXPECT(cuf_host_register_(host, INT(4 * sizeof(int)), NULL) == 0);
    void *address;
    EXPECT(cuf_host_get_device_pointer(&address, host + 1, 0) == 0 && address == mirror + 1);
    for (int *given = host; given <= mirror; given += 4) {
        PointerAttributes found;
        EXPECT(cuf_pointer_get_attributes_h_(&found, given) == 0 && found.type == 1);
        EXPECT(found.host_address == host && found.device_address == mirror);
    }
    // The host can see it, so a synchronous routine waits.
    EXPECT(cuf_memset_(INTS(mirror, 1), INT(7), INT(1)) == 0 && *mirror == 7);
}

int main(void) {
    test_order(assign);
    test_order(copy);
    test_order(start_copy);
    test_registered_memory();
}
