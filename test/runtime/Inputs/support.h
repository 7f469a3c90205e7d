// What the runtime's tests share: descriptors and records as generated code would make them.
#pragma once

#include "rt/cudafor/cudafor.h"
#include "rt/include/cufrt_copies.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) expect(condition, #condition, __FILE__, __LINE__)

static inline void expect(bool holds, const char *text, const char *file, int line) {
    if (holds)
        return;
    fprintf(stderr, "%s:%d: expected %s\n", file, line, text);
    abort();
}

enum { INTEGER = 1, REAL = 3, DERIVED = 5 };

typedef union Array {
    CufDescriptor d;
    char room[sizeof(CufDescriptor) + CUF_MAX_RANK * sizeof(struct CufDimension)];
} Array;

static inline CufDescriptor *describe(Array *array, void *base, int type, int64_t size, int rank) {
    array->d = (CufDescriptor){
        .base = base, .element_size = size, .rank = rank, .type = type, .span = size};
    return &array->d;
}

static inline CufDescriptor *describe_ints(Array *array, void *base, int64_t count,
                                           int64_t stride) {
    describe(array, base, INTEGER, sizeof(int), 1);
    array->d.dimensions[0] = (struct CufDimension){stride, 1, count};
    return &array->d;
}

#define SCALAR(T, type, ...) describe(&(Array){0}, &(T){__VA_ARGS__}, type, sizeof(T), 0)
#define INT(value) SCALAR(int32_t, INTEGER, value)
#define LONG(value) SCALAR(int64_t, INTEGER, (int64_t)(value))
#define STRIDED(base, count, stride) describe_ints(&(Array){0}, base, count, stride)
#define INTS(base, count) STRIDED(base, count, 1)

typedef struct Dim3 {
    int32_t x, y, z;
} Dim3;
#define DIM3(...) SCALAR(Dim3, DERIVED, __VA_ARGS__)

static inline void *allocate_ints(CufMemory memory, int64_t count) {
    Array array;
    describe(&array, NULL, INTEGER, sizeof(int), 1);
    cuf_allocate_(&array.d, memory, &(int64_t){1}, &count, "test.cuf:1", NULL, NULL);
    return array.d.base;
}

static inline void upload(void *device, const int *host, int64_t count) {
    cuf_assign_section_(INTS(device, count), CUF_MEMORY_DEVICE, INTS((void *)host, count),
                        CUF_MEMORY_HOST, "test.cuf:2");
}

static inline void download(int *host, void *device, int64_t count) {
    cuf_assign_section_(INTS(host, count), CUF_MEMORY_HOST, INTS(device, count), CUF_MEMORY_DEVICE,
                        "test.cuf:3");
}

static inline int fetch(void *device) {
    int value = 0;
    download(&value, device, 1);
    return value;
}

// A kernel whose one parameter is an address.
static inline CufKernel simple_kernel(CufImage *image, const char *name, CufCpuEntry *entry,
                                      uint32_t flags) {
    static const CufParameter address = {.name = "a", .form = CUF_FORM_ADDRESS};
    return (CufKernel){.name = name,
                       .image = image,
                       .ptx_entries = {name, name},
                       .cpu_entries = {entry, entry},
                       .parameters = &address,
                       .parameter_count = 1,
                       .parameter_bytes = sizeof(void *),
                       .flags = flags};
}

static inline void launch(CufKernel *kernel, Any grid, Any block, int64_t shared, void *argument) {
    cuf_push_launch_(grid, block, shared, NULL, "test.cuf:4");
    cuf_launch(kernel, &argument);
}
