#include "frontend/effects/elements/values.h"

#include "frontend/ast/intrinsics/intrinsics.h"
#include "frontend/sema/rules/host_data.h"

#include <inttypes.h>

// The latest assignment comes first.
typedef struct HeldValue {
    const Symbol *variable;
    Linear value;
    const struct HeldValue *earlier;
} HeldValue;

static Arena *arena_of(const Values *values) {
    return values->unknowns->solver.arena;
}

Linear unknown_new(Unknowns *unknowns, int depth) {
    VEC_PUSH(unknowns->solver.arena, &unknowns->depths, depth);
    return linear_unknown(unknowns->depths.count - 1);
}

Unknowns unknowns_start(Arena *arena, const Changes *changes) {
    Unknowns unknowns = {{.arena = arena}, changes, .depth = DEPTH_OUTSIDE};
    while (unknowns.depths.count < ELEMENT_UNKNOWNS)
        unknown_new(&unknowns, DEPTH_OUTSIDE);
    return unknowns;
}

SetUnion without_depth(Unknowns *unknowns, SetUnion sets, int first, int kept, Estimate estimate) {
    SetSolver *solver = &unknowns->solver;
    for (int unknown = first; unknown < unknowns->depths.count && sets.count; unknown++) {
        if (unknown == kept || unknowns->depths.items[unknown] < unknowns->depth)
            continue;
        SetUnion rest = {0}, dependent = {0};
        VEC_EACH (set, sets) {
            SetUnion *part = set_mentions(*set, unknown) ? &dependent : &rest;
            VEC_PUSH(solver->arena, part, *set);
        }
        if (dependent.count)
            sets = estimate == UNDERESTIMATE
                       ? rest
                       : union_of(solver, rest,
                                  union_projection(solver, dependent, unknown, estimate));
    }
    return sets;
}

static Linear any_value(const Values *values) {
    return unknown_new(values->unknowns, values->unknowns->depth);
}

void values_assign(Values *values, const Symbol *variable, Linear value) {
    HeldValue *held = ARENA_NEW(arena_of(values), HeldValue);
    *held = (HeldValue){variable, value, values->held};
    values->held = held;
}

void values_forget(Values *values, const Symbol *variable) {
    values_assign(values, variable, any_value(values));
}

// ---- Value numbering ----

// An operation and its operands' values, as text.
typedef struct Key {
    const Values *values;
    Buffer text;
    int depth;
} Key;

static Key key_for(const Values *values, const Expr *expr, const void *detail) {
    Key key = {values, {.arena = arena_of(values)}, DEPTH_OUTSIDE};
    buffer_format(&key.text, "%d %d %d %p", expr->kind, expr->type.category, expr->type.kind,
                  detail);
    return key;
}

static void add_value(Key *key, Linear value) {
    buffer_format(&key->text, ", %" PRId64, value.constant);
    for (int i = 0; i < value.count; i++) {
        int depth = key->values->unknowns->depths.items[value.terms[i].unknown];
        key->depth = depth > key->depth ? depth : key->depth;
        buffer_format(&key->text, " %d*%d", value.terms[i].factor, value.terms[i].unknown);
    }
}

static void add_operand(Expr **operand, void *state) {
    Key *key = state;
    add_value(key, value_of_expr(key->values, *operand));
}

static Linear numbered(Key *key) {
    Unknowns *unknowns = key->values->unknowns;
    Arena *arena = unknowns->solver.arena;
    Name name = names_intern(arena, &unknowns->keys, buffer_text(&key->text), key->text.length);
    Linear *value = map_get(&unknowns->numbered, name);
    if (!value) {
        value = ARENA_NEW(arena, Linear);
        *value = unknown_new(unknowns, key->depth);
        map_put(arena, &unknowns->numbered, name, value);
    }
    return *value;
}

// ---- Data ----

static bool is_callees(const Values *values, const Symbol *root) {
    return values->callee && root->owner->procedure == values->callee;
}

// Whether every write to it names it, and is in this procedure's steps.
static bool is_followed(const Values *values, const Expr *data) {
    const Symbol *root = expr_root_symbol(data);
    bool is_own = values->callee ? is_callees(values, root)
                                 : host_is_out_of_reach(data) || is_of_device_code(root);
    return is_own && !may_have_alias(data) && !goes_through_pointer(data) && !root->selector &&
           !root->predefined && !SYMBOL_HAS(root, VOLATILE) && root->memory != MEMORY_SHARED;
}

