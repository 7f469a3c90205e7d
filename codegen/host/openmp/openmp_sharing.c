// OpenMP's data-sharing rules (5.1, 2.21.1), for the variables whose memory is not the host's.
#include "codegen/host/openmp/openmp_sharing.h"

#include "codegen/host/data/components.h"
#include "frontend/ast/intrinsics/intrinsics.h"
#include "frontend/ast/linkage.h"

#include <ctype.h>
#include <string.h>

unsigned openmp_clause_sharing(Name clause) {
    static const struct {
        const char *clause;
        unsigned sharing;
    } clauses[] = {
        {"private", SHARING_PRIVATE},
        {"firstprivate", SHARING_PRIVATE | SHARING_STARTS_AS_ORIGINAL},
        {"lastprivate", SHARING_PRIVATE | SHARING_UPDATES_ORIGINAL},
        {"reduction", SHARING_PRIVATE | SHARING_UPDATES_ORIGINAL},
        {"copyin", SHARING_COPYIN},
        {"copyprivate", SHARING_COPYPRIVATE},
    };
    for (int i = 0; i < COUNT_OF(clauses); i++)
        if (name_is(clause, clauses[i].clause))
            return clauses[i].sharing;
    return 0;
}

static bool is_device_allocatable(const Symbol *component) {
    return SYMBOL_HAS(component, ALLOCATABLE) && memory_is_device_only(component->memory);
}

bool openmp_holds_device_data(const Symbol *variable) {
    if (SYMBOL_HAS(variable, POINTER))
        return false;
    return memory_is_device_only(host_symbol_memory(variable)) ||
           (!variable->type.polymorphic && host_type_has(variable->type, is_device_allocatable));
}

// NULL unless the name is of a variable whose copy gfortran would put in the wrong memory.
static const Symbol *find_variable(const Lowering *lowering, Name name) {
    const Symbol *symbol = scope_find(lowering->scope, name);
    if (symbol && SYMBOL_HAS(symbol, POINTER)) // kernels must be pointed at its copy
        return linkage_has_locator(symbol) ? symbol : NULL;
    if (!symbol || symbol->kind != SYMBOL_VARIABLE || SYMBOL_HAS(symbol, PARAMETER) ||
        symbol->selector || symbol->cray_pointer || symbol->predefined ||
        symbol->shape.kind == SHAPE_ASSUMED_SIZE)
        return NULL;
    Memory memory = host_symbol_memory(symbol);
    bool has_home = memory >= MEMORY_MANAGED || symbol->may_be_managed ||
                    (memory == MEMORY_PINNED && SYMBOL_HAS(symbol, ALLOCATABLE));
    return has_home || components_have_home(symbol->type) ? symbol : NULL;
}

static void refuse(Lowering *lowering, const OpenMpItem *item, const char *where) {
    const Symbol *symbol = find_variable(lowering, item->name);
    if (symbol && openmp_holds_device_data(symbol))
        diag_unsupported(lowering->context, item->span.location,
                         "the device data of '%s' in OpenMP's %s clause%s", item->name,
                         item->clause, where);
}

void openmp_refuse_privates(Lowering *lowering, const OpenMpDirective *directive) {
    VEC_EACH (item, directive->items)
        if (openmp_clause_sharing(item->clause) || name_is(item->clause, "task_reduction"))
            refuse(lowering, item, " of this directive");
}

static Private *find_private(const OpenMpConstruct *construct, const Symbol *symbol) {
    VEC_EACH (each, construct->privates)
        if (each->symbol == symbol)
            return each;
    return NULL;
}

static Private *add_private(Lowering *lowering, OpenMpConstruct *construct, const Symbol *symbol,
                            Name name, Location at) {
    if (!find_private(construct, symbol))
        VEC_PUSH(lowering->arena, &construct->privates,
                 (Private){.symbol = symbol, .name = name, .location = at});
    return find_private(construct, symbol);
}

// A variable in SHARED gets a Private too, with no sharing, which keeps the implicit rules off it.
static void add_listed(Lowering *lowering, OpenMpConstruct *construct,
                       const OpenMpDirective *directive) {
    VEC_EACH (item, directive->items) {
        const Symbol *symbol = find_variable(lowering, item->name);
        unsigned sharing = openmp_clause_sharing(item->clause);
        bool is_refused = name_is(item->clause, "linear") || name_is(item->clause, "in_reduction");
        if (is_refused)
            refuse(lowering, item, "");
        if (!symbol || !(sharing || is_refused || name_is(item->clause, "shared")))
            continue;
        add_private(lowering, construct, symbol, item->name, item->span.location)->sharing |=
            sharing;
    }
}

// ---- Implicit copies ----

static bool is_declared_inside(const OpenMpConstruct *construct, const Symbol *symbol) {
    for (const Scope *scope = construct->scope; scope; scope = scope->parent)
        if (scope == symbol->owner)
            return false;
    return symbol->owner->kind == SCOPE_BLOCK;
}

static bool is_shared_by_team(const OpenMpConstruct *construct, const Symbol *symbol) {
    for (; construct && !is_declared_inside(construct, symbol); construct = construct->outer) {
        const Private *listed = find_private(construct, symbol);
        if (listed && (listed->sharing & SHARING_PRIVATE))
            return false;
        if (strstr(construct->directive.name, "parallel"))
            return true;
    }
    return symbol_is_static(symbol);
}

static bool is_task(const OpenMpConstruct *construct) {
    const char *name = construct->directive.name;
    return strstr(name, "task") && !strstr(name, "parallel");
}

