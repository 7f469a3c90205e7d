// What the fuzz targets share. An input is text, and then one byte of options; see seeds.py.
#pragma once

#include "driver/pipeline.h"

// libFuzzer's entry. Each target defines it.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// Gives a zeroed context the input's options, and returns its text.
const SourceFile *fuzz_begin(Context *context, const uint8_t *data, size_t size);

// Releases the context. Aborts if the compiler has reported a fault of its own.
void fuzz_end(Context *context);

// Shows the context's messages, and aborts.
_Noreturn void fuzz_fail(Context *context, const char *why);
