// The twin of chains.cuf.
#include "../reduce.cuh"

__global__ void cell_flux(Output f, Input u, int n) {
    int i = x_index();
    if (i < n)
        f[i] = Real(0.5) * squared(u[i]);
}

__global__ void face_flux(Output face, Input f, Input u, int nx, int ny) {
    int i = x_index(), j = y_index(), at = i + (nx + 2) * j;
    if (i <= nx && j < ny)
        face[i + (nx + 1) * j] = Real(0.5) * (f[at] + f[at + 1] - (u[at + 1] - u[at]));
}

__global__ void advance(Output next, Input u, Input face, Real courant, int nx, int ny) {
    int i = x_index(), j = y_index(), at = i + (nx + 1) * j;
    if (i < nx && j < ny)
        next[i + nx * j] = u[i + 1 + (nx + 2) * j] - courant * (face[at + 1] - face[at]);
}

void time_work_arrays(int m) {
    Array next(m * m, 0), u((m + 2) * m, 1), f(u.count, 0), face((m + 1) * m, 0);
    while (repeating("work_arrays")) {
        cell_flux<<<blocks(u.count), threads>>>(f, u, u.count);
        face_flux<<<tiles(m + 1, m), tile>>>(face, f, u, m, m);
        advance<<<tiles(m, m), tile>>>(next, u, face, 0.4, m, m);
    }
    report_array(next);
}

// Through the faces that lie between a cell and the one `apart` elements before it.
__global__ void mass_flux(Output mass, Input h, Input u, int apart, int row, int nx, int ny) {
    int i = x_index(), j = y_index(), at = i + 1 + row * (j + 1);
    if (i < nx && j < ny)
        mass[i + nx * j] = Real(0.5) * (h[at - apart] + h[at]) * u[at];
}

__global__ void bernoulli(Output head, Input h, Input u, Input v, Real gravity, int nx, int ny) {
    int i = x_index(), j = y_index(), row = nx + 2, at = i + row * j;
    if (i <= nx && j <= ny)
        head[i + (nx + 1) * j] =
            gravity * h[at] + Real(0.25) * (squared(u[at]) + squared(u[at + 1]) + squared(v[at]) +
                                            squared(v[at + row]));
}

__global__ void move_water(Output h_new, Output u_new, Output v_new, Input h, Input u, Input v,
                           Input mass_x, Input mass_y, Input head, Real ratio, int nx, int ny) {
    int i = x_index(), j = y_index(), to = i + nx * j, at = i + 1 + (nx + 2) * (j + 1);
    int west = i + (nx + 1) * j, centre = west + nx + 2;
    if (i >= nx || j >= ny)
        return;
    h_new[to] = h[at] - ratio * (mass_x[west + 1] - mass_x[west] + mass_y[to + nx] - mass_y[to]);
    u_new[to] = u[at] - ratio * (head[centre] - head[centre - 1]);
    v_new[to] = v[at] - ratio * (head[centre] - head[centre - nx - 1]);
}

void time_shallow_water(int m) {
    const int cells = m * m, padded = (m + 2) * (m + 2);
    Array next(3 * cells, 0), old(3 * padded, 1, 1);
    Array mass_x((m + 1) * m, 0), mass_y(m * (m + 1), 0), head((m + 1) * (m + 1), 0);
    const Real *h = old, *u = h + padded, *v = u + padded;
    while (repeating("shallow_water")) {
        mass_flux<<<tiles(m + 1, m), tile>>>(mass_x, h, u, 1, m + 2, m + 1, m);
        mass_flux<<<tiles(m, m + 1), tile>>>(mass_y, h, v, m + 2, m + 2, m, m + 1);
        bernoulli<<<tiles(m + 1, m + 1), tile>>>(head, h, u, v, 9.81, m, m);
        move_water<<<tiles(m, m), tile>>>(next, next + cells, next + 2 * cells, h, u, v, mass_x,
                                          mass_y, head, Real(0.01) / Real(0.3), m, m);
    }
    report_array(next);
}

// This thread's point of a cube with a halo, or 0 if it has none.
__device__ int interior(int n) {
    int i = x_index() + 1, j = y_index() + 1;
    return i <= n && j <= n ? i + (n + 2) * (j + (n + 2) * (blockIdx.z + 1)) : 0;
}

