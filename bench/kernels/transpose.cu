// The twin of transpose.cuf.
#include "../harness.cuh"

constexpr int tile = 32, rows = 8;

__global__ void flip(float *__restrict__ a, const float *__restrict__ b, int n) {
    __shared__ float held[tile][tile + 1];
    int x = blockIdx.x * tile, y = blockIdx.y * tile;
    for (int j = 0; j < tile; j += rows)
        held[threadIdx.y + j][threadIdx.x] =
            b[(y + (int)threadIdx.y + j) * n + x + (int)threadIdx.x];
    __syncthreads();
    for (int j = 0; j < tile; j += rows)
        a[(x + (int)threadIdx.y + j) * n + y + (int)threadIdx.x] =
            held[threadIdx.x][threadIdx.y + j];
}

int main(int argc, char **argv) {
    const int n = problem_size(argc, argv, 8192) / tile * tile;
    std::vector<float> a(n * n, NAN), b = random_numbers<float>(n * n);
    float *a_d = to_device(a), *b_d = to_device(b);
    while (timing())
        flip<<<dim3(n / tile, n / tile), dim3(tile, rows)>>>(a_d, b_d, n);
    to_host(a, a_d);
    std::vector<double> reference(a.size());
    for (int j = 0; j < n; j++)
        for (int i = 0; i < n; i++)
            reference[j * n + i] = b[i * n + j];
    check(widened(a), reference, 0);
}
