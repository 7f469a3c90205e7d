#include "frontend/sema/rules/host_data.h"

#include "frontend/ast/intrinsics/intrinsics.h"

Memory host_symbol_memory(const Symbol *symbol) {
    bool is_host = symbol->memory == MEMORY_THREAD || SYMBOL_HAS(symbol, PARAMETER);
    return is_host ? MEMORY_HOST : symbol->memory;
}

static const Procedure *interface_of(const Call *call) {
    return call->procedure ? call->procedure->procedure : NULL;
}

Memory host_memory(const Expr *expr) {
    if (expr->kind == EXPR_CALL) {
        const Procedure *callee = interface_of(&expr->call);
        return callee && callee->result ? host_symbol_memory(callee->result) : MEMORY_HOST;
    }
    Memory memory = expr_is_variable(expr) ? expr_memory(expr) : MEMORY_HOST;
    return memory == MEMORY_THREAD ? MEMORY_HOST : memory;
}

const Symbol *host_dummy_of(const Call *call, int index) {
    const Procedure *callee = interface_of(call);
    return callee && index < callee->dummies.count ? callee->dummies.items[index] : NULL;
}

bool host_has_cuda_dummy(const Procedure *procedure) {
    VEC_EACH (dummy, procedure->dummies)
        if (*dummy && host_symbol_memory(*dummy) != MEMORY_HOST)
            return true;
    return false;
}

// A library that gfortran compiled, such as MPI, cannot say `device`; it says "any data" instead.
static bool takes_any_memory(const Procedure *callee, const Symbol *dummy) {
    bool assumed_type = dummy->type.category == TYPE_ANY && !dummy->type.polymorphic;
    return (dummy->ignored & IGNORE_MEMORY) || assumed_type || (!callee->unit && dummy->ignored);
}

HostUse host_use_of_dummy(const Procedure *callee, const Symbol *dummy) {
    if (SYMBOL_HAS(dummy, VALUE) || callee->is_statement_function)
        return HOST_USE_VALUE;
    if (memory_is_device_only(host_symbol_memory(dummy)) || takes_any_memory(callee, dummy))
        return HOST_USE_ADDRESS;
    bool is_operand = callee->is_function && SYMBOL_HAS(callee->symbol, ELEMENTAL);
    return is_operand ? HOST_USE_VALUE : HOST_USE_IN_PLACE;
}

static bool is_c_address(Type type) {
    return type.category == TYPE_DERIVED && (derived_is(type.derived, "iso_c_binding", "c_ptr") ||
                                             derived_is(type.derived, "cuf_types", "c_devptr"));
}

static bool may_hold_address(Type type) {
    return type.category == TYPE_UNKNOWN || (type.category == TYPE_INTEGER && type.kind == 8) ||
           is_c_address(type) ||
           (type.category == TYPE_DERIVED && derived_is(type.derived, "iso_c_binding", "c_funptr"));
}

bool host_takes_address_by_value(const Symbol *dummy, const Expr *actual) {
    if (!SYMBOL_HAS(dummy, VALUE) || dummy->type.category != TYPE_DERIVED)
        return false;
    if (actual->kind == EXPR_PROCEDURE)
        return derived_is(dummy->type.derived, "iso_c_binding", "c_funptr");
    if (!is_c_address(dummy->type))
        return false;
    if (actual->rank > 0)
        return (dummy->ignored & IGNORE_RANK) || (!dummy->ignored && type_is_numeric(actual->type));
    return (dummy->ignored & IGNORE_TYPE) && expr_is_variable(actual) &&
           !may_hold_address(actual->type);
}

// Without an interface the address is passed, as a routine in C would want.
HostUse host_use_of_actual(const Call *call, int index) {
    const Symbol *dummy = host_dummy_of(call, index);
    const Expr *actual = call->actuals.items[index];
    if (!dummy || (actual && host_takes_address_by_value(dummy, actual)))
        return HOST_USE_ADDRESS;
    return host_use_of_dummy(interface_of(call), dummy);
}

HostUse host_use_of_intrinsic_argument(const Expr *call, int index) {
    const Intrinsic *intrinsic = call->intrinsic.which;
    switch (intrinsic->id) {
    case INTRINSIC_ASSOCIATED:
    case INTRINSIC_EXTENDS_TYPE_OF:
    case INTRINSIC_SAME_TYPE_AS: return HOST_USE_ADDRESS;
    case INTRINSIC_MOVE_ALLOC: return index < 2 ? HOST_USE_ADDRESS : HOST_USE_IN_PLACE;
    case INTRINSIC_C_F_POINTER: return index == 1 ? HOST_USE_ADDRESS : HOST_USE_VALUE;
    case INTRINSIC_SHAPE:
    case INTRINSIC_SIZE:
    case INTRINSIC_UBOUND:
        // gfortran gathers the elements in order to count them.
        if (!call->value && expr_has_vector_subscript(call->intrinsic.arguments.items[0]))
            return HOST_USE_VALUE;
        break;
    default: break;
    }
    if (intrinsic->class == INTRINSIC_CLASS_SUBROUTINE)
        return HOST_USE_IN_PLACE;
    return intrinsic->class == INTRINSIC_CLASS_INQUIRY && index == 0 ? HOST_USE_ADDRESS
                                                                     : HOST_USE_VALUE;
}

