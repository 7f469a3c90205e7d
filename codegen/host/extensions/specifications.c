// The checker reads a specification part in any order, and has settled what each name is. These
// drop what gfortran would find needless or contradictory, and move what it would meet too soon.
#include "codegen/host/extensions/specifications.h"

#include "codegen/host/extensions/calls/interoperability.h"
#include "codegen/host/extensions/prefixes.h"
#include "codegen/host/extensions/variables.h"
#include "frontend/ast/intrinsics/intrinsics.h"

#include <string.h>
#include <strings.h>

static const char *read_span(Site *site, Span span) {
    return edits_read(&site->lowering->edits, site->text, span);
}

static bool is_blank_text(const char *text) {
    return !text[strspn(text, " \t,")];
}

// The statement goes with the last item of its list, which starts at `first`.
static void remove_item(Site *site, Span item, Span first, Extension extension) {
    Edits *edits = &site->lowering->edits;
    site_note_extension(site, extension, item);
    edits_remove_item(edits, site->text, item);
    if (is_blank_text(read_span(site, span_between(first.begin, site->text->length))))
        edits_of(edits, site->text)->removed = true;
}

static const Attribute *find_attribute(const Declaration *declaration, AttributeKind kind) {
    VEC_EACH (attribute, declaration->attributes)
        if (attribute->kind == kind)
            return attribute;
    return NULL;
}

// Those of the program unit; none in a BLOCK.
static StmtList statements_around(const Site *site) {
    const Scope *scope = site->lowering->scope;
    return scope->kind == SCOPE_BLOCK || !scope->unit
               ? (StmtList){0}
               : (StmtList){scope->unit->statements.items, scope->unit->first_executable, 0};
}

// ---- What is needless ----

static void drop_overruled_attributes(Site *site, const Declaration *declaration) {
    static const AttributeKind overrules[][2] = {{ATTR_VALUE, ATTR_INTENT_OUT},
                                                 {ATTR_VALUE, ATTR_INTENT_INOUT},
                                                 {ATTR_PARAMETER, ATTR_SAVE}};
    for (int i = 0; i < COUNT_OF(overrules); i++) {
        const Attribute *loser = find_attribute(declaration, overrules[i][1]);
        if (!loser || !find_attribute(declaration, overrules[i][0]))
            continue;
        site_note_extension(site, EXTENSION_OVERRULED_ATTRIBUTE, loser->span);
        edits_remove_item(&site->lowering->edits, site->text, loser->span);
    }
}

static bool names_nothing(const Scope *scope, const Entity *entity) {
    Name name = entity->name.name;
    return !entity->symbol && scope->kind == SCOPE_MODULE && !scope->uses_unread_module &&
           !strpbrk(name, "(/") && !scope_find(scope, name);
}

// The checker leaves a stand-in for a procedure that it knew already. It takes an earlier EXTERNAL
// for part of an interface body's declaration, and a second type for the result's only one.
static bool is_redeclared(Site *site, const Declaration *declaration, const Symbol *symbol) {
    if (symbol->kind == SYMBOL_UNKNOWN)
        return symbol->bound_to != NULL;
    if (declaration->attributes.count == 1 && find_attribute(declaration, ATTR_EXTERNAL))
        return symbol->procedure && symbol->procedure->symbol == symbol;
    const Unit *unit = symbol->is_result ? symbol->owner->unit : NULL;
    if (!unit || !unit->result_type || !declaration->type || declaration->attributes.count ||
        symbol->shape.rank || symbol->type.category == TYPE_CHARACTER)
        return false;
    const char *first = edits_read(&site->lowering->edits, unit->header, unit->result_type->span);
    return strcasecmp(first, read_span(site, declaration->type->span)) == 0;
}

static bool is_bare_access(const Stmt *stmt, AttributeKind access) {
    return stmt->kind == STMT_DECLARATION && !stmt->declaration.entities.count &&
           find_attribute(&stmt->declaration, access);
}

static void drop_repeated_default(Site *site, const Stmt *stmt, AttributeKind access) {
    StmtList statements = statements_around(site);
    bool is_said = false;
    for (int i = 0; is_bare_access(stmt, access) && i < statements.count; i++) {
        if (statements.items[i] == stmt && is_said) {
            site_note_extension(site, EXTENSION_REPEATED_ACCESS, stmt->span);
            edits_of(&site->lowering->edits, stmt->text)->removed = true;
        }
        is_said |= is_bare_access(statements.items[i], access);
    }
}

