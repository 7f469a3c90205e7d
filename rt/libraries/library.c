// Chooses between a routine of NVIDIA's and its CPU version.
#include "rt/libraries/library.h"

#include "rt/core/flights.h"
#include "rt/core/memory.h"
#include "rt/cpu/capture.h"
#include "rt/cpu/storage.h"

#include <fenv.h>
#include <inttypes.h>
#include <string.h>

// CPU versions may call one another.
static _Thread_local int depth;
static _Thread_local fenv_t callers_environment;

static void enter_cpu_version(const LibraryRoutine *routine) {
    if (!routine->has_cpu_version)
        cufrt_stop(NULL, "%s is not available on the CPU target", routine->name);
    if (routine->takes_device_data && cufrt_forbid_capture_on(cufrt_device()))
        cufrt_stop(NULL, "%s cannot be called during a stream capture on the CPU target",
                   routine->name);
    if (depth++)
        return;
    feholdexcept(&callers_environment);
    cufrt_open_storage_to_all();
}

void cufrt_leave_cpu_version(const LibraryRoutine *routine) {
    if (routine->library->is_standalone || --depth)
        return;
    cufrt_close_storage_to_all();
    fesetenv(&callers_environment);
}

void *cufrt_enter_library(LibraryRoutine *routine) {
    Library *library = routine->library;
    if (!library->is_standalone) {
        cufrt_require(cufrt_start(), NULL, "call %s", routine->name);
        if (cufrt_backend == &cufrt_cpu_backend) {
            enter_cpu_version(routine);
            return NULL;
        }
        // A device that a fault has spoiled is the library's to report.
        cufrt_backend->select(cufrt_device());
        cufrt_note_other_work();
    }
    if (!routine->address)
        routine->address = library->is_standalone && routine->has_cpu_version
                               ? cufrt_find_symbol(library, routine->name)
                               : cufrt_require_symbol(library, routine->name, routine->name);
    return routine->address;
}

void cufrt_require_handle(const LibraryRoutine *routine, const void *handle) {
    if (cufrt_check_handle(handle))
        cufrt_stop(NULL,
                   "cannot call %s: cudaDeviceReset has destroyed its handle; create it again",
                   routine->name);
}

void *cufrt_enter_unlisted(UnlistedRoutine *unlisted) {
    Library library = {.title = unlisted->file,
                       .files = (const char *[]){unlisted->file, NULL},
                       .is_standalone = unlisted->is_standalone};
    LibraryRoutine routine = {
        .library = &library, .name = unlisted->name, .address = unlisted->address};
    return unlisted->address = cufrt_enter_library(&routine);
}

int32_t cufrt_narrow(int64_t value, const char *routine) {
    if (value != (int32_t)value)
        cufrt_stop(NULL, "cannot call %s: %" PRId64 " does not fit in 32 bits", routine, value);
    return (int32_t)value;
}

// Managed scalars suit either mode. They are read on the device if they can be, in stream order.
void cufrt_suit_pointer_mode(PointerMode *mode, const char *routine, const void *const *scalars,
                             size_t count) {
    if (mode->get(mode->handle, &mode->before))
        return; // the routine refuses the handle too
    bool on_host = false, on_device = false;
    for (size_t i = 0; i < count; i++) {
        CufMemory memory = cufrt_memory_at(scalars[i]);
        on_device |= memory == CUF_MEMORY_DEVICE;
        on_host |= memory != CUF_MEMORY_DEVICE && memory != CUF_MEMORY_MANAGED;
    }
    if (on_host && on_device)
        cufrt_stop(NULL, "cannot call %s: its scalars must be all on the host or all on the device",
                   routine);
    mode->is_on_host = on_host;
    mode->is_changed = mode->before != !on_host;
    if (mode->is_changed)
        mode->set(mode->handle, !on_host);
}

void cufrt_restore_pointer_mode(const PointerMode *mode) {
    if (mode->is_changed)
        mode->set(mode->handle, mode->before);
}

void *cufrt_align_scalar(AlignedScalar *aligned, const PointerMode *mode, void *scalar) {
    aligned->original = mode->is_on_host && (uintptr_t)scalar % 16 ? scalar : NULL;
    if (!aligned->original)
        return scalar;
    memcpy(&aligned->before, scalar, sizeof aligned->before);
    aligned->copy = aligned->before;
    return &aligned->copy;
}

// One that is only read may be a constant.
void cufrt_return_scalar(const AlignedScalar *aligned) {
    const unsigned char *now = (const void *)&aligned->copy,
                        *before = (const void *)&aligned->before;
    if (aligned->original && memcmp(now, before, sizeof aligned->copy) != 0)
        memcpy(aligned->original, now, sizeof aligned->copy);
}
