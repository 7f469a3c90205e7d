// Copies of objects whose types have device, managed or pinned allocatables, which gfortran would
// copy into host memory. They go a component at a time. A module does that for its own types, in a
// public subroutine, since the components may be private.
//
// Only gfortran knows a dynamic type. It copies a polymorphic value with a routine from the type's
// table, so the module also gains a replacement for that routine, which the linker puts in its
// place. A type that is local to a procedure, or whose allocatables only -gpu=managed moves, gets
// the one of components.c.
#include "codegen/codegen.h"
#include "codegen/host/data/components.h"
#include "codegen/host/data/untyped.h"
#include "codegen/host/extensions/calls/interoperability.h"
#include "codegen/host/runtime/routines.h"

#include <ctype.h>
#include <string.h>

static bool is_in_module(const DerivedType *type) {
    return type->owner->kind == SCOPE_MODULE;
}

static const char *copier_name(Lowering *lowering, const DerivedType *type) {
    return lowering_name_for(lowering, "copy", type->owner, type->name);
}

static void copy_scalar(Site *site, const DerivedType *type, const char *to, const char *from);

// gfortran's own assignment of a polymorphic value leaks the old components.
void copy_polymorphic(Site *site, Data target, Data source) {
    Lowering *lowering = site->lowering;
    const DerivedType *declared = target.type.category == TYPE_DERIVED ? target.type.derived : NULL;
    Data fresh = target;
    fresh.text = site_new_name(site);
    site_open_block(site);
    site_add(site, "class(%s), allocatable :: %s%s",
             declared ? lowering_derived_name(lowering, declared, site->location) : "*", fresh.text,
             lowering_deferred_shape(lowering, fresh.rank));
    site_add(site, "allocate(%s, source=%s)", fresh.text, source.text);
    if (fresh.memory != MEMORY_HOST)
        runtime_relocate(site, fresh, fresh.memory);
    site_add(site, "call move_alloc(%s, %s)", fresh.text, target.text);
}

static const Symbol *bound_assignment(const DerivedType *type) {
    for (; type; type = type->parent)
        VEC_EACH (entry, type->bindings.entries)
            if (name_is(((const Symbol *)entry->value)->name, "assignment(=)"))
                return entry->value;
    return NULL;
}

// Whether the type binds an assignment that suits two of the component.
static bool has_defined_assignment(const Symbol *component) {
    const Symbol *generic =
        component->type.category == TYPE_DERIVED ? bound_assignment(component->type.derived) : NULL;
    if (!generic || symbol_is_indirect(component))
        return false;
    VEC_EACH (binding, generic->specifics) {
        const Symbol *specific = (*binding)->bound_to;
        if (!specific || !specific->procedure)
            continue;
        bool suits = !component->shape.rank || SYMBOL_HAS(specific, ELEMENTAL);
        VEC_EACH (dummy, specific->procedure->dummies)
            suits &= *dummy && !(*dummy)->shape.rank && (*dummy)->type.category == TYPE_DERIVED &&
                     derived_extends(component->type.derived, (*dummy)->type.derived);
        if (suits)
            return true;
    }
    return false;
}

static bool may_run_user_code(Type type) {
    const DerivedType *derived = type.category == TYPE_DERIVED ? type.derived : NULL;
    return type.polymorphic || type.category == TYPE_UNKNOWN ||
           (derived && (derived->has_final || bound_assignment(derived)));
}

static bool prevents_purity(const Symbol *component) {
    return SYMBOL_HAS(component, POINTER) || may_run_user_code(component->type);
}

static bool sees_unbound_assignment(Context *context, const Scope *scope) {
    return scope_find(scope, context_name(context, "assignment(=)")) != NULL;
}

static bool can_be_copied_purely(Context *context, DerivedType *type) {
    return !type->has_final && !sees_unbound_assignment(context, type->owner) &&
           !host_type_has(type_derived(type), prevents_purity);
}

static bool component_may_run_user_code(const Symbol *component) {
    return !SYMBOL_HAS(component, POINTER) && may_run_user_code(component->type);
}

bool assignment_may_run_user_code(const Site *site, Type type) {
    return may_run_user_code(type) || host_type_has(type, component_may_run_user_code) ||
           sees_unbound_assignment(site->lowering->context, site->lowering->scope);
}

static bool is_more_than_bytes(const Symbol *component) {
    return SYMBOL_HAS(component, ALLOCATABLE) || may_run_user_code(component->type);
}

