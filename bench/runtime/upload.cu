// The twin of upload.cuf.
#include "../harness.cuh"

int main(int argc, char **argv) {
    const int n = problem_size(argc, argv, 1 << 23);
    std::vector<double> a = random_numbers<double>(n), b(n, NAN);
    double *a_d = to_device(b);

    while (host_timing(1))
        require(cudaMemcpy(a_d, a.data(), n * sizeof(double), cudaMemcpyHostToDevice));

    to_host(b, a_d);
    check(b, a, 0);
}
