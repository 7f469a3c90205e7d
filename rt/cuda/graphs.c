#include "rt/cuda/graphs.h"

#include "rt/cuda/launches/submit.h"
#include "rt/cuda/modules.h"
#include "rt/cuda/recycling.h"

#include <pthread.h>

// ---- The side stream ----

typedef struct Side {
    Stream stream;
    Event event;
} Side;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Side sides[CUF_MAX_DEVICES];

static Status provide(int device) {
    Side *side = &sides[device];
    if (!side->stream)
        TRY(CREATE_HANDLE(&side->stream,
                          IN_CONTEXT(device, cuStreamCreate(&side->stream, STREAM_NON_BLOCKING))));
    return side->event ? STATUS_OK
                       : IN_CONTEXT(device, cuEventCreate(&side->event, EVENT_DISABLE_TIMING));
}

Status cufrt_side_stream(int device, Stream *stream) {
    pthread_mutex_lock(&lock);
    Status status = provide(device);
    *stream = sides[device].stream;
    pthread_mutex_unlock(&lock);
    return status;
}

// An event cannot be recorded in another device's stream, so the host waits for such a one.
static Status follow(int device, Stream stream) {
    const Side *side = &sides[device];
    Status status = cufrt_may_own_stream(device, stream)
                        ? cufrt_driver.cuEventRecord(side->event, stream)
                        : STATUS_INVALID_RESOURCE_HANDLE;
    if (status == STATUS_INVALID_RESOURCE_HANDLE)
        return cufrt_driver.cuStreamSynchronize(stream);
    return status ?: cufrt_driver.cuStreamWaitEvent(side->stream, side->event, 0);
}

Status cufrt_order_side_stream_after(int device, Stream stream) {
    unsigned state;
    TRY(cufrt_driver.cuStreamIsCapturing(stream, &state));
    if (state != CAPTURE_NONE)
        return STATUS_OK;
    DriverContext callers;
    TRY(cufrt_driver.cuCtxGetCurrent(&callers));
    pthread_mutex_lock(&lock);
    Status status =
        provide(device) ?: cufrt_driver.cuCtxSetCurrent(callers) ?: follow(device, stream);
    pthread_mutex_unlock(&lock);
    return status;
}

void cufrt_forget_side_stream(int device) {
    pthread_mutex_lock(&lock);
    sides[device] = (Side){0};
    pthread_mutex_unlock(&lock);
}

// ---- Capture ----

static Status begin_capture(int device, Stream stream, unsigned mode) {
    cufrt_count_capture(device);
    Status status = IN_STREAM(device, stream, cuStreamBeginCapture(stream, mode));
    if (status)
        cufrt_discount_capture(device);
    return status;
}

static Status get_capture_state(int device, Stream stream, unsigned *state) {
    return cufrt_check_handle(stream) ?: cufrt_make_current(device) ?: cufrt_driver.cuStreamIsCapturing(stream, state);
}

static bool is_captured(int device, Stream stream) {
    unsigned state;
    return !get_capture_state(device, stream, &state) && state != CAPTURE_NONE;
}

// Some failures end the capture, and some do not.
static Status end_capture(int device, Stream stream, Graph *graph) {
    bool was_captured = is_captured(device, stream);
    Status status = IN_STREAM(device, stream, cuStreamEndCapture(stream, graph));
    if (was_captured && !is_captured(device, stream))
        cufrt_discount_capture(device);
    return status;
}

static Status exchange_capture_mode(unsigned *mode) {
    return cufrt_driver.cuThreadExchangeStreamCaptureMode(mode);
}

// ---- Graphs ----

static Status create(int device, Graph *graph) {
    return IN_CONTEXT(device, cuGraphCreate(graph, 0));
}

static Status destroy(int device, Graph graph) {
    return IN_CONTEXT(device, cuGraphDestroy(graph));
}

static Status instantiate(int device, Graph graph, uint64_t flags, ExecutableGraph *executable) {
    if (!cufrt_driver.cuGraphInstantiateWithFlags)
        return STATUS_CALL_REQUIRES_NEWER_DRIVER;
    return IN_CONTEXT(device, cuGraphInstantiateWithFlags(executable, graph, flags));
}

static Status destroy_executable(int device, ExecutableGraph executable) {
    return IN_CONTEXT(device, cuGraphExecDestroy(executable));
}

static Status launch(int device, ExecutableGraph executable, Stream stream,
                     const CufKernel **culprit) {
    (void)culprit;
    Status status = ENQUEUE(device, stream, cuGraphLaunch(executable, stream));
    cufrt_note_constant_write();
    return status;
}

const GraphOperations cufrt_cuda_graphs = {
    .begin_capture = begin_capture,
    .end_capture = end_capture,
    .get_capture_state = get_capture_state,
    .exchange_capture_mode = exchange_capture_mode,
    .get_side_stream = cufrt_side_stream,
    .load_image = cufrt_load_image,
    .create = create,
    .destroy = destroy,
    .instantiate = instantiate,
    .destroy_executable = destroy_executable,
    .launch = launch,
};
