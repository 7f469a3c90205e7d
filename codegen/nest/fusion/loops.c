// Reads a loop kernel as a member, from what the earlier passes have found in its nest.
#include "codegen/nest/fusion/fusion.h"
#include "frontend/effects/dependence.h"

typedef struct Reader {
    Fuser *fuser;
    Arena *arena;
    Member *member;
    const Analysis *analysis;
    const Stmt *stmt; // that the subscript at hand is in
} Reader;

// ---- Subscripts ----

// The only assignment to a private scalar. No read comes before it, or the nest would be no member.
static const Stmt *definition_of(const Reader *reader, const Expr *scalar) {
    const Step *found = NULL;
    Expr *data = flow_resolve(reader->arena, (Expr *)scalar);
    STEPS_EACH (step, reader->analysis->flow, reader->analysis->outermost->all)
        if (step_writes(step) && may_overlap(step->data, data)) {
            if (found)
                return NULL;
            found = step;
        }
    const Group *group = map_get(&reader->analysis->parts, scalar);
    return found && group && group->datum.variable && !group->datum.variable->combiner &&
                   found->stmt->kind == STMT_ASSIGNMENT && !found->is_by_callee &&
                   expr_same(found->stmt->assignment.target, scalar)
               ? found->stmt
               : NULL;
}

static Affine form_of_leaf(Expr *leaf, void *state) {
    Reader reader = *(Reader *)state;
    const Nest *nest = reader.member->nest;
    for (int loop = 0; loop < nest->loops.count; loop++)
        if (expr_same(nest->loops.items[loop].control.variable, leaf))
            return affine_of_term(reader.arena, (Term){1, .loop = loop});
    if (host_can_compute(reader.arena, &reader.analysis->changes, leaf))
        return is_safe_to_evaluate(leaf) ? host_form(reader.fuser, reader.stmt, leaf) : (Affine){0};
    const Stmt *definition = leaf->kind == EXPR_VARIABLE ? definition_of(&reader, leaf) : NULL;
    if (!definition || definition == reader.stmt)
        return (Affine){0};
    reader.stmt = definition;
    return affine_of_expr(reader.arena, definition->assignment.value, form_of_leaf, &reader);
}

static Affine form_of_subscript(Reader *reader, Expr *subscript) {
    Affine form = affine_of_expr(reader->arena, subscript, form_of_leaf, reader);
    VEC_EACH (term, form.terms)
        form.is_known &= term->loop == NO_LOOP || !term->scales.count;
    return form;
}

static Interval reach_of(const Reader *reader, Affine subscript) {
    Arena *arena = reader->arena;
    Interval reach = {affine_without_loops(arena, subscript),
                      affine_without_loops(arena, subscript)};
    VEC_EACH (term, subscript.terms) {
        if (term->loop == NO_LOOP)
            continue;
        Interval box = reader->member->box[term->loop];
        reach.low =
            affine_sum(arena, reach.low,
                       affine_times(arena, term->factor > 0 ? box.low : box.high, term->factor));
        reach.high =
            affine_sum(arena, reach.high,
                       affine_times(arena, term->factor > 0 ? box.high : box.low, term->factor));
    }
    return reach;
}

// ---- References ----

static bool is_in_device_memory(const Step *step) {
    return step_accesses(step) && !host_is_out_of_reach(step->data) &&
           !is_of_device_code(expr_root_symbol(step->data)) &&
           host_memory(step->data) != MEMORY_CONSTANT;
}

bool is_allocatable_array(const Expr *part) {
    const Symbol *whole = expr_whole_symbol(part);
    return whole && whole->shape.rank && SYMBOL_HAS(whole, ALLOCATABLE);
}

// The part that the kernel is given, or an allocatable array in that. `element` is what is selected
// from it, if anything.
static Expr *array_of(Expr *data, Expr **element) {
    for (*element = NULL;
         expr_base(data) && !host_is_out_of_reach(expr_base(data)) && !is_allocatable_array(data);
         data = expr_base(data))
        *element = data;
    return data;
}

