// The twin of launches.cuf.
#include "../cases.cuh"

__global__ void update_magnetic(Output hx, Output hy, Output hz, Input ex, Input ey, Input ez,
                                Real dt, Real dx, Real dy, Real dz, Real mu, int nx, int ny,
                                int nz) {
    int i = x_index(), j = y_index(), k = blockIdx.z, y = nx, z = nx * ny, at = i + y * j + z * k;
    if (i >= nx - 1 || j >= ny - 1 || k >= nz - 1)
        return;
    Real cx = dt / (mu * dx), cy = dt / (mu * dy), cz = dt / (mu * dz);
    if (i > 0)
        hx[at] = hx[at] - cy * (ez[at + y] - ez[at]) + cz * (ey[at + z] - ey[at]);
    if (j > 0)
        hy[at] = hy[at] - cz * (ex[at + z] - ex[at]) + cx * (ez[at + 1] - ez[at]);
    if (k > 0)
        hz[at] = hz[at] - cx * (ey[at + 1] - ey[at]) + cy * (ex[at + y] - ex[at]);
}

void time_yee(int m) {
    const int n = m * m * m;
    Array h(3 * n, 1), e(3 * n, 2);
    auto half_step = [&] {
        update_magnetic<<<tiles(m, m, m), tile>>>(h, h + n, h + 2 * n, e, e + n, e + 2 * n, 0.1,
                                                  0.3, 0.4, 0.7, 1.2, m, m, m);
    };
    while (repeating("yee"))
        half_step();
    h.refill(1);
    half_step();
    report_array(h);
}

struct Layer {
    int nx, ny;
    Real cx, cy, gravity, shallowest;
};

__global__ void conserve_mass(Output height, Input depth, Input p, Input q, Layer sea) {
    int i = x_index(), j = y_index(), at = i + sea.nx * j;
    if (i >= sea.nx || j >= sea.ny)
        return;
    Real next = 0;
    if (depth[at] > Real(0.3)) {
        Real west = i > 0 ? p[2 * (at - 1)] : 0, south = j > 0 ? q[2 * (at - sea.nx)] : 0;
        next = height[2 * at] - sea.cx * (p[2 * at] - west) - sea.cy * (q[2 * at] - south);
        if (depth[at] + next < sea.shallowest)
            next = sea.shallowest - depth[at];
    }
    height[2 * at + 1] = next;
}

__global__ void conserve_momentum(Output p, Output q, Input height, Input depth, Layer sea) {
    int i = x_index(), j = y_index(), at = i + sea.nx * j;
    if (i >= sea.nx || j >= sea.ny)
        return;
    auto push = [&](int other, Real c) {
        return sea.gravity * c * (Real(0.5) * (depth[at] + depth[other])) *
               (height[2 * other + 1] - height[2 * at + 1]);
    };
    bool is_wet = depth[at] > Real(0.3);
    p[2 * at + 1] = is_wet && i < sea.nx - 1 ? p[2 * at] - push(at + 1, sea.cx) : 0;
    q[2 * at + 1] = is_wet && j < sea.ny - 1 ? q[2 * at] - push(at + sea.nx, sea.cy) : 0;
}

__global__ void add_twice(Output x, Input y, int count) {
    int i = x_index();
    if (i < count)
        x[i] += 2 * y[i];
}

void time_tsunami(int m) {
    const Layer sea = {m, m, 0.2, 0.3, 9.81, 0.01};
    Array depth(m * m, 1, 1), height(2 * m * m, 2), p(height.count, 3), q(height.count, 4);
    while (repeating("tsunami")) {
        conserve_mass<<<tiles(m, m), tile>>>(height, depth, p, q, sea);
        conserve_momentum<<<tiles(m, m), tile>>>(p, q, height, depth, sea);
    }
    add_twice<<<blocks(p.count), threads>>>(p, q, p.count);
    report_array(p);
}

__device__ void split_flux(Real *f, const Real *u, int direction, Real gamma) {
    Real speed = u[1] / u[0];
    Real pressure = (gamma - 1) * (u[3] - Real(0.5) * (squared(u[1]) + squared(u[2])) / u[0]);
    Real fastest = direction * (fabs(speed) + sqrt(gamma * pressure / u[0]));
    for (int v = 0; v < 4; v++)
        f[v] = speed * u[v];
    f[1] += pressure;
    f[3] += speed * pressure;
    for (int v = 0; v < 4; v++)
        f[v] = Real(0.5) * (f[v] + fastest * u[v]);
}

__device__ Real reconstruct(Real first, Real middle, Real last) {
    Real behind = squared(middle - first), ahead = squared(last - middle);
    Real contrast = fabs(ahead - behind), upwind = 1 + contrast / (behind + Real(1e-3));
    Real central = 2 * (1 + contrast / (ahead + Real(1e-3)));
    return middle +
           Real(0.5) * (upwind * (middle - first) + central * (last - middle)) / (upwind + central);
}

