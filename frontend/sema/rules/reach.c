// Finds what each device procedure reaches: the procedures that it calls, directly or not, and the
// variables that it names but does not own. Imported procedures are checked as they are reached.
#include "frontend/ast/intrinsics/cuda_intrinsics.h"
#include "frontend/ast/intrinsics/intrinsics.h"
#include "frontend/ast/linkage.h"
#include "frontend/sema/parts.h"

#include <string.h>

typedef struct Reach {
    Checker *checker;
    Procedure *procedure;
    ProcedureList found;
    Map seen;        // the procedures in `found`
    Map definitions; // linkage Name to the Procedure of this file that has its body
    Map named;       // the symbols and callees of `procedure` so far
    int loop_depth;  // around the statement being scanned
} Reach;

static void find_procedure(Reach *reach, Procedure *procedure) {
    if (map_get(&reach->seen, procedure))
        return;
    map_put(ARENA_OF(reach->checker), &reach->seen, procedure, procedure);
    VEC_PUSH(ARENA_OF(reach->checker), &reach->found, procedure);
}

static bool is_first_mention(Reach *reach, void *entity) {
    bool first = !map_get(&reach->named, entity);
    map_put(ARENA_OF(reach->checker), &reach->named, entity, entity);
    return first;
}

static Name linkage_name(Context *context, const Procedure *procedure) {
    const char *text = linkage_procedure(context, procedure);
    return names_intern(&context->arena, &context->names, text, strlen(text));
}

// The families of operations in rt/modules.
static void note_operation(DeviceFacts *facts, const char *label) {
    facts->synchronizes |=
        text_after(label, "cuf_device_sync") || text_after(label, "cuf_device_warp");
    facts->communicates |= facts->synchronizes;
}

static void note_intrinsic(DeviceFacts *facts, const CudaIntrinsic *intrinsic) {
    facts->synchronizes |= cuda_intrinsic_waits(intrinsic);
    facts->communicates |= cuda_intrinsic_communicates(intrinsic);
    facts->has_atomics |= intrinsic->family == CUDA_ATOMIC || intrinsic->family == CUDA_CACHE;
}

static void note_call(Reach *reach, Expr *expr) {
    Call *call = &expr->call;
    DeviceFacts *facts = &reach->procedure->facts;
    Procedure *callee = call->procedure ? call->procedure->procedure : NULL;
    if (!callee || !callee->on_device || callee->is_kernel)
        return;
    if (callee->cuda_intrinsic) {
        note_intrinsic(facts, callee->cuda_intrinsic);
        return;
    }
    if (callee->symbol != call->procedure) {
        check_unsupported(reach->checker, call->name_span.location,
                          "calling '%s' through a pointer or PROCEDURE statement in device code",
                          call->procedure->name);
        return;
    }
    if (call->binding && !SYMBOL_HAS(call->binding, NON_OVERRIDABLE))
        VEC_EACH (actual, call->actuals)
            facts->dispatches |= *actual && (*actual)->type.polymorphic;
    facts->dispatches |= call->object && call->object->type.polymorphic;
    if (text_after(callee->symbol->binding_label ?: "", "cuf_device_")) {
        note_operation(facts, callee->symbol->binding_label);
        return;
    }
    if (!callee->has_body) {
        callee->definition =
            map_get(&reach->definitions, linkage_name(reach->checker->context, callee));
        facts->calls_external |= !callee->definition && !linkage_is_library_function(callee);
        callee = callee->definition;
    }
    if (callee && is_first_mention(reach, callee)) {
        VEC_PUSH(ARENA_OF(reach->checker), &facts->callees, callee);
        find_procedure(reach, callee);
    }
}

static bool owns(const Procedure *procedure, const Symbol *symbol) {
    // A separate module procedure's dummies belong to its interface.
    bool is_argument = symbol == procedure->result;
    VEC_EACH (dummy, procedure->dummies)
        is_argument |= *dummy == symbol;
    return is_argument || symbol->owner->procedure == procedure;
}

