// What names mean: symbols, procedures, derived types, and the scopes that hold them.
#pragma once

#include "frontend/ast/stmt.h"
#include "frontend/support/map.h"

typedef VEC(Symbol *) SymbolList;
typedef VEC(Procedure *) ProcedureList;

// Where data lives.
typedef enum Memory {
    MEMORY_HOST,
    MEMORY_PINNED,
    MEMORY_MANAGED,
    MEMORY_DEVICE, // also a kernel's dummies, and textures
    MEMORY_CONSTANT,
    MEMORY_SHARED,
    MEMORY_THREAD, // locals and values in device code, and dummies of device procedures
} Memory;

// "host", "device", ...
const char *memory_text(Memory memory);

// Whether host code would fault on touching it.
static inline bool memory_is_device_only(Memory memory) {
    return memory >= MEMORY_DEVICE;
}

typedef enum ShapeKind {
    SHAPE_SCALAR,
    SHAPE_EXPLICIT,
    SHAPE_ASSUMED_SIZE,
    SHAPE_ASSUMED_SHAPE, // also an associate name for an array
    SHAPE_DEFERRED,
    SHAPE_ASSUMED_RANK,
} ShapeKind;

// Checked expressions. A NULL lower bound is 1, unless the shape is deferred or the symbol is an
// associate name. A NULL upper bound is not declared.
typedef struct Bounds {
    Expr *lower, *upper;
} Bounds;

typedef struct Shape {
    ShapeKind kind;
    int rank; // RANK_UNKNOWN for assumed rank
    Bounds *bounds;
} Shape;

typedef enum SymbolKind {
    SYMBOL_VARIABLE, // also named constants, dummies, results and associate names
    SYMBOL_COMPONENT,
    SYMBOL_PROCEDURE, // also dummy procedures and procedure pointers, components among them
    SYMBOL_GENERIC,
    SYMBOL_TYPE,
    SYMBOL_BINDING, // a specific type-bound procedure
    SYMBOL_INTRINSIC,
    SYMBOL_UNKNOWN, // a namelist group, or a name from a module that we could not read
} SymbolKind;

// Checks that `!dir$ ignore_tkr` turns off for a dummy.
enum { IGNORE_TYPE = 1, IGNORE_KIND = 2, IGNORE_RANK = 4, IGNORE_MEMORY = 8 };

// threadIdx and its kin.
typedef enum Predefined {
    PREDEFINED_NONE,
    PREDEFINED_THREAD_IDX,
    PREDEFINED_BLOCK_IDX,
    PREDEFINED_BLOCK_DIM,
    PREDEFINED_GRID_DIM,
} Predefined;

typedef struct PendingDeclaration PendingDeclaration;

// USE does not copy a symbol, so `name` is the name where it was declared.
struct Symbol {
    SymbolKind kind;
    Name name;
    Location location;
    Scope *owner; // for a component or binding, the scope of its type
    AttributeSet attributes;
    const char *binding_label; // with BIND(C)

    // Variables and components.
    Type type;
    Expr *length; // a character length that is declared but not constant
    Shape shape;
    Memory memory;
    Expr *initializer; // checked and converted; its value, if known, has the symbol's shape
    bool is_dummy, is_result;
    bool in_storage_association; // COMMON or EQUIVALENCE
    bool points_to_parts; // a pointer that this file aims at a part of each element of an array
    bool is_equivalenced;
    bool is_called; // it was given only a type, and turned out to be a function
    bool in_data_statement;
    bool may_be_view;    // an allocatable that this file may aim at other data by C_F_POINTER
    bool may_be_managed; // host data that -gpu=managed lets the device use
    unsigned ignored;    // IGNORE_*
    const Constant *fixed_value;    // of a kernel's VALUE dummy, which launches promise to pass
    const Constant *value_on_entry; // of a device local whose initial value does not save it
    Expr *selector;                 // of an associate name
    Expr *stands_for;               // of a loop kernel's dummy: the host's name for the same data
    Symbol *cray_pointer;           // of a Cray pointee
    Predefined predefined;
    int64_t offset; // of a component, in bytes

    Procedure *procedure; // of a procedure: its interface, or NULL when that is implicit
    const Intrinsic *intrinsic;

