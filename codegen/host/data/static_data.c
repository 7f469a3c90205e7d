// gfortran sees static CUDA data as an allocatable, its view, which the runtime points at memory
// that it allocates on first use. Device data has an address on each device, so its view is bound
// before each statement that names it. Managed data has one, and host code may use it anywhere, so
// its view is bound once, at a point that control must pass to reach the uses.
#include "codegen/host/data/static_data.h"

#include "codegen/host/data/components.h"
#include "codegen/host/data/redirections.h"
#include "codegen/host/runtime/routines.h"
#include "frontend/ast/linkage.h"
#include "frontend/ast/openmp_directives.h"

#include <limits.h>
#include <string.h>
#include <strings.h>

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
    bool is_in_loop;
} BindingRange;

static bool holds(const Stmt *first, const Stmt *last, int index) {
    return first->text->index <= index && index <= statement_last_text(last)->index;
}

static const StatementText *first_statement_text(const Stmt *stmt) {
    return stmt->kind == STMT_KERNEL_LOOP ? stmt->kernel_loop.loop->text : stmt->text;
}

static bool may_be_jumped_to(const Stmt *stmt) {
    return stmt->kind == STMT_ENTRY ||
           (stmt_is_executable(stmt) && (stmt->label || first_statement_text(stmt)->label));
}

// For a call that may choose a device.
typedef struct CallSearch {
    Arena *arena;
    int before; // the index of a text
    Map followed;
    bool is_found;
} CallSearch;

static void find_call(Stmt *stmt, void *state);

static void follow_callee(CallSearch *search, const Symbol *callee) {
    const Procedure *procedure = callee ? callee->procedure : NULL;
    if (symbol_is_pure(callee) || map_get(&search->followed, callee))
        return;
    if (!procedure || !procedure->has_body || !procedure->unit || procedure->scope->imported) {
        search->is_found = true;
        return;
    }
    map_put(search->arena, &search->followed, callee, search);
    int before = search->before;
    search->before = INT_MAX;
    VEC_EACH (stmt, procedure->unit->statements)
        if (procedure->on_host)
            find_call(*stmt, search);
    search->before = before;
}

static void find_call_in(Expr **slot, void *state) {
    CallSearch *search = state;
    Expr *expr = *slot;
    if (!expr)
        return;
    if (expr->kind == EXPR_OPAQUE || (expr->kind == EXPR_CALL && expr->call.binding))
        search->is_found = true;
    else if (expr->kind == EXPR_CALL)
        follow_callee(search, expr->call.procedure);
    expr_visit_operands(expr, find_call_in, search);
}

static void find_call(Stmt *stmt, void *state) {
    CallSearch *search = state;
    if (search->is_found || stmt->text->index >= search->before || !stmt_is_executable(stmt) ||
        stmt->kind == STMT_KERNEL_LOOP)
        return;
    stmt_visit_expressions(stmt, find_call_in, search);
    stmt_visit_host_children(stmt, find_call, search);
}

