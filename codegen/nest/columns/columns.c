// Makes one loop of a run of statements. Each stage keeps its own DO, for one trip at a time, so
// its index, its CYCLEs and the loops around it stay as they are:
//
//     do k = 1, n                        s = 0
//       a(k) = x(i, k)                   do t = 0, n
//     end do                               if (t <= n - 1) then
//     s = 0                       ->         do k = t + 1, t + 1;  a(k) = x(i, k);  end do
//     do k = 1, n - 1                      end if
//       s = s + a(k + 1)*a(k)              if (t >= 1 .and. t <= n - 1) then
//     end do                                 do k = t, t;  s = s + a(k + 1)*a(k);  end do
//                                          end if
//                                        end do
//
// A thread then uses each value while it is in a register or in the cache, and windows.c can drop
// the arrays between the stages. Nothing is reordered that could change a result.
#include "codegen/nest/columns/columns.h"

#include "codegen/nest/columns/stages.h"
#include "codegen/nest/loop_kernel.h"
#include "codegen/nest/spread/costs.h"
#include "frontend/ast/copy.h"
#include "frontend/support/diagnostics.h"

#include <assert.h>

// ---- Limits ----

// Where a stage starts or ends, as a value of the joined loop's index.
static Position limit_of(const Run *run, const Item *stage, bool is_last) {
    Position level = position_of(is_last ? control_of(stage)->last : control_of(stage)->first);
    level.offset += (int64_t)run->step * stage->delay;
    return level;
}

static bool is_same_position(Position a, Position b) {
    return a.offset == b.offset && expr_same(a.base, b.base);
}

typedef VEC(Position) PositionList;

// The stages' limits that may be the farthest out: one for each base.
static PositionList outer_limits(Arena *arena, const Run *run, bool is_last) {
    PositionList limits = {0};
    int outwards = is_last ? run->step : -run->step;
    VEC_EACH (item, run->items) {
        if (!item->loop || item->is_dead)
            continue;
        Position level = limit_of(run, item, is_last), *rival = NULL;
        VEC_EACH (known, limits)
            rival = expr_same(known->base, level.base) ? known : rival;
        if (!rival)
            VEC_PUSH(arena, &limits, level);
        else if (outwards > 0 ? level.offset > rival->offset : level.offset < rival->offset)
            *rival = level;
    }
    return limits;
}

// What is being written for a run.
typedef struct Joined {
    Builder *builder;
    const Run *run;
    StmtList *before;
    Map bases; // each base of a limit, to the variable that has its value
    PositionList firsts, lasts;
    Expr *index;
} Joined;

static Expr *value_of_position(Joined *joined, Position level) {
    Builder *b = joined->builder;
    Expr *base = level.base ? NULL : make_integer(b, 0);
    VEC_EACH (known, joined->bases.entries)
        base = expr_same(known->key, level.base) ? known->value : base;
    if (!base) {
        base = define(b, joined->before, make_index(b, level.base));
        map_put(b->arena, &joined->bases, level.base, base);
    }
    return make_conversion(b, make_offset(b, base, level.offset), joined->index->type);
}

static Expr *farthest(Joined *joined, PositionList limits, bool is_greatest) {
    Expr *value = NULL;
    VEC_EACH (limit, limits) {
        Expr *next = value_of_position(joined, *limit);
        value =
            value ? make_intrinsic(joined->builder, is_greatest ? "max" : "min", value, next, NULL)
                  : next;
    }
    return value;
}

// Whether the index is within one limit of a stage.
static Expr *test_limit(Joined *joined, const Item *stage, bool is_last) {
    PositionList outer = is_last ? joined->lasts : joined->firsts;
    Position limit = limit_of(joined->run, stage, is_last);
    if (outer.count == 1 && is_same_position(outer.items[0], limit))
        return make_logical(joined->builder, true);
    return make_operation(joined->builder, joined->index,
                          is_last == (joined->run->step > 0) ? OP_LE : OP_GE,
                          value_of_position(joined, limit));
}

// ---- The loop ----

// A limit with a delay may not fit the stages' own kind.
static Type type_of_index(const Run *run) {
    Type type = control_of(run->items.items)->variable->type;
    VEC_EACH (item, run->items)
        if (item->delay || (item->loop && !type_equal(control_of(item)->variable->type, type)))
            return type_of(TYPE_INTEGER, 8);
    return type;
}

