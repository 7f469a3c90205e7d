// The twin of kernels.cuf.
#include "../cases.cuh"

__global__ void triad(float *__restrict__ a, const float *__restrict__ b,
                      const float *__restrict__ c, float scale, int n) {
    int i = x_index();
    if (i < n)
        a[i] = b[i] + scale * c[i];
}

void time_triad(int n) {
    float *a = allocated<float>(n), *b = filled<float>(n, 1), *c = filled<float>(n, 2);
    while (repeating("triad"))
        triad<<<blocks(n), threads>>>(a, b, c, 2, n);
    report_array(a, n);
}

__global__ void diffuse(Output next, Input old, Real rate, int nx, int ny) {
    int i = x_index() + 1, j = y_index() + 1, row = nx + 2, plane = row * (ny + 2);
    int at = i + row * j + plane * (blockIdx.z + 1);
    if (i <= nx && j <= ny)
        next[at] = old[at] + rate * (old[at - 1] + old[at + 1] + old[at - row] + old[at + row] +
                                     old[at - plane] + old[at + plane] - 6 * old[at]);
}

void time_components(int m) {
    Array old((m + 2) * (m + 2) * (m + 2), 1), next(old.count, 0);
    while (repeating("components"))
        diffuse<<<tiles(m, m, m), tile>>>(next, old, 0.1, m, m);
    report_array(next);
}

__device__ Real weno(const Real *v, int width) {
    Real candidate[3], smoothness[3], ideal[3];
    if (width == 2) {
        candidate[0] = Real(1.5) * v[1] - Real(0.5) * v[0];
        candidate[1] = Real(0.5) * (v[1] + v[2]);
        smoothness[0] = squared(v[1] - v[0]);
        smoothness[1] = squared(v[2] - v[1]);
        ideal[0] = 1. / 3, ideal[1] = 2. / 3;
    } else {
        const Real sixth = 1. / 6, curved = 13. / 12, sloped = 0.25;
        candidate[0] = (2 * v[0] - 7 * v[1] + 11 * v[2]) * sixth;
        candidate[1] = (-v[1] + 5 * v[2] + 2 * v[3]) * sixth;
        candidate[2] = (2 * v[2] + 5 * v[3] - v[4]) * sixth;
        smoothness[0] =
            curved * squared(v[0] - 2 * v[1] + v[2]) + sloped * squared(v[0] - 4 * v[1] + 3 * v[2]);
        smoothness[1] = curved * squared(v[1] - 2 * v[2] + v[3]) + sloped * squared(v[1] - v[3]);
        smoothness[2] =
            curved * squared(v[2] - 2 * v[3] + v[4]) + sloped * squared(3 * v[2] - 4 * v[3] + v[4]);
        ideal[0] = 0.1, ideal[1] = 0.6, ideal[2] = 0.3;
    }
    Real value = 0, total = 0;
    for (int l = 0; l < width; l++) {
        Real weight = ideal[l] / squared(Real(1e-6) + smoothness[l]);
        value += weight * candidate[l];
        total += weight;
    }
    return value / total;
}

__global__ void weno_flux(Output flux, Input q, Input f, Real speed, int nx, int ny, int nz, int nv,
                          int width) {
    int i = x_index(), j = y_index(), k = blockIdx.z;
    if (i >= nx || j >= ny)
        return;
    Real right[8][6], left[8][6];
    for (int v = 0; v < nv; v++)
        for (int l = 0; l < 2 * width; l++) {
            int at = i + 1 + l + (nx + 2 * width) * (j + ny * (k + nz * v));
            right[v][l] = Real(0.5) * (f[at] + speed * q[at]);
            left[v][2 * width - 1 - l] = f[at] - right[v][l];
        }
    for (int v = 0; v < nv; v++)
        flux[i + nx * (j + ny * (k + nz * v))] = weno(right[v], width) + weno(left[v], width);
}

void time_weno(int m, int nv, int width) {
    Array flux(m * m * m * nv, 0), q((m + 2 * width) * m * m * nv, 1), f(q.count, 2);
    while (repeating("weno"))
        weno_flux<<<tiles(m, m, m), tile>>>(flux, q, f, 1.5, m, m, m, nv, width);
    report_array(flux);
}

__global__ void convect(Output flux, Input w, Input coefficient, int nx, int ny, int nz,
                        int width) {
    int i = x_index(), k = y_index(), rows = ny + 2 * width, field = nx * rows * nz;
    if (i >= nx || k >= nz)
        return;
    for (int j = 0; j < ny; j++) {
        Real total[5] = {};
        for (int l = 1; l <= width; l++)
            for (int m = 0; m < l; m++) {
                int low = i + nx * (j + width - m + rows * k), high = low + nx * l;
                Real mass = coefficient[l - 1] * (w[low] + w[high]) *
                            (w[low + 2 * field] + w[high + 2 * field]);
                total[0] += 2 * mass;
                for (int v = 1; v < 5; v++)
                    total[v] += mass * (w[low + v * field] + w[high + v * field]);
            }
        for (int v = 0; v < 5; v++)
            flux[i + nx * (j + ny * (k + nz * v))] = Real(0.25) * total[v];
    }
}

