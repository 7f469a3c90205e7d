// gfortran sees static CUDA data as an allocatable, its view, which the runtime points at memory
// that it allocates on first use. Device data has an address on each device, so its view is bound
// before each statement that names it. Managed data has one, and host code may use it anywhere, so
// its view is bound once, at a point that control must pass to reach the uses.
#include "codegen/host/static_data.h"

#include "codegen/host/components.h"
#include "codegen/host/redirections.h"
#include "frontend/ast/linkage.h"

#include <limits.h>

// A module binds its own variables: to its users they may be protected, or of a private type.
const char *static_data_binder_label(Lowering *lowering, const Symbol *variable) {
    return lowering_format(lowering, "%s_BIND",
                           linkage_variable_record(lowering->context, variable));
}

static void bind(Site *site, const Symbol *variable, const char *name) {
    if (variable->owner->kind != SCOPE_MODULE) {
        runtime_bind(site, variable, name, runtime_place(site));
        return;
    }
    site_open_block(site);
    site_add(site,
             "interface; pure subroutine cuf__bind(place) bind(C, name=\"%s\"); " USE_C_KINDS
             "; character(kind=cuf__char), intent(in) :: place(*); end subroutine; "
             "end interface",
             static_data_binder_label(site->lowering, variable));
    site_add(site, "call cuf__bind(%s)", runtime_place(site));
    site_close_to(site, site->closers.count - 1);
}

// ---- Managed data ----

// The texts for which a binding serves, by their indices.
typedef struct BindingRange {
    const StatementText *point; // that it goes before; NULL for the entry of the procedure
    int first, last;
} BindingRange;

static bool holds(const Stmt *first, const Stmt *last, int index) {
    return first->text->index <= index && index <= statement_last_text(last)->index;
}

static const StatementText *first_statement_text(const Stmt *stmt) {
    return stmt->kind == STMT_KERNEL_LOOP ? stmt->kernel_loop.loop->text : stmt->text;
}

static bool may_be_jumped_to(const Stmt *stmt) {
    return stmt_is_executable(stmt) && (stmt->label || first_statement_text(stmt)->label);
}

// The part of a construct that holds the text, if it runs at most once.
static StmtList branch_holding(const Stmt *stmt, int index) {
    if (stmt->kind == STMT_BLOCK || stmt->kind == STMT_ASSOCIATE)
        return stmt->block.body;
    bool selects = stmt->kind == STMT_SELECT_CASE || stmt->kind == STMT_SELECT_TYPE ||
                   stmt->kind == STMT_SELECT_RANK;
    ArmList arms = selects                                   ? stmt->select.arms
                   : stmt->kind == STMT_IF && stmt->end_text ? stmt->arms
                                                             : (ArmList){0};
    VEC_EACH (arm, arms)
        if (arm->body.count && holds(arm->body.items[0], VEC_LAST(arm->body), index))
            return arm->body;
    return (StmtList){0};
}

// The latest point for the text among the statements, outside any loop; `outer` if they have none.
// A directive may govern the statements after it, so the point is no later than the first of those.
static BindingRange latest_binding(StmtList statements, int index, BindingRange outer) {
    const Stmt *directive = NULL, *user = NULL;
    bool has_begun = false;
    int last = index;
    VEC_EACH (item, statements) {
        const Stmt *stmt = *item;
        if (user && may_be_jumped_to(stmt))
            break;
        last = statement_last_text(stmt)->index;
        if (user)
            continue;
        if (stmt->text->kind == TEXT_HOST_DIRECTIVE)
            directive = directive ?: stmt;
        else if (!stmt_is_executable(stmt))
            directive = has_begun ? directive : NULL;
        else if (directive && (!has_begun || may_be_jumped_to(stmt)))
            return outer;
        else
            has_begun = true;
        if (holds(stmt, stmt, index))
            user = stmt;
    }
    if (!user || !has_begun || !(directive || stmt_is_executable(user)))
        return outer;
    const StatementText *point = first_statement_text(directive ?: user);
    BindingRange here = {point, user->text->index, last};
    return directive ? here : latest_binding(branch_holding(user, index), index, here);
}

typedef struct CallSearch {
    int before; // the index of a text
    bool is_found;
} CallSearch;

