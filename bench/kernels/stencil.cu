// The twin of stencil.cuf. `u` has a halo one cell wide, and `v` has none.
#include "../harness.cuh"

__host__ __device__ inline double smoothed(const double *__restrict__ u, int nx, int ny, int i,
                                           int j, int k, double centre, double side) {
    int row = nx + 2, plane = row * (ny + 2);
    int at = (i + 1) + (j + 1) * row + (k + 1) * plane;
    return centre * u[at] + side * (u[at - 1] + u[at + 1] + u[at - row] + u[at + row] +
                                    u[at - plane] + u[at + plane]);
}

__global__ void stencil(const double *__restrict__ u, double *__restrict__ v, int nx, int ny,
                        double centre, double side) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int j = blockIdx.y * blockDim.y + threadIdx.y;
    int k = blockIdx.z;
    if (i < nx && j < ny)
        v[i + nx * (j + ny * k)] = smoothed(u, nx, ny, i, j, k, centre, side);
}

int main(int argc, char **argv) {
    const int n = problem_size(argc, argv, 512);
    const double centre = 0.4, side = 0.1;
    std::vector<double> u = random_numbers<double>((n + 2) * (n + 2) * (n + 2)), v(n * n * n, NAN);
    double *u_d = to_device(u), *v_d = to_device(v);

    dim3 threads(64, 4);
    dim3 grid((n + threads.x - 1) / threads.x, (n + threads.y - 1) / threads.y, n);
    while (timing())
        stencil<<<grid, threads>>>(u_d, v_d, n, n, centre, side);

    to_host(v, v_d);
    std::vector<double> reference(v.size());
    for (int k = 0; k < n; k++)
        for (int j = 0; j < n; j++)
            for (int i = 0; i < n; i++)
                reference[i + n * (j + n * k)] = smoothed(u.data(), n, n, i, j, k, centre, side);
    check(v, reference, 1e-14);
}
