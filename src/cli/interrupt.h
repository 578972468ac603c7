// Ctrl-C and its kind. The handler only notes the signal, which a run then asks about.
#pragma once

#include <stdbool.h>

typedef enum Catching {
    CATCH_TO_STOP,   // one that comes a second after the first is not caught
    CATCH_TO_REPORT, // the same, and SIGTERM too
    CATCH_TO_SAVE,   // each of both is answered at once, and none ends the program
    CATCH_AT_WORK,
    CATCH_AT_REST, // it also breaks off a read
} Catching;

void catch_interrupts(Catching how);
bool is_interrupted(void);
void forget_interrupt(void);

// If there was a signal, the program ends as it would have, so that a shell's loop ends too.
void obey_interrupt(void);