__global__ void x_faces(Output residual, Input state, Real gamma, Real dx, int nx, int ny) {
    int i = x_index(), j = y_index();
    if (i > nx || j >= ny)
        return;
    Real flux[4] = {};
#pragma unroll
    for (int direction = 1; direction >= -1; direction -= 2) {
        Real u[4], f[3][4];
#pragma unroll
        for (int l = 0; l < 3; l++) {
            int cell = min(max(direction > 0 ? i - 2 + l : i + 1 - l, 0), nx - 1);
            for (int v = 0; v < 4; v++)
                u[v] = state[cell + nx * (j + ny * v)];
            split_flux(f[l], u, direction, gamma);
        }
#pragma unroll
        for (int v = 0; v < 4; v++)
            flux[v] += reconstruct(f[0][v], f[1][v], f[2][v]);
    }
#pragma unroll
    for (int v = 0; v < 4; v++) {
        int at = i + (nx + 2) * (j + ny * v);
        Real share = flux[v] / dx;
        atomicAdd(&residual[at], -share);
        atomicAdd(&residual[at + 1], share);
    }
}

void time_faces(int m) {
    const int n = m * m;
    Array state(4 * n, 1, 2), residual(4 * (m + 2) * m, 0);
    fill<<<blocks(2 * n), threads>>>(state + n, 2 * n, 2);
    fill<<<blocks(n), threads>>>(state + 3 * n, n, 3, 3);
    while (repeating("euler_faces")) {
        require(cudaMemsetAsync(residual, 0, residual.count * sizeof(Real)));
        x_faces<<<tiles(m + 1, m), tile>>>(residual, state, 1.4, 0.3, m, m);
    }
    report_array(residual);
}

__global__ void point_gradients(Output dq, Input q, Input x, const int *__restrict__ counts,
                                const int *__restrict__ neighbours, int points) {
    int i = x_index();
    if (i >= points)
        return;
    Real xx = 0, xy = 0, yy = 0, xq[4] = {}, yq[4] = {};
    for (int k = 0; k < counts[i]; k++) {
        int other = neighbours[i + points * k];
        Real sx = x[2 * other] - x[2 * i], sy = x[2 * other + 1] - x[2 * i + 1];
        Real weight = 1 / sqrt(sx * sx + sy * sy);
        xx += weight * sx * sx;
        xy += weight * sx * sy;
        yy += weight * sy * sy;
        for (int v = 0; v < 4; v++) {
            xq[v] += weight * sx * (q[4 * other + v] - q[4 * i + v]);
            yq[v] += weight * sy * (q[4 * other + v] - q[4 * i + v]);
        }
    }
    for (int v = 0; v < 4; v++) {
        dq[8 * i + 2 * v] = (xq[v] * yy - yq[v] * xy) / (xx * yy - xy * xy);
        dq[8 * i + 2 * v + 1] = (yq[v] * xx - xq[v] * xy) / (xx * yy - xy * xy);
    }
}

__global__ void place_points(Output x, int *counts, int *neighbours, int m) {
    int i = x_index();
    if (i >= m * m)
        return;
    x[2 * i] = x[2 * i] / 4 + i % m;
    x[2 * i + 1] = x[2 * i + 1] / 4 + i / m;
    counts[i] = 6 + (i + 1) % 3;
    for (int k = 0; k < 8; k++) {
        int around = k + k / 4;
        neighbours[i + m * m * k] =
            (i % m + around % 3 - 1 + m) % m + m * ((i / m + around / 3 - 1 + m) % m);
    }
}

void time_points(int m) {
    const int points = m * m;
    Array dq(8 * points, 0), q(4 * points, 1), x(2 * points, 2);
    int *counts = allocated<int>(points), *neighbours = allocated<int>(8 * points);
    place_points<<<blocks(points), threads>>>(x, counts, neighbours, m);
    while (repeating("least_squares"))
        point_gradients<<<(points + 127) / 128, 128>>>(dq, q, x, counts, neighbours, points);
    report_array(dq);
}

__global__ void structure_factor(Output s, Input r, Input lengths,
                                 const int *__restrict__ population, Real step, int species,
                                 int waves) {
    int k = x_index(), atom = 0;
    if (k >= waves)
        return;
    Real c[3] = {}, z[3] = {}, total = 0;
    for (int j = 0; j < species; j++) {
        Real kind_c[3] = {}, kind_z[3] = {}, sine, cosine;
        for (int i = 0; i < population[j]; i++, atom++)
#pragma unroll
            for (int d = 0; d < 3; d++) {
                sincos((k + 1) * step * r[3 * atom + d], &sine, &cosine);
                kind_c[d] += cosine;
                kind_z[d] += sine;
            }
        for (int d = 0; d < 3; d++) {
            c[d] += lengths[j] * kind_c[d];
            z[d] += lengths[j] * kind_z[d];
        }
    }
    for (int d = 0; d < 3; d++)
        total += squared(c[d]) + squared(z[d]);
    s[k] = total / (3 * atom);
}

void time_structure(int waves, int atoms) {
    Array s(waves, 0), r(9 * atoms, 1), lengths(2, 2, 1);
    const int *population = to_device(std::vector<int>{atoms, 2 * atoms});
    while (repeating("structure_factor"))
        structure_factor<<<(waves + 127) / 128, 128>>>(s, r, lengths, population, Real(50) / waves,
                                                       2, waves);
    report_array(s);
}

int main(int argc, char **argv) {
    const auto [n, side, edge] = start(argc, argv);
    time_yee(3 * edge / 5);
    time_tsunami(side / 2);
    time_faces(side / 4);
    time_points(side / 4);
    time_structure(8 * side, edge);
}
