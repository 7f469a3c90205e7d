// Each operation on real(2) is done in single precision, and its result is rounded. For + - * / and
// SQRT that is the correctly rounded result, since single has more than twice the digits.
#include "codegen/host/extensions/half.h"

#include "frontend/ast/constant.h"
#include "frontend/ast/intrinsics/intrinsics.h"

#include <math.h>

static const char *use_name(Lowering *lowering, const char *name, Location at) {
    lowering_use(lowering, &(Scope){.name = context_name(lowering->context, "cuf_half")}, name,
                 name, at);
    return name;
}

static const char *type_name(Site *site) {
    return use_name(site->lowering, "cuf__half", site->location);
}

const char *half_type(Lowering *lowering, Location at) {
    return lowering_format(lowering, "type(%s)", use_name(lowering, "cuf__half", at));
}

void half_lower_type(Site *site, const TypeSpec *written, Type meaning) {
    if (written && type_is_half(meaning))
        site_replace(site, written->span, "type(%s)", type_name(site));
}

void half_lower_type_name(Site *site, const TypeSpec *written, Type meaning) {
    if (written && type_is_half(meaning))
        site_replace(site, written->span, "%s", type_name(site));
}

static void find_half(Expr **operand, void *found) {
    *(bool *)found |= type_is_half((*operand)->type);
}

static bool has_half_operand(const Expr *expr) {
    bool found = false;
    expr_visit_operands((Expr *)expr, find_half, &found);
    return found;
}

// ---- Constants ----

static const char *real_literal(Lowering *lowering, long double number, int kind) {
    if (isfinite(number))
        return lowering_format(lowering, "(%.35Le_%d)", number, kind);
    const char *bits = number > 0 ? "7f800000" : "ff800000";
    return lowering_format(lowering, "real(real(z'%s', 4), %d)", isnan(number) ? "7fc00000" : bits,
                           kind);
}

static const char *element_text(Site *site, Type type, Scalar element) {
    Lowering *lowering = site->lowering;
    if (type.category == TYPE_INTEGER)
        return lowering_format(lowering, "(%lld_%d)", (long long)element.integer, type.kind);
    if (type.category == TYPE_LOGICAL)
        return lowering_format(lowering, ".%s._%d", element.logical ? "true" : "false", type.kind);
    if (!type_is_half(type))
        return real_literal(lowering, element.number.re, type.kind);
    int16_t bits;
    constant_to_bytes(&(Constant){.type = type, .count = 1, .elements = &element}, &bits);
    return lowering_format(lowering, "%s(%d)", type_name(site), bits);
}

static const char *array_text(Site *site, const Constant *value) {
    Lowering *lowering = site->lowering;
    Buffer text = {.arena = lowering->arena};
    buffer_format(&text, "%s[%s :: ", value->rank > 1 ? "reshape(" : "",
                  type_is_half(value->type) ? type_name(site)
                                            : type_text(lowering->context, value->type));
    for (int64_t i = 0; i < value->count; i++)
        buffer_format(&text, "%s%s", i ? ", " : "",
                      element_text(site, value->type, value->elements[i]));
    for (int d = 0; value->rank > 1 && d < value->rank; d++)
        buffer_format(&text, "%s%lld", d ? ", " : "], [", (long long)value->extents[d]);
    buffer_add_text(&text, value->rank > 1 ? "])" : "]");
    return buffer_text(&text);
}

bool half_substitute_constant(Site *site, const Expr *expr) {
    const Constant *value = expr->value;
    TypeCategory category = expr->type.category;
    if (!value || expr_root_symbol(expr) ||
        (category != TYPE_INTEGER && category != TYPE_REAL && category != TYPE_LOGICAL) ||
        !(type_is_half(expr->type) || has_half_operand(expr)))
        return false;
    // An EXPR_CONSTANT array is a scalar initial value that the checker has spread.
    bool is_scalar = !value->rank || (expr->kind == EXPR_CONSTANT && value->count);
    if (site_has_text_of(site, expr))
        site_replace(site, expr->span, "%s",
                     is_scalar ? element_text(site, expr->type, value->elements[0])
                               : array_text(site, value));
    return true;
}

