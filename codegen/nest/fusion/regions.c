// Writes the region that takes the place of some statements:
//
//     attempt to set done
//       let n1 = size(x), ...
//       if n1 == n2 .and. n1 > 0
//         launch the fused nest; done is whether the runtime did not decline it
//     else
//       run the statements as they were written
//     run the host's statements that had to wait
//
// If nothing can fail, there is only the launch, and the statements' own kernels are not compiled.
#include "codegen/nest/fusion/fusion.h"
#include "frontend/ast/copy.h"
#include "rt/include/cufrt_loops.h"

// ---- The loops ----

static Expr *extent_between(Builder *b, Expr *low, Expr *high) {
    return make_max(b, make_offset(b, make_operation(b, high, OP_SUBTRACT, low), 1), 0);
}

static Expr *count_iterations(Writer *writer, const Part *part) {
    Builder *b = writer->b;
    Expr *count = make_integer(b, 1);
    for (int loop = 0; loop < writer->plan->depth; loop++)
        count = make_product(b, count,
                             extent_between(b, write_form(writer, part->box[loop].low),
                                            write_form(writer, part->box[loop].high)));
    return let(b, count);
}

// The least of the parts' low limits, or the greatest of their high ones.
static Expr *write_limit(Writer *writer, int loop, bool is_high) {
    Builder *b = writer->b;
    VEC(Affine) limits = {0};
    VEC_EACH (part, writer->plan->parts) {
        Affine own = is_high ? part->box[loop].high : part->box[loop].low;
        bool is_new = part->has_effect;
        VEC_EACH (other, limits) {
            int64_t gap;
            if (!is_new || !affine_is_constant(affine_difference(b->arena, own, *other), &gap))
                continue;
            *other = (gap > 0) == is_high ? own : *other;
            is_new = false;
        }
        if (is_new)
            VEC_PUSH(b->arena, &limits, own);
    }
    Expr *limit = NULL;
    VEC_EACH (form, limits)
        limit = limit ? make_intrinsic(b, is_high ? "max" : "min", limit, write_form(writer, *form),
                                       NULL)
                      : write_form(writer, *form);
    return limit;
}

static bool can_be_one_loop(const Plan *plan) {
    bool can = plan->depth > 1 && plan->lanes == 1;
    VEC_EACH (part, plan->parts)
        for (int loop = 0; loop < plan->depth; loop++)
            can = can && part->member->is_flat && !part->shift[loop].terms.count &&
                  !affine_difference(plan->arena, part->box[loop].high,
                                     plan->parts.items[0].box[loop].high)
                       .terms.count;
    return can;
}

static LoopControlList write_loops(Writer *writer) {
    Builder *b = writer->b;
    const Plan *plan = writer->plan;
    writer->is_flat = can_be_one_loop(plan);
    if (writer->is_flat)
        return loops_over(b, 1, (Expr *[]){count_iterations(writer, plan->parts.items)},
                          writer->index);
    LoopControlList loops = {0};
    const Nest *named = plan->parts.items[0].member->nest;
    for (int loop = 0; loop < plan->depth; loop++) {
        Expr *index = writer->index[loop] =
            make_variable(b, "i", type_of(TYPE_INTEGER, 8), 0, MEMORY_HOST);
        index->symbol->name = named ? named->loops.items[loop].name : index->symbol->name;
        VEC_PUSH(b->arena, &loops,
                 (LoopControl){index, write_limit(writer, loop, false),
                               write_limit(writer, loop, true), NULL});
    }
    if (plan->lanes > 1) {
        writer->lane = make_variable(b, "lane", type_of(TYPE_INTEGER, 8), 0, MEMORY_HOST);
        VEC_PUSH(b->arena, &loops,
                 (LoopControl){writer->lane, make_integer(b, 0), make_integer(b, plan->lanes - 1),
                               NULL});
    }
    return loops;
}

// ---- The host's tests ----

static Expr *compared(Builder *b, Expr *value, Operator op, int64_t constant) {
    return make_operation(b, value, op, make_integer(b, constant));
}

