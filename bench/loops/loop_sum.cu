// The twin of loop_sum.cuf. CUB writes the result straight to pinned memory, its fastest way there.
#include "../harness.cuh"

#include <cub/device/device_reduce.cuh>
#include <numeric>

int main(int argc, char **argv) {
    const int n = problem_size(argc, argv, 1 << 28);
    std::vector<float> a = random_numbers<float>(n);
    float *a_d = to_device(a), *total;
    void *scratch;
    size_t bytes = 0;
    require(cudaMallocHost(&total, sizeof *total));
    require(cub::DeviceReduce::Sum(nullptr, bytes, a_d, total, n));
    require(cudaMalloc(&scratch, bytes));
    while (timing()) {
        require(cub::DeviceReduce::Sum(scratch, bytes, a_d, total, n));
        require(cudaStreamSynchronize(0));
    }
    check({*total}, {std::accumulate(a.begin(), a.end(), 0.0)}, 1e-5);
}
