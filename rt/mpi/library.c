#include "rt/mpi/library.h"

#include "rt/core/devices.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

// Weak references find a static library's symbols; dlsym finds those of an indirect dependency.
__attribute__((weak)) extern char ompi_mpi_comm_world[], mpi_fortran_bottom_[],
    mpi_fortran_in_place_[], mpipriv1_[], MPIR_F08_MPI_BOTTOM[], MPIR_F08_MPI_IN_PLACE[];
__attribute__((weak)) int MPIX_Query_cuda_support(void);
__attribute__((weak)) int MPIX_GPU_query_support(int kind, int *is_supported);
__attribute__((weak)) extern char mca_pml_base_selected_component[], opal_cuda_support[],
    ompi_request_null[];
__attribute__((weak)) int32_t PMPI_Request_c2f(void *request);
#define FIND(symbol) ((void *)symbol ?: dlsym(RTLD_DEFAULT, #symbol))

static MpiLibrary library;

// Open MPI's requests are pointers in C. Those of the MPICH family are Fortran's integers.
static int32_t (*request_from_c)(void *request);
static void *c_request_null;

// ---- Whether it takes device memory ----

static bool lists(const char *list, const char *item) {
    for (size_t length; *list; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        if (length == strlen(item) && strncmp(list, item, length) == 0)
            return true;
    }
    return false;
}

// UCX loads its support for CUDA if it has it. UCX_TLS lists transports, or with ^ those to leave
// out.
static bool ucx_reaches_devices(void) {
    const char *transports = getenv("UCX_TLS") ?: "all";
    bool leaves_out = *transports == '^';
    transports += leaves_out;
    bool is_listed =
        lists(transports, "all") || lists(transports, "cuda") || lists(transports, "cuda_copy");
    return is_listed != leaves_out && dlopen("libuct_cuda.so.0", RTLD_LAZY | RTLD_NOLOAD);
}

// Open MPI 4's query says only that it was built with CUDA. The support can be switched off, and
// messages may go through a layer that has none of its own.
static bool open_mpi_reaches_devices(void) {
    enum { COMPONENT_NAME_OFFSET = 84 }; // in mca_base_component_t, since Open MPI 2
    const bool *is_on = FIND(opal_cuda_support);
    const char *component = FIND(mca_pml_base_selected_component);
    if (!component || (is_on && !*is_on))
        return false;
    const char *layer = component + COMPONENT_NAME_OFFSET;
    if (strcmp(layer, "ucx") == 0)
        return ucx_reaches_devices();
    // Open MPI 5, which has accelerators, stages for a network that needs it.
    return strcmp(layer, "ob1") == 0 || dlsym(RTLD_DEFAULT, "opal_accelerator");
}

static bool is_cuda_aware(void) {
    enum { GPU_SUPPORT_CUDA = 0 };
    int (*query_cuda)(void) = (int (*)(void))FIND(MPIX_Query_cuda_support);
    int (*query_gpu)(int, int *) = (int (*)(int, int *))FIND(MPIX_GPU_query_support);
    if (query_cuda)
        return query_cuda() == 1 && (!FIND(ompi_mpi_comm_world) || open_mpi_reaches_devices());
    int is_supported = 0;
    return query_gpu && query_gpu(GPU_SUPPORT_CUDA, &is_supported) == 0 && is_supported;
}

static MpiReach find_reach(void) {
    int stages = cufrt_setting("CUF_MPI_STAGING", 0, 1, -1);
    if (stages < 0 && cufrt_backend && !cufrt_backend->is_gpu)
        stages = cufrt_setting("CUF_STRICT", 0, 1, 0);
    if (stages >= 0)
        return stages ? REACHES_HOST : REACHES_EVERYTHING;
    return is_cuda_aware() ? REACHES_DEVICE : REACHES_HOST;
}

// ---- Its constants and handles ----

static void examine(void) {
    if (FIND(ompi_mpi_comm_world)) {
        library = (MpiLibrary){
            .constants = {.proc_null = -2, .root = -4, .comm_self = 1, .cart = 1, .graph = 2},
            .bottom = {FIND(mpi_fortran_bottom_)},
            .in_place = {FIND(mpi_fortran_in_place_)}};
        request_from_c = (int32_t (*)(void *))FIND(PMPI_Request_c2f);
        c_request_null = FIND(ompi_request_null);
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

int32_t cufrt_mpi_c_request(const void *requests, int index) {
    cufrt_mpi();
    return request_from_c ? request_from_c(((void *const *)requests)[index])
                          : ((const int32_t *)requests)[index];
}

void cufrt_mpi_clear_c_request(void *request) {
    int32_t request_null = cufrt_mpi()->constants.request_null;
    if (request_from_c)
        *(void **)request = c_request_null;
    else
        *(int32_t *)request = request_null;
}
