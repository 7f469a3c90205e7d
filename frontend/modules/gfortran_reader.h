// What the parts of the reader of gfortran's format share.
#pragma once

#include "frontend/modules/module_file.h"
#include "frontend/modules/sexpr.h"

// Of types held by value in one another, of values, and of interfaces that name interfaces.
enum { DEEPEST_NESTING = 100 };

// A module that declares entities. A file repeats all that it needs of other modules, so one entity
// may come to us in many files; it is built once and kept here.
typedef struct Origin {
    Scope *scope;
    Map symbols, types; // by the declared name, to Symbol
    bool searched;
    Scope *authority; // the module as the checker knows it, if it is intrinsic or has an appendix
} Origin;

// One symbol of the file: `id 'name' 'module' 'label' namespace (fields)`.
typedef struct Entry {
    Sexpr name, label, fields;
    Origin *origin; // NULL for what is local to a procedure
    Symbol *symbol;
    bool unfinished; // `symbol` has only its kind and name so far
} Entry;

typedef struct Reader {
    Context *context;
    Program *program;
    Arena scratch;
    Location location; // the file
    Scope *scope;
    Map *origins;    // a module's name to its Origin
    Entry **entries; // by id
    int id_limit;
    VEC(Entry *) queue; // those that have been given a symbol to finish
    Map by_type;        // DerivedType to its Entry
} Reader;

// The symbol for an id, or NULL. It is finished by the next gfortran_finish_symbols.
Symbol *gfortran_symbol(Reader *reader, Sexpr id);
void gfortran_finish_symbols(Reader *reader);

// The generic name of one of gfortran's numbered operators, or NULL.
Name gfortran_operator_name(Context *context, int number);
Name gfortran_defined_operator_name(Context *context, Sexpr name);
enum { GFORTRAN_DEFINED_OPERATOR = 25 };

// Each is NULL for `()`, an EXPR_CONSTANT if we can hold the value, and otherwise EXPR_OPAQUE.
Expr *gfortran_integer(Reader *reader, Sexpr expression);
Expr *gfortran_initializer(Reader *reader, Sexpr expression, const Symbol *symbol);

// Adds a specific to a generic that lacks it.
void gfortran_add_specific(Reader *reader, Symbol *generic, Symbol *specific);
