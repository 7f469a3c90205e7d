// Makes Open MPI look as if it had been built with CUDA: "off" switches that off again, and any
// other word is the name of its messaging layer. Nothing changes in how it sends.
#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

// NOLINTNEXTLINE(misc-use-internal-linkage): Fortran calls it
void pretend_(const char *state) {
    bool is_off = strcmp(state, "off") == 0;
    *(bool *)dlsym(RTLD_DEFAULT, "opal_cuda_support") = !is_off;
    enum { COMPONENT_BYTES = 160 };
    char *name = memmem(dlsym(RTLD_DEFAULT, "mca_pml_base_selected_component"), COMPONENT_BYTES,
                        "ob1", sizeof "ob1");
    if (name && *state && !is_off)
        memcpy(name, state, strlen(state) + 1);
}
