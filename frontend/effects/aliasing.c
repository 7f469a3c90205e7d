// Two designators overlap if they select the same part of one variable, or if Fortran lets one be
// another name for the other: through a pointer, a Cray pointer, EQUIVALENCE or COMMON. An
// associate name, and a loop kernel's dummy, count as what they stand for.
#include "frontend/effects/aliasing.h"

// How other names may reach a designator's storage.
typedef struct Exposure {
    const Symbol *root;
    bool pointer, target, anything;
} Exposure;

static Exposure exposure_of_symbol(const Symbol *symbol) {
    bool in_dynamic_shared =
        symbol->memory == MEMORY_SHARED && symbol->shape.kind == SHAPE_ASSUMED_SIZE;
    // A TARGET dummy may be another name for any target (F2018 15.5.2.13).
    bool target = SYMBOL_HAS(symbol, TARGET);
    return (Exposure){.root = symbol,
                      .pointer = SYMBOL_HAS(symbol, POINTER) || in_dynamic_shared ||
                                 (target && symbol->is_dummy),
                      .target = target,
                      .anything = symbol->cray_pointer != NULL};
}

// What it selects from, or what an associate name or a loop kernel's dummy is another name for.
static const Expr *outer_of(const Expr *expr) {
    if (expr->kind != EXPR_VARIABLE)
        return expr_base(expr);
    return expr->symbol->selector ? expr->symbol->selector : expr->symbol->stands_for;
}

static Exposure exposure_of(const Expr *expr) {
    if (!outer_of(expr))
        return expr->kind == EXPR_VARIABLE ? exposure_of_symbol(expr->symbol)
                                           : (Exposure){.pointer = expr_is_pointer_call(expr)};
    Exposure exposure = exposure_of(outer_of(expr));
    exposure.pointer |= expr->kind == EXPR_COMPONENT && SYMBOL_HAS(expr->component.symbol, POINTER);
    return exposure;
}

// Members of one scope's COMMON blocks are distinct; another scope may lay them out otherwise.
static bool may_share_storage_units(const Symbol *a, const Symbol *b) {
    return a && b && a->in_storage_association && b->in_storage_association &&
           (a->is_equivalenced || b->is_equivalenced || a->owner != b->owner || !a->owner->unit);
}

static bool exposures_meet(Exposure a, Exposure b) {
    return (a.root && a.root == b.root) || a.anything || b.anything ||
           (a.pointer && (b.pointer || b.target)) || (b.pointer && a.target) ||
           may_share_storage_units(a.root, b.root);
}

// The selections on the way from a designator's root, as many as there is room for.
typedef struct Path {
    const Expr *parts[12];
    int count;
} Path;

static void trace(const Expr *expr, Path *path) {
    if (outer_of(expr))
        trace(outer_of(expr), path);
    if (expr_base(expr) && path->count < COUNT_OF(path->parts))
        path->parts[path->count++] = expr;
}

static bool are_different_elements(const Expr *a, const Expr *b) {
    ExprList x = a->subscript.subscripts, y = b->subscript.subscripts;
    int64_t i, j;
    for (int d = 0; d < x.count && d < y.count; d++)
        if (expr_integer_value(x.items[d], &i) && expr_integer_value(y.items[d], &j) && i != j)
            return true;
    return false;
}

// Passes over subscripts up to the next component. Returns the one that subscripts the array
// itself, which an associate name for a section would number otherwise.
static const Expr *skip_subscripts(const Path *path, int *at) {
    const Expr *first = NULL;
    for (; *at < path->count && path->parts[*at]->kind == EXPR_SUBSCRIPT; ++*at)
        first = first ? first : path->parts[*at];
    return first;
}

