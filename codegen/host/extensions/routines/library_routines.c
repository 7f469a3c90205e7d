// Calls of routines such as ETIME and RAND. To nvfortran they are external procedures, which its
// library has unless the program does. To gfortran many are intrinsics, some with other arguments.
//
// A call is left to gfortran if it has the intrinsic's form; codegen/externals/overridden.c
// then lets the program's own procedure take it. Otherwise the name is declared external around the
// statement, and the link finds the program's procedure or that of rt/extensions.
#include "codegen/host/extensions/routines/library_routines.h"

#include "codegen/externals/overridden.h"
#include "frontend/sema/intrinsics/intrinsics.h"

#include <ctype.h>
#include <string.h>

typedef struct RealRoutine {
    const char *name;
    int kind;
    const char *form;
} RealRoutine;

static const RealRoutine real_routines[] = {
#define REAL_ROUTINE(name, kind, form, meaning) {#name, kind, form},
#include "rt/include/real_routines.def"
};

static const RealRoutine *find_real_routine(Name name) {
    for (int i = 0; i < COUNT_OF(real_routines); i++)
        if (name_is(name, real_routines[i].name))
            return &real_routines[i];
    return NULL;
}

// A frame's `added` has it once the frame does.
static Name as_external(Lowering *lowering, Name name) {
    return context_name(lowering->context, lowering_format(lowering, "external :: %s", name));
}

void library_routines_declare_functions(Lowering *lowering, Frame *frame) {
    if (frame->scope->kind == SCOPE_MODULE)
        return;
    VEC_EACH (item, frame->scope->declared) {
        const Symbol *symbol = *item;
        Name key = symbol->is_called ? as_external(lowering, symbol->name) : NULL;
        if (!key || map_get(&frame->added, key))
            continue;
        const GnuRoutine *gnu = find_gnu_routine(symbol->name);
        const Intrinsic *ours = intrinsic_find(symbol->name, NULL);
        bool is_intrinsic =
            !symbol->is_dummy &&
            ((gnu && gnu->function) || (ours && ours->class != INTRINSIC_CLASS_SUBROUTINE));
        if (!is_intrinsic)
            map_put(lowering->arena, &frame->added, key, frame);
        lowering_add(lowering, &frame->declarations, symbol->location, "%s :: %s",
                     is_intrinsic ? "intrinsic" : "external", symbol->name);
    }
}

// ---- Forms ----

static bool type_fits(const Scope *scope, char letter, Type type) {
    switch (letter) {
    case 'c': return type.category == TYPE_CHARACTER;
    case 'l': return type.category == TYPE_LOGICAL;
    case 'r': return type.category == TYPE_REAL && (type.kind == 4 || type.kind == 8);
    case 'f': return type.category == TYPE_REAL && type.kind == 4;
    case 'd':
        return type.category == TYPE_INTEGER &&
               type.kind <= scope_default_type(scope, TYPE_INTEGER).kind;
    default: return type.category == TYPE_INTEGER;
    }
}

static bool argument_fits(const Scope *scope, char letter, const Expr *actual) {
    if (letter == '*' || actual->type.category == TYPE_UNKNOWN)
        return true;
    if ((letter == 'k' || letter == 'v') && expr_is_variable(actual) != (letter == 'v'))
        return false;
    return (actual->rank != 0) == (isupper((unsigned char)letter) != 0) &&
           type_fits(scope, (char)tolower((unsigned char)letter), actual->type);
}

static bool call_fits(const Scope *scope, const Call *call, const char *form) {
    if (strcmp(form, NEVER) == 0)
        return false;
    bool may_end = false;
    VEC_EACH (argument, call->written) {
        may_end |= *form == '?';
        form += *form == '?';
        if (!*form || !argument_fits(scope, *form, argument->value))
            return false;
        form++;
    }
    return may_end || !*form || *form == '?';
}

// ---- Calls ----

// A call of a procedure with no interface.
typedef struct Routine {
    Site *site;
    const Scope *scope;
    const Expr *expr;
    const Call *call;
    Name name;
    Type type; // as declared, or else implicit; it may be unknown
    bool is_function, is_typed, is_external, is_defined_here, is_in_statement_function;
} Routine;

