// An event precedes each of a few turns in a row. If even the quickest turn took the GPU longer
// than its launches would take the host one by one, a graph can only add to that.
#include "rt/cuda/launches/pace.h"

#include "rt/cuda/launches/submit.h"

enum { TURNS = 512, EVENT_NANOSECONDS = 3000 };

static bool mark(Pace *pace, int index, Stream stream, int64_t launches) {
    Event *event = &pace->events[index];
    pace->launches[index] = launches;
    return (*event || !cufrt_driver.cuEventCreate(event, 0)) &&
           !cufrt_driver.cuEventRecord(*event, stream);
}

static void read_marks(Pace *pace) {
    bool is_gpu_bound = true;
    for (int i = PACE_MARKS - 1; i > 0; i--) {
        float milliseconds;
        if (cufrt_driver.cuEventElapsedTime(&milliseconds, pace->events[i - 1], pace->events[i]))
            return;
        int64_t on_host = (pace->launches[i] - pace->launches[i - 1]) * HOST_NANOSECONDS;
        is_gpu_bound &= (int64_t)(milliseconds * 1e6) > on_host + EVENT_NANOSECONDS;
    }
    pace->is_gpu_bound = is_gpu_bound;
    pace->is_pending = false;
}

// The first turn is not marked, since it may upload the graph.
bool cufrt_pace_wants_graph(Pace *pace, Stream stream, int64_t launches) {
    if (pace->is_pending)
        read_marks(pace);
    if (pace->is_pending)
        return !pace->is_gpu_bound;
    int turn = pace->turn;
    pace->turn = (turn + 1) % TURNS;
    if (turn > PACE_MARKS)
        return !pace->is_gpu_bound;
    if (turn && !mark(pace, turn - 1, stream, launches))
        pace->turn = PACE_MARKS + 1;
    else
        pace->is_pending = turn == PACE_MARKS;
    return true;
}

void cufrt_end_pace(const Pace *pace) {
    for (int i = 0; i < PACE_MARKS; i++)
        if (pace->events[i])
            cufrt_driver.cuEventDestroy(pace->events[i]);
}
