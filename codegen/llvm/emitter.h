// What the parts of the IR generator share: data in memory (Place), one element (Value), arrays
// that are computed an element at a time (Array), and the state of the function being written.
//
// Every bound, extent, stride, index and length here is an i64. Strides are in bytes.
#pragma once

#include "codegen/llvm/device_ir.h"
#include "codegen/llvm/scalar/scalar.h"
#include "frontend/effects/overlap.h"
#include "frontend/support/diagnostics.h"

typedef struct Place Place;

typedef struct Dimension {
    LLVMValueRef lower, extent, stride;
    // With a vector subscript, element k is (vector[k] - vector_lower) strides from the address.
    const Place *vector;
    LLVMValueRef vector_lower;
} Dimension;

// The address keeps its address space; it is made generic only to be stored or passed.
struct Place {
    Type type;
    LLVMValueRef address;  // of the first element
    LLVMValueRef length;   // of a character type
    LLVMValueRef is_small; // if not NULL, whether it has under CUF_SMALL_ELEMENTS, with its gaps
    LLVMValueRef offset;   // if not NULL, minus the sum of lower * stride
    bool has_far_origin;   // its bounds, and so that sum, may be far larger than it is
    // If not NULL, the array whose elements these really are; see sequences.c. An array's address
    // is then not one in memory. An element's is, and `position` is the other.
    const Place *sequence;
    LLVMValueRef position;
    int rank;
    Dimension *dimensions;
    int64_t most_elements; // 0 when no bound is known
    bool contiguous;       // known to be
    bool is_volatile, is_texture;
    const char *name;   // of the variable, for reports; may be NULL
    LLVMValueRef slice; // of an element; see target/aliasing/slices.h. May be NULL
    int alignment;      // of a scalar, if it is known to pass its type's
};

// A number or logical is `ref` itself. For a character or derived type, `ref` is its address.
typedef struct Value {
    Type type;
    LLVMValueRef ref;
    LLVMValueRef length;
} Value;

typedef struct Emitter Emitter;
typedef struct Array Array;
typedef struct DebugInfo DebugInfo;
typedef struct LoopState LoopState;

// Indices count from 0. It may add blocks.
typedef Value ElementReader(Emitter *e, const Array *array, const LLVMValueRef *index);

// An expression whose scalars and function results have been computed. Rank 0 is a scalar.
struct Array {
    Type type;
    int rank;
    LLVMValueRef extents[MAX_RANK];
    LLVMValueRef length;
    int64_t most_elements;
    bool costly;        // so it should be stored if its elements are read more than once
    const Place *place; // if it is in memory
    ElementReader *read;
    const Expr *expr;
    const Array **operands;
    Value scalar;
};

// A pointer or allocatable has a descriptor, unless it came from the host by value.
typedef struct Variable {
    Place place;
    LLVMValueRef descriptor;
} Variable;

// A point to which the stack returns. Nothing is emitted for one under which it never grows.
typedef struct StackMark {
    struct StackMark *outer;
    LLVMBasicBlockRef block;
    LLVMValueRef after; // the instruction before it, if any
    LLVMValueRef pointer, bytes_left;
} StackMark;

typedef struct Jump {
    LLVMBasicBlockRef block;
    const StackMark *mark;
} Jump;

typedef VEC(LLVMValueRef) ValueList;

// What a call knows of a dummy, or of a variable that the callee captures, that an address cannot
// say. The callee has an instance for each set of these.
typedef struct Trait {
    const Symbol *symbol;
    Type type;             // the dynamic type
    const Place *sequence; // may be NULL
} Trait;

typedef VEC(Trait) TraitList;

