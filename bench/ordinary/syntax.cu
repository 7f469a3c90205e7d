// The twin of syntax.cuf.
#include "../reduce.cuh"

// The face's two axes have the strides `along` and `across`.
__global__ void copy_face(Output to, Input from, int along, int across, int side) {
    int i = x_index(), j = y_index(), at = along * i + across * j;
    if (i < side && j < side)
        to[at] = from[at];
}

void time_halos(int m) {
    const int row = m + 2, plane = row * row;
    Array u(plane * row, 1);
    auto wrap = [&](int normal, int along, int across) {
        copy_face<<<tiles(row, row), tile>>>(u, u + normal * m, along, across, row);
        copy_face<<<tiles(row, row), tile>>>(u + normal * (m + 1), u + normal, along, across, row);
    };
    while (repeating("halos")) {
        wrap(1, row, plane);
        wrap(row, 1, plane);
        wrap(plane, 1, row);
    }
    report_array(u);
}

void time_maxval(int m) {
    Array array(m * m * m, 1);
    const Real *d = array;
    Real found = 0;
    while (repeating("maxval"))
        found = reduce(array.count, Real(0), cuda::maximum<>{}, TERM(fabs(d[i])));
    report(found);
}

__global__ void velocity(Output u, Input momentum, Input rho, int n) {
    int i = x_index();
    if (i < n)
        u[i] = momentum[i] / rho[i];
}

__global__ void pressure(Output p, Input energy, Input rho, Input u, Real gamma, int n) {
    int i = x_index();
    if (i < n)
        p[i] = (gamma - 1) * (energy[i] - Real(0.5) * rho[i] * squared(u[i]));
}

__global__ void sound_speed(Output sound, Input p, Input rho, Real gamma, int n) {
    int i = x_index();
    if (i < n)
        sound[i] = sqrt(gamma * p[i] / rho[i]);
}

Real fastest(const Real *u, const Real *sound, int n) {
    return reduce(n, Real(0), cuda::maximum<>{}, TERM(fabs(u[i]) + sound[i]));
}

void time_stable_step(int n) {
    Array rho(n, 1, 2), momentum(n, 2), energy(n, 3, 3), u(n, 0), p(n, 0), sound(n, 0);
    Real dt = 0;
    while (repeating("stable_step")) {
        velocity<<<blocks(n), threads>>>(u, momentum, rho, n);
        pressure<<<blocks(n), threads>>>(p, energy, rho, u, 1.4, n);
        sound_speed<<<blocks(n), threads>>>(sound, p, rho, 1.4, n);
        dt = Real(0.1) / fastest(u, sound, n);
    }
    report(dt);
}

__global__ void curve(Output curvature, Input u, int n, int m) {
    int i = x_index(), j = y_index(), at = i + 1 + n * (j + 1);
    if (i < n - 2 && j < m - 2)
        curvature[i + (n - 2) * j] = u[at - 1] + u[at + 1] + u[at - n] + u[at + n] - 4 * u[at];
}

__global__ void react(Output rate, Input u, Input v, Real feed, int n, int m) {
    int i = x_index(), j = y_index(), at = i + 1 + n * (j + 1);
    if (i < n - 2 && j < m - 2)
        rate[i + (n - 2) * j] = feed * (1 - u[at]) - u[at] * squared(v[at]);
}

__global__ void advance(Output next, Input u, Input curvature, Input rate, Real diffusion, Real dt,
                        int n, int m) {
    int i = x_index(), j = y_index(), at = i + 1 + n * (j + 1), inside = i + (n - 2) * j;
    if (i < n - 2 && j < m - 2)
        next[at] = u[at] + dt * (diffusion * curvature[inside] + rate[inside]);
}

void time_reaction(int m) {
    Array next(m * m, 0), u(m * m, 1, 1), v(m * m, 2, 1);
    Array curvature((m - 2) * (m - 2), 0), rate(curvature.count, 0);
    const dim3 grid = tiles(m - 2, m - 2);
    while (repeating("reaction")) {
        curve<<<grid, tile>>>(curvature, u, m, m);
        react<<<grid, tile>>>(rate, u, v, 0.04, m, m);
        advance<<<grid, tile>>>(next, u, curvature, rate, 0.16, 0.5, m, m);
    }
    report_array(next);
}

int main(int argc, char **argv) {
    const auto [n, side, edge] = start(argc, argv);
    time_halos((edge + 1) / 2);
    time_maxval(edge);
    time_stable_step(n / 2);
    time_reaction(side);
}
