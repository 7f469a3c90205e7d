// The twin of spmv.cuf.
#include "../harness.cuh"

constexpr int lanes = 4, threads = 256;

__global__ void spmv(double *__restrict__ y, const int *__restrict__ starts,
                     const int *__restrict__ columns, const double *__restrict__ values,
                     const double *__restrict__ x, int n) {
    int thread = blockIdx.x * threads + threadIdx.x;
    int row = thread / lanes, lane = thread % lanes;
    double total = 0;
    if (row < n)
        for (int k = starts[row] + lane, end = starts[row + 1]; k < end; k += lanes)
            total += values[k] * x[columns[k]];
    total += __shfl_xor_sync(0xffffffff, total, 1);
    total += __shfl_xor_sync(0xffffffff, total, 2);
    if (row < n && lane == 0)
        y[row] = total;
}

int main(int argc, char **argv) {
    const int n = problem_size(argc, argv, 1 << 21);
    std::vector<double> x = random_numbers<double>(n), y(n, NAN), reference(n);
    std::vector<int> starts(n + 1);
    for (int row = 0; row < n; row++)
        starts[row + 1] = starts[row] + 8 + int(17 * x[row]);
    std::vector<double> values = random_numbers<double>(starts[n]);
    std::vector<int> columns(starts[n]);
    for (int row = 0; row < n; row++)
        for (int k = starts[row]; k < starts[row + 1]; k++) {
            columns[k] = (row + int(1000 * values[k])) % n;
            reference[row] += values[k] * x[columns[k]];
        }
    int *starts_d = to_device(starts), *columns_d = to_device(columns);
    double *values_d = to_device(values), *x_d = to_device(x), *y_d = to_device(y);
    while (timing())
        spmv<<<(lanes * n + threads - 1) / threads, threads>>>(y_d, starts_d, columns_d, values_d,
                                                               x_d, n);
    to_host(y, y_d);
    check(y, reference, 1e-14);
}