// An `=` of ours might call an assignment that is not bound, which the parent's must not.
static bool must_copy_bytes(const Site *site, Type type) {
    return type.category == TYPE_DERIVED && !may_run_user_code(type) &&
           !host_type_has(type, is_more_than_bytes) &&
           sees_unbound_assignment(site->lowering->context, site->lowering->scope);
}

static void copy_component(Site *site, const Symbol *component, const char *to, const char *from) {
    Lowering *lowering = site->lowering;
    Data target =
        data_of_symbol(component, lowering_format(lowering, "%s%%%s", to, component->name));
    target.is_allocatable = SYMBOL_HAS(component, ALLOCATABLE);
    target = untyped_data(lowering, target, component);
    Data source = target;
    source.text = lowering_format(lowering, "%s%%%s", from, component->name);
    if (target.is_pointer) {
        site_add(site, "%s => %s", target.text, source.text);
        return;
    }
    if (target.is_allocatable)
        site_add(site, "if (allocated(%s)) then", source.text);
    bool is_defined = site->assigns && host_type_needs_deep_copy(target.type) &&
                      has_defined_assignment(component);
    if (is_defined)
        site_add(site, "if (%s) then; %s = %s; else", site->assigns, target.text, source.text);
    int depth = site->closers.count;
    if (target.type.polymorphic && !memory_is_device_only(target.memory))
        copy_polymorphic(site, target, source);
    else if (target.memory == MEMORY_HOST && !host_type_needs_deep_copy(target.type) &&
             !must_copy_bytes(site, target.type))
        site_add(site, "%s = %s", target.text, source.text);
    else if (target.type.polymorphic)
        site_add(site, "error stop %s // \": cannot copy '%s', which is polymorphic device data\"",
                 runtime_place(site), component->name);
    else
        transfer_assign(site, target, source, true);
    site_close_to(site, depth);
    if (is_defined)
        site_add(site, "end if");
    if (target.is_allocatable)
        site_add(site, "else if (allocated(%s)) then; deallocate(%s); end if", target.text,
                 target.text);
}

static void copy_components(Site *site, const DerivedType *type, const char *to, const char *from) {
    VEC_EACH (component, type->components) {
        const DerivedType *parent = component == type->components.items ? type->parent : NULL;
        if (!parent)
            copy_component(site, *component, to, from);
        else if (host_type_needs_deep_copy((*component)->type))
            copy_scalar(site, parent, to, from);
        else if (parent->attributes & ATTR_BIT(ABSTRACT)) // it cannot be named as a component
            copy_components(site, parent, to, from);
        else
            copy_component(site, *component, to, from);
    }
}

static bool holds_itself(const DerivedType *type) {
    VEC_EACH (component, type->components)
        if (SYMBOL_HAS(*component, ALLOCATABLE) && (*component)->type.derived == type)
            return true;
    return false;
}

static void copy_scalar(Site *site, const DerivedType *type, const char *to, const char *from) {
    Lowering *lowering = site->lowering;
    if (is_in_module(type)) {
        const char *name = copier_name(lowering, type);
        if (!lowering_is_inside(lowering, type->owner))
            lowering_use(lowering, type->owner, name, name, site->location);
        site_add(site, "call %s(%s, %s, %s)", name, to, from, site->assigns ?: ".false.");
    } else if (holds_itself(type)) {
        diag_unsupported(lowering->context, site->location,
                         "copying the recursive type '%s', which is not in a module", type->name);
    } else {
        copy_components(site, type, to, from);
    }
}

static const char *element_of(Site *site, Data array, const char *const *offsets) {
    if (!array.rank)
        return array.text;
    const char *name = site_associate(site, array.text);
    Buffer text = {.arena = site->lowering->arena};
    for (int d = 0; d < array.rank; d++)
        lowering_append(site->lowering, &text, "%s%slbound(%s, %d, 8) + %s", d ? "" : name,
                        d ? ", " : "(", name, d + 1, offsets[d]);
    buffer_add_char(&text, ')');
    return buffer_text(&text);
}

