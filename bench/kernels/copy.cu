// The twin of copy.cuf.
#include "../harness.cuh"

__global__ void copy(double *__restrict__ a, const double *__restrict__ b, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        a[i] = b[i];
}

int main(int argc, char **argv) {
    const int threads = 256, n = problem_size(argc, argv, 1 << 25);
    std::vector<double> a(n, NAN), b = random_numbers<double>(n);
    double *a_d = to_device(a), *b_d = to_device(b);
    while (timing())
        copy<<<(n + threads - 1) / threads, threads>>>(a_d, b_d, n);
    to_host(a, a_d);
    check(a, b, 0);
}
