// The twin of matmul.cuf. The matrices are column-major.
#include "../harness.cuh"

constexpr int tile = 32;

__global__ void multiply(const float *__restrict__ a, const float *__restrict__ b,
                         float *__restrict__ c, int n) {
    __shared__ float a_tile[tile][tile], b_tile[tile][tile];
    int x = threadIdx.x, y = threadIdx.y;
    int i = blockIdx.x * tile + x, j = blockIdx.y * tile + y;
    float total = 0;
    for (int first = 0; first < n; first += tile) {
        a_tile[y][x] = a[i + n * (first + y)];
        b_tile[y][x] = b[first + x + n * j];
        __syncthreads();
#pragma unroll
        for (int k = 0; k < tile; k++)
            total += a_tile[k][x] * b_tile[y][k];
        __syncthreads();
    }
    c[i + n * j] = total;
}

static std::vector<double> times(const std::vector<float> &matrix, const std::vector<double> &x) {
    std::vector<double> product(x.size());
    for (size_t j = 0; j < x.size(); j++)
        for (size_t i = 0; i < x.size(); i++)
            product[i] += matrix[i + x.size() * j] * x[j];
    return product;
}

int main(int argc, char **argv) {
    const int n = problem_size(argc, argv, 4096);
    std::vector<float> a = random_numbers<float>(n * n), b = random_numbers<float>(n * n);
    std::vector<float> c(n * n, NAN);
    float *a_d = to_device(a), *b_d = to_device(b), *c_d = to_device(c);

    while (timing())
        multiply<<<dim3(n / tile, n / tile), dim3(tile, tile)>>>(a_d, b_d, c_d, n);

    to_host(c, c_d);
    std::vector<double> x = random_numbers<double>(n);
    for (double &element : x)
        element += 1;
    check(times(c, x), times(a, times(b, x)), 2e-6);
}
