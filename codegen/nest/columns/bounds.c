// Gives a loop a constant count if a small local array bounds it, so that LLVM unrolls the loop and
// keeps the array in registers. With `real :: w(3)`:
//
//     do l = 1, n                      last = n
//       s = s + w(l)          ->       do l = 1, 3
//     end do                             if (l > last) exit
//                                        s = s + w(l)
//                                      end do
//
// It is done only for an array all of whose subscripts then become constant.
#include "codegen/nest/columns/stages.h"

#include "codegen/nest/spread/costs.h"
#include "frontend/effects/dependence.h"
#include "frontend/support/diagnostics.h"

enum { MOST_BYTES = 128, MOST_TRIPS = 8, LARGEST_COST = 400 };

// A loop whose start is constant, and whose step is 1.
typedef struct Counted {
    Stmt *loop;
    StepRange body;
    int64_t first, last; // the last is INT64_MAX if nothing bounds it
    const Symbol *array; // that gains, if the loop's own last value is not constant
} Counted;

typedef struct Bounder {
    Joiner *joiner;
    VEC(Counted) loops;
    Map stuck; // the arrays that must stay in memory
} Bounder;

static const Symbol *small_array_of(const Joiner *joiner, const Step *step) {
    const Symbol *array = step_accesses(step) ? expr_root_symbol(step->data) : NULL;
    int64_t count = array && array->shape.rank ? symbol_element_count(array) : EXTENT_UNKNOWN;
    return count > 0 && count <= MOST_BYTES && count * type_size(array->type) <= MOST_BYTES &&
                   is_scratch_array(joiner, array)
               ? array
               : NULL;
}

static void find_implied_do(Expr **expr, void *found) {
    *(bool *)found |= (*expr)->kind == EXPR_IMPLIED_DO;
    expr_visit_operands(*expr, find_implied_do, found);
}

// Or an implied DO, whose items have no guard though it may skip them.
static void find_jump(Stmt *stmt, void *found) {
    stmt_visit_expressions(stmt, find_implied_do, found);
    *(bool *)found |=
        (stmt->kind >= STMT_EXIT && stmt->kind <= STMT_STOP && stmt->kind != STMT_CONTINUE);
    stmt_visit_children(stmt, find_jump, found);
}

// An element that every trip uses must exist.
static void bound_by(const Joiner *joiner, Counted *counted, const Step *step) {
    const Symbol *array = small_array_of(joiner, step);
    const Step *start = joiner->flow->steps.items[counted->body.begin];
    if (!array || step->guard != start->guard || step->is_by_callee || step->expr != step->data ||
        step->data->kind != EXPR_SUBSCRIPT || step->data->rank)
        return;
    for (int d = 0; d < array->shape.rank; d++) {
        Position position = position_of(step->data->subscript.subscripts.items[d]);
        int64_t lower;
        if (!expr_same(position.base, counted->loop->loop.controls.items[0].variable) ||
            !symbol_lower_bound(array, d, &lower) || lower < INT16_MIN || lower > INT16_MAX)
            continue;
        int64_t last = lower + symbol_extent(array, d) - 1 - position.offset;
        counted->last = last < counted->last ? last : counted->last;
    }
}

static void find_loops(Stmt *stmt, void *state) {
    Bounder *bounder = state;
    const Joiner *joiner = bounder->joiner;
    stmt_visit_children(stmt, find_loops, state);
    const LoopControl *control = stmt->kind == STMT_DO ? stmt->loop.controls.items : NULL;
    Counted counted = {stmt, .last = INT64_MAX};
    if (!control || !expr_integer_value(control->first, &counted.first))
        return;
    counted.body = steps_of_body(map_get(&joiner->flow->extents, stmt));
    bool has_jump = false;
    stmt_visit_children(stmt, find_jump, &has_jump);
    int64_t trips = constant_trips(stmt);
    if (trips == TRIPS_UNKNOWN && is_long_loop(stmt) && !control->step && !has_jump) {
        STEPS_EACH (step, joiner->flow, counted.body)
            bound_by(joiner, &counted, step);
        __int128 most = (__int128)counted.last - counted.first + 1;
        trips = most > 0 && most <= MOST_TRIPS ? (int64_t)most : TRIPS_UNKNOWN;
    }
    if (trips != TRIPS_UNKNOWN && trips <= LARGEST_COST &&
        trips * cost_of_trip(stmt) <= LARGEST_COST)
        VEC_PUSH(joiner->builder.arena, &bounder->loops, counted);
}

