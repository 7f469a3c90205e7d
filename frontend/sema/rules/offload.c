#include "frontend/sema/rules/offload.h"

#include "frontend/ast/intrinsics/reductions.h"
#include "frontend/effects/overlap.h"
#include "frontend/sema/rules/host_data.h"

// ---- Expressions ----

bool device_has_type(Type type) {
    if (type.category == TYPE_CHARACTER)
        return type.kind == 1 && type.length != LENGTH_UNKNOWN;
    if (type.category == TYPE_DERIVED)
        return !type.polymorphic && type_size(type) >= 0 && !host_type_has_finalizer(type) &&
               !host_type_has(type, host_component_is_allocatable);
    return (type_is_numeric(type) || type.category == TYPE_LOGICAL) && type.kind <= 8;
}

static const Procedure *callee_of(const Expr *expr) {
    return expr->kind == EXPR_CALL && expr->call.procedure ? expr->call.procedure->procedure : NULL;
}

bool calls_device_function(const Expr *expr) {
    return callee_of(expr) && callee_of(expr)->on_device;
}

static bool is_only_for_device(const Expr *expr) {
    return callee_of(expr) && !callee_of(expr)->on_host;
}

bool is_elemental_reference(const Expr *expr) {
    return expr_is_elemental(expr) ||
           (callee_of(expr) && SYMBOL_HAS(expr->call.procedure, ELEMENTAL));
}

static bool rearranges(const Expr *expr) {
    IntrinsicId id =
        expr->kind == EXPR_INTRINSIC ? expr->intrinsic.which->id : INTRINSIC_COUNT_OF_IDS;
    return expr->kind == EXPR_ARRAY || id == INTRINSIC_TRANSPOSE || id == INTRINSIC_SPREAD ||
           id == INTRINSIC_RESHAPE || id == INTRINSIC_CSHIFT || id == INTRINSIC_EOSHIFT;
}

static void check_operand_type(Expr **operand, void *is_known) {
    *(bool *)is_known &=
        (*operand)->kind == EXPR_IMPLIED_DO ||
        ((*operand)->rank != RANK_UNKNOWN &&
         (device_has_type((*operand)->type) || (*operand)->type.category == TYPE_BOZ));
}

static bool device_has_types_of(const Expr *expr) {
    bool has = expr->rank != RANK_UNKNOWN && device_has_type(expr->type);
    expr_visit_operands((Expr *)expr, check_operand_type, &has);
    return has;
}

// BOUNDARY or PAD, which could not be copied to the device if it were absent.
static bool pads_with_optional_host_array(const Expr *call) {
    if (call->kind != EXPR_INTRINSIC || (call->intrinsic.which->id != INTRINSIC_EOSHIFT &&
                                         call->intrinsic.which->id != INTRINSIC_RESHAPE))
        return false;
    const Expr *padding = call->intrinsic.arguments.items[2];
    return expr_is_optional_dummy(padding) && padding->rank &&
           host_memory(padding) < MEMORY_MANAGED;
}

bool device_computes(const Expr *expr) {
    return (is_elemental_reference(expr) || rearranges(expr)) &&
           !pads_with_optional_host_array(expr) &&
           (expr->kind != EXPR_CALL || calls_device_function(expr)) && device_has_types_of(expr);
}

typedef struct Operands {
    const Expr *first_device_array;
    bool has_others, has_host_array, has_managed_array, calls_device;
    bool host_reads_device; // to compute an operand
} Operands;

// `a(1:n)` and `a(2:m)` are of one array.
static const Expr *array_in(const Expr *designator) {
    while (designator->kind == EXPR_SUBSCRIPT || designator->kind == EXPR_COMPLEX_PART)
        designator = expr_base(designator);
    return designator;
}

// Scalars do not count, since the host gets each of those by itself.
static void find_device_array(Expr **expr, void *found) {
    if ((*expr)->rank == 0 || (*expr)->value)
        return;
    *(bool *)found |= host_is_device_data(*expr) || is_only_for_device(*expr);
    expr_visit_operands(*expr, find_device_array, found);
}

static bool uses_device_array(Expr *expr) {
    bool found = false;
    find_device_array(&expr, &found);
    return found;
}

static void find_arrays(Expr **slot, void *state) {
    Operands *found = state;
    Expr *expr = *slot;
    if (expr->rank <= 0 || expr->value)
        return;
    if (device_computes(expr)) {
        found->calls_device |= is_only_for_device(expr);
        expr_visit_operands(expr, find_arrays, found);
        return;
    }
    if (has_own_nests(expr) || (host_is_device_data(expr) && device_has_type(expr->type))) {
        found->first_device_array = found->first_device_array ?: expr;
        found->has_others |= !expr_same(array_in(found->first_device_array), array_in(expr));
    } else {
        const Symbol *root = expr_root_symbol(expr);
        *(host_memory(expr) == MEMORY_MANAGED ? &found->has_managed_array
                                              : &found->has_host_array) = true;
        found->host_reads_device |=
            (!root || root->shape.kind == SHAPE_ASSUMED_SIZE) && uses_device_array(expr);
    }
    if (device_has_type(expr->type))
        expr_visit_subscripts(expr, find_arrays, found);
}

static Operands operands_of(const Expr *expr) {
    Operands found = {0};
    find_arrays((Expr **)&expr, &found);
    return found;
}

bool is_device_array(const Expr *expr) {
    Operands found = operands_of(expr);
    return found.first_device_array || found.calls_device;
}

