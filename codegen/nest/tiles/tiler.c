// What any tiling needs of a nest, and of the statements around its tiled loops.
#include "codegen/nest/tiles/tiler.h"

#include "frontend/ast/intrinsics/intrinsics.h"
#include "frontend/effects/dependence.h"
#include "frontend/effects/overlap.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    MOST_TILED_LOOPS = 12,
    MOST_SHORT_TRIPS = 6,
    COMPLEX_COST = 3,
    DIVISION_COST = 10,
    FUNCTION_COST = 25,
};

bool refuse_tiles(Tiler *tiler, const char *format, ...) {
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    tiler->obstacle = tiler->obstacle ?: arena_format(tiler->arena, "%s", text);
    return false;
}

const char *text_of_use(const Tiler *tiler, const Usage *use) {
    return print_expr(&tiler->printer, use->step->expr ?: use->step->data);
}

// ---- Loops ----

const Extent *extent_in(const Tiler *tiler, const Stmt *stmt) {
    return map_get(&tiler->analysis->flow->extents, stmt);
}

bool is_counted_do(const Stmt *stmt) {
    return stmt->kind == STMT_DO && stmt->loop.controls.count;
}

int loop_number(const Tiler *tiler, const Stmt *loop) {
    int inner = 0;
    while (tiler->nest->inner_loops.items[inner].control.variable !=
           loop->loop.controls.items[0].variable)
        inner++;
    return tiler->nest->loops.count + inner;
}

bool is_short(const Stmt *loop) {
    const LoopControl *control = loop->loop.controls.items;
    int64_t first, last;
    return is_counted_do(loop) && expr_integer_value(control->first, &first) &&
           expr_integer_value(control->last, &last) && (__int128)last - first < MOST_SHORT_TRIPS &&
           (__int128)first - last < MOST_SHORT_TRIPS;
}

typedef struct Limit {
    const Tiler *tiler;
    bool is_known;
} Limit;

// The host knows the bounds of device arrays too.
static void check_limit(Expr **slot, void *state) {
    Limit *limit = state;
    const Tiler *tiler = limit->tiler;
    Expr *expr = *slot;
    if (host_can_compute(tiler->arena, &tiler->analysis->changes, expr))
        return;
    if (expr->kind != EXPR_INTRINSIC || expr->intrinsic.which->class != INTRINSIC_CLASS_INQUIRY) {
        limit->is_known &= expr_is_elemental(expr);
        expr_visit_operands(expr, check_limit, limit);
        return;
    }
    ExprList arguments = expr->intrinsic.arguments;
    limit->is_known &= map_get(&tiler->analysis->parts, arguments.items[0]) != NULL;
    for (int i = 1; i < arguments.count; i++)
        check_limit(&arguments.items[i], limit);
}

bool open_tiled_loop(Tiler *tiler, Stmt *loop) {
    LoopControl *control = &loop->loop.controls.items[0];
    Limit limit = {tiler, control->variable->type.category == TYPE_INTEGER};
    int64_t step = 1;
    check_limit(&control->first, &limit);
    check_limit(&control->last, &limit);
    if (!limit.is_known || (control->step && !expr_integer_value(control->step, &step)) || !step)
        return refuse_tiles(tiler, "the host cannot tell the trips of the loop over '%s'",
                            control->variable->symbol->name);
    if (tiler->tiling.loops.count == MOST_TILED_LOOPS)
        return refuse_tiles(tiler, "it has too many inner loops");
    VEC_PUSH(tiler->arena, &tiler->tiling.loops, (TiledLoop){.stmt = loop});
    VEC_PUSH(tiler->arena, &tiler->open_loops, loop);
    return true;
}

void visit_common_loops(Tiler *tiler, StmtList statements, LoopTiler *tile, void *state) {
    VEC_EACH (item, statements) {
        Stmt *stmt = *item;
        if (is_counted_do(stmt) && !is_short(stmt))
            tile(tiler, stmt, state);
        bool is_common = stmt->kind == STMT_IF;
        for (int i = 0; is_common && i < stmt->arms.count; i++)
            is_common =
                !variation_of(tiler, &tiler->analysis->changes, stmt->arms.items[i].condition);
        for (int i = 0; is_common && i < stmt->arms.count; i++)
            visit_common_loops(tiler, stmt->arms.items[i].body, tile, state);
    }
}

// ---- Costs ----