// COMMON keeps its values anyway.
static bool saves_common_member(const Declaration *declaration, const Symbol *symbol) {
    return !declaration->type && find_attribute(declaration, ATTR_SAVE) &&
           symbol->in_storage_association && !symbol->is_equivalenced;
}

static bool has_same_signature(const Procedure *a, const Procedure *b) {
    AttributeSet telling = ATTR_BIT(POINTER) | ATTR_BIT(ALLOCATABLE) | ATTR_BIT(OPTIONAL);
    if (!a || !b || a->dummies.count != b->dummies.count || procedure_is_cuda_specific(a) ||
        procedure_is_cuda_specific(b) || a->is_function != b->is_function ||
        SYMBOL_HAS(a->symbol, ELEMENTAL) != SYMBOL_HAS(b->symbol, ELEMENTAL))
        return false;
    for (int i = 0; i < a->dummies.count; i++) {
        const Symbol *x = a->dummies.items[i], *y = b->dummies.items[i];
        if (!x || !y || x->kind != SYMBOL_VARIABLE || y->kind != SYMBOL_VARIABLE ||
            x->type.category == TYPE_UNKNOWN || !type_equal(x->type, y->type) ||
            x->type.polymorphic != y->type.polymorphic || x->shape.rank != y->shape.rank ||
            ((x->attributes ^ y->attributes) & telling))
            return false;
    }
    return true;
}

// As when -r8 makes `real` and `double precision` one type.
static void drop_unreachable_specifics(Site *site, const Interface *interface) {
    ProcedureList earlier = {0};
    VEC_EACH (item, interface->procedure_lists) {
        Site list = site_at(site->lowering, (*item)->text, (*item)->span.location);
        VEC_EACH (name, (*item)->names) {
            const Symbol *specific = scope_find(site->lowering->scope, name->name);
            Procedure *procedure = specific ? specific->procedure : NULL;
            bool is_hidden = false;
            VEC_EACH (other, earlier)
                is_hidden = is_hidden || has_same_signature(*other, procedure);
            if (is_hidden)
                remove_item(&list, name->span, (*item)->names.items[0].span,
                            EXTENSION_TWIN_SPECIFIC);
            VEC_PUSH(site->lowering->arena, &earlier, procedure);
        }
    }
}

// ---- What comes too soon ----

// The PARAMETER statement that gives the name a value before its type, or NULL.
static const Stmt *earlier_value(const Site *site, const Symbol *symbol) {
    if (!SYMBOL_HAS(symbol, PARAMETER) ||
        scope_implicit_type(symbol->owner, symbol->name).category != TYPE_UNKNOWN)
        return NULL;
    StmtList statements = statements_around(site);
    VEC_EACH (item, statements) {
        const Stmt *stmt = *item;
        if (stmt->kind == STMT_DECLARATION && stmt->text->index < site->text->index)
            VEC_EACH (entity, stmt->declaration.entities)
                if (entity->symbol == symbol && entity->initializer)
                    return stmt;
    }
    return NULL;
}

static bool is_typed_after(const Site *site, const Stmt *namelist, const Symbol *symbol) {
    if (!symbol || type_equal(symbol->type, scope_implicit_type(symbol->owner, symbol->name)))
        return false;
    StmtList statements = statements_around(site);
    VEC_EACH (item, statements) {
        const Stmt *stmt = *item;
        if (stmt->kind == STMT_DECLARATION && stmt->declaration.type &&
            stmt->text->index > namelist->text->index)
            VEC_EACH (entity, stmt->declaration.entities)
                if (entity->symbol == symbol)
                    return true;
    }
    return false;
}

// Once one has moved the rest follow it, since they may add to its group.
static void delay_namelist(Site *site, const Stmt *stmt) {
    Lowering *lowering = site->lowering;
    Map *added = &lowering->frame->added;
    Name mark = context_name(lowering->context, "delayed namelist");
    VEC_EACH (member, stmt->entities)
        if (is_typed_after(site, stmt, scope_find_local(lowering->scope, member->name.name))) {
            site_note_extension(site, EXTENSION_LATE_TYPE, member->span);
            map_put(lowering->arena, added, mark, added);
        }
    if (!map_get(added, mark))
        return;
    lowering_add(lowering, &lowering->frame->declarations, site->location, "%s",
                 read_span(site, stmt->span));
    edits_of(&lowering->edits, stmt->text)->removed = true;
}

