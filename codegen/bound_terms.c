#include "codegen/bound_terms.h"

typedef struct Sum {
    Arena *arena;
    const DeviceKernel *kernel;
    BoundTermList terms;
    int dimension;
} Sum;

static bool add_term(Sum *sum, __int128 factor, int offset, int size) {
    if (factor != (int32_t)factor)
        return false;
    if (factor)
        VEC_PUSH(sum->arena, &sum->terms,
                 (CufBoundTerm){sum->dimension, (int32_t)factor, offset, size});
    return true;
}

static bool add_dummy(Sum *sum, const Symbol *dummy, int32_t factor) {
    VEC_EACH (parameter, sum->kernel->parameters)
        if (parameter->symbol == dummy && parameter->form == CUF_FORM_VALUE &&
            (parameter->size == sizeof(int32_t) || parameter->size == sizeof(int64_t)))
            return add_term(sum, factor, parameter->offset, parameter->size);
    return false;
}

// Returns whether the expression is linear.
static bool add_multiple(Sum *sum, const Expr *expr, __int128 factor) {
    int64_t value;
    if (!expr || expr->type.category != TYPE_INTEGER || factor != (int32_t)factor)
        return false;
    if (expr_integer_value(expr, &value))
        return add_term(sum, factor * value, 0, 0);
    if (expr->kind == EXPR_VARIABLE)
        return add_dummy(sum, expr->symbol, (int32_t)factor);
    if (expr->kind == EXPR_CONVERT)
        return add_multiple(sum, expr->operation.left, factor);
    if (expr->kind != EXPR_OPERATION)
        return false;
    const Expr *left = expr->operation.left, *right = expr->operation.right;
    switch (expr->operation.op) {
    case OP_PARENTHESES: return add_multiple(sum, left, factor);
    case OP_NEGATE: return add_multiple(sum, left, -factor);
    case OP_ADD: return add_multiple(sum, left, factor) && add_multiple(sum, right, factor);
    case OP_SUBTRACT: return add_multiple(sum, left, factor) && add_multiple(sum, right, -factor);
    case OP_MULTIPLY:
        if (expr_integer_value(left, &value))
            return add_multiple(sum, right, factor * value);
        return expr_integer_value(right, &value) && add_multiple(sum, left, factor * value);
    default: return false;
    }
}

BoundTermList bound_terms(Arena *arena, const DeviceKernel *kernel, const KernelParameter *array) {
    Sum sum = {arena, .kernel = kernel};
    for (; array->form == CUF_FORM_ADDRESS && sum.dimension < array->rank; sum.dimension++) {
        Bounds bounds = array->symbol->shape.bounds[sum.dimension];
        int before = sum.terms.count;
        if (!add_multiple(&sum, bounds.upper, 1) ||
            !(bounds.lower ? add_multiple(&sum, bounds.lower, -1) : add_term(&sum, -1, 0, 0)))
            sum.terms.count = before;
    }
    return sum.terms;
}