// The function being written.
typedef struct Frame {
    const Procedure *procedure;
    LLVMValueRef function, thread;
    LLVMValueRef is_joined;     // in a kernel with Procedure.unjoined: whether it does not run that
    LLVMValueRef is_usual;      // in a kernel: whether this is CUF_VARIANT_USUAL on a GPU
    LLVMValueRef sets_defaults; // in a kernel that has one, the parameter of defaults.c
    LLVMValueRef spread_word;   // in a kernel whose loops are spread on this target
    LLVMValueRef own_first;     // the first index of a spread loop's part, after its warm-up
    LLVMValueRef stack_left;    // the address of the count of bytes that automatic data may take
    LLVMValueRef result;        // where the caller wants a result that is not one LLVM value
    LLVMBasicBlockRef locals, exit;
    Map variables;    // Symbol to Variable
    Map arguments;    // dummy Symbol to its first parameter, as `LLVMValueRef *`
    Map traits;       // Symbol to Trait
    Map labels;       // label to Jump
    Map leaves;       // Stmt to two Jumps: its EXIT and its CYCLE
    Map wide_indices; // the Symbol of a loop kernel's index to its value as an i64
    Map vectors;      // Expr to its Place, while a loop kernel's group is written
    Map rooms;        // Symbol to the bytes of memory behind it, when bounds are checked
    bool speculates;  // addresses may go unused, so nothing is checked
    bool has_automatic_data;
    LoopState *loop; // in a loop kernel
    StackMark *mark;
    LLVMValueRef dynamic_shared_used;        // by the automatic arrays that now exist, in bytes
    LLVMMetadataRef debug_scope, debug_line; // NULL without debug information
} Frame;

typedef struct QueuedFunction {
    const Procedure *procedure;
    LLVMValueRef function;
    bool gives_shape;
    TraitList traits; // of its first caller
} QueuedFunction;

struct Emitter {
    Ir ir;
    Arena *arena;
    const Program *program;
    DeviceIr *device;
    Map functions;  // the Name of an instance to its function
    Map globals;    // Constant, or saved Symbol, to global variable
    Map names;      // the address of a Value in memory to its Place's name
    Map components; // Symbol to its COMPONENT_KIND metadata
    Map accessors;  // Symbol to the name of its Storage's accessor
    VEC(QueuedFunction) queue;
    DebugInfo *debug; // NULL when none is wanted
    Frame frame;
    Location at; // of the statement being written
};

// support.c: reports the types and statements that no target has.
void check_supported(Context *context, const Procedure *procedure);
void check_static_size(Context *context, const Symbol *variable);
Value unsupported_value(Emitter *e, const Expr *expr, const char *what);

// places.c
bool type_is_in_memory(Type type);
LLVMValueRef place_element_size(Emitter *e, const Place *place);
Place place_contiguous(Emitter *e, Type type, LLVMValueRef address, LLVMValueRef length, int rank,
                       const LLVMValueRef *extents);
Place place_temporary(Emitter *e, Type type, LLVMValueRef length, int rank,
                      const LLVMValueRef *extents, int64_t most_elements);
Place place_of_constant(Emitter *e, const Constant *constant);
Place place_of_value(Emitter *e, Value value); // a number is stored first
Place place_element(Emitter *e, const Place *place, const LLVMValueRef *index);
Place place_flattened(Emitter *e, const Place *place); // of a contiguous one
LLVMValueRef place_count(Emitter *e, const Place *place);
LLVMValueRef place_is_contiguous(Emitter *e, const Place *place);
bool place_has_vector(const Place *place);
Value place_load(Emitter *e, const Place *place);
void place_store(Emitter *e, const Place *place, Value value);
Value value_copy(Emitter *e, Value value); // so that later stores cannot change it
LLVMValueRef add_global_data(Emitter *e, const Constant *constant);

// stack.c
LLVMValueRef stack_fixed(Emitter *e, int64_t bytes, int alignment);
LLVMValueRef stack_variable(Emitter *e, LLVMTypeRef type, LLVMValueRef initial);
LLVMValueRef stack_dynamic(Emitter *e, LLVMValueRef bytes);
void stack_charge(Emitter *e, LLVMValueRef bytes);
void stack_open(Emitter *e, StackMark *mark);
void stack_close(Emitter *e, StackMark *mark);
void stack_unwind_to(Emitter *e, const StackMark *mark);

