// The CPU target's graphs. One is a list of steps in the order in which they were captured, and
// that order keeps every dependence.
#pragma once

#include "rt/core/backend_parts.h"

typedef enum StepKind { STEP_JOIN, STEP_COPY, STEP_FILL, STEP_LAUNCH, STEP_RELEASE } StepKind;

enum { NO_STEP = -1 };

typedef struct Step {
    StepKind kind;
    int device;
    union {
        struct {
            CopyPlan plan;
            Pattern pattern; // of a fill
        } copy;
        Launch launch;
        void *released; // device memory, which lasts as long as the recording
    };
    int after[2]; // earlier steps, or NO_STEP
    bool is_joined;
} Step;

typedef struct Recording {
    Step *steps;
    int count, capacity;
    _Atomic int users;
} Recording;

extern const GraphOperations cufrt_cpu_graphs;

Recording *cufrt_new_recording(void); // with one user; or NULL
void cufrt_drop_recording(Recording *recording);

// Copies the step, and a launch's parameters.
Status cufrt_add_step(Recording *recording, const Step *step);

// The graph takes the caller's place as a user, even if it cannot be made.
Status cufrt_make_graph(Recording *recording, Graph *graph);
