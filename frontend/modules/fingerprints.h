// A digest of what compiled code assumes about each entity of a module: a constant's value, a
// type's layout, a variable's type, shape and memory, or a procedure's interface. Where they stand
// in the source and how they are spelt make no difference. They are stored in files; see
// docs/formats.md.
#pragma once

#include "frontend/sema/sema.h"

enum { FINGERPRINT_UNKNOWN = 0 }; // which is taken to match any

typedef struct Fingerprint {
    Name key; // "module:name", and "module:name()" for the body of a device procedure
    const Scope *module;
    uint32_t digest;
} Fingerprint;

// With an entity come those that it rests on. None is of an intrinsic module or the compiler's own.
typedef struct Fingerprints {
    Context *context;
    const Program *program;
    bool with_bodies;
    Map all; // a key to its Fingerprint
} Fingerprints;

void fingerprints_add(Fingerprints *set, const Symbol *symbol);

// The entities whose names are in a unit, or only in those parts of it that an appendix holds.
void fingerprints_add_named(Fingerprints *set, const Unit *unit, bool appendix_only);

// False for the scopes whose entities are left out.
bool fingerprints_cover(const Scope *scope);
