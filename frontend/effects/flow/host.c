// The steps of what only host code does: I/O, allocation, finalization and OpenMP directives.
#include "frontend/ast/openmp_directives.h"
#include "frontend/effects/flow/builder.h"
#include "frontend/sema/rules/host_data.h"

// ---- Text that only gfortran checks ----

static Name name_in(const FlowBuilder *builder, const char *text, int begin, int end) {
    return context_name_of(builder->effects->context, text + begin, end - begin);
}

// NULL if it is not a variable's name.
static Expr *variable_named(const FlowBuilder *builder, const Scope *scope, Name name) {
    Symbol *symbol = scope_find(scope, name);
    if (!symbol || symbol->kind != SYMBOL_VARIABLE)
        return NULL;
    Expr *variable = expr_new(builder->effects->context, EXPR_VARIABLE, (Span){0});
    variable->symbol = symbol;
    variable->type = symbol->type;
    variable->rank = symbol->shape.rank;
    return variable;
}

// Reads each variable that the bytes from `begin` up to `end` name.
static void read_words(FlowBuilder *builder, const char *text, int begin, int end) {
    for (int at = begin; at <= end; at++) {
        if (at < end && is_name_character(text[at]))
            continue;
        if (at > begin)
            flow_read(builder,
                      variable_named(builder, builder->scope, name_in(builder, text, begin, at)));
        begin = at + 1;
    }
}

void flow_read_type(FlowBuilder *builder, const TypeSpec *type) {
    if (type && (type->length || type->type_parameters.count) && flow_is_on_host(builder))
        read_words(builder, builder->text->text, type->span.begin, type->span.end);
}

// The members, if the specifier is the name of a namelist group.
static void add_namelist(FlowBuilder *builder, Span specifier) {
    const Symbol *group = scope_find(
        builder->scope, name_in(builder, builder->text->text, specifier.begin, specifier.end));
    const Unit *unit = group ? group->owner->unit : NULL;
    if (!unit)
        return;
    const char *heading = arena_format(builder->arena, "/%s/", group->name);
    bool is_in_group = false;
    for (int i = 0; i < unit->first_executable; i++) {
        if (unit->statements.items[i]->kind != STMT_NAMELIST)
            continue;
        VEC_EACH (entity, unit->statements.items[i]->entities) {
            Name name = entity->name.name;
            if (name[0] == '/')
                is_in_group = name_is(name, heading);
            else if (is_in_group)
                flow_read_and_change(builder, variable_named(builder, group->owner, name));
        }
    }
}

static bool takes_no_value(Name clause) {
    return name_is(clause, "private") || name_is(clause, "lastprivate") ||
           name_is(clause, "shared");
}

int flow_add_directive(FlowBuilder *builder, StmtList statements, int *index) {
    Context *context = builder->effects->context;
    OpenMpDirective directive;
    if (!flow_is_on_host(builder) || !openmp_read(context, statements, *index, &directive))
        return -1;
    builder->stmt = statements.items[*index];
    *index = directive.last;
    for (int i = directive.first; i <= directive.last; i++) {
        const StatementText *line = statements.items[i]->text;
        int begin = 0;
        VEC_EACH (item, directive.items)
            if (item->text == line && takes_no_value(item->clause)) {
                read_words(builder, line->text, begin, item->span.begin);
                begin = item->span.end;
            }
        read_words(builder, line->text, begin, line->length);
    }
    if (directive.is_end || !*directive.name)
        return -1;
    return openmp_find_end(context, statements, &directive, &(OpenMpDirective){0});
}

// ---- Procedures that no statement names ----

static bool component_may_be_finalized(const Symbol *component) {
    return !SYMBOL_HAS(component, POINTER) &&
           (component->type.polymorphic || host_type_has_finalizer(component->type));
}

void flow_add_finalization(FlowBuilder *builder, Type type) {
    if (flow_is_on_host(builder) && (type.polymorphic || host_type_has_finalizer(type) ||
                                     host_type_has(type, component_may_be_finalized)))
        flow_add(builder, STEP_HOST_CALL);
}

// ---- Statements ----

// A null value leaves an item as it was. A structure may have a procedure for its I/O.
static void add_item(FlowBuilder *builder, Expr *item) {
    if (item->kind == EXPR_IMPLIED_DO)
        flow_add_implied_do(builder, item, add_item);
    else if (name_is(builder->stmt->io.keyword, "read") && expr_is_variable(item))
        flow_write(builder, item, STEP_MAY_WRITE);
    else
        flow_read(builder, item);
    if (item->kind != EXPR_IMPLIED_DO && item->type.category == TYPE_DERIVED)
        flow_add(builder, STEP_HOST_CALL);
}

static void add_specifier(FlowBuilder *builder, const Argument *specifier) {
    if (name_is(specifier->keyword, "iostat") || name_is(specifier->keyword, "stat"))
        flow_write(builder, specifier->value, STEP_WRITE);
    else
        flow_read_and_change(builder, specifier->value);
}

void flow_add_host_io(FlowBuilder *builder, const Stmt *stmt) {
    VEC_EACH (control, stmt->io.controls) {
        if (control->value->kind == EXPR_OPAQUE)
            add_namelist(builder, control->value->span);
        add_specifier(builder, control);
    }
    VEC_EACH (item, stmt->io.items)
        add_item(builder, *item);
    flow_add(builder, STEP_HOST_IO);
    VEC_EACH (control, stmt->io.controls) {
        Name keyword = control->keyword;
        int64_t label;
        if ((name_is(keyword, "err") || name_is(keyword, "end") || name_is(keyword, "eor")) &&
            expr_integer_value(control->value, &label))
            flow_add_jump(builder, (int)label);
    }
}

void flow_add_allocation(FlowBuilder *builder, const Stmt *stmt) {
    flow_read_type(builder, stmt->allocate.type);
    VEC_EACH (item, stmt->allocate.objects) {
        Expr *object = (*item)->kind == EXPR_SUBSCRIPT ? (*item)->subscript.base : *item;
        flow_locate(builder, *item);
        if (stmt->kind == STMT_DEALLOCATE)
            flow_add_finalization(builder, object->type);
        flow_write(builder, object, STEP_MAY_WRITE);
    }
    VEC_EACH (option, stmt->allocate.options)
        add_specifier(builder, option);
}
