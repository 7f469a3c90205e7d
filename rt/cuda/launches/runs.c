// A launch takes the host three times as long as a small kernel takes the GPU, and a graph of many
// launches takes the host less than one. So the launches of a batch are divided into runs, and a
// run that keeps coming back becomes a graph.
//
// A run ends with its batch, or at any other work for the device. A long one is also cut where its
// first launch comes round again, so that all the runs of a loop are alike. The runs that have been
// seen form a tree, with a branch for each launch. Parameters play no part in it.
//
//     A B A B ... A B | A B A B ... A B | A B      a loop of two kernels, and its tail
//
// A launch is held only while its branch leads to a run that is wanted as a graph. So all that is
// held has succeeded before, and a launch that fails does so at once. If the run turns out to be
// another, its launches are sent one by one after all.
//
// A graph costs the GPU 2 us more than its kernels do in a stream. It is therefore used only where
// the GPU would otherwise wait for the host, as far as the kernels' sizes and times tell, or where
// it lets enough small kernels overlap.
#include "rt/cuda/launches/runs.h"

#include "rt/core/devices.h"
#include "rt/core/least.h"
#include "rt/cuda/launches/pace.h"
#include "rt/cuda/launches/replay.h"
#include "rt/cuda/recycling.h"
#include "rt/launch/batches.h"

#include <assert.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    SIGHTINGS = 3,            // building a graph takes about as long as sending its launches once
    LEAST_SURE_LAUNCHES = 16, // among so many, the cost of a graph does not show
    LEAST_CUT_LAUNCHES = 32,  // more would gain nothing, and hold the first back for longer
    MOST_BRANCHES = 4096,     // and as many nodes of graphs. Then all is forgotten
    MOST_LAUNCH_BYTES = 4096, // of parameters
};

// In nanoseconds, as measured on an H200.
enum {
    GRAPH_COST = 2000,
    HOLDING_COST = 400, // for each launch, if the GPU has nothing else to do
    OVERLAP_GAIN = 1300,
    SHORT_BACKLOG = 10000,
};

typedef struct Branch {
    Submission launch;
    struct Branch *parent, *next_in_bucket;
    bool leads_to_graph[2]; // if the GPU keeps up with the host, and if it is behind

    // Of the run that ends here.
    int sightings;
    int overlapped; // as in a RunOrder; 0 once its parameters have ruled that out
    bool is_refused;
    Replay *replay;
    Pace pace;
} Branch;

// One for each device. A thread has its lock from the start of a run to the end, and the launches
// of other threads meanwhile are sent at once.
typedef struct Recorder {
    int device;
    Run run;
    Branch *last;   // of the run
    int sent;       // the run's first launches, which are none or all
    int64_t excess; // of the GPU's time for the run over the host's
    bool follows_wait, is_behind;

    int branch_count, node_count;
    Branch *buckets[MOST_BRANCHES];
    Branch branches[MOST_BRANCHES];
} Recorder;

static pthread_mutex_t locks[CUF_MAX_DEVICES] = {[0 ... CUF_MAX_DEVICES - 1] =
                                                     PTHREAD_MUTEX_INITIALIZER};
static Recorder *recorders[CUF_MAX_DEVICES];
static _Thread_local Recorder *open; // whose run this thread is in
static _Thread_local int64_t launch_count;

// ---- The tree ----

static Branch **bucket_of(Recorder *recorder, const Submission *launch) {
    uint64_t key = (uintptr_t)recorder->last + (3 * (uintptr_t)launch->function) +
                   (5 * (uintptr_t)launch->stream) + launch->grid[0] +
                   ((uint64_t)launch->grid[1] << 16) + ((uint64_t)launch->grid[2] << 32);
    return &recorder->buckets[((key * UINT64_C(0x9e3779b97f4a7c15)) >> 40) % MOST_BRANCHES];
}

static bool is_same(const Submission *a, const Submission *b) {
    return memcmp(a, b, sizeof *a) == 0;
}