static void add_expr_cost(Expr **slot, void *cost) {
    const Expr *expr = *slot;
    if (expr->value || expr_root_symbol(expr))
        return;
    int own = 0;
    if (expr->kind == EXPR_CALL) {
        own = FUNCTION_COST;
    } else if (expr->kind == EXPR_OPERATION && expr->operation.op >= OP_ADD) {
        int64_t constant;
        bool is_slow_power =
            expr->operation.op == OP_POWER && !expr_integer_value(expr->operation.right, &constant);
        bool is_slow_division = expr->operation.op == OP_DIVIDE &&
                                !expr_integer_value(expr->operation.right, &constant);
        own = is_slow_power ? FUNCTION_COST : is_slow_division ? DIVISION_COST : 1;
    } else if (expr->kind == EXPR_INTRINSIC) {
        IntrinsicId id = expr->intrinsic.which->id;
        bool is_quick = expr->type.category == TYPE_INTEGER || id == INTRINSIC_ABS ||
                        id == INTRINSIC_MAX || id == INTRINSIC_MIN || id == INTRINSIC_MERGE ||
                        id == INTRINSIC_SIGN || id == INTRINSIC_REAL || id == INTRINSIC_AIMAG ||
                        id == INTRINSIC_CONJG || id == INTRINSIC_CMPLX;
        own = is_quick ? 1 : id == INTRINSIC_SQRT ? DIVISION_COST : FUNCTION_COST;
    }
    *(int *)cost += own * (expr->type.category == TYPE_COMPLEX ? COMPLEX_COST : 1);
    expr_visit_operands(*slot, add_expr_cost, cost);
}

static void add_stmt_cost(Stmt *stmt, void *cost) {
    int inner = 0;
    stmt_visit_expressions(stmt, add_expr_cost, cost);
    stmt_visit_children(stmt, add_stmt_cost, &inner);
    *(int *)cost += inner * (is_short(stmt) ? MOST_SHORT_TRIPS / 2 : 1);
}

int cost_of(StmtList statements) {
    int cost = 0;
    VEC_EACH (stmt, statements)
        add_stmt_cost(*stmt, &cost);
    return cost;
}

// ---- The whole nest ----

static void find_element(Expr **expr, void *found) {
    *(bool *)found |= (*expr)->kind == EXPR_SUBSCRIPT;
    expr_visit_operands(*expr, find_element, found);
}

// As `ii = i - 1` is, if nothing else assigns `ii`.
static bool is_definition(const Tiler *tiler, Stmt *stmt) {
    if (stmt->kind != STMT_ASSIGNMENT || stmt->assignment.defined)
        return false;
    const Expr *target = stmt->assignment.target;
    if (target->kind != EXPR_VARIABLE || target->rank || target->type.category != TYPE_INTEGER ||
        !is_private_data(target))
        return false;
    bool is_disqualified = false;
    find_element(&stmt->assignment.value, &is_disqualified);
    STEPS_EACH (step, tiler->analysis->flow, tiler->analysis->outermost->all)
        is_disqualified |=
            step_writes(step) && step->stmt != stmt && may_overlap(step->data, target);
    return !is_disqualified &&
           variation_of(tiler, &tiler->analysis->changes, stmt->assignment.value) <= WITH_MAPPED;
}

static bool has_constant_size(const Symbol *symbol) {
    return symbol->kind != SYMBOL_VARIABLE ||
           (symbol_element_count(symbol) != EXTENT_UNKNOWN && type_size(symbol->type) >= 0);
}

static void divide_iteration(Tiler *tiler) {
    Tiling *tiling = &tiler->tiling;
    VEC_EACH (stmt, tiler->nest->iteration) {
        bool defines = !tiling->body.count && tiling->kind != CUF_TILES_OF_COLUMNS &&
                       is_definition(tiler, *stmt);
        if (defines)
            map_put(tiler->arena, &tiler->definitions, (*stmt)->assignment.target->symbol,
                    (*stmt)->assignment.value);
        if ((*stmt)->kind != STMT_CONTINUE)
            VEC_PUSH(tiler->arena, defines ? &tiling->definitions : &tiling->body, *stmt);
    }
    if (tiling->body.count != 1 || tiling->body.items[0]->kind != STMT_BLOCK)
        return;
    const Stmt *block = tiling->body.items[0];
    VEC_EACH (symbol, block->block.scope->declared)
        if (!has_constant_size(*symbol))
            return;
    tiling->scope = block->block.scope;
    tiling->body = (StmtList){0};
    VEC_EACH (stmt, block->block.body)
        if (stmt_is_executable(*stmt))
            VEC_PUSH(tiler->arena, &tiling->body, *stmt);
}

// A check must see each access where the body makes it.
bool start_tiling(Work *work, Nest *nest, CufTilingKind kind, Tiler *tiler) {
    Context *context = work->checker.context;
    const Options *options = &context->options;
    if (nest->tiling || !options->optimization || options->check_bounds ||
        options->check_pointers || options->check_races || !nest->schedules[ON_GPU].axes ||
        nest->scans)
        return false;
    *tiler = (Tiler){nest, nest->analysis, &context->arena, .printer.context = context,
                     .tiling.kind = kind};
    VEC_EACH (access, nest->accesses)
        map_put(tiler->arena, &tiler->accesses, access->element, access);
    divide_iteration(tiler);
    return true;
}

