// Writes what the host does to run a region. Its own variables are declared in BLOCKs that last
// until the statement ends, and its generated expressions are printed from their trees.
#include "codegen/host/regions.h"

#include "codegen/host/data/hidden_transfers.h"
#include "codegen/host/hidden_intrinsics.h"
#include "codegen/host/runtime/routines.h"
#include "frontend/ast/intrinsics/intrinsics.h"
#include "frontend/ast/print.h"

// ---- Generated expressions ----

static const char *text_of(const Expr *expr, void *state) {
    Site *site = state;
    Printer printer = {site->lowering->context, .text_of = text_of, .state = site};
    int64_t integer;
    if (expr_integer_value(expr, &integer))
        return lowering_format(site->lowering, "%lld_%d", (long long)integer, expr->type.kind);
    if (expr->is_generated && expr->value && !expr->rank && expr->type.category == TYPE_REAL)
        return lowering_format(site->lowering, "%.17Le_%d", expr->value->elements[0].number.re,
                               expr->type.kind);
    if (!expr->is_generated)
        return site_read(site, expr);
    if (expr->kind == EXPR_VARIABLE)
        return map_get(&site->lowering->region_names, expr->symbol);
    if (expr->kind == EXPR_CONVERT)
        return lowering_format(site->lowering,
                               expr->type.category == TYPE_REAL ? "real(%s, %d)" : "int(%s, %d)",
                               print_expr(&printer, expr->operation.left), expr->type.kind);
    if (expr->kind != EXPR_INTRINSIC || expr->value)
        return NULL;
    return lowering_format(site->lowering, "%s(%s)",
                           hidden_intrinsics_name(site->lowering, expr->intrinsic.which->name),
                           print_expressions(&printer, expr->intrinsic.arguments));
}

const char *region_text(Site *site, const Expr *generated) {
    return print_expr(&(Printer){site->lowering->context, .text_of = text_of, .state = site},
                      generated);
}

static const char *list_text(Site *site, ExprList list) {
    return print_expressions(&(Printer){site->lowering->context, .text_of = text_of, .state = site},
                             list);
}

// ---- Actions ----

static void give_name(Site *site, const Symbol *symbol, const char *text) {
    map_put(site->lowering->arena, &site->lowering->region_names, symbol, (void *)text);
}

static Data declare(Site *site, const Symbol *symbol) {
    Data data = site_temporary(site, (Data){.type = symbol->type, .rank = symbol->shape.rank},
                               symbol->memory);
    give_name(site, symbol, data.text);
    return data;
}

// One BLOCK serves them all, since each costs gfortran time.
static void declare_scalars(Site *site, ActionList actions) {
    Lowering *lowering = site->lowering;
    VEC_EACH (item, actions) {
        const Action *action = *item;
        declare_scalars(site, action->then);
        declare_scalars(site, action->otherwise);
        if (action->kind != ACTION_LET || action->symbol->shape.rank)
            continue;
        const char *name = site_new_name(site);
        give_name(site, action->symbol, name);
        site_add(site, "%s :: %s",
                 lowering_type(lowering, action->symbol->type, "1", action->location), name);
    }
}

// A designator that holds the expression then names the variable, and so can be repeated.
static void lower_let(Site *site, const Action *action) {
    Expr *value = action->value;
    const char *name = action->symbol->shape.rank
                           ? declare(site, action->symbol).text
                           : map_get(&site->lowering->region_names, action->symbol);
    lower_value(site, value);
    site_add(site, "%s = %s", name,
             value                                           ? site_read(site, value)
             : action->symbol->type.category == TYPE_LOGICAL ? ".false."
                                                             : "0");
    if (value && !value->is_generated)
        site_replace(site, value->span, "%s", name);
}

static void open_if(Site *site, const char *condition) {
    site_add(site, "if (%s) then", condition);
    VEC_PUSH(site->lowering->arena, &site->closers, "end if");
}

static bool can_be_tied(const Expr *array) {
    return expr_whole_symbol(array) && host_memory(array) >= MEMORY_MANAGED &&
           host_is_direct(array);
}

static void find_tie(Site *site, const Expr *array) {
    Data data = data_of_expr(site, array);
    int depth = site->closers.count;
    if (SYMBOL_HAS(expr_whole_symbol(array), OPTIONAL))
        open_if(site, lowering_format(site->lowering, "present(%s)", data.text));
    if (data.is_allocatable || data.is_pointer)
        open_if(site, lowering_format(site->lowering, "%s(%s)",
                                      data.is_pointer ? "associated" : "allocated", data.text));
    RUNTIME_CALL(site, find_tie, pass_data(data), pass_text(site->tie));
    site_close_to(site, depth);
}