static bool may_choose_device(Lowering *lowering, StmtList statements, int before) {
    CallSearch search = {lowering->arena, before, .is_found = false};
    VEC_EACH (stmt, statements)
        find_call(*stmt, &search);
    return search.is_found;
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

// A directive, and the statements that no binding may be put among.
typedef struct Governed {
    const Stmt *directive;
    int last;          // in their list
    bool is_construct; // which cannot be entered by a jump
} Governed;

static Governed governed_by(Context *context, StmtList statements, int index) {
    const Stmt *stmt = statements.items[index];
    OpenMpDirective directive, end;
    if (!openmp_read(context, statements, index, &directive))
        return (Governed){stmt, context->options.gfortran_openacc ? INT_MAX : index + 1, false};
    int last = *directive.name && !directive.is_end
                   ? openmp_find_end(context, statements, &directive, &end)
                   : -1;
    if (last >= 0)
        return (Governed){stmt, last, true};
    bool is_atomic = !directive.is_end && strcasestr(stmt->text->text, "atomic");
    return (Governed){stmt, directive.last + (is_atomic ? 2 : 0), false};
}

// The latest point for the text among the statements; `outer` if they have none. It is in a loop
// only if the loop may choose the device.
static BindingRange latest_binding(Lowering *lowering, StmtList statements, int index,
                                   BindingRange outer) {
    Governed governed = {.last = -1};
    bool has_begun = false, is_unsafe = false;
    int at = 0;
    for (; at < statements.count; at++) {
        const Stmt *stmt = statements.items[at];
        if (at > governed.last) {
            governed = stmt->text->kind == TEXT_HOST_DIRECTIVE
                           ? governed_by(lowering->context, statements, at)
                           : (Governed){.last = -1};
            is_unsafe = governed.directive && !has_begun; // it may be among the declarations
        } else if (!governed.is_construct && stmt->text->kind == TEXT_HOST_DIRECTIVE) {
            int last = governed_by(lowering->context, statements, at).last;
            governed.last = last > governed.last ? last : governed.last;
        }
        is_unsafe |= governed.directive && !governed.is_construct && may_be_jumped_to(stmt);
        has_begun |= stmt_is_executable(stmt);
        if (holds(stmt, stmt, index))
            break;
    }
    if (at == statements.count || is_unsafe ||
        !(governed.directive || stmt_is_executable(statements.items[at])))
        return outer;
    const Stmt *user = statements.items[at];
    while (at + 1 < statements.count && !may_be_jumped_to(statements.items[at + 1]))
        at++;
    BindingRange here = {first_statement_text(governed.directive ?: user), user->text->index,
                         statement_last_text(statements.items[at])->index, outer.is_in_loop};
    if (governed.directive)
        return here;
    if (user->kind != STMT_DO || !may_choose_device(lowering, user->loop.body, index))
        return latest_binding(lowering, branch_holding(user, index), index, here);
    here.is_in_loop = true;
    return latest_binding(lowering, user->loop.body, index, here);
}

// Allocating opens the current device, so it must follow any call that could choose another.
static BindingRange choose_binding(Lowering *lowering, const Frame *frame,
                                   const StatementText *text) {
    BindingRange entry = {NULL, 0, INT_MAX, false};
    if (!text || frame->scope->kind == SCOPE_BLOCK)
        return entry;
    StmtList statements = frame->scope->unit->statements;
    bool is_late = may_choose_device(lowering, statements, text->index);
    VEC_EACH (stmt, statements)
        is_late |= (*stmt)->kind == STMT_ENTRY;
    return is_late ? latest_binding(lowering, statements, text->index, entry) : entry;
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
    *range = choose_binding(lowering, frame, site->text);
    map_put(lowering->arena, &frame->added, variable, range);
    Site binding = site_at(lowering, NULL, site->location);
    if (range->is_in_loop)
        site_add(&binding, "block; logical, save :: cuf__is_bound = .false.; "
                           "if (.not. cuf__is_bound) then");
    bind(&binding, variable, variable->name);
    if (range->is_in_loop)
        site_add(&binding, "cuf__is_bound = .true.; end if; end block");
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

#define END_OF_PIN "end associate ! " // and its alias

// Threads share a view, and one on another device may bind it again at any time. An associate name
// has a descriptor of its own, and needs no access to the variable's type.
bool static_data_pin(Site *site, const Symbol *variable, const char *name, const char *alias) {
    if (!has_view(site->lowering, variable) || variable->memory == MEMORY_MANAGED)
        return false;
    site_open_block(site);
    const char *hold = RUNTIME_REFERENCE(site, hold_views, );
    const char *release = RUNTIME_REFERENCE(site, release_views, );
    site_add(site, "call %s", hold);
    bind(site, variable, name);
    map_put(site->lowering->arena, &site->bound, variable, site);
    site_add(site, "associate (%s => %s)", alias, name);
    const char *closer = lowering_format(site->lowering, END_OF_PIN "%s", alias);
    VEC_PUSH(site->lowering->arena, &site->closers, closer);
    site_add(site, "call %s", release);
    return true;
}

static bool is_pinned_as(const Site *site, const char *name) {
    VEC_EACH (closer, site->closers) {
        const char *alias = text_after(*closer, END_OF_PIN);
        if (alias && strcasecmp(alias, name) == 0)
            return true;
    }
    return false;
}

// gfortran's messages show the alias. It is the variable's own name, unless a statement inside
// might need to bind the view; then it ends with that.
void static_data_lower_name(Site *site, const Expr *variable) {
    const char *name = site_read(site, variable);
    if (is_pinned_as(site, name))
        return;
    const char *alias =
        site->is_action ? name
                        : lowering_format(site->lowering, "%s_%.40s", site_new_name(site), name);
    if (!site_has_text_of(site, variable) || !static_data_pin(site, variable->symbol, name, alias))
        storage_prepare(site, variable->symbol, name);
    else if (!site->is_action)
        site_replace(site, variable->span, "%s", alias);
}
