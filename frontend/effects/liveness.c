// A search from the point finds the reads in its own procedure. A call that it reaches, or a
// return, counts as a read if another procedure may read the variable before assigning it. That is
// asked of every procedure of the file that can see the variable. Other files may read all that
// they can see.
#include "frontend/effects/liveness.h"

#include "frontend/effects/paths.h"

// What a search has found.
typedef struct Readers {
    bool exist;
    StepList checked;
} Readers;

// Which steps, other than its reads, count as reading a datum.
typedef struct Question {
    Liveness *liveness;
    const Expr *data;
    const Symbol *root;
    bool follows_calls, follows_exit;
    bool callers_see; // whether the callers of the point's procedure may name the variable
} Question;

static const Scope *home_of(const Symbol *root) {
    const Scope *scope = root->owner;
    while (scope->kind == SCOPE_BLOCK || scope->kind == SCOPE_CONSTRUCT ||
           (scope->procedure && scope->procedure->owns_nest))
        scope = scope->parent;
    return scope;
}

// Whether code that does not name it may read it.
static bool escapes(const Question *question) {
    return may_have_alias(question->data) || question->root->selector ||
           SYMBOL_HAS(question->root, VOLATILE) || SYMBOL_HAS(question->root, BIND);
}

static bool is_recursive(const Procedure *procedure) {
    return procedure && SYMBOL_HAS(procedure->symbol, RECURSIVE);
}

static bool is_saved(const Question *question) {
    const Symbol *root = question->root;
    const Procedure *owner = home_of(root)->procedure;
    return symbol_is_static(root) || (question->liveness->effects->context->options.saves_locals &&
                                      !root->is_dummy && !is_recursive(owner));
}

static bool has_submodules(const Scope *module) {
    VEC_EACH (symbol, module->declared)
        if ((*symbol)->kind == SYMBOL_PROCEDURE && SYMBOL_HAS(*symbol, MODULE))
            return true;
    return module->unit->kind == UNIT_SUBMODULE;
}

static bool other_files_see(const Symbol *root) {
    const Scope *home = home_of(root);
    return home->kind == SCOPE_MODULE &&
           (home->imported || scope_exports(home, root->name) || has_submodules(home));
}

static bool has_main_program(const Program *program) {
    VEC_EACH (unit, program->source->units)
        if ((*unit)->kind == UNIT_PROGRAM)
            return true;
    return false;
}

// The compiler's own modules know nothing of a program's variables.
static bool is_supplied(const Symbol *callee) {
    const Scope *module = callee ? scope_module(callee->owner) : NULL;
    return module && (module->intrinsic || (module->unit && module->unit->is_supplied));
}

// A module of another file was compiled before this one, so it cannot use those here. But its host
// code may call an external procedure that does.
static bool may_use_this_file(const Program *program, const Symbol *callee) {
    const Procedure *procedure = callee ? callee->procedure : NULL;
    if (procedure && callee->owner->kind == SCOPE_MODULE && callee->owner->imported)
        return !procedure->is_kernel ||
               (procedure->scope && procedure->scope->kind == SCOPE_INTERFACE_BODY);
    if (procedure && (procedure->has_body || procedure->is_kernel) && procedure->symbol == callee)
        return false;
    const Symbol *external = callee && !callee->is_dummy && !SYMBOL_HAS(callee, POINTER)
                                 ? scope_find_local(program->global, callee->name)
                                 : NULL;
    return !external || !external->procedure || !external->procedure->has_body;
}

static const Readers *callees_reading(const Question *question);
static const Readers *callers_reading(const Question *question);

static void add_readers(Arena *arena, Readers *readers, const Readers *more) {
    readers->exist |= more->exist;
    VEC_EACH (step, more->checked)
        VEC_PUSH(arena, &readers->checked, *step);
}

// Whether the step itself may read the datum, whatever this file's other procedures do.
static bool reads_directly(const Question *question, const Step *step) {
    if (step->kind == STEP_HOST_CALL)
        return !is_supplied(step->callee) &&
               (escapes(question) || question->root->owner->imported ||
                (other_files_see(question->root) &&
                 may_use_this_file(question->liveness->program, step->callee)));
    return step->kind == STEP_READ || step->kind == STEP_UNKNOWN;
}

