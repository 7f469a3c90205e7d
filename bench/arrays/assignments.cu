// The twin of assignments.cuf.
#include "../cases.cuh"

__global__ void permutation(int *p, int n) {
    int i = x_index();
    if (i < n)
        p[i] = 7919L * (i + 1) % n;
}

__global__ void elemental(Output c, Input a, Input b, int n) {
    int i = x_index();
    if (i < n)
        c[i] = a[i] + 2 * b[i];
}

__global__ void intrinsics(Output c, Input a, Input b, int n) {
    int i = x_index();
    if (i < n)
        c[i] = sqrt(fabs(a[i])) + exp(b[i]) * fmax(a[i], b[i]);
}

__device__ double van_leer(double x, double y) {
    return x * y > 0 ? 2 * x * y / (x + y) : 0;
}

__global__ void device_function(Output c, Input a, Input b, int n) {
    int i = x_index();
    if (i < n)
        c[i] = van_leer(a[i], b[i]);
}

__global__ void sections(Output c, Input a, int m) {
    int i = x_index() + 1, j = y_index() + 1, at = i + m * j;
    if (i < m - 1 && j < m - 1)
        c[at] = (a[at - 1] + a[at + 1] + a[at - m] + a[at + m]) / 4;
}

__global__ void strides(Output c, Input a, Input b, int n) {
    int i = x_index();
    if (i < n / 2)
        c[2 * i + 1] = a[2 * i] + b[n - 1 - 2 * i];
}

__global__ void gather(Output c, Input a, Input b, const int *__restrict__ p, int n) {
    int i = x_index();
    if (i < n)
        c[i] = a[p[i]] + b[i];
}

__global__ void scatter(Output c, Input a, Input b, const int *__restrict__ p, int n) {
    int i = x_index();
    if (i < n)
        c[p[i]] = a[i] + b[i];
}

template <typename To, typename From>
__global__ void convert(To *__restrict__ to, const From *__restrict__ from, int n) {
    int i = x_index();
    if (i < n)
        to[i] = To(from[i]);
}

__global__ void where(Output c, Input a, int n) {
    int i = x_index();
    if (i < n && a[i] > 0)
        c[i] = sqrt(a[i]);
}

__global__ void elsewhere(Output c, Input a, Input b, int n) {
    int i = x_index();
    if (i < n)
        c[i] = a[i] > b[i] ? a[i] - b[i] : 2 * b[i];
}

__global__ void forall(Output c2, Input a2, Input a, Input b, int m) {
    int i = x_index(), j = y_index();
    if (i < m && j < m)
        c2[i + m * j] = a2[i + m * j] + a[i] * b[j];
}

__global__ void smooth(Output work, Input c, int n) {
    int i = x_index();
    if (i < n - 2)
        work[i] = (c[i] + c[i + 2]) / 2;
}

__global__ void copy_face(Output to, Input from, int k, int stride_i, int stride_j) {
    int i = x_index(), j = y_index();
    if (i < k && j < k)
        to[i * stride_i + j * stride_j] = from[i * stride_i + j * stride_j];
}

// Fills the two faces that are `normal` apart from their neighbouring planes.
static void wrap(double *u, int k, int normal, int stride_i, int stride_j) {
    copy_face<<<tiles(k, k), tile>>>(u, u + (k - 2) * normal, k, stride_i, stride_j);
    copy_face<<<tiles(k, k), tile>>>(u + (k - 1) * normal, u + normal, k, stride_i, stride_j);
}

int main(int argc, char **argv) {
    const auto [n, m, edge] = start(argc, argv);
    const int k = std::lround(std::cbrt(n));
    double *a = filled(n, 1), *b = filled(n, 2), *c = filled(n, 0), *work = allocated<double>(n);
    double *a2 = filled(m * m, 1), *c2 = filled(m * m, 0), *u = filled(k * k * k, 0);
    float *single = allocated<float>(n);
    int *p = allocated<int>(n);
    permutation<<<blocks(n), threads>>>(p, n);

    while (repeating("elemental"))
        elemental<<<blocks(n), threads>>>(c, a, b, n);
    report_array(c, n);

    while (repeating("intrinsics"))
        intrinsics<<<blocks(n), threads>>>(c, a, b, n);
    report_array(c, n);

    while (repeating("device_function"))
        device_function<<<blocks(n), threads>>>(c, a, b, n);
    report_array(c, n);

    while (repeating("sections"))
        sections<<<tiles(m - 2, m - 2), tile>>>(c2, a2, m);
    report_array(c2, m * m);

    while (repeating("strides"))
        strides<<<blocks(n / 2), threads>>>(c, a, b, n);
    report_array(c, n);

    while (repeating("gather"))
        gather<<<blocks(n), threads>>>(c, a, b, p, n);
    report_array(c, n);

    while (repeating("scatter"))
        scatter<<<blocks(n), threads>>>(c, a, b, p, n);
    report_array(c, n);

    while (repeating("conversion"))
        convert<<<blocks(n), threads>>>(single, a, n);
    convert<<<blocks(n), threads>>>(c, single, n);
    report_array(c, n);

    while (repeating("where"))
        where<<<blocks(n), threads>>>(c, a, n);
    report_array(c, n);

    while (repeating("elsewhere"))
        elsewhere<<<blocks(n), threads>>>(c, a, b, n);
    report_array(c, n);

    while (repeating("forall"))
        forall<<<tiles(m, m), tile>>>(c2, a2, a, b, m);
    report_array(c2, m * m);

    while (repeating("overlap")) {
        smooth<<<blocks(n - 2), threads>>>(work, c, n);
        convert<<<blocks(n - 2), threads>>>(c + 1, work, n - 2);
    }
    report_array(c, n);

    while (repeating("halos")) {
        wrap(u, k, 1, k, k * k);
        wrap(u, k, k, 1, k * k);
        wrap(u, k, k * k, 1, k);
    }
    report_array(u, k * k * k);
}
