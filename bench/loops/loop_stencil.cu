// The twin of loop_stencil.cuf. It first tries every block shape whose sides are powers of two.
#include "../harness.cuh"

__host__ __device__ inline double smoothed(const double *__restrict__ u, int nx, int ny, int i,
                                           int j, int k, double centre, double side) {
    int row = nx + 2, plane = row * (ny + 2);
    int at = (i + 1) + (j + 1) * row + (k + 1) * plane;
    return centre * u[at] + side * (u[at - 1] + u[at + 1] + u[at - row] + u[at + row] +
                                    u[at - plane] + u[at + plane]);
}

__global__ void stencil(const double *__restrict__ u, double *__restrict__ v, int nx, int ny,
                        int nz, double centre, double side) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int j = blockIdx.y * blockDim.y + threadIdx.y;
    int k = blockIdx.z * blockDim.z + threadIdx.z;
    if (i < nx && j < ny && k < nz)
        v[i + nx * (j + ny * k)] = smoothed(u, nx, ny, i, j, k, centre, side);
}

template <typename Launch> dim3 best_shape(Launch launch) {
    cudaEvent_t start, end;
    require(cudaEventCreate(&start));
    require(cudaEventCreate(&end));
    dim3 best;
    float least = INFINITY;
    for (int x = 16; x <= 1024; x *= 2)
        for (int y = 1; x * y <= 1024; y *= 2)
            for (int z = 1; x * y * z <= 1024; z *= 2) {
                launch(dim3(x, y, z));
                require(cudaEventRecord(start));
                for (int i = 0; i < 3; i++)
                    launch(dim3(x, y, z));
                require(cudaEventRecord(end));
                require(cudaEventSynchronize(end));
                float time;
                require(cudaEventElapsedTime(&time, start, end));
                best = time < least ? dim3(x, y, z) : best;
                least = std::min(time, least);
            }
    printf("block %u %u %u\n", best.x, best.y, best.z);
    return best;
}

int main(int argc, char **argv) {
    const int n = problem_size(argc, argv, 384);
    const double centre = 0.4, side = 0.1;
    std::vector<double> u = random_numbers<double>((n + 2) * (n + 2) * (n + 2)), v(n * n * n, NAN),
                        reference(v.size());
    double *u_d = to_device(u), *v_d = to_device(v);
    auto launch = [&](dim3 block) {
        dim3 grid((n + block.x - 1) / block.x, (n + block.y - 1) / block.y,
                  (n + block.z - 1) / block.z);
        stencil<<<grid, block>>>(u_d, v_d, n, n, n, centre, side);
    };
    dim3 block = best_shape(launch);
    while (timing())
        launch(block);
    to_host(v, v_d);
    for (int k = 0; k < n; k++)
        for (int j = 0; j < n; j++)
            for (int i = 0; i < n; i++)
                reference[i + n * (j + n * k)] = smoothed(u.data(), n, n, i, j, k, centre, side);
    check(v, reference, 1e-14);
}