// What reading there is beyond a step that a search has reached; NULL for none.
static const Readers *readers_beyond(const Question *question, const Flow *flow, const Step *step,
                                     const Readers *at_calls, const Readers *at_exit) {
    static const Readers some = {.exist = true};
    if (reads_directly(question, step))
        return &some;
    if (step == flow->exit)
        return at_exit;
    return step->kind == STEP_HOST_CALL && !is_supplied(step->callee) ? at_calls : NULL;
}

static void search(const Question *question, Flow *flow, StepList origins, Readers *readers) {
    Arena *arena = &question->liveness->effects->context->arena;
    // These search too, so they come first.
    const Readers *at_calls = question->follows_calls ? callees_reading(question) : NULL;
    const Readers *at_exit = question->follows_exit ? callers_reading(question) : NULL;
    Arena scratch = {.when_exhausted = arena->when_exhausted};
    Reach reach = {flow, origins, .data = question->data};
    paths_search(&scratch, &reach);
    for (int i = 0; i < reach.reached.count && !readers->exist; i++) {
        Step *step = reach.reached.items[i];
        const Readers *beyond = readers_beyond(question, flow, step, at_calls, at_exit);
        if (!beyond || step->finds_own_value || !(beyond->exist || beyond->checked.count) ||
            !paths_are_feasible(&reach, step, (StepList){0}))
            continue;
        if (step->is_checked)
            VEC_PUSH(arena, &readers->checked, step);
        else
            add_readers(arena, readers, beyond);
        at_calls = beyond == at_calls ? NULL : at_calls;
    }
    arena_release(&scratch);
}

// ---- Other procedures ----

typedef enum Origins { FROM_ENTRY, FROM_CALLS } Origins;

static void find_host_body(Stmt *stmt, void *found) {
    if (stmt->kind == STMT_IF)
        VEC_EACH (arm, stmt->arms)
            *(bool *)found |= arm->host_body.count > 0;
    stmt_visit_children(stmt, find_host_body, found);
}

static void search_unit(const Question *question, const Unit *unit, Origins from,
                        Readers *readers) {
    Effects *effects = question->liveness->effects;
    if (unit->procedure && !unit->procedure->on_host)
        return;
    // The flow of a procedure for both sides leaves out what only the host runs.
    if (unit->procedure && unit->procedure->on_device)
        VEC_EACH (stmt, unit->statements)
            find_host_body(*stmt, &readers->exist);
    Flow *flow = flow_of_unit(effects, unit);
    StepList origins = from == FROM_ENTRY && unit->procedure ? flow->entries : (StepList){0};
    for (int i = 0; from == FROM_CALLS && i < flow->steps.count; i++) {
        Step *step = flow->steps.items[i];
        if (step->kind == STEP_HOST_CALL && !is_supplied(step->callee))
            VEC_PUSH(&effects->context->arena, &origins, step);
    }
    search(question, flow, origins, readers);
}

static void search_contained(const Question *question, const Unit *host, Origins from,
                             Readers *readers) {
    VEC_EACH (symbol, host->scope->declared)
        if ((*symbol)->procedure && (*symbol)->procedure->is_statement_function)
            search_unit(question, (*symbol)->procedure->unit, from, readers);
    VEC_EACH (unit, host->contained) {
        search_unit(question, *unit, from, readers);
        search_contained(question, *unit, from, readers);
    }
}

// Searches all that can see the variable. A local is new at its own procedure's entry.
static Readers *search_all(const Question *asked, Origins from) {
    Question question = {asked->liveness, asked->data, .root = asked->root};
    Readers *readers = ARENA_NEW(&asked->liveness->effects->context->arena, Readers);
    const Scope *home = home_of(question.root);
    VEC_EACH (unit, asked->liveness->program->source->units)
        if (home->kind == SCOPE_MODULE && (*unit)->scope) {
            search_unit(&question, *unit, from, readers);
            search_contained(&question, *unit, from, readers);
        }
    if (home->kind == SCOPE_MODULE)
        return readers;
    if (from == FROM_CALLS || is_saved(&question))
        search_unit(&question, home->unit, from, readers);
    search_contained(&question, home->unit, from, readers);
    return readers;
}

static const Readers *remembered(const Question *question, Map *known, Origins from) {
    bool is_whole = question->data->kind == EXPR_VARIABLE;
    Readers *readers = is_whole ? map_get(known, question->root) : NULL;
    readers = readers ? readers : search_all(question, from);
    if (is_whole)
        map_put(&question->liveness->effects->context->arena, known, question->root, readers);
    return readers;
}

