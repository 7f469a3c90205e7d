// The host's end of the mailboxes in which device code leaves output, STOPs and failures.
#pragma once

#include "rt/core/backend.h"

void cufrt_set_writer(CufWriter *writer);

// Makes it on first use.
Status cufrt_open_mailbox(int device, CufMailbox **mailbox);

// Acts on the messages that have arrived, and does not return after a STOP. `after_fault` says that
// the current device will send no more.
void cufrt_read_mail(bool after_fault);
bool cufrt_device_code_stopped(void);

// Before the device is reset.
void cufrt_close_mailbox(int device);

// What device code said of its own fault, with the line and the thread; or NULL.
const char *cufrt_device_failure(int device);
