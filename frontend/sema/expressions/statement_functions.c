// A reference in a loop kernel is expanded like a macro, so the loop's analysis sees the variables
// that the body names as if the loop named them. The launch quotes such variables from the
// statement's text, so the expansion is appended to that text, which gfortran never sees.
//
// Where expanding would repeat a call or lose a string's length, the kernel instead gets an
// internal function. That cannot name the host's variables.
#include "frontend/sema/expressions/statement_functions.h"

#include "frontend/effects/side_effects.h"
#include "frontend/parse/parse.h"

enum { MAX_EXPANDED_BYTES = 1 << 18 }; // of one statement

static bool is_statement_function(const Symbol *symbol) {
    return symbol && symbol->procedure && symbol->procedure->is_statement_function &&
           symbol->procedure->symbol == symbol;
}

static bool is_of_host(const Symbol *symbol) {
    return is_statement_function(symbol) && !symbol->procedure->on_device;
}

// The statement, which stays syntax.
static const Stmt *definition_of(const Symbol *function) {
    VEC_EACH (stmt, function->owner->unit->statements)
        if ((*stmt)->kind == STMT_STATEMENT_FUNCTION &&
            (*stmt)->assignment.target->apply.base->name == function->name)
            return *stmt;
    return NULL;
}

typedef struct Names {
    Arena *arena;
    ExprList found;
} Names;

static void find_names(Expr **slot, void *state) {
    Names *names = state;
    Expr *expr = *slot;
    if (expr->kind == EXPR_NAME)
        VEC_PUSH(names->arena, &names->found, expr);
    else if (expr->kind == EXPR_LITERAL && expr->literal.kind)
        find_names(&expr->literal.kind, names);
    expr_visit_operands(expr, find_names, names);
}

// In the order of the text.
static ExprList names_in_body(Checker *checker, const Symbol *function) {
    Names names = {.arena = ARENA_OF(checker)};
    Expr *body = definition_of(function)->assignment.value;
    find_names(&body, &names);
    return names.found;
}

static int dummy_position(const Symbol *function, Name name) {
    SymbolList dummies = function->procedure->dummies;
    for (int i = 0; i < dummies.count; i++)
        if (dummies.items[i]->name == name)
            return i;
    return -1;
}

// ---- In a loop kernel ----

static bool means_the_same_here(Checker *checker, const Symbol *function, Location at) {
    ExprList names = names_in_body(checker, function);
    VEC_EACH (item, names) {
        Name name = (*item)->name;
        if (dummy_position(function, name) >= 0)
            continue;
        const Symbol *meant = scope_find(function->owner, name);
        const Symbol *here = scope_find(checker->scope, name);
        if (is_of_host(meant) &&
            definition_of(meant)->text->index >= definition_of(function)->text->index)
            return !check_error(checker, at,
                                "statement function '%s' uses '%s' before it is defined",
                                function->name, name);
        if (here != meant && !(is_statement_function(here) && here->procedure->on_device))
            return !check_unsupported(
                checker, at, "statement function '%s' in a loop kernel where its '%s' is hidden",
                function->name, name);
    }
    return true;
}

static bool can_expand(Checker *checker, const Symbol *function, ArgumentList actuals) {
    SymbolList dummies = function->procedure->dummies;
    if (!checker->scope->procedure->owns_nest || actuals.count != dummies.count ||
        function->type.category == TYPE_CHARACTER || !type_is_known(function->type))
        return false;
    ExprList names = names_in_body(checker, function);
    for (int i = 0; i < actuals.count; i++) {
        const Expr *actual = actuals.items[i].value;
        Type type = dummies.items[i]->type;
        int uses = 0;
        VEC_EACH (name, names)
            uses += (*name)->name == dummies.items[i]->name;
        if (actuals.items[i].keyword || actual->rank || !type_is_known(type) ||
            !type_equal(actual->type, type) || type.category == TYPE_CHARACTER ||
            (uses != 1 && has_side_effects(actual)))
            return false;
    }
    return true;
}

static void declare_internal_function(Checker *checker, const Symbol *function) {
    Scope *kernel = checker->scope;
    while (!kernel->procedure->owns_nest)
        kernel = kernel->parent;
    kernel = kernel->procedure->scope;
    Symbol *copy = scope_declare(checker->context, kernel, SYMBOL_PROCEDURE, function->name,
                                 function->location);
    copy->type = function->type;
    complete_statement_function(checker, copy, definition_of(function));
    check_procedure_body(checker, copy->procedure);
}

static StatementText *text_holding(const Checker *checker, Span span) {
    VEC_EACH (text, checker->program->source->texts)
        if (statement_text_has(*text, span))
            return *text;
    return NULL;
}

static void add_span(Buffer *out, const StatementText *text, int begin, int end) {
    buffer_add(out, text->text + begin, (size_t)(end - begin));
}

