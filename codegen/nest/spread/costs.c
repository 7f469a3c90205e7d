#include "codegen/nest/spread/costs.h"

#include "frontend/ast/intrinsics/intrinsics.h"
#include "rt/include/cufrt_spreading.h"

enum {
    LEAST_CONSTANT_TRIPS = 32,
    LARGEST_STEP = 1024,
    TRIPS_OF_INNER_LOOP = 4,
    COST_OF_CALL = 50,
    COST_OF_FUNCTION = 16, // such as a power, a root or an exponential
    COST_OF_DIVISION = 6,
    LARGEST_COST = 1 << 24,
    LARGEST_FACTOR = 1 << 24,
    MOST_SUBSTITUTIONS = 8,
};

// ---- Loops ----

// 0 if it is not constant.
static int64_t step_of(const LoopControl *control) {
    int64_t step = !control->step;
    expr_integer_value(control->step, &step);
    return step;
}

// Takes the constants off `k + 2`. Returns the rest, or NULL if there is none.
static const Expr *without_offset(const Expr *expr, __int128 *offset) {
    int64_t constant;
    if (expr_integer_value(expr, &constant)) {
        *offset += constant;
        return NULL;
    }
    Operator op = expr->kind == EXPR_OPERATION ? expr->operation.op : OP_DEFINED;
    if ((op != OP_ADD && op != OP_SUBTRACT) ||
        !expr_integer_value(expr->operation.right, &constant))
        return expr;
    *offset += op == OP_ADD ? constant : -(__int128)constant;
    return without_offset(expr->operation.left, offset);
}

int64_t constant_trips(const Stmt *loop) {
    const LoopControl *control = loop->loop.controls.items;
    int64_t step = control ? step_of(control) : 0;
    __int128 first = 0, last = 0;
    if (!step ||
        !expr_same(without_offset(control->first, &first), without_offset(control->last, &last)))
        return TRIPS_UNKNOWN;
    __int128 trips = (last - first + step) / step;
    return trips < 0 ? 0 : trips > INT32_MAX ? INT32_MAX : (int64_t)trips;
}

bool is_long_loop(const Stmt *stmt) {
    const LoopControl *control = stmt->kind == STMT_DO ? stmt->loop.controls.items : NULL;
    if (!control || control->variable->type.category != TYPE_INTEGER ||
        control->variable->type.kind < 4)
        return false;
    int64_t step = step_of(control), trips = constant_trips(stmt);
    return step && step >= -LARGEST_STEP && step <= LARGEST_STEP &&
           (trips == TRIPS_UNKNOWN || trips >= LEAST_CONSTANT_TRIPS);
}

Stmt *only_statement_in(const Stmt *loop) {
    Stmt *only = NULL;
    VEC_EACH (stmt, loop->loop.body) {
        if (!stmt_is_executable(*stmt) || (*stmt)->kind == STMT_CONTINUE)
            continue;
        if (only)
            return NULL;
        only = *stmt;
    }
    return only;
}

// ---- Costs ----

typedef struct Tally {
    int64_t cost, trips;
    bool has_unknown_trips;
} Tally;

static int cost_of_node(const Expr *expr) {
    Operator op = expr->kind == EXPR_OPERATION ? expr->operation.op : OP_PLUS;
    if (expr->kind == EXPR_CALL)
        return COST_OF_CALL;
    if (expr->type.category != TYPE_INTEGER &&
        (expr->kind == EXPR_INTRINSIC ||
         (op == OP_POWER && expr->operation.right->type.category != TYPE_INTEGER)))
        return COST_OF_FUNCTION;
    return op == OP_DIVIDE ? COST_OF_DIVISION : expr->kind != EXPR_VARIABLE;
}

static void tally_expr(Expr **slot, void *state) {
    Tally *tally = state;
    const Expr *expr = *slot;
    if (expr->value)
        return;
    tally->cost += cost_of_node(expr);
    expr_visit_operands(*slot, tally_expr, state);
}