    // A generic's specifics are procedures, or bindings in a type. A generic that extends another
    // is a new symbol that lists both sets.
    SymbolList specifics;
    DerivedType *derived; // of a type, and of a generic that has a type's name

    // Bindings, and procedure pointer components.
    Symbol *bound_to; // the procedure, or a deferred binding's interface
    Name pass_name;   // NULL for the first dummy; see also ATTR_NOPASS

    PendingDeclaration *pending; // the checker's own
};

#define SYMBOL_HAS(symbol, id) (((symbol)->attributes & ATTR_BIT(id)) != 0)

// Of a procedure, which may be NULL if it is not known.
static inline bool symbol_is_pure(const Symbol *procedure) {
    return procedure && (SYMBOL_HAS(procedure, PURE) || SYMBOL_HAS(procedure, ELEMENTAL)) &&
           !SYMBOL_HAS(procedure, IMPURE);
}

struct DerivedType {
    Name name;
    Location location;
    Scope *owner;
    AttributeSet attributes;
    DerivedType *parent;   // also components.items[0]
    SymbolList components; // in storage order
    Map bindings;          // Name to its own bindings and generics; see derived_find_binding
    bool has_final;
    bool defined; // false while only referred to
    int64_t size; // -1 when the layout is not known; see derived_lay_out
    int alignment;
    int parts;             // its components, theirs, and so on
    bool default_is_known; // these two belong to constant_default_of
    const Constant *default_value;
};

typedef struct CudaIntrinsic CudaIntrinsic;
typedef struct LoopKernel LoopKernel; // see codegen/nest
typedef struct Nest Nest;
typedef struct Spreading Spreading;

// What device code needs from outside itself. See frontend/sema/rules/reach.c.
typedef struct DeviceFacts {
    ProcedureList callees;
    SymbolList captures; // variables of modules and host procedures that it names
    SymbolList automatic_shared;
    bool synchronizes; // may wait for, or exchange values with, another thread
    bool communicates; // that, or may see another thread's write: atomics, fences, VOLATILE
    bool has_atomics, has_volatiles;
    bool has_open_loops;  // whose count of trips is not known at the start
    bool calls_external;  // a device procedure whose body is in another object
    bool dispatches;      // calls a binding of a CLASS dummy, as if its type were the declared one
    bool takes_addresses; // by LOC or C_LOC
    bool recursive;
    bool closed; // the above include everything that it calls
} DeviceFacts;

struct Procedure {
    Symbol *symbol;
    Scope *scope;
    Unit *unit; // NULL when it comes from a module that gfortran compiled
    bool is_function;
    bool has_body;           // not an interface body; device procedures of used modules have theirs
    bool on_host, on_device; // both for attributes(host, device); a kernel is on the device only
    bool is_kernel;
    bool is_statement_function;
    SymbolList dummies; // NULL for an alternate return
    Symbol *result;
    int launch_bounds[2]; // 0 where not given
    int cluster_dims[3];
    bool owns_nest;         // it only stands around a nest in host code, whose variables it owns
    const LoopKernel *loop; // if it was outlined from a nest
    const Spreading *spreading; // if a launch may spread its loops
    StmtList joined; // if not empty, what the device runs in place of its unit's statements
    // If not empty, what a kernel runs in its general variant, which a launch takes if one of the
    // arrays in `stored_out_of_order` has an alias.
    StmtList unjoined;
    SymbolList stored_out_of_order;
    const CudaIntrinsic *cuda_intrinsic; // if it is a specific of one
    bool body_checked;
    Procedure *definition; // of an interface body that device code calls, if this file has it
    DeviceFacts facts;
};

typedef enum ScopeKind {
    SCOPE_GLOBAL,
    SCOPE_MODULE, // submodules too
    SCOPE_PROGRAM,
    SCOPE_PROCEDURE,
    SCOPE_INTERFACE_BODY,
    SCOPE_BLOCK,
    SCOPE_CONSTRUCT, // associate names, and indices local to a statement or construct
} ScopeKind;