static void report_capture(Reach *reach, const Symbol *symbol, Location at) {
    Context *context = reach->checker->context;
    const Procedure *user = reach->procedure;
    if (symbol->memory != MEMORY_HOST && symbol->memory != MEMORY_PINNED) {
        diag_unsupported(context, at, "'%s' in device code, since it is not in a module",
                         symbol->name);
        diag_note(context, NOWHERE, "pass it as an argument");
        return;
    }
    diag_error(context, at, "'%s' is in host memory, so %s '%s' cannot use it", symbol->name,
               user->is_kernel ? "kernel" : "device procedure", user->symbol->name);
    diag_note(context, symbol->location,
              "declare it device, managed, constant or a parameter, or pass it as an argument");
}

static void note_variable(Reach *reach, Symbol *symbol, Location at) {
    DeviceFacts *facts = &reach->procedure->facts;
    facts->communicates |= SYMBOL_HAS(symbol, VOLATILE);
    facts->has_volatiles |= SYMBOL_HAS(symbol, VOLATILE);
    if (symbol->predefined || SYMBOL_HAS(symbol, PARAMETER) || owns(reach->procedure, symbol))
        return;
    const Procedure *owner = symbol->owner->procedure;
    bool is_module_shared = symbol->memory == MEMORY_SHARED && symbol->owner->kind == SCOPE_MODULE;
    if (!(owner && owner->on_device) && !is_module_shared && !linkage_has_record(symbol) &&
        !linkage_has_locator(symbol)) {
        report_capture(reach, symbol, at);
        return;
    }
    if (!is_first_mention(reach, symbol))
        return;
    VEC_PUSH(ARENA_OF(reach->checker), &facts->captures, symbol);
    if (symbol->cray_pointer)
        note_variable(reach, symbol->cray_pointer, at);
}

// Not an error, since some systems let a GPU read the host's memory. The CPU target always can.
static void note_component(Reach *reach, const Expr *expr) {
    Symbol *component = expr->component.symbol;
    const Procedure *user = reach->procedure;
    if (!SYMBOL_HAS(component, ALLOCATABLE) || component->memory != MEMORY_HOST ||
        component->may_be_managed || user->on_host || user->scope->imported ||
        !is_first_mention(reach, component))
        return;
    diag_warning(reach->checker->context, expr->span.location,
                 "component '%s' is allocated in host memory, which most GPUs cannot reach",
                 component->name);
    diag_note(reach->checker->context, component->location, "declare it managed or device");
}

static void scan_expr(Expr **slot, void *state) {
    Expr *expr = *slot;
    if (!expr || expr->value)
        return;
    if (expr->kind == EXPR_VARIABLE)
        note_variable(state, expr->symbol, expr->span.location);
    if (expr->kind == EXPR_COMPONENT)
        note_component(state, expr);
    if (expr->kind == EXPR_INTRINSIC && (expr->intrinsic.which->id == INTRINSIC_LOC ||
                                         expr->intrinsic.which->id == INTRINSIC_C_LOC))
        ((Reach *)state)->procedure->facts.takes_addresses = true;
    if (expr->kind == EXPR_CALL)
        note_call(state, expr);
    expr_visit_operands(expr, scan_expr, state);
}

static void scan_symbol(Reach *reach, Symbol *symbol) {
    if (!symbol || symbol->kind != SYMBOL_VARIABLE)
        return;
    scan_expr(&symbol->length, reach);
    for (int d = 0; d < symbol->shape.rank; d++) {
        scan_expr(&symbol->shape.bounds[d].lower, reach);
        scan_expr(&symbol->shape.bounds[d].upper, reach);
    }
}

static bool is_automatic_shared(const Symbol *symbol) {
    return symbol->memory == MEMORY_SHARED && !symbol->is_dummy && !symbol->cray_pointer &&
           symbol->shape.kind == SHAPE_EXPLICIT && symbol_element_count(symbol) == EXTENT_UNKNOWN;
}

static void scan_scope(Reach *reach, const Scope *scope) {
    VEC_EACH (symbol, scope->declared) {
        scan_symbol(reach, *symbol);
        if (is_automatic_shared(*symbol))
            VEC_PUSH(ARENA_OF(reach->checker), &reach->procedure->facts.automatic_shared, *symbol);
    }
}

static bool makes_open_loop(const Reach *reach, const Stmt *stmt) {
    if (stmt->kind == STMT_DO)
        return !stmt->loop.controls.count;
    if (stmt->kind == STMT_EXIT || stmt->kind == STMT_CYCLE || stmt->kind == STMT_RETURN)
        return reach->loop_depth > (stmt->kind == STMT_CYCLE);
    return stmt->kind == STMT_GOTO || stmt->kind == STMT_ARITHMETIC_IF;
}

