// The graph has a node for each launch, and edges only where their order matters.
#include "rt/cuda/launches/replay.h"

#include "rt/launch/images.h"
#include "rt/memory/allocations.h"

#include <stdlib.h>
#include <string.h>

struct Replay {
    Graph graph; // its nodes name those of the executable
    ExecutableGraph executable;
    char *bytes; // the parameters that the executable has, laid out as in the run
    RunOrder order;
    uint64_t allocation_changes; // when that was last found to serve those parameters
    DriverNode nodes[];
};

bool cufrt_driver_can_replay(void) {
    return cufrt_driver.cuGraphAddKernelNode && cufrt_driver.cuGraphExecKernelNodeSetParams &&
           cufrt_driver.cuGraphAddDependencies && cufrt_driver.cuGraphInstantiateWithFlags;
}

// Adds the node, or changes it once there is an executable.
static Status set_node(Replay *replay, Run *run, int index) {
    const Submission *launch = run->launches[index];
    size_t size = launch->parameter_bytes;
    DriverKernelNode node = {
        launch->function,
        {launch->grid[0], launch->grid[1], launch->grid[2]},
        {launch->block[0], launch->block[1], launch->block[2]},
        launch->shared_bytes,
        .extra = size ? DRIVER_PARAMETERS(run->bytes + run->offsets[index], &size) : NULL};
    TRY(replay->executable ? cufrt_driver.cuGraphExecKernelNodeSetParams(
                                 replay->executable, replay->nodes[index], &node)
                           : cufrt_driver.cuGraphAddKernelNode(&replay->nodes[index], replay->graph,
                                                               NULL, 0, &node));
    memcpy(replay->bytes + run->offsets[index], run->bytes + run->offsets[index],
           launch->parameter_bytes);
    return STATUS_OK;
}

// A kernel that follows just one may start early, even if it reads constant data: a write of that
// ends a run.
static Status add_edges(Replay *replay, const Run *run, int index) {
    static const DriverEdge plain, early = {.from_port = DRIVER_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
                                            .type = DRIVER_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
    LaunchSet nearest = replay->order.nearest[index];
    bool starts_early =
        (run->launches[index]->flags & SUBMISSION_MAY_START_EARLY) && !(nearest & (nearest - 1));
    for (int i = 0; i < index; i++)
        if ((nearest >> i) & 1U)
            TRY(cufrt_driver.cuGraphAddDependencies(replay->graph, &replay->nodes[i],
                                                    &replay->nodes[index],
                                                    starts_early ? &early : &plain, 1));
    return STATUS_OK;
}

static Status build(Replay *replay, Run *run) {
    TRY(cufrt_driver.cuGraphCreate(&replay->graph, 0));
    for (int i = 0; i < run->count; i++)
        TRY(set_node(replay, run, i) ?: add_edges(replay, run, i));
    ExecutableGraph executable;
    TRY(cufrt_driver.cuGraphInstantiateWithFlags(&executable, replay->graph, 0));
    replay->executable = executable;
    return STATUS_OK;
}

Replay *cufrt_build_replay(Run *run, bool may_overlap) {
    size_t head = sizeof(Replay) + (run->count * sizeof(DriverNode));
    Replay *replay = calloc(1, head + run->offsets[run->count]);
    if (!replay)
        return NULL;
    replay->bytes = (char *)replay + head;
    replay->allocation_changes = cufrt_count_allocation_changes();
    cufrt_order_run(run, may_overlap, &replay->order);
    if (!build(replay, run))
        return replay;
    cufrt_destroy_replay(replay);
    return NULL;
}

static bool has_changed(const Replay *replay, const Run *run, int index) {
    return memcmp(replay->bytes + run->offsets[index], run->bytes + run->offsets[index],
                  run->launches[index]->parameter_bytes) != 0;
}

bool cufrt_replay_serves(Replay *replay, const Run *run) {
    if (!replay->order.overlapped)
        return true;
    uint64_t changes = cufrt_count_allocation_changes();
    bool is_same = replay->allocation_changes == changes && !cufrt_program_polls();
    replay->allocation_changes = changes;
    for (int i = 0; is_same && i < run->count; i++)
        is_same = !has_changed(replay, run, i);
    return is_same || cufrt_order_serves(run, &replay->order);
}

Status cufrt_launch_replay(Replay *replay, Run *run) {
    for (int i = 0; i < run->count; i++)
        if (has_changed(replay, run, i))
            TRY(set_node(replay, run, i));
    return cufrt_driver.cuGraphLaunch(replay->executable, run->launches[0]->stream);
}

void cufrt_destroy_replay(Replay *replay) {
    if (replay->executable)
        cufrt_driver.cuGraphExecDestroy(replay->executable);
    if (replay->graph)
        cufrt_driver.cuGraphDestroy(replay->graph);
    free(replay);
}