// The one that continues the run with that launch, or NULL.
static Branch *find_branch(Recorder *recorder, const Submission *launch) {
    Branch *branch = *bucket_of(recorder, launch);
    while (branch && !(branch->parent == recorder->last && is_same(&branch->launch, launch)))
        branch = branch->next_in_bucket;
    return branch;
}

static Branch *add_branch(Recorder *recorder, const Submission *launch) {
    assert(recorder->branch_count < MOST_BRANCHES);
    Branch **bucket = bucket_of(recorder, launch);
    Branch *branch = &recorder->branches[recorder->branch_count++];
    *branch = (Branch){*launch, recorder->last, .next_in_bucket = *bucket};
    return *bucket = branch;
}

static void clear_tree(Recorder *recorder) {
    for (int i = 0; i < recorder->branch_count; i++) {
        if (recorder->branches[i].replay)
            cufrt_destroy_replay(recorder->branches[i].replay);
        cufrt_end_pace(&recorder->branches[i].pace);
    }
    memset((void *)recorder->buckets, 0, sizeof recorder->buckets);
    recorder->branch_count = recorder->node_count = 0;
}

// ---- Ending a run ----

static Status send_held(Recorder *recorder) {
    Run *run = &recorder->run;
    Status status = STATUS_OK;
    for (; recorder->sent < run->count; recorder->sent++)
        status = status
                     ?: cufrt_submit(recorder->device, run->launches[recorder->sent],
                                     run->bytes + run->offsets[recorder->sent]);
    return status;
}

// The GPU may be idle though it is thought to be behind, so holding has some cost then too.
static bool gains_by_overlap(const Recorder *recorder) {
    int holding = recorder->run.count * HOLDING_COST / (recorder->is_behind ? 8 : 1);
    return recorder->last->overlapped * OVERLAP_GAIN > GRAPH_COST + holding;
}

static bool suits_graph(const Recorder *recorder) {
    return recorder->last->sightings == SIGHTINGS && !recorder->last->is_refused &&
           (gains_by_overlap(recorder) || (!recorder->is_behind && recorder->excess < 0 &&
                                           (recorder->run.count > 1 || recorder->follows_wait)));
}

// An idle GPU loses nothing by a graph, and starts even one kernel sooner.
static bool is_worth_graph_now(const Recorder *recorder) {
    const Run *run = &recorder->run;
    return run->count >= LEAST_SURE_LAUNCHES || recorder->follows_wait ||
           gains_by_overlap(recorder) ||
           cufrt_pace_wants_graph(&recorder->last->pace, run->launches[0]->stream, launch_count);
}

static bool replay(Recorder *recorder) {
    Branch *last = recorder->last;
    if (last->replay && !cufrt_replay_serves(last->replay, &recorder->run)) {
        cufrt_destroy_replay(last->replay);
        last->replay = NULL;
        last->overlapped = 0;
    }
    if (!last->replay) {
        last->replay = cufrt_build_replay(&recorder->run, last->overlapped > 0);
        recorder->node_count += recorder->run.count;
    }
    last->is_refused = !last->replay || cufrt_launch_replay(last->replay, &recorder->run);
    return !last->is_refused;
}

static Status end_run(Recorder *recorder) {
    Branch *last = recorder->last;
    if (!last)
        return STATUS_OK;
    if (last->sightings == SIGHTINGS - 1) {
        RunOrder order;
        cufrt_order_run(&recorder->run, true, &order);
        last->overlapped = order.overlapped;
    }
    last->sightings += last->sightings < SIGHTINGS;
    if (!suits_graph(recorder))
        return send_held(recorder);
    for (; last && !last->leads_to_graph[recorder->is_behind]; last = last->parent)
        last->leads_to_graph[recorder->is_behind] = true;
    return !recorder->sent && is_worth_graph_now(recorder) && replay(recorder)
               ? STATUS_OK
               : send_held(recorder);
}

Status cufrt_flush_run(void) {
    Recorder *recorder = open;
    if (!recorder)
        return STATUS_OK;
    open = NULL;
    Status status = end_run(recorder);
    pthread_mutex_unlock(&locks[recorder->device]);
    return status;
}

