// The twin of launch.cuf.
#include "../harness.cuh"

__device__ double answer = NAN;

__global__ void store(double x) {
    if (x >= 0)
        answer = x;
}

int main(int argc, char **argv) {
    const int repeats = problem_size(argc, argv, 2000);
    while (host_timing(repeats))
        for (int i = 0; i < repeats; i++)
            store<<<1, 1>>>(-1);

    std::vector<double> x = random_numbers<double>(1), found(1);
    store<<<1, 1>>>(x[0]);
    require(cudaMemcpyFromSymbol(found.data(), answer, sizeof(double)));
    check(found, x, 0);
}
