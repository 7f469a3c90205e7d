// These uses are guarded: an inquiry about bounds, an operand of a reduction to a scalar, a
// scalar's assignment to every element, and the array's assignment to another allocatable. No guard
// changes its descriptor or takes that address, so threads can share the array, and gfortran
// optimises as before.
//
// The survey follows the statements in order, with a list of the arrays that are plainly allocated:
// by an ALLOCATE, or under `if (allocated(a))`. Whatever may deallocate empties that list.
#include "codegen/host/data/unallocated.h"

#include "codegen/host/extensions/half.h"
#include "codegen/host/openmp/openmp_sharing.h"
#include "codegen/nest/loop_kernel.h"
#include "frontend/ast/intrinsics/intrinsics.h"

#include <string.h>

enum { MOST_FACTS = 256 }; // or a long unit would take quadratic time

typedef struct Allocated {
    const Expr *array;
    const struct Allocated *next;
} Allocated;

typedef struct Survey {
    Lowering *lowering;
    const Allocated *allocated;
} Survey;

// ---- The uses ----

static bool has_only_colons(const Expr *section) {
    VEC_EACH (item, section->subscript.subscripts) {
        const Expr *range = *item;
        if (range->kind != EXPR_RANGE || range->range.first || range->range.last ||
            range->range.step)
            return false;
    }
    return true;
}

// The allocatable array that an expression names whole or with bare colons, or NULL.
static Expr *whole_allocatable(Expr *expr) {
    Expr *array = expr->kind == EXPR_SUBSCRIPT && has_only_colons(expr) ? expr_base(expr) : expr;
    const Symbol *symbol = expr_whole_symbol(array);
    const Expr *holder = expr_base(array);
    bool suits = symbol && !host_is_untyped(symbol) && SYMBOL_HAS(symbol, ALLOCATABLE) &&
                 symbol->shape.rank > 0 && expr_root_symbol(array) && !calls_function(array) &&
                 !(holder && memory_is_device_only(host_memory(holder)));
    return suits ? array : NULL;
}

static void find_cuda_data(Expr **expr, void *found) {
    *(bool *)found |= host_memory(*expr) != MEMORY_HOST;
    expr_visit_operands(*expr, find_cuda_data, found);
}

// Its text must not need lowering, since the guard comes first.
static bool is_host_allocatable(Expr *expr) {
    bool needs_lowering = false;
    find_cuda_data(&expr, &needs_lowering);
    return !needs_lowering && whole_allocatable(expr) == expr;
}

static bool copies_allocatable(const Stmt *stmt) {
    return is_host_allocatable(stmt->assignment.target) &&
           is_host_allocatable(stmt->assignment.value);
}

static bool asks_for_bounds(const Expr *expr) {
    if (expr->kind != EXPR_INTRINSIC || expr->value)
        return false;
    IntrinsicId id = expr->intrinsic.which->id;
    return id == INTRINSIC_SIZE || id == INTRINSIC_SHAPE || id == INTRINSIC_LBOUND ||
           id == INTRINSIC_UBOUND;
}

static bool is_reduction(const Expr *expr) {
    if (expr->kind != EXPR_INTRINSIC || expr->rank)
        return false;
    switch (expr->intrinsic.which->id) {
    case INTRINSIC_ALL:
    case INTRINSIC_ANY:
    case INTRINSIC_COUNT:
    case INTRINSIC_DOT_PRODUCT:
    case INTRINSIC_MAXVAL:
    case INTRINSIC_MINVAL:
    case INTRINSIC_NORM2:
    case INTRINSIC_PRODUCT:
    case INTRINSIC_SUM: return true;
    default: return false;
    }
}

// ---- The survey ----

// `use` will be guarded, if `operand` may be unallocated.
static void suspect(const Survey *survey, const void *use, Expr *operand) {
    Expr *array = operand ? whole_allocatable(operand) : NULL;
    for (const Allocated *known = survey->allocated; array && known; known = known->next)
        if (expr_same(known->array, array))
            return;
    if (array)
        map_put(survey->lowering->arena, &survey->lowering->maybe_unallocated, use, array);
}

static void suspect_operand(Expr **operand, void *survey);