static Linear value_at_start(const Values *values, const Symbol *variable, int depth) {
    Key key = {values, {.arena = arena_of(values)}, depth};
    buffer_format(&key.text, "%p at %d", (const void *)variable, depth);
    return numbered(&key);
}

static const HeldValue *held_by(const Values *values, const Symbol *variable) {
    const HeldValue *held = values->held;
    while (held && held->variable != variable)
        held = held->earlier;
    return held;
}

// A structure's component may stay the same while others change.
static Linear value_of_root(const Values *values, const Expr *data) {
    const Symbol *root = expr_root_symbol(data);
    const HeldValue *held = held_by(values, root);
    bool is_assigned = held && data->kind == EXPR_VARIABLE;
    if (!expr_is_variable(data) ||
        (!is_assigned && !is_callees(values, root) && !may_change(values->unknowns->changes, data)))
        return value_at_start(values, root, DEPTH_OUTSIDE);
    if (!is_followed(values, data) || (!held && values->callee))
        return any_value(values);
    return held ? held->value : value_at_start(values, root, DEPTH_OF_ITERATION);
}

static Linear value_of_part(const Values *values, const Expr *part, Linear root) {
    if (part->kind == EXPR_VARIABLE)
        return root;
    if (part->kind != EXPR_COMPONENT && (part->kind != EXPR_SUBSCRIPT || part->rank))
        return any_value(values);
    Key key = key_for(values, part, part->kind == EXPR_COMPONENT ? part->component.symbol : NULL);
    add_value(&key, value_of_part(values, expr_base(part), root));
    if (part->kind == EXPR_SUBSCRIPT)
        VEC_EACH (subscript, part->subscript.subscripts)
            add_operand(subscript, &key);
    return numbered(&key);
}

// ---- Operations ----

static bool inquire_of_array(const Values *values, const Expr *call, Linear *answer) {
    IntrinsicId id = call->intrinsic.which->id;
    ExprList arguments = call->intrinsic.arguments;
    int64_t dimension = 1;
    if ((id != INTRINSIC_SIZE && id != INTRINSIC_LBOUND && id != INTRINSIC_UBOUND) ||
        !values->array || !expr_same(arguments.items[0], values->array) ||
        (arguments.items[1] ? !expr_integer_value(arguments.items[1], &dimension)
                            : values->array->rank != 1) ||
        dimension < 1 || dimension > values->array->rank)
        return false;
    ArrayBounds bounds = values->bounds[dimension - 1];
    *answer = id == INTRINSIC_LBOUND ? bounds.lower : bounds.upper;
    return id != INTRINSIC_SIZE ||
           (linear_add(answer, -1, bounds.lower) && linear_add(answer, 1, linear_constant(1)));
}

// No statement of a loop kernel changes the shape of data from outside it.
static Linear value_of_intrinsic(const Values *values, const Expr *call) {
    Linear answer;
    const Intrinsic *intrinsic = call->intrinsic.which;
    if (inquire_of_array(values, call, &answer))
        return answer;
    if (intrinsic->class != INTRINSIC_CLASS_ELEMENTAL &&
        intrinsic->class != INTRINSIC_CLASS_INQUIRY)
        return any_value(values);
    Key key = key_for(values, call, intrinsic);
    VEC_EACH (argument, call->intrinsic.arguments) {
        const Symbol *root = *argument ? expr_root_symbol(*argument) : NULL;
        bool is_shape = intrinsic->class == INTRINSIC_CLASS_INQUIRY &&
                        argument == call->intrinsic.arguments.items && root &&
                        !is_of_device_code(root);
        if (is_shape)
            add_value(&key, value_of_part(values, *argument,
                                          value_at_start(values, root, DEPTH_OUTSIDE)));
        else if (*argument)
            add_operand(argument, &key);
        else
            buffer_add_char(&key.text, ',');
    }
    return numbered(&key);
}

static bool compute(Operator op, Linear left, Linear right, Linear *result) {
    *result = linear_constant(0);
    switch (op) {
    case OP_PLUS:
    case OP_PARENTHESES: return linear_add(result, 1, left);
    case OP_NEGATE: return linear_add(result, -1, left);
    case OP_ADD:
    case OP_SUBTRACT:
        return linear_add(result, 1, left) && linear_add(result, op == OP_ADD ? 1 : -1, right);
    case OP_MULTIPLY:
        return left.count ? !right.count && linear_add(result, right.constant, left)
                          : linear_add(result, left.constant, right);
    default: return false;
    }
}

