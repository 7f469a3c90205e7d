#include "frontend/sema/rules/exposed_data.h"

#include "frontend/ast/linkage.h"
#include "frontend/sema/intrinsics/intrinsics_table.h"
#include "frontend/sema/parts.h"
#include "frontend/sema/rules/host_data.h"

// ---- Constant data ----

static void note_address(Checker *checker, const Expr *actual) {
    Symbol *root = actual ? expr_root_symbol(actual) : NULL;
    while (root && root->selector)
        root = expr_root_symbol(root->selector);
    if (!root || root->memory != MEMORY_CONSTANT || !linkage_has_record(root))
        return;
    VEC_EACH (known, checker->program->exposed_constants)
        if (*known == root)
            return;
    VEC_PUSH(ARENA_OF(checker), &checker->program->exposed_constants, root);
}

// The runtime sees what its own copies and fills write.
static bool is_transfer(const Symbol *procedure) {
    return procedure && procedure->owner && procedure->owner->kind == SCOPE_MODULE &&
           name_is(procedure->owner->name, "cuf_transfers") &&
           !name_is(procedure->name, "cuf_get_symbol_address");
}

// ---- Any CUDA memory ----

static bool is_cuda_data(const Expr *expr) {
    return expr && (host_memory(expr) != MEMORY_HOST || host_holds_cuda_data(expr) ||
                    (expr->type.category == TYPE_DERIVED &&
                     derived_is(expr->type.derived, "cuf_types", "c_devptr")));
}

// The runtime stands between the program and these, but for those of its own that give addresses.
static bool goes_through_runtime(const Symbol *symbol) {
    const Scope *module = scope_module(symbol->owner);
    if (module && module->unit && module->unit->is_supplied)
        return !name_is(symbol->name, "cuf_devloc") &&
               !name_is(symbol->name, "cuf_get_symbol_address") &&
               !text_after(symbol->name, "cuf_pointer_get_attributes");
    return text_after(symbol->name, "mpi_") && !symbol->binding_label;
}

static bool is_external(const Symbol *symbol) {
    const Procedure *callee = symbol->procedure;
    return !callee || (!callee->on_device && callee->scope->kind == SCOPE_INTERFACE_BODY &&
                       !SYMBOL_HAS(symbol, MODULE));
}

static void note_receiver(Checker *checker, Name name) {
    VEC_EACH (known, checker->program->data_receivers)
        if (*known == name)
            return;
    VEC_PUSH(ARENA_OF(checker), &checker->program->data_receivers, name);
}

// A procedure of CUDA Fortran that declares the data as what it is answers for it in its own file.
static void note_argument(Checker *checker, const Call *call, int index) {
    const Expr *actual = call->actuals.items[index];
    const Symbol *dummy = host_dummy_of(call, index), *symbol = call->procedure ?: call->generic;
    if (!is_cuda_data(actual) || (symbol && goes_through_runtime(symbol)))
        return;
    bool is_device = host_is_device_data(actual);
    bool is_for_c = symbol && SYMBOL_HAS(symbol, BIND) && is_external(symbol);
    if (is_device ? host_use_of_actual(call, index) == HOST_USE_VALUE
                  : host_memory(actual) != MEMORY_HOST && !is_for_c)
        return;
    bool is_disguised = is_device && dummy && !memory_is_device_only(host_symbol_memory(dummy));
    if (!call->procedure || is_for_c || is_disguised || symbol->is_dummy ||
        SYMBOL_HAS(symbol, POINTER))
        checker->program->shares_memory = true;
    else if (!call->binding && is_external(symbol))
        note_receiver(checker, symbol->name);
}

// ---- The scan ----

static void note_exposure(Checker *checker, const Expr *data) {
    note_address(checker, data);
    checker->program->shares_memory |= is_cuda_data(data);
}

static void scan_call(Checker *checker, const Call *call) {
    const Procedure *callee = call->procedure ? call->procedure->procedure : NULL;
    for (int i = 0; i < call->actuals.count && !is_transfer(call->procedure); i++) {
        const Symbol *dummy = callee && i < callee->dummies.count ? callee->dummies.items[i] : NULL;
        if (!dummy || !(SYMBOL_HAS(dummy, INTENT_IN) || SYMBOL_HAS(dummy, VALUE)))
            note_address(checker, call->actuals.items[i]);
        note_argument(checker, call, i);
    }
}

static void scan_expr(Expr **slot, void *state) {
    Checker *checker = state;
    Expr *expr = *slot;
    if (expr->kind == EXPR_CALL)
        scan_call(checker, &expr->call);
    if (expr->kind == EXPR_OPAQUE)
        VEC_EACH (operand, expr->operands)
            note_exposure(checker, *operand);
    if (expr->kind == EXPR_INTRINSIC && (expr->intrinsic.which->id == INTRINSIC_LOC ||
                                         expr->intrinsic.which->id == INTRINSIC_C_LOC))
        note_exposure(checker, expr->intrinsic.arguments.items[0]);
    if (expr->kind == EXPR_INTRINSIC && expr->intrinsic.which->id == INTRINSIC_C_F_POINTER)
        checker->program->shares_memory |= is_cuda_data(expr->intrinsic.arguments.items[1]);
    expr_visit_operands(expr, scan_expr, checker);
}

static void scan_stmt(Stmt *stmt, void *checker) {
    if (!stmt_is_executable(stmt) || stmt->kind == STMT_KERNEL_LOOP)
        return;
    stmt_visit_expressions(stmt, scan_expr, checker);
    stmt_visit_host_children(stmt, scan_stmt, checker);
}

void find_exposed_data(Checker *checker, const Unit *unit) {
    if (unit->procedure && !unit->procedure->on_host)
        return;
    if (unit->procedure && unit->procedure->symbol->binding_label)
        checker->program->shares_memory |= host_has_cuda_dummy(unit->procedure);
    VEC_EACH (stmt, unit->statements)
        scan_stmt(*stmt, checker);
    VEC_EACH (inner, unit->contained)
        find_exposed_data(checker, *inner);
}