// Neighbours with the same limits share an IF.
static void add_stage(Joined *joined, const Item *stage, StmtList *body, Stmt **guard) {
    Builder *b = joined->builder;
    Expr *runs = make_operation(b, test_limit(joined, stage, false), OP_AND,
                                test_limit(joined, stage, true));
    if (!*guard || !expr_same((*guard)->arms.items[0].condition, runs)) {
        *guard = make_if(b, runs, (StmtList){0});
        VEC_PUSH(b->arena, body, *guard);
    }
    VEC_PUSH(b->arena, &(*guard)->arms.items[0].body, stage->stmt);
    LoopControl *control = control_of(stage);
    Expr *level = stage->delay
                      ? make_offset(b, joined->index, (int64_t)-joined->run->step * stage->delay)
                      : joined->index;
    control->first = control->last = make_conversion(b, level, control->variable->type);
}

static void write_loop(Joined *joined, StmtList moves) {
    Builder *b = joined->builder;
    const Run *run = joined->run;
    VEC_EACH (item, run->items)
        if (!item->loop)
            VEC_PUSH(b->arena, joined->before, item->stmt);
    joined->index = make_local(b, type_of_index(run));
    LoopControl control = {joined->index, farthest(joined, joined->firsts, run->step < 0),
                           farthest(joined, joined->lasts, run->step > 0),
                           make_conversion(b, make_integer(b, run->step), joined->index->type)};
    StmtList body = {0};
    Stmt *guard = NULL;
    VEC_EACH (item, run->items)
        if (item->loop && !item->is_dead)
            add_stage(joined, item, &body, &guard);
    VEC_EACH (move, moves)
        VEC_PUSH(b->arena, &body, *move);
    VEC_PUSH(b->arena, joined->before, make_do(b, control, body));
}

static void report(const Joiner *joiner, const Run *run, bool is_joined) {
    Context *context = joiner->effects->context;
    if (!context->options.report_loops)
        return;
    if (is_joined && run->items.count > 1)
        diag_info(context, run->items.items[0].loop->span.location,
                  "the loops over '%s' from here to line %d run as one",
                  expr_root_symbol(control_of(run->items.items)->variable)->name,
                  VEC_LAST(run->items).loop->span.location.line);
    if (run->stopped && run->stopped->loop && expr_whole_symbol(run->obstacle))
        diag_info(context, run->stopped->loop->span.location,
                  "this loop runs after the one before it, since both use '%s'",
                  expr_whole_symbol(run->obstacle)->name);
}

static bool may_have_other_name(const Run *run, const Item *item, const Usage *use) {
    VEC_EACH (other, run->items)
        if (other != item || item->loop != item->stmt)
            VEC_EACH (other_use, other->uses)
                if (may_be_given_one_array(use, other_use))
                    return true;
    return false;
}

static void note_stored_arrays(Joiner *joiner, const Run *run) {
    VEC_EACH (item, run->items)
        VEC_EACH (use, item->uses)
            if (use->writes && may_have_other_name(run, item, use))
                VEC_PUSH(joiner->builder.arena, &joiner->procedure->stored_out_of_order,
                         expr_root_symbol(use->data));
}

// Returns whether it is worth joining, and so has been added to the list.
static bool join(Joiner *joiner, const Run *run, StmtList *list) {
    Builder *b = &joiner->builder;
    b->text = run->items.items[0].stmt->text;
    b->span = run->items.items[0].stmt->span;
    Joined joined = {b, run, list, .firsts = outer_limits(b->arena, run, false),
                     .lasts = outer_limits(b->arena, run, true)};
    assert(joined.firsts.count && joined.lasts.count); // a run starts with a stage
    Range range = {joined.firsts.items[0], joined.lasts.items[0], joined.firsts.count == 1,
                   joined.lasts.count == 1};
    bool gains = run->shares_data;
    StmtList moves = pass_is_on(&b->checker.context->options, "windows")
                         ? shrink_to_windows(joiner, run, range, &gains)
                         : (StmtList){0};
    report(joiner, run, gains);
    if (gains && joiner->is_guarded)
        note_stored_arrays(joiner, run);
    if (gains)
        write_loop(&joined, moves);
    return gains;
}

// ---- Procedures ----

static StmtList join_among(Joiner *joiner, StmtList statements);

static void join_inside(Joiner *joiner, Stmt *stmt) {
    if (stmt->kind == STMT_IF) {
        VEC_EACH (arm, stmt->arms)
            arm->body = join_among(joiner, arm->body);
    } else if (stmt->kind == STMT_BLOCK || stmt->kind == STMT_ASSOCIATE) {
        stmt->block.body = join_among(joiner, stmt->block.body);
    } else if (stmt->kind == STMT_DO) {
        VEC_PUSH(joiner->builder.arena, &joiner->around, stmt);
        stmt->loop.body = join_among(joiner, stmt->loop.body);
        joiner->around.count--;
    }
}

