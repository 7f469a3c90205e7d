// Shares a grid's blocks among the pool. Each worker starts on a share of its own, whose data its
// cache may still hold, and then helps with the others'. Worker 0 goes through all in ascending
// order, so a block that waits for an earlier one is not left waiting for ever.
#include "rt/cpu/kernel/grid.h"

#include "rt/core/least.h"
#include "rt/core/threads.h"
#include "rt/cpu/host_memory.h"
#include "rt/cpu/kernel/faults.h"
#include "rt/cpu/kernel/scheduler.h"
#include "rt/cpu/kernel/teams.h"
#include "rt/cpu/races/races.h"
#include "rt/cpu/storage.h"
#include "rt/launch/images.h"

#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

// More claims even out blocks of unequal cost; fewer keep workers off each other's cache lines.
enum { CLAIMS_A_WORKER = 16 };

// A row is the blocks that one call of an entry runs. Rows do not depend on the number of workers.
enum { ROW_THREADS = 8192, LEAST_ROWS = 128 };

// A launch that takes no longer than this would gain nothing from other workers.
enum { BRIEF_NANOSECONDS = 4000, BRIEF_KERNELS = 251 };

// A GPU gives out shared memory in such units, and faults past the last.
enum { SHARED_GRAIN = 256 };

// Each needs a stack, and Linux allows some 32,000 of those with guards.
enum { MOST_COOPERATING_THREADS = 16 * 1024, SPARE_WORKPLACES = 4 };

// What a worker keeps from one launch to the next.
typedef struct Workplace {
    char *shared; // static, then dynamic, then a guard page
    size_t shared_size;
    Block *block;
} Workplace;

typedef struct Share {
    _Alignas(64) _Atomic int64_t next; // row
    int64_t end;
} Share;

typedef struct Job {
    const Launch *launch;
    int device;
    int64_t block_count;
    int32_t row_blocks[3], rows[3]; // on each axis
    int64_t row_count, claim;
    int share_count;
    int64_t patience;       // after so many nanoseconds worker 0 returns, to fetch help; 0 if never
    int64_t whole_duration; // on one worker, as estimated by worker 0
    atomic_bool failed;
    // Set by the first worker to fail.
    Fault fault;
    CufThread culprit;
    bool thread_is_known, is_stall;
    int64_t static_shared_bytes;
    Member *members; // one for each worker, if its blocks are in teams
    int member_count;
} Job;

typedef struct Shift {
    Job *job;
    int worker;
    CufCpuEntry *entry;
    size_t shared_size;
    Block *block; // NULL if the entry runs a whole block
    CufThread place;
} Shift;

static pthread_mutex_t one_kernel = PTHREAD_MUTEX_INITIALIZER;
static Workplace workplaces[MAX_POOL_SIZE];
static Share shares[MAX_POOL_SIZE];
static const CufKernel *brief_kernels[BRIEF_KERNELS]; // by a hash; their last launch was brief

static _Thread_local const char *stack_top; // above the frames of the kernel that it runs

static bool provide_shared(Workplace *workplace, int64_t static_bytes) {
    size_t needed = static_bytes + CPU_SHARED_BYTES + SHARED_GRAIN;
    if (workplace->shared_size >= needed)
        return true;
    size_t page = cufrt_page_size(), size = (needed + page - 1) / page * page;
    char *shared = cufrt_reserve(size + page);
    if (!shared)
        return false;
    mprotect(shared + size, page, PROT_NONE);
    if (workplace->shared)
        munmap(workplace->shared, workplace->shared_size + page);
    workplace->shared = shared;
    workplace->shared_size = size;
    return true;
}

