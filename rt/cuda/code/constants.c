// A variable has a copy for each loaded kernel that reads it. One small kernel writes them all, so
// an assignment costs no more than it would with one copy. A GPU's constant cache does not outlast
// a launch.
#include "rt/cuda/code/constants.h"

#include "rt/cuda/graphs.h"
#include "rt/cuda/launches/submit.h"

#include <pthread.h>

enum { MOST_TARGETS = 254, SPREAD_THREADS = 256 };

typedef struct Spread {
    DriverAddress source;
    uint64_t size;
    DriverAddress targets[MOST_TARGETS];
} Spread;
_Static_assert(sizeof(Spread) == 2048, "as in the PTX");

// A thread copies one byte to the target that its block has in y.
static const char spread_ptx[] = ".version 6.0\n"
                                 ".target sm_50\n"
                                 ".address_size 64\n"
                                 ".visible .entry cuf_spread_constant(\n"
                                 "    .param .align 8 .b8 spread[2048])\n"
                                 "{\n"
                                 "    .reg .pred %past;\n"
                                 "    .reg .b32 %block, %width, %thread, %row, %byte;\n"
                                 "    .reg .b64 %at, %size, %from, %to;\n"
                                 "    mov.u32 %block, %ctaid.x;\n"
                                 "    mov.u32 %width, %ntid.x;\n"
                                 "    mov.u32 %thread, %tid.x;\n"
                                 "    mad.lo.u32 %thread, %block, %width, %thread;\n"
                                 "    cvt.u64.u32 %at, %thread;\n"
                                 "    ld.param.u64 %size, [spread+8];\n"
                                 "    setp.ge.u64 %past, %at, %size;\n"
                                 "    @%past ret;\n"
                                 "    ld.param.u64 %from, [spread];\n"
                                 "    add.u64 %from, %from, %at;\n"
                                 "    mov.u32 %row, %ctaid.y;\n"
                                 "    mov.u64 %to, spread;\n"
                                 "    mad.wide.u32 %to, %row, 8, %to;\n"
                                 "    ld.param.u64 %to, [%to+16];\n"
                                 "    add.u64 %to, %to, %at;\n"
                                 "    ld.global.u8 %byte, [%from];\n"
                                 "    st.global.u8 [%to], %byte;\n"
                                 "    ret;\n"
                                 "}\n";

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ConstantCopies *kept;
static DriverFunction spreaders[CUF_MAX_DEVICES]; // loaded when a variable first has two copies

static DriverAddress copy_of(const ConstantCopies *copies, const CufVariable *variable,
                             int device) {
    for (int i = 0; copies->device == device && i < copies->count; i++)
        if (copies->items[i].variable == variable)
            return copies->items[i].address;
    return 0;
}

static Status write_copy(struct ConstantCopy copy, int device, Stream stream) {
    return cufrt_driver.cuMemcpyAsync(copy.address, (DriverAddress)copy.variable->addresses[device],
                                      copy.variable->size, stream);
}

// ---- Loading and unloading ----

static bool shares_a_variable(const ConstantCopies *copies) {
    for (const ConstantCopies *other = kept; other; other = other->next)
        for (int i = 0; i < copies->count; i++)
            if (copy_of(other, copies->items[i].variable, copies->device))
                return true;
    return false;
}

static Status load_spreader(int device) {
    DriverModule module;
    TRY(cufrt_driver.cuModuleLoadData(&module, spread_ptx));
    return cufrt_driver.cuModuleGetFunction(&spreaders[device], module, "cuf_spread_constant");
}

static Status keep(ConstantCopies *copies) {
    int device = copies->device;
    if (!spreaders[device] && shares_a_variable(copies))
        TRY(load_spreader(device));
    Stream side; // it follows every write to a variable, and does not disturb a capture
    TRY(cufrt_side_stream(device, &side));
    for (int i = 0; i < copies->count; i++)
        TRY(write_copy(copies->items[i], device, side));
    TRY(cufrt_driver.cuStreamSynchronize(side));
    copies->next = kept;
    kept = copies;
    return STATUS_OK;
}

Status cufrt_keep_constants(ConstantCopies *copies) {
    pthread_mutex_lock(&lock);
    Status status = copies->count ? keep(copies) : STATUS_OK;
    pthread_mutex_unlock(&lock);
    return status;
}

void cufrt_drop_constants(const ConstantCopies *copies) {
    pthread_mutex_lock(&lock);
    ConstantCopies **link = &kept;
    while (*link && *link != copies)
        link = &(*link)->next;
    if (*link)
        *link = copies->next;
    pthread_mutex_unlock(&lock);
}

void cufrt_forget_constants(int device) {
    pthread_mutex_lock(&lock);
    spreaders[device] = NULL;
    pthread_mutex_unlock(&lock);
}

// ---- Writing ----

static Status write_targets(Spread *spread, int count, DriverFunction spreader, Stream stream) {
    if (count == 1)
        return cufrt_driver.cuMemcpyAsync(spread->targets[0], spread->source, spread->size, stream);
    unsigned blocks = (spread->size + SPREAD_THREADS - 1) / SPREAD_THREADS;
    size_t size = sizeof *spread;
    return cufrt_driver.cuLaunchKernel(spreader, blocks, count, 1, SPREAD_THREADS, 1, 1, 0, stream,
                                       NULL, DRIVER_PARAMETERS(spread, &size));
}

// A kernel, unlike a copy, can only go to a stream of the current device.
static bool can_launch(int device, int owner, Stream stream, bool is_captured) {
    return spreaders[owner] && device == owner &&
           (is_captured ? cufrt_is_only_context(device) : cufrt_may_own_stream(device, stream));
}

static Status update_copies(int device, const CufVariable *variable, int owner, Stream stream) {
    unsigned capture;
    TRY(cufrt_driver.cuStreamIsCapturing(stream, &capture));
    bool is_captured = capture != CAPTURE_NONE;
    int most = can_launch(device, owner, stream, is_captured) ? MOST_TARGETS : 1, count = 0;
    Spread spread = {(DriverAddress)variable->addresses[owner], variable->size, {0}};
    for (ConstantCopies *copies = kept; copies; copies = copies->next) {
        if (!(spread.targets[count] = copy_of(copies, variable, owner)))
            continue;
        copies->is_written_by_graph |= is_captured;
        if (++count == most) {
            TRY(write_targets(&spread, count, spreaders[owner], stream));
            count = 0;
        }
    }
    return count ? write_targets(&spread, count, spreaders[owner], stream) : STATUS_OK;
}

Status cufrt_publish_constant(int device, const CufVariable *variable, int owner, Stream stream) {
    TRY(cufrt_enter(device));
    pthread_mutex_lock(&lock);
    Status status = cufrt_order_side_stream_after(owner, stream)
                        ?: update_copies(device, variable, owner, stream);
    pthread_mutex_unlock(&lock);
    cufrt_note_constant_write();
    return status;
}

bool cufrt_graph_writes_constants(const ConstantCopies *copies) {
    pthread_mutex_lock(&lock);
    bool writes = copies->is_written_by_graph;
    pthread_mutex_unlock(&lock);
    return writes;
}

Status cufrt_renew_exposed_copies(const ConstantCopies *copies, Stream stream) {
    for (int i = 0; i < copies->count; i++)
        if (copies->items[i].variable->is_exposed)
            TRY(write_copy(copies->items[i], copies->device, stream));
    return STATUS_OK;
}
