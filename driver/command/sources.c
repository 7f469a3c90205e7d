// With several sources and several cores, each source is compiled by a process of its own, which
// changes nothing outside the workspace: it leaves its messages and its outputs there. This process
// then delivers them in the order of the command line, up to the first source that has failed.
//
// A source starts once it has a core, and the last earlier source with which it shares a module
// has been delivered.
#include "driver/command/sources.h"

#include "driver/command/files.h"
#include "driver/command/outputs.h"
#include "driver/command/workspace.h"
#include "driver/compile/compile.h"
#include "driver/compile/dependencies.h"
#include "frontend/support/work/tasks.h"

#include <stdio.h>
#include <string.h>

typedef enum Progress { WAITING, RUNNING, ENDED } Progress;

typedef struct Source {
    const Request *request;
    const Input *input;
    const char *object, *result; // its usual name, and its place in the workspace

    // If a process of its own compiles it.
    int predecessors; // how many sources must have been delivered before it starts
    Progress progress;
    const char *outputs;
    Fork fork;
} Source;

typedef VEC(Source) SourceList;

static bool compile(const Source *source) {
    const Request *request = source->request;
    const Input *input = source->input;
    Buffer rule = {.arena = request->arena};
    return compile_source(request, input, request->goal == GOAL_CHECK ? NULL : source->result) &&
           (!request->dependencies.while_compiling ||
            (compile_rule(request, input, &rule) &&
             outputs_add(dependencies_file(request, input), &rule, 0666)));
}

static bool deliver(const Source *source) {
    const Request *request = source->request;
    const char *usual = request->goal == GOAL_TEXT ? "-" : source->object;
    return ((request->goal != GOAL_TEXT && request->goal != GOAL_OBJECTS) ||
            outputs_add_file(request->output ?: usual, source->result)) &&
           outputs_commit();
}

// ---- The order ----

static bool have_common_name(StringList some, StringList others) {
    VEC_EACH (one, some)
        VEC_EACH (other, others)
            if (strcmp(*one, *other) == 0)
                return true;
    return false;
}

static bool must_keep_order(const ModuleNames *first, const ModuleNames *second) {
    return !first->are_known || !second->are_known ||
           have_common_name(first->defined, second->used) ||
           have_common_name(first->defined, second->defined) ||
           have_common_name(first->used, second->defined);
}

static void find_predecessors(const Request *request, SourceList sources) {
    ModuleNames *modules = ARENA_ARRAY(request->arena, ModuleNames, sources.count);
    for (int i = 0; i < sources.count; i++) {
        modules[i] = compile_list_modules(request, sources.items[i].input);
        int count = i;
        while (count && !must_keep_order(&modules[count - 1], &modules[i]))
            count--;
        sources.items[i].predecessors = count;
    }
}

// ---- The processes ----

static bool compile_in_fork(void *argument) {
    const Source *source = argument;
    outputs_defer();
    return compile(source) && outputs_save(source->outputs);
}

// The first process to run has this one's core.
static bool start_what_can(SourceList sources, int delivered, int *running) {
    for (Source *source = sources.items + delivered; source <= &VEC_LAST(sources); source++) {
        if (source->progress == ENDED && !source->fork.succeeded)
            break;
        if (source->progress != WAITING || source->predecessors > delivered)
            continue;
        Cores *cores = source->request->options.cores;
        if (*running && !cores->take(cores))
            break;
        source->outputs = arena_format(source->request->arena, "%s.outputs", source->result);
        source->progress = RUNNING;
        ++*running;
        if (!workspace_fork(&source->fork, compile_in_fork, source))
            return false;
    }
    return true;
}

static bool compile_at_once(const Request *request, SourceList sources) {
    find_predecessors(request, sources);
    int running = 0;
    for (int delivered = 0; delivered < sources.count; delivered++) {
        Source *next = &sources.items[delivered];
        while (next->progress != ENDED) {
            const Fork *ended =
                start_what_can(sources, delivered, &running) ? workspace_await_fork() : NULL;
            if (!ended)
                return false;
            VEC_EACH (source, sources)
                if (&source->fork == ended)
                    source->progress = ENDED;
            if (--running)
                request->options.cores->give_back(request->options.cores);
        }
        if (!workspace_report_fork(&next->fork) || !outputs_add_saved(next->outputs) ||
            !deliver(next))
            return false;
    }
    return true;
}

// With --run, modules stay in this process's workspace. A time report is of one process. And the
// order is found by reading the sources, which a pipe would not survive.
static bool may_compile_at_once(const Request *request, SourceList sources) {
    bool may = request->options.cores && sources.count > 1 && request->goal != GOAL_RUN &&
               request->goal != GOAL_TEXT && !request->reports_time;
    VEC_EACH (source, sources)
        may = may && is_regular_file(source->input->word);
    return may;
}

bool sources_compile(const Request *request, StringList *link_inputs) {
    Arena *arena = request->arena;
    SourceList sources = {0};
    VEC_EACH (input, request->inputs) {
        if (input->kind == INPUT_LINKER_FILE || input->kind == INPUT_LINKER_FLAG) {
            VEC_PUSH(arena, link_inputs, input->word);
            continue;
        }
        const char *object = arena_format(arena, "%s.o", path_stem(arena, input->word));
        VEC_PUSH(arena, link_inputs,
                 workspace_path(arena_format(arena, "%d-%s", link_inputs->count + 1, object)));
        VEC_PUSH(arena, &sources,
                 (Source){request, input, object, .result = VEC_LAST(*link_inputs)});
    }
    if (may_compile_at_once(request, sources))
        return compile_at_once(request, sources);
    VEC_EACH (source, sources)
        if (!compile(source) || !deliver(source))
            return false;
    return true;
}
