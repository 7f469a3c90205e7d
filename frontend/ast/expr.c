#include "frontend/ast/symbol.h"

Expr *expr_new(Context *context, ExprKind kind, Span span) {
    Expr *expr = ARENA_NEW(&context->arena, Expr);
    expr->kind = kind;
    expr->span = span;
    return expr;
}

const char *operator_text(Operator op) {
    static const char *const texts[] = {
        [OP_PLUS] = "+",    [OP_NEGATE] = "-",   [OP_NOT] = ".not.",  [OP_PARENTHESES] = "()",
        [OP_ADD] = "+",     [OP_SUBTRACT] = "-", [OP_MULTIPLY] = "*", [OP_DIVIDE] = "/",
        [OP_POWER] = "**",  [OP_CONCAT] = "//",  [OP_EQ] = "==",      [OP_NE] = "/=",
        [OP_LT] = "<",      [OP_LE] = "<=",      [OP_GT] = ">",       [OP_GE] = ">=",
        [OP_AND] = ".and.", [OP_OR] = ".or.",    [OP_EQV] = ".eqv.",  [OP_NEQV] = ".neqv.",
        [OP_DEFINED] = "",
    };
    return texts[op];
}

Name operator_generic_name(Context *context, const char *text) {
    return context_name(context, arena_format(&context->arena, "operator(%s)", text));
}

static void visit_one(Expr **operand, ExprVisitor *visit, void *state) {
    if (*operand)
        visit(operand, state);
}

static void visit_list(ExprList list, ExprVisitor *visit, void *state) {
    VEC_EACH (item, list)
        visit_one(item, visit, state);
}

static void visit_call(Call *call, ExprVisitor *visit, void *state) {
    bool object_is_passed = false;
    VEC_EACH (actual, call->actuals)
        object_is_passed |= *actual == call->object;
    if (!object_is_passed)
        visit_one(&call->object, visit, state);
    visit_list(call->actuals, visit, state);
}

void expr_visit_operands(Expr *expr, ExprVisitor *visit, void *state) {
    switch (expr->kind) {
    case EXPR_LITERAL:
    case EXPR_NAME:
    case EXPR_STAR:
    case EXPR_CONSTANT:
    case EXPR_VARIABLE:
    case EXPR_PROCEDURE: break;
    case EXPR_APPLY:
        visit_one(&expr->apply.base, visit, state);
        VEC_EACH (argument, expr->apply.arguments)
            visit_one(&argument->value, visit, state);
        break;
    case EXPR_MEMBER: visit_one(&expr->member.base, visit, state); break;
    case EXPR_COMPLEX_LITERAL:
    case EXPR_OPERATION:
    case EXPR_CONVERT:
        visit_one(&expr->operation.left, visit, state);
        visit_one(&expr->operation.right, visit, state);
        break;
    case EXPR_ARRAY: visit_list(expr->array.items, visit, state); break;
    case EXPR_IMPLIED_DO:
        visit_list(expr->implied_do.items, visit, state);
        visit_one(&expr->implied_do.variable, visit, state);
        visit_one(&expr->implied_do.first, visit, state);
        visit_one(&expr->implied_do.last, visit, state);
        visit_one(&expr->implied_do.step, visit, state);
        break;
    case EXPR_RANGE:
        visit_one(&expr->range.first, visit, state);
        visit_one(&expr->range.last, visit, state);
        visit_one(&expr->range.step, visit, state);
        break;
    case EXPR_SUBSCRIPT:
        visit_one(&expr->subscript.base, visit, state);
        visit_list(expr->subscript.subscripts, visit, state);
        break;
    case EXPR_COMPONENT: visit_one(&expr->component.base, visit, state); break;
    case EXPR_COMPLEX_PART: visit_one(&expr->complex_part.base, visit, state); break;
    case EXPR_SUBSTRING:
        visit_one(&expr->substring.base, visit, state);
        visit_one(&expr->substring.first, visit, state);
        visit_one(&expr->substring.last, visit, state);
        break;
    case EXPR_CALL: visit_call(&expr->call, visit, state); break;
    case EXPR_INTRINSIC: visit_list(expr->intrinsic.arguments, visit, state); break;
    case EXPR_STRUCTURE:
    case EXPR_OPAQUE: visit_list(expr->operands, visit, state); break;
    }
}

