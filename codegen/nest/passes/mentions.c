// Finds where a nest's body names the host's data, and how much of each designator the host
// can work out before the launch: `grid%u` of `grid%u(i, j)`, and all of `grid%dx`. Mentions of the
// same part form a group.
#include "codegen/nest/analysis.h"
#include "codegen/nest/passes/arrays.h"
#include "frontend/ast/intrinsics/intrinsics.h"
#include "frontend/sema/rules/host_data.h"

typedef struct Walk {
    Analysis *analysis;
    Arena *arena;
    const Procedure *owner;
    MentionList mentions;
    const StatementText *text;
} Walk;

static bool is_outside(const Walk *walk, const Symbol *root) {
    return root && root->owner->procedure != walk->owner && !root->predefined &&
           !SYMBOL_HAS(root, PARAMETER);
}

// Those of device arrays are left to the kernel, since the array may be absent.
static bool is_host_inquiry(const Walk *walk, const Expr *expr) {
    if (expr->kind != EXPR_INTRINSIC || expr->intrinsic.which->class != INTRINSIC_CLASS_INQUIRY ||
        expr->rank || !expr->intrinsic.arguments.count || !expr->intrinsic.arguments.items[0])
        return false;
    const Expr *subject = expr->intrinsic.arguments.items[0];
    IntrinsicId id = expr->intrinsic.which->id;
    return is_outside(walk, expr_root_symbol(subject)) &&
           (host_is_out_of_reach(subject) || id == INTRINSIC_PRESENT);
}

static void mention(Walk *walk, Expr *expr, const Symbol *dummy);

static void mention_at(Expr **expr, void *walk) {
    mention(walk, *expr, NULL);
}

static void mention_actuals(Walk *walk, Call *call) {
    bool object_is_passed = false;
    for (int i = 0; i < call->actuals.count; i++) {
        object_is_passed |= call->actuals.items[i] == call->object;
        mention(walk, call->actuals.items[i], host_dummy_of(call, i));
    }
    if (!object_is_passed)
        call->object = NULL;
}

// `dummy` is what it is passed to, if anything.
static void mention(Walk *walk, Expr *expr, const Symbol *dummy) {
    if (!expr || expr->value)
        return;
    const Symbol *root = expr_root_symbol(expr);
    if (is_outside(walk, root) || is_host_inquiry(walk, expr))
        VEC_PUSH(walk->arena, &walk->mentions,
                 (Mention){flow_data_behind(dummy, expr), NULL, walk->text,
                           dummy && SYMBOL_HAS(dummy, OPTIONAL),
                           dummy && symbol_is_indirect(dummy)});
    if (expr->kind == EXPR_CALL)
        mention_actuals(walk, &expr->call);
    else if (root)
        expr_visit_subscripts(expr, mention_at, walk);
    else if (!is_host_inquiry(walk, expr))
        expr_visit_operands(expr, mention_at, walk);
}

// The text of a BLOCK's variable is its declaration, and that of a LOCAL one is its loop's heading.
static void walk_symbol(Walk *walk, Symbol *symbol) {
    if (!symbol || symbol->kind != SYMBOL_VARIABLE)
        return;
    mention(walk, symbol->length, NULL);
    for (int d = 0; d < symbol->shape.rank; d++) {
        mention(walk, symbol->shape.bounds[d].lower, NULL);
        mention(walk, symbol->shape.bounds[d].upper, NULL);
    }
}

static void walk_stmt(Stmt *stmt, void *state) {
    Walk *walk = state;
    walk->text = stmt->text;
    if (stmt->kind == STMT_DECLARATION)
        VEC_EACH (entity, stmt->declaration.entities)
            walk_symbol(walk, entity->symbol);
    if (!stmt_is_executable(stmt) || stmt->kind == STMT_KERNEL_LOOP)
        return;
    if (stmt->kind == STMT_BLOCK && stmt->synthetic)
        VEC_EACH (local, stmt->block.scope->declared)
            walk_symbol(walk, *local);
    if (stmt->kind != STMT_IF && stmt->kind != STMT_WHERE) {
        stmt_visit_expressions(stmt, mention_at, walk);
        stmt_visit_children(stmt, walk_stmt, walk);
        return;
    }
    VEC_EACH (arm, stmt->arms) {
        walk->text = arm->text;
        mention(walk, arm->condition, NULL);
        VEC_EACH (inner, arm->body)
            walk_stmt(*inner, walk);
    }
}

// ---- What the host can work out ----

// The first part that is not on the host, or else the longest that the host can name. `stopped` is
// set when it is a host array, or device data, so that nothing more may be added.
static Expr *known_part(const Walk *walk, Expr *expr, bool *stopped) {
    Expr *base = expr_base(expr);
    Expr *part = base ? known_part(walk, base, stopped) : NULL;
    if (*stopped)
        return part;
    bool is_element = expr->kind == EXPR_SUBSCRIPT && !expr->rank &&
                      host_can_locate(walk->arena, &walk->analysis->changes, expr);
    if (base && !is_element && (expr->kind != EXPR_COMPONENT || base->rank)) {
        *stopped = true;
        return part;
    }
    *stopped = !host_is_out_of_reach(expr);
    return expr;
}