static bool begin_shift(Shift *shift, Job *job, int worker) {
    const Launch *launch = job->launch;
    Workplace *workplace = &workplaces[worker];
    if (!provide_shared(workplace, job->static_shared_bytes))
        return false;
    int dynamic_size = (launch->dynamic_shared_bytes + SHARED_GRAIN - 1) & -SHARED_GRAIN;
    *shift = (Shift){
        .job = job,
        .worker = worker,
        .shared_size = workplace->shared_size,
        .entry = launch->kernel->cpu_entries[launch->variant],
        .place = {.device = job->device,
                  .static_shared = workplace->shared,
                  .dynamic_shared_bytes = launch->dynamic_shared_bytes,
                  .dynamic_shared = workplace->shared + workplace->shared_size - dynamic_size},
    };
    memcpy(shift->place.block_size, launch->block, sizeof launch->block);
    memcpy(shift->place.grid_size, launch->grid, sizeof launch->grid);
    if (!(launch->kernel->flags & CUF_KERNEL_SYNCHRONIZES))
        return true;
    if (!workplace->block)
        workplace->block = calloc(1, sizeof *workplace->block);
    shift->block = workplace->block;
    return shift->block && cufrt_begin_blocks(shift->block, shift->entry, launch->parameters,
                                              &shift->place, worker == 0 || job->members);
}

static void run_rows(Shift *shift, int64_t first, int64_t count) {
    const int32_t *grid = shift->place.grid_size, *step = shift->job->row_blocks;
    const void *parameters = shift->job->launch->parameters;
    int32_t *index = shift->place.block_index, *more = shift->place.thread_index;
    for (int i = 0; i < 3; i++) {
        index[i] = (int32_t)(first % shift->job->rows[i] * step[i]);
        first /= shift->job->rows[i];
    }
    for (; count > 0; count--) {
        for (int i = 0; i < 2; i++)
            more[i] = (grid[i] - index[i] < step[i] ? grid[i] - index[i] : step[i]) - 1;
        if (cufrt_watch)
            cufrt_watch_block_start();
        if (shift->block)
            cufrt_run_block(shift->block, index);
        else
            shift->entry(&shift->place, parameters);
        if (cufrt_watch)
            cufrt_watch_block_end();
        for (int i = 0; i < 3 && (index[i] += more[i] + 1) == grid[i]; i++)
            index[i] = 0;
    }
}

// Returns the rows that it ran.
static int64_t claim_from(Shift *shift, Share *share) {
    int64_t claim = shift->job->claim;
    if (shift->job->failed || share->next >= share->end)
        return 0;
    int64_t first = atomic_fetch_add(&share->next, claim), left = share->end - first;
    if (left <= 0)
        return 0;
    run_rows(shift, first, left < claim ? left : claim);
    return left < claim ? left : claim;
}

static void claim_and_run(void *argument) {
    Shift *shift = argument;
    Job *job = shift->job;
    bool is_timed = shift->worker == 0 && job->claim < job->row_count;
    int64_t start = is_timed ? cufrt_nanoseconds() : 0, rows = 0, next_look = 1;
    for (int i = 0; i < job->share_count; i++) {
        Share *share = &shares[(shift->worker + i) % job->share_count];
        for (int64_t more; (more = claim_from(shift, share));) {
            rows += more;
            if (!job->patience || rows < next_look)
                continue;
            if (cufrt_nanoseconds() - start > job->patience)
                return;
            next_look = 4 * rows;
        }
    }
    if (is_timed && rows)
        job->whole_duration = (cufrt_nanoseconds() - start) * (job->row_count / rows);
}

static bool has_rows_left(const Job *job) {
    for (int i = 0; i < job->share_count; i++)
        if (shares[i].next < shares[i].end)
            return true;
    return false;
}

// Each team of workers takes every so-manyth cluster.
static void run_clusters(void *argument) {
    Shift *shift = argument;
    const Job *job = shift->job;
    const Member *member = cufrt_member;
    const int32_t *grid = shift->place.grid_size;
    int size = member->cluster->size;
    for (int64_t cluster = (member - job->members) / size; cluster < job->block_count / size;
         cluster += job->member_count / size) {
        int64_t number = 0, stride = 1, rest = cluster, rank = member->rank;
        for (int i = 0; i < 3; i++) {
            int32_t extent = member->cluster_extents[i];
            number += (rest % (grid[i] / extent) * extent + rank % extent) * stride;
            rest /= grid[i] / extent;
            rank /= extent;
            stride *= grid[i];
        }
        run_rows(shift, number, 1);
        cufrt_end_block(member);
    }
}