static bool can_have_own_nests(const Expr *expr) {
    if (expr->kind != EXPR_INTRINSIC || expr->value)
        return false;
    IntrinsicId id = expr->intrinsic.which->id;
    Expr *const *arguments = expr->intrinsic.arguments.items;
    bool can = intrinsic_is_reduction(id)
                   ? id == INTRINSIC_FINDLOC || arguments[0]->type.category != TYPE_CHARACTER
                   : id == INTRINSIC_MATMUL || id == INTRINSIC_UNPACK ||
                         (id == INTRINSIC_PACK && !expr_is_optional_dummy(arguments[2]));
    return can && device_has_types_of(expr);
}

bool has_own_nests(const Expr *expr) {
    if (!can_have_own_nests(expr))
        return false;
    Operands found = {0};
    expr_visit_operands((Expr *)expr, find_arrays, &found);
    return !found.host_reads_device && (found.first_device_array || found.calls_device ||
                                        (found.has_managed_array && expr->intrinsic.stream));
}

// A section of managed data is the host's to read, as in an assignment.
static void check_whole_managed(Expr **operand, void *are) {
    *(bool *)are &= !(*operand)->rank ||
                    (host_memory(*operand) == MEMORY_MANAGED && expr_whole_symbol(*operand) &&
                     host_is_direct(*operand) && !expr_is_optional_dummy(*operand));
}

bool reduces_whole_managed(const Expr *expr) {
    bool does = can_have_own_nests(expr) && intrinsic_is_in_cudafor(expr->intrinsic.which->id);
    if (does)
        expr_visit_operands((Expr *)expr, check_whole_managed, &does);
    return does;
}

static void find_device_use(Expr **slot, void *found) {
    Expr *expr = *slot;
    if (expr->value ||
        (expr->kind == EXPR_INTRINSIC && expr->intrinsic.which->class == INTRINSIC_CLASS_INQUIRY))
        return;
    *(bool *)found |= host_is_device_data(expr) || is_only_for_device(expr);
    expr_visit_operands(expr, find_device_use, found);
}

bool needs_device(const Expr *expr) {
    bool found = false;
    find_device_use((Expr **)&expr, &found);
    return found;
}

bool offloads_value(const Expr *expr) {
    if (has_own_nests(expr))
        return true;
    if (expr->rank <= 0 || !device_computes(expr))
        return false;
    Operands found = operands_of(expr);
    return found.calls_device || (found.has_others && !found.has_host_array);
}

// ---- Statements ----

static void find_reduction(Expr **scalar, void *found) {
    *(bool *)found |= has_own_nests(*scalar);
    if (device_computes(*scalar))
        expr_visit_operands(*scalar, find_reduction, found);
}

// Any other is a copy, which also allocates its target or brings constant data up to date.
static bool offloads_scalar(const Expr *target, Expr *value) {
    const Symbol *whole = expr_whole_symbol(target);
    bool reduces = false;
    find_reduction(&value, &reduces);
    return reduces && host_memory(target) != MEMORY_CONSTANT &&
           !(whole && SYMBOL_HAS(whole, ALLOCATABLE));
}

static bool offloads_assignment(const Expr *target, Expr *value) {
    if (target->rank == RANK_UNKNOWN || !expr_is_variable(target) || !host_is_device_data(target) ||
        !device_has_type(target->type) || !device_has_type(value->type) ||
        value->rank == RANK_UNKNOWN)
        return false;
    if (!target->rank)
        return !value->rank && offloads_scalar(target, value);
    if (host_is_direct(target))
        return is_device_array(value) &&
               (device_computes(value) || has_own_nests(value) || !host_is_direct(value));
    Operands subscripts = {0};
    expr_visit_subscripts((Expr *)target, find_arrays, &subscripts);
    return !value->rank || is_device_array(value) || subscripts.first_device_array;
}

typedef struct Construct {
    bool needs_device, assigns_host, assigns_device;
} Construct;

static void survey_construct(Stmt *stmt, void *state) {
    Construct *construct = state;
    construct->assigns_device |=
        stmt->kind == STMT_ASSIGNMENT &&
        (host_is_device_data(stmt->assignment.target) ||
         (stmt->assignment.defined && needs_device(stmt->assignment.defined)));
    if (stmt->kind == STMT_ASSIGNMENT)
        construct->assigns_host |= stmt->assignment.defined ||
                                   host_memory(stmt->assignment.target) < MEMORY_MANAGED ||
                                   !device_has_type(stmt->assignment.target->type);
    else if (stmt->kind == STMT_POINTER_ASSIGNMENT)
        construct->assigns_host = true;
    stmt_visit_expressions(stmt, find_device_use, &construct->needs_device);
    stmt_visit_children(stmt, survey_construct, construct);
}

bool offloads_statement(const Stmt *stmt) {
    if (stmt->kind == STMT_ASSIGNMENT)
        return !stmt->assignment.defined &&
               offloads_assignment(stmt->assignment.target, stmt->assignment.value);
    Construct construct = {0};
    if (stmt->kind == STMT_WHERE || stmt->kind == STMT_FORALL)
        survey_construct((Stmt *)stmt, &construct);
    return construct.needs_device && !construct.assigns_host;
}

bool only_reads_device(const Stmt *stmt) {
    Construct construct = {0};
    survey_construct((Stmt *)stmt, &construct);
    return construct.needs_device && !construct.assigns_device;
}
