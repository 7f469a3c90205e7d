// The cores that the command may use beyond its own: those that make's job server has tokens for,
// or, where there is none, those that are idle. Processes that the command forks share them.
#pragma once

#include "frontend/support/work/tasks.h"

// The compiler recurses over the program's tree. Only the pages that it touches cost memory.
enum { STACK_BYTES = 512 * 1024 * 1024 };

// `most` is what --jobs says, or 0. NULL if the command can never have a second core.
Cores *cores_open(Arena *arena, int most);

// When the command ends, for whatever reason. A signal handler may call it.
void cores_give_back_all(Cores *cores);
