// What device code may declare, and where it may jump.
#include "frontend/ast/intrinsics/intrinsics.h"
#include "frontend/sema/parts.h"

static void check_shared(Checker *checker, const Symbol *symbol) {
    Location at = symbol->location;
    if (symbol_is_indirect(symbol))
        check_error(checker, at, "shared variable '%s' cannot be allocatable or a pointer",
                    symbol->name);
    else if (symbol->initializer &&
             check_error(checker, at, "shared variable '%s' cannot have an initial value",
                         symbol->name))
        diag_note(checker->context, NOWHERE, "assign it in one thread, then call syncthreads()");
    else if (symbol->is_dummy && symbol->owner->procedure->is_kernel)
        check_error(checker, at, "'%s' is an argument of a kernel, so it cannot be shared",
                    symbol->name);
}

static void check_shape(Checker *checker, const Symbol *symbol) {
    Location at = symbol->location;
    ShapeKind kind = symbol->shape.kind;
    if (kind == SHAPE_ASSUMED_RANK)
        check_unsupported(checker, at, "assumed-rank argument '%s' in device code", symbol->name);
    else if (kind == SHAPE_ASSUMED_SHAPE && !symbol->is_dummy)
        check_error(checker, at, "'%s' needs bounds, since it is not an argument or a pointer",
                    symbol->name);
    else if (kind == SHAPE_ASSUMED_SIZE && !symbol->is_dummy && !symbol->cray_pointer &&
             symbol->memory != MEMORY_SHARED)
        check_error(checker, at, "'%s' cannot have assumed size: it is not an argument or shared",
                    symbol->name);
    else if (symbol_is_indirect(symbol) && symbol->shape.rank && kind != SHAPE_DEFERRED)
        check_error(checker, at, "the bounds of '%s' must be ':'", symbol->name);
    else if (SYMBOL_HAS(symbol, VALUE) && symbol->is_dummy && symbol->shape.rank)
        check_unsupported(checker, at, "array '%s' passed by VALUE", symbol->name);
}

typedef struct Specification {
    Checker *checker;
    const Symbol *symbol;
    bool only_warns;
} Specification;

// Bounds and lengths are computed on entry, when the scope's own variables have no value.
static void check_specification(Expr **slot, void *state) {
    const Specification *specification = state;
    Expr *expr = *slot;
    if (!expr || expr->value ||
        (expr->kind == EXPR_INTRINSIC && expr->intrinsic.which->class == INTRINSIC_CLASS_INQUIRY))
        return;
    const Symbol *used = expr->kind == EXPR_VARIABLE ? expr->symbol : NULL;
    if (used && used->owner == specification->symbol->owner && !used->is_dummy &&
        !used->initializer && !SYMBOL_HAS(used, PARAMETER) && !used->in_storage_association &&
        type_is_known(used->type)) {
        (specification->only_warns ? diag_warning : diag_error)(
            specification->checker->context, expr->span.location,
            "the size of '%s' depends on local variable '%s', which has no value yet",
            specification->symbol->name, used->name);
        diag_note(specification->checker->context, NOWHERE,
                  "make '%s' a parameter or an argument, or declare '%s' later, in a BLOCK",
                  used->name, specification->symbol->name);
    }
    expr_visit_operands(expr, check_specification, state);
}

static void check_specifications(Checker *checker, const Symbol *symbol) {
    Specification specification = {.checker = checker, .symbol = symbol};
    Expr *length = symbol->length;
    check_specification(&length, &specification);
    for (int d = 0; d < symbol->shape.rank; d++) {
        check_specification(&symbol->shape.bounds[d].lower, &specification);
        // No element's address depends on a dummy's last bound, and working code gets it wrong.
        specification.only_warns = symbol->is_dummy && d + 1 == symbol->shape.rank;
        check_specification(&symbol->shape.bounds[d].upper, &specification);
    }
}

