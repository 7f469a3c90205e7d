// Tells the runtime where it may hold launches back, and so replay them as graphs.
#pragma once

#include "codegen/host/lowering.h"

// For the whole file, before any of it is lowered.
void batches_plan(Lowering *lowering);

// Each adds to the site the call, if any, that goes just before or just after the statement.
void batches_before(Site *site, const Stmt *stmt);
void batches_after(Site *site, const Stmt *stmt);