static void scan_stmt(Stmt *stmt, void *state) {
    Reach *reach = state;
    if (!stmt_is_executable(stmt) || stmt->kind == STMT_KERNEL_LOOP)
        return;
    if (stmt->kind == STMT_BLOCK)
        scan_scope(state, stmt->block.scope);
    stmt_visit_expressions(stmt, scan_expr, state);
    reach->procedure->facts.has_open_loops |= makes_open_loop(reach, stmt);
    reach->loop_depth += stmt->kind == STMT_DO;
    stmt_visit_children(stmt, scan_stmt, state);
    reach->loop_depth -= stmt->kind == STMT_DO;
}

static void scan_procedure(Reach *reach, Procedure *procedure) {
    Checker inner = checker_in(reach->checker, procedure->scope);
    Checker *outer = reach->checker;
    check_procedure_body(&inner, procedure);
    reach->checker = &inner;
    reach->procedure = procedure;
    reach->named = (Map){0};
    VEC_EACH (dummy, procedure->dummies)
        scan_symbol(reach, *dummy);
    scan_symbol(reach, procedure->result);
    scan_scope(reach, procedure->scope);
    VEC_EACH (stmt, procedure->unit->statements)
        scan_stmt(*stmt, reach);
    reach->checker = outer;
}

// A callee's captured variable reaches it through `procedure` unless it comes to be further down.
static bool passes_through(const Procedure *procedure, const Symbol *symbol) {
    if (!symbol->owner->procedure || !symbol->owner->procedure->on_device)
        return true;
    const Procedure *host = procedure->symbol->owner->procedure;
    return host && owns(host, symbol);
}

static DeviceFacts close_facts(Arena *arena, Procedure *procedure) {
    DeviceFacts all = {.closed = true};
    Map seen = {0};
    const Procedure *next = procedure;
    for (int i = 0; next; next = i < all.callees.count ? all.callees.items[i++] : NULL) {
        const DeviceFacts *facts = &next->facts;
        all.synchronizes |= facts->synchronizes || facts->calls_external;
        all.communicates |= facts->communicates || facts->calls_external;
        all.calls_external |= facts->calls_external;
        all.has_atomics |= facts->has_atomics;
        all.has_volatiles |= facts->has_volatiles;
        all.has_open_loops |= facts->has_open_loops;
        all.takes_addresses |= facts->takes_addresses;
        all.dispatches |= facts->dispatches;
        VEC_EACH (symbol, facts->automatic_shared)
            VEC_PUSH(arena, &all.automatic_shared, *symbol);
        VEC_EACH (symbol, facts->captures)
            if (!map_get(&seen, *symbol) &&
                (next == procedure || passes_through(procedure, *symbol))) {
                map_put(arena, &seen, *symbol, *symbol);
                VEC_PUSH(arena, &all.captures, *symbol);
            }
        VEC_EACH (callee, facts->callees)
            if (!map_get(&seen, *callee)) {
                map_put(arena, &seen, *callee, *callee);
                VEC_PUSH(arena, &all.callees, *callee);
                all.recursive |= *callee == procedure;
            }
    }
    return all;
}

void reach_device_code(Checker *checker) {
    Arena *arena = ARENA_OF(checker);
    Program *program = checker->program;
    Reach reach = {.checker = checker};
    VEC_EACH (item, program->device_procedures) {
        Procedure *procedure = *item;
        const Symbol *symbol = procedure->symbol;
        find_procedure(&reach, procedure);
        if (!procedure->is_kernel && (symbol->owner->kind == SCOPE_GLOBAL ||
                                      SYMBOL_HAS(symbol, MODULE) || symbol->binding_label)) {
            map_put(arena, &reach.definitions, linkage_name(checker->context, procedure),
                    procedure);
            VEC_PUSH(arena, &program->exported, procedure);
        }
    }
    for (int i = 0; i < reach.found.count; i++)
        scan_procedure(&reach, reach.found.items[i]);
    DeviceFacts *closed = ARENA_ARRAY(arena, DeviceFacts, reach.found.count);
    for (int i = 0; i < reach.found.count; i++)
        closed[i] = close_facts(arena, reach.found.items[i]);
    for (int i = 0; i < reach.found.count; i++)
        reach.found.items[i]->facts = closed[i];
}
