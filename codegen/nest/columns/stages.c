// Finds the runs of statements that can be one loop, and how far each stage must be ahead.
//
// Two statements may use the same data in the joined loop if neither assigns it; if each has its
// own values of it, as of a temporary; or if both are stages that subscript it by their indices. In
//
//     do k = 1, n;  a(k) = x(i, k)            end do
//     do k = 1, n;  y(i, k) = a(k + 1) - a(k) end do
//
// the first stage must be one trip ahead, so its delay is -1. Each stage runs as late as those
// after it allow, which keeps the windows short.
//
// Programs also give one array to two dummies, to work in place. A hand-written kernel's launch
// tests for that. Elsewhere, two dummies of one type and rank are ordered as if they were the same
// array.
#include "codegen/nest/columns/stages.h"

#include "codegen/nest/spread/costs.h"
#include "frontend/effects/dependence.h"
#include "frontend/effects/paths.h"

enum { MOST_ITEMS = 256, LARGEST_OFFSET = 8, LARGEST_CONSTANT = 1 << 30 };

Position position_of(Expr *expr) {
    int64_t value;
    if (expr_integer_value(expr, &value))
        return (Position){NULL, value};
    Position whole = {expr, 0};
    if (expr->kind != EXPR_OPERATION)
        return whole;
    Operator op = expr->operation.op;
    if (op == OP_PARENTHESES)
        return position_of(expr->operation.left);
    if (op != OP_ADD && op != OP_SUBTRACT)
        return whole;
    Position left = position_of(expr->operation.left), right = position_of(expr->operation.right);
    if ((right.base && (left.base || op == OP_SUBTRACT)) || left.offset < -LARGEST_CONSTANT ||
        left.offset > LARGEST_CONSTANT || right.offset < -LARGEST_CONSTANT ||
        right.offset > LARGEST_CONSTANT)
        return whole;
    return (Position){left.base ?: right.base,
                      left.offset + (op == OP_ADD ? right.offset : -right.offset)};
}

// ---- What a statement uses ----

// NULL for `p(k)%q` if q is a pointer, since its target is no part of that element.
static Expr *first_element(Expr *designator) {
    Expr *element = NULL;
    bool has_left = false;
    for (; designator; designator = expr_base(designator)) {
        if (designator->kind == EXPR_SUBSCRIPT)
            element = has_left ? NULL : designator;
        has_left |=
            designator->kind == EXPR_COMPONENT && SYMBOL_HAS(designator->component.symbol, POINTER);
    }
    return element;
}

Expr *element_of_step(const Joiner *joiner, const Step *step) {
    if (stays_in_first_dimension(joiner->effects, step))
        return step->expr;
    Expr *element = first_element(step->data), *written = first_element(step->expr);
    return element && written &&
                   element->subscript.subscripts.items == written->subscript.subscripts.items
               ? written
               : NULL;
}

static const Extent *extent_of(const Joiner *joiner, const Stmt *stmt) {
    return map_get(&joiner->flow->extents, stmt);
}

static bool is_within(StepRange range, const Step *step) {
    return step->index >= range.begin && step->index < range.end;
}

static Usage *use_of(Arena *arena, Item *item, Expr *data) {
    Expr *element = first_element(data);
    data = element ? element->subscript.base : data;
    VEC_EACH (use, item->uses)
        if (expr_same(use->data, data))
            return use;
    VEC_PUSH(arena, &item->uses, (Usage){.data = data, .dimensions = ~0U});
    Usage *use = &VEC_LAST(item->uses);
    for (int d = 0; d < MAX_RANK; d++)
        use->used[d] = use->assigned[d] = (Offsets){INT16_MAX, -INT16_MAX};
    return use;
}

static void widen(Offsets *offsets, int offset) {
    offsets->least = offset < offsets->least ? offset : offsets->least;
    offsets->most = offset > offsets->most ? offset : offsets->most;
}