static bool means_intrinsic(const Routine *routine, const GnuRoutine *gnu, const char *form) {
    if (routine->is_function && routine->type.category == TYPE_UNKNOWN)
        return true; // so nvfortran would refuse it
    if (routine->is_defined_here)
        return false;
    if (routine->is_function && !routine->is_typed &&
        call_fits(routine->scope, routine->call, "?i") &&
        (routine->type.category == TYPE_INTEGER) != (gnu->result == 'i'))
        return true; // the library's result would be misread
    if (routine->is_function && routine->is_typed &&
        !type_fits(routine->scope, gnu->result, routine->type))
        return false;
    return call_fits(routine->scope, routine->call, form);
}

// OpenMP's ATOMIC takes up to two statements, and its loops must follow their directives.
static bool can_open_block(const Site *site) {
    const Lowering *lowering = site->lowering;
    for (int i = site->text->index - 1; i >= 0 && i >= site->text->index - 2; i--)
        if (lowering->edits.texts.items[i]->kind == TEXT_HOST_DIRECTIVE)
            return false;
    return !site->is_rigid && !lowering->construct;
}

// Declares the function for the whole scope, in place of what library_routines_declare_functions
// says of it.
static void declare_in_scope(const Routine *routine, const char *declaration) {
    Lowering *lowering = routine->site->lowering;
    Frame *frame = lowering->frame;
    while (frame->scope->kind == SCOPE_BLOCK && !scope_find_local(frame->scope, routine->name))
        frame = frame->outer;
    Name external = as_external(lowering, routine->name);
    const char *intrinsic = lowering_format(lowering, "intrinsic :: %s", routine->name);
    if (map_get(&frame->added, external))
        return;
    map_put(lowering->arena, &frame->added, external, frame);
    VEC_EACH (line, frame->declarations)
        if (strcmp(line->text, intrinsic) == 0) {
            line->text = external;
            return;
        }
    LineList *lines = routine->is_in_statement_function
                          ? &edits_of(&lowering->edits, routine->site->text)->leading
                          : &frame->declarations;
    lowering_add(lowering, lines, routine->site->location, "%s",
                 scope_find_local(frame->scope, routine->name) ? external : declaration);
}

static void declare_external(const Routine *routine) {
    Site *site = routine->site;
    Lowering *lowering = site->lowering;
    // With a type and EXTERNAL, gfortran would still pass on the intrinsic.
    const char *declaration =
        routine->is_function
            ? lowering_format(lowering, "procedure(%s) :: %s",
                              lowering_type(lowering, routine->type, "*", site->location),
                              routine->name)
            : as_external(lowering, routine->name);
    if (routine->expr->type.category != TYPE_NONE && !can_open_block(site)) {
        declare_in_scope(routine, declaration);
        return;
    }
    site_open_block(site);
    site_add(site, "%s", declaration);
}

// Whether the library would give or take another kind of real than the call has.
static bool has_other_kinds(const Routine *routine) {
    const RealRoutine *real = find_real_routine(routine->name);
    if (!real || !routine->is_function || routine->is_defined_here ||
        !type_fits(routine->scope, 'r', routine->type) ||
        !call_fits(routine->scope, routine->call, real->form))
        return false;
    const Expr *argument = routine->call->actuals.count ? routine->call->actuals.items[0] : NULL;
    if (argument && argument->type.category == TYPE_UNKNOWN)
        return false;
    return routine->type.kind != real->kind ||
           (argument && argument->type.category == TYPE_REAL && argument->type.kind != real->kind);
}

static void call_with_kinds(const Routine *routine) {
    Site *site = routine->site;
    ExprList actuals = routine->call->actuals;
    const char *caller = lowering_format(site->lowering, "cuf_call_real%d", routine->type.kind);
    const char *alias = lowering_format(site->lowering, "cuf__real%d", routine->type.kind);
    lowering_use(site->lowering, &(Scope){.name = "cuf_routines"}, alias, caller, site->location);
    site_replace(site, routine->expr->span, "%s(%s%s%s)", alias,
                 edits_read(&site->lowering->edits, site->text, routine->call->name_span),
                 actuals.count ? ", " : "", actuals.count ? site_read(site, actuals.items[0]) : "");
}

