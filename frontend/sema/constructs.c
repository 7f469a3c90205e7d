// Constructs: their headings, their scopes, and the statements inside them.
#include "frontend/ast/intrinsics/cuda_intrinsics.h"
#include "frontend/sema/kernel_loops.h"
#include "frontend/sema/parts.h"
#include "frontend/sema/rules/saved_locals.h"

static void check_body_in(Checker *checker, Stmt *construct, Scope *scope, StmtList body,
                          int first) {
    Scope *outer = checker->scope;
    checker->scope = scope ? scope : outer;
    VEC_PUSH(ARENA_OF(checker), &checker->constructs, construct);
    check_statements(checker, body, first);
    checker->constructs.count--;
    checker->scope = outer;
}

static void check_arm_bodies(Checker *checker, Stmt *stmt, ArmList arms) {
    check_host_rules(checker, stmt);
    VEC_EACH (arm, arms)
        check_body_in(checker, stmt, arm->scope, arm->body, 0);
}

// Whether ON_DEVICE() alone gives a condition this value in device code.
static bool on_device_is(const Expr *condition, bool value) {
    if (condition->kind == EXPR_CALL) {
        const Symbol *callee = condition->call.procedure;
        const CudaIntrinsic *intrinsic =
            callee && callee->procedure ? callee->procedure->cuda_intrinsic : NULL;
        return value && intrinsic && intrinsic->family == CUDA_ON_DEVICE;
    }
    if (condition->kind == EXPR_CONVERT)
        return on_device_is(condition->operation.left, value);
    if (condition->kind != EXPR_OPERATION)
        return false;
    const Expr *left = condition->operation.left, *right = condition->operation.right;
    Operator op = condition->operation.op;
    if (op == OP_NOT || op == OP_PARENTHESES)
        return on_device_is(left, value == (op == OP_PARENTHESES));
    if (op == (value ? OP_OR : OP_AND))
        return on_device_is(left, value) || on_device_is(right, value);
    return (op == OP_AND || op == OP_OR) && on_device_is(left, value) && on_device_is(right, value);
}

// In a procedure for both sides, an arm that the device never takes is host code.
static void check_two_sided_arms(Checker *checker, Stmt *stmt) {
    bool device_has_left = false;
    VEC_EACH (arm, stmt->arms) {
        if (device_has_left || (arm->condition && on_device_is(arm->condition, false))) {
            arm->host_body = arm->body;
            arm->body = (StmtList){0};
        }
        device_has_left |= arm->condition && on_device_is(arm->condition, true);
        check_body_in(checker, stmt, NULL, arm->body, 0);
        checker->in_device_code = false;
        if (!checker->scope->imported)
            check_body_in(checker, stmt, NULL, arm->host_body, 0);
        checker->in_device_code = true;
    }
}

static void check_if(Checker *checker, Stmt *stmt) {
    VEC_EACH (arm, stmt->arms)
        arm->condition = check_scalar(checker, arm->condition, TYPE_LOGICAL, "a condition");
    if (checker->in_device_code && checker->scope->procedure->on_host)
        check_two_sided_arms(checker, stmt);
    else
        check_arm_bodies(checker, stmt, stmt->arms);
}

static void check_masked_body(Checker *checker, const Expr *mask, StmtList body) {
    VEC_EACH (item, body) {
        const Stmt *stmt = *item;
        Expr shape = {.rank = mask->rank, .extents = mask->extents};
        if (stmt->kind == STMT_WHERE)
            check_conform(checker, &shape, stmt->arms.items[0].condition);
        else if (stmt->kind == STMT_ASSIGNMENT && stmt->assignment.target->rank)
            check_conform(checker, &shape, stmt->assignment.target);
        else if (stmt_is_executable(stmt) && !stmt->synthetic)
            check_error(checker, stmt->span.location, "WHERE can hold only array assignments");
    }
}

static void check_where(Checker *checker, Stmt *stmt) {
    Expr shape = {0};
    VEC_EACH (arm, stmt->arms) {
        if (!arm->condition)
            continue;
        arm->condition = check_logical(checker, check_expr(checker, arm->condition), "a mask");
        if (!arm->condition->rank)
            check_error(checker, arm->condition->span.location, "a mask must be an array");
        check_conform(checker, &shape, arm->condition);
    }
    VEC_EACH (arm, stmt->arms) {
        check_body_in(checker, stmt, NULL, arm->body, 0);
        check_masked_body(checker, &shape, arm->body);
    }
    check_host_rules(checker, stmt);
}

static Expr *check_limit(Checker *checker, const Expr *syntax, Type type) {
    Expr *limit = check_expr(checker, syntax);
    if (limit && limit->rank > 0)
        check_error(checker, limit->span.location, "a loop's limit must be a scalar");
    return limit ? check_assignable(checker, limit, type, "the loop's variable") : NULL;
}

