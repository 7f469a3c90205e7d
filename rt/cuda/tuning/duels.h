// Times a challenger against the schedule in use, on launches that the program makes anyway. Their
// times arrive later, as the GPU gets to them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum Side { INCUMBENT, CHALLENGER, NEITHER } Side;

// Zero it to start the first.
typedef struct Duel {
    unsigned number; // tells late times from those of the next
    struct Record {
        int launched, timed;
        double least; // nanoseconds for a unit of work
    } records[NEITHER];
} Duel;

void cufrt_restart_duel(Duel *duel);

// Whose launch to time next; NEITHER while it waits for times. The caller counts it in `launched`.
Side cufrt_next_side(const Duel *duel);

// The nanoseconds that a launch of the challenger may lose, where one usually takes so many.
int64_t cufrt_challengers_risk(const Duel *duel, int64_t usual, int64_t work);

// For a time below 0, the launch does not count. Returns the nanoseconds that it lost.
int64_t cufrt_note_time(Duel *duel, Side side, int64_t nanoseconds, int64_t work);

Side cufrt_winner(const Duel *duel);    // NEITHER so far
int cufrt_percentage(const Duel *duel); // the challenger's time over the incumbent's