static StmtList join_among(Joiner *joiner, StmtList statements) {
    StmtList list = {0};
    for (int i = 0, next_start = 0; i < statements.count; i++) {
        Run run = i < next_start
                      ? (Run){0}
                      : run_at(joiner, (StmtList){statements.items + i, statements.count - i, 0});
        // If the whole gains nothing, nor does a part; but its last stage may start another.
        next_start = run.items.count ? i + run.items.count - 1 : next_start;
        if (run.items.count && join(joiner, &run, &list)) {
            i += run.items.count - 1;
        } else {
            join_inside(joiner, statements.items[i]);
            VEC_PUSH(joiner->builder.arena, &list, statements.items[i]);
        }
    }
    return list;
}

typedef struct Contents {
    bool has_long_loop, has_jumps;
} Contents;

static void look_at(Stmt *stmt, void *state) {
    Contents *contents = state;
    contents->has_long_loop |= is_long_loop(stmt);
    contents->has_jumps |= stmt->kind == STMT_GOTO || stmt->kind == STMT_ARITHMETIC_IF;
    stmt_visit_children(stmt, look_at, state);
}

// The rest of its iteration is the lines between its loops.
static void join_in_loop_kernel(Joiner *joiner, LoopKernel *kernel) {
    Arena *arena = joiner->builder.arena;
    VEC_EACH (variable, kernel->variables)
        if ((*variable)->home || (*variable)->combiner || (*variable)->reads_first_value)
            map_put(arena, &joiner->kept, (*variable)->own, *variable);
    StmtList *iteration = &kernel->procedure->unit->statements, lines = {0};
    for (int i = 0; i < iteration->count - kernel->body.count; i++)
        VEC_PUSH(arena, &lines, iteration->items[i]);
    kernel->body = join_among(joiner, kernel->body);
    VEC_EACH (stmt, kernel->body)
        VEC_PUSH(arena, &lines, *stmt);
    *iteration = lines;
}

// What others have planned, or will check as it runs, names the statements as they are.
static bool may_rewrite(const Program *program, const Procedure *procedure) {
    const LoopKernel *loop = procedure->loop;
    if (loop)
        return !procedure->spreading && loop->nest->analysis->host &&
               loop->nest->order == LOOP_PARALLEL && !loop->nest->can_run_in_order &&
               !loop->assignments.entries.count;
    return !procedure->spreading && procedure->has_body && !procedure->on_host &&
           (procedure->is_kernel || !program->checked_reads.entries.count);
}

static void join_in_procedure(Effects *effects, Program *program, Procedure *procedure) {
    Contents contents = {0};
    if (!may_rewrite(program, procedure))
        return;
    VEC_EACH (stmt, procedure->unit->statements)
        look_at(*stmt, &contents);
    if (!contents.has_long_loop)
        return;
    Context *context = effects->context;
    Joiner joiner = {
        .builder = {.checker = {.context = context, .program = program, .scope = procedure->scope},
                    .arena = &context->arena},
        .effects = effects,
        .procedure = procedure,
        .flow = flow_of_unit(effects, procedure->unit),
        .has_jumps = contents.has_jumps,
        .is_guarded = procedure->is_kernel && !procedure->loop};
    // No variable belongs to `from`, so the copy shares them all.
    TreeCopy copy = {&context->arena, .from = &(Procedure){0}};
    StmtList written =
        joiner.is_guarded ? copy_statements(&copy, procedure->unit->statements) : (StmtList){0};
    if (procedure->loop)
        join_in_loop_kernel(&joiner, (LoopKernel *)procedure->loop);
    else
        procedure->joined = join_among(&joiner, procedure->unit->statements);
    if (procedure->stored_out_of_order.count)
        procedure->unjoined = written;
    Unit *joined = ARENA_NEW(&context->arena, Unit);
    *joined = *procedure->unit;
    joined->statements = procedure->loop ? joined->statements : procedure->joined;
    if (pass_is_on(&context->options, "unroll")) {
        joiner.flow = joiner.builder.locals.count ? flow_of_unit(effects, joined) : joiner.flow;
        bound_short_loops(&joiner, joined->statements);
    }
    VEC_EACH (local, joiner.builder.locals)
        VEC_PUSH(&context->arena, &procedure->scope->declared, *local);
}

// The checks report a thread's first fault, and name the array that it was in.
void columns_join(Effects *effects, Program *program) {
    const Options *options = &effects->context->options;
    if (options->check_bounds || options->check_races)
        return;
    Map procedures = {0};
    VEC_EACH (kernel, program->kernels) {
        if ((*kernel)->loop && (*kernel)->loop->tiling) // which names the loops that it has
            continue;
        map_put(&effects->context->arena, &procedures, *kernel, *kernel);
        VEC_EACH (callee, (*kernel)->facts.callees)
            map_put(&effects->context->arena, &procedures, *callee, *callee);
    }
    VEC_EACH (entry, procedures.entries)
        join_in_procedure(effects, program, entry->value);
}
