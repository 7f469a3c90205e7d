#include "rt/mpi/library.h"

#include "rt/core/devices.h"

#include <dlfcn.h>
#include <pthread.h>

// Weak references find a static library's symbols; dlsym finds those of an indirect dependency.
__attribute__((weak)) extern char ompi_mpi_comm_world[], mpi_fortran_bottom_[],
    mpi_fortran_in_place_[], mpipriv1_[], MPIR_F08_MPI_BOTTOM[], MPIR_F08_MPI_IN_PLACE[];
__attribute__((weak)) int MPIX_Query_cuda_support(void);
__attribute__((weak)) int MPIX_GPU_query_support(int kind, int *is_supported);
#define FIND(symbol) ((void *)symbol ?: dlsym(RTLD_DEFAULT, #symbol))

static MpiLibrary library;

static bool is_cuda_aware(void) {
    enum { GPU_SUPPORT_CUDA = 0 };
    int (*query_cuda)(void) = (int (*)(void))FIND(MPIX_Query_cuda_support);
    int (*query_gpu)(int, int *) = (int (*)(int, int *))FIND(MPIX_GPU_query_support);
    if (query_cuda)
        return query_cuda() == 1;
    int is_supported = 0;
    return query_gpu && query_gpu(GPU_SUPPORT_CUDA, &is_supported) == 0 && is_supported;
}

static MpiReach find_reach(void) {
    int stages = cufrt_setting("CUF_MPI_STAGING", 0, 1, -1);
    if (stages < 0 && cufrt_backend == &cufrt_cpu_backend)
        stages = cufrt_setting("CUF_STRICT", 0, 1, 0);
    if (stages >= 0)
        return stages ? REACHES_HOST : REACHES_EVERYTHING;
    return is_cuda_aware() ? REACHES_DEVICE : REACHES_HOST;
}

static void examine(void) {
    if (FIND(ompi_mpi_comm_world)) {
        library = (MpiLibrary){
            .constants = {.proc_null = -2, .root = -4, .comm_self = 1, .cart = 1, .graph = 2},
            .bottom = {FIND(mpi_fortran_bottom_)},
            .in_place = {FIND(mpi_fortran_in_place_)}};
    } else {
        const int32_t *common = FIND(mpipriv1_);
        library =
            (MpiLibrary){.constants = {.proc_null = -1,
                                       .root = -3,
                                       .comm_self = 0x44000001,
                                       .request_null = 0x2c000000,
                                       .cart = 2,
                                       .graph = 1},
                         .bottom = {common, FIND(MPIR_F08_MPI_BOTTOM)},
                         .in_place = {common ? common + 1 : NULL, FIND(MPIR_F08_MPI_IN_PLACE)}};
    }
    library.reach = find_reach();
}

const MpiLibrary *cufrt_mpi(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, examine);
    return &library;
}
