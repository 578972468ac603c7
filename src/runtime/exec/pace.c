#include "runtime/exec/pace.h"

#include <math.h>
#include <stdbool.h>

// In seconds. A scheduler's turn is a few milliseconds.
static const double MOST_LOST = 0.004, SHORTEST_PAUSE = 0.05, LONGEST_PAUSE = 1;

int pace_threads(const Pace *pace, double alone, int threads, double now) {
    return alone == 0 || now < pace->alone_until ? 1 : threads;
}

void pace_note(Pace *pace, double *alone, int threads, double start, double end) {
    if (threads == 1) {
        *alone = end - start;
        return;
    }
    // What threads have gained pays for a rare stall.
    pace->lost = fmax(-MOST_LOST, pace->lost + (end - start) - *alone);
    if (pace->lost < MOST_LOST) return;
    bool is_lasting = start < pace->alone_until + pace->pause;
    pace->pause = is_lasting ? fmin(2 * pace->pause, LONGEST_PAUSE) : SHORTEST_PAUSE;
    pace->alone_until = end + pace->pause;
    pace->lost = 0;
}
