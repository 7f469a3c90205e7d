// The twin of nests.cuf.
#include "../cases.cuh"

__global__ void transposed(Output b, Input a, int n, int m) {
    int j = x_index(), i = y_index();
    if (j < m && i < n)
        b[j + m * i] = a[i + n * j];
}

__global__ void x_to_z(Output pz, Input px, Real scale, int nx, int ny, int nz) {
    int k = x_index(), i = y_index(), j = blockIdx.z;
    if (k < nz && i < nx)
        pz[k + nz * (i + nx * j)] = scale * px[i + nx * (j + ny * k)];
}

void time_transposes(int side, int m) {
    Array a(side * side, 1), b(a.count, 0), px(m * m * m, 1), pz(px.count, 0);
    while (repeating("transpose"))
        transposed<<<tiles(side, side), tile>>>(b, a, side, side);
    report_array(b);

    while (repeating("pencils"))
        x_to_z<<<tiles(m, m, m), tile>>>(pz, px, 0.3, m, m, m);
    report_array(pz);
}

__global__ void drift(Output moved, Input x, Input v, Real dt, int n) {
    int i = x_index();
    if (i < n)
        moved[i] = x[i] + dt * v[i];
}

void time_short_inner(int dimensions, int particles) {
    const int n = dimensions * particles;
    Array moved(n, 0), x(n, 1), v(n, 2);
    while (repeating("short_inner"))
        drift<<<blocks(n), threads>>>(moved, x, v, 0.1, n);
    report_array(moved);
}

__global__ void laplacian(Output w, Input u, Real c0, Real c1, Real c2, int nx, int ny) {
    int i = x_index(), j = y_index(), k = blockIdx.z, row = nx + 4, plane = row * (ny + 4);
    int at = i + 2 + row * (j + 2) + plane * (k + 2);
    auto ring = [&](int r) {
        return u[at - r] + u[at + r] + u[at - r * row] + u[at + r * row] + u[at - r * plane] +
               u[at + r * plane];
    };
    if (i < nx && j < ny)
        w[i + nx * (j + ny * k)] = c0 * u[at] + c1 * ring(1) + c2 * ring(2);
}

void time_stencil(int m) {
    Array w(m * m * m, 0), u((m + 4) * (m + 4) * (m + 4), 1);
    while (repeating("stencil13"))
        laplacian<<<tiles(m, m, m), tile>>>(w, u, -6.5, 4. / 3, -1. / 12, m, m);
    report_array(w);
}

__global__ void sutherland(Output mu, Input t, Real mu0, Real t0, Real s, int n) {
    int i = x_index();
    if (i < n)
        mu[i] = mu0 * pow(t[i] / t0, Real(1.5)) * (t0 + s) / (t[i] + s);
}

void time_power(int n) {
    Array mu(n, 0), t(n, 1, 2);
    while (repeating("power"))
        sutherland<<<blocks(n), threads>>>(mu, t, 1.7, 1.1, 0.4, n);
    report_array(mu);
}

__global__ void divergence(Output d, Input u, Input v, Input w, Real dx, Real dy, Input dz, int nx,
                           int ny) {
    int i = x_index(), j = y_index(), k = blockIdx.z, row = nx + 1, plane = row * (ny + 1);
    int at = i + 1 + row * (j + 1) + plane * (k + 1);
    if (i < nx && j < ny)
        d[i + nx * (j + ny * k)] =
            (u[at] - u[at - 1]) / dx + (v[at] - v[at - row]) / dy + (w[at] - w[at - plane]) / dz[k];
}

void time_divisors(int m) {
    Array d(m * m * m, 0), u((m + 1) * (m + 1) * (m + 1), 1), v(u.count, 2), w(u.count, 3);
    Array dz(m, 4, 1);
    while (repeating("divisors"))
        divergence<<<tiles(m, m, m), tile>>>(d, u, v, w, 0.3, 0.7, dz, m, m);
    report_array(d);
}

__global__ void kinetic_energy(Output e, Input rho, Input u, int n) {
    int i = x_index();
    if (i < n)
        e[i] = Real(0.5) * rho[i] * squared(u[i]);
}

__global__ void buoyancy(Output f, Input t, Input mean, Real gravity, int nx, int ny) {
    int i = x_index(), j = y_index(), k = blockIdx.z, at = i + nx * (j + ny * k);
    if (i < nx && j < ny)
        f[at] = gravity / mean[k] * (t[at] - mean[k]);
}

void time_orders(int m) {
    const int n = m * m * m;
    Array e(n, 0), rho(n, 1, 1), u(n, 2), mean(m, 3, 2);
    while (repeating("wrong_order"))
        kinetic_energy<<<blocks(n), threads>>>(e, rho, u, n);
    report_array(e);

    while (repeating("inner_loop"))
        buoyancy<<<tiles(m, m, m), tile>>>(e, u, mean, 9.81, m, m);
    report_array(e);
}

int main(int argc, char **argv) {
    const auto [n, side, edge] = start(argc, argv);
    time_transposes(side, edge);
    time_short_inner(3, n / 3);
    time_stencil(edge);
    time_power(n);
    time_divisors(edge);
    time_orders(edge);
}
