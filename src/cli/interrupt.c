#include "cli/interrupt.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <time.h>

// Any thread may get the signal.
static atomic_int caught;
static atomic_llong caught_at_ms;
static atomic_bool is_impatient;

static void note_signal(int number) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    long long ms = now.tv_sec * 1000LL + now.tv_nsec / 1000000;
    if (!caught) caught_at_ms = ms;
    caught = number;
    signal(SIGPIPE,
           SIG_IGN); // a `tee` that shared the signal is gone, and there is yet work to save
    // Tools such as timeout send a signal twice at once, which is not impatience.
    if (is_impatient && ms - caught_at_ms > 1000) obey_interrupt();
}

static void catch_signal(int number, int flags) {
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = flags};
    sigaction(number, &action, NULL);
}

void catch_interrupts(Catching how) {
    is_impatient = how == CATCH_TO_SAVE || how == CATCH_TO_STOP;
    catch_signal(SIGINT, how == CATCH_AT_REST ? 0 : SA_RESTART);
    if (how == CATCH_TO_SAVE) catch_signal(SIGTERM, SA_RESTART);
    if (how != CATCH_TO_SAVE) signal(SIGTERM, SIG_DFL);
}

bool is_interrupted(void) {
    return caught != 0;
}

void forget_interrupt(void) {
    signal(SIGPIPE, SIG_DFL);
    caught = 0;
}

void obey_interrupt(void) {
    if (!caught) return;
    signal(caught, SIG_DFL);
    raise(caught);
}
