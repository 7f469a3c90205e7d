// Expressions in host code: each device operand that is read is replaced by a copy on the host.
#include "codegen/host/data/hidden_transfers.h"
#include "codegen/host/data/static_data.h"
#include "codegen/host/data/unallocated.h"
#include "codegen/host/data/untyped.h"
#include "codegen/host/extensions/half.h"
#include "codegen/host/regions.h"
#include "frontend/ast/intrinsics/intrinsics.h"
#include "frontend/ast/linkage.h"

static void lower_value_at(Expr **expr, void *site) {
    lower_value(site, *expr);
}

static void lower_address_at(Expr **expr, void *site) {
    lower_address(site, *expr);
}

// A constructor's default values, for one, were written somewhere else.
bool site_has_text_of(const Site *site, const Expr *expr) {
    return statement_text_has(site->text, expr->span);
}

static const char *integer_constant(Site *site, const Constant *value) {
    Buffer text = {.arena = site->lowering->arena};
    if (value->rank)
        buffer_format(&text, "[integer(%d) :: ", value->type.kind);
    for (int64_t i = 0; i < value->count; i++) {
        long long element = value->elements[i].integer;
        buffer_format(&text, element < 0 ? "%s(%lld_%d)" : "%s%lld_%d", i ? ", " : "", element,
                      value->type.kind);
    }
    buffer_add_text(&text, value->rank ? "]" : "");
    return buffer_text(&text);
}

// gfortran lacks INT_PTR_KIND, and does not know the constant shape of what we made allocatable.
static bool substitute_inquiry(Site *site, const Expr *expr) {
    const Intrinsic *intrinsic = expr->intrinsic.which;
    if (!expr->value || expr->type.category != TYPE_INTEGER ||
        intrinsic->class != INTRINSIC_CLASS_INQUIRY)
        return false;
    bool is_extension = intrinsic->id == INTRINSIC_INT_PTR_KIND;
    if (!is_extension) {
        const Expr *subject =
            expr->intrinsic.arguments.count ? expr->intrinsic.arguments.items[0] : NULL;
        const Symbol *root = subject ? expr_root_symbol(subject) : NULL;
        if (!root || !(storage_is_made_allocatable(root) || root->kind == SYMBOL_TYPE))
            return false;
        is_extension = root->kind == SYMBOL_TYPE;
    }
    if (is_extension)
        site_note_extension(site, EXTENSION_INQUIRY, expr->span);
    if (site_has_text_of(site, expr))
        site_replace(site, expr->span, "%s", integer_constant(site, expr->value));
    return true;
}

// gfortran gives C_LOC and C_FUNLOC their result types only on a USE of ISO_C_BINDING itself, which
// a program that has them from cudafor lacks.
static void declare_address_function(Site *site, const Intrinsic *intrinsic) {
    if (intrinsic->id == INTRINSIC_C_LOC || intrinsic->id == INTRINSIC_C_FUNLOC)
        lowering_use(site->lowering, &(Scope){.name = "iso_c_binding"},
                     lowering_format(site->lowering, "cuf__%s", intrinsic->name), intrinsic->name,
                     site->location);
}

static void lower_intrinsic(Site *site, Expr *expr) {
    declare_address_function(site, expr->intrinsic.which);
    if (substitute_inquiry(site, expr))
        return;
    if (expr->intrinsic.stream)
        diag_unsupported(site->lowering->context, expr->intrinsic.stream->span.location,
                         "STREAM= in a reduction that the host must compute");
    for (int i = 0; i < expr->intrinsic.arguments.count; i++) {
        Expr *argument = expr->intrinsic.arguments.items[i];
        if (argument && !i && expr->intrinsic.which->class == INTRINSIC_CLASS_INQUIRY)
            untyped_keep(site, argument);
        if (argument && host_use_of_intrinsic_argument(expr, i) == HOST_USE_VALUE)
            lower_value(site, argument);
        else if (argument)
            lower_address(site, argument);
    }
    await_reduced_arrays(site, expr);
}

static void lower_structure(Site *site, Expr *expr) {
    for (int i = 0; i < expr->operands.count; i++) {
        Expr *value = expr->operands.items[i];
        if (value && SYMBOL_HAS(expr->type.derived->components.items[i], POINTER))
            lower_address(site, value);
        else
            lower_value(site, value);
    }
}

