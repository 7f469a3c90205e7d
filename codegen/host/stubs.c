// What gfortran sees of device code. A kernel keeps its name and dummies, so that it can be called,
// passed and renamed like any subroutine; its body hands the arguments to the launcher. A device
// procedure keeps the same and has no body, so that the lists that name it still compile.
//
// The dummies are declared anew, since their bounds may read device data.
#include "codegen/host/data/redirections.h"
#include "codegen/host/runtime/routines.h"
#include "frontend/ast/linkage.h"

static const char *dummy_shape(Lowering *lowering, const Symbol *dummy) {
    int rank = dummy->shape.rank;
    switch (dummy->shape.kind) {
    case SHAPE_EXPLICIT:
    case SHAPE_ASSUMED_SIZE:
        return lowering_unit_shape(lowering, rank, dummy->is_result ? "1" : "*");
    case SHAPE_SCALAR:
    case SHAPE_ASSUMED_SHAPE:
    case SHAPE_DEFERRED:
    case SHAPE_ASSUMED_RANK: break;
    }
    return lowering_deferred_shape(lowering, rank);
}

static void declare(Site *site, const Symbol *symbol, const char *name, AttributeSet attributes) {
    Lowering *lowering = site->lowering;
    if (symbol->kind != SYMBOL_VARIABLE) {
        site_add(site, "external :: %s", name);
        return;
    }
    Buffer text = {.arena = lowering->arena};
    for (AttributeKind kind = 0; kind < ATTR_COUNT; kind++)
        if (attributes & ((AttributeSet)1 << kind))
            buffer_format(&text, ", %s", attribute_text(kind));
    const char *length = symbol->is_result || SYMBOL_HAS(symbol, VALUE) ? "1" : "*";
    site_add(site, "%s%s :: %s%s", lowering_type(lowering, symbol->type, length, symbol->location),
             buffer_text(&text), name, dummy_shape(lowering, symbol));
}

// A kernel uses its arguments after the call has returned; TARGET tells gfortran so.
static AttributeSet kept_attributes(const Symbol *symbol) {
    AttributeSet kept = symbol->attributes & (ATTR_BIT(VALUE) | ATTR_BIT(OPTIONAL) |
                                              ATTR_BIT(ALLOCATABLE) | ATTR_BIT(POINTER));
    if (symbol->is_result)
        kept &= ~ATTR_BIT(VALUE);
    else if (SYMBOL_HAS(symbol, INTENT_IN))
        kept |= ATTR_BIT(INTENT_IN);
    bool is_target = !symbol->is_result && !(kept & (ATTR_BIT(VALUE) | ATTR_BIT(POINTER)));
    return is_target ? kept | ATTR_BIT(TARGET) : kept;
}

static const char *dummy_list(Lowering *lowering, SymbolList dummies) {
    Buffer list = {.arena = lowering->arena};
    VEC_EACH (dummy, dummies)
        buffer_format(&list, "%s%s", list.length ? ", " : "", *dummy ? (*dummy)->name : "*");
    return buffer_text(&list);
}

static const char *header(Lowering *lowering, const Unit *unit, bool is_abstract) {
    const Procedure *procedure = unit->procedure;
    const Symbol *symbol = procedure->symbol;
    bool is_separate = false;
    VEC_EACH (prefix, unit->prefixes)
        is_separate |= prefix->kind == ATTR_MODULE;
    Buffer text = {.arena = lowering->arena};
    buffer_format(&text, "%s%s %s(%s)", is_separate ? "module " : "",
                  procedure->is_function ? "function" : "subroutine", unit->name.name,
                  dummy_list(lowering, procedure->dummies));
    if (unit->result.name)
        buffer_format(&text, " result(%s)", unit->result.name);
    // The binding label itself names the device code.
    if (procedure->is_kernel && symbol->binding_label && !is_abstract && !symbol->is_dummy)
        buffer_format(&text, " bind(C, name=\"" LINKAGE_STUB_PREFIX "%s\")", symbol->binding_label);
    else if (procedure->is_kernel && SYMBOL_HAS(symbol, BIND))
        buffer_add_text(&text, " bind(C)");
    return buffer_text(&text);
}

void declare_launcher(Site *site, const Procedure *kernel, const char *name) {
    site_add(site, "interface; subroutine %s() bind(C, name=\"%s\"); end subroutine; end interface",
             name, linkage_launcher(site->lowering->context, kernel));
}

