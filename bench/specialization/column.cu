// The twin of column.cuf. C has no automatic arrays on the device, so they have a greatest size.
#include "../harness.cuh"

constexpr int most_levels = 64;

__global__ void diffuse(float *__restrict__ after, const float *__restrict__ before,
                        const float *__restrict__ mixing, int columns, int levels, int steps) {
    float t[most_levels], upper[most_levels], scale[most_levels], lower[most_levels];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= columns)
        return;
    float below = 0, above = 0;
    for (int k = 0; k < levels; k++) {
        t[k] = before[i + columns * k];
        lower[k] = below;
        below = mixing[i + columns * k];
        scale[k] = 1 / (1 + below + lower[k] * (1 - above));
        upper[k] = above = below * scale[k];
    }
    for (int step = 0; step < steps; step++) {
        below = above = 0;
        for (int k = 0; k < levels; k++)
            t[k] = below = (t[k] + lower[k] * below) * scale[k];
        for (int k = levels - 1; k >= 0; k--)
            t[k] = above = t[k] + upper[k] * above;
    }
    for (int k = 0; k < levels; k++)
        after[i + columns * k] = t[k];
}

int main(int argc, char **argv) {
    const int threads = 128, levels = 24, steps = 4, n = problem_size(argc, argv, 1 << 19);
    std::vector<float> before = random_numbers<float>(n * levels),
                       mixing = random_numbers<float>(n * levels), after(n * levels, NAN);
    for (float &m : mixing)
        m /= 4;
    float *before_d = to_device(before), *mixing_d = to_device(mixing), *after_d = to_device(after);
    while (timing())
        diffuse<<<(n + threads - 1) / threads, threads>>>(after_d, before_d, mixing_d, n, levels,
                                                          steps);

    to_host(after, after_d);
    std::vector<double> t = widened(after);
    for (int step = 0; step < steps; step++) {
        std::vector<double> old = t;
        for (int at = 0; at < n * levels; at++)
            t[at] += (at >= n ? mixing[at - n] * (old[at] - old[at - n]) : 0) +
                     mixing[at] * (old[at] - (at + n < n * levels ? old[at + n] : 0));
    }
    check(t, widened(before), 1e-4);
}
