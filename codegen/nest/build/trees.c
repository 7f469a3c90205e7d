// Checked expressions and statements that no source has.
#include "codegen/nest/build/builder.h"
#include "frontend/ast/constant.h"
#include "frontend/sema/intrinsics/intrinsics.h"

#include <string.h>

// ---- Expressions ----

static Expr *make_node(Builder *b, ExprKind kind, Type type) {
    Expr *expr = expr_new(b->checker.context, kind, b->span);
    expr->type = type;
    expr->is_generated = true;
    return expr;
}

static Expr *make_constant(Builder *b, Type type, Scalar scalar) {
    Expr *expr = make_node(b, EXPR_CONSTANT, type);
    Constant *value = constant_new(b->checker.context, type, 0, NULL);
    value->elements[0] = scalar;
    expr->value = value;
    return expr;
}

Expr *make_integer(Builder *b, int64_t value) {
    return make_constant(b, type_of(TYPE_INTEGER, 8), (Scalar){.integer = value});
}

Expr *make_real(Builder *b, double value) {
    return make_constant(b, type_of(TYPE_REAL, 8), (Scalar){.number = {value, 0}});
}

Expr *make_logical(Builder *b, bool value) {
    return make_constant(b, type_of(TYPE_LOGICAL, 4), (Scalar){.logical = value});
}

Expr *make_zero(Builder *b, Type type) {
    Scalar zero = {.number = {0, 0}};
    if (type.category == TYPE_CHARACTER)
        zero.characters = memset(arena_alloc(b->arena, type.length + 1), ' ', type.length);
    return make_constant(b, type, zero);
}

static bool logical_value(const Expr *expr, bool *value) {
    if (!expr->value || expr->rank || expr->type.category != TYPE_LOGICAL)
        return false;
    *value = expr->value->elements[0].logical;
    return true;
}

static Expr *fold_integers(Builder *b, int64_t x, Operator op, int64_t y) {
    switch (op) {
    case OP_ADD: return make_integer(b, (int64_t)((uint64_t)x + (uint64_t)y));
    case OP_SUBTRACT: return make_integer(b, (int64_t)((uint64_t)x - (uint64_t)y));
    case OP_MULTIPLY: return make_integer(b, (int64_t)((uint64_t)x * (uint64_t)y));
    case OP_DIVIDE: return y && x != INT64_MIN ? make_integer(b, x / y) : make_integer(b, 0);
    case OP_EQ:
    case OP_NE: return make_logical(b, (x == y) == (op == OP_EQ));
    case OP_LT:
    case OP_GE: return make_logical(b, (x < y) == (op == OP_LT));
    case OP_GT:
    case OP_LE: return make_logical(b, (x > y) == (op == OP_GT));
    default: return NULL;
    }
}

// A generated `x + constant` or `x - constant`, as the constant that is added.
static bool is_offset(const Expr *expr, int64_t *offset) {
    if (!expr->is_generated || expr->kind != EXPR_OPERATION ||
        (expr->operation.op != OP_ADD && expr->operation.op != OP_SUBTRACT) ||
        !expr_integer_value(expr->operation.right, offset))
        return false;
    *offset = expr->operation.op == OP_ADD ? *offset : (int64_t)-(uint64_t)*offset;
    return true;
}

// Constants are gathered at the right end of a sum. NULL if there is no simpler form.
static Expr *fold_index(Builder *b, Expr *left, Operator op, Expr *right) {
    int64_t x, y, offset;
    bool has_x = expr_integer_value(left, &x), has_y = expr_integer_value(right, &y);
    bool adds = op == OP_ADD || op == OP_SUBTRACT;
    if (has_x && has_y)
        return fold_integers(b, x, op, y);
    if (has_x && (op == OP_ADD || op == OP_MULTIPLY))
        return make_operation(b, right, op, left);
    if (has_y && y == !adds && (adds || op == OP_MULTIPLY || op == OP_DIVIDE))
        return left;
    if (has_y && !y && op == OP_MULTIPLY)
        return right;
    if (has_y && y < 0 && y != INT64_MIN && adds)
        return make_operation(b, left, op == OP_ADD ? OP_SUBTRACT : OP_ADD, make_integer(b, -y));
    if (adds && is_offset(left, &offset))
        return has_y ? make_sum(b, left->operation.left, fold_integers(b, offset, op, y))
                     : make_offset(b, make_operation(b, left->operation.left, op, right), offset);
    return op >= OP_EQ && op <= OP_GE && expr_same(left, right) ? fold_integers(b, 0, op, 0) : NULL;
}

static Expr *fold_logic(Expr *left, Operator op, Expr *right) {
    bool value;
    if (logical_value(left, &value))
        return value == (op == OP_AND) ? right : left;
    if (logical_value(right, &value) && !left->rank)
        return value == (op == OP_AND) ? left : right;
    return NULL;
}

static bool is_index(const Expr *expr) {
    return expr && !expr->rank && type_equal(expr->type, type_of(TYPE_INTEGER, 8));
}

// The operands have one type.
Expr *make_operation(Builder *b, Expr *left, Operator op, Expr *right) {
    Expr *folded = is_index(left) && is_index(right) ? fold_index(b, left, op, right)
                   : op == OP_AND || op == OP_OR     ? fold_logic(left, op, right)
                                                     : NULL;
    if (folded)
        return folded;
    Expr *expr = make_node(b, EXPR_OPERATION,
                           op >= OP_EQ && op <= OP_GE ? type_of(TYPE_LOGICAL, 4) : left->type);
    expr->operation.op = op;
    expr->operation.left = left;
    expr->operation.right = right;
    expr->rank = right && right->rank ? right->rank : left->rank;
    return expr;
}