bool is_in_device_structure(const Expr *array) {
    return expr_base(array) && !host_is_out_of_reach(expr_base(array));
}

// Programs also give one array to two dummies, which is wrong but works until the loops are fused.
bool may_be_given_twice(const Expr *array) {
    const Symbol *symbol = expr_whole_symbol(array);
    return array->kind != EXPR_VARIABLE || symbol->is_dummy || symbol->selector ||
           symbol->may_be_view ||
           (symbol_is_indirect(symbol) && symbol->owner->kind == SCOPE_MODULE);
}

// The launch can compare only the memory that it gives the kernel. An allocatable in a structure
// has memory of its own, unless it is a view or the structure is a copy (see dependences.c).
static bool can_be_compared(const Expr *data, const Expr *array) {
    const Symbol *whole = expr_whole_symbol(array);
    bool can = whole && array->rank != RANK_UNKNOWN && !SYMBOL_HAS(whole, VOLATILE) &&
               !whole->cray_pointer && !host_may_be_managed(array) && !array->type.polymorphic &&
               !host_type_has(data->type, symbol_is_indirect);
    for (const Expr *part = data; part != array; part = expr_base(part))
        can &= !expr_whole_symbol(part) || !symbol_is_indirect(expr_whole_symbol(part));
    for (const Expr *part = array; is_in_device_structure(part); part = expr_base(part))
        can &= part->kind == EXPR_COMPONENT && !may_have_alias(part) &&
               (part == array || !symbol_is_indirect(part->component.symbol));
    return can;
}

static ArrayReference *reference_of(const Reader *reader, const Step *step) {
    VEC_EACH (reference, reader->member->references)
        if (reference->expr == step->expr && expr_same(reference->data, step->data))
            return reference;
    return NULL;
}

static ArrayReference *add_reference(Reader *reader, const Step *step) {
    Expr *element, *array = array_of(step->data, &element);
    if (!can_be_compared(step->data, array))
        return NULL;
    ArrayReference reference = new_reference(reader->arena, step->stmt, step->expr, array);
    reference.data = step->data;
    reader->stmt = step->stmt;
    // Resolving an associate name leaves the subscripts as they are.
    for (Expr *part = step->expr; part && element && element->kind == EXPR_SUBSCRIPT;
         part = expr_base(part))
        if (part->kind == EXPR_SUBSCRIPT &&
            part->subscript.subscripts.items == element->subscript.subscripts.items)
            reference.selection = part;
    for (int d = 0; element && reference.selection && d < array->rank; d++) {
        reference.subscripts[d] = form_of_subscript(reader, element->subscript.subscripts.items[d]);
        reference.reach[d] = reach_of(reader, reference.subscripts[d]);
    }
    reference.is_element = reference.selection && reference.selection == step->expr &&
                           element == step->data && !element->rank && is_plain_type(element->type);
    VEC_PUSH(reader->arena, &reader->member->references, reference);
    return &VEC_LAST(reader->member->references);
}

static const char *add_references(Reader *reader) {
    STEPS_EACH (step, reader->analysis->flow, reader->analysis->outermost->all) {
        if (!is_in_device_memory(step))
            continue;
        ArrayReference *reference = reference_of(reader, step) ?: add_reference(reader, step);
        if (!reference)
            return arena_format(reader->arena, "the launch cannot tell what %s overlaps",
                                describe_expr(&reader->fuser->builder.checker, step->data));
        *(step_writes(step) ? &reference->writes : &reference->reads) = true;
        reference->is_element &= !(step_writes(step) && step->is_by_callee);
    }
    return NULL;
}

// ---- Stores that a register can stand for ----

