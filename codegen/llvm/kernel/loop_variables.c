// The variables from outside a loop kernel that its threads assign, other than reductions: the
// checks that an iteration has assigned one before it reads it, and the values that they keep
// afterwards.
//
// A thread gathers the outcomes of its checks in `findings`, and adds them to a word of the scratch
// memory when it ends. The review pass reads that word, and clears it.
#include "codegen/llvm/kernel/loop_parts.h"

// A signalling NaN as a real of either size, and a logical that is neither true nor false.
static const uint64_t POISON = UINT64_C(0x7ff5a3c97fb5a3c9);

// Each variable has two bits of the findings, which many share if they must.
enum { FOUND_UNASSIGNED = 1, FOUND_ASSIGNED = 2, FINDINGS_EACH = 2, FINDINGS_BITS = 64 };

static Tracker *tracker_of(Emitter *e, const LoopVariable *variable) {
    return map_get(&e->frame.loop->trackers, variable);
}

static const Place *own_place(Emitter *e, const LoopVariable *variable) {
    return &variable_of(e, variable->own)->place;
}

static void copy_scalar(Emitter *e, const Place *target, const Place *source) {
    place_store(e, target, place_load(e, source));
}

LLVMBasicBlockRef open_if_present(Emitter *e, const Symbol *symbol) {
    return open_if(e, SYMBOL_HAS(symbol, OPTIONAL)
                          ? is_not_null(e, variable_of(e, symbol)->place.address)
                          : bit(e, true));
}

// ---- Poison ----

// The bits of a number, or of its real part.
static Place bits_of(Emitter *e, const Place *place) {
    return place_contiguous(e, type_of(TYPE_INTEGER, place->type.kind), place->address, NULL, 0,
                            NULL);
}

static LLVMValueRef load_bits(Emitter *e, const Place *place) {
    Place bits = bits_of(e, place);
    return place_load(e, &bits).ref;
}

static LLVMValueRef poison_for(Emitter *e, Type type) {
    return LLVMConstInt(int_type(e, 8 * type.kind), type.kind == 4 ? (uint32_t)POISON : POISON,
                        false);
}

static LLVMValueRef holds_poison(Emitter *e, const Place *place) {
    return compare(e, LLVMIntEQ, load_bits(e, place), poison_for(e, place->type));
}

static void mark_unassigned(Emitter *e, const LoopVariable *variable) {
    set(e, tracker_of(e, variable)->is_assigned, bit(e, false));
    if (!variable->is_poisoned)
        return;
    LLVMBasicBlockRef after = open_if_present(e, variable->own);
    Place bits = bits_of(e, own_place(e, variable));
    place_store(e, &bits, (Value){.type = bits.type, .ref = poison_for(e, bits.type)});
    fall_into(e, after);
}

// The variable is present.
static LLVMValueRef is_assigned(Emitter *e, const LoopVariable *variable) {
    LLVMValueRef noted = get(e, tracker_of(e, variable)->is_assigned);
    return variable->is_poisoned
               ? either(e, noted, negation(e, holds_poison(e, own_place(e, variable))))
               : noted;
}

void note_loop_assignments(Emitter *e, const Stmt *stmt) {
    const LoopKernel *kernel = e->frame.procedure->loop;
    const LoopVariableList *assigned = kernel ? map_get(&kernel->assignments, stmt) : NULL;
    for (int i = 0; assigned && i < assigned->count; i++)
        set(e, tracker_of(e, assigned->items[i])->is_assigned, bit(e, true));
}

// ---- Checked reads ----

static LLVMValueRef finding(Emitter *e, const LoopVariable *variable, uint64_t which) {
    unsigned shift = (unsigned)(FINDINGS_EACH * tracker_of(e, variable)->number) % FINDINGS_BITS;
    return i64(e, (int64_t)(which << shift));
}

static void add_finding(Emitter *e, LLVMValueRef bits) {
    set(e, e->frame.loop->findings, either(e, get(e, e->frame.loop->findings), bits));
}

static void fail_unassigned(Emitter *e, const char *name, Location at, LLVMBasicBlockRef next) {
    emit_failed_check(e, at,
                      arena_format(e->arena,
                                   "an iteration of a loop kernel reads %s without having "
                                   "assigned it; assign it on every path through the loop",
                                   name),
                      (ValueList){0}, next);
}