// ---- Bounds that gfortran cannot evaluate ----

typedef struct Search {
    const Symbol *wanted; // NULL for anything that gfortran refuses in a local array's bounds
    bool sees_inquiries;  // such as SIZE, which read no value
    const Scope *locals;  // or else any variable of this scope that is not a dummy
    bool in_main_program, found;
} Search;

static bool is_refused_in_bound(const Search *search, const Expr *expr) {
    if (search->locals)
        return expr->kind == EXPR_VARIABLE && expr->symbol->owner == search->locals &&
               !expr->symbol->is_dummy && !expr->symbol->in_storage_association;
    if (expr->kind == EXPR_CALL && expr->call.procedure) {
        const Procedure *callee = expr->call.procedure->procedure;
        return callee ? procedure_is_impure(callee) : SYMBOL_HAS(expr->call.procedure, EXTERNAL);
    }
    return search->in_main_program && expr->kind == EXPR_VARIABLE && expr_is_variable(expr) &&
           expr->symbol->owner->kind == SCOPE_MODULE;
}

static void search_bound(Expr **slot, void *state) {
    Search *search = state;
    const Expr *expr = *slot;
    if (!expr || (!search->sees_inquiries &&
                  (expr->value || (expr->kind == EXPR_INTRINSIC &&
                                   expr->intrinsic.which->class == INTRINSIC_CLASS_INQUIRY))))
        return;
    search->found |= search->wanted ? expr->kind == EXPR_VARIABLE && expr->symbol == search->wanted
                                    : is_refused_in_bound(search, expr);
    if (expr->kind != EXPR_OPAQUE || search->sees_inquiries)
        expr_visit_operands(*slot, search_bound, search);
}

// In its bounds or its length.
static bool is_in_size(Symbol *symbol, Search search) {
    for (int d = 0; symbol->shape.bounds && d < symbol->shape.rank; d++) {
        search_bound(&symbol->shape.bounds[d].lower, &search);
        search_bound(&symbol->shape.bounds[d].upper, &search);
    }
    search_bound(&symbol->length, &search);
    return search.found;
}

static bool is_in_any_size(const Scope *scope, Search search) {
    VEC_EACH (symbol, scope->declared)
        if (is_in_size(*symbol, search))
            return true;
    return false;
}

// INTENT(OUT) does nothing on entry to a number that is neither allocatable nor a pointer.
static void keep_bound_of_output(Site *site, const Declaration *declaration) {
    const Attribute *intent = find_attribute(declaration, ATTR_INTENT_OUT);
    if (!intent || !declaration->type || declaration->type->category != TYPE_INTEGER ||
        find_attribute(declaration, ATTR_VALUE))
        return;
    bool is_bound = false;
    VEC_EACH (entity, declaration->entities) {
        const Symbol *dummy = entity->symbol;
        if (!dummy || symbol_is_indirect(dummy) || dummy->memory != MEMORY_HOST)
            return;
        is_bound |= is_in_any_size(site->lowering->scope, (Search){.wanted = dummy});
    }
    if (!is_bound)
        return;
    site_note_extension(site, EXTENSION_OUTPUT_AS_BOUND, intent->span);
    site_replace(site, intent->span, "intent(inout)");
}

// A caller passes only the address, whatever an interface body says of the bounds.
static void replace_unknown_bound(Site *site, Expr *bound) {
    Search search = {.locals = site->lowering->scope};
    search_bound(&bound, &search);
    if (!search.found || !site_has_text_of(site, bound))
        return;
    site_note_extension(site, EXTENSION_UNKNOWN_BOUND, bound->span);
    site_replace(site, bound->span, "1");
}

static void replace_unknown_bounds(Site *site, const Symbol *dummy) {
    if (!dummy || !dummy->is_dummy || site->lowering->scope->kind != SCOPE_INTERFACE_BODY)
        return;
    for (int d = 0; dummy->shape.bounds && d < dummy->shape.rank; d++) {
        replace_unknown_bound(site, dummy->shape.bounds[d].lower);
        replace_unknown_bound(site, dummy->shape.bounds[d].upper);
    }
}

