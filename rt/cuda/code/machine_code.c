#include "rt/cuda/code/machine_code.h"

#include "rt/cuda/code/ptx_target.h"

// Code of ABI 1 is whole, and its kernels have no `part`.
static bool holds(const CufMachineCode *code, const CufKernel *kernel, int variant) {
    return code->part == 0 || (variant == CUF_VARIANT_USUAL && code->part == kernel->part);
}

// Machine code also runs on later GPUs of the same major version.
static const CufMachineCode *choose(const CufKernel *kernel, int variant, int major, int minor) {
    const CufImage *image = kernel->image;
    const CufMachineCode *best = NULL;
    for (int i = 0; i < image->machine_code_count; i++) {
        const CufMachineCode *code = &image->machine_codes[i];
        if (code->architecture / 10 == major && code->architecture % 10 <= minor &&
            holds(code, kernel, variant) && (!best || code->architecture > best->architecture))
            best = code;
    }
    return best;
}

// Whether it was made from PTX with too low a target, in which threads may wait for one another.
static bool may_starve_threads(const CufImage *image, const CufMachineCode *code) {
    return !(image->flags & CUF_IMAGE_RAISES_TARGET) &&
           ptx_target_is_too_low(image->ptx, code->architecture) &&
           (ptx_may_poll(image->ptx) || strstr(image->ptx, ".sync"));
}

const CufMachineCode *cufrt_machine_code_of(const CufKernel *kernel, int variant, int device) {
    int major, minor;
    if (!kernel->image->machine_code_count || !cufrt_read_capability(device, &major, &minor))
        return NULL;
    const CufMachineCode *code = choose(kernel, variant, major, minor);
    return code && !may_starve_threads(kernel->image, code) ? code : NULL;
}