// Whether each loop moves one subscript by 1, and no subscript has two.
static bool is_one_to_one(const Reader *reader, const ArrayReference *store) {
    unsigned loops = 0;
    for (int d = 0; d < store->rank; d++) {
        Term term = affine_loop_term(store->subscripts[d]);
        if (!term.factor && affine_has_loops(store->subscripts[d]))
            return false;
        if (!store->subscripts[d].is_known ||
            (term.factor &&
             (loops >> (unsigned)term.loop & 1U || (term.factor != 1 && term.factor != -1))))
            return false;
        loops |= term.factor ? 1U << (unsigned)term.loop : 0;
    }
    return loops + 1 == 1U << (unsigned)reader->member->depth;
}

// Before any read of its array.
static bool is_always_made(const Reader *reader, const ArrayReference *store) {
    const Analysis *analysis = reader->analysis;
    const Extent *body = analysis->innermost;
    Reach reach = {analysis->flow,
                   {(Step **)&body->body_start, 1, 1},
                   body->body_end,
                   store->data,
                   .subscripts = SUBSCRIPTS_ARE_FIXED};
    paths_search(reader->arena, &reach);
    return !reach.reached.count;
}

// Whether the two are the same element in each iteration, or else never are in any two.
static bool are_same_or_apart(Arena *arena, const ArrayReference *a, const ArrayReference *b,
                              bool *are_same) {
    bool are_apart = false;
    *are_same = true;
    for (int d = 0; d < a->rank; d++) {
        int64_t gap = 0;
        bool is_constant =
            affine_is_constant(affine_difference(arena, a->subscripts[d], b->subscripts[d]), &gap);
        *are_same &= is_constant && !gap;
        are_apart |= is_constant && gap && !affine_has_loops(a->subscripts[d]);
    }
    return *are_same || are_apart;
}

// No read of the array may come before a store to it, even to another element: on the CPU, a sum
// that goes back to the array of one of its terms is rounded otherwise (see contraction.c).
static bool can_replace_array(const Reader *reader, const Expr *array) {
    const Member *member = reader->member;
    bool is_read = false;
    VEC_EACH (reference, member->references) {
        if (!expr_same(reference->array, array))
            continue;
        if (!reference->is_element ||
            (reference->writes &&
             (is_read || !is_one_to_one(reader, reference) || !is_always_made(reader, reference))))
            return false;
        is_read |= reference->reads;
        bool is_stored = false;
        VEC_EACH (store, member->references) {
            bool is_same = false;
            if (store->writes && expr_same(store->array, array) &&
                !are_same_or_apart(reader->arena, store, reference, &is_same))
                return false;
            is_stored |= is_same;
        }
        if (!is_stored)
            return false;
    }
    return true;
}

// ---- The host's data ----

static const char *obstacle_in_variables(const Reader *reader) {
    const Nest *nest = reader->member->nest;
    if (nest->order != LOOP_PARALLEL || nest->can_run_in_order || is_meant_for_one_thread(nest))
        return "it may have to run in one thread";
    VEC_EACH (variable, nest->variables)
        if ((*variable)->last_value || (*variable)->is_tracked || (*variable)->must_not_change)
            return arena_format(reader->arena, "it must keep track of %s", (*variable)->name);
    VEC_EACH (group, reader->analysis->groups) {
        const LoopVariable *variable = group->datum.variable;
        if (variable && !variable->combiner &&
            (group->source->rank || !is_plain_type(group->source->type) ||
             group->datum.needs_first_value))
            return arena_format(reader->arena, "each thread has its own %s", variable->name);
    }
    VEC_EACH (level, reader->analysis->levels)
        if (level->locals.count)
            return "it has LOCAL variables";
    return NULL;
}

static bool is_threads_own(const Reader *reader, const Step *step) {
    VEC_EACH (loop, reader->member->nest->loops)
        if (expr_same(flow_resolve(reader->arena, loop->control.variable), step->data))
            return step->index >= reader->analysis->outermost->heading.end;
    VEC_EACH (group, reader->analysis->groups)
        if (group->datum.variable)
            VEC_EACH (own, group->datum.steps)
                if (*own == step)
                    return true;
    return is_of_device_code(expr_root_symbol(step->data));
}