// messages.c
void emit_failure_if(Emitter *e, LLVMValueRef condition, const char *cause);
void emit_failed_check(Emitter *e, Location at, const char *text, ValueList numbers,
                       LLVMBasicBlockRef next);
void emit_io(Emitter *e, const Stmt *stmt);
void emit_stop(Emitter *e, const Stmt *stmt);

// variables.c
const Variable *variable_of(Emitter *e, const Symbol *symbol);
void variable_bind(Emitter *e, const Symbol *symbol, Variable variable);
void bind_scope(Emitter *e, const Scope *scope);
Place place_as_declared(Emitter *e, const Symbol *symbol, LLVMValueRef address,
                        LLVMValueRef length);
void initialize_by_default(Emitter *e, const Place *place);
bool symbol_has_accessor(const Symbol *symbol);
bool symbol_has_descriptor(const Symbol *symbol);

// descriptors.c
// CUF_STRICT checks a kernel's parameters at the launch, and other addresses where they are read.
LLVMValueRef barred_if_host(Emitter *e, LLVMValueRef address, Name name); // a generic one
LLVMValueRef descriptor_new(Emitter *e, int rank);
bool describes_components(const Emitter *e); // see codegen/target/aliasing/components.c
Place descriptor_read(Emitter *e, LLVMValueRef descriptor, const Symbol *symbol);
void descriptor_write(Emitter *e, LLVMValueRef descriptor, const Place *place, bool in_elements);
LLVMValueRef descriptor_of(Emitter *e, const Expr *expr); // NULL if it has none
void emit_pointer_assignment(Emitter *e, const Stmt *stmt);
void emit_nullify(Emitter *e, const Expr *pointer);
void emit_c_f_pointer(Emitter *e, const Expr *call);
Place pointer_target(Emitter *e, const Expr *expr, const Symbol *pointer);

// designators.c. place_of takes any expression, and stores one that is not in memory.
Place place_of(Emitter *e, const Expr *expr);
Place place_or_nothing(Emitter *e, const Expr *expr); // it may be absent or unallocated
LLVMValueRef component_address(Emitter *e, const Place *object, const Symbol *component);
Place place_of_component(Emitter *e, const Place *object, const Symbol *component);
LLVMValueRef launched_word(Emitter *e, Predefined which, int axis); // from 0, in the real grid
LLVMValueRef thread_word(Emitter *e, Predefined which, int axis);

// values.c
Value value_of(Emitter *e, const Expr *expr);
LLVMValueRef index_of(Emitter *e, const Expr *expr);     // an integer, as i64
LLVMValueRef condition_of(Emitter *e, const Expr *expr); // a logical, as i1
LLVMValueRef value_as_index(Emitter *e, Value value);
Value value_from_index(Emitter *e, LLVMValueRef index, Type type);
Value value_from_bit(Emitter *e, LLVMValueRef bit, Type type);
Value value_zero(Emitter *e, Type type);
Value value_select(Emitter *e, LLVMValueRef condition, Value yes, Value no);
ExprList elemental_operands(Emitter *e, const Expr *expr);
Value apply_elemental(Emitter *e, const Expr *expr, const Value *operands);

// arrays.c
typedef struct Counter {
    LLVMValueRef variable, index;
    LLVMBasicBlockRef test, done;
    StackMark mark;
} Counter;

typedef struct LoopNest {
    int rank;
    Counter counters[MAX_RANK];
    LLVMValueRef index[MAX_RANK];
} LoopNest;

LLVMValueRef counter_open(Emitter *e, Counter *counter, LLVMValueRef count);
void counter_close(Emitter *e, Counter *counter);
void nest_open(Emitter *e, LoopNest *nest, int rank, const LLVMValueRef *extents);
void nest_close(Emitter *e, LoopNest *nest);
Array *array_new(Emitter *e, const Expr *expr, ElementReader *read);
Array *array_of(Emitter *e, const Expr *expr); // NULL for NULL
Array *array_of_place(Emitter *e, Place place);
Value array_element(Emitter *e, const Array *array, const LLVMValueRef *index);
void index_in_order(Emitter *e, int rank, const LLVMValueRef *extents, LLVMValueRef position,
                    LLVMValueRef *index);