static Expr *test_sizes(Writer *writer, LoopControlList loops) {
    Builder *b = writer->b;
    const Plan *plan = writer->plan;
    Expr *all = make_integer(b, 1), *are_like = make_logical(b, true);
    for (int loop = 0; loop < (writer->is_flat ? 1 : plan->depth); loop++)
        all = make_product(b, all,
                           extent_between(b, loops.items[loop].first, loops.items[loop].last));
    all = let(b, all);
    Expr *waste = make_integer(b, plan->lanes > 1 ? MOST_WASTE_IN_LANES : MOST_WASTE);
    VEC_EACH (part, plan->parts)
        if (part->has_effect && !plan->has_one_box)
            are_like = make_operation(
                b, are_like, OP_AND,
                make_operation(b, all, OP_LE,
                               make_product(b, count_iterations(writer, part), waste)));
    if (plan->is_small)
        are_like =
            make_operation(b, are_like, OP_AND, compared(b, all, OP_LT, MOST_SMALL_ITERATIONS));
    return make_operation(b, compared(b, all, OP_LE, FEW_ITERATIONS), OP_OR, are_like);
}

// The extents of an empty section are not those of its form, and an empty loop sets fewer indices.
static bool must_have_iterations(const Member *member) {
    return !member->nest || member->side_effects.count;
}

static Expr *write_condition(Writer *writer, LoopControlList loops) {
    Builder *b = writer->b;
    Plan tests = *writer->plan;
    VEC_EACH (part, tests.parts)
        for (int loop = 0; loop < tests.depth && must_have_iterations(part->member); loop++)
            require_natural(&tests,
                            affine_difference(b->arena, part->box[loop].high, part->box[loop].low));
    Expr *holds = tests.tests_sizes ? test_sizes(writer, loops) : make_logical(b, true);
    VEC_EACH (zero, tests.zeros)
        holds = make_operation(b, holds, OP_AND, compared(b, write_form(writer, *zero), OP_EQ, 0));
    VEC_EACH (natural, tests.naturals)
        holds =
            make_operation(b, holds, OP_AND, compared(b, write_form(writer, *natural), OP_GE, 0));
    return holds;
}

// ---- The runtime's tests ----

static uint32_t find_overlaps(const Plan *plan, const ArrayUse *store) {
    uint32_t flags = 0;
    const Expr *array = store->reference->array;
    VEC_EACH (part, plan->parts)
        VEC_EACH (use, part->uses) {
            const Expr *other = use->reference->array;
            if (share_array(use, store) || is_of_dropped_store(use))
                continue;
            if (may_overlap(array, other))
                flags |= CUF_LOOP_DECLINES | CUF_LOOP_DECLINES_POINTERS;
            if (is_in_device_structure(array) || is_in_device_structure(other))
                flags |= CUF_LOOP_DECLINES_VIEWS;
            if (may_be_given_twice(array) || may_be_given_twice(other))
                flags |= CUF_LOOP_DECLINES;
        }
    return flags;
}

// On the CPU a launch is cheap, a transfer is quicker than a loop, and tests of the indices give
// every vector a mask. And the last bits of a maths function depend on whether its loop has
// vectors.
static bool is_only_for_gpu(const Writer *writer) {
    bool only_transfers = true, calls_maths = false;
    VEC_EACH (part, writer->plan->parts) {
        only_transfers &= part->member->is_transfer;
        calls_maths |= part->member->cost.calls_maths;
    }
    return only_transfers || calls_maths || writer->tests_indices;
}

static uint32_t reasons_to_decline(const Window *window, const Writer *writer) {
    const Plan *plan = writer->plan;
    uint32_t flags = (window->may_wait_longer ? CUF_LOOP_DECLINES_WAITING : 0) |
                     (is_only_for_gpu(writer) ? CUF_LOOP_DECLINES | CUF_LOOP_DECLINES_CPU : 0);
    VEC_EACH (part, plan->parts) {
        flags |= part->member->nest ? 0 : CUF_LOOP_DECLINES;
        VEC_EACH (use, part->uses)
            flags |=
                use->reference->writes && !is_of_dropped_store(use) ? find_overlaps(plan, use) : 0;
    }
    return flags;
}

