// The twin of reductions.cuf.
#include "../reduce.cuh"

struct Located {
    double value;
    int position;
};

struct FirstLargest {
    __host__ __device__ Located operator()(Located x, Located y) const {
        return x.value > y.value || (x.value == y.value && x.position < y.position) ? x : y;
    }
};

// A warp a column.
__global__ void sum_dim1(Output v, Input a, Input b, int m) {
    int j = y_index();
    if (j >= m)
        return;
    double total = 0;
    for (int i = threadIdx.x; i < m; i += 32)
        total += a[i + m * j] * b[i + m * j];
    for (int distance = 16; distance > 0; distance /= 2)
        total += __shfl_down_sync(~0U, total, distance);
    if (threadIdx.x == 0)
        v[j] = total;
}

__global__ void sum_dim2(Output v, Input a, Input b, int m) {
    int i = x_index();
    if (i >= m)
        return;
    double total = 0;
    for (int j = 0; j < m; j++)
        total += a[i + m * j] * b[i + m * j];
    v[i] = total;
}

int main(int argc, char **argv) {
    const Sizes sizes = start(argc, argv);
    const int n = sizes.n, m = sizes.side;
    const double *a = filled(n, 1), *b = filled(n, 2);
    double *v = filled(m, 0), *a2 = filled(m * m, 1), *b2 = filled(m * m, 2);
    const double last = fetched(a + n - 1) + fetched(b + n - 1);
    const cuda::std::plus<> plus{};
    double x = 0;
    int k = 0;

    while (repeating("maxval"))
        x = reduce(n, 0.0, cuda::maximum<>{}, TERM(fabs(a[i])));
    report(x);

    while (repeating("count"))
        k = reduce(n, 0, plus, TERM(int(a[i] > b[i])));
    report(k);

    while (repeating("any"))
        k = reduce(n, 0, cuda::maximum<>{}, TERM(int(a[i] + b[i] == last)));
    report(k);

    while (repeating("norm2"))
        x = sqrt(reduce(n, 0.0, plus, TERM((a[i] - b[i]) * (a[i] - b[i]))));
    report(x);

    while (repeating("findloc"))
        k = reduce(n, n, cuda::minimum<>{}, TERM(a[i] + b[i] == last ? i : n));
    report(k < n ? k + 1 : 0);

    while (repeating("maxloc"))
        k = reduce(n, Located{-1, n}, FirstLargest{}, TERM((Located{fabs(a[i] - b[i]), i})))
                .position;
    report(k + 1);

    while (repeating("dot_product"))
        x = reduce(n, 0.0, plus, TERM((a[i] + b[i]) * (2 * a[i])));
    report(x);

    while (repeating("sum_mask"))
        x = reduce(n, 0.0, plus, TERM(a[i] < b[i] ? a[i] * b[i] : 0));
    report(x);

    while (repeating("sum_dim1"))
        sum_dim1<<<tiles(1, m), tile>>>(v, a2, b2, m);
    report_array(v, m);

    while (repeating("sum_dim2"))
        sum_dim2<<<blocks(m), threads>>>(v, a2, b2, m);
    report_array(v, m);
}
