// Last errors, and the faults that spoil a device.
#include "rt/core/errors.h"

#include "rt/core/images.h"
#include "rt/core/mailbox.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

extern void _gfortran_flush_i4(int32_t *unit) __attribute__((weak));

typedef struct Health {
    _Alignas(64) _Atomic Status fault;
    atomic_bool seen; // a call has returned the fault
    _Atomic(const char *) last_kernel, last_site;
} Health;

static Health healths[CUF_MAX_DEVICES];
static _Thread_local Status last_error;

Status cufrt_ready(void) {
    TRY(cufrt_start());
    return healths[cufrt_device()].fault;
}

static bool spoil(Health *health, Status status) {
    Status healthy = STATUS_OK;
    return cufrt_status_is_sticky(status) &&
           atomic_compare_exchange_strong(&health->fault, &healthy, status);
}

// A GPU tells of a fault in some later call, and does not say whose it was.
static void note_failure(int device, Status status) {
    Health *health = &healths[device];
    if (spoil(health, status) && health->last_kernel)
        cufrt_report(health->last_site,
                     "kernel '%s' or one before it failed: %s; CUDA_LAUNCH_BLOCKING=1 tells which",
                     health->last_kernel, cufrt_cause(status));
    if (cufrt_status_is_sticky(status))
        health->seen = true;
}

int32_t cufrt_answer(Status status) {
    cufrt_read_mail(cufrt_status_is_sticky(status));
    if (status && status != STATUS_NOT_READY) {
        note_failure(cufrt_device(), status);
        last_error = status;
        cufrt_forget_detail();
    }
    return status;
}

void cufrt_require(Status status, const char *site, const char *action, ...) {
    cufrt_read_mail(cufrt_status_is_sticky(status));
    if (!status)
        return;
    note_failure(cufrt_device(), status);
    char text[256];
    va_list arguments;
    va_start(arguments, action);
    vsnprintf(text, sizeof text, action, arguments);
    va_end(arguments);
    cufrt_stop(site, "cannot %s: %s", text, cufrt_cause(status));
}

void cuf_fail_(const char *site, const char *cause) {
    cufrt_stop(site, "%s", cause);
}

Status cufrt_last_error(bool clear) {
    const Health *health = &healths[cufrt_device()];
    Status status = health->seen ? health->fault : last_error;
    if (clear)
        last_error = STATUS_OK;
    return status;
}

void cufrt_note_launch(const CufKernel *kernel, const char *site, Status status) {
    Health *health = &healths[cufrt_device()];
    cufrt_read_mail(cufrt_status_is_sticky(status));
    if (!status) {
        atomic_store_explicit(&health->last_kernel, kernel->name, memory_order_relaxed);
        atomic_store_explicit(&health->last_site, site, memory_order_relaxed);
    } else if (cufrt_facts.launches_wait && spoil(health, status)) {
        // The launch itself went well. As on a GPU, it is the next call that fails.
        cufrt_report(site, "kernel '%s' failed: %s", kernel->name, cufrt_cause(status));
    } else if (cufrt_program_reads_last_error()) {
        cufrt_answer(status);
    } else {
        cufrt_require(status, site, "launch kernel '%s'", kernel->name);
    }
}

bool cufrt_fault_was_seen(int device) {
    return healths[device].seen;
}

void cufrt_clear_fault(int device) {
    Health *health = &healths[device];
    health->seen = false;
    health->fault = STATUS_OK;
    health->last_kernel = NULL;
    last_error = STATUS_OK;
}

void cufrt_forget_launches(void) {
    for (int device = 0; device < CUF_MAX_DEVICES; device++) {
        healths[device].last_kernel = NULL;
        healths[device].last_site = NULL;
    }
}

void cufrt_fail_on_unseen_fault(void) {
    bool failed = false;
    if (cufrt_device_code_stopped())
        return;
    for (int device = 0; device < cufrt_facts.device_count; device++) {
        Health *health = &healths[device];
        if (health->seen)
            continue;
        Status status =
            !health->fault && health->last_kernel ? cufrt_backend->synchronize(device) : STATUS_OK;
        cufrt_read_mail(cufrt_status_is_sticky(status));
        note_failure(device, status);
        failed |= health->fault != STATUS_OK;
    }
    if (!failed)
        return;
    if (_gfortran_flush_i4)
        _gfortran_flush_i4(NULL);
    fflush(NULL);
    _exit(EXIT_FAILURE);
}
