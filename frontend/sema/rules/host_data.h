// How host code uses data. The rules for host code and its lowering both ask here, so that what one
// accepts the other can lower.
#pragma once

#include "frontend/ast/symbol.h"

// As host code sees it: a function's result can be device data, a named constant never is, and the
// locals of an attributes(host, device) procedure are host data.
Memory host_symbol_memory(const Symbol *symbol);
Memory host_memory(const Expr *expr);

static inline bool host_is_device_data(const Expr *expr) {
    return memory_is_device_only(host_memory(expr));
}

// Whether it is declared as host data, but -gpu=managed may have put it where the device can use
// it.
bool host_may_be_managed(const Expr *expr);

// For a loop kernel, which is given such data by value.
static inline bool host_is_out_of_reach(const Expr *expr) {
    return host_memory(expr) <= MEMORY_PINNED &&
           !(host_may_be_managed(expr) && (expr->rank || expr->kind == EXPR_SUBSCRIPT));
}

typedef enum HostUse {
    HOST_USE_VALUE,    // it is only read, so a copy on the host serves
    HOST_USE_ADDRESS,  // only its address and shape are needed
    HOST_USE_IN_PLACE, // host code may read or write it where it is
} HostUse;

bool host_has_cuda_dummy(const Procedure *procedure);
HostUse host_use_of_dummy(const Procedure *callee, const Symbol *dummy);

// `index` is into Call.actuals, or the intrinsic's arguments.
const Symbol *host_dummy_of(const Call *call, int index); // NULL when it is not known
HostUse host_use_of_actual(const Call *call, int index);
HostUse host_use_of_intrinsic_argument(const Expr *call, int index);

// Whether IGNORE_TKR lets data through to a C_PTR or C_DEVPTR with VALUE, as to C's `void *`.
bool host_takes_address_by_value(const Symbol *dummy, const Expr *actual);

// Whether gfortran passes this designator without gathering its elements into a temporary: it has
// no vector subscript, and selects no part of each element of an array.
bool host_is_direct(const Expr *designator);

// That, and it is not a section of a pointer or an associate name for such a designator, which
// gfortran gathers too.
bool host_has_whole_elements(const Expr *designator);

Expr *host_unconverted(Expr *expr);

// Whether a component at any depth passes the test. Pointers are not followed.
typedef bool ComponentTest(const Symbol *component);
bool host_type_has(Type type, ComponentTest *test);
bool host_type_has_finalizer(Type type); // its own or a parent's
bool host_component_is_allocatable(const Symbol *component);
bool host_component_has_default(const Symbol *component); // an allocatable one has: unallocated

// Whether it has device, managed or pinned allocatables, which gfortran must not copy.
bool host_type_needs_deep_copy(Type type);

// Whether it is a local or a component in device memory, whose type has allocatable components.
// gfortran is not told that type; see codegen/host/data/untyped.h. NULL is not.
bool host_is_untyped(const Symbol *symbol);
bool host_holds_cuda_data(const Expr *expr); // a variable or a result of such a type

// Whether the symbol names such a type, which may be the dynamic type of the expression.
bool host_may_have_cuda_type(const Expr *expr, const Symbol *type_name);
bool host_is_pointer_result(const Expr *expr);
