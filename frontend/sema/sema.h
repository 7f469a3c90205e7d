// Resolves names and types, folds constants, and checks CUDA Fortran's rules.
//
// Device code is checked in full. Host code is analysed as far as we can and only CUDA's rules are
// enforced in it: gfortran sees it next, and reports the rest.
#pragma once

#include "frontend/ast/program.h"

// Checks each declaration and statement.
Program *sema_check(Context *context, SourceUnit *source);

// Checks what needs all the file's kernels, so it follows the outlining of nests. The program is
// then fit for code generation, if context->error_count is 0.
void sema_finish(Context *context, Program *program);

// A module that is defined or can be loaded, checked; otherwise NULL.
Scope *sema_module(Context *context, Program *program, Name name, Location at);