bool cufrt_is_kernel_memory(const void *address) {
    const char *at = address;
    if (cufrt_block ? cufrt_is_in_stacks(&cufrt_block->stacks, at)
                    : at >= (const char *)__builtin_frame_address(0) && at < stack_top)
        return true;
    for (int i = 0; i < MAX_POOL_SIZE; i++)
        if ((uintptr_t)at - (uintptr_t)workplaces[i].shared < workplaces[i].shared_size)
            return true;
    return false;
}

static _Thread_local const Job *running_job;

// Only the first fault is reported, so this one is not.
void cuf_device_await_others(void) {
    if (running_job->failed)
        cufrt_raise_fault(STATUS_LAUNCH_FAILURE, "a wait for a block that has failed");
    sched_yield();
}

static void run_shift(void *argument) {
    stack_top = __builtin_frame_address(0);
    Shift *shift = argument;
    running_job = shift->job;
    const Launch *launch = shift->job->launch;
    if (launch->kernel->flags & CUF_KERNEL_CHECKS_RACES)
        cufrt_begin_watch(launch, &shift->place, shift->shared_size);
    (shift->job->members ? run_clusters : claim_and_run)(shift);
    stack_top = NULL;
}

static void record_fault(Job *job, const Shift *shift, Fault fault) {
    if (atomic_exchange(&job->failed, true))
        return;
    const Block *block = shift ? shift->block : NULL;
    if (block && !fault.cause && cufrt_is_stack_guard(&block->stacks, fault.address))
        fault.cause = "a stack overflow";
    job->fault = fault;
    job->thread_is_known = block;
    job->is_stall = block && fault.cause == block->stall;
    if (shift)
        job->culprit = block ? block->running->thread : shift->place;
}

// A kernel neither traps on the host's floating-point exceptions nor raises its flags.
static void work(void *argument, int worker) {
    Job *job = argument;
    Shift shift;
    if (!job->members && !has_rows_left(job))
        return;
    fenv_t hosts;
    fegetenv(&hosts);
    fesetenv(FE_DFL_ENV);
    if (begin_shift(&shift, job, worker)) {
        cufrt_open_storage();
        Fault fault = cufrt_catch_fault(run_shift, &shift);
        cufrt_end_watch();
        cufrt_close_storage();
        cufrt_block = NULL;
        if (fault.status)
            record_fault(job, &shift, fault);
    } else if (worker == 0 || job->members) {
        record_fault(job, NULL, (Fault){.status = STATUS_LAUNCH_OUT_OF_RESOURCES});
    }
    fesetenv(&hosts);
}

// ---- Teams ----

typedef struct Recruit {
    Job *job;
    int worker;
    pthread_t thread;
} Recruit;

static void abandon_teams(const Job *job) {
    for (int i = 0; i < job->member_count; i++)
        cufrt_abandon_team(job->members[i].cluster);
    if (job->members->grid)
        cufrt_abandon_team(job->members->grid);
}

static void *serve_in_team(void *argument) {
    const Recruit *recruit = argument;
    cufrt_member = &recruit->job->members[recruit->worker];
    work(recruit->job, recruit->worker);
    if (recruit->job->failed)
        abandon_teams(recruit->job);
    return NULL;
}