// The first statement before this one with a size that gfortran would refuse for lack of the
// dummy's type, or NULL. It lets a bound pass under IMPLICIT NONE.
static const Stmt *earlier_size(const Site *site, Symbol *dummy) {
    Type implied = scope_implicit_type(dummy->owner, dummy->name);
    if (!dummy->is_dummy || dummy->shape.rank || dummy->memory != MEMORY_HOST ||
        dummy->type.category != TYPE_INTEGER || type_equal(dummy->type, implied))
        return NULL;
    StmtList statements = statements_around(site);
    VEC_EACH (item, statements) {
        const Stmt *stmt = *item;
        if (stmt->kind != STMT_DECLARATION || stmt->text->index >= site->text->index)
            continue;
        VEC_EACH (entity, stmt->declaration.entities) {
            Symbol *sized = entity->symbol;
            bool has_size = sized && (stmt->declaration.type || entity->shape);
            if (has_size && (implied.category != TYPE_UNKNOWN || sized->length) &&
                is_in_size(sized, (Search){.wanted = dummy}))
                return stmt;
        }
    }
    return NULL;
}

static const ArraySpec *written_shape(const Declaration *declaration, const Entity *entity) {
    const Attribute *dimension = find_attribute(declaration, ATTR_DIMENSION);
    return entity->shape ?: dimension ? dimension->shape : NULL;
}

// The checker has dropped a last bound that reads an optional dummy.
static void assume_size(Site *site, const Declaration *declaration, const Entity *entity) {
    const ArraySpec *shape = written_shape(declaration, entity);
    if (!shape || !entity->symbol || entity->symbol->shape.kind != SHAPE_ASSUMED_SIZE)
        return;
    const Expr *last = VEC_LAST(shape->dimensions);
    last = last->kind == EXPR_RANGE ? last->range.last : last;
    if (last && last->kind != EXPR_STAR)
        site_replace(site, last->span, "*");
}

// No other declaration may ask for its size, since it has none until the first statement.
static bool needs_allocation(const Scope *scope, Symbol *array) {
    return array && array->kind == SYMBOL_VARIABLE && scope->kind != SCOPE_MODULE &&
           scope->kind != SCOPE_INTERFACE_BODY && !array->is_dummy && !array->is_result &&
           !array->cray_pointer && !array->initializer && !array->length &&
           array->memory == MEMORY_HOST && array->shape.kind == SHAPE_EXPLICIT &&
           is_in_size(array, (Search){.in_main_program = scope->kind == SCOPE_PROGRAM}) &&
           !is_in_any_size(scope, (Search){array, .sees_inquiries = true});
}

static void allocate_on_entry(Site *site, const Declaration *declaration, const Entity *entity) {
    Lowering *lowering = site->lowering;
    Symbol *array = entity->symbol;
    const ArraySpec *shape = written_shape(declaration, entity);
    if (!shape || !needs_allocation(lowering->scope, array))
        return;
    site_note_extension(site, EXTENSION_LATE_BOUNDS, entity->span);
    lowering_add(lowering, &lowering->frame->declarations, entity->span.location,
                 "allocatable :: %s", array->name);
    lowering_add(lowering, &lowering->frame->entry, entity->span.location,
                 "if (allocated(%s)) deallocate(%s); allocate(%s%s)", // -fno-automatic saves it
                 array->name, array->name, array->name, read_span(site, shape->span));
    const char *colons = lowering_deferred_shape(lowering, array->shape.rank);
    if (entity->shape)
        site_replace(site, shape->span, "%s", colons);
    else
        site_replace(site, entity->name.span, "%s%s", array->name, colons);
}

// ---- Entities of another type than their statement's ----

// Its whole declaration; NULL if the statement's will do.
static const char *own_declaration(Site *site, const Declaration *declaration,
                                   const Entity *entity) {
    const Symbol *symbol = entity->symbol;
    if (!entity->length || declaration->type->category == TYPE_CHARACTER ||
        symbol->type.category == TYPE_UNKNOWN)
        return interoperable_declaration(site, symbol);
    site_note_extension(site, EXTENSION_SIZE_AFTER_NAME, entity->length->span);
    int star = entity->length->span.begin;
    while (site->text->text[star] != '*')
        star--;
    if (!storage_is_made_allocatable(symbol) || !(symbol->shape.rank || symbol->initializer))
        site_replace(site, span_between(star, entity->length->span.end), " ");
    Span attributes =
        span_between(declaration->type->span.end, declaration->entities.items[0].span.begin);
    return lowering_format(site->lowering, "%s %s %s",
                           lowering_type(site->lowering, symbol->type, NULL, site->location),
                           read_span(site, attributes), read_span(site, entity->span));
}

