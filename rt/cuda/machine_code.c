#include "rt/cuda/machine_code.h"

#include "rt/cuda/ptx_target.h"

// Machine code also runs on later GPUs of the same major version.
static const CufMachineCode *choose(const CufImage *image, int major, int minor) {
    const CufMachineCode *best = NULL;
    for (int i = 0; i < image->machine_code_count; i++) {
        const CufMachineCode *code = &image->machine_codes[i];
        if (code->architecture / 10 == major && code->architecture % 10 <= minor &&
            (!best || code->architecture > best->architecture))
            best = code;
    }
    return best;
}

// Whether it was made from PTX with too low a target, in which threads may wait for one another.
static bool may_starve_threads(const CufImage *image, const CufMachineCode *code) {
    return !(image->flags & CUF_IMAGE_RAISES_TARGET) &&
           ptx_target_is_too_low(image->ptx, code->architecture) &&
           (strstr(image->ptx, "atom.") || strstr(image->ptx, ".volatile") ||
            strstr(image->ptx, ".sync"));
}

bool cufrt_load_machine_code(const CufImage *image, int device, DriverModule *module) {
    int major, minor;
    if (!image->machine_code_count || !cufrt_read_capability(device, &major, &minor))
        return false;
    const CufMachineCode *code = choose(image, major, minor);
    return code && !may_starve_threads(image, code) &&
           !cufrt_driver.cuModuleLoadData(module, code->cubin);
}