struct Scope {
    ScopeKind kind;
    Name name;
    Scope *parent; // for a submodule, its parent module or submodule
    Unit *unit;
    Procedure *procedure; // the innermost around it, if any
    Map symbols;          // local Name to Symbol, used ones too
    SymbolList declared;  // those it owns, in order
    Map access;           // Name to non-NULL `AttributeSet *`: PUBLIC and PRIVATE of used names too
    bool private_by_default, save_by_default;
    bool sees_host;             // false in an interface body without a bare IMPORT
    bool uses_unread_module;    // so an unknown name may be anything
    bool imported;              // it is, or is inside, a module from another file
    bool intrinsic;             // one of the standard's modules, which gfortran supplies
    DefaultKinds default_kinds; // of the command that compiled it
    Type implicit_types[26];    // TYPE_UNKNOWN under IMPLICIT NONE
};

// Registers nothing in `parent`. Implicit types follow F2018 8.7.
Scope *scope_new(Context *context, ScopeKind kind, Name name, Scope *parent);

// Implicit types become the standard's.
void scope_set_default_kinds(Scope *scope, DefaultKinds kinds);
Type scope_default_type(const Scope *scope, TypeCategory category); // of a number or a logical
Type scope_implicit_type(const Scope *scope, Name name);            // unknown if it has none
int scope_double_kind(const Scope *scope);

// A new symbol that `scope` owns and knows by `name`.
Symbol *scope_declare(Context *context, Scope *scope, SymbolKind kind, Name name, Location at);

Symbol *scope_find_local(const Scope *scope, Name name);
Symbol *scope_find(const Scope *scope, Name name); // through host association too
bool scope_exports(const Scope *module, Name name);

// The module or submodule that a scope is in, or NULL.
Scope *scope_module(const Scope *scope);

// A name by which `scope` can refer to a type, or NULL.
Name scope_name_of_type(const Scope *scope, const DerivedType *type);

// Its own or an inherited one. Components are found one level at a time; bindings all the way.
Symbol *derived_find_own_component(const DerivedType *type, Name name);
Symbol *derived_find_binding(const DerivedType *type, Name name);
bool derived_extends(const DerivedType *type, const DerivedType *ancestor); // or is

// Whether it is a procedure pointer component that lacks NOPASS, though its interface has no first
// dummy that could be the type's object.
bool derived_forgets_nopass(const DerivedType *type, const Symbol *component);

bool derived_is(const DerivedType *type, const char *module, const char *name);

// Sets size, alignment and the offsets as gfortran does. Call it once the components are known.
// A component that holds the type itself, or that passes MAX_TYPE_PARTS, is reported and loses its
// type, so a walk over components always ends.
void derived_lay_out(Context *context, DerivedType *type);
int64_t component_size(const Symbol *component); // -1 when not known

// Each may be EXTENT_UNKNOWN, or false.
int64_t symbol_extent(const Symbol *symbol, int dimension);
int64_t symbol_element_count(const Symbol *symbol);
bool symbol_lower_bound(const Symbol *symbol, int dimension, int64_t *bound);

// Whether they are two variables or procedures, of two modules.
bool symbols_are_twins(const Symbol *a, const Symbol *b);

// One of the names that cudafor shares with the library modules, or a specific procedure or a
// constant of any of our modules, which the program's release of nvfortran may have lacked. A
// program may have its own.
bool symbol_gives_way(const Symbol *symbol);

// Whether `other` takes the name. A generic of our modules also gives way to a specific procedure.
bool symbol_gives_way_to(const Symbol *symbol, const Symbol *other);

// Allocatable or a pointer.
bool symbol_is_indirect(const Symbol *symbol);

// A variable that outlives calls: of a module or main program, saved, or initialised.
bool symbol_is_static(const Symbol *symbol);

// Where the data that a designator selects lives; MEMORY_HOST for what is not a variable.
Memory expr_memory(const Expr *expr);

// Whether gfortran cannot be trusted to choose this specific from a generic, so that we must: it
// runs only on the device, or a dummy has a CUDA attribute or `ignore_tkr`.
bool procedure_is_cuda_specific(const Procedure *procedure);

// Whether a kernel's thread may wait for another by reading memory again and again.
bool procedure_may_spin(const Procedure *kernel);

// That, or it synchronizes.
bool procedure_takes_turns(const Procedure *kernel);
