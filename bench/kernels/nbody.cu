// The twin of nbody.cuf.
#include "../harness.cuh"

constexpr int threads = 256, sampled = 61;
constexpr float softening = 1e-4f;

__global__ void pull(float *__restrict__ force, const float4 *__restrict__ bodies, int n) {
    __shared__ float4 tile[threads];
    int i = blockIdx.x * threads + threadIdx.x;
    float4 own = bodies[i];
    float x = 0, y = 0, z = 0;
    for (int first = 0; first < n; first += threads) {
        tile[threadIdx.x] = bodies[first + threadIdx.x];
        __syncthreads();
        for (int j = 0; j < threads; j++) {
            float4 other = tile[j];
            float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
            float inverse = rsqrtf(softening + dx * dx + dy * dy + dz * dz);
            float strength = other.w * (inverse * inverse * inverse);
            x += strength * dx;
            y += strength * dy;
            z += strength * dz;
        }
        __syncthreads();
    }
    force[i] = x;
    force[n + i] = y;
    force[2 * n + i] = z;
}

int main(int argc, char **argv) {
    const int n = std::max(problem_size(argc, argv, 65536) / threads, 1) * threads;
    std::vector<float> numbers = random_numbers<float>(4 * n), force(3 * n, NAN);
    float *numbers_d = to_device(numbers), *force_d = to_device(force);
    while (timing())
        pull<<<n / threads, threads>>>(force_d, (float4 *)numbers_d, n);
    to_host(force, force_d);
    std::vector<double> reference = widened(force);
    for (int i = 0; i < n; i += sampled) {
        double total[3] = {};
        for (int j = 0; j < n; j++) {
            double d[3], square = softening;
            for (int k = 0; k < 3; k++) {
                d[k] = double(numbers[4 * j + k]) - numbers[4 * i + k];
                square += d[k] * d[k];
            }
            for (int k = 0; k < 3; k++)
                total[k] += numbers[4 * j + 3] / (square * sqrt(square)) * d[k];
        }
        for (int k = 0; k < 3; k++)
            reference[k * n + i] = total[k];
    }
    check(widened(force), reference, 1e-4);
}
