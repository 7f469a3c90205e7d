// Chooses the backend by CUF_DEVICE, and keeps what each host thread has chosen.
#include "rt/core/devices.h"

#include "rt/core/errors.h"
#include "rt/core/trace.h"
#include "rt/cudafor/reset.h"
#include "rt/launch/batches.h"
#include "rt/output/mailbox.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const Backend *cufrt_backend;
BackendFacts cufrt_facts;

static atomic_bool started, exiting;
static Status start_failure;
static char start_cause[512];
static pid_t starting_process;

_Thread_local int cufrt_current_device;
static atomic_uint resets[CUF_MAX_DEVICES];
static _Thread_local struct DefaultStream {
    Stream stream;
    unsigned resets; // of its device, when it was chosen
} default_streams[CUF_MAX_DEVICES];

static Status try_backend(const Backend *backend) {
    Status status = backend->start(&cufrt_facts);
    if (status)
        snprintf(start_cause, sizeof start_cause, "%s", cufrt_detail(status));
    else
        cufrt_backend = backend;
    return status;
}

static void at_exit(int exit_status, void *unused) {
    (void)unused;
    cufrt_flush_launches(); // a STOP may be in a batch
    if (getpid() == starting_process)
        cufrt_print_trace();
    if (exit_status == EXIT_SUCCESS && getpid() == starting_process)
        cufrt_fail_on_unseen_fault();
    else if (getpid() == starting_process)
        cufrt_read_last_mail();
    if (exit_status == EXIT_SUCCESS && !exiting && cufrt_under_sanitizer())
        cufrt_release_runtimes_memory();
    if (getpid() == starting_process)
        cufrt_end_mail();
    exiting = true;
}

// Threads, signal handlers and the exit handler point into this code from now on.
static void forbid_unloading(void) {
    Dl_info self;
    if (dladdr(&cufrt_facts, &self))
        dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

// The driver refuses every call from the child, and the pinned memory may not be there.
static void lose_gpu_in_child(void) {
    strcpy(start_cause, "this process was forked from one that had used the GPU; fork before the "
                        "first use");
    start_failure = STATUS_INITIALIZATION_ERROR;
    started = false;
    exiting = true;
}

static _Thread_local const char *asked_for;

// The linker defines it under -Mcuda=emu.
extern const char cuf_emulation[] __attribute__((weak));

static void choose_backend(void) {
    const char *choice = asked_for ? asked_for : getenv("CUF_DEVICE");
    if ((!choice || !*choice) && cuf_emulation)
        choice = "cpu";
    if (!choice || !*choice || strcmp(choice, "auto") == 0) {
        if (try_backend(&cufrt_cuda_backend)) {
            if (!cufrt_host_report)
                fprintf(stderr, "cufrt: running on the CPU: %s\n", start_cause);
            start_failure = try_backend(&cufrt_cpu_backend);
        }
    } else if (strcmp(choice, "gpu") == 0) {
        start_failure = try_backend(&cufrt_cuda_backend);
        size_t used = strlen(start_cause);
        snprintf(start_cause + used, sizeof start_cause - used, "; CUF_DEVICE=cpu needs no GPU");
    } else if (strcmp(choice, "cpu") == 0) {
        start_failure = try_backend(&cufrt_cpu_backend);
    } else if (cufrt_host_report) {
        snprintf(start_cause, sizeof start_cause, "CUF_DEVICE must be auto, gpu or cpu");
        start_failure = STATUS_INVALID_VALUE;
    } else {
        cufrt_stop(NULL, "CUF_DEVICE is '%s', but must be auto, gpu or cpu", choice);
    }
    if (start_failure)
        return;
    forbid_unloading();
    starting_process = getpid();
    if (cufrt_on_gpu())
        pthread_atfork(NULL, NULL, lose_gpu_in_child);
    if (!cufrt_host_report) {
        cufrt_start_trace();
        on_exit(at_exit, NULL); // after the driver's own handlers, so that it runs before them
    }
    started = true;
}

Status cufrt_start(void) {
    if (started)
        return STATUS_OK;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_backend);
    return start_failure ? cufrt_explain(start_failure, "%s", start_cause) : STATUS_OK;
}

Status cufrt_start_on(const char *target) {
    asked_for = target;
    return cufrt_start();
}

bool cufrt_has_started(void) {
    return started;
}

bool cufrt_is_exiting(void) {
    return exiting;
}

Status cufrt_check_device(int device) {
    TRY(cufrt_start());
    return device >= 0 && device < cufrt_facts.device_count ? STATUS_OK : STATUS_INVALID_DEVICE;
}

Status cufrt_choose_device(int device) {
    TRY(cufrt_check_device(device));
    TRY(cufrt_backend->select(device));
    cufrt_current_device = device;
    return STATUS_OK;
}

Stream cufrt_default_stream(void) {
    struct DefaultStream chosen = default_streams[cufrt_current_device];
    return chosen.resets == resets[cufrt_current_device] ? chosen.stream : NULL;
}

void cufrt_set_default_stream(Stream stream) {
    default_streams[cufrt_current_device] =
        (struct DefaultStream){stream, resets[cufrt_current_device]};
}

void cufrt_forget_default_streams(int device) {
    resets[device]++;
}
