// Finds the runs of statements that fusion understands, and divides each into the windows that gain
// most.
//
// A window's members all move to its last statement. The host's statements between them stay where
// they are, and so come first, unless they have to do with an earlier member's scalars. Those wait
// until after the launch, if no later member needs them.
#include "codegen/nest/fusion/fusion.h"

#include <string.h>

enum { MOST_ITEMS = 32 }; // in a window

typedef struct Run {
    Scope *scope;
    VEC(Item) items;
    int *ends; // for each item that starts a window, its last one; otherwise -1
} Run;

// ---- Windows ----

static const Expr *first_shared(ExprList changed, ExprList used) {
    VEC_EACH (one, changed)
        VEC_EACH (other, used)
            if (may_overlap(*one, *other))
                return *one;
    return NULL;
}

static const Expr *shared_with_member(const Item *item, const Member *member) {
    return first_shared(item->writes, member->host_reads) ?: first_shared(member->totals, item->reads)
           ?: first_shared(member->side_effects, item->reads);
}

// Two loops may set the same index, and a fused launch reallocates nothing.
static const Expr *shared_by_members(const Member *earlier, const Member *later) {
    return first_shared(earlier->totals, later->host_reads) ?: first_shared(later->totals, earlier->host_reads)
           ?: first_shared(earlier->totals, later->totals)
           ?: earlier->nest ? first_shared(earlier->side_effects, later->host_reads) : NULL;
}

// A dummy array may be pinned, and the target of a transfer that an earlier statement waits for. So
// may an array in a structure that cudaHostRegister can be given.
static bool may_be_in_transit(ExprList used) {
    VEC_EACH (one, used) {
        const Symbol *root = expr_root_symbol(*one);
        if ((is_plain_type(root->type)
                 ? root->is_dummy && root->shape.rank
                 : SYMBOL_HAS(root, TARGET) && (*one)->kind == EXPR_SUBSCRIPT) &&
            host_is_out_of_reach(*one))
            return true;
    }
    return false;
}

typedef VEC(const Item *) ItemList;

static bool must_wait(const Window *window, ItemList waiting, const Item *item) {
    bool must = item->members.count;
    VEC_EACH (member, window->members)
        must |= shared_with_member(item, *member) ||
                (((*member)->waits || !(*member)->nest) && may_be_in_transit(item->reads));
    VEC_EACH (other, waiting)
        must |= first_shared(item->writes, (*other)->reads) ||
                first_shared((*other)->writes, item->reads);
    return must;
}

// Such a member could not start before the earlier ones have ended.
static const Expr *find_carried(const Window *window, ItemList waiting, const Member *member) {
    const Expr *found = NULL;
    VEC_EACH (earlier, window->members)
        found = found ?: shared_by_members(*earlier, member);
    VEC_EACH (item, waiting)
        found = found ?: shared_with_member(*item, member);
    return found;
}

// A synchronization between members then comes before them all. That serves if another follows.
static const char *check_waits(Window *window, const Run *run) {
    const Item *next = window->last + 1;
    if (next < run->items.items + run->items.count && next->synchronizes)
        return NULL;
    for (const Item *item = window->first; item < window->last; item++)
        if (item->synchronizes)
            return "the host waits between them";
    const Member *last = VEC_LAST(window->last->members);
    bool waits = false, reduces = false;
    VEC_EACH (member, window->members) {
        waits |= (*member)->waits;
        reduces |= (*member)->reduces;
        window->may_wait_longer |= !(*member)->nest && last->nest && !last->waits;
    }
    // The order of a reduction must not depend on whether the runtime finds that it would.
    return (waits && !last->waits) || (reduces && window->may_wait_longer)
               ? "the host would have to wait for both"
               : NULL;
}

// An assignment waits only where the runtime finds that the host could tell.
static const char *check_transfers(Window *window) {
    bool waits = false, assigns = false, reduces = false;
    VEC_EACH (member, window->members) {
        bool needs_transfer = may_be_in_transit((*member)->host_reads);
        window->may_wait_longer |= needs_transfer && assigns;
        reduces |= (*member)->reduces;
        if ((needs_transfer && waits) || (reduces && window->may_wait_longer))
            return "the later reads host data that a transfer may still be writing";
        waits |= (*member)->waits;
        assigns |= !(*member)->nest;
    }
    return NULL;
}

// Scalar dummies and other arrays seldom are pinned, so the runtime tests them. What the first
// member reads has arrived.
static void add_awaited(Arena *arena, Window *window, ExprList used) {
    VEC_EACH (one, used) {
        Symbol *root = expr_root_symbol(*one);
        bool is_new =
            is_plain_type(root->type) && host_is_out_of_reach(*one) && !SYMBOL_HAS(root, VALUE) &&
            root->kind == SYMBOL_VARIABLE &&
            (root->is_dummy ? !root->shape.rank : root->shape.rank || SYMBOL_HAS(root, TARGET));
        VEC_EACH (read, window->members.items[0]->host_reads)
            is_new &= root->shape.rank || expr_root_symbol(*read) != root;
        VEC_EACH (known, window->awaited)
            is_new &= *known != root;
        if (is_new)
            VEC_PUSH(arena, &window->awaited, root);
    }
}