static void lower_locate(Site *site, const Action *action) {
    lower_address(site, action->value);
    if (action->must_exist)
        check_allocated(site, action->value, false);
    if (action->symbol)
        give_name(site, action->symbol, site_read(site, action->value));
    else if (site->tie && can_be_tied(action->value))
        find_tie(site, action->value);
}

static const char *ones(Site *site, int count) {
    Buffer list = {.arena = site->lowering->arena};
    for (int d = 0; d < count; d++)
        buffer_add_text(&list, d ? ", 1" : "1");
    return buffer_text(&list);
}

static void lower_allocate_temporary(Site *site, const Action *action) {
    int rank = action->extents.count;
    Data temporary = declare(site, action->symbol);
    int depth = site->closers.count;
    if (action->value)
        open_if(site, site_read(site, action->value));
    RUNTIME_CALL(site, allocate_temporary, pass_data(temporary),
                 pass_integers(ones(site, rank), rank),
                 pass_integers(list_text(site, action->extents), rank), pass_text(site->tie));
    if (action->value)
        site_close_to(site, depth);
}

static Data copy_to_host(Site *site, Data data) {
    Data copy = site_temporary(site, data, MEMORY_HOST);
    transfer_assign(site, copy, data, false);
    return copy;
}

static void evaluate_under_mask(Site *site, Data temporary, const Action *action) {
    Data mask = copy_to_host(site, data_of_expr(site, action->mask));
    Buffer extents = {.arena = site->lowering->arena};
    for (int d = 0; d < mask.rank; d++)
        lowering_append(site->lowering, &extents, "%ssize(%s, %d, 8)", d ? ", " : "", mask.text,
                        d + 1);
    site_add(site, "allocate(%s(%s))", temporary.text, buffer_text(&extents));
    site_add(site, "where (%s) %s = %s", mask.text, temporary.text, site_read(site, action->value));
}

static void allocate_like(Site *site, Data temporary, Data model) {
    Buffer lower = {.arena = site->lowering->arena}, upper = lower;
    for (int d = 0; d < model.rank; d++) {
        lowering_append(site->lowering, &lower, "%slbound(%s, %d, 8)", d ? ", " : "", model.text,
                        d + 1);
        buffer_format(&upper, "%s%s", d ? ", " : "", data_upper_bound(site, model, d + 1));
    }
    RUNTIME_CALL(site, allocate_temporary, pass_data(temporary),
                 pass_integers(buffer_text(&lower), model.rank),
                 pass_integers(buffer_text(&upper), model.rank), pass_text(site->tie));
}

static void lower_hold(Site *site, const Action *action) {
    Expr *value = action->value;
    Data source;
    if ((expr_is_variable(value) || host_is_device_data(value)) && transfer_can_take(site, value)) {
        lower_address(site, value);
        lower_fix_subscripts(site, value);
        source = data_of_expr(site, value);
        if (value->kind == EXPR_CALL)
            source.text = site_associate(site, source.text);
    } else {
        lower_value(site, value);
        source =
            site_temporary(site, (Data){.type = value->type, .rank = value->rank}, MEMORY_HOST);
        if (action->mask)
            evaluate_under_mask(site, source, action);
        else
            site_evaluate(site, source, value);
    }
    report_transfer(site, value, source.memory < MEMORY_MANAGED ? TO_DEVICE : WITHIN_DEVICE,
                    action->mask ? "once the host has copied the mask and evaluated it under that"
                                 : "to a temporary for the statement");
    Data temporary = declare(site, action->symbol);
    if (source.memory != MEMORY_HOST) { // so a graph may hold the copy
        allocate_like(site, temporary, source);
        temporary.is_allocatable = false;
    }
    transfer_assign(site, temporary, source, false);
}

static void lower_reallocate(Site *site, const Action *action) {
    Lowering *lowering = site->lowering;
    Data variable = data_of_expr(site, action->target);
    Buffer differs = {.arena = lowering->arena}, upper = differs;
    for (int d = 0; d < variable.rank; d++) {
        const char *extent = site_read(site, action->extents.items[d]);
        lowering_append(lowering, &differs, "%ssize(%s, %d, 8) /= %s", d ? " .or. " : "",
                        variable.text, d + 1, extent);
        buffer_format(&upper, "%s%s", d ? ", " : "", extent);
        if (action->lower_bounds.count)
            buffer_format(&upper, " + (%s) - 1", site_read(site, action->lower_bounds.items[d]));
    }
    site_add(site, "if (allocated(%s)) then; if (%s) deallocate(%s); end if", variable.text,
             buffer_text(&differs), variable.text);
    site_add(site, "if (.not. allocated(%s)) then", variable.text);
    runtime_allocate(site, variable,
                     (BoundLists){action->lower_bounds.count ? list_text(site, action->lower_bounds)
                                                             : ones(site, variable.rank),
                                  buffer_text(&upper)},
                     NULL, NULL);
    site_add(site, "end if");
}

