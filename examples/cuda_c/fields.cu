// The CUDA C half of main.cuf. In a column-major array the first index varies fastest, so
// Fortran's a(i, j, k, l) is element i + ni * (j + nj * (k + nk * l)), counting each from 0.
struct Shape {
    int ni, nj, nk, nl;
};

// Gives each element its own Fortran subscripts as digits. One block has a line along i.
extern "C" __global__ void add_subscripts(double *a, Shape n) {
    int i = threadIdx.x, j = blockIdx.x, k = blockIdx.y, l = blockIdx.z;
    a[i + n.ni * (j + n.nj * (k + size_t(n.nk) * l))] +=
        1000 * (i + 1) + 100 * (j + 1) + 10 * (k + 1) + (l + 1);
}

extern "C" __device__ double halve(double x) {
    return x / 2;
}

// An array that C owns, made in the caller's stream. NULL if there is no room.
extern "C" double *make_field(Shape n, cudaStream_t stream) {
    size_t bytes = sizeof(double) * n.ni * n.nj * n.nk * n.nl;
    double *a;
    if (cudaMalloc(&a, bytes) != cudaSuccess)
        return nullptr;
    cudaMemsetAsync(a, 0, bytes, stream);
    add_subscripts<<<dim3(n.nj, n.nk, n.nl), n.ni, 0, stream>>>(a, n);
    return a;
}

extern "C" void free_field(double *a) {
    cudaFree(a);
}
