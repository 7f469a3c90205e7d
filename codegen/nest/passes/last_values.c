// Finds the values that the program reads after a loop kernel has assigned them, and which thread
// has each. The host must wait for them, so a variable that is dead after the loop gets none.
#include "codegen/nest/analysis.h"
#include "frontend/sema/rules/host_data.h"

bool can_be_poisoned(const Datum *datum) {
    Type type = datum->key->type;
    return (type_is_numeric(type) || type.category == TYPE_LOGICAL) && type.kind >= 4 &&
           !datum->needs_first_value;
}

// Whether the write has happened once its statement has run, or for a loop's variable, has started.
static bool comes_with_statement(const Step *write) {
    StmtKind kind = write->stmt->kind;
    if (write->kind != STEP_WRITE || (write->guard && write->guard->stmt == write->stmt &&
                                      write->guard->test->kind == TEST_OF_OPERAND))
        return false;
    return kind == STMT_ASSIGNMENT || kind == STMT_CALL || kind == STMT_IO ||
           (kind == STMT_DO && !write->is_by_callee);
}

static void note_assignment(Nest *nest, const Stmt *stmt, LoopVariable *variable) {
    Arena *arena = ARENA_OF(&nest->analysis->checker);
    LoopVariableList *list = map_get(&nest->assignments, stmt);
    if (!list) {
        list = ARENA_NEW(arena, LoopVariableList);
        map_put(arena, &nest->assignments, stmt, list);
    }
    VEC_PUSH(arena, list, variable);
}

bool track_assignments(Nest *nest, const Datum *datum) {
    LoopVariable *variable = datum->variable;
    bool needs_poison = false;
    VEC_EACH (step, datum->steps) {
        if (step_writes(*step) && !expr_same((*step)->data, datum->key))
            return false;
        needs_poison |= step_writes(*step) && !comes_with_statement(*step);
    }
    if (variable->is_tracked || (needs_poison && !can_be_poisoned(datum)))
        return variable->is_tracked;
    VEC_EACH (step, datum->steps)
        if (step_writes(*step) && comes_with_statement(*step))
            note_assignment(nest, (*step)->stmt, variable);
    variable->is_poisoned |= needs_poison;
    return variable->is_tracked = true;
}

static bool fits_in_latest(Type type) {
    return type_size(type) > 0 && type_size(type) <= 8 * LATEST_WORDS;
}

bool has_plain_assignments(const Datum *datum) {
    VEC_EACH (step, datum->steps)
        if (step_writes(*step) &&
            !(comes_with_statement(*step) && expr_same((*step)->data, datum->key)))
            return false;
    return fits_in_latest(datum->key->type);
}

// A program could well compute the 32 bits of the poison as an integer.
static bool can_find_last_assignment(Nest *nest, const Datum *datum) {
    Type type = datum->key->type;
    return !datum->key->rank && fits_in_latest(type) && track_assignments(nest, datum) &&
           !(datum->variable->is_poisoned && type.category == TYPE_INTEGER && type.kind == 4);
}

static void bring_back(Nest *nest, const Datum *datum) {
    Analysis *analysis = nest->analysis;
    LoopVariable *variable = datum->variable;
    variable->last_value = LAST_VALUE_OF_LAST_ITERATION;
    // A line between the loops runs even if the inner one has no iteration.
    nest->can_run_in_order |= datum->steps.items[0]->index < iteration_steps(analysis).begin;
    if (datum->is_always_assigned || nest->order == LOOP_IN_ORDER)
        return;
    if (can_find_last_assignment(nest, datum)) {
        variable->last_value = LAST_VALUE_OF_LAST_ASSIGNMENT;
        return;
    }
    run_in_order(nest, variable->location,
                 arena_format(ARENA_OF(&analysis->checker),
                              "the host may read what its iterations assign to %s", variable->name),
                 "declare that device or managed, or give the loop a variable of its own");
}

// With no `liveness` everything is, but for the variables of a nest that a builder wrote.
static bool is_live_after(Liveness *liveness, const Analysis *analysis, const Expr *data) {
    return analysis->host &&
           (!liveness || is_live(liveness, analysis->host, analysis->outermost->after, data));
}

static bool is_read_later(Liveness *liveness, const Analysis *analysis, const Datum *datum) {
    Arena *arena = ARENA_OF(&analysis->checker);
    ExprList asked = {0};
    VEC_EACH (step, datum->steps) {
        Expr *part =
            host_can_locate(arena, &analysis->changes, (*step)->data) ? (*step)->data : datum->key;
        bool is_new = step_writes(*step);
        VEC_EACH (other, asked)
            is_new = is_new && !expr_same(*other, part);
        if (!is_new)
            continue;
        if (is_live_after(liveness, analysis, part))
            return true;
        VEC_PUSH(arena, &asked, part);
    }
    return false;
}

// A variable that has no value before the loop cannot be one that a callee counts up.
static bool may_have_first_value(const Analysis *analysis, const Datum *datum) {
    const Symbol *root = expr_root_symbol(datum->key);
    bool may = root->owner != analysis->host->scope || root->is_dummy || root->initializer ||
               root->in_data_statement || may_have_alias(datum->key) ||
               root->type.category == TYPE_DERIVED || analysis->host->contained.count;
    VEC_EACH (step, analysis->flow->steps)
        may |= step_writes(*step) &&
               !((*step)->is_presumed && map_get(&analysis->flow->extents, (*step)->stmt)) &&
               expr_root_symbol((*step)->data) == root;
    return may;
}

static void examine(Liveness *liveness, Nest *nest, const Datum *datum) {
    bool has_known_write = nest->order == LOOP_IN_ORDER;
    VEC_EACH (step, datum->steps)
        has_known_write |= step_writes(*step) && !(*step)->is_presumed;
    bool is_needed = is_read_later(liveness, nest->analysis, datum);
    if (has_known_write && is_needed)
        bring_back(nest, datum);
    // Only a procedure with no body here and no INTENT may change it, and most likely does not.
    else if (!has_known_write)
        datum->variable->must_not_change = is_needed || may_have_first_value(nest->analysis, datum);
}

static void examine_all(Liveness *liveness, Nest *nest) {
    Analysis *analysis = nest->analysis;
    VEC_EACH (group, analysis->groups) {
        const LoopVariable *variable = group->datum.variable;
        if (variable && variable->is_changed && !variable->combiner)
            examine(liveness, nest, &group->datum);
    }
    VEC_EACH (loop, nest->loops) {
        Expr *index = flow_resolve(ARENA_OF(&analysis->checker), loop->control.variable);
        loop->sets_index = !is_of_device_code(expr_root_symbol(index)) &&
                           !host_is_device_data(index) && is_live_after(liveness, analysis, index);
    }
}

void find_last_values(Work *work, Nest *nest) {
    examine_all(&work->liveness, nest);
}

void keep_last_values(Work *work, Nest *nest) {
    (void)work;
    examine_all(NULL, nest);
}
