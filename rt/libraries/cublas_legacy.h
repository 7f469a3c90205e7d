// The forms of cuBLAS's routines that have no handle and no status.
#pragma once

#include "rt/libraries/library.h"

// The calling thread's own, for the current device.
void *cufrt_legacy_handle(void);
int32_t cufrt_start_legacy(void);
int32_t cufrt_end_legacy(void);

// The place of the letter in either case; a value that cuBLAS refuses if it has none.
int32_t cufrt_letter_value(const char *letters, char letter);

void cufrt_require_blas(const char *name, int32_t status);
