// Checks a `!$cuf kernel do` and its loops.
#include "frontend/sema/kernel_loops.h"

#include "frontend/sema/parts.h"

static int check_depth(Checker *checker, const Expr *syntax) {
    const Expr *depth = check_expr(checker, syntax);
    int64_t value = 1;
    if (depth && !(expr_integer_value(depth, &value) && value >= 1 && value <= MAX_RANK)) {
        diag_error(checker->context, depth->span.location,
                   "the number of loops must be a constant from 1 to %d", MAX_RANK);
        return 1;
    }
    return (int)value;
}

// ---- The launch ----

static Expr *check_count(Checker *checker, const Expr *syntax, const char *role) {
    if (syntax->kind == EXPR_STAR)
        return NULL;
    Expr *count = check_expr(checker, syntax);
    if (type_is_known(count->type) && (count->type.category != TYPE_INTEGER || count->rank > 0))
        diag_error(checker->context, count->span.location, "the %s must be a scalar integer", role);
    return count;
}

static void check_shape(Checker *checker, const Expr *syntax, Expr **shape, const char *role) {
    if (syntax->kind == EXPR_ARRAY) {
        if (syntax->array.items.count > LOOP_AXES)
            diag_error(checker->context, syntax->span.location, "the %s has at most 3 values",
                       role);
        for (int i = 0; i < syntax->array.items.count && i < LOOP_AXES; i++)
            shape[i] = check_count(checker, syntax->array.items.items[i], role);
        return;
    }
    Expr *whole = syntax->kind == EXPR_STAR ? NULL : check_expr(checker, syntax);
    bool is_dim3 = whole && !whole->rank && derived_is(whole->type.derived, "cuf_types", "dim3");
    for (int i = 0; is_dim3 && i < LOOP_AXES; i++)
        shape[i] = component_expr(checker, whole, whole->type.derived->components.items[i]->name,
                                  whole->span);
    if (!is_dim3)
        shape[0] = check_count(checker, syntax, role);
}

static void check_launch(Checker *checker, LaunchRequest *launch, const Chevrons *chevrons) {
    if (chevrons->values.count < 2 || chevrons->values.items[1].keyword)
        diag_error(checker->context, chevrons->span.location,
                   "a launch needs both a grid and a block, which can be '*'");
    for (int i = 0; i < chevrons->values.count; i++) {
        const Argument *argument = &chevrons->values.items[i];
        if (name_is(argument->keyword, "stream") || (!argument->keyword && i == 3))
            launch->stream = check_count(checker, argument->value, "stream");
        else if (argument->keyword || i > 3)
            diag_error(checker->context, argument->span.location,
                       "a launch takes a grid, a block, shared bytes and a stream, and no more");
        else if (i == 2)
            launch->bytes = check_count(checker, argument->value, "size of shared memory");
        else
            check_shape(checker, argument->value, i ? launch->block : launch->grid,
                        i ? "block" : "grid");
    }
}

// ---- The owner ----

static Name unused_name(Checker *checker, const char *prefix, int line) {
    for (int copy = 1;; copy++) {
        Name name = context_name(
            checker->context,
            copy == 1 ? arena_format(ARENA_OF(checker), "%s_%d", prefix, line)
                      : arena_format(ARENA_OF(checker), "%s_%d_%d", prefix, line, copy));
        if (map_get(&checker->program->nest_names, name))
            continue;
        map_put(ARENA_OF(checker), &checker->program->nest_names, name, checker->program);
        return name;
    }
}

Procedure *new_nest_owner(Checker *checker, const char *prefix, Location at) {
    Arena *arena = ARENA_OF(checker);
    Procedure *procedure = ARENA_NEW(arena, Procedure);
    Symbol *symbol = ARENA_NEW(arena, Symbol);
    Unit *unit = ARENA_NEW(arena, Unit);
    Scope *owner = checker->scope;
    while (owner->kind == SCOPE_BLOCK || owner->kind == SCOPE_CONSTRUCT)
        owner = owner->parent;
    *symbol = (Symbol){.kind = SYMBOL_PROCEDURE,
                       .name = unused_name(checker, prefix, at.line),
                       .location = at,
                       .owner = owner,
                       .procedure = procedure};
    Scope *scope = scope_new(checker->context, SCOPE_PROCEDURE, symbol->name, checker->scope);
    scope->procedure = procedure;
    scope->unit = unit;
    *unit = (Unit){.kind = UNIT_SUBROUTINE, .scope = scope, .procedure = procedure};
    *procedure = (Procedure){.symbol = symbol,
                             .scope = scope,
                             .unit = unit,
                             .has_body = true,
                             .on_device = true,
                             .is_kernel = true,
                             .body_checked = true,
                             .owns_nest = true};
    return procedure;
}

// ---- The loops ----

static bool is_counted_loop(const Stmt *stmt) {
    return (stmt->kind == STMT_DO || stmt->kind == STMT_DO_CONCURRENT) && stmt->loop.controls.count;
}

static Stmt *find_inner_loop(Checker *checker, const Stmt *loop, StmtList *lines) {
    VEC_EACH (item, loop->loop.body)
        if (stmt_is_executable(*item) && (*item)->kind != STMT_CONTINUE)
            VEC_PUSH(ARENA_OF(checker), lines, *item);
    Stmt *last = lines->count ? lines->items[--lines->count] : NULL;
    return last && is_counted_loop(last) && !loop->loop.condition ? last : NULL;
}

