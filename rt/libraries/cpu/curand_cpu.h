// cuRAND's generators on the CPU target. Results are cuRAND's statuses.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// rt/modules/libraries/cuf_curand_kernels.CUF has the same values.
typedef enum Distribution {
    RANDOM_BITS,
    RANDOM_UNIFORM,
    RANDOM_NORMAL,
    RANDOM_LOG_NORMAL
} Distribution;

int32_t cufrt_random_create(void **handle, int32_t type, bool is_on_host);
int32_t cufrt_random_check(const void *handle);
int32_t cufrt_random_seed_again(void *handle);
int32_t cufrt_random_destroy(void *handle);
int32_t cufrt_random_set_seed(void *handle, int64_t seed);
int32_t cufrt_random_set_offset(void *handle, int64_t offset);
int32_t cufrt_random_set_ordering(void *handle, int32_t ordering);
int32_t cufrt_random_fill(void *handle, void *array, size_t count, Distribution distribution,
                          bool is_double, double mean, double deviation);