// The runtime does not know a loop's own stream there, and the host needs a name for each variable.
static const char *find_awaited(Arena *arena, const Run *run, Window *window) {
    bool may_wait = false, can_test = true;
    for (const Item *item = window->first; item <= window->last; item++) {
        if (may_wait)
            add_awaited(arena, window, item->reads);
        VEC_EACH (member, item->members)
            if (may_wait)
                add_awaited(arena, window, (*member)->host_reads);
        VEC_EACH (member, item->members) {
            may_wait |= (*member)->waits || !(*member)->nest;
            can_test &= !((*member)->waits && (*member)->nest && (*member)->nest->launch.stream);
        }
    }
    VEC_EACH (variable, window->awaited)
        if (!can_test || scope_find(run->scope, (*variable)->name) != *variable)
            return arena_format(arena, "a transfer may still be writing '%s'", (*variable)->name);
    return NULL;
}

// Returns an obstacle, or NULL.
static const char *gather(Fuser *fuser, Arena *arena, const Run *run, Window *window) {
    ItemList waiting = {0};
    for (const Item *item = window->first; item <= window->last; item++) {
        VEC_EACH (member, item->members) {
            const Expr *carried = find_carried(window, waiting, *member);
            if (carried)
                return arena_format(arena, "%s is assigned in between",
                                    describe_expr(&fuser->builder.checker, carried));
            VEC_PUSH(arena, &window->members, *member);
        }
        if (!item->is_for_host || item == window->last || !must_wait(window, waiting, item))
            continue;
        if (item->synchronizes)
            return "the host waits between them";
        VEC_PUSH(arena, &waiting, item);
        VEC_PUSH(arena, &window->deferred, item->stmt);
    }
    return window->members.count > MOST_MEMBERS ? "there are too many" : check_transfers(window) ?: find_awaited(arena, run, window) ?: check_waits(window, run);
}

static Plan *plan_window(Fuser *fuser, Arena *arena, const Run *run, int first, int last,
                         Window *window) {
    *window = (Window){&run->items.items[first], .last = &run->items.items[last]};
    const char *obstacle = gather(fuser, arena, run, window);
    if (!obstacle)
        return make_plan(fuser, arena, window->members);
    Plan *plan = ARENA_NEW(arena, Plan);
    plan->obstacle = obstacle;
    return plan;
}

// ---- Choosing ----

static void enter_run(Fuser *fuser, const Run *run) {
    fuser->builder.checker = checker_in(&fuser->work->checker, run->scope);
}

// From the end of the run, since the best windows after one do not depend on it.
static void choose_windows(Fuser *fuser, Run *run) {
    Arena *arena = fuser->builder.arena;
    const Item *items = run->items.items;
    int count = run->items.count;
    double *best = ARENA_ARRAY(arena, double, count + 1);
    run->ends = ARENA_ARRAY(arena, int, count);
    for (int first = count - 1; first >= 0; first--) {
        Arena scratch = {.when_exhausted = arena->when_exhausted};
        best[first] = best[first + 1];
        run->ends[first] = -1;
        for (int last = first, members = 0;
             items[first].members.count && last < count && last < first + MOST_ITEMS; last++) {
            members += items[last].members.count;
            if (members < 2 || members > MOST_MEMBERS || !items[last].members.count)
                continue;
            const Plan *plan = plan_window(fuser, &scratch, run, first, last, &(Window){0});
            if (!plan->obstacle && plan->benefit + best[last + 1] >= best[first]) {
                best[first] = plan->benefit + best[last + 1];
                run->ends[first] = last;
            }
        }
        arena_release(&scratch);
    }
    for (int first = 0; first < count; first++)
        for (int inner = first + 1; inner <= run->ends[first]; inner++)
            run->ends[inner] = -1;
}

static void note_windows(Fuser *fuser, const Run *run) {
    Arena scratch = {.when_exhausted = fuser->builder.arena->when_exhausted};
    for (int first = 0; first < run->items.count; first++)
        if (run->ends[first] >= 0)
            note_supplied_reads(
                fuser, plan_window(fuser, &scratch, run, first, run->ends[first], &(Window){0}));
    arena_release(&scratch);
}

// ---- Writing ----