static void add_use(Joiner *joiner, Item *item, const Step *step, int direction) {
    Usage *use = use_of(joiner->builder.arena, item, step->data);
    bool is_in_body = item->loop && is_within(steps_of_body(extent_of(joiner, item->loop)), step);
    use->writes |= step_writes(step);
    use->is_read_in_heading |= item->loop && !is_in_body && !step_writes(step);
    const Expr *element = is_in_body ? element_of_step(joiner, step) : NULL;
    unsigned dimensions = 0;
    for (int d = 0; element && d < element->subscript.subscripts.count; d++) {
        Position level = position_of(element->subscript.subscripts.items[d]);
        if (!expr_same(level.base, control_of(item)->variable) || level.offset < -LARGEST_OFFSET ||
            level.offset > LARGEST_OFFSET)
            continue;
        int offset = direction * (int)level.offset;
        dimensions |= 1U << d;
        widen(&use->used[d], offset);
        if (step_writes(step))
            widen(&use->assigned[d], offset);
    }
    use->dimensions &= dimensions;
}

// Whether control comes in only at the first step, and goes out only from the last.
static bool is_self_contained(const Flow *flow, StepRange range) {
    STEPS_EACH (step, flow, range) {
        bool is_last = step->index == range.end - 1;
        if (!step->next.count)
            return false;
        VEC_EACH (next, step->next)
            if (!is_within(range, *next) && !is_last)
                return false;
        VEC_EACH (previous, step->previous)
            if (!is_within(range, *previous) && step->index != range.begin)
                return false;
    }
    return true;
}

// Other threads may be in step with a write to shared memory.
static bool can_move(const Step *step) {
    if (step->kind >= STEP_SIDE_EFFECT)
        return false;
    if (!step_accesses(step))
        return true;
    const Symbol *root = expr_root_symbol(step->data);
    return !SYMBOL_HAS(root, VOLATILE) && !(step_writes(step) && root->memory == MEMORY_SHARED);
}

static bool is_plain_statement(const Stmt *stmt) {
    return !stmt->label &&
           (stmt->kind == STMT_ASSIGNMENT || stmt->kind == STMT_CALL || stmt->kind == STMT_IF ||
            stmt->kind == STMT_DO || stmt->kind == STMT_SELECT_CASE || stmt->kind == STMT_WHERE);
}

static bool survey(Joiner *joiner, Item *item, int direction) {
    if (!stmt_is_executable(item->stmt)) // such as a directive
        return true;
    if (!is_plain_statement(item->stmt))
        return false;
    item->steps = extent_of(joiner, item->stmt)->all;
    if (!is_self_contained(joiner->flow, item->steps) ||
        (item->loop &&
         !is_self_contained(joiner->flow, steps_of_body(extent_of(joiner, item->loop)))))
        return false;
    STEPS_EACH (step, joiner->flow, item->steps) {
        if (!can_move(step))
            return false;
        if (step_accesses(step))
            add_use(joiner, item, step, direction);
    }
    return true;
}

// ---- Temporaries ----

static bool is_local(const Joiner *joiner, const Expr *data) {
    const Symbol *root = expr_root_symbol(data);
    return is_private_data(data) && root->owner->procedure == joiner->procedure &&
           !root->is_result && !may_have_alias(data) && !map_get(&joiner->kept, root);
}

// Whether a read may follow the step at `from`, with no assignment of all the data between.
static bool may_be_read(const Joiner *joiner, const Expr *data, int from, const Step *limit) {
    Reach reach = {joiner->flow,
                   {&joiner->flow->steps.items[from], 1, 1},
                   limit,
                   data,
                   .subscripts = SUBSCRIPTS_MAY_CHANGE};
    paths_search(joiner->builder.arena, &reach);
    VEC_EACH (step, reach.reached)
        if ((*step)->kind == STEP_READ && (*step)->index != from &&
            paths_are_feasible(&reach, *step, (StepList){0}))
            return true;
    return false;
}

static bool is_read_later(const Joiner *joiner, const Item *item, const Usage *use) {
    return !is_local(joiner, use->data) ||
           may_be_read(joiner, use->data, item->steps.end - 1, NULL);
}

static bool is_index_of_nest(const Item *item, const Expr *data) {
    for (const Stmt *loop = item->stmt; item->loop; loop = only_statement_in(loop)) {
        if (expr_same(loop->loop.controls.items[0].variable, data))
            return true;
        if (loop == item->loop)
            break;
    }
    return false;
}

