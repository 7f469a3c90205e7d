// The checker has made a standard tree of each of these. This writes the tree's conversions and
// operations into the text.
#include "codegen/host/extensions/operands.h"

#include "codegen/host/hidden_intrinsics.h"
#include "frontend/ast/constant.h"
#include "frontend/ast/intrinsics/intrinsics.h"
#include "frontend/sema/expressions/loose_operations.h"

#include <math.h>
#include <string.h>
#include <strings.h>

static bool is_converted_from(const Expr *expr, TypeCategory category) {
    return expr && expr->kind == EXPR_CONVERT && expr->operation.left->type.category == category;
}

static void write_conversion(Site *site, const Expr *expr, Type type) {
    site_replace(site, expr->span, "%s",
                 default_kinds_converted(site, site_read(site, expr), type));
}

void operands_convert_boz(Site *site, ExprList list) {
    VEC_EACH (each, list) {
        const Expr *item = *each;
        if (!item)
            continue;
        if (item->kind == EXPR_IMPLIED_DO) {
            operands_convert_boz(site, item->implied_do.items);
        } else if (is_converted_from(item, TYPE_BOZ)) {
            site_note_extension(site, EXTENSION_BOZ_ITEM, item->span);
            write_conversion(site, item, item->type);
        }
    }
}

// ---- Constants ----

// Unlike a name, or bits that are given as they are.
static bool is_computed(const Expr *expr) {
    if (expr->kind == EXPR_INTRINSIC)
        return expr->intrinsic.which->class == INTRINSIC_CLASS_ELEMENTAL &&
               !is_converted_from(expr->intrinsic.arguments.items[0], TYPE_BOZ);
    return (expr->kind == EXPR_CONSTANT || expr->kind == EXPR_OPERATION ||
            expr->kind == EXPR_CONVERT) &&
           !is_converted_from(expr, TYPE_BOZ);
}

static void find_ieee_call(Expr **expr, void *found) {
    if ((*expr)->kind == EXPR_INTRINSIC && text_after((*expr)->intrinsic.which->name, "ieee_"))
        *(bool *)found = true;
    else
        expr_visit_operands(*expr, find_ieee_call, found);
}

// gfortran calls the IEEE functions at run time. Their bits would be constants, which it would fold
// into the enclosing expression, and refuse there.
static bool is_left_to_run_time(const Site *site, const Expr *expr) {
    bool found = false;
    find_ieee_call((Expr **)&expr, &found);
    return found && !site->is_specification;
}

// gfortran computes neither an infinity nor a NaN, but takes their bits.
static void write_bits_unless_finite(Site *site, const Expr *expr) {
    const Constant *value = expr->value;
    if (!value || value->rank || value->type.category != TYPE_REAL ||
        (value->type.kind != 4 && value->type.kind != 8) ||
        isfinite(value->elements[0].number.re) || is_left_to_run_time(site, expr))
        return;
    uint64_t bits = 0;
    constant_to_bytes(value, &bits);
    site_replace(site, expr->span, "real(z'%llx', %d)", (unsigned long long)bits, value->type.kind);
}

// Only the checker's folding gives a constant a value that it did not have before its conversion.
static void write_unsigned_as_signed(Site *site, const Expr *conversion) {
    int64_t before, after;
    if (expr_integer_value(conversion->operation.left, &before) &&
        is_converted_from(conversion, TYPE_INTEGER) && expr_integer_value(conversion, &after) &&
        before != after)
        site_replace(site, conversion->span, "(%lld - 1)", (long long)after + 1);
}

static void write_saturated(Site *site, const Expr *conversion) {
    const Constant *real = conversion->operation.left->value;
    int64_t value;
    if (real && is_converted_from(conversion, TYPE_REAL) &&
        expr_integer_value(conversion, &value) && truncl(real->elements[0].number.re) != value)
        site_replace(site, conversion->span, "(%lld_%d)", (long long)value, conversion->type.kind);
}

// ---- Operations ----

static bool is_spelled_as_comparison(const Site *site, const Expr *operation) {
    static const char *const spellings[] = {"==", "/=", ".eq.", ".ne."};
    const char *text = site->text->text + operation->operation.operator_span.begin;
    for (int i = 0; i < COUNT_OF(spellings); i++)
        if (strncasecmp(text, spellings[i], strlen(spellings[i])) == 0)
            return true;
    return false;
}

