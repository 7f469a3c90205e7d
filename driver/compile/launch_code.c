// A file qualifies if it has kernels, and no host procedure can compute for long or is likely to be
// the body of another file's loop. So none has a loop, a jump, recursion or an operation on a host
// array that is not small; and each that does arithmetic also does something far slower.
#include "driver/compile/launch_code.h"

#include "frontend/ast/intrinsics/intrinsics.h"
#include "frontend/sema/rules/host_data.h"

enum { MOST_SMALL_ELEMENTS = 64 };

typedef struct Survey {
    const Program *program;
    bool may_compute;
    bool has_arithmetic, has_slow_step; // in the current procedure
} Survey;

static bool is_small(const Expr *expr) {
    int64_t count = expr->rank == RANK_UNKNOWN ? INT64_MAX : 1;
    for (int d = 0; d < expr->rank && count <= MOST_SMALL_ELEMENTS; d++) {
        int64_t extent = expr->extents ? expr->extents[d] : EXTENT_UNKNOWN;
        count = extent < 0 || extent > MOST_SMALL_ELEMENTS ? INT64_MAX : count * extent;
    }
    return count <= MOST_SMALL_ELEMENTS;
}

static void refuse_array(Expr **operand, void *state) {
    Survey *survey = state;
    survey->may_compute |= !is_small(*operand) && !host_is_device_data(*operand);
}

// A routine of cudafor, or of one of CUDA's libraries.
static bool calls_cuda(const Expr *expr) {
    const Symbol *callee = expr->kind == EXPR_CALL ? expr->call.procedure : NULL;
    const Scope *module = callee && callee->owner ? scope_module(callee->owner) : NULL;
    return module && module->unit && module->unit->is_supplied;
}

static void survey_expr(Expr **slot, void *state) {
    Survey *survey = state;
    Expr *expr = *slot;
    if (expr->value)
        return;
    if (map_get(&survey->program->regions, expr)) {
        survey->has_slow_step = true;
        return;
    }
    bool is_operation =
        expr->kind == EXPR_OPERATION || expr->kind == EXPR_CONVERT || expr->kind == EXPR_OPAQUE ||
        (expr->kind == EXPR_INTRINSIC && expr->intrinsic.which->class != INTRINSIC_CLASS_INQUIRY);
    bool is_elemental_call = expr->kind == EXPR_CALL && expr->call.procedure &&
                             SYMBOL_HAS(expr->call.procedure, ELEMENTAL);
    if (is_operation || is_elemental_call)
        expr_visit_operands(expr, refuse_array, survey);
    survey->may_compute |=
        expr->kind == EXPR_IMPLIED_DO || !(expr_is_variable(expr) || is_small(expr));
    survey->has_arithmetic |= is_operation && type_is_numeric(expr->type);
    survey->has_slow_step |= host_is_device_data(expr) || calls_cuda(expr);
    expr_visit_operands(expr, survey_expr, survey);
}

static void survey_stmt(Stmt *stmt, void *state) {
    Survey *survey = state;
    if (!stmt_is_executable(stmt))
        return;
    if (stmt->kind == STMT_KERNEL_LOOP || map_get(&survey->program->regions, stmt)) {
        survey->has_slow_step = true;
        return;
    }
    switch (stmt->kind) {
    case STMT_DO:
    case STMT_DO_CONCURRENT:
    case STMT_FORALL:
    case STMT_WHERE:
    case STMT_GOTO:
    case STMT_ARITHMETIC_IF:
    case STMT_UNPARSED: survey->may_compute = true; return;
    case STMT_ASSIGNMENT:
        if (!host_is_device_data(stmt->assignment.value))
            refuse_array(&stmt->assignment.target, survey);
        break;
    case STMT_ALLOCATE:
        VEC_EACH (option, stmt->allocate.options)
            survey->may_compute |= name_is(option->keyword, "source");
        survey->has_slow_step = true;
        return;
    case STMT_IO: survey->has_slow_step = true; break;
    case STMT_CALL: survey->has_slow_step |= stmt->call.chevrons != NULL; break;
    default: break;
    }
    stmt_visit_expressions(stmt, survey_expr, survey);
    stmt_visit_host_children(stmt, survey_stmt, survey);
}

static void survey_unit(const Unit *unit, void *state) {
    Survey *survey = state;
    survey->has_arithmetic = survey->has_slow_step = false;
    VEC_EACH (stmt, unit->statements)
        survey_stmt(*stmt, survey);
    survey->may_compute |= (survey->has_arithmetic && !survey->has_slow_step) ||
                           (unit->procedure && SYMBOL_HAS(unit->procedure->symbol, RECURSIVE));
}

// -Ofast changes results, and the passes decide which warnings there are. A second level is one
// that --host= gives.
static bool may_lower_level(const Request *request) {
    int levels = 0;
    VEC_EACH (flag, request->host_flags)
        levels += text_after(*flag, "-O") != NULL;
    const char *level = request->host_flags.items[0];
    return levels == 1 && level[2] >= '2' && level[2] <= '4' && !request->host_warnings;
}

void launch_code_lower_level(const Request *request, const Program *program, StringList *command) {
    static const char *const flags[] = {"-O1",
                                        "-fno-inline",
                                        "-fno-tree-fre",
                                        "-fno-tree-dse",
                                        "-fno-dse",
                                        "-fno-tree-pta",
                                        "-fno-tree-dominator-opts",
                                        "--param=max-cselib-memory-locations=20"};
    if (!program->kernels.count || !may_lower_level(request))
        return;
    Survey survey = {.program = program};
    units_visit_host(program->source->units, survey_unit, &survey);
    for (int i = 0; !survey.may_compute && i < COUNT_OF(flags); i++)
        VEC_PUSH(request->arena, command, flags[i]);
}
