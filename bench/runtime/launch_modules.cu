// The twin of launch_modules.cuf. The arrays are arguments, as is usual in C.
#include "../harness.cuh"

using Term = const double *__restrict__;

__global__ void add(int n, Term a, Term b, Term c, Term d, Term e, Term f, Term g, Term h, Term p,
                    double *__restrict__ total) {
    int i = threadIdx.x;
    if (i < n)
        total[i] = a[i] + b[i] + c[i] + d[i] + e[i] + f[i] + g[i] + h[i] + p[i];
}

int main(int argc, char **argv) {
    const int n = 32, repeats = problem_size(argc, argv, 2000);
    std::vector<double> found(n, NAN), reference(n);
    double *total = to_device(found), *t[9];
    for (double *&term : t) {
        std::vector<double> values = random_numbers<double>(n);
        term = to_device(values);
        for (int i = 0; i < n; i++)
            reference[i] += values[i];
    }

    while (host_timing(repeats))
        for (int i = 0; i < repeats; i++)
            add<<<1, n>>>(0, t[0], t[1], t[2], t[3], t[4], t[5], t[6], t[7], t[8], total);

    add<<<1, n>>>(n, t[0], t[1], t[2], t[3], t[4], t[5], t[6], t[7], t[8], total);
    to_host(found, total);
    check(found, reference, 1e-14);
}