// The launcher has a C name but takes gfortran's descriptors, which BIND(C) would convert. So it is
// called through a pointer with a Fortran interface, in which each dummy is one address. That
// is PURE only where it must be, since gfortran drops calls of a function that it infers to be
// pure.
void call_launcher(Site *site, const Procedure *kernel, SymbolList dummies, const char *actuals) {
    Lowering *lowering = site->lowering;
    int depth = site->closers.count;
    bool is_pure = kernel->loop && lowering_is_pure(lowering);
    redirections_begin(site, kernel);
    site_open_block(site);
    declare_launcher(site, kernel, "cuf__launcher");
    const char *own = !kernel->loop   ? ""
                      : dummies.count ? "cuf__loop, cuf__place, "
                                      : "cuf__loop, cuf__place";
    if (kernel->loop)
        site_add(site, "%s", routine_integers_type(lowering->arena, launch_integers(kernel->loop)));
    site_add(site, "abstract interface; %ssubroutine cuf__signature(%s%s); import",
             is_pure ? "pure " : "", own, dummy_list(lowering, dummies));
    if (kernel->loop)
        site_add(site, "type(*), intent(in) :: cuf__loop; character, intent(in) :: cuf__place(*)");
    VEC_EACH (item, dummies) {
        if (!*item)
            continue;
        Symbol dummy = **item;
        AttributeSet indirect = dummy.shape.rank ? ATTR_BIT(ALLOCATABLE) | ATTR_BIT(POINTER) : 0;
        AttributeSet attributes = (dummy.attributes & indirect) | ATTR_BIT(OPTIONAL);
        if (is_pure && !SYMBOL_HAS(&dummy, INTENT_IN))
            attributes |= ATTR_BIT(INTENT_INOUT);
        dummy.type.polymorphic = false;
        declare(site, &dummy, dummy.name,
                attributes | (attributes & ATTR_BIT(POINTER) ? 0 : ATTR_BIT(TARGET)) |
                    (dummy.attributes & ATTR_BIT(INTENT_IN)));
    }
    site_add(site, "end subroutine; end interface");
    // A Cray pointer, since gfortran moves a procedure pointer out to where OpenMP shares it.
    site_add(site, "procedure(cuf__signature) :: cuf__launch; pointer (cuf__at, cuf__launch)");
    if (is_pure) // LOC is not; and C_FUNLOC as an argument would need a relocation in read-only
                 // data
        site_add(
            site,
            "block; use, intrinsic :: iso_c_binding, only: c_funloc, c_funptr; "
            "intrinsic :: transfer; type(c_funptr) :: address; "
            "address = c_funloc(cuf__launcher); cuf__at = transfer(address, cuf__at); end block");
    else
        site_add(site, "block; intrinsic :: loc; cuf__at = loc(cuf__launcher); end block");
    site_add(site, "call cuf__launch(%s)", actuals);
    site_close_to(site, depth);
}

static bool has_dummy_of_own_type(const Procedure *procedure) {
    VEC_EACH (dummy, procedure->dummies)
        if (*dummy && (*dummy)->type.category == TYPE_DERIVED &&
            (*dummy)->type.derived->owner == procedure->scope)
            return true;
    return false;
}

static bool defines_type_or_constant(const Stmt *stmt) {
    if (stmt->kind == STMT_DECLARATION)
        VEC_EACH (attribute, stmt->declaration.attributes)
            if (attribute->kind == ATTR_PARAMETER)
                return true;
    return stmt->kind == STMT_TYPE_DEFINITION;
}

static void set_removed(Lowering *lowering, int first, int last, bool removed) {
    for (int i = first; i <= last; i++)
        lowering->edits.of_text[i].removed = removed;
}

static void keep_what_dummies_need(Lowering *lowering, const Unit *unit) {
    bool needs_types = has_dummy_of_own_type(unit->procedure);
    VEC_EACH (item, unit->statements) {
        Stmt *stmt = *item;
        if (stmt->kind != STMT_USE && stmt->kind != STMT_IMPORT &&
            !(needs_types && defines_type_or_constant(stmt)))
            continue;
        set_removed(lowering, stmt->text->index,
                    (stmt->end_text ? stmt->end_text : stmt->text)->index, false);
        lower_specification(lowering, stmt, &(Map){0});
    }
}

void lower_device_procedure(Lowering *lowering, Unit *unit, bool is_abstract) {
    const Procedure *procedure = unit->procedure;
    // Only device code can call an external one, and its symbol belongs to the CPU target.
    if (!procedure->is_kernel && unit->scope->parent->kind == SCOPE_GLOBAL) {
        set_removed(lowering, unit->header->index, unit->end->index, true);
        return;
    }
    set_removed(lowering, unit->header->index + 1, unit->end->index - 1, true);
    keep_what_dummies_need(lowering, unit);

    Site site = site_at(lowering, unit->header, unit->name.span.location);
    if (unit->kind != UNIT_MODULE_PROCEDURE) {
        site_replace(&site, span_between(0, unit->header->length), "%s",
                     header(lowering, unit, is_abstract));
        VEC_EACH (dummy, procedure->dummies)
            if (*dummy)
                declare(&site, *dummy, (*dummy)->name, kept_attributes(*dummy));
        if (procedure->result)
            declare(&site, procedure->result, procedure->result->name,
                    kept_attributes(procedure->result));
    }
    if (procedure->is_kernel && unit->scope->kind != SCOPE_INTERFACE_BODY)
        call_launcher(&site, procedure, procedure->dummies,
                      dummy_list(lowering, procedure->dummies));
    Edits *edits = &lowering->edits;
    edits_append(edits, &edits_of(edits, unit->header)->after, lowering->frame->uses);
    edits_append(edits, &edits_of(edits, unit->end)->leading, site.lines);
}