void device_rules_check_symbol(Checker *checker, const Symbol *symbol) {
    Location at = symbol->location;
    if (SYMBOL_HAS(symbol, PARAMETER))
        return;
    check_shape(checker, symbol);
    check_specifications(checker, symbol);
    if (symbol->memory == MEMORY_SHARED)
        check_shared(checker, symbol);
    if (symbol->in_storage_association)
        check_unsupported(checker, at, "COMMON or EQUIVALENCE of '%s' in device code",
                          symbol->name);
    if (SYMBOL_HAS(symbol, CODIMENSION))
        check_unsupported(checker, at, "coarray '%s' in device code", symbol->name);
    if (SYMBOL_HAS(symbol, PINNED))
        check_error(checker, at, "'%s' is in device code, so it cannot be pinned", symbol->name);
    if (SYMBOL_HAS(symbol, ALLOCATABLE) && !symbol->is_dummy &&
        check_unsupported(checker, at, "local allocatable '%s' in device code", symbol->name))
        diag_note(checker->context, NOWHERE, "use an automatic array, such as %s(n)", symbol->name);
    bool may_be_polymorphic = symbol->is_dummy && !symbol->owner->procedure->is_kernel &&
                              !symbol->shape.rank && !symbol_is_indirect(symbol) &&
                              symbol->type.category == TYPE_DERIVED;
    if (symbol->type.polymorphic && !may_be_polymorphic &&
        check_unsupported(checker, at, "polymorphic '%s' in device code", symbol->name))
        diag_note(checker->context, NOWHERE, "declare it with TYPE instead of CLASS");
}

void device_rules_check_procedure(Checker *checker, const Procedure *procedure) {
    const Symbol *symbol = procedure->symbol;
    Location at = symbol->location;
    VEC_EACH (dummy, procedure->dummies) {
        if (!*dummy)
            check_unsupported(checker, at, "alternate returns in device code");
        else if ((*dummy)->kind == SYMBOL_PROCEDURE)
            check_unsupported(checker, (*dummy)->location, "dummy procedure '%s' in device code",
                              (*dummy)->name);
    }
    if (!procedure->is_kernel)
        return;
    if (procedure->is_function &&
        check_error(checker, at, "kernel '%s' must be a subroutine", symbol->name))
        diag_note(checker->context, NOWHERE, "return the result through an argument");
    if (SYMBOL_HAS(symbol, ELEMENTAL))
        check_error(checker, at, "kernel '%s' cannot be elemental", symbol->name);
    if (SYMBOL_HAS(symbol, HOST) || SYMBOL_HAS(symbol, DEVICE))
        check_error(checker, at, "kernel '%s' cannot also be a host or device procedure",
                    symbol->name);
    if (procedure->has_body && symbol->owner->procedure && symbol->owner->procedure->on_device)
        check_error(checker, at, "kernel '%s' cannot be inside device code", symbol->name);
}

// The labels that can be reached are those of the statement lists that are open (F2018 11.1.2.1).
typedef struct OpenList {
    Checker *checker;
    StmtList statements;
    const struct OpenList *outer;
} OpenList;

static bool can_reach(const OpenList *open, int label) {
    for (; open; open = open->outer)
        VEC_EACH (stmt, open->statements)
            if ((*stmt)->label == label && stmt_is_executable(*stmt))
                return true;
    return false;
}

static void check_jumps(Checker *checker, StmtList statements, const OpenList *outer) {
    OpenList open = {checker, statements, outer};
    VEC_EACH (item, statements) {
        const Stmt *stmt = *item;
        switch (stmt->kind) {
        case STMT_GOTO:
        case STMT_ARITHMETIC_IF:
            VEC_EACH (label, stmt->jump.labels)
                if (!can_reach(&open, *label))
                    check_error(checker, stmt->span.location,
                                "there is no label %d in this construct or those around it",
                                *label);
            break;
        case STMT_IF:
            VEC_EACH (arm, stmt->arms)
                check_jumps(checker, arm->body, &open);
            break;
        case STMT_SELECT_CASE:
            VEC_EACH (arm, stmt->select.arms)
                check_jumps(checker, arm->body, &open);
            break;
        case STMT_DO:
        case STMT_DO_CONCURRENT: check_jumps(checker, stmt->loop.body, &open); break;
        case STMT_BLOCK:
        case STMT_ASSOCIATE: check_jumps(checker, stmt->block.body, &open); break;
        default: break;
        }
    }
}

typedef struct Labelled {
    Checker *checker;
    StmtList statements;
} Labelled;

static void require_new_label(Stmt *stmt, void *state) {
    Labelled *earlier = state;
    if (stmt->label) {
        VEC_EACH (other, earlier->statements)
            if ((*other)->label == stmt->label) {
                check_error(earlier->checker, stmt->span.location, "label %d is used twice",
                            stmt->label);
                diag_note(earlier->checker->context, (*other)->span.location,
                          "it is first used here");
                break;
            }
        VEC_PUSH(ARENA_OF(earlier->checker), &earlier->statements, stmt);
    }
    if (stmt_is_executable(stmt))
        stmt_visit_children(stmt, require_new_label, state);
}

void device_rules_check_labels(Checker *checker, const Unit *unit) {
    Labelled earlier = {.checker = checker};
    VEC_EACH (stmt, unit->statements)
        require_new_label(*stmt, &earlier);
    check_jumps(checker, unit->statements, NULL);
}