void time_long_loop(int m, int width) {
    Array flux(m * m * m * 5, 0), w(m * (m + 2 * width) * m * 5, 1, 1), coefficient(width, 2, 1);
    while (repeating("long_loop"))
        convect<<<tiles(m, m), tile>>>(flux, w, coefficient, m, m, m, width);
    report_array(flux);
}

__global__ void rain(Output heating, Input t, Input q, Input p, Real dt, int columns, int levels) {
    constexpr int max_levels = 137;
    Real saturated[max_levels], condensed[max_levels], falling[max_levels + 1];
    int i = x_index();
    if (i >= columns)
        return;
    for (int k = 0, at = i; k < levels; k++, at += columns)
        saturated[k] = Real(0.622) * exp(Real(1.7) * (t[at] - Real(1.5)) / t[at]) / p[at];
    for (int k = 0; k < levels; k++)
        condensed[k] = max(q[i + columns * k] - saturated[k], Real(0)) / dt;
    falling[0] = 0;
    for (int k = 0; k < levels; k++)
        falling[k + 1] =
            falling[k] / (1 + max(saturated[k] - q[i + columns * k], Real(0))) + condensed[k];
    for (int k = 0; k < levels; k++)
        heating[i + columns * k] = Real(2.5) * (falling[k + 1] - falling[k]);
}

void time_column_physics(int columns, int levels) {
    const int n = columns * levels;
    Array heating(n, 0), t(n, 1, 2), q(n, 2, 1), p(n, 3, 2);
    while (repeating("column_physics"))
        rain<<<(columns + 127) / 128, 128>>>(heating, t, q, p, 0.3, columns, levels);
    report_array(heating);
}

#define NODE(i, j, l) ((i) + (nx + 2) * ((j) + (ny + 2) * (l)))

__global__ void stream_collide(Output next, Input old, Real omega, int nx, int ny) {
    const int cx[] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, cy[] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
    const int weight[] = {16, 4, 4, 4, 4, 1, 1, 1, 1};
    int i = x_index() + 1, j = y_index() + 1;
    if (i > nx || j > ny)
        return;
    Real f[9], rho = 0;
    for (int l = 0; l < 9; l++) {
        f[l] = old[NODE(i - cx[l], j - cy[l], l)];
        rho += f[l];
    }
    Real u = (f[1] + f[5] + f[8] - f[3] - f[6] - f[7]) / rho;
    Real v = (f[2] + f[5] + f[6] - f[4] - f[7] - f[8]) / rho;
#pragma unroll
    for (int l = 0; l < 9; l++) {
        Real cu = 3 * (cx[l] * u + cy[l] * v);
        Real shape = 1 + cu + Real(0.5) * cu * cu - Real(1.5) * (u * u + v * v);
        next[NODE(i, j, l)] = f[l] + omega * (weight[l] / Real(36) * rho * shape - f[l]);
    }
}

__global__ void copy_column(Output f, int to, int from, int nx, int ny) {
    int j = x_index() + 1;
    if (j <= ny)
        for (int l = 0; l < 9; l++)
            f[NODE(to, j, l)] = f[NODE(from, j, l)];
}

__global__ void bottom_wall(Output f, int nx, int ny) {
    int i = x_index() + 1;
    if (i > nx)
        return;
    f[NODE(i, 0, 2)] = f[NODE(i, 1, 4)];
    f[NODE(i - 1, 0, 5)] = f[NODE(i, 1, 7)];
    f[NODE(i + 1, 0, 6)] = f[NODE(i, 1, 8)];
}

__global__ void top_wall(Output f, int nx, int ny) {
    int i = x_index() + 1;
    if (i > nx)
        return;
    f[NODE(i, ny + 1, 4)] = f[NODE(i, ny, 2)];
    f[NODE(i + 1, ny + 1, 7)] = f[NODE(i, ny, 5)];
    f[NODE(i - 1, ny + 1, 8)] = f[NODE(i, ny, 6)];
}

void time_boundaries(int m) {
    Array next((m + 2) * (m + 2) * 9, 0), old(next.count, 1, 1);
    while (repeating("boundaries")) {
        stream_collide<<<tiles(m, m), tile>>>(next, old, 1.2, m, m);
        copy_column<<<blocks(m), threads>>>(next, 0, m, m, m);
        copy_column<<<blocks(m), threads>>>(next, m + 1, 1, m, m);
        bottom_wall<<<blocks(m), threads>>>(next, m, m);
        top_wall<<<blocks(m), threads>>>(next, m, m);
    }
    report_array(next);
}

int main(int argc, char **argv) {
    const auto [n, side, edge] = start(argc, argv);
    time_triad(n);
    time_components(edge);
    time_weno((edge + 1) / 2, 5, 3);
    time_long_loop((edge + 1) / 2, 3);
    time_column_physics(n / 200, 90);
    time_boundaries(side / 8);
}
