// What the twins of many cases share. It follows cases.inc.
#pragma once

#include "harness.cuh"

#ifdef SINGLE
using Real = float;
#else
using Real = double;
#endif

using Input = const Real *__restrict__;
using Output = Real *__restrict__;

constexpr int threads = 256;
const dim3 tile(32, 8);

inline int blocks(int count) {
    return (count + threads - 1) / threads;
}

inline dim3 tiles(int rows, int columns, int planes = 1) {
    return dim3((rows + tile.x - 1) / tile.x, (columns + tile.y - 1) / tile.y, planes);
}

__device__ inline int x_index() {
    return blockIdx.x * blockDim.x + threadIdx.x;
}

__device__ inline int y_index() {
    return blockIdx.y * blockDim.y + threadIdx.y;
}

__device__ inline Real squared(Real x) {
    return x * x;
}

struct Sizes {
    int n, side, edge;
};

inline Sizes start(int argc, char **argv) {
    print_device();
    int n = problem_size(argc, argv, 1000);
    return {n, int(std::lround(std::sqrt(n))), int(std::lround(std::cbrt(n)))};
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

template <typename T> __global__ void fill(T *x, int count, int seed, int plus = 0) {
    const long prime = 2147483647;
    int i = x_index();
    long root = (48271L * (i + 1) + 123456789L * seed) % prime;
    if (i < count)
        x[i] = T(double(root * root % prime) * 0x1p-31 + (plus - 0.75));
}

template <typename T = Real> T *filled(int count, int seed, int plus = 0) {
    T *x = allocated<T>(count);
    fill<<<blocks(count), threads>>>(x, count, seed, plus);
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

template <typename T> __global__ void add_weighted(double *checksum, const T *x, int count) {
    double part = 0;
    for (int i = x_index(); i < count; i += gridDim.x * blockDim.x)
        part += (1 + (i + 1) % 1009) * double(x[i]);
    atomicAdd(checksum, part);
}

template <typename T> void report_array(T *x, int count, double times = 1) {
    static double *checksum = allocated<double>(1);
    require(cudaMemset(checksum, 0, sizeof *checksum));
    add_weighted<<<512, threads>>>(checksum, x, count);
    report(times * fetched(checksum));
    fill<<<std::max(blocks(count), 1), threads>>>(x, count, 0);
}

// A filled array that lasts for one case.
struct Array {
    Real *const data;
    const int count;

    Array(int count, int seed, int plus = 0) : data(filled(count, seed, plus)), count(count) {}
    Array(const Array &) = delete;
    ~Array() {
        require(cudaFree(data));
    }
    void refill(int seed) const {
        fill<<<blocks(count), threads>>>(data, count, seed);
    }
    operator Real *() const {
        return data;
    }
};

inline void report_array(const Array &x, double times = 1) {
    report_array(x.data, x.count, times);
}
