// The twin of small_copy.cuf.
#include "../harness.cuh"

int main(int argc, char **argv) {
    const int n = 512, repeats = problem_size(argc, argv, 200);
    std::vector<double> a = random_numbers<double>(n), b(n, NAN);
    double *a_d = to_device(b);

    while (host_timing(repeats))
        for (int i = 0; i < repeats; i++) {
            require(cudaMemcpy(a_d, a.data(), n * sizeof(double), cudaMemcpyHostToDevice));
            to_host(b, a_d);
        }

    check(b, a, 0);
}