// `not(flag)`, `flag == other` and `flag .and. count`
static void lower_logical_operation(Site *site, const Expr *expr, ExprList operands) {
    VEC_EACH (operand, operands)
        if (is_converted_from(*operand, TYPE_INTEGER))
            site_replace(site, (*operand)->span, "((%s) /= 0)", site_read(site, *operand));
    Operator op = expr->operation.op;
    if (op == OP_NOT && expr->operation.operator_span.end == expr->span.end) {
        site_note_extension(site, EXTENSION_LOGICAL_OPERATOR, expr->span);
        site_replace(site, expr->span, "(.not. (%s))", site_read(site, expr->operation.left));
    } else if ((op == OP_EQV || op == OP_NEQV) && is_spelled_as_comparison(site, expr)) {
        site_note_extension(site, EXTENSION_LOGICAL_OPERATOR, expr->span);
        site_replace(site, expr->span, "((%s) %s (%s))", site_read(site, expr->operation.left),
                     operator_text(op), site_read(site, expr->operation.right));
    }
}

static void lower_operation(Site *site, const Expr *expr) {
    Expr *sides[] = {expr->operation.left, expr->operation.right};
    ExprList operands = {sides, 2, 2};
    operands_convert_boz(site, operands);
    if (expr->operation.op >= OP_AND || expr->operation.op == OP_NOT)
        lower_logical_operation(site, expr, operands);
    else if (expr->type.category == TYPE_INTEGER && is_converted_from(sides[0], TYPE_INTEGER) &&
             is_converted_from(sides[1], TYPE_INTEGER))
        write_conversion(site, sides[0], expr->type); // see type_without_overflow
}

// ---- Intrinsics ----

// The mask that check_truth adds has the span of the whole.
static void write_as_call(Site *site, const Expr *bitwise) {
    ExprList arguments = bitwise->intrinsic.arguments;
    const Expr *second = arguments.count > 1 ? arguments.items[1] : NULL;
    const char *more = !second ? ""
                       : second->span.begin == bitwise->span.begin
                           ? lowering_format(site->lowering, "1_%d", second->type.kind)
                           : site_read(site, second);
    site_replace(site, bitwise->span, "%s(%s%s%s)",
                 hidden_intrinsics_name(site->lowering, bitwise->intrinsic.which->name),
                 site_read(site, arguments.items[0]), second ? ", " : "", more);
}

// AMAX0 and MAX1 are MAX with a conversion of their own.
static Type written_type(const Site *site, Expr *argument) {
    static const char *const converting[] = {"amax0", "amin0", "max1", "min1"};
    for (int i = 0; i < COUNT_OF(converting); i++)
        if (!strncasecmp(site->text->text + argument->span.begin, converting[i],
                         strlen(converting[i])) &&
            host_unconverted(argument)->kind == EXPR_INTRINSIC)
            return scope_default_type(site->lowering->scope, i < 2 ? TYPE_REAL : TYPE_INTEGER);
    return host_unconverted(argument)->type;
}

// Converts the arguments that differ from the call in type, or if `in_kind` in that alone.
static void match_arguments(Site *site, const Expr *call, bool in_kind, Extension extension) {
    ExprList arguments = call->intrinsic.arguments;
    bool needs_match = false;
    VEC_EACH (item, arguments) {
        Type written = written_type(site, *item);
        needs_match |=
            type_is_numeric(written) && (written.category != (*item)->type.category ||
                                         (in_kind && written.kind != (*item)->type.kind));
    }
    if (!needs_match || call->intrinsic.is_misnamed)
        return;
    site_note_extension(site, extension, call->span);
    VEC_EACH (item, arguments)
        if ((*item)->kind == EXPR_CONVERT)
            write_conversion(site, *item, (*item)->type);
    Type first = written_type(site, arguments.items[0]);
    if (call->intrinsic.which->id == INTRINSIC_SIGN && !type_equal(first, call->type))
        write_conversion(site, call, first);
}

// gfortran takes only a signed number or a name for each part.
static void lower_complex_constant(Site *site, const Expr *call) {
    ExprList parts = call->intrinsic.arguments;
    bool is_standard = true;
    for (int i = 0; i < 2; i++) {
        const Expr *part = parts.items[i];
        if (part->kind == EXPR_OPERATION && part->operation.op <= OP_NEGATE)
            is_standard &= part->operation.left->kind == EXPR_CONSTANT;
        else
            is_standard &= part->kind == EXPR_CONSTANT || part->kind == EXPR_VARIABLE;
    }
    if (is_standard)
        return;
    site_note_extension(site, EXTENSION_COMPLEX_PARTS, call->span);
    site_replace(site, call->span, "cmplx(%s, %s, %d)", site_read(site, parts.items[0]),
                 site_read(site, parts.items[1]), call->type.kind);
}

// gfortran refuses a divisor that it can see to be zero, even in a branch that never runs.
static void hide_zero_divisor(Site *site, const Expr *divisor) {
    int64_t value;
    if (!expr_integer_value(divisor, &value) || value)
        return;
    site_note_extension(site, EXTENSION_ZERO_DIVISOR, divisor->span);
    site_replace(site, divisor->span, "int(0 * command_argument_count(), %d)", divisor->type.kind);
}

