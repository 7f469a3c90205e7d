// What -Minfo says of the transfers that the source does not show as plain copies.
#pragma once

#include "codegen/host/lowering.h"

typedef enum Direction { TO_HOST, TO_DEVICE, WITHIN_DEVICE } Direction;

// At the site's line: "copies 'a(i)' from the device to the host, WHY".
void report_transfer(Site *site, const Expr *data, Direction direction, const char *why);
void report_transfer_of(Site *site, const char *name, Direction direction, const char *why);

// For CUDA data that is passed as a bare address, which gfortran has the runtime pack.
void report_packing(Site *site, const Expr *actual);
