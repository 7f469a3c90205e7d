// Executable statements: puts the lines that each needs around it, keeping labels, loops and
// branches as they were.
#include "codegen/host/batches/batches.h"
#include "codegen/host/data/components.h"
#include "codegen/host/data/elements.h"
#include "codegen/host/extensions/half.h"
#include "codegen/host/extensions/loops.h"
#include "codegen/host/extensions/operands.h"
#include "codegen/host/extensions/pointers.h"
#include "codegen/host/regions.h"
#include "frontend/sema/rules/offload.h"

static void lower_value_at(Expr **expr, void *site) {
    lower_value(site, *expr);
}

static void lower_address_at(Expr **expr, void *site) {
    lower_address(site, *expr);
}

static void lower_child(Stmt *stmt, void *lowering) {
    lower_statement(lowering, stmt);
}

static TextEdits *edits_for(Lowering *lowering, const StatementText *text) {
    return edits_of(&lowering->edits, text);
}

static void move_lines(Site *site, LineList *to) {
    edits_append(&site->lowering->edits, to, site->lines);
    site->lines = (LineList){0};
}

static void close_after(Site *site, const StatementText *last) {
    site_close_to(site, 0);
    move_lines(site, &edits_for(site->lowering, last)->after);
}

// Puts the site's lines before the texts from its own to `last`, and its closers after them.
static void surround(Site *site, const StatementText *last) {
    TextEdits *first = edits_for(site->lowering, site->text);
    move_lines(site, &first->before);
    first->removed = site->replaces;
    close_after(site, last);
}

const StatementText *statement_last_text(const Stmt *stmt) {
    if (stmt->kind == STMT_KERNEL_LOOP)
        return statement_last_text(stmt->kernel_loop.loop);
    if (stmt->end_text)
        return stmt->end_text;
    bool is_loop = stmt->kind == STMT_DO || stmt->kind == STMT_DO_CONCURRENT;
    return is_loop && stmt->loop.body.count ? statement_last_text(VEC_LAST(stmt->loop.body))
                                            : stmt->text;
}

// ---- WHERE and FORALL ----

static void rehome_afterwards(Site *site, Expr *target) {
    Site after = site_at(site->lowering, site->text, site->location);
    after.loop_variables = site->loop_variables;
    transfer_rehome(&after, target);
    StringList lines = {0};
    site_copy_lines(&after, &lines);
    if (lines.count)
        site_open_block(site);
    site_follow_with(site, lines);
}

// No other statement can stand inside them, so all that they need goes before the outermost.
static void lower_masked(Stmt *stmt, void *state) {
    Site *site = state;
    if (stmt->kind == STMT_WHERE) {
        VEC_EACH (arm, stmt->arms) {
            site->text = arm->text;
            lower_value(site, arm->condition);
            VEC_EACH (child, arm->body)
                lower_masked(*child, site);
        }
        return;
    }
    site->text = stmt->text;
    if (stmt->kind != STMT_FORALL) {
        bool is_intrinsic = stmt->kind == STMT_ASSIGNMENT && !stmt->assignment.defined;
        stmt_visit_expressions(stmt, is_intrinsic ? lower_value_at : lower_address_at, site);
        if (is_intrinsic)
            rehome_afterwards(site, stmt->assignment.target);
        return;
    }
    int depth = site->loop_variables.count;
    VEC_EACH (control, stmt->loop.controls)
        VEC_PUSH(site->lowering->arena, &site->loop_variables, expr_root_symbol(control->variable));
    stmt_visit_expressions(stmt, lower_value_at, site);
    stmt_visit_children(stmt, lower_masked, site);
    site->loop_variables.count = depth;
}

// Like an index, what the construct assigns cannot select the device data that is copied before it.
static void note_assigned(Stmt *stmt, void *state) {
    Site *site = state;
    if (stmt->kind == STMT_ASSIGNMENT && expr_root_symbol(stmt->assignment.target))
        VEC_PUSH(site->lowering->arena, &site->loop_variables,
                 expr_root_symbol(stmt->assignment.target));
    stmt_visit_children(stmt, note_assigned, site);
}

static void lower_masked_construct(Site *site, Stmt *stmt) {
    site->is_rigid = true;
    if (only_reads_device(stmt))
        note_assigned(stmt, site);
    lower_masked(stmt, site);
    site->loop_variables.count = 0;
    site->text = stmt->text;
    if (site->replaces)
        diag_unsupported(site->lowering->context, stmt->span.location,
                         "a defined assignment of CUDA data in WHERE or FORALL");
}

// ---- Statements that can follow a one-line IF ----

