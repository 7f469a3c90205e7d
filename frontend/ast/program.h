// One checked source file, with what the stages after the checker need to find in it.
#pragma once

#include "frontend/ast/symbol.h"

typedef struct ModuleCache ModuleCache;
typedef struct Externals Externals;

// An array statement that the device is to run, or one expression of a statement.
typedef struct Offload {
    Stmt *stmt;
    Expr *value; // NULL for the whole statement
    Scope *scope;
} Offload;

typedef struct Program {
    SourceUnit *source;
    Scope *global;
    Map modules; // Name to Scope, for each one defined or used; "ancestor@name" for a submodule
    ModuleCache *module_cache; // belongs to frontend/modules
    int depth;                 // of the checker's recursion

    // Defined in this file, in order.
    ProcedureList device_procedures; // kernels and internal procedures too
    ProcedureList kernels;
    ProcedureList exported;      // device procedures that other objects call by symbol
    SymbolList static_variables; // those with linkage_has_record

    // Host code that the device is to run, in order. See codegen/nest.
    StmtList loop_directives;
    VEC(Offload) offloads;
    Map nest_names;    // those that are taken
    Map regions;       // Stmt or Expr to Region
    Map checked_reads; // Expr in a kernel or a device procedure to CheckedRead

    SymbolList exposed_constants; // whose addresses host code gives out
    NameRefList missing_modules;  // that host code uses
    bool reads_last_error;        // host code calls cudaGetLastError or cudaPeekAtLastError
    bool shares_memory;           // host code shares CUDA memory with code that we do not see
    StringList data_receivers; // or does so if one of these external procedures is not CUDA Fortran

    // Filled in as host code is lowered; see codegen/host/extensions/calls/survey.c.
    Externals *externals; // belongs to codegen/externals
} Program;
