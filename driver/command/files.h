// Paths and whole files.
#pragma once

#include "frontend/support/buffer.h"

#include <stdbool.h>

// The parts of "src/a.cuf": "src", "a.cuf", "a" and ".cuf". A bare name's folder is ".".
const char *path_folder(Arena *arena, const char *path);
const char *path_name(const char *path);
const char *path_stem(Arena *arena, const char *path);
const char *path_suffix(const char *path);

// The same file, in words that a tool neither takes for an option or a response file, nor trims.
const char *path_for_tool(Arena *arena, const char *path);

bool is_folder(const char *path);
bool is_regular_file(const char *path);
const char *if_executable(const char *path);  // or NULL
bool same_file(const char *a, const char *b); // false unless both exist

// False, after an error, if writing the output would destroy the input.
bool output_spares(const char *output, const char *input);

// These report nothing, and leave errno set on failure. A new file gets `mode` less the umask.
bool file_read(const char *path, Buffer *contents);
bool file_write(const char *path, const Buffer *contents, unsigned mode);