static Counted *loop_with_index(const Bounder *bounder, const Step *step, const Expr *index) {
    VEC_EACH (counted, bounder->loops)
        if (step->index >= counted->body.begin && step->index < counted->body.end &&
            expr_same(index, counted->loop->loop.controls.items[0].variable))
            return counted;
    return NULL;
}

typedef struct Visit {
    Bounder *bounder;
    const Step *step;
    const Symbol *array;
} Visit;

// A window's slot is generated, and is constant. A second visit finds `stuck` complete.
static void visit_subscript(Expr **expr, void *state) {
    const Visit *visit = state;
    if ((*expr)->value || (*expr)->is_generated)
        return;
    Counted *counted = loop_with_index(visit->bounder, visit->step, *expr);
    if (counted && !map_get(&visit->bounder->stuck, visit->array))
        counted->array = counted->array ?: visit->array;
    if (!counted && (expr_root_symbol(*expr) || (*expr)->kind == EXPR_CALL))
        map_put(visit->bounder->joiner->builder.arena, &visit->bounder->stuck, visit->array, *expr);
    expr_visit_operands(*expr, visit_subscript, state);
}

static void visit_subscripts(Bounder *bounder) {
    VEC_EACH (counted, bounder->loops)
        counted->array = NULL;
    VEC_EACH (step, bounder->joiner->flow->steps) {
        Visit visit = {bounder, *step, small_array_of(bounder->joiner, *step)};
        if (visit.array && (*step)->expr)
            expr_visit_subscripts((*step)->expr, visit_subscript, &visit);
    }
}

// The loop's own statement becomes `if (.true.)` around the two.
static void give_count(Joiner *joiner, const Counted *counted) {
    Builder *b = &joiner->builder;
    Stmt *original = counted->loop;
    b->text = original->text;
    b->span = original->span;
    LoopControl control = original->loop.controls.items[0];
    StmtList both = {0};
    Expr *last = define(b, &both, control.last);
    control.last = make_conversion(b, make_integer(b, counted->last), last->type);
    Stmt *loop = make_do(b, control, (StmtList){0}), *exit = ARENA_NEW(b->arena, Stmt);
    *exit = (Stmt){.kind = STMT_EXIT, .text = b->text, .span = b->span, .leave.construct = loop};
    loop->loop.body =
        list_of(b, make_if(b, make_operation(b, control.variable, OP_GT, last), list_of(b, exit)));
    VEC_EACH (stmt, original->loop.body)
        VEC_PUSH(b->arena, &loop->loop.body, *stmt);
    VEC_PUSH(b->arena, &both, loop);
    original->kind = STMT_IF;
    original->arms = make_if(b, make_logical(b, true), both)->arms;
    if (b->checker.context->options.report_loops)
        diag_info(b->checker.context, b->span.location,
                  "the loop over '%s' is unrolled to the bounds of '%s'",
                  expr_root_symbol(control.variable)->name, counted->array->name);
}

void bound_short_loops(Joiner *joiner, StmtList statements) {
    Bounder bounder = {.joiner = joiner};
    VEC_EACH (stmt, statements)
        find_loops(*stmt, &bounder);
    visit_subscripts(&bounder);
    visit_subscripts(&bounder);
    VEC_EACH (counted, bounder.loops)
        if (counted->array && counted->last != INT64_MAX)
            give_count(joiner, counted);
}
