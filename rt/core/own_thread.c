#include "rt/core/own_thread.h"

#include "rt/core/status.h"

#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct Call {
    void (*work)(void *state);
    void *state;
} Call;

static void *start(void *state) {
    const Call *call = state;
    fesetenv(FE_DFL_ENV);
    call->work(call->state);
    return NULL;
}

void cufrt_run_on_own_thread(void (*work)(void *state), void *state, size_t stack_bytes) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes);
    pthread_t thread;
    Call call = {work, state};
    if (pthread_create(&thread, &attributes, start, &call) == 0)
        pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}

// A thread starts with its creator's signal mask and floating-point settings.
int cufrt_try_background_thread(void *(*work)(void *state), void *state, size_t stack_bytes) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    if (stack_bytes)
        pthread_attr_setstacksize(&attributes, stack_bytes);
    sigset_t blocked, callers_mask;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGPIPE); // of its own output
    fenv_t callers_settings;
    fegetenv(&callers_settings);
    fesetenv(FE_DFL_ENV);
    pthread_sigmask(SIG_SETMASK, &blocked, &callers_mask);
    pthread_t thread;
    int error = pthread_create(&thread, &attributes, work, state);
    pthread_sigmask(SIG_SETMASK, &callers_mask, NULL);
    fesetenv(&callers_settings);
    pthread_attr_destroy(&attributes);
    return error;
}

void cufrt_start_background_thread(void *(*work)(void *unused), const char *purpose) {
    int error = cufrt_try_background_thread(work, NULL, 0);
    if (error) {
        cufrt_report(NULL, "cannot %s: there is no thread for it: %s", purpose, strerror(error));
        _exit(EXIT_FAILURE); // the handlers at exit would wait for that thread
    }
}

struct timespec cufrt_deadline(int64_t nanoseconds) {
    enum { SECOND = 1000000000 };
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    nanoseconds += now.tv_nsec;
    return (struct timespec){now.tv_sec + (nanoseconds / SECOND), nanoseconds % SECOND};
}
