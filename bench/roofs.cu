// Measures the most that the card does in a second: the bytes that it moves to and from memory, and
// its flops in each precision, without tensor cores.
#include "cases.cuh"

constexpr int count = 1 << 25, chains = 8, steps = 4096;

// The output is never assigned, but the compiler cannot know that.
__global__ void read_all(float4 *output, const float4 *__restrict__ input) {
    float4 x = input[x_index()], y = input[x_index() + count];
    if (x.x + x.y + x.z + x.w + y.x + y.y + y.z + y.w > 8)
        *output = x;
}

template <typename T> __global__ void multiply_add(T *output, T factor) {
    T x[chains], total = 0;
    for (int c = 0; c < chains; c++)
        x[c] = threadIdx.x + c;
#pragma unroll 32
    for (int step = 0; step < steps; step++)
        for (T &each : x)
            each = each * factor + factor;
    for (T each : x)
        total += each;
    output[x_index()] = total;
}

template <typename Launch> double shortest_seconds(Launch launch) {
    cudaEvent_t began, ended;
    require(cudaEventCreate(&began));
    require(cudaEventCreate(&ended));
    float shortest = INFINITY, milliseconds;
    for (int round = 0; round < 10; round++) {
        launch();
        require(cudaEventRecord(began));
        launch();
        require(cudaEventRecord(ended));
        require(cudaEventSynchronize(ended));
        require(cudaEventElapsedTime(&milliseconds, began, ended));
        shortest = std::min(shortest, milliseconds);
    }
    return shortest / 1e3;
}

template <typename T> double flops() {
    const int n = 1 << 20;
    T *output = allocated<T>(n);
    return 2.0 * n * chains * steps /
           shortest_seconds([&] { multiply_add<<<blocks(n), threads>>>(output, T(0.5)); });
}

int main() {
    float4 *data = reinterpret_cast<float4 *>(filled<float>(8 * count, 1));
    double seconds = shortest_seconds([&] { read_all<<<blocks(count), threads>>>(data, data); });
    printf("%g %g %g\n", 2.0 * count * sizeof *data / seconds, flops<double>(), flops<float>());
}
