// The default values of a kernel's INTENT(OUT) dummies.
#pragma once

#include "frontend/ast/symbol.h"

typedef struct Emitter Emitter;

bool kernel_sets_defaults(const Procedure *kernel);

// In such a kernel, once its dummies are bound: the first of its two launches, which then returns.
void emit_defaults_launch(Emitter *e);
