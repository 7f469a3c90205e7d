// Builds the regions of FORALL: a nest for each assignment in it, under the loops and masks around
// that. An array that another iteration may store is read from a snapshot, which the region takes
// just before; so is one in a mask or a limit that any assignment under it may change.
#include "codegen/nest/build/builder.h"
#include "frontend/ast/copy.h"
#include "frontend/ast/intrinsics/intrinsics.h"
#include "frontend/effects/overlap.h"

// What stands around an assignment, from the inside out: one of an index, a mask and a WHERE's arm.
typedef struct Around {
    const struct Around *outer;
    const StatementText *text;
    LoopControl control;
    Expr *mask;
    bool holds; // of an array mask: the value that it must have
} Around;

// ---- Snapshots ----

typedef struct Search {
    Builder *b;
    const Expr *own_target; // whose element the expression may read before it is stored; or NULL
    bool is_elementwise;
} Search;

// Whether what one iteration reads of `read`, no other stores of `target`.
static bool is_own_element(const Builder *b, const Expr *target, const Expr *read) {
    if (expr_same(target, read))
        return true;
    if (target->kind != EXPR_SUBSCRIPT || read->kind != EXPR_SUBSCRIPT ||
        !expr_same(target->subscript.base, read->subscript.base))
        return false;
    for (int d = 0; d < read->subscript.subscripts.count; d++) {
        const Expr *x = target->subscript.subscripts.items[d],
                   *y = read->subscript.subscripts.items[d];
        if (!expr_same(x, y) && (x->kind == EXPR_RANGE || y->kind == EXPR_RANGE || x->rank ||
                                 y->rank || depends_on_index(b, x) || depends_on_index(b, y)))
            return false;
    }
    return true;
}

// The array to copy: the first part of the designator that the device can reach.
static Expr *whole_array_in(Expr *designator) {
    Expr *found = NULL;
    for (Expr *part = designator; part && host_memory(part) >= MEMORY_MANAGED;
         part = expr_base(part))
        if (expr_whole_symbol(part) && expr_whole_symbol(part)->shape.rank)
            found = part;
    return found;
}

static void refuse_dependence(Builder *b, const Expr *expr) {
    diag_unsupported(b->checker.context, expr->span.location,
                     "a FORALL on the device that assigns what it reads through %s",
                     expr->kind == EXPR_CALL ? "a function" : describe_expr(&b->checker, expr));
    diag_note(b->checker.context, NOWHERE, "assign to another array, and then copy that");
}

static void take_snapshot(Builder *b, Expr *designator) {
    Expr *array = whole_array_in(designator);
    if (!array || depends_on_index(b, array) || !host_is_direct(array)) {
        refuse_dependence(b, designator);
        return;
    }
    VEC_EACH (snapshot, b->snapshots)
        if (expr_same(snapshot->array, array))
            return;
    VEC_PUSH(b->arena, &b->snapshots, (Snapshot){array, hold(b, array)});
}

// A scalar that no index changes is evaluated before the nest.
static void find_dependences(Expr **slot, void *state) {
    Search inner = *(Search *)state;
    Builder *b = inner.b;
    Expr *expr = *slot;
    if (expr->value || (!expr->rank && !depends_on_index(b, expr)) ||
        (expr->kind == EXPR_INTRINSIC && expr->intrinsic.which->class == INTRINSIC_CLASS_INQUIRY))
        return;
    bool is_variable = expr_is_variable(expr);
    bool is_safe = is_variable && inner.own_target && inner.is_elementwise &&
                   is_own_element(b, inner.own_target, expr);
    VEC_EACH (target, b->targets)
        if (is_variable && !is_safe && store_may_change(*target, expr, false))
            take_snapshot(b, expr);
        else if (expr->kind == EXPR_CALL && callee_may_read(b, expr, *target))
            refuse_dependence(b, expr);
    inner.is_elementwise &= is_elemental_reference(expr);
    (is_variable ? expr_visit_subscripts : expr_visit_operands)(expr, find_dependences, &inner);
}

static void take_snapshots(Builder *b, Expr *expr, const Expr *own_target) {
    b->snapshots.count = 0;
    if (expr)
        find_dependences(&expr, &(Search){b, own_target, true});
}

// For a mask or a limit, which has its value from now on.
static Expr *freeze(Builder *b, Expr *expr) {
    bool is_alone = b->targets.count == 1 && expr && !expr->rank;
    take_snapshots(b, expr, is_alone ? b->targets.items[0] : NULL);
    return localize(b, expr);
}

// ---- An assignment ----

typedef struct Fixity {
    const Builder *b;
    bool is_fixed;
} Fixity;

