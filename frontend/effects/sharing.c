// Follows a dummy through a procedure's checked statements, in the source's order, and into its
// callees. A loop's body is followed twice, so that its end comes before its start. Once the
// dummy's address has been taken, every pointer is one of its names.
#include "frontend/effects/sharing.h"

#include "frontend/ast/intrinsics/cuda_intrinsics.h"
#include "frontend/ast/intrinsics/intrinsics.h"
#include "frontend/ast/linkage.h"
#include "frontend/effects/aliasing.h"

typedef struct Walk {
    Arena *arena;
    const Procedure *procedure;
    Map names; // Symbols; each to itself if its address would be the first dummy's, or to `names`
    Map followed; // Procedure to the `progress` with which it was last entered
    Sharing sharing;
    bool has_written, has_waited, is_in_loop;
} Walk;

static const Symbol *root_of(const Expr *expr) {
    const Symbol *root = expr ? expr_root_symbol(expr) : NULL;
    return root && root->selector ? root_of(root->selector) : root;
}

static bool is_named(const Walk *walk, const Expr *expr) {
    const Symbol *root = root_of(expr);
    if (!root)
        return walk->sharing.needs_address && expr && expr_is_pointer_call(expr);
    return map_get(&walk->names, root) ||
           (walk->sharing.needs_address && (root->cray_pointer || goes_through_pointer(expr)));
}

static bool is_original(const Walk *walk, const Expr *expr) {
    const Symbol *root = root_of(expr);
    return root && map_get(&walk->names, root) == root && !goes_through_pointer(expr);
}

static void take_address(Walk *walk, const Expr *expr) {
    walk->sharing.needs_address |= is_original(walk, expr);
}

// A pointer to one element has its real address, from which only LOC could lead to the next.
static void point_to(Walk *walk, const Expr *target) {
    if (target && (target->rank || walk->procedure->facts.takes_addresses))
        take_address(walk, target);
}

static void pass_barrier(Walk *walk) {
    walk->has_waited = true;
    walk->sharing.may_send |= walk->has_written;
}

static void follow_read(Expr **slot, void *state);
static void follow_statement(Stmt *stmt, void *state);

static void access(Walk *walk, Expr *designator, bool reads, bool writes) {
    if (!root_of(designator)) {
        follow_read(&designator, walk);
        return;
    }
    expr_visit_subscripts(designator, follow_read, walk);
    if (!is_named(walk, designator))
        return;
    walk->sharing.may_send |= (reads || writes) && SYMBOL_HAS(root_of(designator), VOLATILE);
    walk->sharing.may_receive |= reads && walk->has_waited;
    walk->has_written |= writes;
}

// It grows whenever another pass through a procedure could find more.
static int progress(const Walk *walk) {
    return walk->names.entries.count + walk->has_written + walk->has_waited +
           walk->sharing.needs_address;
}

static void find_jump(Stmt *stmt, void *found) {
    *(bool *)found |= stmt->kind == STMT_GOTO || stmt->kind == STMT_ARITHMETIC_IF;
    if (stmt_is_executable(stmt))
        stmt_visit_children(stmt, find_jump, found);
}

static void follow_body(Walk *walk, const Procedure *procedure) {
    int *last = map_get(&walk->followed, procedure) ?: ARENA_NEW(walk->arena, int);
    if (*last == progress(walk))
        return;
    *last = progress(walk);
    map_put(walk->arena, &walk->followed, procedure, last);
    bool jumps = false;
    VEC_EACH (stmt, procedure->unit->statements)
        find_jump(*stmt, &jumps);
    for (int pass = 0; pass <= jumps; pass++)
        VEC_EACH (stmt, procedure->unit->statements)
            follow_statement(*stmt, walk);
}

static bool orders_memory(const Procedure *callee) {
    const CudaIntrinsic *intrinsic = callee->cuda_intrinsic;
    if (intrinsic)
        return intrinsic->family == CUDA_FENCE || text_after(intrinsic->name, "sync");
    return text_after(callee->symbol->binding_label ?: "", "cuf_device_sync");
}

