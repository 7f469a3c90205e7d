#include "frontend/ast/intrinsics/reductions.h"

// Where each argument is in the call; 0 where there is none.
typedef struct Layout {
    IntrinsicId id;
    int dim, mask, back, other;
} Layout;

static const Layout layouts[] = {
    {INTRINSIC_ALL, 1, 0, 0, 0},     {INTRINSIC_ANY, 1, 0, 0, 0},
    {INTRINSIC_COUNT, 1, 0, 0, 0},   {INTRINSIC_PARITY, 1, 0, 0, 0},
    {INTRINSIC_NORM2, 1, 0, 0, 0},   {INTRINSIC_SUM, 1, 2, 0, 0},
    {INTRINSIC_PRODUCT, 1, 2, 0, 0}, {INTRINSIC_IALL, 1, 2, 0, 0},
    {INTRINSIC_IANY, 1, 2, 0, 0},    {INTRINSIC_IPARITY, 1, 2, 0, 0},
    {INTRINSIC_MAXVAL, 1, 2, 0, 0},  {INTRINSIC_MINVAL, 1, 2, 0, 0},
    {INTRINSIC_MAXLOC, 1, 2, 4, 0},  {INTRINSIC_MINLOC, 1, 2, 4, 0},
    {INTRINSIC_FINDLOC, 2, 3, 5, 1}, {INTRINSIC_DOT_PRODUCT, 0, 0, 0, 1},
};

static const Layout *layout_of(IntrinsicId id) {
    for (int i = 0; i < COUNT_OF(layouts); i++)
        if (layouts[i].id == id)
            return &layouts[i];
    return NULL;
}

bool intrinsic_is_reduction(IntrinsicId id) {
    return layout_of(id);
}

static Expr *argument_at(const Expr *call, int index) {
    return index ? call->intrinsic.arguments.items[index] : NULL;
}

ReductionArguments reduction_arguments(const Expr *expr) {
    const Layout *at = expr->kind == EXPR_INTRINSIC ? layout_of(expr->intrinsic.which->id) : NULL;
    if (!at)
        return (ReductionArguments){0};
    return (ReductionArguments){expr->intrinsic.arguments.items[0], argument_at(expr, at->dim),
                                argument_at(expr, at->mask), argument_at(expr, at->back),
                                argument_at(expr, at->other)};
}