static const Readers *callees_reading(const Question *question) {
    return remembered(question, &question->liveness->by_callees, FROM_ENTRY);
}

// After the return: whatever is called next, and the rest of each caller.
static const Readers *callers_reading(const Question *question) {
    Arena *arena = &question->liveness->effects->context->arena;
    const Symbol *root = question->root;
    Readers *readers = ARENA_NEW(arena, Readers);
    readers->exist = escapes(question) || root->is_result ||
                     (root->is_dummy && !SYMBOL_HAS(root, VALUE)) ||
                     (other_files_see(root) && !has_main_program(question->liveness->program)) ||
                     root->owner->imported;
    if (!readers->exist)
        add_readers(arena, readers, callees_reading(question));
    if (!readers->exist && question->callers_see)
        add_readers(arena, readers,
                    remembered(question, &question->liveness->by_callers, FROM_CALLS));
    return readers;
}

// Whether a return from the unit ends the variable's life.
static bool dies_with(const Question *question, const Unit *unit) {
    const Symbol *root = question->root;
    bool is_local = home_of(root) == unit->scope && !is_saved(question) && !root->is_result &&
                    !root->in_storage_association && !root->selector && !root->cray_pointer &&
                    !(root->is_dummy && !SYMBOL_HAS(root, VALUE)) &&
                    !goes_through_pointer(question->data);
    return is_local || !unit->procedure;
}

bool is_live(Liveness *liveness, const Unit *unit, Step *point, const Expr *data) {
    Question question = {liveness, data, expr_root_symbol(data), .follows_calls = true};
    question.follows_exit = !dies_with(&question, unit);
    question.callers_see = home_of(question.root) != unit->scope || is_recursive(unit->procedure);
    Readers readers = {0};
    search(&question, flow_of_unit(liveness->effects, unit), (StepList){&point, 1, 1}, &readers);
    VEC_EACH (step, readers.checked)
        (*step)->is_stale |= !readers.exist;
    return readers.exist;
}

// ---- All the reads of a variable ----

typedef struct Census {
    Question question;
    StepList *reads;
    bool is_complete;
} Census;

// Whether the step runs code that has no steps here, and that can name the variable.
static bool may_name_elsewhere(const Question *question, const Step *step) {
    const Procedure *callee = step->callee ? step->callee->procedure : NULL;
    bool is_device_code =
        step->may_use_globals ||
        (callee && callee->is_kernel && !callee->has_body && !step->callee->owner->imported);
    return reads_directly(question, step) || (is_device_code && other_files_see(question->root));
}

// A callee may keep the address of what it is given, whatever the intent.
static void count_reads(const Unit *unit, void *state) {
    Census *census = state;
    const Question *question = &census->question;
    if (!unit->scope || !census->is_complete)
        return;
    bool has_host_body = false;
    VEC_EACH (stmt, unit->statements)
        find_host_body(*stmt, &has_host_body);
    census->is_complete = !has_host_body;
    Effects *effects = question->liveness->effects;
    VEC_EACH (item, flow_of_unit(effects, unit)->steps) {
        Step *step = *item;
        if (!step_accesses(step))
            census->is_complete &= !may_name_elsewhere(question, step);
        else if (step->kind == STEP_READ && may_overlap(step->data, question->data))
            VEC_PUSH(&effects->context->arena, census->reads, step);
        else if (step->is_by_callee)
            census->is_complete &= !may_overlap(step->data, question->data);
    }
    VEC_EACH (symbol, unit->scope->declared)
        if ((*symbol)->procedure && (*symbol)->procedure->is_statement_function)
            count_reads((*symbol)->procedure->unit, census);
}

bool find_all_reads(Liveness *liveness, const Expr *variable, StepList *reads) {
    const Symbol *root = variable->symbol;
    Census census = {{liveness, variable, .root = root}, reads, true};
    if (escapes(&census.question) || root->is_dummy || root->is_result || root->may_be_view ||
        root->owner->imported || (other_files_see(root) && !has_main_program(liveness->program)))
        return false;
    const Scope *home = home_of(root);
    units_visit(home->kind == SCOPE_MODULE ? liveness->program->source->units
                                           : (UnitList){(Unit **)&home->unit, 1, 1},
                count_reads, &census);
    return census.is_complete;
}