Expr *make_conversion(Builder *b, Expr *expr, Type type) {
    Expr *converted = check_convert(&b->checker, expr, type);
    converted->is_generated |= converted != expr;
    return converted;
}

Expr *make_index(Builder *b, Expr *integer) {
    return make_conversion(b, integer, type_of(TYPE_INTEGER, 8));
}

Expr *make_intrinsic(Builder *b, const char *name, Expr *first, Expr *second, Expr *third) {
    Argument arguments[] = {{.value = first}, {.value = second}, {.value = third}};
    int count = third ? 3 : second ? 2 : 1;
    Expr *call = intrinsic_check_call(&b->checker,
                                      intrinsic_find(context_name(b->checker.context, name), NULL),
                                      (ArgumentList){arguments, count, count}, b->span);
    call->is_generated = true;
    return call;
}

Expr *make_inquiry(Builder *b, const char *name, Expr *array, int dimension) {
    return make_intrinsic(b, name, array, make_integer(b, dimension + 1), make_integer(b, 8));
}

Expr *make_merge(Builder *b, Expr *if_true, Expr *if_false, Expr *condition) {
    bool holds = true;
    if (logical_value(condition, &holds) || if_true == if_false)
        return holds ? if_true : if_false;
    return make_intrinsic(b, "merge", if_true, if_false, condition);
}

Expr *make_choice(Builder *b, Expr *if_true, Expr *if_false, Expr *condition) {
    Expr *choice = make_merge(b, if_true, if_false, condition);
    if (choice != if_true && choice != if_false && choice->kind == EXPR_INTRINSIC)
        choice->intrinsic.is_conditional = true;
    return choice;
}

Expr *make_vector(Builder *b, ExprList items) {
    Expr *vector = make_node(b, EXPR_ARRAY, items.items[0]->type);
    vector->array.items = items;
    vector->rank = 1;
    return vector;
}

Expr *make_element(Builder *b, Expr *array, Expr *const *subscripts) {
    Expr *expr = make_node(b, EXPR_SUBSCRIPT, array->type);
    expr->span = array->span;
    expr->subscript.base = array;
    for (int d = 0; d < expr_whole_symbol(array)->shape.rank; d++) {
        VEC_PUSH(b->arena, &expr->subscript.subscripts, subscripts[d]);
        expr->rank += subscripts[d]->kind == EXPR_RANGE;
    }
    return expr;
}

// No scope knows its name. An array is allocatable.
Expr *make_variable(Builder *b, const char *prefix, Type type, int rank, Memory memory) {
    Symbol *symbol = ARENA_NEW(b->arena, Symbol);
    *symbol = (Symbol){
        .kind = SYMBOL_VARIABLE,
        .name =
            context_name(b->checker.context, arena_format(b->arena, "%s%d", prefix, ++b->names)),
        .location = b->span.location,
        .owner = scope_new(b->checker.context, SCOPE_BLOCK, NULL, b->checker.scope),
        .attributes = rank ? ATTR_BIT(ALLOCATABLE) : 0,
        .type = type,
        .shape = {rank ? SHAPE_DEFERRED : SHAPE_SCALAR, rank, ARENA_ARRAY(b->arena, Bounds, rank)},
        .memory = memory};
    Expr *expr = variable_expr(&b->checker, symbol, b->span);
    expr->is_generated = true;
    return expr;
}

Expr *make_local(Builder *b, Type type) {
    Expr *local = make_variable(b, "x", type, 0, MEMORY_THREAD);
    VEC_PUSH(b->arena, &b->locals, local->symbol);
    return local;
}

Expr *make_local_vector(Builder *b, Type type, int extent) {
    Symbol *symbol = make_variable(b, "x", type, 1, MEMORY_THREAD)->symbol;
    symbol->attributes = 0;
    symbol->shape.kind = SHAPE_EXPLICIT;
    symbol->shape.bounds[0].upper = make_integer(b, extent);
    VEC_PUSH(b->arena, &b->locals, symbol);
    Expr *local = variable_expr(&b->checker, symbol, b->span);
    local->is_generated = true;
    return local;
}

Expr *define(Builder *b, StmtList *body, Expr *value) {
    Expr *local = make_local(b, value->type);
    add_assignment(b, body, local, value);
    return local;
}

// ---- Statements ----

static Stmt *make_statement(Builder *b, StmtKind kind) {
    Stmt *stmt = ARENA_NEW(b->arena, Stmt);
    *stmt = (Stmt){.kind = kind, .text = b->text, .span = b->span};
    return stmt;
}

Stmt *make_assignment(Builder *b, Expr *target, Expr *value) {
    Stmt *stmt = make_statement(b, STMT_ASSIGNMENT);
    stmt->assignment.target = target;
    stmt->assignment.value = make_conversion(b, value, target->type);
    return stmt;
}

Stmt *make_if(Builder *b, Expr *condition, StmtList body) {
    Stmt *stmt = make_statement(b, STMT_IF);
    VEC_PUSH(b->arena, &stmt->arms, (Arm){b->text, b->span.location, condition, .body = body});
    return stmt;
}

Stmt *make_either(Builder *b, Expr *condition, StmtList then, StmtList otherwise) {
    Stmt *choice = make_if(b, condition, then);
    VEC_PUSH(b->arena, &choice->arms, (Arm){b->text, b->span.location, .body = otherwise});
    return choice;
}

Stmt *make_do(Builder *b, LoopControl control, StmtList body) {
    Stmt *stmt = make_statement(b, STMT_DO);
    VEC_PUSH(b->arena, &stmt->loop.controls, control);
    stmt->loop.body = body;
    return stmt;
}

StmtList list_of(Builder *b, Stmt *stmt) {
    StmtList list = {0};
    VEC_PUSH(b->arena, &list, stmt);
    return list;
}