// ---- After the launch ----

static void set(Builder *b, const StatementText *text, Expr *target, Expr *value) {
    b->text = text;
    add_action(b, (Action){ACTION_SET, .target = target, .value = value});
}

static void set_indices(Builder *b, const Member *member, Expr *const *ends) {
    for (int i = 0; i < member->depth; i++) {
        const NestLoop *loop = &member->nest->loops.items[i];
        if (loop->sets_index)
            set(b, loop->text, loop->control.variable,
                make_conversion(b, make_offset(b, ends[i], 1), loop->control.variable->type));
    }
}

// What the region holds for one member.
typedef struct Outcome {
    Expr *ends[MAX_RANK]; // of its loops, if it sets their indices
    Expr *result;         // the variable for an intrinsic's
} Outcome;

static void keep_outcomes(Writer *writer, MemberList members, const Outcome *outcomes) {
    for (int i = 0, results = 0; i < members.count; i++)
        if (members.items[i]->nest)
            set_indices(writer->b, members.items[i], outcomes[i].ends);
        else if (outcomes[i].result)
            set(writer->b, members.items[i]->stmt->text, outcomes[i].result,
                writer->results.items[results++]);
}

static Region *new_region(Arena *arena, Location at) {
    Region *region = ARENA_NEW(arena, Region);
    region->location = at;
    return region;
}

// An intrinsic's own region goes to a copy of the call, and the statement gets only the result.
static void run_unfused(Builder *b, const Member *member, Expr *result) {
    Map *regions = &b->checker.program->regions;
    b->span = member->stmt->span;
    if (!member->reduction) {
        add_action(b, (Action){ACTION_STATEMENTS, .statements = list_of(b, member->stmt)});
        return;
    }
    Expr *call = copy_node(b->arena, member->reduction);
    map_put(b->arena, regions, call, map_get(regions, member->reduction));
    set(b, member->stmt->text, result, call);
    Region *finished = new_region(b->arena, call->span.location);
    finished->result = result;
    map_put(b->arena, regions, member->reduction, finished);
}

static void forget_region(Work *work, const Region *region) {
    int kept = 0;
    VEC_EACH (other, work->regions)
        if (*other != region)
            work->regions.items[kept++] = *other;
    work->regions.count = kept;
}

// ---- The region ----

static int count_variables(const Nest *nest, bool only_reductions) {
    int count = 0;
    VEC_EACH (variable, nest->variables)
        count += !only_reductions || (*variable)->combiner;
    return count;
}

// The passes may not find again what they proved of a member, such as that a test of its index
// confines a store to one iteration.
static bool analyse(Work *work, const Plan *plan, Nest *nest) {
    Context *context = work->checker.context;
    int messages = context->diagnostics.count, errors = context->error_count, reductions = 0;
    run_passes_before_fusion(work, nest->region);
    VEC_EACH (part, plan->parts)
        reductions += part->member->nest ? count_variables(part->member->nest, true) : 0;
    bool is_sound = context->diagnostics.count == messages && !nest->has_errors &&
                    nest->order == LOOP_PARALLEL && !nest->can_run_in_order &&
                    (nest->sets_totals || count_variables(nest, false) == reductions);
    context->diagnostics.count = messages;
    context->error_count = errors;
    return is_sound;
}

static const char *later_lines(Arena *arena, MemberList members) {
    Buffer lines = {.arena = arena};
    for (int i = 1; i < members.count; i++) {
        int line = members.items[i]->stmt->span.location.line;
        if (line != members.items[i - 1]->stmt->span.location.line)
            buffer_format(&lines, ",%d", line);
    }
    return buffer_text(&lines);
}