static void tally_stmt(Stmt *stmt, void *state) {
    Tally *tally = state, own = {.cost = 1, .trips = tally->trips};
    if (!stmt_is_executable(stmt))
        return;
    int64_t trips = 1;
    if (stmt->kind == STMT_DO || stmt->kind == STMT_DO_CONCURRENT || stmt->kind == STMT_FORALL)
        trips = constant_trips(stmt);
    else if (stmt->kind == STMT_ASSIGNMENT && stmt->assignment.target->rank)
        trips = expr_element_count(stmt->assignment.target);
    if (trips < 0) {
        trips = tally->trips;
        own = (Tally){1, TRIPS_OF_INNER_LOOP, true};
    }
    stmt_visit_expressions(stmt, tally_expr, &own);
    stmt_visit_children(stmt, tally_stmt, &own);
    int64_t cost = tally->cost + (own.cost * (trips < LARGEST_COST ? trips : LARGEST_COST));
    tally->cost = cost < LARGEST_COST ? cost : LARGEST_COST;
    tally->has_unknown_trips |= own.has_unknown_trips;
}

int64_t cost_of_statement(const Stmt *stmt, int64_t trips) {
    Tally tally = {.trips = trips};
    tally_stmt((Stmt *)stmt, &tally);
    return tally.cost;
}

int64_t cost_of_trip(const Stmt *loop) {
    Tally tally = {.cost = 1, .trips = TRIPS_OF_INNER_LOOP};
    stmt_visit_children((Stmt *)loop, tally_stmt, &tally);
    return tally.cost;
}

bool has_unknown_trips(const Stmt *stmt) {
    Tally tally = {0};
    tally_stmt((Stmt *)stmt, &tally);
    return tally.has_unknown_trips;
}

// ---- The first index ----

typedef struct IndexSearch {
    const Expr *index;
    bool is_found;
} IndexSearch;

static void find_index(Expr **expr, void *state) {
    IndexSearch *search = state;
    search->is_found |= expr_same(*expr, search->index);
    expr_visit_operands(*expr, find_index, state);
}

static bool expr_names(Expr *expr, const Expr *index) {
    IndexSearch search = {.index = index};
    find_index(&expr, &search);
    return search.is_found;
}

static bool is_term_of(const Expr *index, const Expr *sum) {
    if (sum && (sum->kind == EXPR_CONVERT ||
                (sum->kind == EXPR_OPERATION && sum->operation.op <= OP_SUBTRACT)))
        return is_term_of(index, sum->operation.left) ||
               (sum->kind == EXPR_OPERATION && is_term_of(index, sum->operation.right));
    return expr_same(index, sum);
}

// 1 if the index moves along the array's memory, and -1 if across it. All threads tend to read the
// same element of a vector, which costs the same either way.
static int direction_of(const Step *step, const Expr *index) {
    for (const Expr *part = step->data; part; part = expr_base(part)) {
        if (part->kind != EXPR_SUBSCRIPT)
            continue;
        ExprList subscripts = part->subscript.subscripts;
        for (int d = 1; d < subscripts.count; d++)
            if (expr_names(subscripts.items[d], index))
                return -1;
        if (is_term_of(index, subscripts.items[0]))
            return subscripts.count > 1 || step_writes(step);
        if (expr_names(subscripts.items[0], index))
            return -1;
    }
    return 0;
}

bool runs_along_first_index(const Flow *flow, const Stmt *loop) {
    const LoopControl *control = loop->loop.controls.items;
    int votes = 0;
    STEPS_EACH (step, flow, steps_of_body(map_get(&flow->extents, loop)))
        if (step_accesses(step) && !is_private_data(step->data))
            votes += direction_of(step, control->variable);
    return votes > 0 && step_of(control) >= -2 && step_of(control) <= 2;
}

// ---- Trips ----

typedef struct Estimator {
    Arena *arena;
    const Procedure *kernel;
    const Flow *flow;
    TripEstimate sum;
    int substitutions;
} Estimator;

static void add_expr(Estimator *estimator, const Expr *expr, int64_t factor);

static void add_term(Estimator *estimator, TripTerm term) {
    VEC_PUSH(estimator->arena, &estimator->sum.terms, term);
}

// A local stands for the value of the first statement that assigns it.
static bool add_variable(Estimator *estimator, const Expr *variable, int64_t factor) {
    if (variable->symbol->is_dummy && SYMBOL_HAS(variable->symbol, VALUE)) {
        add_term(estimator, (TripTerm){variable->symbol, -1, factor});
        return variable->type.kind >= 4;
    }
    VEC_EACH (step, estimator->flow->steps) {
        if (!step_writes(*step) || !expr_same((*step)->data, variable))
            continue;
        const Stmt *stmt = (*step)->stmt;
        if (stmt->kind != STMT_ASSIGNMENT || (*step)->is_by_callee ||
            ++estimator->substitutions > MOST_SUBSTITUTIONS)
            return false;
        add_expr(estimator, stmt->assignment.value, factor);
        return true;
    }
    return false;
}