// Whether its shape is the same in all iterations, and a nest can take its elements one by one.
static void check_fixed(Expr **slot, void *state) {
    Fixity *fixity = state;
    Expr *expr = *slot;
    if (!depends_on_index(fixity->b, expr) || (!expr->rank && expr->kind != EXPR_RANGE))
        return;
    if (expr_root_symbol(expr)) {
        for (const Expr *part = expr; part; part = expr_base(part))
            fixity->is_fixed &= !expr_whole_symbol(part) || !expr_whole_symbol(part)->shape.rank ||
                                !depends_on_index(fixity->b, part);
        expr_visit_subscripts(expr, check_fixed, fixity);
    } else {
        fixity->is_fixed &= is_elemental_reference(expr) && device_computes(expr);
        expr_visit_operands(expr, check_fixed, fixity);
    }
}

static bool can_share_out_elements(const Builder *b, const Stmt *stmt, const Around *around) {
    Fixity fixity = {b, stmt->assignment.target->rank > 0};
    for (; around; around = around->outer)
        fixity.is_fixed &= !around->mask || !around->mask->rank;
    stmt_visit_expressions((Stmt *)stmt, check_fixed, &fixity);
    return fixity.is_fixed;
}

typedef struct IndexUse {
    const Symbol *index;
    bool is_found;
} IndexUse;

static void find_index(Expr **expr, void *state) {
    IndexUse *use = state;
    use->is_found |= (*expr)->kind == EXPR_VARIABLE && (*expr)->symbol == use->index;
    expr_visit_operands(*expr, find_index, use);
}

// The first subscript of the target that has the index.
static int place_in_target(const Expr *target, const Expr *index) {
    int place = MAX_RANK;
    for (; target; target = expr_base(target))
        for (int d = 0; target->kind == EXPR_SUBSCRIPT && d < target->subscript.subscripts.count;
             d++) {
            IndexUse use = {index->symbol, false};
            find_index(&target->subscript.subscripts.items[d], &use);
            place = use.is_found && d < place ? d : place;
        }
    return place;
}

// Threads that are side by side then store elements that are.
static void order_by_target(LoopControlList loops, const Expr *target) {
    for (int i = 1; i < loops.count; i++)
        for (int j = i; j > 0 && place_in_target(target, loops.items[j].variable) <
                                     place_in_target(target, loops.items[j - 1].variable);
             j--) {
            LoopControl kept = loops.items[j];
            loops.items[j] = loops.items[j - 1];
            loops.items[j - 1] = kept;
        }
}

static bool has_fixed_limits(const Builder *b, const LoopControl *control) {
    return !depends_on_index(b, control->first) && !depends_on_index(b, control->last) &&
           !depends_on_index(b, control->step);
}

static Stmt *under_mask(Builder *b, const Around *around, StmtList body) {
    Stmt *stmt = make_if(b, around->mask, around->holds ? body : (StmtList){0});
    if (around->mask->rank)
        stmt->kind = STMT_WHERE;
    if (!around->holds)
        VEC_PUSH(b->arena, &stmt->arms, (Arm){b->text, b->span.location, .body = body});
    return stmt;
}

// A loop whose limits depend on another's index stays in the body.
static void launch_under(Builder *b, const Around *around, LoopControlList loops,
                         Stmt *assignment) {
    StmtList body = list_of(b, assignment);
    for (; around; around = around->outer) {
        b->text = around->text;
        if (around->mask)
            body = list_of(b, under_mask(b, around, body));
        else if (has_fixed_limits(b, &around->control) && loops.count < MAX_RANK)
            VEC_PUSH(b->arena, &loops, around->control);
        else
            body = list_of(b, make_do(b, around->control, body));
    }
    b->text = assignment->text;
    order_by_target(loops, assignment->assignment.target);
    launch(b, loops, body);
}

static void snapshot_subscript(Expr **subscript, void *b) {
    find_dependences(subscript, &(Search){.b = b});
}

// The target's own array must not be taken for its snapshot, so only its subscripts see those.
static Expr *with_frozen_subscripts(Builder *b, Expr *target) {
    if (!expr_base(target) || !depends_on_index(b, target))
        return target;
    Expr *own = expr_on_base(b->arena, copy_node(b->arena, target),
                             with_frozen_subscripts(b, expr_base(target)));
    if (own->kind == EXPR_SUBSCRIPT)
        VEC_EACH (subscript, own->subscript.subscripts)
            if (depends_on_index(b, *subscript) &&
                reads_target(b, *subscript, b->targets.items[0])) {
                b->snapshots.count = 0;
                snapshot_subscript(subscript, b);
                *subscript = localize(b, *subscript);
            }
    b->snapshots.count = 0;
    return own;
}