void check_loop_limits(Checker *checker, LoopControl *control) {
    Type type = control->variable->type;
    control->first = check_limit(checker, control->first, type);
    control->last = check_limit(checker, control->last, type);
    control->step = check_limit(checker, control->step, type);
    int64_t step;
    if (expr_integer_value(control->step, &step) && !step)
        check_error(checker, control->step->span.location, "a loop's step cannot be zero");
}

void check_loop_clauses(Checker *checker, ClauseList clauses) {
    VEC_EACH (clause, clauses)
        VEC_EACH (variable, clause->variables)
            if (!name_is(clause->keyword.name, "default"))
                *variable = check_expr(checker, *variable);
}

// In device code, a body with LOCAL variables becomes a BLOCK that declares them.
void check_loop_body(Checker *checker, Stmt *stmt, Scope *scope) {
    Loop *loop = &stmt->loop;
    if (!checker->in_device_code || !has_locals(loop)) {
        check_body_in(checker, stmt, scope, loop->body, 0);
        return;
    }
    Checker inner = *checker;
    inner.scope = scope_new(checker->context, SCOPE_BLOCK, NULL, scope ? scope : checker->scope);
    int first = declare_locals(&inner, stmt);
    check_body_in(checker, stmt, inner.scope, loop->body, first);
    Stmt *block = ARENA_NEW(ARENA_OF(checker), Stmt);
    *block = (Stmt){.kind = STMT_BLOCK, .text = stmt->text, .span = stmt->span, .synthetic = true};
    block->block.scope = inner.scope;
    block->block.body = loop->body;
    loop->body = (StmtList){0};
    VEC_PUSH(ARENA_OF(checker), &loop->body, block);
}

static void check_loop(Checker *checker, Stmt *stmt) {
    Loop *loop = &stmt->loop;
    Checker inner = *checker;
    if (stmt->kind != STMT_DO) {
        inner.scope = loop->scope =
            scope_new(checker->context, SCOPE_CONSTRUCT, NULL, checker->scope);
        VEC_EACH (control, loop->controls)
            declare_index(&inner, control->variable, loop->index_type);
    }
    VEC_EACH (control, loop->controls) {
        control->variable =
            check_scalar(&inner, control->variable, TYPE_INTEGER, "a loop's variable");
        check_loop_limits(checker, control);
        check_definable(&inner, control->variable, "be a loop's variable");
    }
    loop->condition = check_scalar(&inner, loop->condition, TYPE_LOGICAL, "a condition");
    check_loop_clauses(checker, loop->clauses);
    if (stmt->kind != STMT_FORALL)
        check_host_rules(checker, stmt);
    check_loop_body(checker, stmt, loop->scope);
    if (stmt->kind == STMT_FORALL)
        check_host_rules(checker, stmt);
}

static void check_case_value(Checker *checker, const Expr *value, Type type) {
    if (!value || !type_is_known(value->type) || !type_is_known(type))
        return;
    if (!value->value || value->rank || value->type.category != type.category)
        check_error(checker, value->span.location,
                    "a case must be a constant of the selector's type, %s",
                    type_text(checker->context, type));
}

// The integers or logicals that a case selects.
typedef struct CaseRange {
    int64_t first, last;
    Location at;
} CaseRange;

static bool range_of_case(const Expr *value, CaseRange *range) {
    *range = (CaseRange){INT64_MIN, INT64_MAX, value->span.location};
    if (value->value && !value->rank && value->type.category == TYPE_LOGICAL) {
        range->first = range->last = value->value->elements[0].logical;
        return true;
    }
    const Expr *first = value->kind == EXPR_RANGE ? value->range.first : value;
    const Expr *last = value->kind == EXPR_RANGE ? value->range.last : value;
    return (!first || expr_integer_value(first, &range->first)) &&
           (!last || expr_integer_value(last, &range->last)) && range->first <= range->last;
}

static void require_distinct_cases(Checker *checker, ArmList arms) {
    VEC(CaseRange) earlier = {0};
    VEC_EACH (arm, arms)
        VEC_EACH (value, arm->values) {
            CaseRange range;
            if (!range_of_case(*value, &range))
                continue;
            VEC_EACH (other, earlier)
                if (range.first <= other->last && other->first <= range.last) {
                    diag_error(checker->context, range.at, "this case overlaps an earlier one");
                    diag_note(checker->context, other->at, "the earlier case is here");
                    break;
                }
            VEC_PUSH(ARENA_OF(checker), &earlier, range);
        }
}

static void check_select_case(Checker *checker, Stmt *stmt) {
    Expr *selector = stmt->select.selector = check_expr(checker, stmt->select.selector);
    TypeCategory category = selector->type.category;
    if (type_is_known(selector->type) &&
        (selector->rank > 0 ||
         (category != TYPE_INTEGER && category != TYPE_LOGICAL && category != TYPE_CHARACTER)))
        check_error(checker, selector->span.location,
                    "SELECT CASE needs a scalar integer, logical or character value");
    VEC_EACH (arm, stmt->select.arms)
        VEC_EACH (item, arm->values) {
            const Expr *value = *item = check_expr(checker, *item);
            bool is_range = value->kind == EXPR_RANGE;
            check_case_value(checker, is_range ? value->range.first : value, selector->type);
            check_case_value(checker, is_range ? value->range.last : NULL, selector->type);
        }
    if (checker->in_device_code)
        require_distinct_cases(checker, stmt->select.arms);
    check_arm_bodies(checker, stmt, stmt->select.arms);
}

