// Reads each statement of host code as fusion sees it: its members, and what the host computes.
//
// An array statement is a member if it is elemental, and its sections have steps of 1 or -1. Even a
// copy or a fill is, which by itself is a transfer. A fused launch is made only if the extents
// agree and are not 0, so reallocation and errors are left to the statement as it was written.
#include "codegen/nest/build/reductions.h"
#include "codegen/nest/fusion/fusion.h"
#include "frontend/ast/intrinsics/reductions.h"
#include "frontend/effects/summaries.h"

typedef struct Reader {
    Fuser *fuser;
    Arena *arena;
    Member *member;
    const Stmt *stmt;
    bool has_kernel; // by itself, so it does not leave managed arrays to the host
    bool has_failed;
} Reader;

static const Region *region_at(const Fuser *fuser, const void *source) {
    return map_get(&fuser->work->checker.program->regions, source);
}

// ---- Designators ----

ArrayReference new_reference(Arena *arena, const Stmt *stmt, Expr *expr, Expr *array) {
    return (ArrayReference){stmt,
                            expr,
                            .data = expr,
                            .array = array,
                            .rank = array->rank,
                            .subscripts = ARENA_ARRAY(arena, Affine, array->rank),
                            .reach = ARENA_ARRAY(arena, Interval, array->rank),
                            .starts_at_bound = ARENA_ARRAY(arena, bool, array->rank),
                            .ends_at_bound = ARENA_ARRAY(arena, bool, array->rank)};
}

static void check_subscript(Expr **subscript, void *reader) {
    ((Reader *)reader)->has_failed |= !is_host_arithmetic(*subscript);
}

static bool is_plain_array(Reader *reader, Expr *array, bool is_stored) {
    const Symbol *whole = expr_whole_symbol(array);
    Memory memory = host_memory(array);
    expr_visit_subscripts(array, check_subscript, reader);
    return whole && array->rank != RANK_UNKNOWN && array->rank == whole->shape.rank &&
           (!expr_base(array) || host_is_out_of_reach(expr_base(array))) &&
           !SYMBOL_HAS(whole, VOLATILE) && !SYMBOL_HAS(whole, OPTIONAL) && !whole->cray_pointer &&
           (memory == MEMORY_DEVICE || (reader->has_kernel && memory == MEMORY_MANAGED) ||
            (reader->has_kernel && memory == MEMORY_CONSTANT && !is_stored));
}

// The first array of a statement gives the box.
static void add_extent(const Reader *reader, int loop, Affine extent) {
    Member *member = reader->member;
    Affine last = affine_plus(reader->arena, extent, -1);
    if (loop == member->depth)
        member->box[member->depth++] = (Interval){affine_constant(reader->arena, 0), last};
    Affine mismatch = affine_difference(reader->arena, last, member->box[loop].high);
    if (mismatch.terms.count)
        VEC_PUSH(reader->arena, &member->mismatches, mismatch);
}

static void read_range(Reader *reader, ArrayReference *reference, Expr *array, int d,
                       const Expr *range, int loop) {
    Fuser *fuser = reader->fuser;
    Arena *arena = reader->arena;
    Expr *first = range->range.first, *last = range->range.last;
    int64_t step = 1;
    if ((range->range.step && !expr_integer_value(range->range.step, &step)) ||
        (step != 1 && step != -1) || (step < 0 && !(first && last)) ||
        (!last && d + 1 == array->rank &&
         expr_whole_symbol(array)->shape.kind == SHAPE_ASSUMED_SIZE)) {
        reader->has_failed = true;
        return;
    }
    Affine lower = first && last ? (Affine){0} : lower_bound_form(fuser, reader->stmt, array, d);
    Affine from = first ? host_form(fuser, reader->stmt, first) : lower;
    Affine to =
        last ? host_form(fuser, reader->stmt, last)
             : affine_plus(
                   arena, affine_sum(arena, lower, extent_form(fuser, reader->stmt, array, d)), -1);
    reader->has_failed |= !from.is_known || !to.is_known;
    reference->subscripts[d] =
        affine_sum(arena, from, affine_of_term(arena, (Term){step, .loop = loop}));
    reference->reach[d] = step > 0 ? (Interval){from, to} : (Interval){to, from};
    reference->starts_at_bound[d] = !first;
    reference->ends_at_bound[d] = !last;
    add_extent(
        reader, loop,
        affine_plus(arena, affine_times(arena, affine_difference(arena, to, from), step), 1));
}