// Whether the statement, or each trip of a stage, reads only values of the data that it assigned
// itself, and nothing else reads those.
static bool is_own(const Joiner *joiner, const Item *item, Usage *use) {
    if (use->own)
        return use->own == OWN;
    StepRange steps = item->loop ? steps_of_body(extent_of(joiner, item->loop))
                                 : (StepRange){item->steps.begin - 1, item->steps.end};
    bool holds =
        use->writes && !use->is_read_in_heading && !is_read_later(joiner, item, use) &&
        (is_index_of_nest(item, use->data) ||
         !may_be_read(joiner, use->data, steps.begin, joiner->flow->steps.items[steps.end - 1]));
    use->own = holds ? OWN : NOT_OWN;
    return holds;
}

static bool is_dead(const Joiner *joiner, const Item *item) {
    VEC_EACH (use, item->uses)
        if (use->writes && !is_local(joiner, use->data))
            return false;
    VEC_EACH (use, item->uses)
        if (use->writes && is_read_later(joiner, item, use))
            return false;
    return true;
}

// ---- Stages ----

static int direction_of(const Stmt *stmt) {
    int64_t step = 1;
    if (!is_long_loop(stmt))
        return 0;
    expr_integer_value(stmt->loop.controls.items[0].step, &step);
    return step == 1 || step == -1 ? (int)step : 0;
}

// The next loop of a perfect nest, or NULL.
static Stmt *loop_in(const Stmt *loop) {
    Stmt *only = only_statement_in(loop);
    return only && only->kind == STMT_DO && only->loop.controls.count ? only : NULL;
}

static Stmt *outermost_loop(Stmt *stmt) {
    return stmt->kind == STMT_DO && stmt->loop.controls.count ? stmt : NULL;
}

static bool is_near(Position a, Position b) {
    return expr_same(a.base, b.base) && (__int128)a.offset - b.offset <= LARGEST_OFFSET &&
           (__int128)b.offset - a.offset <= LARGEST_OFFSET;
}

// It has the index, or nearly the end, of the run's first stage.
static Stmt *loop_over_levels(const Run *run, Stmt *stmt) {
    const LoopControl *model = control_of(run->items.items);
    for (Stmt *loop = outermost_loop(stmt); loop; loop = loop_in(loop)) {
        const LoopControl *control = loop->loop.controls.items;
        if (direction_of(loop) == run->step &&
            (expr_same(control->variable, model->variable) ||
             is_near(position_of(control->last), position_of(model->last))))
            return loop;
    }
    return NULL;
}

static bool stays_on_one_level(const Usage *use) {
    for (int d = 0; d < MAX_RANK; d++)
        if ((use->dimensions & 1U << d) && use->used[d].least == use->used[d].most)
            return true;
    return false;
}

static bool meet(const Usage *a, const Usage *b) {
    return (a->writes || b->writes) && may_share_memory(a->data, b->data);
}

// A loop kernel's dummy stands for the host's variable.
static const Symbol *named_variable(const Usage *use) {
    const Symbol *root = expr_root_symbol(use->data);
    return root->stands_for ? expr_root_symbol(root->stands_for) : root;
}

bool may_be_given_one_array(const Usage *a, const Usage *b) {
    if (!(a->writes || b->writes) || !a->data->rank || !b->data->rank ||
        !type_equal(a->data->type, b->data->type) || is_private_data(a->data) ||
        is_private_data(b->data))
        return false;
    const Symbol *x = named_variable(a), *y = named_variable(b);
    return x != y && (x->is_dummy ? y->is_dummy || y->owner->kind == SCOPE_MODULE
                                  : y->is_dummy && x->owner->kind == SCOPE_MODULE);
}

static bool are_taken_as_one(const Joiner *joiner, const Usage *a, const Usage *b) {
    return !joiner->is_guarded && a->data->rank == b->data->rank && may_be_given_one_array(a, b);
}

// The first along which both are subscripted by the index, or -1. Two arrays must also not be known
// to start at different bounds there.
static int common_dimension(const Usage *a, const Usage *b) {
    if (!(a->dimensions & b->dimensions))
        return -1;
    int d = __builtin_ctz(a->dimensions & b->dimensions);
    const Symbol *x = expr_whole_symbol(a->data), *y = expr_whole_symbol(b->data);
    int64_t first, second;
    return x && y && symbol_lower_bound(x, d, &first) && symbol_lower_bound(y, d, &second) &&
                   first != second
               ? -1
               : d;
}

static bool stay_on_same_level(const Usage *a, const Usage *b) {
    int d = common_dimension(a, b);
    return d >= 0 && a->used[d].least == b->used[d].most && a->used[d].most == b->used[d].least;
}