static void build_one_assignment(Builder *b, const Stmt *stmt, const Around *around) {
    Expr *target = stmt->assignment.target, *value = stmt->assignment.value, *index[MAX_RANK];
    b->span = stmt->span;
    b->targets = targets_in(b, stmt);
    if (host_memory(target) == MEMORY_CONSTANT)
        diag_unsupported(b->checker.context, target->span.location,
                         "assigning constant data in FORALL");
    bool takes_elements = can_share_out_elements(b, stmt, around);
    take_snapshots(b, value, target);
    Array *source = takes_elements ? prepare(b, value, false) : NULL;
    value = takes_elements ? NULL : localize(b, value);
    target = with_frozen_subscripts(b, target);
    b->snapshots.count = 0;
    LoopControlList loops = {0};
    if (takes_elements) {
        Array *array = prepare(b, target, false);
        conform(b, array, source);
        if (has_failed(b))
            return;
        loops = loops_over_array(b, array, index);
        target = element_of(b, array, index);
        value = element_of(b, source, index);
    } else {
        target = locate(b, target);
    }
    launch_under(b, around, loops, make_assignment(b, target, value));
}

// ---- The construct ----

static const Around *surround(Builder *b, const Around *outer, Around around) {
    Around *own = ARENA_NEW(b->arena, Around);
    *own = around;
    own->outer = outer;
    own->text = b->text;
    return own;
}

static Expr *limit(Builder *b, Expr *expr) {
    return !expr ? NULL : depends_on_index(b, expr) ? freeze(b, expr) : let(b, expr);
}

static void build_statement(Builder *b, const Stmt *stmt, const Around *around);

static Expr *has_iterations(Builder *b, const LoopControl *control) {
    Expr *up =
        make_operation(b, make_index(b, control->first), OP_LE, make_index(b, control->last));
    if (!control->step)
        return up;
    return make_merge(
        b, up,
        make_operation(b, make_index(b, control->first), OP_GE, make_index(b, control->last)),
        make_operation(b, make_index(b, control->step), OP_GT, make_integer(b, 0)));
}

// The host evaluates the scalars that no index changes, which may be invalid if nothing uses them.
static void go_on_only_if(Builder *b, Expr *condition) {
    if (!condition->value)
        enter_branch(b, &add_action(b, (Action){ACTION_IF, .value = condition})->then);
}

static void build_loops(Builder *b, const Stmt *stmt, const Around *around) {
    Branch outer = {b->actions, b->known};
    Expr *runs = make_logical(b, true);
    b->targets = targets_in(b, stmt);
    VEC_EACH (control, stmt->loop.controls) {
        const Symbol *written = control->variable->symbol;
        Expr *index = new_host_variable(b, "", control->variable->type);
        index->symbol->name = written->name;
        around = surround(b, around,
                          (Around){.control = {index, limit(b, control->first),
                                               limit(b, control->last), limit(b, control->step)}});
        map_put(b->arena, &b->indices, written, index);
        map_put(b->arena, &b->indices, index->symbol, index);
        if (has_fixed_limits(b, &around->control))
            runs = make_operation(b, runs, OP_AND, has_iterations(b, &around->control));
    }
    go_on_only_if(b, runs);
    bool was_masked = b->is_masked;
    Expr *mask = stmt->loop.condition;
    if (mask && !depends_on_index(b, mask) && !needs_device(mask) && !was_masked) {
        mask = let(b, mask);
        go_on_only_if(b, mask);
    } else if (mask) {
        mask = freeze(b, mask);
        b->is_masked = true;
    }
    if (mask)
        around = surround(b, around, (Around){.mask = mask, .holds = true});
    VEC_EACH (inner, stmt->loop.body)
        build_statement(b, *inner, around);
    b->is_masked = was_masked;
    leave_branch(b, outer);
}

static void build_arms(Builder *b, const Stmt *stmt, const Around *around) {
    VEC_EACH (arm, stmt->arms) {
        b->text = arm->text;
        b->targets = targets_in(b, stmt);
        Expr *mask = freeze(b, arm->condition);
        const Around *inside =
            mask ? surround(b, around, (Around){.mask = mask, .holds = true}) : around;
        around = mask ? surround(b, around, (Around){.mask = mask}) : around;
        VEC_EACH (inner, arm->body)
            build_statement(b, *inner, inside);
    }
}

static void build_statement(Builder *b, const Stmt *stmt, const Around *around) {
    b->text = stmt->text;
    if (stmt->kind == STMT_FORALL)
        build_loops(b, stmt, around);
    else if (stmt->kind == STMT_WHERE)
        build_arms(b, stmt, around);
    else if (stmt->kind == STMT_ASSIGNMENT)
        build_one_assignment(b, stmt, around);
}

void build_forall(Builder *b, const Stmt *stmt) {
    build_statement(b, stmt, NULL);
}
