// What the twins of this folder share. It follows cases.inc.
#pragma once

#include "../harness.cuh"

using Input = const double *__restrict__;
using Output = double *__restrict__;

constexpr int threads = 256;
const dim3 tile(32, 8);

inline int blocks(int count) {
    return (count + threads - 1) / threads;
}

inline dim3 tiles(int rows, int columns) {
    return dim3((rows + tile.x - 1) / tile.x, (columns + tile.y - 1) / tile.y);
}

__device__ inline int x_index() {
    return blockIdx.x * blockDim.x + threadIdx.x;
}

__device__ inline int y_index() {
    return blockIdx.y * blockDim.y + threadIdx.y;
}

struct Sizes {
    int n, side;
};

inline Sizes start(int argc, char **argv) {
    print_device();
    int n = problem_size(argc, argv, 1000);
    return {n, int(std::lround(std::sqrt(n)))};
}

template <typename T> T *allocated(size_t count) {
    T *device;
    require(cudaMalloc(&device, count * sizeof(T)));
    return device;
}

template <typename T> T fetched(const T *device) {
    T host;
    require(cudaMemcpy(&host, device, sizeof host, cudaMemcpyDeviceToHost));
    return host;
}

static __global__ void fill(double *x, int count, int seed) {
    const long prime = 2147483647;
    int i = x_index();
    long root = (48271L * (i + 1) + 123456789L * seed) % prime;
    if (i < count)
        x[i] = double(root * root % prime) * 0x1p-31 - 0.75;
}

inline double *filled(int count, int seed) {
    double *x = allocated<double>(count);
    fill<<<blocks(count), threads>>>(x, count, seed);
    return x;
}

inline bool repeating(const char *name) {
    using Clock = std::chrono::steady_clock;
    static int left = 0;
    static Clock::time_point began;
    if (left <= 1) {
        require(cudaDeviceSynchronize());
        std::chrono::duration<double, std::milli> time = Clock::now() - began;
        require(cudaGetLastError());
        if (left == 0)
            printf("case %s\n", name);
        else
            printf("ms %.7e\n", time.count());
        fflush(stdout);
        if (scanf("%d", &left) != 1)
            exit(1);
        began = Clock::now();
    } else {
        left--;
    }
    return left > 0;
}

inline void report(double checksum) {
    printf("checksum %.16e\n", checksum);
    fflush(stdout);
}

static __global__ void add_weighted(double *checksum, const double *x, int count) {
    double part = 0;
    for (int i = x_index(); i < count; i += gridDim.x * blockDim.x)
        part += (1 + (i + 1) % 1009) * x[i];
    atomicAdd(checksum, part);
}

inline void report_array(double *x, int count) {
    static double *checksum = allocated<double>(1);
    require(cudaMemset(checksum, 0, sizeof *checksum));
    add_weighted<<<512, threads>>>(checksum, x, count);
    report(fetched(checksum));
    fill<<<std::max(blocks(count), 1), threads>>>(x, count, 0);
}
