// The twin of matrix_product.cuf.
#include "../cases.cuh"

#include <cublas_v2.h>

static void require(cublasStatus_t status) {
    if (status == CUBLAS_STATUS_SUCCESS)
        return;
    puts(cublasGetStatusString(status));
    exit(1);
}

int main(int argc, char **argv) {
    const int m = start(argc, argv).side;
    double *a = filled(m * m, 1), *b = filled(m * m, 2), *c = filled(m * m, 0);
    const double one = 1, zero = 0;
    cublasHandle_t handle;
    require(cublasCreate(&handle));

    while (repeating("matmul"))
        require(
            cublasDgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, m, m, m, &one, a, m, b, m, &zero, c, m));
    report_array(c, m * m);
}
