// The twin of dot.cuf.
#include "../harness.cuh"

#include <numeric>

constexpr int threads = 256, blocks = 1024;

__global__ void dot(double *__restrict__ sums, const double *__restrict__ a,
                    const double *__restrict__ b, int n) {
    __shared__ double of_warps[threads / 32];
    double total = 0;
    for (int i = blockIdx.x * threads + threadIdx.x; i < n; i += blocks * threads)
        total += a[i] * b[i];
    for (int distance = 16; distance > 0; distance /= 2)
        total += __shfl_down_sync(0xffffffff, total, distance);
    if (threadIdx.x % 32 == 0)
        of_warps[threadIdx.x / 32] = total;
    __syncthreads();
    if (threadIdx.x == 0) {
        total = 0;
        for (double part : of_warps)
            total += part;
        sums[blockIdx.x] = total;
    }
}

int main(int argc, char **argv) {
    const int n = problem_size(argc, argv, 1 << 25);
    std::vector<double> a = random_numbers<double>(n), b = random_numbers<double>(n),
                        sums(blocks, NAN);
    double *a_d = to_device(a), *b_d = to_device(b), *sums_d = to_device(sums);
    while (timing())
        dot<<<blocks, threads>>>(sums_d, a_d, b_d, n);
    to_host(sums, sums_d);
    check({std::accumulate(sums.begin(), sums.end(), 0.0)},
          {std::inner_product(a.begin(), a.end(), b.begin(), 0.0)}, 1e-10);
}
