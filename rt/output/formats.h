// For rt/modules/support/cuf_formats.cuf. Each of `items` is a CUF_ITEM_* plus the kind, and `use`
// is CUF_FORMAT_*.
#pragma once

#include <stdint.h>

int64_t cuf_format_length(const char *format, int64_t length, const int8_t *items, int64_t count,
                          uint32_t use);

// `capacity` is what cuf_format_length gives.
void cuf_complete_format(const char *format, int64_t length, const int8_t *items, int64_t count,
                         uint32_t use, char *text, int64_t capacity);