static void pad_strings(Site *site, ExprList arguments) {
    VEC_EACH (item, arguments)
        if (is_converted_from(*item, TYPE_CHARACTER))
            site_replace(site, (*item)->span, "%s // repeat(' ', %lld)", site_read(site, *item),
                         (long long)((*item)->type.length - (*item)->operation.left->type.length));
}

static void lower_intrinsic(Site *site, const Expr *call) {
    ExprList arguments = call->intrinsic.arguments;
    switch (call->intrinsic.which->id) {
    case INTRINSIC_IAND:
    case INTRINSIC_IOR:
    case INTRINSIC_IEOR:
        match_arguments(site, call, true, EXTENSION_MIXED_BITS);
        if (is_converted_from(arguments.items[0], TYPE_BOZ) &&
            is_converted_from(arguments.items[1], TYPE_BOZ))
            operands_convert_boz(site, arguments);
        break;
    case INTRINSIC_NOT:
    case INTRINSIC_ISHFT:
    case INTRINSIC_ISHFTC: operands_convert_boz(site, arguments); break;
    case INTRINSIC_MOD:
    case INTRINSIC_MODULO:
        operands_convert_boz(site, arguments);
        match_arguments(site, call, false, EXTENSION_MIXED_ARGUMENTS);
        hide_zero_divisor(site, arguments.items[1]);
        break;
    case INTRINSIC_MAX:
    case INTRINSIC_MIN:
    case INTRINSIC_DIM: match_arguments(site, call, false, EXTENSION_MIXED_ARGUMENTS); break;
    case INTRINSIC_SIGN:
    case INTRINSIC_ATAN2:
    case INTRINSIC_ATAN2D:
    case INTRINSIC_HYPOT: match_arguments(site, call, true, EXTENSION_MIXED_ARGUMENTS); break;
    case INTRINSIC_MERGE: pad_strings(site, arguments); break;
    case INTRINSIC_CMPLX:
        if (call->value && site->text->text[call->span.begin] == '(')
            lower_complex_constant(site, call);
        break;
    default: break;
    }
    if (is_bitwise_operation(call))
        write_as_call(site, call);
}

static void convert_for_statement_function(Site *site, const Call *call) {
    const Procedure *callee = call->procedure ? call->procedure->procedure : NULL;
    VEC_EACH (actual, call->actuals)
        if (callee && callee->is_statement_function && *actual && (*actual)->kind == EXPR_CONVERT)
            write_conversion(site, *actual, (*actual)->type);
}

void operands_lower_node(Site *site, Expr *expr) {
    if (expr->kind == EXPR_OPERATION)
        lower_operation(site, expr);
    else if (expr->kind == EXPR_INTRINSIC)
        lower_intrinsic(site, expr);
    else if (expr->kind == EXPR_CALL)
        convert_for_statement_function(site, &expr->call);
    else if (is_converted_from(expr, TYPE_REAL) && expr->type.category == TYPE_INTEGER)
        write_saturated(site, expr);
    else if (expr->kind == EXPR_CONVERT)
        write_unsigned_as_signed(site, expr);
    if (is_computed(expr))
        write_bits_unless_finite(site, expr);
}

// ---- Statements ----

Expr *operands_fold_conversion(Site *site, Expr *value) {
    if (value->kind != EXPR_CONVERT || !value->value || !site_has_text_of(site, value))
        return value;
    const char *written = site_read(site, value);
    operands_lower_node(site, value);
    if (strcmp(written, site_read(site, value)) == 0)
        return value;
    Expr *constant = ARENA_NEW(site->lowering->arena, Expr);
    *constant = *value;
    constant->kind = EXPR_CONSTANT;
    return constant;
}

// An array's conversion has lost its bounds, so then the objects must have their own.
void operands_convert_source(Site *site, Stmt *stmt) {
    VEC_EACH (option, stmt->allocate.options) {
        Expr *source = option->value;
        if (!name_is(option->keyword, "source") || !type_is_numeric(source->type) ||
            !stmt->allocate.objects.count)
            continue;
        Type type = stmt->allocate.objects.items[0]->type;
        bool converts = type_is_numeric(type) && !type_equal(type, source->type) &&
                        type.category >= source->type.category && type.kind != 2;
        VEC_EACH (object, stmt->allocate.objects)
            converts &= type_equal((*object)->type, type) &&
                        (!source->rank || (*object)->kind == EXPR_SUBSCRIPT);
        if (!converts)
            continue;
        site_note_extension(site, EXTENSION_OTHER_SOURCE, source->span);
        lower_value(site, source);
        write_conversion(site, source, type);
        option->value = expr_new(site->lowering->context, EXPR_OPAQUE, source->span);
        option->value->type = type;
        option->value->rank = source->rank;
    }
}