static void read_designator(Reader *reader, Expr *designator, bool is_stored) {
    bool is_subscripted = designator->kind == EXPR_SUBSCRIPT;
    Expr *array = is_subscripted ? designator->subscript.base : designator;
    Member *member = reader->member;
    reader->has_failed |= !is_plain_array(reader, array, is_stored) ||
                          (designator->rank && member->depth && designator->rank != member->depth);
    if (reader->has_failed)
        return;
    ArrayReference reference =
        new_reference(reader->arena, reader->stmt, designator, flow_resolve(reader->arena, array));
    reference.is_element = true;
    *(is_stored ? &reference.writes : &reference.reads) = true;
    for (int d = 0, loop = 0; d < array->rank && !reader->has_failed; d++) {
        Expr *subscript = is_subscripted ? designator->subscript.subscripts.items[d]
                                         : &(Expr){.kind = EXPR_RANGE};
        if (subscript->kind == EXPR_RANGE) {
            read_range(reader, &reference, array, d, subscript, loop++);
            continue;
        }
        Affine form = reference.subscripts[d] = host_form(reader->fuser, reader->stmt, subscript);
        reference.reach[d] = (Interval){form, form};
        reader->has_failed |= !form.is_known;
    }
    member->is_flat &= designator->rank ? can_be_flat(designator) : !array->rank;
    VEC_PUSH(reader->arena, &member->references, reference);
}

// ---- Expressions ----

// It takes its arguments as they are, and uses no other data that can change.
static bool is_plain_call(const Reader *reader, const Expr *expr) {
    const Call *call = &expr->call;
    const Summary *summary = summary_of(&reader->fuser->work->effects, call->procedure->procedure);
    bool is = summary && !summary->has_side_effect && !call->object;
    for (int i = 0; is && i < call->actuals.count; i++)
        is = call->actuals.items[i] && !SYMBOL_HAS(host_dummy_of(call, i), OPTIONAL) &&
             type_equal(call->actuals.items[i]->type, host_dummy_of(call, i)->type);
    for (int i = 0; is && i < summary->effects.count; i++) {
        const CalleeEffect *effect = &summary->effects.items[i];
        is = effect->kind == STEP_READ &&
             (effect->dummy >= 0 || expr_memory(effect->data) == MEMORY_CONSTANT);
    }
    return is;
}

static void refuse_optional(Expr **operand, void *reader) {
    ((Reader *)reader)->has_failed |= expr_is_optional_dummy(*operand);
}

static void read_operand(Expr **slot, void *state) {
    Reader *reader = state;
    Expr *expr = *slot;
    if (!expr || reader->has_failed)
        return;
    if (!expr->rank && !needs_device(expr)) {
        reader->has_failed = !is_host_arithmetic(expr);
    } else if (!is_plain_type(expr->type) || expr->value || region_at(reader->fuser, expr)) {
        reader->has_failed = true;
    } else if (expr_is_variable(expr)) {
        read_designator(reader, expr, false);
    } else {
        reader->has_failed = !is_elemental_reference(expr) || !device_computes(expr) ||
                             (expr->kind == EXPR_CALL && !is_plain_call(reader, expr));
        expr_visit_operands(expr, refuse_optional, reader);
        expr_visit_operands(expr, read_operand, reader);
    }
}

static void read_value(Reader *reader, Expr *value) {
    if (!value)
        return;
    read_operand(&value, reader);
    add_variables_in(reader->arena, value, &reader->member->host_reads);
    reader->has_failed |=
        add_cost_of_expr(reader->fuser->work, value, &reader->member->cost) != NULL;
}

// ---- Array statements ----

static void read_array_statement(Stmt *stmt, void *state) {
    Reader *reader = state;
    Member *member = reader->member;
    reader->stmt = stmt;
    if (stmt->kind == STMT_WHERE) {
        VEC_EACH (arm, stmt->arms) {
            reader->stmt = stmt;
            read_value(reader, arm->condition);
            VEC_EACH (inner, arm->body)
                read_array_statement(*inner, reader);
        }
        return;
    }
    Expr *target =
        stmt->kind == STMT_ASSIGNMENT && !stmt->assignment.defined ? stmt->assignment.target : NULL;
    reader->has_failed |= !target || !expr_is_variable(target) || !is_plain_type(target->type) ||
                          !type_equal(target->type, stmt->assignment.value->type);
    if (reader->has_failed)
        return;
    read_designator(reader, target, true);
    add_variables_in(reader->arena, target, &member->host_reads);
    add_cost_of_expr(reader->fuser->work, target, &member->cost);
    if (expr_whole_symbol(target) && SYMBOL_HAS(expr_whole_symbol(target), ALLOCATABLE))
        VEC_PUSH(reader->arena, &member->side_effects, target);
    read_value(reader, stmt->assignment.value);
}

// The target of a copy or a conversion may be longer than its source.
static void describe_store(Member *member) {
    ArrayReference *store = member->references.items;
    store->is_replaceable = member->stmt->kind == STMT_ASSIGNMENT;
    VEC_EACH (other, member->references)
        store->is_replaceable &= other == store || !expr_same(other->array, store->array);
    store->fills_reach = store->is_replaceable &&
                         (!expr_is_variable(host_unconverted(member->stmt->assignment.value)) ||
                          !member->mismatches.count || member->side_effects.count);
}