static void lower_copy(Site *site, const Action *action) {
    Data target = data_of_expr(site, action->target);
    target.is_allocatable &= action->reallocates;
    transfer_assign(site, target, data_of_expr(site, action->value), false);
}

static void lower_actions(Site *site, ActionList actions);

static void lower_branch(Site *site, ActionList actions) {
    int depth = site->closers.count;
    Map described = site->described;
    site->described = (Map){0};
    lower_actions(site, actions);
    site_close_to(site, depth);
    site->described = described;
}

static void lower_branches(Site *site, const Action *action, const char *condition) {
    site_add(site, "if (%s) then", condition);
    lower_branch(site, action->then);
    if (action->otherwise.count)
        site_add(site, "else");
    lower_branch(site, action->otherwise);
    site_add(site, "end if");
}

static const char *new_flag(Site *site) {
    return site_temporary(site, (Data){.type = type_of(TYPE_LOGICAL, 4)}, MEMORY_HOST).text;
}

static void lower_overlap_test(Site *site, const Action *action) {
    const char *overlaps = new_flag(site);
    Data target = data_of_expr(site, action->target);
    site_add(site, "%s = .false.", overlaps);
    if (target.is_allocatable)
        site_add(site, "if (allocated(%s)) then", target.text);
    VEC_EACH (read, action->reads) {
        site_open_block(site);
        site_add(site, "if (.not. %s) %s = %s", overlaps, overlaps,
                 RUNTIME_REFERENCE(site, overlaps, pass_data(target),
                                   pass_data(data_of_expr(site, read->data)),
                                   pass_number(read->is_elementwise)));
        site_close_to(site, site->closers.count - 1);
    }
    if (target.is_allocatable)
        site_add(site, "end if");
    lower_branches(site, action, overlaps);
}

static void lower_multiplication(Site *site, const Action *action) {
    const char *is_done = new_flag(site);
    RUNTIME_CALL(site, multiply, pass_data(data_of_expr(site, action->target)),
                 pass_data(data_of_expr(site, action->factors[0])),
                 pass_number(action->is_transposed[0]),
                 pass_data(data_of_expr(site, action->factors[1])),
                 pass_number(action->is_transposed[1]), pass_text(is_done));
    lower_branches(site, action, is_done);
}

static void lower_capacity(Site *site, const Action *action) {
    site_open_block(site);
    site_add(site, "%s = %s", site_read(site, action->value),
             RUNTIME_REFERENCE(site, capacity, pass_data(data_of_expr(site, action->target))));
    site_close_to(site, site->closers.count - 1);
}

static void lower_refill(Site *site, const Action *action) {
    Data variable = data_of_expr(site, action->target);
    const char *capacity = site_read(site, action->value),
               *extent = list_text(site, action->extents);
    site_add(site, "do");
    site_add(site, "if (%s == 0) then", capacity);
    RUNTIME_CALL(site, resize, pass_data(variable), pass_integers(extent, 1));
    lower_reallocate(site, action);
    site_add(site, "end if");
    lower_branch(site, action->then);
    site_add(site, "if (%s == 0) exit", capacity);
    RUNTIME_CALL(site, resize, pass_data(variable), pass_integers(extent, 1));
    site_add(site, "if (size(%s, 1, 8) == %s) exit", variable.text, extent);
    site_add(site, "%s = 0", capacity);
    site_add(site, "end do");
}

static void lower_launch(Site *site, const Action *action) {
    site->other_lines = action->message;
    launch_nest(site, action->nest);
    site->other_lines = NULL;
    if (action->target)
        RUNTIME_CALL(site, was_launched, pass_text(site_read(site, action->target)));
}

// It binds again the static variables that it uses, which then stay unbound.
static void lower_apart(Site *site, ActionList actions) {
    Map bound = site->bound;
    site->bound = (Map){0};
    lower_branch(site, actions);
    site->bound = bound;
}

