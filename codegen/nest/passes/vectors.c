// Chooses how a group of iterations reaches memory: which elements are vectors, and which it holds
// in registers from before its first iteration or until after its last.
#include "codegen/nest/analysis.h"

enum { VECTOR_BYTES = 16 };
enum { MOST_HELD_BYTES = 192 }; // for a whole group

// ---- What an iteration does to an element ----

typedef struct ElementUse {
    bool is_read, is_written;
    bool is_always_used, is_always_written;
    bool is_disturbed; // by a use of the same memory under another name or subscript
} ElementUse;

static bool is_part_of(const Expr *designator, const Expr *element) {
    for (; designator; designator = expr_base(designator))
        if (expr_same(designator, element))
            return true;
    return false;
}

// Of a simple body, in which only CYCLE jumps.
static void find_cycle(Stmt *stmt, void *found) {
    *(bool *)found |= stmt->kind == STMT_CYCLE;
    stmt_visit_children(stmt, find_cycle, found);
}

// As `a(i) = x` does, and `if (c) then; a(i) = x; else; a(i) = y; end if`.
static bool stores_in_every_arm(StmtList statements, const Expr *element) {
    VEC_EACH (item, statements) {
        const Stmt *stmt = *item;
        bool stores = stmt->kind == STMT_ASSIGNMENT && expr_same(stmt->assignment.target, element);
        if (stmt->kind == STMT_IF) {
            stores = !VEC_LAST(stmt->arms).condition;
            VEC_EACH (arm, stmt->arms)
                stores = stores && stores_in_every_arm(arm->body, element);
        }
        if (stores)
            return true;
    }
    return false;
}

static ElementUse use_of(const Nest *nest, const Expr *element) {
    const Analysis *analysis = nest->analysis;
    ElementUse use = {0};
    bool may_jump = false, others_read = false, others_write = false;
    // In a register, the earlier value would lose the store that keeps its product out of sums.
    bool is_overwritten = false, is_exposed = false;
    VEC_EACH (stmt, nest->iteration)
        find_cycle(*stmt, &may_jump);
    STEPS_EACH (step, analysis->flow, analysis->outermost->all) {
        if (!step_accesses(step))
            continue;
        if (!is_part_of(step->expr, element)) {
            *(step_writes(step) ? &others_write : &others_read) |=
                may_overlap(step->data, element) || is_in_possible_view(step->data) ||
                is_in_possible_view(element);
            continue;
        }
        bool is_certain = !may_jump && is_unconditional(analysis, step);
        is_overwritten |= step_writes(step) && use.is_written && (is_exposed || is_certain);
        is_exposed |= step_writes(step) ? is_certain : use.is_written;
        *(step_writes(step) ? &use.is_written : &use.is_read) = true;
        use.is_always_used |= is_certain;
    }
    use.is_always_written = !may_jump && stores_in_every_arm(nest->iteration, element);
    use.is_always_used |= use.is_always_written;
    use.is_disturbed =
        is_overwritten || (!nest->stores_last && (others_write || (others_read && use.is_written)));
    return use;
}

// Vectors of these would store a part of each sector at a time.
bool stores_conditionally(const Nest *nest) {
    VEC_EACH (access, nest->accesses)
        if (access->writes && !use_of(nest, access->element).is_always_written)
            return true;
    return false;
}

// ---- Vectors ----

// A value that the kernel is given, so that it is safe to read before any iteration.
static bool is_given(const Analysis *analysis, const Expr *scale) {
    const Group *group = map_get(&analysis->parts, scale);
    return group && role_of(group) == DATUM_BY_VALUE && !group_may_be_absent(group);
}

// Whether the subscript moves by `stride` from one iteration of the innermost loop to the next.
static bool has_stride(const Analysis *analysis, const Affine *subscript, int64_t stride) {
    int64_t found = 0;
    VEC_EACH (term, subscript->terms) {
        VEC_EACH (scale, term->scales)
            if (!term->loop || !is_given(analysis, *scale))
                return false;
        found += term->loop ? 0 : term->factor;
    }
    return subscript->is_known && found == stride;
}