static Reader start_member(Fuser *fuser, Item *item) {
    Arena *arena = fuser->builder.arena;
    Member *member = ARENA_NEW(arena, Member);
    member->stmt = item->stmt;
    member->is_flat = true;
    VEC_PUSH(arena, &item->members, member);
    return (Reader){fuser, arena, member, item->stmt, .has_kernel = true};
}

static bool read_array_item(Fuser *fuser, Item *item) {
    Reader reader = start_member(fuser, item);
    reader.has_kernel = region_at(fuser, item->stmt);
    reader.member->is_transfer = !reader.has_kernel;
    read_array_statement(item->stmt, &reader);
    if (reader.has_failed || !reader.member->depth) {
        item->obstacle =
            reader.has_kernel ? "it is more than an elemental statement on plain sections" : NULL;
        return false;
    }
    describe_store(reader.member);
    return true;
}

// ---- The host's statements ----

typedef struct Search {
    Fuser *fuser;
    Item *item;
    bool has_failed;
} Search;

static bool read_reduction(Fuser *fuser, Item *item, Expr *call) {
    ReductionArguments given = reduction_arguments(call);
    if (!given.array || given.dim || call->intrinsic.stream ||
        gives_location(call->intrinsic.which->id))
        return false;
    Reader reader = start_member(fuser, item);
    reader.member->reduction = call;
    reader.member->reduces = reader.member->waits = true;
    expr_visit_operands(call, refuse_optional, &reader);
    read_value(&reader, given.array);
    read_value(&reader, given.other);
    read_value(&reader, given.mask);
    return !reader.has_failed && reader.member->depth;
}

static void read_host_operand(Expr **slot, void *state) {
    Search *search = state;
    Expr *expr = *slot;
    if (is_host_arithmetic(expr))
        add_variables_in(search->fuser->builder.arena, expr, &search->item->reads);
    else if (expr->rank || !is_plain_type(expr->type) || search->has_failed)
        search->has_failed = true;
    else if (region_at(search->fuser, expr))
        search->has_failed = !read_reduction(search->fuser, search->item, expr);
    else if (expr->kind != EXPR_CALL && is_elemental_reference(expr))
        expr_visit_operands(expr, read_host_operand, search);
    else
        search->has_failed = true;
}

static bool read_host_value(Fuser *fuser, Item *item, Expr *value) {
    Search search = {fuser, item, false};
    item->is_for_host = true;
    read_host_operand(&value, &search);
    return !search.has_failed;
}

static bool is_device_synchronize(const Expr *expr) {
    const Symbol *callee = expr->kind == EXPR_CALL ? expr->call.procedure : NULL;
    const Scope *module = callee ? scope_module(callee->owner) : NULL;
    return module && module->unit && module->unit->is_supplied &&
           name_is(callee->name, "cudadevicesynchronize");
}

static bool read_host_assignment(Fuser *fuser, Item *item) {
    Arena *arena = fuser->builder.arena;
    Expr *target = item->stmt->assignment.target, *value = item->stmt->assignment.value;
    if (!expr_is_variable(target) || !is_host_arithmetic(target))
        return false;
    add_variables_in(arena, target, &item->reads);
    VEC_PUSH(arena, &item->writes, target);
    item->is_for_host = item->synchronizes = is_device_synchronize(host_unconverted(value));
    return item->synchronizes || read_host_value(fuser, item, value);
}

// ---- Any statement ----

static bool read_loop_item(Fuser *fuser, Item *item) {
    Member *member = start_member(fuser, item).member;
    member->nest = region_at(fuser, item->stmt)->nests.items[0];
    member->is_flat = false;
    item->obstacle = read_loop_kernel(fuser, member);
    return !item->obstacle;
}

bool read_item(Fuser *fuser, Stmt *stmt, Item *item) {
    *item = (Item){.stmt = stmt};
    if (stmt->label || (stmt->kind == STMT_KERNEL_LOOP && stmt->kernel_loop.loop->label))
        return false;
    switch (stmt->kind) {
    case STMT_KERNEL_LOOP: return read_loop_item(fuser, item);
    case STMT_WHERE: return region_at(fuser, stmt) && read_array_item(fuser, item);
    case STMT_IF:
        return read_host_value(fuser, item, stmt->arms.items[0].condition) && item->members.count;
    case STMT_ASSIGNMENT:
        return !stmt->assignment.defined &&
               (stmt->assignment.target->rank ? read_array_item : read_host_assignment)(fuser,
                                                                                        item);
    default: return false;
    }
}
