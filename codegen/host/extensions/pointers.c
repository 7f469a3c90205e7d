#include "codegen/host/extensions/pointers.h"

#include "frontend/ast/intrinsics/intrinsics.h"

#include <string.h>
#include <strings.h>

// ---- Components ----

static bool is_data_pointer(const Symbol *component) {
    return component && component->kind == SYMBOL_COMPONENT && SYMBOL_HAS(component, POINTER);
}

static bool is_cuda_pointer(const Symbol *component) {
    return is_data_pointer(component) && component->memory != MEMORY_HOST;
}

// A sequence type may be in COMMON, where it can have no default values.
static bool starts_null(const DerivedType *type) {
    VEC_EACH (component, type->components)
        if (is_cuda_pointer(*component))
            return !(type->attributes & ATTR_BIT(SEQUENCE));
    return false;
}

void pointers_start_null(Site *site, const TypeDefinition *definition) {
    if (!definition->derived || !starts_null(definition->derived))
        return;
    Lowering *lowering = site->lowering;
    // The intrinsic cannot be named where the program has taken its name.
    const Symbol *namesake = scope_find(lowering->scope, context_name(lowering->context, "null"));
    if (namesake && namesake->kind != SYMBOL_INTRINSIC)
        return;
    VEC_EACH (stmt, definition->components) {
        if ((*stmt)->kind != STMT_DECLARATION)
            continue;
        Site line = site_at(lowering, (*stmt)->text, (*stmt)->span.location);
        VEC_EACH (entity, (*stmt)->declaration.entities)
            if (is_data_pointer(entity->symbol) && !entity->initializer)
                site_replace(&line, entity->span, "%s => null()",
                             edits_read(&lowering->edits, line.text, entity->span));
    }
}

void pointers_add_nopass(Site *site, const TypeDefinition *definition) {
    VEC_EACH (item, definition->components) {
        const Declaration *declaration = &(*item)->declaration;
        if ((*item)->kind != STMT_DECLARATION || !declaration->is_procedure ||
            !declaration->attributes.count || !declaration->entities.items[0].symbol ||
            !derived_forgets_nopass(definition->derived, declaration->entities.items[0].symbol))
            continue;
        Site line = site_at(site->lowering, (*item)->text, (*item)->span.location);
        Span first = declaration->attributes.items[0].span;
        site_note_extension(&line, EXTENSION_MISSING_NOPASS, first);
        site_replace(&line, first, "nopass, %s",
                     edits_read(&site->lowering->edits, line.text, first));
    }
}

static bool is_reset_by_intent(const Symbol *component) {
    return component->initializer || SYMBOL_HAS(component, ALLOCATABLE) ||
           (!SYMBOL_HAS(component, POINTER) && host_type_has_finalizer(component->type));
}

bool pointers_are_kept_by(const Symbol *dummy) {
    return dummy && dummy->kind == SYMBOL_VARIABLE && !symbol_is_indirect(dummy) &&
           !dummy->type.polymorphic && host_type_has(dummy->type, is_cuda_pointer) &&
           !host_type_has(dummy->type, is_reset_by_intent) && !host_type_has_finalizer(dummy->type);
}

// ---- Locals ----

static bool has_entry(const Unit *unit) {
    for (int i = 0; unit && i < unit->statements.count; i++)
        if (unit->statements.items[i]->kind == STMT_ENTRY)
            return true;
    return false;
}

// A saved one is null already, and ENTRY would pass by the statement.
void pointers_nullify_local(Site *site, const Symbol *variable) {
    const Scope *owner = variable->owner;
    // gfortran may keep a main program's variables on the stack.
    bool starts_set = owner->kind == SCOPE_PROGRAM
                          ? variable->initializer || variable->in_data_statement
                          : symbol_is_static(variable);
    if (SYMBOL_HAS(variable, POINTER) && !variable->is_dummy && !starts_set &&
        owner->kind != SCOPE_INTERFACE_BODY && !site->lowering->context->options.saves_locals &&
        !has_entry(owner->unit))
        site_add(site, "nullify(%s)", variable->name);
}

