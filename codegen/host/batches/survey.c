#include "codegen/host/batches/survey.h"

#include "frontend/ast/intrinsics/intrinsics.h"
#include "frontend/ast/loop_directive.h"
#include "frontend/sema/rules/host_data.h"
#include "frontend/sema/rules/offload.h"

#include <string.h>

enum { MOST_HOST_ELEMENTS = 64, MOST_CALL_DEPTH = 32 };

// One statement's own expressions.
typedef struct Scan {
    Survey *survey;
    bool is_offloaded; // the device computes the arrays here
    bool fits, launches;
} Scan;

static bool has_region(const Survey *survey, const void *source) {
    return map_get(&survey->program->regions, source);
}

bool has_host_directives(const Survey *survey, const Unit *unit) {
    const Options *options = &survey->context->options;
    int end = (unit->contains ?: unit->end)->index;
    for (int i = unit->statements.count ? unit->statements.items[0]->text->index : end; i < end;
         i++) {
        const StatementText *text = survey->program->source->texts.items[i];
        if (text->kind == TEXT_HOST_DIRECTIVE &&
            (options->openmp || options->gfortran_openacc || strcasestr(text->text, "gcc$") ||
             strcasestr(text->text, "simd")))
            return true;
    }
    return false;
}

// ---- Types ----

static bool may_be_finalized_itself(Type type) {
    return type.polymorphic || type.category == TYPE_UNKNOWN || host_type_has_finalizer(type);
}

static bool component_may_be_finalized(const Symbol *component) {
    return component->kind == SYMBOL_COMPONENT && !SYMBOL_HAS(component, POINTER) &&
           may_be_finalized_itself(component->type);
}

static bool may_be_finalized(Type type) {
    return may_be_finalized_itself(type) || host_type_has(type, component_may_be_finalized);
}

// Such a one might have a defined assignment, or be long.
static bool is_compound(const Symbol *component) {
    return component->type.category == TYPE_DERIVED || component->shape.rank ||
           symbol_is_indirect(component);
}

static bool is_quickly_assigned(Type type) {
    return !may_be_finalized_itself(type) && !host_type_has(type, is_compound);
}

// ---- Expressions ----

static void scan_value(Expr **slot, void *state);
static Activity activity_of_procedure(Survey *survey, Procedure *procedure);

// Its elements are not read.
static void scan_address(Expr **slot, void *state) {
    if (expr_root_symbol(*slot))
        expr_visit_subscripts(*slot, scan_value, state);
    else
        scan_value(slot, state);
}

// NULL unless the call is sure to reach a body in this file.
static Procedure *known_callee(const Call *call) {
    const Symbol *symbol = call->procedure;
    Procedure *callee = symbol ? symbol->procedure : NULL;
    bool dispatches = call->form == CALL_BOUND && !call->binding;
    VEC_EACH (actual, call->actuals)
        dispatches |= call->binding && *actual && (*actual)->type.polymorphic;
    dispatches |= call->object && call->object->type.polymorphic;
    return callee && !dispatches && callee->symbol == symbol && !symbol->is_dummy &&
                   !SYMBOL_HAS(symbol, POINTER) && callee->has_body && callee->unit &&
                   !callee->is_statement_function && !callee->scope->imported
               ? callee
               : NULL;
}

// No launch that is held back can fail, so these need not wait for one.
static bool asks_for_last_error(const Call *call) {
    const Symbol *symbol = call->procedure;
    const Scope *module = symbol ? scope_module(symbol->owner) : NULL;
    return module && module->unit && module->unit->is_supplied &&
           (name_is(symbol->name, "cudagetlasterror") ||
            name_is(symbol->name, "cudapeekatlasterror"));
}

static void scan_call(Scan *scan, Expr *expr) {
    const Call *call = &expr->call;
    if (calls_device_function(expr) &&
        (!call->procedure->procedure->on_host || (scan->is_offloaded && expr->rank))) {
        expr_visit_operands(expr, scan_value, scan);
        return;
    }
    if (asks_for_last_error(call))
        return;
    Procedure *callee = known_callee(call);
    if (!callee || expr->rank || (callee->is_function && may_be_finalized(expr->type))) {
        scan->fits = false;
        return;
    }
    Activity body = activity_of_procedure(scan->survey, callee);
    scan->fits &= !body.obstacle && !body.has_interruption;
    scan->launches |= body.launches;
    expr_visit_operands(expr, SYMBOL_HAS(call->procedure, ELEMENTAL) ? scan_value : scan_address,
                        scan);
}

static bool is_short(const Expr *expr) {
    int64_t count = expr->rank > 0 ? expr_element_count(expr) : EXTENT_UNKNOWN;
    return !expr->rank || (count != EXTENT_UNKNOWN && count <= MOST_HOST_ELEMENTS);
}

