// A batch is a stretch of statements that fit, in the sense of survey.h, from its first launch to
// its last. It ends before an interruption or a jump out of it, and begins again after the first.
//
//                                    call cuf_begin_batch
//     do step = 1, steps             do step = 1, steps
//       call advance(u, v)             call advance(u, v)
//       if (due) call save(u)          if (due) then
//                                        call cuf_end_batch; call save(u); call cuf_begin_batch
//                                      end if
//     end do                         end do
//                                    call cuf_end_batch
//
// The invariant is that a thread is in no batch while it runs a statement that does not fit. No
// procedure with an interruption is called from a batch, so an end there is the outermost. A jump
// into a batch is harmless, since the end then does nothing, or ends the caller's early.
#include "codegen/host/batches/batches.h"

#include "codegen/host/batches/survey.h"
#include "codegen/host/runtime/routines.h"
#include "frontend/support/work/timing.h"

typedef enum BatchCall { NO_CALL, BEGIN_BATCH, END_BATCH } BatchCall;

typedef struct Marks {
    BatchCall before, after;
} Marks;

typedef struct Planner {
    Lowering *lowering;
    Survey survey;
    Map inside; // the constructs of a batch, to its first statement
} Planner;

static Marks *marks_of(Planner *planner, const Stmt *stmt) {
    Lowering *lowering = planner->lowering;
    Marks *marks = map_get(&lowering->batch_marks, stmt);
    if (!marks)
        map_put(lowering->arena, &lowering->batch_marks, stmt,
                marks = ARENA_NEW(lowering->arena, Marks));
    return marks;
}

// `batch` is the first statement of the batch that they are in, or NULL.
static void plan_statements(Planner *planner, StmtList statements, const Stmt *batch);

static void plan_arms(Planner *planner, ArmList arms, const Stmt *batch) {
    VEC_EACH (arm, arms)
        plan_statements(planner, arm->body, batch);
}

static void plan_bodies(Planner *planner, Stmt *stmt, const Stmt *batch) {
    if (batch)
        map_put(planner->lowering->arena, &planner->inside, stmt, (void *)batch);
    switch (stmt->kind) {
    case STMT_IF: plan_arms(planner, stmt->arms, batch); break;
    case STMT_SELECT_CASE:
    case STMT_SELECT_TYPE:
    case STMT_SELECT_RANK: plan_arms(planner, stmt->select.arms, batch); break;
    case STMT_DO: plan_statements(planner, stmt->loop.body, batch); break;
    case STMT_ASSOCIATE:
    case STMT_BLOCK: plan_statements(planner, stmt->block.body, batch); break;
    default: break;
    }
}

static bool fits(Planner *planner, Stmt *stmt) {
    return !activity_of(&planner->survey, stmt).obstacle;
}

static void report(Planner *planner, const Stmt *stmt, const char *words, Location other) {
    Context *context = planner->lowering->context;
    if (context->options.report_loops && stmt->span.location.file)
        diag_info(context, stmt->span.location, "%s line %d", words, other.line);
}

static void plan_outside(Planner *planner, Stmt *stmt) {
    Activity activity = activity_of(&planner->survey, stmt);
    if (stmt->kind == STMT_DO && activity.launches && activity.obstacle)
        report(
            planner, stmt,
            activity.obstacle == stmt
                ? "this loop is not one batch, because of its limits or of trips that may launch "
                  "nothing at"
                : "this loop is not one batch, because of",
            activity.obstacle->span.location);
    plan_bodies(planner, stmt, NULL);
}

static bool leaves(const Planner *planner, const Stmt *stmt, const Stmt *batch) {
    return stmt->kind == STMT_RETURN || ((stmt->kind == STMT_EXIT || stmt->kind == STMT_CYCLE) &&
                                         map_get(&planner->inside, stmt->leave.construct) != batch);
}

// Interruptions that are next to each other count as one.
static void plan_in_batch(Planner *planner, Stmt **first, Stmt **end, const Stmt *batch) {
    for (Stmt **stmt = first; stmt < end; stmt++) {
        if (fits(planner, *stmt)) {
            if (leaves(planner, *stmt, batch))
                marks_of(planner, *stmt)->before = END_BATCH;
            plan_bodies(planner, *stmt, batch);
            continue;
        }
        if (stmt == first || fits(planner, stmt[-1]))
            marks_of(planner, *stmt)->before = END_BATCH;
        if (stmt + 1 == end || fits(planner, stmt[1]))
            marks_of(planner, *stmt)->after = BEGIN_BATCH;
        plan_outside(planner, *stmt);
    }
}

// The statements fit. One launch alone makes no graph, and a callee or an arm has its own batches.
static void plan_stretch(Planner *planner, Stmt **first, Stmt **end) {
    while (first < end && !activity_of(&planner->survey, *first).launches)
        plan_outside(planner, *first++);
    while (first < end && !activity_of(&planner->survey, end[-1]).launches)
        plan_outside(planner, *--end);
    if (first == end)
        return;
    if (first + 1 == end && (*first)->kind != STMT_DO) {
        plan_outside(planner, *first);
        return;
    }
    marks_of(planner, *first)->before = BEGIN_BATCH;
    marks_of(planner, end[-1])->after = END_BATCH;
    report(planner, *first, "batches the launches from here to",
           statement_text_location(statement_last_text(end[-1]), 0));
    plan_in_batch(planner, first, end, *first);
}

static void plan_statements(Planner *planner, StmtList statements, const Stmt *batch) {
    if (!statements.count)
        return;
    Stmt **first = statements.items, **end = first + statements.count;
    if (batch) {
        plan_in_batch(planner, first, end, batch);
        return;
    }
    for (Stmt **stmt = first; stmt < end; stmt++)
        if (!fits(planner, *stmt)) {
            plan_stretch(planner, first, stmt);
            plan_outside(planner, *stmt);
            first = stmt + 1;
        }
    plan_stretch(planner, first, end);
}

static void plan_unit(const Unit *unit, void *state) {
    Planner *planner = state;
    if (!has_host_directives(&planner->survey, unit))
        plan_statements(planner, unit->statements, NULL);
}

void batches_plan(Lowering *lowering) {
    Context *context = lowering->context;
    if (!pass_is_on(&context->options, "batches"))
        return;
    timing_begin(context->options.timings, "batches");
    units_visit_host(lowering->program->source->units, plan_unit,
                     &(Planner){lowering, .survey = {context, lowering->program, .call_depth = 0}});
    timing_end(context->options.timings);
}

// ---- Lowering ----

static void add_call(Site *site, BatchCall call) {
    if (call == BEGIN_BATCH)
        RUNTIME_CALL(site, begin_batch);
    else if (call == END_BATCH)
        RUNTIME_CALL(site, end_batch);
}

void batches_before(Site *site, const Stmt *stmt) {
    const Marks *marks = map_get(&site->lowering->batch_marks, stmt);
    add_call(site, marks ? marks->before : NO_CALL);
}

void batches_after(Site *site, const Stmt *stmt) {
    const Marks *marks = map_get(&site->lowering->batch_marks, stmt);
    add_call(site, marks ? marks->after : NO_CALL);
}