__global__ void begin(Output x, Output r, Output p, Input b, int n) {
    if (int at = interior(n)) {
        x[at] = 0;
        r[at] = p[at] = b[at];
    }
}

__global__ void poisson(Output q, Input p, int n) {
    int row = n + 2, plane = row * row;
    if (int at = interior(n))
        q[at] = 6 * p[at] - p[at - 1] - p[at + 1] - p[at - row] - p[at + row] - p[at - plane] -
                p[at + plane];
}

// The work arrays' halos hold zeros, so these and the sums can run over whole arrays.
__global__ void add_multiple(Output y, Real factor, Input x, int count) {
    int i = x_index();
    if (i < count)
        y[i] += factor * x[i];
}

__global__ void new_direction(Output p, Input r, Real beta, int count) {
    int i = x_index();
    if (i < count)
        p[i] = r[i] + beta * p[i];
}

Real dot(const Real *x, const Real *y, int count) {
    return reduce(count, Real(0), cuda::std::plus<>{}, TERM(x[i] * y[i]));
}

void time_gradients(int m, const char *name) {
    const int count = (m + 2) * (m + 2) * (m + 2), steps = 4;
    Array x(count, 0), b(count, 1), r(count, 0), p(count, 0), q(count, 0);
    for (Real *work : {r.data, p.data, q.data})
        require(cudaMemset(work, 0, count * sizeof(Real)));
    while (repeating(name)) {
        begin<<<tiles(m, m, m), tile>>>(x, r, p, b, m);
        Real rr = dot(r, r, count);
        for (int step = 0; step < steps; step++) {
            poisson<<<tiles(m, m, m), tile>>>(q, p, m);
            Real alpha = rr / dot(p, q, count), previous = rr;
            add_multiple<<<blocks(count), threads>>>(x, alpha, p, count);
            add_multiple<<<blocks(count), threads>>>(r, -alpha, q, count);
            rr = dot(r, r, count);
            new_direction<<<blocks(count), threads>>>(p, r, rr / previous, count);
        }
    }
    report_array(x);
}

__global__ void jacobi(Output next, Input u, Input f, Real h, int nx, int ny) {
    int i = x_index() + 1, j = y_index() + 1, at = i + nx * j;
    if (i < nx - 1 && j < ny - 1)
        next[at] = Real(0.25) * (u[at - 1] + u[at + 1] + u[at - nx] + u[at + nx] - h * h * f[at]);
}

Real largest_change(const Real *next, const Real *u, int m) {
    auto change = [=] __host__ __device__(int i) {
        int at = i % (m - 2) + 1 + m * (i / (m - 2) + 1);
        return fabs(next[at] - u[at]);
    };
    return reduce((m - 2) * (m - 2), Real(0), cuda::maximum<>{}, change);
}

void time_jacobi(int m) {
    Array next(m * m, 0), u(m * m, 1), f(m * m, 2);
    Real change = 0;
    while (repeating("jacobi")) {
        jacobi<<<tiles(m - 2, m - 2), tile>>>(next, u, f, 0.1, m, m);
        change = largest_change(next, u, m);
    }
    report_array(next, change);
}

__global__ void magnetic(Output h, Input e, Real courant, int n) {
    int i = x_index();
    if (i < n - 1)
        h[i] += courant * (e[i + 1] - e[i]);
}

__global__ void electric(Output e, Input h, Input source, Real courant, int n) {
    int i = x_index() + 1;
    if (i < n - 1)
        e[i] = e[i] + courant * (h[i] - h[i - 1]) + source[i];
}

void time_tiny_loops(int n, int steps) {
    Array e(n, 0), h(n, 0), source(n, 1);
    while (repeating("tiny_loops")) {
        require(cudaMemsetAsync(e, 0, n * sizeof(Real)));
        require(cudaMemsetAsync(h, 0, n * sizeof(Real)));
        for (int step = 0; step < steps; step++) {
            magnetic<<<blocks(n), threads>>>(h, e, 0.5, n);
            electric<<<blocks(n), threads>>>(e, h, source, 0.5, n);
        }
    }
    report_array(e);
}

int main(int argc, char **argv) {
    const auto [n, side, edge] = start(argc, argv);
    time_work_arrays(side);
    time_shallow_water(side / 2);
    time_gradients(4 * edge / 5, "gradients");
    time_gradients(std::max(2 * edge / 25, 5), "coarse_gradients");
    time_jacobi(side);
    time_tiny_loops(side, 200);
}
