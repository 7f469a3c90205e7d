#include "frontend/ast/constant.h"
#include "frontend/sema/fold/fold.h"
#include "frontend/sema/parts.h"

#define DEFINE_CHECK(function, severity)                                                           \
    bool function(Checker *checker, Location at, const char *format, ...) {                        \
        if (!checker->in_device_code)                                                              \
            return false;                                                                          \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        diag_report(checker->context, severity, at, format, arguments);                            \
        va_end(arguments);                                                                         \
        return true;                                                                               \
    }

DEFINE_CHECK(check_error, SEVERITY_ERROR)
DEFINE_CHECK(check_unsupported, SEVERITY_UNSUPPORTED)

Checker checker_in(const Checker *outer, Scope *scope) {
    return (Checker){.context = outer->context,
                     .program = outer->program,
                     .scope = scope,
                     .in_device_code = scope->procedure && scope->procedure->on_device};
}

bool check_descend(Checker *checker, Location at) {
    bool has_room = checker->program->depth < MAX_DEFINITION_DEPTH;
    if (!has_room)
        diag_error(checker->context, at,
                   "declarations that depend on later ones are nested more than %d deep",
                   MAX_DEFINITION_DEPTH);
    checker->program->depth += has_room;
    return has_room;
}

bool type_is_known(Type type) {
    return type.category != TYPE_UNKNOWN;
}

bool is_in_forall(const Checker *checker) {
    VEC_EACH (construct, checker->constructs)
        if ((*construct)->kind == STMT_FORALL)
            return true;
    return false;
}

const char *describe_expr(Checker *checker, const Expr *expr) {
    for (const Expr *part = expr; part; part = expr_base(part)) {
        const Symbol *symbol =
            part->kind == EXPR_PROCEDURE ? part->symbol : expr_whole_symbol(part);
        if (symbol)
            return arena_format(ARENA_OF(checker), "'%s'", symbol->name);
    }
    return "the expression";
}

Expr *check_opaque(Checker *checker, Span span, ArgumentList operands) {
    Expr *expr = expr_new(checker->context, EXPR_OPAQUE, span);
    expr->rank = RANK_UNKNOWN;
    VEC_EACH (operand, operands)
        if (operand->value)
            VEC_PUSH(ARENA_OF(checker), &expr->operands, operand->value);
    return expr;
}

Expr *check_opaque_over(Checker *checker, Span span, Expr *first, Expr *second) {
    Argument operands[] = {{.value = first}, {.value = second}};
    return check_opaque(checker, span, (ArgumentList){operands, 2, 2});
}

Expr *check_convert(Checker *checker, Expr *expr, Type type) {
    bool same_length = type.category != TYPE_CHARACTER || type.length == LENGTH_UNKNOWN ||
                       type.length == expr->type.length;
    if (!type_is_known(expr->type) || !type_is_known(type) ||
        (type_equal(expr->type, type) && same_length))
        return expr;
    Expr *converted = expr_new(checker->context, EXPR_CONVERT, expr->span);
    converted->type = type;
    converted->rank = expr->rank;
    converted->extents = expr->extents;
    converted->operation.left = expr;
    fold_expr(checker, converted);
    return converted;
}

bool check_conform(Checker *checker, Expr *result, const Expr *operand) {
    if (operand->rank == 0 || (operand->rank == RANK_UNKNOWN && result->rank > 0))
        return true;
    if (result->rank <= 0) {
        result->rank = operand->rank;
        result->extents = operand->extents;
        return true;
    }
    Location at = operand->span.location;
    if (result->rank != operand->rank) {
        check_error(checker, at, "%s has rank %d, where an array of rank %d is needed",
                    describe_expr(checker, operand), operand->rank, result->rank);
        return false;
    }
    int64_t *extents = ARENA_ARRAY(ARENA_OF(checker), int64_t, result->rank);
    for (int d = 0; d < result->rank; d++) {
        int64_t have = expr_extent(result, d);
        int64_t given = expr_extent(operand, d);
        if (have != EXTENT_UNKNOWN && given != EXTENT_UNKNOWN && have != given) {
            check_error(checker, at,
                        "the shapes differ: dimension %d of %s has %lld elements, not %lld", d + 1,
                        describe_expr(checker, operand), (long long)given, (long long)have);
            return false;
        }
        extents[d] = have == EXTENT_UNKNOWN ? given : have;
    }
    result->extents = extents;
    return true;
}

Expr *check_integer_constant(Checker *checker, int64_t value, int kind, Span span) {
    Expr *expr = expr_new(checker->context, EXPR_CONSTANT, span);
    expr->type = type_of(TYPE_INTEGER, kind);
    Constant *constant = constant_new(checker->context, expr->type, 0, NULL);
    constant->elements[0].integer = value;
    expr->value = constant;
    return expr;
}
