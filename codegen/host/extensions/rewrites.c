// What nvfortran accepts in host code and gfortran does not, written as standard Fortran.
#include "codegen/host/extensions/calls/loose_calls.h"
#include "codegen/host/extensions/io/io.h"
#include "codegen/host/extensions/loops.h"
#include "codegen/host/extensions/operands.h"
#include "codegen/host/extensions/pointers.h"
#include "codegen/host/extensions/prefixes.h"
#include "codegen/host/extensions/routines/library_routines.h"
#include "codegen/host/extensions/routines/specific_names.h"
#include "codegen/host/extensions/specifications.h"
#include "codegen/host/extensions/variables.h"
#include "frontend/ast/intrinsics/intrinsics.h"
#include "frontend/sema/expressions/loose_operations.h"

#include <ctype.h>
#include <string.h>

void site_note_extension(Site *site, Extension extension, Span span) {
    extension_note(site->lowering->context, extension, span.location);
}

// ---- Expressions ----

static bool mixes_types(ExprList items) {
    bool mixes = false;
    VEC_EACH (item, items)
        mixes |= (*item)->kind == EXPR_IMPLIED_DO
                     ? mixes_types((*item)->implied_do.items)
                     : type_is_numeric((*item)->type) && (*item)->kind == EXPR_CONVERT &&
                           (*item)->operation.left->type.category != TYPE_BOZ;
    return mixes;
}

static void lower_array_constructor(Site *site, const Expr *expr) {
    operands_convert_boz(site, expr->array.items);
    bool pads = expr->type.category == TYPE_CHARACTER;
    if (expr->array.type || !expr->array.widens || !(pads || mixes_types(expr->array.items)))
        return;
    site_note_extension(site, EXTENSION_MIXED_ITEMS, expr->span);
    int begin = expr->span.begin;
    int length =
        site->text->text[begin] == '[' ? 1 : (int)strcspn(site->text->text + begin, "/") + 1;
    site_replace(site, span_between(begin, begin + length), "%s%s :: ", length == 1 ? "[" : "(/",
                 lowering_type(site->lowering, expr->type, NULL, site->location));
}

void lower_truncation(Site *site, Expr *limit) {
    if (!limit || limit->type.category != TYPE_INTEGER ||
        host_unconverted(limit)->type.category != TYPE_REAL)
        return;
    site_note_extension(site, EXTENSION_REAL_COUNT, limit->span);
    site_replace(site, limit->span, "int(%s, %d)", site_read(site, limit), limit->type.kind);
}

static void lower_c_loc(Site *site, const Expr *call) {
    const Expr *subject = call->intrinsic.arguments.items[0];
    if (!expr_is_variable(subject) || (pointers_can_reach(subject) && !subject->type.polymorphic) ||
        site->lowering->scope->kind == SCOPE_MODULE)
        return;
    site_note_extension(site, EXTENSION_C_LOC_WITHOUT_TARGET, call->span);
    lowering_use(site->lowering, &(Scope){.name = "iso_c_binding"}, "cuf__null", "c_null_ptr",
                 site->location);
    site_replace(site, call->span, "transfer(loc(%s), cuf__null)", site_read(site, subject));
}

// `f(x)%part`. A copy would lose the dynamic type of a result that is not a pointer.
void extensions_hold_base(Site *site, const Expr *base) {
    if (!base || base->kind != EXPR_CALL || base->type.category != TYPE_DERIVED || site->is_rigid ||
        site->loop_variables.count || (base->type.polymorphic && !host_is_pointer_result(base)))
        return;
    site_note_extension(site, EXTENSION_PART_OF_RESULT, base->span);
    site_replace(site, base->span, "%s", hold_result(site, base).text);
}

void extensions_lower_node(Site *site, Expr *expr) {
    if (expr->kind == EXPR_COMPONENT)
        extensions_hold_base(site, expr->component.base);
    if (expr->kind == EXPR_VARIABLE && site->text && site_has_text_of(site, expr))
        rename_namesake_of_type(site, expr->symbol, expr->span);
    if (!site->text || !site_has_text_of(site, expr))
        return;
    operands_lower_node(site, expr);
    if (expr->kind == EXPR_ARRAY) {
        lower_array_constructor(site, expr);
    } else if (expr->kind == EXPR_CALL) {
        library_routines_lower_call(site, expr);
        rename_result_for_call(site, &expr->call);
        implicit_calls_lower(site, expr);
    } else if (expr->kind == EXPR_IMPLIED_DO) {
        lower_truncation(site, expr->implied_do.first);
        lower_truncation(site, expr->implied_do.last);
        lower_truncation(site, expr->implied_do.step);
    } else if (expr->kind == EXPR_SUBSTRING) {
        lower_truncation(site, expr->substring.first);
        lower_truncation(site, expr->substring.last);
    } else if (is_real_count(expr)) {
        site_replace(site, expr->span, "int(%s)", site_read(site, expr));
    } else if (expr->kind == EXPR_INTRINSIC && expr->intrinsic.which->id == INTRINSIC_C_LOC) {
        lower_c_loc(site, expr);
    } else if (expr->kind == EXPR_INTRINSIC) {
        pointers_name_inquiry(site, expr);
        specific_names_lower(site, expr);
    }
}

