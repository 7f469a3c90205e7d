// Calls of the routines of routines.def from generated Fortran:
//
//     RUNTIME_CALL(site, borrow, pass_data(variable), pass_text(address), pass_text(extents));
//
// There is an actual for each dummy but PLACE, in order. One whose text is NULL is absent.
#pragma once

#include "codegen/host/lowering.h"

// How a dummy is declared, and its actual written.
typedef enum DummyForm {
    DUMMY_NONE,
    DUMMY_PLACE,
    DUMMY_INT32,
    DUMMY_INT64,
    DUMMY_PLAIN,
    DUMMY_ADDRESS,
    DUMMY_UNTYPED,   // of assumed type, or else the actual's
    DUMMY_TYPED,     // of the actual's type
    DUMMY_VARIABLE,  // also an allocatable or a pointer as the actual is, of assumed rank
    DUMMY_MOVABLE,   // the same, of the actual's rank
    DUMMY_LABEL,     // Fortran can take the address of an external name only as a procedure's
    DUMMY_EXTERNAL,  // a subroutine, whatever its dummies
    DUMMY_PROCEDURE, // with the actual's interface
    DUMMY_REST,
} DummyForm;

typedef struct RuntimeDummy {
    const char *name;
    DummyForm form;
    const char *declaration; // less what the form takes from the actual
} RuntimeDummy;

typedef struct RuntimeRoutine {
    const char *name;
    const char *heading;         // "pure subroutine"
    const RuntimeDummy *dummies; // up to one that is DUMMY_NONE
    const char *generic;         // a name to call it by, or NULL
} RuntimeRoutine;

#define ROUTINE(row, ...) extern const RuntimeRoutine routine_##row;
#define FAMILY ROUTINE
#include "codegen/host/runtime/routines.def"

typedef enum ActualForm { ACTUAL_DATA, ACTUAL_NUMBER, ACTUAL_INTEGERS, ACTUAL_STRING } ActualForm;

typedef struct RuntimeActual {
    ActualForm form;
    Data data;
    int64_t number; // the value, or how many integers
} RuntimeActual;

static inline RuntimeActual pass_data(Data data) {
    return (RuntimeActual){.data = data};
}

static inline RuntimeActual pass_text(const char *expression) {
    return pass_data((Data){.text = expression});
}

static inline RuntimeActual pass_number(int64_t number) {
    return (RuntimeActual){ACTUAL_NUMBER, .number = number};
}

// `list` has `count` expressions, such as "0, n".
static inline RuntimeActual pass_integers(const char *list, int count) {
    return (RuntimeActual){ACTUAL_INTEGERS, {.text = list}, count};
}

// The runtime gets these characters, and a NUL.
static inline RuntimeActual pass_string(const char *characters) {
    return (RuntimeActual){ACTUAL_STRING, .data = {.text = characters}};
}

// The definition of `cuf__integersN`, whose constructor takes that many.
const char *routine_integers_type(Arena *arena, int count);

// Declares the routine in the BLOCK that has just been opened, and returns "cuf_name(actuals)".
const char *routine_reference(Site *site, const RuntimeRoutine *routine,
                              const RuntimeActual *actuals, int count);

// Adds a BLOCK that calls the subroutine.
void routine_call(Site *site, const RuntimeRoutine *routine, const RuntimeActual *actuals,
                  int count);

// The first element only lets the list be empty.
#define RUNTIME_ACTUALS(...)                                                                       \
    (RuntimeActual[]){{0}, __VA_ARGS__} + 1, COUNT_OF(((RuntimeActual[]){{0}, __VA_ARGS__})) - 1

#define RUNTIME_CALL(site, row, ...)                                                               \
    routine_call(site, &routine_##row, RUNTIME_ACTUALS(__VA_ARGS__))
#define RUNTIME_REFERENCE(site, row, ...)                                                          \
    routine_reference(site, &routine_##row, RUNTIME_ACTUALS(__VA_ARGS__))
