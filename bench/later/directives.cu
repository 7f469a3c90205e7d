// The twin of directives.cuf.
#include "../cases.cuh"

__global__ void momentum(Output du, Output dv, Output dw, Input u, Input v, Input w, Real rdx,
                         Real rdy, Input rdz_centre, Input rdz_face, Real nu, int nx, int ny) {
    int i = x_index(), j = y_index(), k = blockIdx.z + 1;
    if (i >= nx || j >= ny)
        return;
    const int x = 1, y = nx + 2, z = y * (ny + 2), at = i + 1 + y * (j + 1) + z * k;
    // The net flux of q along an axis. `own` is the axis on which q is staggered.
    auto net = [&](const Real *q, int own, const Real *carrier, int axis, Real ahead, Real behind) {
        auto flux = [&](int low, Real rd) {
            return nu * (q[low + axis] - q[low]) * rd -
                   Real(0.25) * (q[low + axis] + q[low]) * (carrier[low + own] + carrier[low]);
        };
        return flux(at, ahead) - flux(at - axis, behind);
    };
    auto level = [&](const Real *q, int own) {
        return net(q, own, u, x, rdx, rdx) * rdx + net(q, own, v, y, rdy, rdy) * rdy;
    };
    int to = i + nx * (j + ny * (k - 1));
    du[to] = level(u, x) + net(u, x, w, z, rdz_centre[k], rdz_centre[k - 1]) * rdz_face[k];
    dv[to] = level(v, y) + net(v, y, w, z, rdz_centre[k], rdz_centre[k - 1]) * rdz_face[k];
    dw[to] = level(w, z) + net(w, z, w, z, rdz_face[k + 1], rdz_face[k]) * rdz_centre[k];
}

void time_momentum(int m) {
    const int cells = m * m * m, padded = (m + 2) * (m + 2) * (m + 2);
    Array d(3 * cells, 0), u(3 * padded, 1), rdz(2 * (m + 2), 2, 2);
    while (repeating("momentum"))
        momentum<<<tiles(m, m, m), tile>>>(d, d + cells, d + 2 * cells, u, u + padded,
                                           u + 2 * padded, 1.3, 1.7, rdz, rdz + m + 2, 0.05, m, m);
    report_array(d);
}

__global__ void solve_modes(Output p, Output work, Input below, Input diagonal, Input above,
                            Input eigenvalue, int modes, int nz) {
    int i = x_index();
    if (i >= modes)
        return;
    Real ratio = 0, last = 0;
    for (int k = 0; k < nz; k++) {
        Real pivot = 1 / (diagonal[k] + eigenvalue[i] - below[k] * ratio);
        work[i + modes * k] = ratio = above[k] * pivot;
        p[i + modes * k] = last = (p[i + modes * k] - below[k] * last) * pivot;
    }
    for (int k = nz - 2; k >= 0; k--)
        p[i + modes * k] = last = p[i + modes * k] - work[i + modes * k] * last;
}

void time_modes(int m) {
    Array p(m * m * m, 1), work(p.count, 0), eigenvalue(m * m, 2, 1);
    Array below(m, 3), diagonal(m, 4, 3), above(m, 5);
    auto solve = [&] {
        solve_modes<<<(m * m + 127) / 128, 128>>>(p, work, below, diagonal, above, eigenvalue,
                                                  m * m, m);
    };
    while (repeating("poisson_modes"))
        solve();
    p.refill(1);
    solve();
    report_array(p);
}

__global__ void explicit_terms(Output terms, Input t, Input u, Input v, Input w, Input metric,
                               Real rdy, Real rdz, Real kappa, int nx, int ny) {
    int i = x_index(), j = y_index(), k = blockIdx.z, y = nx, z = nx * (ny + 2);
    int at = i + y * (j + 1) + z * (k + 1);
    if (i < 1 || i >= nx - 1 || j >= ny)
        return;
    Real normal =
        (u[at + 1] + u[at]) * (t[at + 1] + t[at]) - (u[at - 1] + u[at]) * (t[at - 1] + t[at]);
    Real span = (v[at - 1 + y] + v[at + y]) * (t[at + y] + t[at]) -
                (v[at - 1] + v[at]) * (t[at - y] + t[at]);
    Real stream = (w[at - 1 + z] + w[at + z]) * (t[at + z] + t[at]) -
                  (w[at - 1] + w[at]) * (t[at - z] + t[at]);
    Real diffusion = (t[at + y] - 2 * t[at] + t[at - y]) * (rdy * rdy) +
                     (t[at + z] - 2 * t[at] + t[at - z]) * (rdz * rdz);
    terms[i + nx * (j + ny * k)] =
        kappa * diffusion - Real(0.25) * (normal * metric[i] + span * rdy + stream * rdz);
}

