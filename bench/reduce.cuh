// CUB reduces to scalars, with work space that is allocated once.
#pragma once

#include "cases.cuh"

#include <cub/device/device_reduce.cuh>
#include <thrust/iterator/counting_iterator.h>

template <typename T, typename Combine, typename Term>
T reduce(int n, T initial, Combine combine, Term term) {
    static T *result = allocated<T>(1);
    static char *work;
    static size_t bytes;
    auto run = [&] {
        require(cub::DeviceReduce::TransformReduce(work, bytes, thrust::counting_iterator<int>(0),
                                                   result, n, combine, term, initial));
    };
    if (!work) {
        run();
        work = allocated<char>(bytes);
    }
    run();
    return fetched(result);
}

#define TERM(expression) [=] __host__ __device__(int i) { return expression; }