static void move_statements(Builder *b, const Window *window) {
    Map *regions = &b->checker.program->regions;
    const Region *none = new_region(b->arena, b->region->location);
    VEC_EACH (member, window->members)
        map_put(b->arena, regions, (*member)->stmt->text, (void *)none);
    VEC_EACH (stmt, window->deferred)
        map_put(b->arena, regions, (*stmt)->text, (void *)none);
    Region *waits = new_region(b->arena, b->region->location);
    VEC_EACH (variable, window->awaited) {
        Action *wait = ARENA_NEW(b->arena, Action);
        *wait =
            (Action){ACTION_AWAIT, window->first->stmt->text, waits->location, .symbol = *variable};
        VEC_PUSH(b->arena, &waits->actions, wait);
    }
    map_put(b->arena, regions, window->first->stmt->text, waits);
    if (window->deferred.count)
        add_action(b, (Action){ACTION_STATEMENTS, .statements = window->deferred});
    b->region->precedes = window->last->is_for_host;
    map_put(b->arena, regions, window->last->stmt->text, b->region);
    VEC_PUSH(b->arena, &b->work->regions, b->region);
}

// The launch is the last action so far, and `fused` has all of them.
static void add_fallback(Writer *writer, const Window *window, ActionList *fused,
                         const Outcome *outcomes) {
    Builder *b = writer->b;
    ActionList *after_launch = b->actions;
    Action *launch = VEC_LAST(*after_launch);
    b->actions = &b->region->actions;
    Expr *done = launch->target = new_host_variable(b, "done", type_of(TYPE_LOGICAL, 4));
    Action *attempt = add_action(b, (Action){ACTION_ATTEMPT, .value = done});
    b->actions = &attempt->otherwise;
    for (int i = 0; i < window->members.count; i++) {
        VEC_PUSH(b->arena, &attempt->statements, window->members.items[i]->stmt);
        run_unfused(b, window->members.items[i], outcomes[i].result);
    }
    ActionList kept = {0};
    b->actions = &kept;
    keep_outcomes(writer, window->members, outcomes);
    b->actions = after_launch;
    if (kept.count)
        add_action(b, (Action){ACTION_IF, .value = done, .then = kept});
    attempt->then = *fused;
}

const Region *write_region(Fuser *fuser, const Window *window, const Plan *plan) {
    Builder builder = fuser->builder, *b = &builder;
    Stmt *first = window->first->stmt;
    b->region = new_region(b->arena, first->span.location);
    b->stmt = first;
    b->text = first->text;
    b->span = first->span;
    Writer writer = {b, .plan = plan};
    Outcome outcomes[MOST_MEMBERS] = {0};
    ActionList fused = {0};
    for (int i = 0; i < window->members.count; i++) {
        const Member *member = window->members.items[i];
        b->actions = member->reduction ? &b->region->actions : &fused;
        if (member->reduction)
            outcomes[i].result = new_host_variable(b, "r", member->reduction->type);
        for (int loop = 0; member->nest && member->side_effects.count && loop < plan->depth; loop++)
            outcomes[i].ends[loop] = write_form(&writer, member->box[loop].high);
    }
    b->actions = &fused;
    LoopControlList loops = write_loops(&writer);
    Expr *condition = write_condition(&writer, loops);
    if (condition->value && !condition->value->elements[0].logical)
        return NULL;
    Nest *nest = write_nest(&writer, loops, condition);
    nest->is_small = plan->is_small;
    if (!analyse(fuser->work, plan, nest))
        return NULL;
    VEC_LAST(*b->actions)->message = later_lines(b->arena, window->members);
    nest->declines = reasons_to_decline(window, &writer);
    if (nest->declines || !condition->value) {
        add_fallback(&writer, window, &fused, outcomes);
    } else {
        keep_outcomes(&writer, window->members, outcomes);
        b->region->actions = fused;
        VEC_EACH (member, window->members)
            forget_region(fuser->work, (*member)->nest->region);
    }
    b->actions = &b->region->actions;
    move_statements(b, window);
    return b->region;
}