void copy_deeply(Site *site, Data target, Data source) {
    int depth = site->closers.count;
    const char *offsets[MAX_RANK] = {0};
    for (int d = 0; d < target.rank; d++)
        offsets[d] =
            site_temporary(site, (Data){.type = type_of(TYPE_INTEGER, 8)}, MEMORY_HOST).text;
    const char *to = element_of(site, target, offsets);
    const char *from = element_of(site, source, offsets);
    for (int d = target.rank; d > 0; d--)
        site_add(site, "do %s = 0, ubound(%s, %d, 8) - lbound(%s, %d, 8)", offsets[d - 1],
                 target.text, d, target.text, d);
    copy_scalar(site, target.type.derived, to, from);
    for (int d = 0; d < target.rank; d++)
        site_add(site, "end do");
    site_close_to(site, depth);
}

// Assigning a function's result to a variable of its type and rank moves the components.
Data hold_result(Site *site, const Expr *call) {
    if (host_is_pointer_result(call)) {
        Data target = data_of_expr(site, call);
        target.text = site_new_name(site);
        site_open_block(site);
        site_add(site, "%s, pointer :: %s%s",
                 lowering_type(site->lowering, target.type, NULL, site->location), target.text,
                 lowering_deferred_shape(site->lowering, target.rank));
        site_add(site, "%s => %s", target.text, site_read(site, call));
        return target;
    }
    Data held = site_temporary(site, data_of_expr(site, call), MEMORY_HOST);
    site_add(site, "%s = %s", held.text, site_read(site, call));
    return held;
}

bool may_hold_cuda_data(const Site *site, const Expr *value) {
    if (!value->type.polymorphic)
        return host_holds_cuda_data(value);
    VEC_EACH (entry, site->lowering->program->modules.entries)
        VEC_EACH (symbol, ((const Scope *)entry->value)->declared)
            if (host_may_have_cuda_type(value, *symbol))
                return true;
    for (const Scope *scope = site->lowering->scope; scope; scope = scope->parent)
        VEC_EACH (symbol, scope->declared)
            if (host_may_have_cuda_type(value, *symbol))
                return true;
    return false;
}

static bool has_copier(DerivedType *type) {
    return type && is_in_module(type) && host_type_needs_deep_copy(type_derived(type));
}

static bool has_replacement(DerivedType *type) {
    AttributeSet never_dynamic =
        ATTR_BIT(ABSTRACT) | (type && is_in_module(type) ? ATTR_BIT(SEQUENCE) : 0);
    return type && components_have_home(type_derived(type)) && !(type->attributes & never_dynamic);
}

// "module", or "module.submodule".
static const char *module_of(Context *context, const DerivedType *type) {
    const Unit *unit = type->owner->unit;
    return unit->kind == UNIT_MODULE
               ? type->owner->name
               : arena_format(&context->arena, "%s.%s", unit->ancestor.name, unit->name.name);
}

static const char *replacement_label(Context *context, DerivedType *type) {
    const Unit *unit = type->owner->unit;
    if (!has_copier(type))
        return arena_format(&context->arena, "%s_", components_clone_name(context, type));
    return arena_format(&context->arena, "cuf_copy_%s%s%s_IN_%s", unit->ancestor.name ?: "",
                        unit->kind == UNIT_MODULE ? "" : "_SUB_", type->owner->name, type->name);
}

// gfortran names a type by its module and itself, or by a hash of them if they are long.
static const char *symbol_of_gfortran_copy(Context *context, const DerivedType *type) {
    enum { LONGEST_TYPE_NAME = 48, HASH_LIMIT = 100000000 };
    const char *module = module_of(context, type);
    const char *name = arena_format(&context->arena, "%s_%c%s", module,
                                    toupper((unsigned char)type->name[0]), type->name + 1);
    unsigned hash = 0;
    for (const char *c = name; *c; c++)
        hash = (hash << 6) + (hash << 16) - hash + (unsigned char)*c;
    if (strlen(name) > LONGEST_TYPE_NAME)
        name = arena_format(&context->arena, "%X", hash % HASH_LIMIT);
    return arena_format(&context->arena, "__%s_MOD___copy_%s", module, name);
}

StringList codegen_replaced_symbols(Context *context, const Program *program) {
    StringList replaced = {0};
    interoperability_add_labels(context, program->source->units, &replaced);
    VEC_EACH (unit, program->source->units)
        VEC_EACH (stmt, (*unit)->statements) {
            bool defines = (*stmt)->kind == STMT_TYPE_DEFINITION;
            DerivedType *type = defines ? (*stmt)->type_definition.derived : NULL;
            if (has_replacement(type) && is_in_module(type))
                VEC_PUSH(&context->arena, &replaced,
                         arena_format(&context->arena, "%s=%s",
                                      symbol_of_gfortran_copy(context, type),
                                      replacement_label(context, type)));
        }
    return replaced;
}