// Ends the current block, which is reached if the variable is unassigned.
static void handle_unassigned(Emitter *e, const LoopVariable *variable, Location at,
                              LLVMBasicBlockRef after) {
    const LoopKernel *kernel = e->frame.procedure->loop;
    if (e->frame.loop->is_in_order || (variable->is_stale && kernel->nest->order == LOOP_CHECKED)) {
        fail_unassigned(e, variable->name, at, after);
        return;
    }
    add_finding(e, finding(e, variable, FOUND_UNASSIGNED));
    if (kernel->nest->order == LOOP_SPECULATIVE)
        leave_construct(e, kernel->nest->innermost, true);
    else if (variable->is_poisoned) // the host's value is right if no iteration assigns it
        copy_scalar(e, own_place(e, variable), &tracker_of(e, variable)->first_value);
    fall_into(e, after);
}

void check_read_in_loop(Emitter *e, const Expr *expr) {
    const CheckedRead *check = map_get(&e->program->checked_reads, expr);
    const LoopVariable *variable = check ? check->variable : NULL;
    if (!check || e->frame.speculates ||
        (variable && e->frame.loop->is_in_order && !variable->is_stale))
        return;
    e->frame.speculates = true;
    if (variable) {
        LLVMBasicBlockRef after = open_if_present(e, variable->own);
        continue_if(e, negation(e, is_assigned(e, variable)), after);
        VEC_EACH (proviso, check->provisos)
            continue_if(
                e,
                compare(e, LLVMIntEQ, condition_of(e, proviso->condition), bit(e, proviso->holds)),
                after);
        handle_unassigned(e, variable, expr->span.location, after);
    } else {
        Place place = place_of(e, expr);
        fail_unassigned(e, arena_format(e->arena, "'%s'", expr_whole_symbol(expr)->name),
                        expr->span.location, open_if(e, holds_poison(e, &place)));
    }
    e->frame.speculates = false;
}

Place findings_place(Emitter *e, const LoopKernel *kernel) {
    Place place = variable_of(e, kernel->scratch)->place;
    place.address = advance(e, place.address, i64(e, sizeof(int64_t)));
    return place;
}

// Most threads find what another has, and so only read.
static void publish_findings(Emitter *e, const LoopKernel *kernel) {
    LLVMValueRef findings = get(e, e->frame.loop->findings);
    Place all = findings_place(e, kernel);
    LLVMBasicBlockRef after = open_if(e, compare(e, LLVMIntNE, findings, i64(e, 0)));
    continue_if(e, compare(e, LLVMIntNE, both(e, findings, place_load(e, &all).ref), findings),
                after);
    LLVMBuildAtomicRMWSyncScope(BUILDER, LLVMAtomicRMWBinOpOr, all.address, findings,
                                LLVMAtomicOrderingMonotonic, device_scope(e));
    fall_into(e, after);
}

LLVMValueRef review_findings(Emitter *e, const LoopKernel *kernel) {
    Place all = findings_place(e, kernel);
    LLVMValueRef findings = place_load(e, &all).ref;
    place_store(e, &all, (Value){.type = all.type, .ref = i64(e, 0)});
    if (kernel->nest->order == LOOP_SPECULATIVE)
        return compare(e, LLVMIntNE, findings, i64(e, 0));
    VEC_EACH (item, kernel->variables) {
        if (!(*item)->is_checked)
            continue;
        LLVMValueRef carried = finding(e, *item, FOUND_UNASSIGNED | FOUND_ASSIGNED);
        fail_unassigned(e, (*item)->name, (*item)->location,
                        open_if(e, compare(e, LLVMIntEQ, both(e, findings, carried), carried)));
    }
    return bit(e, false);
}

// ---- Arrays ----

static bool is_local_array(const LoopVariable *variable) {
    return variable->own->shape.rank && !variable->own->is_dummy;
}

// In one thread.
static bool is_used_at_home(const LoopVariable *variable) {
    return variable->may_be_aliased || (is_local_array(variable) && variable->home);
}

// The home of one that is absent or not allocated has no address.
static void copy_array(Emitter *e, const LoopVariable *variable, bool to_home) {
    Place home = place_or_nothing(e, variable->home);
    const Place *own = own_place(e, variable);
    LLVMBasicBlockRef after = open_if(e, is_not_null(e, home.address));
    array_store(e, to_home ? &home : own, array_of_place(e, to_home ? *own : home), NULL);
    fall_into(e, after);
}

