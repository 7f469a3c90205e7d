// What the parts of the host lowering share. docs/host-code.md shows what they generate.
//
// Generated names start with `cuf__`. Generated code avoids intrinsics such as SIZE, SHAPE and ALL,
// whose names programs often take for variables.
#pragma once

#include "codegen/host/edits.h"
#include "frontend/ast/program.h"
#include "frontend/sema/rules/host_data.h"
#include "frontend/support/diagnostics.h"
#include "frontend/support/extensions.h"
#include "rt/include/cufrt_copies.h"

// A program unit or BLOCK that is being lowered, and the lines that it gains.
typedef struct Frame {
    struct Frame *outer;
    Scope *scope;
    LineList uses;         // after its first statement
    LineList declarations; // after its own
    LineList mentions;     // then these, which never run
    LineList entry;        // before its first executable statement
    LineList procedures;   // of a module, before its END
    Map added;             // the names and symbols that the lines above provide already
    Map declared;          // the symbols that its statements declare
    Map formats;           // a label to its format as a string, if that lacks a width
    bool has_constructs;   // generated BLOCK or ASSOCIATE constructs
} Frame;

typedef struct OpenMpConstruct OpenMpConstruct;

typedef struct Lowering {
    Context *context;
    const Program *program;
    Arena *arena;
    Edits edits;
    Frame *frame;
    Scope *scope;
    int temporaries;
    OpenMpConstruct *construct; // the innermost around the current statement, or NULL
    Map maybe_unallocated;      // an expression or assignment to its array; see unallocated.h
    Map untyped;                // the symbols and designators that have no type; see untyped.h
    Map viewed;                 // the designators whose text is a view
    Map region_names;           // the symbols of regions to their text
    Map batch_marks;            // the statements where a batch begins or ends
    int concurrent_depth;       // of DO CONCURRENT around the current statement
} Lowering;

// The code that one statement, or one heading of a construct, needs around it.
typedef struct Site {
    Lowering *lowering;
    const StatementText *text; // that the spans of its expressions are in
    Location location;
    LineList lines;            // before the statement
    StringList closers;        // after it, last first
    bool replaces;             // the lines do all that the statement did
    bool is_rigid;             // no line can stand where its expressions are evaluated
    bool is_specification;     // they are in a declaration
    bool is_action;            // none of the program's other statements is inside its closers
    const char *assigns;       // when deep copies call defined assignments; NULL for never
    const char *tie;           // in a region with temporaries: the variable for its arrays' stream
    const char *other_lines;   // of a fused launch, which its place names too; or NULL
    Map bound;                 // the static variables that the lines bind
    Map described;             // a dummy array to the associate name that the lines give it
    SymbolList loop_variables; // of the implied DO loops around the current expression
} Site;

// Data that generated code can name.
typedef struct Data {
    const char *text;
    Type type;
    int rank;
    Memory memory;
    Memory home; // where it is to be allocated, if that is not `memory`
    bool is_allocatable, is_pointer;
    bool is_section;        // so its lower bounds are 1
    bool has_fixed_length;  // a character length that is neither constant nor deferred
    DerivedType *true_type; // if `type` only stands in for it; see untyped.h
} Data;

// ---- site.c: generating code ----

// These formats may call intrinsics whose names the program hides; see hidden_intrinsics.h.
const char *lowering_format(Lowering *lowering, const char *format, ...) PRINTF_LIKE(2);
void lowering_append(Lowering *lowering, Buffer *buffer, const char *format, ...) PRINTF_LIKE(3);
void lowering_add(Lowering *lowering, LineList *lines, Location at, const char *format, ...)
    PRINTF_LIKE(4);

// The same wherever it is asked for, and different for each role and symbol.
const char *lowering_name_for(Lowering *lowering, const char *role, const Scope *owner, Name name);

// That of the program unit, around any BLOCKs.
static inline Frame *lowering_unit_frame(const Lowering *lowering) {
    Frame *frame = lowering->frame;
    while (frame->scope->kind == SCOPE_BLOCK)
        frame = frame->outer;
    return frame;
}