// The pool will not do: it does not promise that its threads all come.
static void run_teams(Job *job, const int32_t extents[3]) {
    static Team clusters[MAX_POOL_SIZE], grid;
    static Member members[MAX_POOL_SIZE];
    static Recruit recruits[MAX_POOL_SIZE];
    bool is_cooperative = job->launch->kernel->flags & CUF_KERNEL_COOPERATIVE;
    int size = extents[0] * extents[1] * extents[2];
    int64_t count = cufrt_pool_size() > size ? cufrt_pool_size() / size * size : size;
    if (job->launch->kernel->flags & CUF_KERNEL_CHECKS_RACES)
        count = size;
    if (is_cooperative || job->block_count < count)
        count = job->block_count;
    job->members = members;
    job->member_count = (int)count;
    cufrt_start_team(&grid, job->member_count);
    bool is_ready = true;
    for (int i = 0; i < count; i++) {
        cufrt_start_team(&clusters[i / size], size);
        is_ready = is_ready && provide_shared(&workplaces[i], job->static_shared_bytes);
        members[i] =
            (Member){&clusters[i / size],  is_cooperative ? &grid : NULL, extents, i % size,
                     workplaces[i].shared, workplaces[i].shared_size};
        recruits[i] = (Recruit){.job = job, .worker = i};
    }
    int started = 0;
    while (is_ready && started < count &&
           pthread_create(&recruits[started].thread, NULL, serve_in_team, &recruits[started]) == 0)
        started++;
    if (started < count) {
        record_fault(job, NULL, (Fault){.status = STATUS_LAUNCH_OUT_OF_RESOURCES});
        abandon_teams(job);
    }
    for (int i = 0; i < started; i++)
        pthread_join(recruits[i].thread, NULL);

    // Their guards count against the process's mappings.
    for (int i = cufrt_pool_size() + SPARE_WORKPLACES; i < count; i++)
        if (workplaces[i].block)
            cufrt_release_stacks(&workplaces[i].block->stacks);
}

// ---- Launches ----

static int32_t most_cooperating_blocks(const Launch *launch) {
    int32_t most =
        MOST_COOPERATING_THREADS / (launch->block[0] * launch->block[1] * launch->block[2]);
    if (most < cufrt_pool_size())
        return cufrt_pool_size();
    return most < MAX_POOL_SIZE ? most : MAX_POOL_SIZE;
}

static Status explain_fault(const Job *job) {
    Fault fault = job->fault;
    if (fault.status == STATUS_LAUNCH_OUT_OF_RESOURCES)
        return cufrt_explain(fault.status, "there is no address space for the threads' stacks");
    if (job->is_stall)
        return cufrt_explain(fault.status, "%s", fault.cause);
    const int32_t *block = job->culprit.block_index, *thread = job->culprit.thread_index;
    char access[64], which[64] = "", last[2][16] = {"", ""};
    snprintf(access, sizeof access, "address 0x%zx%s", (size_t)fault.address,
             (size_t)fault.address < cufrt_page_size() ? " (is an array not allocated?)" : "");
    if (job->thread_is_known)
        snprintf(which, sizeof which, ", thread (%d,%d,%d)", thread[0] + 1, thread[1] + 1,
                 thread[2] + 1);
    for (int i = 0; i < 2; i++) // a row's range of blocks
        if (!job->thread_is_known && thread[i])
            snprintf(last[i], sizeof last[i], ":%d", block[i] + thread[i] + 1);
    const char *host_data = fault.cause ? NULL : cufrt_barred_name(fault.address);
    if (host_data)
        return cufrt_explain(fault.status,
                             "'%s' is in host memory, which CUF_STRICT=1 keeps from a kernel as "
                             "most GPUs do; make the data device, managed or pinned",
                             host_data);
    return cufrt_explain(fault.status, "%s in block (%d%s,%d%s,%d)%s%s", fault.cause ?: access,
                         block[0] + 1, last[0], block[1] + 1, last[1], block[2] + 1, which,
                         fault.cause ? "" : "; " BOUNDS_ADVICE);
}

static int64_t pieces(int64_t count, int64_t each) {
    return ((count - 1) / each) + 1;
}

// Blocks join in y only once they have joined all along x. Joined blocks may take turns, and
// would have the same shared memory.
static void join_blocks(Job *job) {
    static const uint32_t flags[] = {CUF_KERNEL_RUNS_ROWS, CUF_KERNEL_RUNS_PLANES};
    const Launch *launch = job->launch;
    int64_t room = launch->dynamic_shared_bytes ? 0 : job->block_count / LEAST_ROWS;
    for (int i = 0; i < 2; i++) {
        int64_t most = least(ROW_THREADS / launch->block[i], room);
        if (most < 2 || !(launch->kernel->flags & flags[i]))
            return;
        job->row_blocks[i] = (int32_t)pieces(launch->grid[i], pieces(launch->grid[i], most));
        job->rows[i] = (int32_t)pieces(launch->grid[i], job->row_blocks[i]);
        room = job->rows[i] == 1 ? room / launch->grid[i] : 0;
    }
}

