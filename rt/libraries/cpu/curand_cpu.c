// cuRAND's generators on the CPU target. As on a GPU, a generator has many lanes, each of them a
// subsequence of curand_device's, and they take turns to give values.
#include "rt/libraries/cpu/curand_cpu.h"

#include "rt/libraries/curand_table.h"

#include <stdlib.h>

// One call's work for the kernels of rt/modules/libraries/cuf_curand_kernels.CUF.
typedef struct Request {
    int64_t seed, lanes;
    int64_t turns;   // that are over
    int64_t width;   // values in a turn
    int64_t skipped; // values of the first turn that have been given
    int64_t count;
    double mean, deviation;
    int32_t distribution, is_double, is_seeded;
} Request;

typedef void Fill(const Request *request, void *states, void *array);
Fill cufrt_fill_xorwow, cufrt_fill_mrg, cufrt_fill_philox;

enum { MOST_STATE_BYTES = 64, LEGACY_LANES = 4096, MRG_LANES = 81920, PHILOX_LANES = 65536 };

typedef struct Generator {
    int32_t type;
    bool is_on_host;
    int32_t ordering;     // all but the legacy one give the same order
    int64_t seed, offset; // which goes on as values are given
    int64_t restart;      // the offset at which the lanes start if they are seeded again
    void *states;         // NULL until the lanes are seeded
} Generator;

int32_t cufrt_random_create(void **handle, int32_t type, bool is_on_host) {
    switch (type) {
    case CURAND_RNG_PSEUDO_DEFAULT:
    case CURAND_RNG_PSEUDO_XORWOW:
    case CURAND_RNG_PSEUDO_MRG32K3A:
    case CURAND_RNG_PSEUDO_PHILOX4_32_10: break;
    case CURAND_RNG_PSEUDO_MTGP32:
    case CURAND_RNG_PSEUDO_MT19937:
    case CURAND_RNG_QUASI_DEFAULT ... CURAND_RNG_QUASI_SCRAMBLED_SOBOL64:
        cufrt_stop(NULL,
                   "curandCreateGenerator: type %d is not available on the CPU target, which has "
                   "XORWOW, MRG32K3A and PHILOX4_32_10",
                   type);
    default: return CURAND_STATUS_TYPE_ERROR;
    }
    Generator *generator = malloc(sizeof *generator);
    if (!generator)
        return CURAND_STATUS_ALLOCATION_FAILED;
    *generator = (Generator){
        .type = type, .is_on_host = is_on_host, .ordering = CURAND_ORDERING_PSEUDO_DEFAULT};
    *handle = generator;
    return CURAND_STATUS_SUCCESS;
}

int32_t cufrt_random_check(const void *handle) {
    return handle ? CURAND_STATUS_SUCCESS : CURAND_STATUS_NOT_INITIALIZED;
}

static int32_t forget_states(Generator *generator) {
    if (generator) {
        free(generator->states);
        generator->states = NULL;
        generator->offset = generator->restart ?: generator->offset;
    }
    return cufrt_random_check(generator);
}

int32_t cufrt_random_seed_again(void *handle) {
    return forget_states(handle);
}

int32_t cufrt_random_destroy(void *handle) {
    int32_t status = forget_states(handle);
    free(handle);
    return status;
}

int32_t cufrt_random_set_seed(void *handle, int64_t seed) {
    Generator *generator = handle;
    if (!generator || generator->seed == seed)
        return cufrt_random_check(generator);
    generator->seed = seed;
    return forget_states(generator);
}

int32_t cufrt_random_set_offset(void *handle, int64_t offset) {
    Generator *generator = handle;
    if (offset < 0)
        cufrt_stop(NULL,
                   "curandSetGeneratorOffset: the CPU target takes no offset above 2**63 - 1");
    if (generator)
        generator->offset = generator->restart = offset;
    return forget_states(generator);
}

int32_t cufrt_random_set_ordering(void *handle, int32_t ordering) {
    Generator *generator = handle;
    if (ordering < CURAND_ORDERING_PSEUDO_BEST || ordering > CURAND_ORDERING_PSEUDO_DYNAMIC ||
        (ordering == CURAND_ORDERING_PSEUDO_DYNAMIC && generator && generator->is_on_host))
        return CURAND_STATUS_OUT_OF_RANGE;
    if (ordering == CURAND_ORDERING_PSEUDO_SEEDED)
        cufrt_stop(NULL, "curandSetGeneratorOrdering: CURAND_ORDERING_PSEUDO_SEEDED is not "
                         "available on the CPU target");
    if (!generator || generator->ordering == ordering)
        return cufrt_random_check(generator);
    generator->ordering = ordering;
    return forget_states(generator);
}

int32_t cufrt_random_fill(void *handle, void *array, size_t count, Distribution distribution,
                          bool is_double, double mean, double deviation) {
    Generator *generator = handle;
    if (!generator)
        return CURAND_STATUS_NOT_INITIALIZED;
    bool in_pairs = distribution >= RANDOM_NORMAL;
    bool is_philox = generator->type == CURAND_RNG_PSEUDO_PHILOX4_32_10;
    if (in_pairs && count % 2 && !is_philox)
        return CURAND_STATUS_LENGTH_NOT_MULTIPLE;
    if (!count)
        return CURAND_STATUS_SUCCESS;
    Request request = {.seed = generator->seed,
                       .lanes = LEGACY_LANES,
                       .turns = generator->offset,
                       .width = in_pairs ? 2 : 1,
                       .count = (int64_t)count,
                       .mean = mean,
                       .deviation = deviation,
                       .distribution = distribution,
                       .is_double = is_double,
                       .is_seeded = generator->states != NULL};
    Fill *fill = cufrt_fill_xorwow;
    int64_t advance = request.count / request.width;
    if (is_philox) {
        fill = cufrt_fill_philox;
        advance = request.count;
        request.lanes = PHILOX_LANES;
        request.width = 4;
        request.turns = generator->offset / request.width;
        request.skipped = generator->offset % request.width;
    } else if (generator->type == CURAND_RNG_PSEUDO_MRG32K3A) {
        fill = cufrt_fill_mrg;
        if (generator->ordering != CURAND_ORDERING_PSEUDO_LEGACY)
            request.lanes = MRG_LANES;
    }
    if (!generator->states)
        generator->states = calloc((size_t)request.lanes, MOST_STATE_BYTES);
    if (!generator->states)
        return CURAND_STATUS_ALLOCATION_FAILED;
    fill(&request, generator->states, array);
    generator->offset += advance;
    // NVIDIA's Philox moves its offset by one for each turn of four values.
    generator->restart += (request.skipped + request.count) / request.width;
    return CURAND_STATUS_SUCCESS;
}