void lower_condition(Site *site, Expr *condition) {
    lower_value(site, condition);
    if (!condition || host_unconverted(condition)->type.category != TYPE_INTEGER)
        return;
    site_note_extension(site, EXTENSION_INTEGER_CONDITION, condition->span);
    site_replace(site, condition->span, "(%s) /= 0", site_read(site, condition));
}

// ---- Statements ----

// `stop('why')`
static void separate_stop_code(Site *site, const Expr *code) {
    if (!code || !isalpha((unsigned char)site->text->text[code->span.begin - 1]))
        return;
    site_note_extension(site, EXTENSION_STOP_WITHOUT_BLANK, code->span);
    site_replace(site, span_between(code->span.begin - 1, code->span.begin), "p ");
}

static bool is_access(AttributeKind kind) {
    return kind == ATTR_PUBLIC || kind == ATTR_PRIVATE;
}

// Whether an earlier statement, or any declaration, gives the name the same access; or anything
// makes it public, if this would make it private.
static bool repeats_access(const Unit *module, const Entity *entity, AttributeKind access) {
    bool is_earlier = true;
    VEC_EACH (item, module->statements) {
        if ((*item)->kind != STMT_DECLARATION)
            continue;
        const Declaration *other = &(*item)->declaration;
        bool gives = false, overrules = false;
        VEC_EACH (attribute, other->attributes) {
            gives |= attribute->kind == access;
            overrules |= attribute->kind == ATTR_PUBLIC && access == ATTR_PRIVATE;
        }
        for (int i = 0; (gives || overrules) && i < other->entities.count; i++) {
            is_earlier &= &other->entities.items[i] != entity;
            if (other->entities.items[i].name.name == entity->name.name &&
                (is_earlier || other->type || overrules))
                return true;
        }
    }
    return false;
}

static void drop_needless_contiguous(Site *site, const Declaration *declaration,
                                     const Attribute *attribute) {
    VEC_EACH (entity, declaration->entities) {
        const Symbol *symbol = entity->symbol;
        if (!symbol || SYMBOL_HAS(symbol, POINTER) ||
            (symbol->is_dummy && !SYMBOL_HAS(symbol, ALLOCATABLE)))
            return;
    }
    site_note_extension(site, EXTENSION_NEEDLESS_CONTIGUOUS, attribute->span);
    edits_remove_item(&site->lowering->edits, site->text, attribute->span);
}

static bool is_intent(AttributeKind kind) {
    return kind == ATTR_INTENT_IN || kind == ATTR_INTENT_OUT || kind == ATTR_INTENT_INOUT;
}

// Takes VALUE or an intent from the variables that are not dummies.
static void keep_for_dummies(Site *site, const Declaration *declaration,
                             const Attribute *attribute) {
    Edits *edits = &site->lowering->edits;
    Span span = attribute->span;
    site_note_extension(
        site, attribute->kind == ATTR_VALUE ? EXTENSION_VALUE_ON_LOCAL : EXTENSION_INTENT_ON_LOCAL,
        span);
    edits_remove_item(edits, site->text, span);
    VEC_EACH (entity, declaration->entities)
        if (entity->symbol && entity->symbol->is_dummy)
            lowering_add(site->lowering, &edits_of(edits, site->text)->after, site->location,
                         "%.*s :: %s", span.end - span.begin, site->text->text + span.begin,
                         entity->name.name);
}

static void lower_declaration(Site *site, const Stmt *stmt) {
    const Declaration *declaration = &stmt->declaration;
    Edits *edits = &site->lowering->edits;
    declare_widened_constants(site, declaration);
    VEC_EACH (entity, declaration->entities)
        rename_namesake_of_type(site, entity->symbol, entity->name.span);
    VEC_EACH (attribute, declaration->attributes) {
        int locals = 0, repeats = 0;
        VEC_EACH (entity, declaration->entities) {
            locals += entity->symbol && !entity->symbol->is_dummy;
            if (is_access(attribute->kind) && !declaration->type && !declaration->is_procedure &&
                site->lowering->scope->kind == SCOPE_MODULE &&
                repeats_access(site->lowering->scope->unit, entity, attribute->kind)) {
                site_note_extension(site, EXTENSION_REPEATED_ACCESS, entity->span);
                edits_remove_item(edits, stmt->text, entity->span);
                edits_of(edits, stmt->text)->removed = ++repeats == declaration->entities.count;
            }
        }
        if (attribute->kind == ATTR_CONTIGUOUS && declaration->type)
            drop_needless_contiguous(site, declaration, attribute);
        if ((attribute->kind == ATTR_VALUE || is_intent(attribute->kind)) && locals &&
            declaration->type)
            keep_for_dummies(site, declaration, attribute);
    }
}

