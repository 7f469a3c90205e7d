// Divides an expression between the host and a kernel. The host evaluates, once, each part that
// needs nothing of the device and is the same in all iterations. Scalars in device memory are read
// by the kernel, so that the host need not wait for them.
#include "codegen/nest/build/builder.h"
#include "frontend/ast/copy.h"
#include "frontend/ast/intrinsics/intrinsics.h"
#include "frontend/ast/linkage.h"
#include "frontend/effects/overlap.h"
#include "frontend/effects/summaries.h"

// ---- Questions ----

typedef struct Search {
    const Builder *b;
    const Expr *target;
    bool found;
    bool is_for_next_nest; // which does not do what has nests of its own
} Search;

static void find_index(Expr **expr, void *state) {
    Search *search = state;
    search->found |=
        (*expr)->kind == EXPR_VARIABLE && map_get(&search->b->indices, (*expr)->symbol);
    if (!(*expr)->value && !search->found)
        expr_visit_operands(*expr, find_index, search);
}

bool depends_on_index(const Builder *b, const Expr *expr) {
    Search search = {.b = b};
    if (expr && b->indices.entries.count)
        find_index((Expr **)&expr, &search);
    return search.found;
}

bool callee_may_read(Builder *b, const Expr *call, const Expr *target) {
    Procedure *callee = call->call.procedure ? call->call.procedure->procedure : NULL;
    const Symbol *root = expr_root_symbol(target);
    while (root && root->selector)
        root = expr_root_symbol(root->selector);
    if (!callee || !callee->on_device || callee->cuda_intrinsic ||
        linkage_is_maths_procedure(callee) ||
        !(may_have_alias(target) || (root && root->owner->kind == SCOPE_MODULE)))
        return false;
    const Summary *summary = summary_of(&b->work->effects, callee);
    if (!summary || summary->may_use_globals)
        return true;
    VEC_EACH (effect, summary->effects)
        if (effect->dummy < 0 && may_overlap(effect->data, target))
            return true;
    return false;
}

static void find_read(Expr **slot, void *state) {
    Search *search = state;
    Expr *expr = *slot;
    if (expr->value || search->found ||
        (search->is_for_next_nest && has_own_nests(expr) && !depends_on_index(search->b, expr)) ||
        (expr->kind == EXPR_INTRINSIC && expr->intrinsic.which->class == INTRINSIC_CLASS_INQUIRY))
        return;
    if (expr_is_variable(expr)) {
        search->found =
            host_memory(expr) >= MEMORY_MANAGED && store_may_change(search->target, expr, false);
        expr_visit_subscripts(expr, find_read, search);
        return;
    }
    search->found =
        expr->kind == EXPR_CALL && callee_may_read((Builder *)search->b, expr, search->target);
    expr_visit_operands(expr, find_read, search);
}

bool reads_target(Builder *b, Expr *expr, const Expr *target) {
    Search search = {b, .target = target};
    find_read(&expr, &search);
    return search.found;
}

// ---- Designators ----

Expr *host_integer(Builder *b, Expr *expr) {
    return make_index(b, depends_on_index(b, expr) ? localize(b, expr) : let(b, expr));
}

static void localize_at(Expr **expr, void *b) {
    *expr = localize(b, *expr);
}

// The host needs these to find the data.
static void fix_at(Expr **expr, void *b) {
    if ((*expr)->kind == EXPR_RANGE) {
        *expr = copy_node(((Builder *)b)->arena, *expr);
        expr_visit_operands(*expr, fix_at, b);
    } else {
        *expr = (*expr)->rank || depends_on_index(b, *expr) ? localize(b, *expr) : let(b, *expr);
    }
}

static bool is_out_of_reach(const Expr *designator) {
    return expr_is_variable(designator) && host_memory(designator) < MEMORY_MANAGED;
}

static Expr *snapshot_of(const Builder *b, const Expr *array) {
    VEC_EACH (snapshot, b->snapshots)
        if (expr_same(snapshot->array, array))
            return snapshot->copy;
    return NULL;
}

// `is_for_host` if the host takes the address of an array in it, and so needs all its subscripts.
static Expr *locate_part(Builder *b, Expr *designator, bool is_for_host) {
    Expr *base = expr_base(designator);
    if (snapshot_of(b, designator) || !base || designator->value)
        return snapshot_of(b, designator) ?: designator;
    Expr *own = copy_node(b->arena, designator);
    bool is_indexed = designator->kind == EXPR_SUBSCRIPT && depends_on_index(b, designator) &&
                      !depends_on_index(b, base);
    own = expr_on_base(b->arena, own,
                       is_indexed && is_out_of_reach(base) ? hold(b, base)
                                                           : locate_part(b, base, is_for_host));
    ExprVisitor *visit = !is_for_host && host_memory(expr_base(own)) >= MEMORY_MANAGED &&
                                 host_is_device_data(designator)
                             ? localize_at
                             : fix_at;
    if (own->kind == EXPR_SUBSCRIPT)
        VEC_EACH (subscript, own->subscript.subscripts)
            visit(subscript, b);
    if (own->kind == EXPR_SUBSTRING) {
        own->substring.first = localize(b, own->substring.first);
        own->substring.last = localize(b, own->substring.last);
    }
    return own;
}

