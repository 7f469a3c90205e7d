// The body may name data that does not exist, under a condition that is then false: an absent
// argument's component, an element out of bounds, a pointer's target. The launch must not fault on
// it. So the host tests each step on the way, and passes no address if one fails:
//
//     cuf__1_at = 0
//     if (allocated(w)) then
//     if (k >= lbound(w, 1, 8) .and. k <= ubound(w, 1, 8)) then
//     cuf__1_at = loc(w(k))
#include "codegen/host/loop_arguments.h"

#include "codegen/host/data/untyped.h"
#include "codegen/host/extensions/half.h"
#include "frontend/ast/intrinsics/intrinsics.h"
#include "rt/include/cufrt_abi.h"

// Conditions in Fortran, each of which can be evaluated if those before it hold.
typedef struct Guards {
    Site *site;
    StringList tests;
} Guards;

#define REQUIRE(guards, ...)                                                                       \
    VEC_PUSH((guards)->site->lowering->arena, &(guards)->tests,                                    \
             lowering_format((guards)->site->lowering, __VA_ARGS__))

static void guard_value(Expr **expr, void *guards);
static void guard_place(Guards *guards, Expr *designator);

static void guard_existence(Guards *guards, Expr *designator) {
    const Symbol *whole = expr_whole_symbol(designator);
    if (!whole || whole->selector)
        return;
    const char *text = site_read(guards->site, designator);
    // Its view would be made before the tests of its holder.
    Guards holder = {.site = guards->site};
    if (host_is_untyped(whole))
        guard_place(&holder, designator);
    if (holder.tests.count)
        diag_unsupported(guards->site->lowering->context, designator->span.location,
                         "the device component '%s', whose type has allocatable components, in a "
                         "loop kernel where its holder may not exist",
                         whole->name);
    if (SYMBOL_HAS(whole, OPTIONAL))
        REQUIRE(guards, "present(%s)", text);
    if (symbol_is_indirect(whole))
        REQUIRE(guards,
                data_of_expr(guards->site, designator).is_pointer ? "associated(%s)"
                                                                  : "allocated(%s)",
                text);
}

static void guard_subscripts(Guards *guards, const Expr *element) {
    const Symbol *array = expr_whole_symbol(element->subscript.base);
    const char *base = site_read(guards->site, element->subscript.base);
    ExprList subscripts = element->subscript.subscripts;
    for (int d = 0; d < subscripts.count; d++) {
        guard_value(&subscripts.items[d], guards);
        const Expr *subscript = subscripts.items[d];
        bool is_known = subscript->value && array && symbol_extent(array, d) != EXTENT_UNKNOWN;
        if (is_known || subscript->rank || subscript->kind == EXPR_RANGE)
            continue;
        const char *text = site_read(guards->site, subscript);
        REQUIRE(guards, "(%s) >= lbound(%s, %d, 8)", text, base, d + 1);
        if (d + 1 < subscripts.count || !array || array->shape.kind != SHAPE_ASSUMED_SIZE)
            REQUIRE(guards, "(%s) <= ubound(%s, %d, 8)", text, base, d + 1);
    }
}

// All that it takes to find the designator, which may itself be absent or have no data.
static void guard_place(Guards *guards, Expr *designator) {
    Expr *base = expr_base(designator);
    if (!base)
        return;
    guard_place(guards, base);
    guard_existence(guards, base);
    if (designator->kind == EXPR_SUBSCRIPT)
        guard_subscripts(guards, designator);
}

static Expr *integer_divisor(const Expr *expr) {
    if (expr->type.category != TYPE_INTEGER || expr->rank)
        return NULL;
    if (expr->kind == EXPR_OPERATION)
        return expr->operation.op == OP_DIVIDE ? expr->operation.right : NULL;
    bool divides = expr->kind == EXPR_INTRINSIC && (expr->intrinsic.which->id == INTRINSIC_MOD ||
                                                    expr->intrinsic.which->id == INTRINSIC_MODULO);
    return divides ? expr->intrinsic.arguments.items[1] : NULL;
}

static void guard_state_inquiry(Guards *guards, const Expr *inquiry) {
    VEC_EACH (argument, inquiry->intrinsic.arguments) {
        const Symbol *whole = *argument ? expr_whole_symbol(*argument) : NULL;
        if (*argument)
            guard_place(guards, *argument);
        if (whole && SYMBOL_HAS(whole, OPTIONAL) &&
            inquiry->intrinsic.which->id != INTRINSIC_PRESENT)
            REQUIRE(guards, "present(%s)", site_read(guards->site, *argument));
    }
}