// A module may have an interface to the procedure that uses it.
static bool hides(const Scope *scope, Name name, const Symbol *offered) {
    const Symbol *local = scope_find_local(scope, name);
    bool is_rename = local && local != offered && local->name != name;
    bool is_twin = local && local->owner != scope && symbols_are_twins(local, offered);
    return is_rename || is_twin ||
           (local && local->owner == scope && (local->is_dummy || local->is_result)) ||
           (local && symbol_gives_way_to(offered, local)) ||
           (scope->kind == SCOPE_PROCEDURE && name == scope->name);
}

static void move_strays(Site *site, const Use *use) {
    Lowering *lowering = site->lowering;
    VEC_EACH (stray, use->strays) {
        UseItem item = stray->item;
        edits_remove_item(&lowering->edits, site->text,
                          span_between(item.local.span.begin, item.remote.span.end));
        if (stray->provider)
            lowering_add(lowering, &lowering->frame->uses, item.local.span.location,
                         "use %s, only: %s => %s", stray->provider->name, item.local.name,
                         item.remote.name);
    }
}

static void drop_names_of_dummies(Site *site, const Use *use) {
    const Scope *scope = site->lowering->scope;
    VEC_EACH (item, use->items) {
        const Symbol *local = scope_find_local(scope, item->local.name);
        if (local && local->is_dummy && local->owner == scope)
            edits_remove_item(&site->lowering->edits, site->text,
                              span_between(item->local.span.begin, item->remote.span.end));
    }
}

static bool renames_already(const Use *use, Name name) {
    VEC_EACH (item, use->items)
        if (item->remote.name == name && item->local.name != name)
            return true;
    return false;
}

// Renames what the user's own names must hide.
static void lower_use(Site *site, const Use *use) {
    const Scope *scope = site->lowering->scope;
    move_strays(site, use);
    if (use->only)
        drop_names_of_dummies(site, use);
    if (use->only || !use->scope)
        return;
    Buffer renames = {.arena = site->lowering->arena};
    VEC_EACH (entry, use->scope->symbols.entries) {
        Name name = entry->key;
        if (hides(scope, name, entry->value) && scope_exports(use->scope, name) &&
            !renames_already(use, name))
            buffer_format(&renames, ", %s => %s",
                          lowering_name_for(site->lowering, "hidden", use->scope, name), name);
    }
    if (renames.length)
        site_replace(site, use->module.span, "%s%s", use->module.name, buffer_text(&renames));
}

// A main program may have the name of something that it uses.
static void rename_main_program(Lowering *lowering, const Unit *unit) {
    const Symbol *namesake = unit->kind == UNIT_PROGRAM && unit->header
                                 ? scope_find_local(unit->scope, unit->name.name)
                                 : NULL;
    if (!namesake || namesake->owner == unit->scope)
        return;
    Site header = site_at(lowering, unit->header, unit->name.span.location);
    Site end = site_at(lowering, unit->end, unit->name.span.location);
    site_note_extension(&header, EXTENSION_NAMESAKE, unit->name.span);
    site_replace(&header, unit->name.span, "cuf__main");
    site_replace(&end, span_between(0, unit->end->length), "end");
}

static void declare_implicit_result(Lowering *lowering, const Unit *unit) {
    if (!unit->has_implicit_result)
        return;
    const Symbol *result = unit->procedure->result;
    lowering_add(lowering, &lowering->frame->declarations, result->location, "%s :: %s",
                 lowering_type(lowering, result->type, NULL, result->location), result->name);
}

void extensions_lower_unit(Lowering *lowering, const Unit *unit) {
    declare_implicit_result(lowering, unit);
    rename_main_program(lowering, unit);
    declare_host_indices(lowering, unit);
    prefixes_lower(lowering, unit);
    mark_module_namesakes(lowering, unit);
}

void extensions_lower_statement(Site *site, const Stmt *stmt) {
    if (stmt->kind == STMT_IO) {
        lower_io_extensions(site, stmt);
        lower_format(site, stmt);
    }
    if (stmt->kind == STMT_CALL) {
        match_clock_kinds(site, stmt->call.expr);
        hide_short_seed(site, stmt->call.expr);
    }
    if (stmt->kind == STMT_CALL)
        narrow_random_seed(site, stmt->call.expr);
    else if (stmt->kind == STMT_FORALL)
        loose_loop_lower(site, stmt);
    else if (stmt->kind == STMT_STOP)
        separate_stop_code(site, stmt->stop.code);
    else if (stmt->kind == STMT_UNPARSED)
        implicit_calls_lower_unparsed(site, stmt);
    else if (stmt->kind == STMT_USE)
        lower_use(site, &stmt->use);
    else if (stmt->kind == STMT_DECLARATION)
        lower_declaration(site, stmt);
    specifications_lower(site, stmt);
}