static Checker as_host_code(const Checker *checker) {
    Checker host = *checker;
    host.in_device_code = false;
    return host;
}

static LoopControlList check_host_limits(Checker *checker, const Stmt *loop) {
    Checker host = as_host_code(checker);
    LoopControlList checked = {0};
    VEC_EACH (written, loop->loop.controls)
        VEC_PUSH(ARENA_OF(checker), &checked,
                 (LoopControl){written->variable, check_expr(&host, written->first),
                               check_expr(&host, written->last), check_expr(&host, written->step)});
    return checked;
}

// Limits that only device code can evaluate leave their loop to be checked as part of the body.
static bool has_host_limits(Checker *checker, const Stmt *loop) {
    Context *context = checker->context;
    int messages = context->diagnostics.count, errors = context->error_count;
    check_host_limits(checker, loop);
    bool is_sound = context->error_count == errors;
    context->diagnostics.count = messages;
    context->error_count = errors;
    return is_sound;
}

static void check_heading(Checker *checker, LoopDirective *directive, Stmt *stmt) {
    Checker host = as_host_code(checker);
    Loop *loop = &stmt->loop;
    loop->controls = check_host_limits(checker, stmt);
    VEC_EACH (control, loop->controls) {
        if (stmt->kind == STMT_DO_CONCURRENT)
            declare_index(checker, control->variable, loop->index_type);
        control->variable = check_expr(&host, control->variable);
        if (control->variable->type.category != TYPE_INTEGER || control->variable->rank)
            diag_error(checker->context, control->variable->span.location,
                       "the variable of a loop that becomes a kernel must be an integer");
    }
    loop->condition = check_scalar(checker, loop->condition, TYPE_LOGICAL, "a condition");
    if (stmt->kind == STMT_DO_CONCURRENT)
        loop->scope = scope_new(checker->context, SCOPE_CONSTRUCT, NULL, checker->scope);
    check_loop_clauses(checker, loop->clauses);
    VEC_EACH (clause, loop->clauses)
        if (clause->operation)
            VEC_PUSH(ARENA_OF(checker), &directive->reductions, *clause);
}

// `wanted` indices are still to be mapped, and `lines` come before the loop.
static void check_level(Checker *checker, LoopDirective *directive, Stmt *stmt, StmtList lines,
                        int wanted) {
    int index = directive->levels.count;
    VEC_PUSH(ARENA_OF(checker), &directive->levels,
             (Level){stmt, stmt->loop.controls, .lines = lines});
    check_heading(checker, directive, stmt);
    wanted -= stmt->loop.controls.count;
    Stmt *inner = wanted > 0 ? find_inner_loop(checker, stmt, &(StmtList){0}) : NULL;
    if (!inner || !has_host_limits(checker, inner)) {
        check_loop_body(checker, stmt, NULL);
        return;
    }
    StmtList written = stmt->loop.body;
    int declared = checker->scope->declared.count;
    declare_locals(checker, stmt);
    for (int i = declared; i < checker->scope->declared.count; i++)
        VEC_PUSH(ARENA_OF(checker), &directive->levels.items[index].locals,
                 checker->scope->declared.items[i]);
    lines = (StmtList){0};
    find_inner_loop(checker, stmt, &lines);
    VEC_PUSH(ARENA_OF(checker), &checker->constructs, stmt);
    VEC_EACH (item, written)
        if (*item == inner)
            check_level(checker, directive, inner, lines, wanted);
        else
            check_statements(checker, (StmtList){item, 1, 1}, 0);
    checker->constructs.count--;
}

void check_kernel_loop(Checker *checker, Stmt *stmt) {
    Context *context = checker->context;
    Stmt *loop = stmt->kernel_loop.loop;
    bool in_device_procedure = checker->scope->procedure && checker->scope->procedure->on_device;
    if (in_device_procedure || !loop || !is_counted_loop(loop)) {
        diag_error(context, stmt->span.location,
                   in_device_procedure
                       ? "'!$cuf kernel do' cannot be in device code"
                       : "this loop cannot be a kernel: it has no count of iterations");
        return;
    }
    int errors = context->error_count;
    LoopDirective *directive = ARENA_NEW(ARENA_OF(checker), LoopDirective);
    directive->launch.text = stmt->text;
    if (stmt->kernel_loop.chevrons)
        check_launch(checker, &directive->launch, stmt->kernel_loop.chevrons);
    directive->depth = check_depth(checker, stmt->kernel_loop.depth);
    check_loop_clauses(checker, stmt->kernel_loop.clauses);
    VEC_EACH (clause, stmt->kernel_loop.clauses)
        VEC_PUSH(ARENA_OF(checker), &directive->reductions, *clause);
    if (context->error_count > errors)
        return;
    stmt->kernel_loop.checked = directive;
    VEC_PUSH(ARENA_OF(checker), &checker->program->loop_directives, stmt);
    directive->owner = new_nest_owner(checker, "loop", stmt->span.location);
    Checker inner = checker_in(checker, directive->owner->scope);
    check_level(&inner, directive, loop, (StmtList){0}, directive->depth);
    directive->has_errors = context->error_count > errors;
}
