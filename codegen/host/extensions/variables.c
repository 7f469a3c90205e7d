#include "codegen/host/extensions/variables.h"

#include "frontend/ast/intrinsics/intrinsics.h"
#include "frontend/sema/rules/host_indices.h"

bool gives_type(const Unit *unit, const Symbol *symbol) {
    VEC_EACH (stmt, unit->statements)
        if ((*stmt)->kind == STMT_DECLARATION && (*stmt)->declaration.type)
            VEC_EACH (entity, (*stmt)->declaration.entities)
                if (entity->symbol == symbol)
                    return true;
    return false;
}

void declare_host_indices(Lowering *lowering, const Unit *unit) {
    Frame *frame = lowering->frame;
    VEC_EACH (item, frame->scope->declared) {
        const Symbol *symbol = *item;
        if (gives_type(unit, symbol))
            continue;
        HostIndex index = host_index_find(lowering->arena, frame->scope, symbol);
        if (index.module)
            lowering_use(lowering, index.module, symbol->name, symbol->name, symbol->location);
        else if (index.type.category == TYPE_INTEGER)
            lowering_add(lowering, &frame->declarations, symbol->location, "integer(%d) :: %s",
                         symbol->type.kind, symbol->name);
    }
}

void declare_widened_constants(Site *site, const Declaration *declaration) {
    const TypeSpec *type = declaration->type;
    if (!type || type->kind || type->category != TYPE_INTEGER || !declaration->entities.count)
        return;
    const Entity *first = declaration->entities.items;
    int usual = scope_default_type(site->lowering->scope, TYPE_INTEGER).kind, kind = usual;
    const char *attributes = edits_read(&site->lowering->edits, site->text,
                                        span_between(type->span.end, first->span.begin));
    VEC_EACH (entity, declaration->entities) {
        const Symbol *symbol = entity->symbol;
        int own = symbol && SYMBOL_HAS(symbol, PARAMETER) && symbol->type.kind == 8 ? 8 : usual;
        if (own == kind)
            continue;
        kind = own;
        if (entity == first)
            site_replace(site, type->span, "integer(%d)", kind);
        else
            site_replace(site, span_between(entity[-1].span.end, entity->span.begin),
                         "; integer(%d)%s", kind, attributes);
    }
}

void rename_namesake_of_type(Site *site, const Symbol *variable, Span name) {
    if (!variable || variable->kind != SYMBOL_VARIABLE || !variable->type.derived ||
        variable->type.derived->name != variable->name || variable->is_dummy ||
        variable->is_result || variable->owner->kind != SCOPE_PROCEDURE ||
        host_symbol_memory(variable) != MEMORY_HOST)
        return;
    const Symbol *outer = scope_find(variable->owner->parent, variable->name);
    if (!outer || outer->derived != variable->type.derived || outer->kind == SYMBOL_VARIABLE)
        return;
    site_note_extension(site, EXTENSION_NAMED_LIKE_TYPE, name);
    site_replace(site, name, "%s",
                 lowering_name_for(site->lowering, "name", variable->owner, variable->name));
}

typedef struct Hidden {
    const Scope *scope;
    const Symbol *found;
} Hidden;

static void find_hidden(Expr **expr, void *state) {
    Hidden *hidden = state;
    const Symbol *named = (*expr)->kind == EXPR_VARIABLE ? (*expr)->symbol : NULL;
    const Symbol *local = named ? scope_find_local(hidden->scope, named->name) : NULL;
    if (local && local != named && local->owner == hidden->scope && SYMBOL_HAS(named, PARAMETER))
        hidden->found = named;
    expr_visit_operands(*expr, find_hidden, hidden);
}

static void replace_hidden_at(Expr **expr, void *site) {
    replace_hidden_constants(site, *expr);
}

void replace_hidden_constants(Site *site, Expr *expr) {
    Hidden hidden = {.scope = site->lowering->scope};
    if (expr)
        find_hidden(&expr, &hidden);
    if (!hidden.found)
        return;
    int64_t value;
    if (!expr->rank && expr_integer_value(expr, &value))
        site_replace(site, expr->span, "(%lld_%d)", (long long)value, expr->type.kind);
    else if (expr->kind == EXPR_VARIABLE)
        diag_unsupported(site->lowering->context, expr->span.location,
                         "this use of the host's '%s', which a later declaration hides",
                         hidden.found->name);
    else
        expr_visit_operands(expr, replace_hidden_at, site);
}

// Taking the name out could leave a list empty, or a comma alone on another line.
void replace_needless_items(Lowering *lowering, const OpenMpDirective *directive) {
    VEC_EACH (item, directive->items) {
        const Symbol *symbol = scope_find(lowering->scope, item->name);
        if (!symbol)
            continue;
        bool is_constant = SYMBOL_HAS(symbol, PARAMETER) && (name_is(item->clause, "shared") ||
                                                             name_is(item->clause, "firstprivate"));
        if (!is_constant && !(name_is(item->clause, "private") &&
                              openmp_is_threadprivate(lowering->context, symbol)))
            continue;
        Site site = site_at(lowering, item->text, item->span.location);
        const char *unused = site_new_name(&site);
        site_note_extension(
            &site, is_constant ? EXTENSION_SHARED_CONSTANT : EXTENSION_PRIVATE_AGAIN, item->span);
        lowering_add(lowering, &lowering_unit_frame(lowering)->declarations, site.location,
                     "integer :: %s(0)", unused);
        site_replace(&site, item->span, "%s", unused);
    }
}

static bool is_definable(const Expr *expr) {
    const Symbol *root = expr_is_variable(expr) ? expr_root_symbol(expr) : NULL;
    return root && !SYMBOL_HAS(root, INTENT_IN) && !SYMBOL_HAS(root, PARAMETER);
}

// PUT folds each element's high half into its low one, and GET leaves the high half zero. So every
// bit of a seed counts, and a state that was read can be put back.
void narrow_random_seed(Site *site, const Expr *call) {
    enum { SIZE, PUT, GET };
    if (call->kind != EXPR_INTRINSIC || call->intrinsic.which->id != INTRINSIC_RANDOM_SEED ||
        scope_default_type(site->lowering->scope, TYPE_INTEGER).kind != 4)
        return;
    for (int i = 0; i < call->intrinsic.arguments.count; i++) {
        const Expr *actual = call->intrinsic.arguments.items[i];
        if (!actual || actual->type.category != TYPE_INTEGER || actual->type.kind != 8)
            continue;
        if (i != PUT && !is_definable(actual)) // gfortran's message would name our variable
            continue;
        site_note_extension(site, EXTENSION_WIDE_SEED, actual->span);
        const char *wide = site_associate(site, site_read(site, actual));
        Data narrow = site_temporary(
            site, (Data){.text = wide, .type = type_of(TYPE_INTEGER, 4), .rank = actual->rank},
            MEMORY_HOST);
        site_replace(site, actual->span, "%s", narrow.text);
        if (i != SIZE)
            site_add(site, "%s = int(%s, 4)", narrow.text,
                     i == GET
                         ? wide
                         : lowering_format(site->lowering, "ieor(%s, ishft(%s, -32))", wide, wide));
        StringList after = {0};
        if (i != PUT)
            VEC_PUSH(site->lowering->arena, &after,
                     lowering_format(site->lowering, "%s = ibits(int(%s, 8), 0, 32)", wide,
                                     narrow.text));
        site_follow_with(site, after);
    }
}