void expr_visit_subscripts(Expr *designator, ExprVisitor *visit, void *state) {
    if (!expr_base(designator))
        return;
    expr_visit_subscripts(expr_base(designator), visit, state);
    if (designator->kind == EXPR_SUBSCRIPT)
        visit_list(designator->subscript.subscripts, visit, state);
    if (designator->kind == EXPR_SUBSTRING) {
        visit_one(&designator->substring.first, visit, state);
        visit_one(&designator->substring.last, visit, state);
    }
}

Expr *expr_base(const Expr *expr) {
    switch (expr->kind) {
    case EXPR_SUBSCRIPT: return expr->subscript.base;
    case EXPR_COMPONENT: return expr->component.base;
    case EXPR_COMPLEX_PART: return expr->complex_part.base;
    case EXPR_SUBSTRING: return expr->substring.base;
    default: return NULL;
    }
}

Expr *expr_on_base(Arena *arena, const Expr *designator, Expr *base) {
    Expr *copy = ARENA_NEW(arena, Expr);
    *copy = *designator;
    if (copy->kind == EXPR_SUBSCRIPT)
        copy->subscript.base = base;
    else if (copy->kind == EXPR_COMPONENT)
        copy->component.base = base;
    else if (copy->kind == EXPR_COMPLEX_PART)
        copy->complex_part.base = base;
    else
        copy->substring.base = base;
    return copy;
}

Symbol *expr_root_symbol(const Expr *expr) {
    while (expr_base(expr))
        expr = expr_base(expr);
    return expr->kind == EXPR_VARIABLE ? expr->symbol : NULL;
}

Symbol *expr_whole_symbol(const Expr *expr) {
    if (expr->kind == EXPR_COMPONENT)
        return expr->component.symbol;
    return expr->kind == EXPR_VARIABLE ? expr->symbol : NULL;
}

bool expr_is_optional_dummy(const Expr *expr) {
    return expr && expr->kind == EXPR_VARIABLE && SYMBOL_HAS(expr->symbol, OPTIONAL);
}

bool expr_has_vector_subscript(const Expr *expr) {
    for (; expr; expr = expr_base(expr))
        if (expr->kind == EXPR_SUBSCRIPT)
            VEC_EACH (subscript, expr->subscript.subscripts)
                if ((*subscript)->rank > 0)
                    return true;
    return false;
}

bool expr_is_variable(const Expr *expr) {
    const Symbol *root = expr_root_symbol(expr);
    return root && !SYMBOL_HAS(root, PARAMETER);
}

bool expr_integer_value(const Expr *expr, int64_t *value) {
    if (!expr || !expr->value || expr->value->rank || expr->type.category != TYPE_INTEGER)
        return false;
    *value = expr->value->elements[0].integer;
    return true;
}

int64_t expr_extent(const Expr *expr, int dimension) {
    return expr->extents ? expr->extents[dimension] : EXTENT_UNKNOWN;
}

int64_t expr_element_count(const Expr *expr) {
    int64_t count = expr->rank == RANK_UNKNOWN ? EXTENT_UNKNOWN : 1;
    for (int d = 0; d < expr->rank; d++) {
        int64_t extent = expr_extent(expr, d);
        if (extent == EXTENT_UNKNOWN || __builtin_mul_overflow(count, extent, &count))
            return EXTENT_UNKNOWN;
    }
    return count;
}

int64_t expr_trip_count(const Expr *loop) {
    int64_t first, last, step = 1, span;
    if (!expr_integer_value(loop->implied_do.first, &first) ||
        !expr_integer_value(loop->implied_do.last, &last) ||
        (loop->implied_do.step && !expr_integer_value(loop->implied_do.step, &step)) || !step ||
        __builtin_sub_overflow(last, first, &span) || __builtin_add_overflow(span, step, &span) ||
        span == INT64_MIN)
        return EXTENT_UNKNOWN;
    return span / step < 0 ? 0 : span / step;
}

