// The twin of stencil25.cuf. `u` has a halo four cells wide, and `v` has none.
#include "../harness.cuh"

template <typename T>
__host__ __device__ inline T smoothed(const float *__restrict__ u, int nx, int ny, int i, int j,
                                      int k) {
    const float weights[] = {0.4f, 0.04f, 0.03f, 0.02f, 0.01f};
    int row = nx + 8, plane = row * (ny + 8);
    int at = (i + 4) + (j + 4) * row + (k + 4) * plane;
    T total = T(weights[0]) * u[at];
    for (int r = 1; r <= 4; r++)
        total += weights[r] * (T(u[at - r]) + u[at + r] + u[at - r * row] + u[at + r * row] +
                               u[at - r * plane] + u[at + r * plane]);
    return total;
}

__global__ void stencil25(float *__restrict__ v, const float *__restrict__ u, int nx, int ny,
                          int nz) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int j = blockIdx.y * blockDim.y + threadIdx.y;
    int k = blockIdx.z * blockDim.z + threadIdx.z;
    if (i < nx && j < ny && k < nz)
        v[i + nx * (j + ny * k)] = smoothed<float>(u, nx, ny, i, j, k);
}

int main(int argc, char **argv) {
    const int n = problem_size(argc, argv, 320);
    std::vector<float> u = random_numbers<float>((n + 8) * (n + 8) * (n + 8)), v(n * n * n, NAN);
    float *u_d = to_device(u), *v_d = to_device(v);
    while (timing())
        stencil25<<<dim3((n + 31) / 32, (n + 3) / 4, (n + 3) / 4), dim3(32, 4, 4)>>>(v_d, u_d, n, n,
                                                                                     n);
    to_host(v, v_d);
    std::vector<double> reference(v.size());
    for (int k = 0; k < n; k++)
        for (int j = 0; j < n; j++)
            for (int i = 0; i < n; i++)
                reference[i + n * (j + n * k)] = smoothed<double>(u.data(), n, n, i, j, k);
    check(widened(v), reference, 1e-6);
}