static inline bool lowering_is_pure(const Lowering *lowering) {
    const Procedure *procedure = lowering->scope->procedure;
    return lowering->concurrent_depth || (procedure && symbol_is_pure(procedure->symbol));
}

bool lowering_is_inside(const Lowering *lowering, const Scope *module);

// Makes a public name of a module known to the current unit as `alias`.
void lowering_use(Lowering *lowering, const Scope *module, const char *alias, const char *name,
                  Location at);

// "real(8)", "type(point)". `length` is for a character type whose length is not constant.
const char *lowering_type(Lowering *lowering, Type type, const char *length, Location at);
const char *lowering_derived_name(Lowering *lowering, const DerivedType *type, Location at);
const char *lowering_deferred_shape(Lowering *lowering, int rank); // "(:,:)", or ""

const char *lowering_unit_shape(Lowering *lowering, int rank, const char *last); // "(1,1,LAST)"

Site site_at(Lowering *lowering, const StatementText *text, Location at);
void site_add(Site *site, const char *format, ...) PRINTF_LIKE(2);
const char *site_read(Site *site, const Expr *expr);
void site_replace(Site *site, Span span, const char *format, ...) PRINTF_LIKE(3);
void site_open_block(Site *site);
const char *site_new_name(Site *site);

// Closes the constructs that were opened since there were `depth`.
void site_close_to(Site *site, int depth);

void site_copy_lines(const Site *site, StringList *to);

// Makes the lines follow the statement, before the constructs that are open now are closed.
void site_follow_with(Site *site, StringList lines);

// Each lasts until the statement ends. An array, or a temporary that is not in host memory, is
// allocatable and not yet allocated.
Data site_temporary(Site *site, Data like, Memory memory);
void site_evaluate(Site *site, Data temporary, const Expr *value); // both are on the host
const char *site_associate(Site *site, const char *selector);

Data data_of_expr(Site *site, const Expr *expr);
Data data_of_symbol(const Symbol *symbol, const char *name);
const char *data_upper_bound(Site *site, Data data, int dimension); // which counts from 1

// ---- runtime/: calls of libcufrt. routines.h there writes any of them ----

// Each is a list of integer expressions, such as "0, n".
typedef struct BoundLists {
    const char *lower, *upper;
} BoundLists;

CufMemory runtime_memory(Memory memory);
BoundLists runtime_bounds_of(Site *site, Data data);
void runtime_prepare_to_allocate(Site *site, Data variable); // runtime_allocate does it itself
void runtime_allocate(Site *site, Data variable, BoundLists bounds, const char *stat,
                      const char *pinned);
void runtime_assign(Site *site, Data variable, Data source, bool keeps_bounds);
void runtime_bind(Site *site, const Symbol *variable, const char *name, const char *place);
void runtime_borrow(Site *site, Data variable, const char *address, const char *extents);
void runtime_align(Site *site, Data variable, const char *alignment, bool has_value);
void runtime_relocate(Site *site, Data variable, Memory memory);
void runtime_rehome(Site *site, Data variable, Memory home);
void runtime_rehome_components(Site *site, Data objects, const char *layout, bool to_host);
void runtime_open_if_on_host(Site *site, Data variable);          // until the site closes it
void runtime_clone(Site *site, int64_t size, const char *layout); // of `from` into `to`
void runtime_replace_copy(Site *site, const char *pointer, const char *subroutine);
void runtime_addresses(Site *site, Data addresses, Data elements, int offset);
void runtime_move_elements(Site *site, Data addresses, Data packed, bool scatters);
void runtime_mirror(Site *site, const char *list, Data data);
void runtime_view_mirror(Site *site, const char *list, Data data, const char *view);
void runtime_end_mirrors(Site *site, const char *list);
void runtime_warn_if_unreachable(Site *site, Data data, Name name);
void runtime_locate(Site *site, Data variable, const char *result);
void runtime_point_to(Site *site, Data pointer, Data variable); // of any type of the same size

// F2018 15.5.2.4: a dummy of assumed type cannot take a type with bindings or a finalizer.
bool runtime_needs_own_type(Type type);