// A variable that is not allocated may stand for an absent argument, but not for the first.
static void suspect_arguments(Survey *survey, Expr *call) {
    bool needs_both = call->intrinsic.which->id == INTRINSIC_DOT_PRODUCT;
    for (int i = 0; i < call->intrinsic.arguments.count; i++) {
        Expr **argument = &call->intrinsic.arguments.items[i];
        if (*argument && (!i || needs_both || !expr_whole_symbol(*argument)))
            suspect_operand(argument, survey);
    }
}

// The runtime reduces or fetches device and managed data, and sees that it is not allocated.
static void suspect_operand(Expr **operand, void *survey) {
    Expr *expr = *operand;
    if (expr->kind == EXPR_OPERATION || expr->kind == EXPR_CONVERT)
        expr_visit_operands(expr, suspect_operand, survey);
    else if (expr->kind == EXPR_INTRINSIC &&
             expr->intrinsic.which->class == INTRINSIC_CLASS_ELEMENTAL)
        suspect_arguments(survey, expr);
    else if (host_memory(expr) < MEMORY_MANAGED && !type_is_half(expr->type))
        suspect(survey, expr, expr);
}

static void survey_expr(Expr **expr, void *survey) {
    if (asks_for_bounds(*expr))
        suspect(survey, *expr, (*expr)->intrinsic.arguments.items[0]);
    else if (is_reduction(*expr))
        suspect_arguments(survey, *expr);
    expr_visit_operands(*expr, survey_expr, survey);
}

// Our own modules' procedures free only what they are given as allocatable.
static bool call_may_deallocate(const Call *call) {
    const Procedure *callee = call->procedure ? call->procedure->procedure : NULL;
    if (!callee || callee->is_kernel)
        return !callee;
    const Scope *module = scope_module(call->procedure->owner);
    return !(module && module->unit && module->unit->is_supplied) || cudafor_takes_variable(call);
}

static void find_freeing_call(Expr **at, void *found) {
    Expr *expr = *at;
    *(bool *)found |=
        expr->kind == EXPR_OPAQUE ||
        (expr->kind == EXPR_CALL && call_may_deallocate(&expr->call)) ||
        (expr->kind == EXPR_INTRINSIC && expr->intrinsic.which->id == INTRINSIC_MOVE_ALLOC);
    expr_visit_operands(expr, find_freeing_call, found);
}

// A label may be reached from anywhere, and assigning a structure replaces its components.
static void find_freeing(Stmt *stmt, void *found) {
    if (*(bool *)found || !stmt_is_executable(stmt) || stmt->kind == STMT_KERNEL_LOOP)
        return;
    *(bool *)found =
        stmt->label || stmt->kind == STMT_DEALLOCATE || stmt->kind == STMT_UNPARSED ||
        stmt->kind == STMT_POINTER_ASSIGNMENT ||
        (stmt->kind == STMT_ASSIGNMENT &&
         (stmt->assignment.target->type.category == TYPE_DERIVED || copies_allocatable(stmt)));
    stmt_visit_expressions(stmt, find_freeing_call, found);
    stmt_visit_children(stmt, find_freeing, found);
}

static bool may_deallocate(Stmt *stmt) {
    bool found = stmt->kind == STMT_ENTRY;
    find_freeing(stmt, &found);
    return found;
}

// A subscript may change, and then the text names another array.
static void learn(Survey *survey, const Expr *array) {
    for (const Expr *part = array; part; part = expr_base(part))
        if (part->kind == EXPR_SUBSCRIPT)
            return;
    int count = 0;
    for (const Allocated *known = survey->allocated; known; known = known->next)
        count++;
    Allocated *fact = ARENA_NEW(survey->lowering->arena, Allocated);
    *fact = (Allocated){array, count < MOST_FACTS ? survey->allocated : NULL};
    survey->allocated = fact;
}

static void learn_from_allocate(Survey *survey, const Stmt *stmt) {
    VEC_EACH (option, stmt->allocate.options)
        if (name_is(option->keyword, "stat"))
            return;
    VEC_EACH (object, stmt->allocate.objects)
        learn(survey, (*object)->kind == EXPR_SUBSCRIPT ? expr_base(*object) : *object);
}

static void survey_assignment(const Survey *survey, const Stmt *stmt) {
    Expr *target = stmt->assignment.target, *value = stmt->assignment.value;
    if (!value->rank)
        suspect(survey, stmt, target);
    else if (copies_allocatable(stmt))
        suspect(survey, stmt, value);
}