// In a nest the levels will be the outermost loop, so they must be independent.
static bool can_be_stage(const Joiner *joiner, Item *item) {
    VEC_EACH (use, item->uses) {
        if (is_index_of_nest(item, use->data) && !is_own(joiner, item, use))
            return false;
        if (item->loop == item->stmt || !use->writes || is_own(joiner, item, use))
            continue;
        VEC_EACH (other, item->uses)
            if (other == use ? !stays_on_one_level(use)
                             : meet(use, other) || (are_taken_as_one(joiner, use, other) &&
                                                    !stay_on_same_level(use, other)))
                return false;
    }
    return true;
}

// ---- Order ----

// Each element must meet `a` first, unless both only read it.
static void allow_for(const Usage *a, const Usage *b, int d, int *lead) {
    int leads[] = {a->assigned[d].least - b->used[d].most, a->used[d].least - b->assigned[d].most};
    for (int i = 0; i < COUNT_OF(leads); i++)
        *lead = leads[i] < *lead ? leads[i] : *lead;
}

typedef struct Order {
    int lead; // the most by which a stage's delay may pass that of a later one
    bool shares_data;
} Order;

// Returns the data that keeps `later` from joining the loop, or from moving in front of it.
// Otherwise the order is tightened.
static const Expr *conflict(const Joiner *joiner, Item *stage, Item *later, Order *order) {
    VEC_EACH (a, stage->uses)
        VEC_EACH (b, later->uses) {
            bool meets = meet(a, b);
            if (!meets && !are_taken_as_one(joiner, a, b))
                continue;
            int d = !meets || expr_same(a->data, b->data) ? common_dimension(a, b) : -1;
            if (d < 0 && !(is_own(joiner, stage, a) && is_own(joiner, later, b)))
                return a->writes ? a->data : b->data;
            if (d >= 0)
                allow_for(a, b, d, &order->lead);
            order->shares_data |= meets && d >= 0;
        }
    return NULL;
}

static bool is_live_stage(const Item *item) {
    return item->loop && !item->is_dead;
}

static const Expr *conflict_with_run(const Joiner *joiner, const Run *run, Item *item) {
    VEC_EACH (stage, run->items) {
        const Expr *data = is_live_stage(stage) ? conflict(joiner, stage, item, &(Order){0}) : NULL;
        if (data)
            return data;
    }
    return NULL;
}

static void choose_delays(const Joiner *joiner, Run *run) {
    Item *items = run->items.items;
    for (int i = run->items.count - 1; i >= 0; i--)
        for (int k = i + 1; is_live_stage(&items[i]) && k < run->items.count; k++) {
            Order order = {.lead = INT16_MAX};
            if (is_live_stage(&items[k]))
                conflict(joiner, &items[i], &items[k], &order);
            run->shares_data |= order.shares_data;
            if (items[k].delay + order.lead < items[i].delay)
                items[i].delay = items[k].delay + order.lead;
        }
}

static Run run_from(Joiner *joiner, StmtList statements, Stmt *loop) {
    Arena *arena = joiner->builder.arena;
    Run run = {.step = direction_of(loop)};
    int stages_end = 0;
    for (int i = 0; run.step && i < statements.count && i < MOST_ITEMS; i++) {
        Item *item = ARENA_NEW(arena, Item);
        item->stmt = statements.items[i];
        item->loop = i ? loop_over_levels(&run, item->stmt) : loop;
        if (!survey(joiner, item, run.step) || (item->loop && !can_be_stage(joiner, item)))
            break;
        item->is_dead = i && item->loop && is_dead(joiner, item);
        if (!item->is_dead && (run.obstacle = conflict_with_run(joiner, &run, item))) {
            run.stopped = item;
            break;
        }
        VEC_PUSH(arena, &run.items, *item);
        stages_end = is_live_stage(item) ? run.items.count : stages_end;
    }
    run.items.count = stages_end;
    choose_delays(joiner, &run);
    return run;
}

Run run_at(Joiner *joiner, StmtList statements) {
    Run best = {0};
    for (Stmt *loop = outermost_loop(statements.items[0]); loop; loop = loop_in(loop)) {
        Run run = run_from(joiner, statements, loop);
        if (run.items.count > best.items.count)
            best = run;
    }
    return best;
}
