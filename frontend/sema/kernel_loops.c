// `!$cuf kernel do`: finds the loops to map onto threads, and checks their body as a kernel.
#include "frontend/sema/loop_parts.h"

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

static void check_launch(Checker *checker, LoopKernel *kernel, const Chevrons *chevrons) {
    if (chevrons->values.count < 2 || chevrons->values.items[1].keyword)
        diag_error(checker->context, chevrons->span.location,
                   "a launch needs both a grid and a block, which can be '*'");
    for (int i = 0; i < chevrons->values.count; i++) {
        const Argument *argument = &chevrons->values.items[i];
        if (name_is(argument->keyword, "stream") || (!argument->keyword && i == 3))
            kernel->stream = check_count(checker, argument->value, "stream");
        else if (argument->keyword || i > 3)
            diag_error(checker->context, argument->span.location,
                       "a launch takes a grid, a block, shared bytes and a stream, and no more");
        else if (i == 2)
            kernel->bytes = check_count(checker, argument->value, "size of shared memory");
        else
            check_shape(checker, argument->value, i ? kernel->block : kernel->grid,
                        i ? "block" : "grid");
    }
}

// ---- The nest ----

typedef struct Search {
    const Symbol *symbol;
    bool found;
} Search;

static void find_symbol(Expr **expr, void *state) {
    Search *search = state;
    search->found |= *expr && (*expr)->kind == EXPR_VARIABLE && (*expr)->symbol == search->symbol;
    if (*expr)
        expr_visit_operands(*expr, find_symbol, state);
}

static const Symbol *outer_index_in(const LoopKernel *kernel, LoopControl *control) {
    VEC_EACH (outer, kernel->loops) {
        Search search = {.symbol = expr_whole_symbol(outer->control.variable)};
        find_symbol(&control->first, &search);
        find_symbol(&control->last, &search);
        find_symbol(&control->step, &search);
        if (search.found)
            return search.symbol;
    }
    return NULL;
}

// Returns false if its limits depend on a loop around it.
static bool map_loop(Checker *checker, LoopKernel *kernel, const Stmt *stmt) {
    Checker indices = *checker;
    if (stmt->kind == STMT_DO_CONCURRENT)
        indices.scope = scope_new(checker->context, SCOPE_CONSTRUCT, NULL, checker->scope);
    int mapped = kernel->loops.count;
    VEC_EACH (written, stmt->loop.controls) {
        if (stmt->kind == STMT_DO_CONCURRENT)
            declare_index(&indices, written->variable, stmt->loop.index_type);
        LoopControl control = {
            check_expr(&indices, written->variable), check_expr(checker, written->first),
            check_expr(checker, written->last), check_expr(checker, written->step)};
        const Symbol *outer = outer_index_in(kernel, &control);
        if (outer) {
            diag_warning(checker->context, stmt->span.location,
                         "this loop's limits depend on '%s', so each thread runs it whole",
                         outer->name);
            kernel->loops.count = mapped;
            return false;
        }
        if (control.variable->type.category != TYPE_INTEGER || control.variable->rank)
            diag_error(checker->context, control.variable->span.location,
                       "the variable of a loop that becomes a kernel must be an integer");
        VEC_PUSH(
            ARENA_OF(checker), &kernel->loops,
            (MappedLoop){.name = written->variable->name, .control = control, .text = stmt->text});
    }
    kernel->innermost = stmt;
    return true;
}

// Returns the lines that stand between the mapped loops.
static StmtList map_nest(Checker *checker, LoopKernel *kernel, Stmt *loop, int depth,
                         StmtList *nest) {
    StmtList between = {0}, prologue = {0};
    while (map_loop(checker, kernel, loop)) {
        VEC_PUSH(ARENA_OF(checker), nest, loop);
        VEC_EACH (line, prologue)
            VEC_PUSH(ARENA_OF(checker), &between, *line);
        if (kernel->loops.count >= depth)
            break;
        prologue = (StmtList){0};
        Stmt *inner = find_inner_loop(checker, loop, depth - kernel->loops.count, &prologue);
        if (!inner) {
            diag_warning(
                checker->context, loop->span.location,
                "the body of this loop is not just another loop, so each thread runs it whole");
            break;
        }
        loop = inner;
    }
    return between;
}