void cufrt_forget_runs(void) {
    cufrt_flush_run();
    for (int device = 0; device < CUF_MAX_DEVICES; device++) {
        pthread_mutex_lock(&locks[device]);
        if (recorders[device])
            clear_tree(recorders[device]);
        free(recorders[device]);
        recorders[device] = NULL;
        pthread_mutex_unlock(&locks[device]);
    }
}

// ---- Adding to a run ----

static bool is_enabled;

// compute-sanitizer's reports have the host's stack at each launch.
static void read_setting(void) {
    is_enabled = cufrt_setting("CUF_GRAPHS", 0, 1, !cufrt_under_sanitizer()) &&
                 cufrt_driver_can_replay() && !cufrt_facts.launches_wait;
}

bool cufrt_may_hold_launches(int device) {
    if (!cufrt_batching.depth)
        return false;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_setting);
    return is_enabled && !cufrt_is_capturing(device);
}

static void begin_run(int device) {
    if (pthread_mutex_trylock(&locks[device]))
        return;
    if (!recorders[device])
        recorders[device] = calloc(1, sizeof(Recorder));
    Recorder *recorder = open = recorders[device];
    if (!recorder) {
        pthread_mutex_unlock(&locks[device]);
        return;
    }
    if (recorder->branch_count + MOST_RUN_LAUNCHES > MOST_BRANCHES ||
        recorder->node_count > MOST_BRANCHES)
        clear_tree(recorder);
    recorder->device = device;
    recorder->last = NULL;
    recorder->run.count = recorder->sent = 0;
    recorder->excess = 0;
    recorder->follows_wait = cufrt_batching.has_waited;
    recorder->is_behind = cufrt_batching.backlog > SHORT_BACKLOG;
}

static bool continues_run(const Recorder *recorder, int device, const Submission *launch) {
    const Run *run = &recorder->run;
    return device == recorder->device && launch->stream == run->launches[0]->stream &&
           run->count < MOST_RUN_LAUNCHES &&
           run->offsets[run->count] + launch->parameter_bytes <= MOST_RUN_BYTES &&
           !(run->count >= LEAST_CUT_LAUNCHES && is_same(launch, run->launches[0]));
}

static Status add_to_run(Recorder *recorder, const Submission *launch, void *parameters) {
    Run *run = &recorder->run;
    Branch *branch = find_branch(recorder, launch);
    memcpy(run->bytes + run->offsets[run->count], parameters, launch->parameter_bytes);
    if (recorder->sent || !branch || !branch->leads_to_graph[recorder->is_behind]) {
        TRY(send_held(recorder));
        TRY(cufrt_submit(recorder->device, launch, parameters));
        recorder->sent++;
    }
    recorder->last = branch ?: add_branch(recorder, launch);
    run->launches[run->count] = &recorder->last->launch;
    run->offsets[run->count + 1] =
        run->offsets[run->count] + ((launch->parameter_bytes + 15) & -16U);
    run->count++;
    return STATUS_OK;
}

Status cufrt_queue_launch(int device, const Submission *submission, void *parameters,
                          bool may_hold) {
    may_hold &= submission->parameter_bytes <= MOST_LAUNCH_BYTES;
    if (open && !(may_hold && continues_run(open, device, submission)))
        TRY(cufrt_flush_run());
    if (may_hold && !open)
        begin_run(device);
    int64_t excess = cufrt_excess_of(submission), backlog = cufrt_batching.backlog + excess;
    cufrt_batching.backlog = backlog > 0 ? least(backlog, MOST_EXCESS) : 0; // some waits are unseen
    cufrt_batching.has_waited = false;
    launch_count++;
    if (!open)
        return cufrt_submit(device, submission, parameters);
    open->excess += excess;
    Status status = add_to_run(open, submission, parameters);
    if (status) // so an open run is never empty
        cufrt_flush_run();
    return status;
}
