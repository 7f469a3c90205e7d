// What libcufrt offers to C programs. Generated code uses cufrt_abi.h instead.
#pragma once

#include <stdbool.h>
#include <stdio.h>

// Describes the devices that a program would use. If there are none, it says why on stderr.
bool cuf_print_device_info(FILE *out);

// Whether a hot kernel is still being compiled or timed, for a benchmark that should wait for that.
bool cuf_is_tuning(void);