__global__ void right_side(Output rhs, Output previous, Input terms, Input t, Input metric,
                           Real kappa, Real now, Real before, int nx, int ny) {
    int i = x_index(), j = y_index(), k = blockIdx.z;
    int to = i + nx * (j + ny * k), at = i + nx * (j + 1 + (ny + 2) * (k + 1));
    if (i < 1 || i >= nx - 1 || j >= ny)
        return;
    Real diffusion = (t[at + 1] - 2 * t[at] + t[at - 1]) * squared(metric[i]);
    rhs[to] = now * terms[to] + before * previous[to] + kappa * diffusion;
    previous[to] = terms[to];
}

void time_heat(int m) {
    Array rhs(m * m * m, 0), terms(rhs.count, 0), previous(rhs.count, 1), metric(m, 6, 2);
    Array t(m * (m + 2) * (m + 2), 2), u(t.count, 3), v(t.count, 4), w(t.count, 5);
    const dim3 grid = tiles(m, m, m);
    while (repeating("heat_stage")) {
        explicit_terms<<<grid, tile>>>(terms, t, u, v, w, metric, 1.3, 1.7, 0.05, m, m);
        right_side<<<grid, tile>>>(rhs, previous, terms, t, metric, 0.05, 0.75, -0.4, m, m);
    }
    report_array(rhs);
}

struct alignas(2 * sizeof(Real)) Complex {
    Real re, im;
};

using ComplexInput = const Complex *__restrict__;
using ComplexOutput = Complex *__restrict__;

Complex *complex(const Array &parts) {
    return reinterpret_cast<Complex *>(parts.data);
}

__global__ void normalise(ComplexOutput ux, ComplexOutput uy, ComplexOutput uz, Real points,
                          int modes) {
    int i = x_index();
    if (i >= modes)
        return;
    Complex x = ux[i], y = uy[i], z = uz[i];
    ux[i] = {x.re / points, x.im / points};
    uy[i] = {y.re / points, y.im / points};
    uz[i] = {z.re / points, z.im / points};
}

// i * (p * a - q * b)
__device__ Complex crossed(Real p, Complex a, Real q, Complex b) {
    return {q * b.im - p * a.im, p * a.re - q * b.re};
}

__global__ void curl(ComplexOutput ox, ComplexOutput oy, ComplexOutput oz, ComplexInput ux,
                     ComplexInput uy, ComplexInput uz, Input kx, Input ky, Input kz, int nx,
                     int ny) {
    int i = x_index(), j = y_index(), k = blockIdx.z, at = i + nx * (j + ny * k);
    if (i >= nx || j >= ny)
        return;
    Complex x = ux[at], y = uy[at], z = uz[at];
    ox[at] = crossed(ky[j], z, kz[k], y);
    oy[at] = crossed(kz[k], x, kx[i], z);
    oz[at] = crossed(kx[i], y, ky[j], x);
}

__global__ void gather_results(Output x, Input y, Input z, int count) {
    int i = x_index();
    if (i < count)
        x[i] = x[i] + 2 * y[i] + 4 * z[i];
}

void time_curl(int m) {
    const int half = m / 2 + 1, modes = half * m * m, parts = 2 * modes;
    Array ox(parts, 0), oy(parts, 0), oz(parts, 0), ux(parts, 1), uy(parts, 2), uz(parts, 3);
    Array k(m, 4);
    auto step = [&](Real points) {
        Complex *x = complex(ux), *y = complex(uy), *z = complex(uz);
        normalise<<<blocks(modes), threads>>>(x, y, z, points, modes);
        curl<<<tiles(half, m, m), tile>>>(complex(ox), complex(oy), complex(oz), x, y, z, k, k, k,
                                          half, m);
    };
    while (repeating("spectral_curl"))
        step(1);
    step(3);
    gather_results<<<blocks(parts), threads>>>(ox, oy, oz, parts);
    report_array(ox);
}

__global__ void self_potential(ComplexOutput potential, ComplexInput psi, Real strength, int n) {
    int i = x_index();
    if (i < n)
        potential[i] = {strength * (squared(psi[i].re) + squared(psi[i].im)), 0};
}

__global__ void turn_phase(ComplexOutput psi, ComplexInput potential, Real dt, int n) {
    int i = x_index();
    if (i >= n)
        return;
    Complex v = potential[i], z = psi[i];
    Real size = exp(dt * v.im), sine, cosine;
    sincos(-dt * v.re, &sine, &cosine);
    psi[i] = {size * (cosine * z.re - sine * z.im), size * (cosine * z.im + sine * z.re)};
}

void time_phase(int m) {
    const int n = m * m;
    Array psi(2 * n, 1), potential(2 * n, 0);
    auto step = [&] {
        self_potential<<<blocks(n), threads>>>(complex(potential), complex(psi), 1.5, n);
        turn_phase<<<blocks(n), threads>>>(complex(psi), complex(potential), 0.1, n);
    };
    while (repeating("split_step"))
        step();
    psi.refill(1);
    step();
    report_array(psi);
}

int main(int argc, char **argv) {
    const auto [n, side, edge] = start(argc, argv);
    time_momentum(3 * edge / 5);
    time_modes(3 * edge / 5);
    time_heat(3 * edge / 5);
    time_curl(3 * edge / 5);
    time_phase(side / 2);
}
