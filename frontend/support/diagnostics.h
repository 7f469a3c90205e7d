// Messages about the program. They collect in the Context; the caller decides where they go.
//
// A message starts in lower case, has no full stop, and quotes 'names'. Its remedy goes in a note.
#pragma once

#include "frontend/support/buffer.h"
#include "frontend/support/context.h"

void diag_error(Context *context, Location at, const char *format, ...) PRINTF_LIKE(3);
void diag_warning(Context *context, Location at, const char *format, ...) PRINTF_LIKE(3);

// Printed as "error: not supported: TEXT", so TEXT names the feature.
void diag_unsupported(Context *context, Location at, const char *format, ...) PRINTF_LIKE(3);
void diag_internal(Context *context, Location at, const char *format, ...) PRINTF_LIKE(3);

// A note with no place of its own, such as a remedy, takes NOWHERE.
void diag_note(Context *context, Location at, const char *format, ...) PRINTF_LIKE(3);
#define NOWHERE ((Location){0})

// A fact that the user has asked for. It is printed after the others, as `file:line: info: text`.
void diag_info(Context *context, Location at, const char *format, ...) PRINTF_LIKE(3);

void diag_report(Context *context, Severity severity, Location at, const char *format,
                 va_list arguments);

// Reports what another context has, as if it had come here.
void diag_take_over(Context *context, const Context *other);

// Appends every message in source order: `file:line:col: error: text`, the line, and a caret.
void diag_render(Context *context, Buffer *out);