static Linear value_of_operation(const Values *values, const Expr *expr) {
    const Expr *operand = expr->operation.left;
    bool is_conversion = expr->kind == EXPR_CONVERT;
    Linear left = value_of_expr(values, operand), right = {0}, result;
    if (!is_conversion && expr->operation.right)
        right = value_of_expr(values, expr->operation.right);
    bool is_integer = expr->type.category == TYPE_INTEGER &&
                      operand->type.category == TYPE_INTEGER &&
                      operand->type.kind <= expr->type.kind;
    if (is_integer && compute(is_conversion ? OP_PLUS : expr->operation.op, left, right, &result))
        return result;
    Key key = key_for(values, expr, is_conversion ? NULL : operator_text(expr->operation.op));
    add_value(&key, left);
    add_value(&key, right);
    return numbered(&key);
}

static Linear value_of_constant(const Values *values, const Expr *expr) {
    Linear value = linear_constant(0);
    int64_t integer;
    if (expr_integer_value(expr, &integer) && linear_add(&value, 1, linear_constant(integer)))
        return value;
    if (expr->type.category == TYPE_LOGICAL)
        return linear_constant(expr->value->elements[0].logical);
    Key key = key_for(values, expr, expr->type.category == TYPE_REAL ? NULL : expr->value);
    if (expr->type.category == TYPE_REAL)
        buffer_format(&key.text, " %La", expr->value->elements[0].number.re);
    return numbered(&key);
}

Linear value_of_expr(const Values *values, const Expr *expr) {
    if (expr->value && !expr->rank)
        return value_of_constant(values, expr);
    if (expr_root_symbol(expr))
        return value_of_part(values, expr, value_of_root(values, expr));
    if (!expr->rank && (expr->kind == EXPR_OPERATION || expr->kind == EXPR_CONVERT) &&
        expr->type.category != TYPE_CHARACTER)
        return value_of_operation(values, expr);
    return !expr->rank && expr->kind == EXPR_INTRINSIC ? value_of_intrinsic(values, expr)
                                                       : any_value(values);
}

// ---- Conditions ----

// Where less + gap <= more.
static SetUnion where_below(const Values *values, Linear less, int gap, Linear more) {
    SetSolver *solver = &values->unknowns->solver;
    IntegerSet set = {0};
    less.constant += gap;
    set_require_at_most(solver, &set, less, more);
    return union_of_set(solver, set);
}

static SetUnion where_related(const Values *values, Operator op, Linear left, Linear right) {
    SetSolver *solver = &values->unknowns->solver;
    if (op == OP_EQ)
        return union_intersection(solver, where_below(values, left, 0, right),
                                  where_below(values, right, 0, left));
    if (op == OP_NE)
        return union_of(solver, where_below(values, left, 1, right),
                        where_below(values, right, 1, left));
    return op == OP_LT || op == OP_LE ? where_below(values, left, op == OP_LT, right)
                                      : where_below(values, right, op == OP_GT, left);
}

// A logical value is true where it is positive.
SetUnion values_where(const Values *values, const Expr *condition, bool holds) {
    static const Operator opposites[] = {[OP_EQ] = OP_NE, [OP_NE] = OP_EQ, [OP_LT] = OP_GE,
                                         [OP_LE] = OP_GT, [OP_GT] = OP_LE, [OP_GE] = OP_LT};
    Operator op = condition->kind == EXPR_OPERATION && !condition->value ? condition->operation.op
                                                                         : OP_DEFINED;
    if (op == OP_NOT || op == OP_PARENTHESES)
        return values_where(values, condition->operation.left, holds != (op == OP_NOT));
    if (op == OP_AND || op == OP_OR)
        return (holds == (op == OP_AND) ? union_intersection : union_of)(
            &values->unknowns->solver, values_where(values, condition->operation.left, holds),
            values_where(values, condition->operation.right, holds));
    if (op >= OP_EQ && op <= OP_GE && condition->operation.left->type.category == TYPE_INTEGER)
        return where_related(values, holds ? op : opposites[op],
                             value_of_expr(values, condition->operation.left),
                             value_of_expr(values, condition->operation.right));
    return where_related(values, holds ? OP_GT : OP_LE, value_of_expr(values, condition),
                         linear_constant(0));
}