static void start_local_array(Emitter *e, const LoopKernel *kernel, const LoopVariable *variable) {
    if (kernel->nest->order == LOOP_IN_ORDER)
        return;
    LLVMValueRef is_needed =
        kernel->pass && is_used_at_home(variable)
            ? compare(e, LLVMIntEQ, read_symbol(e, kernel->pass), i64(e, CUF_PASS_PARALLEL))
            : bit(e, true);
    Place place = place_as_declared(e, variable->own, NULL, NULL);
    LLVMValueRef count = place_count(e, &place);
    if (!LLVMIsConstant(count))
        count = choose(e, is_needed, count, i64(e, 0));
    place.address = place_temporary(e, place.type, place.length, 1, &count, 0).address;
    variable_bind(e, variable->own, (Variable){.place = place});
    if (!variable->reads_first_value || variable->combiner)
        return;
    LLVMBasicBlockRef after = open_if(e, is_needed);
    copy_array(e, variable, false);
    fall_into(e, after);
}

// The whole of the last iteration's copy is stored, so that needs the elements that none assigns.
static void complete_in_last_iteration(Emitter *e, const LoopKernel *kernel,
                                       const LoopVariable *variable) {
    LLVMValueRef is_last = bit(e, true);
    for (int i = 0; i < kernel->loops.count; i++)
        is_last = both(e, is_last,
                       compare(e, LLVMIntEQ, plus(e, e->frame.loop->trips[i], i64(e, 1)),
                               read_symbol(e, kernel->loops.items[i].count)));
    LLVMBasicBlockRef after = open_if(e, is_last);
    copy_array(e, variable, false);
    fall_into(e, after);
}

// ---- Iterations ----

bool keeps_last_values(const LoopKernel *kernel) {
    VEC_EACH (variable, kernel->variables)
        if ((*variable)->last_value)
            return true;
    return false;
}

static Place scalar_like(Emitter *e, Type type) {
    return place_temporary(e, type, NULL, 0, NULL, 0);
}

static void start_tracking(Emitter *e, const LoopVariable *variable, Tracker *tracker) {
    Type type = variable->own->type;
    tracker->is_assigned = stack_variable(e, int_type(e, 1), bit(e, false));
    if (variable->is_poisoned || variable->must_not_change) {
        tracker->first_value = scalar_like(e, type);
        LLVMBasicBlockRef after = open_if_present(e, variable->own);
        copy_scalar(e, &tracker->first_value, own_place(e, variable));
        fall_into(e, after);
    }
    if (variable->last_value != LAST_VALUE_OF_LAST_ASSIGNMENT)
        return;
    LLVMValueRef words =
        stack_variable(e, LLVMArrayType2(int_type(e, 64), LATEST_WORDS),
                       LLVMConstNull(LLVMArrayType2(int_type(e, 64), LATEST_WORDS)));
    tracker->latest = place_contiguous(e, type, words, NULL, 0, NULL);
    tracker->latest_iteration = stack_variable(e, int_type(e, 64), i64(e, -1));
}

void start_loop_variables(Emitter *e, const LoopKernel *kernel) {
    LoopState *state = e->frame.loop = ARENA_NEW(e->arena, LoopState);
    if (kernel->nest->order != LOOP_PARALLEL)
        state->findings = stack_variable(e, int_type(e, 64), i64(e, 0));
    if (keeps_last_values(kernel))
        state->last_iteration = stack_variable(e, int_type(e, 64), i64(e, -1));
    VEC_EACH (item, kernel->variables) {
        const LoopVariable *variable = *item;
        if (is_local_array(variable))
            start_local_array(e, kernel, variable);
        if (!variable->is_tracked && !variable->must_not_change)
            continue;
        Tracker *tracker = ARENA_NEW(e->arena, Tracker);
        tracker->number = state->trackers.entries.count;
        map_put(e->arena, &state->trackers, variable, tracker);
        start_tracking(e, variable, tracker);
    }
}

void start_iteration(Emitter *e, const LoopKernel *kernel) {
    VEC_EACH (item, kernel->variables) {
        const LoopVariable *variable = *item;
        if (variable->is_tracked)
            mark_unassigned(e, variable);
        if (variable->last_value && is_local_array(variable) && variable->is_assigned_in_part &&
            !variable->reads_first_value)
            complete_in_last_iteration(e, kernel, variable);
    }
}

// A poisoned variable that holds the host's value may only have been given it back.
static void note_outcome(Emitter *e, const LoopVariable *variable) {
    const Tracker *tracker = tracker_of(e, variable);
    LLVMValueRef matters = bit(e, true);
    if (variable->is_poisoned)
        matters = either(e, get(e, tracker->is_assigned),
                         compare(e, LLVMIntNE, load_bits(e, own_place(e, variable)),
                                 load_bits(e, &tracker->first_value)));
    add_finding(e, choose(e, matters, finding(e, variable, FOUND_ASSIGNED), i64(e, 0)));
}