// Each entity gets a statement, so that they stay in order.
static void separate_entities(Site *site, const Declaration *declaration) {
    Lowering *lowering = site->lowering;
    EntityList entities = declaration->entities;
    const char **own = ARENA_ARRAY(lowering->arena, const char *, entities.count);
    bool has_own = false;
    for (int i = 0; i < entities.count; i++) {
        own[i] = entities.items[i].symbol ? own_declaration(site, declaration, &entities.items[i])
                                          : NULL;
        has_own |= own[i] != NULL;
    }
    TextEdits *edits = edits_of(&lowering->edits, site->text);
    for (int i = 0; has_own && i < entities.count; i++) {
        const Entity *entity = &entities.items[i];
        lowering_add(lowering, &edits->before, entity->span.location, "%s %s",
                     own[i] ?: read_span(site, span_between(0, entities.items[0].span.begin)),
                     own[i] ? "" : read_span(site, entity->span));
        edits->removed = true;
    }
}

static void lower_declaration(Site *site, const Stmt *stmt) {
    Lowering *lowering = site->lowering;
    const Declaration *declaration = &stmt->declaration;
    drop_overruled_attributes(site, declaration);
    drop_repeated_default(site, stmt, ATTR_PRIVATE);
    drop_repeated_default(site, stmt, ATTR_PUBLIC);
    keep_bound_of_output(site, declaration);
    VEC_EACH (entity, declaration->entities) {
        replace_unknown_bounds(site, entity->symbol);
        assume_size(site, declaration, entity);
        allocate_on_entry(site, declaration, entity);
    }
    if (declaration->type)
        separate_entities(site, declaration);
    VEC_EACH (entity, declaration->entities) {
        Span first = declaration->entities.items[0].span;
        const Symbol *symbol = entity->symbol;
        const Stmt *value = symbol && declaration->type && !declaration->attributes.count
                                ? earlier_value(site, symbol)
                                : NULL;
        const Stmt *user = value
                               ?: symbol && declaration->type ? earlier_size(site, entity->symbol)
                                                              : NULL;
        if (user) {
            lowering_add(lowering, &edits_of(&lowering->edits, user->text)->before,
                         entity->span.location, "%s %s",
                         read_span(site, span_between(0, first.begin)),
                         read_span(site, entity->span));
            remove_item(site, entity->span, first, EXTENSION_LATE_TYPE);
        } else if (!declaration->type && interoperability_takes_procedure(symbol)) {
            if (!gives_type(lowering->scope->unit, symbol))
                lowering_add(lowering, &edits_of(&lowering->edits, site->text)->before,
                             entity->span.location, "%s", interoperable_declaration(site, symbol));
            remove_item(site, entity->span, first, EXTENSION_NOT_INTEROPERABLE);
        } else if (symbol && is_redeclared(site, declaration, symbol)) {
            remove_item(site, entity->span, first, EXTENSION_REDECLARED_PROCEDURE);
        } else if (symbol && saves_common_member(declaration, symbol)) {
            remove_item(site, entity->span, first, EXTENSION_OVERRULED_ATTRIBUTE);
        } else if (!declaration->type && names_nothing(lowering->scope, entity)) {
            remove_item(site, entity->span, first, EXTENSION_ACCESS_TO_NOTHING);
        }
    }
}

void specifications_lower(Site *site, const Stmt *stmt) {
    if (stmt->kind == STMT_DECLARATION)
        lower_declaration(site, stmt);
    else if (stmt->kind == STMT_NAMELIST)
        delay_namelist(site, stmt);
    else if (stmt->kind == STMT_INTERFACE && stmt->interface.generic.name)
        drop_unreachable_specifics(site, &stmt->interface);
    else if (stmt->kind == STMT_TYPE_DEFINITION)
        interoperability_lower_type(site, &stmt->type_definition);
}