// ---- Statements and expressions ----

void pointers_name_inquiry(Site *site, const Expr *call) {
    const Intrinsic *meant = call->intrinsic.which;
    if (meant->id != INTRINSIC_ALLOCATED && meant->id != INTRINSIC_ASSOCIATED)
        return;
    const char *other = meant->id == INTRINSIC_ALLOCATED ? "associated" : "allocated";
    if (strncasecmp(site->text->text + call->span.begin, other, strlen(other)) == 0)
        site_replace(site, call->span, "%s(%s)", meant->name,
                     site_read(site, call->intrinsic.arguments.items[0]));
}

bool pointers_can_reach(const Expr *designator) {
    for (const Expr *part = designator; part; part = expr_base(part)) {
        const Symbol *whole = expr_whole_symbol(part);
        if (whole && (SYMBOL_HAS(whole, TARGET) || SYMBOL_HAS(whole, POINTER) ||
                      (whole->selector && pointers_can_reach(whole->selector))))
            return true;
    }
    return false;
}

void pointers_deallocate_before(Site *site, const Expr *object) {
    if (host_memory(object) != MEMORY_DEVICE || pointers_can_reach(object) ||
        site->lowering->context->options.standard_flag)
        return;
    Data data = data_of_expr(site, object);
    site_add(site, "if (allocated(%s)) then", data.text);
    storage_forget_components(site, data);
    site_add(site, "deallocate(%s)", data.text);
    site_add(site, "end if");
}

void pointers_deallocate_what_exists(Site *site, const Stmt *stmt) {
    if (stmt->allocate.options.count || site->lowering->context->options.standard_flag)
        return;
    VEC_EACH (object, stmt->allocate.objects)
        lower_fix_subscripts(site, *object);
    VEC_EACH (object, stmt->allocate.objects) {
        Data data = data_of_expr(site, *object);
        if (data.memory == MEMORY_HOST || !(data.is_pointer || data.is_allocatable))
            site_add(site, "deallocate(%s)", data.text);
        else
            site_add(site,
                     data.is_pointer ? "if (associated(%s)) deallocate(%s)"
                                     : "if (allocated(%s)) deallocate(%s)",
                     data.text, data.text);
    }
    site->replaces = true;
}

// The CPU target would read host memory in silence, and a GPU fault in some later kernel.
void pointers_write_arrow(Site *site, const Stmt *assignment) {
    const Expr *pointer = assignment->assignment.target;
    Span between = span_between(pointer->span.end, assignment->assignment.value->span.begin);
    if (between.begin < between.end &&
        !memchr(site->text->text + between.begin, '>', between.end - between.begin))
        site_replace(site, between, " => ");
}

void pointers_check_managed(Site *site, const Stmt *assignment) {
    Expr *pointer = assignment->assignment.target;
    const Expr *target = assignment->assignment.value;
    if (host_memory(pointer) != MEMORY_MANAGED || !expr_is_variable(target) ||
        host_memory(target) != MEMORY_HOST || host_may_be_managed(target))
        return;
    lower_fix_subscripts(site, pointer);
    site_add(site, "%s", edits_read(&site->lowering->edits, site->text, assignment->span));
    site->replaces = true;
    Data data = data_of_expr(site, pointer);
    Buffer test = {.arena = site->lowering->arena};
    for (int d = 1; d <= data.rank; d++)
        lowering_append(site->lowering, &test, " .and. ubound(%s, %d, 8) >= lbound(%s, %d, 8)",
                        data.text, d, data.text, d);
    site_add(site, "if (associated(%s)) then; if (.true.%s) then", data.text, buffer_text(&test));
    VEC_PUSH(site->lowering->arena, &site->closers, "end if; end if");
    runtime_open_if_on_host(site, data);
    runtime_fail(site, "a managed pointer is pointed at host memory");
}