// MATMUL may call cuBLAS.
static void scan_intrinsic(Scan *scan, Expr *expr) {
    const Intrinsic *which = expr->intrinsic.which;
    bool moves = which->id == INTRINSIC_MOVE_ALLOC;
    if (moves)
        scan->fits &= !may_be_finalized(expr->intrinsic.arguments.items[1]->type);
    else if (which->class == INTRINSIC_CLASS_SUBROUTINE || which->id == INTRINSIC_MATMUL)
        scan->fits = false;
    else if (which->class == INTRINSIC_CLASS_TRANSFORMATIONAL)
        scan->fits &= scan->is_offloaded && needs_device(expr);
    expr_visit_operands(
        expr, moves || which->class == INTRINSIC_CLASS_INQUIRY ? scan_address : scan_value, scan);
}

static void scan_value(Expr **slot, void *state) {
    Scan *scan = state;
    Expr *expr = *slot;
    if (expr->value)
        return;
    bool was_offloaded = scan->is_offloaded;
    if (has_region(scan->survey, expr))
        scan->is_offloaded = scan->launches = true;
    const Symbol *root = expr_root_symbol(expr);
    if (root) {
        bool is_on_device = host_is_device_data(expr) ||
                            (scan->is_offloaded && host_memory(expr) == MEMORY_MANAGED);
        scan->fits &= !SYMBOL_HAS(root, VOLATILE) && !SYMBOL_HAS(root, ASYNCHRONOUS) &&
                      expr->type.category != TYPE_UNKNOWN && (is_on_device || is_short(expr));
        scan->launches |= is_on_device;
        expr_visit_subscripts(expr, scan_value, scan);
    } else if (expr->kind == EXPR_CALL) {
        scan_call(scan, expr);
    } else if (expr->kind == EXPR_INTRINSIC) {
        scan_intrinsic(scan, expr);
    } else {
        scan->fits &= expr->kind >= EXPR_OPERATION && expr->kind != EXPR_OPAQUE &&
                      expr->kind != EXPR_STAR && (expr->kind != EXPR_ARRAY || is_short(expr));
        expr_visit_operands(expr, scan_value, scan);
    }
    scan->is_offloaded = was_offloaded;
}

static void scan_given(Scan *scan, Expr *expr) {
    if (expr)
        scan_value(&expr, scan);
}

// What happens on entry and on exit.
static void scan_variables(Scan *scan, const Scope *scope) {
    VEC_EACH (item, scope->declared) {
        const Symbol *symbol = *item;
        if (symbol->kind != SYMBOL_VARIABLE)
            continue;
        if (!SYMBOL_HAS(symbol, POINTER) && (!symbol->is_dummy || SYMBOL_HAS(symbol, INTENT_OUT)))
            scan->fits &= !may_be_finalized(symbol->type);
        scan_given(scan, symbol->length);
        for (int d = 0; symbol->shape.bounds && d < symbol->shape.rank; d++) {
            scan_given(scan, symbol->shape.bounds[d].lower);
            scan_given(scan, symbol->shape.bounds[d].upper);
        }
    }
}

// ---- Statements ----

static void scan_offloaded(Stmt *stmt, void *scan) {
    stmt_visit_expressions(stmt, scan_value, scan);
    stmt_visit_children(stmt, scan_offloaded, scan);
}

// Its body is device code.
static void scan_kernel_loop(Scan *scan, LoopDirective *directive) {
    for (int axis = 0; axis < LOOP_AXES; axis++) {
        scan_given(scan, directive->launch.grid[axis]);
        scan_given(scan, directive->launch.block[axis]);
    }
    scan_given(scan, directive->launch.bytes);
    scan_given(scan, directive->launch.stream);
    VEC_EACH (level, directive->levels)
        stmt_visit_expressions(level->loop, scan_value, scan);
    scan->launches = true;
}

// The runtime sees the launch of a CUDA C kernel too.
static void scan_launch(Scan *scan, Stmt *stmt) {
    const Chevrons *chevrons = stmt->call.chevrons;
    scan_given(scan, chevrons->grid);
    scan_given(scan, chevrons->block);
    scan_given(scan, chevrons->bytes);
    scan_given(scan, chevrons->stream);
    scan->fits &= stmt->call.expr->kind == EXPR_CALL;
    expr_visit_operands(stmt->call.expr, scan_address, scan);
    scan->launches = true;
}

static void scan_allocation(Scan *scan, Stmt *stmt) {
    VEC_EACH (object, stmt->allocate.objects) {
        scan->fits &= host_is_device_data(*object) && !may_be_finalized((*object)->type);
        scan_address(object, scan);
    }
    VEC_EACH (option, stmt->allocate.options)
        scan_given(scan, option->value);
}

