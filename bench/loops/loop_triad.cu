// The twin of loop_triad.cuf.
#include "../harness.cuh"

#ifndef SKIPPED
#define SKIPPED 0
#endif

__global__ void triad(float *__restrict__ a, const float *__restrict__ b,
                      const float *__restrict__ c, float scale, int n) {
    int i = SKIPPED + blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        a[i] = b[i] + scale * c[i];
}

int main(int argc, char **argv) {
    const int threads = 256, n = problem_size(argc, argv, 1 << 26);
    const float scale = 3;
    std::vector<float> a(n, NAN), b = random_numbers<float>(n), c = random_numbers<float>(n);
    float *a_d = to_device(a), *b_d = to_device(b), *c_d = to_device(c);
    while (timing())
        triad<<<(n + threads - 1) / threads, threads>>>(a_d, b_d, c_d, scale, n);
    to_host(a, a_d);
    std::vector<double> reference;
    for (int i = SKIPPED; i < n; i++)
        reference.push_back(b[i] + double(scale) * c[i]);
    check({a.begin() + SKIPPED, a.end()}, reference, 1e-6);
}
