// The twin of triad.cuf.
#include "../harness.cuh"

__global__ void triad(double *__restrict__ a, const double *__restrict__ b,
                      const double *__restrict__ c, double scale, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        a[i] = b[i] + scale * c[i];
}

int main(int argc, char **argv) {
    const int threads = 256, n = problem_size(argc, argv, 1 << 26);
    const double scale = 3;
    std::vector<double> a(n, NAN), b = random_numbers<double>(n), c = random_numbers<double>(n);
    double *a_d = to_device(a), *b_d = to_device(b), *c_d = to_device(c);

    while (timing())
        triad<<<(n + threads - 1) / threads, threads>>>(a_d, b_d, c_d, scale, n);

    to_host(a, a_d);
    std::vector<double> reference(n);
    for (int i = 0; i < n; i++)
        reference[i] = b[i] + scale * c[i];
    check(a, reference, 1e-14);
}