static void guard_value(Expr **slot, void *state) {
    Guards *guards = state;
    Expr *expr = *slot;
    IntrinsicId id =
        expr->kind == EXPR_INTRINSIC ? expr->intrinsic.which->id : INTRINSIC_COUNT_OF_IDS;
    if (expr->value)
        return;
    if (expr_root_symbol(expr)) {
        guard_place(guards, expr);
        guard_existence(guards, expr);
    } else if (id == INTRINSIC_PRESENT || id == INTRINSIC_ALLOCATED || id == INTRINSIC_ASSOCIATED) {
        guard_state_inquiry(guards, expr);
    } else {
        expr_visit_operands(expr, guard_value, guards);
    }
    const Expr *divisor = integer_divisor(expr);
    if (divisor && !divisor->value)
        REQUIRE(guards, "(%s) /= 0", site_read(guards->site, divisor));
}

// One that needs guards of its own is left out, since it may hold even where they fail.
static void guard_by_provisos(Guards *guards, const Capture *capture) {
    VEC_EACH (proviso, capture->provisos) {
        Guards own = {.site = guards->site};
        guards->site->text = proviso->text;
        guard_value(&proviso->condition, &own);
        if (own.tests.count)
            continue;
        lower_value(guards->site, proviso->condition);
        REQUIRE(guards, "%s(%s)", proviso->holds ? "" : ".not. ",
                site_read(guards->site, proviso->condition));
    }
    guards->site->text = capture->text;
}

static void open_guards(const Guards *guards) {
    VEC_EACH (test, guards->tests) {
        site_add(guards->site, "if (%s) then", *test);
        VEC_PUSH(guards->site->lowering->arena, &guards->site->closers, "end if");
    }
}

static const char *guarded_value(const Guards *guards, const char *text, Type type) {
    Site *site = guards->site;
    const char *value = site_temporary(site, (Data){.type = type}, MEMORY_HOST).text;
    site_add(site, "%s = %s", value, type.category == TYPE_LOGICAL ? ".false." : "0");
    int depth = site->closers.count;
    open_guards(guards);
    site_add(site, "%s = %s", value, text);
    site_close_to(site, depth);
    return value;
}

const char *loop_limit(Site *site, const StatementText *text, Expr *limit) {
    Guards guards = {.site = site};
    site->text = text;
    lower_value(site, limit);
    guard_value(&limit, &guards);
    const char *value = site_read(site, limit);
    return guards.tests.count ? guarded_value(&guards, value, limit->type) : value;
}

// The launcher takes the address of a scalar, and of an array's descriptor.
static const char *guarded_address(Guards *guards, Expr *source, Symbol *dummy) {
    Site *site = guards->site;
    const char *name = site_new_name(site);
    size_t bytes = sizeof(CufDescriptor) + (source->rank * sizeof(struct CufDimension));
    site_open_block(site);
    if (source->rank)
        site_add(site, "integer(8) :: %s(%zu); %s(1) = 0", name, bytes / sizeof(int64_t), name);
    else
        site_add(site, "integer(8) :: %s(1); pointer (%s_at, %s); %s_at = 0", name, name, name,
                 name);
    int depth = site->closers.count;
    guard_existence(guards, source);
    open_guards(guards);
    if (source->rank)
        runtime_locate(site, data_of_expr(site, source), name);
    else if (lowering_is_pure(site->lowering)) // which LOC is not
        runtime_addresses(site, (Data){.text = lowering_format(site->lowering, "%s_at", name)},
                          data_of_expr(site, source), 0);
    else
        site_add(site, "block; intrinsic :: loc; %s_at = loc(%s); end block", name,
                 site_read(site, source));
    site_close_to(site, depth);
    dummy->type = type_of(TYPE_INTEGER, 8);
    dummy->shape = (Shape){0};
    return lowering_format(site->lowering, "%s(1)", name);
}

// The bounds of an empty dimension are 1 and 0, but the kernel keeps a constant lower one.
static const char *text_of_bound(Lowering *lowering, const Capture *capture, const char *array) {
    if (capture->part == CAPTURE_BYTES)
        return lowering_format(lowering, "sizeof(%s)", array);
    int d = capture->dimension;
    const char *lower = lowering_format(lowering, "lbound(%s, %d, kind=8)", array, d + 1);
    const char *upper = lowering_format(lowering, "ubound(%s, %d, kind=8)", array, d + 1);
    int64_t declared;
    if (capture->part == CAPTURE_LOWER_BOUND)
        return lower;
    return symbol_lower_bound(expr_whole_symbol(capture->source), d, &declared) && declared < 1
               ? lowering_format(lowering, "%s - %s + (%lld_8)", upper, lower, (long long)declared)
               : upper;
}

