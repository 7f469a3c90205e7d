// Where a failure goes: to the program, as a status and as its thread's last error, or to stderr,
// with a stop. A fault in a kernel is reported when it is found, and spoils its device.
#pragma once

#include "rt/core/devices.h"

// Starts the backend. Returns the fault that has spoiled the current device, if there is one.
Status cufrt_ready(void);

// Makes the call only if the device is ready.
#define WHEN_READY(call) (cufrt_ready() ?: (call))
#define ON_DEVICE(operation, ...) WHEN_READY(cufrt_backend->operation(cufrt_device(), __VA_ARGS__))

// For a status that the program can see. Returns it.
int32_t cufrt_answer(Status status);

// The same for a call that needs a ready device and valid arguments.
#define ANSWER_IF(valid, call) cufrt_answer((valid) ? WHEN_READY(call) : STATUS_INVALID_VALUE)

// For one that it cannot: a failure stops the program with "cannot ACTION: CAUSE". After a
// kernel's fault, its report is the only error.
PRINTF_LIKE(3) void cufrt_require(Status status, const char *site, const char *action, ...);

Status cufrt_last_error(bool clear);

// Takes the status of a launch on the current device.
void cufrt_note_launch(const CufKernel *kernel, const char *site, Stream stream, Status status);

bool cufrt_fault_was_seen(int device);
void cufrt_clear_fault(int device);

// Waits for the kernels that still run. If the program was never told of a fault, exits with 1.
void cufrt_fail_on_unseen_fault(void);