// Lower bounds are taken to be 1.
static bool add_inquiry(Estimator *estimator, const Expr *call, int64_t factor) {
    IntrinsicId id = call->intrinsic.which->id;
    ExprList arguments = call->intrinsic.arguments;
    int64_t dimension = 1;
    if ((id != INTRINSIC_SIZE && id != INTRINSIC_LBOUND && id != INTRINSIC_UBOUND) ||
        arguments.items[0]->kind != EXPR_VARIABLE ||
        (arguments.items[1] ? !expr_integer_value(arguments.items[1], &dimension)
                            : arguments.items[0]->rank != 1))
        return false;
    const Symbol *array = arguments.items[0]->symbol;
    bool is_given = array->is_dummy && (array->shape.kind == SHAPE_ASSUMED_SHAPE ||
                                        array->shape.kind == SHAPE_DEFERRED);
    VEC_EACH (capture, estimator->kernel->facts.captures)
        is_given |= *capture == array && array->shape.kind == SHAPE_DEFERRED;
    if (id == INTRINSIC_LBOUND)
        estimator->sum.constant += factor;
    else if (is_given)
        add_term(estimator, (TripTerm){array, (int)dimension - 1, factor});
    else if (array->shape.kind == SHAPE_EXPLICIT)
        add_expr(estimator, array->shape.bounds[dimension - 1].upper, factor);
    else
        return false;
    return true;
}

static bool is_small_constant(const Expr *expr, int64_t *value) {
    return expr_integer_value(expr, value) && *value >= -INT32_MAX && *value <= INT32_MAX;
}

static bool add_operation(Estimator *estimator, const Expr *expr, int64_t factor) {
    const Expr *left = expr->operation.left, *right = expr->operation.right;
    Operator op = expr->kind == EXPR_CONVERT ? OP_PLUS : expr->operation.op;
    int64_t constant;
    if (op <= OP_SUBTRACT) {
        add_expr(estimator, left, op == OP_NEGATE ? -factor : factor);
        if (op >= OP_ADD)
            add_expr(estimator, right, op == OP_ADD ? factor : -factor);
    } else if (op == OP_MULTIPLY && is_small_constant(left, &constant)) {
        add_expr(estimator, right, factor * constant);
    } else if (op <= OP_DIVIDE && is_small_constant(right, &constant) && constant) {
        add_expr(estimator, left, op == OP_MULTIPLY ? factor * constant : factor / constant);
    } else {
        return false;
    }
    return true;
}

static void add_expr(Estimator *estimator, const Expr *expr, int64_t factor) {
    int64_t constant;
    bool is_added = expr->type.category == TYPE_INTEGER && factor >= -LARGEST_FACTOR &&
                    factor <= LARGEST_FACTOR;
    if (is_added && is_small_constant(expr, &constant))
        estimator->sum.constant += factor * constant;
    else if (is_added && expr->kind == EXPR_VARIABLE)
        is_added = add_variable(estimator, expr, factor);
    else if (is_added && expr->kind == EXPR_INTRINSIC)
        is_added = add_inquiry(estimator, expr, factor);
    else
        is_added = is_added && (expr->kind == EXPR_OPERATION || expr->kind == EXPR_CONVERT) &&
                   add_operation(estimator, expr, factor);
    estimator->sum.is_known &= is_added;
}

TripEstimate estimate_trips(Arena *arena, const Procedure *kernel, const Flow *flow,
                            const Stmt *loop) {
    const LoopControl *control = loop->loop.controls.items;
    Estimator estimator = {arena, kernel, flow, .sum = {true, .constant = CUF_TRIP_SCALE}};
    add_expr(&estimator, control->last, CUF_TRIP_SCALE / step_of(control));
    add_expr(&estimator, control->first, -CUF_TRIP_SCALE / step_of(control));
    return estimator.sum.is_known ? estimator.sum : (TripEstimate){0};
}
