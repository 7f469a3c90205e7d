// The twin of histogram.cuf.
#include "../harness.cuh"

constexpr int bins = 256, blocks = 1024;

__global__ void histogram(int *__restrict__ counts, const float *__restrict__ x, int n) {
    __shared__ int own[bins];
    own[threadIdx.x] = 0;
    __syncthreads();
    for (int i = blockIdx.x * bins + threadIdx.x; i < n; i += blocks * bins)
        atomicAdd(&own[min(int(x[i] * bins), bins - 1)], 1);
    __syncthreads();
    atomicAdd(&counts[threadIdx.x], own[threadIdx.x]);
}

int main(int argc, char **argv) {
    const int n = problem_size(argc, argv, 1 << 26);
    std::vector<float> x = random_numbers<float>(n);
    std::vector<int> counts(bins);
    float *x_d = to_device(x);
    int *counts_d = to_device(counts), launches = 0;
    for (; timing(); launches++)
        histogram<<<blocks, bins>>>(counts_d, x_d, n);
    to_host(counts, counts_d);
    std::vector<double> reference(bins);
    for (float value : x)
        reference[std::min(int(value * bins), bins - 1)] += launches;
    check(widened(counts), reference, 0);
}