// Of two designators with one root.
static bool are_separate_parts(const Expr *a, const Expr *b) {
    Path x = {0}, y = {0};
    trace(a, &x);
    trace(b, &y);
    bool numbers_agree = true;
    for (int i = 0, j = 0;; i++, j++) {
        const Expr *one = skip_subscripts(&x, &i), *other = skip_subscripts(&y, &j);
        if (numbers_agree && one && other && are_different_elements(one, other))
            return true;
        if (i >= x.count || j >= y.count || x.parts[i]->kind != y.parts[j]->kind)
            return false;
        one = x.parts[i];
        other = y.parts[j];
        if (one->kind == EXPR_COMPLEX_PART)
            return one->complex_part.imaginary != other->complex_part.imaginary;
        if (one->kind != EXPR_COMPONENT || one->component.symbol != other->component.symbol)
            return one->kind == EXPR_COMPONENT;
        numbers_agree &= !one->component.base->rank && !other->component.base->rank;
    }
}

static bool has_pointer_component(const Expr *expr) {
    for (; expr; expr = outer_of(expr))
        if (expr->kind == EXPR_COMPONENT && SYMBOL_HAS(expr->component.symbol, POINTER))
            return true;
    return false;
}

bool may_overlap(const Expr *a, const Expr *b) {
    Exposure x = exposure_of(a), y = exposure_of(b);
    if (x.root && x.root == y.root && !has_pointer_component(a) && !has_pointer_component(b))
        return !are_separate_parts(a, b);
    return exposures_meet(x, y);
}

bool may_overlap_variable(const Expr *designator, const Symbol *variable) {
    return exposures_meet(exposure_of(designator), exposure_of_symbol(variable));
}

bool is_in_possible_view(const Expr *designator) {
    for (const Expr *part = designator; part; part = outer_of(part))
        if (expr_whole_symbol(part) && expr_whole_symbol(part)->may_be_view)
            return true;
    return false;
}

bool may_be_view_in_any_file(const Symbol *allocatable) {
    return allocatable->may_be_view || allocatable->kind == SYMBOL_COMPONENT ||
           allocatable->is_dummy || allocatable->owner->kind == SCOPE_MODULE;
}

bool may_have_alias(const Expr *designator) {
    Exposure exposure = exposure_of(designator);
    return exposure.pointer || exposure.target || exposure.anything ||
           (exposure.root && exposure.root->in_storage_association);
}

bool goes_through_pointer(const Expr *designator) {
    for (const Expr *part = designator; part; part = expr_base(part)) {
        const Symbol *whole = expr_whole_symbol(part);
        if (whole && symbol_is_indirect(whole) &&
            (SYMBOL_HAS(whole, POINTER) || whole->kind == SYMBOL_COMPONENT))
            return true;
    }
    return false;
}

static void find_variable_selection(Expr **operand, void *found) {
    if ((*operand)->kind == EXPR_RANGE)
        expr_visit_operands(*operand, find_variable_selection, found);
    else
        *(bool *)found |= !(*operand)->value;
}

// Whether it names the same storage wherever it stands.
static bool is_constant_selection(const Expr *designator) {
    bool varies = false;
    for (const Expr *part = designator; part; part = expr_base(part)) {
        const Symbol *whole = expr_whole_symbol(part);
        varies |= whole && (SYMBOL_HAS(whole, POINTER) || whole->cray_pointer);
    }
    expr_visit_subscripts((Expr *)designator, find_variable_selection, &varies);
    return !varies;
}

bool designator_covers(const Expr *whole, const Expr *part, Subscripts subscripts) {
    for (; part; part = expr_base(part)) {
        if (expr_same(whole, part))
            return subscripts == SUBSCRIPTS_ARE_FIXED || is_constant_selection(whole);
        if (part->kind == EXPR_COMPONENT && symbol_is_indirect(part->component.symbol))
            break;
    }
    return false;
}

Expr *designator_rebased(Arena *arena, const Expr *designator, Expr *base) {
    if (!expr_base(designator))
        return base;
    return expr_on_base(arena, designator, designator_rebased(arena, expr_base(designator), base));
}