// The host evaluates them.
static void survey_limits(Survey *survey, const Region *region) {
    VEC_EACH (loop, region->nests.items[0]->loops) {
        survey_expr(&loop->control.first, survey);
        survey_expr(&loop->control.last, survey);
    }
}

static void survey_statement(Stmt *stmt, void *state);

// Each body starts with what is known before the construct.
static void survey_body(Survey survey, const Expr *condition, StmtList body) {
    if (condition && condition->kind == EXPR_INTRINSIC &&
        condition->intrinsic.which->id == INTRINSIC_ALLOCATED)
        VEC_EACH (argument, condition->intrinsic.arguments)
            if (*argument)
                learn(&survey, *argument);
    VEC_EACH (stmt, body)
        survey_statement(*stmt, &survey);
}

static void survey_statement(Stmt *stmt, void *state) {
    Survey *survey = state;
    if (may_deallocate(stmt))
        survey->allocated = NULL;
    if (stmt->kind == STMT_KERNEL_LOOP)
        survey_limits(survey, map_get(&survey->lowering->program->regions, stmt));
    if (!stmt_is_executable(stmt) || stmt->kind == STMT_KERNEL_LOOP)
        return;
    stmt_visit_expressions(stmt, survey_expr, survey);
    Survey inner = *survey;
    switch (stmt->kind) {
    case STMT_ASSIGNMENT: survey_assignment(survey, stmt); break;
    case STMT_ALLOCATE: learn_from_allocate(survey, stmt); break;
    case STMT_IF:
        VEC_EACH (arm, stmt->arms)
            survey_body(inner, arm->condition, arm->host_body.count ? arm->host_body : arm->body);
        break;
    case STMT_SELECT_CASE:
    case STMT_SELECT_TYPE:
    case STMT_SELECT_RANK:
        VEC_EACH (arm, stmt->select.arms)
            survey_body(inner, NULL, arm->body);
        break;
    default: stmt_visit_children(stmt, survey_statement, &inner); break;
    }
}

void unallocated_survey(Lowering *lowering, StmtList statements) {
    if (!lowering->context->options.plain)
        survey_body((Survey){lowering, NULL}, NULL, statements);
}

// ---- The guards ----

// `allocated(a) .and. size(a) > 0` is not worth a report.
static const char *name_to_guard(Site *site, const void *use) {
    Expr *array = map_get(&site->lowering->maybe_unallocated, use);
    if (!array || !site_has_text_of(site, array))
        return NULL;
    if (!strcasestr(site->text->text, "allocated"))
        check_allocated_anywhere(site, array);
    return site_read(site, array);
}

void unallocated_guard(Site *site, Expr *expr) {
    const char *array = name_to_guard(site, expr);
    if (!array)
        return;
    if (expr->kind == EXPR_INTRINSIC) {
        site_replace(site, expr->span, "merge(%s, %d_%d, allocated(%s))", site_read(site, expr),
                     expr->intrinsic.which->id == INTRINSIC_LBOUND, expr->type.kind, array);
        return;
    }
    Buffer section = {.arena = site->lowering->arena};
    for (int d = 1; d <= expr->rank; d++)
        lowering_append(site->lowering, &section,
                        "%smerge(lbound(%s, %d, 8), 1_8, allocated(%s)):"
                        "merge(ubound(%s, %d, 8), 0_8, allocated(%s))",
                        d > 1 ? ", " : "", array, d, array, array, d, array);
    site_replace(site, expr->span, "%s(%s)", array, buffer_text(&section));
}

// An IF would make one thread do all of a WORKSHARE.
static bool is_shared_work(const Lowering *lowering) {
    for (const OpenMpConstruct *around = lowering->construct; around; around = around->outer)
        if (strstr(around->directive.name, "workshare"))
            return true;
    return false;
}

void unallocated_guard_assignment(Site *site, const Stmt *stmt) {
    const char *array = is_shared_work(site->lowering) ? NULL : name_to_guard(site, stmt);
    if (!array)
        return;
    site_add(site, "if (allocated(%s)) then", array);
    VEC_PUSH(site->lowering->arena, &site->closers, "end if");
    if (!stmt->assignment.value->rank)
        return;
    const char *target = site_read(site, stmt->assignment.target);
    VEC_PUSH(site->lowering->arena, &site->closers,
             lowering_format(site->lowering, "else if (allocated(%s)) then; deallocate(%s)", target,
                             target));
}