bool host_is_direct(const Expr *designator) {
    const Expr *base = expr_base(designator);
    if (!base)
        return true;
    if (designator->kind != EXPR_SUBSCRIPT)
        return base->rank <= 0 && host_is_direct(base);
    VEC_EACH (subscript, designator->subscript.subscripts)
        if ((*subscript)->kind != EXPR_RANGE && (*subscript)->rank > 0)
            return false;
    return host_is_direct(base);
}

bool host_has_whole_elements(const Expr *designator) {
    const Symbol *root = designator->rank ? expr_root_symbol(designator) : NULL;
    if (!host_is_direct(designator) || (root && root->points_to_parts))
        return false;
    return !root || !root->selector || !root->shape.rank || host_has_whole_elements(root->selector);
}

Expr *host_unconverted(Expr *expr) {
    while (expr->kind == EXPR_CONVERT)
        expr = expr->operation.left;
    return expr;
}

// A type may hold itself, and many paths may lead to one type, so each is entered once.
static bool type_has(Type type, ComponentTest *test, Arena *arena, Map *entered) {
    if (type.category != TYPE_DERIVED || map_get(entered, type.derived))
        return false;
    map_put(arena, entered, type.derived, entered);
    VEC_EACH (item, type.derived->components) {
        const Symbol *component = *item;
        bool holds = component->kind == SYMBOL_COMPONENT && !SYMBOL_HAS(component, POINTER);
        if (test(component) || (holds && type_has(component->type, test, arena, entered)))
            return true;
    }
    return false;
}

bool host_type_has(Type type, ComponentTest *test) {
    Arena scratch = {0};
    bool found = type_has(type, test, &scratch, &(Map){0});
    arena_release(&scratch);
    return found;
}

bool host_type_has_finalizer(Type type) {
    for (const DerivedType *t = type.category == TYPE_DERIVED ? type.derived : NULL; t;
         t = t->parent)
        if (t->has_final)
            return true;
    return false;
}

bool host_component_is_allocatable(const Symbol *component) {
    return SYMBOL_HAS(component, ALLOCATABLE);
}

bool host_component_has_default(const Symbol *component) {
    return component->initializer || symbol_is_indirect(component);
}

static bool is_cuda_allocatable(const Symbol *component) {
    return SYMBOL_HAS(component, ALLOCATABLE) && component->memory != MEMORY_HOST;
}

bool host_type_needs_deep_copy(Type type) {
    return host_type_has(type, is_cuda_allocatable);
}

bool host_is_untyped(const Symbol *symbol) {
    if (!symbol || symbol->memory != MEMORY_DEVICE || symbol->type.polymorphic ||
        SYMBOL_HAS(symbol, POINTER) || SYMBOL_HAS(symbol, PARAMETER))
        return false;
    bool is_local = symbol->kind == SYMBOL_VARIABLE && !symbol->is_dummy && !symbol->is_result &&
                    !symbol->selector && !symbol->cray_pointer && !symbol_is_static(symbol);
    return (is_local || symbol->kind == SYMBOL_COMPONENT) &&
           host_type_has(symbol->type, host_component_is_allocatable);
}

bool host_holds_cuda_data(const Expr *expr) {
    return (expr_is_variable(expr) || expr->kind == EXPR_CALL) &&
           host_type_needs_deep_copy(expr->type);
}

bool host_may_have_cuda_type(const Expr *expr, const Symbol *type_name) {
    if (!type_name->derived || !host_type_needs_deep_copy(type_derived(type_name->derived)))
        return false;
    if (expr->type.category != TYPE_DERIVED)
        return expr->type.polymorphic;
    return expr->type.polymorphic ? derived_extends(type_name->derived, expr->type.derived)
                                  : type_equal(type_derived(type_name->derived), expr->type);
}

bool host_is_pointer_result(const Expr *expr) {
    const Procedure *callee = expr->kind == EXPR_CALL ? interface_of(&expr->call) : NULL;
    return callee && callee->result && SYMBOL_HAS(callee->result, POINTER);
}

bool host_may_be_managed(const Expr *expr) {
    for (; expr; expr = expr_base(expr)) {
        const Symbol *whole = expr_whole_symbol(expr);
        if (whole && (whole->may_be_managed || host_may_be_managed(whole->selector)))
            return true;
    }
    return false;
}