bool expr_is_pointer_call(const Expr *expr) {
    const Symbol *function = expr->kind == EXPR_CALL ? expr->call.procedure : NULL;
    const Symbol *result = function && function->procedure ? function->procedure->result : NULL;
    return result && SYMBOL_HAS(result, POINTER);
}

Memory expr_memory(const Expr *expr) {
    if (expr->kind == EXPR_VARIABLE)
        return expr->symbol->memory;
    const Expr *base = expr_base(expr);
    if (!base)
        return MEMORY_HOST;
    if (expr->kind == EXPR_COMPONENT && expr->component.symbol->memory != MEMORY_HOST)
        return expr->component.symbol->memory;
    Memory outer = expr_memory(base);
    // What a plain component of an object that the host can reach points to is host memory.
    bool leaves_object = expr->kind == EXPR_COMPONENT && symbol_is_indirect(expr->component.symbol);
    return leaves_object && !memory_is_device_only(outer) ? MEMORY_HOST : outer;
}

static bool same_list(ExprList a, ExprList b) {
    for (int i = 0; i < a.count && a.count == b.count; i++)
        if (!expr_same(a.items[i], b.items[i]))
            return false;
    return a.count == b.count;
}

static bool same_constant(const Expr *a, const Expr *b) {
    Scalar x = a->value->elements[0], y = b->value->elements[0];
    if (a->type.category == TYPE_LOGICAL)
        return x.logical == y.logical;
    return a->type.category == TYPE_INTEGER
               ? x.integer == y.integer
               : x.number.re == y.number.re &&
                     (a->type.category == TYPE_REAL || x.number.im == y.number.im);
}

static bool is_scalar_constant(const Expr *expr) {
    return expr->value && !expr->value->rank &&
           (type_is_numeric(expr->type) || expr->type.category == TYPE_LOGICAL);
}

bool expr_same(const Expr *a, const Expr *b) {
    if (!a || !b)
        return a == b;
    if (is_scalar_constant(a) && is_scalar_constant(b))
        return a->type.category == b->type.category && same_constant(a, b);
    if (a->kind != b->kind)
        return false;
    switch (a->kind) {
    case EXPR_VARIABLE: return a->symbol == b->symbol;
    case EXPR_COMPONENT:
        return a->component.symbol == b->component.symbol &&
               expr_same(a->component.base, b->component.base);
    case EXPR_SUBSCRIPT:
        return expr_same(a->subscript.base, b->subscript.base) &&
               same_list(a->subscript.subscripts, b->subscript.subscripts);
    case EXPR_COMPLEX_PART:
        return a->complex_part.imaginary == b->complex_part.imaginary &&
               expr_same(a->complex_part.base, b->complex_part.base);
    case EXPR_SUBSTRING:
        return expr_same(a->substring.base, b->substring.base) &&
               expr_same(a->substring.first, b->substring.first) &&
               expr_same(a->substring.last, b->substring.last);
    case EXPR_RANGE:
        return expr_same(a->range.first, b->range.first) &&
               expr_same(a->range.last, b->range.last) && expr_same(a->range.step, b->range.step);
    case EXPR_CONVERT:
        return type_equal(a->type, b->type) && expr_same(a->operation.left, b->operation.left);
    case EXPR_OPERATION:
        return a->operation.op == b->operation.op &&
               expr_same(a->operation.left, b->operation.left) &&
               expr_same(a->operation.right, b->operation.right);
    case EXPR_CALL:
        return a->call.procedure == b->call.procedure && symbol_is_pure(a->call.procedure) &&
               same_list(a->call.actuals, b->call.actuals);
    case EXPR_INTRINSIC:
        return a->intrinsic.which == b->intrinsic.which &&
               same_list(a->intrinsic.arguments, b->intrinsic.arguments);
    default: return false;
    }
}