static void find_host_data(const Reader *reader) {
    Member *member = reader->member;
    STEPS_EACH (step, reader->analysis->flow, reader->analysis->outermost->all)
        if (step->kind == STEP_READ && host_is_out_of_reach(step->data) &&
            !is_threads_own(reader, step))
            VEC_PUSH(reader->arena, &member->host_reads, step->data);
    VEC_EACH (group, reader->analysis->groups)
        if (group->datum.variable && group->datum.variable->combiner)
            VEC_PUSH(reader->arena, &member->totals, group->datum.key);
    VEC_EACH (loop, member->nest->loops)
        if (loop->sets_index)
            VEC_PUSH(reader->arena, &member->side_effects,
                     flow_resolve(reader->arena, loop->control.variable));
    VEC_EACH (variable, member->nest->variables)
        member->reduces |= (*variable)->combiner != COMBINE_NONE;
    member->waits = member->totals.count;
}

// ---- The loops ----

static const char *read_loops(const Reader *reader) {
    Member *member = reader->member;
    member->depth = member->nest->loops.count;
    for (int i = 0; i < member->depth; i++) {
        const NestLoop *loop = &member->nest->loops.items[i];
        const Stmt heading = {STMT_CONTINUE, .text = loop->text};
        int64_t step = 1;
        if (loop->control.step && !(expr_integer_value(loop->control.step, &step) && step == 1))
            return "it has a step other than 1";
        member->box[i] = (Interval){limit_form(reader->fuser, &heading, loop->control.first),
                                    limit_form(reader->fuser, &heading, loop->control.last)};
        if (!member->box[i].low.is_known || !member->box[i].high.is_known)
            return "its limits are more than arithmetic on the host's variables";
        // The launch makes it private; see set_final_index.
        if (loop->sets_index && reader->fuser->work->checker.context->options.openmp)
            return "its index is used afterwards";
    }
    const LaunchRequest *launch = &member->nest->launch;
    Expr *asked[] = {launch->grid[0],  launch->grid[1],  launch->grid[2], launch->block[0],
                     launch->block[1], launch->block[2], launch->bytes,   launch->stream};
    for (int i = 0; i < COUNT_OF(asked); i++) {
        if (asked[i] && !is_host_arithmetic(asked[i]))
            return "its launch is more than arithmetic on the host's variables";
        add_variables_in(reader->arena, asked[i], &member->host_reads);
    }
    return NULL;
}

// Such a nest has a schedule of its own.
static bool is_transposed(const Member *member, const ArrayReference *reference) {
    int dimensions = 0, leading = 0;
    for (int d = reference->rank - 1; d >= 0; d--) {
        Term term = affine_loop_term(reference->subscripts[d]);
        dimensions += term.factor != 0;
        leading = term.factor ? term.loop : leading;
    }
    return dimensions >= member->depth && leading;
}

const char *read_loop_kernel(Fuser *fuser, Member *member) {
    const Nest *nest = member->nest;
    Reader reader = {fuser, fuser->builder.arena, member, .analysis = nest->analysis};
    const char *obstacle =
        !nest->is_free_of_side_effects
            ? "it has output, an atomic or a call of unknown code"
            : obstacle_in_variables(&reader)
                  ?: add_cost_of_nest(fuser->work, nest, &member->cost)
                  ?: read_loops(&reader)
                  ?: add_references(&reader);
    if (obstacle)
        return obstacle;
    VEC_EACH (reference, member->references) {
        if (is_transposed(member, reference))
            return "it transposes";
        reference->is_replaceable = reference->fills_reach =
            reference->writes && can_replace_array(&reader, reference->array);
    }
    find_host_data(&reader);
    return NULL;
}
