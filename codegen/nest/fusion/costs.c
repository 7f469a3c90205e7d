// Estimates what an iteration costs, and finds the statements that keep a body from being fused.
// A long inner loop is one: it outweighs what fusion saves, and later passes want it to themselves.
#include "codegen/nest/spread/costs.h"
#include "codegen/nest/fusion/fusion.h"
#include "frontend/ast/intrinsics/intrinsics.h"

enum { ACCESS = 2, DIVISION = 12, FUNCTION = 40 };
enum { MOST_TRIPS = 8, TRIPS_OF_SHORT_LOOP = 4, MOST_NODES = 1000 };

static const char has_long_loop[] = "it has a long inner loop", is_large[] = "its body is large";

typedef struct Survey {
    Work *work;
    Cost *cost;
    int copies;      // of the code at hand, once the loops around it are unrolled
    StmtList around; // the constructs in the body that it is in
    bool is_in_callee, has_array_loops;
    const char **obstacle;
    const Nest *nest; // NULL for an array statement
} Survey;

// ---- Expressions ----

static int operations_of_intrinsic(const Expr *call) {
    switch (call->intrinsic.which->id) {
    case INTRINSIC_SQRT:
    case INTRINSIC_MOD:
    case INTRINSIC_MODULO: return DIVISION;
    case INTRINSIC_ABS:
        return call->intrinsic.arguments.items[0]->type.category == TYPE_COMPLEX ? FUNCTION : 1;
    case INTRINSIC_AIMAG:
    case INTRINSIC_CMPLX:
    case INTRINSIC_CONJG:
    case INTRINSIC_DIM:
    case INTRINSIC_MAX:
    case INTRINSIC_MERGE:
    case INTRINSIC_MIN:
    case INTRINSIC_REAL:
    case INTRINSIC_SIGN: return 1;
    default:
        return call->type.category == TYPE_REAL || call->type.category == TYPE_COMPLEX ? FUNCTION
                                                                                       : 1;
    }
}

static int operations_of(const Expr *expr) {
    if (expr->kind == EXPR_INTRINSIC)
        return operations_of_intrinsic(expr);
    if (expr->kind != EXPR_OPERATION || expr->operation.op < OP_ADD)
        return 0;
    int64_t exponent;
    if (expr->operation.op == OP_POWER)
        return expr_integer_value(expr->operation.right, &exponent) && exponent > 0 ? 2 : FUNCTION;
    if (expr->operation.op == OP_DIVIDE)
        return DIVISION;
    return expr->type.category == TYPE_COMPLEX ? 3 : expr->type.category != TYPE_INTEGER;
}

static void survey_stmt(Stmt *stmt, void *state);

static void survey_callee(const Survey *outer, const Expr *call) {
    Effects *effects = &outer->work->effects;
    Procedure *declared = call->call.procedure ? call->call.procedure->procedure : NULL;
    const Procedure *callee = declared ? effects->definition_of(effects->state, declared) : NULL;
    if (!callee) {
        outer->cost->operations += outer->copies * FUNCTION;
        outer->cost->calls_maths = true;
        return;
    }
    Survey survey = *outer;
    survey.is_in_callee = survey.has_array_loops = true;
    VEC_EACH (stmt, callee->unit->statements)
        survey_stmt(*stmt, &survey);
}

static void survey_expr(Expr **slot, void *state) {
    Survey survey = *(Survey *)state;
    Expr *expr = *slot;
    survey.cost->nodes += survey.copies;
    if (survey.cost->nodes > MOST_NODES)
        *survey.obstacle = is_large;
    if (expr->value || *survey.obstacle ||
        (expr->kind == EXPR_INTRINSIC && expr->intrinsic.which->class == INTRINSIC_CLASS_INQUIRY))
        return;
    int64_t count = expr->rank && survey.has_array_loops ? expr_element_count(expr) : 1;
    if (count == EXTENT_UNKNOWN || count > MOST_TRIPS) {
        *survey.obstacle = has_long_loop;
        return;
    }
    if (expr_root_symbol(expr)) {
        bool is_in_memory = !host_is_out_of_reach(expr) && host_memory(expr) != MEMORY_THREAD;
        survey.cost->operations += is_in_memory * survey.copies * (int)count * ACCESS;
        expr_visit_subscripts(expr, survey_expr, &survey);
        return;
    }
    survey.cost->operations += survey.copies * (int)count * operations_of(expr);
    survey.cost->calls_maths |= operations_of(expr) == FUNCTION;
    if (expr->kind == EXPR_CALL) {
        survey_callee(&survey, expr);
        survey.has_array_loops = false; // its own loops say how much of an array it uses
    }
    expr_visit_operands(expr, survey_expr, &survey);
}

// ---- Short loops ----

