// The pieces that generated Fortran is made of: names, types, lines and temporaries.
#include "codegen/host/data/untyped.h"
#include "codegen/host/extensions/half.h"
#include "codegen/host/extensions/routines/library_routines.h"
#include "codegen/host/hidden_intrinsics.h"
#include "codegen/host/lowering.h"
#include "codegen/host/regions.h"
#include "frontend/ast/intrinsics/intrinsics.h"
#include "frontend/ast/linkage.h"

#define FORMATTED(lowering, format, result)                                                        \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        (result) = arena_vformat((lowering)->arena, hidden_intrinsics_format(lowering, format),    \
                                 arguments);                                                       \
        va_end(arguments);                                                                         \
    } while (0)

const char *lowering_format(Lowering *lowering, const char *format, ...) {
    const char *text;
    FORMATTED(lowering, format, text);
    return text;
}

void lowering_append(Lowering *lowering, Buffer *buffer, const char *format, ...) {
    const char *text;
    FORMATTED(lowering, format, text);
    buffer_add_text(buffer, text);
}

void lowering_add(Lowering *lowering, LineList *lines, Location at, const char *format, ...) {
    const char *text;
    FORMATTED(lowering, format, text);
    VEC_PUSH(lowering->arena, lines, (Line){text, at});
}

const char *lowering_name_for(Lowering *lowering, const char *role, const Scope *owner, Name name) {
    return linkage_host_name(lowering->context, role, owner, name);
}

bool lowering_is_inside(const Lowering *lowering, const Scope *module) {
    for (const Scope *scope = lowering->scope; scope; scope = scope->parent)
        if (scope->kind == SCOPE_MODULE && scope->name == module->name)
            return true;
    return false;
}

void lowering_use(Lowering *lowering, const Scope *module, const char *alias, const char *name,
                  Location at) {
    Frame *frame = lowering_unit_frame(lowering);
    Name key = context_name(lowering->context, alias);
    if (map_get(&frame->added, key))
        return;
    map_put(lowering->arena, &frame->added, key, frame);
    lowering_add(lowering, &frame->uses, at, "use %s, only: %s => %s", module->name, alias, name);
    // Renaming takes the name away from the user's own USE of the whole module.
    const Symbol *known = scope_find_local(frame->scope, context_name(lowering->context, name));
    if (known && known->owner && name_is(known->owner->name, module->name) &&
        name_is(known->name, name))
        lowering_add(lowering, &frame->uses, at, "use %s, only: %s", module->name, name);
}

const char *lowering_derived_name(Lowering *lowering, const DerivedType *type, Location at) {
    if (untyped_is_stand_in(type))
        return type->name;
    const Scope *owner = type->owner;
    bool is_foreign = owner->kind == SCOPE_MODULE && !lowering_is_inside(lowering, owner);
    // Device code knows these types without a USE statement, but gfortran does not.
    bool is_predefined = is_foreign && name_is(owner->name, "cuf_types");
    Name known = is_predefined ? NULL : scope_name_of_type(lowering->scope, type);
    if (known)
        return known;
    if (!is_foreign || !scope_exports(owner, type->name)) {
        diag_unsupported(lowering->context, at,
                         "this use of CUDA data whose type '%s' is not accessible here",
                         type->name);
        diag_note(lowering->context, NOWHERE, "make the type public");
        return type->name;
    }
    const char *alias = lowering_name_for(lowering, "type", owner, type->name);
    lowering_use(lowering, owner, alias, type->name, at);
    return alias;
}

const char *lowering_type(Lowering *lowering, Type type, const char *length, Location at) {
    switch (type.category) {
    case TYPE_CHARACTER:
        if (type.length != LENGTH_UNKNOWN)
            length = lowering_format(lowering, "%lld", (long long)type.length);
        return lowering_format(lowering, "character(len=%s, kind=%d)", length, type.kind);
    case TYPE_DERIVED:
        return lowering_format(lowering, "%s(%s)", type.polymorphic ? "class" : "type",
                               lowering_derived_name(lowering, type.derived, at));
    case TYPE_UNKNOWN:
    case TYPE_BOZ:
    case TYPE_NONE:
        diag_unsupported(lowering->context, at, "CUDA data whose type or kind is not known");
        break;
    case TYPE_REAL:
        if (type_is_half(type))
            return half_type(lowering, at);
        break;
    case TYPE_INTEGER:
    case TYPE_COMPLEX:
    case TYPE_LOGICAL:
    case TYPE_ANY: break;
    }
    return type_text(lowering->context, type);
}

