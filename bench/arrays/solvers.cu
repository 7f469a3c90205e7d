// The twin of solvers.cuf.
#include "../reduce.cuh"

struct Particle {
    double x, v;
};

__global__ void narrow(float *r, Input u, int n) {
    int i = x_index();
    if (i < n)
        r[i] = float(u[i]);
}

__global__ void pair_up(double2 *z, Particle *p, Input flat, int n) {
    int i = x_index();
    if (i < n) {
        z[i] = {flat[i], 1 - flat[i]};
        p[i] = {flat[i], 1 + flat[i]};
    }
}

__global__ void laplacian(Output w, Input u, int m) {
    int i = x_index() + 1, j = y_index() + 1, at = i + m * (j + m * (blockIdx.z + 1));
    if (i < m - 1 && j < m - 1)
        w[at] = u[at - 1] + u[at + 1] + u[at - m] + u[at + m] + u[at - m * m] + u[at + m * m] -
                6 * u[at];
}

__global__ void limiter(Output w, const float *__restrict__ r, const float *__restrict__ s, int n) {
    int i = x_index();
    if (i < n)
        w[i] = r[i] * s[i] > 0 ? copysignf(fminf(fabsf(r[i]), fabsf(s[i])), r[i]) : 0.0f;
}

__global__ void face(Output w, Input u, int m) {
    int j = x_index(), k = y_index(), at = m * (j + m * k);
    if (j < m && k < m)
        w[at] = 2 * u[at + 1] - u[at + 2];
}

__global__ void pressure(Output p, Input q, int n) {
    int i = x_index();
    if (i < n)
        p[i] = 0.4 * (q[i + 2 * n] - q[i + n] * q[i + n] / (2 + q[i]));
}

__global__ void spectrum(Output flat, const double2 *__restrict__ z, int n) {
    int i = x_index();
    if (i < n)
        flat[i] = z[i].x * z[i].x + z[i].y * z[i].y;
}

__global__ void drift(Output flat, const Particle *__restrict__ p, int n) {
    int i = x_index();
    if (i < n)
        flat[i] = p[i].x + 0.1 * p[i].v;
}

int main(int argc, char **argv) {
    const int m = int(std::lround(std::cbrt(start(argc, argv).n))), n = m * m * m, half = n / 2;
    double *u = filled(n, 1), *f = filled(n, 2), *w = filled(n, 0), *q = filled(n / 4 * 4, 3);
    double *flat = filled(half, 4);
    float *r = allocated<float>(n), *s = allocated<float>(n);
    double2 *z = allocated<double2>(half);
    Particle *p = allocated<Particle>(half);
    narrow<<<blocks(n), threads>>>(r, u, n);
    narrow<<<blocks(n), threads>>>(s, f, n);
    pair_up<<<blocks(half), threads>>>(z, p, flat, half);

    const int inner = m - 2;
    dim3 planes = tiles(inner, inner);
    planes.z = inner;
    while (repeating("laplacian"))
        laplacian<<<planes, tile>>>(w, u, m);
    report_array(w, n);

    while (repeating("limiter"))
        limiter<<<blocks(n), threads>>>(w, r, s, n);
    report_array(w, n);

    while (repeating("face"))
        face<<<tiles(m, m), tile>>>(w, u, m);
    report_array(w, n);

    while (repeating("pressure"))
        pressure<<<blocks(n / 4), threads>>>(q + n / 4 * 3, q, n / 4);
    report_array(q, n / 4 * 4);

    while (repeating("spectrum"))
        spectrum<<<blocks(half), threads>>>(flat, z, half);
    report_array(flat, half);

    while (repeating("drift"))
        drift<<<blocks(half), threads>>>(flat, p, half);
    report_array(flat, half);

    auto squared = [=] __host__ __device__(int i) {
        int at = i % inner + 1 + m * (i / inner % inner + 1 + m * (i / (inner * inner) + 1));
        return (u[at] - f[at]) * (u[at] - f[at]);
    };
    double total = 0;
    while (repeating("residual"))
        total = reduce(inner * inner * inner, 0.0, cuda::std::plus<double>(), squared);
    report(total);
}