void end_iteration(Emitter *e, const LoopKernel *kernel, LLVMValueRef number) {
    if (number)
        set(e, e->frame.loop->last_iteration, number);
    VEC_EACH (item, kernel->variables) {
        const LoopVariable *variable = *item;
        bool is_judged = variable->is_checked && kernel->nest->order == LOOP_CHECKED;
        bool is_kept = variable->last_value == LAST_VALUE_OF_LAST_ASSIGNMENT;
        if (!is_judged && !is_kept)
            continue;
        LLVMBasicBlockRef after = open_if_present(e, variable->own);
        continue_if(e, is_assigned(e, variable), after);
        if (is_judged)
            note_outcome(e, variable);
        if (is_kept) {
            copy_scalar(e, &tracker_of(e, variable)->latest, own_place(e, variable));
            set(e, tracker_of(e, variable)->latest_iteration, number);
        }
        fall_into(e, after);
    }
}

// ---- The end of a pass ----

static void store_last_value(Emitter *e, const LoopVariable *variable) {
    if (variable->own->shape.rank) {
        copy_array(e, variable, true);
        return;
    }
    LLVMBasicBlockRef after = open_if_present(e, expr_root_symbol(variable->home));
    Place home = place_of(e, variable->home);
    copy_scalar(e, &home, own_place(e, variable));
    fall_into(e, after);
}

static void require_unchanged(Emitter *e, const LoopVariable *variable) {
    LLVMBasicBlockRef after = open_if_present(e, variable->own);
    const Place *own = own_place(e, variable);
    Counter counter;
    LLVMValueRef at = counter_open(e, &counter, i64(e, type_size(own->type)));
    LLVMValueRef now = LLVMBuildLoad2(BUILDER, int_type(e, 8), advance(e, own->address, at), "");
    LLVMValueRef before = LLVMBuildLoad2(
        BUILDER, int_type(e, 8), advance(e, tracker_of(e, variable)->first_value.address, at), "");
    emit_failed_check(e, variable->location,
                      arena_format(e->arena,
                                   "a procedure of another file changes %s in a loop kernel; give "
                                   "its argument an INTENT",
                                   variable->name),
                      (ValueList){0}, open_if(e, compare(e, LLVMIntNE, now, before)));
    counter_close(e, &counter);
    fall_into(e, after);
}

void end_parallel_pass(Emitter *e, const LoopKernel *kernel, LLVMValueRef iterations) {
    if (kernel->nest->order != LOOP_PARALLEL)
        publish_findings(e, kernel);
    VEC_EACH (variable, kernel->variables)
        if ((*variable)->must_not_change)
            require_unchanged(e, *variable);
    if (!keeps_last_values(kernel))
        return;
    LLVMBasicBlockRef after =
        open_if(e, compare(e, LLVMIntEQ, get(e, e->frame.loop->last_iteration),
                           minus(e, iterations, i64(e, 1))));
    VEC_EACH (variable, kernel->variables)
        if ((*variable)->last_value == LAST_VALUE_OF_LAST_ITERATION)
            store_last_value(e, *variable);
    fall_into(e, after);
}

// Variables that may be each other are used where the runtime has staged them, and so are arrays
// that did not come by value.
void start_ordered_pass(Emitter *e, const LoopKernel *kernel) {
    e->frame.loop->is_in_order = true;
    VEC_EACH (item, kernel->variables) {
        const LoopVariable *variable = *item;
        if (is_used_at_home(variable))
            variable_bind(e, variable->own, *variable_of(e, variable->home->symbol));
        if (variable->is_stale)
            mark_unassigned(e, variable);
    }
}

void end_ordered_pass(Emitter *e, const LoopKernel *kernel, LLVMValueRef iterations) {
    e->frame.loop->is_in_order = false;
    VEC_EACH (item, kernel->variables) {
        const LoopVariable *variable = *item;
        if (is_used_at_home(variable) || !variable->home)
            continue;
        // One in device memory has no value of its own until an iteration assigns it.
        LLVMBasicBlockRef after =
            open_if(e, variable->own->is_dummy || kernel->nest->sets_totals ? bit(e, true)
                       : variable->is_tracked ? is_assigned(e, variable)
                                              : compare(e, LLVMIntNE, iterations, i64(e, 0)));
        if (variable->combiner)
            store_reduction(e, variable, read_symbol(e, variable->own));
        else
            store_last_value(e, variable);
        fall_into(e, after);
    }
}
