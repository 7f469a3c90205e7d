// Limits, bounds and subscripts as affine forms in values that the host can evaluate before a
// launch.
#include "codegen/nest/fusion/fusion.h"
#include "frontend/ast/intrinsics/intrinsics.h"
#include "frontend/effects/dependence.h"

// ---- Host arithmetic ----

bool is_plain_type(Type type) {
    return (type_is_numeric(type) || type.category == TYPE_LOGICAL) && !type_is_half(type) &&
           device_has_type(type);
}

static void check_arithmetic(Expr **operand, void *is) {
    *(bool *)is &= is_host_arithmetic(*operand);
}

// A pointer may lead to managed or pinned memory, which kernels and transfers change.
static bool is_host_variable(const Expr *designator) {
    bool is = !host_may_be_managed(designator);
    for (const Expr *part = designator; part; part = expr_base(part)) {
        const Symbol *whole = expr_whole_symbol(part);
        is &= host_memory(part) == MEMORY_HOST &&
              !(whole &&
                (SYMBOL_HAS(whole, POINTER) || SYMBOL_HAS(whole, VOLATILE) || whole->cray_pointer ||
                 (whole->selector && expr_is_variable(whole->selector) &&
                  !is_host_variable(whole->selector))));
    }
    return is;
}

bool is_host_arithmetic(const Expr *expr) {
    if (expr->rank || !is_plain_type(expr->type))
        return false;
    bool is = true;
    if (expr->value)
        return is;
    if (expr_root_symbol(expr)) {
        expr_visit_subscripts((Expr *)expr, check_arithmetic, &is);
        return is && (!expr_is_variable(expr) || is_host_variable(expr));
    }
    if (expr->kind == EXPR_INTRINSIC && expr->intrinsic.which->class == INTRINSIC_CLASS_INQUIRY) {
        ExprList arguments = expr->intrinsic.arguments;
        for (int i = 1; i < arguments.count; i++)
            is &= !arguments.items[i] || arguments.items[i]->value;
        if (!arguments.count || !arguments.items[0] || !expr_whole_symbol(arguments.items[0]))
            return false;
        expr_visit_subscripts(arguments.items[0], check_arithmetic, &is);
        return is && expr_is_variable(arguments.items[0]);
    }
    expr_visit_operands((Expr *)expr, check_arithmetic, &is);
    return is && expr->kind != EXPR_CALL && is_elemental_reference(expr);
}

typedef struct Gathering {
    Arena *arena;
    ExprList *designators;
} Gathering;

static void gather_variables(Expr **expr, void *state) {
    const Gathering *gathering = state;
    if ((*expr)->value)
        return;
    if (!expr_root_symbol(*expr)) {
        expr_visit_operands(*expr, gather_variables, state);
        return;
    }
    if (expr_is_variable(*expr))
        VEC_PUSH(gathering->arena, gathering->designators, *expr);
    expr_visit_subscripts(*expr, gather_variables, state);
}

void add_variables_in(Arena *arena, Expr *expr, ExprList *designators) {
    if (expr)
        gather_variables(&expr, &(Gathering){arena, designators});
}

// ---- Forms ----

static Affine unknown_in(Fuser *fuser, const Stmt *stmt, Expr *unknown, Span span) {
    Arena *arena = fuser->builder.arena;
    Term term = {1, .loop = NO_LOOP};
    VEC_PUSH(arena, &term.scales, unknown);
    map_put(arena, &fuser->texts, unknown, (void *)text_holding(stmt, span));
    return affine_of_term(arena, term);
}

static Affine bound_form(Fuser *fuser, const Stmt *stmt, const char *name, Expr *array, int d) {
    Builder *b = &fuser->builder;
    Expr *inquiry = make_inquiry(b, name, array, d);
    int64_t value;
    return expr_integer_value(inquiry, &value) ? affine_constant(b->arena, value)
                                               : unknown_in(fuser, stmt, inquiry, array->span);
}

Affine lower_bound_form(Fuser *fuser, const Stmt *stmt, Expr *array, int dimension) {
    int64_t bound;
    return symbol_lower_bound(expr_whole_symbol(array), dimension, &bound)
               ? affine_constant(fuser->builder.arena, bound)
               : bound_form(fuser, stmt, "lbound", array, dimension);
}