// Both branches lower the same expressions, so the first leaves their text as it was.
static void lower_attempt(Site *site, const Action *action) {
    Lowering *lowering = site->lowering;
    int first = action->statements.items[0]->text->index,
        count = statement_last_text(VEC_LAST(action->statements))->index - first + 1;
    TextEdits *edits = lowering->edits.of_text + first,
              *before = ARENA_ARRAY(lowering->arena, TextEdits, count);
    for (int i = 0; i < count; i++)
        VEC_EACH (replacement, edits[i].replacements)
            VEC_PUSH(lowering->arena, &before[i].replacements, *replacement);
    lower_apart(site, action->then);
    for (int i = 0; i < count; i++)
        edits[i].replacements = before[i].replacements;
    site_add(site, "if (.not. %s) then", site_read(site, action->value));
    VEC_EACH (step, action->otherwise)
        lower_apart(site, (ActionList){step, 1, 1});
    site_add(site, "end if");
}

static void lower_action(Site *site, const Action *action) {
    switch (action->kind) {
    case ACTION_LAUNCH: lower_launch(site, action); break;
    case ACTION_AWAIT:
        RUNTIME_CALL(site, await_transfer,
                     pass_data((Data){.text = action->symbol->name,
                                      .type = action->symbol->type,
                                      .rank = action->symbol->shape.rank}));
        break;
    case ACTION_ATTEMPT: lower_attempt(site, action); break;
    case ACTION_STATEMENTS:
        VEC_EACH (stmt, action->statements)
            lower_moved_statement(site, *stmt);
        break;
    case ACTION_LET: lower_let(site, action); break;
    case ACTION_LOCATE: lower_locate(site, action); break;
    case ACTION_ALLOCATE: lower_allocate_temporary(site, action); break;
    case ACTION_HOLD: lower_hold(site, action); break;
    case ACTION_REALLOCATE: lower_reallocate(site, action); break;
    case ACTION_CAPACITY: lower_capacity(site, action); break;
    case ACTION_REFILL: lower_refill(site, action); break;
    case ACTION_COPY: lower_copy(site, action); break;
    case ACTION_IF_OVERLAP: lower_overlap_test(site, action); break;
    case ACTION_IF: lower_branches(site, action, site_read(site, action->value)); break;
    case ACTION_MULTIPLY: lower_multiplication(site, action); break;
    case ACTION_SET:
        lower_value(site, action->value);
        site_add(site, "%s = %s", site_read(site, action->target), site_read(site, action->value));
        break;
    case ACTION_REFUSE:
        site_add(site, "if (%s) then", site_read(site, action->value));
        runtime_fail(site, action->message);
        site_add(site, "end if");
        break;
    }
}

static void lower_actions(Site *site, ActionList actions) {
    VEC_EACH (action, actions) {
        site->text = (*action)->text;
        site->location = (*action)->location;
        lower_action(site, *action);
    }
}

// ---- Regions ----

const Region *region_of(const Site *site, const void *source) {
    return map_get(&site->lowering->program->regions, source);
}

static bool has_temporaries(ActionList actions) {
    VEC_EACH (action, actions)
        if ((*action)->kind == ACTION_ALLOCATE || (*action)->kind == ACTION_HOLD ||
            has_temporaries((*action)->then) || has_temporaries((*action)->otherwise))
            return true;
    return false;
}

void lower_region(Site *site, const Region *region) {
    const StatementText *text = site->text;
    Location location = site->location;
    if (region->actions.count > 1) {
        site_open_block(site);
        declare_scalars(site, region->actions);
    }
    const char *outer_tie = site->tie;
    site->tie = NULL;
    if (has_temporaries(region->actions)) {
        site->tie =
            site_temporary(site, (Data){.type = type_of(TYPE_INTEGER, 8)}, MEMORY_HOST).text;
        site_add(site, "%s = 0", site->tie);
    }
    lower_actions(site, region->actions);
    site->tie = outer_tie;
    site->text = text;
    site->location = location;
}

Data lower_region_result(Site *site, const Expr *expr) {
    const Region *region = region_of(site, expr);
    lower_region(site, region);
    Data result = data_of_expr(site, region->result);
    if (result.memory != MEMORY_HOST)
        report_transfer(site, expr, TO_HOST, "which reads it");
    return result;
}

bool lower_region_value(Site *site, const Expr *expr) {
    if (!region_of(site, expr))
        return false;
    Data result = lower_region_result(site, expr);
    if (result.memory != MEMORY_HOST)
        result = copy_to_host(site, result);
    site_replace(site, expr->span, "%s", result.text);
    return true;
}
