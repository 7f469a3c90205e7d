// A region: the device work that takes the place of one piece of host code, with no other host work
// between its nests. Each source form has a builder in codegen/nest/build, which only makes one.
#pragma once

#include "codegen/nest/nest.h"

typedef enum DatumRole {
    DATUM_IN_PLACE, // the threads reach it where it is
    DATUM_BY_VALUE,
    DATUM_PRIVATE,
    DATUM_REDUCED,
} DatumRole;

typedef struct RegionDatum {
    const Expr *data;
    DatumRole role;
    bool is_read, is_written;
} RegionDatum;

struct Region {
    Stmt *source;
    NestList nests;        // in order, in the stream of their launches
    VEC(RegionDatum) data; // from outside, each once
};