static void lower_action(Site *site, Stmt *stmt) {
    site->is_action = true;
    if (region_of(site, stmt)) {
        lower_region(site, region_of(site, stmt));
        site->replaces = true;
        return;
    }
    switch (stmt->kind) {
    case STMT_ASSIGNMENT:
        stmt->assignment.value = operands_fold_conversion(site, stmt->assignment.value);
        if (stmt->assignment.defined)
            lower_address(site, stmt->assignment.defined);
        else
            lower_assignment(site, stmt);
        break;
    case STMT_POINTER_ASSIGNMENT:
        stmt_visit_expressions(stmt, lower_address_at, site);
        elements_point(site, stmt->assignment.value);
        pointers_check_managed(site, stmt);
        pointers_write_arrow(site, stmt);
        break;
    case STMT_NULLIFY: stmt_visit_expressions(stmt, lower_address_at, site); break;
    case STMT_CALL: lower_call_statement(site, stmt); break;
    case STMT_ALLOCATE:
    case STMT_DEALLOCATE: lower_allocate(site, stmt); break;
    case STMT_CYCLE: openmp_lower_cycle(site, stmt); break;
    case STMT_WHERE:
    case STMT_FORALL: lower_masked_construct(site, stmt); break;
    default: stmt_visit_expressions(stmt, lower_value_at, site); break;
    }
    extensions_lower_statement(site, stmt);
    half_lower_statement(site, stmt);
}

// ---- IF ----

static StmtList body_on_host(const Arm *arm) {
    return arm->host_body.count ? arm->host_body : arm->body;
}

static void lower_arm_body(Lowering *lowering, const Arm *arm) {
    StmtList body = body_on_host(arm);
    VEC_EACH (child, body)
        lower_statement(lowering, *child);
}

static void lower_one_line_if(Site *site, Stmt *stmt) {
    Lowering *lowering = site->lowering;
    const Arm *arm = &stmt->arms.items[0];
    lower_condition(site, arm->condition);
    StmtList body = body_on_host(arm);
    VEC_EACH (item, body) {
        Stmt *action = *item;
        Site inner = site_at(lowering, stmt->text, action->span.location);
        batches_before(&inner, action);
        lower_action(&inner, action);
        if (!inner.lines.count)
            continue;
        if (!inner.replaces)
            site_add(&inner, "%s", edits_read(&lowering->edits, stmt->text, action->span));
        site_close_to(&inner, 0);
        batches_after(&inner, action);
        site_add(&inner, "end if");
        site_replace(site, action->span, " then");
        close_after(&inner, stmt->text);
    }
    surround(site, stmt->text);
}

// An ELSE IF whose condition needs statements becomes an IF construct inside an ELSE. The arms that
// follow then belong to that construct, so they lose the outer one's name.
static void lower_later_arms(Lowering *lowering, Stmt *stmt, int index, bool is_nested) {
    if (index == stmt->arms.count)
        return;
    const Arm *arm = &stmt->arms.items[index];
    Site site = site_at(lowering, arm->text, arm->location);
    lower_condition(&site, arm->condition);
    bool nests = site.lines.count > 0;
    Span whole = span_between(0, arm->text->length);
    if (nests) {
        site_add(&site, "if (%s) then", site_read(&site, arm->condition));
        VEC_PUSH(lowering->arena, &site.closers, "end if");
        site_replace(&site, whole, "else");
        move_lines(&site, &edits_for(lowering, arm->text)->after);
    } else if (is_nested && arm->condition) {
        site_replace(&site, whole, "else if (%s) then", site_read(&site, arm->condition));
    } else if (is_nested) {
        site_replace(&site, whole, "else");
    }
    lower_arm_body(lowering, arm);
    lower_later_arms(lowering, stmt, index + 1, is_nested || nests);
    site_close_to(&site, 0);
    move_lines(&site, &edits_for(lowering, stmt->end_text)->leading);
}

static void lower_if_construct(Site *site, Stmt *stmt) {
    const Arm *first = &stmt->arms.items[0];
    lower_condition(site, first->condition);
    lower_arm_body(site->lowering, first);
    lower_later_arms(site->lowering, stmt, 1, false);
    surround(site, stmt->end_text);
}

// ---- Other constructs ----

static void lower_while_condition(Lowering *lowering, Stmt *stmt) {
    Expr *condition = stmt->loop.condition;
    Site site = site_at(lowering, stmt->text, stmt->span.location);
    lower_condition(&site, condition);
    if (!site.lines.count)
        return;
    site_add(&site, "if (.not. (%s)) exit", site_read(&site, condition));
    site_replace(&site, condition->span, ".true.");
    close_after(&site, stmt->text);
}

static void lower_do(Site *site, Stmt *stmt) {
    Lowering *lowering = site->lowering;
    site->is_rigid = stmt->kind == STMT_DO_CONCURRENT;
    if (stmt->kind == STMT_DO && stmt->loop.condition)
        lower_while_condition(lowering, stmt);
    else
        stmt_visit_expressions(stmt, lower_value_at, site);
    loose_loop_lower(site, stmt);
    lowering->concurrent_depth += stmt->kind == STMT_DO_CONCURRENT;
    stmt_visit_children(stmt, lower_child, lowering);
    lowering->concurrent_depth -= stmt->kind == STMT_DO_CONCURRENT;

    // A label can no longer end the loop when its statement has become several.
    const StatementText *last = statement_last_text(stmt);
    TextEdits *end = edits_for(lowering, last);
    if (!stmt->end_text && stmt->loop.end_label && (end->before.count || end->after.count)) {
        site_replace(site, stmt->loop.end_label_span, " ");
        lowering_add(lowering, &end->after, site->location, "end do %s",
                     stmt->construct_name ? stmt->construct_name : "");
    }
    surround(site, last);
}