LLVMValueRef array_count(Emitter *e, const Array *array);
Place array_copy(Emitter *e, const Array *array);      // a contiguous temporary
Place array_in_memory(Emitter *e, const Array *array); // copies only if it must
void array_store(Emitter *e, const Place *target, const Array *source, const Array *mask);

// constructors.c
Place place_of_constructor(Emitter *e, const Expr *expr);
Value value_of_structure(Emitter *e, const Expr *expr);

// characters.c
void character_assign(Emitter *e, const Place *target, Value source);
LLVMValueRef character_compare(Emitter *e, Operator op, Value left, Value right);
Value character_operation(Emitter *e, const Expr *expr, const Value *operands);
bool character_intrinsic(Emitter *e, const Expr *call, const Value *arguments, Value *result);
Value character_trim(Emitter *e, Value string);
Value character_repeat(Emitter *e, Value string, LLVMValueRef copies);

// intrinsics.c, reductions.c, transformations.c. The last two return NULL for other intrinsics.
Array *array_of_intrinsic(Emitter *e, const Expr *call); // one that is not elemental
Value apply_elemental_intrinsic(Emitter *e, const Expr *call, const Value *arguments);
void emit_intrinsic_subroutine(Emitter *e, const Expr *call);
Array *array_of_reduction(Emitter *e, const Expr *call);
Array *array_of_transformation(Emitter *e, const Expr *call);
Value value_of_conditional(Emitter *e, const Expr *merge);
bool is_trim_call(const Expr *expr);
Value trimmed_copy(Emitter *e, const Expr *call);
bool may_be_absent_dummy(const Expr *argument);
// kernel/loop_warps.c. Returns false for any other intrinsic.
bool lane_intrinsic(Emitter *e, const Expr *call, const Value *arguments, Value *result);

// For DIM arguments, which need not be constant.
LLVMValueRef dimension_of(Emitter *e, const Array *dim, int rank);
LLVMValueRef list_element(Emitter *e, const LLVMValueRef *list, int count, LLVMValueRef index);
void list_without(Emitter *e, const LLVMValueRef *list, int count, LLVMValueRef index,
                  LLVMValueRef *shorter);
void list_with(Emitter *e, const LLVMValueRef *list, int count, LLVMValueRef index,
               LLVMValueRef item, LLVMValueRef *longer);

// assignments.c, forall.c
void emit_assignment(Emitter *e, const Stmt *stmt, const Array *mask);
void emit_where(Emitter *e, const Stmt *stmt, const Array *control);
void emit_forall(Emitter *e, const Stmt *stmt);
StmtList assignments_in(Emitter *e, const Stmt *stmt);
bool require_shallow_copy(Emitter *e, Type type, Location at);

// loops.c
typedef struct CountedLoop {
    Place variable;
    LLVMValueRef first, last, step, remaining, passed;
    LLVMBasicBlockRef body, next, done;
} CountedLoop;

CountedLoop loop_limits(Emitter *e, const LoopControl *control);
LLVMValueRef loop_trip_count(Emitter *e, const CountedLoop *loop);
void loop_open(Emitter *e, CountedLoop *loop);
void loop_close(Emitter *e, CountedLoop *loop);
void emit_do(Emitter *e, const Stmt *stmt);
void emit_do_concurrent(Emitter *e, const Stmt *stmt);

// spread_loops.c. The first is as launched_word, in the user's grid. What is written from
// open_piece until fall_into its result, unless that is NULL, runs only in the statement's parts.
LLVMValueRef unspread_word(Emitter *e, Predefined which, int axis);
LLVMBasicBlockRef open_piece(Emitter *e, const Stmt *stmt);
void narrow_to_part(Emitter *e, const Stmt *stmt, CountedLoop *loop); // if it is spread