void runtime_copy(Site *site, Data target, Data source);
void runtime_await_managed(Site *site, Data array);
void runtime_push_launch(Site *site, const Chevrons *chevrons);
void runtime_fail(Site *site, const char *cause);
void runtime_note_site(Site *site);
const char *runtime_place(Site *site); // the "file:line" that the runtime reports

// ---- expressions.c ----

bool site_has_text_of(const Site *site, const Expr *expr);

// After this the expression's text can be evaluated on the host. NULL is ignored.
void lower_value(Site *site, Expr *expr);

// After this the text designates the data where it is, or else can be evaluated on the host.
void lower_address(Site *site, Expr *expr);

// Evaluates now the subscripts that call functions, so that the text can be repeated.
void lower_fix_subscripts(Site *site, Expr *designator);

bool calls_function(Expr *expr);

// ---- checks.c ----

// For a lowered designator, and the data that holds it. Any other expression is ignored.
void check_allocated(Site *site, Expr *designator, bool may_be_unallocated);
void check_allocated_anywhere(Site *site, Expr *array); // host data too

// ---- calls.c ----

void lower_call(Site *site, Expr *call);
void lower_call_statement(Site *site, Stmt *stmt);

// ---- cudafor.c ----

// For a call whose arguments are lowered. Returns whether it has rewritten the call.
bool cudafor_lower_call(Site *site, const Expr *call);
void cudafor_note_sites(Site *site, const Call *call);
bool cudafor_is_transfer(const Call *call);
bool cudafor_takes_variable(const Call *call); // to allocate or free it
void cudafor_lower_call_statement(Site *site, const Expr *call);

// ---- extensions/default_kinds.c ----

// For a call whose arguments are lowered. Returns the assignments that must follow it.
StringList default_kinds_convert_arguments(Site *site, const Call *call);
void default_kinds_finish_call(Site *site, const Expr *call, StringList returns);
const char *default_kinds_converted(Site *site, const char *value, Type type); // to its kind

// ---- transfers.c ----

// Whether the runtime can be given the designator, before the statement starts.
bool transfer_can_take(const Site *site, Expr *designator);

// Copies to the host enough of a designator, lowered as an address, and makes its text name that.
void transfer_fetch(Site *site, Expr *designator);

const char *transfer_bounds_like(Site *site, Data model, int rank); // for ALLOCATE, or ""

// Assigns to data that is allocated and has the source's type.
void transfer_store(Site *site, Data target, Data source);

// The same, but an allocatable is first given the source's shape, or even its bounds.
void transfer_assign(Site *site, Data target, Data source, bool keeps_bounds);

// Follows gfortran's own copy into a designator, whose text can be repeated: under -gpu=managed,
// the components that it allocated on the host are moved.
void transfer_rehome(Site *site, Expr *target);
void lower_assignment(Site *site, Stmt *stmt);

// ---- copies.c: types that have CUDA allocatables ----

// The target is allocated, and does not overlap the source unless it is the source.
void copy_deeply(Site *site, Data target, Data source);
void copy_polymorphic(Site *site, Data target, Data source); // to an allocatable of its rank
Data hold_result(Site *site, const Expr *call); // in a temporary; the call is lowered already
bool may_hold_cuda_data(const Site *site, const Expr *value);   // as any type that the file knows
bool assignment_may_run_user_code(const Site *site, Type type); // a finalizer, or a defined one
void define_copier(Lowering *lowering, const TypeDefinition *definition);

// ---- managed_reductions.c ----

void await_reduced_arrays(Site *site, const Expr *call); // any intrinsic, once it is lowered

// ---- The rest of extensions/: what gfortran refuses ----

void site_note_extension(Site *site, Extension extension, Span span);
void extensions_lower_node(Site *site, Expr *expr);      // after its operands
void extensions_hold_base(Site *site, const Expr *base); // of a component or a binding
void extensions_lower_statement(Site *site, const Stmt *stmt);
void lower_format(Site *site, const Stmt *stmt);
void lower_truncation(Site *site, Expr *limit); // of a real, where an integer is wanted
void extensions_lower_unit(Lowering *lowering, const Unit *unit);
void lower_condition(Site *site, Expr *condition);
void mark_module_namesakes(Lowering *lowering, const Unit *unit);
void replace_refused_names(Lowering *lowering, const Program *program, const char *text,
                           Buffer *out);