Expr *locate(Builder *b, Expr *designator) {
    bool is_array_in_scalar =
        designator->kind == EXPR_COMPONENT && designator->rank && !expr_base(designator)->rank;
    Expr *own = locate_part(b, designator, is_array_in_scalar && !depends_on_index(b, designator));
    if (own->rank && expr_whole_symbol(own) && expr_is_variable(own) && !own->is_generated &&
        !expr_root_symbol(own)->predefined && !depends_on_index(b, own))
        add_action(b, (Action){ACTION_LOCATE, .value = own});
    return own;
}

// ---- Expressions ----

static void note_array(Expr **operand, void *found) {
    *(bool *)found |= (*operand)->rank != 0;
}

// Of a scalar. Anything else, such as a call of a host function, needs the host. Under a mask,
// arithmetic waits for the kernel, since the mask may be what keeps a divisor from being 0.
static bool is_for_kernel(const Builder *b, Expr *expr) {
    bool has_array = false;
    if (expr_is_variable(expr))
        return host_is_device_data(expr) && device_has_type(expr->type);
    expr_visit_operands(expr, note_array, &has_array);
    const Symbol *function = expr->kind == EXPR_CALL ? expr->call.procedure : NULL;
    return (needs_device(expr) || (b->is_masked && !function)) &&
           (function ? calls_device_function(expr) : !has_array && device_computes(expr));
}

static bool reads_a_target(Builder *b, Expr *expr) {
    Search search = {b, .is_for_next_nest = true};
    VEC_EACH (target, b->targets) {
        search.target = *target;
        find_read(&expr, &search);
    }
    return search.found;
}

static void require_device_code(Builder *b, const Expr *expr) {
    const Symbol *function = expr->kind == EXPR_CALL ? expr->call.procedure : NULL;
    Context *context = b->checker.context;
    if (function && !calls_device_function(expr)) {
        diag_error(context, expr->span.location,
                   "this FORALL runs on the device, which cannot call host procedure '%s'",
                   function->name);
        diag_note(context, function->location, "declare it attributes(host, device)");
    } else if (expr->kind == EXPR_OPAQUE || (expr->kind == EXPR_CALL && !function)) {
        diag_unsupported(context, expr->span.location, "this expression in a FORALL on the device");
    }
}

// The kernel runs it, so what depends on its variable must stay there, as with a FORALL's index.
static Expr *localize_implied_do(Builder *b, const Expr *loop) {
    Expr *own = copy_node(b->arena, loop), *variable = loop->implied_do.variable;
    map_put(b->arena, &b->indices, variable->symbol, variable);
    expr_visit_operands(own, localize_at, b);
    return own;
}

static Expr *localize_node(Builder *b, Expr *expr) {
    if (expr->kind == EXPR_IMPLIED_DO)
        return localize_implied_do(b, expr);
    if (expr_root_symbol(expr))
        return locate(b, expr);
    require_device_code(b, expr);
    Expr *own = copy_node(b->arena, expr);
    expr_visit_operands(own, localize_at, b);
    for (int i = 0; expr->kind == EXPR_CALL && i < expr->call.actuals.count; i++)
        if (expr->call.actuals.items[i] == expr->call.object)
            own->call.object = own->call.actuals.items[i];
    return own;
}

Expr *localize(Builder *b, Expr *expr) {
    if (!expr || expr->value || (expr->is_generated && expr->kind == EXPR_VARIABLE))
        return expr;
    Expr *index = expr->kind == EXPR_VARIABLE ? map_get(&b->indices, expr->symbol) : NULL;
    if (index)
        return index;
    if (expr->kind == EXPR_RANGE || expr->kind == EXPR_IMPLIED_DO || depends_on_index(b, expr))
        return localize_node(b, expr);
    if (has_own_nests(expr))
        return expr->rank ? materialize(b, expr) : reduce_on_device(b, expr);
    if (expr->rank) {
        bool is_in_place = expr_is_variable(expr) && !is_out_of_reach(expr);
        return is_in_place || (device_computes(expr) && is_device_array(expr))
                   ? localize_node(b, expr)
                   : hold(b, expr);
    }
    if (!is_for_kernel(b, expr))
        return let(b, expr);
    return reads_a_target(b, expr) ? materialize(b, expr) : localize_node(b, expr);
}
