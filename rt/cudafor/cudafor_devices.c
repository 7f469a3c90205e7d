// The routines of cuf_devices.cuf and cuf_errors.cuf.
#include "rt/core/errors.h"
#include "rt/cudafor/cudafor.h"
#include "rt/cudafor/reset.h"
#include "rt/launch/flights.h"

#include <string.h>

static void set_fortran_text(char *result, size_t length, const char *text) {
    size_t used = strnlen(text, length);
    memmove(result, text, used);
    memset(result + used, ' ', length - used);
}

int32_t cuf_get_last_error(void) {
    return cufrt_last_error(true);
}

int32_t cuf_peek_at_last_error(void) {
    return cufrt_last_error(false);
}

void cuf_get_error_string_(char *result, size_t length, int32_t code) {
    set_fortran_text(result, length, cufrt_status_message(code));
}

void cuf_get_error_name_(char *result, size_t length, int32_t code) {
    set_fortran_text(result, length, cufrt_status_name(code));
}

int32_t cuf_get_device_count(int32_t *count) {
    Status status = cufrt_start();
    *count = status ? 0 : cufrt_facts.device_count;
    return cufrt_answer(status);
}

int32_t cuf_get_device(int32_t *device) {
    *device = cufrt_device();
    return cufrt_answer(cufrt_start());
}

int32_t cuf_set_device(int32_t device) {
    return cufrt_answer(cufrt_choose_device(device));
}

// Host memory is always mapped.
int32_t cuf_get_device_flags(int32_t *flags) {
    unsigned set = 0;
    Status status = ON_DEVICE(get_flags, &set);
    *flags = (int32_t)(set | DEVICE_MAP_HOST);
    return cufrt_answer(status);
}

int32_t cuf_set_device_flags(int32_t flags) {
    int32_t schedule = flags & DEVICE_SCHEDULE_MASK;
    if (flags & ~(DEVICE_SCHEDULE_MASK | DEVICE_MAP_HOST | DEVICE_RESIZE_LOCAL) ||
        schedule & (schedule - 1))
        return cufrt_answer(STATUS_INVALID_VALUE);
    return cufrt_answer(ON_DEVICE(set_flags, flags & ~DEVICE_MAP_HOST));
}

int32_t cuf_device_synchronize(void) {
    Status status = WHEN_READY(cufrt_await_flights(NULL));
    if (!status && cufrt_backend->note_idle)
        cufrt_backend->note_idle(cufrt_device());
    return cufrt_answer(status);
}

int32_t cuf_thread_synchronize(void) {
    return cuf_device_synchronize();
}

int32_t cuf_device_reset(void) {
    return cufrt_answer(cufrt_reset_device());
}

int32_t cuf_thread_exit(void) {
    return cuf_device_reset();
}

// As in CUDA, having no driver is version 0 and no error.
int32_t cuf_driver_get_version(int32_t *version) {
    cufrt_start();
    *version = cufrt_facts.driver_version;
    return STATUS_OK;
}

int32_t cuf_runtime_get_version(int32_t *version) {
    *version = CUDA_VERSION_FOLLOWED;
    return STATUS_OK;
}

static Status can_access_peer(int32_t *can, int device, int peer) {
    *can = false;
    TRY(cufrt_check_device(device));
    TRY(cufrt_check_device(peer));
    return device == peer ? STATUS_OK : cufrt_backend->can_access_peer(device, peer, can);
}

int32_t cuf_device_can_access_peer(int32_t *can, int32_t device, int32_t peer) {
    return cufrt_answer(can_access_peer(can, device, peer));
}

static Status set_peer_access(int peer, bool enabled) {
    TRY(cufrt_check_device(peer));
    return peer == cufrt_device() ? STATUS_INVALID_DEVICE
                                  : ON_DEVICE(set_peer_access, peer, enabled);
}

int32_t cuf_device_enable_peer_access(int32_t peer, int32_t flags) {
    return cufrt_answer(flags ? STATUS_INVALID_VALUE : set_peer_access(peer, true));
}

int32_t cuf_device_disable_peer_access(int32_t peer) {
    return cufrt_answer(set_peer_access(peer, false));
}

int32_t cuf_get_device_properties_(DeviceProperties *properties, int32_t device) {
    *properties = (DeviceProperties){0};
    Status status = cufrt_check_device(device) ?: cufrt_backend->describe(device, properties) ?: cufrt_backend->settings->get_uuid(device, properties->uuid);
    set_fortran_text(properties->name, sizeof properties->name, properties->name);
    return cufrt_answer(status);
}