const char *lowering_deferred_shape(Lowering *lowering, int rank) {
    static const char colons[] = ":,:,:,:,:,:,:,:,:,:,:,:,:,:,:";
    if (rank == RANK_UNKNOWN)
        return "(..)";
    return rank ? lowering_format(lowering, "(%.*s)", (2 * rank) - 1, colons) : "";
}

const char *lowering_unit_shape(Lowering *lowering, int rank, const char *last) {
    static const char ones[] = "1,1,1,1,1,1,1,1,1,1,1,1,1,1,";
    return rank > 0 ? lowering_format(lowering, "(%.*s%s)", 2 * (rank - 1), ones, last) : "";
}

Site site_at(Lowering *lowering, const StatementText *text, Location at) {
    return (Site){.lowering = lowering, .text = text, .location = at};
}

void site_add(Site *site, const char *format, ...) {
    const char *text;
    FORMATTED(site->lowering, format, text);
    VEC_PUSH(site->lowering->arena, &site->lines, (Line){text, site->location});
}

const char *site_read(Site *site, const Expr *expr) {
    if (expr->is_generated)
        return region_text(site, expr);
    return edits_read(&site->lowering->edits, site->text, expr->span);
}

void site_replace(Site *site, Span span, const char *format, ...) {
    const char *text;
    FORMATTED(site->lowering, format, text);
    edits_replace(&site->lowering->edits, site->text, span, text);
}

static void opened(Site *site, const char *closer) {
    VEC_PUSH(site->lowering->arena, &site->closers, closer);
    for (Frame *frame = site->lowering->frame; frame; frame = frame->outer) {
        if (!frame->has_constructs)
            library_routines_declare_functions(site->lowering, frame);
        frame->has_constructs = true;
    }
}

void site_open_block(Site *site) {
    site_add(site, "block");
    opened(site, "end block");
}

const char *site_new_name(Site *site) {
    return lowering_format(site->lowering, "cuf__%d", ++site->lowering->temporaries);
}

void site_close_to(Site *site, int depth) {
    while (site->closers.count > depth)
        site_add(site, "%s", site->closers.items[--site->closers.count]);
}

void site_copy_lines(const Site *site, StringList *to) {
    VEC_EACH (line, site->lines)
        VEC_PUSH(site->lowering->arena, to, line->text);
}

void site_follow_with(Site *site, StringList lines) {
    for (int i = lines.count - 1; i >= 0; i--)
        VEC_PUSH(site->lowering->arena, &site->closers, lines.items[i]);
}

Data site_temporary(Site *site, Data like, Memory memory) {
    Lowering *lowering = site->lowering;
    if (like.rank == RANK_UNKNOWN)
        diag_unsupported(lowering->context, site->location,
                         "a copy of '%s', whose rank is not known", like.text);
    Data temporary = {.text = site_new_name(site),
                      .type = like.type,
                      .rank = like.rank,
                      .memory = memory,
                      .is_allocatable = like.rank || memory != MEMORY_HOST};
    temporary.type.polymorphic = false;
    const char *length = lowering_format(lowering, "len(%s)", like.text);
    site_open_block(site);
    site_add(site, "%s%s :: %s%s", lowering_type(lowering, temporary.type, length, site->location),
             temporary.is_allocatable ? ", allocatable, target" : "", temporary.text,
             lowering_deferred_shape(lowering, like.rank));
    if (temporary.is_allocatable) // -fno-automatic saves it
        site_add(site, "if (allocated(%s)) deallocate(%s)", temporary.text, temporary.text);
    return temporary;
}