// statements.c
void emit_statements(Emitter *e, StmtList statements);
void leave_construct(Emitter *e, const Stmt *construct, bool cycles);
void set_leaves(Emitter *e, const Stmt *construct, LLVMBasicBlockRef exit, LLVMBasicBlockRef cycle);

// procedures.c: the calling convention.
bool result_is_in_memory(const Procedure *procedure);
bool procedure_is_foreign(const Procedure *procedure);
bool dummy_takes_length(const Symbol *dummy);
int dummy_word_count(Emitter *e, const Symbol *dummy);
void pass_captures(Emitter *e, const Procedure *callee, ValueList *arguments);
LLVMValueRef function_of(Emitter *e, const Procedure *procedure, bool gives_shape);
void note_trait(Emitter *e, TraitList *list, const Symbol *symbol, const Place *actual);
LLVMValueRef instance_of(Emitter *e, const Procedure *procedure, bool gives_shape,
                         TraitList traits);
LLVMValueRef linked_function_of(Emitter *e, const Procedure *procedure, bool gives_shape);
LLVMValueRef add_function(Emitter *e, const char *name, LLVMTypeRef type, bool always_inline);
void frame_open(Emitter *e, const Procedure *procedure, LLVMValueRef function);
void frame_run(Emitter *e);
void frame_close(Emitter *e, LLVMValueRef result);
void emit_queued_function(Emitter *e, QueuedFunction queued);
Variable bind_dummy(Emitter *e, const Symbol *dummy, const LLVMValueRef *words);
Place place_from_host_array(Emitter *e, const Symbol *symbol, const LLVMValueRef *words);
void bind_capture(Emitter *e, const Symbol *symbol, const LLVMValueRef *words);

// kernels.c
void emit_kernel(Emitter *e, const Procedure *kernel);
DeviceKernel kernel_layout(Emitter *e, const Procedure *procedure);
void count_static_shared(Emitter *e, DeviceKernel *kernel);

// debug_lines.c, debug_variables.c. They do nothing unless debug information is wanted.
typedef struct DebugScope {
    const Scope *scope;
    LLVMMetadataRef outer;
    LLVMBasicBlockRef start, body;
} DebugScope;

void debug_start(Emitter *e);
void debug_finish(Emitter *e);
void debug_open_procedure(Emitter *e);
void debug_close_procedure(Emitter *e);
void debug_at(Emitter *e, Location at); // the line of what is built from now on; may be NOWHERE
void debug_resume(Emitter *e);          // after the builder was moved, which changes its line
DebugScope debug_open_scope(Emitter *e, const Scope *scope, Location at); // once it is bound
void debug_close_scope(Emitter *e, const DebugScope *open);

// sites.c. The first two return the instruction.
LLVMValueRef site_mark(Emitter *e, LLVMValueRef instruction, const char *name, const char *source);
LLVMValueRef site_mark_access(Emitter *e, LLVMValueRef access, const Place *place);
void site_mark_iteration(Emitter *e, LLVMValueRef number, int depth);

// exports.c
void emit_exports(Emitter *e);

// loop_kernels.c
void emit_loop_kernel(Emitter *e, const LoopKernel *kernel);

// loop_variables.c. They do nothing for other statements and designators.
void note_loop_assignments(Emitter *e, const Stmt *stmt);
void check_read_in_loop(Emitter *e, const Expr *expr);

// cuda.c
void converge_warp(Emitter *e); // on the CPU, lets the lanes that are behind catch up
Array *array_of_cuda_intrinsic(Emitter *e, const Expr *expr, const Procedure *callee);

// calls.c, arguments.c and elemental_calls.c
bool may_be_absent(const Symbol *dummy, const Expr *actual);
Array *array_of_call(Emitter *e, const Expr *call);
Place place_of_pointer_call(Emitter *e, const Expr *call);
void emit_call_on(Emitter *e, const Expr *call, const Place *scalars); // one for each dummy
void emit_subroutine_call(Emitter *e, const Expr *call, const Array *mask);
