// Chooses between a routine of NVIDIA's and its CPU version.
#include "rt/libraries/library.h"

#include "rt/core/capture.h"
#include "rt/core/ordering.h"
#include "rt/launch/flights.h"
#include "rt/memory/memory.h"

#include <fenv.h>
#include <inttypes.h>
#include <string.h>

// CPU versions may call one another.
static _Thread_local int depth;
static _Thread_local fenv_t callers_environment;

static void enter_cpu_version(const LibraryRoutine *routine) {
    if (!routine->has_cpu_version)
        cufrt_stop(NULL, "%s is not available on the CPU target", routine->name);
    if (routine->takes_device_data && cufrt_backend->forbid_capture(cufrt_device()))
        cufrt_stop(NULL, "%s cannot be called during a stream capture on the CPU target",
                   routine->name);
    if (depth++)
        return;
    feholdexcept(&callers_environment);
    cufrt_backend->open_memory();
}

void cufrt_leave_cpu_version(const LibraryRoutine *routine) {
    if (routine->library->is_standalone || --depth)
        return;
    cufrt_backend->close_memory();
    fesetenv(&callers_environment);
}

void *cufrt_enter_library(LibraryRoutine *routine) {
    Library *library = routine->library;
    if (!library->is_standalone) {
        cufrt_require(cufrt_start(), NULL, "call %s", routine->name);
        if (!cufrt_on_gpu()) {
            enter_cpu_version(routine);
            return NULL;
        }
        // A device that a fault has spoiled is the library's to report.
        cufrt_finish_assignments();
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

enum { POINTER_MODE_HOST };

// False in a capture, where there can be no wait. A fault is the library's to report.
static bool await_stream(const PointerMode *mode) {
    Stream stream;
    if (mode->get_stream(mode->handle, &stream) || cufrt_is_captured(stream))
        return false;
    cufrt_await_flights(&stream);
    return true;
}

// Managed scalars suit either mode, and both the stream's earlier work and the host's next
// statement may use them. So unless the program has asked for the device's mode, and with it the
// duty to wait, they are used after that work and before the return.
void cufrt_suit_pointer_mode(PointerMode *mode, const char *routine, const void *const *scalars,
                             size_t count) {
    if (mode->get(mode->handle, &mode->before))
        return; // the routine refuses the handle too
    bool on_host = false, on_device = false, is_managed = false;
    for (size_t i = 0; i < count; i++) {
        CufMemory memory = cufrt_memory_at(scalars[i]);
        on_host |= cufrt_is_host_memory(memory);
        on_device |= memory == CUF_MEMORY_DEVICE || memory == CUF_MEMORY_CONSTANT;
        is_managed |= memory == CUF_MEMORY_MANAGED;
    }
    if (on_host && on_device)
        cufrt_stop(NULL, "cannot call %s: its scalars must be all on the host or all on the device",
                   routine);
    if (is_managed && (on_host || mode->before == POINTER_MODE_HOST)) {
        mode->waits_after = on_device;
        on_host |= !on_device && await_stream(mode);
    }
    mode->is_on_host = on_host;
    mode->is_changed = mode->before != !on_host;
    if (mode->is_changed)
        mode->set(mode->handle, !on_host);
}

void cufrt_restore_pointer_mode(const PointerMode *mode) {
    if (mode->is_changed)
        mode->set(mode->handle, mode->before);
    if (mode->waits_after)
        await_stream(mode);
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