static void fuse_run(Fuser *fuser, const Run *run) {
    Arena *arena = fuser->builder.arena;
    Context *context = fuser->work->checker.context;
    const Item *items = run->items.items;
    for (int first = 0, before = -1, end = -1; first < run->items.count; first++) {
        if (!items[first].members.count || first <= end)
            continue;
        Window window;
        if (before >= 0 && context->options.report_loops &&
            !(items[first].members.items[0]->is_transfer &&
              items[end].members.items[0]->is_transfer))
            report_unfused(context, items[first].stmt, items[end].stmt,
                           plan_window(fuser, arena, run, before, first, &window)->obstacle
                               ?: "other neighbours gain more");
        before = first;
        end = run->ends[first] >= 0 ? run->ends[first] : first;
        if (run->ends[first] < 0)
            continue;
        const Plan *plan = plan_window(fuser, arena, run, first, end, &window);
        const Region *region = write_region(fuser, &window, plan);
        if (region && context->options.report_loops)
            report_fused(plan, region);
    }
}

// ---- Finding runs ----

typedef struct Search {
    Fuser *fuser;
    VEC(Run) runs;
} Search;

static void search_list(Search *search, Scope *scope, StmtList statements);

static void search_construct(Search *search, Scope *scope, const Stmt *stmt) {
    bool selects = stmt->kind >= STMT_SELECT_CASE && stmt->kind <= STMT_SELECT_RANK;
    ArmList arms = selects                                   ? stmt->select.arms
                   : stmt->kind == STMT_IF && stmt->end_text ? stmt->arms
                                                             : (ArmList){0};
    VEC_EACH (arm, arms)
        search_list(search, arm->scope ?: scope, arm->body);
    if (stmt->kind == STMT_DO)
        search_list(search, scope, stmt->loop.body);
    if (stmt->kind == STMT_BLOCK || stmt->kind == STMT_ASSOCIATE)
        search_list(search, stmt->block.scope ?: scope, stmt->block.body);
}

// How many statements, from this one, must stay as they are for a directive that gfortran obeys.
static int count_governed(const Options *options, const Stmt *stmt) {
    enum { MOST_ATOMIC = 2 };
    if (stmt->text->kind != TEXT_HOST_DIRECTIVE || !(options->openmp || options->gfortran_openacc))
        return 0;
    return strcasestr(stmt->text->text, "atomic") ? 1 + MOST_ATOMIC : 1;
}

static void end_run(Search *search, Run *run) {
    int members = 0;
    VEC_EACH (item, run->items)
        members += item->members.count;
    if (members > 1)
        VEC_PUSH(search->fuser->builder.arena, &search->runs, *run);
    *run = (Run){.scope = run->scope};
}

// The latest device work, if only the host's arithmetic has come since.
static void report_neighbours(Context *context, const Item *item, bool is_understood,
                              Item *latest) {
    bool is_work = is_understood ? item->members.count > 0 : item->obstacle != NULL;
    if (is_work && latest->stmt && context->options.report_loops) {
        if (latest->obstacle)
            report_unfused(context, latest->stmt, item->stmt, latest->obstacle);
        if (item->obstacle)
            report_unfused(context, item->stmt, latest->stmt, item->obstacle);
    }
    if (is_work || !is_understood)
        *latest = is_work && item->stmt->kind != STMT_IF ? *item : (Item){0};
}

static void search_list(Search *search, Scope *scope, StmtList statements) {
    Fuser *fuser = search->fuser;
    Context *context = fuser->work->checker.context;
    Run run = {.scope = scope};
    Item latest = {0};
    int governed = 0;
    VEC_EACH (at, statements) {
        Stmt *stmt = *at;
        int own = stmt->kind == STMT_DIRECTIVE ? count_governed(&context->options, stmt) : 0;
        governed = own > governed - 1 ? own : governed - 1;
        if (!governed &&
            (stmt->kind == STMT_DIRECTIVE || (stmt->kind == STMT_CONTINUE && !stmt->label)))
            continue;
        Item item = {0};
        enter_run(fuser, &run);
        bool is_understood = !governed && read_item(fuser, stmt, &item);
        report_neighbours(context, &item, is_understood, &latest);
        if (is_understood)
            VEC_PUSH(fuser->builder.arena, &run.items, item);
        if (!is_understood || stmt->kind == STMT_IF)
            end_run(search, &run);
        search_construct(search, scope, stmt);
    }
    end_run(search, &run);
}

static void search_unit(const Unit *unit, void *search) {
    if (!unit->procedure || !unit->procedure->on_device)
        search_list(search, unit->scope, unit->statements);
}

// A check must see each access where the program makes it.
void fuse_nests(Work *work) {
    Context *context = work->checker.context;
    const Options *options = &context->options;
    if (context->error_count || !pass_is_on(options, "fuse") || options->plain ||
        options->check_bounds || options->check_races || options->check_pointers)
        return;
    Fuser fuser = {work, .builder = {.work = work, .arena = &context->arena}};
    Search search = {.fuser = &fuser};
    units_visit_host(work->checker.program->source->units, search_unit, &search);
    do
        VEC_EACH (run, search.runs) {
            enter_run(&fuser, run);
            choose_windows(&fuser, run);
            note_windows(&fuser, run);
        }
    while (revive_work_arrays(&fuser));
    VEC_EACH (run, search.runs) {
        enter_run(&fuser, run);
        fuse_run(&fuser, run);
    }
}
