// The twin of sums.cuf.
#include "../cases.cuh"

__global__ void multiply(Output c, Input a, Input b, int n, int m, int inner) {
    int i = x_index(), j = y_index();
    if (i >= n || j >= m)
        return;
    Real s = 0;
    for (int k = 0; k < inner; k++)
        s += a[i + n * k] * b[k + inner * j];
    c[i + n * j] = s;
}

void time_product(int m) {
    Array a(m * m, 1), b(m * m, 2), c(m * m, 0);
    while (repeating("matrix_product"))
        multiply<<<tiles(m, m), tile>>>(c, a, b, m, m, m);
    report_array(c);
}

__global__ void column_norms(Output norms, Input a, int n, int m) {
    int j = x_index();
    if (j >= m)
        return;
    Real s = 0;
    for (int i = 0; i < n; i++)
        s += squared(a[i + n * j]);
    norms[j] = sqrt(s);
}

__global__ void matrix_vector(Output y, Input a, Input x, int n, int m) {
    int i = x_index();
    if (i >= n)
        return;
    Real s = 0;
    for (int j = 0; j < m; j++)
        s += a[i + n * j] * x[j];
    y[i] = s;
}

// There are few threads, so small blocks reach more multiprocessors.
void time_lines(int m) {
    Array a(m * m, 1), x(m, 2), y(m, 0);
    while (repeating("column_sums"))
        column_norms<<<(m + 63) / 64, 64>>>(y, a, m, m);
    report_array(y);

    while (repeating("row_sums"))
        matrix_vector<<<(m + 63) / 64, 64>>>(y, a, x, m, m);
    report_array(y);
}

__global__ void hydrostatic(Output p, Input rho, Input dz, Real gravity, int nz, int lines) {
    int line = x_index(), first = nz * line;
    if (line >= lines)
        return;
    Real above = p[first] = 0;
    for (int k = 1; k < nz; k++)
        p[first + k] = above += gravity * rho[first + k] * dz[k];
}

__global__ void solve_x(Output x, Input rhs, Input lower, Input pivot, Input upper, int nx,
                        int lines) {
    int line = x_index(), first = nx * line;
    if (line >= lines)
        return;
    Real last = x[first] = rhs[first] * pivot[0];
    for (int i = 1; i < nx; i++)
        x[first + i] = last = (rhs[first + i] - lower[i] * last) * pivot[i];
    for (int i = nx - 2; i >= 0; i--)
        x[first + i] = last = x[first + i] - upper[i] * last;
}

void time_recurrences(int m) {
    Array x(m * m * m, 0), f(x.count, 1), lower(m, 2), pivot(m, 3, 1), upper(m, 4);
    while (repeating("recurrence"))
        hydrostatic<<<blocks(m * m), threads>>>(x, f, pivot, 9.81, m, m * m);
    report_array(x);

    while (repeating("tridiagonal"))
        solve_x<<<blocks(m * m), threads>>>(x, f, lower, pivot, upper, m, m * m);
    report_array(x);
}

// A block an element.
__global__ void gradient(Output ur, Output us, Output ut, Input u, Input d, int n) {
    int i = threadIdx.x, j = threadIdx.y, k = threadIdx.z;
    auto at = [&](int i, int j, int k) { return i + n * (j + n * (k + n * int(blockIdx.x))); };
    Real r = 0, s = 0, t = 0;
    for (int l = 0; l < n; l++) {
        r += d[i + n * l] * u[at(l, j, k)];
        s += d[j + n * l] * u[at(i, l, k)];
        t += d[k + n * l] * u[at(i, j, l)];
    }
    ur[at(i, j, k)] = r;
    us[at(i, j, k)] = s;
    ut[at(i, j, k)] = t;
}

void time_elements(int n, int elements) {
    Array u(n * n * n * elements, 1), du(3 * u.count, 0), d(n * n, 2);
    while (repeating("elements"))
        gradient<<<elements, dim3(n, n, n)>>>(du, du + u.count, du + 2 * u.count, u, d, n);
    report_array(du);
}

int main(int argc, char **argv) {
    const auto [n, side, edge] = start(argc, argv);
    time_product(side / 4);
    time_lines(side);
    time_recurrences(edge);
    time_elements(8, std::max(n / 2048, 1));
}
