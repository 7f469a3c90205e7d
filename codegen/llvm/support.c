// Refuses the types that device code cannot hold, before any IR is built for them.
#include "codegen/llvm/build.h"
#include "frontend/ast/linkage.h"

typedef struct Support {
    Context *context;
    bool reported; // in this statement
} Support;

static bool is_supported(Type type) {
    switch (type.category) {
    case TYPE_INTEGER:
    case TYPE_LOGICAL:
    case TYPE_REAL: return type.kind <= 8;
    case TYPE_COMPLEX: return type.kind == 4 || type.kind == 8;
    case TYPE_CHARACTER: return type.kind == 1;
    case TYPE_DERIVED: return type_size(type) >= 0;
    case TYPE_UNKNOWN:
    case TYPE_BOZ: return false;
    case TYPE_ANY:
    case TYPE_NONE: break;
    }
    return true;
}

static void check_type(Support *support, Type type, Location at) {
    if (is_supported(type) || support->reported)
        return;
    support->reported = true;
    const char *text =
        type.category == TYPE_CHARACTER ? "character(kind=4)" : type_text(support->context, type);
    diag_unsupported(support->context, at, "%s in device code", text);
    if (type.category == TYPE_DERIVED)
        diag_note(support->context, type.derived->location, "its layout could not be worked out");
}

static void check_expr(Expr **slot, void *state) {
    Support *support = state;
    Expr *expr = *slot;
    if (!expr)
        return;
    bool is_structural =
        expr->kind == EXPR_RANGE || expr->kind == EXPR_IMPLIED_DO || expr->kind == EXPR_STAR;
    if (!is_structural)
        check_type(support, expr->type, expr->span.location);
    if (expr->kind == EXPR_CALL && !expr->call.procedure)
        diag_unsupported(support->context, expr->span.location,
                         "a call whose procedure cannot be worked out, in device code");
    bool is_procedure =
        expr->type.category == TYPE_NONE && expr->kind != EXPR_CALL && expr->kind != EXPR_INTRINSIC;
    if (is_procedure)
        diag_unsupported(support->context, expr->span.location,
                         "a procedure as data in device code");
    if (expr->kind == EXPR_COMPONENT && expr->component.symbol->type.polymorphic)
        diag_unsupported(support->context, expr->span.location,
                         "polymorphic component '%s' in device code", expr->component.symbol->name);
    const Symbol *whole = expr_whole_symbol(expr);
    if (whole && symbol_is_indirect(whole) && whole->type.category == TYPE_CHARACTER &&
        whole->type.length == LENGTH_UNKNOWN)
        diag_unsupported(support->context, expr->span.location,
                         "'%s', whose length is deferred, in device code", whole->name);
    if (!expr->value)
        expr_visit_operands(expr, check_expr, state);
}

static void check_symbol(Context *context, const Symbol *symbol) {
    if (!symbol || symbol->kind != SYMBOL_VARIABLE || SYMBOL_HAS(symbol, PARAMETER))
        return;
    Support support = {.context = context};
    check_type(&support, symbol->type, symbol->location);
    if (symbol->type.category == TYPE_ANY)
        diag_unsupported(context, symbol->location, "assumed-type '%s' in device code",
                         symbol->name);
    if (symbol->type.category == TYPE_DERIVED && symbol->type.derived->has_final &&
        !symbol->is_dummy && !symbol_is_indirect(symbol))
        diag_unsupported(context, symbol->location,
                         "local variable '%s', whose type has a FINAL procedure, in device code",
                         symbol->name);
    for (int d = 0; d < symbol->shape.rank; d++) {
        check_expr(&symbol->shape.bounds[d].lower, &support);
        check_expr(&symbol->shape.bounds[d].upper, &support);
    }
}

static void check_scope(Context *context, const Scope *scope) {
    VEC_EACH (symbol, scope->declared)
        check_symbol(context, *symbol);
}

static void check_stmt(Stmt *stmt, void *context) {
    if (!stmt_is_executable(stmt))
        return;
    if (stmt->kind == STMT_BLOCK)
        check_scope(context, stmt->block.scope);
    stmt_visit_expressions(stmt, check_expr, &(Support){.context = context});
    stmt_visit_children(stmt, check_stmt, context);
}

void check_static_size(Context *context, const Symbol *variable) {
    if (symbol_element_count(variable) < 0 || type_size(variable->type) < 0)
        diag_unsupported(context, variable->location,
                         "static %s data '%s', whose size cannot be worked out",
                         memory_text(variable->memory), variable->name);
}

void check_supported(Context *context, const Procedure *procedure) {
    VEC_EACH (symbol, procedure->facts.captures)
        if (linkage_has_record(*symbol))
            check_static_size(context, *symbol);
    VEC_EACH (dummy, procedure->dummies)
        check_symbol(context, *dummy);
    check_scope(context, procedure->scope);
    VEC_EACH (stmt, procedure->unit->statements)
        check_stmt(*stmt, context);
}

// Reports, and gives a value with which the generator can go on to find more.
Value unsupported_value(Emitter *e, const Expr *expr, const char *what) {
    diag_unsupported(e->ir.context, expr->span.location, "%s in device code", what);
    return value_zero(e, expr->type);
}