// gfortran builds a descriptor wherever an array that has none is passed or asked for a bound, and
// that is most of a launch's compile time. An associate name has one, which serves them all.
// But gfortran would not pack an associate name, as a work array with gaps must be.
static const char *described(Site *site, const Capture *capture, const char *text) {
    const Symbol *array = capture->source->kind == EXPR_VARIABLE ? capture->source->symbol : NULL;
    if (!array || !array->is_dummy || SYMBOL_HAS(array, OPTIONAL) || symbol_is_indirect(array) ||
        !type_is_numeric(array->type) || type_is_half(array->type) ||
        (capture->part == CAPTURE_WHOLE && capture->dummy->shape.kind == SHAPE_EXPLICIT) ||
        !(array->shape.kind == SHAPE_ASSUMED_SHAPE ||
          (array->shape.kind == SHAPE_EXPLICIT && capture->part != CAPTURE_WHOLE)))
        return text;
    if (!map_get(&site->described, array))
        map_put(site->lowering->arena, &site->described, array, (void *)site_associate(site, text));
    return map_get(&site->described, array);
}

// The inquiries that give a LOCAL variable its shape have only their subject's text.
static const char *text_of(Site *site, const Capture *capture) {
    const Expr *source = capture->source;
    const char *text = described(site, capture, site_read(site, source));
    if (capture->part != CAPTURE_WHOLE)
        return text_of_bound(site->lowering, capture, text);
    if (source->kind != EXPR_INTRINSIC ||
        source->intrinsic.arguments.items[0]->span.begin != source->span.begin)
        return text;
    const char *name = source->intrinsic.which->name;
    int64_t dimension;
    return expr_integer_value(source->intrinsic.arguments.items[1], &dimension)
               ? lowering_format(site->lowering, "%s(%s, %d)", name, text, (int)dimension)
               : lowering_format(site->lowering, "%s(%s)", name, text);
}

static bool is_named_array(const Capture *capture) {
    const Expr *source = capture->source;
    return capture->part == CAPTURE_WHOLE && source->kind == EXPR_VARIABLE &&
           !SYMBOL_HAS(capture->dummy, VALUE) && source->rank > 0;
}

// A dummy itself, or an associate name, can be named whether or not the loop uses it. A pointer
// that it does not use may be undefined; and of one that it knows to have gaps, gfortran passes a
// copy.
static bool is_mirrored(const Capture *capture) {
    const Expr *source = capture->source;
    return is_named_array(capture) && mirrors_may_need(source) &&
           (!mirrors_is_through_pointer(source) ||
            (capture->is_always_used && host_has_whole_elements(source)));
}

Mirrors loop_mirrors(Site *site, const LoopKernel *kernel) {
    Mirrors mirrors = {0};
    VEC_EACH (capture, kernel->captures) {
        site->text = capture->text;
        if (is_mirrored(capture))
            mirrors_add(site, &mirrors, capture->source);
        else if (is_named_array(capture))
            mirrors_warn_if_unsized(site, capture->source);
    }
    return mirrors;
}

const char *loop_argument(Site *site, const Capture *capture, Symbol *dummy, Mirrors mirrors) {
    Expr *source = capture->source;
    site->text = capture->text;
    if (is_mirrored(capture))
        return mirrors_view(site, mirrors, source);
    lower_address(site, source);
    if (untyped_has_view(site->lowering, source) && SYMBOL_HAS(dummy, ALLOCATABLE))
        dummy->attributes ^= ATTR_BIT(ALLOCATABLE) | ATTR_BIT(POINTER);
    const char *text = text_of(site, capture);
    // gfortran is to report what a check would.
    if (capture->is_always_used && site->lowering->context->options.check_bounds)
        return text;
    Guards guards = {.site = site};
    if (capture->part != CAPTURE_WHOLE || source->kind == EXPR_INTRINSIC) {
        guard_value(&source, &guards);
        return guards.tests.count ? guarded_value(&guards, text, dummy->type) : text;
    }
    guard_by_provisos(&guards, capture);
    guard_place(&guards, source);
    return guards.tests.count ? guarded_address(&guards, source, dummy) : text;
}