// An array dummy gets a copy of its own if it needs one, but a TARGET's pointers outlive the call.
static void associate(Walk *walk, const Symbol *dummy, Expr *actual, bool has_body) {
    bool keeps_address =
        !dummy->shape.rank || (SYMBOL_HAS(dummy, TARGET) && SYMBOL_HAS(root_of(actual), TARGET));
    if (SYMBOL_HAS(dummy, POINTER) || (!has_body && SYMBOL_HAS(dummy, TARGET) && keeps_address))
        point_to(walk, actual);
    if (dummy->shape.rank && !actual->rank && actual->kind == EXPR_SUBSTRING)
        take_address(walk, actual);
    if (has_body && map_get(&walk->names, dummy) != dummy)
        map_put(walk->arena, &walk->names, dummy,
                keeps_address && is_original(walk, actual) ? (void *)dummy : &walk->names);
}

static void follow_call(Walk *walk, const Call *call) {
    const Procedure *callee = call->procedure->procedure;
    callee = callee->definition ?: callee;
    const CudaIntrinsic *intrinsic = callee->cuda_intrinsic;
    bool is_unknown = !callee->has_body && !intrinsic && !linkage_is_library_function(callee);
    for (int i = 0; i < callee->dummies.count; i++) {
        const Symbol *dummy = callee->dummies.items[i];
        Expr *actual = call->actuals.items[i];
        if (!actual)
            continue;
        bool is_value = SYMBOL_HAS(dummy, VALUE);
        access(walk, actual, is_value || !callee->has_body,
               !is_value && !callee->has_body && !SYMBOL_HAS(dummy, INTENT_IN));
        if (is_value || !root_of(actual) || !is_named(walk, actual))
            continue;
        associate(walk, dummy, actual, callee->has_body);
        walk->sharing.may_send |= intrinsic && !i && intrinsic->family == CUDA_ATOMIC;
        walk->sharing.may_receive |= is_unknown || (intrinsic && intrinsic->family == CUDA_CACHE);
    }
    if (callee->has_body)
        follow_body(walk, callee);
    else if (is_unknown || orders_memory(callee))
        pass_barrier(walk);
}

static void follow_intrinsic(Walk *walk, const Expr *call) {
    const Intrinsic *which = call->intrinsic.which;
    ExprList arguments = call->intrinsic.arguments;
    if (which->id == INTRINSIC_LOC || which->id == INTRINSIC_C_LOC)
        take_address(walk, arguments.items[0]);
    if (which->id == INTRINSIC_ASSOCIATED)
        point_to(walk, arguments.items[1]);
    for (int i = 0; i < arguments.count; i++)
        access(walk, arguments.items[i], i || which->class != INTRINSIC_CLASS_INQUIRY,
               which->id == INTRINSIC_MVBITS && i == 3);
}

static void follow_read(Expr **slot, void *state) {
    Walk *walk = state;
    Expr *expr = *slot;
    if (!expr || expr->value)
        return;
    for (int i = 0; expr->kind == EXPR_STRUCTURE && i < expr->operands.count; i++)
        if (SYMBOL_HAS(expr->type.derived->components.items[i], POINTER))
            point_to(walk, expr->operands.items[i]);
    if (root_of(expr))
        access(walk, expr, true, false);
    else if (expr->kind == EXPR_CALL)
        follow_call(walk, &expr->call);
    else if (expr->kind == EXPR_INTRINSIC)
        follow_intrinsic(walk, expr);
    else
        expr_visit_operands(expr, follow_read, walk);
    walk->sharing.may_receive |=
        walk->has_waited && expr_is_pointer_call(expr) && is_named(walk, expr);
}

static void follow_statement(Stmt *stmt, void *state) {
    Walk *walk = state;
    if (!stmt_is_executable(stmt) || stmt->kind == STMT_KERNEL_LOOP)
        return;
    bool aims = stmt->kind == STMT_POINTER_ASSIGNMENT;
    if (aims)
        point_to(walk, stmt->assignment.value);
    if (aims || (stmt->kind == STMT_ASSIGNMENT && !stmt->assignment.defined)) {
        access(walk, stmt->assignment.value, !aims, false);
        access(walk, stmt->assignment.target, false, !aims);
        return;
    }
    bool repeats = stmt->kind == STMT_DO && !walk->is_in_loop;
    walk->is_in_loop |= repeats;
    for (int pass = 0; pass <= repeats; pass++) {
        stmt_visit_expressions(stmt, follow_read, walk);
        stmt_visit_children(stmt, follow_statement, walk);
    }
    walk->is_in_loop &= !repeats;
}

Sharing sharing_of(Arena *arena, const Procedure *procedure, const Symbol *dummy) {
    Walk walk = {.arena = arena, .procedure = procedure};
    map_put(arena, &walk.names, dummy, (void *)dummy);
    follow_body(&walk, procedure);
    return walk.sharing;
}