// ---- Operations ----

static void apply(Site *site, const char *function, const Expr *expr) {
    site_replace(site, expr->span, "%s(%s)", use_name(site->lowering, function, site->location),
                 site_read(site, expr));
}

static void widen(Expr **operand, void *site) {
    if (type_is_half((*operand)->type))
        apply(site, "cuf__to_single", *operand);
}

// Any further conversion was implicit in the source, so gfortran makes it.
static void compute_in_single(Site *site, const Expr *expr) {
    expr_visit_operands((Expr *)expr, widen, site);
    if (type_is_half(expr->type))
        apply(site, "cuf__to_half", expr);
}

static bool only_moves_bits(const Intrinsic *intrinsic) {
    switch (intrinsic->id) {
    case INTRINSIC_C_F_POINTER:
    case INTRINSIC_CSHIFT:
    case INTRINSIC_MERGE:
    case INTRINSIC_MOVE_ALLOC:
    case INTRINSIC_PACK:
    case INTRINSIC_RESHAPE:
    case INTRINSIC_SPREAD:
    case INTRINSIC_TRANSFER:
    case INTRINSIC_TRANSPOSE:
    case INTRINSIC_UNPACK: return true;
    default: return intrinsic->class == INTRINSIC_CLASS_INQUIRY;
    }
}

static bool differs_in_single(const Intrinsic *intrinsic) {
    switch (intrinsic->id) {
    case INTRINSIC_IEEE_CLASS:
    case INTRINSIC_IEEE_IS_NORMAL:
    case INTRINSIC_IEEE_NEXT_AFTER:
    case INTRINSIC_IEEE_NEXT_DOWN:
    case INTRINSIC_IEEE_NEXT_UP:
    case INTRINSIC_IEEE_VALUE:
    case INTRINSIC_NEAREST:
    case INTRINSIC_OUT_OF_RANGE:
    case INTRINSIC_REDUCE:
    case INTRINSIC_RRSPACING:
    case INTRINSIC_SPACING: return true;
    default: return intrinsic->class == INTRINSIC_CLASS_SUBROUTINE;
    }
}

static const Expr *kind_argument(const Expr *call) {
    IntrinsicId id = call->intrinsic.which->id;
    bool takes_kind = id == INTRINSIC_REAL || id == INTRINSIC_AINT || id == INTRINSIC_ANINT ||
                      id == INTRINSIC_IEEE_REAL;
    ExprList arguments = call->intrinsic.arguments;
    return takes_kind && arguments.count > 1 ? arguments.items[1] : NULL;
}

static void lower_intrinsic(Site *site, const Expr *call) {
    const Intrinsic *intrinsic = call->intrinsic.which;
    if (only_moves_bits(intrinsic) || !(type_is_half(call->type) || has_half_operand(call)))
        return;
    const Expr *first = call->intrinsic.arguments.items[0];
    if (intrinsic->id == INTRINSIC_RANDOM_NUMBER) {
        site_replace(site, call->span, "%s(%s)",
                     use_name(site->lowering, "cuf__random_half", site->location),
                     site_read(site, first));
        return;
    }
    if (differs_in_single(intrinsic)) {
        diag_unsupported(site->lowering->context, call->span.location,
                         "'%s' of real(2) in host code", intrinsic->name);
        return;
    }
    const Expr *kind = kind_argument(call);
    if (kind && type_is_half(call->type)) // one that loses nothing, so that it is rounded once
        site_replace(site, kind->span, "%d", first->type.kind > 8 ? first->type.kind : 8);
    compute_in_single(site, call);
}

void half_lower_node(Site *site, const Expr *expr) {
    if (expr->kind == EXPR_INTRINSIC)
        lower_intrinsic(site, expr);
    else if (expr->kind == EXPR_ARRAY)
        half_lower_type_name(site, expr->array.type, expr->type);
    else if (expr->kind == EXPR_CONVERT ||
             (expr->kind == EXPR_OPERATION && expr->operation.op != OP_PARENTHESES))
        compute_in_single(site, expr);
}

