#include "rt/cuda/tuning/settings.h"

#include "rt/cuda/jit/jit_cache.h"

#include <stdio.h>

static Subject subject_of(int device, const CufKernel *kernel) {
    return (Subject){device, kernel, CUF_VARIANT_USUAL, "knobs"};
}

void cufrt_recall_settings(Settings *settings, int device, const CufKernel *kernel, int size) {
    uint64_t numbers[2];
    for (const char *place = NULL;
         cufrt_recall(subject_of(device, kernel), &place, numbers, 2) == 2;)
        if (numbers[0] == (uint64_t)size) {
            settings->best = settings->next = numbers[1];
            settings->knob = KNOB_COUNT;
            return;
        }
}

static KnobSettings settings_of(const Settings *settings, Side side) {
    KnobSettings own = {.all = settings->best};
    if (side == CHALLENGER)
        own.of[settings->knob] = settings->tried + 1;
    return own;
}

static void judge(Settings *settings, const CufKernel *kernel, Side winner) {
    if (cufrt_jit_is_logging())
        fprintf(stderr, "cuf: kernel '%s' setting %d of its %s: %s, at %d%% of the time\n",
                kernel->name, settings->tried + 1, cufrt_knob_name(settings->knob),
                winner == CHALLENGER ? "kept" : "dropped", cufrt_percentage(&settings->duel));
    settings->best = settings_of(settings, winner).all;
    settings->tried++;
    settings->has_timed = true;
    cufrt_restart_duel(&settings->duel);
}

bool cufrt_improve_settings(Settings *settings, int device, const Knobs *knobs, int size,
                            Trial *trial) {
    if (settings->knob == KNOB_COUNT)
        return false;
    Side winner = cufrt_winner(&settings->duel);
    if (winner != NEITHER)
        judge(settings, knobs->kernel, winner);
    for (; settings->knob < KNOB_COUNT && settings->tried + 1 >= knobs->counts.of[settings->knob];
         settings->knob++) {
        settings->tried = 0;
        cufrt_restart_duel(&settings->duel);
    }
    if (settings->knob == KNOB_COUNT) {
        if (settings->has_timed)
            cufrt_remember(subject_of(device, knobs->kernel), (uint64_t[]){size, settings->best},
                           2);
        return settings->has_timed; // this launch may not have the best
    }
    Side side = cufrt_next_side(&settings->duel);
    int knob = settings->knob;
    if (side != NEITHER && winner == NEITHER &&
        knobs->settings.of[knob] == settings_of(settings, side).of[knob]) {
        trial->duel = &settings->duel;
        trial->side = side;
    }
    return true;
}

bool cufrt_plan_settings(Settings *settings, Trial trial) {
    trial.duel = &settings->duel;
    trial.side = cufrt_next_side(trial.duel);
    if (settings->knob == KNOB_COUNT || trial.side == NEITHER || !cufrt_can_afford_trial(&trial))
        return false;
    settings->next = settings_of(settings, trial.side).all;
    return true;
}