bool is_consecutive(const Analysis *analysis, const Access *access) {
    const Expr *element = access->element;
    const Symbol *array = expr_whole_symbol(element->subscript.base);
    bool is = (type_is_numeric(element->type) || element->type.category == TYPE_LOGICAL) &&
              array->memory != MEMORY_CONSTANT && !SYMBOL_HAS(array, VOLATILE) &&
              !array->cray_pointer;
    for (int d = 0; d < element->subscript.subscripts.count; d++)
        is &= has_stride(analysis, &access->subscripts[d], !d);
    return is;
}

// As in a stencil, where they cannot all be aligned.
static bool have_different_offsets(const Expr *a, const Expr *b) {
    return expr_same(a->subscript.base, b->subscript.base) &&
           !expr_same(a->subscript.subscripts.items[0], b->subscript.subscripts.items[0]);
}

void choose_vectors(Work *work, Nest *nest) {
    Schedule *schedule = &nest->schedules[ON_GPU];
    const Expr *written_step = nest->loops.items[0].control.step;
    int64_t step = 1;
    if (schedule->group == 1 || schedule->group_axis > 0 ||
        (written_step && !expr_integer_value(written_step, &step)) || step != 1 ||
        stores_conditionally(nest))
        return;
    ExprList vectors = {0};
    VEC_EACH (access, nest->accesses) {
        if (!is_consecutive(nest->analysis, access))
            continue;
        VEC_EACH (other, nest->accesses)
            if (have_different_offsets(other->element, access->element))
                return;
        // Such a store would take two instructions, each with half of every sector.
        if (access->writes && schedule->group * type_size(access->element->type) > VECTOR_BYTES)
            return;
        VEC_PUSH(ARENA_OF(&work->checker), &vectors, access->element);
    }
    schedule->vectors = vectors;
}

// ---- Holding ----

static bool is_listed(ExprList list, const Expr *element) {
    VEC_EACH (other, list)
        if (expr_same(*other, element))
            return true;
    return false;
}

// A reduction has few threads, so one iteration's loads must not wait for the stores of the last.
static bool reduces_and_stores(const Nest *nest) {
    bool stores = false;
    VEC_EACH (access, nest->accesses)
        stores |= access->writes;
    VEC_EACH (variable, nest->variables)
        if ((*variable)->combiner)
            return stores;
    return false;
}

// A check must see each access where the body makes it.
void hold_elements(Work *work, Nest *nest) {
    const Options *options = &work->checker.context->options;
    Arena *arena = ARENA_OF(&work->checker);
    Schedule *schedule = &nest->schedules[ON_GPU];
    if (schedule->group == 1 || options->check_bounds || options->check_races ||
        nest->order != LOOP_PARALLEL ||
        (!schedule->vectors.count && !stores_conditionally(nest) && !reduces_and_stores(nest)))
        return;
    int64_t bytes = 0;
    VEC_EACH (access, nest->accesses) {
        Expr *element = access->element;
        if (is_listed(schedule->held, element)) {
            VEC_PUSH(arena, &schedule->held, element);
            continue;
        }
        ElementUse use = use_of(nest, element);
        if (!is_consecutive(nest->analysis, access) || use.is_disturbed || !use.is_always_used ||
            (use.is_written && !use.is_always_written))
            continue;
        bytes += schedule->group * type_size(element->type);
        if (bytes > MOST_HELD_BYTES)
            continue;
        VEC_PUSH(arena, &schedule->held, element);
        if (use.is_read)
            VEC_PUSH(arena, &schedule->early_loads, element);
        if (use.is_written)
            VEC_PUSH(arena, &schedule->late_stores, element);
    }
}