static void find_mixed_cmplx(Expr **slot, void *found) {
    Expr *expr = *slot;
    *(bool *)found |= expr->kind == EXPR_INTRINSIC &&
                      expr->intrinsic.which->id == INTRINSIC_CMPLX &&
                      expr->rank != expr->intrinsic.arguments.items[0]->rank;
    if (expr->rank > 0)
        expr_visit_operands(expr, find_mixed_cmplx, found);
}

// gfortran 12 allocates too little for an assignment of these: three intrinsics of a strided
// section, and anything with CMPLX of a scalar and an array.
static bool is_misallocated(const Expr *value) {
    IntrinsicId id =
        value->kind == EXPR_INTRINSIC ? value->intrinsic.which->id : INTRINSIC_COUNT_OF_IDS;
    bool is = id == INTRINSIC_TRANSPOSE || id == INTRINSIC_SUM || id == INTRINSIC_PRODUCT;
    find_mixed_cmplx((Expr **)&value, &is);
    return is && value->rank > 0;
}

void site_evaluate(Site *site, Data temporary, const Expr *value) {
    const char *text = site_read(site, value);
    if (is_misallocated(value))
        site_add(site, "%s = %s", temporary.text,
                 site_associate(site, lowering_format(site->lowering, "(%s)", text)));
    else if (value->kind != EXPR_IMPLIED_DO)
        site_add(site, "%s = %s", temporary.text, text);
    else if (value->type.category == TYPE_DERIVED)
        site_add(site, "%s = [%s]", temporary.text, text);
    else
        site_add(site, "%s = [%s :: %s]", temporary.text,
                 lowering_type(site->lowering, value->type, "", site->location), text);
}

const char *site_associate(Site *site, const char *selector) {
    const char *name = site_new_name(site);
    site_add(site, "associate (%s => %s)", name, selector);
    opened(site, "end associate");
    return name;
}

// A symbol does not say which of `*` and `:` it was given.
static bool has_fixed_length(const Symbol *symbol) {
    if (!symbol || symbol->type.category != TYPE_CHARACTER)
        return false;
    if (symbol->length || !symbol_is_indirect(symbol))
        return true;
    const Unit *unit = symbol->is_dummy ? symbol->owner->unit : NULL;
    for (int i = 0; unit && i < unit->first_executable; i++) {
        const Stmt *stmt = unit->statements.items[i];
        if (stmt->kind != STMT_DECLARATION || !stmt->declaration.type)
            continue;
        VEC_EACH (entity, stmt->declaration.entities) {
            const Expr *length = entity->length ?: stmt->declaration.type->length;
            if (entity->symbol == symbol)
                return length && length->kind == EXPR_STAR;
        }
    }
    return false;
}

// gfortran 12 refuses UBOUND of the last dimension of a section of an assumed-size array.
const char *data_upper_bound(Site *site, Data data, int dimension) {
    return lowering_format(site->lowering,
                           data.is_section ? "size(%s, %d, 8)" : "ubound(%s, %d, 8)", data.text,
                           dimension);
}

Data data_of_expr(Site *site, const Expr *expr) {
    const Symbol *whole = expr_whole_symbol(expr);
    bool has_own_storage = whole && !whole->selector;
    Data data = {.text = site_read(site, expr),
                 .type = expr->type,
                 .rank = expr->rank,
                 .memory = host_memory(expr),
                 .is_allocatable = has_own_storage && SYMBOL_HAS(whole, ALLOCATABLE),
                 .is_pointer = has_own_storage && SYMBOL_HAS(whole, POINTER),
                 .is_section = expr->kind == EXPR_SUBSCRIPT,
                 .has_fixed_length = has_fixed_length(whole)};
    if (!untyped_has_view(site->lowering, expr))
        return untyped_data(site->lowering, data, whole);
    data.is_allocatable = false;
    data.is_pointer = true;
    return data;
}

Data data_of_symbol(const Symbol *symbol, const char *name) {
    return (Data){.text = name,
                  .type = symbol->type,
                  .rank = symbol->shape.rank,
                  .memory = host_symbol_memory(symbol),
                  .is_allocatable = !SYMBOL_HAS(symbol, POINTER),
                  .is_pointer = SYMBOL_HAS(symbol, POINTER),
                  .has_fixed_length = has_fixed_length(symbol)};
}
