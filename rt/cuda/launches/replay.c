// The graph is a chain of kernels. It is built node by node, since a capture would need a stream
// of its own and would not tell which node is which.
#include "rt/cuda/launches/replay.h"

#include <stdlib.h>
#include <string.h>

struct Replay {
    Graph graph; // its nodes name those of the executable
    ExecutableGraph executable;
    char *bytes; // the parameters that the executable has, laid out as in the run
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

// A write of constant data ends a run, so a kernel that reads some may start early here.
static Status build(Replay *replay, Run *run) {
    static const DriverEdge plain, early = {.from_port = DRIVER_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
                                            .type = DRIVER_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
    TRY(cufrt_driver.cuGraphCreate(&replay->graph, 0));
    for (int i = 0; i < run->count; i++) {
        TRY(set_node(replay, run, i));
        if (i)
            TRY(cufrt_driver.cuGraphAddDependencies(
                replay->graph, &replay->nodes[i - 1], &replay->nodes[i],
                run->launches[i]->flags & SUBMISSION_MAY_START_EARLY ? &early : &plain, 1));
    }
    ExecutableGraph executable;
    TRY(cufrt_driver.cuGraphInstantiateWithFlags(&executable, replay->graph, 0));
    replay->executable = executable;
    return STATUS_OK;
}

Replay *cufrt_build_replay(Run *run) {
    size_t head = sizeof(Replay) + (run->count * sizeof(DriverNode));
    Replay *replay = calloc(1, head + run->offsets[run->count]);
    if (!replay)
        return NULL;
    replay->bytes = (char *)replay + head;
    if (!build(replay, run))
        return replay;
    cufrt_destroy_replay(replay);
    return NULL;
}

Status cufrt_launch_replay(Replay *replay, Run *run) {
    for (int i = 0; i < run->count; i++)
        if (memcmp(replay->bytes + run->offsets[i], run->bytes + run->offsets[i],
                   run->launches[i]->parameter_bytes) != 0)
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