// As in `w(i, j, k, m)`, `w(1 - l, j)`, `w(n + l, j)` and `w(i + l, j)`; but not `w(i, j, l)`.
static bool suggests_few_trips(const Nest *nest, const Access *access, int d, const Term *term) {
    bool does = term->factor < 0 || (nest->loops.count >= LOOP_AXES &&
                                     access->element->subscript.subscripts.count > LOOP_AXES);
    VEC_EACH (other, access->subscripts[d].terms)
        does |= other != term && (other->loop != NO_LOOP || other->scales.count);
    return does && !term->scales.count;
}

// Programs loop over their variables, a halo or a stencil up to a limit that is read at run time.
// The stores that the loop moves decide, or if there are none, the loads. A table has no say.
static bool seems_short(const Nest *nest, const Expr *index) {
    int votes[2][2] = {0};
    VEC_EACH (access, nest->accesses) {
        int rank = access->element->subscript.subscripts.count;
        for (int d = 0; d < rank && rank >= nest->loops.count; d++)
            VEC_EACH (term, access->subscripts[d].terms)
                if (term->loop >= nest->loops.count &&
                    nest->inner_loops.items[term->loop - nest->loops.count].control.variable ==
                        index)
                    votes[access->writes][suggests_few_trips(nest, access, d, term)]++;
    }
    const int *deciding = votes[votes[true][false] || votes[true][true]];
    return deciding[true] && !deciding[false];
}

// 0 for a long loop.
static int trips_of(const Survey *survey, const Stmt *loop) {
    if (loop->loop.controls.count != 1)
        return 0;
    int64_t trips = constant_trips(loop);
    if (trips != TRIPS_UNKNOWN)
        return trips > MOST_TRIPS ? 0 : (int)trips ?: 1;
    return survey->nest && survey->nest->loops.count > 1 &&
                   seems_short(survey->nest, loop->loop.controls.items[0].variable)
               ? TRIPS_OF_SHORT_LOOP
               : 0;
}

// ---- Statements ----

static bool is_inside(const Survey *survey, const Stmt *construct) {
    VEC_EACH (outer, survey->around)
        if (*outer == construct)
            return true;
    return false;
}

static bool has_constant_shapes(const Scope *scope) {
    VEC_EACH (symbol, scope->declared)
        if ((*symbol)->kind == SYMBOL_VARIABLE &&
            ((*symbol)->length || symbol_element_count(*symbol) == EXTENT_UNKNOWN))
            return false;
    return true;
}

// A callee is not copied, so only its loops matter.
static const char *obstacle_of(const Survey *survey, const Stmt *stmt) {
    static const char is_not_simple[] = "its body has more than assignments, tests and calls";
    bool is_loop = stmt->kind == STMT_DO || stmt->kind == STMT_DO_CONCURRENT;
    if ((is_loop && !trips_of(survey, stmt)) || stmt->kind == STMT_FORALL)
        return has_long_loop;
    switch (stmt->kind) {
    case STMT_ASSIGNMENT:
    case STMT_CALL:
    case STMT_CONTINUE:
    case STMT_DO:
    case STMT_IF:
    case STMT_SELECT_CASE:
    case STMT_WHERE: return NULL;
    case STMT_BLOCK: return has_constant_shapes(stmt->block.scope) ? NULL : is_not_simple;
    case STMT_CYCLE:
    case STMT_EXIT: return is_inside(survey, stmt->leave.construct) ? NULL : is_not_simple;
    default: return survey->is_in_callee ? NULL : is_not_simple;
    }
}

static void survey_stmt(Stmt *stmt, void *state) {
    Survey survey = *(Survey *)state;
    if (!stmt_is_executable(stmt) || *survey.obstacle)
        return;
    *survey.obstacle = obstacle_of(&survey, stmt);
    if (*survey.obstacle)
        return;
    stmt_visit_expressions(stmt, survey_expr, &survey);
    survey.copies *= stmt->kind == STMT_DO ? trips_of(&survey, stmt) : 1;
    if (survey.copies > MOST_NODES)
        *survey.obstacle = is_large;
    VEC_PUSH(ARENA_OF(&survey.work->checker), &survey.around, stmt);
    stmt_visit_children(stmt, survey_stmt, &survey);
}

const char *add_cost_of_nest(Work *work, const Nest *nest, Cost *cost) {
    const char *obstacle = NULL;
    VEC_EACH (stmt, nest->iteration)
        survey_stmt(*stmt, &(Survey){work, cost, 1, .has_array_loops = true, .obstacle = &obstacle,
                                     .nest = nest});
    return obstacle;
}

const char *add_cost_of_expr(Work *work, Expr *expr, Cost *cost) {
    const char *obstacle = NULL;
    survey_expr(&expr, &(Survey){work, cost, 1, .obstacle = &obstacle});
    return obstacle;
}