// The body, with the text of each actual argument in place of its dummy.
static void add_expansion(Checker *checker, const Symbol *function, ArgumentList actuals,
                          const StatementText *text, Buffer *out) {
    const Stmt *definition = definition_of(function);
    Span body = definition->assignment.value->span;
    ExprList names = names_in_body(checker, function);
    int copied = body.begin;
    buffer_add_char(out, '(');
    VEC_EACH (name, names) {
        int position = dummy_position(function, (*name)->name);
        if (position < 0 || (*name)->span.begin < copied)
            continue;
        const Argument *actual = &actuals.items[position];
        bool is_variable = expr_root_symbol(actual->value); // so a component may follow
        add_span(out, definition->text, copied, (*name)->span.begin);
        buffer_add_text(out, is_variable ? "" : "(");
        add_span(out, text, actual->span.begin, actual->span.end);
        buffer_add_text(out, is_variable ? "" : ")");
        copied = (*name)->span.end;
    }
    add_span(out, definition->text, copied, body.end);
    buffer_add_char(out, ')');
}

// Parses what follows `start`, with the spans that it has in `text`. NULL if it is no expression.
static const Expr *parse_tail(Context *context, const StatementText *text, int start) {
    StatementText *lines = ARENA_ARRAY(&context->arena, StatementText, 2);
    lines[0] = (StatementText){
        .origins = text->origins,
        .length = text->length,
        .text = arena_format(&context->arena, "%-*s%s", start, "x=", text->text + start)};
    lines[1] = (StatementText){.origins = text->origins, .text = "end", .length = 3};
    StatementText *texts[] = {&lines[0], &lines[1]};
    UnitList units = parse_statements(context, (StatementTextList){texts, 2, 2})->units;
    const Stmt *stmt = units.count && units.items[0]->statements.count
                           ? units.items[0]->statements.items[0]
                           : NULL;
    return stmt && stmt->kind == STMT_ASSIGNMENT ? stmt->assignment.value : NULL;
}

static Expr *expand(Checker *checker, const Symbol *function, ArgumentList actuals, Span span) {
    StatementText *text = text_holding(checker, span);
    const Expr *syntax = NULL;
    if (text && text->length < MAX_EXPANDED_BYTES) {
        Buffer longer = {.arena = ARENA_OF(checker)};
        int start = text->length;
        add_span(&longer, text, 0, start);
        add_expansion(checker, function, actuals, text, &longer);
        VEC_PUSH(ARENA_OF(checker), &text->origins, (OriginRun){start, span.location, true});
        text->text = buffer_text(&longer);
        text->length = (int)longer.length;
        syntax = parse_tail(checker->context, text, start);
    }
    if (!syntax) {
        check_unsupported(
            checker, span.location,
            "statement function '%s' in a loop kernel, since its expansion is too large",
            function->name);
        return check_opaque(checker, span, actuals);
    }
    Expr *value = check_expr(checker, syntax);
    if (value->rank > 0)
        check_error(checker, span.location, "statement function '%s' must be a scalar",
                    function->name);
    value = check_assignable(checker, value, function->type,
                             arena_format(ARENA_OF(checker), "'%s'", function->name));
    value->span = span; // whose text has the conversion too, should the host evaluate it
    return value;
}

Expr *statement_function_reference(Checker *checker, const Expr *syntax) {
    const Expr *base = syntax->apply.base;
    Symbol *function = base->kind == EXPR_NAME ? scope_find(checker->scope, base->name) : NULL;
    if (!is_of_host(function))
        return NULL;
    if (!checker->in_device_code) {
        check_procedure_body(checker, function->procedure);
        return NULL;
    }
    const Procedure *user = checker->scope->procedure;
    if (!user->owns_nest && !user->is_statement_function)
        return NULL;
    int errors = checker->context->error_count;
    ArgumentList actuals = check_arguments(checker, syntax->apply.arguments);
    if (checker->context->error_count > errors ||
        !means_the_same_here(checker, function, syntax->span.location))
        return check_opaque(checker, syntax->span, actuals);
    if (can_expand(checker, function, actuals))
        return expand(checker, function, actuals, syntax->span);
    if (scope_find(checker->scope, base->name) == function) // unless an argument has declared it
        declare_internal_function(checker, function);
    return check_reference_by_name(checker, &(Reference){.name = base->name,
                                                         .name_span = base->span,
                                                         .span = syntax->span,
                                                         .arguments = actuals});
}

// ---- In host code ----

static bool is_for_device(const Symbol *symbol) {
    if (symbol->kind == SYMBOL_VARIABLE)
        return symbol->memory >= MEMORY_MANAGED;
    VEC_EACH (specific, symbol->specifics)
        if ((*specific)->procedure && !(*specific)->procedure->on_host)
            return true;
    return symbol->procedure && !symbol->procedure->on_host;
}

static bool needs_device(Checker *checker, const Symbol *function) {
    Checker device = *checker;
    device.in_device_code = true;
    ExprList names = names_in_body(checker, function);
    VEC_EACH (name, names) {
        const Symbol *symbol = scope_find(function->procedure->scope, (*name)->name);
        if (!symbol && checker->program->loop_directives.count)
            symbol = lookup_device_procedure(&device, (*name)->name);
        if (symbol && is_for_device(symbol))
            return true;
    }
    return false;
}

void statement_functions_finish(Checker *checker) {
    for (int i = 0; i < checker->scope->declared.count; i++) {
        const Symbol *symbol = checker->scope->declared.items[i];
        if (!is_of_host(symbol) || symbol->procedure->body_checked)
            continue;
        if (needs_device(checker, symbol)) {
            symbol->procedure->on_host = false;
            symbol->procedure->unit->statements.count = 0;
        } else {
            check_procedure_body(checker, symbol->procedure);
        }
    }
}