// Its target is raw memory. The blank value is saved so that it is never finalized.
static void define_replacement(Lowering *lowering, DerivedType *type) {
    Frame *frame = lowering->frame;
    Site site = site_at(lowering, NULL, type->location);
    const char *name = lowering_name_for(lowering, "clone", type->owner, type->name);
    if (frame->scope->unit->kind == UNIT_MODULE)
        lowering_add(lowering, &frame->declarations, site.location, "private :: %s", name);
    site_add(&site, "recursive subroutine %s(cuf__from_at, cuf__to_at) bind(C, name=\"%s\")", name,
             replacement_label(lowering->context, type));
    site_add(&site, "use, intrinsic :: iso_c_binding, only: cuf__address => c_ptr, "
                    "cuf__point_to => c_f_pointer, cuf__same => c_associated, cuf__at => c_loc");
    site_add(&site, "type(cuf__address), value :: cuf__from_at, cuf__to_at");
    site_add(&site, "type(%s), pointer :: cuf__from, cuf__to", type->name);
    site_add(&site, "type(%s), save, target :: cuf__blank", type->name);
    site_add(&site, "intrinsic :: storage_size");
    site_add(&site, "if (cuf__same(cuf__from_at, cuf__to_at)) return");
    site_add(&site, "call cuf__point_to(cuf__from_at, cuf__from)");
    site_add(&site, "call cuf__point_to(cuf__to_at, cuf__to)");
    RUNTIME_CALL(&site, copy_bytes, pass_text("cuf__to_at"), pass_text("cuf__at(cuf__blank)"),
                 pass_text("storage_size(cuf__blank, 8)/8"));
    site_add(&site, "call %s(cuf__to, cuf__from, .false.)", copier_name(lowering, type));
    if (components_have_managed_home(type_derived(type)))
        components_rehome(&site, (Data){.text = "cuf__to", .type = type_derived(type)});
    site_add(&site, "end subroutine");
    edits_append(&lowering->edits, &frame->procedures, site.lines);
}

static void replace_by_layout(Lowering *lowering, DerivedType *type) {
    const Procedure *procedure = lowering->scope->procedure;
    if (!has_replacement(type) || lowering->scope->kind == SCOPE_INTERFACE_BODY ||
        (procedure && !procedure->on_host))
        return;
    components_define_clone(lowering, type);
    if (!is_in_module(type))
        components_install_clone(lowering, type);
}

void define_copier(Lowering *lowering, const TypeDefinition *definition) {
    DerivedType *type = definition->derived;
    if (!has_copier(type)) {
        replace_by_layout(lowering, type);
        return;
    }
    Frame *frame = lowering->frame;
    Site site = site_at(lowering, NULL, type->location);
    const char *name = copier_name(lowering, type);
    if (frame->scope->unit->kind == UNIT_MODULE)
        lowering_add(lowering, &frame->declarations, site.location, "public :: %s", name);
    const char *form = type->attributes & ATTR_BIT(SEQUENCE) ? "type" : "class";
    site_add(&site, "%srecursive subroutine %s(cuf__to, cuf__from, cuf__assigns)",
             can_be_copied_purely(lowering->context, type) ? "pure " : "", name);
    site_add(&site, "%s(%s), intent(inout) :: cuf__to; %s(%s), intent(in) :: cuf__from", form,
             type->name, form, type->name);
    // What it uses must not become a name of the module.
    Frame own = {.outer = frame, .scope = frame->scope};
    lowering->frame = &own;
    Site body = site_at(lowering, NULL, type->location);
    body.assigns = "cuf__assigns";
    site_add(&body, "logical, intent(in) :: cuf__assigns");
    site_add(&body, "if (cuf__assigns) continue"); // or -Wall may call it unused
    copy_components(&body, type, "cuf__to", "cuf__from");
    lowering->frame = frame;
    VEC_PUSH(lowering->arena, &frame->procedures, site.lines.items[0]);
    edits_append(&lowering->edits, &frame->procedures, own.uses);
    VEC_PUSH(lowering->arena, &frame->procedures, site.lines.items[1]);
    site_add(&body, "end subroutine");
    edits_append(&lowering->edits, &frame->procedures, body.lines);
    if (has_replacement(type))
        define_replacement(lowering, type);
}
