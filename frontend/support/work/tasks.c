// The caller and its helper threads are workers, each of which takes the next task until none is
// left. Before a task, a worker starts a helper for each task that waits, while there are cores.
//
// There is one core for each worker. One that runs out of tasks gives a core back, unless it is the
// last: that core is the caller's again. So no core is held idle, and none is ever waited for.
#include "frontend/support/work/tasks.h"

#include "frontend/support/diagnostics.h"

#include <pthread.h>
#include <signal.h>

typedef struct Run Run;

typedef struct Helper {
    Run *run;
    pthread_t thread;
    int first_task;
    Arena arena; // of its timings
    Timings *timings;
} Helper;

struct Run {
    Task *task;
    void *state;
    Cores *cores;
    bool is_timed;
    Context **contexts; // for each task
    Helper *helpers;    // there is room for one for each task

    pthread_mutex_t lock; // over the rest
    pthread_cond_t ended;
    int next, end; // of the tasks to start; after a failure, `end` is just after the first
    int helper_count, worker_count;
    bool failed;
};

static void *help(void *helper);

// A helper takes only the signals of its own crashes. Returns the mask to go back to.
static sigset_t block_interruptions(void) {
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (int i = 0; i < COUNT_OF(crashes); i++)
        sigdelset(&blocked, crashes[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    return before;
}

static bool start_helper(Run *run) {
    if (!run->cores->take(run->cores))
        return false;
    Helper *helper = &run->helpers[run->helper_count];
    *helper = (Helper){.run = run, .first_task = run->next};
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, run->cores->stack_bytes);
    sigset_t mask = block_interruptions();
    bool started = pthread_create(&helper->thread, &attributes, help, helper) == 0;
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    pthread_attr_destroy(&attributes);
    if (!started)
        run->cores->give_back(run->cores);
    run->next += started;
    run->helper_count += started;
    run->worker_count += started;
    return started;
}

static void work(Run *run, int index, Timings *timings) {
    pthread_mutex_lock(&run->lock);
    for (; index < run->end; index = run->next++) {
        while (run->next < run->end && start_helper(run)) {
        }
        pthread_mutex_unlock(&run->lock);
        run->contexts[index]->options.timings = timings;
        bool done = run->task(run->contexts[index], index, run->state);
        pthread_mutex_lock(&run->lock);
        run->failed |= !done;
        if (!done && index < run->end)
            run->end = index + 1;
    }
    if (--run->worker_count)
        run->cores->give_back(run->cores);
    else
        pthread_cond_signal(&run->ended);
    pthread_mutex_unlock(&run->lock);
}

static void *help(void *argument) {
    Helper *helper = argument;
    char signal_stack[1U << 16U]; // so that a handler can run when this thread's stack is full
    stack_t before;
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, &before);
    helper->timings = helper->run->is_timed ? timings_new(&helper->arena) : NULL;
    work(helper->run, helper->first_task, helper->timings);
    timing_end(helper->timings);
    sigaltstack(&before, NULL);
    return NULL;
}

static void finish(Context *context, Run *run, int count) {
    pthread_mutex_lock(&run->lock);
    while (run->worker_count)
        pthread_cond_wait(&run->ended, &run->lock);
    pthread_mutex_unlock(&run->lock);
    for (Helper *helper = run->helpers; helper < run->helpers + run->helper_count; helper++) {
        pthread_join(helper->thread, NULL);
        timings_merge(context->options.timings, helper->timings);
        arena_release(&helper->arena);
    }
    for (int i = 1; i < count; i++) {
        if (i < run->end) // whether a later one ran is a matter of timing
            diag_take_over(context, run->contexts[i]);
        arena_take_over(&context->arena, &run->contexts[i]->arena);
    }
}

bool tasks_run(Context *context, int count, Task *task, void *state) {
    if (!context->options.cores || count < 2) {
        for (int i = 0; i < count; i++)
            if (!task(context, i, state))
                return false;
        return true;
    }
    Arena *arena = &context->arena;
    Run run = {.task = task,
               .state = state,
               .cores = context->options.cores,
               .is_timed = context->options.timings != NULL,
               .contexts = ARENA_ARRAY(arena, Context *, count),
               .helpers = ARENA_ARRAY(arena, Helper, count),
               .lock = PTHREAD_MUTEX_INITIALIZER,
               .ended = PTHREAD_COND_INITIALIZER,
               .next = 1,
               .end = count,
               .worker_count = 1};
    run.contexts[0] = context;
    for (int i = 1; i < count; i++) {
        run.contexts[i] = ARENA_NEW(arena, Context);
        run.contexts[i]->options = context->options;
    }
    work(&run, 0, context->options.timings);
    finish(context, &run, count);
    return !run.failed;
}