static unsigned implicit_sharing(const OpenMpConstruct *construct, const Symbol *symbol) {
    VEC_EACH (item, construct->directive.items)
        if (name_is(item->clause, "default"))
            return openmp_clause_sharing(item->name);
    return is_task(construct) && !is_shared_by_team(construct->outer, symbol)
               ? SHARING_PRIVATE | SHARING_STARTS_AS_ORIGINAL
               : 0;
}

static void add_mentioned(Lowering *lowering, OpenMpConstruct *construct, Name name, Location at) {
    const Symbol *symbol = find_variable(lowering, name);
    if (!symbol || find_private(construct, symbol))
        return;
    unsigned sharing = implicit_sharing(construct, symbol);
    // gfortran may not see that a main program's variable is saved, and so shared by a task.
    bool must_be_listed = !sharing && symbol->owner->kind == SCOPE_PROGRAM && is_task(construct);
    if ((!sharing && !must_be_listed) || openmp_is_threadprivate(lowering->context, symbol))
        return;
    add_private(lowering, construct, symbol, name, at)->sharing = sharing;
    const OpenMpItem *word = &construct->directive.last_word;
    if (must_be_listed)
        edits_replace(&lowering->edits, word->text, word->span,
                      lowering_format(lowering, "%s shared(%s)",
                                      edits_read(&lowering->edits, word->text, word->span), name));
}

// From the text, since directives and unparsed statements name variables too.
static void add_names_in(Lowering *lowering, OpenMpConstruct *construct,
                         const StatementText *text) {
    char quote = 0, before = 0;
    for (const char *c = text->text; *c; c++) {
        const char *word = c;
        if (quote || *c == '"' || *c == '\'') {
            quote = !quote ? *c : *c == quote ? 0 : quote;
        } else if (isalnum((unsigned char)*c)) {
            while (is_name_character(c[1]))
                c++;
            if (before != '%')
                add_mentioned(lowering, construct,
                              context_name_of(lowering->context, word, c + 1 - word),
                              statement_text_location(text, (int)(word - text->text)));
        }
        before = isblank((unsigned char)*c) ? before : *c;
    }
}

// ---- Copies that host code alone uses ----

typedef struct Usage {
    const Symbol *symbol;
    bool takes_address, reaches_cuda;
} Usage;

static bool takes_addresses(const Expr *expr) {
    if (expr->kind != EXPR_INTRINSIC)
        return expr->kind == EXPR_CALL || expr->kind == EXPR_OPAQUE;
    IntrinsicId id = expr->intrinsic.which->id;
    return id == INTRINSIC_C_LOC || id == INTRINSIC_LOC || id == INTRINSIC_MOVE_ALLOC;
}

static void find_in_expression(Expr **operand, void *state) {
    Usage *usage = state;
    Expr *expr = *operand;
    bool outer_takes = usage->takes_address;
    if (expr_root_symbol(expr) == usage->symbol) {
        // The runtime assigns and reduces a whole managed or pinned array.
        usage->reaches_cuda |= outer_takes || host_type_needs_deep_copy(expr->type) ||
                               (expr->rank && host_memory(expr) != MEMORY_HOST);
        return;
    }
    usage->takes_address = takes_addresses(expr);
    expr_visit_operands(expr, find_in_expression, usage);
    usage->takes_address = outer_takes;
}

static void find_in_statement(Stmt *stmt, void *state) {
    Usage *usage = state;
    usage->reaches_cuda |= stmt->kind == STMT_KERNEL_LOOP || stmt->kind == STMT_UNPARSED;
    if (usage->reaches_cuda)
        return;
    usage->takes_address = stmt->kind == STMT_POINTER_ASSIGNMENT || stmt->kind == STMT_ASSOCIATE ||
                           stmt->kind == STMT_SELECT_TYPE;
    stmt_visit_expressions(stmt, find_in_expression, usage);
    stmt_visit_host_children(stmt, find_in_statement, usage);
}

static bool is_plain(const OpenMpConstruct *construct, const Private *variable) {
    if (SYMBOL_HAS(variable->symbol, POINTER))
        return true;
    if (!(variable->sharing & SHARING_PRIVATE) || openmp_holds_device_data(variable->symbol))
        return !variable->sharing;
    Usage usage = {.symbol = variable->symbol};
    for (int i = construct->directive.last + 1; i <= construct->last; i++)
        find_in_statement(construct->statements.items[i], &usage);
    return !usage.reaches_cuda;
}

void openmp_find_privates(Lowering *lowering, OpenMpConstruct *construct) {
    add_listed(lowering, construct, &construct->directive);
    add_listed(lowering, construct, &construct->end);
    Stmt *const *statements = construct->statements.items;
    int last = statement_last_text(statements[construct->last])->index;
    for (int i = statements[construct->directive.last]->text->index + 1; i <= last; i++)
        add_names_in(lowering, construct, lowering->edits.texts.items[i]);
    VEC_EACH (variable, construct->privates)
        variable->is_plain = is_plain(construct, variable);
}

const Private *openmp_find_private(const Lowering *lowering, const Symbol *variable) {
    for (const OpenMpConstruct *each = lowering->construct; each; each = each->outer) {
        const Private *listed = find_private(each, variable);
        if (listed && (listed->sharing & SHARING_PRIVATE))
            return listed;
    }
    return NULL;
}

bool openmp_is_private(const Lowering *lowering, const Symbol *variable) {
    return openmp_find_private(lowering, variable);
}
