// The twin of allocate.cuf.
#include "../harness.cuh"

int main(int argc, char **argv) {
    const int repeats = 20, n = problem_size(argc, argv, 1 << 23);
    while (host_timing(repeats))
        for (int i = 0; i < repeats; i++) {
            double *a_d;
            require(cudaMalloc(&a_d, n * sizeof(double)));
            require(cudaFree(a_d));
        }

    std::vector<double> a = random_numbers<double>(n), b(n, NAN);
    to_host(b, to_device(a));
    check(b, a, 0);
}
