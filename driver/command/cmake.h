// CMake knows only the compilers on its own list. It is told that this one is NVIDIA's, since that
// is what projects ask before they build their CUDA Fortran, and it then expects NVIDIA's files.
#pragma once

#include "driver/command/request.h"

// If the source is CMake's probe, gives it the macros that name the compiler. False after an error.
bool cmake_answer_probe(Request *request);

// After `file` has been compiled or preprocessed to `output` with the context's options, puts the
// dependencies that CMake would miss where it looks for them.
bool cmake_expose_dependencies(const Request *request, Context *context, const SourceFile *file,
                               const char *output);