// Blocks that may wait for one another have one share, so that they start in order.
static void run_on_pool(Job *job) {
    const CufKernel *kernel = job->launch->kernel;
    join_blocks(job);
    job->row_count = (int64_t)job->rows[0] * job->rows[1] * job->rows[2];
    int workers = (int)least(job->row_count, cufrt_pool_size());
    // With one worker, the race that is found does not depend on timing.
    if (kernel->flags & CUF_KERNEL_CHECKS_RACES)
        workers = 1;
    job->claim = pieces(job->row_count, workers > 1 ? workers * CLAIMS_A_WORKER : 1);
    bool may_wait = kernel->flags & CUF_KERNEL_SYNCHRONIZES;
    job->share_count = may_wait ? 1 : workers;
    int64_t each = job->row_count / job->share_count, extra = job->row_count % job->share_count;
    for (int i = 0; i < job->share_count; i++) {
        atomic_store_explicit(&shares[i].next, (i * each) + least(i, extra), memory_order_relaxed);
        shares[i].end = ((i + 1) * each) + least(i + 1, extra);
    }

    const CufKernel **brief = &brief_kernels[(uintptr_t)kernel % BRIEF_KERNELS];
    if (*brief == kernel && workers > 1 && !may_wait) {
        job->patience = BRIEF_NANOSECONDS;
        work(job, 0);
        job->patience = 0;
        if (!has_rows_left(job))
            return;
    }
    cufrt_share_work(work, job, workers);
    // It is 0 also if a woken thread took the caller's core, and with it all the work.
    *brief = job->whole_duration < BRIEF_NANOSECONDS ? kernel : NULL;
}

Status cufrt_run_grid(int device, const Launch *launch) {
    Job job = {.launch = launch,
               .device = device,
               .static_shared_bytes = cufrt_static_shared_bytes(),
               .block_count = (int64_t)launch->grid[0] * launch->grid[1] * launch->grid[2],
               .row_blocks = {1, 1, 1},
               .rows = {launch->grid[0], launch->grid[1], launch->grid[2]}};
    const CufKernel *kernel = launch->kernel;
    bool is_cooperative = kernel->flags & CUF_KERNEL_COOPERATIVE;
    if (is_cooperative && job.block_count > most_cooperating_blocks(launch))
        return cufrt_explain(STATUS_COOPERATIVE_LAUNCH_TOO_LARGE,
                             "the CPU target can run %d such blocks of a grid_global kernel at "
                             "once; launch it with a grid of *",
                             most_cooperating_blocks(launch));

    bool checks_races = kernel->flags & CUF_KERNEL_CHECKS_RACES;

    pthread_mutex_lock(&one_kernel);
    Launch strict_launch;
    _Alignas(
        max_align_t) char parameters[(cufrt_storage_is_strict() * kernel->parameter_bytes) + 1];
    if (cufrt_storage_is_strict()) {
        strict_launch = *launch;
        strict_launch.parameters = memcpy(parameters, launch->parameters, kernel->parameter_bytes);
        cufrt_bar_host_parameters(kernel, parameters);
        job.launch = &strict_launch;
    }
    if (kernel->cluster[0] || is_cooperative)
        run_teams(&job, kernel->cluster[0] ? kernel->cluster : (int32_t[]){1, 1, 1});
    else
        run_on_pool(&job);
    Status status = job.failed ? explain_fault(&job) : STATUS_OK;
    const char *race = checks_races ? cufrt_end_race_check() : NULL;
    pthread_mutex_unlock(&one_kernel);
    if (race)
        cufrt_stop(NULL, "%s", race);
    return status;
}

bool cufrt_share_if_idle(Work *other_work, void *job, int workers) {
    if (pthread_mutex_trylock(&one_kernel))
        return false;
    cufrt_share_work(other_work, job, workers);
    pthread_mutex_unlock(&one_kernel);
    return true;
}

void cufrt_await_grids(void) {
    pthread_mutex_lock(&one_kernel);
    pthread_mutex_unlock(&one_kernel);
}
