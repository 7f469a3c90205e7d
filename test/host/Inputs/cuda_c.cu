struct span {
    double low, high;
    int steps;
};

__constant__ int step;
static __device__ int calls;

static __global__ void negate_kernel(double *a, int n) {
    if (threadIdx.x < n)
        a[threadIdx.x] = -a[threadIdx.x];
}

extern "C" {

__global__ void stamp(double *a, span shape, float scale) {
    a[threadIdx.x] = scale * (shape.low + threadIdx.x * (shape.high - shape.low) / shape.steps);
}

__device__ span widen(span s, signed char by, bool flip) {
    span wide = {s.low - by, s.high + by, s.steps};
    return flip ? span{wide.high, wide.low, wide.steps} : wide;
}

__device__ float2 turn(double2 z) {
    return make_float2(-z.y, z.x);
}

__device__ void count_in(int *total) {
    *total += step;
    atomicAdd(&calls, 1);
}

void set_step(int value) {
    cudaMemcpyToSymbol(step, &value, sizeof value);
}

int calls_so_far() {
    int value = -1;
    cudaMemcpyFromSymbol(&value, calls, sizeof value);
    return value;
}

void negate(double *a, int n, int threads, cudaStream_t stream) {
    negate_kernel<<<1, threads, 0, stream>>>(a, n);
}
}

extern "C" int regrow(void **address, size_t bytes) {
    cudaError_t status = cudaFree(*address);
    return status ? status : cudaMalloc(address, bytes);
}

extern "C" int capture(cudaStream_t stream, int begins) {
    cudaGraph_t graph;
    return begins ? cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed)
                  : cudaStreamEndCapture(stream, &graph);
}

extern "C" int reset() {
    return cudaDeviceReset();
}