// ---- openmp.c and openmp_sharing.c ----

void openmp_enter(Lowering *lowering, const Stmt *stmt); // any directive
void openmp_leave(Lowering *lowering, const Stmt *stmt); // any statement, once it is lowered
void openmp_lower_cycle(Site *site, const Stmt *cycle);
bool openmp_is_private(const Lowering *lowering, const Symbol *variable); // so its name is a copy's

// ---- storage.c: variables and their memory ----

// Whether the variable becomes allocatable in the lowering.
bool storage_is_made_allocatable(const Symbol *symbol);

// Whether it is an INTENT(OUT) device dummy with a default value. NULL is not.
bool storage_initializes_dummy(const Symbol *symbol);

// Makes a variable that host code names ready for use, if it is static. In static_data.c.
void storage_prepare(Site *site, const Symbol *variable, const char *name);

bool storage_can_allocate(Type type);

// Where allocating the designator puts it.
Memory storage_home(const Expr *designator);

// Allocates a variable, and gives it its type's default value. `stat` and `pinned` may be NULL.
void storage_allocate(Site *site, Data variable, BoundLists bounds, const char *stat,
                      const char *pinned);

void storage_give_default_value(Site *site, Data variable);

// For any call, once it is lowered: takes charge of a scalar result in device memory.
void storage_take_result(Site *site, const Expr *call);

// Before gfortran deallocates a variable.
void storage_forget_components(Site *site, Data variable);

// Adds what the current frame's CUDA variables need: attributes, memory, binders and locators.
void storage_define(Lowering *lowering, const Map *declared_bounds);

// ---- allocate.c ----

void lower_allocate(Site *site, Stmt *stmt);

// ---- declarations.c ----

// Notes in `declared_bounds` the BoundLists of each array that is made allocatable.
void lower_specification(Lowering *lowering, Stmt *stmt, Map *declared_bounds);
void lower_header(Lowering *lowering, Unit *unit);

// ---- generics.c ----

void generics_split_interface(Lowering *lowering, Stmt *stmt);
bool generics_is_absent(const Symbol *symbol); // from the module that gfortran sees; NULL is not
bool generics_has_submodules(const Scope *module);
void generics_keep_for_submodules(Lowering *lowering, const Unit *module);
void generics_split_bindings(Lowering *lowering, TypeDefinition *definition);

// The name by which to call the specific that the checker chose; NULL if gfortran will choose it.
const char *generics_name_of_choice(Site *site, const Call *call);
// A name for the specific itself, which is no generic's; NULL if it is private.
const char *generics_name_of_specific(Site *site, const Symbol *specific);

// The same for the procedure of a binding of the type, which may be private if that is abstract.
const char *generics_name_of_bound(Site *site, const DerivedType *type, const Symbol *binding);
// Whether gfortran sees a call of a generic as one of its specific, with no generic between.
bool generics_calls_directly(const Call *call);

// ---- stubs.c ----

// Turns a kernel into its launcher's caller, and a device procedure into an empty one.
void lower_device_procedure(Lowering *lowering, Unit *unit, bool is_abstract);

void declare_launcher(Site *site, const Procedure *kernel, const char *name);
// The actuals of a loop kernel start with a CufLoopLaunch, as a `cuf__integersN`, and the place.
void call_launcher(Site *site, const Procedure *kernel, SymbolList dummies, const char *actuals);

// ---- loops.c ----

int launch_integers(const LoopKernel *kernel); // how many its CufLoopLaunch has
void launch_nest(Site *site, const Nest *nest);

// ---- statements.c and units.c ----

const StatementText *statement_last_text(const Stmt *stmt);
void lower_statement(Lowering *lowering, Stmt *stmt);
void lower_moved_statement(Site *site, Stmt *stmt); // its text becomes one of the site's lines
void lower_block(Lowering *lowering, Stmt *stmt);
void lower_unit(Lowering *lowering, Unit *unit, bool is_abstract);