// These two forms are intrinsics of nvfortran's.
static bool call_clock_intrinsic(const Routine *routine) {
    if (routine->is_function || routine->is_external || routine->is_defined_here)
        return false;
    bool is_time = name_is(routine->name, "time") && call_fits(routine->scope, routine->call, "c");
    bool is_date = name_is(routine->name, "idate") && routine->call->actuals.count == 3;
    VEC_EACH (actual, routine->call->actuals)
        is_date &= type_equal((*actual)->type, type_of(TYPE_INTEGER, 4));
    if (!is_time && !is_date)
        return false;
    site_note_extension(routine->site, EXTENSION_LIBRARY_ROUTINE, routine->expr->span);
    site_replace(routine->site, routine->call->name_span, "%s",
                 is_time ? "cuf_time_of_day" : "cuf_month_day_year");
    return true;
}

// `call system(command)`, where lib3f.h or a call of the function has given the name a type.
// Returns whether the call is such a one.
static bool call_typed_name(Routine *routine, const GnuRoutine *gnu) {
    Site *site = routine->site;
    if (routine->is_function || !routine->is_typed || routine->is_defined_here || !gnu ||
        !gnu->function)
        return false;
    if (type_is_numeric(routine->type) && call_fits(routine->scope, routine->call, gnu->function)) {
        Data result = site_temporary(site, (Data){.type = routine->type}, MEMORY_HOST);
        routine->is_function = true;
        site_note_extension(site, EXTENSION_LIBRARY_ROUTINE, routine->expr->span);
        declare_external(routine);
        site_add(site, "%s = %s%s", result.text, site_read(site, routine->expr),
                 routine->expr->span.end == routine->call->name_span.end ? "()" : "");
        site->replaces = true;
        return true;
    }
    if (!gnu->subroutine || !call_fits(routine->scope, routine->call, gnu->subroutine))
        return false;
    site_note_extension(site, EXTENSION_LIBRARY_ROUTINE, routine->expr->span);
    site_open_block(site);
    site_add(site, "intrinsic :: %s", routine->name);
    return true;
}

// RAN and SECNDS need no declaration. A result of the argument's kind loses nothing.
static Type undeclared_type(const Routine *routine) {
    Name name = routine->name;
    Type type = scope_implicit_type(routine->scope, name);
    if (name_is(name, "secnds") && call_fits(routine->scope, routine->call, "r"))
        return routine->call->actuals.items[0]->type;
    if (name_is(name, "ran") && type.category == TYPE_UNKNOWN)
        return scope_default_type(routine->scope, TYPE_REAL);
    return type;
}

static bool has_keyword(const Call *call) {
    VEC_EACH (argument, call->written)
        if (argument->keyword)
            return true;
    return false;
}

// One with no interface, or with one that only says what a call without it would.
static bool is_plain_external(const Call *call) {
    const Symbol *callee = call->procedure;
    const Procedure *interface = callee->procedure;
    if (callee->is_dummy || SYMBOL_HAS(callee, POINTER) || call->generic)
        return false;
    if (!interface)
        return true;
    VEC_EACH (dummy, interface->dummies)
        if (!*dummy || SYMBOL_HAS(*dummy, VALUE) || symbol_is_indirect(*dummy) ||
            (*dummy)->shape.kind == SHAPE_ASSUMED_SHAPE)
            return false;
    return interface->symbol == callee && interface->scope->kind == SCOPE_INTERFACE_BODY &&
           interface->result && !interface->result->shape.rank && !interface->on_device &&
           !SYMBOL_HAS(callee, BIND) && !SYMBOL_HAS(callee, MODULE) && !symbol_is_pure(callee);
}

