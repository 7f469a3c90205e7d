// The twin of products_specialized.cuf.
#include "../harness.cuh"

template <typename T>
__host__ __device__ inline void multiply(T *__restrict__ c, const float *__restrict__ a,
                                         const float *__restrict__ b, int count, int order, int e) {
    for (int j = 0; j < order; j++)
        for (int i = 0; i < order; i++) {
            T total = 0;
            for (int k = 0; k < order; k++)
                total += T(a[e + count * (i + order * k)]) * b[e + count * (k + order * j)];
            c[e + count * (i + order * j)] = total;
        }
}

__global__ void products(float *__restrict__ c, const float *__restrict__ a,
                         const float *__restrict__ b, int count, int order) {
    int e = blockIdx.x * blockDim.x + threadIdx.x;
    if (e < count)
        multiply(c, a, b, count, order, e);
}

int main(int argc, char **argv) {
    const int threads = 128, order = 8, n = problem_size(argc, argv, 1 << 18),
              size = n * order * order;
    std::vector<float> a = random_numbers<float>(size), b = random_numbers<float>(size),
                       c(size, NAN);
    float *a_d = to_device(a), *b_d = to_device(b), *c_d = to_device(c);
    while (timing())
        products<<<(n + threads - 1) / threads, threads>>>(c_d, a_d, b_d, n, order);
    to_host(c, c_d);
    std::vector<double> reference(size);
    for (int e = 0; e < n; e++)
        multiply(reference.data(), a.data(), b.data(), n, order, e);
    check(widened(c), reference, 1e-6);
}