Expr *half_assigned_value(Site *site, const Stmt *assignment) {
    Expr *value = assignment->assignment.value;
    Type type = assignment->assignment.target->type;
    if (type_is_half(type) && value->type.category == TYPE_UNKNOWN) {
        Expr *converted = expr_new(site->lowering->context, EXPR_CONVERT, value->span);
        converted->type = type;
        converted->rank = value->rank;
        converted->operation.left = value;
        return converted;
    }
    Expr *written = host_unconverted(value);
    return type_is_half(type) || type_is_half(written->type) ? value : written;
}

// ---- Statements ----

static bool component_is_half(const Symbol *component) {
    return type_is_half(component->type);
}

static bool holds_half(Type type) {
    return type_is_half(type) || host_type_has(type, component_is_half);
}

static void find_possible_half(Expr **expr, void *found) {
    *(bool *)found |= holds_half((*expr)->type);
    if ((*expr)->type.category == TYPE_UNKNOWN)
        expr_visit_operands(*expr, find_possible_half, found);
}

// An item that is not read keeps its value, so the copy starts with that.
static void read_through_single(Site *site, const Expr *item) {
    Lowering *lowering = site->lowering;
    Data variable = data_of_expr(site, item);
    Data copy = site_temporary(site, (Data){.type = type_of(TYPE_REAL, 4), .rank = item->rank},
                               MEMORY_HOST);
    site_add(site, "%s = %s(%s)", copy.text, use_name(lowering, "cuf__to_single", site->location),
             variable.text);
    VEC_PUSH(lowering->arena, &site->closers,
             lowering_format(
                 lowering, "%s%s = %s(%s)", variable.text,
                 item->kind == EXPR_VARIABLE ? lowering_deferred_shape(lowering, item->rank) : "",
                 use_name(lowering, "cuf__to_half", site->location), copy.text));
    site_replace(site, item->span, "%s", copy.text);
}

// With `may_copy`, no other item can change what the item designates.
static void lower_formatted_item(Site *site, Expr *item, bool is_read, bool may_copy) {
    if (item->kind == EXPR_IMPLIED_DO) {
        VEC_EACH (inner, item->implied_do.items)
            lower_formatted_item(site, *inner, is_read, false);
        return;
    }
    bool has_half = false;
    find_possible_half(&item, &has_half);
    if (!has_half)
        return;
    if (type_is_half(item->type) && !is_read) {
        widen(&item, site);
    } else if (type_is_half(item->type) && may_copy) {
        read_through_single(site, item);
    } else {
        Context *context = site->lowering->context;
        diag_unsupported(context, item->span.location, "formatted %s of real(2) data in this form",
                         is_read ? "input" : "output");
        diag_note(context, NOWHERE, "use a real(4) variable, and assign one to the other");
    }
}

// Unformatted I/O moves the two bytes as they are.
static void lower_io(Site *site, const Stmt *stmt) {
    bool is_formatted = false;
    int position = 0;
    VEC_EACH (control, stmt->io.controls)
        is_formatted |= control->keyword ? name_is(control->keyword, "fmt") : position++ == 1;
    if (is_formatted)
        VEC_EACH (item, stmt->io.items)
            lower_formatted_item(site, *item, name_is(stmt->io.keyword, "read"),
                                 (*item)->kind == EXPR_VARIABLE || stmt->io.items.count == 1);
}

static void refuse_name(Site *site, Name name, Location at, const char *where) {
    const Symbol *symbol = scope_find(site->lowering->scope, name);
    if (symbol && symbol->kind == SYMBOL_VARIABLE && holds_half(symbol->type))
        diag_unsupported(site->lowering->context, at, "real(2) data, '%s', in %s", name, where);
}

static void refuse_data_object(Site *site, const Expr *object) {
    if (object->kind == EXPR_IMPLIED_DO) {
        VEC_EACH (item, object->implied_do.items)
            refuse_data_object(site, *item);
    } else if (object->kind == EXPR_APPLY) {
        refuse_data_object(site, object->apply.base);
    } else if (object->kind == EXPR_NAME) {
        refuse_name(site, object->name, object->span.location, "a DATA statement of host code");
    }
}

