// Builds the regions of WHERE. If each element's outcome depends only on that element, the whole
// construct is one nest with an IF for each mask. Otherwise the masks go to temporaries, and each
// assignment is built by itself.
#include "codegen/nest/build/builder.h"
#include "frontend/effects/overlap.h"

typedef struct Gathering {
    Arena *arena;
    ExprList targets;
} Gathering;

static void gather_targets(Stmt *stmt, void *state) {
    Gathering *gathering = state;
    if (stmt->kind == STMT_ASSIGNMENT)
        VEC_PUSH(gathering->arena, &gathering->targets, stmt->assignment.target);
    stmt_visit_children(stmt, gather_targets, state);
}

ExprList targets_in(Builder *b, const Stmt *stmt) {
    Gathering gathering = {.arena = b->arena};
    gather_targets((Stmt *)stmt, &gathering);
    return gathering.targets;
}

// ---- Whether one nest serves ----

typedef struct Survey {
    Builder *b;
    ExprList targets;
    int earlier; // how many of them are stored before the expression at hand is evaluated
    bool is_elementwise, is_flat;
    bool is_under_mask; // all but the first mask are
} Survey;

// Such as a call of a host function. The host needs the mask for it.
static bool is_elemental_on_host(const Expr *expr) {
    return expr->rank > 0 && !expr->value && is_elemental_reference(expr) && !device_computes(expr);
}

static void survey_subscript(Expr **subscript, void *state) {
    Survey *survey = state;
    VEC_EACH (target, survey->targets)
        survey->is_elementwise &= !reads_target(survey->b, *subscript, *target);
}

// Scalars are evaluated before the nest, which is too early if a statement before them changes
// them.
static void survey_expr(Expr **slot, void *state) {
    Survey *survey = state;
    Expr *expr = *slot;
    bool is_elemental = expr->rank && is_elemental_reference(expr) && device_computes(expr);
    survey->is_elementwise &= !survey->is_under_mask || !is_elemental_on_host(expr);
    for (int i = 0; i < (expr->rank > 0 ? survey->targets.count : survey->earlier); i++) {
        const Expr *target = survey->targets.items[i];
        if (is_elemental)
            survey->is_elementwise &=
                expr->kind != EXPR_CALL || !callee_may_read(survey->b, expr, target);
        else if (expr->rank > 0 && expr_is_variable(expr))
            survey->is_elementwise &= !store_may_change(target, expr, true);
        else
            survey->is_elementwise &= !reads_target(survey->b, expr, target);
    }
    if (is_elemental)
        expr_visit_operands(expr, survey_expr, survey);
    else if (expr->rank > 0)
        expr_visit_subscripts(expr, survey_subscript, survey);
}

// Such a function is called before the nest, and may read any target.
static void find_host_call(Expr **slot, void *found) {
    Expr *expr = *slot;
    if (expr->value)
        return;
    *(bool *)found |=
        expr->kind == EXPR_OPAQUE || (expr->kind == EXPR_CALL && !calls_device_function(expr));
    expr_visit_operands(expr, find_host_call, found);
}

static void survey_whole(Survey *survey, Expr *expr) {
    survey->is_flat &= can_be_flat(expr);
    if (!expr)
        return;
    bool calls_host = false;
    find_host_call(&expr, &calls_host);
    survey->is_elementwise &= !(calls_host && survey->earlier);
    survey_expr(&expr, survey);
}

static void survey_statement(Survey *survey, const Stmt *stmt) {
    if (stmt->kind == STMT_ASSIGNMENT) {
        survey_whole(survey, stmt->assignment.target);
        survey_whole(survey, stmt->assignment.value);
        survey->is_elementwise &= host_memory(stmt->assignment.target) != MEMORY_CONSTANT;
        survey->earlier++;
    } else if (stmt->kind == STMT_WHERE) {
        VEC_EACH (arm, stmt->arms) {
            survey_whole(survey, arm->condition);
            survey->is_under_mask = true;
            VEC_EACH (inner, arm->body)
                survey_statement(survey, *inner);
        }
    }
}

// ---- As one nest ----

// The arrays are prepared in one walk, and then give their elements in another.
typedef struct Fusion {
    Builder *b;
    Array shape;
    Map arrays; // Expr to Array
    Expr *index[MAX_RANK];
} Fusion;

static void prepare_array(Fusion *fusion, Expr *expr) {
    Array *array = prepare(fusion->b, expr, fusion->shape.is_flat);
    conform(fusion->b, &fusion->shape, array);
    if (expr)
        map_put(fusion->b->arena, &fusion->arrays, expr, array);
}

