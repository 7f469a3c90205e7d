// Intrinsic and defined operations (F2018 10.1.5, 10.1.6).
#include "frontend/sema/expressions/addresses.h"
#include "frontend/sema/expressions/loose_operations.h"
#include "frontend/sema/expressions/overloads.h"
#include "frontend/sema/fold/fold.h"
#include "frontend/sema/parts.h"
#include "frontend/sema/rules/offload.h"

static bool is_relation(Operator op) {
    return op >= OP_EQ && op <= OP_GE;
}

static bool both_are(const Expr *left, const Expr *right, TypeCategory category) {
    return left->type.category == category && right->type.category == category;
}

static Type unary_type(Operator op, Type operand) {
    bool fits = op == OP_PARENTHESES ||
                (op == OP_NOT ? operand.category == TYPE_LOGICAL : type_is_numeric(operand));
    return fits && op != OP_DEFINED ? operand : (Type){0};
}

// The type to which both operands are converted; unknown when the operation is not intrinsic.
static Type operand_type(Operator op, const Expr *left, const Expr *right) {
    bool numeric = type_is_numeric(left->type) && type_is_numeric(right->type);
    if (op == OP_DEFINED || (left->rank > 0 && right->rank > 0 && left->rank != right->rank))
        return (Type){0};
    if (numeric && op >= OP_ADD && op <= OP_POWER)
        return type_of_arithmetic(left->type, right->type);
    if (numeric && is_relation(op)) {
        Type type = type_of_arithmetic(left->type, right->type);
        return type.category != TYPE_COMPLEX || op == OP_EQ || op == OP_NE ? type : (Type){0};
    }
    if (both_are(left, right, TYPE_CHARACTER) && (is_relation(op) || op == OP_CONCAT))
        return (Type){
            .category = TYPE_CHARACTER, .kind = left->type.kind, .length = LENGTH_UNKNOWN};
    if (both_are(left, right, TYPE_LOGICAL) && op >= OP_AND && op <= OP_NEQV)
        return left->type.kind > right->type.kind ? left->type : right->type;
    return (Type){0};
}

// gfortran will not see an operation on device arrays, so its errors are ours to report.
static Checker reporter_for(const Checker *checker, const Expr *left, const Expr *right) {
    Checker reporter = *checker;
    reporter.in_device_code =
        checker->in_device_code || is_device_array(left) || (right && is_device_array(right));
    return reporter;
}

static Expr *new_operation(Checker *checker, const Expr *syntax, Expr *left, Expr *right,
                           Type type) {
    Expr *expr = expr_new(checker->context, EXPR_OPERATION, syntax->span);
    expr->operation = syntax->operation;
    expr->operation.left = left;
    expr->operation.right = right;
    expr->type = type;
    check_conform(checker, expr, left);
    if (right && !check_conform(checker, expr, right)) {
        Checker reporter = reporter_for(checker, left, right);
        if (reporter.in_device_code == checker->in_device_code)
            return check_opaque_over(checker, syntax->span, left, right);
        check_conform(&reporter, expr, right);
        return check_opaque_over(checker, syntax->span, NULL, NULL);
    }
    fold_expr(checker, expr);
    return expr;
}

Expr *check_binary_operation(Checker *checker, const Expr *syntax, Expr *left, Expr *right,
                             Type operands) {
    Operator op = syntax->operation.op;
    Type type = is_relation(op) ? scope_default_type(checker->scope, TYPE_LOGICAL) : operands;
    if (op == OP_CONCAT && left->type.length != LENGTH_UNKNOWN &&
        right->type.length != LENGTH_UNKNOWN)
        type.length = left->type.length + right->type.length;
    bool keeps_exponent =
        op == OP_POWER && right->type.category == TYPE_INTEGER && operands.category != TYPE_INTEGER;
    return new_operation(checker, syntax, check_convert(checker, left, operands),
                         keeps_exponent ? right : check_convert(checker, right, operands), type);
}

static Expr *defined_operation(Checker *checker, const Expr *syntax, const char *spelling,
                               Expr *left, Expr *right, bool is_intrinsic) {
    if (is_intrinsic && !may_be_overloaded(checker, left, right))
        return NULL;
    Reference reference = {.form = CALL_OPERATOR,
                           .name = operator_generic_name(checker->context, spelling),
                           .name_span = syntax->operation.operator_span,
                           .span = syntax->span};
    VEC_PUSH(ARENA_OF(checker), &reference.arguments,
             (Argument){.value = left, .span = left->span});
    if (right)
        VEC_PUSH(ARENA_OF(checker), &reference.arguments,
                 (Argument){.value = right, .span = right->span});
    return is_intrinsic ? resolve_overload(checker, &reference)
                        : resolve_operator(checker, &reference);
}

static void report_operands(Checker *checker, const Expr *syntax, const char *spelling,
                            const Expr *left, const Expr *right) {
    Context *context = checker->context;
    Location at = syntax->operation.operator_span.location;
    if (!right)
        check_error(checker, at, "'%s' is not defined for %s", spelling,
                    type_text(context, left->type));
    else if (left->rank > 0 && right->rank > 0 && left->rank != right->rank)
        check_error(checker, at, "the operands of '%s' have ranks %d and %d", spelling, left->rank,
                    right->rank);
    else
        check_error(checker, at, "'%s' is not defined for %s and %s", spelling,
                    type_text(context, left->type), type_text(context, right->type));
}

Expr *check_operation(Checker *checker, const Expr *syntax) {
    Operator op = syntax->operation.op;
    Expr *left = check_expr(checker, syntax->operation.left);
    Expr *right = check_expr(checker, syntax->operation.right);
    if (!type_is_known(left->type) || (right && !type_is_known(right->type)))
        return check_opaque_over(checker, syntax->span, left, right);
    if (right && left->type.category == TYPE_BOZ && type_is_numeric(right->type))
        left = check_convert(checker, left, right->type);
    if (right && right->type.category == TYPE_BOZ && type_is_numeric(left->type))
        right = check_convert(checker, right, left->type);

    Type type = right ? operand_type(op, left, right) : unary_type(op, left->type);
    const char *spelling = op == OP_DEFINED ? syntax->operation.defined_name : operator_text(op);
    Expr *call = defined_operation(checker, syntax, spelling, left, right, type_is_known(type));
    if (call)
        return call;
    if (type_is_known(type) && right)
        return check_binary_operation(checker, syntax, left, right,
                                      type_without_overflow(checker, syntax, left, right, type));
    if (type_is_known(type))
        return new_operation(checker, syntax, left, NULL, type);
    Expr *loose = check_loose_operation(checker, syntax, left, right);
    if (loose)
        return loose;
    if (right && addresses_compare(checker, op, &left, &right))
        return check_binary_operation(checker, syntax, left, right, left->type);
    // If the operator is defined for host data, the rules for host code say why it does not fit.
    bool is_extended =
        scope_find(checker->scope, operator_generic_name(checker->context, spelling));
    Checker reporter = is_extended ? *checker : reporter_for(checker, left, right);
    report_operands(&reporter, syntax, spelling, left, right);
    if (reporter.in_device_code != checker->in_device_code)
        return check_opaque_over(checker, syntax->span, NULL, NULL);
    return check_opaque_over(checker, syntax->span, left, right);
}