Affine extent_form(Fuser *fuser, const Stmt *stmt, Expr *array, int dimension) {
    int64_t extent = symbol_extent(expr_whole_symbol(array), dimension);
    return extent != EXTENT_UNKNOWN ? affine_constant(fuser->builder.arena, extent)
                                    : bound_form(fuser, stmt, "size", array, dimension);
}

typedef struct Leaves {
    Fuser *fuser;
    const Stmt *stmt;
    bool may_be_managed;
} Leaves;

// A loop kernel has it among its references, so no other member may store it.
static bool is_managed_scalar(const Expr *expr) {
    for (const Expr *part = expr; part; part = expr_base(part))
        if (!expr_whole_symbol(part))
            return false;
    return host_memory(expr) == MEMORY_MANAGED;
}

// As `n/size(w)` does, until an earlier statement has reallocated the array.
static bool may_fail_early(Arena *arena, Expr *leaf) {
    if ((leaf->kind == EXPR_INTRINSIC && leaf->intrinsic.which->class == INTRINSIC_CLASS_INQUIRY) ||
        is_safe_to_evaluate(leaf))
        return false;
    ExprList variables = {0};
    add_variables_in(arena, leaf, &variables);
    VEC_EACH (variable, variables)
        if (!host_is_out_of_reach(*variable) && is_allocatable_array(*variable))
            return true;
    return false;
}

// The program's own SIZE of a device array is the same unknown as a statement's extent.
static Affine form_of_leaf(Expr *leaf, void *state) {
    const Leaves *leaves = state;
    if ((!is_host_arithmetic(leaf) && !(leaves->may_be_managed && is_managed_scalar(leaf))) ||
        may_fail_early(leaves->fuser->builder.arena, leaf))
        return (Affine){0};
    if (leaf->kind == EXPR_INTRINSIC && leaf->intrinsic.which->id == INTRINSIC_SIZE) {
        Expr *array = leaf->intrinsic.arguments.items[0];
        int64_t dimension = 1;
        if (host_is_device_data(array) && array->rank > 0 &&
            (expr_integer_value(leaf->intrinsic.arguments.items[1], &dimension) ||
             array->rank == 1))
            return extent_form(leaves->fuser, leaves->stmt, array, (int)dimension - 1);
    }
    return unknown_in(leaves->fuser, leaves->stmt, leaf, leaf->span);
}

Affine host_form(Fuser *fuser, const Stmt *stmt, Expr *expr) {
    return affine_of_expr(fuser->builder.arena, expr, form_of_leaf, &(Leaves){fuser, stmt, false});
}

Affine limit_form(Fuser *fuser, const Stmt *stmt, Expr *expr) {
    return affine_of_expr(fuser->builder.arena, expr, form_of_leaf, &(Leaves){fuser, stmt, true});
}

bool is_bound(const Expr *unknown) {
    return unknown->is_generated;
}

bool has_bound(Affine form) {
    VEC_EACH (term, form.terms)
        VEC_EACH (scale, term->scales)
            if (is_bound(*scale))
                return true;
    return false;
}

static bool is_lower_bound(const Expr *unknown) {
    return is_bound(unknown) && unknown->intrinsic.which->id == INTRINSIC_LBOUND;
}

int64_t typical_value(Affine form) {
    uint64_t sum = 0;
    VEC_EACH (term, form.terms) {
        uint64_t product = term->factor;
        VEC_EACH (scale, term->scales)
            product *= is_lower_bound(*scale) ? 1 : TYPICAL_EXTENT;
        sum += product;
    }
    return (int64_t)sum;
}

Expr *evaluate_unknown(Builder *b, const Fuser *fuser, Expr *unknown) {
    const StatementText *text = b->text;
    b->text = map_get(&fuser->texts, unknown);
    Expr *value;
    if (is_bound(unknown)) {
        Expr *array = unknown->intrinsic.arguments.items[0];
        int64_t dimension = 1;
        expr_integer_value(unknown->intrinsic.arguments.items[1], &dimension);
        add_action(b, (Action){ACTION_LOCATE, .value = array});
        value = (is_lower_bound(unknown) ? lower_bound_of : extent_of_array)(b, array,
                                                                             (int)dimension - 1);
    } else {
        value = make_index(b, let(b, unknown));
    }
    b->text = text;
    return value;
}
