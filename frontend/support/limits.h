// The limits that docs/limits.md states. Each keeps a small input from costing without bound.
#pragma once

#include <stdint.h>

// Nothing is deeper than these, so the compiler may recurse. Each term of a sum is one level.
enum {
    MAX_INCLUDE_DEPTH = 64,
    MAX_MACRO_CALL_DEPTH = 200,
    MAX_CONDITION_DEPTH = 256, // in #if
    MAX_BRACKET_DEPTH = 256,
    MAX_CONSTRUCT_DEPTH = 256,
    MAX_EXPRESSION_DEPTH = 4096,
    MAX_DEFINITION_DEPTH = 16384, // of declarations and expressions that wait for later ones
};

// In bytes. Macros are charged for every token that they make, at every stage.
enum {
    MAX_INCLUDED_TEXT = 32 << 20,
    MAX_LINE_EXPANSION = 1 << 20,
    MAX_FILE_EXPANSION = 32 << 20,
    MAX_CONSTANT_BYTES = 64 << 20, // of all the constants and initial values on the device
};

enum {
    MAX_TYPE_PARTS = 1 << 20,
    MAX_CONSTANT_ELEMENTS = 1 << 20,
    MAX_FOLDED_TRIPS = 1 << 16, // about gfortran's limit
    MAX_FOLDING_WORK = 1 << 24, // elements and steps in a file, apart from small constants
};

// What a process can address on x86-64. Sums and products of sizes then stay far from overflow.
#define MAX_VARIABLE_BYTES ((int64_t)1 << 47)
