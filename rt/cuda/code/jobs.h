// Threads for the driver's PTX compiler. A job that is needed now gets a thread of its own at once.
// One that may be needed later waits in a queue, which the process's other cores work through.
//
// Callers hold one lock between them. The jobs themselves take none of the runtime's.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct Job {
    void (*run)(struct Job *job);
    enum { JOB_IDLE, JOB_QUEUED, JOB_RUNNING, JOB_DONE } state;
    struct Job *next; // in the queue
} Job;

// Starts the job unless it has started. Returns whether it ended within that time.
bool cufrt_try_job(Job *job, int64_t nanoseconds);
void cufrt_finish_job(Job *job); // after that

// How many queued jobs can run beside one that is needed.
int cufrt_count_spare_threads(void);

// Puts a job that has not started first or last in the queue. Only cufrt_serve_queue starts
// threads.
void cufrt_queue_job(Job *job, bool is_first);
void cufrt_serve_queue(void);

// Empties the queue, and waits for the jobs that are running, since the driver cannot abandon one.
void cufrt_stop_jobs(void);
