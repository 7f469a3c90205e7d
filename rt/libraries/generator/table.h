// A library's table, from which its Fortran modules and its C routines are generated.
//
// NAME.table has a directive or a row on each line. A line goes on while a parenthesis is open, and
// `#` starts a comment line.
//
//   library TITLE FILE...    NVIDIA's name for it, and the files to try after the sonames that
//                            rt/libraries/loading.c lists for it
//   standalone               It needs no device. `cpu` then serves wherever it is not installed
//   header FILE              NVIDIA's header, against which a test checks rows and constants
//   include FILE             Our header, for the C expressions in rows
//   pointer_mode GET SET STREAM   The rows that choose where `scalar` arguments are, and that gives
//   a
//                            handle's stream
//   invalid CONSTANT         Its status for an invalid argument
//   module NAME              What follows goes into this module, which may be opened again
//   use NAME                 The module passes on all of another
//   | TEXT                   A line of its specification part
//   constants A=1 B C        Public integers; one with no value follows the one before
//   typed TYPE A=1 B C       The same, each as the one component of a TYPE
//   type NAME TYPE PART      A derived type with the one component PART, which C sees as TYPE
//   enum NAME PART           The same for an int. An argument of it may also be a plain integer
//   struct NAME              A type that `|` lines and an included header both define
// The last three without PART only make a type of another table known.
//
// A row is `[TYPE] name(ARGUMENT, ...)`, as in NVIDIA's header. A TYPE that is left out is int.
//   TYPE name                By value. Streams, sizes and the integers of a routine that takes
//                            device data may have any kind
//   TYPE *name, TYPE name[]  A host variable, or a host array of any rank
//   device ..., either ...   The same in device memory, or in any memory
//   scalar TYPE name         In any memory, with the pointer mode set to suit
//   result TYPE name         The same, and the value of the BLAS function
// The types are in types.c. T and R are a precision's type and its real type; `void` is any type.
//
// Indented lines add to a row:
//   for S D C Z              A row for each precision. {S} and {s} become its letter, {a|b} chooses
//                            by real or complex, and {a|b|c|d} by precision. {TYPE} is its
//                            cudaDataType
//   names NAME...            Generic names in Fortran, which may include the row's own
//   cpu EXPRESSION           What it does on the CPU target, in C. ARGS stands for the arguments
//   body EXPRESSION          NVIDIA has no such routine, and this is what it does on both targets
//   any_type                 Its device arrays may have any type
//   requires CONDITION       Unless it holds, the CPU version returns the `invalid` status
//   letters                  Fortran may also give its op, fill, diag and side as BLAS's letters
//   hidden                   It has no Fortran interface
//   blas NAME [A=B]...       It has the legacy forms too, which pass B for A; see blas.c
//
// The generated "rt/libraries/NAME_table.h" declares each row as cuf_NAME, and the constants. A row
// without `body` also answers to NVIDIA's own name, for programs that have their own interfaces.
#pragma once

#include <stdbool.h>
#include <stdio.h>

enum { MOST_ARGUMENTS = 32, MOST_WORDS = 64 };

typedef struct Type {
    const char *name, *c, *fortran;
    enum { EXACT, ANY_KIND, ANY_TYPE } match; // of an argument by value
    const char *letters;                      // that BLAS has for the values 0, 1, ...
} Type;

typedef enum Passing { BY_VALUE, HOST, DEVICE, EITHER, SCALAR, RESULT } Passing;

typedef struct Argument {
    const char *name;
    const Type *type;
    Passing passing;
    bool is_array;
} Argument;

typedef struct Words {
    char *items[MOST_WORDS];
    int count;
} Words;

typedef struct Row {
    const char *name;
    const Type *result;
    Argument arguments[MOST_ARGUMENTS];
    int count;
    Words names, blas;
    const char *cpu, *body, *condition;
    bool hidden, any_type, takes_letters;
    bool is_external; // a Fortran routine of the program's, which needs only its interface
} Row;

#define EACH_ARGUMENT(each, row)                                                                   \
    for (const Argument *each = (row)->arguments; (each) < (row)->arguments + (row)->count;        \
         (each)++)

// What the table has given so far.
typedef struct Table {
    const char *get_mode, *set_mode, *get_stream, *invalid;
    FILE *source, *header;
    FILE *claims; // what NVIDIA's header should say, for the test
} Table;

// text.c. Nothing is freed.
__attribute__((format(printf, 1, 2))) char *format(const char *pattern, ...);
__attribute__((format(printf, 1, 2))) _Noreturn void fail(const char *pattern, ...);
void set_place(const char *file, int line); // for fail
Words split(const char *text, const char *separators);
char *replace(const char *text, const char *old, const char *new);
char *in_precision(const char *text, char letter);

// types.c
const Type *find_type(const char *name, char precision);
void add_type(Type type);

// rows.c
void add_rows(Table *table, const Words *lines);
bool takes_device_data(const Row *row);
bool is_void(const Type *type);

// fortran.c
void open_module(const char *name);
const char *current_module(void);
void add_use(const char *name);
void add_specification(const char *line);
void add_interface(const Row *row);
void add_generic(const char *name, const char *specific);
bool is_widened(const Row *row, const Argument *argument); // an int that Fortran passes as 64 bits
void write_modules(FILE *file);

// routines.c
void add_routines(const Table *table, const Row *row);

// blas.c
const char *blas_call(const Row *row);
void add_letter_form(const Table *table, const Row *row);
void add_legacy_forms(const Table *table, const Row *row);
