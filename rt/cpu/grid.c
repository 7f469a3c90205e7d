// Shares a grid's blocks among the pool. Workers claim runs of blocks in ascending order, so a
// block that waits for an earlier one is not left waiting for ever.
#include "rt/cpu/grid.h"

#include "rt/core/images.h"
#include "rt/core/threads.h"
#include "rt/cpu/faults.h"
#include "rt/cpu/scheduler.h"
#include "rt/cpu/storage.h"
#include "rt/cpu/teams.h"

#include <fenv.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

// More claims even out blocks of unequal cost; fewer keep workers off each other's cache lines.
enum { CLAIMS_A_WORKER = 16 };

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

typedef struct Job {
    const Launch *launch;
    int device;
    int64_t block_count, claim;
    _Atomic int64_t next_block;
    atomic_bool failed;
    // Set by the first worker to fail.
    Fault fault;
    CufThread culprit;
    bool thread_is_known;
    int64_t static_shared_bytes;
    Member *members; // one for each worker, if its blocks are in teams
    int member_count;
} Job;

typedef struct Shift {
    Job *job;
    CufCpuEntry *entry;
    Block *block; // NULL if the entry runs a whole block
    CufThread place;
} Shift;

static pthread_mutex_t one_kernel = PTHREAD_MUTEX_INITIALIZER;
static Workplace workplaces[MAX_POOL_SIZE];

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

static void run_blocks(Shift *shift, int64_t first, int64_t count) {
    const int32_t *grid = shift->place.grid_size;
    const void *parameters = shift->job->launch->parameters;
    int32_t *index = shift->place.block_index;
    index[0] = (int32_t)(first % grid[0]);
    index[1] = (int32_t)(first / grid[0] % grid[1]);
    index[2] = (int32_t)(first / grid[0] / grid[1]);
    for (; count > 0; count--) {
        if (shift->block)
            cufrt_run_block(shift->block, index);
        else
            shift->entry(&shift->place, parameters);
        for (int i = 0; i < 3 && ++index[i] == grid[i]; i++)
            index[i] = 0;
    }
}

static void claim_and_run(void *argument) {
    Shift *shift = argument;
    Job *job = shift->job;
    while (!job->failed) {
        int64_t first = atomic_fetch_add(&job->next_block, job->claim);
        int64_t left = job->block_count - first;
        if (left <= 0)
            return;
        run_blocks(shift, first, left < job->claim ? left : job->claim);
    }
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
        run_blocks(shift, number, 1);
        cufrt_end_block(member);
    }
}

static void record_fault(Job *job, const Shift *shift, Fault fault) {
    if (atomic_exchange(&job->failed, true))
        return;
    const Block *block = shift ? shift->block : NULL;
    if (block && !fault.cause && cufrt_is_stack_guard(&block->stacks, fault.address))
        fault.cause = "a stack overflow";
    job->fault = fault;
    job->thread_is_known = block;
    if (shift)
        job->culprit = block ? block->running->thread : shift->place;
}

// A kernel neither traps on the host's floating-point exceptions nor raises its flags.
static void work(void *argument, int worker) {
    Job *job = argument;
    Shift shift;
    if (job->next_block >= job->block_count)
        return;
    fenv_t hosts;
    fegetenv(&hosts);
    fesetenv(FE_DFL_ENV);
    if (begin_shift(&shift, job, worker)) {
        cufrt_open_storage();
        Fault fault = cufrt_catch_fault(job->members ? run_clusters : claim_and_run, &shift);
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
    const int32_t *block = job->culprit.block_index, *thread = job->culprit.thread_index;
    char access[64], which[64] = "";
    snprintf(access, sizeof access, "address 0x%zx%s", (size_t)fault.address,
             (size_t)fault.address < cufrt_page_size() ? " (is an array not allocated?)" : "");
    if (job->thread_is_known)
        snprintf(which, sizeof which, ", thread (%d,%d,%d)", thread[0] + 1, thread[1] + 1,
                 thread[2] + 1);
    return cufrt_explain(fault.status, "%s in block (%d,%d,%d)%s", fault.cause ?: access,
                         block[0] + 1, block[1] + 1, block[2] + 1, which);
}

Status cufrt_run_grid(int device, const Launch *launch) {
    Job job = {.launch = launch,
               .device = device,
               .static_shared_bytes = cufrt_static_shared_bytes(),
               .block_count = (int64_t)launch->grid[0] * launch->grid[1] * launch->grid[2]};
    int workers = job.block_count < cufrt_pool_size() ? (int)job.block_count : cufrt_pool_size();
    job.claim = (job.block_count - 1) / (workers * CLAIMS_A_WORKER) + 1;

    const CufKernel *kernel = launch->kernel;
    bool is_cooperative = kernel->flags & CUF_KERNEL_COOPERATIVE;
    if (is_cooperative && job.block_count > most_cooperating_blocks(launch))
        return cufrt_explain(STATUS_COOPERATIVE_LAUNCH_TOO_LARGE,
                             "the CPU target can run %d such blocks of a grid_global kernel at "
                             "once; launch it with a grid of *",
                             most_cooperating_blocks(launch));

    pthread_mutex_lock(&one_kernel);
    if (kernel->cluster[0] || is_cooperative)
        run_teams(&job, kernel->cluster[0] ? kernel->cluster : (int32_t[]){1, 1, 1});
    else
        cufrt_share_work(work, &job, workers);
    pthread_mutex_unlock(&one_kernel);
    return job.failed ? explain_fault(&job) : STATUS_OK;
}

void cufrt_await_grids(void) {
    pthread_mutex_lock(&one_kernel);
    pthread_mutex_unlock(&one_kernel);
}