static Symbol *associate(Checker *checker, Scope *scope, NameRef name, Expr *selector) {
    Symbol *symbol =
        scope_declare(checker->context, scope, SYMBOL_VARIABLE, name.name, name.span.location);
    symbol->selector = selector;
    symbol->type = selector->type;
    symbol->memory = expr_memory(selector);
    if (checker->in_device_code && !expr_is_variable(selector))
        symbol->memory = MEMORY_THREAD;
    const Symbol *root = expr_root_symbol(selector);
    symbol->attributes = root ? root->attributes & ATTR_BIT(VOLATILE) : 0;
    if (selector->rank == RANK_UNKNOWN)
        symbol->shape = (Shape){SHAPE_ASSUMED_RANK, RANK_UNKNOWN, NULL};
    else if (selector->rank)
        symbol->shape = (Shape){SHAPE_ASSUMED_SHAPE, selector->rank,
                                ARENA_ARRAY(ARENA_OF(checker), Bounds, selector->rank)};
    return symbol;
}

static void check_associate(Checker *checker, Stmt *stmt) {
    Scope *scope = scope_new(checker->context, SCOPE_CONSTRUCT, NULL, checker->scope);
    stmt->block.scope = scope;
    VEC_EACH (association, stmt->block.associations) {
        association->selector = check_expr(checker, association->selector);
        association->symbol = associate(checker, scope, association->name, association->selector);
    }
    check_host_rules(checker, stmt);
    check_body_in(checker, stmt, scope, stmt->block.body, 0);
}

static void narrow_rank(Checker *checker, Symbol *symbol, Arm *arm) {
    int64_t rank;
    VEC_EACH (value, arm->values)
        *value = check_expr(checker, *value);
    if (arm->values.count && expr_integer_value(arm->values.items[0], &rank) && rank >= 0 &&
        rank <= MAX_RANK)
        symbol->shape = (Shape){rank ? SHAPE_DEFERRED : SHAPE_SCALAR, (int)rank,
                                ARENA_ARRAY(ARENA_OF(checker), Bounds, rank)};
}

static void check_select_type_or_rank(Checker *checker, Stmt *stmt) {
    check_unsupported(checker, stmt->span.location, "%s in device code",
                      stmt->kind == STMT_SELECT_TYPE ? "SELECT TYPE" : "SELECT RANK");
    NameRef name = stmt->select.associate_name;
    if (!name.name && stmt->select.selector->kind == EXPR_NAME)
        name = (NameRef){stmt->select.selector->name, stmt->select.selector->span};
    stmt->select.selector = check_expr(checker, stmt->select.selector);
    VEC_EACH (arm, stmt->select.arms) {
        arm->scope = scope_new(checker->context, SCOPE_CONSTRUCT, NULL, checker->scope);
        if (!name.name)
            continue;
        Symbol *symbol = associate(checker, arm->scope, name, stmt->select.selector);
        if (arm->type)
            symbol->type = check_type_spec(checker, arm->type, true);
        narrow_rank(checker, symbol, arm);
    }
    check_arm_bodies(checker, stmt, stmt->select.arms);
}

static void check_block(Checker *checker, Stmt *stmt) {
    Checker inner = *checker;
    inner.scope = stmt->block.scope =
        scope_new(checker->context, SCOPE_BLOCK, NULL, checker->scope);
    stmt->block.first_executable = declare_specification(&inner, stmt->block.body);
    complete_scope(&inner);
    if (inner.in_device_code)
        unsave_temporaries(&inner, stmt->block.body);
    check_body_in(checker, stmt, inner.scope, stmt->block.body, stmt->block.first_executable);
}

void check_construct(Checker *checker, Stmt *stmt) {
    switch (stmt->kind) {
    case STMT_IF: check_if(checker, stmt); break;
    case STMT_WHERE: check_where(checker, stmt); break;
    case STMT_DO:
    case STMT_DO_CONCURRENT:
    case STMT_FORALL: check_loop(checker, stmt); break;
    case STMT_SELECT_CASE: check_select_case(checker, stmt); break;
    case STMT_SELECT_TYPE:
    case STMT_SELECT_RANK: check_select_type_or_rank(checker, stmt); break;
    case STMT_ASSOCIATE: check_associate(checker, stmt); break;
    case STMT_BLOCK: check_block(checker, stmt); break;
    case STMT_KERNEL_LOOP: check_kernel_loop(checker, stmt); break;
    default: break;
    }
}