static void find_call_in(Expr **expr, void *search) {
    ((CallSearch *)search)->is_found |= *expr && calls_function(*expr);
}

static void find_call(Stmt *stmt, void *state) {
    CallSearch *search = state;
    if (search->is_found || stmt->text->index >= search->before || !stmt_is_executable(stmt) ||
        stmt->kind == STMT_KERNEL_LOOP)
        return;
    stmt_visit_expressions(stmt, find_call_in, search);
    stmt_visit_children(stmt, find_call, search);
}

// Allocating opens the current device, so it must follow any call that could choose another.
static BindingRange choose_binding(const Frame *frame, const StatementText *text) {
    BindingRange entry = {NULL, 0, INT_MAX};
    if (!text || frame->scope->kind == SCOPE_BLOCK)
        return entry;
    StmtList statements = frame->scope->unit->statements;
    CallSearch search = {.before = text->index};
    VEC_EACH (stmt, statements) {
        if ((*stmt)->kind == STMT_ENTRY)
            return entry;
        find_call(*stmt, &search);
    }
    return search.is_found ? latest_binding(statements, text->index, entry) : entry;
}

static void bind_managed(Site *site, const Symbol *variable) {
    Lowering *lowering = site->lowering;
    Frame *frame = lowering->frame;
    while (frame->scope->kind == SCOPE_BLOCK && frame->scope != variable->owner)
        frame = frame->outer;
    BindingRange *range = map_get(&frame->added, variable);
    if (range && (!range->point || (site->text && range->first <= site->text->index &&
                                    site->text->index <= range->last)))
        return;
    range = ARENA_NEW(lowering->arena, BindingRange);
    *range = choose_binding(frame, site->text);
    map_put(lowering->arena, &frame->added, variable, range);
    Site binding = site_at(lowering, NULL, site->location);
    bind(&binding, variable, variable->name);
    // First, since the lines that are there may use it, as in the bounds of an automatic array.
    LineList *lines =
        range->point ? &edits_of(&lowering->edits, range->point)->before : &frame->entry;
    edits_append(&lowering->edits, &binding.lines, *lines);
    *lines = binding.lines;
}

// ---- Uses ----

static bool has_view(const Lowering *lowering, const Symbol *variable) {
    return linkage_has_record(variable) && !openmp_is_private(lowering, variable);
}

void storage_prepare(Site *site, const Symbol *variable, const char *name) {
    if (!has_view(site->lowering, variable) || map_get(&site->bound, variable))
        return;
    map_put(site->lowering->arena, &site->bound, variable, site);
    if (variable->memory == MEMORY_MANAGED &&
        !redirections_is_threadprivate(site->lowering, variable))
        bind_managed(site, variable);
    else
        bind(site, variable, name);
}

static void call_runtime(Site *site, const char *name) {
    site_open_block(site);
    site_add(site, "interface; pure subroutine %s(); end subroutine; end interface", name);
    site_add(site, "call %s()", name);
    site_close_to(site, site->closers.count - 1);
}

// Threads share a view, and one on another device may bind it again at any time. The runtime
// corrects the addresses that launches and transfers are given, but cannot for other code. An
// associate name has a descriptor of its own, and needs no access to the variable's type.
void static_data_pin(Site *site, const Expr *designator) {
    const Expr *root = designator;
    for (; expr_base(root); root = expr_base(root))
        if (expr_whole_symbol(root) && symbol_is_indirect(expr_whole_symbol(root)))
            return;
    if (root->kind != EXPR_VARIABLE || !has_view(site->lowering, root->symbol) ||
        root->symbol->memory == MEMORY_MANAGED || !site_has_text_of(site, root))
        return;
    const char *name = site_read(site, root);
    map_put(site->lowering->arena, &site->bound, root->symbol, site);
    call_runtime(site, "cuf_hold_views");
    bind(site, root->symbol, name);
    // gfortran's checks of bounds will show this name, so it ends with the variable's.
    const char *view = lowering_format(site->lowering, "%s_%.40s", site_new_name(site), name);
    site_add(site, "associate (%s => %s)", view, name);
    VEC_PUSH(site->lowering->arena, &site->closers, "end associate");
    site_replace(site, root->span, "%s", view);
    call_runtime(site, "cuf_release_views");
}
