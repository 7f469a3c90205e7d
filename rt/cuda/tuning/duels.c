// Each side has launches in a row, so both meet every step of a short cycle, such as the stages of
// a time step. They are compared by their least times, since other work can only add to one.
#include "rt/cuda/tuning/duels.h"

enum { LAUNCHES = 6, FIRST_LAUNCHES = 2 }; // of each side; of a challenger, if that settles it

static const double winning_ratio = 0.98, clear_ratio = 0.9, hopeless_ratio = 1.25;

void cufrt_restart_duel(Duel *duel) {
    *duel = (Duel){.number = duel->number + 1};
}

static bool has_first_times(const Duel *duel) {
    return duel->records[INCUMBENT].timed == LAUNCHES &&
           duel->records[CHALLENGER].timed >= FIRST_LAUNCHES;
}

Side cufrt_next_side(const Duel *duel) {
    if (duel->records[INCUMBENT].launched < LAUNCHES)
        return INCUMBENT;
    int most = has_first_times(duel) ? LAUNCHES : FIRST_LAUNCHES;
    return duel->records[CHALLENGER].launched < most ? CHALLENGER : NEITHER;
}

static int64_t excess(const Duel *duel, double each, int64_t work) {
    double lost = each - duel->records[INCUMBENT].least;
    return lost > 0 ? (int64_t)(lost * (double)work) : 0;
}

int64_t cufrt_challengers_risk(const Duel *duel, int64_t usual, int64_t work) {
    return has_first_times(duel) ? excess(duel, duel->records[CHALLENGER].least, work) : usual / 2;
}

int64_t cufrt_note_time(Duel *duel, Side side, int64_t nanoseconds, int64_t work) {
    struct Record *record = &duel->records[side];
    if (nanoseconds < 0) {
        record->launched--;
        return 0;
    }
    double each = (double)nanoseconds / (double)work;
    if (!record->timed++ || each < record->least)
        record->least = each;
    return side == CHALLENGER ? excess(duel, record->least, work) : 0;
}

Side cufrt_winner(const Duel *duel) {
    if (!has_first_times(duel))
        return NEITHER;
    double own = duel->records[CHALLENGER].least, other = duel->records[INCUMBENT].least;
    if (own > hopeless_ratio * other)
        return INCUMBENT;
    if (duel->records[CHALLENGER].timed < LAUNCHES && own >= clear_ratio * other)
        return NEITHER;
    return own < winning_ratio * other ? CHALLENGER : INCUMBENT;
}

int cufrt_percentage(const Duel *duel) {
    double other = duel->records[INCUMBENT].least;
    return other > 0 ? (int)((100 * duel->records[CHALLENGER].least / other) + 0.5) : 100;
}
