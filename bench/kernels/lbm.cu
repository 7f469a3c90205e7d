// The twin of lbm.cuf.
#include "../harness.cuh"

template <typename T>
__host__ __device__ inline void update(T *__restrict__ next, const float *__restrict__ now, int n,
                                       int i, int j) {
    const int cx[] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, cy[] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
    const float w[] = {16 / 36.f, 4 / 36.f, 4 / 36.f, 4 / 36.f, 4 / 36.f,
                       1 / 36.f,  1 / 36.f, 1 / 36.f, 1 / 36.f},
                omega = 1.7f;
    const int from_x[] = {i == n - 1 ? 0 : i + 1, i, i == 0 ? n - 1 : i - 1};
    const int from_y[] = {j == n - 1 ? 0 : j + 1, j, j == 0 ? n - 1 : j - 1};
    T f[9], density = 0, u = 0, v = 0;
    for (int q = 0; q < 9; q++) {
        f[q] = now[from_x[cx[q] + 1] + n * (from_y[cy[q] + 1] + n * q)];
        density += f[q];
        u += cx[q] * f[q];
        v += cy[q] * f[q];
    }
    T inverse = 1 / density;
    u *= inverse;
    v *= inverse;
    for (int q = 0; q < 9; q++) {
        T along = cx[q] * u + cy[q] * v;
        next[i + n * (j + n * q)] =
            f[q] + omega * (w[q] * density *
                                (1 + 3 * along + 4.5f * (along * along) - 1.5f * (u * u + v * v)) -
                            f[q]);
    }
}

__global__ void step(float *__restrict__ next, const float *__restrict__ now, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        update(next, now, n, i, blockIdx.y);
}

int main(int argc, char **argv) {
    const int threads = 128, n = problem_size(argc, argv, 2048);
    std::vector<float> now = random_numbers<float>(9 * n * n), next(now.size(), NAN);
    for (float &f : now)
        f += 1;
    float *now_d = to_device(now), *next_d = to_device(next);
    while (timing())
        step<<<dim3((n + threads - 1) / threads, n), threads>>>(next_d, now_d, n);
    to_host(next, next_d);
    std::vector<double> reference(next.size());
    for (int j = 0; j < n; j++)
        for (int i = 0; i < n; i++)
            update(reference.data(), now.data(), n, i, j);
    check(widened(next), reference, 1e-5);
}
