// The text of `cuf-llvm --device-info`.
#include "rt/core/devices.h"
#include "rt/include/cufrt.h"

#include <inttypes.h>

enum { KIB = 1024, MIB = 1024 * 1024, KHZ_PER_MHZ = 1000 };

static void print_device(FILE *out, int device, const DeviceProperties *p) {
    fprintf(out, "\nDevice %d: %s\n", device, p->name);
    fprintf(out, "  Compute capability:        %d.%d\n", p->major, p->minor);
    fprintf(out, "  Multiprocessors:           %d\n", p->multiProcessorCount);
    fprintf(out, "  Global memory:             %" PRId64 " MiB\n", p->totalGlobalMem / MIB);
    if (cufrt_on_gpu()) {
        fprintf(out, "  Clock:                     %d MHz\n", p->clockRate / KHZ_PER_MHZ);
        fprintf(out, "  Memory clock and bus:      %d MHz, %d bits\n",
                p->memoryClockRate / KHZ_PER_MHZ, p->memoryBusWidth);
        fprintf(out, "  L2 cache:                  %d KiB\n", p->l2CacheSize / KIB);
        fprintf(out, "  Registers a block:         %d\n", p->regsPerBlock);
        fprintf(out, "  Copy engines:              %d\n", p->asyncEngineCount);
        fprintf(out, "  ECC:                       %s\n", p->ECCEnabled ? "on" : "off");
    }
    fprintf(out, "  Constant memory:           %" PRId64 " KiB\n", p->totalConstMem / KIB);
    fprintf(out, "  Shared memory a block:     %" PRId64 " KiB\n", p->sharedMemPerBlock / KIB);
    fprintf(out, "  Warp size:                 %d\n", p->warpSize);
    fprintf(out, "  Threads a block:           %d\n", p->maxThreadsPerBlock);
    fprintf(out, "  Largest block:             %d x %d x %d\n", p->maxThreadsDimX,
            p->maxThreadsDimY, p->maxThreadsDimZ);
    fprintf(out, "  Largest grid:              %d x %d x %d\n", p->maxGridSizeX, p->maxGridSizeY,
            p->maxGridSizeZ);
    fprintf(out, "  Managed memory:            %s\n", p->managedMemory ? "yes" : "no");
}

static Status print_devices(FILE *out) {
    TRY(cufrt_start());
    fprintf(out, "Target: %s\n", cufrt_backend->name);
    if (cufrt_on_gpu())
        fprintf(out, "Driver: CUDA %d.%d\n", cufrt_facts.driver_version / 1000,
                cufrt_facts.driver_version % 1000 / 10);
    for (int device = 0; device < cufrt_facts.device_count; device++) {
        DeviceProperties properties;
        TRY(cufrt_backend->describe(device, &properties));
        print_device(out, device, &properties);
    }
    return STATUS_OK;
}

bool cuf_print_device_info(FILE *out) {
    Status status = print_devices(out);
    if (status)
        cufrt_report(NULL, "cannot list the devices: %s", cufrt_cause(status));
    return !status;
}