typedef struct Jumps {
    const Tiling *tiling; // NULL if every jump counts
    const Stmt *cycled;   // the loop whose CYCLE does not
    bool found;
} Jumps;

// A thread of columns can leave its iteration between tiled loops, and any trip of one.
static void find_jump(Stmt *stmt, void *state) {
    Jumps *jumps = state;
    StmtKind kind = stmt->kind;
    const Stmt *around = jumps->cycled;
    const TiledLoop *loop = jumps->tiling ? tiled_loop_of(jumps->tiling, stmt) : NULL;
    jumps->found |= kind == STMT_EXIT || (kind == STMT_CYCLE && stmt->leave.construct != around) ||
                    kind == STMT_GOTO || kind == STMT_ARITHMETIC_IF || kind == STMT_RETURN ||
                    kind == STMT_STOP;
    if (loop && loop->tiles.count)
        jumps->cycled = stmt;
    stmt_visit_children(stmt, find_jump, jumps);
    jumps->cycled = around;
}

bool has_jump(Stmt *stmt) {
    Jumps jumps = {0};
    find_jump(stmt, &jumps);
    return jumps.found;
}

// The order of a reduction would depend on which kernel ran. Only columns have one copy of the
// private data for each thread.
static bool check_variables(Tiler *tiler) {
    VEC_EACH (item, tiler->nest->variables) {
        const LoopVariable *variable = *item;
        if (variable->combiner)
            return refuse_tiles(tiler, "it reduces %s", variable->name);
        if (variable->last_value)
            return refuse_tiles(tiler, "it keeps the last value of %s", variable->name);
        if (variable->is_tracked || variable->may_be_aliased || variable->must_not_change)
            return refuse_tiles(tiler, "it checks %s", variable->name);
    }
    VEC_EACH (group, tiler->analysis->groups) {
        const Symbol *whole = expr_whole_symbol(group->source);
        if (role_of(group) == DATUM_PRIVATE &&
            (group_may_be_absent(group) || (group->source->rank && !has_constant_size(whole) &&
                                            tiler->tiling.kind != CUF_TILES_OF_COLUMNS)))
            return refuse_tiles(tiler, "each thread has its own %s", group->datum.variable->name);
    }
    return true;
}

// A block that the directive gives is only advice, but a grid may be meant to leave room.
static bool check_nest(Tiler *tiler) {
    const Nest *nest = tiler->nest;
    for (int axis = 0; axis < LOOP_AXES; axis++)
        if (nest->launch.grid[axis])
            return refuse_tiles(tiler, "the directive gives a grid");
    if (!nest->is_free_of_side_effects)
        return refuse_tiles(tiler, "it has side effects");
    Jumps jumps = {0};
    if (tiler->tiling.kind == CUF_TILES_OF_COLUMNS)
        jumps = (Jumps){&tiler->tiling, .cycled = nest->innermost};
    VEC_EACH (stmt, nest->iteration)
        find_jump(*stmt, &jumps);
    if (jumps.found)
        return refuse_tiles(tiler, "it has an EXIT, a CYCLE or another jump");
    STEPS_EACH (step, tiler->analysis->flow, tiler->analysis->outermost->all) {
        const Symbol *root = step_accesses(step) ? expr_root_symbol(step->data) : NULL;
        if (root && (root->predefined || root->memory == MEMORY_SHARED))
            return refuse_tiles(tiler, "it uses '%s'", root->name);
    }
    return check_variables(tiler) &&
           (nest->order == LOOP_PARALLEL || refuse_tiles(tiler, "it checks its reads"));
}

static void list_handed_over(Tiler *tiler, TileList tiles) {
    VEC_EACH (tile, tiles) {
        Expr *array = tile->elements.items[0]->subscript.base;
        if (tile->kind != TILE_HELD &&
            may_change(&tiler->analysis->changes, flow_resolve(tiler->arena, array)))
            VEC_PUSH(tiler->arena, &tiler->tiling.handed_over, array);
    }
}

void finish_tiling(Tiler *tiler) {
    Nest *nest = tiler->nest;
    if (tiler->obstacle || !check_nest(tiler)) {
        nest->tiling_obstacle = nest->tiling_obstacle ?: tiler->obstacle;
        return;
    }
    list_handed_over(tiler, tiler->tiling.tiles);
    VEC_EACH (loop, tiler->tiling.loops)
        list_handed_over(tiler, loop->tiles);
    nest->tiling = ARENA_NEW(tiler->arena, Tiling);
    *nest->tiling = tiler->tiling;
    nest->tiling_obstacle = NULL;
}
