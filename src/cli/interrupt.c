#include "cli/interrupt.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <time.h>
#include <unistd.h>

#include "cli/job.h"

// Any thread may get the signal.
static atomic_int caught;
static atomic_llong caught_at_ms;
static atomic_bool is_impatient, is_saving;

static void answer(void) {
    static const char text[] =
        "\r\033[Kgnnrun: stopping, and saving first; Ctrl-\\ quits at once\n";
    size_t skipped = isatty(STDERR_FILENO) ? 0 : sizeof "\r\033[K" - 1; // which erase the echoed ^C
    ssize_t written = write(STDERR_FILENO, text + skipped, sizeof text - 1 - skipped);
    (void)written;
}

static void note_signal(int number) {
    struct timespec now;
    int own_errno = errno;
    clock_gettime(CLOCK_MONOTONIC, &now);
    long long ms = now.tv_sec * 1000LL + now.tv_nsec / 1000000;
    if (!caught) caught_at_ms = ms;
    // Tools such as timeout send a signal twice at once, which is not impatience.
    bool is_first = !atomic_exchange(&caught, number), is_repeated = ms - caught_at_ms > 1000;
    signal(SIGPIPE, SIG_IGN); // a `tee` that shared the signal is gone, and there is work to save
    if (is_saving && (is_first || is_repeated)) answer();
    if (is_impatient && is_repeated) obey_interrupt();
    errno = own_errno;
}

static void catch_signal(int number, int flags) {
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = flags};
    sigaction(number, &action, NULL);
}

void catch_interrupts(Catching how) {
    is_impatient = how == CATCH_TO_REPORT || how == CATCH_TO_STOP;
    is_saving = how == CATCH_TO_SAVE && is_first_rank();
    catch_signal(SIGINT, how == CATCH_AT_REST ? 0 : SA_RESTART);
    if (how == CATCH_TO_SAVE || how == CATCH_TO_REPORT) {
        catch_signal(SIGTERM, SA_RESTART);
    } else {
        signal(SIGTERM, SIG_DFL);
    }
    if (how == CATCH_TO_SAVE) signal(SIGPIPE, SIG_IGN); // as when `head` has read enough progress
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