static void lower_select(Site *site, Stmt *stmt) {
    Lowering *lowering = site->lowering;
    Scope *outer = lowering->scope;
    if (stmt->kind == STMT_SELECT_CASE)
        lower_value(site, stmt->select.selector);
    else
        lower_address(site, stmt->select.selector);
    half_lower_statement(site, stmt);
    VEC_EACH (arm, stmt->select.arms) {
        Site heading = site_at(lowering, arm->text, arm->location);
        VEC_EACH (value, arm->values)
            lower_value(&heading, *value);
        lowering->scope = arm->scope ? arm->scope : outer;
        VEC_EACH (child, arm->body)
            lower_statement(lowering, *child);
        lowering->scope = outer;
    }
    surround(site, stmt->end_text);
}

static void lower_associate(Site *site, Stmt *stmt) {
    Lowering *lowering = site->lowering;
    Scope *outer = lowering->scope;
    stmt_visit_expressions(stmt, lower_address_at, site);
    VEC_EACH (association, stmt->block.associations)
        elements_select(site, association->selector);
    lowering->scope = stmt->block.scope ? stmt->block.scope : outer;
    stmt_visit_children(stmt, lower_child, lowering);
    lowering->scope = outer;
    surround(site, stmt->end_text);
}

// ---- Statements that regions take the place of ----

void lower_moved_statement(Site *site, Stmt *stmt) {
    Site own = site_at(site->lowering, stmt->text, stmt->span.location);
    lower_action(&own, stmt);
    if (!own.replaces)
        site_add(&own, "%s", edits_read(&site->lowering->edits, stmt->text, stmt->span));
    site_close_to(&own, 0);
    move_lines(&own, &site->lines);
}

static void replace_statement(Site *site, const Stmt *stmt, const Region *region) {
    const StatementText *last = statement_last_text(stmt);
    site->is_action = true;
    lower_region(site, region);
    site->text = stmt->kind == STMT_KERNEL_LOOP ? stmt->kernel_loop.loop->text : stmt->text;
    site->replaces = true;
    for (int i = stmt->text->index; i <= last->index; i++)
        site->lowering->edits.of_text[i].removed = true;
    surround(site, last);
    // So that a labelled DO that ends on the same statement is given an END DO of its own.
    lowering_add(site->lowering, &edits_for(site->lowering, last)->after, site->location,
                 "continue");
}

static void lower_executable(Lowering *lowering, Stmt *stmt) {
    Site site = site_at(lowering, stmt->text, stmt->span.location);
    const Region *fused = region_of(&site, stmt->text);
    if (fused && !fused->precedes) {
        replace_statement(&site, stmt, fused);
        return;
    }
    if (fused) {
        site.is_action = true;
        lower_region(&site, fused);
        site.is_action = false;
    }
    switch (stmt->kind) {
    case STMT_IF:
        if (stmt->end_text)
            lower_if_construct(&site, stmt);
        else
            lower_one_line_if(&site, stmt);
        break;
    case STMT_DO:
    case STMT_DO_CONCURRENT: lower_do(&site, stmt); break;
    case STMT_SELECT_CASE:
    case STMT_SELECT_TYPE:
    case STMT_SELECT_RANK: lower_select(&site, stmt); break;
    case STMT_ASSOCIATE: lower_associate(&site, stmt); break;
    case STMT_BLOCK:
        components_name_block(&site, stmt);
        lower_block(lowering, stmt);
        break;
    case STMT_KERNEL_LOOP: replace_statement(&site, stmt, region_of(&site, stmt)); break;
    default:
        lower_action(&site, stmt);
        for (int i = stmt->text->index; site.replaces && i <= statement_last_text(stmt)->index; i++)
            lowering->edits.of_text[i].removed = true;
        surround(&site, statement_last_text(stmt));
        break;
    }
}

static void lower_in_batches(Lowering *lowering, Stmt *stmt) {
    Site around = site_at(lowering, stmt->text, stmt->span.location);
    batches_before(&around, stmt);
    move_lines(&around, &edits_for(lowering, stmt->text)->before);
    lower_executable(lowering, stmt);
    batches_after(&around, stmt);
    close_after(&around, statement_last_text(stmt));
}

void lower_statement(Lowering *lowering, Stmt *stmt) {
    if (stmt->kind == STMT_DIRECTIVE)
        openmp_enter(lowering, stmt);
    else if (!stmt->synthetic && stmt_is_executable(stmt))
        lower_in_batches(lowering, stmt);
    openmp_leave(lowering, stmt);
}