// A type with BIND(C) cannot be a guard. So the default arm tests for it, and holds the later arms.
static void lower_type_guard(Site *site, const Stmt *select, const Arm *arm,
                             const Symbol *guarded) {
    Lowering *lowering = site->lowering;
    Location at = arm->type->span.location;
    bool can_nest = !guarded->shape.rank && !select->construct_name;
    for (const Arm *earlier = select->select.arms.items; earlier < arm; earlier++)
        can_nest &= earlier->type && !earlier->type->is_class;
    if (!can_nest) {
        diag_unsupported(lowering->context, at,
                         "real(2) in SELECT TYPE, for an array, in a named construct or after a "
                         "CLASS guard");
        return;
    }
    Name name = guarded->name;
    TextEdits *guard = edits_of(&lowering->edits, arm->text);
    guard->removed = true;
    lowering_add(lowering, &guard->after, at, "class default; if (%s(%s)) then",
                 use_name(lowering, "cuf__holds_half", at), name);
    const char *held = site_new_name(site);
    lowering_add(lowering, &guard->after, at, "block; type(%s), pointer :: %s", type_name(site),
                 held);
    lowering_add(lowering, &guard->after, at, "%s => %s(%s); associate (%s => %s)", held,
                 use_name(lowering, "cuf__held_half", at), name, name, held);
    bool is_last = arm + 1 == select->select.arms.items + select->select.arms.count;
    TextEdits *end = edits_of(&lowering->edits, select->end_text);
    lowering_add(lowering,
                 is_last ? &end->before : &edits_of(&lowering->edits, arm[1].text)->leading, at,
                 "end associate; end block; else; select type (%s)", name);
    lowering_add(lowering, &end->after, at, "end if; end select");
}

static void lower_type_guards(Site *site, const Stmt *select) {
    VEC_EACH (arm, select->select.arms)
        if (arm->type && arm->scope)
            VEC_EACH (symbol, arm->scope->declared)
                if (type_is_half((*symbol)->type))
                    lower_type_guard(site, select, arm, *symbol);
}

static void refuse_sequence(Site *site, const DerivedType *type) {
    if (type && SYMBOL_HAS(type, SEQUENCE))
        VEC_EACH (component, type->components)
            if (component_is_half(*component))
                diag_unsupported(site->lowering->context, (*component)->location,
                                 "a real(2) component, '%s', in a SEQUENCE type",
                                 (*component)->name);
}

static void lower_declared_type(Site *site, const Declaration *declaration) {
    VEC_EACH (entity, declaration->entities)
        if (entity->symbol)
            half_lower_type(site, declaration->type, entity->symbol->type);
}

void half_lower_statement(Site *site, const Stmt *stmt) {
    switch (stmt->kind) {
    case STMT_DECLARATION: lower_declared_type(site, &stmt->declaration); break;
    case STMT_TYPE_DEFINITION: refuse_sequence(site, stmt->type_definition.derived); break;
    case STMT_IMPLICIT:
        VEC_EACH (rule, stmt->implicit_rules)
            if (rule->first >= 'a' && rule->first <= 'z')
                half_lower_type(site, rule->type,
                                site->lowering->scope->implicit_types[rule->first - 'a']);
        break;
    case STMT_NAMELIST:
        VEC_EACH (member, stmt->entities)
            refuse_name(site, member->name.name, member->span.location, "a namelist group");
        break;
    case STMT_DATA:
        VEC_EACH (set, stmt->data)
            VEC_EACH (object, set->objects)
                refuse_data_object(site, *object);
        break;
    case STMT_SELECT_TYPE: lower_type_guards(site, stmt); break;
    case STMT_UNPARSED:
        VEC_EACH (name, stmt->unparsed.names)
            refuse_name(site, name->name, name->span.location, "a statement of this form");
        break;
    case STMT_IO: lower_io(site, stmt); break;
    default: break;
    }
}