// A small host structure is passed whole if the loop indexes an array in it.
static Expr *enclosing_structure(Expr *array) {
    if (array->kind != EXPR_COMPONENT || symbol_is_indirect(array->component.symbol))
        return NULL;
    Expr *object = array->component.base;
    return !object->type.polymorphic && type_size(object->type) <= MOST_BYTES_BY_VALUE ? object
                                                                                       : NULL;
}

static bool host_can_answer(const Walk *walk, Expr *inquiry) {
    ExprList arguments = inquiry->intrinsic.arguments;
    bool can = host_can_locate(walk->arena, &walk->analysis->changes, arguments.items[0]);
    for (int i = 1; i < arguments.count; i++)
        can = can && host_can_compute(walk->arena, &walk->analysis->changes, arguments.items[i]);
    return can;
}

static Expr *part_to_capture(const Walk *walk, Expr *expr) {
    Checker *checker = &walk->analysis->checker;
    Context *context = checker->context;
    if (expr->kind == EXPR_INTRINSIC) {
        if (host_can_answer(walk, expr))
            return expr;
        diag_unsupported(context, expr->span.location,
                         "in a loop kernel, an inquiry about host data that varies");
        return NULL;
    }
    bool stopped = false;
    Expr *part = known_part(walk, expr, &stopped);
    return part->rank && host_is_out_of_reach(part) ? enclosing_structure(part) ?: part : part;
}

// ---- Grouping ----

// If a structure is passed whole, so must its parts be, or they would be separate copies.
static Expr *shortest_captured(MentionList mentions, Expr *part) {
    Expr *shortest = part;
    for (Expr *inner = part; host_is_out_of_reach(inner) && expr_base(inner);
         inner = expr_base(inner)) {
        if (inner->kind == EXPR_COMPONENT && symbol_is_indirect(inner->component.symbol))
            break;
        VEC_EACH (other, mentions)
            if (other->part && expr_same(other->part, expr_base(inner)))
                shortest = expr_base(inner);
    }
    return shortest;
}

static Group *group_for(Walk *walk, const Mention *mention) {
    Analysis *analysis = walk->analysis;
    Expr *part = mention->part;
    // An associate name for an array may have bounds of its own.
    Expr *key = part->rank ? part : flow_resolve(walk->arena, part);
    VEC_EACH (group, analysis->groups)
        if (expr_same(group->datum.key, key))
            return group;
    VEC_PUSH(walk->arena, &analysis->groups,
             (Group){.datum.key = key, .source = part, .text = mention->text});
    return &VEC_LAST(analysis->groups);
}

void group_mentions(Nest *nest) {
    Analysis *analysis = nest->analysis;
    Walk walk = {analysis, ARENA_OF(&analysis->checker), .owner = nest->owner};
    VEC_EACH (level, analysis->levels) {
        walk.text = level->loop->text;
        VEC_EACH (local, level->locals)
            walk_symbol(&walk, *local);
    }
    VEC_EACH (stmt, nest->iteration)
        walk_stmt(*stmt, &walk);
    VEC_EACH (item, walk.mentions)
        item->part = part_to_capture(&walk, item->expr);
    VEC_EACH (item, walk.mentions) {
        if (!item->part)
            continue;
        item->part = shortest_captured(walk.mentions, item->part);
        Group *group = group_for(&walk, item);
        VEC_PUSH(walk.arena, &group->mentions, item);
    }
    VEC_EACH (group, analysis->groups)
        VEC_EACH (item, group->mentions)
            map_put(walk.arena, &analysis->parts, (*item)->part, group);
}

// A pointer or an allocatable with no data is absent to an optional dummy.
bool group_may_be_absent(const Group *group) {
    const Symbol *whole = expr_whole_symbol(group->source);
    bool is_passed_on = false;
    VEC_EACH (mention, group->mentions)
        is_passed_on |= (*mention)->may_be_absent;
    return whole && (SYMBOL_HAS(whole, OPTIONAL) || (symbol_is_indirect(whole) && is_passed_on));
}

static bool guards_all(const Step *guard, StepList steps) {
    VEC_EACH (step, steps) {
        const Step *around = (*step)->guard;
        while (around && around != guard)
            around = around->guard;
        if (!around)
            return false;
    }
    return true;
}

// The host cannot ask whether a pointer is defined, or where an array of assumed size ends. So it
// tests the conditions under which the body uses such data.
void find_provisos(Analysis *analysis, Group *group) {
    Arena *arena = ARENA_OF(&analysis->checker);
    StepList steps = group->datum.steps;
    if (!steps.count || group->source->rank ||
        !(goes_through_pointer(group->source) ||
          expr_root_symbol(group->source)->shape.kind == SHAPE_ASSUMED_SIZE))
        return;
    for (const Step *step = steps.items[0]; !is_unconditional(analysis, step); step = step->guard) {
        const Test *test = step->guard->test;
        if (test->condition && test->text && guards_all(step->guard, steps) &&
            host_can_compute(arena, &analysis->changes, test->condition))
            VEC_PUSH(arena, &group->provisos,
                     (Proviso){test->condition, step->guard->holds, test->text});
    }
}