static void note_first_subscripts(Expr **slot, void *state) {
    Search *search = state;
    if ((*slot)->kind == EXPR_SUBSCRIPT && (*slot)->subscript.subscripts.count > 1)
        find_symbol(&(*slot)->subscript.subscripts.items[0], search);
    expr_visit_operands(*slot, note_first_subscripts, state);
}

static void search_subscripts(Stmt *stmt, void *search) {
    stmt_visit_expressions(stmt, note_first_subscripts, search);
    stmt_visit_children(stmt, search_subscripts, search);
}

// DO CONCURRENT gives its indices in no order, so x goes with one that is a first subscript.
static void put_innermost_first(LoopKernel *kernel, const Stmt *outermost) {
    MappedLoop *loops = kernel->loops.items;
    Search search = {.symbol = loops[0].index};
    if (outermost->kind == STMT_DO_CONCURRENT)
        VEC_EACH (stmt, kernel->procedure->unit->statements)
            search_subscripts(*stmt, &search);
    for (int i = 0, j = kernel->loops.count - 1; !search.found && i < j; i++, j--) {
        MappedLoop kept = loops[i];
        loops[i] = loops[j];
        loops[j] = kept;
    }
}

// ---- The kernel ----

static Name unused_name(Checker *checker, int line) {
    for (int copy = 1;; copy++) {
        Name name =
            context_name(checker->context,
                         copy == 1 ? arena_format(ARENA_OF(checker), "loop_%d", line)
                                   : arena_format(ARENA_OF(checker), "loop_%d_%d", line, copy));
        bool used = false;
        VEC_EACH (other, checker->program->kernels)
            used |= (*other)->symbol->name == name;
        if (!used)
            return name;
    }
}

static Procedure *new_kernel(Checker *checker, LoopKernel *kernel, Location at) {
    Arena *arena = ARENA_OF(checker);
    Procedure *procedure = ARENA_NEW(arena, Procedure);
    Symbol *symbol = ARENA_NEW(arena, Symbol);
    Unit *unit = ARENA_NEW(arena, Unit);
    Scope *owner = checker->scope;
    while (owner->kind == SCOPE_BLOCK || owner->kind == SCOPE_CONSTRUCT)
        owner = owner->parent;
    *symbol = (Symbol){.kind = SYMBOL_PROCEDURE,
                       .name = unused_name(checker, at.line),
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
                             .loop = kernel};
    VEC_PUSH(arena, &checker->program->kernels, procedure);
    VEC_PUSH(arena, &checker->program->device_procedures, procedure);
    return procedure;
}

// The mask of DO CONCURRENT becomes an IF around the body.
static StmtList body_of(Checker *checker, const Stmt *loop) {
    if (!loop->loop.condition)
        return loop->loop.body;
    Stmt *guard = ARENA_NEW(ARENA_OF(checker), Stmt);
    *guard = (Stmt){.kind = STMT_IF, .text = loop->text, .span = loop->span};
    VEC_PUSH(ARENA_OF(checker), &guard->arms,
             (Arm){.text = loop->text,
                   .location = loop->span.location,
                   .condition = loop->loop.condition,
                   .body = loop->loop.body});
    StmtList body = {0};
    VEC_PUSH(ARENA_OF(checker), &body, guard);
    return body;
}

typedef struct Leaving {
    Checker *checker;
    StmtList nest;
} Leaving;

static void refuse_leaving(Stmt *stmt, void *state) {
    const Leaving *leaving = state;
    bool leaves = stmt->kind == STMT_RETURN;
    if (stmt->kind == STMT_EXIT || stmt->kind == STMT_CYCLE)
        VEC_EACH (loop, leaving->nest)
            leaves |= stmt->leave.construct == *loop &&
                      (stmt->kind == STMT_EXIT || *loop != VEC_LAST(leaving->nest));
    if (leaves)
        diag_error(
            leaving->checker->context, stmt->span.location,
            "this loop cannot be a kernel: its iterations run at once, so none can end the others");
    stmt_visit_children(stmt, refuse_leaving, state);
}

