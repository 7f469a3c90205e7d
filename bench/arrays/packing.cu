// The twin of packing.cuf. CUB selects and scans, with work space that is allocated once.
#include "../cases.cuh"

#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <thrust/iterator/transform_iterator.h>

struct Chosen {
    __host__ __device__ int operator()(double x) const {
        return x > -0.25;
    }
};

__global__ void unpack(Output c, Input a, Input b, const int *__restrict__ before, int n) {
    int i = x_index();
    if (i < n)
        c[i] = Chosen{}(b[i]) ? a[before[i]] : 0;
}

int main(int argc, char **argv) {
    const int n = start(argc, argv).n;
    double *a = filled(n, 1), *b = filled(n, 2), *c = filled(n, 0), *kept = allocated<double>(n);
    int *before = allocated<int>(n), *count = allocated<int>(1), size = 0;
    auto flags = thrust::make_transform_iterator(b, Chosen{});
    size_t select_bytes = 0, scan_bytes = 0;
    require(cub::DeviceSelect::If(nullptr, select_bytes, a, kept, count, n, Chosen{}));
    require(cub::DeviceScan::ExclusiveSum(nullptr, scan_bytes, flags, before, n));
    char *work = allocated<char>(std::max(select_bytes, scan_bytes));

    while (repeating("pack")) {
        require(cub::DeviceSelect::If(work, select_bytes, a, kept, count, n, Chosen{}));
        size = fetched(count);
    }
    report_array(kept, size);

    while (repeating("unpack")) {
        require(cub::DeviceScan::ExclusiveSum(work, scan_bytes, flags, before, n));
        unpack<<<blocks(n), threads>>>(c, a, b, before, n);
    }
    report_array(c, n);
}