static void lower_routine(Site *site, const Expr *expr, bool is_in_statement_function) {
    const Call *call = &expr->call;
    const Symbol *callee = call->procedure;
    if (call->form != CALL_BY_NAME || !callee)
        return;
    const GnuRoutine *gnu = find_gnu_routine(callee->name);
    if ((!gnu && !find_real_routine(callee->name)) || !is_plain_external(call) ||
        has_keyword(call) || lowering_is_pure(site->lowering))
        return;
    const Symbol *definition = scope_find_local(site->lowering->program->global, callee->name);
    Routine routine = {site,
                       site->lowering->scope,
                       expr,
                       call,
                       callee->name,
                       callee->procedure ? expr->type : callee->type,
                       .is_function = expr->type.category != TYPE_NONE,
                       .is_external = SYMBOL_HAS(callee, EXTERNAL) || callee->procedure,
                       .is_defined_here = definition && definition->procedure,
                       .is_in_statement_function = is_in_statement_function};
    routine.is_typed = routine.type.category != TYPE_UNKNOWN;
    if (!routine.is_typed)
        routine.type = undeclared_type(&routine);
    if (call_clock_intrinsic(&routine) || call_typed_name(&routine, gnu))
        return;
    const char *form = NULL; // of the intrinsic that gfortran would take
    if (gnu && !routine.is_external)
        form = routine.is_function ? gnu->function : gnu->subroutine;
    bool converts = has_other_kinds(&routine);
    if (form && means_intrinsic(&routine, gnu, form)) {
        overridden_add_call(site->lowering->context, site->lowering->program->externals, gnu, call,
                            routine.is_function ? routine.type : expr->type);
        return;
    }
    if (!form && !converts)
        return;
    site_note_extension(site, EXTENSION_LIBRARY_ROUTINE, expr->span);
    if (!routine.is_external)
        declare_external(&routine);
    if (converts)
        call_with_kinds(&routine);
}

void library_routines_lower_call(Site *site, const Expr *call) {
    lower_routine(site, call, false);
}

// ---- Statement functions, whose bodies host code leaves as syntax ----

// Only a name or an integer gets a type.
static Expr *as_checked(Lowering *lowering, const Expr *syntax) {
    const Scope *scope = lowering->scope;
    Expr *expr = expr_new(lowering->context, EXPR_OPAQUE, syntax->span);
    if (syntax->kind == EXPR_LITERAL && syntax->literal.category == TYPE_INTEGER)
        expr->type = scope_default_type(scope, TYPE_INTEGER);
    if (syntax->kind != EXPR_NAME)
        return expr;
    Symbol *symbol = scope_find(scope, syntax->name);
    if (!symbol) {
        symbol = ARENA_NEW(lowering->arena, Symbol);
        symbol->type = scope_implicit_type(scope, syntax->name);
    }
    expr->kind = EXPR_VARIABLE;
    expr->symbol = symbol;
    expr->type = symbol->type;
    expr->rank = symbol->shape.rank;
    return expr;
}

void library_routines_lower_syntax(Site *site, const Expr *syntax) {
    Lowering *lowering = site->lowering;
    const Expr *base = syntax->kind == EXPR_APPLY ? syntax->apply.base : NULL;
    if (!base || base->kind != EXPR_NAME || !find_real_routine(base->name))
        return;
    Symbol undeclared = {.name = base->name}, *symbol = scope_find(lowering->scope, base->name);
    if (symbol && (symbol->shape.rank || symbol->procedure ||
                   (symbol->kind != SYMBOL_VARIABLE && symbol->kind != SYMBOL_PROCEDURE)))
        return;
    if (!(symbol && SYMBOL_HAS(symbol, EXTERNAL)) && intrinsic_find(base->name, NULL))
        return;
    Expr call = {.kind = EXPR_CALL,
                 .span = syntax->span,
                 .call = {.procedure = symbol ?: &undeclared, .name_span = base->span}};
    VEC_EACH (argument, syntax->apply.arguments) {
        Argument checked = {argument->keyword, as_checked(lowering, argument->value),
                            argument->span};
        VEC_PUSH(lowering->arena, &call.call.written, checked);
        VEC_PUSH(lowering->arena, &call.call.actuals, checked.value);
    }
    Site rigid = *site;
    rigid.is_rigid = true;
    lower_routine(&rigid, &call, true);
}