static void prepare_statement(Fusion *fusion, const Stmt *stmt) {
    Builder *b = fusion->b;
    b->text = stmt->text;
    if (stmt->kind == STMT_ASSIGNMENT) {
        prepare_array(fusion, stmt->assignment.target);
        prepare_array(fusion, stmt->assignment.value);
    } else if (stmt->kind == STMT_WHERE) {
        VEC_EACH (arm, stmt->arms) {
            b->text = arm->text;
            prepare_array(fusion, arm->condition);
            VEC_EACH (inner, arm->body)
                prepare_statement(fusion, *inner);
        }
    }
}

static Expr *element(Fusion *fusion, const Expr *expr) {
    return expr ? element_of(fusion->b, map_get(&fusion->arrays, expr), fusion->index) : NULL;
}

static StmtList for_one_element(Fusion *fusion, StmtList statements) {
    Builder *b = fusion->b;
    StmtList body = {0};
    VEC_EACH (item, statements) {
        if ((*item)->kind != STMT_ASSIGNMENT && (*item)->kind != STMT_WHERE)
            continue;
        Stmt *own = ARENA_NEW(b->arena, Stmt);
        *own = (Stmt){.kind = STMT_IF, .text = (*item)->text, .span = (*item)->span};
        VEC_PUSH(b->arena, &body, own);
        if ((*item)->kind == STMT_ASSIGNMENT) {
            own->kind = STMT_ASSIGNMENT;
            own->assignment.target = element(fusion, (*item)->assignment.target);
            own->assignment.value = element(fusion, (*item)->assignment.value);
            continue;
        }
        VEC_EACH (arm, (*item)->arms)
            VEC_PUSH(b->arena, &own->arms,
                     (Arm){arm->text, arm->location, element(fusion, arm->condition),
                           .body = for_one_element(fusion, arm->body)});
    }
    return body;
}

static void build_as_one_nest(Builder *b, const Stmt *stmt, bool is_flat) {
    int rank = stmt->arms.items[0].condition->rank;
    Fusion fusion = {b, .shape = {.rank = rank, .is_flat = is_flat || rank == 1}};
    b->is_elementwise = true;
    prepare_statement(&fusion, stmt);
    b->text = stmt->text;
    if (has_failed(b))
        return;
    LoopControlList loops = loops_over_array(b, &fusion.shape, fusion.index);
    launch(b, loops, for_one_element(&fusion, (StmtList){(Stmt **)&stmt, 1, 1}));
}

// ---- A statement at a time ----

typedef struct Masking {
    Builder *b;
    Expr *mask;
} Masking;

static void mask_host_operations(Expr **expr, void *state) {
    Masking *masking = state;
    Builder *b = masking->b;
    if (masking->mask && is_elemental_on_host(*expr)) {
        if (!expr_is_variable(masking->mask))
            masking->mask = materialize(b, masking->mask);
        map_put(b->arena, &b->host_masks, *expr, masking->mask);
    } else if ((*expr)->rank > 0 && is_elemental_reference(*expr)) {
        expr_visit_operands(*expr, mask_host_operations, masking);
    }
}

// The condition is evaluated only where `control`, if there is one, holds.
static Expr *store_mask(Builder *b, Expr *control, Expr *condition) {
    Expr *mask = make_conversion(b, condition, type_of(TYPE_LOGICAL, 1));
    mask_host_operations(&condition, &(Masking){b, control});
    if (control)
        mask = make_choice(b, mask, make_zero(b, mask->type), control);
    return materialize(b, mask);
}

static void build_in_steps(Builder *b, const Stmt *stmt, Expr *control) {
    VEC_EACH (arm, stmt->arms) {
        b->text = arm->text;
        Expr *mask = arm->condition ? store_mask(b, control, arm->condition) : control;
        VEC_EACH (inner, arm->body) {
            if ((*inner)->kind == STMT_WHERE) {
                build_in_steps(b, *inner, mask);
            } else if ((*inner)->kind == STMT_ASSIGNMENT) {
                mask_host_operations(&(*inner)->assignment.value, &(Masking){b, mask});
                build_assignment(b, *inner, mask);
            }
        }
        Expr *rest = make_operation(b, mask, OP_NOT, NULL);
        control = control ? make_operation(b, control, OP_AND, rest) : rest;
    }
}

static bool has_array_masks(Builder *b, const Stmt *stmt) {
    const Expr *mask = stmt->arms.items[0].condition;
    if (mask->rank <= 0 || mask->type.category != TYPE_LOGICAL)
        diag_error(b->checker.context, mask->span.location, "a mask must be a logical array");
    return !has_failed(b);
}

void build_where(Builder *b, const Stmt *stmt) {
    b->targets = targets_in(b, stmt);
    b->is_masked = true;
    Survey survey = {b, b->targets, .is_elementwise = true, .is_flat = true};
    survey_statement(&survey, stmt);
    if (!has_array_masks(b, stmt))
        return;
    if (survey.is_elementwise)
        build_as_one_nest(b, stmt, survey.is_flat);
    else
        build_in_steps(b, stmt, NULL);
}