// All but the statements inside it that are host code.
static void scan_statement(Scan *scan, Stmt *stmt) {
    if (stmt->kind != STMT_KERNEL_LOOP && has_region(scan->survey, stmt)) {
        scan->is_offloaded = scan->launches = true;
        scan_offloaded(stmt, scan);
        return;
    }
    switch (stmt->kind) {
    case STMT_KERNEL_LOOP: scan_kernel_loop(scan, stmt->kernel_loop.checked); return;
    case STMT_CALL:
        if (!stmt->call.chevrons)
            break;
        scan_launch(scan, stmt);
        return;
    case STMT_ASSIGNMENT:
        scan->fits &=
            stmt->assignment.defined || is_quickly_assigned(stmt->assignment.target->type);
        break;
    case STMT_POINTER_ASSIGNMENT:
    case STMT_NULLIFY:
    case STMT_ASSOCIATE: stmt_visit_expressions(stmt, scan_address, scan); return;
    case STMT_ALLOCATE:
    case STMT_DEALLOCATE: scan_allocation(scan, stmt); return;
    case STMT_BLOCK: scan_variables(scan, stmt->block.scope); return;
    case STMT_IF:
        VEC_EACH (arm, stmt->arms)
            scan->fits &= !arm->host_body.count;
        break;
    case STMT_DO:
    case STMT_SELECT_CASE:
    case STMT_EXIT:
    case STMT_CYCLE:
    case STMT_CONTINUE:
    case STMT_RETURN:
    case STMT_STOP: break;
    default: scan->fits = !stmt_is_executable(stmt); return;
    }
    stmt_visit_expressions(stmt, scan_value, scan);
}

// Adds statements that follow what the activity has so far.
static void add_sequence(Survey *survey, Activity *whole, StmtList statements) {
    VEC_EACH (stmt, statements) {
        Activity part = activity_of(survey, *stmt);
        whole->obstacle = whole->obstacle ?: part.obstacle;
        whole->may_cycle |= part.may_cycle;
        if (part.obstacle)
            continue;
        whole->launches |= part.launches;
        whole->always_launches |= part.always_launches && !whole->may_cycle;
        whole->has_interruption |= part.has_interruption;
    }
}

static void add_arms(Survey *survey, Activity *whole, ArmList arms) {
    bool has_default = false, all_launch = true;
    VEC_EACH (arm, arms) {
        Activity part = {0};
        add_sequence(survey, &part, arm->body);
        whole->launches |= part.launches;
        whole->may_cycle |= part.may_cycle;
        whole->has_interruption |= part.obstacle || part.has_interruption;
        has_default |= arm_is_default(arm);
        all_launch &= part.always_launches || part.obstacle;
    }
    whole->always_launches |= whole->launches && has_default && all_launch;
}

// A loop with trips that launch nothing could hold the launches before it back for any time.
static void add_loop(Survey *survey, Activity *whole, Stmt *loop) {
    Activity body = {0};
    add_sequence(survey, &body, loop->loop.body);
    whole->obstacle = whole->obstacle ?: body.obstacle ?: body.always_launches ? NULL : loop;
    whole->launches |= body.launches;
    whole->always_launches |= body.always_launches;
    whole->has_interruption = body.has_interruption;
}

static Activity *remember(Survey *survey, const void *key, Activity activity) {
    Activity *kept = ARENA_NEW(&survey->context->arena, Activity);
    *kept = activity;
    map_put(&survey->context->arena, &survey->activities, key, kept);
    return kept;
}

Activity activity_of(Survey *survey, Stmt *stmt) {
    const Activity *known = map_get(&survey->activities, stmt);
    if (known)
        return *known;
    Scan scan = {survey, .fits = true};
    scan_statement(&scan, stmt);
    Activity activity = {scan.fits ? NULL : stmt, scan.launches, scan.launches,
                         .may_cycle = stmt->kind == STMT_CYCLE};
    switch (stmt->kind) {
    case STMT_IF: add_arms(survey, &activity, stmt->arms); break;
    case STMT_SELECT_CASE: add_arms(survey, &activity, stmt->select.arms); break;
    case STMT_DO: add_loop(survey, &activity, stmt); break;
    case STMT_ASSOCIATE:
    case STMT_BLOCK: add_sequence(survey, &activity, stmt->block.body); break;
    default: break;
    }
    return *remember(survey, stmt, activity);
}

// It counts as interrupted while it is being surveyed, so a recursive call does not fit.
static Activity activity_of_procedure(Survey *survey, Procedure *procedure) {
    static const Activity unknown = {.has_interruption = true};
    Activity *kept = map_get(&survey->activities, procedure);
    if (kept || survey->call_depth == MOST_CALL_DEPTH)
        return kept ? *kept : unknown;
    kept = remember(survey, procedure, unknown);
    survey->call_depth++;
    Scan scan = {survey, .fits = !has_host_directives(survey, procedure->unit)};
    scan_variables(&scan, procedure->scope);
    Activity body = {.has_interruption = !scan.fits};
    add_sequence(survey, &body, procedure->unit->statements);
    survey->call_depth--;
    return *kept = body;
}