static void lower_implied_do(Site *site, Expr *expr) {
    lower_value(site, expr->implied_do.variable);
    lower_value(site, expr->implied_do.first);
    lower_value(site, expr->implied_do.last);
    lower_value(site, expr->implied_do.step);
    VEC_PUSH(site->lowering->arena, &site->loop_variables,
             expr_root_symbol(expr->implied_do.variable));
    VEC_EACH (item, expr->implied_do.items)
        lower_value(site, *item);
    site->loop_variables.count--;
}

// A procedure for both sides can name threadIdx and its kin. The host is one thread of one block.
static bool substitute_predefined(Site *site, const Expr *expr) {
    const Symbol *root = expr_root_symbol(expr);
    if (root && root->predefined && expr->kind == EXPR_COMPONENT)
        site_replace(site, expr->span, "1");
    else if (root && expr->value && expr->type.category == TYPE_INTEGER &&
             name_is(root->owner->name, "cudadevice"))
        site_replace(site, expr->span, "%s", integer_constant(site, expr->value));
    else
        return false;
    return true;
}

void lower_address(Site *site, Expr *expr) {
    // A region has lowered all that its own expressions hold.
    if (expr->is_generated || lower_region_value(site, expr))
        return;
    if (half_substitute_constant(site, expr) || substitute_predefined(site, expr))
        return;
    switch (expr->kind) {
    case EXPR_VARIABLE:
        if (linkage_has_record(expr->symbol))
            static_data_lower_name(site, expr);
        break;
    case EXPR_SUBSCRIPT:
        lower_address(site, expr->subscript.base);
        VEC_EACH (subscript, expr->subscript.subscripts)
            lower_value(site, *subscript);
        break;
    case EXPR_SUBSTRING:
        lower_address(site, expr->substring.base);
        lower_value(site, expr->substring.first);
        lower_value(site, expr->substring.last);
        break;
    case EXPR_COMPONENT:
    case EXPR_COMPLEX_PART:
    case EXPR_OPAQUE: expr_visit_operands(expr, lower_address_at, site); break;
    case EXPR_CALL:
        lower_call(site, expr);
        storage_take_result(site, expr);
        break;
    case EXPR_INTRINSIC: lower_intrinsic(site, expr); break;
    case EXPR_STRUCTURE: lower_structure(site, expr); break;
    case EXPR_IMPLIED_DO: lower_implied_do(site, expr); break;
    default: expr_visit_operands(expr, lower_value_at, site); break;
    }
    untyped_lower_designator(site, expr);
    extensions_lower_node(site, expr);
    half_lower_node(site, expr);
    unallocated_guard(site, expr);
}

static void fetch_by_function(Site *site, const Expr *integer) {
    report_transfer(site, integer, TO_HOST, "which reads it");
    lowering_use(site->lowering, &(Scope){.name = "cuf_sizes"}, "cuf__fetch", "cuf_fetch_integer",
                 site->location);
    site_replace(site, integer->span, "int(cuf__fetch(%s, %d_4, %s), %d)", site_read(site, integer),
                 integer->type.kind, runtime_place(site), integer->type.kind);
}

void lower_value(Site *site, Expr *expr) {
    if (!expr)
        return;
    lower_address(site, expr);
    if (!host_is_device_data(expr))
        return;
    if (site->is_specification && expr->type.category == TYPE_INTEGER && !expr->rank)
        fetch_by_function(site, expr);
    else
        transfer_fetch(site, expr);
}

static void find_call(Expr **expr, void *found) {
    if ((*expr)->kind == EXPR_CALL || (*expr)->kind == EXPR_OPAQUE)
        *(bool *)found = true;
    expr_visit_operands(*expr, find_call, found);
}

bool calls_function(Expr *expr) {
    bool found = false;
    find_call(&expr, &found);
    return found;
}

static void fix_subscript(Expr **subscript, void *state) {
    Site *site = state;
    Expr *expr = *subscript;
    if (expr->kind == EXPR_RANGE) {
        expr_visit_operands(expr, fix_subscript, site);
        return;
    }
    if (!calls_function(expr))
        return;
    const char *value = lowering_format(site->lowering, "(%s)", site_read(site, expr));
    site_replace(site, expr->span, "%s", site_associate(site, value));
}

void lower_fix_subscripts(Site *site, Expr *designator) {
    for (Expr *part = designator; part && !untyped_has_view(site->lowering, part);
         part = expr_base(part))
        if (part->kind == EXPR_SUBSCRIPT)
            VEC_EACH (subscript, part->subscript.subscripts)
                fix_subscript(subscript, site);
}