static void check_body(Checker *inner, LoopKernel *kernel, StmtList nest, StmtList between) {
    Unit *unit = kernel->procedure->unit;
    VEC_EACH (loop, kernel->loops) {
        const Expr *variable = loop->control.variable;
        loop->index = scope_declare(inner->context, inner->scope, SYMBOL_VARIABLE, loop->name,
                                    variable->span.location);
        loop->index->type = variable->type;
        loop->index->memory = MEMORY_THREAD;
    }
    VEC_EACH (loop, nest)
        VEC_PUSH(ARENA_OF(inner), &inner->constructs, *loop);
    StmtList body = body_of(inner, kernel->innermost);
    unit->statements = between;
    VEC_EACH (stmt, body)
        VEC_PUSH(ARENA_OF(inner), &unit->statements, *stmt);
    check_statements(inner, unit->statements, 0);
    device_rules_check_labels(inner, unit);
    VEC_EACH (stmt, unit->statements)
        refuse_leaving(*stmt, &(Leaving){inner, nest});
}

static void add_runtime_dummies(Checker *inner, LoopKernel *kernel) {
    Type wide = type_of(TYPE_INTEGER, 8);
    VEC_EACH (loop, kernel->loops) {
        loop->first = add_loop_dummy(inner, "first", wide, ATTR_BIT(VALUE));
        loop->count = add_loop_dummy(inner, "count", wide, ATTR_BIT(VALUE));
        loop->step = add_loop_dummy(inner, "step", wide, ATTR_BIT(VALUE));
    }
    kernel->scratch = add_loop_dummy(inner, "scratch", wide, ATTR_BIT(VOLATILE));
}

static ClauseList check_clauses(Checker *checker, const Stmt *directive, StmtList nest) {
    ClauseList clauses = {0};
    VEC_EACH (clause, directive->kernel_loop.clauses)
        VEC_PUSH(ARENA_OF(checker), &clauses, *clause);
    VEC_EACH (loop, nest)
        VEC_EACH (clause, (*loop)->loop.clauses)
            if (clause->operation)
                VEC_PUSH(ARENA_OF(checker), &clauses, *clause);
    VEC_EACH (clause, clauses)
        VEC_EACH (variable, clause->variables)
            *variable = check_expr(checker, *variable);
    return clauses;
}

void check_kernel_loop(Checker *checker, Stmt *stmt) {
    Context *context = checker->context;
    Stmt *loop = stmt->kernel_loop.loop;
    if (checker->in_device_code || !loop || !is_counted_loop(loop)) {
        diag_error(context, stmt->span.location,
                   checker->in_device_code
                       ? "'!$cuf kernel do' cannot be in device code"
                       : "this loop cannot be a kernel: it has no count of iterations");
        return;
    }
    int errors = context->error_count;
    LoopKernel *kernel = stmt->kernel_loop.kernel = ARENA_NEW(ARENA_OF(checker), LoopKernel);
    if (stmt->kernel_loop.chevrons)
        check_launch(checker, kernel, stmt->kernel_loop.chevrons);
    StmtList nest = {0};
    StmtList between =
        map_nest(checker, kernel, loop, check_depth(checker, stmt->kernel_loop.depth), &nest);
    ClauseList clauses = check_clauses(checker, stmt, nest);
    if (context->error_count > errors)
        return;

    kernel->procedure = new_kernel(checker, kernel, stmt->span.location);
    Checker inner = checker_in(checker, kernel->procedure->scope);
    check_body(&inner, kernel, nest, between);
    put_innermost_first(kernel, loop);
    add_runtime_dummies(&inner, kernel);
    capture_host_data(&inner, kernel, clauses);
    // What could not be captured has been reported, and must not be again.
    if (context->error_count > errors)
        kernel->procedure->unit->statements.count = 0;
    plan_groups(&inner, kernel);
}
