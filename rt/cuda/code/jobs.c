// A thread ends when the queue is empty, so a program that has all its kernels has none of them.
#include "rt/cuda/code/jobs.h"

#include "rt/core/least.h"
#include "rt/core/own_thread.h"
#include "rt/core/threads.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

// The compiler recurses, and takes some 100 MB on each thread.
enum { STACK_BYTES = 64 * 1024 * 1024, MOST_THREADS = 16 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t job_ended = PTHREAD_COND_INITIALIZER;
static Job *queue;
static int running_count, server_count;
static bool has_served, is_exiting;
static pid_t serving_process; // once it has a handler for its exit

// ---- The lock is held in these ----

static void dequeue(Job *job) {
    if (job->state != JOB_QUEUED)
        return;
    Job **link = &queue;
    while (*link != job)
        link = &(*link)->next;
    *link = job->next;
    job->state = JOB_IDLE;
}

static void begin(Job *job) {
    dequeue(job);
    job->state = JOB_RUNNING;
    running_count++;
}

// ---- Threads ----

static void *run(void *state) {
    Job *job = state;
    job->run(job);
    pthread_mutex_lock(&lock);
    job->state = JOB_DONE;
    running_count--;
    pthread_cond_broadcast(&job_ended);
    pthread_mutex_unlock(&lock);
    return NULL;
}

static void *serve(void *unused) {
    pthread_mutex_lock(&lock);
    for (Job *job; (job = queue);) {
        begin(job);
        pthread_mutex_unlock(&lock);
        run(job);
        pthread_mutex_lock(&lock);
    }
    server_count--;
    pthread_mutex_unlock(&lock);
    return unused;
}

// ---- Callers ----

bool cufrt_try_job(Job *job, int64_t nanoseconds) {
    cufrt_count_spare_threads(); // a wrong CUF_THREADS stops the program, so not under a job
    pthread_mutex_lock(&lock);
    bool starts = job->state < JOB_RUNNING;
    if (starts)
        begin(job);
    pthread_mutex_unlock(&lock);
    if (starts && cufrt_try_background_thread(run, job, STACK_BYTES) != 0)
        run(job);

    struct timespec deadline = cufrt_deadline(nanoseconds);
    pthread_mutex_lock(&lock);
    for (int error = 0; job->state != JOB_DONE && !error;)
        error = pthread_cond_timedwait(&job_ended, &lock, &deadline);
    bool is_done = job->state == JOB_DONE;
    pthread_mutex_unlock(&lock);
    return is_done;
}

// The driver and its compiler must not be taken down under a job. A forked child has no jobs.
static void stop_at_exit(void) {
    if (getpid() != serving_process)
        return;
    pthread_mutex_lock(&lock);
    is_exiting = true;
    pthread_mutex_unlock(&lock);
    cufrt_stop_jobs();
}

void cufrt_finish_job(Job *job) {
    pthread_mutex_lock(&lock);
    while (job->state != JOB_DONE)
        pthread_cond_wait(&job_ended, &lock);
    pthread_mutex_unlock(&lock);
    // Only now has the driver surely loaded its compiler, whose handlers must run after this one.
    if (has_served && !serving_process) {
        serving_process = getpid();
        atexit(stop_at_exit);
    }
}

int cufrt_count_spare_threads(void) {
    static int threads;
    threads = threads ?: (int)least(cufrt_count_threads(), MOST_THREADS);
    return threads - 1;
}

void cufrt_queue_job(Job *job, bool is_first) {
    pthread_mutex_lock(&lock);
    dequeue(job);
    if (job->state == JOB_IDLE && !is_exiting) {
        Job **link = &queue;
        while (*link && !is_first)
            link = &(*link)->next;
        job->next = *link;
        job->state = JOB_QUEUED;
        *link = job;
    }
    pthread_mutex_unlock(&lock);
}

void cufrt_serve_queue(void) {
    int most = cufrt_count_spare_threads();
    has_served = true;
    pthread_mutex_lock(&lock);
    for (const Job *job = queue; job && server_count < most; job = job->next)
        server_count += cufrt_try_background_thread(serve, NULL, STACK_BYTES) == 0;
    pthread_mutex_unlock(&lock);
}

void cufrt_stop_jobs(void) {
    pthread_mutex_lock(&lock);
    while (queue)
        dequeue(queue);
    while (running_count)
        pthread_cond_wait(&job_ended, &lock);
    pthread_mutex_unlock(&lock);
}
