// The twin of transformations.cuf.
#include "../cases.cuh"

__global__ void transpose(Output c, Input a, Input b, int m) {
    int i = x_index(), j = y_index();
    if (i < m && j < m)
        c[i + m * j] = a[j + m * i] + b[i + m * j];
}

__global__ void spread(Output c, Input a, Input v, int m) {
    int i = x_index(), j = y_index();
    if (i < m && j < m)
        c[i + m * j] = a[i + m * j] * v[j];
}

__global__ void reshape(Output c, Input a, Input b, int n) {
    int i = x_index();
    if (i < n)
        c[i] = a[i] + b[i];
}

__global__ void cshift(Output c, Input a, int n) {
    int i = x_index();
    if (i < n)
        c[i] = a[i == n - 1 ? 0 : i + 1] + 2 * a[i] + a[i == 0 ? n - 1 : i - 1];
}

__global__ void eoshift(Output c, Input a, int m) {
    int i = x_index(), j = y_index();
    if (i < m && j < m)
        c[i + m * j] = (j < m - 1 ? a[i + m * (j + 1)] : 0) + a[i + m * j];
}

int main(int argc, char **argv) {
    const int m = start(argc, argv).side, n = m * m;
    double *a = filled(n, 3), *c = filled(n, 0), *v = filled(m, 4);
    double *a2 = filled(n, 1), *b2 = filled(n, 2), *c2 = filled(n, 0);

    while (repeating("transpose"))
        transpose<<<tiles(m, m), tile>>>(c2, a2, b2, m);
    report_array(c2, n);

    while (repeating("spread"))
        spread<<<tiles(m, m), tile>>>(c2, a2, v, m);
    report_array(c2, n);

    while (repeating("reshape"))
        reshape<<<blocks(n), threads>>>(c2, a, b2, n);
    report_array(c2, n);

    while (repeating("cshift"))
        cshift<<<blocks(n), threads>>>(c, a, n);
    report_array(c, n);

    while (repeating("eoshift"))
        eoshift<<<tiles(m, m), tile>>>(c2, a2, m);
    report_array(c2, n);
}
