#include "rt/cuda/tuning/probes.h"

#include "rt/cuda/tuning/budget.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_PROBES = 256,            // on a device
    PROBE_NANOSECONDS = 5 * 1000, // of the host's calls, and of the gaps around the kernel
};

static struct Probes {
    Probe *first, *last; // under way, in the order of their launches
    Probe *spare;
    int count;
} all_probes[CUF_MAX_DEVICES];

static int64_t risk_of(const Trial *trial) {
    return trial->duel && trial->side == CHALLENGER
               ? cufrt_challengers_risk(trial->duel, trial->pace->nanoseconds, trial->work)
               : 0;
}

bool cufrt_can_afford_trial(const Trial *trial) {
    return cufrt_can_afford(PROBE_NANOSECONDS + risk_of(trial));
}

static Probe *new_probe(void) {
    Probe *probe = calloc(1, sizeof *probe);
    if (!probe || cufrt_driver.cuEventCreate(&probe->start, 0)) {
        free(probe);
        return NULL;
    }
    if (!cufrt_driver.cuEventCreate(&probe->end, 0))
        return probe;
    cufrt_driver.cuEventDestroy(probe->start);
    free(probe);
    return NULL;
}

Probe *cufrt_start_probe(int device, const Trial *trial) {
    struct Probes *probes = &all_probes[device];
    Probe *probe = probes->spare;
    if (probe)
        probes->spare = probe->next;
    else if (probes->count < MOST_PROBES && (probe = new_probe()))
        probes->count++;
    else
        return NULL;
    probe->trial = *trial;
    probe->risk = risk_of(trial);
    cufrt_charge(PROBE_NANOSECONDS + probe->risk);
    if (trial->duel) {
        probe->duel_number = trial->duel->number;
        trial->duel->records[trial->side].launched++;
    }
    return probe;
}

// The geometric mean soon forgets a launch that had to wait for pages or for another stream.
static void note_pace(Pace *pace, int64_t nanoseconds) {
    pace->nanoseconds = pace->samples++
                            ? (int64_t)sqrt((double)pace->nanoseconds * (double)nanoseconds)
                            : nanoseconds;
}

// The time is below 0 if there is none.
static void finish(struct Probes *probes, Probe *probe, int64_t nanoseconds) {
    const Trial *trial = &probe->trial;
    cufrt_charge(-probe->risk);
    if (trial->pace && !trial->duel && nanoseconds > 0)
        note_pace(trial->pace, nanoseconds);
    if (trial->duel && trial->duel->number == probe->duel_number)
        cufrt_charge(cufrt_note_time(trial->duel, trial->side, nanoseconds, trial->work));
    probe->next = probes->spare;
    probes->spare = probe;
}

void cufrt_queue_probe(int device, Probe *probe, bool has_events) {
    struct Probes *probes = &all_probes[device];
    if (!has_events) {
        finish(probes, probe, -1);
        return;
    }
    probe->next = NULL;
    *(probes->first ? &probes->last->next : &probes->first) = probe;
    probes->last = probe;
}

void cufrt_collect_probes(int device) {
    struct Probes *probes = &all_probes[device];
    for (Probe *probe; (probe = probes->first);) {
        float milliseconds;
        Status status = cufrt_driver.cuEventElapsedTime(&milliseconds, probe->start, probe->end);
        if (status == STATUS_NOT_READY)
            return;
        probes->first = probe->next;
        finish(probes, probe, status ? -1 : (int64_t)(1e6 * milliseconds));
    }
}

static void free_list(Probe *probe) {
    for (Probe *next; probe; probe = next) {
        next = probe->next;
        free(probe);
    }
}

void cufrt_forget_probes_on(int device) {
    free_list(all_probes[device].first);
    free_list(all_probes[device].spare);
    all_probes[device] = (struct Probes){0};
}

void cufrt_forget_probes_of(const CufImage *image) {
    for (int device = 0; device < CUF_MAX_DEVICES; device++)
        for (Probe *probe = all_probes[device].first; probe; probe = probe->next)
            if (probe->trial.image == image)
                probe->trial = (Trial){0};
}
